"""Series as plain tables of points, which is all that a comparison needs of most of them."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from perfmodels.model.entries import Entries, Floats
from perfmodels.model.history import Series
from perfmodels.model.stored import COPY_SIZES

Indices = NDArray[np.intp]

_FORMULA_SIZES = 9


def comparable(series: Series) -> Series | None:
    """The entries that have a time above zero, in order. A stored formula with no samples is tabulated."""
    if (rows := np.flatnonzero(series.usable) if series.entries else np.empty(0, int)).size:
        keys = [values[rows] for values in reversed(series.axes.values())]
        return dataclasses.replace(series, entries=series.entries.take(rows[np.lexsort(keys)] if keys else rows))
    stored = series.stored
    if not (stored and stored.can_predict and stored.names == ["size"]):
        return None
    low, high = stored.size_range or COPY_SIZES
    sizes = np.unique(np.geomspace(max(low, 1), max(high, 1), _FORMULA_SIZES).round())
    times = stored.predict({"size": sizes})
    sizes, times = sizes[times > 0], times[times > 0]
    entries = Entries({"size": sizes, "time": times, "mean": times})
    return dataclasses.replace(series, entries=entries, extra={**series.extra, "tabulated": True}) if entries else None


def is_formula(series: Series) -> bool:
    """Whether its entries were computed, and so say nothing of the noise."""
    return bool(series.extra.get("tabulated"))


def points_of(series: Series, axes: Sequence[str]) -> list[tuple[float, ...]]:
    columns = series.axes
    return list(zip(*(columns[axis].tolist() for axis in axes), strict=True)) or [()] * len(series.entries)


def best_measured(series: Series, keys: Sequence[object]) -> dict[object, int]:
    """For each key the entry with the most samples. StarPU has several entries of one size, for several shapes."""
    order = np.nan_to_num(series.entries.column("samples")).argsort(kind="stable")
    return {keys[row]: row for row in order.tolist()}


def log_times_at(series: Series, axes: Sequence[str], points: Floats) -> Floats:
    """ln time at each row of `points`: straight in log-log between a curve's sizes, and NaN where it is unknown."""
    logs = np.log(series.times)
    if list(axes) == ["size"]:
        sizes, which = np.unique(series.sizes, return_inverse=True)
        means = np.bincount(which, logs) / np.bincount(which)
        return np.interp(np.log(points[:, 0]), np.log(sizes), means, left=np.nan, right=np.nan)
    rows = best_measured(series, points_of(series, axes))
    return np.array([logs[rows[key]] if key in rows else np.nan for key in map(tuple, points.tolist())])


def bands_of(count: int) -> dict[str, Indices]:
    """Split points, given from the smallest to the largest, so that a change at one end is not averaged away."""
    names = ("small", "middle", "large") if count >= 6 else ("small", "large") if count >= 2 else ()
    return dict(zip(names, np.array_split(np.arange(count), len(names) or 1), strict=False))
