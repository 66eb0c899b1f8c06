"""`fit`: the best predictor of time from size."""

import math
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike

from perfmodels.common.notebook import Shown
from perfmodels.common.notes import Note
from perfmodels.errors import DataError
from perfmodels.fitting import tuning
from perfmodels.fitting.assumptions import NOISY, Assumptions
from perfmodels.fitting.bands import band_around
from perfmodels.fitting.cautions import cautions_about
from perfmodels.fitting.curve import Curve, CurveTable
from perfmodels.fitting.extrapolation import SteepPart
from perfmodels.fitting.growth import Growth, growth_of, whole_exponent
from perfmodels.fitting.inputs import column, numbers
from perfmodels.fitting.inverse import checked_limit, largest_within, require_nothing_fixed, smallest_within
from perfmodels.fitting.kinds import Kinds
from perfmodels.fitting.laws import power_name
from perfmodels.fitting.levels import Band, deviations, require_level
from perfmodels.fitting.model import ONE_SIZE, Sizes, checked_sizes
from perfmodels.fitting.numerics import LARGEST_WHOLE, LOG_LIMIT, SAME_SIZE, Floats, times_from, unique
from perfmodels.fitting.offset_power import OffsetPowerFit, fit_offset_power
from perfmodels.fitting.points import points_from
from perfmodels.fitting.power import PowerFit, fit_power
from perfmodels.fitting.regimes import Regime, regimes_of
from perfmodels.fitting.rerun import Rerun
from perfmodels.fitting.sized import BetterSize, SizedCurve
from perfmodels.fitting.uncertainty import Uncertainty

if TYPE_CHECKING:
    from perfmodels.fitting.terms import TermModel

_FOLDS = 5  # of the cross-validation
_MEAN_OVER_DEVIATION = 0.8  # the mean absolute value of normal noise, in standard deviations
_PLACES_IN_GAP = (0.15, 0.5, 0.85)  # where an interval is also tabulated, since it bulges between measured sizes
_LEAST_BAND = 1e-12  # in ln time; rounding in the tables must not put a bound on the wrong side of the prediction
_ROUNDING = 1 + 1e-9  # a size or time that is over a limit by a smaller factor still meets it
_WHOLE_SIZES_TRIED = 16  # below the limit for ordinary sizes, in search of one whose kind fits the time too
_FAR = 10  # in ln size past the data, where a falling curve must still be down
_PLAIN_NUMBERS = (float, int, np.float64, np.int64)


class _Bounds(NamedTuple):
    """The interval of ordinary sizes as a table, in ln size and ln time."""

    x: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True, slots=True)
class _Segments:
    """A curve's table in Python's own types. For one size, NumPy's overhead would be most of a prediction's cost."""

    edges: list[float]
    """The ln sizes between the segments."""
    lines: list[tuple[float, float, float]]
    """Each segment's ln size and ln time at its start, and its slope. The first and the last are flat."""
    scatter_by_size: dict[Any, float]


