"""Drawing the traces of `perfmodel-plot`: as curves, as measured against predicted, or as rows of costs.

The first two have a main panel, and below it a strip of residuals. Each returns the legend's items for what it drew.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from numpy.typing import NDArray

from perfmodels.fitting.kinds import JUST_OFF
from perfmodels.measurements.arch import in_order
from perfmodels.measurements.metrics import Metric, metric_named
from perfmodels.views.plots.figure import (
    BAND_OPACITY,
    LINE_WIDTH,
    LegendItem,
    interval_item,
    limits_of_rows,
    line_item,
    linear_locator,
    log_ticks,
    wrapped,
)
from perfmodels.views.plots.palette import GREY, Look, nth_look
from perfmodels.views.plots.rates import AS_MEASURED, RATES
from perfmodels.views.plots.ticks import COUNT_TICKS, metric_ticks, padded
from perfmodels.views.plots.traces import OTHER_KIND, Line, Trace

_MODEL_LABELS = {
    "best": "predictor",
    "power": "alpha·size^beta",
    "offset_power": "a·size^b + c",
    "stored": "StarPU's model",
}
# One for each model, in the order drawn. Plain dashes are left out, since they mean "extrapolated".
_LINE_STYLES: list[Any] = ["-", ":", "-.", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 2))]
_SMALL_MARKERS_ABOVE = 150  # points in a series
_BITMAP_ABOVE = 5000  # points in a series; an SVG or a PDF would otherwise hold a shape for each


def looks_of(traces: Sequence[Trace]) -> list[Look]:
    """A colour for each architecture or, with only one, for each series. Markers differ too, for print in grey."""
    archs = in_order({trace.analysis.series.arch for trace in traces})
    if len({(trace.analysis.symbol, trace.analysis.name, *trace.held.items()) for trace in traces}) < len(traces):
        archs = []  # several revisions of one series, which markers alone would not tell apart
    looks = []
    for index, trace in enumerate(traces):
        colour_index = archs.index(trace.analysis.series.arch) if len(archs) > 1 else index
        looks.append(Look(nth_look(colour_index).colour, nth_look(index).marker))
    return looks


def draw_curves(main: Axes, strip: Axes, traces: Sequence[Trace], show: str) -> list[LegendItem]:
    """Draw the points and the models' lines along a size or a parameter."""
    _draw_points(main, strip, traces)
    lines = [line for trace in traces for line in trace.lines]
    models = dict.fromkeys(line.model for line in lines)
    styles = dict(zip(models, _LINE_STYLES, strict=False))
    for trace, look in zip(traces, looks_of(traces), strict=True):
        for line in trace.lines:
            _draw_line(main, line, look, styles[line.model], with_markers=trace.formula_only)

    spread_ends = [end for trace in traces for end in trace.spread]
    band_ends = [end for line in lines if line.band for end in line.band]
    main.set_xlim(padded([trace.x for trace in traces] + [line.x for line in lines]))
    main.set_ylim(padded(spread_ends + [line.y for line in lines] + band_ends))
    _label_y_axis(main, _metric_of(traces), show)
    held_out = lines and lines[0].model == "best" and not traces[0].analysis.surface
    strip.set_ylabel("residual\n(held out)" if held_out else "residual")

    labels = {**_MODEL_LABELS, OTHER_KIND: _other_kinds_label(traces)}
    legend = [line_item(styles[model], labels[model]) for model in models]
    if band_ends:
        legend.append(interval_item())
    if not all(line.measured.all() for line in lines):
        legend.append(line_item("--", "extrapolated"))
        _shade_unmeasured(main, strip, lines)
    return legend


def _shade_unmeasured(main: Axes, strip: Axes, lines: Sequence[Line]) -> None:
    """From where no series has been measured."""
    edge = max((line.x[line.measured].max() for line in lines if line.measured.any()), default=main.get_xlim()[0])
    if edge < max(line.x.max() for line in lines):
        for axes in (main, strip):
            axes.axvspan(edge, main.get_xlim()[1], color=GREY, alpha=0.07, linewidth=0)
        place = {"xycoords": ("data", "axes fraction"), "xytext": (3, 3), "textcoords": "offset points"}
        main.annotate("not measured", (edge, 0), color=GREY, fontsize=8, **place)  # type: ignore[arg-type]


def draw_agreement(main: Axes, strip: Axes, traces: Sequence[Trace]) -> list[LegendItem]:
    """Draw measured against predicted amounts, for series in several parameters."""
    _draw_points(main, strip, traces)
    limits = padded([values for trace in traces for values in (trace.x, *trace.spread)])
    (diagonal,) = main.plot(limits, limits, color=GREY, linewidth=0.8)
    metric = _metric_of(traces)
    main.set(xlim=limits, ylim=limits, ylabel=f"measured {metric.name}")
    strip.set(xlabel=f"predicted {metric.name}", ylabel="residual")
    log_ticks(main.yaxis, metric_ticks(metric))
    log_ticks(strip.xaxis, metric_ticks(metric))
    return [LegendItem(diagonal, "measured = predicted")]


def draw_costs(axes: Axes, traces: Sequence[Trace], labels: Sequence[str]) -> None:
    """Draw series that have no size, each on a row with its label."""
    metric = _metric_of(traces)
    axes.set(xscale="log", xlabel=metric.name, ylim=limits_of_rows(len(traces)))
    for row, (trace, look) in enumerate(zip(traces, looks_of(traces), strict=True)):
        rows = np.full(len(trace.y), row)
        axes.hlines(rows, trace.spread.low, trace.spread.high, color=look.colour)
        axes.plot(trace.y, rows, color=look.colour, marker=look.marker, linestyle="")
    axes.set_yticks(range(len(traces)), [wrapped(label, width=36, lines=2) for label in labels])
    axes.set_xlim(padded([end for trace in traces for end in trace.spread]))
    log_ticks(axes.xaxis, metric_ticks(metric))


