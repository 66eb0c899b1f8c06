"""Which of several devices are typical, and how far from them one may be before it counts as an outlier."""

import math
from typing import NamedTuple

import numpy as np

from perfmodels.comparison.curves import Mask
from perfmodels.fitting.difference import Criterion, Difference
from perfmodels.model.entries import Floats

LEAST_APART = math.log(1.1)  # a smaller difference is not worth an administrator's time

# While there are few to judge by, like machines are assumed to differ by this much, with the weight of so many.
_ASSUMED_SPREAD = 0.02
_ASSUMED_WEIGHT = 4

_NONE_ALIKE = math.log(1.5)  # where no quarter lies closer together, only the fastest is taken as sound

_FALSE_ALARM = 0.01  # the chance that a whole group of like devices has an outlier named
_TESTS_OF_A_DEVICE = 8  # slower or faster, overall or in one of three bands
_LEAST_ERRORS = 3.5  # timings have heavier tails than the normal distribution


class Typical(NamedTuple):
    members: Mask
    tolerance: float
    """How far from the median of the members a typical value may be, in ln time."""


def find_typical(log_ratios: Floats, error: float = 0.0, compared: int = 0) -> Typical:
    """Start from the fastest quarter that lies close together, and take in whatever is within its tolerance.

    So the typical devices are found even where most are slow.

    Args:
        log_ratios: Each device's ln time over some common reference, or NaN.
        error: The standard error of each, which widens the tolerance.
        compared: How many devices are judged in all, if that is more than these.
    """
    count = max(int(np.isfinite(log_ratios).sum()), compared)
    criterion = Criterion(_FALSE_ALARM / _TESTS_OF_A_DEVICE / count, _LEAST_ERRORS, LEAST_APART)
    members = _fastest_close_quarter(log_ratios)
    while True:
        offsets = log_ratios - np.median(log_ratios[members])
        squares = _ASSUMED_WEIGHT * (_ASSUMED_SPREAD**2 + error**2) + (offsets[members] ** 2).sum()
        spread = math.sqrt(squares / (_ASSUMED_WEIGHT + members.sum() - 1))
        tolerance = float(Difference(offsets, spread).margin(criterion))
        grown = members | (np.abs(offsets) <= tolerance)
        if grown.sum() == members.sum():
            return Typical(members, tolerance)
        members = grown


def _fastest_close_quarter(values: Floats) -> Mask:
    ordered = np.sort(values[np.isfinite(values)])
    count = max(math.ceil(len(ordered) / 4), 2 if len(ordered) > 2 else 1)
    widths = ordered[count - 1 :] - ordered[: len(ordered) - count + 1]
    if widths.min() > _NONE_ALIKE:
        return np.asarray(values == ordered[0])
    first = int(np.argmax(widths <= widths.min() + LEAST_APART))
    members: Mask = (values >= ordered[first]) & (values <= ordered[first + count - 1])
    return members
