"""The first part of the search for sizes: trying larger and larger ones while that is affordable."""

import math
from typing import NamedTuple

from perfmodels.calibration.definition.traits import Params, Point
from perfmodels.calibration.devices.machine import USABLE_MEMORY
from perfmodels.calibration.run.samples import PointSamples
from perfmodels.calibration.run.search import size_kinds
from perfmodels.calibration.run.search.stepping import LONG_CALL, next_size
from perfmodels.calibration.run.search.steps import ENOUGH_SIZES, Step, can_afford, has_grown, is_surprising
from perfmodels.calibration.run.visiting import TIMEOUT_FACTOR, Visitor

# Fractions of the budget.
CHEAP_VISIT = 0.006  # a first visit that is hardly noticed
_TRIAL_TIMEOUT = 0.5  # after this a size that nobody asked for is given up
_AIM_TIMEOUT = 2  # the same for the aim
_TELLING_CALL = 1 / 1000  # from a call this long, the cost of an aim within reach can be foretold

_MOST_FAILURES = 8  # sizes that may fail before the growth ends
_SUDDEN_PREPARATION = 8.0  # a preparation of this many times the last size's visit is taken for a one-time cost
_AIM_REACH = 10.0  # an aim is tried directly if it is at most this many times the last size
_AIM_BUDGETS = 4  # far from an aim, sizes are chosen as for so many budgets, since few rounds are needed


class SizeSearch(NamedTuple):
    """What a search for sizes starts from."""

    smallest: int = 1
    params: Params = ()
    """The parameters that go with every size."""
    aim: int | None = None
    """The one size that is to be predicted, if there is one."""

    def point(self, size: int) -> Point:
        """The point at this size."""
        return Point(size, self.params)


class Limits(NamedTuple):
    """When the growth has to end, in seconds."""

    reserve: float
    """How much of the budget must be left afterwards."""
    reserve_while_flat: float
    """The same while the time has not begun to grow. It may be less, since such a curve predicts nothing."""
    long_call: float = math.inf
    """A call this long ends the growth, however large the budget."""


class _SuspectedOneTimeCost(NamedTuple):
    """A part of one size's preparation that was charged to the process's start."""

    samples: PointSamples
    seconds: float
    extension: float
    """The seconds by which that extended the budget."""


class Growth:
    """Visits ever larger sizes.

    Afterwards `steps` has those that worked, and `candidates` the sizes that suit the kernel.
    """

    def __init__(self, visitor: Visitor, search: SizeSearch) -> None:
        self.visitor = visitor
        self.budget = visitor.budget
        self.search = search
        self.candidates = size_kinds.towards(search.aim) if search.aim else size_kinds.ordinary()
        self.steps: list[Step] = []
        self._rounder_candidates = [size_kinds.round_in_binary(), size_kinds.powers_of_two()]
        self._suspected: _SuspectedOneTimeCost | None = None
        self._may_compile = False

    def run(self, limits: Limits) -> None:
        """Grow the size until a limit is reached, the memory would be short, or the kernel fails."""
        size: int | None = self.search.smallest
        failures, last_failed = 0, False
        while size is not None:
            found = self.try_size(size)
            if found is None:
                failures += 1
                size = self._size_after_failure(size) if failures <= _MOST_FAILURES else None
            else:
                if last_failed and self.steps and self._rounder_candidates:
                    self.candidates = self._rounder_candidates.pop(0)  # the kernel takes round sizes only
                self._add_step(size, found)
                size = self._next_size(limits)
            last_failed = found is None

    def try_size(self, size: int) -> PointSamples | None:
        """Visit a size, and give its samples, or None if it failed.

        Should the growth so far mislead, the call is given up rather than the budget, where a worker makes it. That is
        not done to one that may be compiling: it would never get to write its cache, and so fail in every run.
        """
        timeout = self.visitor.timeout
        if self.steps and self.visitor.bench.renewable and not self._may_compile:
            fraction = _AIM_TIMEOUT if size == self.search.aim else _TRIAL_TIMEOUT
            timeout = self.budget.share(fraction) + TIMEOUT_FACTOR * self.steps[-1].cost
        return self.visitor.visit(self.search.point(size), timeout)

    def _add_step(self, size: int, found: PointSamples) -> None:
        self._may_compile = found.visits[-1].may_compile
        self._separate_one_time_cost(found)
        if is_surprising(self.steps, size, found.median_time) and found.cost < self.budget.share(LONG_CALL):
            # One garbage collection or interruption must not pass for a cliff, which would end the growth.
            self.visitor.rounds.advance()
            self.try_size(size)
        quickest = found.visit_medians[0]
        last = found.visits[-1]
        self.steps.append(Step(size, quickest, found.first_visit_cost, last.memory_share, last.device_share))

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

    def _next_size(self, limits: Limits) -> int | None:
        steps, aim = self.steps, self.search.aim
        reserve = limits.reserve if has_grown(steps) else limits.reserve_while_flat
        left = self.budget.left - reserve
        if aim is None or any((point.size or 0) >= aim for point in self.visitor.samples.failures):
            return next_size(steps, self.candidates, self.budget.seconds, left, limits.long_call)
        if steps[-1].size < aim:
            return self._next_size_towards(aim, left)
        if len(steps) < ENOUGH_SIZES:  # the aim was run, but a model needs a few sizes
            return next_size(steps, self.candidates, self.budget.seconds, left)
        return None

    def _next_size_towards(self, aim: int, left: float) -> int | None:
        """The aim itself as soon as it is safe to try, or else a size on the way to it."""
        steps, last = self.steps, self.steps[-1]
        size = next_size(steps, self.candidates, _AIM_BUDGETS * self.budget.seconds, left)
        size_on_the_way = size if size is not None and size < aim else None
        within_reach = aim <= _AIM_REACH * last.size
        foreseeable = within_reach and has_grown(steps) and last.time > self.budget.share(_TELLING_CALL)
        if size_on_the_way and not foreseeable:
            return size_on_the_way
        if (within_reach or size is not None) and can_afford(steps, aim, self.budget.left, USABLE_MEMORY):
            return aim
        return size_on_the_way

    def _size_after_failure(self, size: int) -> int | None:
        """The next power of two, since a kernel may refuse tiny sizes, or all but round ones.

        A timeout ends the growth, and so does a power of two that fails after smaller sizes have worked.
        """
        if self.visitor.samples.failures[self.search.point(size)].timed_out:
            if self.steps:
                # Unlike other failures, a trial that was given up counts against the budget.
                self.budget.extend(-self.budget.share(_TRIAL_TIMEOUT))
            return None
        if self.steps and size_kinds.is_power_of_two(size):
            return None
        return 2 * size_kinds.power_of_two_below(size)
