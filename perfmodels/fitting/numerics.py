"""Mathematical constants, and the small array functions that the fits share."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

LOG_LIMIT = 700.0  # exp() of up to this, either way, is a finite float above zero
SQUARABLE_LOG_LIMIT = 150.0  # exp() of up to this can also be multiplied by another such number, and squared
LARGEST_WHOLE = 2**53  # beyond it a float no longer holds every whole number
TINY = 1e-300  # keeps a divisor, or the argument of a logarithm, above zero
_RIDGE = 1e-14  # keeps the equations solvable where columns are zero or equal
_LEAST_NORM = 1e-100  # likewise, and its square is still a float
SAME_SIZE = 1e-9  # ln sizes that are closer than this differ only by rounding
NORMAL_90 = 1.645  # 90% of normal noise lies within this many standard deviations


def clipped_log(values: Floats) -> Floats:
    """Logarithms limited to what exp() can take. This is quicker than np.clip on a few values."""
    return np.minimum(np.maximum(values, -LOG_LIMIT), LOG_LIMIT)


def times_from(log_times: Floats) -> Any:
    """Finite times above zero: a float for a number, an array for an array."""
    times = np.exp(clipped_log(log_times))
    return times if times.ndim else float(times)


def median(values: Floats) -> float:
    """The median, several times quicker than np.median on a few values."""
    ordered = np.sort(values)
    return float(ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2


def quantiles(values: Floats, shares: ArrayLike) -> Floats:
    """As np.quantile, which is slow on a few values and loads numpy.ma."""
    return np.asarray(np.interp(np.multiply(shares, len(values) - 1), np.arange(len(values)), np.sort(values)))


def unique(values: ArrayLike) -> Floats:
    """As np.unique, whose first call loads numpy.ma, which is a tenth of a command's start."""
    ordered = np.sort(np.asarray(values, float))
    firsts: Floats = ordered[np.diff(ordered, prepend=-np.inf) != 0]
    return firsts


def probabilities_from(log_odds: Floats) -> Floats:
    """The softmax: probabilities that sum to 1, in the proportions of exp(log_odds)."""
    probabilities: Floats = np.exp(log_odds - log_odds.max())
    probabilities /= probabilities.sum()
    return probabilities


def non_negative_fits(designs: Floats, weights: Floats) -> Floats:
    """For each of a stack of designs, the coefficients of its few rows that bring their sum closest to 1.

    It is weighted least squares, in which a row whose coefficient is negative is left out and the rest solved again.
    SciPy's `nnls` does that one design at a time, and importing it takes longer than all the rest of a display.
    """
    weighted = designs * weights[..., None, :]
    products = weighted @ designs.mT
    norms = np.sqrt(products.diagonal(axis1=-2, axis2=-1)) + _LEAST_NORM
    products, sums = products / (norms[..., None] * norms[..., None, :]), weighted.sum(axis=-1) / norms
    ridge = _RIDGE * np.eye(designs.shape[-2])
    fits = np.linalg.solve(products + ridge, sums[..., None])[..., 0]
    for _ in range(len(ridge) - 1):
        again = (fits < 0).any(axis=-1)
        kept = (fits[again] > fits[again].min(axis=-1, keepdims=True)) & (fits[again] != 0)
        among_kept = products[again] * kept[..., None] * kept[..., None, :]
        fits[again] = np.linalg.solve(among_kept + ridge, (sums[again] * kept)[..., None])[..., 0]
    coefficients: Floats = np.maximum(fits, 0) / norms
    return coefficients


def nearest_to_zero(low: float, high: float) -> float:
    """The value between `low` and `high` that is nearest to zero, which is what is certain of a signed effect."""
    return max(low, 0) + min(high, 0)


def relative_errors(log_residuals: Floats) -> tuple[float, float]:
    """The median and the largest of |predicted / measured - 1|, given ln(predicted / measured)."""
    errors = np.abs(np.expm1(np.minimum(log_residuals, LOG_LIMIT)))
    return median(errors), float(errors.max())
