"""Mathematical constants, and the small array functions that the fits share."""

import itertools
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


def non_negative_fits(designs: Floats, target: Floats) -> Floats:
    """Least squares without negative coefficients, for each of a stack of designs with two or three columns.

    SciPy's `nnls` gives the same, but importing it takes longer than all the rest of a display.
    A column of zeros gets the coefficient 0.
    """
    count = designs.shape[-1]
    norms = np.linalg.norm(designs, axis=1) + TINY
    # The best fit is the plain one on some of the columns, so every choice of them is tried.
    choices = np.array(list(itertools.product([0, 1], repeat=count)))
    chosen = designs / norms[:, None, :] * choices[:, None, None, :]
    squares = chosen.mT @ chosen + _RIDGE * np.eye(count)
    fits = np.linalg.solve(squares, (target @ chosen)[..., None])
    misses = np.linalg.norm((chosen @ fits)[..., 0] - target, axis=-1)
    best = np.where((fits >= 0).all(axis=(2, 3)), misses, np.inf).argmin(axis=0)
    coefficients: Floats = fits[best, np.arange(len(designs)), :, 0] / norms
    return coefficients


def nearest_to_zero(low: float, high: float) -> float:
    """The value between `low` and `high` that is nearest to zero, which is what is certain of a signed effect."""
    return max(low, 0) + min(high, 0)


def relative_errors(log_residuals: Floats) -> tuple[float, float]:
    """The median and the largest of |predicted / measured - 1|, given ln(predicted / measured)."""
    errors = np.abs(np.expm1(np.minimum(log_residuals, LOG_LIMIT)))
    return median(errors), float(errors.max())
