"""`fit`: the best predictor of time from size."""

import math
from bisect import bisect_right
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from perfmodels.fitting.bands import Bands, widening
from perfmodels.fitting.curve import Curve
from perfmodels.fitting.data import LOG_LIMIT, Floats, column, evaluate, numbers
from perfmodels.fitting.explain import Growth, Regime, growth_of, outgrows_powers, regimes_of
from perfmodels.fitting.offset_power import OffsetPowerFit, fit_offset_power
from perfmodels.fitting.points import prepare
from perfmodels.fitting.power import PowerFit, fit_power
from perfmodels.notebook import Shown

_FOLDS = 5
_PLAIN_NUMBERS = (float, int, np.float64, np.int64)


class Predictor(Shown):
    """Time against size, in the unit of the times fitted. docs/fitting.md explains it.

    Each part is computed when it is first used.
    """

    def __init__(
        self, sizes: ArrayLike, times: ArrayLike, stddevs: ArrayLike | None = None, samples: ArrayLike | None = None
    ) -> None:
        self._sizes = column(sizes, "sizes").copy()
        self._times = column(times, "times", like=self._sizes).copy()
        self._points = prepare(self._sizes, self._times, stddevs, samples)
        self._curve = Curve(self._points)
        self._bound_tables: dict[float, tuple[Floats, Floats, Floats]] = {}

    def predict(self, sizes: ArrayLike) -> Any:
        """The time at each size: a float for a number, an array for an array."""
        if type(sizes) in _PLAIN_NUMBERS:
            starts, segments = self._segments
            if 0 < sizes < 1e300:  # type: ignore[operator]
                x = math.log(sizes)  # type: ignore[arg-type]
                start, value, slope = segments[bisect_right(starts, x)]
                return math.exp(value + slope * (x - start))
        return evaluate(self._curve.at, sizes)

    @cached_property
    def _segments(self) -> tuple[list[float], list[tuple[float, float, float]]]:
        """The table as Python's own lists: for one number, NumPy's overhead would be most of the cost."""
        x, y = self._curve.table
        slopes = [0.0, *(np.diff(y) / np.diff(x)).tolist(), 0.0]
        starts, values = x.tolist(), y.tolist()
        return starts, list(zip([starts[0], *starts], [values[0], *values], slopes, strict=True))

    def interval(self, sizes: ArrayLike, level: float = 0.9) -> tuple[Any, Any]:
        """The bounds between which a measurement at each size should fall with probability `level`."""
        checked, (x, low, high) = numbers(sizes, "sizes"), self._bounds(level)
        # Rounding in the two tables must not put a bound on the wrong side of the prediction.
        return (
            evaluate(lambda at: np.minimum(np.interp(at, x, low), self._curve.at(at) - 1e-12), checked),
            evaluate(lambda at: np.maximum(np.interp(at, x, high), self._curve.at(at) + 1e-12), checked),
        )

    def _bounds(self, level: float) -> tuple[Floats, Floats, Floats]:
        """The interval as a table: ln size, ln low, ln high."""
        widening(level)
        if level not in self._bound_tables:
            curve, measured = self._curve, self._curve.points.x
            inner = [measured[:-1] + np.diff(measured) * along for along in (0.15, 0.5, 0.85)]
            x = np.unique(np.concatenate([curve.table.x, *inner]))
            below, above = Bands(curve).at(x, level)
            self._bound_tables = {level: (x, curve.at(x) - below, curve.at(x) + above)}
        return self._bound_tables[level]

    def within(self, time: float, level: float | None = None) -> float | None:
        """The largest size whose prediction is at most `time`; with a `level`, whose interval's upper end is.

        None if even the smallest sizes take longer, and infinity if the time never grows that far.
        """
        limit = math.log(float(numbers(time, "time")))
        x, y = self._curve.table if level is None else self._bounds(level)[::2]
        return largest_within(x, y, limit)

    @property
    def measured(self) -> tuple[Floats, Floats]:
        """The sizes and times that it was fitted to."""
        return self._sizes.copy(), self._times.copy()

    @property
    def size_range(self) -> tuple[float, float]:
        """The smallest and the largest size measured."""
        return float(self._sizes.min()), float(self._sizes.max())

    def extrapolates(self, sizes: ArrayLike) -> Any:
        """Whether each size lies outside the measured range."""
        checked, (low, high) = numbers(sizes, "sizes"), self.size_range
        outside = (checked < low) | (checked > high)
        return outside if outside.ndim else bool(outside)

    @cached_property
    def power(self) -> PowerFit:
        return fit_power(self._sizes, self._times)

    @cached_property
    def offset_power(self) -> OffsetPowerFit:
        """With only two sizes this raises InvalidFitError, as `fit_offset_power` does."""
        return fit_offset_power(self._sizes, self._times)

    @cached_property
    def _held_out(self) -> Floats:
        """ln time at each point from a fit without it. Neighbours are never left out together."""
        points = self._points
        count = len(points.x)
        expected = np.full(count, np.nan)
        for fold in range(min(_FOLDS, count - 2)):
            hidden = np.arange(1 + fold, count - 1, _FOLDS)
            expected[hidden] = Curve(points.take(np.delete(np.arange(count), hidden))).at(points.x[hidden])
        return expected

    def held_out(self, sizes: ArrayLike) -> Floats:
        """For measured sizes, what a fit without each predicts; NaN at the two ends, which it would extrapolate."""
        x, at = self._points.x, np.log(numbers(sizes, "sizes"))
        if len(x) < 3:
            return np.full(at.shape, np.nan)
        shift = np.interp(at, x[1:-1], self._held_out[1:-1] - self._points.y[1:-1])
        inner = (at > x[0] + 1e-9) & (at < x[-1] - 1e-9)
        return np.where(inner, np.exp(np.minimum(np.interp(at, x, self._points.y) + shift, LOG_LIMIT)), np.nan)

    @cached_property
    def cv_error(self) -> float | None:
        """The mean relative error at inner sizes when the predictor is fitted without them. None for two sizes."""
        misses = np.abs(self._held_out - self._points.y)[1:-1]
        # Where single measurements were gathered into bins, a new one scatters around its bin too.
        binned = self._points.scatter if self._points.binned else 0.0
        return math.expm1(min(math.hypot(misses.mean(), 0.8 * binned), LOG_LIMIT)) if len(misses) else None

    @cached_property
    def growth(self) -> Growth:
        return growth_of(self._curve)

    @cached_property
    def regimes(self) -> tuple[Regime, ...]:
        """Where the cost of a byte or a flop steps up or down, in order of size."""
        return regimes_of(self._curve.points)

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        found = [
            f"The time at size {math.exp(x):,.9g} is {math.exp(min(jump, LOG_LIMIT)):.2g} times what its neighbours "
            "suggest, so the predictor leaves it out. Measure that size again to see whether it is real."
            for x, jump in self._curve.wild[:3]
        ]
        if outgrows_powers(self._curve.points):
            found.append(
                "The time grows faster than any power of the size, so predictions past the largest size are too low. "
                "Use a size that counts the work, such as 2^n."
            )
        return tuple(found)

    def __repr__(self) -> str:
        low, high = self.size_range
        return f"<Predictor of {len(self._points.x)} sizes from {low:g} to {high:g}: {self.growth}>"


def largest_within(x: Floats, y: Floats, limit: float) -> float | None:
    """Where a table in log-log crosses ln time `limit` for the last time."""
    fitting = np.flatnonzero(y <= limit)
    if not len(fitting):
        return None
    last = fitting[-1]
    if last == len(x) - 1:
        return math.inf
    crossing = x[last] + (limit - y[last]) / (y[last + 1] - y[last]) * (x[last + 1] - x[last])
    return math.exp(crossing) if crossing < LOG_LIMIT else math.inf


def fit(
    sizes: ArrayLike, times: ArrayLike, *, stddevs: ArrayLike | None = None, samples: ArrayLike | None = None
) -> Predictor:
    """Fit the best predictor. It needs two different sizes; they may come in any order, and repeated.

    Where each time summarises several samples, pass their count in `samples` and their deviation in `stddevs` (NaN
    where unknown): well-measured points then count for more, and the intervals allow for the others.
    """
    return Predictor(sizes, times, stddevs, samples)
