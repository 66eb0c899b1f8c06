"""How one series changed from its baseline: by size, overall, and in its growth and fixed cost."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from perfmodels.comparison.curves import Indices, bands_of
from perfmodels.comparison.regression.evidence import Variance
from perfmodels.comparison.regression.pairing import Pairing
from perfmodels.errors import DataError
from perfmodels.fitting import fit_offset_power
from perfmodels.model.entries import plain

Verdict = Literal["pass", "undecided", "regression"]

TAIL = 0.025  # the chance of erring on each side of an interval
NEGLIGIBLE = 0.02  # a smaller change is given, but is not called one
_SHARES = {"overall": 0.4, "bands": 0.4, "sizes": 0.2}  # of the chance of a false alarm
_LEAST_EXPONENT = 0.05
_LEAST_FIXED = 0.05  # of the shortest time


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """A change of time as a fraction: 0.1 is 10% slower. The ends are None where the noise is unknown."""

    change: float
    low: float | None
    high: float | None

    @property
    def sign(self) -> int:
        """1 if it is clearly slower, -1 if clearly faster, else 0."""
        if self.low is None or self.high is None or abs(self.change) < NEGLIGIBLE:
            return 0
        return 1 if self.low > 0 else -1 if self.high < 0 else 0


@dataclass(frozen=True, kw_only=True)
class PointChange(Estimate):
    size: float | None
    params: Mapping[str, float]
    old: float
    new: float
    modelled: bool
    """One side was not measured here, and its model fills in."""


@dataclass(frozen=True, kw_only=True)
class BandChange(Estimate):
    band: str
    """`small`, `middle` or `large`."""
    first: float | None
    last: float | None
    """Its sizes; None where the points are ordered by time instead."""


@dataclass(frozen=True, kw_only=True)
class Shift:
    """A coefficient of a·size^b + c on both sides, and the interval of its difference."""

    old: float
    new: float
    low: float | None
    high: float | None
    changed: bool


@dataclass(frozen=True, kw_only=True)
class Change:
    symbol: str
    name: str
    arch: str
    baseline_arch: str
    variant: str | None
    metric: str
    size_unit: str | None
    overall: Estimate
    """The geometric mean over the sizes."""
    bands: tuple[BandChange, ...]
    sizes: tuple[PointChange, ...]
    worst: Estimate
    """Of these, what speaks most for a slowdown: the whole, unless a part is clearly worse or decides the verdict."""
    exponent: Shift | None
    fixed_cost: Shift | None
    direction: str
    """`slower`, `faster`, `mixed`, `unchanged` (no clear change), or `unknown` where there is no interval."""
    verdict: Verdict | None
    """None without a threshold."""
    doubt: str | None
    """Why these figures are no ground for a pass, whatever they are."""
    evidence: str
    notes: tuple[str, ...]


def assess(pairing: Pairing, threshold: float | None, family: int, looks: int = 1) -> dict[str, Any]:
    """The fields of a `Change` that come from the timings.

    `family` is the number of series that are judged together, and `looks` how often each is judged as data comes in.
    """
    count, alarm = len(pairing.changes), TAIL / family / looks
    tail = TAIL / math.sqrt(looks)  # successive looks share most of their data
    bands = {name: _measured_first(rows, pairing) for name, rows in bands_of(count).items()}
    used = np.concatenate(list(bands.values())) if bands else np.arange(count)
    overall = _mean(pairing, used, tail, alarm * (_SHARES["overall"] if bands else 1))
    sizes = pairing.points[:, 0] if pairing.axes == ["size"] else np.full(count, np.nan)
    by_band = [
        BandChange(
            band=name,
            first=plain(sizes[rows[0]]),
            last=plain(sizes[rows[-1]]),
            **vars(_mean(pairing, bands[name], tail, alarm * _SHARES["bands"] / len(bands))),
        )
        for name, rows in bands_of(count).items()
    ]
    each = pairing.each()
    by_size = _points(pairing, each, tail, alarm * (_SHARES["sizes"] / count if bands else 1))
    signs = {part.sign for part in (overall, *by_band, *by_size)} - {0}
    direction = "mixed" if len(signs) > 1 else "slower" if 1 in signs else "faster" if signs else "unchanged"
    verdict: Verdict | None = None
    if threshold is not None:
        # A size that looks slower by itself, though not beyond chance among so many, is no reason to pass.
        suspect = (pairing.changes - each.reach(min(0.1 / count, TAIL)) > math.log1p(threshold)).any()
        if any(part.low is not None and part.low > threshold for part in (overall, *by_band, *by_size)):
            verdict = "regression"
        elif not suspect and all(part.high is not None and part.high < threshold for part in (overall, *by_band)):
            verdict = "pass"
        else:
            verdict = "undecided"
    exponent, fixed_cost = _shifts(pairing, used, alarm)
    return {
        "overall": overall,
        "bands": tuple(by_band),
        "sizes": tuple(by_size),
        "worst": _worst(overall, by_band, by_size, threshold, verdict),
        "exponent": exponent,
        "fixed_cost": fixed_cost,
        "direction": "unknown" if overall.low is None else direction,
        "verdict": verdict,
    }


def _worst(
    overall: Estimate, bands: list[BandChange], sizes: list[PointChange], threshold: float | None, verdict: str | None
) -> Estimate:
    parts: list[Estimate] = [*bands, *sizes]
    if verdict == "regression" and (overall.low or 0) <= (threshold or 0):
        above = [part for part in parts if (part.low or 0) > (threshold or 0)]
        return max(above, key=lambda part: (part in bands, part.low or 0), default=overall)
    least = 1.5 * overall.change + NEGLIGIBLE if overall.sign > 0 else 0
    if clear := [part for part in parts if part.sign > 0 and part.change > least]:
        return max(clear, key=lambda part: part.low or 0)
    if verdict == "undecided" and overall.high is not None and overall.high < (threshold or 0):
        doubtful = [band for band in bands if (band.high or 0) >= (threshold or 0)]
        return max(doubtful or parts, key=lambda part: part.change, default=overall)
    return overall


def _measured_first(rows: Indices, pairing: Pairing) -> Indices:
    """A model's guesses would only blur the sizes that both sides measured."""
    measured: Indices = rows[~pairing.filled[rows]]
    return measured if len(measured) else rows


