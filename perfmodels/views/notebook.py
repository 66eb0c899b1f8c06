"""Results as HTML for a notebook: what the commands print, below what they draw."""

import base64
import contextlib
import functools
from collections.abc import Callable

import numpy as np
from matplotlib.figure import Figure

from perfmodels.common.notes import ignore
from perfmodels.common.units import format_percent, format_size, three_digits
from perfmodels.comparison.hosts.fleet import Fleet
from perfmodels.comparison.ranking.best import Best
from perfmodels.comparison.ranking.rank import Ranking
from perfmodels.comparison.regression.gate import Changes
from perfmodels.errors import DataError
from perfmodels.fitting import LEVEL, Predictor
from perfmodels.measurements.history import History
from perfmodels.measurements.series import Series
from perfmodels.prediction.explaining import Explanation
from perfmodels.views.emit import emit
from perfmodels.views.plots import compare_plot, plot, shares_plot
from perfmodels.views.plots.figure import BAND_OPACITY, encoded, log_ticks, styled
from perfmodels.views.plots.palette import nth_look
from perfmodels.views.plots.ticks import Ticks
from perfmodels.views.text.page import HtmlPage

_CURVE_POINTS = 200
_MOST_ROWS = 30


def html(result: object) -> str:
    """What Jupyter shows of a result."""
    if isinstance(result, Series):
        result = _alone(result)
    if isinstance(result, Predictor):
        return _predictor(result)
    picture = ""
    if isinstance(result, History):
        # Its warnings are ignored, since the tables have them.
        picture = _image(functools.partial(plot.picture, [result], "png", plot.PlotOptions(), ignore))
    elif isinstance(result, Ranking | Best | Changes | Fleet):
        picture = _image(functools.partial(compare_plot.picture, result, "png"))
    elif isinstance(result, Explanation):
        picture = _image(functools.partial(shares_plot.picture, result, "png"))
    return picture + emit(result, "html")


def _alone(series: Series) -> History:
    if series.runs:
        return History(series.runs[0].symbol, series.runs[0].host, (series,))
    return History("a series", "unknown", (series,))


def _image(draw: Callable[[], bytes]) -> str:
    with contextlib.suppress(DataError):  # there is nothing to draw, or it cannot share one picture
        data = base64.b64encode(draw()).decode("ascii")
        return f'<img alt="Its plot" style="max-width: 100%" width="700" src="data:image/png;base64,{data}">'
    return ""


def _predictor(model: Predictor) -> str:
    """It was fitted to plain numbers, whose unit it does not know."""
    steps = np.geomspace(*model.size_range, _CURVE_POINTS)

    def draw() -> bytes:
        with styled([]):
            figure, colour = Figure(figsize=(7, 4), layout="constrained"), nth_look(0).colour
            axes = figure.subplots()
            axes.fill_between(steps, *model.interval(steps, LEVEL), color=colour, alpha=BAND_OPACITY, linewidth=0)
            axes.plot(steps, model.predict(steps), color=colour)
            axes.plot(*model.measured, "o", color=colour, markersize=4)
            axes.set(xscale="log", yscale="log", xlabel="size", ylabel="time")
            for axis in (axes.xaxis, axes.yaxis):
                log_ticks(axis, Ticks("{:g}".format))
            return encoded(figure, "png")

    page, sizes = HtmlPage(), np.unique(model.measured[0])
    error = "" if model.cv_error is None else f"; its cross-validated error is {format_percent(model.cv_error)}"
    page.paragraph(f"At the largest sizes it {model.growth}{error}.")
    sizes = sizes[:: len(sizes) // _MOST_ROWS + 1]
    rows = zip(sizes, model.predict(sizes), *model.interval(sizes, LEVEL), strict=True)
    page.table(
        ["size", "time", "low", "high"], [[format_size(size), *map(three_digits, times)] for size, *times in rows]
    )
    for warning in model.warnings:
        page.line(f"Warning: {warning}")
    return _image(draw) + page.text()
