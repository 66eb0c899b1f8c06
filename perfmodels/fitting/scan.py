"""The best a · size^b + c for each of many exponents at once."""

from typing import NamedTuple

import numpy as np

from perfmodels.fitting.data import Floats

# Keeps size^b and its square inside the range of floats for any sizes and times.
_WIDEST = 150.0


class Scan(NamedTuple):
    """One row for each exponent. Sizes and times are relative to the last point."""

    b: Floats
    a: Floats
    c: Floats
    residuals: Floats
    """ln measured - ln fitted, with a column for each point."""
    squares: Floats
    """The weighted mean of the squared residuals."""

    def at(self, offsets: Floats) -> Floats:
        """ln time at these ln sizes, both relative to the last point."""
        curves: Floats = np.log(self.a[:, None] * powers(self.b, offsets) + self.c[:, None])
        return curves

    def slopes(self) -> Floats:
        """Each exponent's slope in log-log at the last point."""
        slopes: Floats = self.b * self.a / (self.a + self.c)
        return slopes


def powers(b: Floats, offsets: Floats) -> Floats:
    exponents = b[:, None] * offsets
    return np.exp(_bounded(exponents), out=exponents)


def _bounded(logs: Floats) -> Floats:
    return np.minimum(np.maximum(logs, -_WIDEST, out=logs), _WIDEST, out=logs)


def scan(x: Floats, y: Floats, weights: Floats, b: Floats) -> Scan:
    """Least squares on relative error, with a ≥ 0 and c ≥ 0."""
    return fit_scaled(powers(b, x - x[-1]), y, weights, b)


def fit_scaled(grown: Floats, y: Floats, weights: Floats, b: Floats) -> Scan:
    """The same for a · grown + c, where each row of `grown` is 1 at the last point and goes by the label in `b`."""
    y = _bounded(y - y[-1])
    weights = weights / weights.sum()
    inverse = np.exp(-y)
    g = grown * inverse
    weighted = weights * inverse
    gg, gk, g1 = (g * g) @ weights, g @ weighted, g @ weights
    kk, k1 = weighted @ inverse, weights @ inverse
    product = gg * kk
    a = np.maximum((g1 * kk - gk * k1) / np.maximum(product - gk * gk, 1e-13 * product + 1e-300), 0)
    c = np.maximum((k1 - a * gk) / kk, 0)
    a = np.maximum((g1 - c * gk) / (gg + 1e-300), 1e-100)
    residuals = y - np.log(a[:, None] * grown + c[:, None])
    level = residuals @ weights
    residuals -= level[:, None]
    scale = np.exp(level)
    return Scan(b, a * scale, c * scale, residuals, (residuals * residuals) @ weights)