class Predictor(Shown):
    """A `Model` of time against one size, in the unit of the times fitted.

    `fit` and `Series.fit` make one, and docs/fitting.md explains it. Each part is computed when it is first used.
    A method that takes `sizes` gives a number for a number and an array for an array, and raises `DataError` for a
    size that is not a finite number above zero.
    """

    names = ONE_SIZE

    def __init__(
        self,
        sizes: ArrayLike,
        times: ArrayLike,
        stddevs: ArrayLike | None = None,
        samples: ArrayLike | None = None,
        rerun: Rerun | None = None,
        assume: Assumptions = NOISY,
        steep_part: SteepPart | None = None,
    ) -> None:
        """The arguments are those of `fit`. Without `rerun`, a new run scatters as the samples did.

        `steep_part` is a part of the kernel that grows faster than the whole, and bends the curve past the data.
        """
        self._assume = assume
        self._sizes = column(sizes, "sizes").copy()
        self._times = column(times, "times", like=self._sizes).copy()
        points = points_from(self._sizes, self._times, stddevs, samples)
        self._rerun = rerun or Rerun.from_deviations(self._times, stddevs)
        # Pooled runs that disagree would pass for kinds of size.
        seek_kinds = not (self._rerun.apart or assume.is_exact)
        self._sized = SizedCurve(self._sizes, points, seek_kinds=seek_kinds, assume=assume, steep_part=steep_part)
        self._points, self._curve = self._sized.points, self._sized.curve
        self._last_bounds: dict[tuple[float, bool], _Bounds] = {}

    def predict(self, sizes: Sizes | None = None, **named: ArrayLike) -> Any:
        """The typical time at each size.

        Example:
            >>> model = fit([100, 200, 400, 800], [1.0, 4.0, 16.0, 64.0])
            >>> model.predict([300, 1600]).round(1).tolist()
            [9.0, 256.0]
        """
        size: Any = sizes
        if type(size) in _PLAIN_NUMBERS and not named and (segments := self._segments) and 0 < size < 1e300:
            x = math.log(size)
            start_x, start_y, slope = segments.lines[bisect_right(segments.edges, x)]
            return math.exp(start_y + slope * (x - start_x) + segments.scatter_by_size.get(size, 0.0))
        return times_from(self._sized.at(checked_sizes(sizes, named)))

    @cached_property
    def _segments(self) -> _Segments | None:
        if self._sized.has_kinds:
            return None
        x, y = self._curve.table
        slopes = [0.0, *(np.diff(y) / np.diff(x)).tolist(), 0.0]
        edges, heights = x.tolist(), y.tolist()
        lines = list(zip([edges[0], *edges], [heights[0], *heights], slopes, strict=True))
        return _Segments(edges, lines, self._sized.scatter_by_size)

    def interval(self, sizes: Sizes | None = None, level: float = 0.9, **named: ArrayLike) -> tuple[Any, Any]:
        """The bounds between which a new run at each size should fall.

        Args:
            sizes: One size, or an array of them.
            level: The probability that it does, between 0 and 1.

        Returns:
            The lower and the upper bound, in the unit of the times fitted.

        Example:
            >>> low, high = fit([100, 200, 400, 800], [1.0, 4.2, 15.8, 64.5]).interval(300)
            >>> low < 9 < high
            True
        """
        return self._interval(checked_sizes(sizes, named), level, new_run=True)

    def confidence(self, sizes: Sizes, level: float = 0.9) -> tuple[Any, Any]:
        """As `interval`, but the narrower bounds of the typical time, around which new runs scatter."""
        return self._interval(checked_sizes(sizes), level, new_run=False)

    def uncertainty(self, sizes: Sizes | None = None, level: float = 0.9, **named: ArrayLike) -> Uncertainty:
        """The parts of `interval`."""
        checked = checked_sizes(sizes, named)
        (low, high), middle = np.log(self.confidence(checked, level)), np.log(self.predict(checked))
        return self._parts_at(self._sized.x_of(checked), Band(middle - low, high - middle), level)

    def _parts_at(self, x: Floats, curve: Band, level: float) -> Uncertainty:
        among_runs = self._rerun.among_runs(self._sized.x_of(self._sizes), x, level)
        return Uncertainty(curve, among_runs, self._rerun.swing.bands(level))

    def _interval(self, sizes: Floats, level: float, new_run: bool) -> tuple[Any, Any]:
        bounds, x = self._bounds(level, new_run), self._sized.x_of(sizes)
        middle = self._curve.at(x)
        below = np.maximum(middle - np.interp(x, bounds.x, bounds.low), _LEAST_BAND)
        above = np.maximum(np.interp(x, bounds.x, bounds.high) - middle, _LEAST_BAND)
        offsets = self._sized.offsets(sizes)
        if offsets:
            middle = middle + offsets.mean
            error_of_kind = deviations(level) * offsets.deviation
            below = np.hypot(below, error_of_kind) + np.maximum(-offsets.possible, 0)
            above = np.hypot(above, error_of_kind) + np.maximum(offsets.possible, 0)
        return times_from(middle - below), times_from(middle + above)

    def _bounds(self, level: float, new_run: bool) -> _Bounds:
        """The table of an interval. The last one that was asked for is kept."""
        require_level(level)
        if (level, new_run) not in self._last_bounds:
            curve, measured = self._curve, self._curve.points.x
            in_gaps = [measured[:-1] + np.diff(measured) * place for place in _PLACES_IN_GAP]
            x = unique(np.concatenate([curve.table.x, *in_gaps]))
            parts = self._parts_at(x, band_around(curve, x, level), level)
            below, above = parts.total if new_run else parts.curve
            middle = curve.at(x)
            self._last_bounds = {(level, new_run): _Bounds(x, middle - below, middle + above)}
        return self._last_bounds[level, new_run]

    def within(
        self, time: float, level: float | None = None, *, fixed: Mapping[str, float] | None = None
    ) -> float | None:
        """The largest size that takes at most `time`.

        Where the kind of size matters, it is the limit for ordinary sizes; some larger ones of a quicker kind fit too.

        Args:
            time: The limit, in the unit of the times fitted.
            level: If given, the upper end of the interval at this level has to meet the limit.
            fixed: The values of other parameters, for code that takes any `Model`. This model has none.

        Returns:
            The size. It is None if even the smallest sizes take longer, and infinity if the time never grows that far.

        Example:
            >>> round(fit([100, 200, 400, 800], [1.0, 4.0, 16.0, 64.0]).within(100))
            1000
        """
        require_nothing_fixed(fixed)
        largest = largest_within(*self._upper_table(level), math.log(checked_limit(time)))
        if largest is None or not 1 <= largest < LARGEST_WHOLE:
            return largest
        if self._sized.padding:
            return self._sized.padding.down(largest * _ROUNDING) or None
        if self._sized.effects or self._sized.scatter_by_size:
            return self._past_slow_sizes(largest, time, level)
        return largest

    def _past_slow_sizes(self, largest: float, time: float, level: float | None) -> float:
        """The limit for ordinary sizes, lowered if the whole sizes just below it are slower than the curve."""
        start = math.floor(largest)
        descending = np.arange(start, max(start - _WHOLE_SIZES_TRIED, 0), -1, dtype=float)
        times = self.predict(descending) if level is None else self.interval(descending, level)[1]
        fits = times <= time * _ROUNDING
        if fits[0] or not fits.any():
            return largest
        return float(descending[fits.argmax()])

    def at_least(
        self, time: float, level: float | None = None, *, fixed: Mapping[str, float] | None = None
    ) -> float | None:
        """As `within`, for a curve that `falls`: the smallest size that takes at most `time`, or None if none does."""
        require_nothing_fixed(fixed)
        return smallest_within(*self._upper_table(level), math.log(checked_limit(time)))

    def _upper_table(self, level: float | None) -> CurveTable:
        """What a time limit applies to: the prediction, or with a level, the interval's upper end."""
        if level is None:
            return self._curve.table
        bounds = self._bounds(level, new_run=True)
        return CurveTable(bounds.x, bounds.high)

    def extrapolates(self, sizes: Sizes | None = None, **named: ArrayLike) -> Any:
        """Whether each size lies outside the measured range."""
        checked = checked_sizes(sizes, named)
        smallest, largest = self.size_range
        outside = (checked < smallest) | (checked > largest)
        return outside if outside.ndim else bool(outside)

    @property
    def measured(self) -> tuple[Floats, Floats]:
        """The sizes and times that it was fitted to."""
        return self._sizes.copy(), self._times.copy()

    @property
    def size_range(self) -> tuple[float, float]:
        """The smallest and the largest size measured."""
        return float(self._sizes.min()), float(self._sizes.max())

    @property
    def falls(self) -> bool:
        """Whether larger sizes take less time, as when the size counts the workers."""
        x = self._points.x
        first, last, far = self._curve.at(np.array([x[0], x[-1], x[-1] + _FAR]))
        return bool(far <= last + tuning.Advice.FALL < first)

    @property
    def shape(self) -> str:
        """How it goes on past the data: `power`, `flat`, `logarithmic`, `falling`, `exponential` or `factorial`."""
        return self._curve.extrapolation.shape

    @property
    def law(self) -> str:
        """The law that predictions past the data follow most closely, such as `n log n`, without its constant."""
        return self._curve.extrapolation.law.name

    @property
    def work_law(self) -> str:
        """As `law`, without what caches and the like add to a whole power at the largest sizes."""
        law = self._curve.extrapolation.law
        whole = law.shape == "power" and law.is_local and whole_exponent(self._curve, law.terms[0].power)
        return power_name(whole) if whole else law.name

    @cached_property
    def kinds(self) -> Kinds | None:
        """The kind of size that the time depends on, if the data shows one."""
        padding, effects = self._sized.padding, self._sized.effects
        if padding:
            return Kinds(f"each size takes as long as {padding}", None)
        if effects:
            (at_largest,) = effects.full_effect(self._sizes.max(keepdims=True))
            return Kinds(str(effects.likeliest_kind), math.exp(at_largest))
        return None

    def other_kind(self, sizes: Floats) -> Floats | None:
        """For pictures: the times that these sizes would take if they were of the kind that differs."""
        effects = self._sized.effects
        return times_from(self._curve.at(np.log(sizes)) + effects.full_effect(sizes)) if effects else None

    def better_size(self, size: float) -> BetterSize | None:
        """A size close to this one that is clearly quicker through its kind, and by what factor."""
        checked = float(numbers(size, "size"))
        # The larger sizes that are tried have to be exact too.
        if not checked.is_integer() or checked >= LARGEST_WHOLE / 2:
            return None
        return self._sized.better_size(int(checked))

    @cached_property
    def power(self) -> PowerFit:
        """alpha · size^beta for the same measurements."""
        return fit_power(self._sizes, self._times)

    @cached_property
    def offset_power(self) -> OffsetPowerFit:
        """a · size^b + c for the same measurements. With only two sizes this raises `InvalidFitError`."""
        return fit_offset_power(self._sizes, self._times)

    @cached_property
    def _held_out_misses(self) -> Floats:
        """ln(predicted / measured) at each inner point, by a fit without it. Neighbours are never left out together."""
        points = self._points
        count = len(points.x)
        predicted = np.full(count, np.nan)
        for fold in range(min(_FOLDS, count - 2)):
            hidden = np.arange(1 + fold, count - 1, _FOLDS)
            predicted[hidden] = Curve(points.without(hidden), self._assume).at(points.x[hidden])
        misses: Floats = predicted - points.y
        return misses[1:-1]

    def held_out(self, sizes: Sizes) -> Floats:
        """For measured sizes, what a fit without each predicts; NaN at the two ends, which it would extrapolate."""
        checked = checked_sizes(sizes)
        points, effects, x = self._points, self._sized.effects, self._sized.x_of(checked)
        if len(points.x) < 3:
            return np.full(x.shape, np.nan)
        shift = np.interp(x, points.x[1:-1], self._held_out_misses)
        if effects:
            shift = shift + effects.at(checked.ravel()).mean.reshape(x.shape)
        times = np.exp(np.minimum(np.interp(x, points.x, points.y) + shift, LOG_LIMIT))
        is_inner = (x > points.x[0] + SAME_SIZE) & (x < points.x[-1] - SAME_SIZE)
        return np.where(is_inner, times, np.nan)

    @cached_property
    def cv_error(self) -> float | None:
        """The mean relative error at inner sizes when the predictor is fitted without them. None for two sizes."""
        misses = np.abs(self._held_out_misses)
        if not len(misses):
            return None
        # Where single measurements were gathered into bins, a new one scatters around its bin too.
        around_bin = _MEAN_OVER_DEVIATION * self._points.scatter if self._points.binned else 0.0
        return math.expm1(min(math.hypot(misses.mean(), around_bin), LOG_LIMIT))

    @cached_property
    def growth(self) -> Growth:
        """The exponent of the size at the largest sizes, and its uncertainty."""
        return growth_of(self._curve)

    @cached_property
    def regimes(self) -> tuple[Regime, ...]:
        """Where the cost of a byte or a flop steps up or down, in order of size."""
        return () if self._assume.is_exact else regimes_of(self._curve.points)

    @cached_property
    def warnings(self) -> tuple[Note, ...]:
        """The outliers that were left out, and what else to know before trusting a prediction."""
        return cautions_about(self._curve)

    def as_data(self, level: float) -> dict[str, Any]:
        """All that predictions and their intervals at a level rest on, as an exported predictor holds it."""
        x, low, high = self._bounds(level, new_run=True)
        table = {"x": x, "y": self._curve.at(x), "low": low, "high": high}
        curve = {name: values.tolist() for name, values in table.items()}
        curve |= {"deviations": deviations(level), **self._sized.as_data()}
        return {"ranges": [list(self.size_range)], "swing": [0.0, 0.0], "neighbours": None, "curve": curve}

    def __repr__(self) -> str:
        low, high = self.size_range
        return f"<Predictor of {len(self._points.x)} sizes from {low:g} to {high:g}: {self.growth}>"


