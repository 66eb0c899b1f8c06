"""One pair of jobs, from starting their workers to their place in the gate."""

import dataclasses
import time
from collections.abc import Sequence

import numpy as np

from perfmodels.calibration.definition import Point
from perfmodels.calibration.execution.workers import WorkerExecutor
from perfmodels.calibration.paired.caveats import caveats_about_samples
from perfmodels.calibration.paired.code_check import check_code
from perfmodels.calibration.paired.executor import NEW, OLD, PairedExecutor
from perfmodels.calibration.paired.matching import series_name
from perfmodels.calibration.paired.schedule import PairedSchedule, Subject
from perfmodels.calibration.paired.stopping import LOOKS
from perfmodels.calibration.paired.trees import InTree
from perfmodels.calibration.plan.job import Job, VisitFailed
from perfmodels.calibration.plan.options import Options
from perfmodels.calibration.sampling.budget import Budget
from perfmodels.calibration.sampling.failures import Failure, group_failures
from perfmodels.calibration.sampling.kernel_task import points_to_measure, timeout_for
from perfmodels.calibration.sampling.loop import OnVisit, Schedule
from perfmodels.calibration.sampling.pipeline import Task
from perfmodels.calibration.sampling.samples import JobSamples
from perfmodels.calibration.sampling.search.climb import Climb, SizeSearch
from perfmodels.calibration.sampling.search.steps import LEAST_TIME, Step
from perfmodels.calibration.sampling.visiting import Visitor
from perfmodels.common.notes import Note
from perfmodels.comparison.regression.change import Change
from perfmodels.comparison.regression.gate import Gate
from perfmodels.measurements.metrics import MEMORY
from perfmodels.measurements.series import Series

_LONGEST_FOR_MEMORY = 1 / 300  # of the budget; memory needs few rounds, and sizes at which pages do not matter
_NARROW_ENOUGH = 0.01  # with no threshold to decide on, sampling ends once the overall change is known this well

# Few sizes, and none that is slow: the budget is for many rounds in many processes.
_SIZES = 6
_SEARCH_SHARE = 0.15  # of the budget
_LONGEST_OF_SEARCH = 1 / 50  # of its own budget, for one call
_SEARCH_SCALE = 0.5  # sizes grow in the steps that suit a calibration with this much of the budget
LONGEST_CALL = 1 / 1500  # of the budget


class PairedTask(Task):
    """Times two jobs in turns, and adds their series to the gate.

    Args:
        family: The number of pairs in the whole comparison, which share the chance of a false alarm.
    """

    def __init__(self, old: Job, new: Job, options: Options, gate: Gate, family: int) -> None:
        self.title = new.title
        self._jobs = (old, new)
        self._executors = (WorkerExecutor(old), WorkerExecutor(new))
        self._options = options
        self._gate = gate
        self._family = family
        self._notes: list[Note] = []
        self._finished = False

    def prepare(self, on_visit: OnVisit) -> Schedule:
        self._timeout = timeout_for(self._jobs[NEW], self._options)
        self._schedule = PairedSchedule(
            PairedExecutor(self._executors, Budget(self._options.budget, time.perf_counter), on_visit),
            self._plan,
            is_decided=self._is_decided,
            after_first_block=self._check_code,
            timeout=self._timeout,
        )
        return self._schedule

    def _plan(self) -> list[Subject]:
        new = self._jobs[NEW]
        points = points_to_measure(new)
        if not isinstance(points, SizeSearch):
            return [points]
        longest_call = _LONGEST_FOR_MEMORY if new.metric == MEMORY.name else LONGEST_CALL
        return [tuple(choose_sizes(self._schedule.executor, points, self._timeout, longest_call))]

    def finish(self) -> None:
        self._finished = True
        self._gate.errors += map(str, group_failures(self._jobs[NEW], self._schedule.failures))

    def fail(self, failure: VisitFailed) -> None:
        self._gate.errors.append(str(Failure.to_start(self._jobs[NEW], failure)))

    def write(self) -> None:
        if self._finished:
            self._add_to(self._gate)

    def _add_to(self, gate: Gate) -> None:
        samples, new = self._schedule.samples, self._jobs[NEW]
        if not samples[NEW].by_point:
            return
        executor_notes = dict.fromkeys(note for side in samples for note in side.last_visits()[-1].notes)
        notes = [*self._notes, *executor_notes]
        sides = self._series(OLD), self._series(NEW)
        gate.pair(new.traits.symbol, series_name(new), *sides, notes, paired=True, **caveats_about_samples(*samples))

    def _series(self, side: int) -> Series:
        entries = self._schedule.entries(side)
        return dataclasses.replace(self._jobs[side].series, entries=entries, planned=(), finished=True)

    def _is_decided(self, _subject: Subject) -> bool:
        alone = self._gate.emptied()
        self._add_to(alone)
        return all(map(is_settled, alone.judge(self._family, LOOKS).changes))

    def _check_code(self) -> None:
        old, new = (job.source for job in self._jobs)
        if isinstance(old, InTree) and isinstance(new, InTree) and not self._jobs[OLD].traits.is_program:
            remarks, doubts = check_code(old, new, *self._executors)
            self._notes += [*remarks, *doubts]
            self._gate.incomplete |= bool(doubts)


def is_settled(change: Change) -> bool:
    """Whether more samples would add nothing."""
    if change.doubt and change.doubt.kind == "new-side-caches":
        return True
    if change.verdict is not None:
        return change.verdict != "undecided"
    high = change.overall.high
    return high is not None and high - change.overall.change < _NARROW_ENOUGH


def choose_sizes(
    executor: PairedExecutor, search: SizeSearch, timeout: float | None = None, longest_call: float = LONGEST_CALL
) -> list[Point]:
    """Climb until a call of the slower side takes the share `longest_call` of the executor's budget."""
    tried, whole = JobSamples(), executor.budget
    budget = Budget(whole.share(_SEARCH_SCALE), whole.clock)
    reserve = budget.seconds - whole.share(_SEARCH_SHARE)
    longest = min(budget.share(_LONGEST_OF_SEARCH), whole.share(longest_call))
    climb = Climb(Visitor(executor, tried, budget, timeout=timeout), search, reserve, longest)
    climb.run()
    if not climb.steps:
        raise next(iter(tried.failures.values()))
    return [search.point(size) for size in _spread_out(climb.steps)]


def _spread_out(steps: Sequence[Step]) -> list[int]:
    """A few of the sizes tried, evenly spaced in size and time together, so that few are spent on the fixed cost."""
    log_sizes = np.log([float(step.size) for step in steps])
    log_times = np.log([max(step.time, LEAST_TIME) for step in steps])
    positions = log_sizes + 2 * np.maximum.accumulate(log_times)
    wanted = np.linspace(positions[0], positions[-1], _SIZES)
    nearest = np.abs(positions - wanted[:, None]).argmin(axis=1)
    return [steps[index].size for index in np.unique(nearest)]
