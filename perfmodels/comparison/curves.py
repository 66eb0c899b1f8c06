"""Series as plain tables of points, which is all that a comparison needs of most of them."""

import dataclasses
from collections.abc import Collection, Hashable, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from perfmodels.measurements.entries import Entries, Floats
from perfmodels.measurements.series import Series
from perfmodels.measurements.stored import COPY_SIZES

Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
Point = tuple[float, ...]
"""A value for each axis: the size and the parameters."""

NOT_MEASURED = -1  # in place of an entry's row
FILLED_IN = "filled-in"  # the kind of the note that explains the mark on modelled sizes

_Key = TypeVar("_Key", bound=Hashable)

_FORMULA_SIZES = 9  # at which a stored formula is tabulated
_FEWEST_FOR_THREE_BANDS = 6  # points, so that each band has two


def comparable(series: Series) -> Series | None:
    """The series with only its entries that have a time above zero, sorted by point; None if it has none.

    A stored formula with no samples is tabulated.
    """
    if not series.entries:
        return _tabulated(series)
    rows = np.flatnonzero(series.usable)
    if not rows.size:
        return _tabulated(series)
    if series.axes:
        # np.lexsort sorts by its last key first.
        rows = rows[np.lexsort([values[rows] for values in reversed(series.axes.values())])]
    return dataclasses.replace(series, entries=series.entries.take(rows))


def repeated(series: Series) -> Series | None:
    """As `comparable`, without the climb's single calls. They have no known error, and so no verdict rests on them."""
    largest = series.extra.get("repeated_up_to")
    if isinstance(largest, int):
        is_single = (series.sizes > largest) & (series.entries.column("samples") == 1)
        series = dataclasses.replace(series, entries=series.entries.take(np.flatnonzero(~is_single)), planned=())
    return comparable(series)


def _tabulated(series: Series) -> Series | None:
    stored = series.stored
    if not (stored and stored.can_predict and stored.names == ["size"]):
        return None
    low, high = stored.size_range or COPY_SIZES
    sizes = np.unique(np.geomspace(max(low, 1), max(high, 1), _FORMULA_SIZES).round())
    times = stored.predict({"size": sizes})
    positive = times > 0
    if not positive.any():
        return None
    entries = Entries({"size": sizes[positive], "time": times[positive], "mean": times[positive]})
    return dataclasses.replace(series, entries=entries, extra={**series.extra, "tabulated": True})


def is_formula(series: Series) -> bool:
    """Whether its entries were computed, and so say nothing of the noise."""
    return bool(series.extra.get("tabulated"))


def points_of(series: Series, axes: Sequence[str]) -> list[Point]:
    """The point of each entry, with its values in the order of `axes`."""
    if not axes:
        return [()] * len(series.entries)
    columns = series.axes
    return list(zip(*(columns[axis].tolist() for axis in axes), strict=True))


def as_table(points: Collection[Point], axes: Sequence[str]) -> Floats:
    """An array with a row for each point and a column for each axis, even if there is no axis."""
    return np.array(points, dtype=float).reshape(len(points), len(axes))


def best_measured(series: Series, keys: Sequence[_Key]) -> dict[_Key, int]:
    """Given a key for each entry, the row of the entry with the most samples for each key.

    StarPU has several entries of one size, for several shapes.
    """
    fewest_first = np.nan_to_num(series.entries.column("samples")).argsort(kind="stable")
    return {keys[row]: row for row in fewest_first.tolist()}


def log_times_at(series: Series, axes: Sequence[str], points: Floats) -> Floats:
    """ln time at each row of `points`: straight in log-log between a curve's sizes, and NaN where it is unknown."""
    logs = np.log(series.times)
    if list(axes) == ["size"]:
        sizes, size_of_entry = np.unique(series.sizes, return_inverse=True)
        means = np.bincount(size_of_entry, logs) / np.bincount(size_of_entry)
        return np.interp(np.log(points[:, 0]), np.log(sizes), means, left=np.nan, right=np.nan)
    rows = best_measured(series, points_of(series, axes))
    return np.array([logs[rows[point]] if point in rows else np.nan for point in map(tuple, points.tolist())])


def bands_of(count: int) -> dict[str, Indices]:
    """Split points, given from the smallest to the largest, so that a change at one end is not averaged away."""
    if count < 2:
        return {}
    names = ["small", "middle", "large"] if count >= _FEWEST_FOR_THREE_BANDS else ["small", "large"]
    return dict(zip(names, np.array_split(np.arange(count), len(names)), strict=True))
