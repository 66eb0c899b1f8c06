"""The benches of two versions of a kernel, used as one."""

import dataclasses
import random
import statistics
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from perfmodels.calibration.bench import home_core
from perfmodels.calibration.bench.workers import WorkerBench
from perfmodels.calibration.definition import Point
from perfmodels.calibration.plan.job import Bench, StepKind, Visit, VisitFailed
from perfmodels.calibration.run.budget import Budget
from perfmodels.calibration.run.sampling import OnVisit

OLD, NEW = SIDES = (0, 1)
SIDE_NAMES = ("old", "new")

MOST_FOR_A_START = 0.05  # of the budget; slow imports must not leave nothing to measure
_NARROW_MISS = 20  # a timeout says nothing of the new side if it is less than this many of the old side's calls


class PairedBench:
    """Starts both sides together, and visits them back to back in random order.

    It is a `Bench` itself, for the search for sizes, where the slower side sets the limit.
    """

    renewable = True

    def __init__(self, benches: Sequence[Bench], budget: Budget, shuffler: random.Random, on_visit: OnVisit) -> None:
        self.benches = benches
        self.process = -1
        self.failures: dict[Point, VisitFailed] = {}
        """The points at which only the new side failed. That is a finding even while sizes are tried out."""
        self._budget = budget
        self._shuffler = shuffler
        self._on_visit = on_visit

    def start(self) -> None:
        began = self._budget.clock()
        with ThreadPoolExecutor(len(SIDES)) as pool:
            starts = {side: pool.submit(self.benches[side].start) for side in self._order()}
            for side, started in starts.items():
                try:
                    started.result()
                except VisitFailed as failure:
                    raise _on_side(side, failure) from None
                except KeyboardInterrupt:
                    self.close()  # or leaving the pool would wait for a start that hangs
                    raise
        core = home_core.any_core()
        for bench in self.benches:
            if isinstance(bench, WorkerBench):
                bench.call(home_core.settle_on, core)
        self.process += 1
        took = self._budget.clock() - began
        self._budget.extend(max(took - self._budget.share(MOST_FOR_A_START), 0))

    def close(self) -> None:
        for bench in self.benches:
            bench.close()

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
                visits[side] = self.benches[side].visit(point, timeout)
            except VisitFailed as failure:
                failures[side] = _on_side(side, failure)
        if NEW in failures:
            if OLD in visits and not _is_narrow_miss(failures[NEW], visits[OLD], timeout):
                self.failures[point] = failures[NEW]
            raise failures[NEW]
        if OLD in failures:
            raise failures[OLD]
        self._on_visit(point, self._budget.fraction_spent)
        return visits

    def _order(self) -> list[int]:
        return self._shuffler.sample(SIDES, len(SIDES))


def _is_narrow_miss(failure: VisitFailed, old: Visit, timeout: float | None) -> bool:
    return failure.timed_out and _NARROW_MISS * max(old.times) > (timeout or 0)


def _on_side(side: int, failure: VisitFailed) -> VisitFailed:
    return VisitFailed(f"on the {SIDE_NAMES[side]} side, {failure.reason}", failure.details, failure.timed_out)
