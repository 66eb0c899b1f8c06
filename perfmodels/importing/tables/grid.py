"""The tables in a file, told from their titles, comments, repeated headers, totals and footers."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from perfmodels.common.text import counted, quoted
from perfmodels.common.units import seconds_in
from perfmodels.errors import DataError
from perfmodels.importing.cells import SUMS_UP, TOTAL
from perfmodels.importing.tables.headers import heading
from perfmodels.importing.tables.numbers import is_missing, is_number, number
from perfmodels.importing.tables.split import BLANKS, aligned_cells, cells_of, records

_RULE = re.compile(r"[-=+:|_*~`,;\s─-╿]*+|```\w*|\s*\"?sep=.{1,30}")
_TITLE = 20  # lines
_WIDEST = 2000


class _Words(NamedTuple):
    """A line without numbers: a title, a header, a comment or a footer."""

    line: int
    text: str
    cells: list[str] | None
    after_gap: bool


@dataclass
class Table:
    header: list[str] | None
    line: int
    width: int
    title: str = ""
    rows: list[list[str]] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    skipped: list[tuple[str, str]] = field(default_factory=list)
    gaps: set[int] = field(default_factory=set)
    """The lines of the rows that follow an empty one."""

    def skip(self, line: int, text: str, reason: str) -> None:
        self.skipped.append((f"line {line} ({quoted(' '.join(text[:60].split()))})", reason))


def find_tables(numbers: Sequence[int], texts: list[str], delimiter: str) -> list[Table]:
    tables: list[Table] = []
    pending: list[_Words] = []
    table, probe, gap = None, 0, False
    for line, text, cells in records(numbers, texts, delimiter):
        if table and cells and len(cells) == table.width and not (pending or gap) and is_number(cells[probe]):
            table.rows.append(cells)
            table.lines.append(line)
            continue
        if _RULE.fullmatch(text) or (cells is not None and not any(cells)):
            gap = gap or "--" not in text
            continue
        if cells is None or not _is_row(cells, table, pending, delimiter, gap):
            pending.append(_Words(line, text, cells, gap))
            gap = False
            continue
        gap = gap or any(words.after_gap for words in pending)
        if pending or table is None:
            table = _table_for(tables, _join_headers(pending, len(cells)), line, text, cells, delimiter)
            pending = []
        if gap:
            table.gaps.add(line)
        gap = False
        if fitted := _fit(table, line, text, cells, delimiter):
            table.rows.append(fitted)
            table.lines.append(line)
            probe = next((index for index, cell in enumerate(fitted) if is_number(cell)), 0)
    if table:
        _leave_out(table, pending)
    for table in tables:
        _drop_totals(table)
    return [table for table in tables if table.rows]


def _is_row(cells: list[str], table: Table | None, pending: list[_Words], delimiter: str, gap: bool) -> bool:
    if not any(map(is_number, cells)):
        return False
    above = pending[-1].cells if pending else None
    filled = [cell for cell in cells if cell]
    if (table is None or gap) and not (above and len(above) == len(cells) and all(above[1:])) and _has_sizes(cells):
        return False
    if delimiter == BLANKS and not (table and table.width == len(cells)):
        # Prose has numbers too.
        words = sum(not is_number(cell) and not is_missing(cell) for cell in cells)
        return 2 * words <= len(cells) or (above is not None and len(above) >= len(cells) - 2 and _is_known(above, 2))
    return table is not None or len(filled) > 1 or len(cells) == 1 or bool(above and _is_known(above))


def _has_sizes(cells: list[str]) -> bool:
    """Whether it is a header such as `kernel,64,128,256`."""
    if len(cells) < 3 or (cells[0] and heading(cells[0]).role not in ("name", "size")):
        return False
    found = [number(cell) for cell in cells[1:]]
    whole = all(one and one.digits.isdigit() and not seconds_in(one.suffix) for one in found)
    plain = [int(one.digits) for one in found if whole and one and not one.suffix]
    return whole and all(low < high for low, high in itertools.pairwise(plain))


def _is_known(cells: list[str], least: int = 1) -> bool:
    return sum(bool(heading(cell).role) for cell in cells) >= least


def _join_headers(above: list[_Words], width: int) -> list[_Words]:
    """Kernels in one row, perhaps in merged cells, over a row that repeats `mean` and `std` for each."""
    for index, (upper, lower) in enumerate(itertools.pairwise(above)):
        tops, cells = upper.cells or [], lower.cells or []
        filled = list(filter(None, cells))
        if len(tops) > len(cells) or len(cells) != width or len(set(tops) - {""}) < 2 or _is_units(cells):
            continue
        if len(set(filled)) < len(filled) and _is_known(cells, 2):
            left = ""
            spread = [left := top or left for top in tops + [""] * (width - len(tops))]
            joined = [
                cell if heading(cell).role not in ("", "time", "repeat") else f"{top} {cell}".strip()
                for top, cell in zip(spread, cells, strict=True)
            ]
            return [*above[:index], lower._replace(cells=joined, after_gap=upper.after_gap), *above[index + 2 :]]
    return above


def _table_for(tables: list[Table], above: list[_Words], line: int, text: str, row: list[str], delimiter: str) -> Table:
    """The table that a row after some lines of words belongs to: the last one, or a new one."""
    last = tables[-1] if tables else None
    header, index = _find_header(above, text, row, delimiter, last)
    others = above if header is None else above[:index]
    repeated = last is not None and (header is None or _same(header, last.header))
    # Under a label of their own, sizes that start again are another kernel's.
    restarts = bool(last and last.rows and others and next(filter(None, row)) in last.rows[0][:1] + last.rows[0][1:2])
    label = others[-1] if last and last.title and others else None
    titled = label and label.after_gap and not any(map(is_number, re.split(r"[,;\s#]+", label.text)))
    titled = titled and label and len(list(filter(None, label.cells or ()))) <= 1
    if last and repeated and not (others and (header or restarts or titled)):
        _leave_out(last, others)
        return last
    title = "\n".join(words.text for words in others[-_TITLE:])
    if last and header is None:
        table = Table(last.header, line, last.width, title)
    else:
        table = Table(header, above[index].line if header else line, len(header or row), title)
    if table.width > _WIDEST:
        raise DataError(f"line {table.line}: it has more than {_WIDEST:,} columns. Write one measurement a row.")
    if last:
        _leave_out(last, [words for words in others if words.cells and len(list(filter(None, words.cells))) > 1])
    if header:
        _leave_out(table, [words for words in above[index + 1 :] if not _is_units(words.cells)])
    tables.append(table)
    return table


def _same(header: list[str], other: list[str] | None) -> bool:
    return [cell.lower() for cell in header] == [cell.lower() for cell in other or ()]


def _is_units(cells: list[str] | None) -> bool:
    bare = [cell.strip("()[]") for cell in cells or () if not is_missing(cell)]
    return any(map(seconds_in, bare)) and all(seconds_in(b) or b.lower() in ("bytes", "b", "elements") for b in bare)


def _find_header(
    above: list[_Words], text: str, row: list[str], delimiter: str, last: Table | None
) -> tuple[list[str] | None, int]:
    found: list[tuple[bool, int, list[str]]] = []
    for index, words in list(enumerate(above))[-_TITLE:]:
        bare = words.text.lstrip("#/% \t") if words.cells is None else words.text
        cells = cells_of(bare, delimiter) if words.cells is None else words.cells
        if delimiter == BLANKS and len(cells) != len(row):
            cells = aligned_cells(bare)
            if len(cells) not in (len(row), len(aligned_cells(text))) or len(cells) == 1:
                continue
        filled, known = [cell for cell in cells if cell], _is_known(cells)
        if (len(filled) < 2 and len(row) > 1 and not (known and len(cells) == 2 and cells[1])) or not filled:
            continue
        if (found and _is_units(cells)) or any(cell and cell != "#" and is_missing(cell) for cell in cells):
            continue
        if words.cells is None and not (known and len(cells) == len(row) and not any(map(is_number, cells))):
            continue
        if last is None or known or words.after_gap or index or _same(cells, last.header):
            found.append((known, index, cells))
    if not found:
        return None, 0

    # A row of failures may stand between the header and the first numbers; a comment is a header as a last resort.
    def rank(one: tuple[bool, int, list[str]]) -> tuple[bool, bool, bool, int]:
        known, index, cells = one
        full = len(cells) - cells.count("") >= len(row) - row.count("") - 1
        return above[index].cells is not None, full, known and not any(w.after_gap for w in above[index + 1 :]), index

    _, index, header = max(found, key=rank)
    if index + 1 < len(above) and _is_units(units := above[index + 1].cells) and len(units or ()) == len(header):
        pairs = zip(header, units or (), strict=True)
        header = [_with_unit(name, unit.strip("()[]"), above[index + 1].line) for name, unit in pairs]
    return header, index


def _with_unit(name: str, unit: str, line: int) -> str:
    stated = heading(name).unit
    if is_missing(unit) or (stated and stated == seconds_in(unit)):
        return name
    if stated:
        raise DataError(f"line {line}: the unit {quoted(unit)} contradicts the header {quoted(name)}. Correct one.")
    return f"{name} ({unit})"


def _fit(table: Table, line: int, text: str, cells: list[str], delimiter: str) -> list[str] | None:
    width = table.width
    if delimiter == BLANKS and len(cells) != width:
        bare = text.partition(" #")[0]
        cells = next((c for c in (cells_of(bare, BLANKS), aligned_cells(bare)) if len(c) == width), cells)
    if len(cells) == width or (len(cells) > width and not any(cells[width:])):
        return cells[:width]
    if len(cells) < width and delimiter != BLANKS:
        return cells + [""] * (width - len(cells))
    numbered = table.rows and is_number(table.rows[0][0]) and not is_number(cells[0])
    if TOTAL.fullmatch(cells[0]) or numbered:
        table.skip(line, text, "it is no row of the table")
        return None
    advice = "Put quotes around a cell that holds a comma, such as 1,5 or 1,000" if delimiter == "," else "Correct it"
    raise DataError(
        f"line {line}: {quoted(text.strip()[:100])} has {counted(len(cells), 'cell')}, but "
        f"{'the header on ' * bool(table.header)}line {table.line} has {width}. {advice}."
    )


def _leave_out(table: Table, lines: list[_Words]) -> None:
    for words in lines:
        if words.cells is not None and not _same(words.cells, table.header):
            table.skip(words.line, words.text, "it is no row of numbers")
        elif words.cells is None and re.search(r"\d", words.text):
            table.skip(words.line, words.text, "it is a comment")


def _drop_totals(table: Table) -> None:
    """A timer may be called `total` too, but then it has a size like the others, or comes again."""
    firsts = [row[0] or next(filter(None, row), "") for row in table.rows]
    seen = Counter(firsts)
    words = {first for first in seen if first[:1].isalpha() and TOTAL.fullmatch(first)}
    if not words or len(words) == len(seen):
        return
    usual = next(row for row, first in zip(table.rows, firsts, strict=True) if first not in words)
    numbered, gaps = is_number(next(filter(None, usual), "")), usual.count("")
    dropped = {i for i, first in enumerate(firsts) if first in words and (numbered or table.rows[i].count("") > gaps)}
    repeating = all(count > 1 for first, count in seen.items() if first not in words)
    for index in reversed(range(len(firsts))):
        first = firsts[index]
        if first not in words or seen[first] > 1 or not (repeating or "total" in first.lower()):
            break
        dropped.add(index)
    for index in sorted(dropped):
        table.skip(table.lines[index], " ".join(table.rows[index]), SUMS_UP)
    table.rows = [row for index, row in enumerate(table.rows) if index not in dropped]
    table.lines = [line for index, line in enumerate(table.lines) if index not in dropped]
