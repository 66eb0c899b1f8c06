"""Blank cells that mean "as above", as merged cells leave them."""

import numpy as np

from perfmodels.importing.tables.cells import Cells
from perfmodels.importing.tables.columns import Column
from perfmodels.importing.tables.vocabulary import ROLES_OF_TIMES


def fill_from_above(columns: list[Column]) -> list[Column]:
    """Fill the blanks that begin a row, before its times, and give the columns that had any.

    A blank behind a filled cell is more often a setting that does not apply.
    """
    first_time = next((place for place, column in enumerate(columns) if column.role in ROLES_OF_TIMES), 1)
    leading = columns[:first_time]
    if not leading or "" not in leading[0].cells.texts:
        return []
    blanks = np.logical_and.accumulate([column.cells.where(lambda cell: not cell) for column in leading])
    if np.flatnonzero(blanks[-1]).tolist() == [blanks.shape[1] - 1]:
        blanks[:, -1] = False  # only a time in the last row: it is their sum
    filled = []
    for column, is_blank in zip(leading, blanks, strict=True):
        if is_blank.any() and not is_blank[0]:
            above = np.maximum.accumulate(np.where(is_blank, 0, np.arange(len(is_blank))))
            cells = column.cells
            cells = Cells(cells.texts, cells.codes[above], None if cells.numbers is None else cells.numbers[above])
            column.cells = cells.without(np.zeros(len(cells), bool))  # which forgets the blank
            filled.append(column)
    return filled
