"""Whether a column of numbers that no header explains was chosen, as a parameter is, or measured."""

import enum
from collections.abc import Sequence

import numpy as np

from perfmodels.importing.tables.cells import combined
from perfmodels.importing.tables.columns import Column

_MOSTLY_DISTINCT = 0.8  # of the rows


class Evidence(enum.Enum):
    PARAMETER = enum.auto()
    RESULT = enum.auto()
    """Leaving it out pools no rows."""
    NONE = enum.auto()
    """It tells rows apart, but so would a result that differs between repetitions."""


def evidence_for(column: Column, size: Column | None, chosen: Sequence[Column], times_at: float) -> Evidence:
    """What the values show.

    Args:
        chosen: The columns that are known to tell curves apart, such as the name and a thread count.
        times_at: The position of the first time. People write what they chose before what they measured.
    """
    stands_first = column.position < times_at
    if not column.varies:
        return Evidence.PARAMETER  # it is true of every row, and tells this file from others
    has_curves = size is not None and size.varies
    known = [*chosen, size] if size else chosen
    if _count([column, *known]) == _count(known):
        is_fixed_along_curves = _count([column, *chosen]) == _count(chosen)
        return Evidence.PARAMETER if is_fixed_along_curves and stands_first else Evidence.RESULT
    values = _count([column])
    recurs = values <= _MOSTLY_DISTINCT * len(column.cells)
    if stands_first:
        return Evidence.PARAMETER if recurs or column.whole or not has_curves else Evidence.NONE
    # A sweep takes each value at several points, or at least several times.
    is_swept = 2 * values <= (_count([column, *known]) if has_curves else len(column.cells))
    return Evidence.PARAMETER if is_swept or (not has_curves and _is_ordered(column)) else Evidence.NONE


def _count(columns: Sequence[Column]) -> int:
    """How many different rows these columns have."""
    return len(np.unique(combined([column.cells.distinct for column in columns]))) if columns else 1


def _is_ordered(column: Column) -> bool:
    """Whether whole numbers only rise, as those of a loop do."""
    texts = column.cells.texts
    return all(map(str.isdecimal, texts)) and texts == sorted(texts, key=int)
