"""One formula for the whole range, where the data follows one to within its noise.

Real kernels seldom do. Those that do are predicted far better by it than by their last few points. The candidates are
a constant, a · size^b + c with a usual or a free exponent, and the sums of `two_terms`.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from perfmodels.fitting import tuning
from perfmodels.fitting.exponents import USUAL_ROWS
from perfmodels.fitting.numerics import TINY, Floats
from perfmodels.fitting.scan import Scan, scan
from perfmodels.fitting.two_terms import could_be_two_terms, fit_two_terms

_EXACT = 1e-7  # smaller misfits are rounding
_REFINEMENTS = 5  # of the grid of exponents, each of which makes it 20 times finer
_FINER_GRID = np.linspace(0, 1, 41)
_FLAT_MINIMUM = 1.5  # the grid is fine enough when the squared misfit beside the best is within this factor of it


class GlobalFit(NamedTuple):
    """A formula, and how it misses the points."""

    at: Callable[[Floats], Floats]
    """Gives ln time for ln size."""
    parameters: int
    residuals: Floats
    """In ln time, each scaled by the root of its weight."""
    noise: float
    """The standard deviation that the residuals suggest."""


class _OneTerm(NamedTuple):
    """a · size^b + c."""

    log_a: float
    b: float
    log_c: float

    def at(self, x: Floats) -> Floats:
        return np.logaddexp(self.log_a + self.b * x, self.log_c)


def find_global_fit(x: Floats, y: Floats, weights: Floats, coarse: Scan) -> GlobalFit | None:
    """The formula that leaves only noise, if there is one. `coarse` is the points' scan over `tuning.EXPONENTS`."""
    if len(x) < 3:
        return None
    tuned = tuning.GlobalFormula
    least = y.min()
    spread = y.max() - least
    may_be_noisy = len(x) >= tuned.FEWEST_NOISY_POINTS and (
        y[-tuned.GROWN_POINTS] - least > tuned.GROWN or spread < tuned.FLAT_DEVIATIONS * tuned.MOST_NOISE
    )
    candidates = _candidates(x, y, weights, coarse, may_be_noisy)
    if not candidates:
        return None
    best = min(candidates, key=_information_criterion)
    spare = len(x) - best.parameters
    if best.noise < tuned.CLEAN_MISFIT * min(1, spare**2 / tuned.SPARE_FOR_CLEAN**2):
        return best
    shows_its_growth = best.parameters == 1 or spread > tuned.GROWN
    if may_be_noisy and shows_its_growth and _leaves_only_noise(best):
        return best
    return None


def _candidates(x: Floats, y: Floats, weights: Floats, coarse: Scan, may_be_noisy: bool) -> list[GlobalFit]:
    """The formulas that are worth the cost of fitting."""
    tuned = tuning.GlobalFormula
    if may_be_noisy:
        allowed_misfit, margin = tuned.MOST_NOISE, tuned.NOISY_MARGIN
    else:
        allowed_misfit, margin = tuned.CLEAN_MISFIT, tuned.CLEAN_MARGIN
    best_row = int(coarse.squares.argmin())
    below_grid = best_row == 0 or y[-1] < y[0]
    candidates = []
    if below_grid or _least_squares_between_rows(coarse, best_row) < (margin * allowed_misfit) ** 2:
        constant = _OneTerm(log_a=float(weights @ y / weights.sum()), b=0.0, log_c=-math.inf)
        usual = _formula_in_row(coarse, USUAL_ROWS[coarse.squares[USUAL_ROWS].argmin()], x, y)
        candidates += [_assessed(constant.at, 1, x, y, weights), _assessed(usual.at, 2, x, y, weights)]
        if len(x) > 3:
            start = scan(x, y, weights, tuned.LOW_EXPONENTS) if below_grid else coarse
            candidates.append(_assessed(_with_free_exponent(x, y, weights, start).at, 3, x, y, weights))
    if len(x) > 3 and (candidates or could_be_two_terms(x, y, coarse, best_row, allowed_misfit)):
        two_terms = fit_two_terms(x, y, weights, allowed_misfit)
        if two_terms:
            candidates.append(_assessed(two_terms.at, 3, x, y, weights))
    return candidates


def _assessed(formula: Callable[[Floats], Floats], parameters: int, x: Floats, y: Floats, weights: Floats) -> GlobalFit:
    residuals = (y - formula(x)) * np.sqrt(weights)
    return GlobalFit(formula, parameters, residuals, math.sqrt(residuals @ residuals / (len(x) - parameters)))


def _information_criterion(fit: GlobalFit) -> float:
    """The misfit plus a penalty for each parameter, as in the Bayesian information criterion. Less is better."""
    count = len(fit.residuals)
    score = (count - 2) * math.log(fit.noise + _EXACT) + fit.parameters * math.log(count) / 2
    if fit.parameters == 3:
        score += tuning.GlobalFormula.THIRD_PARAMETER_PENALTY
    return score


def _leaves_only_noise(fit: GlobalFit) -> bool:
    """Whether the residuals are small, independent of their neighbours, and centred at the largest sizes too."""
    tuned, residuals = tuning.GlobalFormula, fit.residuals
    # Independent residuals differ from the next by twice their variance, as in the Durbin-Watson test.
    jumps = residuals[1:] - residuals[:-1]
    independent = residuals @ residuals < tuned.MOST_WANDER**2 * (jumps @ jumps) / 2
    fits_the_end = abs(residuals[-3:].sum()) < tuned.END_DEVIATIONS * math.sqrt(3) * fit.noise
    return bool(independent and fits_the_end and fit.noise < tuned.MOST_NOISE)


def _least_squares_between_rows(fits: Scan, best_row: int) -> float:
    """About the least squared misfit that an exponent between the grid's could have, from a parabola through three."""
    if not 0 < best_row < len(fits.b) - 1:
        return float(fits.squares[best_row])
    around = slice(best_row - 1, best_row + 2)
    (b0, b1, b2), (s0, s1, s2) = fits.b[around].tolist(), fits.squares[around].tolist()
    left_slope, right_slope = (s1 - s0) / (b1 - b0), (s2 - s1) / (b2 - b1)
    curvature = (right_slope - left_slope) / (b2 - b0)
    slope_at_best = left_slope + curvature * (b1 - b0)
    return float(s1 - tuning.GlobalFormula.DIP_MARGIN * slope_at_best**2 / (4 * curvature + TINY))


def _formula_in_row(fits: Scan, row: int, x: Floats, y: Floats) -> _OneTerm:
    """One fit of a scan, in the data's own units instead of relative to the last point."""
    b = fits.b[row]
    log_c = math.log(fits.c[row]) if fits.c[row] else -math.inf
    return _OneTerm(log_a=math.log(fits.a[row]) - b * x[-1] + y[-1], b=b, log_c=log_c + y[-1])


def _with_free_exponent(x: Floats, y: Floats, weights: Floats, fits: Scan) -> _OneTerm:
    """Narrow the exponent of a scan, for as long as that still lowers the misfit much."""
    best = int(fits.squares.argmin())
    for _ in range(_REFINEMENTS):
        was_exact = fits.squares[best] < _EXACT**2
        low, high = fits.b[max(best - 1, 0)], fits.b[min(best + 1, len(fits.b) - 1)]
        fits = scan(x, y, weights, low + (high - low) * _FINER_GRID)
        best = int(fits.squares.argmin())
        if was_exact or max(fits.squares[max(best - 1, 0) : best + 2]) < _FLAT_MINIMUM * fits.squares[best]:
            break
    return _formula_in_row(fits, best, x, y)
