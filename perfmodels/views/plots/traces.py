"""What a plot draws for each series, as plain arrays. The report's charts use them too."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from perfmodels.common.text import listed, quoted
from perfmodels.errors import DataError
from perfmodels.fitting import LEVEL, Formula, Model
from perfmodels.fitting.kinds import JUST_OFF
from perfmodels.measurements.entries import Entries, Floats
from perfmodels.measurements.series import Series
from perfmodels.measurements.stored import COPY_SIZES
from perfmodels.prediction.analysis import Analysis, Invalid
from perfmodels.views.plots.rates import AS_MEASURED, GIGA, ToShown, converter

OTHER_KIND = "kind"  # as a line's model: the predictor's curve for a special kind of size, such as the odd ones

_STEPS = 200  # of a model's line over the measured range
_EXTRAPOLATED_STEPS = 40
_MOST_SPREADS = 2000  # more bars than this are one blot, and decoding their samples is slow
_SPREAD_QUANTILES = [0.16, 0.84]  # one standard deviation either way, if the samples are normal


class Range(NamedTuple):
    """The lower and the upper end at each x."""

    low: Floats
    high: Floats


@dataclass(frozen=True)
class Line:
    """The curve of one model."""

    model: str
    """A value of `--model`, or `OTHER_KIND`."""
    x: Floats
    y: Floats
    measured: NDArray[np.bool_]
    """Where it lies within the measured range."""
    band: Range | None = None
    """The prediction interval, if the model has one."""


@dataclass(frozen=True)
class Trace:
    """The measured points of one series, and the lines of its models."""

    analysis: Analysis
    x: Floats
    y: Floats
    spread: Range
    lines: list[Line] = field(default_factory=list)
    residuals: Floats | None = None
    """At each point, the measured y over the y of the first model."""
    held: Mapping[str, float] = field(default_factory=dict)
    """The values at which the series' other parameters are held."""
    formula_only: bool = False
    """Whether the source kept a formula and no samples."""


def drawable(analysis: Analysis) -> bool:
    """Whether a series has a usable entry, or else a stored formula in its size."""
    if analysis.series.usable.any():
        return True
    stored = analysis.stored()
    return not isinstance(stored, Invalid) and stored.names == ["size"]


def dots(analysis: Analysis) -> Trace:
    """A series as points without a line. `x` is what a `TermModel` predicts for each, or else NaN."""
    series, model = analysis.series, analysis.surface
    rows = np.flatnonzero(series.usable)
    entries = series.entries.take(rows)
    times = entries.column("time")
    if model is None:
        return Trace(analysis, np.full(len(rows), np.nan), times, _spread(entries))
    predicted = model.predict({name: values[rows] for name, values in series.axes.items()})
    return Trace(analysis, predicted, times, _spread(entries), residuals=times / predicted)


def along(
    analysis: Analysis,
    axis: str,
    *,
    at: Mapping[str, float] | None = None,
    models: Sequence[str] = ("best",),
    extend: float = 1,
    show: str = AS_MEASURED,
) -> Trace:
    """A series along one axis. The keywords are those of `PlotOptions`."""
    series = analysis.series
    if not series.usable.any():
        return _formula_only(analysis, show)
    _check_axes(analysis, axis, at or {})
    held, rows = _slice(series, axis, at or {})
    entries = series.entries.take(rows)
    x = series.axes[axis][rows]
    to_shown = converter(analysis, x, entries, show)
    y = to_shown(x, entries.column("time"))

    measured_values = series.axes[axis][series.usable]
    if axis == "size" and series.goal:
        extend = max(extend, series.goal / measured_values.max())
    steps = _steps(measured_values.min(), measured_values.max(), extend, x)
    sweep = _Sweep(analysis, axis, held, steps, steps <= measured_values.max(), to_shown)
    lines: list[Line] = []
    residuals = None
    for name in models:
        model = analysis.chosen(name)
        if isinstance(model, Invalid) or (name == "stored" and set(model.names) != {axis, *held}):
            continue
        lines += sweep.best_lines(model) if name == "best" else [sweep.line(name, model)]
        if residuals is None:
            residuals = y / sweep.expected(model, x)
    return Trace(analysis, x, y, _shown_range(to_shown, x, *_spread(entries)), lines, residuals, held)


def _check_axes(analysis: Analysis, axis: str, at: Mapping[str, float]) -> None:
    series = analysis.series
    unknown = {axis, *at} - series.axes.keys()
    if unknown:
        raise DataError(f"{quoted(min(unknown))} is not a parameter of {analysis.name}. It has: {listed(series.axes)}.")
    if axis in at:
        raise DataError(f"The picture runs along {series.axis_name(axis)}, so --at cannot hold it. Drop that --at.")


