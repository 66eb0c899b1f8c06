"""Checking what callers pass in, and refusing data that cannot support a fit."""

import math
from collections.abc import Iterator, KeysView, ValuesView
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from perfmodels.errors import DataError, InvalidFitError
from perfmodels.fitting.numerics import LOG_LIMIT, Floats

_NOT_REAL = "cmM"  # NumPy's kinds for complex numbers, durations and dates
_LONGEST_QUOTE = 40  # characters of a bad value in a message


def numbers(values: Any, name: str, *, optional: bool = False) -> Floats:
    """The values as an array of finite numbers above zero. The error for any other value names its position.

    `optional` is for counts and deviations, which may also be zero, or NaN where they are unknown.
    """
    is_float_array = type(values) is np.ndarray and values.dtype == np.float64
    array: Floats = values if is_float_array else _as_floats(values, name)
    if not array.size or (array.min() > 0 and array.max() < math.inf):
        return array
    if optional:
        bad, needed = (array < 0) | (array == math.inf), "from 0 up"
    else:
        bad, needed = ~((array > 0) & (array < math.inf)), "above 0"
    if bad.any():
        where = np.unravel_index(bad.argmax(), array.shape)
        place = f"{name}[{', '.join(map(str, where))}]" if where else name
        raise DataError(f"{place} is {array[where]:g}; it must be a finite number {needed}. Correct or drop it.")
    return array


def _as_floats(values: Any, name: str) -> Floats:
    if isinstance(values, Iterator | KeysView | ValuesView):
        values = list(values)
    try:
        array = np.asarray(values)
        if array.dtype.kind not in _NOT_REAL:
            if hasattr(values, "filled"):  # what a masked array hides is no measurement
                array = values.astype(float).filled(np.nan)
            return np.asarray(array, dtype=float)
    except (TypeError, ValueError, OverflowError):
        raise DataError(f"{_first_non_number(values, name)}. Pass numbers only.") from None
    raise DataError(f"{name} has the type {array.dtype}. Pass real numbers.")


def _first_non_number(values: Any, name: str) -> str:
    if isinstance(values, list | tuple | np.ndarray) and getattr(values, "ndim", 1) != 0:
        for position, value in enumerate(values):
            try:
                float(value)
            except (TypeError, ValueError, OverflowError):
                return f"{name}[{position}] is {repr(value)[:_LONGEST_QUOTE]}, not a number"
    return f"{name} is {repr(values)[:_LONGEST_QUOTE]}, not numbers"


def column(values: Any, name: str, like: Floats | None = None, *, optional: bool = False) -> Floats:
    """The values as a flat array of `numbers`, as long as `like`."""
    array = numbers(values, name, optional=optional)
    if array.ndim != 1:
        is_one_row_or_column = array.size == max(array.shape, default=1)
        if not is_one_row_or_column:
            raise DataError(f"{name} has the shape {array.shape}. Pass a flat list, repeating a size for each sample.")
        array = array.ravel()
    if like is not None and len(array) != len(like):
        raise DataError(
            f"{name} has {len(array)} values where {len(like)} were expected: from position "
            f"{min(len(array), len(like))} on they do not pair up. Pass one for each measurement."
        )
    return array


def logarithms(sizes: ArrayLike, times: ArrayLike) -> tuple[Floats, Floats]:
    """ln size and ln time, in ascending order so that the caller's order cannot matter."""
    checked_sizes = column(sizes, "sizes")
    x, y = np.log(checked_sizes), np.log(column(times, "times", like=checked_sizes))
    require_sane_range(x, "sizes")
    require_sane_range(y, "times")
    # Sorting is most of the cost of a large fit, and the sizes often come sorted.
    if (x[1:] > x[:-1]).all():
        return x, y
    order = np.lexsort((y, x))
    return x[order], y[order]


def require_sane_range(log_values: Floats, name: str) -> None:
    """Refuse values that span more orders of magnitude than any measurements do."""
    if len(log_values) and log_values.max() - log_values.min() > math.log(1e30):
        raise InvalidFitError(
            f"{name}[{log_values.argmax()}] is more than 1e30 times {name}[{log_values.argmin()}]. "
            "No measurements span that much; check both."
        )


def require_sizes(log_sizes: Floats, needed: int, model: str) -> None:
    """Refuse a fit that has more parameters than the (ascending) sizes have distinct values."""
    gaps = np.count_nonzero(log_sizes[1:] - log_sizes[:-1] > 1e-12)
    distinct = gaps + 1 if len(log_sizes) else 0
    if distinct < needed:
        raise InvalidFitError(
            f"{model} needs at least {needed} different sizes, and the data has {distinct}. Measure more sizes."
        )


def coefficient(log_value: float, model: str) -> float:
    """A fitted coefficient from its logarithm. A fit whose coefficient no float can hold is refused."""
    if not abs(log_value) < LOG_LIMIT:
        raise InvalidFitError(
            f"{model} has no usable coefficient for sizes this close together. Measure a wider range."
        )
    return math.exp(log_value)
