"""The warnings about a fitted curve."""

import math

from perfmodels.common.notes import Note
from perfmodels.fitting import tuning
from perfmodels.fitting.curve import Curve, Outlier
from perfmodels.fitting.growth import outgrows_powers
from perfmodels.fitting.laws import EXPLOSIVE
from perfmodels.fitting.numerics import LOG_LIMIT

_MOST_OUTLIERS_NAMED = 3


def cautions_about(curve: Curve) -> tuple[Note, ...]:
    """What a user should know before trusting this curve."""
    notes = [_left_out(outlier) for outlier in curve.outliers[:_MOST_OUTLIERS_NAMED]]
    notes += [note for note in (_steep_growth(curve), _upturn(curve)) if note]
    return tuple(notes)


def _left_out(outlier: Outlier) -> Note:
    size, factor = math.exp(outlier.x), math.exp(min(outlier.height, LOG_LIMIT))
    return Note(
        "outlier-left-out",
        f"The time at size {size:,.9g} is {factor:.2g} times what its neighbours suggest, "
        "so the predictor leaves it out.",
        "Measure that size again to see whether it is real.",
        size=size,
        factor=factor,
    )


def _steep_growth(curve: Curve) -> Note | None:
    shape = curve.extrapolation.shape
    if shape in EXPLOSIVE:
        return Note(
            "explosive-growth",
            f"The time grows faster than any power of the size, and is extrapolated as {shape} growth. "
            "A size only a little past the largest may take very long.",
            shape=shape,
        )
    if outgrows_powers(curve.points):
        return Note(
            "underestimated-growth",
            "The time grows faster than any power of the size, so predictions past the largest size are too low.",
            "Use a size that counts the work, such as 2^n.",
        )
    return None


def _upturn(curve: Curve) -> Note | None:
    heights = curve.heights
    lowest = heights.min()
    if heights[0] <= lowest + tuning.Advice.DEEP_FALL or heights[-1] <= lowest + tuning.Advice.FALL:
        return None
    size = math.exp(curve.points.x[heights.argmin()])
    return Note(
        "falls-then-rises",
        f"The time falls up to size {size:,.9g} and then rises, so sizes that are too small miss a time limit too.",
        size=size,
    )
