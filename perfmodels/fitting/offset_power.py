"""time = a · size^b + c, on robust relative error.

For a given b, a and c follow from weighted linear least squares, so a scan over b needs no starting guess.
Gauss-Newton steps on the logarithm of time then polish all three.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from perfmodels.fitting.data import (
    LOG_LIMIT,
    Floats,
    coefficient,
    logarithms,
    relative_errors,
    require_sizes,
    times_from,
)
from perfmodels.fitting.inverse import largest_by_formula, require_nothing_fixed
from perfmodels.fitting.model import ONE_SIZE, Sizes, checked_sizes

_NAME = "a size ^ b + c"
_ROBUST = 0.1  # errors above ordinary timing noise count linearly, so that a wild point pulls little
_STEEPEST = 12.0
_EXPONENTS = np.concatenate([-np.geomspace(4, 0.05, 14), np.geomspace(0.02, _STEEPEST, 72)])
_CHOOSING_POINTS = 2048  # of more, a sample finds the fit, and two steps on all of them finish it
_SCAN_POINTS = 256  # the scan only picks a start, for which a sample of the points is enough


@dataclass(frozen=True)
class OffsetPowerFit:
    """a · size^b + c with a > 0 and c ≥ 0, in the unit of the times fitted. Flat data has b = c = 0."""

    a: float
    b: float
    c: float
    typical_error: float
    worst_error: float

    names: ClassVar[tuple[str, ...]] = ONE_SIZE

    def predict(self, sizes: Sizes) -> Any:
        """The time at each size: a float for a number, an array for an array."""
        log_c = math.log(self.c) if self.c else -math.inf
        return times_from(np.logaddexp(math.log(self.a) + self.b * np.log(checked_sizes(sizes)), log_c))

    def within(self, time: float, *, fixed: Mapping[str, float] | None = None) -> float | None:
        """The largest size that takes at most `time`: None if none does, and infinity if there is no limit."""
        require_nothing_fixed(fixed)
        return largest_by_formula(self.a, self.b, self.c, time)


def fit_offset_power(sizes: ArrayLike, times: ArrayLike) -> OffsetPowerFit:
    """Fit a power law above a fixed cost, as StarPU's non-linear model does. It needs three different sizes."""
    x, y = logarithms(sizes, times)
    require_sizes(x, 3, _NAME)
    # Centring takes the units of size and time out of the search.
    x_mid, y_mid = float(x[0] + x[-1]) / 2, float(y.min() + y.max()) / 2
    x, y = x - x_mid, y - y_mid
    # The widest exponent for which a and size^b stay within the range of floats.
    steepest = min(4 * _STEEPEST, LOG_LIMIT / 2 / (abs(x_mid) + float(x[-1])))
    with np.errstate(all="ignore"):
        best = _choose(*_sample(x, y, _CHOOSING_POINTS), steepest)
        if len(x) > _CHOOSING_POINTS:
            best = _polish(x, y, best, steepest, free=3 if best[2] else 2 if best[1] else 1, steps=2)
    log_a, b, c = map(float, best)
    return OffsetPowerFit(
        coefficient(log_a + y_mid - b * x_mid, _NAME),
        b,
        c * math.exp(y_mid),
        *relative_errors(_residuals(x, y, best)),
    )


def _sample(x: Floats, y: Floats, most: int) -> tuple[Floats, Floats]:
    rows = np.linspace(0, len(x) - 1, min(len(x), most)).astype(int)
    return x[rows], y[rows]


