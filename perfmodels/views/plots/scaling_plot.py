"""Drawing speed-up or efficiency against the number of workers, with the ideal line."""

from collections.abc import Sequence

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from perfmodels.common.text import quoted
from perfmodels.errors import DataError
from perfmodels.fitting import LEVEL
from perfmodels.measurements.entries import Floats
from perfmodels.prediction.analysis import Analysis, Invalid
from perfmodels.prediction.results import Point
from perfmodels.prediction.scaling import Scaling, required_axis, scaling_along
from perfmodels.views.plots.figure import (
    BAND_OPACITY,
    LINE_WIDTH,
    Safe,
    add_legend,
    interval_item,
    line_item,
    log_ticks,
    series_item,
)
from perfmodels.views.plots.palette import GREY, Look, nth_look
from perfmodels.views.plots.ticks import FACTOR_TICKS, Ticks, padded

SHOWN = ("speedup", "efficiency")

_STEPS = 200
_SAME_VALUE = 0.05  # for a size that was rounded to suit the workers


def scaling_of(analysis: Analysis, along: str | None, at: Point, weak: bool) -> Scaling:
    if isinstance(analysis.model, Invalid):
        raise DataError(f"{quoted(analysis.symbol)} on {analysis.name} has no model. {analysis.model.reason}")
    series = analysis.series
    axis = required_axis(series, along)
    if unknown := at.keys() - (series.axes.keys() - {axis}):
        raise DataError(f"--at cannot hold {quoted(min(unknown))}: it is no parameter beside {series.axis_name(axis)}.")
    return scaling_along(series, analysis.model, axis, at, weak)


def draw(
    figure: Figure,
    lines: Sequence[tuple[Analysis, Scaling]],
    labels: Sequence[str],
    show: str,
    extend: float,
    safe: Safe,
) -> Axes:
    axes = figure.subplots()
    heights = []
    for index, (analysis, scaling) in enumerate(lines):
        heights += _draw_one(axes, analysis, scaling, nth_look(index), show, extend)
    counts = np.array([[scaling.base, scaling.most_measured * extend] for _, scaling in lines])
    for base, last in np.unique(counts, axis=0):
        ideal = np.array([1, last / base if show == "speedup" else 1])
        axes.plot([base, last], ideal, color=GREY, lw=1, ls=":")
        heights.append(ideal)

    first, scaling = lines[0]
    axes.set(xscale="log", xlim=padded([counts.ravel()]), xlabel=safe(first.series.axis_name(scaling.axis)))
    log_ticks(axes.xaxis, Ticks("{:,.0f}".format, binary=True))
    if show == "speedup":
        axes.set(yscale="log", ylim=padded(heights), ylabel="scaled speed-up" if scaling.weak else "speed-up")
        log_ticks(axes.yaxis, FACTOR_TICKS)
    else:
        top = 1.08 * np.concatenate(heights).max()
        axes.set(ylim=(0, top), ylabel="weak-scaling efficiency" if scaling.weak else "efficiency")
        axes.yaxis.set_major_formatter(ticker.PercentFormatter(1))
    legend = [series_item(nth_look(index), safe(label)) for index, label in enumerate(labels)]
    legend += [line_item(":", "ideal", width=1), interval_item()]
    add_legend(figure, [*legend, line_item("--", "extrapolated")] if extend > 1 else legend)
    return axes


def _draw_one(axes: Axes, analysis: Analysis, scaling: Scaling, look: Look, show: str, extend: float) -> list[Floats]:
    """It returns the heights that the axis must hold."""
    shown = scaling.speedup if show == "speedup" else scaling.efficiency
    inside = np.geomspace(scaling.base, scaling.most_measured, _STEPS)
    beyond = np.geomspace(scaling.most_measured, scaling.most_measured * extend, _STEPS)
    for x, style in ((inside, "-"), (beyond, "--")):
        low, high = scaling.model.interval(scaling.point(x), LEVEL)
        axes.plot(x, shown(x), color=look.colour, lw=LINE_WIDTH, ls=style)
        axes.fill_between(x, shown(x, high), shown(x, low), color=look.colour, alpha=BAND_OPACITY, linewidth=0)

    series = analysis.series
    counts = series.axes[scaling.axis]
    on_the_line = series.usable
    for name, values in scaling.point(counts).items():
        on_the_line &= np.isclose(series.axes[name], values, rtol=_SAME_VALUE if name == scaling.growing else 1e-9)
    measured = shown(counts[on_the_line], series.times[on_the_line])
    axes.plot(counts[on_the_line], measured, color=look.colour, marker=look.marker, markersize=5, ls="")
    return [shown(inside), shown(beyond), measured]
