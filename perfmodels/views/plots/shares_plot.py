"""Drawing the share of each part against the size."""

import numpy as np
from matplotlib import ticker
from matplotlib.figure import Figure

from perfmodels.prediction.explaining import Explanation
from perfmodels.views.plots.figure import (
    BAND_OPACITY,
    LINE_WIDTH,
    add_legend,
    encoded,
    interval_item,
    label_size_axis,
    line_item,
    series_item,
    styled,
    wrapped_title,
)
from perfmodels.views.plots.palette import nth_look


def picture(result: Explanation, format: str) -> bytes:
    """The content of a "png", "svg" or "pdf" file."""
    title, sizes = f"Parts of {result.symbol}", result.sizes
    with styled([title, *(part.function for part in result.parts)]) as safe:
        figure = Figure(figsize=(7, 4.2), layout="constrained")
        axes, legend = figure.subplots(), []
        # The two styles of line share a point, so that no gap shows between them.
        last_measured = int(np.count_nonzero(sizes <= result.measured[1])) - 1
        for index, row in enumerate(result.rows_to_draw):
            (share, low, high), look = result.curves[row], nth_look(index)._replace(marker="")
            axes.fill_between(sizes, low, high, color=look.colour, alpha=BAND_OPACITY, linewidth=0)
            for stretch, style in ((slice(last_measured + 1), "-"), (slice(last_measured, None), "--")):
                axes.plot(sizes[stretch], share[stretch], color=look.colour, lw=LINE_WIDTH, ls=style)
            legend.append(series_item(look, safe(result.parts[row].function)))
        axes.set(xscale="log", xlim=sizes[[0, -1]], ylim=(0, 1.02), ylabel="share of the time")
        axes.yaxis.set_major_formatter(ticker.PercentFormatter(1))
        label_size_axis(axes, "n", "size", safe)
        figure.suptitle(safe(wrapped_title(title)))
        is_extrapolated = result.size > result.measured[1]
        add_legend(figure, [*legend, interval_item(), *[line_item("--", "extrapolated")] * is_extrapolated])
        return encoded(figure, format)
