"""Reasons to doubt a job's timings, each with its cure."""

import math
import statistics
from collections.abc import Mapping, Sequence

import numpy as np

from perfmodels.calibration.definition import WANTS_ARRAYS, Point
from perfmodels.calibration.devices import machine
from perfmodels.calibration.plan.job import Job
from perfmodels.calibration.sampling.first_calls import first_call_note
from perfmodels.calibration.sampling.samples import JobSamples, PointSamples
from perfmodels.common.notes import Note
from perfmodels.common.text import counted
from perfmodels.common.units import format_percent, format_time
from perfmodels.measurements.entries import group_medians

_NOISY = 0.15  # of the median, for half the range of the middle two thirds of the samples
_MIDDLE_TWO_THIRDS = (0.16, 0.84)  # one standard deviation each way, if the noise is normal
_FEWEST_FOR_NOISE = 5  # samples

_DRIFT = 0.05  # between the first third of the rounds and the last
_DRIFT_OVER_JITTER = 4  # how many times the error that the rounds' jitter gives a drift must also be

_TOLERATED = 0.1  # unless a precision was asked for, a median that is known this well draws no warning
_NEAR_FLOOR = 3.0  # times what the timer reports for a call that does nothing

# A time does not grow if it stays below a millisecond and within a factor of 2, over sizes a thousandfold apart.
_FLAT_TIME, _FLAT_TIME_RATIO, _FLAT_SIZE_RATIO = 1e-3, 2, 1000

_TOO_BUSY = 1.5  # times the cores that the architecture stands for
_ACCOUNTED_CALL = 0.01  # seconds; the accounting of processor time is too coarse for shorter calls

Measured = Mapping[Point, PointSamples]


def diagnose(job: Job, samples: JobSamples, *, precision: float | None, renewable: bool) -> list[Note]:
    """The warnings of a finished job.

    Args:
        precision: What the user asked for, if anything.
        renewable: Whether the job could have run in several processes.
    """
    if job.quantity.is_duration:
        found = _caveats_about_times(job, samples, precision, renewable)
    else:
        found = _caveats_about_amounts(job, samples, precision)
    return list(dict.fromkeys(note for note in found if note))


def _caveats_about_times(job: Job, samples: JobSamples, precision: float | None, renewable: bool) -> list[Note | None]:
    measured = samples.measured()
    noise, cached = _noise(job, measured), _cached(job, measured)
    # The climb's dear steps are meant to be single calls. The fit knows that.
    repeated = {point: found for point, found in measured.items() if point not in samples.not_repeated}
    if precision is None:
        precision = math.inf if noise else _TOLERATED  # the warning about noise says enough
    return [
        *(note for visit in samples.last_visits() for note in visit.notes),
        cached or _flat(job, measured),
        *samples.notes,
        _throttled_dropped(measured),
        _throttled_kept(measured),
        _drift(measured),
        noise,
        _one_round(repeated) or _imprecise(repeated, precision),
        _one_process(repeated) if renewable else None,
        None if cached else _near_floor(measured),
        _extra_threads(job, measured),
    ]


def _cached(job: Job, measured: Mapping[Point, PointSamples]) -> Note | None:
    """A graph is meant to be far quicker than the first call, which launches each kernel by itself."""
    return None if job.graph else first_call_note(measured)


def _caveats_about_amounts(job: Job, samples: JobSamples, precision: float | None) -> list[Note | None]:
    """For a metric other than time. Its amounts are as wrong as the times if the calls skip the kernel's work."""
    measured = samples.measured()
    if job.quantity.assume.is_exact:  # one reading says as much as many
        return list(samples.notes)
    return [
        _cached(job, measured) or _flat(job, measured),
        *samples.notes,
        _one_round(measured) or _imprecise(measured, precision or _TOLERATED),
    ]


def _where(points: Sequence[Point]) -> str:
    if len(points) == 1:
        return str(points[0])
    return f"{points[0]} and {counted(len(points) - 1, 'other')}"


def _as_figures(points: Sequence[Point]) -> list[dict[str, float]]:
    return [point.as_dict() for point in points]


def _worst_first(values: Mapping[Point, float], above: float) -> list[Point]:
    return sorted((point for point in values if values[point] > above), key=lambda point: -values[point])


def _flat(job: Job, measured: Measured) -> Note | None:
    """NumPy takes a number for an array of one, so the wrong thing is timed without any error."""
    if len(measured) <= 2:
        return None
    sizes = [point.size or 1 for point in measured]
    times = [found.median_time for found in measured.values()]
    wide = max(sizes) > _FLAT_SIZE_RATIO * min(sizes)
    flat = max(times) < min(_FLAT_TIME_RATIO * min(times), _FLAT_TIME)
    if wide and flat and job.traits.gets_size:
        return Note("flat", "The time does not grow with the size.", WANTS_ARRAYS)
    return None


def _throttled_dropped(measured: Measured) -> Note | None:
    dropped = sum(found.dropped_as_throttled for found in measured.values())
    if not dropped:
        return None
    taken = dropped + sum(len(found.samples) for found in measured.values())
    return Note(
        "throttled",
        f"The device was throttled for heat or power in {dropped:,} of {taken:,} samples, which are dropped. A long "
        "run of this kernel may be slower than these times.",
        dropped=dropped,
        taken=taken,
    )


def _throttled_kept(measured: Measured) -> Note | None:
    always = [point for point, found in measured.items() if found.visits[-1].throttled]
    if not always:
        return None
    return Note(
        "always-throttled",
        f"The device was throttled in every sample at {_where(always)}, so those are the times of a slowed device.",
        "Check its cooling and its power limit.",
        points=_as_figures(always),
    )


