"""From a time limit back to a size: what the models' `within` methods share."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from perfmodels.errors import DataError
from perfmodels.fitting.inputs import numbers
from perfmodels.fitting.numerics import LARGEST_WHOLE, LOG_LIMIT, Floats


def checked_limit(time: float) -> float:
    """A time limit as a finite float above zero."""
    return float(numbers(time, "time"))


def free_parameter(names: Sequence[str], fixed: Mapping[str, float] | None) -> str:
    """The one of `names` that `fixed` gives no value for."""
    free = [name for name in names if name not in (fixed or {})]
    if len(free) != 1:
        raise DataError(f"within() finds one parameter. Pass fixed= with values for all but one of {', '.join(names)}.")
    return free[0]


def require_nothing_fixed(fixed: Mapping[str, float] | None) -> None:
    """A model of one size has no other parameter that could be held at a value."""
    if fixed:
        raise DataError(f"within() finds the size, and this model has no other parameter. Drop {min(fixed)!r}.")


def largest_within(x: Floats, y: Floats, limit: float) -> float | None:
    """The size at which a table of ln time `y` against ln size `x` rises above ln time `limit` for the last time.

    It is None if the whole table lies above the limit, and infinity if the table ends below it.
    """
    fitting = np.flatnonzero(y <= limit)
    if not len(fitting):
        return None
    last = fitting[-1]
    if last == len(x) - 1:
        return math.inf
    crossing = x[last] + (limit - y[last]) / (y[last + 1] - y[last]) * (x[last + 1] - x[last])
    return math.exp(crossing) if crossing < LOG_LIMIT else math.inf


def smallest_within(x: Floats, y: Floats, limit: float) -> float | None:
    """The size at which such a table first comes down to ln time `limit`: 0 if it starts there, None if never."""
    mirrored = largest_within(-x[::-1], y[::-1], limit)
    return 1 / mirrored if mirrored else None


def largest_by_formula(a: float, b: float, c: float, time: float) -> float | None:
    """The largest size at which a · size^b + c is at most `time`."""
    time = checked_limit(time)
    if b <= 0:
        return math.inf if a * LARGEST_WHOLE**b + c <= time else None
    if time <= c:
        return None
    return math.exp(min((math.log(time - c) - math.log(a)) / b, LOG_LIMIT))
