"""The predictor's curve: which of the fits applies where, and the table of log-log segments that they are reduced to.

Up to the largest size it is the global fit, else a shape, else the interpolation. Past it, it is the global fit, else
a shape, else the extrapolation.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from perfmodels.fitting import tuning
from perfmodels.fitting.extrapolation import Extrapolation, extrapolate
from perfmodels.fitting.global_fit import GlobalFit, find_global_fit
from perfmodels.fitting.interpolation import Interpolation, interpolate
from perfmodels.fitting.numerics import LOG_LIMIT, Floats, clipped_log
from perfmodels.fitting.outliers import Jump, find_jumps, is_outlier
from perfmodels.fitting.points import Points, noise_of, weights_of
from perfmodels.fitting.scan import scan
from perfmodels.fitting.shapes import Shape, find_shape
from perfmodels.fitting.shapes.stepped import fit_stepped
from perfmodels.fitting.trend import Smoothed, Trend
from perfmodels.fitting.tuning import LEAST_NOISE

# The distances in ln size at which the curve is tabulated outside the data. 1500 is past the range of floats.
_BEFORE = -np.array([1500, *np.geomspace(30, 0.2, 16)])
_PAST = np.array([*np.arange(24) * 0.125, *np.geomspace(3, 30, 14), 1500])
_FINELY_PAST = np.array([0, *np.geomspace(0.005, 30, 500), 1500])  # an exponential bends sharply in log-log
# The same inside the data.
_STEP = 0.08  # a segment then leaves even a cubic's knee by under 0.2%
_FINE_STEP = 0.01
_MOST_STEPS = 400


class Table(NamedTuple):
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
        power_fits: a · size^b + c over the whole range, for each of `tuning.EXPONENTS`.
        global_fit: The one formula that the points follow, if any does.
        shape: How the curve goes on, if not as a growing power. It is None where there is a global fit.
        smoothed: The trend of the points, where their errors allow smoothing.
    """

    def __init__(self, points: Points, resolution: float = 0) -> None:
        """With a `resolution`, the amounts are taken to follow a plain law in steps."""
        self.noise = noise_of(points.x, points.y)
        # The last point of an exponential would pass for an outlier, so shapes come first.
        self.shape = find_shape(points.x, points.y, weights_of(points, self.noise), self.noise)
        in_steps = resolution and not (self._explodes or self._falls)
        jumps = [] if self._explodes or in_steps else find_jumps(points.x, points.y, self.noise)
        left_out = [jump for jump in jumps if is_outlier(jump, points)]
        self.outliers = [Outlier(points.x[jump.row], jump.height) for jump in left_out]
        self.points = _without(points, left_out)

        # A real spike or cliff belongs in the curve, but says nothing about the growth.
        self._regular = regular = _without(points, jumps)
        self._regular_weights = weights = weights_of(regular, self.noise)
        if jumps:
            self.shape = find_shape(regular.x, regular.y, weights, self.noise)
        self.power_fits = scan(regular.x, regular.y, weights, tuning.EXPONENTS)
        self.global_fit: GlobalFit | None = None
        if in_steps:
            self.shape = fit_stepped(points.x, points.y, resolution)
        elif len(left_out) == len(jumps):
            self.global_fit = find_global_fit(regular.x, regular.y, weights, self.power_fits)
        self._keep_global_fit_or_shape()

        self.smoothed: Smoothed | None = None
        # The trend is a power's, and would take any other shape for scatter.
        is_power = not (self.global_fit or self.inner_shape or jumps)
        if is_power and len(points.x) >= tuning.Smoothing.FEWEST_POINTS and points.has_errors:
            self.smoothed = Trend(points).smoothed()

    def _keep_global_fit_or_shape(self) -> None:
        """An exact formula is the better guide. On noisy points, the freedom of a global fit follows the noise."""
        if not (self.global_fit and self.shape):
            return
        if self.global_fit.noise < min(LEAST_NOISE, self.shape.misfit / tuning.GlobalFormula.OVER_SHAPE):
            self.shape = None
        else:
            self.global_fit = None

    @property
    def exact_fit(self) -> GlobalFit | None:
        """The global fit, if it may be followed past the data. A noisy one's freedom is spent on the last points."""
        fit = self.global_fit
        is_trusted = fit and (fit.noise < tuning.GlobalFormula.CLEAN_MISFIT or fit.parameters < 3)
        return fit if is_trusted else None

    @property
    def _explodes(self) -> bool:
        return self.shape is not None and self.shape.explodes

    @property
    def _falls(self) -> bool:
        """Such a curve flattens, so that a small error in a time is a large one in the size that reaches it."""
        return self.shape is not None and self.shape.name == "falling"

    @property
    def heights(self) -> Floats:
        """The ln times that the curve runs through at the points."""
        return self.smoothed.y if self.smoothed else self.points.y

    @property
    def inner_shape(self) -> Shape | None:
        """The shape, if the curve follows it between the points too. A flat one only applies past them."""
        return self.shape if self.shape and self.shape.name != "flat" else None

    @cached_property
    def interpolation(self) -> Interpolation:
        """That of the points as they were measured."""
        return interpolate(self.points.x, self.points.y, weights_of(self.points, self.noise))

    @cached_property
    def extrapolation(self) -> Extrapolation:
        return extrapolate(self._regular, self._regular_weights, self.power_fits)

    def at(self, x: Floats) -> Floats:
        """ln time at these ln sizes."""
        last = self.points.x[-1]
        if x.size and x.max() <= last:
            return np.interp(x, *self._table_up_to_last)
        if x.size and x.min() > last:
            return np.interp(x, *self._table_past_last)
        return np.interp(x, *self.table)

    @cached_property
    def table(self) -> Table:
        """Both halves."""
        first, second = self._table_up_to_last, self._table_past_last
        return Table(np.concatenate([first.x, second.x[1:]]), np.concatenate([first.y, second.y[1:]]))

    @cached_property
    def _table_up_to_last(self) -> Table:
        step = _FINE_STEP if self._explodes or self._falls else _STEP
        x = np.concatenate([self.points.x[0] + _BEFORE, _subdivided(self.points.x, step)])
        return _table_within_floats(x, self._up_to_last(x), far_row=0)

    @cached_property
    def _table_past_last(self) -> Table:
        distances = _FINELY_PAST if self._explodes or self._falls else _PAST
        return _table_within_floats(self.points.x[-1] + distances, self._past_last(distances), far_row=-1)

    def _up_to_last(self, x: Floats) -> Floats:
        points, shape = self.points, self.inner_shape
        if self.global_fit:
            return self.global_fit.at(x)
        if shape:
            return shape.at(x) + np.interp(x, points.x, self.heights - shape.at(points.x))
        if self.smoothed:
            return interpolate(points.x, self.smoothed.y, np.ones(len(points.x))).at(x)
        return self.interpolation.at(x)

    def _past_last(self, distances: Floats) -> Floats:
        """ln time at these distances in ln size past the last point. The first distance is 0."""
        last = self.points.x[-1]
        x = last + distances
        if self.exact_fit:
            return self.exact_fit.at(x)
        y = self.shape.at(x) if self.shape else self.extrapolation.at(x - self._regular.x[-1])
        mismatch = self._up_to_last(x[:1])[0] - y[0]
        ends_in_cliff = self._regular.x[-1] != last
        if ends_in_cliff or (self.smoothed and not self.shape):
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


def _table_within_floats(x: Floats, y: Floats, far_row: int) -> Table:
    """A table whose times fit in floats, and whose first or last row continues the slope of the two beside it."""
    y = clipped_log(y)
    outer, inner = (1, 2) if far_row == 0 else (-2, -3)
    rise = float((y[outer] - y[inner]) / (x[outer] - x[inner]) * (x[far_row] - x[outer]))
    y[far_row] = min(max(y[outer] + rise, -LOG_LIMIT), LOG_LIMIT)
    if abs(y[far_row]) == LOG_LIMIT and rise:
        # The row moves in to where the line reaches the limit, which keeps the slope.
        x[far_row] = x[outer] + (x[far_row] - x[outer]) * max((y[far_row] - y[outer]) / rise, 1e-6)
    return Table(x, y)