def _choose(x: Floats, y: Floats, steepest: float) -> Floats:
    """ln a, b and c of the whole formula, of a pure power or of a constant: the plainest that fits as well."""
    best = _polish(x, y, _scan(*_sample(x, y, _SCAN_POINTS), steepest), steepest, free=3)
    pure = _polish(x, y, np.array([y.mean(), 0.0, 0.0]), steepest, free=2)
    flat = _polish(x, y, np.array([np.sort(y)[len(y) // 2], 0.0, 0.0]), steepest, free=1)
    flat_loss, pure_loss, loss = (float(_loss(_residuals(x, y, p))) for p in (flat, pure, best))
    rounding = len(x) * 1e-28
    if not loss < pure_loss * (1 - 1e-9) - rounding:
        best, loss = pure, pure_loss
    return flat if flat_loss <= rounding or _could_be_noise(flat_loss, loss, y) else best


def _could_be_noise(flat_loss: float, loss: float, y: Floats) -> bool:
    """Whether two more parameters gain no more than they would on flat noise: an F-test at the 1% level."""
    spare = max(len(y) - 3, 1)
    # With few points the test can prove nothing, but times that differ by half are not flat.
    return bool(
        (loss / flat_loss) ** (spare / 2) > 0.01
        and np.ptp(np.sort(y)[[len(y) // 10, -1 - len(y) // 10]]) < math.log(1.5)
    )


def _residuals(x: Floats, y: Floats, parameters: Floats) -> Floats:
    log_a, b, c = parameters
    residuals: Floats = np.log(np.exp(log_a + b * x) + c) - y
    return residuals


def _loss(residuals: Floats) -> Any:
    """The pseudo-Huber loss, in a form that keeps its digits near zero."""
    squares = residuals**2
    return (squares / (1 + np.sqrt(1 + squares / _ROBUST**2))).sum(axis=-1)


def _scan(x: Floats, y: Floats, steepest: float) -> Floats:
    """The best ln a, b and c with b from a grid."""
    b = _EXPONENTS.clip(-steepest, steepest)
    times = np.exp(y)
    powers = np.exp(b[:, None] * x)
    weights = np.broadcast_to(times**-2, powers.shape)
    for _ in range(5):
        weighted = weights * powers
        w, wp, wpp = weights.sum(axis=1), weighted.sum(axis=1), (weighted * powers).sum(axis=1)
        wt, wpt = weights @ times, weighted @ times
        a = (w * wpt - wp * wt) / (w * wpp - wp * wp)
        c = (wt - a * wp) / w
        inside = (a > 0) & (c > 0)
        a, c = np.where(inside, a, wpt / wpp), np.where(inside, c, 0)
        predicted = a[:, None] * powers + c[:, None]
        residuals = np.log(predicted) - y
        weights = 1 / (predicted * times * np.hypot(residuals, _ROBUST))
    row = np.nan_to_num(_loss(residuals), nan=math.inf).argmin()
    return np.array([np.log(a[row]), b[row], c[row]])


def _polish(x: Floats, y: Floats, parameters: Floats, steepest: float, free: int, steps: int = 300) -> Floats:
    """Damped Gauss-Newton steps on the first `free` of ln a, b and c."""
    residuals = _residuals(x, y, parameters)
    loss, damping = _loss(residuals), 1e-6
    for _ in range(steps):
        share = np.exp(parameters[0] + parameters[1] * x - residuals - y)
        slopes = np.array([share, share * x, np.exp(-residuals - y)][:free])
        weighted = slopes / np.hypot(residuals, _ROBUST)
        normal = weighted @ slopes.T
        try:
            step = np.linalg.solve(normal + np.diag(damping * normal.diagonal() + 1e-300), -weighted @ residuals)
        except np.linalg.LinAlgError:
            break
        trial = parameters.copy()
        trial[:free] += step
        trial[2] = max(trial[2], 0)
        trial_residuals = _residuals(x, y, trial)
        trial_loss = _loss(trial_residuals)
        if trial_loss <= loss and abs(trial[1]) <= steepest and abs(trial[0]) < LOG_LIMIT / 3:
            done = loss - trial_loss <= 1e-12 * loss
            parameters, residuals, loss, damping = trial, trial_residuals, trial_loss, max(damping / 10, 1e-15)
            if done:
                break
        elif (damping := damping * 30) > 1e8:
            break
    return parameters
