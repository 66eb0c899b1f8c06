"""The curve between measured sizes: through each two neighbours, a · size^b + c with the b that suits those around."""

from typing import NamedTuple

import numpy as np

from perfmodels.fitting.data import Floats
from perfmodels.fitting.exponents import prior

_NEIGHBOUR = 0.05  # the weight of a neighbouring gap's misfit beside the gap's own
_MISFIT_FLOOR = 0.015  # misfits below ordinary noise do not tell exponents apart
_SHARED = 0.1  # the weight of what the whole curve says about b
_DOUBTFUL = 0.25  # the weight of a point with twice the typical error
_EXPONENTS = np.array([0.3, 0.4, 0.5, 0.6, 0.7, 0.85, 1, 1.15, 1.3, 1.5, 1.75, 2, 2.3, 2.6, 3, 3.5, 4.5, 8])[:, None]
_LOG_EXPONENTS = np.log(_EXPONENTS[:, 0])
_PRIOR = prior(_EXPONENTS[:, 0], 0.8, 0.7, {1: 0.2, 2: 0.2})  # broad, and low: real knees are softer than the formula's


class Bridges(NamedTuple):
    """The points, and in the other fields one value for each gap."""

    x: Floats
    y: Floats
    b: Floats
    share: Floats
    """How much of the time at the gap's end is a · size^b."""
    mismatch: Floats
    """What that formula leaves of the gap's rise: a drop, or a jump steeper than b. It is spread evenly."""
    odds: Floats
    squares: Floats
    """The squared misfit; like `odds`, it has a row for each exponent."""

    def at(self, x: Floats) -> Floats:
        """ln time up to the largest size. Below the smallest, the first gap's formula goes on."""
        gap = self.x[1:-1].searchsorted(x)
        back, share = self.x[1:][gap] - x, self.share[gap]
        formula = np.log(1 - share + share * np.exp(-self.b[gap] * back) + 1e-300)
        along = np.minimum(back / (self.x[1:] - self.x[:-1])[gap], 1)
        values: Floats = self.y[1:][gap] + formula - along * self.mismatch[gap]
        return values

    def misfits(self) -> Floats:
        """How badly each gap's formula fits it and its neighbours."""
        misfits: Floats = (self.odds * np.sqrt(self.squares)).sum(axis=0)
        return misfits


def fit_between(x: Floats, y: Floats, weights: Floats) -> Bridges:
    if weights.min() < _DOUBTFUL:
        y = _lean_on_neighbours(x, y, weights)
    width, rise = x[1:] - x[:-1], y[1:] - y[:-1]
    drop = np.expm1(-np.maximum(rise, 0))
    # For each exponent and gap: size^b at the gap's start, and a and c, all relative to its end.
    fallen = np.exp(_EXPONENTS * -np.minimum(width, 30))
    a = np.minimum(drop / (fallen - 1), 1)
    c = 1 - a
    grown = a * fallen
    start = grown + c
    misfit = (rise + np.log(start)) ** 2
    before = rise[:-1] + np.log((grown[:, 1:] * fallen[:, :-1] + c[:, 1:]) / start[:, 1:])
    after = rise[1:] - np.log(a[:, :-1] / fallen[:, 1:] + c[:, :-1])
    misfit[:, 1:] += _NEIGHBOUR * before * before
    misfit[:, :-1] += _NEIGHBOUR * after * after
    odds = (misfit + _MISFIT_FLOOR**2) ** -2
    overall = _SHARED * np.log(odds).sum(axis=1) + _PRIOR
    odds *= np.exp(overall - overall.max())[:, None]
    odds /= odds.sum(axis=0)
    b = np.exp(_LOG_EXPONENTS @ odds)
    if len(x) == 2:
        b = np.maximum(rise / width, 1)  # with no neighbour to say otherwise, as straight as can be
    fallen = np.exp(-b * width)
    share = np.minimum(drop / (fallen - 1), 1)
    return Bridges(x, y, b, share, rise + np.log(1 - share + share * fallen + 1e-300), odds, misfit)


def _lean_on_neighbours(x: Floats, y: Floats, weights: Floats) -> Floats:
    """Move each doubtful point towards what the others predict for it."""
    doubtful = weights < _DOUBTFUL
    doubtful[[0, -1]] = False
    if not doubtful.any():
        return y
    others = fit_between(x[~doubtful], y[~doubtful], np.ones(len(x) - doubtful.sum())).at(x)
    return np.where(doubtful, others + (y - others) * weights / _DOUBTFUL, y)
