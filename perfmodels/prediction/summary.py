"""The few answers that sum up a series: its time and memory at some sizes that people would ask about."""

import contextlib
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from perfmodels.common.notes import Note
from perfmodels.common.units import LARGEST_SIZE
from perfmodels.errors import DataError
from perfmodels.fitting import LEVEL, TermModel
from perfmodels.fitting.laws import EXPLOSIVE
from perfmodels.fitting.numerics import unique
from perfmodels.measurements.entries import evenly
from perfmodels.measurements.history import History
from perfmodels.measurements.metrics import MEMORY
from perfmodels.measurements.series import Series
from perfmodels.prediction.analysis import Analysis, Invalid
from perfmodels.prediction.at_point import identity, predict_at
from perfmodels.prediction.relevance import changes_answer
from perfmodels.prediction.results import Point, Prediction

_ROWS = 3  # within the measured range
_DECIMAL_STEPS = (1, 2, 5)
_BEYOND = 2  # the extrapolated row is at least so many times the largest measured size
_TOO_FEW_SAMPLES = ("noisy", "one-round", "imprecise")


class Memory(NamedTuple):
    """In bytes. Only an extrapolated amount has its interval."""

    amount: float | None
    low: float | None = None
    high: float | None = None


class Summary(NamedTuple):
    rows: list[Prediction]
    """Without a model they are measurements, and have no interval."""
    memory: list[Memory]
    """For each row."""
    warnings: list[Note]
    """Those that change these answers."""


def summarise(history: History, analysis: Analysis) -> Summary:
    series = analysis.series
    if isinstance(analysis.model, Invalid):
        rows = _measured(analysis)
    else:
        rows = [predict_at(analysis, point, LEVEL, "best") for point in _points(analysis)]
    points = [row.point for row in rows] or None
    warnings = [note for note in analysis.warnings if changes_answer(note, series, points)]
    # Too little time for a noisy machine shows in several ways, and one of them says enough.
    repeats = [note for note in warnings if note.kind in _TOO_FEW_SAMPLES][1:]
    warnings = [note for note in warnings if note not in repeats]
    return Summary(rows, _memory(history, analysis, rows), warnings)


def exponents(series: Series, model: TermModel) -> dict[str, float]:
    """How steeply the time depends on each parameter, over the last doubling before its dearest measured point."""
    _, point = max(_some_entries(series), key=lambda entry: series.times[entry[0]])
    time = model.predict(point)
    return {name: math.log2(time / model.predict({**point, name: point[name] / 2})) for name in series.varying}


def aim_of(series: Series) -> int | None:
    """The size on which its calibration spent the budget, if there was one."""
    aim = series.runs[-1].settings.get("aim") if series.runs else None
    return aim if isinstance(aim, int) and 0 < aim <= LARGEST_SIZE else None


def _measured(analysis: Analysis) -> list[Prediction]:
    series = analysis.series
    return [
        Prediction(**identity(analysis, point), time=float(series.times[row]), low=None, high=None, extrapolated=False)
        for row, point in _some_entries(series)
    ]


def _some_entries(series: Series) -> list[tuple[int, Point]]:
    """The cheapest, a middle one and the dearest."""
    usable = np.flatnonzero(series.usable)
    by_cost = usable[np.argsort(series.times[usable], kind="stable")]
    rows = sorted(by_cost[evenly(len(by_cost), _ROWS)].tolist())
    return [(row, {axis: float(values[row]) for axis, values in series.axes.items()}) for row in rows]


def _points(analysis: Analysis) -> list[Point]:
    series, model = analysis.series, analysis.curve
    if model is None:
        return [point for _, point in _some_entries(series)]
    smallest, largest = model.size_range
    # Bytes and workers come in powers of two.
    ladder = _round_sizes(smallest, 10 * largest, binary=series.size_unit == "bytes" or model.falls)
    inside = [size for size in ladder if size <= largest]
    if len(inside) < _ROWS or model.shape in EXPLOSIVE:
        inside = unique(model.measured[0]).tolist()
    decades = [size for size in inside if math.log10(size).is_integer()]
    # The larger sizes are where the time goes.
    upper = decades[-_ROWS:] if len(decades) >= _ROWS else inside[min(len(inside) // 2, max(len(inside) - _ROWS, 0)) :]
    sizes = {upper[index] for index in evenly(len(upper), _ROWS)}
    if goals := set(filter(None, (aim_of(series), series.goal))):
        sizes |= goals
    elif model.shape not in EXPLOSIVE:  # there a size that is twice as large is out of anyone's reach
        sizes.update([size for size in ladder if size >= _BEYOND * largest][:1])
    return [{"size": size} for size in sorted(sizes)]


def _round_sizes(smallest: float, largest: float, binary: bool) -> list[float]:
    base, steps = (2, (1,)) if binary else (10, _DECIMAL_STEPS)
    powers = range(math.floor(math.log(smallest, base)), math.ceil(math.log(largest, base)) + 1)
    sizes = (step * float(base) ** power for power in powers for step in steps)
    return [size for size in sizes if smallest <= size <= largest]


def _memory(history: History, analysis: Analysis, rows: Sequence[Prediction]) -> list[Memory]:
    memory = history.beside(analysis.series, MEMORY.name)
    if memory is None or analysis.series.metric == MEMORY.name:
        return [Memory(None)] * len(rows)
    # Only the fit, since its errors would take as long as all the rest of a display.
    with contextlib.suppress(DataError):  # it was measured at too few points
        model = memory.fit()
        intervals = [model.interval(row.point, LEVEL) if model.extrapolates(row.point) else () for row in rows]
        return [Memory(model.predict(row.point), *ends) for row, ends in zip(rows, intervals, strict=True)]
    measured = {(entry.size, *entry.params.items()): entry.time for entry in memory.entries}
    return [Memory(measured.get((row.size, *row.params.items()))) for row in rows]
