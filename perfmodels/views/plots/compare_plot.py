"""What perfmodel-compare -o draws."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from perfmodels.comparison.hosts.fleet import Fleet, Group
from perfmodels.comparison.ranking.rank import Ranking
from perfmodels.comparison.regression.change import Change
from perfmodels.comparison.regression.gate import Changes
from perfmodels.errors import DataError
from perfmodels.fitting import LEVEL
from perfmodels.views.plots.figure import GREY, Legend, add_legend, encoded, log_ticks, nth_look, styled, wrapped
from perfmodels.views.plots.ticks import amount_label, padded, size_label
from perfmodels.views.text import fleet as fleet_view
from perfmodels.views.text import ranking as ranking_view
from perfmodels.views.text.phrases import point_cells, signed

Safe = Callable[[str], str]

_MOST_SERIES = 36
_MOST_NAMED = 7
_MOST_PANELS = 6


def picture(result: Ranking | Changes | Fleet, format: str) -> bytes:
    if isinstance(result, Ranking):
        title, names = ranking_view.title(result), [*result.names, result.size_unit or "", *result.rows[0].params]
    elif isinstance(result, Changes):
        title, names = f"Change from {result.baseline}", [f"{c.symbol} {c.name} {c.size_unit}" for c in result.changes]
    else:
        title = fleet_view.title(result)
        names = [f"{g.name} {g.device} {g.size_unit} {m.host}" for g in result.groups for m in g.members]
    with styled([title, *names]) as safe:
        figure = Figure(figsize=(7, 5), layout="constrained")
        if isinstance(result, Ranking):
            (_curves if result.axis else _dots)(figure, result, safe)
        elif isinstance(result, Changes):
            _changes(figure, result, safe)
        else:
            _fleet(figure, result, safe)
        figure.suptitle(wrapped(safe(title), 70, 3), fontsize=11)
        return encoded(figure, format)


def _key(index: int) -> Line2D:
    look = nth_look(index)
    return Line2D([], [], color=look.colour, marker=look.marker, markersize=5, lw=1.3)


def _size_axis(axes: Axes, unit: str | None, axis: str, safe: Safe) -> None:
    log_ticks(axes.xaxis, size_label(unit, axis))
    axes.set_xlabel(safe(f"size ({unit})" if axis == "size" else axis))


def _curves(figure: Figure, ranking: Ranking, safe: Safe) -> None:
    top, below = figure.subplots(2, 1, sharex=True, height_ratios=[3, 1.5])
    axis, rivals = str(ranking.axis), ranking.contenders
    rows = np.array([row.params.get(axis, row.size) for row in ranking.rows], dtype=float)
    x = np.unique([*np.geomspace(rows.min(), rows.max(), 300), *rows])
    points = ranking.along(x)
    values = [rival.at(points) for rival in rivals]
    reference = next(index for index, one in enumerate(values) if np.isfinite(one.time).all())
    speedups = [values[reference].time / one.time for one in values]
    for index, rival in enumerate(rivals):
        look, outside, measured = nth_look(index), rival.outside(points), rival.rows(points) >= 0
        dashed = np.convolve(outside, [1, 1, 1], "same") > 0
        for axes, y in ((top, values[index].time), (below, speedups[index])):
            axes.plot(x, np.where(outside, np.nan, y), color=look.colour, lw=1.3)
            axes.plot(x, np.where(dashed, y, np.nan), color=look.colour, lw=1.3, ls="--")
            axes.plot(x[measured], y[measured], color=look.colour, marker=look.marker, markersize=4, lw=0)
        top.fill_between(x, values[index].low, values[index].high, color=look.colour, alpha=0.14, linewidth=0)
    for crossover in ranking.crossovers:
        for axes in (top, below):
            axes.axvspan(crossover.low, crossover.high, color=GREY, alpha=0.13, linewidth=0)
            axes.axvline(crossover.size, color=GREY, lw=1, ls=":")
    top.set(xscale="log", yscale="log", xlim=padded([x]), ylim=padded([v.time for v in values]), ylabel=ranking.metric)
    below.set(
        yscale="log", ylim=padded(speedups), ylabel=f"speed-up over\n{wrapped(safe(rivals[reference].name), 16, 2)}"
    )
    log_ticks(top.yaxis, amount_label(ranking.metric))
    log_ticks(below.yaxis, "{:g}×".format)
    _size_axis(below, ranking.size_unit, axis, safe)
    legend: Legend = [(_key(index), safe(name)) for index, name in enumerate(ranking.names)]
    legend.append((Patch(color=GREY, alpha=0.2, linewidth=0), f"{LEVEL:.0%} interval"))
    if any(rival.outside(points).any() and rival.model for rival in rivals):
        legend.append((Line2D([], [], color=GREY, lw=1.3, ls="--"), "extrapolated"))
    if ranking.crossovers:
        legend.append((Line2D([], [], color=GREY, lw=1, ls=":"), "crossover, in its range"))
    add_legend(figure, legend)


def _dots(figure: Figure, ranking: Ranking, safe: Safe) -> None:
    """Where there is no curve: a row for each point, and on it a dot for each rival."""
    rows = ranking.rows[:: -(-len(ranking.rows) // 30)]
    figure.set_figheight(1.6 + len(rows) * max(0.28, 0.1 * len(ranking.names)))
    axes = figure.subplots()
    for place, row in enumerate(rows):
        for timing in row.timings:
            index = ranking.names.index(timing.name)
            look, y = nth_look(index), place + 0.7 * ((index + 0.5) / len(ranking.names) - 0.5)
            axes.hlines(y, timing.low, timing.high, color=look.colour)
            axes.plot(timing.time, y, color=look.colour, marker=look.marker, markersize=5)
    cells = [point_cells(row.size, row.params, ranking.size_unit) for row in rows]
    axes.set_yticks(range(len(rows)), [safe(", ".join(f"{k} = {v}" for k, v in point.items())) for point in cells])
    limits = padded([[timing.time for row in rows for timing in row.timings]])
    axes.set(xscale="log", xlim=limits, xlabel=ranking.metric, ylim=(len(rows) - 0.5, -0.5))
    log_ticks(axes.xaxis, amount_label(ranking.metric))
    add_legend(figure, [(_key(index), safe(name)) for index, name in enumerate(ranking.names)])


def _changes(figure: Figure, result: Changes, safe: Safe) -> None:
    changes = result.changes
    if not changes:
        raise DataError("Nothing could be compared, so there is nothing to draw.")
    axes = figure.subplots()
    by_size = all(c.sizes[0].size and not c.sizes[0].params and c.size_unit == changes[0].size_unit for c in changes)
    by_size &= len(changes) <= 4 and any(len(change.sizes) > 1 for change in changes)
    legend = (_by_size if by_size else _by_series)(axes, changes, safe)
    line, axis = (axes.axhline, axes.yaxis) if by_size else (axes.axvline, axes.xaxis)
    line(1, color=GREY, lw=0.8)
    if result.fail_above is not None:
        legend.append(
            (line(1 + result.fail_above, color=GREY, lw=1, ls="--"), f"threshold, {100 * result.fail_above:g}%")
        )
    low, high = axis.get_view_interval()
    if high / low < 4:
        axis.set_major_locator(ticker.MaxNLocator(7, steps=[1, 2, 5, 10]))
        axis.set_minor_locator(ticker.NullLocator())
    else:
        log_ticks(axis, str)
    axis.set_major_formatter(ticker.FuncFormatter(lambda ratio, _: signed(ratio - 1).replace(".0%", "%")))
    axis.set_label_text("change of time, with its 95% interval")
    if legend:
        add_legend(figure, legend)


def _ratio_limits(ratios: Sequence[float], ends: Sequence[float]) -> tuple[float, float]:
    """All estimates, and as much of their intervals as leaves them readable."""
    low, high = np.log(min(*ratios, 0.95)), np.log(max(*ratios, 1.07))
    reach = high - low
    low, high = max(np.log(min(ends, default=1)), low - reach), min(np.log(max(ends, default=1)), high + reach)
    low, high = min(low, np.log(min(*ratios, 0.95))), max(high, np.log(max(*ratios, 1.07)))
    return float(np.exp(low - 0.06 * (high - low))), float(np.exp(high + 0.06 * (high - low)))


def _ratios(parts: Sequence[object]) -> tuple[list[float], list[float], list[float]]:
    table = 1 + np.array([[vars(part)[name] for name in ("change", "low", "high")] for part in parts], dtype=float)
    table = np.where(np.isnan(table), table[:, :1], table.clip(1e-9, 1e9))
    return table[:, 0].tolist(), table[:, 1].tolist(), table[:, 2].tolist()


def _by_size(axes: Axes, changes: Sequence[Change], safe: Safe) -> Legend:
    for index, change in enumerate(changes):
        look, (ratios, low, high) = nth_look(index), _ratios(change.sizes)
        sizes = np.array([point.size for point in change.sizes], dtype=float)
        axes.fill_between(sizes, low, high, color=look.colour, alpha=0.16, linewidth=0)
        measured = [not point.modelled for point in change.sizes]
        axes.plot(sizes, ratios, color=look.colour, marker=look.marker, markersize=4, markevery=measured, lw=1.3)
    points = [point for change in changes for point in change.sizes]
    ratios, low, high = _ratios(points)
    axes.set(
        xscale="log", yscale="log", xlim=padded([[p.size for p in points]]), ylim=_ratio_limits(ratios, low + high)
    )
    _size_axis(axes, changes[0].size_unit, "size", safe)
    return [(_key(index), safe(f"{change.symbol} on {change.name}")) for index, change in enumerate(changes)]


def _by_series(axes: Axes, changes: Sequence[Change], safe: Safe) -> Legend:
    shown = changes[:_MOST_SERIES]
    ratios, low, high = _ratios([change.worst for change in shown])
    colours = [nth_look({"slower": 1, "mixed": 1, "faster": 2}.get(c.direction, 0)).colour for c in shown]
    axes.figure.set_figheight(1.6 + 0.27 * len(shown))  # type: ignore[union-attr]
    axes.hlines(range(len(shown)), low, high, colors=colours)
    axes.scatter(ratios, range(len(shown)), c=colours, s=22, zorder=3)
    labels = [f"{c.symbol} on {c.name}{' (at worst)' * (c.worst is not c.overall)}" for c in shown]
    axes.set_yticks(range(len(shown)), [wrapped(safe(label), 44, 1) for label in labels], fontsize=8)
    axes.set(xscale="log", xlim=_ratio_limits(ratios, low + high), ylim=(len(shown) - 0.5, -0.5))
    if len(shown) < len(changes):
        axes.set_title(f"The first {len(shown)} of {len(changes):,} series, worst first", fontsize=9)
    return []


def _fleet(figure: Figure, fleet: Fleet, safe: Safe) -> None:
    groups = sorted(fleet.groups, key=lambda group: not any(m.apart for m in group.members))[:_MOST_PANELS]
    figure.set_figheight(0.6 + (4 if len(groups) == 1 else 2.8) * len(groups))
    for axes, group in zip(figure.subplots(len(groups), 1, squeeze=False)[:, 0], groups, strict=True):
        _group(axes, group, safe)


def _group(axes: Axes, group: Group, safe: Safe) -> None:
    """The pack is grey and nameless, so that a thousand hosts read like three."""
    curve = group.axes == ("size",) and len(group.points) > 1
    x = np.array([point[0] for point in group.points]) if curve else np.array(group.typical)
    apart = sorted(
        (m for m in group.members if m.apart), key=lambda member: -abs(np.log(member.ratio_there or member.ratio))
    )
    pack = [member for member in group.members if not member.apart]
    ratios = {id(m): np.array(m.times, dtype=float) / group.typical for m in group.members}
    legend: Legend = []
    for index, member in enumerate(apart[:_MOST_NAMED]):
        look = nth_look(index + 1)
        (line,) = axes.plot(
            x, ratios[id(member)], color=look.colour, marker=look.marker, markersize=4, lw=1.3, zorder=3
        )
        legend.append((line, wrapped(safe(fleet_view.name_of(member, group)), 24, 2)))
    for members, colour, label in ((apart[_MOST_NAMED:], "#D55E00", "more that stand apart"), (pack, GREY, "typical")):
        if members:
            alpha, rows = max(0.04, min(0.6, 6 / len(members))), [np.column_stack([x, ratios[id(m)]]) for m in members]
            axes.add_collection(LineCollection(rows, colors=colour, alpha=alpha, lw=1, rasterized=len(members) > 100))
            if len(x) < 3 or len(members) <= 20:
                axes.plot(*np.concatenate(rows).T, color=colour, alpha=alpha, marker="o", markersize=3, lw=0)
            legend.append((Line2D([], [], color=colour, alpha=0.6, lw=1), f"{len(members):,} {label}"))
    axes.set(xscale="log", yscale="log", xlim=padded([x]), ylim=padded(list(ratios.values())))
    axes.set_ylabel(f"{group.metric} / typical")
    axes.set_title(wrapped(safe(fleet_view.group_title(group)), 70, 2), fontsize=9)
    log_ticks(axes.yaxis, "{:g}×".format)
    if curve:
        _size_axis(axes, group.size_unit, "size", safe)
    else:
        log_ticks(axes.xaxis, amount_label(group.metric))
        axes.set_xlabel(f"typical {group.metric}")
    box = axes.legend([artist for artist, _ in legend], ["x"] * len(legend), loc="upper left", bbox_to_anchor=(1, 1))
    for text, (_, label) in zip(box.get_texts(), legend, strict=True):
        text.set_text(label)
