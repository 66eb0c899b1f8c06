"""What perfmodel-plot draws."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from perfmodels.common.text import listed
from perfmodels.errors import DataError
from perfmodels.fitting import LEVEL, Predictor, TermModel
from perfmodels.model import architectures
from perfmodels.model.history import History
from perfmodels.prediction.analysis import Analysis, Invalid, analyse
from perfmodels.views.plots import traces
from perfmodels.views.plots.figure import GREY, MARKERS, Legend, Look, add_legend, encoded, log_ticks, styled, wrapped
from perfmodels.views.plots.ticks import COLOURS, amount_label, count_label, padded, size_label, time_label
from perfmodels.views.plots.traces import Trace

_MODEL_NAMES = {
    "best": "predictor",
    "power": "alpha·size^beta",
    "offset_power": "a·size^b + c",
    "stored": "StarPU's model",
}
_FURTHER_STYLES: list[Any] = ["-", ":", "-.", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 2))]
_RATES = {"flops": "GFLOP/s", "bandwidth": "GB/s"}


@dataclass(frozen=True, kw_only=True)
class PlotOptions:
    show: str = "time"
    models: Sequence[str] | None = None
    """By default the predictor, and the source's own model where it has one."""
    extend: float = 1.0
    along: str | None = None
    at: Mapping[str, float] = field(default_factory=dict)
    terms: str | None = None
    title: str | None = None


def picture(histories: Sequence[History], format: str, options: PlotOptions, warn: Callable[[str], None]) -> bytes:
    analyses = [analysis for history in histories for analysis in analyse(history, options.terms)]
    for analysis in analyses:
        for warning in _cautions(analysis, options.models):
            warn(f"{analysis.symbol} on {analysis.name}: {warning}")
    hosts = list(dict.fromkeys(history.host for history in histories))
    title = options.title or f"{listed(dict.fromkeys(a.symbol for a in analyses))} on {listed(hosts)}"
    units = [series.axis_name(axis) for history in histories for series in history.series for axis in series.axes]
    with styled([title, *units, *(text for a in analyses for text in (a.symbol, a.name))]) as safe:
        return encoded(draw(list(filter(traces.drawable, analyses)), title, options, safe), format)


def _cautions(analysis: Analysis, asked: Sequence[str] | None) -> list[str]:
    if not analysis.series.entries:
        return [*analysis.brief_warnings, *["It has no samples to draw."] * (not traces.drawable(analysis))]
    wanted = ["best"] if asked is None else asked
    models = [analysis.chosen(which) for which in wanted]
    missing = [f"No curve is drawn. {m.reason}" for m in models if isinstance(m, Invalid) and analysis.series.axes]
    return [*missing, *analysis.brief_warnings]


def draw(analyses: Sequence[Analysis], title: str, options: PlotOptions, safe: Callable[[str], str] = str) -> Figure:
    if not analyses:
        raise DataError("There is nothing to plot: no entry has a size and a time above zero.")
    meant = analyses[0].series.axis_key
    options = replace(
        options, along=options.along and meant(options.along), at={meant(n): v for n, v in options.at.items()}
    )
    kinds = {_kind(analysis, options) for analysis in analyses}
    if len(kinds) > 1:
        raise DataError(f"These cannot share an axis ({listed(sorted(kinds))}). Plot them apart.")
    figure = Figure(figsize=(7, 4.9), layout="constrained")
    first = analyses[0].series
    axis = options.along or _free_axis(analyses[0], options)
    if axis is None and options.show != "time":
        raise DataError("A rate is drawn along a size or a parameter. Use --show time, or name one with --along.")
    if first.is_cost:
        top = _draw_costs(figure, [traces.dots(analysis) for analysis in analyses], safe)
    else:
        top, strip = figure.subplots(2, 1, sharex=True, height_ratios=[4, 1.1])
        if axis is None:
            drawn = [traces.dots(analysis) for analysis in analyses]
            key = _draw_agreement(top, strip, drawn)
        else:
            models = ["best", "stored"] if options.models is None else options.models
            drawn = [traces.along(a, axis, options.at, models, options.extend, options.show) for a in analyses]
            key = _draw_curves(top, strip, drawn, options.show)
            log_ticks(strip.xaxis, size_label(first.size_unit, axis))
            strip.set_xlabel(safe(f"size ({first.size_unit})" if axis == "size" else axis))
        series: Legend = [
            (Line2D([], [], color=look.colour, marker=look.marker, markersize=5, linestyle=""), safe(label))
            for label, look in zip(_labels(drawn), _looks(drawn), strict=True)
        ]
        add_legend(figure, [*series, *key])
    top.set_title(wrapped(safe(title), 70, 3), fontsize=11)
    return figure


