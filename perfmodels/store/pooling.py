"""Joining the runs of one revision into one series."""

import dataclasses
import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from perfmodels.common.notes import Note
from perfmodels.measurements.entries import Entries, Entry, Floats, median_uncertainty, pack, pack_conditions
from perfmodels.measurements.series import Series

FAR_APART = 2.0  # a ratio of times at one size that noise does not explain
RUNS_DISAGREE = "runs-disagree"  # the kind of the note that says so

_CURVES_APART = math.log(1.2)  # a gap between two runs' curves that could pass for an effect of the sizes' kind
_PROCESS_BITS = 16  # of a raw sample's process number


def pool(parts: Sequence[Series]) -> Series:
    """Pool series with one key, given oldest first. Entries pool only where size, parameters and extras agree."""
    if len(parts) == 1:
        return parts[0]
    newest = parts[-1]
    by_point: dict[object, list[Entry]] = {}
    for part in parts:
        for entry in part.entries:
            by_point.setdefault(_point(entry), []).append(entry)
    entries = map(pool_entries, by_point.values())
    planned = {json.dumps(point, sort_keys=True): point for part in parts for point in part.planned}

    warnings = [warning for part in parts for warning in part.warnings]
    extra = dict(newest.extra)
    if failed := [point for part in parts for point in part.failed_points]:
        extra["failed"] = failed
    widest = max(map(_ratio_among, by_point.values()), default=1)
    if widest > FAR_APART:
        warnings.append(_disagree_note(widest))
    gap = max(_gap_between(part, newest) for part in parts[:-1])
    if gap > _CURVES_APART:
        extra["runs_apart"] = gap
        warnings.append(_apart_note(math.exp(gap)))

    return dataclasses.replace(
        newest,
        extra=extra,
        entries=Entries.of(sorted(entries, key=lambda entry: (entry.size or 0, *entry.params.values()))),
        planned=tuple(planned.values()),
        finished=any(part.finished for part in parts),
        warnings=tuple(dict.fromkeys(warnings)),
        runs=tuple(run for part in parts for run in part.runs),
    )


def _point(entry: Entry) -> object:
    extra = json.dumps(entry.extra, sort_keys=True) if entry.extra else None
    return entry.size, frozenset(entry.params.items()), extra


def _ratio_among(entries: list[Entry]) -> float:
    """The slow runs' time over the fast ones', at one point."""
    if len(entries) < 2:
        return 1.0
    # Not the extremes, since a few of very many runs are always far off.
    low, high = np.quantile([entry.time for entry in entries], [0.1, 0.9], method="nearest")
    return float(high / low) if low > 0 else 1.0


def _gap_between(one: Series, other: Series) -> float:
    """In ln time, how far the sizes that only `one` has lie off the other's curve, if all lie on one side of it."""
    if other.entries.packed_conditions:
        return 0.0  # the probes take the machine's part out
    if not all(len(part.entries) > 2 and part.is_curve for part in (one, other)):
        return 0.0
    x, y = np.log(one.curve())
    other_x, other_y = np.log(other.curve())
    inside = (x > other_x.min(initial=math.inf)) & (x < other_x.max(initial=-math.inf))
    between = inside & ~np.isin(x, other_x)
    if np.count_nonzero(between) < 2:
        return 0.0
    order = np.argsort(other_x)
    gaps = y[between] - np.interp(x[between], other_x[order], other_y[order])
    on_one_side = (gaps > 0).all() or (gaps < 0).all()
    return float(np.abs(np.median(gaps))) if on_one_side else 0.0


def _disagree_note(ratio: float) -> Note:
    return Note(
        RUNS_DISAGREE,
        f"The pooled runs differ by up to {ratio:,.3g}× at one size, so they may be of other sizes, code or machines.",
        "Keep such runs apart with --label, --size or --arch.",
        python_advice="Keep such runs apart with label=, size= or arch=.",
        ratio=ratio,
    )


def _apart_note(ratio: float) -> Note:
    return Note(
        "runs-apart",
        f"The pooled runs lie {ratio:,.3g}× apart at neighbouring sizes, so the intervals hold both.",
        "If they are of other code or machines, keep them apart with --label or --arch.",
        python_advice="If they are of other code or machines, keep them apart with label= or arch=.",
        ratio=ratio,
    )


