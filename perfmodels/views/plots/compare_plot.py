"""The picture of `perfmodel-compare -o`, for each kind of comparison."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from matplotlib.figure import Figure

from perfmodels.comparison.hosts.fleet import Fleet
from perfmodels.comparison.ranking.best import Best
from perfmodels.comparison.ranking.rank import Ranking
from perfmodels.comparison.regression.gate import Changes
from perfmodels.views.plots import changes_plot, hosts_plot, ranking_plot, winners_plot
from perfmodels.views.plots.figure import TITLE_SIZE, Safe, encoded, styled, wrapped_title
from perfmodels.views.text import best as best_text
from perfmodels.views.text import fleet as fleet_text
from perfmodels.views.text import ranking as ranking_text

Result = TypeVar("Result")


def picture(result: Ranking | Best | Changes | Fleet, format: str) -> bytes:
    """The picture of a comparison, as the content of a "png", "svg" or "pdf" file."""
    if isinstance(result, Ranking):
        return _picture(result, ranking_plot.draw, ranking_text.title(result), ranking_plot.names_in(result), format)
    if isinstance(result, Best):
        return _picture(result, winners_plot.draw_best, best_text.title(result), winners_plot.names_in(result), format)
    if isinstance(result, Changes):
        title = f"Change from {result.baseline}"
        return _picture(result, changes_plot.draw, title, changes_plot.names_in(result), format)
    return _picture(result, hosts_plot.draw, fleet_text.title(result), hosts_plot.names_in(result), format)


def _picture(
    result: Result, draw: Callable[[Figure, Result, Safe], None], title: str, names: Sequence[str], format: str
) -> bytes:
    """`names` are the texts that will be drawn, for which fonts are chosen."""
    with styled([title, *names]) as safe:
        figure = Figure(figsize=(7, 5), layout="constrained")
        draw(figure, result, safe)
        figure.suptitle(wrapped_title(safe(title)), fontsize=TITLE_SIZE)
        return encoded(figure, format)
