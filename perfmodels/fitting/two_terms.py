"""A constant plus two of the terms that algorithms have, such as n + n ln n or n² + n³."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from perfmodels.fitting import tuning
from perfmodels.fitting.numerics import Floats
from perfmodels.fitting.scan import Scan, powers

# The terms are 1, n, n^1.5, n², n³, n ln n and n² ln n. These are their exponents, and the rows with a logarithm.
_EXPONENTS = np.array([0, 1, 1.5, 2, 3, 1, 2])
_WITH_LOGARITHM = slice(5, None)
# Each sum, as indices of its terms.
_SUMS = np.array(
    [
        [0, 1, 5],  # n + n ln n
        [0, 3, 6],  # n² + n² ln n
        [0, 1, 3],  # n + n²
        [0, 3, 4],  # n² + n³
        [0, 1, 2],  # n + n^1.5
    ]
)
_PAIRS_IN_SUMS = _SUMS[:, :, None], _SUMS[:, None, :]
_FLOOR = 1e-3  # below the data a logarithm turns negative; the time and the growing part keep at least this share


@dataclass(frozen=True)
class TwoTerms:
    """constant + first · n^lower + second · n^upper, with sizes and times relative to the last point.

    Where the two exponents are equal, the second term is second · n^lower · ln n.
    """

    last_x: float
    last_y: float
    lower: float
    upper: float
    constant: float
    first: float
    second: float
    least_time: float

    def at(self, x: Floats) -> Floats:
        """ln time at these ln sizes."""
        offsets = x - self.last_x
        exponents = np.array([self.lower, self.upper - self.lower])
        lower_power, further_power = powers(exponents, offsets.ravel()).reshape(2, *offsets.shape)
        further = offsets if self.lower == self.upper else further_power
        factor = np.maximum(self.first + self.second * further, self.first * _FLOOR)
        values: Floats = np.log(np.maximum(factor * lower_power + self.constant, self.least_time)) + self.last_y
        return values


def could_be_two_terms(x: Floats, y: Floats, fits: Scan, best_row: int, noise: float) -> bool:
    """Whether the best single power misses as it would for such a sum: slightly, and in a few long waves."""
    tuned = tuning.GlobalFormula
    lowest, highest = tuned.SUM_EXPONENTS
    if not (lowest < fits.b[best_row] < highest and fits.squares[best_row] < tuned.SUM_MISFIT**2):
        return False
    is_above = (fits.residuals[best_row] > 0).tolist()
    sign_changes = sum(one != other for one, other in itertools.pairwise(is_above))
    return sign_changes <= tuned.SUM_SIGN_CHANGES and _has_the_slopes_of_a_sum(x, y, noise)


def _has_the_slopes_of_a_sum(x: Floats, y: Floats, noise: float) -> bool:
    """A sum's slope in log-log only falls while it is above 1, as that of n ln n does."""
    widths = x[1:] - x[:-1]
    slopes = ((y[1:] - y[:-1]) / widths).tolist()
    tolerances = (tuning.GlobalFormula.SUM_DEVIATIONS * noise / widths).tolist()
    least_slope = 0.0
    for slope, tolerance in zip(slopes, tolerances, strict=True):
        if not least_slope - tolerance < slope < tuning.GlobalFormula.SUM_STEEPEST + tolerance:
            return False
        least_slope = max(least_slope, min(slope - tolerance, 1.0))
    return True


def fit_two_terms(x: Floats, y: Floats, weights: Floats, allowed_misfit: float) -> TwoTerms | None:
    """The sum with positive terms that fits best on relative error, if it is within `allowed_misfit`."""
    offsets, root_weights = x - x[-1], np.sqrt(weights)
    # Each row is a term divided by the measured time, so a perfect sum of rows equals `root_weights`.
    terms = np.exp(_EXPONENTS[:, None] * offsets + (y[-1] - y)) * root_weights
    terms[_WITH_LOGARITHM] *= offsets
    # The normal equations of all the sums are solved at once.
    right_sides = (terms @ root_weights)[_SUMS]
    try:
        coefficients = np.linalg.solve((terms @ terms.T)[_PAIRS_IN_SUMS], right_sides[..., None])[..., 0]
    except np.linalg.LinAlgError:
        return None
    squares = root_weights @ root_weights - (coefficients * right_sides).sum(axis=1)
    least_time = math.exp(y.min() - y[-1])
    least_coefficients = (-tuning.GlobalFormula.NEGATIVE_CONSTANT * least_time, 0, 0)
    squares[~(coefficients > least_coefficients).all(axis=1)] = np.inf
    best = squares.argmin()
    if not squares[best] < len(x) * allowed_misfit**2:
        return None
    constant, first, second = coefficients[best]
    _, lower, upper = _EXPONENTS[_SUMS[best]]
    return TwoTerms(x[-1], y[-1], lower, upper, constant, first, second, least_time * _FLOOR)
