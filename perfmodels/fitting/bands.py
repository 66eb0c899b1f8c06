"""How far a measurement may lie from the predictor.

A band is the half-width, in ln time, of the 90% interval. Its coefficients minimise the interval score on measured
curves; docs/fitting.md has the method.
"""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from perfmodels.errors import DataError
from perfmodels.fitting.curve import Curve
from perfmodels.fitting.data import Floats
from perfmodels.fitting.exponents import WHOLE
from perfmodels.fitting.points import LEAST_NOISE, kinks

_NORMAL_90 = 1.645
_HEAVY_TAILS = 0.6  # the half-width grows as the odds of the level to this power: misses have a long tail
# So few sizes fit a formula almost whatever the kernel does, so this much misfit is assumed.
_UNTESTED = {2: 0.1, 3: 0.05, 4: 0.02}
_USUAL_NOISE = 0.04  # of a single timing
_MOST_NOISE = 0.15  # a formula that misses by more is more likely of the wrong shape
_LEAST_OWN = 0.25  # the share of a misfit that counts as the kernel's however noisy the timings are
_HIDDEN = 0.03  # the share of a flat curve's last time that may be growth, on top of its noise
_DORMANT = {"flat": 1.0, "falling": 1.0, "logarithmic": 0.5}  # how far each shape may yet turn upwards


class Inside(NamedTuple):
    """What each unit of these adds to the band in the middle of a gap."""

    misfit: float
    """Of the gap's own formula."""
    bend: float
    """Of the curve at the gap's ends."""
    roughness: float
    """The curve's mean misfit, counted less towards its long times, which are the steadier."""
    width: float


class Outside(NamedTuple):
    """What each unit of these adds to the band on one side of an extrapolation."""

    disagreement: float
    misfit: float
    typical_misfit: float
    growth: float
    dormant: float


INSIDE = Inside(misfit=0.55, bend=0.25, roughness=1.35, width=0.005)
# Too long a prediction comes from too steep an exponent; too short a one, from a step that is still to come.
ABOVE = Outside(disagreement=0.3, misfit=3.0, typical_misfit=2.2, growth=0.09, dormant=0.2)
BELOW = Outside(disagreement=2.0, misfit=0.5, typical_misfit=0.3, growth=0.015, dormant=0.1)
AT_POINT = 0.85  # of the noise, for measuring one of the sizes again
SMALLER = 0.1  # for each unit of ln size below the smallest


def widening(level: float) -> float:
    """The half-width at a level, in units of that at 90%."""
    if isinstance(level, bool) or not isinstance(level, int | float | np.floating) or not 0 < level < 1:
        raise DataError(f"level is {level!r}; it must lie between 0 and 1, as 0.9 for a 90% interval.")
    return float((level / (1 - level) / 9) ** _HEAVY_TAILS)


def deviations(level: float) -> float:
    """Of normal noise, in half of an interval at this level."""
    return NormalDist().inv_cdf(min((1 + level) / 2, 1 - 1e-12))


def _between_two_timings(curve: Curve) -> float:
    """The band for timing a size again, where each was timed once: the noise shows only in a formula's misfit."""
    count = len(curve.points.x)
    if curve.law:
        squares, spare = curve.law.noise**2 * (count - curve.law.terms), count - curve.law.terms
    elif curve.shape:
        squares, spare = curve.shape.misfit**2 * (count - 2), count - 2
    else:
        # A whole exponent costs no degree of freedom.
        totals = count * curve.overall.squares
        fits = [(totals[np.isin(curve.overall.b, WHOLE)].min(), count - 2), (totals.min(), count - 3)]
        squares, spare = min(fits, key=lambda fit: fit[0] / fit[1] if fit[1] > 0 else math.inf)
    if curve.law and curve.law.noise < LEAST_NOISE / 10 and count > 4:
        return 0.0  # computed, not measured; fewer may fit exactly by being rounded
    # A few timings can agree by luck, so the usual noise counts as part of one more.
    weight = min(1.0, (3 / count) ** 2)
    noise = math.sqrt((squares + weight * _USUAL_NOISE**2) / (spare + weight))
    if count > 6:
        noise = min(noise, curve.noise)
    noise *= 1 + 1.1 / (spare + weight) ** 2  # a deviation from so few is itself uncertain
    noise /= math.hypot(1, noise / _MOST_NOISE)
    # Without a law the curve runs through the first timing, which has its own noise.
    own = curve.law.terms / count if curve.law else 1
    return _NORMAL_90 * noise * math.sqrt(1 + own)


