"""The climb: visiting ever larger sizes for as long as the time and the memory allow. `steps` has its rules."""

import math
from collections.abc import Callable
from typing import NamedTuple

from perfmodels.calibration.definition.traits import Params, Point
from perfmodels.calibration.devices.machine import USABLE_MEMORY
from perfmodels.calibration.sampling.samples import PointSamples
from perfmodels.calibration.sampling.search import size_kinds
from perfmodels.calibration.sampling.search.steps import (
    DEAR_STEP,
    ENOUGH_SIZES,
    Step,
    cost_at,
    has_grown,
    is_surprising,
    next_size,
    shares_at,
    time_at,
)
from perfmodels.calibration.sampling.visiting import TIMEOUT_FACTOR, Visitor
from perfmodels.common.notes import Note

# Fractions of the budget.
CHEAP_VISIT = 0.006  # a first visit that is hardly noticed
_TRIAL_TIMEOUT = 0.5  # a size that nobody asked for is given up when it overruns its forecast by this much ...
_OVERRUN = 0.2  # ... or the whole budget by this much
_TELLING_CALL = 1 / 1000  # from a call this long, the cost of an aim within reach can be foretold

_LEAST_TIMEOUT = 0.5  # seconds; a busy machine can hold up any call for a good part of this
_MOST_FAILURES = 8  # sizes that may fail before the climb ends
_SUDDEN_PREPARATION = 8.0  # a preparation of this many times the last size's visit is taken for a one-time cost
_AIM_REACH = 10.0  # an aim is tried directly if it is at most this many times the last size
_SAME_PROPORTION, _SMALLER_PROPORTION = 0.99, 0.95  # of an input's length to the size, over an earlier step's


class SizeSearch(NamedTuple):
    """What a search for sizes starts from."""

    smallest: int = 1
    params: Params = ()
    """The parameters that go with every size."""
    aim: int | None = None
    """The one size that is to be predicted, if there is one."""
    largest: int | None = None
    """The kernel has no input beyond this size."""

    def point(self, size: int) -> Point:
        """The point at this size."""
        return Point(size, self.params)


class _SuspectedOneTimeCost(NamedTuple):
    """A part of one size's preparation that was charged to the process's start."""

    samples: PointSamples
    seconds: float
    extension: float
    """The seconds by which that extended the budget."""


