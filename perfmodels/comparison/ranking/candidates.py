"""A series as it takes part in a ranking: its time, with an interval, at any point."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from perfmodels.comparison.curves import NOT_MEASURED, Indices, Mask, best_measured, is_formula, points_of
from perfmodels.comparison.evidence import Evidence
from perfmodels.errors import InvalidFitError
from perfmodels.fitting import DEVIATIONS, LEVEL, Model, Predictor, fit
from perfmodels.fitting.difference import Criterion
from perfmodels.measurements.entries import Floats
from perfmodels.measurements.noise import standard_errors
from perfmodels.measurements.series import Series

_UNKNOWN_NOISE = 0.1  # the half-width of the interval of a stored formula, or of a time with no spread and no model
_MARGIN_OVER_MEAN_MISS = 2.0  # for normal noise; a model cannot miss by less than the noise
_WIDEST_MARGIN = 30  # in ln time; a wider interval says no more, and could overflow
_FEWEST_FOR_SLICE = 3  # values along the axis; two would give a line with nothing to check it by
_ROUNDING = 1e-9  # a size that went through a logarithm and back must not count as extrapolated

Points = Mapping[str, Floats]
"""A column for each axis. With no axes there is one point."""


def count_of(points: Points) -> int:
    if not points:
        return 1
    return len(next(iter(points.values())))


def points_along(axis: str, values: Floats, held: Mapping[str, float]) -> Points:
    """The points at which one axis takes these values, and the others are held."""
    return {axis: values, **held_columns(held, len(values))}


def held_columns(held: Mapping[str, float], count: int) -> Points:
    return {name: np.full(count, float(value)) for name, value in held.items()}


class Estimates(NamedTuple):
    """Times in seconds with their 90% interval; NaN where the series says nothing."""

    time: Floats
    low: Floats
    high: Floats

    def plus(self, other: "Estimates") -> "Estimates":
        return Estimates(self.time + other.time, self.low + other.low, self.high + other.high)

    def where(self, condition: Mask, otherwise: "Estimates | float") -> "Estimates":
        """These values where the condition holds, and the others elsewhere."""
        others = otherwise if isinstance(otherwise, Estimates) else Estimates(*np.full((len(self), 1), otherwise))
        return Estimates(*(np.where(condition, ours, theirs) for ours, theirs in zip(self, others, strict=True)))


class _Slice(NamedTuple):
    """A curve along one axis, through the entries at which the other axes have the `held` values."""

    axis: str
    held: Mapping[str, float]
    curve: Predictor

    def covers(self, points: Points) -> bool:
        return all((points[name] == value).all() for name, value in self.held.items())


@dataclass(frozen=True)
class Candidate:
    """One of the architectures, implementations or kernels that are ranked."""

    name: str
    series: Series
    """It is `comparable`."""
    transfers: Callable[[Points], Estimates] | None = None
    """What moving its data adds to each call."""
    slice: _Slice | None = None

    def sliced(self, axis: str, held: Mapping[str, float]) -> "Candidate":
        """With a curve through its own entries at `held`, if it has enough; that is closer than a sum of terms."""
        series = self.series
        if not held or series.is_curve:
            return self
        rows = np.all([series.axes[name] == value for name, value in held.items()], axis=0)
        values = series.axes[axis][rows]
        if len(np.unique(values)) < _FEWEST_FOR_SLICE:
            return self
        return replace(self, slice=_Slice(axis, held, fit(values, series.times[rows])))

    @cached_property
    def model(self) -> Model | None:
        """None where there are too few points for one."""
        try:
            return self.series.fit()
        except InvalidFitError:
            return None

    @property
    def lacks_spread(self) -> bool:
        """Whether its times come with neither a deviation nor an error."""
        return all(np.isnan(self.series.entries.column(name)).all() for name in ("stddev", "uncertainty"))

    def rows(self, points: Points) -> Indices:
        """The entry at each point, or `NOT_MEASURED`."""
        row_of = best_measured(self.series, points_of(self.series, list(points)))
        wanted = list(zip(*(values.tolist() for values in points.values()), strict=True)) or [()]
        return np.array([row_of.get(point, NOT_MEASURED) for point in wanted])

    def outside(self, points: Points) -> Mask:
        """Whether each point lies outside the measured range of some axis, or far from all measured combinations."""
        outside = np.zeros(count_of(points), bool)
        for axis, measured in self.series.axes.items():
            outside |= points[axis] < measured.min() * (1 - _ROUNDING)
            outside |= points[axis] > measured.max() * (1 + _ROUNDING)
        if len(self.series.varying) > 1 and self.model and not outside.all():
            outside[~outside] = self.model.extrapolates(self._within_range(points, ~outside))
        return outside

    def has_failed(self, points: Points) -> Mask:
        """Whether each point was not measured and is known to fail, or a smaller size with the same settings is."""
        failed = np.zeros(count_of(points), bool)
        for known in self.series.failed_points:
            if known.keys() == points.keys():
                alike = [points[axis] >= at if axis == "size" else points[axis] == at for axis, at in known.items()]
                is_overcome = self._works_past(known)
                failed |= np.all([*alike, points["size"] == known["size"]] if is_overcome else alike, axis=0)
        failed &= self.rows(points) == NOT_MEASURED
        return failed

    def _works_past(self, failure: Mapping[str, float]) -> bool:
        axes = self.series.axes
        past = [axes[axis] > at if axis == "size" else axes[axis] == at for axis, at in failure.items()]
        return "size" in failure and bool(np.all(past, axis=0).any())

    def _within_range(self, points: Points, rows: Mask) -> Points:
        return {axis: points[axis][rows].clip(values.min(), values.max()) for axis, values in self.series.axes.items()}

    def at(self, points: Points) -> Estimates:
        """Its time at each point, with any transfers. It has none where it is known to fail."""
        values = self._kernel_at(points)
        if self.series.failed_points:
            values = values.where(~self.has_failed(points), np.nan)
        return values.plus(self.transfers(points)) if self.transfers else values

    def _kernel_at(self, points: Points) -> Estimates:
        series, model = self.series, self.model
        if is_formula(series) and series.stored:
            time = series.stored.predict(points)
            return Estimates(time, time / (1 + _UNKNOWN_NOISE), time * (1 + _UNKNOWN_NOISE))
        if model and series.is_curve and series.terms is None:
            # A parameter that was measured at only one value has an unknown effect.
            as_measured = np.ones(count_of(points), bool)
            for name, values in series.entries.params.items():
                as_measured &= points[name] == values[0]
            return _on_curve(model, points["size"]).where(as_measured, np.nan)

        rows = self.rows(points)
        measured = self._measured(rows)
        # A model need not run through its points, so a measurement is the better answer where there is one. It is
        # also the same answer whichever axes are held.
        if self.slice and self.slice.covers(points):
            modelled = _on_curve(self.slice.curve, points[self.slice.axis])
        elif model is None:
            return measured
        else:
            modelled = Estimates(model.predict(points), *model.interval(points, LEVEL))
        return measured.where(rows != NOT_MEASURED, modelled)

    def _measured(self, rows: Indices) -> Estimates:
        variance = Evidence(self.series.entries).of_entries().take(rows)
        margin = variance.margin(Criterion(chance=(1 - LEVEL) / 2))
        moderated = DEVIATIONS * (standard_errors(self.series.entries) / self.series.times)[rows]
        margin = np.maximum(margin, np.nan_to_num(moderated))  # a few samples may agree by luck
        unknown = _UNKNOWN_NOISE
        if self.lacks_spread and self.model and self.model.cv_error is not None:
            unknown = min(unknown, _MARGIN_OVER_MEAN_MISS * self.model.cv_error)
        margin = np.nan_to_num(margin, nan=math.log1p(unknown))
        factor = np.exp(margin.clip(max=_WIDEST_MARGIN))
        time = np.where(rows == NOT_MEASURED, np.nan, self.series.times[rows])
        return Estimates(time, time / factor, time * factor)


def _on_curve(curve: Model, sizes: Floats) -> Estimates:
    """A new run's noise and the machine's changes of speed say nothing of which is faster."""
    time, band = curve.predict(sizes), curve.uncertainty(sizes, LEVEL).curve
    return Estimates(time, time * np.exp(-band.below), time * np.exp(band.above))


def values_of(candidates: Sequence[Candidate], points: Points) -> Estimates:
    """The values of all, as tables with a row for each candidate and a column for each point."""
    return Estimates(*np.stack([candidate.at(points) for candidate in candidates], axis=1))
