"""Finds the header of a tool's own CSV, also after a spreadsheet changed its delimiter, order or spelling."""

import re
from collections.abc import Set

from perfmodels.common.delimiters import sniff_delimiter
from perfmodels.importing.document import Document

_LONGEST = 5000  # characters


def label(cell: str) -> str:
    """A header's cell as the tool spells it: `Real Time` is real_time."""
    return "_".join(cell.strip().strip('"').lower().split())


def has_header(document: Document, anchor: re.Pattern[str], labels: Set[str]) -> bool:
    mentioned = document.mentions(name.partition("_")[0] for name in labels)
    return mentioned and any(delimiter_of(line.text, labels) for line in document.lines_around(anchor))


def delimiter_of(line: str, labels: Set[str]) -> str | None:
    """The delimiter of a line that has all these labels. None for any other line."""
    start = line[:_LONGEST]
    if max(labels, key=len).partition("_")[0] not in start.lower():  # spares most lines the splitting
        return None
    return sniff_delimiter([start], lambda split: labels <= set(map(label, split.rows[0])))