class Climb:
    """Afterwards `steps` has the sizes that worked, and `candidates` those that suit the kernel.

    Args:
        reserve: The seconds of the budget that it leaves, unless the time has not begun to grow.
        longest: A call of so many seconds ends it.
        is_answered: Tells after a step whether what the climb is for is now known well enough.
    """

    def __init__(
        self,
        visitor: Visitor,
        search: SizeSearch,
        reserve: float,
        longest: float = math.inf,
        is_answered: Callable[[], bool] = lambda: False,
    ) -> None:
        self.visitor = visitor
        self.budget = visitor.budget
        self.search = search
        self.candidates = size_kinds.towards(search.aim) if search.aim else size_kinds.ordinary()
        self.steps: list[Step] = []
        self.has_answered = False
        self.least_reserve = reserve / 2
        """The seconds that are still needed afterwards, even if a step overruns."""
        self._reserve = reserve
        self._start_cost = visitor.start_cost
        self._longest = longest
        self._is_answered = is_answered
        self._rounder_candidates = [size_kinds.round_in_binary(), size_kinds.powers_of_two()]
        self._suspected: _SuspectedOneTimeCost | None = None
        self._input_lengths: list[int] = []
        self._may_compile = False

    def run(self) -> None:
        size: int | None = self.search.smallest
        failures, last_failed = 0, False
        while size is not None:
            timeout = self._timeout_at(size)
            found = self.visitor.step(self.search.point(size), timeout, warms_up=not self.steps)
            if found is None:
                failures += 1
                size = self._size_after_failure(size, timeout) if failures <= _MOST_FAILURES else None
            elif self._input_has_stopped(size, found):
                return
            else:
                if last_failed and self.steps and self._rounder_candidates:
                    self.candidates = self._rounder_candidates.pop(0)  # the kernel takes round sizes only
                self._add_step(size, found)
                size = self._next_size()
            last_failed = found is None

    def try_size(self, size: int) -> PointSamples | None:
        """Visit a size among the steps, and give its samples, or None if it failed."""
        return self.visitor.visit(self.search.point(size), self._timeout_at(size))

    def _timeout_at(self, size: int) -> float | None:
        """Should the steps so far mislead, the call is given up rather than the budget, where a worker makes it.

        That is not done to one that may be compiling: it would never get to write its cache, and so fail in every run.
        """
        if not (self.steps and self.visitor.executor.renewable) or self._may_compile:
            return self.visitor.timeout
        expected = self.budget.share(_TRIAL_TIMEOUT) + TIMEOUT_FACTOR * cost_at(self.steps, size)
        available = self.budget.left - self.least_reserve + self.budget.share(_OVERRUN)
        return max(min(expected, available), _LEAST_TIMEOUT)

    def _add_step(self, size: int, found: PointSamples) -> None:
        visit = found.visits[-1]
        self._may_compile = visit.may_compile
        self._separate_one_time_cost(found)
        cost = found.first_visit_cost + visit.extra_cost
        if is_surprising(self.steps, size, found.median_time):
            found = self._second_opinion(size, found, cost)
        quickest = found.visit_medians[0]
        if self.steps and quickest > 0:
            self.visitor.samples.step_misses.append(abs(time_at(self.steps, size) / quickest - 1))
        single_from = visit.single_from if self.visitor.first_calls_are_typical else math.inf
        shares = visit.memory_share, visit.device_share
        first_call = visit.first_call or 0.0
        self.steps.append(Step(size, quickest, cost, *shares, visit.long_calls, single_from, first_call))

    def _second_opinion(self, size: int, found: PointSamples, cost: float) -> PointSamples:
        """An interruption must not pass for a cliff, nor must the slow first touch of pages in a virtual machine."""
        point = self.search.point(size)
        self.visitor.rounds.advance()
        if found.visits[-1].long_calls == 1:
            if 2 * cost < self.budget.left:
                return self.visitor.visit_instead(point, self._timeout_at(size))
        elif cost < self.budget.share(2 * DEAR_STEP):
            self.try_size(size)
        return found

    def _input_has_stopped(self, size: int, found: PointSamples) -> bool:
        """Whether the setup has run out of data, as `frame.head(n)` does. That size's timing is then dropped."""
        length = found.visits[-1].input_length
        proportions = [earlier / step.size for step, earlier in zip(self.steps, self._input_lengths, strict=True)][-3:]
        was_in_proportion = len(proportions) == 3 and min(proportions) > _SAME_PROPORTION * max(proportions) > 0
        if not (was_in_proportion and length / size < _SMALLER_PROPORTION * proportions[-1]):
            self._input_lengths.append(length)
            return False
        samples, largest = self.visitor.samples, round(length / proportions[-1])
        samples.forget(self.search.point(size))
        finding = f"The input stops growing at size {largest:,}, so larger sizes are predicted and not measured."
        samples.notes.append(Note("input-stops-growing", finding, "To measure them, give it more data.", size=largest))
        self.search = self.search._replace(largest=largest)
        return True

    def _separate_one_time_cost(self, found: PointSamples) -> None:
        """A sudden slow preparation counts against no size, unless the next size turns out to have it too."""
        suspected, self._suspected = self._suspected, None
        if suspected and found.preparation > suspected.seconds / 2:
            self._charge_to_last_step(suspected)
            return
        usual = max(self.steps[-1].cost if self.steps else 0.0, found.cost)
        if found.preparation > max(_SUDDEN_PREPARATION * usual, self.budget.share(CHEAP_VISIT)):
            excess = found.preparation - usual
            found.preparation = usual
            self._suspected = _SuspectedOneTimeCost(found, excess, self.visitor.charge_to_start(excess))

    def _charge_to_last_step(self, suspected: _SuspectedOneTimeCost) -> None:
        """Take a cost back from the process's start, since it is a slow setup after all."""
        suspected.samples.preparation += suspected.seconds
        self.steps[-1] = self.steps[-1]._replace(cost=self.steps[-1].cost + suspected.seconds)
        self.budget.extend(-suspected.extension)
        self.visitor.start_cost -= suspected.seconds - suspected.extension

    def _next_size(self) -> int | None:
        steps, aim = self.steps, self.search.aim
        last = steps[-1]
        # A one-time cost, such as compiling, comes out of the repeats, so that it counts against no size.
        reserve = max(self._reserve - (self.visitor.start_cost - self._start_cost), 0.0)
        # A curve that is still flat predicts nothing, so repeating its sizes would be no use.
        left = self.budget.left - (reserve if has_grown(steps) else reserve / 2)
        if len(steps) == 1 and last.time < self.budget.share(DEAR_STEP) and last.cost < self.budget.seconds:
            left = max(left, 2 * last.cost)  # one size gives no model, and on a busy machine it can take long
        candidates = size_kinds.up_to(self.candidates, self.search.largest)
        size = next_size(steps, candidates, self.budget.seconds, left, self._longest)
        if aim is None:
            self.has_answered = self._is_answered()
            return None if self.has_answered else size
        if any((point.size or 0) >= aim for point in self.visitor.samples.failures):
            return size
        if last.size >= aim:
            return size if len(steps) < ENOUGH_SIZES else None  # a model needs a few sizes
        is_telling = has_grown(steps) and last.time > self.budget.share(_TELLING_CALL)
        if is_telling and self._is_answered():
            self.has_answered = True
            self.budget.extend(min(self._reserve - self.budget.left, 0.0))  # nobody wants the rest spent
            return None
        is_next = size is not None and size >= aim
        # A jump that is given up leaves nothing, so it has to fit even if the cost of an element rises on the way.
        is_safe = is_telling and cost_at(steps, aim) * math.sqrt(aim / last.size) <= self.budget.left
        if (is_next or (aim <= _AIM_REACH * last.size and (is_safe or size is None))) and self.can_run(aim):
            return aim
        return None if is_next else size

    def can_run(self, aim: int) -> bool:
        """Someone has asked for that size, so it may take all of the budget and nearly all of the memory."""
        has_input = aim <= (self.search.largest or aim)
        return has_input and cost_at(self.steps, aim) <= self.budget.left and self.fits_memory(aim)

    def fits_memory(self, aim: int) -> bool:
        return max(shares_at(self.steps, aim)) <= USABLE_MEMORY

    def _size_after_failure(self, size: int, timeout: float | None) -> int | None:
        """The next power of two, since a kernel may refuse tiny sizes, or all but round ones."""
        failure = self.visitor.samples.failures[self.search.point(size)]
        if failure.timed_out:
            if self.steps:
                # Unlike other failures, a trial that was given up counts against the budget.
                self.budget.extend(-(timeout or 0.0))
            return None
        is_final = size_kinds.is_power_of_two(size) or "out of memory" in failure.reason
        if self.steps and (is_final or self.steps[-1].cost > self.budget.share(DEAR_STEP)):
            return None
        rounder = 2 * size_kinds.power_of_two_below(size)
        return rounder if rounder <= (self.search.largest or rounder) else None
