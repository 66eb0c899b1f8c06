"""One formula for the whole range, where the data follows one to within its noise.

Real kernels seldom do. Those that do are predicted far better by it than by their last few points.
"""

import functools
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from perfmodels.fitting.data import Floats
from perfmodels.fitting.exponents import EXPONENTS, WHOLE
from perfmodels.fitting.scan import Scan, powers, scan

_CLEAN = 0.006  # a misfit below this needs no further evidence
_NOISIEST = 0.04
_WHITE = 1.2  # residuals that wander less than this, for their jumps from point to point, are only noise
_THIRD_TERM = 2.5  # the log-odds against a free exponent or a second term, on top of the usual penalty
_GROWN = 1.5  # the ln time above the least that the last five points must have, to show the growth
_EXACT = 1e-7

_WHOLE = np.flatnonzero(np.isin(EXPONENTS, WHOLE))
_LOW_EXPONENTS = np.array([-3, -2, -1.5, -1, -0.75, -0.5, -0.25, -0.1, 0.02, 0.1, 0.2, 0.3, 0.4])
_STEPS = np.linspace(0, 1, 41)
# The exponents of the terms, the last two of which have a logarithm too; and the sums of a constant and two of them.
_BASIS = np.array([0, 1, 1.5, 2, 3, 1, 2])
_SUMS = np.array([[0, 1, 5], [0, 3, 6], [0, 1, 3], [0, 3, 4], [0, 1, 2]])
_PAIRS = _SUMS[:, :, None], _SUMS[:, None, :]


class Law(NamedTuple):
    at: Callable[[Floats], Floats]
    """ln time for ln size."""
    noise: float
    terms: int


def find_law(x: Floats, y: Floats, weights: Floats, rough: Scan) -> Law | None:
    """`rough` is the scan of these points over the usual exponents."""
    count = len(x)
    if count < 3:
        return None
    least = y.min()
    spread = y.max() - least
    # Near the knee, a long plateau would outvote the few points that show the growth.
    noisy_will_do = count > 7 and (y[-5] - least > _GROWN or spread < 6 * _NOISIEST)
    best = int(rough.squares.argmin())
    candidates: list[tuple[int, Callable[[Floats], Floats]]] = []
    if best == 0 or y[-1] < y[0] or _lowest(rough, best) < (1.3 * _NOISIEST if noisy_will_do else 2 * _CLEAN) ** 2:
        level = float(weights @ y / weights.sum())
        candidates += [(1, functools.partial(_one_term, log_a=level, b=0.0, log_c=-math.inf))]
        candidates += [(2, _row(rough, _WHOLE[rough.squares[_WHOLE].argmin()], x, y))]
        if count > 3:
            fits = scan(x, y, weights, _LOW_EXPONENTS) if best == 0 or y[-1] < y[0] else rough
            candidates.append((3, _row(*_refine(x, y, weights, fits), x, y)))
    if (
        count > 3
        and (candidates or _smooth(rough, best, x, y, noisy_will_do))
        and (curve := _two_terms(x, y, weights, noisy_will_do))
    ):
        candidates.append((3, curve))
    if not candidates:
        return None
    scored = []
    for terms, curve in candidates:
        residuals = (y - curve(x)) * np.sqrt(weights)
        noise = math.sqrt(residuals @ residuals / (count - terms))
        score = (count - 2) * math.log(noise + _EXACT) + terms * math.log(count) / 2 + _THIRD_TERM * (terms == 3)
        scored.append((score, Law(curve, noise, terms), residuals))
    _, law, residuals = min(scored, key=lambda item: item[0])
    # A few spare points can agree by luck.
    if law.noise < _CLEAN * min(1, (count - law.terms) ** 2 / 25):
        return law
    jumps = residuals[1:] - residuals[:-1]
    white = residuals @ residuals < _WHITE**2 * (jumps @ jumps) / 2
    fits_top = abs(residuals[-3:].sum()) < 2.5 * math.sqrt(3) * law.noise
    shown = law.terms == 1 or spread > _GROWN
    return law if noisy_will_do and shown and white and fits_top and law.noise < _NOISIEST else None