def pool_entries(entries: list[Entry]) -> Entry:
    """One entry for all the samples of these, which are at one point and given oldest first."""
    if len(entries) == 1:
        return entries[0]
    counts = np.array([1 if entry.samples is None else entry.samples for entry in entries])
    if not counts.any():
        return entries[-1]
    pooled = _pool_statistics(entries, counts)
    raws = [entry.raw for entry in entries]
    known = [raw for raw in raws if raw is not None and len(raw)]
    if len(known) < len(entries):
        return pooled
    return dataclasses.replace(_with_raw_samples(pooled, known, counts), packed_conditions=_pool_conditions(entries))


def _pool_statistics(entries: list[Entry], counts: NDArray[Any]) -> Entry:
    """What the entries' means, deviations and counts alone can give."""
    total = int(counts.sum())
    means = np.array([entry.mean for entry in entries])
    mean = float(counts @ means / total)
    all_counted = all(entry.samples is not None for entry in entries)
    launches = [entry.launch for entry in entries if entry.launch is not None]
    roundings = np.array([entry.rounding or 0.0 for entry in entries])
    return dataclasses.replace(
        entries[-1],
        time=mean,
        mean=mean,
        stddev=_pool_deviations(entries, counts, means - mean) if all_counted else None,
        samples=total if all_counted else None,
        launch=float(np.median(launches)) if launches else None,
        # Each run is one piece of evidence, however many samples it had.
        uncertainty=float(means.std(ddof=1)) / math.sqrt(len(means)),
        repeats=len(means),
        rounding=float(counts @ roundings / total) or None,
        packed=None,
        packed_conditions=None,
    )


def _pool_deviations(entries: list[Entry], counts: NDArray[Any], offsets: Floats) -> float | None:
    """The standard deviation of all the samples. `offsets` are the entries' means less the pooled mean."""
    total = int(counts.sum())
    some_unknown = any(entry.stddev is None and count > 1 for entry, count in zip(entries, counts, strict=True))
    if total < 2 or some_unknown:
        return None
    deviations = np.array([entry.stddev or 0.0 for entry in entries])
    within = np.maximum(counts - 1, 0) @ deviations**2
    between = counts @ offsets**2
    return math.sqrt((within + between) / (total - 1))


def _with_raw_samples(pooled: Entry, raws: list[NDArray[Any]], counts: NDArray[Any]) -> Entry:
    """The entry with the runs' raw samples, and with its time and uncertainty taken from them."""
    times = np.concatenate([raw["time"] for raw in raws]).astype(float)
    rounds = np.concatenate([raw["round"] for raw in raws])
    # Each run numbers its own processes from 0.
    by_run = [raw["process"].astype(np.int64) + (index << _PROCESS_BITS) for index, raw in enumerate(raws)]
    _, processes = np.unique(np.concatenate(by_run), return_inverse=True)
    # Where a run kept only some of its raw samples, each stands for several.
    weights = np.concatenate([np.full(len(raw), count / len(raw)) for raw, count in zip(raws, counts, strict=True)])
    return dataclasses.replace(
        pooled,
        time=_weighted_median(times, weights, total=int(counts.sum())),
        uncertainty=median_uncertainty(times, processes, rounds),
        repeats=None,
        packed=pack(times, processes, rounds),
    )


def _weighted_median(values: Floats, weights: Floats, total: int) -> float:
    order = values.argsort()
    # Where half the weight ends exactly between two values, the median is their mean.
    around_half = total / 2 * np.array([1 - 1e-9, 1 + 1e-9])
    middle = np.searchsorted(weights[order].cumsum(), around_half)
    return float(values[order][middle].mean())


def _pool_conditions(entries: list[Entry]) -> str | None:
    conditions = [entry.conditions for entry in entries]
    known = [one for one in conditions if one is not None]
    if len(known) < len(entries):
        return None
    joined = np.concatenate(known)
    return pack_conditions(joined["waited"], joined["probes"])
