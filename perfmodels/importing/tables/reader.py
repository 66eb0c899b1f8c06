"""CSV, TSV and tables set with blanks or bars, as people save them.

The steps are: `delimiter` and `split` make cells, `grid` finds the tables among them, `columns` and `roles` work out
what each column is for, `checks` holds that against the data, `blocks` parts several runs, and `rows`
makes the timings.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from perfmodels.common.text import listed
from perfmodels.errors import DataError
from perfmodels.importing.reader import LAST_RESORT, Document, Hints, Reader, Report
from perfmodels.importing.tables.blocks import apply_titles, blocks_of
from perfmodels.importing.tables.cells import Cells
from perfmodels.importing.tables.checks import check_roles
from perfmodels.importing.tables.columns import Column, columns_of, headers_of, states_times
from perfmodels.importing.tables.delimiter import delimiter_of
from perfmodels.importing.tables.grid import find_tables
from perfmodels.importing.tables.numbers import Notation
from perfmodels.importing.tables.recognition import is_bare_header, recognises
from perfmodels.importing.tables.roles import Roles, assign_roles
from perfmodels.importing.tables.rows import Rows
from perfmodels.importing.tables.split import BLANKS, first_lines, pieces
from perfmodels.importing.tables.table import Table
from perfmodels.importing.tables.vocabulary import COMMENT_WORDS, ROLES_OF_TIMES, Role

_LAYOUTS = {",": "CSV", ";": "CSV with semicolons", "\t": "TSV", "|": "table with bars", BLANKS: "table with blanks"}
_ADVICE = "Check that the right column was taken as the time; --time-column chooses it."


class _Found(NamedTuple):
    table: Table
    columns: list[Column]


def read(document: Document, hints: Hints) -> list[Report]:
    texts = first_lines(document).lines.texts
    delimiter = delimiter_of(texts)
    tables = find_tables(pieces(document), delimiter, hints.decimal)
    if not tables and is_bare_header(texts):
        raise DataError("it has a header and no rows of numbers. If the program was interrupted, run it again.")
    return reports_of(tables, document, hints, delimiter, _LAYOUTS.get(delimiter, "CSV"))


def reports_of(tables: list[Table], document: Document, hints: Hints, delimiter: str, layout: str) -> list[Report]:
    """The timings of a file's tables, whichever way they were found."""
    found, skipped = _tables_of_timings([_Found(table, columns_of(table, hints.time_columns)) for table in tables])
    numeric = [column for _, columns in found for column in columns if column.numeric]
    measured = [column.cells.texts for column in numeric if column.role not in (Role.SETTING, Role.REMARK)]
    notation = Notation(hints.decimal, delimiter, measured)
    name = document.stem

    reports = []
    for table, columns in found:
        filled = fill_from_above(columns)
        roles = assign_roles(table, columns, hints)
        check_roles(roles, columns)
        roles.notes += [f"Where {one} is empty, the cell above it was taken, as for merged cells." for one in filled]
        if delimiter == "," and hints.decimal != ".":
            _check_no_number_is_cut(table, columns)
        report = Report(
            layout=layout if table.header else f"{layout} without a header",
            skipped=skipped + table.skipped,
            notes=roles.notes,
            columns=_described(roles),
            preamble=table.title,
            advice=_ADVICE,
        )
        _apply_given_unit(report, roles, hints.unit)
        reports += Rows(table, columns, roles, hints, notation, report).reports(name, blocks_of(table, columns, roles))
        skipped = []  # the first report has them
    apply_titles(reports, name)
    return reports


def _described(roles: Roles) -> str:
    parts: dict[str, list[Column | None]] = {
        "name": [roles.name],
        "size": [roles.size],
        "time": [column for measure in roles.measures for column in measure.columns],
        **{amount.metric: [amount.column] for amount in roles.amounts},
        "settings": list(roles.settings),
    }
    return "; ".join(f"{role} from {listed(map(str, own), 4)}" for role, own in parts.items() if any(own))


def _apply_given_unit(report: Report, roles: Roles, unit: float | None) -> None:
    times = [column for measure in roles.measures for column in (*measure.columns, measure.stddev) if column]
    if unit and (contradicted := [column for column in times if column.says.unit not in (None, unit)]):
        report.notes.append(f"--unit overrules the unit in {headers_of(contradicted)}.")
        for column in contradicted:
            column.says = replace(column.says, unit=unit)


def _check_no_number_is_cut(table: Table, columns: list[Column]) -> None:
    """An unquoted decimal comma goes unnoticed where an empty last column takes the decimals."""
    if len(columns) < 2:
        return
    time, last = columns[-2:]
    if time.role is not Role.TIME or not last.says.words & COMMENT_WORDS:
        return
    for row in np.flatnonzero(last.cells.where(str.isdigit)).tolist():
        whole, rest = time.cells[row], last.cells[row]
        if whole.isdigit():
            raise DataError(
                f"line {table.lines[row]}: '{whole[:20]},{rest[:20]}' may be one number with a decimal comma, "
                f"or {time} and {last}. Put quotes around such numbers, or if there are none, give --decimal ."
            )


def _tables_of_timings(found: list[_Found]) -> tuple[list[_Found], list[tuple[str, str]]]:
    """Set aside what only looks like a table beside a real one, such as `Cores,8` above the header."""
    any_states_times = any(states_times(columns) for _, columns in found)
    longest = max((len(table.lines) for table, _ in found), default=0)
    kept, skipped = [], []
    for table, columns in found:
        has_known_header = states_times(columns) or any(column.role is Role.SIZE for column in columns)
        is_small = len(table.lines) < longest and sum(column.numeric for column in columns) < 2
        if has_known_header or not (any_states_times or is_small):
            kept.append(_Found(table, columns))
        else:
            skipped.append((f"lines {table.line} to {table.lines[-1]}", "no column there is named as a time"))
            skipped += table.skipped
    return kept, skipped


READER = Reader("csv", recognises, read, precedence=LAST_RESORT)


def fill_from_above(columns: list[Column]) -> list[Column]:
    """Fill the blanks that begin a row, before its times, and give the columns that had any.

    A blank behind a filled cell is more often a setting that does not apply.
    """
    first_time = next((place for place, column in enumerate(columns) if column.role in ROLES_OF_TIMES), 1)
    leading = columns[:first_time]
    if not leading or "" not in leading[0].cells.texts:
        return []
    blanks = np.logical_and.accumulate([column.cells.where(lambda cell: not cell) for column in leading])
    if np.flatnonzero(blanks[-1]).tolist() == [blanks.shape[1] - 1]:
        blanks[:, -1] = False  # only a time in the last row: it is their sum
    filled = []
    for column, is_blank in zip(leading, blanks, strict=True):
        if is_blank.any() and not is_blank[0]:
            above = np.maximum.accumulate(np.where(is_blank, 0, np.arange(len(is_blank))))
            cells = column.cells
            cells = Cells(cells.texts, cells.codes[above], None if cells.numbers is None else cells.numbers[above])
            column.cells = cells.without(np.zeros(len(cells), bool))  # which forgets the blank
            filled.append(column)
    return filled
