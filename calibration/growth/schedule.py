"""Measuring ever larger sizes until their growth can be judged."""

import statistics
from collections.abc import Sequence

import numpy as np

from perfmodels.calibration.definition import Point
from perfmodels.calibration.growth.bounds import Bound
from perfmodels.calibration.growth.judging import GrowthCheck, Verdict, checked, judge_memory, judge_times
from perfmodels.calibration.run.samples import PointSamples
from perfmodels.calibration.run.sampling import Schedule
from perfmodels.calibration.run.search.climb import SizeSearch
from perfmodels.calibration.run.search.steps import LEAST_TIME, Step, can_afford
from perfmodels.calibration.run.visiting import Visitor
from perfmodels.model.entries import Floats
from perfmodels.model.metrics import MEMORY, TIME

# Close together at first, where an exponential kernel leaves its fixed cost. Later ones have no awkward prime factor.
_SIZES = (2, 3, 5, 7, 10, 14, 20, 28, *(40 * 2**k for k in range(26)))
_MAY_REFUSE_BELOW = 100
_OUT_OF_ROOM = ("out of memory", "RecursionError", "OverflowError")

# Fractions of the budget.
_TELLING_CALL = 0.025  # a pass needs calls this long, so that a term with a small constant has shown itself, ...
_TELLING_VISIT = 0.2  # ... or else a first visit this long
_FAILING_CALL = 0.002  # from here on it may fail early
_WHILE_UNSURE = 5  # budgets in all

_OVER_FIXED_COST = 10  # a telling call is also this many times the quickest
_ROUNDS = 2  # of further visits to the last sizes before a verdict; one if they are slow
_LAST_SIZES = 4


class GrowthSchedule(Schedule):
    """It does all its work in `start`. Then `checks` has a result for each of the `bounds`, which are by metric."""

    def __init__(self, visitor: Visitor, points: Sequence[Point] | SizeSearch, bounds: dict[str, Bound], name: str):
        self.rounds = visitor.rounds
        self.checks: list[GrowthCheck] = []
        self._visitor = visitor
        self._points = points
        self._bounds = bounds
        self._name = name
        self._steps: list[Step] = []
        self._measured = visitor.samples.planned

    def start(self) -> None:
        self._visitor.start_process()
        verdict = self._grow(self._points) if isinstance(self._points, SizeSearch) else self._at_given(self._points)
        if TIME.name in self._bounds:
            self.checks.append(checked(self._name, TIME.name, self._bounds[TIME.name], verdict, *self._times()))
        if MEMORY.name in self._bounds:
            self.checks.append(self._check_memory(self._bounds[MEMORY.name]))

    def _at_given(self, points: Sequence[Point]) -> Verdict:
        for point in points:
            self._add(point)
        return self._confirmed(is_last_word=True, last_sizes=len(points))

    def _grow(self, search: SizeSearch) -> Verdict:
        budget = self._visitor.budget
        for size in (size for size in _SIZES if search.smallest <= size <= (search.largest or size)):
            left = budget.left + budget.share(_WHILE_UNSURE - 1)
            if self._steps and not can_afford(self._steps, size, left / 2):
                break
            if not self._add(search.point(size)):
                if self._may_go_on_after(search.point(size)):
                    continue
                break
            may_fail = self._steps[-1].time >= budget.share(_FAILING_CALL) and self._verdict(False) == "fail"
            if may_fail or (self._is_telling() and self._verdict(False) == "pass"):
                verdict = self._confirmed(is_last_word=False)
                if verdict == "fail" or (verdict == "pass" and self._is_telling()):
                    return verdict
        verdict = self._confirmed(is_last_word=True)
        return "unsure" if verdict == "pass" and self._visitor.samples.failures else verdict

    def _add(self, point: Point) -> bool:
        found = self._visitor.visit(point, self._visitor.timeout)
        if found:
            self._measured.append(point)
            shares = found.visits[-1].memory_share, found.visits[-1].device_share
            self._steps.append(Step(point.size or 1, _least_time(found), found.first_visit_cost, *shares))
        return found is not None

    def _may_go_on_after(self, point: Point) -> bool:
        """A kernel may refuse tiny sizes, and may run out of room at large ones. Any other failure stays one."""
        failures = self._visitor.samples.failures
        is_too_small = not self._steps and (point.size or 0) < _MAY_REFUSE_BELOW
        if is_too_small or (self._steps and any(words in failures[point].reason for words in _OUT_OF_ROOM)):
            del failures[point]
        return is_too_small

    def _is_telling(self) -> bool:
        last, budget = self._steps[-1], self._visitor.budget
        has_left_fixed_cost = last.time >= _OVER_FIXED_COST * min(step.time for step in self._steps)
        is_long = last.time >= budget.share(_TELLING_CALL) and has_left_fixed_cost
        return is_long or (last.cost >= budget.share(_TELLING_VISIT) and last.time < last.cost / _OVER_FIXED_COST)

    def _confirmed(self, is_last_word: bool, last_sizes: int = _LAST_SIZES) -> Verdict:
        """The verdict once the last sizes have been timed in turns, so that a slow spell cannot pass for growth."""
        is_slow = any(step.cost > self._visitor.budget.share(_TELLING_VISIT) for step in self._steps)
        for _ in range(1 if is_slow else _ROUNDS):
            self.rounds.advance()
            for point in self._measured[-last_sizes:]:
                self._visitor.visit(point, self._visitor.timeout)
        return self._verdict(is_last_word)

    def _times(self) -> tuple[Floats, Floats]:
        samples = self._visitor.samples.by_point
        sizes = np.array([point.size or 1 for point in self._measured], dtype=float)
        return sizes, np.array([_least_time(samples[point]) for point in self._measured])

    def _verdict(self, is_last_word: bool) -> Verdict:
        if not self._measured:
            return "unsure"
        if TIME.name not in self._bounds:
            return "pass"  # the times only say when the sizes are large enough
        return judge_times(*self._times(), self._bounds[TIME.name], is_last_word)

    def _check_memory(self, bound: Bound) -> GrowthCheck:
        """Of the call alone, since the inputs are the caller's."""
        points = list(dict.fromkeys([*self._measured[:1], *self._measured[-_LAST_SIZES - 1 :]]))
        if self._visitor.bench.renewable:
            self._visitor.start_process()  # this one has run the largest size
        visits = [self._visitor.bench.weigh(point, self._visitor.timeout) for point in points]
        sizes = np.array([point.size or 1 for point in points], dtype=float)
        amounts = np.array([(visit.amount or 0) - visit.facts.get("data_bytes", 0) for visit in visits], dtype=float)
        verdict = judge_memory(sizes, amounts, bound) if points else "unsure"
        return checked(self._name, MEMORY.name, bound, verdict, sizes, amounts)

    def next_round(self) -> Sequence[Point]:
        return ()

    def visit(self, point: Point) -> None:
        self._visitor.visit(point, self._visitor.timeout)

    def next_block(self) -> bool:
        return False

    def close(self) -> None:
        self._visitor.bench.close()


def _least_time(samples: PointSamples) -> float:
    """Of the quickest visit, without its waits for a core. Whatever else the machine does only adds time."""
    return max(min(statistics.median(visit.running_times) for visit in samples.visits), LEAST_TIME)
