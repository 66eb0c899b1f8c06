"""The curve past the largest size: a · size^b + c on the last few points, averaged over b."""

import math
from typing import NamedTuple

import numpy as np

from perfmodels.fitting.data import Floats
from perfmodels.fitting.exponents import EXPONENTS, prior
from perfmodels.fitting.points import Points
from perfmodels.fitting.scan import Scan, scan

_SIZE_MEMORY = 0.65  # a point's weight falls by e for each this much ln size below the largest ...
_TIME_MEMORY = 0.9  # ... and again for each this much ln time, so that a steep curve forgets sooner
_SHARPNESS = 2.0
_NOISE_FLOOR = 0.002
_JOIN = 0.1  # points within about 10% of the largest size together set the level
_GROWN = 0.7  # the preference for a curve that has left its fixed cost over a steeper one that has not
_OVERALL = 3.0
_OVERALL_FLOOR = 0.18  # the misfit that one formula has on an ordinary real curve
_LAST_THREE = np.array([3e-5, 3e-4, 0])
_PRIOR = prior(EXPONENTS, 1.45, 0.2, {1: 7.0, 1.5: 0.15, 2: 2.8, 3: 0.1})


class Tail(NamedTuple):
    fits: Scan
    odds: Floats
    levels: Floats
    """ln time that joins each fit to the last measurements."""

    def curves(self, offsets: Floats) -> Floats:
        """Each exponent's ln time at these distances in ln size past the last point."""
        curves: Floats = self.fits.at(offsets) + self.levels[:, None]
        return curves

    def at(self, offsets: Floats) -> Floats:
        values: Floats = self.odds @ self.curves(offsets)
        return values

    def misfit(self) -> float:
        return math.sqrt(self.odds @ self.fits.squares)


def _recency(x: Floats, y: Floats, trust: Floats) -> Floats:
    """How much each point says about larger sizes."""
    below = np.maximum.accumulate(y[-1] - y[::-1])[::-1]
    weights: Floats = np.exp((x - x[-1]) / _SIZE_MEMORY - below / _TIME_MEMORY)
    # However far apart the sizes are, the last three must count: two fit any exponent.
    weights[-3:] += _LAST_THREE[-len(x) :]
    weights *= trust / max(trust[-3:].tolist())
    return weights


def fit_beyond(points: Points, trust: Floats, whole: Scan) -> Tail:
    """`whole` is the scan of all the points."""
    recent = _recency(points.x, points.y, trust)
    top = scan(points.x, points.y, recent, EXPONENTS)
    # Two or three points fit many exponents exactly, which proves nothing; the plainest curve is then preferred.
    floor, plainness = {2: (0.08, 3.0), 3: (0.01, 1.5)}.get(len(recent), (_NOISE_FLOOR, 1.0))
    evidence = -_SHARPNESS * min(recent.sum(), 50) * np.log(top.squares + floor**2)
    # One jump at the end fits a steep exponent well; the rest of the curve then speaks against it.
    overall = -_OVERALL * np.log(whole.squares + _OVERALL_FLOOR**2)
    grown = np.minimum(top.a / (top.c + 1e-9) + 0.03, 50)
    odds = normalised(evidence + overall + _PRIOR + plainness * _GROWN * np.log(grown))
    near = trust * (np.exp((points.x - points.x[-1]) / _JOIN) + recent * (1 - trust[-1]))
    return Tail(top, odds, top.residuals @ (near / near.sum()) + points.y[-1])


def normalised(log_odds: Floats) -> Floats:
    odds: Floats = np.exp(log_odds - log_odds.max())
    odds /= odds.sum()
    return odds
