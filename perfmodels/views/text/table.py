"""The layout of every table for people: aligned columns, as plain text or Markdown."""

import itertools
from collections.abc import Container, Sequence

ABSENT = "-"  # the cell of a value that is not known

_HEADER_MARGIN = 2  # a column is at least this much wider than its header
_KEPT_ENDING = 20  # characters of a shortened name


def shortened(name: str, most: int = 70) -> str:
    """Return a name cut to `most` characters for a cell. C++ names differ at both ends, so the middle goes."""
    if len(name) <= most:
        return name
    ending = "..." + name[-_KEPT_ENDING:]
    return name[: most - len(ending)] + ending


def table_lines(
    headers: Sequence[str], columns: Sequence[Sequence[str]], left: Container[int] = (), markdown: bool = False
) -> list[str]:
    """Return the lines of a table: the headers, a rule, and the rows.

    A table may have a million rows, so each row costs one string formatting and nothing more.

    Args:
        headers: One for each column, already escaped.
        columns: The cells of each column, already escaped.
        left: The indices of the columns that are aligned to the left. The others are aligned to the right.
        markdown: Whether to write a Markdown table instead of plain text.
    """
    slots, rules = [], []
    for index, (header, cells) in enumerate(zip(headers, columns, strict=True)):
        width = max(len(header) + _HEADER_MARGIN, max(map(len, cells), default=0))
        slots.append(f"%-{width}s" if index in left else f"%{width}s")
        rules.append(_markdown_rule(width, index in left) if markdown else "-" * width)
    if markdown:
        template, rule = f"| {' | '.join(slots)} |", f"|{'|'.join(rules)}|"
    else:
        template, rule = "  ".join(slots), "  ".join(rules)
    rows = itertools.chain([tuple(headers)], zip(*columns, strict=True))
    lines = [(template % row).rstrip() for row in rows]
    lines.insert(1, rule)
    return lines


def _markdown_rule(width: int, left: bool) -> str:
    """Return the rule under a header. It spans the cell's two spaces too, and its colon marks the alignment."""
    dashes = "-" * (width + 1)
    return f":{dashes}" if left else f"{dashes}:"
