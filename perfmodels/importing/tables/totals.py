"""The rows of a table that only sum up its other rows."""

from collections import Counter

from perfmodels.importing.parsing.cells import SUMS_UP, TOTAL
from perfmodels.importing.tables.numbers import is_number
from perfmodels.importing.tables.table import Table


def drop_totals(table: Table) -> None:
    """Move rows such as `Total` and `Average` to those that the table skips.

    A timer may be called `total` too, but then it has a size like the others, or comes again.
    """
    labels = [row[0] or _first_filled(row) for row in table.rows]
    counts = Counter(labels)
    totals = {label for label in counts if label[:1].isalpha() and TOTAL.fullmatch(label)}
    if not totals or len(totals) == len(counts):
        return
    dropped = _unlike_other_rows(table.rows, labels, totals) | _closing_rows(labels, counts, totals)
    for index in sorted(dropped):
        table.skip(table.lines[index], " ".join(table.rows[index]), SUMS_UP)
    table.rows = [row for index, row in enumerate(table.rows) if index not in dropped]
    table.lines = [line for index, line in enumerate(table.lines) if index not in dropped]


def _first_filled(row: list[str]) -> str:
    return next(filter(None, row), "")


def _unlike_other_rows(rows: list[list[str]], labels: list[str], totals: set[str]) -> set[int]:
    """The totals that stand where an ordinary row has a number, or that have more empty cells than it has."""
    ordinary = next(row for row, label in zip(rows, labels, strict=True) if label not in totals)
    indices = {index for index, label in enumerate(labels) if label in totals}
    if is_number(_first_filled(ordinary)):
        return indices
    return {index for index in indices if rows[index].count("") > ordinary.count("")}


def _closing_rows(labels: list[str], counts: Counter[str], totals: set[str]) -> set[int]:
    """The totals that end the table and come only once. `max` or `mean` counts only if every kernel has more rows."""
    kernels_repeat = all(count > 1 for label, count in counts.items() if label not in totals)
    indices = set()
    for index in reversed(range(len(labels))):
        label = labels[index]
        if label not in totals or counts[label] > 1 or not (kernels_repeat or "total" in label.lower()):
            break
        indices.add(index)
    return indices
