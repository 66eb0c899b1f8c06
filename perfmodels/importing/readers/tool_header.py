"""Finds the header of a tool's own CSV, also after a spreadsheet changed its delimiter, order or spelling."""

import re
from collections.abc import Set

from perfmodels.importing.document import Document

_LONGEST = 5000  # characters
_DELIMITERS = ",;\t"


def label(cell: str) -> str:
    return "_".join(cell.strip().strip('"').lower().split())


def has_header(document: Document, anchor: re.Pattern[str], labels: Set[str]) -> bool:
    mentioned = document.mentions(name.partition("_")[0] for name in labels)
    return mentioned and any(delimiter_of(line.text, labels) for line in document.lines_around(anchor))


def delimiter_of(line: str, labels: Set[str]) -> str | None:
    """The delimiter of a line that has all these labels. None for any other line."""
    start = line[:_LONGEST]
    if max(labels, key=len).partition("_")[0] not in start.lower():  # spares most lines the splitting
        return None
    return next((mark for mark in _DELIMITERS if labels <= set(map(label, start.split(mark)))), None)