def _lowest(fits: Scan, best: int) -> float:
    """About the least misfit that an exponent between the grid's could have, from a parabola through three."""
    if not 0 < best < len(fits.b) - 1:
        return float(fits.squares[best])
    (b0, b1, b2), (s0, s1, s2) = fits.b[best - 1 : best + 2].tolist(), fits.squares[best - 1 : best + 2].tolist()
    left, right = (s1 - s0) / (b1 - b0), (s2 - s1) / (b2 - b1)
    bend = (right - left) / (b2 - b0)
    # The parabola is only roughly right, so its dip is taken half again.
    return float(s1 - 1.5 * (left + bend * (b1 - b0)) ** 2 / (4 * bend + 1e-300))


def _smooth(fits: Scan, best: int, x: Floats, y: Floats, noisy_will_do: bool) -> bool:
    """Whether the best power misses as it would for a sum of two: slightly, and in a few long waves."""
    if not (0.95 < fits.b[best] < 3.1 and fits.squares[best] < 0.25):
        return False
    signs = (fits.residuals[best] > 0).tolist()
    if sum(one != other for one, other in itertools.pairwise(signs)) > 4:
        return False
    # Its slope in log-log only falls while it is above 1, as that of n log n does.
    widths = x[1:] - x[:-1]
    slopes, slack = (
        ((y[1:] - y[:-1]) / widths).tolist(),
        (4 * (_NOISIEST if noisy_will_do else _CLEAN) / widths).tolist(),
    )
    steepest = 0.0
    for slope, room in zip(slopes, slack, strict=True):
        if not steepest - room < slope < 3.5 + room:
            return False
        steepest = max(steepest, min(slope - room, 1.0))
    return True


def _row(fits: Scan, row: int, x: Floats, y: Floats) -> Callable[[Floats], Floats]:
    b, log_c = fits.b[row], math.log(fits.c[row]) if fits.c[row] else -math.inf
    return functools.partial(_one_term, log_a=math.log(fits.a[row]) - b * x[-1] + y[-1], b=b, log_c=log_c + y[-1])


def _one_term(x: Floats, log_a: float, b: float, log_c: float) -> Floats:
    return np.logaddexp(log_a + b * x, log_c)


def _refine(x: Floats, y: Floats, weights: Floats, fits: Scan) -> tuple[Scan, int]:
    """Narrow the exponent for as long as that still lowers the misfit much."""
    best = int(fits.squares.argmin())
    for _ in range(5):
        before = fits.squares[best]
        low, high = fits.b[max(best - 1, 0)], fits.b[min(best + 1, len(fits.b) - 1)]
        fits = scan(x, y, weights, low + (high - low) * _STEPS)
        best = int(fits.squares.argmin())
        if max(fits.squares[max(best - 1, 0) : best + 2]) < 1.5 * fits.squares[best] or before < _EXACT**2:
            break
    return fits, best


def _two_terms(x: Floats, y: Floats, weights: Floats, noisy_will_do: bool) -> Callable[[Floats], Floats] | None:
    offsets, root = x - x[-1], np.sqrt(weights)
    basis = np.exp(_BASIS[:, None] * offsets + (y[-1] - y)) * root
    basis[-2:] *= offsets
    products = (basis @ root)[_SUMS]
    try:
        factors = np.linalg.solve((basis @ basis.T)[_PAIRS], products[..., None])[..., 0]
    except np.linalg.LinAlgError:
        return None
    squares = root @ root - (factors * products).sum(axis=1)
    smallest = math.exp(y.min() - y[-1])
    # A constant of 0 comes out a little negative as often as not.
    squares[~(factors > (-0.1 * smallest, 0, 0)).all(axis=1)] = np.inf
    row = squares.argmin()
    if not squares[row] < len(x) * (_NOISIEST if noisy_will_do else _CLEAN) ** 2:
        return None
    constant, first, second = factors[row]
    _, lower, upper = _BASIS[_SUMS[row]]
    return _TwoTerms(x[-1], y[-1], lower, upper, constant, first, second, smallest * 1e-3)


@dataclass(frozen=True)
class _TwoTerms:
    """Sizes and times are relative to the last point."""

    last_x: float
    last_y: float
    lower: float
    upper: float
    constant: float
    first: float
    second: float
    least: float

    def __call__(self, x: Floats) -> Floats:
        at = x - self.last_x
        lower, extra = powers(np.array([self.lower, self.upper - self.lower]), at.ravel()).reshape(2, *at.shape)
        # Below the data a logarithm turns negative, and the time must not.
        growth = np.maximum(self.first + self.second * (at if self.lower == self.upper else extra), self.first * 1e-3)
        values: Floats = np.log(np.maximum(growth * lower + self.constant, self.least)) + self.last_y
        return values
