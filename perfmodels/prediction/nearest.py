"""The entries that lie nearest to a point."""

import numpy as np
from numpy.typing import NDArray

from perfmodels.measurements.series import Series
from perfmodels.prediction.results import Point


def distances(series: Series, point: Point) -> NDArray[np.float64]:
    """From each entry to a point, in ln of the parameters. It is infinite for an entry that a fit cannot use."""
    usable = series.usable
    summed = np.where(usable, 0.0, np.inf)
    for name, values in series.axes.items():
        if name in point:
            summed[usable] += np.abs(np.log(values[usable] / point[name]))
    return summed


def nearest_entries(series: Series, point: Point) -> NDArray[np.intp]:
    """The rows of the usable entries, the nearest first."""
    return np.argsort(distances(series, point), kind="stable")[: np.count_nonzero(series.usable)]
