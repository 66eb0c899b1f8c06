"""A time that grows as a + b · ln size, or as one of the slowest powers."""

import math
from typing import NamedTuple

import numpy as np

from perfmodels.fitting import tuning
from perfmodels.fitting.numerics import LOG_LIMIT, Floats
from perfmodels.fitting.shapes.base import Shape, posterior
from perfmodels.fitting.tuning import LEAST_NOISE


class _Candidates(NamedTuple):
    """level + rate · (size^b - 1) / b for each exponent, with sizes and times relative to the last point."""

    last_x: float
    last_y: float
    level: Floats
    rate: Floats
    least_time: float
    """Below the data a logarithm turns negative, and the time stays at this instead."""

    def at(self, x: Floats) -> Floats:
        times = self.level[:, None] + self.rate[:, None] * _box_cox(x - self.last_x)
        return np.log(np.maximum(times, self.least_time)) + self.last_y


def fit_logarithmic(x: Floats, y: Floats, weights: Floats) -> Shape | None:
    """The shape, if the time rises over a wide range of sizes without gaining speed."""
    tuned = tuning.Logarithmic
    span, rise = x[-1] - x[0], y[-1] - y[0]
    if len(x) < tuned.FEWEST_POINTS or span < tuned.SPAN / 2 or not tuned.LEAST_RISE < rise < tuned.STEEPEST * span:
        return None
    candidates = _fit_candidates(x, y, weights)
    residuals = y - candidates.at(x)
    squares = residuals**2 @ weights / weights.sum()
    spare = len(x) - 2
    probabilities = posterior(squares, spare, np.log(np.where(tuned.EXPONENTS == 0, tuned.PRIOR_ODDS, 1.0)))
    misfit = math.sqrt(probabilities @ squares * len(x) / spare)
    is_power = probabilities @ tuned.EXPONENTS > tuned.MOST_EXPONENT
    gains_speed = probabilities @ residuals[:, -1] > tuned.END_DEVIATIONS * misfit + LEAST_NOISE
    if is_power or gains_speed or candidates.rate.min() <= 0 or misfit > _allowed_misfit(len(x), span, rise):
        return None
    return Shape("logarithmic", candidates.at, probabilities, misfit)


def _allowed_misfit(count: int, span: float, rise: float) -> float:
    tuned = tuning.Logarithmic
    allowed = min(tuning.Shapes.WORST_MISFIT, rise / tuned.RISE_OVER_MISFIT) * min(span / tuned.SPAN, 1) ** 3
    if count == tuned.FEWEST_POINTS:
        allowed /= tuned.FEWEST_POINTS_STRICTNESS
    return allowed


def _fit_candidates(x: Floats, y: Floats, weights: Floats) -> _Candidates:
    """A straight line through the times against each transform of the sizes, on relative error."""
    times, terms = np.exp(y - y[-1]), _box_cox(x - x[-1])
    relative_weights = weights / times**2 / (weights / times**2).sum()
    mean_terms = terms @ relative_weights
    centred = terms - mean_terms[:, None]
    rate = (centred * times) @ relative_weights / (centred**2 @ relative_weights)
    level = times @ relative_weights - rate * mean_terms
    return _Candidates(x[-1], y[-1], level, rate, least_time=times.min() / 2)


def _box_cox(log_sizes: Floats) -> Floats:
    """(size^b - 1) / b with a row for each exponent. At b = 0 that is ln size."""
    b = tuning.Logarithmic.EXPONENTS[:, None]
    for_powers = np.expm1(np.minimum(b * log_sizes, LOG_LIMIT)) / np.where(b == 0, 1, b)
    terms: Floats = np.where(b == 0, log_sizes, for_powers)
    return terms