def _kind(analysis: Analysis, options: PlotOptions) -> str:
    axis = options.along or _free_axis(analysis, options)
    if axis is None:
        return "several parameters" if analysis.series.axes else "no size"
    return f"size in {analysis.series.size_unit}" if axis == "size" else f"the parameter {axis}"


def _free_axis(analysis: Analysis, options: PlotOptions) -> str | None:
    series = analysis.series
    free = [name for name in series.varying if name not in options.at]
    if series.is_curve or (series.size_unit and not series.usable.any()):
        return "size"
    return free[0] if len(free) == 1 else next(iter(series.axes), None) if isinstance(analysis.model, Invalid) else None


def _labels(drawn: Sequence[Trace]) -> list[str]:
    several = len({trace.analysis.symbol for trace in drawn}) > 1
    names = [f"{t.analysis.symbol} on {t.analysis.name}" if several else t.analysis.name for t in drawn]
    labels = []
    for name, trace in zip(names, drawn, strict=True):
        run = trace.analysis.series.runs[-1:]
        origin = f" [{run[0].host}, {run[0].label or run[0].revision}]" if run and names.count(name) > 1 else ""
        labels.append(f"{name}{origin}{', ' if trace.note else ''}{trace.note}")
    return labels


def _looks(drawn: Sequence[Trace]) -> list[Look]:
    """A colour for each architecture; with only one, for each series. Markers differ too, for print in grey."""
    archs = sorted({trace.analysis.series.arch for trace in drawn}, key=architectures.order)
    colours = [archs.index(t.analysis.series.arch) if len(archs) > 1 else i for i, t in enumerate(drawn)]
    return [Look(COLOURS[c % len(COLOURS)], MARKERS[i % len(MARKERS)]) for i, c in enumerate(colours)]


def _draw_points(top: Axes, strip: Axes, drawn: Sequence[Trace]) -> None:
    top.set(xscale="log", yscale="log")
    top.set_autoscale_on(False)  # the callers set the limits
    strip.set_autoscale_on(False)
    for trace, look in zip(drawn, _looks(drawn), strict=True):
        crowded = len(trace.x) > 150
        style: dict[str, Any] = {"color": look.colour, "marker": look.marker, "linestyle": "", "zorder": 3}
        style |= {"markeredgewidth": 0, "rasterized": len(trace.x) > 5000}
        if (trace.spread[0] < trace.spread[1]).any():
            top.vlines(trace.x, *trace.spread, color=look.colour, linewidth=1)
        top.plot(trace.x, trace.y, markersize=2.5 if crowded else 5, **style)
        if trace.residuals is not None:
            strip.plot(trace.x, 100 * (trace.residuals - 1), markersize=2 if crowded else 4, **style)
    strip.axhline(0, color=GREY, linewidth=0.8)
    misses = np.concatenate([[1.0], *(t.residuals for t in drawn if t.residuals is not None)])
    low, high = 100 * (np.nanmin(misses) - 1), 100 * (np.nanmax(misses) - 1)
    reach = 1.25 * max(-low, high, 1.0)
    strip.set_ylim(-min(reach, 100 + reach / 10), reach)
    strip.yaxis.set_major_locator(ticker.MaxNLocator(4, steps=[1, 2, 5, 10]))
    strip.yaxis.set_major_formatter(ticker.FuncFormatter(lambda value, _: f"{value:+g}%" if value else "0"))
    if np.isfinite(misses).sum() == 1:
        strip.set_yticks([])
        strip.text(0.5, 0.7, "nothing to compare", transform=strip.transAxes, ha="center", color=GREY, fontsize=9)


