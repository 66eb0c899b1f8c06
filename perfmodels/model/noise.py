"""The two noises of an entry, from whatever its source kept: how well its time is known, and how runs scatter."""

import numpy as np

from perfmodels.model.entries import Entries, Floats, group_medians

MAD_TO_DEVIATION = 1.48  # for normal noise, the standard deviation over the median absolute deviation

_LARGEST_SCATTER = 3  # in ln time, a factor of 20
_FEWEST_FOR_MEDIAN = 5  # raw samples, for their median absolute deviation to mean anything


def standard_errors(entries: Entries) -> Floats:
    """The standard error of each entry's time, in seconds; NaN where it is unknown."""
    by_rounds = entries.column("uncertainty")
    by_samples = entries.column("stddev") / np.sqrt(np.fmax(entries.column("samples"), 1))
    errors = np.fmax(by_samples, by_rounds)
    # Where we measured, the error by rounds is the true one; one preemption inflates a deviation, and samples of one
    # round make a count look better than it is.
    if entries.packed:
        has_raw_samples = [packed is not None for packed in entries.packed]
        errors = np.where(has_raw_samples, by_rounds, errors)
    by_rounding = entries.column("rounding") / np.sqrt(3)  # the deviation of a uniform error
    largest: Floats = np.fmax(errors, by_rounding)
    return largest


def run_scatter(entries: Entries) -> Floats:
    """The standard deviation of ln time among each entry's runs; NaN where there was only one."""
    times = np.where(entries.column("time") > 0, entries.column("time"), np.nan)
    repeats = entries.column("repeats")
    seconds = np.fmax(entries.column("stddev"), entries.column("uncertainty") * np.sqrt(repeats))
    scatter: Floats = np.minimum(np.log1p(seconds / times), _LARGEST_SCATTER)
    if entries.packed:
        robust = _raw_scatter(entries)
        scatter = np.where(np.isnan(robust), scatter, robust)
    # A deviation from a few runs is often too small. This is near Student's t over the normal, at 90%.
    runs = np.where(np.isnan(repeats), entries.column("samples"), repeats)
    widened: Floats = scatter * (1 + 1 / np.fmax(runs - 1, 1.5))
    return widened


def _raw_scatter(entries: Entries) -> Floats:
    """The scatter from the raw samples' median absolute deviation, which one interrupted sample does not move."""
    raws = entries.raws()
    counts = np.array(list(map(len, raws)))
    has_samples = counts > 0
    entry_of_sample = np.repeat(np.arange(len(raws)), counts)
    ln_times = np.log(np.concatenate(raws)["time"].clip(1e-30))
    medians = np.repeat(group_medians(ln_times, entry_of_sample), counts[has_samples])
    scatter = np.full(len(raws), np.nan)
    scatter[has_samples] = MAD_TO_DEVIATION * group_medians(np.abs(ln_times - medians), entry_of_sample)
    return np.where(counts >= _FEWEST_FOR_MEDIAN, scatter, np.nan)
