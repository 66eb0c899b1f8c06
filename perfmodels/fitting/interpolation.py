"""The curve between measured sizes.

Each gap between two neighbouring points gets the a · size^b + c that passes through both. Its exponent b is the one
whose formula, carried on to the next point on either side, misses those least. That rounds a knee and keeps a step.
"""

import functools
from typing import NamedTuple

import numpy as np

from perfmodels.fitting import tuning
from perfmodels.fitting.exponents import log_prior
from perfmodels.fitting.numerics import TINY, Floats

_EXPONENT_COLUMN = tuning.Between.EXPONENTS[:, None]
_LOG_EXPONENTS = np.log(tuning.Between.EXPONENTS)
_WIDEST_GAP = 30  # in ln size; it keeps size^b across two gaps within floats


class Interpolation(NamedTuple):
    """The points `x` and `y`, and the formula of each gap between them."""

    x: Floats
    y: Floats
    b: Floats
    growing_share: Floats
    """How much of the time at the gap's end is a · size^b."""
    mismatch: Floats
    """What the formula leaves of the gap's rise: a drop, or a jump steeper than b. It is spread evenly."""
    probabilities: Floats
    """With a row for each exponent that was tried, and a column for each gap."""
    squares: Floats
    """The squared misfits, in the same layout."""

    def at(self, x: Floats) -> Floats:
        """ln time up to the largest size. Below the smallest, the first gap's formula goes on."""
        gap = self.x[1:-1].searchsorted(x)
        to_end, share = self.x[1:][gap] - x, self.growing_share[gap]
        formula = np.log(1 - share + share * np.exp(-self.b[gap] * to_end) + TINY)
        part_of_gap = np.minimum(to_end / (self.x[1:] - self.x[:-1])[gap], 1)
        values: Floats = self.y[1:][gap] + formula - part_of_gap * self.mismatch[gap]
        return values

    def misfits(self) -> Floats:
        """How badly each gap's formula fits it and its neighbours."""
        misfits: Floats = (self.probabilities * np.sqrt(self.squares)).sum(axis=0)
        return misfits


def interpolate(x: Floats, y: Floats, weights: Floats) -> Interpolation:
    """Join the points of ln size `x` and ln time `y`. One with a low weight is first moved towards its neighbours."""
    if weights.min() < tuning.Between.DOUBTFUL_WEIGHT:
        y = _with_doubtful_points_moved(x, y, weights)
    width, rise = x[1:] - x[:-1], y[1:] - y[:-1]
    # From a gap's end back to its start, the time changes by this fraction. No formula follows a falling gap.
    change = np.expm1(-np.maximum(rise, 0))
    squares = _squared_misfits(width, rise, change)
    probabilities = _exponent_probabilities(squares)
    b = np.exp(_LOG_EXPONENTS @ probabilities)
    if len(x) == 2:
        b = np.maximum(rise / width, 1)  # with no neighbour to say otherwise, it is as straight as it can be
    power_at_start = np.exp(-b * width)
    share = np.minimum(change / (power_at_start - 1), 1)
    mismatch = rise + np.log(1 - share + share * power_at_start + TINY)
    return Interpolation(x, y, b, share, mismatch, probabilities, squares)


def _squared_misfits(width: Floats, rise: Floats, change: Floats) -> Floats:
    """For each exponent (row) and gap (column), how far the gap's formula misses its own rise and its neighbours'."""
    # Sizes and times are relative to the gap's end, so a + c = 1.
    power_at_start = np.exp(_EXPONENT_COLUMN * -np.minimum(width, _WIDEST_GAP))
    a = np.minimum(change / (power_at_start - 1), 1)
    c = 1 - a
    growing_at_start = a * power_at_start
    time_at_start = growing_at_start + c
    squares: Floats = (rise + np.log(time_at_start)) ** 2

    time_at_previous_point = growing_at_start[:, 1:] * power_at_start[:, :-1] + c[:, 1:]
    time_at_next_point = a[:, :-1] / power_at_start[:, 1:] + c[:, :-1]
    miss_before = rise[:-1] + np.log(time_at_previous_point / time_at_start[:, 1:])
    miss_after = rise[1:] - np.log(time_at_next_point)
    squares[:, 1:] += tuning.Between.NEIGHBOUR_WEIGHT * miss_before * miss_before
    squares[:, :-1] += tuning.Between.NEIGHBOUR_WEIGHT * miss_after * miss_after
    return squares


def _exponent_probabilities(squares: Floats) -> Floats:
    """How likely each exponent is for each gap, from the gap's misfit, that of the whole curve, and the prior."""
    tuned = tuning.Between
    odds: Floats = (squares + tuned.MISFIT_FLOOR**2) ** -2
    prior = _log_prior(tuned.PRIOR_CENTRE, tuned.PRIOR_WIDTH, tuned.PRIOR_LINEAR, tuned.PRIOR_QUADRATIC)
    shared_log_odds = tuned.WHOLE_CURVE_WEIGHT * np.log(odds).sum(axis=1) + prior
    odds *= np.exp(shared_log_odds - shared_log_odds.max())[:, None]
    odds /= odds.sum(axis=0)
    return odds


@functools.cache
def _log_prior(centre: float, width: float, linear: float, quadratic: float) -> Floats:
    return log_prior(tuning.Between.EXPONENTS, centre, width, {1: linear, 2: quadratic})


def _with_doubtful_points_moved(x: Floats, y: Floats, weights: Floats) -> Floats:
    """ln times, with each doubtful inner point moved towards what the other points predict for it."""
    doubtful = weights < tuning.Between.DOUBTFUL_WEIGHT
    doubtful[[0, -1]] = False
    if not doubtful.any():
        return y
    expected = interpolate(x[~doubtful], y[~doubtful], np.ones(len(x) - doubtful.sum())).at(x)
    return np.where(doubtful, expected + (y - expected) * weights / tuning.Between.DOUBTFUL_WEIGHT, y)
