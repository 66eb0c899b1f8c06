"""The roofline: each entry's rate against its flops for each byte, under its architecture's measured peaks."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from perfmodels.common.text import quoted
from perfmodels.common.units import three_digits
from perfmodels.errors import DataError
from perfmodels.measurements.arch import in_order
from perfmodels.measurements.entries import Floats
from perfmodels.measurements.peaks import Peaks
from perfmodels.prediction.analysis import Analysis
from perfmodels.views.plots.figure import LINE_WIDTH, LegendItem, Safe, add_legend, log_ticks
from perfmodels.views.plots.palette import GREY, Look, nth_look
from perfmodels.views.plots.rates import GIGA
from perfmodels.views.plots.ticks import COUNT_TICKS

ROOFLINE = "roofline"  # the value of --show

_MARGIN = 3  # the axes reach this many times past the data and the ridges
_ROOF_STYLES = ("-", "--", ":", "-.")  # for an architecture's several dtypes


class _Points(NamedTuple):
    """One series, in ascending order of its entries' work."""

    intensity: Floats
    """Flops for each byte."""
    rate: Floats
    """GFLOP/s."""
    peaks: Peaks


def draw(figure: Figure, analyses: Sequence[Analysis], labels: Sequence[str], safe: Safe) -> Axes:
    """Draw every series and every roof in one panel, and return it."""
    every_points = [_points(analysis) for analysis in analyses]
    archs = in_order({analysis.series.arch for analysis in analyses})
    intensities = np.concatenate([[*points.intensity, points.peaks.ridge] for points in every_points])
    span = intensities.min() / _MARGIN, intensities.max() * _MARGIN

    axes = figure.subplots()
    axes.set(xscale="log", yscale="log", xlim=span, xlabel="flops for each byte moved", ylabel="GFLOP/s")
    items = []
    roofs: dict[str, dict[Peaks, None]] = {arch: {} for arch in archs}
    for index, (analysis, points, label) in enumerate(zip(analyses, every_points, labels, strict=True)):
        arch = analysis.series.arch
        look = Look(nth_look(archs.index(arch)).colour, nth_look(index).marker)
        items.append(LegendItem(_draw_points(axes, points, look), safe(label)))
        roofs[arch][points.peaks] = None
    for index, (arch, every_peaks) in enumerate(roofs.items()):
        for number, peaks in enumerate(every_peaks):
            line = _draw_roof(axes, peaks, span, nth_look(index).colour, _ROOF_STYLES[number % len(_ROOF_STYLES)])
            items.append(LegendItem(line, safe(_roof_label(arch, peaks))))
    hollow = Line2D([], [], color=GREY, marker="o", markersize=4, fillstyle="none", linestyle="")
    items.append(LegendItem(hollow, "smaller sizes; above the roof, from a cache"))
    log_ticks(axes.xaxis, COUNT_TICKS)
    log_ticks(axes.yaxis, COUNT_TICKS)
    add_legend(figure, items)
    return axes


def _points(analysis: Analysis) -> _Points:
    series, subject = analysis.series, f"{quoted(analysis.symbol)} on {analysis.name}"
    flops, moved_bytes = series.entries.column("flops"), series.entries.column("moved_bytes")
    rows = np.flatnonzero((flops > 0) & (moved_bytes > 0) & (series.times > 0))
    if not rows.size:
        raise DataError(
            f"{subject} does not give both its flops and its bytes, so it has no place on a roofline. "
            "Declare @kernel(flops=..., moved_bytes=...) and calibrate again."
        )
    if series.peaks is None:
        raise DataError(
            f"{subject} was stored without its architecture's peaks. Calibrate it again, with a budget of 1 s or more."
        )
    rows = rows[np.argsort(flops[rows], kind="stable")]
    return _Points(flops[rows] / moved_bytes[rows], flops[rows] / series.times[rows] / GIGA, series.peaks)


def _draw_points(axes: Axes, points: _Points, look: Look) -> Line2D:
    """The largest size is filled, since it shows best what the kernel can do. It returns that marker."""
    style: dict[str, Any] = {"color": look.colour, "marker": look.marker, "linestyle": ""}
    axes.plot(points.intensity[:-1], points.rate[:-1], markersize=4, fillstyle="none", alpha=0.5, **style)
    (largest,) = axes.plot(points.intensity[-1:], points.rate[-1:], markersize=7, zorder=3, **style)
    return largest


def _draw_roof(axes: Axes, peaks: Peaks, span: tuple[float, float], colour: str, style: str) -> Line2D:
    intensities = np.array([span[0], peaks.ridge, span[1]])
    rates = np.minimum(intensities * peaks.bandwidth, peaks.flops) / GIGA
    (line,) = axes.plot(intensities, rates, color=colour, linewidth=LINE_WIDTH, linestyle=style)
    return line


def _roof_label(arch: str, peaks: Peaks) -> str:
    bandwidth, flops = three_digits(peaks.bandwidth / GIGA), three_digits(peaks.flops / GIGA)
    return f"{arch}: {bandwidth} GB/s, {flops} GFLOP/s in {peaks.dtype}"
