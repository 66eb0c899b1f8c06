"""Reasons to doubt a job's timings, each with its cure."""

import math
import statistics
from collections.abc import Sequence

import numpy as np

from perfmodels.calibration.definition import WANTS_ARRAYS, Point
from perfmodels.calibration.plan.job import Job
from perfmodels.calibration.run import first_calls
from perfmodels.calibration.run.samples import Record, Tally
from perfmodels.common.text import counted
from perfmodels.common.units import format_percent, format_time
from perfmodels.model.entries import group_medians

NOISY = 0.15  # of the median, for the half-width of the middle two thirds of the samples
DRIFT = 0.05
TOLERATED = 0.1  # without --precision, a median that is known this well draws no warning
NEAR_FLOOR = 3.0

Measured = Sequence[tuple[Point, Record]]


def diagnose(job: Job, tally: Tally, *, precision: float | None, renewable: bool) -> list[str]:
    """`precision` is what the user asked for, if anything."""
    measured = tally.measured()
    noise, cached = _noise(measured), _cached(measured)
    found = [
        *(note for _, record in measured for note in record.visits[-1].notes),
        cached or _flat(job, measured),
        *tally.notes,
        _drift(measured),
        noise,
        _imprecise(measured, precision or (math.inf if noise else TOLERATED)),
        _one_process(measured) if renewable else None,
        None if cached else _floor(measured),
        _threads(job, measured),
    ]
    return list(dict.fromkeys(warning for warning in found if warning))


def _where(points: Sequence[Point]) -> str:
    return str(points[0]) if len(points) == 1 else f"{points[0]} and {counted(len(points) - 1, 'other')}"


def _cached(measured: Measured) -> str | None:
    if not (times := first_calls.slow_first_calls(measured)):
        return None
    largest = list(times)[-1]
    return first_calls.warning(largest, times[largest], dict(measured)[largest].median)


def _flat(job: Job, measured: Measured) -> str | None:
    """NumPy takes a number for an array of one, so the wrong thing is timed without any error."""
    sizes, times = [point.size or 1 for point, _ in measured], [record.median for _, record in measured]
    flat = len(measured) > 2 and max(sizes) > 1000 * min(sizes) and max(times) < min(2 * min(times), 1e-3)
    return f"The time does not grow with the size. {WANTS_ARRAYS}" if flat and job.traits.gets_size else None


def _drift(measured: Measured) -> str | None:
    """Compare the first third of the rounds with the last, over all points together."""
    levels: dict[int, list[float]] = {}
    for _, record in measured:
        times, _, rounds = record.columns()
        if record.median > 0 and len(record.visits) > 2:
            for number, median in zip(np.unique(rounds), group_medians(times, rounds), strict=True):
                levels.setdefault(number, []).append(math.log(max(median / record.median, 1e-9)))
    by_round = [statistics.median(levels[number]) for number in sorted(levels)]
    third = len(by_round) // 3
    if third < 2:
        return None
    first, last = by_round[:third], by_round[-third:]
    change = statistics.median(last) - statistics.median(first)
    jitter = statistics.median(abs(np.diff(by_round)))
    if abs(change) < max(math.log1p(DRIFT), 4 * jitter / math.sqrt(third)):
        return None
    return (
        f"The times drifted: the last rounds were {format_percent(abs(math.expm1(change)))} "
        f"{'slower' if change > 0 else 'faster'} than the first. Stop other programs or fix the clock frequency; "
        "if the kernel keeps state between calls, build that in its setup and declare mutates=True."
    )


def _noise(measured: Measured) -> str | None:
    spreads = {
        point: float(np.ptp(np.quantile(record.columns()[0], [0.16, 0.84]))) / 2 / record.median
        for point, record in measured
        if len(record.samples) >= 5 and record.median > 0
    }
    noisy = sorted((point for point in spreads if spreads[point] > NOISY), key=lambda point: -spreads[point])
    if not noisy:
        return None
    return (
        f"The times are noisy at {_where(noisy)}: they scatter by up to ±{format_percent(spreads[noisy[0]])}. "
        "Stop other programs, pin to a core with --arch cpu@0, or raise --budget."
    )


def _imprecise(measured: Measured, precision: float) -> str | None:
    reached = {point: record.precision() for point, record in measured}
    if once := [point for point in reached if reached[point] == math.inf]:
        return f"Only one round was measured at {_where(once)}, so the error there is unknown. Raise --budget."
    loose = sorted((point for point in reached if reached[point] > precision), key=lambda point: -reached[point])
    if not loose:
        return None
    return (
        f"The median is not known to ±{format_percent(precision)} at {_where(loose)}: it is uncertain by up to "
        f"±{format_percent(reached[loose[0]])}. Raise --budget, or add samples with --append."
    )


def _one_process(measured: Measured) -> str | None:
    alone = [point for point, record in measured if len(record.visits) > 1 and np.ptp(record.columns()[1]) == 0]
    if not alone:
        return None
    return f"Only one process measured {_where(alone)}, which understates the spread. Raise --budget."


def _floor(measured: Measured) -> str | None:
    near = [(point, record) for point, record in measured if record.median < NEAR_FLOOR * record.visits[-1].floor]
    if not near:
        return None
    return (
        f"The times are near the timer's floor of {format_time(near[0][1].visits[-1].floor)} at "
        f"{_where([point for point, _ in near])}, so they show mostly the cost of a call. Use larger sizes."
    )


def _threads(job: Job, measured: Measured) -> str | None:
    if not job.place.is_cpu:
        return None
    # The accounting of processor time is too coarse for short calls.
    busy = [
        statistics.median(visit.busy_threads for visit in record.visits[1:])
        for _, record in measured
        if len(record.visits) > 3 and record.median > 0.01
    ]
    if not busy or max(busy) < 1.5:
        return None
    return (
        f"The kernel kept {max(busy) * job.place.threads:.1f} cores busy, more than {job.place.name} stands for: it "
        "has threads or processes of its own. Name their number with --arch cpu:K."
    )
