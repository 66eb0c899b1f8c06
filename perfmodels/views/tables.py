"""Rows as aligned text, Markdown, CSV or JSON. In each of them, users' text stays text."""

import csv
import io
import itertools
import json
import re
from collections.abc import Container, Iterable, Sequence
from typing import Any

from perfmodels.common.text import guarded, printable

ABSENT = "-"
LONG = 1000  # rows


def shortened(name: str, most: int = 70) -> str:
    """For a table's cell. C++ names differ at both ends, so the middle goes."""
    return name if len(name) <= most else f"{name[: most - 23]}...{name[-20:]}"


def markdown_text(text: str) -> str:
    escaped = re.sub(r"([\\`*_\[\]|$~#])", r"\\\1", printable(text))
    # At the start of a line these would open a list.
    escaped = re.sub(r"^(\s*)([-+]|\d+[.)])(?=\s|$)", lambda m: f"{m[1]}{m[2][:-1]}\\{m[2][-1]}", escaped)
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def readable(headers: Sequence[str], rows: Iterable[Sequence[str]], markdown: bool, left: Iterable[int] = ()) -> str:
    """A table for people. Columns are aligned to the right, but for those whose numbers are in `left`."""
    from tabulate import tabulate

    escape = markdown_text if markdown else printable
    cells = [[escape(cell) for cell in row] for row in rows]
    texts = set(left)
    if len(cells) > LONG:
        return "\n".join(long(headers, list(zip(*cells, strict=True)), markdown, texts))
    return tabulate(
        cells,
        [escape(header) for header in headers],
        tablefmt="pipe" if markdown else "simple",
        disable_numparse=True,
        colalign=["left" if column in texts else "right" for column in range(len(headers))] if cells else None,
    )


def long(
    headers: Sequence[str], columns: Sequence[Sequence[str]], markdown: bool, left: Container[int] = ()
) -> list[str]:
    """The lines of `readable`, from columns too long for tabulate. The cells are not escaped."""
    headers = [(markdown_text if markdown else printable)(header) for header in headers]
    widths = [max(len(header) + 2, max(map(len, column))) for header, column in zip(headers, columns, strict=True)]
    cells = [f"%{'-' * (column in left)}{width}s" for column, width in enumerate(widths)]
    template = f"| {' | '.join(cells)} |" if markdown else "  ".join(cells)
    rule = tuple("-" * (width - markdown) + ":" * markdown for width in widths)
    return [(template % row).rstrip() for row in itertools.chain([tuple(headers), rule], zip(*columns, strict=True))]


def as_csv(headers: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    out = io.StringIO()
    cells = ([_cell(value) if isinstance(value, str | bool) else value for value in row] for row in [headers, *rows])
    csv.writer(out, lineterminator="\n").writerows(cells)
    return out.getvalue().removesuffix("\n")


def _cell(value: str | bool) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    return guarded(printable(value))


def as_json(document: Any, compact: bool = False) -> str:
    """Indenting is ten times slower, and helps nobody read a long document."""
    return json.dumps(document, indent=None if compact else 2, allow_nan=False)


def _word(value: Any) -> str:
    return ABSENT if value in (None, "") else ("no", "yes")[value] if isinstance(value, bool) else str(value)


def records(rows: Sequence[dict[str, Any]], headers: Sequence[str], format: str) -> str:
    """Flat records, whose lists become one cell each, in any of the four formats."""
    if format == "json":
        return as_json(rows)
    cells = [[", ".join(row[key]) if isinstance(row[key], list) else row[key] for key in headers] for row in rows]
    if format == "csv":
        return as_csv(headers, cells)
    words = [[_word(cell) for cell in row] for row in cells]
    return readable(headers, words, format == "markdown", left=range(len(headers)))
