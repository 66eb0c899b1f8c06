"""Whether the exponent b or the fixed cost c of a·size^b + c has changed.

The formula is fitted to both sides at the same sizes. To first order b and c are then weighted sums of the ln times,
so their errors follow from those of the times.
"""

import math
from typing import NamedTuple

import numpy as np

from perfmodels.comparison.curves import Indices
from perfmodels.comparison.regression.change import Shift
from perfmodels.comparison.regression.pairing import Pairing
from perfmodels.comparison.variance import Variance
from perfmodels.errors import DataError
from perfmodels.fitting import fit_offset_power
from perfmodels.fitting.difference import Criterion
from perfmodels.model.entries import Floats, plain

_COEFFICIENTS = 3  # a, b and c
_LEAST_EXPONENT = 0.05  # the smallest change of b that is called one
_LEAST_FIXED_COST = 0.05  # the same for c, as a share of the shortest time
# The exponent is given only if a·size^b is most of the longest time, and that is well above the shortest.
_LEAST_GROWING_SHARE = 0.5
_LEAST_GROWTH = 1.5


class Shifts(NamedTuple):
    exponent: Shift | None = None
    fixed_cost: Shift | None = None


class _Coefficient(NamedTuple):
    value: float
    weights: Floats
    """Its derivative by the ln time at each point."""


class _Fit(NamedTuple):
    exponent: _Coefficient
    fixed_cost: _Coefficient
    residuals: Floats
    grows: bool


def shifts_of(pairing: Pairing, rows: Indices, chance: float) -> Shifts:
    """Compare the coefficients, fitted to the points `rows`. `chance` is that of a false alarm for each."""
    if not pairing.is_curve or len(np.unique(pairing.points[rows])) < _COEFFICIENTS:
        return Shifts()
    sizes = pairing.points[:, 0]
    try:
        old = _fit(sizes, pairing.old.logs, rows)
        new = _fit(sizes, pairing.new.logs, rows)
    except DataError:
        return Shifts()

    # What the formula misses on both sides alike, such as a cache's edge, does not blur the difference.
    dof = len(rows) - _COEFFICIENTS
    misfit = float(((new.residuals - old.residuals) ** 2).sum()) / max(dof, 1)

    def shift(before: _Coefficient, after: _Coefficient, unit: float, least: float) -> Shift:
        """The change must be clear by the timings' noise and also by the misfit. `least` is in `unit`s."""
        old_weights, new_weights = before.weights / unit, after.weights / unit
        by_misfit = misfit * float(old_weights @ old_weights + new_weights @ new_weights) / 2
        variances = [pairing.of_sum(new_weights, old_weights), Variance.independent(by_misfit, max(dof, 2))]
        change = after.value - before.value
        differences = [variance.around(change / unit) for variance in variances]
        margin = unit * float(np.max([difference.margin(Criterion(chance)) for difference in differences]))
        return Shift(
            old=before.value,
            new=after.value,
            low=plain(change - margin),
            high=plain(change + margin),
            changed=all(difference.is_clear(Criterion(chance, least_gap=least)) for difference in differences),
        )

    shortest = math.exp(min(pairing.old.logs[rows].min(), pairing.new.logs[rows].min()))
    fixed_cost = shift(old.fixed_cost, new.fixed_cost, shortest, _LEAST_FIXED_COST)
    if not (old.grows and new.grows):
        return Shifts(None, fixed_cost)
    return Shifts(shift(old.exponent, new.exponent, 1.0, _LEAST_EXPONENT), fixed_cost)


def _fit(all_sizes: Floats, all_logs: Floats, rows: Indices) -> _Fit:
    sizes, logs = all_sizes[rows], all_logs[rows]
    fit = fit_offset_power(sizes, np.exp(logs))
    fitted = fit.predict(sizes)
    growing_share = 1 - fit.c / fitted

    # The derivatives of ln time by ln a, by b, and by c in units of the first time, which keeps the columns alike.
    jacobian = np.stack([growing_share, growing_share * np.log(sizes / sizes[-1]), fitted[0] / fitted], axis=1)
    _, of_exponent, of_fixed_cost = np.linalg.pinv(jacobian)
    exponent_weights, fixed_cost_weights = np.zeros((2, len(all_sizes)))
    exponent_weights[rows] = of_exponent
    fixed_cost_weights[rows] = of_fixed_cost * fitted[0]
    return _Fit(
        exponent=_Coefficient(fit.b, exponent_weights),
        fixed_cost=_Coefficient(fit.c, fixed_cost_weights),
        residuals=logs - np.log(fitted),
        grows=bool(growing_share[-1] > _LEAST_GROWING_SHARE and fitted[-1] > _LEAST_GROWTH * fitted[0]),
    )
