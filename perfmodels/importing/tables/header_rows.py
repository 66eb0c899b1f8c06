"""Which of the lines above a row of numbers is its header. A header may take two lines, or have its units below it."""

import itertools
from typing import NamedTuple

from perfmodels.common.text import quoted
from perfmodels.common.units import seconds_in
from perfmodels.errors import DataError
from perfmodels.importing.tables.headers import heading
from perfmodels.importing.tables.numbers import is_missing, is_number, number
from perfmodels.importing.tables.split import BLANKS, aligned_cells, cells_of, count_filled
from perfmodels.importing.tables.table import Table, TextLine
from perfmodels.importing.tables.vocabulary import ROLES_OF_TIMES, Role

MOST_LINES_ABOVE = 20  # that may be a table's header or title
_UNITS_OF_SIZES = ("bytes", "b", "elements")


class Header(NamedTuple):
    cells: list[str]
    position: int
    """Among the lines above the row."""


def count_known(cells: list[str]) -> int:
    """How many of the cells would say, as headers, what their columns hold."""
    return sum(heading(cell).role is not Role.UNKNOWN for cell in cells)


def is_row_of_units(cells: list[str]) -> bool:
    """Whether the cells hold nothing but units, at least one of which is of time."""
    units = [cell.strip("()[]") for cell in cells if not is_missing(cell)]
    return any(map(seconds_in, units)) and all(seconds_in(unit) or unit.lower() in _UNITS_OF_SIZES for unit in units)


def is_header_of_sizes(cells: list[str]) -> bool:
    """Whether the cells are a header with rising sizes, such as `kernel,64,128,256`."""
    if len(cells) < 3 or (cells[0] and heading(cells[0]).role not in (Role.NAME, Role.SIZE)):
        return False
    plain_sizes = []
    for size in map(number, cells[1:]):
        if size is None or not size.digits.isdigit() or seconds_in(size.suffix):
            return False
        if not size.suffix:
            plain_sizes.append(int(size.digits))
    return all(smaller < larger for smaller, larger in itertools.pairwise(plain_sizes))


def join_two_line_header(above: list[TextLine], width: int) -> list[TextLine]:
    """Make one line of a row of kernels and the row below it that repeats `mean` and `std` for each."""
    for position, (upper, lower) in enumerate(itertools.pairwise(above)):
        kernels, statistics = upper.cells or [], lower.cells or []
        if len(statistics) == width and _is_two_line_header(kernels, statistics):
            joined = lower._replace(cells=_joined(kernels, statistics), after_gap=upper.after_gap)
            return [*above[:position], joined, *above[position + 2 :]]
    return above


def _is_two_line_header(upper: list[str], lower: list[str]) -> bool:
    has_several_kernels = len(set(upper) - {""}) > 1
    if len(upper) > len(lower) or not has_several_kernels or is_row_of_units(lower):
        return False
    repeats_itself = len(set(lower) - {""}) < count_filled(lower)
    return repeats_itself and count_known(lower) >= 2


def _joined(upper: list[str], lower: list[str]) -> list[str]:
    cells = []
    kernel = ""
    for top, cell in itertools.zip_longest(upper, lower, fillvalue=""):
        kernel = top or kernel  # a merged cell is saved in its first column alone
        belongs_to_kernel = heading(cell).role in (Role.UNKNOWN, *ROLES_OF_TIMES)
        cells.append(f"{kernel} {cell}".strip() if belongs_to_kernel else cell)
    return cells


def find_header(
    above: list[TextLine], text: str, row: list[str], delimiter: str, previous: Table | None
) -> Header | None:
    """The likeliest header of a row, with any units below it added to its cells.

    Args:
        above: The lines between the row and the previous row of numbers.
        text: The row's line.
        row: Its cells.
        delimiter: The file's.
        previous: The table before these lines, if there is one.
    """
    candidates: list[Header] = []
    for position, line in list(enumerate(above))[-MOST_LINES_ABOVE:]:
        cells = _cells_as_header(line, text, row, delimiter)
        if not _may_be_header(line, cells, row) or (candidates and is_row_of_units(cells)):
            continue
        # Unknown words right under a table's numbers are a row of that table in which everything failed.
        is_apart = line.after_gap or position > 0
        if previous is None or is_apart or count_known(cells) or previous.has_header(cells):
            candidates.append(Header(cells, position))
    if not candidates:
        return None
    best = max(candidates, key=lambda header: _rank(header, above, row))
    return _with_units(best, above)


def _cells_as_header(line: TextLine, row_text: str, row: list[str], delimiter: str) -> list[str]:
    """The line's cells, also if it is a comment. Between blanks, none unless they can be matched to the row's."""
    text, cells = line.text, line.cells
    if cells is None:
        text = text.lstrip("#/% \t")
        cells = cells_of(text, delimiter)
    if delimiter != BLANKS or len(cells) == len(row):
        return cells
    cells = aligned_cells(text)
    fits = len(cells) > 1 and len(cells) in (len(row), len(aligned_cells(row_text)))
    return cells if fits else []


def _may_be_header(line: TextLine, cells: list[str], row: list[str]) -> bool:
    filled = count_filled(cells)
    if filled == 0:
        return False
    is_known = count_known(cells) > 0
    # One cell over several columns is a title, unless it heads the second of two, as in `,time`.
    if filled == 1 and len(row) > 1 and not (is_known and len(cells) == 2 and cells[1]):
        return False
    if any(is_missing(cell) for cell in cells if cell not in ("", "#")):
        return False
    if line.cells is None:
        return is_known and len(cells) == len(row) and not any(map(is_number, cells))
    return True


def _rank(header: Header, above: list[TextLine], row: list[str]) -> tuple[bool, bool, bool, int]:
    """A comment is a header as a last resort. The nearest line need not win, as it may be a row of failures."""
    is_no_comment = above[header.position].cells is not None
    covers_row = count_filled(header.cells) >= count_filled(row) - 1
    is_adjacent = not any(line.after_gap for line in above[header.position + 1 :])
    return is_no_comment, covers_row, is_adjacent and count_known(header.cells) > 0, header.position


def _with_units(header: Header, above: list[TextLine]) -> Header:
    if header.position + 1 == len(above):
        return header
    below = above[header.position + 1]
    units = below.cells or []
    if len(units) != len(header.cells) or not is_row_of_units(units):
        return header
    cells = [_with_unit(name, unit.strip("()[]"), below.line) for name, unit in zip(header.cells, units, strict=True)]
    return header._replace(cells=cells)


def _with_unit(name: str, unit: str, line: int) -> str:
    stated = heading(name).unit
    if is_missing(unit) or (stated and stated == seconds_in(unit)):
        return name
    if stated:
        raise DataError(f"line {line}: the unit {quoted(unit)} contradicts the header {quoted(name)}. Correct one.")
    return f"{name} ({unit})"
