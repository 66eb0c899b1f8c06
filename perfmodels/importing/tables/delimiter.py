"""The delimiter of a table whose columns are not known beforehand: the one that gives rows of numbers."""

import functools
import itertools
import re
from collections.abc import Iterator

from perfmodels.common.delimiters import SplitLines, sniff_delimiter
from perfmodels.importing.tables.headers import heading
from perfmodels.importing.tables.numbers import is_number
from perfmodels.importing.tables.split import (
    BLANKS,
    COMMENTS,
    LONGEST_LINE,
    SAMPLE,
    cells_of,
    count_filled,
    is_data,
    is_filled,
)
from perfmodels.importing.tables.vocabulary import Role

# Commas and blanks come last, as they also stand inside the cells of the others.
_CANDIDATES = ("\t", ";", "|", ",", BLANKS)
_STATED = re.compile(r'\s{0,20}"?sep=([^\w\n"])"?[,;\t]*+\n', re.IGNORECASE)  # Excel's first line, as sep=;

Rows = list[list[str]]


def delimiter_of(texts: list[str]) -> str:
    """The delimiter of a file with these lines. Where no other fits, it is `BLANKS`."""
    if stated := _STATED.match("\n".join(texts[:3]) + "\n"):
        return stated[1]
    filled = (text[:LONGEST_LINE] for text in texts if is_filled(text) and not text.lstrip().startswith(COMMENTS))
    sample = list(itertools.islice(filled, SAMPLE))
    cut = functools.cache(cells_of)
    rows = {candidate: [cut(text, candidate) for text in sample] for candidate in _CANDIDATES}
    data = {candidate: list(filter(is_data, rows[candidate])) for candidate in _CANDIDATES}
    most = max(map(len, data.values()))

    def gives_table(split: SplitLines) -> bool:
        own = data[split.delimiter]
        if not own or (split.delimiter == "\t" and own[0][0].endswith((",", ";", "|"))):
            return False  # such tabs only pad the cells of another delimiter
        # Blanks split prose too, so they may give far more rows with a number. A known header outweighs that.
        return 2 * len(own) >= most or any(map(_has_known_word, _headers(split.rows)))

    delimiter = sniff_delimiter(sample, gives_table, _CANDIDATES, cut) or BLANKS
    if delimiter == "\t" and _tabs_only_align(rows["\t"], data["\t"]):
        return BLANKS
    has_no_header = delimiter == "," and not any(_headers(rows[","]))
    if has_no_header and (_commas_are_in_numbers(data[","], data[BLANKS]) or _is_one_column_of_times(sample)):
        return BLANKS
    return delimiter


def _headers(rows: Rows) -> Iterator[list[str]]:
    """Each row of words that stands right above a row of numbers of its width."""
    for above, row in itertools.pairwise(rows):
        if len(above) == len(row) > 1 and is_data(row) and not any(map(is_number, above)):
            yield above


def _has_known_word(header: list[str]) -> bool:
    return any(heading(cell).role for cell in header)


def _tabs_only_align(rows: Rows, data: Rows) -> bool:
    """Whether the rows have equally many values, with as many tabs between them as it takes to line them up."""
    widths = set(map(len, data))
    value_counts = set(map(count_filled, data))
    if len(widths) == 1 or len(value_counts) > 1:
        return False
    widest = max(map(len, rows))
    return not any(all(header) and len(header) == widest for header in _headers(rows))


def _commas_are_in_numbers(by_commas: Rows, by_blanks: Rows) -> bool:
    """Whether blanks give as many rows of data as commas do, and leave each comma inside a number."""
    with_commas = (cell for row in by_blanks for cell in row if "," in cell)
    return len(by_blanks) >= len(by_commas) and all(is_number(cell) and not cell.endswith(",") for cell in with_commas)


def _is_one_column_of_times(lines: list[str]) -> bool:
    header, *cells = lines
    says = heading(header)
    return "," not in header and says.role is Role.TIME and says.is_generic and all(map(is_number, cells))
