"""From two paired series to the estimates of their change, and to a verdict on those."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from perfmodels.comparison.curves import Indices, bands_of
from perfmodels.comparison.regression.change import (
    NEGLIGIBLE,
    BandChange,
    Estimate,
    PointChange,
    Shift,
    Verdict,
    interval_of,
)
from perfmodels.comparison.regression.pairing import Pairing
from perfmodels.comparison.variance import Variance
from perfmodels.errors import DataError
from perfmodels.fitting import fit_offset_power
from perfmodels.fitting.difference import Criterion, Difference, Interval
from perfmodels.measurements.entries import Floats, plain

_COEFFICIENTS = 3  # a, b and c
_LEAST_EXPONENT = 0.05  # the smallest change of b that is called one
_LEAST_FIXED_COST = 0.05  # the same for c, as a share of the shortest time
# The exponent is given only if a·size^b is most of the longest time, and that is well above the shortest.
_LEAST_GROWING_SHARE = 0.5
_LEAST_GROWTH = 1.5

_TAIL = 0.025  # the chance of erring on each side of an interval, and of a false alarm in a whole comparison
# How a series' chance of a false alarm is divided.
_OVERALL_SHARE = 0.4
_BANDS_SHARE = 0.4
_SIZES_SHARE = 0.2
_SUSPECT_CHANCE = 0.1  # that noise makes one of a series' sizes withhold a pass
_CLEARLY_WORSE = 1.5  # a part's slowdown over the overall one, from which the part is named
_LARGEST_LOG = 700  # exp overflows soon after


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


@dataclass(frozen=True)
class Assessment:
    """All that the timings alone say of one series."""

    overall: Estimate
    bands: tuple[BandChange, ...]
    sizes: tuple[PointChange, ...]
    shifts: Shifts
    by_size: Difference
    """The changes of `sizes`, in ln time."""

    @property
    def _estimates(self) -> list[Estimate]:
        return [self.overall, *self.bands, *self.sizes]

    @property
    def direction(self) -> str:
        if self.overall.low is None:
            return "unknown"
        signs = {estimate.sign for estimate in self._estimates}
        if {1, -1} <= signs:
            return "mixed"
        if 1 in signs:
            return "slower"
        return "faster" if -1 in signs else "unchanged"

    def verdict(self, threshold: float | None) -> Verdict | None:
        """Whether it is slower by more than the fraction `threshold`."""
        if threshold is None:
            return None
        if any(interval_of(estimate).is_above(threshold) for estimate in self._estimates):
            return "regression"
        if not all(interval_of(estimate).is_below(threshold) for estimate in (self.overall, *self.bands)):
            return "undecided"
        # A size that looks slower by itself, though not beyond chance among so many, is no reason to pass.
        suspect = Criterion(min(_SUSPECT_CHANCE / len(self.sizes), _TAIL))
        return "undecided" if self.by_size.is_above(suspect, math.log1p(threshold)).any() else "pass"

    def worst(self, threshold: float | None) -> Estimate:
        """The overall estimate, unless a band or a size decides the verdict or is clearly worse."""
        verdict = self.verdict(threshold)
        limit = threshold or 0.0
        overall = interval_of(self.overall)
        parts: list[Estimate] = [*self.bands, *self.sizes]

        if verdict == "regression" and not overall.is_above(limit):
            failing_bands: list[Estimate] = [band for band in self.bands if interval_of(band).is_above(limit)]
            failing_parts = [part for part in parts if interval_of(part).is_above(limit)]
            return max(failing_bands or failing_parts, key=_lower_end)

        least = _CLEARLY_WORSE * self.overall.change + NEGLIGIBLE if self.overall.sign > 0 else 0
        if clearly_worse := [part for part in parts if part.sign > 0 and part.change > least]:
            return max(clearly_worse, key=_lower_end)

        if verdict == "undecided" and overall.is_below(limit):
            doubtful: list[Estimate] = [band for band in self.bands if (band.high or 0) >= limit]
            return max(doubtful or parts, key=lambda part: part.change)
        return self.overall


def _lower_end(estimate: Estimate) -> float:
    return estimate.low or 0.0


def assess(pairing: Pairing, family: int, looks: int = 1) -> Assessment:
    """Estimate the change overall, in each band and at each size.

    Args:
        pairing: The two sides.
        family: The number of series that are judged together, which share the chance of a false alarm.
        looks: How often each is judged as its data comes in.
    """
    count = len(pairing.changes)
    usual = Criterion(_TAIL / math.sqrt(looks))  # successive looks share most of their data
    alarm = _TAIL / family / looks
    bands = bands_of(count)
    if bands:
        overall_alarm = Criterion(alarm * _OVERALL_SHARE)
        size_alarm = Criterion(alarm * (_SIZES_SHARE / count))
        used = np.concatenate([_preferring_measured(rows, pairing) for rows in bands.values()])
    else:
        # The overall change is that of the only point, so there is nothing to divide.
        overall_alarm = size_alarm = Criterion(alarm)
        used = np.arange(count)

    by_band = []
    for name, rows in bands.items():
        band_alarm = Criterion(alarm * _BANDS_SHARE / len(bands))
        mean = _mean(pairing, _preferring_measured(rows, pairing), usual, band_alarm)
        first, last = map(plain, pairing.points[rows[[0, -1]], 0]) if pairing.is_curve else (None, None)
        by_band.append(BandChange(band=name, first=first, last=last, change=mean.change, low=mean.low, high=mean.high))

    by_size = pairing.of_points().around(pairing.changes)
    return Assessment(
        overall=_mean(pairing, used, usual, overall_alarm),
        bands=tuple(by_band),
        sizes=_point_changes(pairing, by_size.interval(usual, to_exclude_zero=size_alarm)),
        shifts=shifts_of(pairing, used, alarm),
        by_size=by_size,
    )


def _preferring_measured(rows: Indices, pairing: Pairing) -> Indices:
    """The points that both sides measured, if there are any. A model's guesses would only blur them."""
    repeated: Indices = rows[~pairing.unrepeated[rows]]
    measured: Indices = repeated[~pairing.filled[repeated]]
    return next(found for found in (measured, repeated, rows) if len(found))


def _mean(pairing: Pairing, rows: Indices, usual: Criterion, alarm: Criterion) -> Estimate:
    weights = np.bincount(rows, minlength=len(pairing.changes)) / len(rows)
    change = float(weights @ pairing.changes)
    low, high = pairing.of_sum(weights).around(change).interval(usual, to_exclude_zero=alarm)
    return Estimate(change=math.expm1(change), low=_as_fraction(float(low)), high=_as_fraction(float(high)))


def _point_changes(pairing: Pairing, intervals: Interval) -> tuple[PointChange, ...]:
    changes, lows, highs = pairing.changes.tolist(), intervals.low.tolist(), intervals.high.tolist()
    old_logs, new_logs, filled = pairing.old.logs.tolist(), pairing.new.logs.tolist(), pairing.filled.tolist()
    found = []
    for row, point in enumerate(pairing.points.tolist()):
        params = dict(zip(pairing.axes, map(plain, point), strict=True))
        size = params.pop("size", None)
        found.append(
            PointChange(
                size=size,
                params=params,
                old=math.exp(old_logs[row]),
                new=math.exp(new_logs[row]),
                modelled=filled[row],
                change=math.expm1(changes[row]),
                low=_as_fraction(lows[row]),
                high=_as_fraction(highs[row]),
            )
        )
    return tuple(found)


def _as_fraction(log_ratio: float) -> float | None:
    return None if math.isnan(log_ratio) else math.expm1(min(log_ratio, _LARGEST_LOG))
