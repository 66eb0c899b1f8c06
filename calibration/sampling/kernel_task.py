"""One kernel on one architecture, from starting its executor to its series in the run file."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

from perfmodels.calibration import peaks
from perfmodels.calibration.definition import Point
from perfmodels.calibration.devices.stopwatch import Clock
from perfmodels.calibration.execution.local import LocalExecutor
from perfmodels.calibration.execution.workers import WorkerExecutor
from perfmodels.calibration.growth.bounds import parse_bound
from perfmodels.calibration.growth.schedule import GrowthSchedule
from perfmodels.calibration.plan.command_line import arguments_for
from perfmodels.calibration.plan.job import Executor, Job, VisitFailed
from perfmodels.calibration.plan.options import DEFAULT_PRECISION, Options
from perfmodels.calibration.plan.sources import BuiltIn
from perfmodels.calibration.sampling import host_speed
from perfmodels.calibration.sampling.budget import Budget
from perfmodels.calibration.sampling.diagnosis import diagnose
from perfmodels.calibration.sampling.failures import Failure, failure_notes, group_failures
from perfmodels.calibration.sampling.first_calls import slow_first_calls
from perfmodels.calibration.sampling.loop import OnVisit, Schedule
from perfmodels.calibration.sampling.output import OpenRun
from perfmodels.calibration.sampling.pipeline import Task
from perfmodels.calibration.sampling.samples import JobSamples
from perfmodels.calibration.sampling.schedule import PrecisionSchedule
from perfmodels.calibration.sampling.search.climb import SizeSearch
from perfmodels.calibration.sampling.search.steps import ENOUGH_SIZES
from perfmodels.calibration.sampling.visiting import Visitor
from perfmodels.common.notes import Note
from perfmodels.common.units import format_time
from perfmodels.errors import DataError
from perfmodels.measurements.metrics import ENERGY, MEMORY, TIME
from perfmodels.measurements.series import FAILED_EVERYWHERE, UNBATCHED, Series

_OF_PRECISION = ("one-round", "one-process", "imprecise", "drift")  # judging a growth does not aim at precise times
SAVE_EVERY = 2.0  # seconds; the most that a kill or a power cut loses
_STEPS_SHOWN = 3
_WORTH_A_FIT = 0.3  # seconds; after a visit this long, the progress shows the answer so far
_NEVER_REACHED = 1e-9  # a precision; a tail needs all the samples that the budget allows
_LEAST_BUDGET_FOR_PEAKS = 1.0  # seconds; measuring them takes longer, which a quick look should not wait for

# Unless the user sets a timeout, a call counts as hung after so many budgets, but never in less than so many seconds.
_TIMEOUT_BUDGETS = 6
_SHORTEST_TIMEOUT = 10.0
_SHORTEST_WITH_A_COMPILER = 300.0  # torch.compile takes minutes for a model's forward and backward pass


def timeout_for(job: Job, options: Options) -> float | None:
    """The seconds after which a call counts as hung, or None to wait for ever."""
    if options.timeout:
        return options.timeout
    if isinstance(job.source, BuiltIn):
        return None  # it may be slow, but it does not hang
    shortest = _SHORTEST_WITH_A_COMPILER if job.traits.may_compile else _SHORTEST_TIMEOUT
    return max(shortest, _TIMEOUT_BUDGETS * options.budget)


def points_to_measure(job: Job) -> tuple[Point, ...] | SizeSearch:
    """The points that the user asked for, or else where the search for sizes starts."""
    if job.points is None:
        return SizeSearch(job.traits.smallest, job.params, job.aim, job.traits.largest)
    return job.points


class KernelTask(Task):
    """Measures a job into its series, which is saved every few seconds.

    Args:
        open_run: Gives the run of a symbol, and opens it when it is first asked for.
    """

    def __init__(self, job: Job, options: Options, open_run: Callable[[str], OpenRun], clock: Clock) -> None:
        self.job = job
        self.title = job.title
        self.series = job.series
        """As it was last saved."""
        self.samples = JobSamples()
        self._options = options
        self._open_run = open_run
        self._clock = clock
        # Memory comes from the steps of a climb, which go by time.
        self._only_memory = job.metric == MEMORY.name
        timed = dataclasses.replace(job, metric=TIME.name, with_memory="all")
        self._executor = self._executor_for(timed if self._only_memory or MEMORY.name in options.at_most else job)
        self._start_failure: Failure | None = None
        self._finished = False
        self._so_far = ""
        self.growth: GrowthSchedule | None = None

    @property
    def failures(self) -> list[Failure]:
        """Why the job did not start, or why points that were asked for gave no samples."""
        if self._start_failure:
            return [self._start_failure]
        return group_failures(self.job, self.samples.failures)

    @property
    def left_out(self) -> list[Failure]:
        """The failures that ended the search for sizes."""
        return group_failures(self.job, self.samples.left_out)

    def prepare(self, on_visit: OnVisit) -> Schedule:
        job, options = self.job, self._options
        self._run = self._open_run(job.traits.symbol)
        self._speeds = host_speed.HostSpeeds(job.target, self._run.draft.writer.host)
        if self._depends_on_host_speed:
            self.series = dataclasses.replace(self.series, extra=self._speeds.facts())
        self._began = self._clock()
        self._next_save = self._began + SAVE_EVERY
        self._report = on_visit
        visitor = Visitor(
            self._executor,
            self.samples,
            Budget(options.budget, self._clock),
            timeout=timeout_for(job, options),
            on_visit=self._after_visit,
        )
        if options.at_most:
            bounds = {metric: parse_bound(text) for metric, text in options.at_most.items()}
            self.growth = GrowthSchedule(visitor, points_to_measure(job), bounds, job.title)
            return self.growth
        precision = options.precision or (_NEVER_REACHED if options.single_calls else DEFAULT_PRECISION)
        schedule = PrecisionSchedule(visitor, points_to_measure(job), precision, job.picks_points)
        schedule.reads_memory = job.with_memory != "no" or self._only_memory
        schedule.repeats = not self._only_memory
        if job.aim and options.precision:
            schedule.is_answered = self._is_answered
        if job.metric == ENERGY.name:
            timed = self._executor_for(dataclasses.replace(job, metric=TIME.name))
            schedule.timing = Visitor(timed, JobSamples(), visitor.budget, timeout=visitor.timeout)
        return schedule

    def _answer(self) -> tuple[float, float, float] | None:
        """The time at the aim and its interval, from what has been measured so far."""
        if not self.job.aim or not self.job.quantity.is_duration or len(self.samples.by_point) < ENOUGH_SIZES:
            return None
        try:
            model = dataclasses.replace(self.series, entries=self.samples.entries()).fit()
        except DataError:
            return None
        return model.predict(self.job.aim), *model.interval(self.job.aim)

    def _is_answered(self) -> bool:
        time, low, high = self._answer() or (1.0, 0.0, math.inf)
        return max(high / time - 1, 1 - low / time) <= (self._options.precision or 0.0)

    def _executor_for(self, job: Job) -> Executor:
        return WorkerExecutor(job) if self._options.workers else LocalExecutor(job, self._clock)

    def finish(self) -> None:
        self._finished = True
        precision, renewable = self._options.precision, self._executor.renewable
        self.samples.notes = diagnose(self.job, self.samples, precision=precision, renewable=renewable)
        if self.growth:
            self.samples.notes = [note for note in self.samples.notes if note.kind not in _OF_PRECISION]
        if self._only_memory and not self.samples.memory:
            unknown = [note.figures["reason"] for note in self.samples.notes if note.kind == "memory-not-measured"]
            self._start_failure = Failure(self.title, (), unknown[0], "") if unknown else None

    def fail(self, failure: VisitFailed) -> None:
        self._start_failure = Failure.to_start(self.job, failure)

    def write(self) -> None:
        self._run.counters.read(self.job.target, self.samples.peak_memory(), last=True)
        self._save(last=True)
        if self._finished and self._run.draft.writer.store:
            self._remember_speed()
        if self._finished and self._find_peaks():
            self._save(last=True)

    @property
    def _depends_on_host_speed(self) -> bool:
        return self.job.target.is_cpu and self.job.quantity.is_duration

    def _after_visit(self, point: Point | None, fraction: float) -> None:
        is_dear = point is not None and self.samples.by_point[point].cost > _WORTH_A_FIT
        if is_dear and (answer := self._answer()):
            time, low, high = map(format_time, answer)
            self._so_far = f"so far {time} ({low} to {high}) at {self.job.aim:,}"
        self._report(", ".join(filter(None, [str(point or ""), self._so_far])), fraction)
        if point is not None:
            self._run.counters.read(self.job.target, self.samples.by_point[point].visits[-1].peak_memory)
        if self._clock() >= self._next_save:
            self._save()
            self._next_save = self._clock() + SAVE_EVERY

    def _save(self, last: bool = False) -> None:
        samples, draft = self.samples, self._run.draft
        self.series = dataclasses.replace(
            self.series,
            entries=(self._memory_samples() if self._only_memory else samples).entries(),
            planned=tuple(point.as_dict() for point in samples.planned) or self.series.planned,
            finished=self._finished,
            warnings=(*failure_notes(samples.failures), *samples.notes),
            extra={**self.series.extra, **self._findings()},
        )
        for visit in samples.last_visits():
            draft.versions.update(visit.versions)
        draft.put(self.series)
        # Only at the end, since a later step may show that the memory cannot be known.
        if last and samples.memory and not self._only_memory:
            memory = self._memory_series()
            draft.put(memory, joining={memory.key: draft.revision_of(self.series)})
        draft.save()

    def _memory_samples(self) -> JobSamples:
        return JobSamples(by_point=self.samples.memory)

    def _memory_series(self) -> Series:
        job, samples = dataclasses.replace(self.job, metric=MEMORY.name), self._memory_samples()
        return dataclasses.replace(
            job.series,
            entries=samples.entries(),
            planned=(),
            finished=self._finished,
            extra={**samples.last_visits()[-1].settings, "command": arguments_for(job)},
        )

    def _findings(self) -> dict[str, Any]:
        """What predictions and comparisons need to know beside the entries."""
        findings: dict[str, Any] = {}
        if arguments := arguments_for(self.job):
            findings["command"] = arguments
        if self.failures and not self.samples.measured():
            findings[FAILED_EVERYWHERE] = True
        if failed := {**self.samples.failures, **self.samples.left_out}:
            findings["failed"] = [point.as_dict() for point in failed]
        if self.samples.refused:
            findings["refused"] = self.samples.refused
        for visit in (self._memory_samples() if self._only_memory else self.samples).last_visits():
            findings.update(visit.settings)
        return findings | (self._findings_about_times() if self.job.quantity.is_duration else {})

    def _findings_about_times(self) -> dict[str, Any]:
        findings: dict[str, Any] = {}
        if dropped := sum(found.dropped_as_throttled for found in self.samples.measured().values()):
            findings["throttled"] = dropped
        if all(visit.calls == 1 for found in self.samples.measured().values() for visit in found.visits):
            findings[UNBATCHED] = True
        if not self.job.graph and (first_calls := slow_first_calls(self.samples.measured())):
            findings["first_calls"] = [{**point.as_dict(), "time": time} for point, time in first_calls.items()]
        if self.samples.not_repeated and (repeated := self.samples.repeated_points()):
            findings["repeated_up_to"] = max(point.size or 0 for point in repeated)
        if len(self.samples.step_misses) >= _STEPS_SHOWN:
            findings["last_steps_miss"] = round(max(self.samples.step_misses[-_STEPS_SHOWN:]), 3)
        if parts := self.samples.parts():
            findings["parts"] = parts.stored()
        busy = self.samples.busy_share()
        if busy is not None:
            findings["busy"] = busy
        return findings

    def _find_peaks(self) -> bool:
        """Give the series its architecture's peaks, or the reason for having none. Tell whether it has changed."""
        dtype = peaks.dtype_of_peaks(self.job, self.series)
        if dtype is None:
            return False
        writer = self._run.draft.writer
        may_measure = writer.store is not None and self._options.budget >= _LEAST_BUDGET_FOR_PEAKS
        least_flops = peaks.known_flops(self.job, self.series.entries, dtype)
        try:
            found = peaks.peaks_of(
                self.job.target, dtype, writer.host, may_measure=may_measure, least_flops=least_flops
            )
        except VisitFailed as failure:
            self.samples.notes.append(Note("no-peaks", f"The peaks could not be measured: {failure.reason}"))
            return True
        if found:
            self.series = dataclasses.replace(self.series, extra={**self.series.extra, "peaks": found._asdict()})
        return found is not None

    def _remember_speed(self) -> None:
        if self._clock() - self._began >= host_speed.SHORTEST_RUN and self.series.speed:
            self._speeds.remember(self.series.speed)
