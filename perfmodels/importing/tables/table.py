"""A table as cells of text, and the lines of words around it."""

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from perfmodels.common.text import quoted
from perfmodels.importing.tables.cells import Cells, Codes
from perfmodels.importing.tables.split import count_filled

_ROWS_OF_A_PART = 200_000
_LONGEST_QUOTE = 60  # characters of a skipped line that are shown


class TextLine(NamedTuple):
    """A line that is no row of numbers: a title, a header, a comment or a footer."""

    line: int
    text: str
    cells: list[str] | None
    """None for a comment."""
    after_gap: bool
    """Whether it follows an empty line."""

    @property
    def filled(self) -> int:
        """How many of its cells hold something."""
        return count_filled(self.cells or [])


@dataclass
class Table:
    """Rows of equally many cells, under a header or none."""

    header: list[str] | None
    line: int
    """That of its header, or else of its first row."""
    width: int
    title: str = ""
    """The lines above it."""
    cells: list[Cells] = field(default_factory=list)
    """Those of each column. `close` sets this and `lines`."""
    lines: Codes = field(default_factory=lambda: np.empty(0, np.int32))
    """The line of each row."""
    first_row: list[str] = field(default_factory=list)
    skipped: list[tuple[str, str]] = field(default_factory=list)
    """What was left out and why, as `Report.skipped` has it."""
    gaps: set[int] = field(default_factory=set)
    """The lines of the rows that follow an empty one."""
    _rows: list[tuple[int, list[str]]] = field(default_factory=list)
    """The latest rows, each after its line, until they are made a part."""
    _parts: list[tuple[Codes, list[Cells]]] = field(default_factory=list)

    def add_row(self, line: int, row: list[str]) -> None:
        self.first_row = self.first_row or row
        self._rows.append((line, row))
        if len(self._rows) == _ROWS_OF_A_PART:
            self.pack_rows()

    def add_part(self, first_line: int, columns: list[Cells]) -> None:
        """Add many rows on consecutive lines."""
        self.pack_rows()
        self._parts.append((np.arange(first_line, first_line + len(columns[0]), dtype=np.int32), columns))

    def last_part(self) -> list[Cells]:
        self.pack_rows()
        return self._parts[-1][1]

    def pack_rows(self) -> None:
        if self._rows:
            lines, rows = zip(*self._rows, strict=True)
            columns = [Cells.of(cells) for cells in zip(*rows, strict=True)]
            self._parts.append((np.array(lines, np.int32), columns))
            self._rows = []

    def close(self) -> None:
        self.pack_rows()
        lines, parts = zip(*self._parts, strict=True)
        self.lines = np.concatenate(lines)
        self.cells = [Cells.joined(column) for column in zip(*parts, strict=True)]
        self._parts = []

    def side_by_side(self) -> list["Table"]:
        """Itself, or its parts where empty columns stand between tables that have a header in common."""
        is_empty = [cells.texts == [""] and cells.numbers is None for cells in self.cells]
        spans = [
            list(places) for empty, places in itertools.groupby(range(self.width), is_empty.__getitem__) if not empty
        ]
        spans = [span for span in spans if len(span) > 1]  # a column by itself holds labels for them
        headers = [[self.header[place] for place in span] for span in spans] if self.header else []
        if len(headers) < 2 or not any(set.intersection(*map(set, headers))):
            return [self]
        parts = [
            replace(self, header=header, width=len(span), cells=self.cells[span[0] : span[-1] + 1], skipped=[])
            for span, header in zip(spans, headers, strict=True)
        ]
        parts[0].skipped = self.skipped
        return parts

    def row(self, index: int) -> list[str]:
        return [cells[index] for cells in self.cells]

    def skip(self, line: int, text: str, reason: str) -> None:
        shown = " ".join(text[:_LONGEST_QUOTE].split())
        self.skipped.append((f"line {line} ({quoted(shown)})", reason))

    def has_header(self, cells: list[str]) -> bool:
        """Whether these cells repeat its header, in any case."""
        return [cell.lower() for cell in cells] == [cell.lower() for cell in self.header or ()]


def tables_of(rows: Iterable[tuple[int, Mapping[str, str]]]) -> list[Table]:
    """From rows of cells by header, each after its line. Those with the same headers make one table."""
    tables: dict[frozenset[str], Table] = {}
    for line, row in rows:
        table = tables.get(headers := frozenset(row))
        if table is None:
            table = tables[headers] = Table(list(row), line, len(row))
        table.add_row(line, [row[header] for header in table.header or ()])
    for table in tables.values():
        table.close()
    return list(tables.values())
