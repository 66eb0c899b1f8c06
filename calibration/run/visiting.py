"""Visiting points on a bench, and keeping account of the budget."""

import math
import random
import statistics
from collections.abc import Callable, Sequence

from perfmodels.calibration.definition import Point
from perfmodels.calibration.devices.cpu import Clock
from perfmodels.calibration.plan.job import Bench, Visit, VisitFailed
from perfmodels.calibration.run.samples import Record, Tally

_STARTING = 0.1  # the most of the budget that one start is charged; slow imports must not leave nothing to measure
_NOTICEABLE = 0.01  # of the budget; a smaller one-time cost is not worth telling from noise


class Visitor:
    """What is measured is in the tally at any moment."""

    def __init__(
        self,
        bench: Bench,
        tally: Tally,
        *,
        clock: Clock,
        budget: float,
        timeout: float | None = None,
        shuffler: random.Random | None = None,
        on_visit: Callable[[Point, float], None] = lambda point, fraction: None,
    ) -> None:
        self.bench = bench
        self.tally = tally
        self.clock = clock
        self.budget = budget
        self.timeout = timeout
        self.shuffler = shuffler or random.Random()
        self.on_visit = on_visit
        self.round = 0
        self.deadline = clock() + budget
        self.start_cost = 0.0
        """What starting a process is charged."""

    @property
    def left(self) -> float:
        return self.deadline - self.clock()

    def start(self) -> None:
        began = self.clock()
        self.bench.start()
        self.start_cost = 0.0
        self.charge_to_start(self.clock() - began)

    def charge_to_start(self, seconds: float) -> float:
        """Count what a process spends once as part of its start, and give the seconds that the budget is spared."""
        charged = min(seconds, _STARTING * self.budget - self.start_cost)
        self.start_cost += charged
        self.deadline += seconds - charged
        return seconds - charged

    def alive(self) -> list[Point]:
        return [p for p in self.tally.planned if p in self.tally.records and p not in self.tally.failures]

    def cost(self, point: Point) -> float:
        """The wall seconds that the next visit should take."""
        if (record := self.tally.records.get(point)) is None:
            return 0.0
        return record.cost + (0.0 if record.samples[-1][1] == self.bench.process else record.preparation)

    def visit_all(self, points: Sequence[Point], end: float = math.inf) -> bool:
        """One round in random order, of the points that fit before `end`. It tells whether any did."""
        visited = False
        for point in self.shuffler.sample(list(points), len(points)):
            fits = self.clock() + self.cost(point) <= end
            deadline = self.deadline
            if fits:
                self.visit(point, self.timeout)
                visited = True
            end += self.deadline - deadline  # what the budget is spared, this round is spared too
        self.round += 1
        return visited

    def visit(self, point: Point, timeout: float | None) -> Record | None:
        began = self.clock()
        try:
            visit = self.bench.visit(point, timeout and max(timeout, 5 * self.cost(point)))
        except VisitFailed as failure:
            self.tally.failures[point] = failure
            self.deadline += self.clock() - began  # a hang must not cost the other points their samples
            return None
        record = self.tally.records.get(point) or Record()
        one_time = self._one_time(visit, record)
        self.charge_to_start(one_time)
        record.add(visit, self.bench.process, self.round, self.clock() - began, one_time)
        self.tally.records[point] = record
        self.on_visit(point, min(1 - self.left / self.budget, 1.0))
        return record

    def _one_time(self, visit: Visit, record: Record) -> float:
        """The part of a visit that its process pays once whatever the size, as for compiling or a late import."""
        if record.visits:
            # Another process has shown what this point needs; twice that is still noise.
            excess = visit.preparation - record.preparation if visit.preparation > 2 * record.preparation else 0.0
        elif visit.first_call is not None and not self.tally.records:
            excess = min(visit.first_call - 2 * statistics.median(visit.times), visit.preparation)
        else:
            return 0.0
        return excess if excess > _NOTICEABLE * self.budget else 0.0
