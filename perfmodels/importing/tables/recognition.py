"""Whether a file that no tool's reader knows is a table of timings at all, rather than code, prose or a log."""

import re

from perfmodels.errors import DataError
from perfmodels.importing.document import Document
from perfmodels.importing.tables.columns import columns_of, states_times
from perfmodels.importing.tables.delimiter import delimiter_of
from perfmodels.importing.tables.grid import find_tables
from perfmodels.importing.tables.headers import heading
from perfmodels.importing.tables.numbers import is_missing, is_number
from perfmodels.importing.tables.split import BLANKS, cells_of, count_filled, first_lines, is_filled
from perfmodels.importing.tables.table import Table
from perfmodels.importing.tables.vocabulary import Role

_JSON_OR_XML = r'\A\s*+(?:\{|\[\s*+[\[{"]|<[?!\w])'
_STARPU = r"^# (?:Performance Model Version|performance model for|COMBs|to 0\s|Current conf|GPU\tNUMA)"
_OTHER_FORMAT = re.compile(f"{_JSON_OR_XML}|{_STARPU}", re.MULTILINE)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")
_CODE = re.compile(r"[={}]|\w:$|[(\[]$|^[)\]]|^\w+\($|^[^\W\d][\w ]{0,30}: \d")
_NO_ROW = re.compile(r"^#|\b(?:real|user|sys)\s+\d+m\d")  # a comment, or the lines of bash's `time`

_HEAD = 20_000  # characters that are searched for the marks of other formats
_MOST_CONTROLS = 2
_OTHER_LINES = 2  # a title and a header, say
_LONGEST_HEADER = 59  # characters
_LONGEST_BARE_HEADER = 29
_ROWS_OF_NUMBERS = 0.6  # the share of the lines, in a table without a known header


def recognises(document: Document) -> bool:
    head = document.text[:_HEAD]
    if _OTHER_FORMAT.search(head) or len(_CONTROL.findall(head)) > _MOST_CONTROLS:
        return False
    sample = first_lines(document)
    lines = sample.lines
    delimiter = delimiter_of(lines.texts)
    try:
        tables = find_tables([sample], delimiter)
    except DataError:
        tables = []  # a damaged table is still told by its numbers
    if any(_has_known_header(table, delimiter) for table in tables):
        return True
    rows = [cells_of(text, delimiter) for text in lines.texts if is_filled(text) and not _NO_ROW.search(text)]
    of_numbers = sum(_is_row_of_numbers(row, delimiter) for row in rows)
    return of_numbers >= max(2, _ROWS_OF_NUMBERS * (len(rows) - _OTHER_LINES)) or is_bare_header(lines.texts)


def is_bare_header(texts: list[str]) -> bool:
    """Whether the lines are a header of times with no rows, as an interrupted program leaves."""
    filled = list(filter(is_filled, texts))
    if not 0 < len(filled) <= 1 + _OTHER_LINES:
        return False
    cells = re.split(r"[,;\t]", filled[-1][:1000])
    roles = {heading(cell.strip(' "')).role for cell in cells} - {Role.UNKNOWN}
    return Role.TIME in roles and len(roles) > 1 and max(map(len, cells)) <= _LONGEST_BARE_HEADER


def _has_known_header(table: Table, delimiter: str) -> bool:
    columns = columns_of(table)
    if not table.header or not (states_times(columns) or any(column.role is Role.SIZE for column in columns)):
        return False
    is_code = any(_CODE.search(column.header) or len(column.header) > _LONGEST_HEADER for column in columns)
    if is_code and delimiter != "|":  # code and prose have commas and blanks, but not bars
        return False
    if len(table.skipped) > len(table.lines) + _OTHER_LINES:
        return False
    return delimiter != BLANKS or _mostly_numbers(table)  # prose is set with blanks too


def _mostly_numbers(table: Table) -> bool:
    cells = [cell for column in table.cells for cell in column]
    share = sum(is_number(cell) or is_missing(cell) for cell in cells) / len(cells)
    return share >= (0.5 if len(table.lines) > 1 else 0.6)


def _is_row_of_numbers(row: list[str], delimiter: str) -> bool:
    numbers = sum(map(is_number, row))
    words = count_filled(row) - numbers
    spare_words = 0 if delimiter == BLANKS else 1
    return numbers > 0 and words <= numbers + spare_words and not any(_CODE.search(cell[:200]) for cell in row)
