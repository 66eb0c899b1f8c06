"""Checking what callers pass in."""

import math
from collections.abc import Iterator, KeysView, ValuesView
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from perfmodels.errors import DataError, InvalidFitError

Floats = NDArray[np.float64]

LOG_LIMIT = 700.0  # exp() of up to this, either way, is a finite float above zero
LARGEST_WHOLE = 2**53  # beyond it a float no longer holds every whole number


def numbers(values: Any, name: str, *, zero: bool = False, missing: bool = False) -> Floats:
    """An array of finite numbers above zero (or from `zero`; or NaN if `missing`), else an error naming the place."""
    array = values if type(values) is np.ndarray and values.dtype == np.float64 else _as_floats(values, name)
    if array.size and not ((array.min() >= 0 if zero else array.min() > 0) and array.max() < math.inf):
        bad = ~(((array >= 0) if zero else (array > 0)) & (array < math.inf))
        if missing:
            bad &= ~np.isnan(array)
        if bad.any():
            where = np.unravel_index(bad.argmax(), array.shape)
            place = f"{name}[{', '.join(map(str, where))}]" if where else name
            needed = "from 0 up" if zero else "above 0"
            raise DataError(f"{place} is {array[where]:g}; it must be a finite number {needed}. Correct or drop it.")
    return array


def _as_floats(values: Any, name: str) -> Floats:
    if isinstance(values, Iterator | KeysView | ValuesView):
        values = list(values)
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "cmM":
            # What a masked array hides is no measurement.
            return np.asarray(values.astype(float).filled(np.nan) if hasattr(values, "filled") else array, dtype=float)
    except (TypeError, ValueError, OverflowError):
        raise DataError(f"{_first_non_number(values, name)}. Pass numbers only.") from None
    raise DataError(f"{name} has the type {array.dtype}. Pass real numbers.")


def _first_non_number(values: Any, name: str) -> str:
    if isinstance(values, list | tuple | np.ndarray) and getattr(values, "ndim", 1) != 0:
        for position, value in enumerate(values):
            try:
                float(value)
            except (TypeError, ValueError, OverflowError):
                return f"{name}[{position}] is {repr(value)[:40]}, not a number"
    return f"{name} is {repr(values)[:40]}, not numbers"


def column(values: Any, name: str, like: Floats | None = None, **allowed: bool) -> Floats:
    """A flat list of `numbers`, as long as `like`."""
    array = numbers(values, name, **allowed)
    if array.ndim != 1:
        if array.size != max(array.shape, default=1):
            raise DataError(f"{name} has the shape {array.shape}. Pass a flat list, repeating a size for each sample.")
        array = array.ravel()
    if like is not None and len(array) != len(like):
        raise DataError(
            f"{name} has {len(array)} values where {len(like)} were expected: from position "
            f"{min(len(array), len(like))} on they do not pair up. Pass one for each measurement."
        )
    return array


def logarithms(sizes: ArrayLike, times: ArrayLike) -> tuple[Floats, Floats]:
    """The logarithms of both, in ascending order so that the caller's order cannot matter."""
    x = column(sizes, "sizes")
    y = column(times, "times", like=x)
    x, y = np.log(x), np.log(y)
    require_sane_range(x, "sizes")
    require_sane_range(y, "times")
    order = ascending(x, y)
    return x[order], y[order]


def ascending(x: Floats, y: Floats) -> NDArray[np.intp]:
    """The order by `x`, then `y`. Sorting is most of the cost of a large fit, and they often come sorted."""
    return np.arange(len(x)) if (x[1:] > x[:-1]).all() else np.lexsort((y, x))


def require_sane_range(log_values: Floats, name: str) -> None:
    if len(log_values) and log_values.max() - log_values.min() > math.log(1e30):
        raise InvalidFitError(
            f"{name}[{log_values.argmax()}] is more than 1e30 times {name}[{log_values.argmin()}]. "
            "No measurements span that much; check both."
        )


def require_sizes(log_sizes: Floats, needed: int, model: str) -> None:
    """Refuse a fit that has more parameters than the (ascending) sizes have distinct values."""
    distinct = min(len(log_sizes), 1) + np.count_nonzero(log_sizes[1:] - log_sizes[:-1] > 1e-12)
    if distinct < needed:
        raise InvalidFitError(
            f"{model} needs at least {needed} different sizes, and the data has {distinct}. Measure more sizes."
        )


def coefficient(log_value: float, model: str) -> float:
    if not abs(log_value) < LOG_LIMIT:
        raise InvalidFitError(
            f"{model} has no usable coefficient for sizes this close together. Measure a wider range."
        )
    return math.exp(log_value)


def times_from(log_times: Floats) -> Any:
    times = np.exp(np.minimum(np.maximum(log_times, -LOG_LIMIT), LOG_LIMIT))
    return times if times.ndim else float(times)


def median(values: Floats) -> float:
    """Several times quicker than np.median on a few values."""
    ordered = np.sort(values)
    return float(ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2


def relative_errors(log_residuals: Floats) -> tuple[float, float]:
    """The median and the largest of |predicted / measured - 1|, given ln(predicted / measured)."""
    errors = np.abs(np.expm1(np.minimum(log_residuals, LOG_LIMIT)))
    return median(errors), float(errors.max())
