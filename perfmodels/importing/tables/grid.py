"""The tables in a file, told from their titles, comments, repeated headers, totals and footers."""

import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from perfmodels.common.text import counted, quoted
from perfmodels.errors import DataError
from perfmodels.importing.parsing.cells import SUMS_UP, TOTAL
from perfmodels.importing.tables import header_rows
from perfmodels.importing.tables.bulk import BulkParser
from perfmodels.importing.tables.cells import PARSED, Cells
from perfmodels.importing.tables.header_rows import Header, count_known
from perfmodels.importing.tables.numbers import is_missing, is_number
from perfmodels.importing.tables.split import BLANKS, Piece, Record, aligned_cells, cells_of, count_filled, records
from perfmodels.importing.tables.table import Table, TextLine

# Lines that say nothing: empty ones, rules, Markdown's fences, and Excel's sep=.
_DECORATION = re.compile(r"[-=+:|_*~`,;\s─-╿]*+|```\w*|\s*\"?sep=.{1,30}")
_MOST_COLUMNS = 2000


def find_tables(pieces: Iterable[Piece], delimiter: str, decimal: str | None = None) -> list[Table]:
    """The tables that have at least one row of numbers, in the file's order.

    Raises:
        DataError: If a row does not fit its table, or a quote is left open.
    """
    finder, bulk = _TableFinder(delimiter), BulkParser(delimiter, decimal)
    for piece in pieces:
        table = finder.uninterrupted_table
        if table and table.first_row and (columns := bulk.parse(piece, table, finder.numeric_column)):
            table.add_part(piece.numbers[0], columns)
        else:
            finder.take_all(records(piece.lines, delimiter))
    return finder.finish()


class _TableFinder:
    """Takes a file's lines in turn. It holds back those of words until a row of numbers shows what they are."""

    def __init__(self, delimiter: str) -> None:
        self.numeric_column = 0
        """Where the last row that it took has its first number."""
        self._delimiter = delimiter
        self._tables: list[Table] = []
        self._above: list[TextLine] = []
        self._after_gap = False

    @property
    def _current(self) -> Table | None:
        return self._tables[-1] if self._tables else None

    @property
    def uninterrupted_table(self) -> Table | None:
        """The current table, unless words or an empty line have come since its last row."""
        return None if self._above or self._after_gap else self._current

    def take_all(self, records: Iterable[Record]) -> None:
        table = self.uninterrupted_table
        for line, text, cells in records:
            # Nearly every line is a row like the one right above it, and needs no closer look.
            if table and cells and len(cells) == table.width and is_number(cells[self.numeric_column]):
                table.add_row(line, cells)
            else:
                self._take(line, text, cells)
                table = self.uninterrupted_table
        if self._current:
            self._current.pack_rows()

    def _take(self, line: int, text: str, cells: list[str] | None) -> None:
        if _DECORATION.fullmatch(text) or (cells is not None and not any(cells)):
            if "--" not in text:  # a rule, as under a header, sets nothing apart
                self._after_gap = True
            return
        if cells is not None and self._is_row(cells):
            self._add_row(line, text, cells)
        else:
            self._above.append(TextLine(line, text, cells, self._after_gap))
        self._after_gap = False

    def finish(self) -> list[Table]:
        if self._current:
            _skip_lines(self._current, self._above)
        tables = [table for table in self._tables if table.first_row]
        for table in tables:
            table.close()
            drop_totals(table)
        return [part for table in tables for part in table.side_by_side()]

    def _is_row(self, cells: list[str]) -> bool:
        """Whether a line is data. Titles, headers and prose may have numbers too."""
        if not any(map(is_number, cells)):
            return False
        table = self._current
        above = (self._above[-1].cells or []) if self._above else []
        may_start_table = table is None or self._after_gap
        is_under_header = len(above) == len(cells) and all(above[1:])
        if may_start_table and not is_under_header and header_rows.is_header_of_sizes(cells):
            return False
        if self._delimiter == BLANKS and not (table and table.width == len(cells)):
            return not _is_prose(cells, above)
        return table is not None or count_filled(cells) > 1 or len(cells) == 1 or count_known(above) > 0

    def _add_row(self, line: int, text: str, cells: list[str]) -> None:
        table = self._current
        if self._above or table is None:
            table = self._table_for(line, text, cells)
        if self._after_gap or any(above.after_gap for above in self._above):
            table.gaps.add(line)
        self._above = []
        if row := _fit_to_width(table, line, text, cells, self._delimiter):
            table.add_row(line, row)
            self.numeric_column = next((index for index, cell in enumerate(row) if is_number(cell)), 0)

    def _table_for(self, line: int, text: str, row: list[str]) -> Table:
        """The table of a row that follows lines of words: the current one, or a new one."""
        current = self._current
        above = header_rows.join_two_line_header(self._above, len(row))
        header = header_rows.find_header(above, text, row, self._delimiter, current)
        titles = above[: header.position] if header else above
        if current and _continues(current, header, titles, row):
            _skip_lines(current, titles)
            return current

        title = "\n".join(title.text for title in titles[-header_rows.MOST_LINES_ABOVE :])
        if header:
            table = Table(header.cells, above[header.position].line, len(header.cells), title)
            below = above[header.position + 1 :]
            _skip_lines(table, [one for one in below if not header_rows.is_row_of_units(one.cells or [])])
        elif current:
            table = Table(current.header, line, current.width, title)
        else:
            table = Table(None, line, len(row), title)
        if table.width > _MOST_COLUMNS:
            raise DataError(
                f"line {table.line}: it has more than {_MOST_COLUMNS:,} columns. Write one measurement a row."
            )
        if current:
            _skip_lines(current, [one for one in titles if one.filled > 1])
        self._tables.append(table)
        return table


