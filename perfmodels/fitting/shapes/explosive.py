"""A time that grows faster than any power: as an exponential or a factorial, perhaps times a power of the size."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from perfmodels.fitting import tuning
from perfmodels.fitting.numerics import LOG_LIMIT, SQUARABLE_LOG_LIMIT, TINY, Floats
from perfmodels.fitting.scan import scan, scan_growths
from perfmodels.fitting.shapes.base import Shape, posterior
from perfmodels.fitting.tuning import LEAST_NOISE

# In ln size. These keep the sizes, and the logarithms of their factorials, well within floats.
_LARGEST_MEASURED = 50
_LARGEST_ASKED = 100.0
# The rate is found on a grid, which is narrowed around its best value each time.
_GRIDS = 4
_RATES_IN_GRID = 25

_LogWork = Callable[[Floats], Floats]
"""Gives, for ln sizes, ln of the work that the time grows with."""


def _size(x: Floats) -> Floats:
    """The size itself, which is the `_LogWork` of an exponential."""
    return np.exp(np.minimum(x, _LARGEST_ASKED))


def _log_factorial(x: Floats) -> Floats:
    return np.array([math.lgamma(size + 1) for size in _size(x).tolist()])


class _Candidate(NamedTuple):
    """a · size^power · work^rate + c, with the size, the work and the time relative to the last point."""

    log_work: _LogWork
    power: float
    rate: float
    a: float
    c: float
    squares: float
    """The mean squared residual."""


def fit_explosive(x: Floats, y: Floats, weights: Floats) -> Shape | None:
    """An exponential or a factorial, if that fits far better than any power."""
    tuned = tuning.Explosive
    is_grown = y > y.min() + tuned.GROWN
    grown_points = int(np.count_nonzero(is_grown))
    if grown_points < tuned.FEWEST_GROWN or y[-1] - y.min() < tuned.LEAST_RISE or not 0 < x[-1] < _LARGEST_MEASURED:
        return None
    weights = weights * np.where(is_grown, 1, tuned.UNGROWN_WEIGHT)
    exponentials = [_fit_candidate(x, y, weights, _size, power) for power in tuned.SIZE_POWERS]
    factorials = [_fit_candidate(x, y, weights, _log_factorial, power) for power in tuned.SIZE_POWERS]
    candidates = exponentials + factorials
    squares = np.array([candidate.squares for candidate in candidates])
    probabilities = posterior(squares, grown_points - 1, np.array([_log_prior(one) for one in candidates]))
    misfit = math.sqrt(probabilities @ squares)
    if misfit > _allowed_misfit(x, y):
        return None
    misfit_of_power = math.sqrt(scan(x, y, weights, tuned.RIVAL_EXPONENTS).squares.min())
    if misfit > tuned.RIVAL_SHARE * misfit_of_power - LEAST_NOISE:
        return None
    curves = functools.partial(_curves, last_x=x[-1], last_y=y[-1], candidates=candidates)
    is_exponential = probabilities[: len(exponentials)].sum() > 0.5
    return Shape("exponential" if is_exponential else "factorial", curves, probabilities, misfit)


def _allowed_misfit(x: Floats, y: Floats) -> float:
    tuned, worst = tuning.Explosive, tuning.Shapes.WORST_MISFIT
    if y[-1] - y[-2] < tuned.LEAST_RATE * np.ptp(_size(x[-2:])):
        return worst / tuned.LOW_RATE_STRICTNESS
    previous_gap_is_steep = y[-2] - y[-3] > tuned.SLOPE * (x[-2] - x[-3])
    return worst if previous_gap_is_steep else worst / tuned.ONE_GAP_STRICTNESS


def _log_prior(candidate: _Candidate) -> float:
    tuned = tuning.Explosive
    log_odds = -tuned.SIZE_POWER_PENALTY if candidate.power else 0.0
    if candidate.log_work is _log_factorial:
        rate_penalty = min(tuned.RATE_PENALTY * abs(candidate.rate - 1), tuned.MOST_RATE_PENALTY)
        log_odds += tuned.FACTORIAL_BONUS - rate_penalty
    return log_odds


def _fit_candidate(x: Floats, y: Floats, weights: Floats, log_work: _LogWork, power: float) -> _Candidate:
    work_offsets = log_work(x) - log_work(x[-1:])
    rate_in_last_gap = (y[-1] - y[-2]) / max(-work_offsets[-2], TINY)
    low, high = rate_in_last_gap / 4, 2 * rate_in_last_gap
    for _ in range(_GRIDS):
        rates = np.linspace(low, high, _RATES_IN_GRID)
        log_growths = rates[:, None] * work_offsets + power * (x - x[-1])
        growths = np.exp(np.clip(log_growths, -SQUARABLE_LOG_LIMIT, SQUARABLE_LOG_LIMIT))
        fits = scan_growths(growths, y, weights, rates)
        best = int(fits.squares.argmin())
        low, high = rates[max(best - 1, 0)], rates[min(best + 1, len(rates) - 1)]
    return _Candidate(log_work, power, rates[best], fits.a[best], fits.c[best], fits.squares[best])


def _curves(x: Floats, last_x: float, last_y: float, candidates: list[_Candidate]) -> Floats:
    curves = []
    for candidate in candidates:
        work_offsets = candidate.log_work(x) - candidate.log_work(np.array([last_x]))
        log_growth = candidate.rate * work_offsets + candidate.power * (x - last_x)
        log_c = math.log(candidate.c) if candidate.c else -math.inf
        curves.append(np.logaddexp(math.log(candidate.a) + log_growth, log_c) + last_y)
    return np.clip(curves, -LOG_LIMIT, LOG_LIMIT)
