"""What a column's values show of its role, whatever its header says."""

import enum
import itertools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from perfmodels.importing.tables.cells import combined
from perfmodels.importing.tables.columns import Column
from perfmodels.measurements.entries import Floats

_MOSTLY_DISTINCT = 0.8  # of the rows
_CLOSELY = 0.8  # a correlation
_LEAST_POWER = 0.15  # of a trend
_CLEAR_RATIO = 20  # of the variance between a column's values to that within them
_FEWEST_FOR_A_PRODUCT = 4  # points
_VARIES = 1.1  # a factor
_ROUNDING = 0.005  # of a quotient that is printed with three digits


class ColumnEvidence(enum.Enum):
    PARAMETER = enum.auto()
    RESULT = enum.auto()
    """Leaving it out pools no rows."""
    NONE = enum.auto()
    """It tells rows apart, but so would a result that differs between repetitions."""


def evidence_for(column: Column, size: Column | None, chosen: Sequence[Column], times_at: float) -> ColumnEvidence:
    """What the values show.

    Args:
        chosen: The columns that are known to tell curves apart, such as the name and a thread count.
        times_at: The position of the first time. People write what they chose before what they measured.
    """
    stands_first = column.position < times_at
    if not column.varies:
        return ColumnEvidence.PARAMETER  # it is true of every row, and tells this file from others
    has_curves = size is not None and size.varies
    known = [*chosen, size] if size else chosen
    if _count([column, *known]) == _count(known):
        is_fixed_along_curves = _count([column, *chosen]) == _count(chosen)
        return ColumnEvidence.PARAMETER if is_fixed_along_curves and stands_first else ColumnEvidence.RESULT
    values = _count([column])
    recurs = values <= _MOSTLY_DISTINCT * len(column.cells)
    if stands_first:
        return ColumnEvidence.PARAMETER if recurs or column.whole or not has_curves else ColumnEvidence.NONE
    # A sweep takes each value at several points, or at least several times.
    is_swept = 2 * values <= (_count([column, *known]) if has_curves else len(column.cells))
    return ColumnEvidence.PARAMETER if is_swept or (not has_curves and _is_ordered(column)) else ColumnEvidence.NONE


def _count(columns: Sequence[Column], only_heads: bool = False) -> int:
    """How many different rows these columns have."""
    cells = [column.head if only_heads else column.cells for column in columns]
    return len(np.unique(combined([one.distinct for one in cells]))) if columns else 1


def _is_ordered(column: Column) -> bool:
    """Whether whole numbers only rise, as those of a loop do."""
    texts = column.cells.texts
    return all(map(str.isdecimal, texts)) and texts == sorted(texts, key=int)


def tells_apart(column: Column, others: Sequence[Column]) -> bool:
    """Whether some rows differ in it and in none of the others."""
    return _count([column, *others], only_heads=True) > _count(others, only_heads=True)


def counts_up(column: Column) -> bool:
    """Whether its values first come as 0, 1, 2... or 1, 2, 3..."""
    seen = column.cells.texts
    return len(seen) > 2 and any(seen == [str(first + step) for step in range(len(seen))] for first in (0, 1))


def looks_chosen(column: Column) -> bool:
    """Whether it holds words, or only numbers of two digits and powers of two."""
    if not column.numeric:
        return True
    values = np.unique(column.values).tolist()
    return all(float(f"{value:.2g}") == value or np.log2(value).is_integer() for value in values if value > 0)


def is_product_of(column: Column, others: Sequence[Column]) -> bool:
    """Whether it is a constant times or over two of the others, and follows from neither alone."""
    values = column.values
    is_whole = column.whole and values.min() > 1  # a quotient may then have been cut to a whole number
    for pair in itertools.combinations([one for one in others if one.varies], 2):
        if _count(pair, only_heads=True) < _FEWEST_FOR_A_PRODUCT or not all(tells_apart(column, [one]) for one in pair):
            continue
        first, second = (one.values for one in pair)
        with np.errstate(all="ignore"):
            for product in (first * second, first / second, second / first):
                expected = product * (values / product)[np.argmax(values)]
                if (np.abs(expected - values) <= _ROUNDING * values + 0.99 * is_whole).all():
                    return True
    return False