def _ends(change: Any, variance: Variance, tail: float, alarm: float) -> tuple[Any, Any]:
    """The interval in ln time. The end that could raise an alarm is widened for all the claims that are made."""
    near, far = variance.reach(tail), variance.reach(alarm)
    # To pass, every claim must hold, which needs no widening; to be called faster, one is enough, which does.
    low = np.where(change > 0, change - far, change - near)
    return low, np.maximum(change + near, np.minimum(change + far, 0))


def _fraction(log: float) -> float | None:
    return None if math.isnan(log) else math.expm1(min(log, 700))


def _mean(pairing: Pairing, rows: Indices, tail: float, alarm: float) -> Estimate:
    weights = np.bincount(rows, minlength=len(pairing.changes)) / len(rows)
    change = float(weights @ pairing.changes)
    low, high = _ends(change, pairing.of_sum(weights), tail, alarm)
    return Estimate(change=math.expm1(change), low=_fraction(float(low)), high=_fraction(float(high)))


def _points(pairing: Pairing, variance: Variance, tail: float, alarm: float) -> list[PointChange]:
    columns = (pairing.changes, *_ends(pairing.changes, variance, tail, alarm), pairing.old.logs, pairing.new.logs)
    found = []
    for values, filled, (change, low, high, old, new) in zip(
        pairing.points.tolist(), pairing.filled.tolist(), np.transpose(columns).tolist(), strict=True
    ):
        point = dict(zip(pairing.axes, map(plain, values), strict=True))
        found.append(
            PointChange(
                size=point.pop("size", None),
                params=point,
                old=math.exp(old),
                new=math.exp(new),
                modelled=filled,
                change=math.expm1(change),
                low=_fraction(low),
                high=_fraction(high),
            )
        )
    return found


def _shifts(pairing: Pairing, rows: Indices, alarm: float) -> tuple[Shift | None, Shift | None]:
    """Fit a·size^b + c to both sides at the same sizes. To first order b and c are weighted sums of the ln times."""
    if pairing.axes != ["size"] or len(np.unique(pairing.points[rows])) < 3:
        return None, None
    sizes = pairing.points[rows, 0]
    values, weights, misses, grows = [], [], [], []
    for side in (pairing.old, pairing.new):
        try:
            fit = fit_offset_power(sizes, np.exp(side.logs[rows]))
        except DataError:
            return None, None
        fitted = fit.predict(sizes)
        growing = 1 - fit.c / fitted
        slopes = np.stack([growing, growing * np.log(sizes / sizes[-1]), fitted[0] / fitted], axis=1)
        sensitivity = np.zeros((2, len(pairing.changes)))
        sensitivity[:, rows] = np.linalg.pinv(slopes)[1:] * [[1], [fitted[0]]]
        values.append((fit.b, fit.c))
        weights.append(sensitivity)
        misses.append(side.logs[rows] - np.log(fitted))
        grows.append(growing[-1] > 0.5 and fitted[-1] > 1.5 * fitted[0])
    # What the formula misses on both sides alike, such as a cache's edge, does not blur the difference.
    misfit = float(((misses[1] - misses[0]) ** 2).sum()) / max(len(rows) - 3, 1)
    shortest = math.exp(min(pairing.old.logs[rows].min(), pairing.new.logs[rows].min()))

    def shift(which: int, unit: float, least: float) -> Shift:
        old, new = weights[0][which] / unit, weights[1][which] / unit
        unexplained = Variance.plain(misfit * float(old @ old + new @ new) / 2, max(len(rows) - 3, 2))
        reach = unit * float(np.maximum(pairing.of_sum(new, old).reach(alarm), unexplained.reach(alarm)))
        before, after = values[0][which], values[1][which]
        low, high = plain(after - before - reach), plain(after - before + reach)
        return Shift(old=before, new=after, low=low, high=high, changed=abs(after - before) > max(reach, least * unit))

    return shift(0, 1.0, _LEAST_EXPONENT) if all(grows) else None, shift(1, shortest, _LEAST_FIXED)
