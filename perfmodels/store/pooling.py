"""Joining the runs of one revision into one series."""

import dataclasses
import json
import math
from collections.abc import Sequence

import numpy as np

from perfmodels.model.entries import Entries, Entry, median_uncertainty, pack, pack_conditions
from perfmodels.model.history import Series

FAR_APART = 2.0
_INTERLEAVED_APART = math.log(1.2)
DISAGREE = "The pooled runs differ"


def pool(parts: Sequence[Series]) -> Series:
    """Pool series with one key, given oldest first. Entries pool only where size, parameters and extras agree."""
    if len(parts) == 1:
        return parts[0]
    groups: dict[object, list[Entry]] = {}
    for part in parts:
        for entry in part.entries:
            groups.setdefault(_point(entry), []).append(entry)
    entries = sorted(map(pool_entries, groups.values()), key=lambda e: (e.size or 0, *e.params.values()))
    planned = {json.dumps(point, sort_keys=True): point for part in parts for point in part.planned}
    warnings = [warning for part in parts for warning in part.warnings]
    times = ([entry.time for entry in group] for group in groups.values() if len(group) > 1)
    # A few of very many runs are always far off.
    ratios = [
        high / low for some in times for low, high in [np.quantile(some, [0.1, 0.9], method="nearest")] if low > 0
    ]
    if (widest := max(ratios, default=1)) > FAR_APART:
        warnings.append(
            f"{DISAGREE} by up to {widest:,.3g}× at one size, so they may be of other sizes, code or machines. "
            "Keep such runs apart with --label, --size or --arch."
        )
    extra = dict(parts[-1].extra)
    if (apart := max(_apart(part, parts[-1]) for part in parts[:-1])) > _INTERLEAVED_APART:
        extra["runs_apart"] = apart
        warnings.append(
            f"The pooled runs lie {math.exp(apart):,.3g}× apart at neighbouring sizes, so the intervals hold both. "
            "If they are of other code or machines, keep them apart with --label or --arch."
        )
    return dataclasses.replace(
        parts[-1],
        extra=extra,
        entries=Entries.of(entries),
        planned=tuple(planned.values()),
        finished=any(part.finished for part in parts),
        warnings=tuple(dict.fromkeys(warnings)),
        runs=tuple(run for part in parts for run in part.runs),
    )


def _apart(one: Series, other: Series) -> float:
    """In ln time, how far one's own sizes lie off the other's curve. It would pass for an effect of the sizes' kind."""
    # Probes tell the machine's part from the kind's.
    if other.entries.packed_conditions or not all(len(part.entries) > 2 and part.is_curve for part in (one, other)):
        return 0.0
    (x, y), (other_x, other_y) = (np.log(part.curve()) for part in (one, other))
    order = np.argsort(other_x)
    own = (x > other_x.min(initial=math.inf)) & (x < other_x.max(initial=-math.inf)) & ~np.isin(x, other_x)
    if np.count_nonzero(own) < 2:
        return 0.0
    gaps = y[own] - np.interp(x[own], other_x[order], other_y[order])
    return float(np.abs(np.median(gaps))) if (gaps > 0).all() or (gaps < 0).all() else 0.0


def _point(entry: Entry) -> object:
    return entry.size, frozenset(entry.params.items()), json.dumps(entry.extra, sort_keys=True) if entry.extra else None


def pool_entries(entries: list[Entry]) -> Entry:
    if len(entries) == 1:
        return entries[0]
    counts = np.array([1 if entry.samples is None else entry.samples for entry in entries])
    if not counts.any():
        return entries[-1]
    total = int(counts.sum())
    means = np.array([entry.mean for entry in entries])
    mean = float(counts @ means / total)
    counted = all(entry.samples is not None for entry in entries)
    stddev = None
    if counted and total > 1 and all(e.stddev is not None or n <= 1 for e, n in zip(entries, counts, strict=True)):
        within = np.maximum(counts - 1, 0) @ np.array([entry.stddev or 0.0 for entry in entries]) ** 2
        stddev = math.sqrt((within + counts @ (means - mean) ** 2) / (total - 1))
    launches = [entry.launch for entry in entries if entry.launch is not None]
    pooled = dataclasses.replace(
        entries[-1],
        time=mean,
        mean=mean,
        stddev=stddev,
        samples=total if counted else None,
        launch=float(np.median(launches)) if launches else None,
        # Each run is one piece of evidence, however many samples it had.
        uncertainty=float(means.std(ddof=1)) / math.sqrt(len(means)),
        repeats=len(means),
        rounding=float(counts @ np.array([entry.rounding or 0.0 for entry in entries]) / total) or None,
        packed=None,
        packed_conditions=None,
    )
    raws = [raw for entry in entries if (raw := entry.raw) is not None and len(raw)]
    if len(raws) < len(entries):
        return pooled
    times = np.concatenate([raw["time"] for raw in raws]).astype(float)
    rounds = np.concatenate([raw["round"] for raw in raws])
    # Each run numbers its own processes from 0.
    tagged = np.concatenate([raw["process"].astype(np.int64) + (index << 16) for index, raw in enumerate(raws)])
    processes = np.unique(tagged, return_inverse=True)[1]
    # Where a run kept only some of its raw samples, each stands for several.
    weights = np.concatenate([np.full(len(raw), n / len(raw)) for raw, n in zip(raws, counts, strict=True)])
    order = times.argsort()
    middle = np.searchsorted(weights[order].cumsum(), total / 2 * np.array([1 - 1e-9, 1 + 1e-9]))
    return dataclasses.replace(
        pooled,
        time=float(times[order][middle].mean()),
        uncertainty=median_uncertainty(times, processes, rounds),
        repeats=None,
        packed=pack(times, processes, rounds),
        packed_conditions=_pooled_conditions(entries),
    )


def _pooled_conditions(entries: list[Entry]) -> str | None:
    known = [conditions for entry in entries if (conditions := entry.conditions) is not None]
    if len(known) < len(entries):
        return None
    joined = np.concatenate(known)
    return pack_conditions(joined["waited"], joined["probes"])
