"""The two noises of an entry, from whatever its source kept: how well its time is known, and how runs scatter."""

import numpy as np

from perfmodels.model.entries import Entries, Floats, group_medians


def standard_errors(entries: Entries) -> Floats:
    """Of each entry's time, in seconds; NaN where it is unknown."""
    samples, by_runs = np.fmax(entries.column("samples"), 1), entries.column("uncertainty")
    errors = np.fmax(entries.column("stddev") / np.sqrt(samples), by_runs)
    # Where we measured, the error by rounds is the true one; one preemption inflates a deviation, and samples of one
    # round make a count look better than it is.
    if entries.packed:
        errors = np.where([packed is not None for packed in entries.packed], by_runs, errors)
    with_rounding: Floats = np.fmax(errors, entries.column("rounding") / np.sqrt(3))
    return with_rounding


def run_scatter(entries: Entries) -> Floats:
    """The standard deviation of ln time among each entry's runs; NaN where there was only one."""
    times, repeats = np.where(entries.column("time") > 0, entries.column("time"), np.nan), entries.column("repeats")
    seconds = np.fmax(entries.column("stddev"), entries.column("uncertainty") * np.sqrt(repeats))
    scatter: Floats = np.minimum(np.log1p(seconds / times), 3)
    if entries.packed:
        robust = _raw_scatter(entries)
        scatter = np.where(np.isnan(robust), scatter, robust)
    # A deviation from a few runs is often too small. This is near Student's t over the normal, at 90%.
    runs = np.where(np.isnan(repeats), entries.column("samples"), repeats)
    widened: Floats = scatter * (1 + 1 / np.fmax(runs - 1, 1.5))
    return widened


def _raw_scatter(entries: Entries) -> Floats:
    """From the median distance to the median, which one interrupted sample does not move. It needs five samples."""
    raws = entries.raws()
    counts = np.array(list(map(len, raws)))
    logs, entry = np.log(np.concatenate(raws)["time"].clip(1e-30)), np.repeat(np.arange(len(raws)), counts)
    scatter = np.full(len(raws), np.nan)
    distances = np.abs(logs - np.repeat(group_medians(logs, entry), counts[counts > 0]))
    scatter[counts > 0] = 1.48 * group_medians(distances, entry)
    return np.where(counts >= 5, scatter, np.nan)
