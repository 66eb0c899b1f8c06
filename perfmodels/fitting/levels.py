"""An interval's width, and how it depends on its level."""

from typing import Any, NamedTuple

import numpy as np

from perfmodels.errors import DataError
from perfmodels.fitting import tuning

_ODDS_AT_90 = 9
_DEVIATIONS_AT_90 = 1.6448536269514715


class Band(NamedTuple):
    """The distances in ln time from the curve to the two ends of an interval."""

    below: Any
    above: Any


def require_level(level: float) -> None:
    """Refuse a level that is not a probability."""
    if isinstance(level, bool) or not isinstance(level, int | float | np.floating) or not 0 < level < 1:
        raise DataError(f"level is {level!r}; it must lie between 0 and 1, as 0.9 for a 90% interval.")


def widening(level: float) -> float:
    """The half-width at a level over that at 90%, for the misses of a fit, which have long tails."""
    odds = level / (1 - level)
    return float((odds / _ODDS_AT_90) ** tuning.Intervals.HEAVY_TAILS)


def deviations(level: float) -> float:
    """The half-width at a level for normal noise, in standard deviations."""
    if level == 0.9:  # the usual one need not wait for the import
        return _DEVIATIONS_AT_90
    from statistics import NormalDist

    return NormalDist().inv_cdf(min((1 + level) / 2, 1 - 1e-12))


def students_factor(freedom: Any, level: float = 0.9) -> Any:
    """How much wider an interval is for a deviation that is estimated. At 90% it is within 5% of Student's t over z."""
    for_level = (1 + deviations(level) ** 2) / (1 + _DEVIATIONS_AT_90**2)  # the first term of t's expansion
    return 1 + 0.95 * for_level / np.maximum(freedom - 0.66, 0.34)
