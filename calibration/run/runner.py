"""Carrying out a plan: measuring each job, and saving along the way."""

import contextlib
import dataclasses
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from perfmodels.calibration.bench.local import LocalBench
from perfmodels.calibration.bench.workers import WorkerBench
from perfmodels.calibration.definition import WANTS_ARRAYS, Point
from perfmodels.calibration.devices import machine
from perfmodels.calibration.devices.counters import Counters
from perfmodels.calibration.devices.cpu import Clock
from perfmodels.calibration.plan.job import Bench, Job, VisitFailed
from perfmodels.calibration.plan.planning import DEFAULT_PRECISION, Options, Plan
from perfmodels.calibration.plan.sources import BuiltIn
from perfmodels.calibration.run.diagnosis import diagnose
from perfmodels.calibration.run.first_calls import slow_first_calls
from perfmodels.calibration.run.host_speed import SHORTEST_RUN, HostSpeeds
from perfmodels.calibration.run.resuming import Campaign, host_marks
from perfmodels.calibration.run.samples import Tally
from perfmodels.calibration.run.sampling import Sampler
from perfmodels.calibration.run.visiting import Visitor
from perfmodels.common.progress import Progress
from perfmodels.model.history import History, Run, RunInfo, Series, series_order
from perfmodels.store.folder import Store
from perfmodels.store.names import new_id
from perfmodels.store.revisions import assign, sequence_for, series_at

FAILED_AT = "Failed at"
SAVE_EVERY = 2.0  # seconds; the most that a kill or a power cut loses


@dataclass(frozen=True)
class Failure:
    """Points of one job that failed for one reason. With no points, the job could not start."""

    title: str
    points: tuple[Point, ...]
    reason: str
    details: str

    def __str__(self) -> str:
        where = f" at {'; '.join(map(str, self.points[:8]))}" if self.points else ""
        more = f" and {len(self.points) - 8} more" if len(self.points) > 8 else ""
        return f"{self.title} failed{where}{more}: {self.reason}\n{self.details}".rstrip()


@dataclass
class _Draft:
    """A run while it is being measured."""

    info: RunInfo
    counters: Counters
    series: dict[int, Series] = field(default_factory=dict)
    """By the number of the job."""


