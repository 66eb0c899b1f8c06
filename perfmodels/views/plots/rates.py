"""What the y axis of a plot shows: the measured amounts, or the work done per amount (`--show`)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from perfmodels.common.text import quoted
from perfmodels.errors import DataError
from perfmodels.measurements.entries import Entries, Floats
from perfmodels.prediction.analysis import Analysis

AS_MEASURED = "time"  # the value of --show for the series' own metric, whichever that is
GIGA = 1e9


class ShownRate(NamedTuple):
    """Work divided by the series' metric, such as GFLOP/s or GFLOP/J."""

    column: str
    """The column of the entries that holds the work."""
    work_unit: str


RATES = {"flops": ShownRate("flops", "GFLOP"), "bandwidth": ShownRate("moved_bytes", "GB")}

ToShown = Callable[[Floats, Floats], Floats]
"""Takes sizes and the amounts at those sizes, and gives the values for the y axis."""


def converter(analysis: Analysis, sizes: Floats, entries: Entries, show: str) -> ToShown:
    """The function that gives the y values of a series, from its entries at these ascending sizes."""
    if show == AS_MEASURED:
        return lambda _sizes, amounts: amounts
    column = RATES[show].column
    work = entries.column(column)
    known = work > 0
    if not known.any():
        raise DataError(
            f"{quoted(analysis.symbol)} on {analysis.name} has no {column} here, so its rate is unknown. "
            f"Use --show time, or declare @kernel({column}=...) and calibrate again."
        )
    return lambda at, amounts: _work_at(at, sizes[known], work[known]) / amounts / GIGA


def _work_at(sizes: Floats, measured_sizes: Floats, measured_work: Floats) -> Floats:
    """The work at any sizes: interpolated in logarithms, continued as the last power above, and NaN below."""
    log_sizes, log_work = np.log(measured_sizes), np.log(measured_work)
    last_slope = 0.0
    if len(log_sizes) > 1 and log_sizes[-1] > log_sizes[-2]:
        last_slope = (log_work[-1] - log_work[-2]) / (log_sizes[-1] - log_sizes[-2])
    wanted = np.log(sizes)
    interpolated = np.interp(wanted, log_sizes, log_work, left=np.nan)
    distance_beyond = np.maximum(wanted - log_sizes[-1], 0)
    work: Floats = np.exp(interpolated + last_slope * distance_beyond)
    return work
