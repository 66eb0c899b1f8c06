"""Drawing a comparison of hosts: a panel for each kind of device, with each one's ratio to the typical."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from perfmodels.comparison.hosts.fleet import Fleet, Group, Member
from perfmodels.measurements.entries import Floats
from perfmodels.measurements.metrics import metric_named
from perfmodels.views.plots.figure import (
    LINE_WIDTH,
    LegendItem,
    Safe,
    add_side_legend,
    label_size_axis,
    log_ticks,
    wrapped,
)
from perfmodels.views.plots.palette import GREY, VERMILION, nth_look
from perfmodels.views.plots.ticks import FACTOR_TICKS, metric_ticks, padded
from perfmodels.views.text import fleet as fleet_text

_MOST_PANELS = 6
_MOST_NAMED = 7  # outliers with a colour of their own, which is every colour but the first
_MOST_WITH_MARKERS = 20  # unnamed hosts
_BITMAP_ABOVE = 100  # unnamed hosts; an SVG or a PDF would otherwise hold a shape for each


def names_in(fleet: Fleet) -> list[str]:
    """The user's texts that may be drawn, for which there must be fonts."""
    names = []
    for group in fleet.groups:
        names.append(f"{group.name} {group.device} {group.size_unit}")
        names += [member.host for member in group.members]
    return names


def draw(figure: Figure, fleet: Fleet, safe: Safe) -> None:
    """Draw a panel for each group, starting with those that have outliers."""
    groups = sorted(fleet.groups, key=lambda group: not _outliers(group))[:_MOST_PANELS]
    panel_height = 4 if len(groups) == 1 else 2.8  # inches
    figure.set_figheight(0.6 + panel_height * len(groups))
    panels = figure.subplots(len(groups), 1, squeeze=False)[:, 0]
    for axes, group in zip(panels, groups, strict=True):
        _draw_group(axes, group, safe)


def _draw_group(axes: Axes, group: Group, safe: Safe) -> None:
    along_size = group.axes == ("size",) and len(group.points) > 1
    x = np.array([size for (size,) in group.points] if along_size else group.typical)
    legend = _draw_members(axes, x, group, safe)

    ratios = [_ratios(member, group) for member in group.members]
    axes.set(xscale="log", yscale="log", xlim=padded([x]), ylim=padded(ratios))
    axes.set_title(wrapped(safe(fleet_text.group_title(group)), width=70, lines=2), fontsize=9)
    axes.set_ylabel(f"{group.metric} / typical")
    log_ticks(axes.yaxis, FACTOR_TICKS)
    if along_size:
        label_size_axis(axes, group.size_unit, "size", safe)
    else:
        axes.set_xlabel(f"typical {group.metric}")
        log_ticks(axes.xaxis, metric_ticks(metric_named(group.metric)))
    add_side_legend(axes, legend)


def _draw_members(axes: Axes, x: Floats, group: Group, safe: Safe) -> list[LegendItem]:
    """Draw the worst outliers by name. Typical hosts are grey and unnamed, so that a thousand read like three."""
    outliers = _outliers(group)
    legend = []
    for index, member in enumerate(outliers[:_MOST_NAMED], start=1):
        look = nth_look(index)
        ratios = _ratios(member, group)
        (line,) = axes.plot(x, ratios, color=look.colour, marker=look.marker, markersize=4, lw=LINE_WIDTH, zorder=3)
        legend.append(LegendItem(line, wrapped(safe(fleet_text.name_of(member, group)), width=24, lines=2)))

    other_outliers = [_ratios(member, group) for member in outliers[_MOST_NAMED:]]
    if other_outliers:
        legend.append(_draw_unnamed(axes, x, other_outliers, VERMILION, "more that stand apart"))
    typical = [_ratios(member, group) for member in group.members if not member.apart]
    if typical:
        legend.append(_draw_unnamed(axes, x, typical, GREY, "typical"))
    return legend


def _draw_unnamed(axes: Axes, x: Floats, ratios: Sequence[Floats], colour: str, label: str) -> LegendItem:
    """Draw many hosts in one colour. The more there are, the fainter each is."""
    count = len(ratios)
    opacity = max(0.04, min(0.6, 6 / count))
    lines = [np.column_stack([x, y]) for y in ratios]
    axes.add_collection(LineCollection(lines, colors=colour, alpha=opacity, lw=1, rasterized=count > _BITMAP_ABOVE))
    too_short_to_see = len(x) < 3
    if too_short_to_see or count <= _MOST_WITH_MARKERS:
        points = np.concatenate(lines)
        axes.plot(points[:, 0], points[:, 1], color=colour, alpha=opacity, marker="o", markersize=3, lw=0)
    return LegendItem(Line2D([], [], color=colour, alpha=0.6, lw=1), f"{count:,} {label}")


def _outliers(group: Group) -> list[Member]:
    """The members that stand apart, the furthest first, whether they are slower or faster."""
    apart = [member for member in group.members if member.apart]
    return sorted(apart, key=lambda member: -abs(np.log(member.ratio_there or member.ratio)))


def _ratios(member: Member, group: Group) -> Floats:
    """The member's amount over the typical one at each point, and NaN where it was not measured."""
    ratios: Floats = np.array(member.times, dtype=float) / np.array(group.typical)
    return ratios
