"""What a plot draws for each series, as plain arrays."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from perfmodels.common.text import listed, quoted
from perfmodels.common.units import format_size
from perfmodels.errors import DataError
from perfmodels.fitting import LEVEL, Predictor, TermModel
from perfmodels.model.entries import Entries, Floats
from perfmodels.model.stored import COPY_SIZES, StoredModel
from perfmodels.prediction.analysis import Analysis, Invalid

WORK = {"flops": "flops", "bandwidth": "moved_bytes"}
_MOST_SPREADS = 2000  # more bars than this are one blot, and decoding their samples is slow


@dataclass(frozen=True)
class Line:
    model: str
    x: Floats
    y: Floats
    measured: NDArray[np.bool_]
    """Where it lies within the measured range."""
    band: tuple[Floats, Floats] | None
    alone: bool = False
    """Its series has no points."""


@dataclass(frozen=True)
class Trace:
    analysis: Analysis
    x: Floats
    y: Floats
    spread: tuple[Floats, Floats]
    lines: list[Line] = field(default_factory=list)
    residuals: Floats | None = None
    """Of what is shown: measured / modelled."""
    note: str = ""


def spread_of(entries: Entries) -> tuple[Floats, Floats]:
    """The middle two thirds of the raw times, or else the time and one deviation either way."""
    times, deviation = entries.column("time"), np.nan_to_num(entries.column("stddev"))
    low, high = np.maximum(times - deviation, times / 10), times + deviation
    if len(entries) > _MOST_SPREADS:
        return times, times
    for row, entry in enumerate(entries if entries.packed else ()):
        if (raw := entry.raw) is not None and len(raw):
            low[row], high[row] = np.quantile(raw["time"], [0.16, 0.84])
    return np.clip(low, times / 1000, times), np.maximum(high, times)


def dots(analysis: Analysis) -> Trace:
    """For a series with no size, and for predicted against measured, where `x` is the prediction."""
    series, model = analysis.series, analysis.model
    rows = np.flatnonzero(series.usable)
    entries = series.entries.take(rows)
    times = entries.column("time")
    if not isinstance(model, TermModel):
        return Trace(analysis, np.full(len(rows), np.nan), times, spread_of(entries))
    predicted = model.predict({name: values[rows] for name, values in series.axes.items()})
    return Trace(analysis, predicted, times, spread_of(entries), residuals=times / predicted)


def along(
    analysis: Analysis, axis: str, fixed: Mapping[str, float], models: Sequence[str], extend: float, show: str
) -> Trace:
    """A series along one axis, with its other parameters held at `fixed` or at their best-measured values."""
    series = analysis.series
    if not series.usable.any():
        return _stored_alone(analysis, show)
    if unknown := {axis, *fixed} - series.axes.keys():
        raise DataError(f"{quoted(min(unknown))} is not a parameter of {analysis.name}. It has: {listed(series.axes)}.")
    if axis in fixed:
        raise DataError(f"The picture runs along {series.axis_name(axis)}, so --at cannot hold it. Drop that --at.")
    held, chosen = dict(fixed), series.usable
    for name, value in held.items():
        chosen &= series.axes[name] == value
    for name in [name for name in series.axes if name != axis and name not in held]:
        values, counts = np.unique(series.axes[name][chosen if chosen.any() else series.usable], return_counts=True)
        held[name] = float(values[::-1][counts[::-1].argmax()])
        chosen &= series.axes[name] == held[name]
    rows = np.flatnonzero(chosen)
    rows = rows[series.axes[axis][rows].argsort()]
    entries, x = series.entries.take(rows), series.axes[axis][rows]
    times, known = entries.column("time"), series.axes[axis][series.usable]
    first, last = known.min(), known.max()
    # The measured sizes are among the steps so that the line has its corners there.
    steps = np.array(
        [*np.geomspace(first, last, 200), *x[:: len(x) // 200 + 1], *np.geomspace(last, last * extend, 40)]
    )
    steps = np.unique(steps.clip(first, last * extend))
    convert = _converter(analysis, x, entries, show)
    lines, residuals = [], None
    for which in models:
        model = analysis.chosen(which)
        if isinstance(model, Invalid):
            continue
        if isinstance(model, StoredModel):
            if set(model.names) == {axis, *held}:
                curve = convert(steps, model.predict({**held, axis: steps}))
                lines.append(Line(which, steps, curve, steps <= last, None))
                expected = convert(x, model.predict({**held, axis: x}))
                residuals = convert(x, times) / expected if residuals is None else residuals
            continue
        at: Any = {**held, axis: steps} if isinstance(model, TermModel) else steps
        if isinstance(model, Predictor):
            at = _of_no_kind(steps)
        band = None
        if isinstance(model, Predictor | TermModel):
            band = _ordered(*(convert(steps, end) for end in model.interval(at, LEVEL)))
        inside = ~model.extrapolates(at) if isinstance(model, TermModel) else steps <= last
        lines.append(Line(which, steps, convert(steps, model.predict(at)), inside, band))
        if isinstance(model, Predictor) and (other := model.other_kind(at)) is not None:
            lines.append(Line("kind", steps, convert(steps, other), inside, None))
        if residuals is None:
            residuals = convert(x, times) / convert(x, _expected(model, {**held, axis: x}, axis))
    note = ", ".join(f"{name} = {format_size(value)}" for name, value in held.items())
    spread = _ordered(*(convert(x, end) for end in spread_of(entries)))
    return Trace(analysis, x, convert(x, times), spread, lines, residuals, note)


def _of_no_kind(sizes: Floats) -> Floats:
    """Just off the whole numbers, where the predictor gives its curve for ordinary sizes without their own spikes."""
    return sizes * (1 - 1e-12)


def drawable(analysis: Analysis) -> bool:
    stored = analysis.stored()
    return bool(analysis.series.usable.any()) or (not isinstance(stored, Invalid) and stored.names == ["size"])


def _stored_alone(analysis: Analysis, show: str) -> Trace:
    """For a source that kept a formula and no samples."""
    stored, none = analysis.stored(), np.empty(0)
    assert not isinstance(stored, Invalid)
    low, high = stored.size_range or COPY_SIZES
    steps = np.geomspace(max(low, 1), high, 200)
    times = stored.predict({"size": steps})
    if show != "time" and not (stored.transfer and show == "bandwidth"):
        raise DataError(f"{quoted(analysis.symbol)} on {analysis.name} has no samples, so no rate. Use --show time.")
    line = Line(
        "stored", steps, times if show == "time" else steps / times / 1e9, np.full(len(steps), True), None, True
    )
    return Trace(analysis, none, none, (none, none), [line])


def _expected(model: Any, point: Mapping[str, Any], axis: str) -> Floats:
    # The predictor runs through its own points, so only its misses at points that it has not seen mean anything.
    if isinstance(model, Predictor):
        return model.held_out(point[axis])
    expected: Floats = model.predict(point if isinstance(model, TermModel) else point[axis])
    return expected


def _ordered(one: Floats, other: Floats) -> tuple[Floats, Floats]:
    return np.minimum(one, other), np.maximum(one, other)


def _converter(analysis: Analysis, x: Floats, entries: Entries, show: str) -> Callable[[Floats, Floats], Floats]:
    """From times at some sizes to what is shown."""
    if show == "time":
        return lambda _, times: times
    work = entries.column(WORK[show])
    if not (work > 0).any():
        raise DataError(
            f"{quoted(analysis.symbol)} on {analysis.name} has no {WORK[show]} here, so its rate is unknown. "
            f"Use --show time, or declare @kernel({WORK[show]}=...) and calibrate again."
        )
    log_x, log_work = np.log(x[work > 0]), np.log(work[work > 0])
    # Work is known only where it was measured; past the last size it goes on as the same power.
    slope = (log_work[-1] - log_work[-2]) / (log_x[-1] - log_x[-2]) if len(log_x) > 1 and log_x[-1] > log_x[-2] else 0

    def rate(sizes: Floats, times: Floats) -> Floats:
        at = np.log(sizes)
        logs = np.interp(at, log_x, log_work, left=np.nan) + slope * np.maximum(at - log_x[-1], 0)
        rates: Floats = np.exp(logs) / times / 1e9
        return rates

    return rate