def _drift(measured: Measured) -> Note | None:
    """Compare the first third of the rounds with the last, over all points together."""
    levels = _round_levels(measured)
    third = len(levels) // 3
    if third < 2:
        return None
    change = statistics.median(levels[-third:]) - statistics.median(levels[:third])
    jitter = statistics.median(abs(np.diff(levels)))
    if abs(change) < max(math.log1p(_DRIFT), _DRIFT_OVER_JITTER * jitter / math.sqrt(third)):
        return None
    direction = "slower" if change > 0 else "faster"
    amount = format_percent(abs(math.expm1(change)))
    return Note(
        "drift",
        f"The times drifted: the last rounds were {amount} {direction} than the first.",
        "Stop other programs or fix the clock frequency; if the kernel keeps state between calls, build that in its "
        "setup and declare mutates=True.",
        change=math.expm1(change),
    )


def _round_levels(measured: Measured) -> list[float]:
    """For each round in turn, the typical logarithm of a point's time in that round over its median."""
    log_ratios: dict[int, list[float]] = {}
    for found in measured.values():
        median = found.median
        if median <= 0 or len(found.visits) <= 2:
            continue
        times, _, rounds = found.columns()
        for number, in_round in zip(np.unique(rounds), group_medians(times, rounds), strict=True):
            log_ratios.setdefault(number, []).append(math.log(max(in_round / median, 1e-9)))
    return [statistics.median(log_ratios[number]) for number in sorted(log_ratios)]


def _noise(job: Job, measured: Measured) -> Note | None:
    spreads = {}
    for point, found in measured.items():
        if len(found.samples) >= _FEWEST_FOR_NOISE and found.median > 0:
            low, high = np.quantile(found.columns().values, _MIDDLE_TWO_THIRDS)
            spreads[point] = float(high - low) / 2 / found.median
    noisy = _worst_first(spreads, above=_NOISY)
    if not noisy:
        return None
    pin, pin_in_python = ", pin to a core with --arch cpu@0,", ", pin to a core with arch='cpu@0',"
    if not (job.target.is_cpu and machine.can_pin()):
        pin = pin_in_python = ""
    return Note(
        "noisy",
        f"The times are noisy at {_where(noisy)}: they scatter by up to ±{format_percent(spreads[noisy[0]])}.",
        f"Stop other programs{pin} or raise --budget.",
        python_advice=f"Stop other programs{pin_in_python} or raise budget=.",
        points=_as_figures(noisy),
        spread=spreads[noisy[0]],
    )


def _one_round(measured: Measured) -> Note | None:
    once = [point for point, found in measured.items() if found.precision() == math.inf]
    if not once:
        return None
    return Note(
        "one-round",
        f"Only one round was measured at {_where(once)}, so the error there is unknown.",
        "Raise --budget.",
        python_advice="Raise budget=.",
        points=_as_figures(once),
    )


def _imprecise(measured: Measured, precision: float) -> Note | None:
    reached = {point: found.precision() for point, found in measured.items()}
    imprecise = _worst_first(reached, above=precision)
    if not imprecise:
        return None
    return Note(
        "imprecise",
        f"The median is not known to ±{format_percent(precision)} at {_where(imprecise)}: it is uncertain by up to "
        f"±{format_percent(reached[imprecise[0]])}.",
        "Raise --budget, or add samples with --append.",
        python_advice="Raise budget=, or add samples with append=True.",
        points=_as_figures(imprecise),
        wanted=precision,
        reached=reached[imprecise[0]],
        was_asked_for=precision != _TOLERATED,
    )


def _one_process(measured: Measured) -> Note | None:
    alone = []
    for point, found in measured.items():
        processes = {sample.process for sample in found.samples}
        if len(found.visits) > 1 and len(processes) == 1:
            alone.append(point)
    if not alone:
        return None
    return Note(
        "one-process",
        f"Only one process measured {_where(alone)}, which understates the spread.",
        "Raise --budget.",
        python_advice="Raise budget=.",
        points=_as_figures(alone),
    )


def _near_floor(measured: Measured) -> Note | None:
    near = [point for point, found in measured.items() if found.median < _NEAR_FLOOR * found.visits[-1].floor]
    if not near:
        return None
    floor = measured[near[0]].visits[-1].floor
    return Note(
        "near-floor",
        f"The times are near the timer's floor of {format_time(floor)} at {_where(near)}, so they show mostly the "
        "cost of a call.",
        "Use larger sizes.",
        points=_as_figures(near),
        floor=floor,
    )


def _extra_threads(job: Job, measured: Measured) -> Note | None:
    # Where the number of threads varies, a pool's idle threads spin on into the visits that use fewer.
    if not job.target.is_cpu or len({point.threads for point in measured}) > 1:
        return None
    busiest = 0.0
    for found in measured.values():
        later_visits = found.visits[1:]
        if len(later_visits) > 2 and found.median > _ACCOUNTED_CALL:
            busiest = max(busiest, statistics.median(visit.busy_threads for visit in later_visits))
    if busiest < _TOO_BUSY:
        return None
    cores = busiest * job.target.threads
    return Note(
        "extra-threads",
        f"The kernel kept {cores:.1f} cores busy, more than {job.target.name} stands for: it has threads or processes "
        "of its own.",
        "Name their number with --arch cpu:K.",
        python_advice="Name their number with arch='cpu:K'.",
        cores=cores,
    )
