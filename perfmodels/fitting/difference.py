"""The one test of whether two times differ.

Rankings, regressions and hosts each estimate a difference and its error in their own way. All of them then put it in
a `Difference`, and decide by a `Criterion`. Values may be numbers or arrays. NaN is unknown, and is never different.
"""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np


@dataclass(frozen=True)
class Criterion:
    """What it takes for a difference to count. It must meet all three conditions."""

    chance: float = 0.5
    """The highest chance that noise alone goes so far in one given direction. The default asks for nothing."""
    least_errors: float = 0.0
    """The fewest standard errors that it must span."""
    least_gap: float = 0.0
    """The smallest difference that matters, however well it is known."""


class Interval(NamedTuple):
    """The range in which a difference lies. One that holds the threshold is neither above nor below it."""

    low: Any
    high: Any

    def is_above(self, threshold: float) -> Any:
        return self.low > threshold

    def is_below(self, threshold: float) -> Any:
        return self.high < threshold


@dataclass(frozen=True)
class Difference:
    """An estimated difference and how well it is known.

    Args:
        value: Usually ln(one time / the other), so that 0.1 is about 10% slower.
        error: The standard error of `value`.
        dof: The degrees of freedom of `error`, for Student's t. With None the error is taken to be exact.

    Example:
        >>> slowdown = Difference(0.08, error=0.02)
        >>> bool(slowdown.is_clear(Criterion(0.025))), bool(slowdown.is_above(Criterion(0.025), threshold=0.05))
        (True, False)
    """

    value: Any
    error: Any
    dof: Any = None

    def margin(self, criterion: Criterion) -> Any:
        """How far from a threshold the value must be to count as different from it."""
        errors = np.maximum(self._critical_value(criterion.chance), criterion.least_errors)
        return np.maximum(errors * self.error, criterion.least_gap)

    def _critical_value(self, chance: float) -> Any:
        if self.dof is None:
            return -NormalDist().inv_cdf(chance)
        from scipy.special import stdtrit

        return -stdtrit(self.dof, chance)

    def interval(self, criterion: Criterion, to_exclude_zero: Criterion | None = None) -> Interval:
        """The value with its margin on both sides.

        Args:
            criterion: Sets the margin.
            to_exclude_zero: A stricter criterion for the end that faces zero. Among many differences one that is
                called slower or faster is enough for a false alarm, so that end must allow for their number. The
                other end need not, since a pass requires all of them to be low at once.
        """
        margin = self.margin(criterion)
        low, high = self.value - margin, self.value + margin
        if to_exclude_zero is None:
            return Interval(low, high)
        strict = self.interval(to_exclude_zero)
        low = np.where(self.value > 0, strict.low, low)
        # The upper end is raised no further than to zero, so that the widening never stands in the way of a pass.
        high = np.maximum(high, np.minimum(strict.high, 0))
        return Interval(low, high)

    def is_above(self, criterion: Criterion, threshold: float = 0.0) -> Any:
        """Whether it clearly exceeds the threshold."""
        return self.interval(criterion).is_above(threshold)

    def is_clear(self, criterion: Criterion) -> Any:
        """Whether it clearly differs from zero, in either direction."""
        interval = self.interval(criterion)
        return interval.is_above(0) | interval.is_below(0)
