"""The executors of two versions, used as one."""

import dataclasses
import random
import statistics
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol, TypeVar

from perfmodels.calibration.definition import Point
from perfmodels.calibration.execution import home_core
from perfmodels.calibration.plan.job import StepKind, Visit, VisitFailed
from perfmodels.calibration.sampling.budget import Budget
from perfmodels.calibration.sampling.loop import OnVisit, ignore_visit

OLD, NEW = 0, 1
SIDE_NAMES = ("old", "new")

_MOST_FOR_A_START = 0.05  # of the budget; slow imports must not leave nothing to measure
_NARROW_MISS = 20  # a timeout says nothing of the new side if it is less than this many of the old side's calls

T = TypeVar("T")


class Side(Protocol):
    """One version's kernel or suite, in one worker after another. Its methods are those of an `Executor`."""

    def start(self) -> None: ...

    def visit(self, point: Point, timeout: float | None) -> Visit: ...

    def call(self, function: Callable[..., T], *args: Any) -> T | None:
        """Run a function in the worker, if that is alive."""

    def close(self) -> None: ...


class PairedExecutor:
    """Starts the old side and the new together, and visits them back to back in random order. A history has only one.

    It is an `Executor` itself, for the search for sizes, where the slower side sets the limit.

    Args:
        most_for_a_start: The share of the budget that a start is charged at most.
    """

    renewable = True

    def __init__(
        self,
        executors: Sequence[Side],
        budget: Budget,
        on_visit: OnVisit = ignore_visit,
        shuffler: random.Random | None = None,
        most_for_a_start: float = _MOST_FOR_A_START,
    ) -> None:
        self.executors = executors
        self.budget = budget
        self.shuffler = shuffler or random.Random()
        self.process = -1
        self.start_cost = 0.0
        """The seconds that the budget was charged for the last start."""
        self.preparation = 0.0
        """The seconds that all visits have spent on setting up."""
        self.failures: dict[Point, VisitFailed] = {}
        """The points at which only the new side failed. That is a finding even while sizes are tried out."""
        self._on_visit = on_visit
        self._most_for_a_start = most_for_a_start

    def start(self) -> None:
        began = self.budget.clock()
        with ThreadPoolExecutor(len(self.executors)) as pool:
            starts = {side: pool.submit(self.executors[side].start) for side in self._order()}
            for side in sorted(starts, reverse=True):  # the new side's failure is the one to mend first
                try:
                    starts[side].result()
                except VisitFailed as failure:
                    raise self._on_side(side, failure) from None
                except KeyboardInterrupt:
                    self.close()  # or leaving the pool would wait for a start that hangs
                    raise
        core = home_core.any_core()
        for executor in self.executors:
            executor.call(home_core.settle_on, core)
        self.process += 1
        took = self.budget.clock() - began
        self.start_cost = min(took, self.budget.share(self._most_for_a_start))
        self.budget.extend(took - self.start_cost)

    def close(self) -> None:
        for executor in self.executors:
            executor.close()

    def visit(self, point: Point, timeout: float | None) -> Visit:
        visits = self.visit_both(point, timeout).values()
        slower = max(visits, key=lambda visit: statistics.median(visit.times))
        return dataclasses.replace(
            slower,
            memory_share=sum(visit.memory_share for visit in visits),
            device_share=sum(visit.device_share for visit in visits),
        )

    def step(self, point: Point, timeout: float | None, how: StepKind) -> Visit:
        return self.visit(point, timeout)

    def visit_both(self, point: Point, timeout: float | None) -> dict[int, Visit]:
        """Each side's visit. If both fail, the new side's failure is the one that is raised."""
        visits, failures = {}, {}
        for side in self._order():
            try:
                visits[side] = self.executors[side].visit(point, timeout)
            except VisitFailed as failure:
                failures[side] = self._on_side(side, failure)
        self.preparation += sum(visit.preparation for visit in visits.values())
        if NEW in failures:
            if OLD in visits and not _is_narrow_miss(failures[NEW], visits[OLD], timeout):
                self.failures[point] = failures[NEW]
            raise failures[NEW]
        if OLD in failures:
            raise failures[OLD]
        self._on_visit(point, self.budget.fraction_spent)
        return visits

    def _order(self) -> list[int]:
        return self.shuffler.sample(range(len(self.executors)), len(self.executors))

    def _on_side(self, side: int, failure: VisitFailed) -> VisitFailed:
        if len(self.executors) == 1:
            return failure
        return VisitFailed(f"on the {SIDE_NAMES[side]} side, {failure.reason}", failure.details, failure.timed_out)


def _is_narrow_miss(failure: VisitFailed, old: Visit, timeout: float | None) -> bool:
    return failure.timed_out and _NARROW_MISS * max(old.times) > (timeout or 0)
