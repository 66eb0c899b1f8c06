"""CSV, TSV and tables set with blanks or bars, as people save them. The `table_*` modules do a step each."""

import itertools
import re
from pathlib import PurePath

from perfmodels.errors import DataError
from perfmodels.importing.document import Document
from perfmodels.importing.reader import Hints, Reader, Report
from perfmodels.importing.tables.blocks import apply_titles, blocks_of
from perfmodels.importing.tables.columns import Column, assign, columns_of, states_times
from perfmodels.importing.tables.grid import Table, find_tables
from perfmodels.importing.tables.headers import heading
from perfmodels.importing.tables.numbers import Notation, is_missing, is_number
from perfmodels.importing.tables.rows import Rows
from perfmodels.importing.tables.split import BLANKS, SAMPLE, cells_of, delimiter_of, numbered_lines

_LAYOUTS = {",": "CSV", ";": "CSV with semicolons", "\t": "TSV", "|": "table with bars", BLANKS: "table with blanks"}
_FOREIGN = re.compile(
    r'\A\s*+(?:\{|\[\s*+[\[{"]|<[?!\w])'
    r"|^# (?:Performance Model Version|performance model for|COMBs|to 0\s|Current conf|GPU\tNUMA)",
    re.MULTILINE,
)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")
_CODE = re.compile(r"[={}]|\w:$|[(\[]$|^[)\]]|^\w+\($")
_HEAD = 20_000  # characters


def read(document: Document, hints: Hints) -> list[Report]:
    numbers, texts = numbered_lines(document)
    delimiter = delimiter_of(texts)
    found = [(table, columns_of(table)) for table in find_tables(numbers, texts, delimiter)]
    if not found and _is_bare_header(texts):
        raise DataError("it has a header and no rows of numbers. If the program was interrupted, run it again.")
    tables, skipped = _of_timings(found)
    measured = [c.cells for _, columns in tables for c in columns if c.numeric and c.role not in ("setting", "remark")]
    notation = Notation(hints.decimal, delimiter, measured)
    name = "stdin" if document.name == "-" else PurePath(document.name).stem
    reports = []
    for table, columns in tables:
        roles = assign(table, columns, hints)
        if delimiter == "," and hints.decimal != ".":
            _check_uncut(table, columns)
        layout = _LAYOUTS.get(delimiter, "CSV") + ("" if table.header else " without a header")
        report = Report(layout=layout, skipped=skipped + table.skipped, notes=roles.notes, preamble=table.title)
        report.advice = "Check that the right column was taken as the time; --time-column chooses it."
        reports += Rows(table, roles, hints, notation, report).add(name, blocks_of(table, columns, roles))
        skipped = []
    apply_titles(reports, name)
    return reports


def _check_uncut(table: Table, columns: list[Column]) -> None:
    """An unquoted decimal comma goes unnoticed where an empty last column takes the decimals."""
    for time, last in itertools.pairwise(columns[-2:]):
        is_for_words = last.says.words & {"comment", "comments", "note", "notes", "remark", "remarks", "description"}
        if time.role == "time" and is_for_words:
            for line, whole, rest in zip(table.lines, time.cells, last.cells, strict=True):
                if whole.isdigit() and rest.isdigit():
                    raise DataError(
                        f"line {line}: '{whole[:20]},{rest[:20]}' may be one number with a decimal comma, or {time} "
                        f"and {last}. Put quotes around such numbers, or if there are none, give --decimal ."
                    )


def _of_timings(
    found: list[tuple[Table, list[Column]]],
) -> tuple[list[tuple[Table, list[Column]]], list[tuple[str, str]]]:
    """Set aside what only looks like a table beside a real one, such as `Cores,8` above the header."""
    stated = any(states_times(columns) for _, columns in found)
    longest = max((len(table.rows) for table, _ in found), default=0)
    kept, skipped = [], []
    for table, columns in found:
        sized = any(column.role == "size" for column in columns)
        minor = stated or (len(table.rows) < longest and sum(column.numeric for column in columns) < 2)
        if states_times(columns) or sized or not minor:
            kept.append((table, columns))
        else:
            skipped += [
                (f"lines {table.line} to {table.lines[-1]}", "no column there is named as a time"),
                *table.skipped,
            ]
    return kept, skipped


def recognises(document: Document) -> bool:
    head = document.text[:_HEAD]
    if _FOREIGN.search(head) or len(_CONTROL.findall(head)) > 2:
        return False
    numbers, texts = numbered_lines(document, SAMPLE)
    delimiter = delimiter_of(texts)
    try:
        tables = find_tables(numbers, texts, delimiter)
    except DataError:
        tables = []
    for table in tables:
        columns = columns_of(table)
        named = states_times(columns) or any(column.role == "size" for column in columns)
        tidy = not any(_CODE.search(column.header) for column in columns) and len(table.skipped) <= len(table.rows) + 2
        short = all(len(column.header) < 60 for column in columns)
        if table.header and named and tidy and short and (delimiter != BLANKS or _mostly_numbers(table)):
            return True
    # Else, or if it is damaged: most lines must be rows of numbers.
    rows = [cells_of(text, delimiter) for text in texts if text.strip(" \t,;") and not text.startswith("#")]
    plain = [
        row
        for row in rows
        if 2 * sum(map(is_number, row)) >= len(row) - row.count("") - (delimiter != BLANKS)
        and any(map(is_number, row))
        and not any(_CODE.search(cell[:200]) for cell in row)
    ]
    return len(plain) >= max(2, 0.6 * (len(rows) - 2)) or _is_bare_header(texts)


def _is_bare_header(texts: list[str]) -> bool:
    filled = [text for text in texts if text.strip(" \t,;")]
    if not 0 < len(filled) <= 3:
        return False
    cells = re.split(r"[,;\t]", filled[-1][:1000])
    roles = [heading(cell.strip(' "')).role for cell in cells]
    return "time" in roles and len(set(roles) - {""}) > 1 and max(map(len, cells)) < 30


def _mostly_numbers(table: Table) -> bool:
    cells = [cell for row in table.rows for cell in row]
    share = sum(is_number(cell) or is_missing(cell) for cell in cells) / len(cells)
    return share >= (0.5 if len(table.rows) > 1 else 0.6)


READER = Reader("csv", recognises, read)
