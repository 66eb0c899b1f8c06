"""A time that does not change with the size."""

import functools
import math

import numpy as np

from perfmodels.fitting import tuning
from perfmodels.fitting.numerics import Floats, median
from perfmodels.fitting.shapes.base import Shape
from perfmodels.fitting.tuning import LEAST_NOISE


def fit_flat(x: Floats, y: Floats, weights: Floats) -> Shape | None:
    """One time, if all the points scatter around it, or if the curve has risen to it and long stayed there."""
    whole = _fit_level(x, y, weights)
    if whole:
        return whole
    last_before_span = int(x.searchsorted(x[-1] - tuning.Flat.SPAN, "right")) - 1
    start = min(last_before_span, len(x) - tuning.Flat.FEWEST_POINTS)
    if start > 0 and y[:start].min() < y[start:].min() - tuning.Flat.LEAST_RISE:
        return _fit_level(x[start:], y[start:], weights[start:])
    return None


def _fit_level(x: Floats, y: Floats, weights: Floats) -> Shape | None:
    if y.max() - y.min() > tuning.Flat.SPREAD or _rises_at_end(y) or _wanders_upwards(y) or _has_trend(x, y):
        return None
    level = float(weights @ y / weights.sum())
    return Shape("flat", functools.partial(_constant, level=level), np.ones(1), misfit=float(np.std(y, ddof=1)))


def _constant(x: Floats, level: float) -> Floats:
    return np.full((1, len(x)), level)


def _rises_at_end(y: Floats) -> bool:
    """Whether the last few points lie above the earlier ones by more than chance."""
    tuned = tuning.Flat
    for count in range(1, min(tuned.END_POINTS, len(y) - 2) + 1):
        earlier, last = y[:-count], y[-count:]
        noise = float(np.std(earlier, ddof=1))
        by_chance = tuned.DEVIATIONS * noise * math.sqrt(1 / count + 1 / len(earlier))
        by_chance *= 1 + 1 / len(earlier)  # a deviation that is judged from few points may be far too small
        least_rise = tuned.LEAST_RISE * min(noise / LEAST_NOISE, 1)
        if last.mean() - median(earlier) > max(by_chance, least_rise):
            return True
    return False


def _wanders_upwards(y: Floats) -> bool:
    """Noise jumps from point to point. What wanders instead, and ends on its way up, may be the start of a knee."""
    wanders = np.var(y) > tuning.Flat.WANDERING * np.mean(np.diff(y) ** 2)
    return bool(wanders and y[-1] - median(y[-4:-1]) > tuning.Flat.LEAST_RISE / 2)


def _has_trend(x: Floats, y: Floats) -> bool:
    """Whether a straight line has a slope that is both significant and large enough to matter."""
    centred = x - x.mean()
    slope, intercept = np.polyfit(centred, y, 1)
    slope_error = np.std(y - intercept - slope * centred, ddof=2) / math.sqrt(len(x)) / x.std()
    return bool(abs(slope) > tuning.Flat.DEVIATIONS * slope_error and abs(slope) * np.ptp(x) > tuning.Flat.LEAST_RISE)
