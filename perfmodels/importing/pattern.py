"""--pattern: any program's prints as a table, whose columns are the named groups of a regular expression."""

import dataclasses
import re
from collections.abc import Iterator

import regex

from perfmodels.common.text import quoted
from perfmodels.common.units import seconds_in, size_suffix
from perfmodels.errors import DataError
from perfmodels.importing.document import Document
from perfmodels.importing.reader import Hints, Report
from perfmodels.importing.tables.reader import reports_of
from perfmodels.importing.tables.table import Table, tables_of

_AMOUNTS = ("time", "memory")
_OWN_MEANING = (*_AMOUNTS, "size", "name", "unit")
_NEXT_WORD = re.compile(r"[ \t]?([^\W\d_]{1,12})\b")
_LEAST_SECONDS = 2.0  # for which a pattern may run, ...
_SECONDS_FOR_A_CHARACTER = 5e-7  # ... and this much longer in a long file


class NoMatch(DataError):
    """The pattern finds nothing in a file."""


def compiled(pattern: str) -> "regex.Pattern[str]":
    try:
        found = regex.compile(pattern, regex.MULTILINE)
    except (regex.error, RecursionError, OverflowError, ValueError) as error:
        raise DataError(f"--pattern {quoted(pattern)} is no regular expression: {error}.") from None
    if found.groupindex.keys().isdisjoint(_AMOUNTS):
        raise DataError("--pattern needs a group named time or memory, as in 'n=(?P<size>\\d+) took (?P<time>\\S+)'.")
    return found


def read(document: Document, hints: Hints, pattern: str) -> list[Report]:
    # A line that was copied from a page may have no-break spaces, which nobody sees when writing a pattern.
    expression, text = compiled(pattern.replace("\xa0", " ")), document.text.replace("\xa0", " ")
    try:
        tables = tables_of(_rows(expression, text, hints))
    except TimeoutError:
        raise DataError(
            "--pattern takes too long on it. Avoid a repeat inside a repeat, as (.*)*, and begin it with fixed text."
        ) from None
    if not tables:
        raise NoMatch("--pattern matches nothing in it.")
    _check_memory(tables[0])
    (table,) = tables
    groups = [group for group, cells in zip(table.header or (), table.cells, strict=True) if any(cells.texts)]
    named = dataclasses.replace(
        hints,
        time_columns=("time",) if "time" in groups else (),
        size_column=hints.size_column or ("size" if "size" in groups else None),
        name_column=hints.name_column or ("name" if "name" in groups else None),
        param_columns=tuple(
            group
            for group in groups
            if group not in (*_OWN_MEANING, hints.size_column, hints.name_column, hints.count_column)
        ),
    )
    return reports_of(tables, document, named, " ", "matches of --pattern")


def _rows(expression: "regex.Pattern[str]", text: str, hints: Hints) -> Iterator[tuple[int, dict[str, str]]]:
    """A match without a time or a memory sets its groups for those that follow, as a heading does."""
    above = dict.fromkeys(expression.groupindex, "")
    line, counted_to = 1, 0
    for match in expression.finditer(text, timeout=_LEAST_SECONDS + _SECONDS_FOR_A_CHARACTER * len(text)):
        cells = {group: cell.strip() for group, cell in match.groupdict().items() if cell is not None}
        if cells.keys().isdisjoint(_AMOUNTS):
            above |= cells
            continue
        for group in cells.keys() & _AMOUNTS:
            word = _NEXT_WORD.match(text, match.end(group))
            is_unit = word and (size_suffix(word[1]) if group == "memory" else seconds_in(word[1]) and not hints.unit)
            if word and is_unit and cells[group][-1:].isdigit():
                cells[group] += f" {word[1]}"
        line += text.count("\n", counted_to, match.start())
        counted_to = match.start()
        yield line, above | cells


def _check_memory(table: Table) -> None:
    cells = dict(zip(table.header or (), table.cells, strict=True)).get("memory")
    if bare := next((cell for cell in cells.texts if cell[-1:].isdigit()), None) if cells else None:
        raise DataError(f"the memory {quoted(bare)} has no unit behind it, such as kB. Leave that group out.")
