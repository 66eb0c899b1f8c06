"""Telling the doubt that all calls share from the noise of each."""

import math

import numpy as np
from numpy.typing import NDArray

from perfmodels.fitting.levels import deviations
from perfmodels.model.noise import run_scatter
from perfmodels.model.series import Series
from perfmodels.prediction.results import Point, Prediction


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


def shared_band(series: Series, row: Prediction, level: float) -> tuple[float, float]:
    """The distances in ln time to the ends of a prediction's interval, without the noise of a single call."""
    if not (row.time and row.low and row.high):
        return 0.0, 0.0
    own = 0.0
    if series.speed is None:  # with probes, the interval holds only what whole visits differ by
        own = deviations(level) * float(
            np.nan_to_num(run_scatter(series.entries)[nearest_entries(series, row.point)[0]])
        )
    below, above = math.log(row.time / row.low), math.log(row.high / row.time)
    return math.sqrt(max(below**2 - own**2, 0)), math.sqrt(max(above**2 - own**2, 0))
