"""Results as HTML for a notebook: what the commands print, below what they draw."""

import base64
import contextlib
from collections.abc import Callable

import numpy as np
from matplotlib.figure import Figure

from perfmodels.common.units import format_percent, format_size, three_digits
from perfmodels.comparison.hosts.fleet import Fleet
from perfmodels.comparison.ranking.rank import Ranking
from perfmodels.comparison.regression.gate import Changes
from perfmodels.errors import DataError
from perfmodels.fitting import LEVEL, Predictor
from perfmodels.importing.api import Imported
from perfmodels.model.history import History, Series
from perfmodels.views.emit import emit
from perfmodels.views.plots import compare_plot, plot
from perfmodels.views.plots.figure import encoded, log_ticks, nth_look, styled
from perfmodels.views.text.page import HtmlPage


def html(result: object) -> str:
    if isinstance(result, Series):
        symbol, host = next(((run.symbol, run.host) for run in result.runs), ("a series", "unknown"))
        result = History(symbol, host, (result,))
    if isinstance(result, History):
        history, options = result, plot.PlotOptions()
        picture = _image(lambda: plot.picture([history], "png", options, _ignore))
        return picture + emit(history, "html")
    if isinstance(result, Predictor):
        return _predictor(result)
    if isinstance(result, Imported):
        return emit(result, "html")
    assert isinstance(result, Ranking | Changes | Fleet)
    compared = result
    picture = _image(lambda: compare_plot.picture(compared, "png"))
    return picture + emit(result, "html")


def _ignore(_: str) -> None:
    """The tables have the warnings."""


def _image(draw: Callable[[], bytes]) -> str:
    with contextlib.suppress(DataError):  # there is nothing to draw, or it cannot share one picture
        data = base64.b64encode(draw()).decode("ascii")
        return f'<img alt="Its plot" style="max-width: 100%" width="700" src="data:image/png;base64,{data}">'
    return ""


def _predictor(model: Predictor) -> str:
    """It was fitted to plain numbers, whose unit it does not know."""
    steps = np.geomspace(*model.size_range, 200)

    def draw() -> bytes:
        with styled([]):
            figure, colour = Figure(figsize=(7, 4), layout="constrained"), nth_look(0).colour
            axes = figure.subplots()
            axes.fill_between(steps, *model.interval(steps, LEVEL), color=colour, alpha=0.16, linewidth=0)
            axes.plot(steps, model.predict(steps), color=colour)
            axes.plot(*model.measured, "o", color=colour, markersize=4)
            axes.set(xscale="log", yscale="log", xlabel="size", ylabel="time")
            for axis in (axes.xaxis, axes.yaxis):
                log_ticks(axis, "{:g}".format)
            return encoded(figure, "png")

    page, sizes = HtmlPage(), np.unique(model.measured[0])
    error = "" if model.cv_error is None else f"; its cross-validated error is {format_percent(model.cv_error)}"
    page.paragraph(f"At the largest sizes it {model.growth}{error}.")
    sizes = sizes[:: len(sizes) // 30 + 1]
    rows = zip(sizes, model.predict(sizes), *model.interval(sizes, LEVEL), strict=True)
    page.table(
        ["size", "time", "low", "high"], [[format_size(size), *map(three_digits, times)] for size, *times in rows]
    )
    for warning in model.warnings:
        page.line(f"Warning: {warning}")
    return _image(draw) + page.text()
