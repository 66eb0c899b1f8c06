"""Which character separates the cells of a table."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

CSV_DELIMITERS = ",;\t"  # those that a spreadsheet saves with


class SplitLines(NamedTuple):
    """Some lines, cut into cells at one delimiter."""

    delimiter: str
    rows: list[list[str]]


def _has_several_columns(split: SplitLines) -> bool:
    return any(len(row) > 1 for row in split.rows)


def sniff_delimiter(
    lines: Sequence[str],
    fits: Callable[[SplitLines], bool] = _has_several_columns,
    candidates: Iterable[str] = CSV_DELIMITERS,
    cut: Callable[[str, str], list[str]] = str.split,
) -> str | None:
    """The first candidate that cuts the lines into the cells that the caller expects, or None.

    `csv.Sniffer` does not serve here, because it looks for a character that is equally frequent on every line. It
    gives up on a table under a title, and it takes the decimal commas of `64;1,5` for the delimiter.

    Args:
        lines: A header alone, or a sample of a file's lines.
        fits: Whether the cells are as expected. By default, any line that has more than one will do.
        candidates: The delimiters to try, the preferred one first.
        cut: Gives the cells of a line at a delimiter. The default knows nothing of quotes.

    Example:
        >>> sniff_delimiter(["name;time, mean"], lambda split: "name" in split.rows[0])
        ';'
    """
    for delimiter in candidates:
        if fits(SplitLines(delimiter, [cut(line, delimiter) for line in lines])):
            return delimiter
    return None
