"""What a user should know about one predicted size, beyond its time."""

import contextlib

import numpy as np

from perfmodels.common.units import format_size, format_time
from perfmodels.errors import DataError
from perfmodels.fitting import Predictor, fit
from perfmodels.fitting.factors import largest_factors
from perfmodels.fitting.numerics import unique
from perfmodels.model.series import Series

_ROUND = 7  # the largest prime factor of a round size
_FEWEST_ROUND = 4  # so many sizes are not all round by chance
_MOST_FACTORISED = 1000  # sizes, since factorising more would be slow
_SMALL = 100  # below it so many sizes are round that a ladder of them shows no choice
_LARGEST_EXACT = 2**53  # beyond it a float cannot hold every whole number


def advice_for(series: Series, model: Predictor, size: float) -> str | None:
    """A sentence or two, or None if there is nothing to add."""
    found = [_first_call(series, size), _better_size(model, size), _only_round_sizes(series, model, size)]
    return " ".join(filter(None, found)) or None


def _better_size(model: Predictor, size: float) -> str | None:
    """Where a size close by is much quicker."""
    if (better := model.better_size(size)) is None:
        return None
    remedy = "pad" if better.size > size else "trim"
    return (
        f"{format_size(size)} takes {better.factor:.1f}× as long as {format_size(better.size)}; {remedy} it if you can."
    )


def _first_call(series: Series, size: float) -> str | None:
    """Where the calibration saw that only a first call does the work."""
    # What a file holds here may be anything.
    with contextlib.suppress(DataError, LookupError, TypeError):
        calls = series.extra["first_calls"]
        time = fit([call["size"] for call in calls], [call["time"] for call in calls]).predict(size)
        return f"This is a repeated call, which skips the work. A first call takes about {format_time(time)}."
    return None


def _only_round_sizes(series: Series, model: Predictor, size: float) -> str | None:
    """Where only round sizes were calibrated, and this one is not round. No interval can know that it is slower."""
    if not series.runs or series.runs[-1].source != "calibration":
        return None
    measured = model.measured[0]
    sizes = unique(np.append(measured, size))
    if size in measured or not _FEWEST_ROUND < len(sizes) < _MOST_FACTORISED:
        return None
    are_whole = not (sizes % 1).any() and sizes[-1] <= _LARGEST_EXACT
    if not are_whole or sizes[-2] < _SMALL:
        return None
    not_round = sizes[largest_factors(sizes) > _ROUND]
    if not_round.tolist() != [size]:
        return None
    return (
        "Only round sizes were measured, and some kernels take several times longer at others. "
        "To find out, calibrate without --sizes, or with --aim."
    )
