"""The charts of one symbol: its timings and models, and its trend."""

from collections.abc import Sequence

import numpy as np

from perfmodels.comparison.ranking.rank import Crossover
from perfmodels.comparison.regression.trend import Step
from perfmodels.fitting import TermModel
from perfmodels.prediction.analysis import Analysis
from perfmodels.views.plots import traces
from perfmodels.views.plots.ticks import amount_label, padded, size_label
from perfmodels.views.report.chart import Chart, round_values
from perfmodels.views.text.phrases import signed

_STRIDE = 3  # of a model's steps; the rest would be under a pixel


def charts_of(analyses: Sequence[Analysis], crossovers: Sequence[Crossover]) -> list[Chart]:
    """One for each set of series that can share their axes."""
    kinds: dict[tuple[str, str | None, str], list[tuple[int, Analysis]]] = {}
    for colour, analysis in enumerate(analyses):
        series = analysis.series
        if traces.drawable(analysis):
            shape = "cost" if series.is_cost else "terms" if isinstance(analysis.model, TermModel) else "curve"
            kinds.setdefault((shape, series.size_unit, series.metric), []).append((colour, analysis))
    return [
        _curves(members, crossovers if len(kinds) == 1 else ()) if shape == "curve" else _dots(members, shape == "cost")
        for (shape, _, _), members in kinds.items()
    ]


def _curves(members: Sequence[tuple[int, Analysis]], crossovers: Sequence[Crossover]) -> Chart:
    first = members[0][1].series
    axis = next(iter(first.axes), "size")
    drawn = [(colour, traces.along(analysis, axis, {}, ["best"], 1, "time")) for colour, analysis in members]
    lines = [line for _, trace in drawn for line in trace.lines]
    chart = Chart(
        f"{first.metric} against {axis}: measurements, and the predictor with its 90% interval",
        padded([*(trace.x for _, trace in drawn), *(line.x for line in lines)]),
        padded([*(trace.y for _, trace in drawn), *(line.y for line in lines)]),
        f"size ({first.size_unit})" if axis == "size" else axis,
    )
    for crossover in crossovers:
        chart.upright(crossover.size, crossover.low, crossover.high)
    for colour, trace in drawn:
        for line in trace.lines:
            keep = np.isin(line.x, [*line.x[::_STRIDE], line.x[-1], *trace.x[:: len(trace.x) // 50 + 1]])
            if line.band:
                chart.band(line.x[keep], line.band[0][keep], line.band[1][keep], colour)
            chart.line(line.x[keep], line.y[keep], colour)
        chart.dots(trace.x, trace.y, colour)
        chart.legend.append((colour, trace.analysis.name))
    label = size_label(first.size_unit, axis)
    chart.label_x(round_values(chart.x_limits, label, 6), label)
    chart.label_y(amount_label(first.metric))
    return chart


def _dots(members: Sequence[tuple[int, Analysis]], costs: bool) -> Chart:
    drawn = [(colour, traces.dots(analysis)) for colour, analysis in members]
    metric = members[0][1].series.metric
    limits, label = padded([trace.y for _, trace in drawn]), amount_label(metric)
    if costs:
        chart = Chart(f"{metric}, which has no size", (-0.5, len(drawn) - 0.5), limits, "", 170, log_x=False)
    else:
        limits = padded([values for _, trace in drawn for values in (trace.x, trace.y)])
        chart = Chart(f"measured against predicted {metric}", limits, limits, f"predicted {metric}")
        chart.line(np.array(limits), np.array(limits), 0, "rule")
        chart.label_x(round_values(limits, label, 5), label)
    for place, (colour, trace) in enumerate(drawn):
        chart.dots(np.full(len(trace.y), float(place)) if costs else trace.x, trace.y, colour)
        chart.legend.append((colour, trace.analysis.name))
    chart.label_y(label)
    return chart


def trend_chart(steps: Sequence[Step], names: Sequence[str]) -> Chart:
    ratios = np.array([[step.ratios.get(name, np.nan) for step in steps] for name in names])
    low, high = min(np.nanmin(ratios), 0.97), max(np.nanmax(ratios), 1.03)
    margin = (high / low) ** 0.08
    title = "each revision's time against the current one's"
    chart = Chart(title, (0.6, len(steps) + 0.4), (low / margin, high * margin), "revision, oldest first", 170, False)
    x = np.arange(1.0, len(steps) + 1)
    chart.line(np.array(chart.x_limits), np.ones(2), 0, "rule")
    for colour, (name, row) in enumerate(zip(names, ratios, strict=True)):
        chart.line(x, row, colour)
        chart.dots(x, row, colour)
        chart.legend.append((colour, name))
    chart.label_x(x[:: len(x) // 11 + 1].tolist(), "{:.0f}".format)
    chart.label_y(lambda ratio: signed(ratio - 1).replace(".0%", "%"))
    return chart
