"""The charts of one symbol: its timings and models, and its trend."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from perfmodels.comparison.ranking.crossovers import Crossover
from perfmodels.comparison.regression.change import Change
from perfmodels.comparison.regression.trend import Trend
from perfmodels.measurements.metrics import metric_named
from perfmodels.prediction.analysis import Analysis
from perfmodels.prediction.explaining import Explanation
from perfmodels.views.plots import traces
from perfmodels.views.plots.ticks import CHANGE_TICKS, Ticks, metric_ticks, padded, size_ticks, size_title
from perfmodels.views.report.chart import LOW_HEIGHT, Chart, round_values

# A line keeps only some of its points, since the rest would be under a pixel.
_MODEL_STRIDE = 3
_MOST_MEASURED_POINTS = 50

_LEAST_TREND = (0.97, 1.03)  # the y axis spans this at least, or noise would look like a trend
_LEAST_SHARE = 0.01
_TREND_MARGIN = 0.08  # at each end of that axis, as a share of its span
_MOST_TREND_TICKS = 5
_LONGEST_TICK = 8  # characters

_Shape = Literal["cost", "terms", "curve"]


class _Coloured(NamedTuple):
    colour: int
    analysis: Analysis


def charts_of(analyses: Sequence[Analysis], crossovers: Sequence[Crossover]) -> list[Chart]:
    """One for each set of series that can share their axes."""
    groups: dict[tuple[_Shape, str | None, str], list[_Coloured]] = {}
    for colour, analysis in enumerate(analyses):
        if traces.drawable(analysis):
            key = _shape(analysis), analysis.series.size_unit, analysis.series.metric
            groups.setdefault(key, []).append(_Coloured(colour, analysis))
    charts = []
    for (shape, _, _), members in groups.items():
        if shape == "cost":
            charts.append(_costs(members))
        elif shape == "terms":
            charts.append(_measured_against_predicted(members))
        else:
            charts.append(_curves(members, crossovers if len(groups) == 1 else ()))
    return charts


def _shape(analysis: Analysis) -> _Shape:
    if analysis.series.is_cost:
        return "cost"
    return "terms" if analysis.surface else "curve"


def _curves(members: Sequence[_Coloured], crossovers: Sequence[Crossover]) -> Chart:
    first = members[0].analysis.series
    axis = next(iter(first.axes), "size")
    drawn = {colour: traces.along(analysis, axis) for colour, analysis in members}
    lines = [line for trace in drawn.values() for line in trace.lines]
    chart = Chart(
        title=f"{first.metric} against {axis}: measurements, and the predictor with its 90% interval",
        x_limits=padded([*(trace.x for trace in drawn.values()), *(line.x for line in lines)]),
        y_limits=padded([*(trace.y for trace in drawn.values()), *(line.y for line in lines)]),
        x_title=size_title(first.size_unit, axis),
    )
    for crossover in crossovers:
        chart.upright(crossover.size, crossover.low, crossover.high)
    for colour, trace in drawn.items():
        measured = trace.x[:: len(trace.x) // _MOST_MEASURED_POINTS + 1]
        for line in trace.lines:
            keep = np.isin(line.x, [*line.x[::_MODEL_STRIDE], line.x[-1], *measured])
            if line.band:
                low, high = line.band
                chart.band(line.x[keep], low[keep], high[keep], colour)
            chart.line(line.x[keep], line.y[keep], colour)
        chart.dots(trace.x, trace.y, colour)
        chart.legend.append((colour, trace.analysis.name))
    ticks = size_ticks(first.size_unit, axis)
    chart.label_x(round_values(chart.x_limits, ticks, most=6), ticks.label)
    chart.label_y(metric_ticks(metric_named(first.metric)))
    return chart


def _costs(members: Sequence[_Coloured]) -> Chart:
    """Series without a size, side by side."""
    metric = metric_named(members[0].analysis.series.metric)
    drawn = {colour: traces.dots(analysis) for colour, analysis in members}
    chart = Chart(
        title=f"{metric.name}, which has no size",
        x_limits=(-0.5, len(drawn) - 0.5),
        y_limits=padded([trace.y for trace in drawn.values()]),
        x_title="",
        height=LOW_HEIGHT,
        log_x=False,
    )
    for position, (colour, trace) in enumerate(drawn.items()):
        chart.dots(np.full(len(trace.y), float(position)), trace.y, colour)
        chart.legend.append((colour, trace.analysis.name))
    chart.label_y(metric_ticks(metric))
    return chart


def _measured_against_predicted(members: Sequence[_Coloured]) -> Chart:
    metric = metric_named(members[0].analysis.series.metric)
    drawn = {colour: traces.dots(analysis) for colour, analysis in members}
    limits = padded([values for trace in drawn.values() for values in (trace.x, trace.y)])
    chart = Chart(
        title=f"measured against predicted {metric.name}",
        x_limits=limits,
        y_limits=limits,
        x_title=f"predicted {metric.name}",
    )
    chart.rule(np.array(limits), np.array(limits))
    for colour, trace in drawn.items():
        chart.dots(trace.x, trace.y, colour)
        chart.legend.append((colour, trace.analysis.name))
    ticks = metric_ticks(metric)
    chart.label_x(round_values(limits, ticks, most=5), ticks.label)
    chart.label_y(ticks)
    return chart


def change_chart(change: Change) -> Chart:
    """The baseline and the current revision, at the sizes that were compared."""
    sizes, old, new = np.array([(point.size, point.old, point.new) for point in change.sizes], dtype=float).T
    chart = Chart(
        title=f"{change.metric} on {change.name}, in the baseline and now",
        x_limits=padded([sizes]),
        y_limits=padded([old, new]),
        x_title=size_title(change.size_unit, "size"),
    )
    for colour, (name, amounts) in enumerate((("baseline", old), ("now", new))):
        chart.line(sizes, amounts, colour)
        chart.dots(sizes, amounts, colour)
        chart.legend.append((colour, name))
    ticks = size_ticks(change.size_unit, "size")
    chart.label_x(round_values(chart.x_limits, ticks, most=6), ticks.label)
    chart.label_y(metric_ticks(metric_named(change.metric)))
    return chart


def trend_chart(trend: Trend, colour: int) -> Chart:
    """Each revision with its error bar, and a rule before each change."""
    points = trend.points
    ratios, lows, highs = np.array([(one.ratio, one.low or one.ratio, one.high or one.ratio) for one in points]).T
    low, high = min(lows.min(), _LEAST_TREND[0]), max(highs.max(), _LEAST_TREND[1])
    margin = (high / low) ** _TREND_MARGIN
    chart = Chart(
        title=f"each revision's {trend.metric} against the first one's, with its 95% interval",
        x_limits=(-0.5, len(points) - 0.5),
        y_limits=(low / margin, high * margin),
        x_title="commit or label, oldest first",
        height=LOW_HEIGHT,
        log_x=False,
    )
    numbers = np.arange(len(points), dtype=float)
    chart.rule(np.array(chart.x_limits), np.ones(2))
    changed = {change.revision for change in trend.changes}
    for number, point in enumerate(points):
        chart.line(np.full(2, number), np.array([lows[number], highs[number]]), colour)
        if point.revision in changed:
            chart.rule(np.full(2, number - 0.5), np.array(chart.y_limits))
    chart.dots(numbers, ratios, colour)
    chart.legend.append((colour, trend.name))
    labelled = numbers[:: math.ceil(len(numbers) / _MOST_TREND_TICKS)].tolist()
    chart.label_x(labelled, lambda number: points[int(number)].title[:_LONGEST_TICK])
    chart.label_y(CHANGE_TICKS)
    return chart


def shares_chart(result: Explanation) -> Chart:
    """Each main part's share of the time, with its interval."""
    sizes = result.sizes
    limits = float(sizes[0]), float(sizes[-1])
    chart = Chart(title="each part's share of the time", x_limits=limits, y_limits=(_LEAST_SHARE, 1.1), x_title="n")
    for colour, row in enumerate(result.rows_to_draw):
        share, low, high = result.curves[row].clip(_LEAST_SHARE)
        chart.band(sizes, low, high, colour)
        chart.line(sizes, share, colour)
        chart.legend.append((colour, result.parts[row].function))
    ticks = size_ticks("n", "size")
    chart.label_x(round_values(limits, ticks, most=5), ticks.label)
    chart.label_y(Ticks("{:.0%}".format))
    return chart
