"""time = a · size^b + c, on robust relative error.

For a given b, a and c follow from weighted linear least squares, so a scan over b needs no starting guess.
Gauss-Newton steps on the logarithm of time then refine all three. `x` is ln size and `y` is ln time.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from perfmodels.fitting import tuning
from perfmodels.fitting.inputs import coefficient, logarithms, require_sizes
from perfmodels.fitting.inverse import largest_by_formula, require_nothing_fixed
from perfmodels.fitting.model import ONE_SIZE, Sizes, checked_sizes
from perfmodels.fitting.numerics import LOG_LIMIT, TINY, Floats, relative_errors, times_from

_NAME = "a size ^ b + c"
_CHOOSING_POINTS = 2048  # of more, a sample finds the fit, and two steps on all of them finish it
_SCAN_POINTS = 256  # the scan only picks a start, for which a sample of the points is enough
_SCAN_REWEIGHTINGS = 5
_MOST_STEPS = 300
# A pure power that fits badly converges slowly, and is given up if it is this much worse after so many steps.
_TRIAL_STEPS, _FAR_WORSE = 6, 2
# The damping of the Gauss-Newton steps falls after a step that helps, and rises after one that does not.
_FIRST_DAMPING, _LEAST_DAMPING, _MOST_DAMPING = 1e-6, 1e-15, 1e8
_DAMPING_FALL, _DAMPING_RISE = 10, 30
_CONVERGED = 1e-12  # a step that lowers the loss by a smaller share is the last

# The parameters are the array [ln a, b, c]. Each simpler formula fits the first few, and leaves the rest at 0.
_CONSTANT, _PURE_POWER, _WHOLE_FORMULA = 1, 2, 3


@dataclass(frozen=True)
class OffsetPowerFit:
    """The formula a · size^b + c, in the unit of the times fitted. Flat data has b = c = 0.

    Attributes:
        a: The growing part at size 1, which is above 0.
        b: Its exponent.
        c: The fixed cost, which is 0 or more.
        typical_error: The median miss at the measured sizes, as a fraction of the measured time.
        worst_error: The largest such miss.
    """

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
    """Fit a power law above a fixed cost, as StarPU's non-linear model does.

    Args:
        sizes: The size of each measurement. They may come in any order, and repeated.
        times: The time of each, in any one unit.

    Returns:
        The formula a · size^b + c, in that unit.

    Raises:
        DataError: A size or time is not a finite number above zero, or the two lists differ in length.
        InvalidFitError: There are fewer than three different sizes.

    Example:
        >>> formula = fit_offset_power([1, 2, 4, 8], [8, 17, 53, 197])
        >>> round(formula.a, 3), round(formula.b, 3), round(formula.c, 3)
        (3.0, 2.0, 5.0)
    """
    x, y = logarithms(sizes, times)
    require_sizes(x, 3, _NAME)
    # Centring takes the units of size and time out of the search.
    x_centre, y_centre = float(x[0] + x[-1]) / 2, float(y.min() + y.max()) / 2
    x, y = x - x_centre, y - y_centre
    steepest_within_floats = LOG_LIMIT / 2 / (abs(x_centre) + float(x[-1]))  # for both a and size^b
    steepest = min(tuning.OffsetPower.STEEPEST, steepest_within_floats)
    with np.errstate(all="ignore"):
        best = _plainest_fit(*_sample(x, y, _CHOOSING_POINTS), steepest)
        if len(x) > _CHOOSING_POINTS:
            best = _refine(x, y, best, steepest, _parameters_in_use(best), steps=2)
    log_a, b, c = map(float, best)
    a = coefficient(log_a + y_centre - b * x_centre, _NAME)
    return OffsetPowerFit(a, b, c * math.exp(y_centre), *relative_errors(_residuals(x, y, best)))


def _sample(x: Floats, y: Floats, most: int) -> tuple[Floats, Floats]:
    rows = np.linspace(0, len(x) - 1, min(len(x), most)).astype(int)
    return x[rows], y[rows]


def _parameters_in_use(parameters: Floats) -> int:
    _, b, c = parameters
    if c:
        return _WHOLE_FORMULA
    return _PURE_POWER if b else _CONSTANT


def _plainest_fit(x: Floats, y: Floats, steepest: float) -> Floats:
    """The parameters of the whole formula, of a pure power or of a constant: the plainest that fits as well."""
    best = _refine(x, y, _scan(*_sample(x, y, _SCAN_POINTS), steepest), steepest, _WHOLE_FORMULA)
    pure = _refine(x, y, np.array([y.mean(), 0.0, 0.0]), steepest, _PURE_POWER, _TRIAL_STEPS)
    loss = float(_loss(_residuals(x, y, best)))
    if _loss(_residuals(x, y, pure)) < _FAR_WORSE * loss or not best[2]:
        pure = _refine(x, y, pure, steepest, _PURE_POWER)
    pure_loss, rounding = float(_loss(_residuals(x, y, pure))), len(x) * 1e-28
    fixed_cost_helps = loss < pure_loss * (1 - 1e-9) - rounding
    if not fixed_cost_helps:
        best, loss = pure, pure_loss
    ordered, tenth = np.sort(y), len(y) // 10
    if ordered[-1 - tenth] - ordered[tenth] >= tuning.OffsetPower.FLAT_SPREAD:
        return best
    flat = _refine(x, y, np.array([ordered[len(y) // 2], 0.0, 0.0]), steepest, _CONSTANT)
    flat_loss = float(_loss(_residuals(x, y, flat)))
    return flat if flat_loss <= rounding or _could_be_noise(flat_loss, loss, len(y)) else best


def _could_be_noise(flat_loss: float, loss: float, count: int) -> bool:
    """Whether two more parameters gain no more than they would on flat noise."""
    spare = max(count - 3, 1)
    p_value = (loss / flat_loss) ** (spare / 2)  # of an F-test with two degrees of freedom in its numerator
    return bool(p_value > tuning.OffsetPower.FLAT_SIGNIFICANCE)


def _residuals(x: Floats, y: Floats, parameters: Floats) -> Floats:
    """ln(predicted / measured)."""
    log_a, b, c = parameters
    residuals: Floats = np.log(np.exp(log_a + b * x) + c) - y
    return residuals


def _loss(residuals: Floats) -> Any:
    """The pseudo-Huber loss, in a form that keeps its digits near zero."""
    squares = residuals**2
    return (squares / (1 + np.sqrt(1 + squares / tuning.OffsetPower.LINEAR_ABOVE**2))).sum(axis=-1)


def _scan(x: Floats, y: Floats, steepest: float) -> Floats:
    """The best parameters with b from a grid, by iteratively reweighted least squares."""
    b = tuning.OffsetPower.EXPONENTS.clip(-steepest, steepest)
    times = np.exp(y)
    powers = np.exp(b[:, None] * x)
    weights = np.broadcast_to(times**-2, powers.shape)
    for _ in range(_SCAN_REWEIGHTINGS):
        # The sums of the normal equations, each named after its factors: weight, power and time.
        weighted = weights * powers
        w, wp, wpp = weights.sum(axis=1), weighted.sum(axis=1), (weighted * powers).sum(axis=1)
        wt, wpt = weights @ times, weighted @ times
        a = (w * wpt - wp * wt) / (w * wpp - wp * wp)
        c = (wt - a * wp) / w
        # Where either comes out negative, a pure power is fitted instead.
        both_positive = (a > 0) & (c > 0)
        a, c = np.where(both_positive, a, wpt / wpp), np.where(both_positive, c, 0)
        predicted = a[:, None] * powers + c[:, None]
        residuals = np.log(predicted) - y
        weights = 1 / (predicted * times * np.hypot(residuals, tuning.OffsetPower.LINEAR_ABOVE))
    row = np.nan_to_num(_loss(residuals), nan=math.inf).argmin()
    return np.array([np.log(a[row]), b[row], c[row]])


def _refine(x: Floats, y: Floats, parameters: Floats, steepest: float, free: int, steps: int = _MOST_STEPS) -> Floats:
    """Levenberg-Marquardt steps on the first `free` parameters."""
    residuals = _residuals(x, y, parameters)
    loss, damping = _loss(residuals), _FIRST_DAMPING
    for _ in range(steps):
        try:
            trial = _stepped(x, y, parameters, residuals, free, damping)
        except np.linalg.LinAlgError:
            break
        trial_residuals = _residuals(x, y, trial)
        trial_loss = _loss(trial_residuals)
        log_a, b, _c = trial
        if trial_loss <= loss and abs(b) <= steepest and abs(log_a) < LOG_LIMIT / 3:
            if loss - trial_loss <= _CONVERGED * loss:
                return trial
            parameters, residuals, loss = trial, trial_residuals, trial_loss
            damping = max(damping / _DAMPING_FALL, _LEAST_DAMPING)
        else:
            damping *= _DAMPING_RISE
            if damping > _MOST_DAMPING:
                break
    return parameters


def _stepped(x: Floats, y: Floats, parameters: Floats, residuals: Floats, free: int, damping: float) -> Floats:
    """The parameters after one damped Gauss-Newton step, with c kept from turning negative."""
    growing_share = np.exp(parameters[0] + parameters[1] * x - residuals - y)
    # The derivatives of the predicted ln time by ln a, b and c.
    jacobian = np.array([growing_share, growing_share * x, np.exp(-residuals - y)][:free])
    weighted = jacobian / np.hypot(residuals, tuning.OffsetPower.LINEAR_ABOVE)
    normal = weighted @ jacobian.T
    stepped = parameters.copy()
    stepped[:free] += np.linalg.solve(normal + np.diag(damping * normal.diagonal() + TINY), -weighted @ residuals)
    stepped[2] = max(stepped[2], 0)
    return stepped