def _is_prose(cells: list[str], above: list[str]) -> bool:
    """Whether cells between blanks are mostly words, with no known header of about their width right above."""
    words = sum(not is_number(cell) and not is_missing(cell) for cell in cells)
    if 2 * words <= len(cells):
        return False
    return len(above) < len(cells) - 2 or count_known(above) < 2


def _continues(table: Table, header: Header | None, titles: list[TextLine], row: list[str]) -> bool:
    """Whether a row belongs to the table before it, in spite of the header and the titles between them."""
    if header:
        return table.has_header(header.cells) and not titles
    if not titles:
        return True
    # Under a label of their own, sizes that start again are another kernel's.
    first_cell = next(filter(None, row))
    if first_cell in table.first_row[:2]:
        return False
    return not (table.title and _is_title(titles[-1]))


def _is_title(line: TextLine) -> bool:
    has_numbers = any(map(is_number, re.split(r"[,;\s#]+", line.text)))
    return line.after_gap and line.filled <= 1 and not has_numbers


def _fit_to_width(table: Table, line: int, text: str, cells: list[str], delimiter: str) -> list[str] | None:
    """The row with as many cells as its table has columns. A footer is skipped, and gives None."""
    width = table.width
    if delimiter == BLANKS and len(cells) != width:
        uncommented = text.partition(" #")[0]
        attempts = (cells_of(uncommented, BLANKS), aligned_cells(uncommented))
        cells = next((attempt for attempt in attempts if len(attempt) == width), cells)
    if len(cells) >= width and not any(cells[width:]):
        return cells[:width]
    if len(cells) < width and delimiter != BLANKS:
        return cells + [""] * (width - len(cells))
    lacks_leading_number = table.first_row and is_number(table.first_row[0]) and not is_number(cells[0])
    if TOTAL.fullmatch(cells[0]) or lacks_leading_number:
        table.skip(line, text, "it is no row of the table")
        return None
    reference = f"the header on line {table.line}" if table.header else f"line {table.line}"
    advice = "Put quotes around a cell that holds a comma, such as 1,5 or 1,000" if delimiter == "," else "Correct it"
    raise DataError(
        f"line {line}: {quoted(text.strip()[:100])} has {counted(len(cells), 'cell')}, but {reference} has {width}. "
        f"{advice}."
    )


def _skip_lines(table: Table, lines: list[TextLine]) -> None:
    """Record the lines as left out, except for repeated headers and comments that have no digit."""
    for line in lines:
        if line.cells is None:
            if re.search(r"\d", line.text):
                table.skip(line.line, line.text, "it is a comment")
        elif not table.has_header(line.cells):
            table.skip(line.line, line.text, "it is no row of numbers")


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
