"""When to visit which point, in which process, and when to stop."""

import math
from collections.abc import Sequence

from perfmodels.calibration.definition import Point
from perfmodels.calibration.plan.job import VisitFailed
from perfmodels.calibration.run.searching import Search
from perfmodels.calibration.run.visiting import Visitor

PROCESSES = 3
MOST_PROCESSES = 8
ROUNDS = 9  # the fewest, over all processes, from which a median's precision is believed
MOST_ROUNDS = 2000
_COSTLY = 0.02  # seconds of a visit above which a point sits out once it is precise


class Sampler:
    """Visits the points in shuffled rounds, so that drift turns into noise instead of into a wrong exponent.

    It stops when every median is known to `precision`, or at the end of the budget. Every point that was asked for
    is visited once, even past the budget.
    """

    def __init__(self, visitor: Visitor, precision: float) -> None:
        self.visitor = visitor
        self.bench = visitor.bench
        self.tally = visitor.tally
        self.clock = visitor.clock
        self.precision = precision

    def run(
        self,
        points: Sequence[Point] | None,
        smallest: int = 1,
        params: Sequence[tuple[str, float]] = (),
        aim: int | None = None,
    ) -> None:
        """Measure `points`, or choose sizes from `smallest` up: for predictions in general, or for that at `aim`."""
        visitor = self.visitor
        visitor.start()
        if points is None:
            Search(visitor, tuple(params), aim).run(smallest)
        else:
            self.tally.planned = list(points)
            visitor.visit_all(points)
        started, least = 1, PROCESSES if self.bench.renewable else 1
        while True:
            self._rounds(self._end_of_turn(least - started), least)
            if not visitor.alive() or (started >= least and self._precise()):
                return
            if not (self.bench.renewable and started < MOST_PROCESSES and self._worth_another(started)):
                break
            try:
                visitor.start()
            except VisitFailed as failure:
                self.tally.notes.append(f"A further worker process did not start: {failure.reason}")
                return
            started += 1
        self._rounds(visitor.deadline, 1)

    def _first_visits(self) -> list[float]:
        records = [self.tally.records[point] for point in self.visitor.alive()]
        return [record.preparation + record.cost for record in records]

    def _end_of_turn(self, to_come: int) -> float:
        """Share what is left among this process and those to come, after what they need for a first round."""
        visitor = self.visitor
        if not self.bench.renewable:
            return visitor.deadline
        now, left, overhead = self.clock(), visitor.left, visitor.start_cost + sum(self._first_visits())
        to_come = max(min(to_come, int(left / max(overhead, 1e-9))), 0)
        own = sum(visitor.cost(point) for point in visitor.alive())
        if to_come == 0 and self.bench.process == 0:
            return now  # what little is left is better spent in a second process
        spare = max(left - to_come * overhead - own, 0.0)
        return min(now + own + spare / (to_come + 1), visitor.deadline)

    def _worth_another(self, started: int) -> bool:
        # A second process is worth having for even one point; a later one must afford a whole round.
        visitor, first_visits = self.visitor, self._first_visits()
        needed = visitor.start_cost + (min(first_visits) if started == 1 else sum(first_visits))
        return needed <= visitor.left + (0.1 * visitor.budget if started == 1 else 0.0)

    def _precise(self) -> bool:
        return all(self.tally.records[point].precision() <= self.precision for point in self.visitor.alive())

    def _settled(self, point: Point, shares: int) -> bool:
        """Whether this process has done its part, as one of `shares`, towards the point's precision."""
        record, process = self.tally.records[point], self.bench.process
        if shares == 1:
            return len(record.visits) >= ROUNDS and record.precision() <= self.precision
        enough = record.rounds_in(process) >= ROUNDS / shares
        return enough and record.precision(process) <= self.precision * math.sqrt(shares)

    def _rounds(self, end: float, shares: int) -> None:
        visitor = self.visitor
        if self.bench.process == 1 and not any(self.tally.records[p].rounds_in(1) for p in visitor.alive()):
            # A second process that was worth starting measures at least the cheapest point.
            end = max(end, self.clock() + min(self._first_visits(), default=0.0))
        reserve = visitor.deadline - end  # the deadline moves when time is lost to a failure or a compiler
        while visitor.round < MOST_ROUNDS:
            end = visitor.deadline - reserve
            fitting = [point for point in visitor.alive() if self.clock() + visitor.cost(point) <= end]
            if all(self._settled(point, shares) for point in fitting):
                return
            # Cheap points stay in every round, so that all are measured over the same stretch of time.
            due = [p for p in fitting if self.tally.records[p].cost < _COSTLY or not self._settled(p, shares)]
            if not visitor.visit_all(due, end):
                return
