"""Calibrating kernels on one machine, whether it works alone or as one node of a cluster."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from perfmodels.calibration.devices.stopwatch import Clock
from perfmodels.calibration.growth.judging import GrowthCheck
from perfmodels.calibration.plan.job import Job
from perfmodels.calibration.plan.options import DEFAULT_PRECISION, Options
from perfmodels.calibration.plan.planning import Plan, named_as_stored
from perfmodels.calibration.plan.sources import InModule
from perfmodels.calibration.sampling.failures import FAILED, Failure
from perfmodels.calibration.sampling.kernel_task import KernelTask
from perfmodels.calibration.sampling.output import OpenRun, Output
from perfmodels.calibration.sampling.pipeline import OnProgress, carry_out
from perfmodels.calibration.sampling.resuming import Campaign, campaigns_in, what_is_left
from perfmodels.common.notes import Note, as_note
from perfmodels.measurements.history import History
from perfmodels.store.folder import Store
from perfmodels.store.revisions import series_at


class Runner:
    """Carries out a plan. After `run`, even an interrupted one, its other members tell what became of the plan.

    Args:
        store: None measures without saving.
        campaign: The calibration of a cluster that this is one node's part of.
        resuming: The earlier campaigns that `options.resume` completes. By default they are looked up in the store.
    """

    def __init__(
        self,
        plan: Plan,
        options: Options,
        store: Store | None,
        host: str,
        *,
        clock: Clock = time.perf_counter,
        campaign: Campaign | None = None,
        resuming: Sequence[Campaign] | None = None,
    ) -> None:
        self.options = options
        self.store = store
        self.host = host
        planned_symbols = list(dict.fromkeys(job.traits.symbol for job in plan.jobs))
        self.symbols = [*planned_symbols, *plan.skipped]
        """All that were asked for, measured or not."""
        if store:
            plan = named_as_stored(plan, store, host)
        if store and options.resume:
            if resuming is None:
                resuming = campaigns_in(store, planned_symbols, [host], options.label)
            plan = what_is_left(plan, store, host, options.label, resuming)
        self.plan = plan
        """What is to be measured in view of what the store has, and the notes to show beforehand."""
        self.output = Output(store, host, options, planned_symbols, clock, campaign)
        self._tasks = [KernelTask(job, options, self._run_of, clock) for job in plan.jobs]

    def run(self, progress: OnProgress | None = None) -> None:
        """Measure each job, and save along the way."""
        if self.store:
            self.store.check_writable()
        carry_out(self._tasks, progress)

    @property
    def failures(self) -> list[Failure]:
        """The jobs that did not start, and the points that were asked for and failed."""
        return [failure for task in self._tasks for failure in task.failures]

    @property
    def growth_checks(self) -> list[GrowthCheck]:
        """With `options.at_most`, the result for each job and bound."""
        return [check for task in self._tasks if task.growth for check in task.growth.checks]

    @property
    def left_out(self) -> list[Failure]:
        """The failures at sizes that were only tried."""
        return [failure for task in self._tasks for failure in task.left_out]

    @property
    def saved(self) -> list[Path]:
        """The run files that were written."""
        return list(self.output.writer.saved)

    @property
    def succeeded(self) -> bool:
        """Whether nothing failed, and all that was saved is in the store itself."""
        return not self.failures and not self.output.writer.rescued

    @property
    def series_measured(self) -> int:
        """How many series got samples."""
        return sum(1 for task in self._tasks if task.series.entries)

    def histories(self) -> list[History]:
        """For each symbol, the series that were measured, pooled with those that they were appended to."""
        return self.output.histories()

    def stored_histories(self) -> list[History]:
        """What the store now has of the symbols that were asked for, whether or not this run had to measure it."""
        if self.store is None:
            return []
        histories = (stored_history(self.store, symbol, self.host, self.options.label) for symbol in self.symbols)
        return [history for history in histories if history is not None]

    def _run_of(self, symbol: str) -> OpenRun:
        """A symbol's run. It holds all its series from the start, so that an interruption shows which are missing."""
        if symbol in self.output.runs:
            return self.output.runs[symbol]
        jobs = [job for job in self.plan.jobs if job.traits.symbol == symbol]
        source = jobs[0].source
        code = source.folder if isinstance(source, InModule) else Path()
        run = self.output.open(symbol, self._settings(jobs[0]), [job.target for job in jobs], code)
        completing = {job.series.key: job.revision for job in jobs if job.revision}
        run.draft.put(*(job.series for job in jobs), joining=completing)
        return run

    def _settings(self, job: Job) -> dict[str, Any]:
        options = self.options
        return {
            "budget": options.budget,
            "precision": options.precision or DEFAULT_PRECISION,
            "cache": options.cache,
            "sizes": "auto" if job.points is None else "given",
            "clock": options.clock,
            "aim": options.aim,
        }


def stored_history(store: Store, symbol: str, host: str, revision: str | None) -> History | None:
    """A symbol's series on exactly this host, at a revision or label or else at their newest, if there are any."""
    series = series_at(store.run_folder(symbol, host), revision, strict=False)
    return History(symbol, host, series).of_metric() if series else None


def caveats_about(history: History) -> list[Note]:
    """The warnings of its series, each led by the series' name. Failures are left out, since they are errors."""
    doubts = []
    for series in history.series:
        subject = f"{history.symbol} on {history.name_of(series)}"
        notes = map(as_note, (*series.warnings, *series.notes))
        doubts += [note.about(subject) for note in notes if note.kind != FAILED]
    return doubts
