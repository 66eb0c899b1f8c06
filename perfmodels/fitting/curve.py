"""The predictor's curve: its parts, and the table of log-log segments that they are reduced to."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from perfmodels.fitting.between import Bridges, fit_between
from perfmodels.fitting.beyond import Tail, fit_beyond
from perfmodels.fitting.data import LOG_LIMIT, Floats
from perfmodels.fitting.exponents import EXPONENTS
from perfmodels.fitting.global_fit import find_law
from perfmodels.fitting.outliers import Jump, find_jumps, is_wild
from perfmodels.fitting.points import LEAST_NOISE, Points, noise_of, trust
from perfmodels.fitting.scan import scan
from perfmodels.fitting.shapes import Shape, find_shape
from perfmodels.fitting.trend import Smoothed, Trend

# Distances in ln size at which the curve is tabulated outside the data. 1500 is past the range of floats.
_PAST = np.array([*np.arange(24) * 0.125, *np.geomspace(3, 30, 14), 1500])
_BEFORE = -np.array([1500, *np.geomspace(30, 0.2, 16)])
_FINELY_PAST = np.array([0, *np.geomspace(0.005, 30, 500), 1500])  # an exponential bends sharply in log-log
_JOINING = 0.1
_FEWEST_SMOOTHED = 8
_STEP = 0.08  # inside the data; a segment then leaves even a cubic's knee by under 0.2%
_FINE_STEP = 0.01
_MOST_STEPS = 400


class Table(NamedTuple):
    """ln time against ln size, straight between the rows and flat outside them."""

    x: Floats
    y: Floats


class Curve:
    """Its two halves, up to the largest size and past it, are each computed when first needed."""

    def __init__(self, points: Points) -> None:
        self.noise = noise_of(points.x, points.y)
        # The last point of an exponential would pass for a wild one, so shapes come first.
        self.shape = find_shape(points.x, points.y, trust(points, self.noise), self.noise)
        jumps = [] if self.shape and self.shape.explodes else find_jumps(points.x, points.y, self.noise)
        wild = [jump for jump in jumps if is_wild(jump, points)]
        self.wild = [(points.x[jump.place], jump.size) for jump in wild]
        """ln size and ln(measured / expected) of the points that are left out."""
        self.points = _without(points, wild)
        # A real spike or cliff belongs in the curve, but says nothing about the growth.
        self._steady = steady = _without(points, jumps)
        self._trust = trust(steady, self.noise)
        if jumps:
            self.shape = find_shape(steady.x, steady.y, self._trust, self.noise)
        self.overall = scan(steady.x, steady.y, self._trust, EXPONENTS)
        self.law = find_law(steady.x, steady.y, self._trust, self.overall) if len(wild) == len(jumps) else None
        if self.law and self.shape:
            # An exact formula is the better guide; among noisy ones, the law's freedom follows the noise.
            exact = self.law.noise < min(LEAST_NOISE, self.shape.misfit / 3)
            self.law, self.shape = (self.law, None) if exact else (None, self.shape)
        self.smoothed: Smoothed | None = None
        # The trend is a power's, and would take any other shape for scatter.
        is_power = not (self.law or self.guide or jumps)
        if is_power and len(points.x) >= _FEWEST_SMOOTHED and not np.isnan(points.error).all():
            self.smoothed = Trend(points).smoothed()

    @property
    def heights(self) -> Floats:
        """The ln times that the curve runs through at the points."""
        return self.smoothed.y if self.smoothed else self.points.y

    @property
    def guide(self) -> Shape | None:
        """The shape that the curve follows between the points too."""
        return self.shape if self.shape and self.shape.name != "flat" else None

    @cached_property
    def bridges(self) -> Bridges:
        return fit_between(self.points.x, self.points.y, trust(self.points, self.noise))

    @cached_property
    def tail(self) -> Tail:
        return fit_beyond(self._steady, self._trust, self.overall)

    def _inside(self, x: Floats) -> Floats:
        points, guide = self.points, self.guide
        if self.law:
            return self.law.at(x)
        if guide:
            return guide.at(x) + np.interp(x, points.x, self.heights - guide.at(points.x))
        return (fit_between(points.x, self.heights, np.ones(len(points.x))) if self.smoothed else self.bridges).at(x)

    @cached_property
    def _up_to_last(self) -> Table:
        step = _FINE_STEP if self.shape and self.shape.explodes else _STEP
        x = np.concatenate([self.points.x[0] + _BEFORE, _subdivided(self.points.x, step)])
        return _finished(x, self._inside(x), end=0)

    @cached_property
    def _past_last(self) -> Table:
        last, shape = self.points.x[-1], self.shape
        past = _FINELY_PAST if shape and shape.explodes else _PAST
        x = last + past
        if self.law:
            return _finished(x, self.law.at(x), end=-1)
        y = shape.at(x) if shape else self.tail.at(x - self._steady.x[-1])
        # Where the level rests on other points too, the curve gets there smoothly. After a cliff it stays.
        rests_on_others = self._steady.x[-1] == last and not (self.smoothed and not shape)
        y += (self.heights[-1] - y[0]) * (np.exp(-past / _JOINING) if rests_on_others else 1)
        return _finished(x, y, end=-1)

    @cached_property
    def table(self) -> Table:
        first, second = self._up_to_last, self._past_last
        return Table(np.concatenate([first.x, second.x[1:]]), np.concatenate([first.y, second.y[1:]]))

    def at(self, x: Floats) -> Floats:
        last = self.points.x[-1]
        if x.size and x.max() <= last:
            return np.interp(x, *self._up_to_last)
        return np.interp(x, *(self._past_last if x.size and x.min() > last else self.table))


def _without(points: Points, jumps: list[Jump]) -> Points:
    return points.take(np.delete(np.arange(len(points.x)), [jump.place for jump in jumps])) if jumps else points


def _subdivided(x: Floats, step: float) -> Floats:
    """The points, with each gap cut into equal steps."""
    step = max(step, (x[-1] - x[0]) / _MOST_STEPS)
    places = np.zeros(len(x))
    ((x[1:] - x[:-1]) // step + 1).cumsum(out=places[1:])
    return np.interp(np.arange(places[-1] + 1), places, x)


def _finished(x: Floats, y: Floats, end: int) -> Table:
    """Keep the times within floats, and give the row at `end` the slope of the two before it."""
    y = np.minimum(np.maximum(y, -LOG_LIMIT), LOG_LIMIT)
    outer, inner = (1, 2) if end == 0 else (-2, -3)
    rise = float((y[outer] - y[inner]) / (x[outer] - x[inner]) * (x[end] - x[outer]))
    y[end] = min(max(y[outer] + rise, -LOG_LIMIT), LOG_LIMIT)
    if abs(y[end]) == LOG_LIMIT and rise:
        x[end] = x[outer] + (x[end] - x[outer]) * max((y[end] - y[outer]) / rise, 1e-6)
    return Table(x, y)