def _slice(series: Series, axis: str, at: Mapping[str, float]) -> tuple[dict[str, float], NDArray[np.intp]]:
    """The value at which each other parameter is held, and the rows of the entries there, sorted along `axis`.

    A parameter that `at` does not name is held where the most entries are.
    """
    held = dict(at)
    in_slice = series.usable
    for name, value in at.items():
        in_slice &= series.axes[name] == value
    for name, values in series.axes.items():
        if name == axis or name in held:
            continue
        candidates = in_slice if in_slice.any() else series.usable
        held[name] = _most_common(values[candidates])
        in_slice &= values == held[name]
    rows = np.flatnonzero(in_slice)
    return held, rows[series.axes[axis][rows].argsort()]


def _most_common(values: Floats) -> float:
    """The value that occurs most often. Of several, it is the largest."""
    distinct, counts = np.unique(values, return_counts=True)
    return float(distinct[counts == counts.max()].max())


def _steps(first: float, last: float, extend: float, measured: Floats) -> Floats:
    """The x values at which models are evaluated, from `first` to `extend` times `last`."""
    inside = np.geomspace(first, last, _STEPS)
    corners = measured[:: len(measured) // _STEPS + 1]  # so that a line bends exactly at the measured points
    beyond = np.geomspace(last, last * extend, _EXTRAPOLATED_STEPS)
    return np.unique(np.concatenate([inside, corners, beyond]).clip(first, last * extend))


@dataclass(frozen=True)
class _Sweep:
    """Evaluates a series' models along one axis, with the other parameters held."""

    analysis: Analysis
    axis: str
    held: Mapping[str, float]
    steps: Floats
    measured: NDArray[np.bool_]
    to_shown: ToShown

    def line(self, name: str, formula: Formula) -> Line:
        y = self.to_shown(self.steps, formula.predict(self._point(formula, self.steps)))
        return Line(name, self.steps, y, self.measured)

    def best_lines(self, model: Model) -> list[Line]:
        """With the interval, and with a second line if some kind of size behaves differently."""
        curve = self.analysis.curve
        # Just off the whole numbers, a curve gives the times of ordinary sizes, without the spikes of special ones.
        x = self.steps * JUST_OFF if curve else self.steps
        point = self._point(model, x)
        band = _shown_range(self.to_shown, self.steps, *model.interval(point, LEVEL))
        measured = self.measured if curve else ~model.extrapolates(point)
        lines = [Line("best", self.steps, self.to_shown(self.steps, model.predict(point)), measured, band)]
        if curve and (other_kind := curve.other_kind(x)) is not None:
            lines.append(Line(OTHER_KIND, self.steps, self.to_shown(self.steps, other_kind), measured))
        return lines

    def expected(self, model: Formula, x: Floats) -> Floats:
        """The y values with which the measured points at `x` are compared."""
        if (curve := self.analysis.curve) and model is curve:
            # It runs through its own points, so only its prediction without each point tells how good it is.
            return self.to_shown(x, curve.held_out(x))
        return self.to_shown(x, model.predict(self._point(model, x)))

    def _point(self, model: Formula, x: Floats) -> dict[str, Any]:
        point = {**self.held, self.axis: x}
        return {name: point[name] for name in model.names}


def _spread(entries: Entries) -> Range:
    """Each entry's error bar: the middle two thirds of its samples, or else one standard deviation either way."""
    times = entries.column("time")
    if len(entries) > _MOST_SPREADS:
        return Range(times, times)
    deviation = np.nan_to_num(entries.column("stddev"))
    low = np.maximum(times - deviation, times / 10)
    high = times + deviation
    if entries.packed:
        for row, entry in enumerate(entries):
            samples = entry.raw
            if samples is not None and len(samples):
                low[row], high[row] = np.quantile(samples["time"], _SPREAD_QUANTILES)
    # A bar always includes its point, and stays above zero for the sake of the logarithmic axis.
    return Range(np.clip(low, times / 1000, times), np.maximum(high, times))


def _shown_range(to_shown: ToShown, x: Floats, low: Floats, high: Floats) -> Range:
    """A range of amounts as y values. Its ends swap for a rate, which is highest where the time is lowest."""
    one, other = to_shown(x, low), to_shown(x, high)
    return Range(np.minimum(one, other), np.maximum(one, other))


def _formula_only(analysis: Analysis, show: str) -> Trace:
    """The trace of a source that kept a formula and no samples: a line, and no points."""
    stored = analysis.stored()
    assert not isinstance(stored, Invalid)
    smallest, largest = stored.size_range or COPY_SIZES
    sizes = np.geomspace(max(smallest, 1), largest, _STEPS)
    times = stored.predict({"size": sizes})
    if show == AS_MEASURED:
        y = times
    elif show == "bandwidth" and stored.transfer:
        y = sizes / times / GIGA  # the size of a transfer is the bytes that it moves
    else:
        raise DataError(f"{quoted(analysis.symbol)} on {analysis.name} has no samples, so no rate. Use --show time.")
    line = Line("stored", sizes, y, measured=np.full(len(sizes), True))
    empty = np.empty(0)
    return Trace(analysis, empty, empty, Range(empty, empty), [line], formula_only=True)
