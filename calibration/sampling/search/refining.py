"""The last part of the search for sizes: adding sizes between those that were kept, where predictions need them."""

import statistics
from collections.abc import Iterable, Mapping

import numpy as np

from perfmodels.calibration.sampling.budget import Budget
from perfmodels.calibration.sampling.samples import PointSamples
from perfmodels.calibration.sampling.search import size_kinds, sizing
from perfmodels.calibration.sampling.search.climb import CHEAP_VISIT, Climb
from perfmodels.calibration.sampling.search.steps import Step, size_taking, steps_on_plateau

# Fractions of what the climb has left of the budget.
_SEARCH_SHARE = 0.4  # for adding sizes
_LONG_SEARCH_SHARE = 0.8  # the same where kinds of size differ, which matters more than further rounds
_FIRST_ROUND = 0.25  # for a first visit to every size, which each of three processes has to pay
_FIRST_ROUND_WITH_KINDS = 2 * _FIRST_ROUND  # the same when sizes of other kinds are added
_WORTH_REPEATING = 1 / 100  # a visit below this is repeated before the curve is judged
_CHEAP_CALL = 1 / 4000  # the call at whose size the kinds between round and ordinary are tried

_REPEATS = 2  # so that one slow visit passes neither for a bend nor for a kind of size


class Refinement:
    """Adds round sizes to compare with the ordinary ones, and sizes in wide gaps and at bends."""

    def __init__(self, climb: Climb, steps: list[Step]) -> None:
        """`steps` are those of the climb that are cheap enough to be repeated."""
        self.climb = climb
        self.candidates = climb.candidates
        self.visitor = climb.visitor
        self.budget = Budget(climb.budget.left, climb.budget.clock)
        self.samples = climb.visitor.samples
        self.steps = steps
        self._search_share = _SEARCH_SHARE

    def run(self, kept: list[int]) -> None:
        """Visit and plan further sizes beside the `kept` ones, as far as the budget allows."""
        round_sizes = self._add(self._round_sizes(), _FIRST_ROUND_WITH_KINDS)
        self._add(sizing.finer_sizes(self.steps, kept, self.candidates), _FIRST_ROUND)
        self._repeat_cheap_points()

        by_size = {point.size or 0: self.samples.by_point[point] for point in self.samples.repeated_points()}
        ordinary = {size: found for size, found in by_size.items() if size not in round_sizes}
        differing = [size for size in round_sizes if size in by_size and _stands_apart(size, by_size[size], ordinary)]
        if differing:
            self._search_share = _LONG_SEARCH_SHARE
            self._add(self._sizes_of_more_kinds(min(differing)), _FIRST_ROUND_WITH_KINDS)

        medians = [statistics.median(found.visit_medians) for found in ordinary.values()]
        self._add(sizing.bend_sizes(list(ordinary), medians, self.candidates), _FIRST_ROUND)
        self.visitor.rounds.advance()

    @property
    def _reserve(self) -> float:
        """The seconds of the budget that the search leaves for the rounds."""
        return self.budget.share(1 - self._search_share)

    def _repeat_cheap_points(self) -> None:
        visitor, limit = self.visitor, self.budget.share(_WORTH_REPEATING)
        cheap = [point for point in self.samples.repeated_points() if visitor.cost(point) < limit]
        for _ in range(_REPEATS):
            working = [point for point in cheap if point not in self.samples.failures]
            visitor.rounds.run(working, lambda point: visitor.visit_if_time(point, self._reserve))

    def _size_quicker_by(self, factor: float) -> int:
        """A size whose call is about so many times quicker than the largest size's."""
        return size_taking(self.steps, self.steps[-1].time / factor)

    def _round_sizes(self) -> list[int]:
        """A few sizes of other kinds, spread along the curve, the most useful first."""
        hardly_grows = steps_on_plateau(self.steps) >= len(self.steps) - 1
        if self.candidates is not size_kinds.ordinary() or hardly_grows:
            return []
        small, medium, large = self._size_quicker_by(200), self._size_quicker_by(20), self._size_quicker_by(3)
        return [
            size_kinds.power_of_two_below(medium),
            size_kinds.power_of_two_below(large),
            size_kinds.power_of_two_below(small),
            size_kinds.power_of_two_below(medium) + 1,
            size_kinds.decimal_below(medium),
            size_kinds.decimal_below(small),
        ]

    def _sizes_of_more_kinds(self, smallest_differing: int) -> list[int]:
        """Once some round sizes differ: the kinds in between at one cheap size, and more round ones along the curve."""
        cheap = max(smallest_differing, size_taking(self.steps, self.budget.share(_CHEAP_CALL)))
        largest, large, medium, small = (self._size_quicker_by(factor) for factor in (1, 8, 60, 1000))
        along_curve = largest, large, medium, small
        return [
            *size_kinds.between_kinds(cheap),
            *map(size_kinds.smooth_near, along_curve),
            *map(size_kinds.power_of_two_below, along_curve),
            size_kinds.power_of_two_below(medium) + 1,
        ]

    def _add(self, sizes: Iterable[int], first_round_share: float) -> list[int]:
        """Visit and plan those of the sizes that are new and affordable, and give the ones that worked."""
        samples, added = self.samples, []
        for size in sizes:
            point = self.climb.search.point(size)
            inside = self.steps[0].size < size < self.steps[-1].size
            if point in samples.by_point or not inside or not self._can_afford(size, first_round_share):
                continue
            if self.climb.try_size(size):
                samples.planned = sorted([*samples.planned, point])
                added.append(size)
            else:
                samples.refused.append(size)
                del samples.failures[point]  # nobody asked for this size
        return added

    def _can_afford(self, size: int, first_round_share: float) -> bool:
        """Whether the search has time for a size, and a first round with it would fit this fraction of the budget."""
        points = self.samples.repeated_points()
        costs = {point.size or 0: self.samples.by_point[point].first_visit_cost for point in points}
        cost = float(np.interp(size, list(costs), list(costs.values())))
        first_round = sum(costs.values())
        fits_round = cost < self.budget.share(CHEAP_VISIT) or first_round + cost < self.budget.share(first_round_share)
        return fits_round and self.budget.allows(cost, self._reserve)


def _stands_apart(size: int, found: PointSamples, others: Mapping[int, PointSamples]) -> bool:
    """Whether it does both as measured and against the probes: a slow spell may have met every visit to one size."""
    as_measured = {other: theirs.visit_medians for other, theirs in others.items()}
    if not sizing.stands_apart(size, found.visit_medians, as_measured):
        return False
    over_probes = {other: theirs.medians_over_probes for other, theirs in others.items()}
    return sizing.stands_apart(size, found.medians_over_probes, over_probes)
