"""Rows as CSV, and documents as JSON."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from perfmodels.common.notes import Note
from perfmodels.common.text import guarded, printable

MOST_INDENTED_ENTRIES = 1000  # JSON with more entries than this is written on one line


class Asides(NamedTuple):
    """What belongs to a result but not in its CSV table. The commands print it on stderr."""

    warnings: Sequence[Note] = ()
    conclusion: str | None = None


class Encoder(NamedTuple):
    """How one kind of result is written for programs."""

    as_json: Callable[[Any], str]
    as_csv: Callable[[Any], str]
    asides: Callable[[Any], Asides] = lambda _result: Asides()


def csv_text(headers: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Return a table as CSV. None is an empty cell, and no spreadsheet will run a cell's text as a formula."""
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    for row in [headers, *rows]:
        writer.writerow([_cell(value) if isinstance(value, str | bool) else value for value in row])
    return out.getvalue().removesuffix("\n")


def _cell(value: str | bool) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    return guarded(printable(value))


def json_text(document: Any, compact: bool = False) -> str:
    """Return a document as JSON. Long ones should be `compact`: indenting is ten times slower, and helps nobody."""
    return json.dumps(document, indent=None if compact else 2, allow_nan=False)
