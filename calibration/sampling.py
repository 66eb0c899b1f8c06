"""When to visit which point, in which process, and when to stop."""

import math
import random
from collections.abc import Callable, Sequence

from perfmodels.calibration import sizing
from perfmodels.calibration.cpu import Clock
from perfmodels.calibration.definition import Point
from perfmodels.calibration.job import Bench, VisitFailed
from perfmodels.calibration.tally import Record, Tally

PROCESSES = 3
MOST_PROCESSES = 8
ROUNDS = 9  # the fewest, over all processes, from which a median's precision is believed
MOST_ROUNDS = 2000
EXPLORING = 0.35  # the part of the budget that may go into finding the sizes
_STARTING = 0.1  # the most of the budget that one start is charged; slow imports must not leave nothing to measure
_COSTLY = 0.02  # seconds of a visit above which a point sits out once it is precise


class Sampler:
    """Visits the points in shuffled rounds, so that drift turns into noise instead of into a wrong exponent.

    It stops when every median is known to `precision`, or at the end of the budget. Every point that was asked for
    is visited once, even past the budget.
    """

    def __init__(
        self,
        bench: Bench,
        tally: Tally,
        *,
        clock: Clock,
        budget: float,
        precision: float,
        timeout: float | None = None,
        shuffler: random.Random | None = None,
        on_visit: Callable[[Point, float], None] = lambda point, fraction: None,
    ) -> None:
        self.bench = bench
        self.tally = tally
        self.clock = clock
        self.budget = budget
        self.precision = precision
        self.timeout = timeout
        self.shuffler = shuffler or random.Random()
        self.on_visit = on_visit
        self._round = 0
        self._deadline = math.inf
        self._start_cost = 0.0

    def run(self, points: Sequence[Point] | None, smallest: int = 1, params: Sequence[tuple[str, float]] = ()) -> None:
        """Measure `points`, or choose sizes from `smallest` up. What is measured is in the tally at any moment."""
        self._deadline = self.clock() + self.budget
        self._start()
        if points is None:
            self._explore(smallest, tuple(params))
        else:
            self.tally.planned = list(points)
            self._visit_all(points, math.inf)
        started, least = 1, PROCESSES if self.bench.renewable else 1
        while True:
            self._rounds(self._end_of_turn(least - started), least)
            if not self._alive() or (started >= least and self._precise()):
                return
            if not (self.bench.renewable and started < MOST_PROCESSES and self._worth_another(started)):
                break
            try:
                self._start()
            except VisitFailed as failure:
                self.tally.notes.append(f"A further worker process did not start: {failure.reason}")
                return
            started += 1
        self._rounds(self._deadline, 1)

    def _start(self) -> None:
        began = self.clock()
        self.bench.start()
        took = self.clock() - began
        self._start_cost = min(took, _STARTING * self.budget)
        self._deadline += took - self._start_cost

    def _alive(self) -> list[Point]:
        return [p for p in self.tally.planned if p in self.tally.records and p not in self.tally.failures]

    def _cost(self, point: Point) -> float:
        if (record := self.tally.records.get(point)) is None:
            return 0.0
        return record.cost + (0.0 if record.samples[-1][1] == self.bench.process else record.preparation)

    def _first_visits(self) -> list[float]:
        return [self.tally.records[point].preparation + self.tally.records[point].cost for point in self._alive()]

    def _end_of_turn(self, to_come: int) -> float:
        """Share what is left among this process and those to come, after what they need for a first round."""
        if not self.bench.renewable:
            return self._deadline
        now, overhead = self.clock(), self._start_cost + sum(self._first_visits())
        to_come = max(min(to_come, int((self._deadline - now) / max(overhead, 1e-9))), 0)
        own = sum(self._cost(point) for point in self._alive())
        if to_come == 0 and self.bench.process == 0:
            return now  # what little is left is better spent in a second process
        spare = max(self._deadline - now - to_come * overhead - own, 0.0)
        return min(now + own + spare / (to_come + 1), self._deadline)

    def _worth_another(self, started: int) -> bool:
        # A second process is worth having for even one point; a later one must afford a whole round.
        first_visits = self._first_visits()
        needed = self._start_cost + (min(first_visits) if started == 1 else sum(first_visits))
        return self.clock() + needed <= self._deadline + (0.1 * self.budget if started == 1 else 0.0)

    def _precise(self) -> bool:
        return all(self.tally.records[point].precision() <= self.precision for point in self._alive())

    def _settled(self, point: Point, shares: int) -> bool:
        """Whether this process has done its part, as one of `shares`, towards the point's precision."""
        record, process = self.tally.records[point], self.bench.process
        if shares == 1:
            return len(record.visits) >= ROUNDS and record.precision() <= self.precision
        enough = record.rounds_in(process) >= ROUNDS / shares
        return enough and record.precision(process) <= self.precision * math.sqrt(shares)

    def _rounds(self, end: float, shares: int) -> None:
        if self.bench.process == 1 and not any(self.tally.records[p].rounds_in(1) for p in self._alive()):
            # A second process that was worth starting measures at least the cheapest point.
            end = max(end, self.clock() + min(self._first_visits(), default=0.0))
        while self._round < MOST_ROUNDS:
            fitting = [point for point in self._alive() if self.clock() + self._cost(point) <= end]
            if all(self._settled(point, shares) for point in fitting):
                return
            # Cheap points stay in every round, so that all are measured over the same stretch of time.
            due = [p for p in fitting if self.tally.records[p].cost < _COSTLY or not self._settled(p, shares)]
            if not self._visit_all(due, end):
                return

    def _visit_all(self, points: Sequence[Point], end: float) -> bool:
        visited = False
        for point in self.shuffler.sample(list(points), len(points)):
            if self.clock() + self._cost(point) <= end:
                self._visit(point, self.timeout)
                visited = True
        self._round += 1
        return visited

    def _visit(self, point: Point, timeout: float | None) -> Record | None:
        began = self.clock()
        try:
            visit = self.bench.visit(point, timeout and max(timeout, 5 * self._cost(point)))
        except VisitFailed as failure:
            self.tally.failures[point] = failure
            self._deadline += self.clock() - began  # a hang must not cost the other points their samples
            return None
        record = self.tally.records.get(point) or Record()
        record.add(visit, self.bench.process, self._round, self.clock() - began)
        self.tally.records[point] = record
        self.on_visit(point, min(1 - (self._deadline - self.clock()) / self.budget, 1.0))
        return record

    def probe(
        self, smallest: int, params: tuple[tuple[str, float], ...], seconds: float, longest: float
    ) -> list[sizing.Probe]:
        """Only find the sizes that suit the budget, in about `seconds`, on a bench that has started."""
        self._deadline = self.clock() + seconds + self._reserve()
        return self._grow(smallest, params, longest)

    def _grow(
        self, smallest: int, params: tuple[tuple[str, float], ...], longest: float = math.inf
    ) -> list[sizing.Probe]:
        probes: list[sizing.Probe] = []
        size: int | None = smallest
        refused = 0
        while size is not None:
            point = Point(size, params)
            # Should the growth so far mislead, the call is given up rather than the budget.
            timeout = self.budget / 2 + 5 * probes[-1].cost if probes and self.bench.renewable else self.timeout
            if record := self._visit(point, timeout):
                cost = record.preparation + record.cost
                probes.append(sizing.Probe(size, record.median, cost, record.visits[-1].memory_share))
                size = sizing.next_size(probes, self.budget, self._deadline - self.clock() - self._reserve(), longest)
            else:
                refused += 1
                size = self._after_failure(point, probes, refused)
        return probes

    def _explore(self, smallest: int, params: tuple[tuple[str, float], ...]) -> None:
        """Grow the size while that is affordable, thin the sizes, then add some where the curve bends."""
        tally, probes = self.tally, self._grow(smallest, params)
        if not probes:
            return
        # Nobody asked for these sizes, so that some failed is a remark and no error.
        tally.notes += [f"Left out {p}: {failure.reason}" for p, failure in tally.failures.items()][-2:]
        tally.left_out = {
            p: f for p, f in tally.failures.items() if (p.size or 0) > probes[-1].size and not f.timed_out
        }
        tally.refused = [point.size or 0 for point in tally.failures]
        tally.failures.clear()
        if probes[-1].size < sizing.LARGEST and probes[-1].time < 2 * probes[0].time:
            tally.notes.append(
                f"The search for sizes ended at {probes[-1].size:,}, before the time had begun to grow, so larger ones "
                "cannot be predicted. Name some with --sizes, or raise --budget."
            )
        tally.planned = [Point(size, params) for size in sizing.keep_sizes(probes)]
        tally.records = {point: tally.records[point] for point in tally.planned}
        self._round += 1
        self._refine(params)

    def _reserve(self) -> float:
        return (1 - EXPLORING) * self.budget

    def _after_failure(self, point: Point, probes: list[sizing.Probe], refused: int) -> int | None:
        """A kernel may refuse tiny sizes, or all but powers of two. Any other failure ends the growth."""
        size, failure = point.size or 0, self.tally.failures[point]
        if failure.timed_out and probes:
            self._deadline -= self.budget / 2
        if failure.timed_out or refused > 8 or (probes and size.bit_count() == 1):
            return None
        return 1 << size.bit_length()

    def _refine(self, params: tuple[tuple[str, float], ...]) -> None:
        tally = self.tally
        cheap = [point for point in self._alive() if self._cost(point) < self.budget / 100]
        for _ in range(2):  # so that one slow visit does not pass for a bend
            self._visit_all([p for p in cheap if p not in tally.failures], self._deadline - self.budget / 2)
        known = self._alive()
        for size in sizing.bend_sizes([p.size or 0 for p in known], [tally.records[p].median for p in known]):
            above = tally.records[next(point for point in known if (point.size or 0) > size)]
            point, cost = Point(size, params), above.preparation + above.cost
            if cost < self.budget / 25 and self.clock() + cost < self._deadline - self.budget / 2:
                if self._visit(point, self.timeout):
                    tally.planned = sorted([*tally.planned, point])
                tally.failures.pop(point, None)
        self._round += 1
