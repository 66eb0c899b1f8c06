"""Architectures, implementations or kernels side by side: which is fastest where."""

import math
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from perfmodels.common.notebook import Shown
from perfmodels.common.text import listed, quoted
from perfmodels.common.units import format_size
from perfmodels.comparison.curves import comparable, is_formula, points_of
from perfmodels.comparison.ranking import leaders
from perfmodels.comparison.ranking.contenders import Contender, Points, count_of
from perfmodels.comparison.ranking.transfers import Overheads
from perfmodels.errors import DataError, InvalidFitError
from perfmodels.model import architectures
from perfmodels.model.entries import Floats, evenly, plain
from perfmodels.model.history import History

MOST_ROWS = 200
_STEPS = 600
_FAR = 25.0  # in ln size: how far past the data `fastest` is tabulated


@dataclass(frozen=True, kw_only=True)
class Timing:
    name: str
    time: float
    low: float
    high: float
    """The 90% interval."""
    speedup: float | None
    """The first rival's time over this one's."""
    origin: str
    """`measured`, `interpolated`, `extrapolated`, or `formula` for a source that stored no samples."""
    transfers: float | None
    """The part of `time` that moves the data."""
    calls_to_repay: int | None
    """Of a GPU's start-up, against the fastest CPU. None where it never does, or is unknown."""


@dataclass(frozen=True, kw_only=True)
class Row:
    size: float | None
    params: Mapping[str, float]
    timings: tuple[Timing, ...]
    fastest: str
    tied: tuple[str, ...]
    """Those that the data cannot tell from the fastest."""


@dataclass(frozen=True, kw_only=True)
class Span:
    start: float
    end: float
    fastest: str
    tied: tuple[str, ...]
    extrapolated: bool
    """Whether the fastest was measured over only a part of it."""


@dataclass(frozen=True, kw_only=True)
class Crossover:
    """Below `low`, `after` is clearly slower; at `high`, `before` is."""

    size: float
    low: float
    high: float
    before: str
    after: str
    extrapolated: bool


@dataclass(frozen=True, kw_only=True)
class Ranking(Shown):
    """Which rival is fastest where. `axis` is what `spans` and `crossovers` run along; None where nothing is."""

    symbols: tuple[str, ...]
    hosts: tuple[str, ...]
    names: tuple[str, ...]
    metric: str
    size_unit: str | None
    axis: str | None
    held: Mapping[str, float]
    with_transfers: bool
    startup: Mapping[str, float]
    rows: tuple[Row, ...]
    spans: tuple[Span, ...]
    crossovers: tuple[Crossover, ...]
    notes: tuple[str, ...]
    contenders: tuple[Contender, ...] = field(repr=False, compare=False)

    def fastest(self, size: float | None = None, **params: float) -> str:
        """The name of the rival that is predicted to be fastest, also past the measured sizes."""
        if self.axis == "size" and not params and isinstance(size, int | float) and 0 < size < math.inf:
            sizes, names = self._switches
            if size not in self._lone_sizes:
                return names[bisect_right(sizes, size)]
        named = {self.contenders[0].series.axis_key(name): value for name, value in params.items()}
        point = {**self.held, **named, **({} if size is None else {"size": size})}
        axes = self.contenders[0].series.axes
        try:
            values = {axis: np.array([value], dtype=float) for axis, value in point.items()}
        except (TypeError, ValueError):
            values = {}
        if values.keys() != axes.keys() or not all(v.shape == (1,) and 0 < v[0] < math.inf for v in values.values()):
            raise DataError(f"fastest() takes one number above 0 for each of: {listed(axes) or 'nothing'}.")
        times = np.array([contender.at(values).time[0] for contender in self.contenders])
        if np.isfinite(times).sum() < 2:
            raise InvalidFitError("Fewer than two rivals have a time there. Calibrate them at more sizes.")
        return self.names[int(np.nanargmin(times))]

    def along(self, values: Floats) -> Points:
        return _along(self.axis or "size", values, self.held)

    @cached_property
    def _lone_sizes(self) -> set[float]:
        """Those of rivals with no model, which compete there alone."""
        return {size for rival in self.contenders if not rival.model for size in rival.series.sizes.tolist()}

    @cached_property
    def _switches(self) -> tuple[list[float], list[str]]:
        rivals = [contender for contender in self.contenders if contender.model]
        inside = np.log(_steps(np.concatenate([rival.series.sizes for rival in rivals]), 8 * _STEPS))
        outside = np.geomspace(0.01, _FAR, 400)
        x = np.concatenate([inside[0] - outside[::-1], inside, inside[-1] + outside])
        sizes, winners = leaders.switches(x, np.log([rival.at(self.along(np.exp(x))).time for rival in rivals]))
        return sizes, [rivals[winner].name for winner in winners]


