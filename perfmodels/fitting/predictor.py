"""`fit`: the best predictor of time from size."""

import math
from bisect import bisect_right
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from perfmodels.common.notebook import Shown
from perfmodels.common.notes import Note
from perfmodels.fitting.bands import Bands, deviations, widening
from perfmodels.fitting.cautions import cautions_about
from perfmodels.fitting.curve import Curve
from perfmodels.fitting.data import LOG_LIMIT, Floats, column, numbers, times_from
from perfmodels.fitting.explain import Growth, Kinds, Regime, growth_of, regimes_of
from perfmodels.fitting.inverse import checked_limit, largest_within, require_nothing_fixed, smallest_within
from perfmodels.fitting.model import ONE_SIZE, Sizes, checked_sizes
from perfmodels.fitting.offset_power import OffsetPowerFit, fit_offset_power
from perfmodels.fitting.points import prepare
from perfmodels.fitting.power import PowerFit, fit_power
from perfmodels.fitting.rerun import Rerun
from perfmodels.fitting.sized import BetterSize, SizedCurve

_FOLDS = 5
_FALL = 0.1  # in ln time; less may be noise on a flat curve
_STEPS_BACK = 16
_PLAIN_NUMBERS = (float, int, np.float64, np.int64)


class Predictor(Shown):
    """Time against size, in the unit of the times fitted. docs/fitting.md explains it.

    Each part is computed when it is first used.
    """

    names = ONE_SIZE

    def __init__(
        self,
        sizes: ArrayLike,
        times: ArrayLike,
        stddevs: ArrayLike | None = None,
        samples: ArrayLike | None = None,
        rerun: Rerun | None = None,
    ) -> None:
        """Without `rerun`, a new run scatters as the samples did."""
        self._sizes = column(sizes, "sizes").copy()
        self._times = column(times, "times", like=self._sizes).copy()
        points = prepare(self._sizes, self._times, stddevs, samples)
        self._rerun = rerun or Rerun.from_deviations(self._times, stddevs)
        self._sized = SizedCurve(self._sizes, points, with_kinds=not self._rerun.apart)
        self._points, self._curve = self._sized.points, self._sized.curve
        self._bound_tables: dict[tuple[float, bool], tuple[Floats, Floats, Floats]] = {}

    def predict(self, sizes: Sizes) -> Any:
        """The time at each size: a float for a number, an array for an array."""
        if type(sizes) in _PLAIN_NUMBERS and (shortcut := self._shortcut) and 0 < sizes < 1e300:  # type: ignore[operator]
            starts, segments, own = shortcut
            x = math.log(sizes)  # type: ignore[arg-type]
            start, value, slope = segments[bisect_right(starts, x)]
            return math.exp(value + slope * (x - start) + own.get(sizes, 0.0))
        return times_from(self._sized.at(checked_sizes(sizes)))

    @cached_property
    def _shortcut(self) -> tuple[list[float], list[tuple[float, float, float]], dict[Any, float]] | None:
        """The table as Python's own lists: for one number, NumPy's overhead would be most of the cost."""
        if self._sized.has_kinds:
            return None
        x, y = self._curve.table
        slopes = [0.0, *(np.diff(y) / np.diff(x)).tolist(), 0.0]
        starts, values = x.tolist(), y.tolist()
        return starts, list(zip([starts[0], *starts], [values[0], *values], slopes, strict=True)), self._sized.own

    def interval(self, sizes: Sizes, level: float = 0.9) -> tuple[Any, Any]:
        """The bounds between which a new run at each size should fall with probability `level`."""
        return self._between(checked_sizes(sizes), level, new_run=True)

    def confidence(self, sizes: Sizes, level: float = 0.9) -> tuple[Any, Any]:
        """The narrower bounds of the typical time, around which new runs scatter. Comparisons use these."""
        return self._between(checked_sizes(sizes), level, new_run=False)

    def _between(self, sizes: Floats, level: float, new_run: bool) -> tuple[Any, Any]:
        (x, low, high), place = self._bounds(level, new_run), self._sized.place(sizes)
        middle = self._curve.at(place)
        # Rounding in the two tables must not put a bound on the wrong side of the prediction.
        below = np.maximum(middle - np.interp(place, x, low), 1e-12)
        above = np.maximum(np.interp(place, x, high) - middle, 1e-12)
        if offsets := self._sized.offsets(sizes):
            middle, doubt = middle + offsets.middle, deviations(level) * offsets.doubt
            below = np.hypot(below, doubt) + np.maximum(-offsets.untold, 0)
            above = np.hypot(above, doubt) + np.maximum(offsets.untold, 0)
        return times_from(middle - below), times_from(middle + above)

    def _bounds(self, level: float, new_run: bool = True) -> tuple[Floats, Floats, Floats]:
        """The interval of ordinary sizes as a table: ln size, ln low, ln high."""
        widening(level)
        if (level, new_run) not in self._bound_tables:
            curve, measured = self._curve, self._curve.points.x
            inner = [measured[:-1] + np.diff(measured) * along for along in (0.15, 0.5, 0.85)]
            x = np.unique(np.concatenate([curve.table.x, *inner]))
            below, above = Bands(curve).at(x, level)
            if new_run:
                down, up = self._rerun.bands(self._sized.place(self._sizes), x, level)
                below, above = np.hypot(below, down), np.hypot(above, up)
            self._bound_tables = {(level, new_run): (x, curve.at(x) - below, curve.at(x) + above)}
        return self._bound_tables[level, new_run]

    def _table(self, level: float | None) -> tuple[Floats, Floats]:
        return self._curve.table if level is None else self._bounds(level)[::2]

    def within(
        self, time: float, level: float | None = None, *, fixed: Mapping[str, float] | None = None
    ) -> float | None:
        """The largest size whose prediction is at most `time`; with a `level`, whose interval's upper end is.

        None if even the smallest sizes take longer, and infinity if the time never grows that far. Where the kind of
        size matters, it is the limit for ordinary sizes; some larger ones of a quicker kind fit too.
        """
        require_nothing_fixed(fixed)
        largest = largest_within(*self._table(level), math.log(checked_limit(time)))
        if largest is None or not 1 <= largest < 2**53 or not (self._sized.has_kinds or self._sized.own):
            return largest
        if padding := self._sized.padding:
            return padding.down(largest * (1 + 1e-9)) or None
        # The whole size just below may be of a slow kind.
        whole = np.arange(math.floor(largest), max(math.floor(largest) - _STEPS_BACK, 0), -1, dtype=float)
        fits = (self.predict(whole) if level is None else self.interval(whole, level)[1]) <= time * (1 + 1e-9)
        return largest if fits[0] or not fits.any() else float(whole[fits.argmax()])

    def at_least(self, time: float, level: float | None = None) -> float | None:
        """For a curve that `falls`: the smallest size that takes at most `time`, or None if none does."""
        return smallest_within(*self._table(level), math.log(checked_limit(time)))

    @property
    def falls(self) -> bool:
        """Whether larger sizes take less time, as when the size counts the workers."""
        first, last, far = self._curve.at(self._points.x[[0, -1, -1]] + [0, 0, 10])
        return bool(first > last + _FALL and far <= last + _FALL)

    @property
    def shape(self) -> str:
        """How it goes on past the data: `power`, `flat`, `logarithmic`, `falling`, `exponential` or `factorial`."""
        return self._curve.shape.name if self._curve.shape else "falling" if self.falls else "power"

    @cached_property
    def kinds(self) -> Kinds | None:
        """The kind of size that the time depends on, if the data shows one."""
        if padding := self._sized.padding:
            return Kinds(f"each size takes as long as {padding}", None)
        if effects := self._sized.effects:
            return Kinds(str(effects.kind), math.exp(effects.gap(self._sizes.max(keepdims=True))[0]))
        return None

    def other_kind(self, sizes: Floats) -> Floats | None:
        """For pictures: the curve that sizes of the kind that differs lie on."""
        effects = self._sized.effects
        return times_from(self._curve.at(np.log(sizes)) + effects.gap(sizes)) if effects else None

    def better_size(self, size: float) -> BetterSize | None:
        """A size close to this one that is clearly quicker through its kind, and by what factor."""
        checked = float(numbers(size, "size"))
        return self._sized.better_size(int(checked)) if checked.is_integer() and checked < 2**52 else None

    @property
    def measured(self) -> tuple[Floats, Floats]:
        """The sizes and times that it was fitted to."""
        return self._sizes.copy(), self._times.copy()

    @property
    def size_range(self) -> tuple[float, float]:
        """The smallest and the largest size measured."""
        return float(self._sizes.min()), float(self._sizes.max())

    def extrapolates(self, sizes: Sizes) -> Any:
        """Whether each size lies outside the measured range."""
        checked, (low, high) = checked_sizes(sizes), self.size_range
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

    def held_out(self, sizes: Sizes) -> Floats:
        """For measured sizes, what a fit without each predicts; NaN at the two ends, which it would extrapolate."""
        checked = checked_sizes(sizes)
        x, at = self._points.x, self._sized.place(checked)
        if len(x) < 3:
            return np.full(at.shape, np.nan)
        shift = np.interp(at, x[1:-1], self._held_out[1:-1] - self._points.y[1:-1])
        if effects := self._sized.effects:
            shift = shift + effects.at(checked.ravel()).middle.reshape(at.shape)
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
    def warnings(self) -> tuple[Note, ...]:
        return cautions_about(self._curve)

    def __repr__(self) -> str:
        low, high = self.size_range
        return f"<Predictor of {len(self._points.x)} sizes from {low:g} to {high:g}: {self.growth}>"


def fit(
    sizes: ArrayLike, times: ArrayLike, *, stddevs: ArrayLike | None = None, samples: ArrayLike | None = None
) -> Predictor:
    """Fit the best predictor. It needs two different sizes; they may come in any order, and repeated.

    Where each time summarises several samples, pass their count in `samples` and their deviation in `stddevs` (NaN
    where unknown): well-measured points then count for more, and the intervals are those of one new sample.
    """
    return Predictor(sizes, times, stddevs, samples)
