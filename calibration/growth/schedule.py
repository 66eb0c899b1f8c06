"""Climbing through the sizes until their growth can be judged."""

import statistics
from collections.abc import Sequence

import numpy as np

from perfmodels.calibration.definition import Point
from perfmodels.calibration.growth.bounds import Bound
from perfmodels.calibration.growth.judging import GrowthCheck, checked, judge_memory, judge_parts, judge_times
from perfmodels.calibration.plan.job import VisitFailed
from perfmodels.calibration.sampling.budget import Budget
from perfmodels.calibration.sampling.first_calls import slow_first_calls
from perfmodels.calibration.sampling.loop import Schedule
from perfmodels.calibration.sampling.samples import PointSamples
from perfmodels.calibration.sampling.search.climb import Climb, SizeSearch
from perfmodels.calibration.sampling.search.steps import LEAST_TIME
from perfmodels.calibration.sampling.visiting import Visitor
from perfmodels.measurements.entries import Floats
from perfmodels.measurements.metrics import MEMORY, TIME

_OUT_OF_ROOM = ("out of memory", "RecursionError", "OverflowError")

# Fractions of the budget.
_TELLING_CALL = 0.06  # a pass needs calls this long, so that a term with a small constant has shown itself, ...
_TELLING_STEP = 0.25  # ... or else a step this long
_FAILING_CALL = 0.004  # from here on it may fail early
_NAMING_PART = 0.015
_DECIDING_CALL = 0.2  # from here on less evidence settles it
_WHILE_UNSURE = 4  # budgets in all

_OVER_FIXED_COST = 10  # a telling call is also this many times the quickest
_LAST_SIZES = 3