def rank(
    histories: Sequence[History],
    at: Mapping[str, float] | None = None,
    overheads: Callable[[History, list[str]], Overheads] | None = None,
) -> Ranking:
    notes: list[str] = []
    contenders, startup = _contenders(histories, overheads, notes)
    first = contenders[0].series
    columns = {axis: np.concatenate([c.series.axes[axis] for c in contenders]) for axis in first.axes}
    held = {first.axis_key(name): value for name, value in (at or {}).items()}
    if unknown := held.keys() - columns.keys():
        raise DataError(f"{quoted(min(unknown))} is not a parameter. There are: {listed(columns) or 'none'}.")
    held |= {axis: plain(v[0]) for axis, v in columns.items() if axis not in held and axis != "size" and not np.ptp(v)}
    free = [axis for axis in columns if axis not in held]
    if len(free) == 1:
        contenders = [contender.sliced(free[0], held) for contender in contenders]
    points = _table_points(contenders, free, held)
    rows = _rows(contenders, points, startup, free)
    if not rows:
        raise InvalidFitError(
            f"{listed(c.name for c in contenders)} have no size in common, and too few sizes for a model. "
            "Calibrate them with the same --sizes."
        )
    modelled = [c for c in contenders if c.model and not np.isnan(c.at(points).time).any()]
    axis = free[0] if len(free) == 1 and len(modelled) > 1 else None
    spans, crossovers = _race(modelled, axis, held) if axis else ([], [])
    if axis and (lone := [c.name for c in contenders if all(c is not other for other in modelled)]):
        notes.append(f"With too few sizes for a model, these are in the table only: {listed(lone)}.")
    if len(free) > 1:
        notes.append(f"To find crossovers, hold all but one of {listed(free)} with --at, as --at {free[-1]}=512.")
    return Ranking(
        symbols=tuple(dict.fromkeys(history.symbol for history in histories)),
        hosts=tuple(dict.fromkeys(history.host for history in histories)),
        names=tuple(contender.name for contender in contenders),
        metric=first.metric,
        size_unit=first.size_unit,
        axis=axis,
        held=held,
        with_transfers=any(contender.surcharge for contender in contenders),
        startup=startup,
        rows=tuple(rows),
        spans=tuple(spans),
        crossovers=tuple(crossovers),
        notes=tuple(dict.fromkeys([*notes, *_remarks(contenders, rows)])),
        contenders=tuple(contenders),
    )


