"""What a user should know about one predicted size, beyond its time."""

import contextlib

import numpy as np

from perfmodels.common.units import format_size, format_time
from perfmodels.errors import DataError
from perfmodels.fitting import Predictor, fit
from perfmodels.fitting.factors import largest_factors
from perfmodels.model.history import Series

_ROUND = 7  # the largest prime factor of a round size
_FEWEST_ROUND = 4  # so many sizes are not all round by chance


def advice_for(series: Series, model: Predictor, size: float) -> str | None:
    found = [_first_call(series, size), _better_size(model, size), _only_round_sizes(series, model, size)]
    return " ".join(filter(None, found)) or None


def _better_size(model: Predictor, size: float) -> str | None:
    if (better := model.better_size(size)) is None:
        return None
    remedy = "pad" if better.size > size else "trim"
    return (
        f"{format_size(size)} takes {better.factor:.1f}× as long as {format_size(better.size)}; {remedy} it if you can."
    )


def _first_call(series: Series, size: float) -> str | None:
    # What a file holds here may be anything.
    with contextlib.suppress(DataError, LookupError, TypeError):
        calls = series.extra["first_calls"]
        time = fit([call["size"] for call in calls], [call["time"] for call in calls]).predict(size)
        return f"This is a repeated call, which skips the work. A first call takes about {format_time(time)}."
    return None


def _only_round_sizes(series: Series, model: Predictor, size: float) -> str | None:
    """Such data cannot show whether other sizes are slower, so no interval can."""
    sizes = np.unique(np.append(model.measured[0], size))
    calibrated = bool(series.runs) and series.runs[-1].source == "calibration"
    if not calibrated or not _FEWEST_ROUND < len(sizes) < 1000 or (sizes % 1).any() or sizes[-1] > 2**53:
        return None
    if sizes[largest_factors(sizes) > _ROUND].tolist() != [size] or size in model.measured[0] or sizes[-2] < 100:
        return None
    return (
        "Only round sizes were measured, and some kernels take several times longer at others. "
        "To find out, calibrate without --sizes, or with --aim."
    )