def is_ratio_to(column: Column, time: Column, axes: Sequence[Column]) -> bool:
    """Whether along one of the axes it is a constant over the time, or over the time and that axis."""
    for axis in axes:
        others = [one for one in axes if one is not axis]
        if (
            len(column.head) - _count(others, only_heads=True) < 2
            or not Repeats(column.values, others).spread > _VARIES
        ):
            continue
        for product in (column.values * time.values, column.values * time.values * axis.values):
            if (product > 0).all() and Repeats(product, others).spread < 1 + 2 * _ROUNDING:
                return True
    return False


class Repeats:
    """The times of the rows that would pool, if only these columns told rows apart."""

    def __init__(self, times: Floats, axes: Sequence[Column]) -> None:
        self._rows = np.flatnonzero(times > 0)
        keys = combined([one.head.distinct.take(self._rows) for one in axes]) if axes else np.zeros(len(self._rows))
        self._points = np.unique(keys, return_inverse=True)[1]
        self.residuals = self._within_points(np.log(times[self._rows]))
        """In ln time, of the rows that have a time."""

    @property
    def spread(self) -> float:
        """The typical factor between the longest and the shortest time of a point."""
        counts = np.bincount(self._points)
        longest, shortest = np.zeros((2, len(counts)))
        np.maximum.at(longest, self._points, self.residuals)
        np.minimum.at(shortest, self._points, self.residuals)
        return float(np.exp(np.median((longest - shortest)[counts > 1]))) if (counts > 1).any() else 1.0

    def spread_between(self, starts: Sequence[int]) -> float:
        """Of the stretches of rows that begin there: the factor by which most of one is slower than most of another."""
        is_repeated = np.bincount(self._points)[self._points] > 1
        stretches = np.split(self.residuals[is_repeated], np.searchsorted(self._rows[is_repeated], starts))
        lower, upper = np.transpose(
            [np.percentile(one, [25, 75]) for one in stretches if len(one) > 1] or [np.zeros(2)]
        )
        return float(np.exp(lower.max() - upper.min()))

    def explained_by(self, column: Column) -> bool:
        """By an analysis of variance, which needs each of its values more than once."""
        codes = np.unique(column.head.distinct.codes[self._rows], return_inverse=True)[1]
        between_freedom = codes.max(initial=0)
        within_freedom = len(codes) - (self._points.max(initial=0) + 1) - between_freedom
        if between_freedom < 1 or within_freedom < 2:
            return False
        effects = (np.bincount(codes, self.residuals) / np.bincount(codes))[codes]
        between, within = np.sum(effects**2), np.sum((self.residuals - effects) ** 2)
        return bool(between > within and between / between_freedom > _CLEAR_RATIO * within / within_freedom)

    def trend_along(self, column: Column) -> bool:
        """Whether the time rises or falls with it. A slow first run is no trend."""
        later = column.values[self._rows] > np.fmin.reduce(column.values[self._rows], initial=np.inf)
        fits = [self._fit(column, shift=1), self._fit(column, shift=1, rows=later)]
        return all(abs(correlation) > _CLOSELY and abs(power) > _LEAST_POWER for correlation, power in fits)

    def power_of_time(self, column: Column) -> int | None:
        """1 if it goes as the time does, and -1 if it goes as a rate."""
        correlation, power = self._fit(column)
        return round(power) if abs(correlation) > _CLOSELY and abs(abs(power) - 1) < _LEAST_POWER else None

    def _fit(self, column: Column, shift: int = 0, rows: NDArray[np.bool_] | None = None) -> tuple[float, float]:
        """The correlation of ln time with the column's logarithm, and the slope. Both are NaN where there is none."""
        with np.errstate(all="ignore"):
            x = self._within_points(np.log(column.values[self._rows] + shift))
            x, y = (x, self.residuals) if rows is None else (x[rows], self.residuals[rows])
            x, y = x - x.sum() / len(x), y - y.sum() / len(y)
            return float(x @ y / np.sqrt((x @ x) * (y @ y))), float(x @ y / (x @ x))

    def _within_points(self, values: Floats) -> Floats:
        means = np.bincount(self._points, values) / np.bincount(self._points)
        return np.asarray(values - means[self._points])
