"""Timing two versions of one kernel in turns, so that whatever the machine does, it does to both."""

import contextlib
import dataclasses
import random
import statistics
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from perfmodels.calibration.definition import Point
from perfmodels.calibration.devices.cpu import Clock
from perfmodels.calibration.plan.job import Bench, Visit, VisitFailed
from perfmodels.calibration.run.samples import Record, Tally
from perfmodels.calibration.run.searching import Search
from perfmodels.calibration.run.sizing import Step
from perfmodels.calibration.run.visiting import Visitor
from perfmodels.model.entries import Entries

SIDES = ("old", "new")
FEWEST_PROCESSES = 4  # of each side, before the first look at the result
PLANNED_PROCESSES = 10
LOOKS = PLANNED_PROCESSES - FEWEST_PROCESSES + 1
SIZES = 6
_MOST_ROUNDS = 60  # of one pair of processes; more would only pin down their own luck
_EXPLORING = 0.15  # of the budget
_LONGEST = 1 / 1500  # of the budget, for one call
_STARTING = 0.05  # the most of the budget that one start is charged


class Duel:
    """Each round visits every point on both sides, back to back. Both the points and the sides come in random order.

    Each pair of fresh processes is one piece of evidence. `tallies` has what was measured at any moment.
    """

    renewable = True

    def __init__(
        self,
        benches: Sequence[Bench],
        *,
        clock: Clock,
        budget: float,
        timeout: float | None = None,
        shuffler: random.Random | None = None,
        on_visit: Callable[[Point, float], None] = lambda point, fraction: None,
    ) -> None:
        self.benches = benches
        self.clock = clock
        self.budget = budget
        self.timeout = timeout
        self.shuffler = shuffler or random.Random()
        self.on_visit = on_visit
        self.tallies = [Tally(), Tally()]
        self.failures: dict[Point, VisitFailed] = {}
        self.process = -1
        self._every_time: list[dict[Point, list[float]]] = [{}, {}]
        self._round = 0
        self._deadline = 0.0

    def run(
        self,
        points: Sequence[Point] | None,
        smallest: int,
        params: tuple[tuple[str, float], ...],
        decided: Callable[[], bool],
        after_first: Callable[[], None] = lambda: None,
    ) -> None:
        """Go on until `decided`, which is asked at most `LOOKS` − 1 times, or to the end of the budget."""
        self._deadline = self.clock() + self.budget
        with contextlib.closing(self):
            began = self.clock()
            self.start()
            overhead = self.clock() - began
            chosen = self._choose(smallest, params) if points is None else list(points)
            while True:
                share = (self._deadline - self.clock()) / (PLANNED_PROCESSES - self.process)
                least = self._turn(chosen, self.clock() + share - overhead)
                if self.process == 0:
                    after_first()
                done = self.process + 1
                out_of_time = self.clock() + min(overhead, _STARTING * self.budget) + least > self._deadline
                # Two pairs are the least that gives an interval, so the second may overrun the budget.
                if self.failures.keys() >= set(chosen) or done == PLANNED_PROCESSES or (out_of_time and done > 1):
                    return
                if done >= FEWEST_PROCESSES and decided():
                    return
                self.start()

    def entries(self, side: int) -> Entries:
        """The raw samples are the rounds' medians; the mean, the deviation and the count are of every call."""
        entries = []
        for point, record in self.tallies[side].measured():
            times = np.array(self._every_time[side][point])
            stddev = float(times.std(ddof=1)) if len(times) > 1 else None
            entries.append(
                dataclasses.replace(record.entry(point), mean=float(times.mean()), stddev=stddev, samples=len(times))
            )
        return Entries.of(entries)

    def start(self) -> None:
        began, order = self.clock(), self._order()
        with ThreadPoolExecutor(2) as pool:
            starts = [pool.submit(self.benches[side].start) for side in order]
            for side, started in zip(order, starts, strict=True):
                try:
                    started.result()
                except VisitFailed as failure:
                    raise _on_side(side, failure) from None
                except KeyboardInterrupt:
                    self.close()  # or leaving the pool would wait for a start that hangs
                    raise
        self.process += 1
        self._deadline += max(self.clock() - began - _STARTING * self.budget, 0)

    def close(self) -> None:
        for bench in self.benches:
            bench.close()

    def _order(self) -> list[int]:
        return self.shuffler.sample([0, 1], 2)

    def _visit_both(self, point: Point, timeout: float | None) -> dict[int, Visit]:
        visits, failed = {}, {}
        for side in self._order():
            try:
                visits[side] = self.benches[side].visit(point, timeout)
            except VisitFailed as failure:
                failed[side] = _on_side(side, failure)
        if failed:
            # Even while sizes are tried out, what only the new side cannot do is a finding. A narrow miss is not.
            if 0 in visits and not (failed[1].timed_out and 20 * max(visits[0].times) > (timeout or 0)):
                self.failures[point] = failed[1]
            raise failed[max(failed)]
        self.on_visit(point, min(1 - (self._deadline - self.clock()) / self.budget, 1.0))
        return visits

    def visit(self, point: Point, timeout: float | None) -> Visit:
        """As a bench for finding sizes: the slower side sets the limit."""
        visits = self._visit_both(point, timeout).values()
        slower = max(visits, key=lambda visit: statistics.median(visit.times))
        return dataclasses.replace(slower, memory_share=sum(visit.memory_share for visit in visits))

    def _choose(self, smallest: int, params: tuple[tuple[str, float], ...]) -> list[Point]:
        """Few sizes, and none that is slow: the budget is for many rounds in many processes."""
        tally = Tally()
        visitor = Visitor(self, tally, clock=self.clock, budget=self.budget / 2, timeout=self.timeout)
        reserve = visitor.budget - _EXPLORING * self.budget
        steps = Search(visitor, params).grow(smallest, reserve, _LONGEST * self.budget)
        if not steps:
            raise next(iter(tally.failures.values()))
        return [Point(size, params) for size in spread_out(steps)]

    def _turn(self, points: Sequence[Point], end: float) -> float:
        """Rounds in the current processes: at least one, whose seconds it gives."""
        first = last = 0.0
        for number in range(_MOST_ROUNDS):
            began = self.clock()
            if number and began + last / 2 > end:
                break
            for point in self.shuffler.sample(list(points), len(points)):
                if point not in self.failures:
                    self._measure(point)
            self._round += 1
            last = self.clock() - began
            first = first or last
        return first

    def _measure(self, point: Point) -> None:
        try:
            visits = self._visit_both(point, self.timeout)
        except VisitFailed as failure:
            self.failures[point] = failure
            for tally in self.tallies:
                tally.records.pop(point, None)
            return
        for side, visit in visits.items():
            self._every_time[side].setdefault(point, []).extend(visit.times)
            # One value a round, so that thinning the raw samples cannot part a pair.
            single = dataclasses.replace(visit, times=[statistics.median(visit.times)], probes=())
            self.tallies[side].records.setdefault(point, Record()).add(single, self.process, self._round, 0.0)


def _on_side(side: int, failure: VisitFailed) -> VisitFailed:
    return VisitFailed(f"on the {SIDES[side]} side, {failure.reason}", failure.details, failure.timed_out)


def spread_out(steps: Sequence[Step]) -> list[int]:
    """`SIZES` of the sizes tried, evenly spaced in size and time together, so that few are spent on the fixed cost."""
    sizes, times = np.log([[step.size, max(step.time, 1e-12)] for step in steps]).T
    along = sizes + 2 * np.maximum.accumulate(times)
    wanted = np.linspace(along[0], along[-1], SIZES)
    return [steps[index].size for index in np.unique(np.abs(along - wanted[:, None]).argmin(axis=1))]
