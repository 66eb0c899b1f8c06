"""A table as cells of text, and the lines of words around it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from perfmodels.common.text import quoted
from perfmodels.importing.tables.split import count_filled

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
    rows: list[list[str]] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    """The line of each row."""
    skipped: list[tuple[str, str]] = field(default_factory=list)
    """What was left out and why, as `Report.skipped` has it."""
    gaps: set[int] = field(default_factory=set)
    """The lines of the rows that follow an empty one."""

    def skip(self, line: int, text: str, reason: str) -> None:
        shown = " ".join(text[:_LONGEST_QUOTE].split())
        self.skipped.append((f"line {line} ({quoted(shown)})", reason))

    def has_header(self, cells: list[str]) -> bool:
        """Whether these cells repeat its header, in any case."""
        return [cell.lower() for cell in cells] == [cell.lower() for cell in self.header or ()]