@overload
def fit(sizes: Mapping[str, ArrayLike], times: ArrayLike) -> "TermModel": ...
@overload
def fit(
    sizes: ArrayLike, times: ArrayLike, *, stddevs: ArrayLike | None = None, samples: ArrayLike | None = None
) -> Predictor: ...
def fit(
    sizes: ArrayLike | Mapping[str, ArrayLike],
    times: ArrayLike,
    *,
    stddevs: ArrayLike | None = None,
    samples: ArrayLike | None = None,
) -> "Predictor | TermModel":
    """Fit the best predictor of time from size, or from several parameters.

    Where each time summarises several samples, pass `stddevs` and `samples`: well-measured points then count for more,
    and the intervals are those of one new sample.

    Args:
        sizes: The size of each measurement. They may come in any order, and repeated. For several parameters it is
            a mapping from each one's name to its values.
        times: The time of each, in any one unit.
        stddevs: The standard deviation of each one's samples, in that unit; NaN where it is unknown.
        samples: How many samples each had; NaN where that is unknown.

    Returns:
        A `Predictor`, or for a mapping a `TermModel`. It answers in the unit of `times`.

    Raises:
        DataError: A size or time is not a finite number above zero, or the lists differ in length.
        InvalidFitError: There are fewer than two different sizes.

    Example:
        >>> model = fit([100, 200, 400, 800], [0.001, 0.004, 0.016, 0.064])
        >>> round(model.predict(1600), 3), str(model.growth)
        (0.256, 'grows like size^2.00 ± 0.01')
        >>> fit({"m": [1, 2, 4, 8, 3], "n": [4, 1, 8, 2, 3]}, [4, 2, 32, 16, 9]).formula()
        '1*m*n'
    """
    if not isinstance(sizes, Mapping):
        return Predictor(sizes, times, stddevs, samples)
    if stddevs is not None or samples is not None:
        raise DataError("stddevs and samples are for one size. With several parameters, pass each sample as a point.")
    from perfmodels.fitting.surface import fit_surface

    return fit_surface(sizes, times)
