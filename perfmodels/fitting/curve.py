"""The predictor's curve, and the table of log-log segments that it is reduced to.

Up to the largest size it is the interpolation, and past it the extrapolation.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from perfmodels.fitting import tuning
from perfmodels.fitting.assumptions import NOISY, Assumptions
from perfmodels.fitting.extrapolation import Extrapolation, SteepPart
from perfmodels.fitting.interpolation import Interpolation, interpolate
from perfmodels.fitting.laws import EXPLOSIVE, has_fallen, is_steep
from perfmodels.fitting.numerics import LOG_LIMIT, Floats, clipped_log
from perfmodels.fitting.outliers import Jump, find_jumps, is_outlier
from perfmodels.fitting.points import Points, noise_of, weights_of
from perfmodels.fitting.smoothing import Smoothed, Smoother

# The distances in ln size at which the curve is tabulated outside the data. 1500 is past the range of floats.
_BEFORE = -np.array([1500, *np.geomspace(30, 0.2, 16)])
_PAST = np.array([*np.arange(24) * 0.125, *np.geomspace(3, 30, 14), 1500])
_FINELY_PAST = np.array([0, *np.geomspace(0.005, 30, 500), 1500])  # an exponential bends sharply in log-log
# The same inside the data.
_STEP = 0.08  # a segment then leaves even a cubic's knee by under 0.2%
_FINE_STEP = 0.01
_MOST_STEPS = 400


class CurveTable(NamedTuple):
    """ln time against ln size, straight between the rows and flat outside them."""

    x: Floats
    y: Floats


class Outlier(NamedTuple):
    """A point that the curve leaves out."""

    x: float
    height: float
    """ln(measured / expected)."""


class Curve:
    """ln time against ln size. Its two halves, up to the largest size and past it, are each computed when needed.

    Attributes:
        points: The points without the outliers.
        outliers: Those that are left out.
        noise: The standard deviation that the kinks suggest.
        bends_sharply: Whether it falls or explodes. It then follows its law between the points too.
        smoothed: The trend of the points, where their errors allow smoothing.
    """

    def __init__(self, points: Points, assume: Assumptions = NOISY, steep_part: SteepPart | None = None) -> None:
        x, y = points.x, points.y
        self.noise = noise_of(x, y)
        self.assume = assume
        self._steep_part = steep_part
        # The last point of an exponential would pass for an outlier.
        explodes = is_steep(x, y) and self._extrapolation_of(points).shape in EXPLOSIVE
        jumps = [] if explodes or assume.is_exact else find_jumps(x, y, self.noise)
        left_out = [jump for jump in jumps if is_outlier(jump, points)]
        self.outliers = [Outlier(x[jump.row], jump.height) for jump in left_out]
        self.points = _without(points, left_out)
        # A real spike or cliff belongs in the curve, but says nothing about the growth.
        self._regular = _without(points, jumps)
        self.bends_sharply = explodes or (has_fallen(self._regular.y) and self.extrapolation.shape == "falling")

        self.smoothed: Smoothed | None = None
        # The trend is a power's, and would take any other shape for scatter.
        is_power = not (self.bends_sharply or assume.is_exact or jumps)
        if is_power and len(x) >= tuning.Smoothing.FEWEST_POINTS and points.has_errors:
            self.smoothed = Smoother(points).smoothed()

    def _extrapolation_of(self, points: Points) -> Extrapolation:
        return Extrapolation(points, weights_of(points, self.noise), self.assume)

    @property
    def heights(self) -> Floats:
        """The ln times that the curve runs through at the points."""
        return self.smoothed.y if self.smoothed else self.points.y

    @cached_property
    def interpolation(self) -> Interpolation:
        """That of the points as they were measured."""
        return interpolate(self.points.x, self.points.y, weights_of(self.points, self.noise))

    @cached_property
    def extrapolation(self) -> Extrapolation:
        found = self._extrapolation_of(self._regular)
        if self._steep_part and self._steep_part.share < tuning.PartLaws.MOST_HIDDEN:
            found.bend(self._steep_part)
        return found

    def at(self, x: Floats) -> Floats:
        """ln time at these ln sizes."""
        last = self.points.x[-1]
        if x.size and x.max() <= last:
            return np.interp(x, *self._table_up_to_last)
        if x.size and x.min() > last:
            return np.interp(x, *self._table_past_last)
        return np.interp(x, *self.table)

    @cached_property
    def table(self) -> CurveTable:
        """Both halves."""
        first, second = self._table_up_to_last, self._table_past_last
        return CurveTable(np.concatenate([first.x, second.x[1:]]), np.concatenate([first.y, second.y[1:]]))

    @cached_property
    def _table_up_to_last(self) -> CurveTable:
        step = _FINE_STEP if self.bends_sharply else _STEP
        x = np.concatenate([self.points.x[0] + _BEFORE, _subdivided(self.points.x, step)])
        return _table_within_floats(x, self._up_to_last(x), far_row=0)

    @cached_property
    def _table_past_last(self) -> CurveTable:
        distances = _FINELY_PAST if self.bends_sharply else _PAST
        return _table_within_floats(self.points.x[-1] + distances, self._past_last(distances), far_row=-1)

    def _up_to_last(self, x: Floats) -> Floats:
        points = self.points
        if self.bends_sharply:
            law = self.extrapolation.at
            return law(x) + np.interp(x, points.x, points.y - law(points.x))
        if self.smoothed:
            return interpolate(points.x, self.smoothed.y, np.ones(len(points.x))).at(x)
        return self.interpolation.at(x)

    def _past_last(self, distances: Floats) -> Floats:
        """ln time at these distances in ln size past the last point. The first distance is 0."""
        last = self.points.x[-1]
        x = last + distances
        y = self.extrapolation.at(x)
        mismatch = self._up_to_last(x[:1])[0] - y[0]
        ends_in_cliff = self._regular.x[-1] != last
        if ends_in_cliff or self.smoothed:
            y += mismatch
        else:
            # The level rests on other points too, so the curve moves to it smoothly from the last one.
            y += mismatch * np.exp(-distances / tuning.Beyond.JOINING_DISTANCE)
        return y


def _without(points: Points, jumps: list[Jump]) -> Points:
    return points.without([jump.row for jump in jumps]) if jumps else points


def _subdivided(x: Floats, step: float) -> Floats:
    """The ln sizes, with each gap cut into equal parts of at most about `step`."""
    step = max(step, (x[-1] - x[0]) / _MOST_STEPS)
    parts = (x[1:] - x[:-1]) // step + 1
    row_of_each_size = np.zeros(len(x))
    parts.cumsum(out=row_of_each_size[1:])
    return np.interp(np.arange(row_of_each_size[-1] + 1), row_of_each_size, x)


def _table_within_floats(x: Floats, y: Floats, far_row: int) -> CurveTable:
    """A table whose times fit in floats, and whose first or last row continues the slope of the two beside it."""
    y = clipped_log(y)
    outer, inner = (1, 2) if far_row == 0 else (-2, -3)
    rise = float((y[outer] - y[inner]) / (x[outer] - x[inner]) * (x[far_row] - x[outer]))
    y[far_row] = min(max(y[outer] + rise, -LOG_LIMIT), LOG_LIMIT)
    if abs(y[far_row]) == LOG_LIMIT and rise:
        # The row moves in to where the line reaches the limit, which keeps the slope.
        x[far_row] = x[outer] + (x[far_row] - x[outer]) * max((y[far_row] - y[outer]) / rise, 1e-6)
    return CurveTable(x, y)
