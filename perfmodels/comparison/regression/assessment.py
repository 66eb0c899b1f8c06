"""From two paired series to the estimates of their change, and to a verdict on those."""

import math
from dataclasses import dataclass

import numpy as np

from perfmodels.comparison.curves import Indices, bands_of
from perfmodels.comparison.regression.change import (
    NEGLIGIBLE,
    BandChange,
    Estimate,
    PointChange,
    Verdict,
    interval_of,
)
from perfmodels.comparison.regression.coefficients import Shifts, shifts_of
from perfmodels.comparison.regression.pairing import Pairing
from perfmodels.fitting.difference import Criterion, Difference, Interval
from perfmodels.model.entries import plain

_TAIL = 0.025  # the chance of erring on each side of an interval, and of a false alarm in a whole comparison
# How a series' chance of a false alarm is divided.
_OVERALL_SHARE = 0.4
_BANDS_SHARE = 0.4
_SIZES_SHARE = 0.2
_SUSPECT_CHANCE = 0.1  # that noise makes one of a series' sizes withhold a pass
_CLEARLY_WORSE = 1.5  # a part's slowdown over the overall one, from which the part is named
_LARGEST_LOG = 700  # exp overflows soon after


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
