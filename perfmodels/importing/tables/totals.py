"""The rows of a table that only sum up its other rows."""

import numpy as np
from numpy.typing import NDArray

from perfmodels.importing.parsing.cells import SUMS_UP, TOTAL
from perfmodels.importing.tables.cells import PARSED, Cells
from perfmodels.importing.tables.numbers import is_number
from perfmodels.importing.tables.table import Table


def drop_totals(table: Table) -> None:
    """Move rows such as `Total` and `Average` to those that the table skips.

    A timer may be called `total` too, but then it has a size like the others, or comes again.
    """
    labels = table.cells[0]
    if "" in labels.texts:
        labels = Cells.of([next(filter(None, table.row(row)), "") for row in range(len(labels))])
    totals = {label for label in labels.texts if label[:1].isalpha() and TOTAL.fullmatch(label)}
    is_total = labels.where(totals.__contains__)
    if not totals or is_total.all():
        return
    dropped = _unlike_other_rows(table, labels, is_total)
    dropped[_closing_rows(labels, totals)] = True
    for row in np.flatnonzero(dropped).tolist():
        table.skip(table.lines[row], " ".join(table.row(row)), SUMS_UP)
    table.cells = [cells.without(dropped) for cells in table.cells]
    table.lines = table.lines[~dropped]


def _unlike_other_rows(table: Table, labels: Cells, is_total: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The totals that stand where an ordinary row has a number, or that have more empty cells than it has."""
    ordinary = int(is_total.argmin())
    if is_number(labels[ordinary]):
        return is_total
    empty = np.zeros(len(labels), np.int16)
    for cells in table.cells:
        empty += cells.where(lambda text: not text)
    has_more: NDArray[np.bool_] = empty > empty[ordinary]
    return is_total & has_more


def _closing_rows(labels: Cells, totals: set[str]) -> list[int]:
    """The totals that end the table and come only once. `max` or `mean` counts only if every kernel has more rows."""
    counts = dict(zip(labels.texts, np.bincount(labels.codes[labels.codes != PARSED]), strict=True))
    kernels_repeat = all(count > 1 for label, count in counts.items() if label not in totals)
    rows = []
    for row in reversed(range(len(labels))):
        label = labels[row]
        if label not in totals or counts[label] > 1 or not (kernels_repeat or "total" in label.lower()):
            break
        rows.append(row)
    return rows