class GrowthSchedule(Schedule):
    """It does all its work in `start`. Then `checks` has a result for each of the `bounds`, which are by metric."""

    def __init__(self, visitor: Visitor, points: Sequence[Point] | SizeSearch, bounds: dict[str, Bound], name: str):
        self.rounds = visitor.rounds
        self.checks: list[GrowthCheck] = []
        self._visitor = visitor
        self._samples = visitor.samples
        self._points = points
        self._bounds = bounds
        self._name = name
        self._usual = visitor.budget
        self._is_last_word = False
        """Whether the sizes are as large as is worth waiting for."""
        self._confirmed: set[Point] = set()
        self._sampled_again: set[Point] = set()

    def start(self) -> None:
        visitor, samples = self._visitor, self._samples
        visitor.budget = Budget(self._usual.share(_WHILE_UNSURE), self._usual.clock)
        visitor.start_process()
        is_answered = False
        if isinstance(self._points, SizeSearch):
            climb = Climb(visitor, self._points, reserve=0.0, is_answered=self._is_answered)
            climb.run()
            is_answered = climb.has_answered
            self._excuse_failures()
        else:
            for point in sorted(self._points):
                visitor.step(point, visitor.timeout)
        samples.planned = list(samples.measured())
        samples.not_repeated = set(samples.planned)
        if not samples.planned:
            return  # the failures say why
        self._refuse_lazy_results()
        if TIME.name in self._bounds:
            if not is_answered:
                self._is_last_word = True
                self._confirm()
                self._sample_again_if_no_loop_is_blamed(self._check_time())
            self.checks.append(self._check_time())
        if MEMORY.name in self._bounds:
            self.checks.append(self._check_memory(self._bounds[MEMORY.name]))

    def _is_answered(self) -> bool:
        _, times = self._times()
        costs = [one.first_visit_cost + one.visits[0].extra_cost for one in self._samples.measured().values()]
        is_long = times[-1] >= max(self._usual.share(_TELLING_CALL), _OVER_FIXED_COST * times.min())
        # A step that was always this dear says nothing of how large its size is.
        least_cost = max(self._usual.share(_TELLING_STEP), _OVER_FIXED_COST * max(times[-1], min(costs)))
        is_telling = is_long or costs[-1] >= least_cost
        if TIME.name not in self._bounds:
            return bool(is_telling)  # the times only say when the sizes are large enough
        if times[-1] < self._usual.share(_FAILING_CALL) and not is_telling:
            return False
        self._is_last_word = bool(times[-1] >= self._usual.share(_DECIDING_CALL))
        check = self._check_time(can_climb=True)
        if self._sample_again_if_no_loop_is_blamed(check):
            check = self._check_time(can_climb=True)
        if check.verdict == "fail" and not check.function:
            self._confirm()
            check = self._check_time(can_climb=True)
        # It takes a part some samples to show which function is to blame.
        is_named = max(check.function_times.values(), default=0) >= self._usual.share(_NAMING_PART)
        visits = (visit for found in self._samples.measured().values() for visit in found.visits)
        has_parts = self._samples.splits or any(visit.replaces_splits for visit in visits)
        may_fail = is_named or not has_parts or self._is_last_word or (is_telling and not is_long)
        return bool(may_fail if check.verdict == "fail" else check.verdict == "pass" and is_telling)

    def _confirm(self) -> None:
        """Time the last sizes once more, in turns, so that a slow spell cannot pass for growth."""
        if slow_first_calls(self._samples.measured()):
            return  # another call would skip the work
        last = list(self._samples.measured())[-_LAST_SIZES:]
        self.rounds.run([point for point in last if point not in self._confirmed], self.visit)
        self._confirmed.update(last)

    def _sample_again_if_no_loop_is_blamed(self, check: GrowthCheck) -> bool:
        """A virtual machine's slow first touch of pages can make one call in C look quadratic, but only once."""
        parts = self._samples.parts()
        if not (parts and check.function) or slow_first_calls(self._samples.measured()):
            return False
        splits = self._samples.splits
        last = max(splits)
        blamed = next(one for path in parts.paths for one in path if one.located == check.function)
        if blamed.loops or last in self._sampled_again:
            return False
        self._sampled_again.add(last)
        first = splits[last]
        self._visitor.step(last, self._visitor.timeout)
        if last in splits and not any(blamed in path for path in splits[last].spent):
            splits[last] = first  # a cache has skipped the work
        return True

    def _excuse_failures(self) -> None:
        """A kernel may refuse tiny sizes, and may run out of room at large ones. Any other failure stays one."""
        failures, sizes = self._samples.failures, self._times()[0]
        for point, failure in list(failures.items()) if len(sizes) else ():
            is_out_of_room = failure.timed_out or any(words in failure.reason for words in _OUT_OF_ROOM)
            if is_out_of_room or (point.size or 0) < sizes[-1]:
                del failures[point]

    def _refuse_lazy_results(self) -> None:
        for visit in self._samples.last_visits():
            if any(note.kind == "lazy-result" for note in visit.notes):
                raise VisitFailed("it returns an iterator, whose work would not be judged. Use it up, as with list()")

    def _times(self) -> tuple[Floats, Floats]:
        """Those of the first calls, if later ones skip the work."""
        measured = self._samples.measured()
        times = slow_first_calls(measured) or {point: _least_time(found) for point, found in measured.items()}
        return np.array([point.size or 1 for point in times], float), np.array(list(times.values()))

    def _check_time(self, can_climb: bool = False) -> GrowthCheck:
        bound, is_last_word = self._bounds[TIME.name], self._is_last_word
        sizes, times = self._times()
        verdict = judge_times(sizes, times, bound, is_last_word)
        if verdict == "pass" and self._samples.failures and is_last_word:
            verdict = "unsure"
        check = checked(self._name, TIME.name, bound, verdict, sizes, times)
        parts = self._samples.parts()
        return judge_parts(check, parts, bound, is_last_word, can_climb) if parts else check

    def _check_memory(self, bound: Bound) -> GrowthCheck:
        """Of the call alone, since the inputs are the caller's."""
        visits = {point.size or 1: found.visits[-1] for point, found in sorted(self._samples.memory.items())}
        sizes = np.array(list(visits), float)
        amounts = np.array([(visit.amount or 0) - visit.facts.get("data_bytes", 0) for visit in visits.values()], float)
        verdict = judge_memory(sizes, amounts, bound) if visits else "unsure"
        return checked(self._name, MEMORY.name, bound, verdict, sizes, amounts)

    def next_round(self) -> Sequence[Point]:
        return ()

    def visit(self, point: Point) -> None:
        self._visitor.visit(point, self._visitor.timeout)

    def next_block(self) -> bool:
        return False

    def close(self) -> None:
        self._visitor.executor.close()


def _least_time(samples: PointSamples) -> float:
    """Of the quickest visit, without its waits for a core. Whatever else the machine does only adds time."""
    return max(min(statistics.median(visit.running_times) for visit in samples.visits), LEAST_TIME)
