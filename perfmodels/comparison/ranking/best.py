"""Tuning: the best value of one parameter at each value of the others."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from perfmodels.common.notebook import Shown
from perfmodels.common.notes import Note
from perfmodels.common.text import listed, quoted
from perfmodels.comparison.curves import NOT_MEASURED, Mask, comparable
from perfmodels.comparison.ranking.candidates import Candidate, Estimates, Points, count_of, held_columns, values_of
from perfmodels.comparison.ranking.caveats import caveats_about_measuring
from perfmodels.comparison.ranking.rank import held_axes
from perfmodels.comparison.ranking.table import table_points
from perfmodels.comparison.ranking.ties import unbeaten_at
from perfmodels.errors import DataError
from perfmodels.measurements.entries import plain
from perfmodels.measurements.history import History
from perfmodels.measurements.origin import origin
from perfmodels.measurements.series import Series

Value = float | str

_MOST_VALUES = 200


@dataclass(frozen=True, kw_only=True)
class Setting:
    """The best value at one point."""

    series: str
    size: float | None
    params: Mapping[str, float]
    """The others."""
    value: Value
    time: float
    tied: tuple[Value, ...]
    """The values that the data cannot tell from it."""
    gain: float
    """The slowest value's time over this one's."""
    origin: str
    """`measured`, `interpolated` or `extrapolated`."""
    times: Sequence[tuple[Value, float]]
    """Each value with its time there."""


@dataclass(frozen=True, kw_only=True)
class Best(Shown):
    """The best value of `parameter` at each measured point. `perfmodels.compare(best=...)` gives one."""

    symbol: str
    host: str
    origin: str = field(default="", kw_only=True)
    """For a title: "on host node7", or the files of an import."""
    parameter: str
    metric: str
    size_unit: str | None
    best: tuple[Setting, ...]
    notes: tuple[Note, ...]


class _Options(NamedTuple):
    """The values of the parameter, and for each the candidate and the points that give its times."""

    values: Sequence[Value]
    candidates: Sequence[Candidate]
    points: Sequence[Points]


def best_values(history: History, parameter: str, at: Mapping[str, float] | None = None) -> Best:
    """Find them for each architecture and variant. `parameter` is numeric, a text parameter, or "implementation"."""
    groups: dict[str, list[Candidate]] = {}
    for series in filter(None, map(comparable, history.series)):
        if parameter in series.variant or series.axis_key(parameter) in series.varying:
            groups.setdefault(_name_without(history, series, parameter), []).append(
                Candidate(history.name_of(series), series)
            )
    settings: list[Setting] = []
    for name, candidates in groups.items():
        settings += _settings(name, candidates, parameter, at or {})
    if not settings:
        known = [
            name for series in history.series for name in (*map(series.axis_name, series.varying), *series.variant)
        ]
        raise DataError(
            f"{quoted(history.symbol)} was not measured at several values of {quoted(parameter)}. "
            f"Its parameters are: {listed(dict.fromkeys(known)) or 'none'}. Calibrate it with --param NAME=A,B."
        )
    candidates = [candidate for group in groups.values() for candidate in group]
    is_modelled = any(setting.origin != "measured" for setting in settings)
    notes = [note.about(one.name) for one in candidates if is_modelled and one.model for note in one.model.warnings]
    notes += caveats_about_measuring(candidates)
    first = candidates[0].series
    return Best(
        symbol=history.symbol,
        origin=origin(history),
        host=history.host,
        parameter=parameter,
        metric=first.metric,
        size_unit=first.size_name or first.size_unit,
        best=tuple(settings),
        notes=tuple(notes),
    )


def _name_without(history: History, series: Series, parameter: str) -> str:
    def varies(key: str) -> bool:
        return len({other.variant.get(key) for other in history.series}) > 1

    words = [word for key, word in series.variant.items() if key != parameter and varies(key)]
    if len({tuple(other.axes) for other in history.series}) > 1:
        words.append(" ".join(series.axes))
    return f"{series.arch} ({', '.join(words)})" if words else series.arch


def _options(candidates: Sequence[Candidate], parameter: str, at: Mapping[str, float]) -> _Options:
    first = candidates[0].series
    held, axis = held_axes(candidates, at), first.axis_key(parameter)
    if axis in held:
        raise DataError(f"--best chooses {parameter}, so --at cannot hold it. Drop that --at.")
    points = table_points(candidates, [name for name in first.axes if name not in (*held, axis)], held)
    if parameter in first.variant:
        values = [candidate.series.variant[parameter].removeprefix(f"{parameter}=") for candidate in candidates]
        return _Options(values, candidates, [points] * len(values))
    numbers = [plain(value) for value in np.unique(first.axes[axis])]
    if len(numbers) > _MOST_VALUES:
        raise DataError(f"{parameter} has {len(numbers):,} values, and --best compares up to {_MOST_VALUES}.")
    each = [{**points, **held_columns({axis: number}, count_of(points))} for number in numbers]
    return _Options(numbers, [candidates[0]] * len(numbers), each)


def _settings(name: str, candidates: Sequence[Candidate], parameter: str, at: Mapping[str, float]) -> list[Setting]:
    options = _options(candidates, parameter, at)
    pairs = list(zip(options.candidates, options.points, strict=True))
    values = Estimates(*np.concatenate([values_of([candidate], points) for candidate, points in pairs], axis=1))
    measured = np.array([candidate.rows(points) != NOT_MEASURED for candidate, points in pairs])
    outside = np.array([candidate.outside(points) for candidate, points in pairs])
    is_unbeaten = unbeaten_at(options.candidates, values)
    chosen_axis = candidates[0].series.axis_key(parameter)
    settings = []
    for column in np.flatnonzero(np.isfinite(values.time).sum(axis=0) > 1).tolist():
        times = values.time[:, column]
        eligible = _eligible(np.isfinite(times), outside[:, column])
        winner = int(np.where(eligible, times, np.inf).argmin())
        params = {axis: plain(along[column]) for axis, along in options.points[0].items() if axis != chosen_axis}
        origin = "extrapolated" if outside[winner, column] else "interpolated"
        setting = Setting(
            series=name,
            size=params.pop("size", None),
            params=params,
            value=options.values[winner],
            time=float(times[winner]),
            tied=tuple(options.values[row] for row in np.flatnonzero(is_unbeaten[:, column]).tolist() if row != winner),
            gain=float(times[eligible].max() / times[winner]),
            origin="measured" if measured[winner, column] else origin,
            times=[(options.values[row], float(times[row])) for row in np.flatnonzero(np.isfinite(times)).tolist()],
        )
        settings.append(setting)
    return settings


def _eligible(has_time: Mask, is_outside: Mask) -> Mask:
    """A value whose time is only extrapolated may tie, but it wins only if all are."""
    known = has_time & ~is_outside
    return known if known.any() else has_time
