"""Putting a suite's benchmarks through the paired schedule, on one version or two."""

import contextlib
import math
import random
import time
from collections.abc import Callable, Sequence

from perfmodels.calibration.definition import Point
from perfmodels.calibration.paired import stopping
from perfmodels.calibration.paired.executor import PairedExecutor
from perfmodels.calibration.paired.schedule import PairedSchedule, Subject
from perfmodels.calibration.paired.trees import InTree
from perfmodels.calibration.plan.job import VisitFailed
from perfmodels.calibration.sampling.budget import Budget
from perfmodels.calibration.sampling.loop import sample
from perfmodels.calibration.sampling.pipeline import OnProgress
from perfmodels.calibration.sampling.samples import JobSamples
from perfmodels.calibration.suites.cases import CaseGroup, Collected, Suite
from perfmodels.calibration.suites.executor import SuiteExecutor
from perfmodels.common.progress import Progress
from perfmodels.common.text import counted, quoted
from perfmodels.common.units import format_time
from perfmodels.errors import CalibrationError
from perfmodels.measurements.series import Series

# The default budget is the largest of these.
_LEAST_BUDGET = 60.0  # seconds
_SECONDS_FOR_A_CASE = 2.0
_FIRST_BLOCKS = 6  # times what the first block took, so that a slow suite reaches a verdict too

_ENOUGH_TO_ESTIMATE = 10.0  # seconds
_LONGEST_CALL = 120.0  # seconds, unless the user sets a timeout; a smaller budget shortens it, ...
_SHORTEST_TIMEOUT = 10.0  # ... down to this


class SuiteRun:
    """`budget` is in seconds for the whole suite. Each group of cases is a subject of the schedule."""

    def __init__(
        self, trees: Sequence[InTree], budget: float | None, timeout: float | None, progress: OnProgress | None
    ) -> None:
        self.ids: dict[Point, str] = {}
        self.groups: dict[Subject, CaseGroup] = {}
        timeout = timeout or min(_LONGEST_CALL, max(budget or math.inf, _SHORTEST_TIMEOUT))
        seed = random.randrange(2**31)
        self.executors = [SuiteExecutor(tree, self.ids, timeout, seed, reads_speed=len(trees) == 1) for tree in trees]
        self.estimate = ""
        """How long the fewest blocks for a verdict would take."""
        self._budget = Budget(budget or math.inf, time.perf_counter)
        self._progress = progress

    def run(
        self,
        plan: Callable[[], Sequence[CaseGroup]],
        is_decided: Callable[[Subject], bool],
        after_first_block: Callable[[], None] = lambda: None,
    ) -> None:
        """`plan` chooses among what the executors have collected."""

        def subjects() -> list[Subject]:
            _require_cases(self.executors[-1])
            for group in plan():
                points = {Point(len(self.ids) + index): id for index, id in enumerate(group.sizes)}
                self.ids.update(points)
                self.groups[tuple(points)] = group
            return list(self.groups)

        def after_first() -> None:
            self._settle_budget()
            after_first_block()

        self._began = time.perf_counter()
        executor = PairedExecutor(self.executors, self._budget, self._report, most_for_a_start=1)
        self.schedule = PairedSchedule(
            executor, subjects, is_decided=is_decided, after_first_block=after_first, apart=True
        )
        try:
            sample(self.schedule)
        except VisitFailed as failure:
            raise _cannot_run(failure) from None

    def samples_of(self, subject: Subject, side: int) -> JobSamples:
        """By size. A case that has failed on any side has none, even if it failed after its samples."""
        sizes, measured = self.groups[subject].sizes, self.schedule.samples[side].by_point
        passed = [
            point for point in subject if not any(self.ids[point] in executor.outcomes for executor in self.executors)
        ]
        # A suite's size may have a fraction.
        by_size = {Point(sizes[self.ids[one]]): measured[one] for one in passed if one in measured}  # type: ignore[arg-type]
        return JobSamples(by_point=by_size)

    def series_of(self, subject: Subject, side: int) -> Series:
        group = self.groups[subject]
        return Series(
            arch="cpu",
            entries=self.samples_of(subject, side).entries(),
            variant=dict(group.variant),
            metric=group.metric,
            size_unit=None if None in group.sizes.values() else "n",
        )

    def _settle_budget(self) -> None:
        if self._budget.seconds == math.inf:
            first_block = time.perf_counter() - self._began
            self._budget.seconds = max(_LEAST_BUDGET, _SECONDS_FOR_A_CASE * len(self.ids), _FIRST_BLOCKS * first_block)
            self._budget.deadline = self._began + self._budget.seconds

    def _report(self, point: Point, _fraction: float) -> None:
        """Each pass has a bar. The first gets another once it can estimate, since a log shows only a bar's title."""
        schedule, block = self.schedule, self.schedule.executor.process
        spent = time.perf_counter() - schedule.block_began
        if block == 0:
            block_seconds = schedule.executor.start_cost + spent * len(schedule.turns) / (schedule.turns_done + 1)
            self.estimate = format_time(stopping.LOOKS_AFTER[0] * block_seconds)
        has_estimate = block > 0 or spent > _ENOUGH_TO_ESTIMATE
        title = f"pass {block + 1}, {counted(len(schedule.turns), 'benchmark')}"
        if has_estimate and block < stopping.LOOKS_AFTER[0]:
            title += f", about {self.estimate} for {stopping.LOOKS_AFTER[0]} passes"
        if self._progress:
            done = schedule.turns_done / len(schedule.turns)
            self._progress(Progress(block + has_estimate, 1, title, self.ids[point][-40:], done))


def collected_in(tree: InTree) -> Collected:
    with contextlib.closing(SuiteExecutor(tree)) as executor:
        try:
            executor.start()
        except VisitFailed as failure:
            raise _cannot_run(failure) from None
    for file, error in executor.collected.errors.items():
        raise CalibrationError(f"{file} could not be collected:\n{error}")
    _require_cases(executor)
    return executor.collected


def _cannot_run(failure: VisitFailed) -> CalibrationError:
    return CalibrationError(f"The suite cannot be run: {failure.reason}\n{failure.details}".rstrip())


def _require_cases(executor: SuiteExecutor) -> None:
    suite, root = executor.tree.inner, executor.tree.root
    assert isinstance(suite, Suite)
    if executor.collected.cases or executor.collected.errors:
        return
    where = suite.module.relative_to(root) if suite.module.is_relative_to(root) else suite.module
    if wanted := suite.pattern or suite.selector:
        raise CalibrationError(f"No benchmark in {where} matches {quoted(wanted)}. --list shows them all.")
    raise CalibrationError(
        f"{where} has no benchmark: no test in a file named test_* or bench* takes the fixture `benchmark` or has "
        "that mark, and no function is named time_* or peakmem_*."
    )