class Bands:
    def __init__(self, curve: Curve) -> None:
        self.curve = curve
        points = curve.points
        gaps = len(points.x) - 1
        self.untested = 0.0 if curve.law else _UNTESTED.get(len(points.x), 0.0)
        if curve.law:
            self.misfits = np.full(gaps, curve.law.noise)
            # Student's t, near enough, and the error of the formula's own parameters.
            spare = len(points.x) - curve.law.terms
            again = _NORMAL_90 * (1 + 1 / spare) * curve.law.noise * math.sqrt(1 + curve.law.terms / len(points.x))
        else:
            misfits = np.full(gaps, curve.guide.misfit / 3) if curve.guide else curve.bridges.misfits()
            self.misfits = np.hypot(misfits, self.untested * np.maximum(np.diff(points.x) / 4, 1))
            # Among few sizes a kink is more often the curve's shape than noise.
            again = AT_POINT * min(curve.noise, float(np.median(self.misfits)) / 0.2) * min(1, (gaps / 10) ** 2)
        known = _NORMAL_90 * np.hypot(np.nan_to_num(points.error), points.scatter)
        if curve.smoothed:
            known = np.hypot(known, _NORMAL_90 * curve.smoothed.scatter)
        self.at_points = np.maximum(np.maximum(known, again), LEAST_NOISE)
        self.least = 0.0 if not np.isnan(points.error).all() else _between_two_timings(curve)

    def inside_terms(self, x: Floats) -> tuple[Floats, Floats]:
        """The quantities that `Inside` weighs, and the share of them that applies: 0 at a point, 1 midway."""
        points, curve = self.curve.points, self.curve
        gap = np.searchsorted(points.x[1:-1], x)
        width = np.diff(points.x)
        unguided = points.y - curve.guide.at(points.x) if curve.guide else points.y
        bends = np.pad(np.abs(kinks(points.x, unguided)), 1, "edge") if len(width) > 1 else np.full(2, self.untested)
        below_top = (points.y.max() - np.minimum(points.y[:-1], points.y[1:])) / max(np.ptp(points.y), 1e-9)
        terms = np.stack([self.misfits, (bends[:-1] + bends[1:]) / 2, below_top * self.misfits.mean(), width])
        if curve.law:
            terms *= [[0.3], [0], [0], [0.3]]  # a formula that holds everywhere leaves little room between its points
        along = np.clip((x - points.x[gap]) / width[gap], 0, 1)
        return terms[:, gap], np.sqrt(4 * along * (1 - along))

    def outside_terms(self, distance: Floats) -> Floats:
        """The quantities that `Outside` weighs, at these distances in ln size past the largest."""
        offsets = np.concatenate([[0], distance])
        if shape := self.curve.shape:
            curves, odds, misfit = shape.candidates(self.curve.points.x[-1] + offsets), shape.odds, shape.misfit / 2
            dormant = _DORMANT.get(shape.name, 0.0)
        else:
            tail = self.curve.tail
            curves, odds, misfit = tail.curves(offsets), tail.odds, tail.misfit()
            # A curve that is still on its fixed cost may start to grow at any size.
            dormant = max(1 - float(odds @ tail.fits.slopes()), 0)
        curves = curves[:, 1:] - curves[:, :1]
        rise = odds @ curves
        disagreement = np.sqrt(odds @ (curves - rise) ** 2)
        root = np.sqrt(distance)
        misfit, typical = math.hypot(self._own(misfit), self.untested / 2), self._own(self.misfits[-6:].mean())
        return np.stack([disagreement, misfit * root, typical * root, np.hypot(rise, distance), dormant * distance])

    def _own(self, misfit: float) -> float:
        """The part of a misfit at the largest sizes that is the kernel's. Noise in measuring foretells no step."""
        noise = _NORMAL_90 * float(np.nan_to_num(self.curve.points.error[-6:]).mean())
        return math.sqrt(max(misfit**2 - noise**2, (_LEAST_OWN * misfit) ** 2))

    def _above(self, distance: Floats, outside: Floats) -> Floats:
        shape = self.curve.shape
        # A shape has no preference for steep exponents, so its candidates may err either way.
        above: Floats = np.array(ABOVE._replace(disagreement=BELOW.disagreement) if shape else ABOVE) @ outside
        if shape and shape.name == "flat":
            # A part that grows with the size may be hiding in the noise of the last point.
            above = np.maximum(above, np.log1p((_HIDDEN + 2 * shape.misfit) * np.expm1(distance)))
        return above

    def at(self, x: Floats, level: float) -> tuple[Floats, Floats]:
        """The band below and the band above the curve, at these ascending ln sizes."""
        points = self.curve.points
        terms, share = self.inside_terms(x)
        factor = widening(level)
        # Around a formula that holds, what is left is noise, whose tails are short.
        normal = deviations(level) / _NORMAL_90
        again = np.interp(x, points.x, self.at_points) * (normal / factor if self.curve.law else 1)
        smaller = np.maximum(points.x[0] - x, 0)
        slope = abs(points.y[1] - points.y[0]) / (points.x[1] - points.x[0])
        floor = np.hypot(again, share * (INSIDE @ terms))
        # What extrapolating adds on each side.
        below = smaller * (SMALLER * (1 + min(slope, 3)) + self.misfits[0])
        above = below.copy()
        past = x > points.x[-1]
        distance = np.minimum(x[past] - points.x[-1], 30)
        outside = self.outside_terms(distance)
        below[past] += np.maximum.accumulate(BELOW @ outside)
        above[past] += np.maximum.accumulate(self._above(distance, outside))
        # A wild point at the largest size may yet be the start of a cliff.
        for place, jump in self.curve.wild:
            if place > points.x[-1]:
                side = above if jump > 0 else below
                side += abs(jump) * np.clip((x - points.x[-1]) / (place - points.x[-1]), 0, 1)
        added = factor * np.stack([below, above])
        below, above = np.maximum(factor * floor + added, np.hypot(normal * self.least, added))
        return below, above
