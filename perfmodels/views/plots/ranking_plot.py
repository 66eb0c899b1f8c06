"""Drawing a ranking: which rival is fastest where."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from perfmodels.comparison.ranking.rank import Crossover, Ranking, Row
from perfmodels.measurements.entries import Floats
from perfmodels.measurements.metrics import metric_named
from perfmodels.views.plots.figure import (
    LINE_WIDTH,
    LegendItem,
    Safe,
    add_legend,
    interval_item,
    label_size_axis,
    limits_of_rows,
    line_item,
    log_ticks,
    series_item,
    wrapped,
)
from perfmodels.views.plots.palette import GREY, Look, nth_look
from perfmodels.views.plots.ticks import FACTOR_TICKS, metric_ticks, padded
from perfmodels.views.plots.winners_plot import draw_map
from perfmodels.views.text.phrases import point_cells
from perfmodels.views.winners import winner_map

_STEPS = 300  # of a rival's curve
_MOST_ROWS = 30
_ROW_FILL = 0.7  # the share of a row's height over which its dots are spread


def names_in(ranking: Ranking) -> list[str]:
    """The user's texts that may be drawn, for which there must be fonts."""
    return [*ranking.names, ranking.size_unit or "", *ranking.rows[0].params]


def draw(figure: Figure, ranking: Ranking, safe: Safe) -> None:
    """Draw the rivals as curves if the ranking runs along an axis, as a map over two, and otherwise as rows of dots."""
    legend = [series_item(nth_look(index), safe(name)) for index, name in enumerate(ranking.names)]
    if ranking.axis:
        legend += _draw_curves(figure, ranking, ranking.axis, safe)
    elif winners := winner_map(ranking.rows, ranking.size_unit):
        legend = draw_map(figure.subplots(), winners, ranking.names, safe)
    else:
        _draw_rows(figure, ranking, safe)
    add_legend(figure, legend)


def _draw_curves(figure: Figure, ranking: Ranking, axis: str, safe: Safe) -> list[LegendItem]:
    """Draw each rival's curve above, and its speed-up below. It returns the legend's items for the styles."""
    upper, lower = figure.subplots(2, 1, sharex=True, height_ratios=[3, 1.5])
    tabulated = np.array([row.params.get(axis, row.size) for row in ranking.rows], dtype=float)
    x = np.unique([*np.geomspace(tabulated.min(), tabulated.max(), _STEPS), *tabulated])
    points = ranking.along(x)
    rivals = ranking.candidates
    curves = [rival.at(points) for rival in rivals]
    # Speed-ups are over the first rival that has a value everywhere.
    reference = next(index for index, curve in enumerate(curves) if np.isfinite(curve.time).all())
    speedups = [curves[reference].time / curve.time for curve in curves]

    for index, (rival, curve, speedup) in enumerate(zip(rivals, curves, speedups, strict=True)):
        look = nth_look(index)
        extrapolated = rival.outside(points)
        measured = rival.rows(points) >= 0
        _draw_curve(upper, x, curve.time, look, extrapolated, measured)
        _draw_curve(lower, x, speedup, look, extrapolated, measured)
        upper.fill_between(x, curve.low, curve.high, color=look.colour, alpha=0.14, linewidth=0)
    for crossover in ranking.crossovers:
        _draw_crossover(upper, crossover)
        _draw_crossover(lower, crossover)

    upper.set(xscale="log", yscale="log", xlim=padded([x]), ylim=padded([curve.time for curve in curves]))
    upper.set_ylabel(ranking.metric)
    log_ticks(upper.yaxis, metric_ticks(metric_named(ranking.metric)))
    lower.set(yscale="log", ylim=padded(speedups))
    lower.set_ylabel("speed-up over\n" + wrapped(safe(rivals[reference].name), width=16, lines=2))
    log_ticks(lower.yaxis, FACTOR_TICKS)
    label_size_axis(lower, ranking.size_unit, axis, safe)

    legend = [interval_item()]
    if any(rival.outside(points).any() and rival.model for rival in rivals):
        legend.append(line_item("--", "extrapolated"))
    if ranking.crossovers:
        legend.append(line_item(":", "crossover, in its range", width=1))
    return legend


def _draw_curve(
    axes: Axes, x: Floats, y: Floats, look: Look, extrapolated: NDArray[np.bool_], measured: NDArray[np.bool_]
) -> None:
    """Draw a line that is dashed where it is extrapolated, and has a marker where it was measured."""
    # The dashes reach one step further on either side, so that the two parts meet.
    dashed = np.convolve(extrapolated, [1, 1, 1], "same") > 0
    axes.plot(x, np.where(extrapolated, np.nan, y), color=look.colour, lw=LINE_WIDTH)
    axes.plot(x, np.where(dashed, y, np.nan), color=look.colour, lw=LINE_WIDTH, ls="--")
    axes.plot(x[measured], y[measured], color=look.colour, marker=look.marker, markersize=4, lw=0)


def _draw_crossover(axes: Axes, crossover: Crossover) -> None:
    axes.axvspan(crossover.low, crossover.high, color=GREY, alpha=0.13, linewidth=0)
    axes.axvline(crossover.size, color=GREY, lw=1, ls=":")


def _draw_rows(figure: Figure, ranking: Ranking, safe: Safe) -> None:
    """Draw a row for each point, and on it a dot with its interval for each rival."""
    stride = math.ceil(len(ranking.rows) / _MOST_ROWS)
    rows = ranking.rows[::stride]
    rival_count = len(ranking.names)
    row_height = max(0.28, 0.1 * rival_count)  # inches
    figure.set_figheight(1.6 + len(rows) * row_height)
    axes = figure.subplots()
    for position, row in enumerate(rows):
        for timing in row.timings:
            index = ranking.names.index(timing.name)
            look = nth_look(index)
            y = position + _ROW_FILL * ((index + 0.5) / rival_count - 0.5)
            axes.hlines(y, timing.low, timing.high, color=look.colour)
            axes.plot(timing.time, y, color=look.colour, marker=look.marker, markersize=5)
    axes.set_yticks(range(len(rows)), [safe(_row_label(row, ranking.size_unit)) for row in rows])
    amounts = [timing.time for row in rows for timing in row.timings]
    axes.set(xscale="log", xlim=padded([amounts]), xlabel=ranking.metric, ylim=limits_of_rows(len(rows)))
    log_ticks(axes.xaxis, metric_ticks(metric_named(ranking.metric)))


def _row_label(row: Row, size_unit: str | None) -> str:
    cells = point_cells(row.size, row.params, size_unit)
    return ", ".join(f"{name} = {value}" for name, value in cells.items())
