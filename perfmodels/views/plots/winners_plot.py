"""Drawing which rival or which value of a parameter wins where."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from perfmodels.comparison.ranking.best import Best, Setting
from perfmodels.views.plots.figure import LINE_WIDTH, LegendItem, Safe, add_legend, log_ticks, series_item
from perfmodels.views.plots.palette import GREY, nth_look
from perfmodels.views.plots.ticks import FACTOR_TICKS, padded
from perfmodels.views.text.best import by_series
from perfmodels.views.text.phrases import point_cells
from perfmodels.views.winners import WinnerMap, value_text, winner_map

_FILL_OPACITY = 0.65
_MOST_LABELS = 12  # on an axis of points
_LONGEST_IN_CELL = 6  # characters


def draw_map(axes: Axes, winners: WinnerMap, names: Sequence[str], safe: Safe) -> list[LegendItem]:
    """Colour each cell by its winner's place among `names`. It returns the legend's items."""
    for (row, column), cell in winners.cells.items():
        x, y = winners.columns.index(column), winners.rows.index(row)
        colour, hatch = nth_look(names.index(cell.winner)).colour, "//" if cell.has_tie else None
        axes.add_patch(Rectangle((x - 0.5, y - 0.5), 1, 1, fc=(colour, _FILL_OPACITY), ec="white", hatch=hatch))
        if max(map(len, names)) <= _LONGEST_IN_CELL:
            axes.text(x, y, safe(cell.winner), ha="center", va="center", fontsize=8)
    axes.set(xlim=(-0.5, len(winners.columns) - 0.5), ylim=(-0.5, len(winners.rows) - 0.5))
    axes.set(xlabel=safe(winners.column_title), ylabel=safe(winners.row_title))
    axes.set_xticks(range(len(winners.columns)), winners.columns)
    axes.set_yticks(range(len(winners.rows)), winners.rows)
    axes.grid(False)
    legend = [
        LegendItem(Patch(fc=(nth_look(index).colour, _FILL_OPACITY)), safe(name)) for index, name in enumerate(names)
    ]
    return [*legend, LegendItem(Patch(fc=(GREY, 0.4), ec="white", hatch="//"), "another ties with it")]


def names_in(result: Best) -> list[str]:
    """The user's texts that may be drawn, for which there must be fonts."""
    return [*by_series(result), *_values(result), result.size_unit or "", *result.best[0].params]


def draw_best(figure: Figure, result: Best, safe: Safe) -> None:
    """A panel for each series: a map over two parameters, or else what each value loses against the best."""
    groups = by_series(result)
    figure.set_figheight(1 + 3.4 * len(groups))
    legend: dict[str, LegendItem] = {}
    for axes, (name, settings) in zip(figure.subplots(len(groups), squeeze=False)[:, 0], groups.items(), strict=True):
        if winners := winner_map(settings, result.size_unit):
            items = draw_map(axes, winners, _values(result), safe)
        else:
            items = _draw_losses(axes, result, settings, safe)
        legend |= {item.label: item for item in items}
        axes.set_title(safe(name), fontsize=10)
    add_legend(figure, list(legend.values()))


def _values(result: Best) -> list[str]:
    return list(dict.fromkeys(value_text(value) for setting in result.best for value, _ in setting.times))


def _draw_losses(axes: Axes, result: Best, settings: Sequence[Setting], safe: Safe) -> list[LegendItem]:
    losses = [{value_text(value): time / one.time for value, time in one.times} for one in settings]
    legend = []
    for index, value in enumerate(_values(result)):
        look, heights = nth_look(index), [loss.get(value, float("nan")) for loss in losses]
        axes.plot(heights, color=look.colour, marker=look.marker, markersize=5, lw=LINE_WIDTH)
        legend.append(series_item(look, safe(f"{result.parameter} = {value}")))
    points = [point_cells(one.size, one.params, result.size_unit) for one in settings]
    labelled = range(0, len(points), len(points) // _MOST_LABELS + 1)
    axes.set_xticks(labelled, ["\n".join(points[index].values()) for index in labelled])
    axes.set(yscale="log", ylim=padded([list(loss.values()) for loss in losses]))
    axes.set(xlabel=safe(", ".join(points[0])), ylabel=f"{result.metric} over the best")
    log_ticks(axes.yaxis, FACTOR_TICKS)
    return legend
