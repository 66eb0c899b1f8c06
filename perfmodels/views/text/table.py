"""The layout of every table for people: aligned columns, as plain text or Markdown."""

from collections.abc import Container, Sequence

ABSENT = "-"  # the cell of a value that is not known

_KEPT_ENDING = 20  # characters of a shortened name


def shortened(name: str, most: int = 70) -> str:
    """Return a name cut to `most` characters for a cell. C++ names differ at both ends, so the middle goes."""
    if len(name) <= most:
        return name
    ending = "..." + name[-_KEPT_ENDING:]
    return name[: most - len(ending)] + ending


def table_lines(
    headers: Sequence[str], rows: Sequence[Sequence[str]], left: Container[int] = (), markdown: bool = False
) -> list[str]:
    """Return the lines of a table whose cells are already escaped. `left` has the columns that are aligned so."""
    from tabulate import tabulate  # JSON and CSV need not wait for it

    sides = ["left" if index in left else "right" for index in range(len(headers))] if rows else None
    text = tabulate(rows, headers, "pipe" if markdown else "simple", disable_numparse=True, colalign=sides)
    return [line.rstrip() for line in text.split("\n")]
