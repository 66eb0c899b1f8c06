"""The best a · size^b + c for each of many exponents at once. For a given b, that is linear least squares."""

from typing import NamedTuple

import numpy as np

from perfmodels.fitting.numerics import SQUARABLE_LOG_LIMIT, TINY, Floats

_SINGULAR = 1e-13  # a determinant below this share of its diagonal's product is rounding
_EXPONENTS = np.geomspace(0.1, 8, 45)
_REFINEMENTS, _FINER_GRID = 3, np.linspace(0, 1, 31)
_LEAST_A = 1e-100  # keeps ln a finite


class Scan(NamedTuple):
    """The fits, with one row for each exponent. Sizes and times are relative to the last point."""

    b: Floats
    a: Floats
    c: Floats
    residuals: Floats
    """ln measured - ln fitted, with a column for each point."""
    squares: Floats
    """The weighted mean of the squared residuals."""

    def slopes(self) -> Floats:
        """Each exponent's slope in log-log at the last point."""
        slopes: Floats = self.b * self.a / (self.a + self.c)
        return slopes


def powers(b: Floats, offsets: Floats) -> Floats:
    """size^b, with a row for each exponent and a column for each ln size."""
    logs = b[:, None] * offsets
    return np.exp(_clip_in_place(logs), out=logs)


def _clip_in_place(logs: Floats) -> Floats:
    np.maximum(logs, -SQUARABLE_LOG_LIMIT, out=logs)
    return np.minimum(logs, SQUARABLE_LOG_LIMIT, out=logs)


def scan(x: Floats, y: Floats, weights: Floats, b: Floats) -> Scan:
    """Fit ln time `y` against ln size `x` for each exponent in `b`, on relative error, with a ≥ 0 and c ≥ 0."""
    growths = powers(b, x - x[-1])
    y = _clip_in_place(y - y[-1])
    weights = weights / weights.sum()
    # Divided by the measured time, the formula reads a · g + c · k = 1.
    k = np.exp(-y)
    g = growths * k
    # The weighted sums of the normal equations, each named after its two factors.
    weighted_k = weights * k
    gg, gk, g1 = (g * g) @ weights, g @ weighted_k, g @ weights
    kk, k1 = weighted_k @ k, weights @ k
    diagonal = gg * kk
    determinant = np.maximum(diagonal - gk * gk, _SINGULAR * diagonal + TINY)
    # Where one coefficient is held at 0, the other is solved again.
    a = np.maximum((g1 * kk - gk * k1) / determinant, 0)
    c = np.maximum((k1 - a * gk) / kk, 0)
    a = np.maximum((g1 - c * gk) / (gg + TINY), _LEAST_A)
    # Scaling both coefficients makes the mean residual in ln time 0.
    residuals = y - np.log(a[:, None] * growths + c[:, None])
    mean_residual = residuals @ weights
    residuals -= mean_residual[:, None]
    scale = np.exp(mean_residual)
    return Scan(b, a * scale, c * scale, residuals, (residuals * residuals) @ weights)


def best_exponent(x: Floats, y: Floats, weights: Floats, most_misfit: float) -> float | None:
    """The b of the a · size^b + c that fits best, if its root mean square residual is at most `most_misfit`."""
    fits = scan(x, y, weights, _EXPONENTS)
    for _ in range(_REFINEMENTS):
        best = int(fits.squares.argmin())
        low, high = fits.b[max(best - 1, 0)], fits.b[min(best + 1, len(fits.b) - 1)]
        fits = scan(x, y, weights, low + (high - low) * _FINER_GRID)
    return float(fits.b[fits.squares.argmin()]) if fits.squares.min() < most_misfit**2 else None
