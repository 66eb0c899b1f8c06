"""Strong scaling: a / size^b + c + d · overhead(size). At b = 1 and d = 0 that is Amdahl's law."""

import functools
import itertools
import math
from typing import NamedTuple

import numpy as np

from perfmodels.fitting import tuning
from perfmodels.fitting.numerics import TINY, Floats, median, probabilities_from
from perfmodels.fitting.shapes.base import Shape

_OVERHEADS = ("none", "logarithmic", "root", "linear")  # the last three: a tree, a mesh, and all with all
_LAWS = list(itertools.product(tuning.Falling.EXPONENTS, _OVERHEADS))


class _Fits(NamedTuple):
    """One row for each of `_LAWS`. Sizes and times are relative to the last point."""

    coefficients: Floats
    squares: Floats
    """The weighted mean of the squared residuals in ln time."""


def fit_falling(x: Floats, y: Floats, weights: Floats) -> Shape | None:
    """The shape, if the time falls over most of the range. It may have turned upwards at the end."""
    tuned = tuning.Falling
    lowest = int(y.argmin())
    fall = y[0] - median(y[max(lowest - 1, 0) : lowest + 1])
    only_first_is_slow = y[1] - y[lowest] < min(tuned.CLEAR_SHARE * fall, tuned.LEAST_FALL)
    has_long_been_rising = x[lowest] < (x[0] + x[-1]) / 2 and y[-1] - y[lowest] > tuned.CLEAR_SHARE * fall
    if fall < tuned.LEAST_FALL or only_first_is_slow or has_long_been_rising:
        return None
    rows = slice(_start_of_last_regime(x, y), None)
    x, y, weights = x[rows], y[rows], weights[rows]
    fits = _fit_laws(x, y, weights * np.exp((x - x[-1]) / tuned.MEMORY))
    probabilities = _probabilities(fits.squares, len(x))
    if not math.sqrt(fits.squares.min()) < tuned.MOST_MISFIT_SHARE * fall:
        return None
    misfit = math.sqrt(probabilities @ fits.squares * len(x) / (len(x) - 2))
    curves = functools.partial(_curves, last_x=x[-1], last_y=y[-1], span=x[-1] - x[0], coefficients=fits.coefficients)
    return Shape("falling", curves, probabilities, misfit)


def _start_of_last_regime(x: Floats, y: Floats) -> int:
    """The first point after the last superlinear step, where each worker's part began to fit in its cache or memory."""
    steps = np.flatnonzero(np.diff(x + y) < -tuning.Falling.SUPERLINEAR)
    if len(steps) and len(x) - steps[-1] > 3:
        return int(steps[-1]) + 1
    return 0


def _log_terms(offsets: Floats, span: float) -> Floats:
    """ln of each law's three terms at these ln sizes past the last, where they are 1: laws by terms by sizes."""
    flat = np.zeros(len(offsets))
    # The logarithm counts from the first point, so that the unit of size cannot matter.
    log_log = np.log(np.maximum(1 + offsets / span, TINY))
    overheads = dict(zip(_OVERHEADS, (flat, log_log, offsets / 2, offsets), strict=True))
    return np.array([(-exponent * offsets, flat, overheads[overhead]) for exponent, overhead in _LAWS])


def _fit_laws(x: Floats, y: Floats, weights: Floats) -> _Fits:
    """Non-negative least squares on relative error: the best of the subsets of terms whose coefficients are so."""
    weights = weights / weights.sum()
    # Divided by the measured time, a law reads coefficients · terms = 1.
    terms = np.exp(_log_terms(x - x[-1], x[-1] - x[0]) - (y - y[-1]))
    products, sums = (terms * weights) @ terms.transpose(0, 2, 1), terms @ weights
    best, most_explained = np.zeros(sums.shape), np.zeros(len(sums))
    for subset in np.array(list(itertools.product((1, 0), repeat=3))[:-1]):
        matrices = products * np.outer(subset, subset)
        coefficients = (np.linalg.pinv(matrices, rcond=1e-13, hermitian=True) @ sums[..., None])[..., 0] * subset
        explained = (coefficients * sums).sum(axis=1)
        is_better = (coefficients >= 0).all(axis=1) & (explained > most_explained)
        best[is_better], most_explained[is_better] = coefficients[is_better], explained[is_better]
    residuals = -np.log((best[..., None] * terms).sum(axis=1) + TINY)
    residuals -= (residuals @ weights)[:, None]
    # Each law is joined to the last measurement.
    return _Fits(best / (best.sum(axis=1, keepdims=True) + TINY), residuals**2 @ weights)


def _probabilities(squares: Floats, count: int) -> Floats:
    tuned = tuning.Falling
    floor = tuned.MISFIT_FLOOR
    if count >= tuned.FEWEST_FOR_EXACT:
        floor = min(floor, tuned.OVER_BEST_MISFIT * math.sqrt(squares.min()) + TINY**0.25)
    prior = [
        tuned.EXPONENTS[exponent] * (1 if overhead == "none" else tuned.OVERHEAD_ODDS) for exponent, overhead in _LAWS
    ]
    return probabilities_from(np.log(prior) - (count - 2) / 2 * np.log(squares + floor**2))


def _curves(x: Floats, last_x: float, last_y: float, span: float, coefficients: Floats) -> Floats:
    """Each law's ln time. Summing in logarithms holds however far the sizes lie from the data."""
    with np.errstate(divide="ignore"):  # a coefficient may be 0
        logs = np.log(coefficients)[..., None] + _log_terms(x - last_x, span)
    curves: Floats = np.logaddexp.reduce(logs, axis=1) + last_y
    return curves
