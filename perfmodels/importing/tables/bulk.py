"""The rows of a large table, parsed by pandas a piece at a time.

Only a piece of plain rows is taken. One with anything else, such as a comment, a title or a damaged row, is left to
`grid`, which knows what to make of those and names their lines.
"""

import io
from typing import Any

import numpy as np

from perfmodels.importing.tables.cells import PARSED, Cells, Coded
from perfmodels.importing.tables.numbers import CLOCK, DATE_OR_CLOCK, LARGEST, SMALLEST, is_number, number, proven_marks
from perfmodels.importing.tables.split import BLANKS, COMMENTS, Piece
from perfmodels.importing.tables.table import Table

_MANY_VALUES = 500  # in one piece; a column with more is quicker to parse than to look up
_SAMPLE = 200  # cells that tell what a column holds


class BulkParser:
    """Parses the pieces of one file.

    Args:
        decimal: The decimal mark that the user gave, if any.
    """

    def __init__(self, delimiter: str, decimal: str | None) -> None:
        self._delimiter = delimiter
        self._decimal = decimal

    def parse(self, piece: Piece, table: Table, numeric_column: int) -> list[Cells] | None:
        """The columns of a piece that continues the table, or None if it has more than plain rows."""
        if self._delimiter == "|" or "\0" in piece.text:
            return None
        above = table.last_part()
        self._decimal = self._decimal or self._mark_in(above)
        measured = [bool(self._decimal) and _is_measured(cells) for cells in above]
        dated = [_are_dates(cells) for cells in above]
        frame = self._frame(piece.text, {index: object for index, is_so in enumerate(measured) if not is_so})
        if frame is None or frame.shape != (len(piece.numbers), table.width):
            return None
        columns = []
        for index, cells in enumerate(above):
            if dated[index]:  # no import uses them, and millions would fill the memory
                columns.append(Cells(cells.texts[:1], np.zeros(len(frame), np.int8)))
            elif measured[index]:
                columns.append(self._numbers(frame[index]))
            else:
                columns.append(_texts(frame[index]))
        are_rows = self._are_rows(columns, numeric_column)
        return columns if are_rows and all(map(_keeps_whole_numbers, above, columns)) else None

    def _mark_in(self, columns: list[Cells]) -> str | None:
        """The decimal mark, if these rows leave no doubt about it."""
        texts = [text for cells in columns for text in cells.texts]
        if proven := proven_marks(texts):
            return proven.pop() if len(proven) == 1 else None
        has_commas = any("," in text and is_number(text) for text in texts)
        return None if has_commas or self._delimiter == ";" else "."

    def _frame(self, text: str, types: dict[int, Any]) -> Any:
        import pandas as pd

        try:
            return pd.read_csv(
                io.BytesIO(text.encode()),
                sep=r"\s+" if self._delimiter == BLANKS else self._delimiter,
                decimal=self._decimal or ".",
                header=None,
                dtype=types,
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                low_memory=False,
                engine="c",
            )
        except ValueError:
            return None

    def _numbers(self, column: Any) -> Cells:
        """Cells that are no ordinary number, such as `timeout`, stay text."""
        import pandas as pd

        if column.dtype.kind in "iuf":
            numbers = column.to_numpy(float)
        else:
            column = column.astype(str)
            plain = column if self._decimal == "." else column.str.replace(".", "?").str.replace(",", ".")
            numbers = pd.to_numeric(plain, errors="coerce").to_numpy(float)
        is_odd = ~((numbers == 0) | ((numbers > SMALLEST) & (numbers < LARGEST)))
        odd = Cells.of([str(cell).strip() for cell in column[is_odd]])
        codes = np.full(len(numbers), PARSED, odd.codes.dtype)
        codes[is_odd] = odd.codes
        return Cells(odd.texts, codes, numbers)

    def _are_rows(self, columns: list[Cells], numeric_column: int) -> bool:
        has_comment = any(text.startswith(COMMENTS) for text in columns[0].texts)
        has_short_row = self._delimiter == BLANKS and "" in columns[-1].texts
        return not (has_comment or has_short_row) and all(map(is_number, columns[numeric_column].texts))


def _texts(column: Any) -> Cells:
    import pandas as pd

    codes, texts = pd.factorize(column.to_numpy())
    stripped = Coded.of([text.strip() for text in texts]).take(codes)
    return Cells(stripped.values, stripped.codes)


def _is_measured(cells: Cells) -> bool:
    """Whether it holds many different numbers, with no unit behind them."""
    if cells.numbers is not None:
        return True
    bare = [found for found in map(number, cells.texts[:_SAMPLE]) if found and not found.suffix]
    return len(cells.texts) > _MANY_VALUES and len(bare) > _SAMPLE / 2


def _are_dates(cells: Cells) -> bool:
    sample = cells.texts[:_SAMPLE] or [""]
    may_be_durations = any(is_number(text) or CLOCK.fullmatch(text) for text in sample)
    return all(map(DATE_OR_CLOCK.fullmatch, sample)) and not may_be_durations


def _keeps_whole_numbers(above: Cells, below: Cells) -> bool:
    """Below counts such as 999, the mark in 1.000 may group thousands, which takes a look at its text."""
    if below.numbers is None or not _is_whole(above):
        return True
    return _is_whole(below)


def _is_whole(cells: Cells) -> bool:
    if cells.numbers is None:
        return all(map(str.isdigit, cells.texts))
    return not np.any((cells.numbers > np.floor(cells.numbers)) & (cells.codes == PARSED))
