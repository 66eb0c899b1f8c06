"""A series as a rival: its time, with an interval, at any point."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from perfmodels.comparison.curves import best_measured, is_formula, points_of
from perfmodels.comparison.regression.evidence import Evidence
from perfmodels.errors import InvalidFitError
from perfmodels.fitting import LEVEL, Predictor, fit
from perfmodels.model.entries import Floats
from perfmodels.model.history import Series

_UNKNOWN_NOISE = 0.1  # the half-width given to a time with no spread and no model, or to a bare formula

Points = Mapping[str, Floats]
"""A column for each axis. With no axes there is one point."""


class Values(NamedTuple):
    """In seconds; NaN where the series says nothing."""

    time: Floats
    low: Floats
    high: Floats

    def plus(self, other: "Values") -> "Values":
        return Values(self.time + other.time, self.low + other.low, self.high + other.high)


def count_of(points: Points) -> int:
    return len(next(iter(points.values()), [0]))


@dataclass(frozen=True)
class Contender:
    """`series` is `comparable`. `surcharge` is what each call costs on top, such as moving its data."""

    name: str
    symbol: str
    series: Series
    surcharge: Callable[[Points], Values] | None = None
    slice: tuple[str, Mapping[str, float], Predictor] | None = None

    def sliced(self, axis: str, held: Mapping[str, float]) -> "Contender":
        """With a curve through its own entries at `held`, if it has enough; that is closer than a sum of terms."""
        series = self.series
        rows = np.all([series.axes[name] == value for name, value in held.items()], axis=0)
        if not held or series.is_curve or len(np.unique(series.axes[axis][rows])) < 3:
            return self
        return replace(self, slice=(axis, held, fit(series.axes[axis][rows], series.times[rows])))

    @cached_property
    def model(self) -> Any:
        """None where there is only one point."""
        try:
            return self.series.fit()
        except InvalidFitError:
            return None

    @property
    def is_bare(self) -> bool:
        """Whether its times come with no spread."""
        return all(np.isnan(self.series.entries.column(name)).all() for name in ("stddev", "uncertainty"))

    def rows(self, points: Points) -> NDArray[np.intp]:
        """The entry at each point, or -1."""
        known = best_measured(self.series, points_of(self.series, list(points)))
        keys = list(zip(*(values.tolist() for values in points.values()), strict=True)) or [()]
        return np.array([known.get(key, -1) for key in keys])

    def outside(self, points: Points) -> NDArray[np.bool_]:
        outside = np.zeros(count_of(points), bool)
        for axis, values in self.series.axes.items():
            outside |= (points[axis] < values.min() * (1 - 1e-9)) | (points[axis] > values.max() * (1 + 1e-9))
        return outside

    def at(self, points: Points) -> Values:
        values = self._own(points)
        return values.plus(self.surcharge(points)) if self.surcharge else values

    def _own(self, points: Points) -> Values:
        series, model = self.series, self.model
        if is_formula(series) and series.stored:
            time = series.stored.predict(points)
            return Values(time, time / (1 + _UNKNOWN_NOISE), time * (1 + _UNKNOWN_NOISE))
        if self.slice and all((points[name] == value).all() for name, value in self.slice[1].items()):
            axis, _, curve = self.slice
            return Values(curve.predict(points[axis]), *curve.confidence(points[axis], LEVEL))
        if isinstance(model, Predictor):
            # A parameter that was held at one value has an unknown effect.
            held = [points[name] == values[0] for name, values in series.entries.params.items()]
            known = np.where(np.all(held, axis=0), 1, np.nan)
            sizes = points["size"]
            return Values(*(known * v for v in (model.predict(sizes), *model.confidence(sizes, LEVEL))))
        rows = self.rows(points)
        reach = Evidence(series.entries).each(rows).reach((1 - LEVEL) / 2)
        factor = np.exp(np.nan_to_num(reach, nan=math.log1p(_UNKNOWN_NOISE)).clip(max=30))
        time = np.where(rows < 0, np.nan, series.times[rows])
        measured = Values(time, time / factor, time * factor)
        if model is None:
            return measured
        # A sum of terms does not run through its points, so a measurement is the better answer where there is one.
        modelled = (model.predict(points), *model.interval(points, LEVEL))
        return Values(*(np.where(rows < 0, guess, known) for guess, known in zip(modelled, measured, strict=True)))
