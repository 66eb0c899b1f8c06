"""CSV, TSV and tables set with blanks or bars, as people save them.

The steps are: `delimiter` and `split` make cells, `grid` finds the tables among them, `columns` and `roles` work out
what each column is for, `blocks` parts gnuplot's blocks, and `rows` makes the timings.
"""

from pathlib import PurePath
from typing import NamedTuple

from perfmodels.errors import DataError
from perfmodels.importing.reader import LAST_RESORT, Document, Hints, Reader, Report
from perfmodels.importing.tables.blocks import apply_titles, blocks_of
from perfmodels.importing.tables.columns import Column, columns_of, states_times
from perfmodels.importing.tables.delimiter import delimiter_of
from perfmodels.importing.tables.grid import find_tables
from perfmodels.importing.tables.numbers import Notation
from perfmodels.importing.tables.recognition import is_bare_header, recognises
from perfmodels.importing.tables.roles import assign_roles
from perfmodels.importing.tables.rows import Rows
from perfmodels.importing.tables.split import BLANKS, numbered_lines
from perfmodels.importing.tables.table import Table
from perfmodels.importing.tables.vocabulary import COMMENT_WORDS, Role

_LAYOUTS = {",": "CSV", ";": "CSV with semicolons", "\t": "TSV", "|": "table with bars", BLANKS: "table with blanks"}
_ADVICE = "Check that the right column was taken as the time; --time-column chooses it."


class _Found(NamedTuple):
    table: Table
    columns: list[Column]


def read(document: Document, hints: Hints) -> list[Report]:
    lines = numbered_lines(document)
    delimiter = delimiter_of(lines.texts)
    found = [_Found(table, columns_of(table)) for table in find_tables(lines, delimiter)]
    if not found and is_bare_header(lines.texts):
        raise DataError("it has a header and no rows of numbers. If the program was interrupted, run it again.")
    found, skipped = _tables_of_timings(found)
    numeric = [column for _, columns in found for column in columns if column.numeric]
    measured = [column.cells for column in numeric if column.role not in (Role.SETTING, Role.REMARK)]
    notation = Notation(hints.decimal, delimiter, measured)
    name = "stdin" if document.name == "-" else PurePath(document.name).stem

    reports = []
    for table, columns in found:
        roles = assign_roles(table, columns, hints)
        if delimiter == "," and hints.decimal != ".":
            _check_no_number_is_cut(table, columns)
        layout = _LAYOUTS.get(delimiter, "CSV")
        if not table.header:
            layout += " without a header"
        report = Report(
            layout=layout, skipped=skipped + table.skipped, notes=roles.notes, preamble=table.title, advice=_ADVICE
        )
        reports += Rows(table, roles, hints, notation, report).reports(name, blocks_of(table, columns, roles))
        skipped = []  # the first report has them
    apply_titles(reports, name)
    return reports


def _check_no_number_is_cut(table: Table, columns: list[Column]) -> None:
    """An unquoted decimal comma goes unnoticed where an empty last column takes the decimals."""
    if len(columns) < 2:
        return
    time, last = columns[-2:]
    if time.role is not Role.TIME or not last.says.words & COMMENT_WORDS:
        return
    for line, whole, rest in zip(table.lines, time.cells, last.cells, strict=True):
        if whole.isdigit() and rest.isdigit():
            raise DataError(
                f"line {line}: '{whole[:20]},{rest[:20]}' may be one number with a decimal comma, or {time} "
                f"and {last}. Put quotes around such numbers, or if there are none, give --decimal ."
            )


def _tables_of_timings(found: list[_Found]) -> tuple[list[_Found], list[tuple[str, str]]]:
    """Set aside what only looks like a table beside a real one, such as `Cores,8` above the header."""
    any_states_times = any(states_times(columns) for _, columns in found)
    longest = max((len(table.rows) for table, _ in found), default=0)
    kept, skipped = [], []
    for table, columns in found:
        has_known_header = states_times(columns) or any(column.role is Role.SIZE for column in columns)
        is_small = len(table.rows) < longest and sum(column.numeric for column in columns) < 2
        if has_known_header or not (any_states_times or is_small):
            kept.append(_Found(table, columns))
        else:
            skipped.append((f"lines {table.line} to {table.lines[-1]}", "no column there is named as a time"))
            skipped += table.skipped
    return kept, skipped


READER = Reader("csv", recognises, read, precedence=LAST_RESORT)
