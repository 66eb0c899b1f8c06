"""Drawing the changes from a baseline, as ratios of new to old on a logarithmic axis."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from perfmodels.comparison.regression.change import Change, Estimate
from perfmodels.comparison.regression.gate import Changes
from perfmodels.errors import DataError
from perfmodels.measurements.entries import Floats
from perfmodels.views.plots.figure import (
    BAND_OPACITY,
    LINE_WIDTH,
    LegendItem,
    Safe,
    add_legend,
    label_size_axis,
    limits_of_rows,
    linear_locator,
    log_ticks,
    series_item,
    wrapped,
)
from perfmodels.views.plots.palette import BLUE, GREEN, GREY, VERMILION, nth_look
from perfmodels.views.plots.ticks import CHANGE_TICKS, Limits, padded

_MOST_CURVES = 4  # more series than this get a row each instead
_MOST_ROWS = 36
_DIRECTION_COLOURS = {"slower": VERMILION, "mixed": VERMILION, "faster": GREEN}
_ALWAYS_SHOWN = (0.95, 1.07)  # ratios that the axis includes, however small the changes are
_MARGIN = 0.06  # at each end of the axis, as a share of its span
_LINEAR_TICKS_BELOW = 4  # the ratio of the axis' two ends
_EXTREME_RATIO = 1e9  # keeps an unbounded interval's ends finite and above zero


class _Ratios(NamedTuple):
    """New over old for several estimates, with the ends of their intervals."""

    middle: Floats
    low: Floats
    high: Floats


def names_in(result: Changes) -> list[str]:
    """The user's texts that may be drawn, for which there must be fonts."""
    return [f"{change.symbol} {change.name} {change.size_unit}" for change in result.changes]


def draw(figure: Figure, result: Changes, safe: Safe) -> None:
    """Draw a few series as curves along their size, and many as a row each."""
    changes = result.changes
    if not changes:
        raise DataError("Nothing could be compared, so there is nothing to draw.")
    axes = figure.subplots()
    if _fit_one_size_axis(changes):
        legend = _draw_curves(axes, changes, safe)
        legend += _draw_reference_lines(axes.axhline, result.fail_above)
        _label_change_axis(axes.yaxis, changes)
    else:
        figure.set_figheight(1.6 + 0.27 * min(len(changes), _MOST_ROWS))
        _draw_rows(axes, changes, safe)
        legend = _draw_reference_lines(axes.axvline, result.fail_above)
        _label_change_axis(axes.xaxis, changes)
    if legend:
        add_legend(figure, legend)


def _fit_one_size_axis(changes: Sequence[Change]) -> bool:
    """Whether the series are few, depend on a size of the same unit alone, and include one with several sizes."""
    if len(changes) > _MOST_CURVES or len({change.size_unit for change in changes}) > 1:
        return False
    first_points = [change.sizes[0] for change in changes]
    size_alone = all(point.size and not point.params for point in first_points)
    return size_alone and any(len(change.sizes) > 1 for change in changes)


def _draw_curves(axes: Axes, changes: Sequence[Change], safe: Safe) -> list[LegendItem]:
    """Draw each series' change at each size, with a marker where both sides were measured."""
    legend = []
    for index, change in enumerate(changes):
        look = nth_look(index)
        ratios = _ratios(change.sizes)
        sizes = np.array([point.size for point in change.sizes], dtype=float)
        measured = [not point.modelled for point in change.sizes]
        axes.fill_between(sizes, ratios.low, ratios.high, color=look.colour, alpha=BAND_OPACITY, linewidth=0)
        axes.plot(
            sizes, ratios.middle, color=look.colour, marker=look.marker, markersize=4, markevery=measured, lw=LINE_WIDTH
        )
        legend.append(series_item(look, safe(f"{change.symbol} on {change.name}")))
    points = [point for change in changes for point in change.sizes]
    size_limits = padded([[point.size for point in points]])
    axes.set(xscale="log", yscale="log", xlim=size_limits, ylim=_ratio_limits(_ratios(points)))
    label_size_axis(axes, changes[0].size_unit, "size", safe)
    return legend


def _draw_rows(axes: Axes, changes: Sequence[Change], safe: Safe) -> None:
    """Draw the worst change of each series as a dot with its interval."""
    shown = changes[:_MOST_ROWS]
    rows = range(len(shown))
    ratios = _ratios([change.worst for change in shown])
    colours = [_DIRECTION_COLOURS.get(change.direction, BLUE) for change in shown]
    axes.hlines(rows, ratios.low, ratios.high, colors=colours)
    axes.scatter(ratios.middle, rows, c=colours, s=22, zorder=3)
    labels = [wrapped(safe(_row_label(change)), width=56, lines=2) for change in shown]
    axes.set_yticks(rows, labels, fontsize=8)
    axes.set(xscale="log", xlim=_ratio_limits(ratios), ylim=limits_of_rows(len(shown)))
    if len(shown) < len(changes):
        axes.set_title(f"The first {len(shown)} of {len(changes):,} series, worst first", fontsize=9)


def _row_label(change: Change) -> str:
    # A test's file would crowd out what tells the rows apart.
    label = f"{change.symbol.partition('.py::')[2] or change.symbol} on {change.name}"
    return label if change.worst is change.overall else f"{label} (at worst)"


def _draw_reference_lines(draw_line: Callable[..., Line2D], fail_above: float | None) -> list[LegendItem]:
    """Draw a line at no change, and one at the threshold if there is one."""
    draw_line(1, color=GREY, lw=0.8)
    if fail_above is None:
        return []
    threshold = draw_line(1 + fail_above, color=GREY, lw=1, ls="--")
    return [LegendItem(threshold, f"threshold, {100 * fail_above:g}%")]


def _label_change_axis(axis: Axis, changes: Sequence[Change]) -> None:
    low, high = axis.get_view_interval()
    log_ticks(axis, CHANGE_TICKS)
    if high / low < _LINEAR_TICKS_BELOW:
        axis.set_major_locator(linear_locator(7))
        axis.set_minor_locator(ticker.NullLocator())
    metrics = dict.fromkeys(change.metric for change in changes)
    axis.set_label_text(f"change of {' or '.join(metrics)}, with its 95% interval")


def _ratios(estimates: Sequence[Estimate]) -> _Ratios:
    """The estimates as ratios. An interval that is unknown shrinks to its estimate."""
    table = 1 + np.array([[estimate.change, estimate.low, estimate.high] for estimate in estimates], dtype=float)
    middles = table[:, :1]
    table = np.where(np.isnan(table), middles, table.clip(1 / _EXTREME_RATIO, _EXTREME_RATIO))
    return _Ratios(*table.T)


def _ratio_limits(ratios: _Ratios) -> Limits:
    """Limits that hold every estimate, and as much of the intervals as leaves the estimates readable."""
    estimates = np.log([*ratios.middle, *_ALWAYS_SHOWN])
    ends = np.log([*ratios.low, *ratios.high])
    lowest, highest = estimates.min(), estimates.max()
    # The intervals may add the span of the estimates on either side, and no more.
    span = highest - lowest
    low = np.clip(ends.min(), lowest - span, lowest)
    high = np.clip(ends.max(), highest, highest + span)
    margin = _MARGIN * (high - low)
    return float(np.exp(low - margin)), float(np.exp(high + margin))
