"""The table of a ranking: every candidate's time at every point that one of them measured."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from perfmodels.comparison.curves import NOT_MEASURED, Mask, as_table, is_formula, points_of
from perfmodels.comparison.ranking.candidates import Candidate, Estimates, Points, count_of, held_columns, values_of
from perfmodels.comparison.ranking.ties import Sweep, unbeaten_at
from perfmodels.measurements.arch import Arch
from perfmodels.measurements.entries import Floats, evenly, plain

_MOST_ROWS = 200  # a recording may have a million sizes, which nobody reads


@dataclass(frozen=True, kw_only=True)
class Timing:
    """One candidate at one point. Times are in seconds, or for another metric in its unit."""

    name: str
    time: float
    low: float
    high: float
    """The 90% interval."""
    speedup: float | None
    """The first candidate's time over this one's."""
    origin: str
    """`measured`, `interpolated`, `extrapolated`, or `formula` for a source that stored no samples."""
    transfers: float | None
    """The part of `time` that moves the data."""
    calls_to_repay: int | None
    """How many calls repay a GPU's start-up, against the fastest CPU. None where none do, or it is unknown."""


@dataclass(frozen=True, kw_only=True)
class Row:
    """One point, and the candidates that have a time there."""

    size: float | None
    params: Mapping[str, float]
    timings: tuple[Timing, ...]
    fastest: str
    tied: tuple[str, ...]
    """Those that the data cannot tell from the fastest."""


def table_points(candidates: Sequence[Candidate], free: Sequence[str], held: Mapping[str, float]) -> Points:
    """The values of the `free` axes that any candidate measured, in order, with the other axes held."""
    measured = sorted({point for candidate in candidates for point in points_of(candidate.series, free)})
    table = as_table(measured, free)[evenly(len(measured), _MOST_ROWS)]
    return {**dict(zip(free, table.T, strict=True)), **held_columns(held, len(table))}


def table_verdicts(candidates: Sequence[Candidate], points: Points, values: Estimates, free: Sequence[str]) -> Mask:
    """Who is not clearly beaten at each of the table's points. Its ties and the crossovers both come from this."""
    sweep = Sweep.of(candidates, points[free[0]], points[free[0]]) if len(free) == 1 else None
    return unbeaten_at(candidates, values, sweep)


def table_rows(
    candidates: Sequence[Candidate], points: Points, free: Sequence[str], startup: Mapping[str, float]
) -> list[Row]:
    """A row for each point at which at least two have a time. `startup` has seconds, by a candidate's name."""
    values = values_of(candidates, points)
    is_unbeaten = table_verdicts(candidates, points, values, free)
    origins = [_origins(candidate, points) for candidate in candidates]
    transfers = [_transfer_times(candidate, points) for candidate in candidates]
    on_cpu = np.array([not Arch(candidate.series.arch).is_accelerator for candidate in candidates])
    fastest_cpu = np.fmin.reduce(values.time[on_cpu], axis=0, initial=np.nan)

    def timing(index: int, column: int) -> Timing:
        name, time = candidates[index].name, values.time[index, column]
        return Timing(
            name=name,
            time=float(time),
            low=float(values.low[index, column]),
            high=float(values.high[index, column]),
            speedup=plain(values.time[0, column] / time),
            origin=origins[index][column],
            transfers=plain(transfers[index][column]),
            calls_to_repay=_calls_to_repay(startup.get(name), saving=fastest_cpu[column] - time),
        )

    rows = []
    has_time = np.isfinite(values.time)
    for column in np.flatnonzero(has_time.sum(axis=0) > 1).tolist():
        timings = tuple(timing(index, column) for index in np.flatnonzero(has_time[:, column]).tolist())
        fastest = min(timings, key=lambda one: one.time).name
        unbeaten_names = [candidates[index].name for index in np.flatnonzero(is_unbeaten[:, column]).tolist()]
        tied = tuple(name for name in unbeaten_names if name != fastest)
        params = {axis: plain(along[column]) for axis, along in points.items()}
        size = params.pop("size", None)
        rows.append(Row(size=size, params=params, timings=timings, fastest=fastest, tied=tied))
    return rows


def _origins(candidate: Candidate, points: Points) -> list[str]:
    if is_formula(candidate.series):
        return ["formula"] * count_of(points)
    modelled = np.where(candidate.outside(points), "extrapolated", "interpolated")
    origins: list[str] = np.where(candidate.rows(points) == NOT_MEASURED, modelled, "measured").tolist()
    return origins


def _transfer_times(candidate: Candidate, points: Points) -> Floats:
    if candidate.transfers is None:
        return np.full(count_of(points), np.nan)
    return candidate.transfers(points).time


def _calls_to_repay(startup: float | None, saving: float) -> int | None:
    if startup is not None and saving > 0:
        return math.ceil(startup / saving)
    return None