def _draw_curves(top: Axes, strip: Axes, drawn: Sequence[Trace], show: str) -> Legend:
    _draw_points(top, strip, drawn)
    lines = [(line, look) for trace, look in zip(drawn, _looks(drawn), strict=True) for line in trace.lines]
    shown = dict.fromkeys(line.model for line, _ in lines)
    styles = dict(zip(shown, _FURTHER_STYLES, strict=False))
    for line, look in lines:
        # The dashes start at the last measured step, so that the two parts meet.
        outside = ~line.measured | np.roll(~line.measured, -1) | np.roll(~line.measured, 1)
        top.plot(line.x, np.where(line.measured, line.y, np.nan), color=look.colour, lw=1.3, ls=styles[line.model])
        top.plot(line.x, np.where(outside, line.y, np.nan), color=look.colour, lw=1.3, ls="--")
        if line.alone:  # with no points, only markers tell one colour's lines apart
            top.plot(line.x, line.y, color=look.colour, marker=look.marker, markersize=4, markevery=25, lw=0)
        if line.band:
            top.fill_between(line.x, *line.band, color=look.colour, alpha=0.16, linewidth=0)
    top.set_xlim(padded([*(trace.x for trace in drawn), *(line.x for line, _ in lines)]))
    bands = [end for line, _ in lines for end in line.band or ()]
    top.set_ylim(padded([*(end for trace in drawn for end in trace.spread), *(line.y for line, _ in lines), *bands]))
    energy = drawn[0].analysis.series.metric == "energy"
    top.set_ylabel(
        _RATES.get(show, "time").replace("/s", "/J").replace("time", "energy") if energy else _RATES.get(show, "time")
    )
    log_ticks(top.yaxis, count_label if show != "time" else amount_label(drawn[0].analysis.series.metric))
    predictor = lines and lines[0][0].model == "best" and not isinstance(drawn[0].analysis.model, TermModel)
    strip.set_ylabel("residual\n(held out)" if predictor else "residual")
    models = [trace.analysis.model for trace in drawn]
    kinds = [m.kinds.description for m in models if isinstance(m, Predictor) and m.kinds and m.kinds.factor]
    names = {**_MODEL_NAMES, "kind": "; ".join(dict.fromkeys(kinds))}
    key: Legend = [(Line2D([], [], color=GREY, lw=1.3, ls=styles[model]), names[model]) for model in shown]
    if bands:
        key.append((Patch(color=GREY, alpha=0.2, linewidth=0), f"{LEVEL:.0%} interval"))
    if not all(line.measured.all() for line, _ in lines):
        key.append((Line2D([], [], color=GREY, lw=1.3, ls="--"), "extrapolated"))
    return key


def _draw_agreement(top: Axes, strip: Axes, drawn: Sequence[Trace]) -> Legend:
    _draw_points(top, strip, drawn)
    limits = padded([values for trace in drawn for values in (trace.x, *trace.spread)])
    (diagonal,) = top.plot(limits, limits, color=GREY, linewidth=0.8)
    metric = drawn[0].analysis.series.metric
    top.set(xlim=limits, ylim=limits, ylabel=f"measured {metric}")
    strip.set(xlabel=f"predicted {metric}", ylabel="residual")
    for axis in (top.yaxis, strip.xaxis):
        log_ticks(axis, amount_label(metric))
    return [(diagonal, "measured = predicted")]


def _draw_costs(figure: Figure, drawn: Sequence[Trace], safe: Callable[[str], str]) -> Axes:
    """Costs that have no size: one row each."""
    figure.set_figheight(1.4 + 0.35 * len(drawn))
    axes = figure.subplots()
    axes.set(xscale="log", xlabel="time", ylim=(len(drawn) - 0.5, -0.5))
    for row, (trace, look) in enumerate(zip(drawn, _looks(drawn), strict=True)):
        rows = np.full(len(trace.y), row)
        axes.hlines(rows, *trace.spread, color=look.colour)
        axes.plot(trace.y, rows, color=look.colour, marker=look.marker, linestyle="")
    axes.set_yticks(range(len(drawn)), [wrapped(safe(label), 36, 2) for label in _labels(drawn)])
    axes.set_xlim(padded([end for trace in drawn for end in trace.spread]))
    log_ticks(axes.xaxis, time_label)
    return axes