class Runner:
    """After `run`, even an interrupted one, `histories`, `failures` and `saved` tell what became of the plan."""

    def __init__(
        self,
        plan: Plan,
        options: Options,
        store: Store | None,
        host: str,
        progress: Callable[[Progress], None] | None = None,
        clock: Clock = time.perf_counter,
        campaign: Campaign | None = None,
    ) -> None:
        self.jobs = plan.jobs
        self.options = options
        self.store = store
        self.host = host
        self.progress = progress
        self.clock = clock
        self.id = new_id()
        symbols = list(dict.fromkeys(job.traits.symbol for job in plan.jobs))
        self.campaign = campaign or Campaign(self.id, symbols, host_marks([host]))
        self.failures: list[Failure] = []
        self.left_out: list[Failure] = []
        self.saved: dict[Path, None] = {}
        self._drafts: dict[int, _Draft] = {}

    def run(self) -> None:
        if self.store:
            self.store.check_writable()
        for number, job in enumerate(self.jobs):
            if number not in self._drafts:
                self._open_drafts(job.traits.symbol)
            self._measure(number, job)

    @property
    def rescued(self) -> bool:
        """Whether something had to be saved outside the store."""
        return any(self.store and not path.is_relative_to(self.store.path) for path in self.saved)

    @property
    def series_measured(self) -> int:
        return sum(bool(draft.series[number].entries) for number, draft in self._drafts.items())

    def histories(self) -> list[History]:
        """For each symbol, the series that were measured, pooled with those that they were appended to."""
        by_symbol: dict[str, list[Series]] = {}
        stored: dict[str, tuple[Series, ...]] = {}
        for number, draft in self._drafts.items():
            symbol, series = draft.info.symbol, dataclasses.replace(draft.series[number], runs=(draft.info,))
            if series.entries and self.store:
                # As it will be loaded: pooled, and with a note if it hides a wider revision.
                if symbol not in stored:
                    stored[symbol] = series_at(self.store.shelf(symbol, self.host), strict=False)
                series = next(
                    (s for s in stored[symbol] if s.key == series.key and draft.info.id in {r.id for r in s.runs}),
                    series,
                )
            if series.entries:
                by_symbol.setdefault(symbol, []).append(series)
        return [History(name, self.host, tuple(sorted(found, key=series_order))) for name, found in by_symbol.items()]

    def _open_drafts(self, symbol: str) -> None:
        """One run for the symbol, unless its series are appended to different revisions."""
        jobs = {number: job for number, job in enumerate(self.jobs) if job.traits.symbol == symbol}
        empty = [job.series for job in jobs.values()]
        if self.store:
            shelf = self.store.shelf(symbol, self.host)
            revisions = assign(shelf, empty, self.campaign.revision, self.options.append, self.options.label)
            for index, job in enumerate(jobs.values()):
                if job.revision:
                    revisions[index] = job.revision, sequence_for(shelf.names(), job.revision)
        else:
            revisions = [(self.id, 1)] * len(empty)
        first = next(iter(jobs.values()))
        facts: dict[str, Any] = {
            "date": datetime.now(UTC).isoformat(timespec="microseconds"),
            "commit": machine.git_commit(getattr(first.source, "folder", Path())),
            "machine": machine.describe(),
            "settings": {
                "budget": self.options.budget,
                "precision": self.options.precision or DEFAULT_PRECISION,
                "cache": self.options.cache,
                "sizes": "auto" if first.points is None else "given",
                "clock": self.options.clock,
                "aim": self.options.aim,
                **self.campaign.record(self.options),
            },
        }
        drafts: dict[str, _Draft] = {}
        counters = Counters([job.place for job in jobs.values()], self.clock)
        for number, series, (revision, sequence) in zip(jobs, empty, revisions, strict=True):
            names: dict[str, Any] = {"symbol": symbol, "host": self.host, "id": self.id, "label": self.options.label}
            info = RunInfo(revision=revision, sequence=sequence, **names, **facts)
            self._drafts[number] = drafts.setdefault(revision, _Draft(info, counters))
            self._drafts[number].series[number] = series

    def _measure(self, number: int, job: Job) -> None:
        options, tally = self.options, Tally()
        bench: Bench = WorkerBench(job) if options.workers else LocalBench(job, self.clock)
        series = self._drafts[number].series
        speeds = HostSpeeds(job.place, self.host)
        if job.place.is_cpu:
            series[number] = dataclasses.replace(series[number], extra=speeds.facts())
        began = self.clock()
        counters, next_save = self._drafts[number].counters, began + SAVE_EVERY

        def on_visit(point: Point | None, fraction: float) -> None:
            nonlocal next_save
            if self.progress:
                self.progress(Progress(number, len(self.jobs), job.title, str(point or ""), fraction))
            if point is not None:
                counters.read(job.place, tally.records[point].visits[-1].peak_memory)
            if self.clock() >= next_save:
                self._save(number, tally, finished=False)
                next_save = self.clock() + SAVE_EVERY

        timeout = timeout_for(job, options)
        visitor = Visitor(bench, tally, clock=self.clock, budget=options.budget, timeout=timeout, on_visit=on_visit)
        sampler = Sampler(visitor, options.precision or DEFAULT_PRECISION)
        finished = False
        try:
            on_visit(None, 0.0)
            with contextlib.closing(bench):
                sampler.run(job.points, job.traits.smallest, job.params, job.aim)
            finished = True
            tally.notes = diagnose(job, tally, precision=options.precision, renewable=bench.renewable)
        except VisitFailed as failure:
            self.failures.append(Failure(job.title, (), failure.reason, failure.details))
        finally:
            counters.read(job.place, max((r.visits[-1].peak_memory for _, r in tally.measured()), default=0), last=True)
            self._save(number, tally, finished)
            self.failures += group_failures(job, tally.failures)
            self.left_out += group_failures(job, tally.left_out)
        if self.store and self.clock() - began >= SHORTEST_RUN and (speed := series[number].speed):
            speeds.remember(speed)

    def _save(self, number: int, tally: Tally, finished: bool) -> None:
        draft = self._drafts[number]
        failed = [f"{FAILED_AT} {point}: {failure.reason}" for point, failure in sorted(tally.failures.items())]
        draft.series[number] = dataclasses.replace(
            draft.series[number],
            entries=tally.entries(),
            planned=tuple(point.as_dict() for point in tally.planned) or draft.series[number].planned,
            finished=finished,
            warnings=(*failed[:8], *tally.notes),
            extra={**draft.series[number].extra, **_findings(tally)},
        )
        versions = {name: v for _, record in tally.measured() for name, v in record.visits[-1].versions.items()}
        draft.info = dataclasses.replace(
            draft.info, versions={**draft.info.versions, **versions}, counters=draft.counters.summary()
        )
        if self.store and any(series.entries for series in draft.series.values()):
            self.saved[self.store.save_somewhere(Run(draft.info, tuple(draft.series.values())))] = None


def _findings(tally: Tally) -> dict[str, Any]:
    first_calls = [{**point.as_dict(), "time": time} for point, time in slow_first_calls(tally.measured()).items()]
    findings = {"refused": tally.refused or None, "first_calls": first_calls or None, "busy": tally.busy_share()}
    return {name: found for name, found in findings.items() if found is not None}


def timeout_for(job: Job, options: Options) -> float | None:
    # A built-in kernel may be slow, but it does not hang.
    return options.timeout or (None if isinstance(job.source, BuiltIn) else max(10.0, 6 * options.budget))


def group_failures(job: Job, failures: dict[Point, VisitFailed]) -> list[Failure]:
    groups: dict[str, list[Point]] = {}
    for point, failure in sorted(failures.items()):
        groups.setdefault(failure.reason, []).append(point)
    return [
        Failure(job.title, tuple(points), reason, failures[points[0]].details + _advice(job, failures[points[0]]))
        for reason, points in groups.items()
    ]


def _advice(job: Job, failure: VisitFailed) -> str:
    suspect = job.traits.gets_size and re.search(r"\b(TypeError|AttributeError|AxisError|IndexError)", failure.reason)
    return f"\n{WANTS_ARRAYS}" if suspect else ""