def _contenders(
    histories: Sequence[History], overheads: Callable[[History, list[str]], Overheads] | None, notes: list[str]
) -> tuple[list[Contender], dict[str, float]]:
    found, startup = [], {}
    for history, prefix in zip(histories, _prefixes(histories), strict=True):
        extra = overheads(history, notes) if overheads else None
        for series in history.series:
            name = history.name_of(series)
            if prefix:
                alone = len({s.arch for h in histories for s in h.series}) == 1 == len(history.series)
                name = prefix if alone else f"{prefix} on {name}"
            if (usable := comparable(series)) is None:
                notes.append(f"{name} has no time above zero, and is left out.")
                continue
            contender = Contender(name, history.symbol, usable)
            found.append(extra.with_transfers(contender) if extra else contender)
            if extra and architectures.is_device(series.arch) and (cost := extra.startup(series)):
                startup[name] = cost
    if len(found) < 2:
        raise InvalidFitError(
            f"{quoted(histories[0].symbol)} has only {listed(c.name for c in found) or 'empty series'}, so there is "
            "nothing to set beside it. Name a second symbol, calibrate another --arch, or use --baseline or --hosts."
        )
    for what, kind in (("count size in different units", _unit), ("have different parameters", _axes)):
        if len(kinds := {kind(contender): contender.name for contender in reversed(found)}) > 1:
            examples = listed(f"{name}: {word}" for word, name in reversed(kinds.items()))
            raise DataError(f"These {what}, so they cannot be compared ({examples}). Choose ones that agree.")
    if overheads and not any(contender.surcharge for contender in found):
        notes.append("None of these runs on a GPU, so there are no transfers to add.")
    return found, startup


def _unit(contender: Contender) -> str:
    series = contender.series
    return (series.size_unit or "no size") + ("" if series.metric == "time" else f", {series.metric}")


def _axes(contender: Contender) -> str:
    return " ".join(sorted(contender.series.axes))


def _prefixes(histories: Sequence[History]) -> list[str]:
    """What tells the histories apart: the symbol, else also the host, else also the order."""
    symbols = [history.symbol for history in histories]
    placed = [f"{history.symbol} [{history.host}]" for history in histories]
    numbered = [f"{symbol} #{number}" for number, symbol in enumerate(symbols, 1)]
    return [""] if len(histories) == 1 else next(n for n in (symbols, placed, numbered) if len(set(n)) == len(n))


def _along(axis: str, values: Floats, held: Mapping[str, float]) -> Points:
    return {axis: values, **{name: np.full(len(values), float(value)) for name, value in held.items()}}