def _metric_of(traces: Sequence[Trace]) -> Metric:
    """The metric that all the traces of one picture share."""
    return metric_named(traces[0].analysis.series.metric)


def _draw_points(main: Axes, strip: Axes, traces: Sequence[Trace]) -> None:
    """Draw the measured points with their error bars, and their residuals. The caller sets the main limits."""
    main.set(xscale="log", yscale="log")
    main.set_autoscale_on(False)
    strip.set_autoscale_on(False)
    for trace, look in zip(traces, looks_of(traces), strict=True):
        crowded = len(trace.x) > _SMALL_MARKERS_ABOVE
        style: dict[str, Any] = {
            "color": look.colour,
            "marker": look.marker,
            "markeredgewidth": 0,
            "linestyle": "",
            "zorder": 3,
            "rasterized": len(trace.x) > _BITMAP_ABOVE,
        }
        if (trace.spread.low < trace.spread.high).any():
            main.vlines(trace.x, trace.spread.low, trace.spread.high, color=look.colour, linewidth=1)
        is_special = _of_special_kind(trace)
        main.plot(trace.x[~is_special], trace.y[~is_special], markersize=2.5 if crowded else 5, **style)
        if is_special.any():
            hollow = {**style, "markerfacecolor": "white", "markeredgewidth": 1.2}
            main.plot(trace.x[is_special], trace.y[is_special], markersize=2.5 if crowded else 5, **hollow)
        if trace.residuals is not None:
            strip.plot(trace.x, _in_percent(trace.residuals), markersize=2 if crowded else 4, **style)
    _scale_residuals(strip, [trace.residuals for trace in traces if trace.residuals is not None])


def _of_special_kind(trace: Trace) -> NDArray[np.bool_]:
    """Which points the predictor takes to lie nearer to the line of the special kind of size than to the usual one."""
    model = trace.analysis.curve
    ordinary = trace.x * JUST_OFF
    has_line = any(line.model == OTHER_KIND for line in trace.lines)
    if not (has_line and model) or (other := model.other_kind(ordinary)) is None:
        return np.zeros(len(trace.x), bool)
    own, usual, special = np.log([model.predict(trace.x), model.predict(ordinary), other])
    is_nearer: NDArray[np.bool_] = abs(own - special) < abs(own - usual)
    return is_nearer


def _in_percent(ratios: Any) -> Any:
    return 100 * (ratios - 1)


def _scale_residuals(strip: Axes, residuals: Sequence[Any]) -> None:
    """Centre the strip on zero, with room for the largest residual and for at least 1%."""
    strip.axhline(0, color=GREY, linewidth=0.8)
    percents = _in_percent(np.concatenate([np.empty(0), *residuals]))
    reach = 1.25 * np.nanmax(np.abs(percents), initial=1.0)
    # No residual is below -100%, so the lower half needs no more than that and a margin.
    strip.set_ylim(-min(reach, 100 + reach / 10), reach)
    strip.yaxis.set_major_locator(linear_locator(4))
    strip.yaxis.set_major_formatter(ticker.FuncFormatter(lambda value, _: f"{value:+g}%" if value else "0"))
    if not np.isfinite(percents).any():
        strip.set_yticks([])
        strip.text(0.5, 0.7, "nothing to compare", transform=strip.transAxes, ha="center", color=GREY, fontsize=9)


def _draw_line(axes: Axes, line: Line, look: Look, style: Any, with_markers: bool) -> None:
    """Draw a model in `style` where it was measured and dashed elsewhere, over its band."""
    extrapolated = ~line.measured
    # The dashes reach one step into the measured range, so that the two parts meet.
    dashed = extrapolated | np.roll(extrapolated, -1) | np.roll(extrapolated, 1)
    axes.plot(line.x, np.where(line.measured, line.y, np.nan), color=look.colour, lw=LINE_WIDTH, ls=style)
    axes.plot(line.x, np.where(dashed, line.y, np.nan), color=look.colour, lw=LINE_WIDTH, ls="--")
    if with_markers:  # a series without points has nothing else to tell it from others of its colour
        axes.plot(line.x, line.y, color=look.colour, marker=look.marker, markersize=4, markevery=25, lw=0)
    if line.band:
        axes.fill_between(line.x, line.band.low, line.band.high, color=look.colour, alpha=BAND_OPACITY, linewidth=0)


def _label_y_axis(axes: Axes, metric: Metric, show: str) -> None:
    if show == AS_MEASURED:
        axes.set_ylabel(metric.name)
        log_ticks(axes.yaxis, metric_ticks(metric))
    else:
        axes.set_ylabel(f"{RATES[show].work_unit}/{metric.unit}")
        log_ticks(axes.yaxis, COUNT_TICKS)


def _other_kinds_label(traces: Sequence[Trace]) -> str:
    """The kinds of size for which predictors have a curve of their own, in words."""
    descriptions = []
    for trace in traces:
        model = trace.analysis.curve
        if model and model.kinds and model.kinds.factor:
            descriptions.append(model.kinds.description)
    return f"{'; '.join(dict.fromkeys(descriptions))} (hollow)"
