"""Who wins where on a plane of two parameters, for text and for pictures."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from perfmodels.common.units import format_size
from perfmodels.comparison.ranking.best import Setting, Value
from perfmodels.comparison.ranking.rank import Row
from perfmodels.views.text.page import Page
from perfmodels.views.text.phrases import point_cells

_MOST_VALUES = 16  # on either axis; scattered points have as many values as there are points


class Cell(NamedTuple):
    winner: str
    has_tie: bool


class WinnerMap(NamedTuple):
    """The rows and columns are the two parameters' values as text, in ascending order."""

    row_title: str
    column_title: str
    rows: list[str]
    columns: list[str]
    cells: Mapping[tuple[str, str], Cell]


def value_text(value: Value) -> str:
    return value if isinstance(value, str) else format_size(value)


def winner_map(outcomes: Sequence[Row | Setting], size_unit: str | None) -> WinnerMap | None:
    """None unless exactly two parameters vary, over few enough values."""
    points = [point_cells(one.size, one.params, size_unit) for one in outcomes]
    numbers = [[*([] if one.size is None else [one.size]), *one.params.values()] for one in outcomes]
    axes = {}
    for position, title in enumerate(points[0]):
        in_order = sorted({(values[position], point[title]) for values, point in zip(numbers, points, strict=True)})
        if len(in_order) > 1:
            axes[title] = [text for _, text in in_order]
    if len(axes) != 2 or max(map(len, axes.values())) > _MOST_VALUES:
        return None
    row_title, column_title = axes
    cells = {}
    for point, one in zip(points, outcomes, strict=True):
        winner = one.fastest if isinstance(one, Row) else value_text(one.value)
        cells[point[row_title], point[column_title]] = Cell(winner, bool(one.tied))
    return WinnerMap(row_title, column_title, axes[row_title], axes[column_title], cells)


def write(page: Page, winners: WinnerMap) -> None:
    def text(cell: Cell | None) -> str:
        if cell is None:
            return ""
        return f"({cell.winner})" if cell.has_tie else cell.winner

    page.paragraph(f"The winner by {winners.row_title} and {winners.column_title}; in brackets, another ties with it.")
    rows = [[row, *(text(winners.cells.get((row, column))) for column in winners.columns)] for row in winners.rows]
    page.table([f"{winners.row_title} \\ {winners.column_title}", *winners.columns], rows)