def _steps(measured: Floats, count: int) -> Floats:
    sizes = np.unique(measured)
    return np.unique([*np.geomspace(sizes[0], sizes[-1], count)[1:-1], *sizes[:: len(sizes) // count + 1], sizes[-1]])


def _table_points(contenders: Sequence[Contender], free: list[str], held: Mapping[str, float]) -> Points:
    found = sorted({point for contender in contenders for point in points_of(contender.series, free)})
    table = np.array(found, dtype=float).reshape(len(found), len(free))
    table = table[evenly(len(found), MOST_ROWS)]
    return {**dict(zip(free, table.T, strict=True)), **{n: np.full(len(table), float(v)) for n, v in held.items()}}


def _rows(contenders: Sequence[Contender], points: Points, startup: Mapping[str, float], free: list[str]) -> list[Row]:
    time, low, high = np.transpose([contender.at(points) for contender in contenders], (1, 0, 2))
    sweep = _sweep(contenders, points[free[0]], points[free[0]]) if len(free) == 1 else None
    running = leaders.in_the_running(time, low, high, sweep)
    origins = [
        np.where(c.rows(points) >= 0, "measured", np.where(c.outside(points), "extrapolated", "interpolated"))
        for c in contenders
    ]
    moving = [c.surcharge(points).time if c.surcharge else np.full(count_of(points), np.nan) for c in contenders]
    on_host = np.array([not architectures.is_device(contender.series.arch) for contender in contenders])
    rows = []
    for column in np.flatnonzero(np.isfinite(time).sum(axis=0) > 1):
        point = {axis: plain(values[column]) for axis, values in points.items()}
        to_beat = np.fmin.reduce(time[on_host, column], initial=np.nan)
        timings = [
            Timing(
                name=contender.name,
                time=float(time[index, column]),
                low=float(low[index, column]),
                high=float(high[index, column]),
                speedup=plain(time[0, column] / time[index, column]),
                origin="formula" if is_formula(contender.series) else str(origins[index][column]),
                transfers=plain(moving[index][column]),
                calls_to_repay=_repaying(startup.get(contender.name), to_beat - time[index, column]),
            )
            for index, contender in enumerate(contenders)
            if np.isfinite(time[index, column])
        ]
        best = min(timings, key=lambda timing: timing.time).name
        tied = tuple(
            c.name for c, level in zip(contenders, running[:, column], strict=True) if level and c.name != best
        )
        rows.append(Row(size=point.pop("size", None), params=point, timings=tuple(timings), fastest=best, tied=tied))
    return rows


def _sweep(rivals: Sequence[Contender], sizes: Floats, measured: Floats) -> leaders.Sweep:
    return leaders.Sweep(np.log(sizes), np.isin(sizes, measured), np.array([rival.is_bare for rival in rivals]))


def _repaying(startup: float | None, gain: float) -> int | None:
    return math.ceil(startup / gain) if startup is not None and gain > 0 else None


def _race(rivals: Sequence[Contender], axis: str, held: Mapping[str, float]) -> tuple[list[Span], list[Crossover]]:
    measured = np.concatenate([rival.series.axes[axis] for rival in rivals])
    sizes = _steps(measured, _STEPS)
    time, low, high = np.transpose([rival.at(_along(axis, sizes, held)) for rival in rivals], (1, 0, 2))
    known = np.isfinite(time).all(axis=0)
    sizes, time, low, high = sizes[known], time[:, known], low[:, known], high[:, known]
    sweep = _sweep(rivals, sizes, measured)
    race = leaders.Race(sweep.x, np.log(time), leaders.in_the_running(time, low, high, sweep), sweep.measured)
    stretches, crossings = race.outcome()

    def size(log: float) -> float:
        exact: float = plain(float(f"{math.exp(log):.12g}"))
        return exact

    def outside(rival: int, *logs: float) -> bool:
        return bool(rivals[rival].outside(_along(axis, np.exp(logs), held)).any())

    spans = [
        Span(
            start=size(stretch.start),
            end=size(stretch.end),
            fastest=rivals[stretch.leader].name,
            tied=tuple(rivals[rival].name for rival in stretch.level),
            extrapolated=outside(stretch.leader, stretch.start, stretch.end),
        )
        for stretch in stretches
    ]
    crossovers = [
        Crossover(
            size=size(crossing.at),
            low=size(crossing.low),
            high=size(crossing.high),
            before=rivals[crossing.before].name,
            after=rivals[crossing.after].name,
            extrapolated=outside(crossing.before, crossing.at) or outside(crossing.after, crossing.at),
        )
        for crossing in crossings
    ]
    return spans, crossovers


def _remarks(contenders: Sequence[Contender], rows: Sequence[Row]) -> list[str]:
    origins = {timing.origin for row in rows for timing in row.timings}
    notes = []
    if origins & {"interpolated", "extrapolated"}:
        marks = ["~ between measured sizes"] * ("interpolated" in origins)
        marks += ["? past them"] * ("extrapolated" in origins)
        notes.append(f"The sizes do not coincide, so the models fill in: {', '.join(marks)}.")
    if "formula" in origins:
        notes.append("A stored formula has no samples, so a lead counts as clear only from about 15%.")
    curves = [contender.series.sizes for contender in contenders if "size" in contender.series.axes]
    if curves and (first := max(sizes.min() for sizes in curves)) > (last := min(sizes.max() for sizes in curves)):
        notes.append(
            f"The measured ranges do not overlap: one ends at {format_size(last)} and another starts at "
            f"{format_size(first)}. Calibrate them with the same --sizes."
        )
    for trait in ("dtype", "cache"):
        words = {contender.series.variant.get(trait, "warm" if trait == "cache" else None) for contender in contenders}
        if len(words - {None}) > 1:
            notes.append(f"These differ in {trait}, so they do not do the same work. Choose one with --variant.")
    for contender in contenders:
        cautions = contender.model.warnings if contender.model else ()
        notes += [f"{contender.name}: {caution}" for caution in cautions]
    return notes
