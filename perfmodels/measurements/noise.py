"""The two noises of an entry, from whatever its source kept: how well its time is known, and how runs scatter."""

import numpy as np

from perfmodels.fitting.levels import students_factor
from perfmodels.fitting.numerics import median
from perfmodels.measurements.entries import Entries, Floats, group_medians

MAD_TO_DEVIATION = 1.48  # for normal noise, the standard deviation over the median absolute deviation

_LARGEST_SCATTER = 3  # in ln time, a factor of 20
_BORROWED_FREEDOM = 6  # the other entries count as so many further samples
_MOST_OVER_MEDIAN = 8  # a variance that is larger met a disturbance, and says nothing of the others
_FEWEST_FOR_MEDIAN = 5  # raw samples, for their median absolute deviation to mean anything


def standard_errors(entries: Entries) -> Floats:
    """The standard error of each entry's time, in seconds; NaN where it is unknown."""
    by_rounds = entries.column("uncertainty")
    by_samples = entries.column("stddev") / np.sqrt(np.fmax(entries.column("samples"), 1))
    errors = np.fmax(by_samples, by_rounds)
    # Where we measured, the error by rounds is the true one; one preemption inflates a deviation, and samples of one
    # round make a count look better than it is.
    if entries.packed:
        has_raw_samples = np.array([packed is not None for packed in entries.packed])
        errors = np.where(has_raw_samples & (entries.column("samples") >= _FEWEST_FOR_MEDIAN), by_rounds, errors)
    runs = _runs(entries)
    with np.errstate(all="ignore"):
        of_one_run = errors / entries.column("time") * np.sqrt(runs)
        errors = np.fmax(errors, _moderated(of_one_run, runs) / np.sqrt(runs) * entries.column("time"))
    by_rounding = entries.column("rounding") / np.sqrt(3)  # the deviation of a uniform error
    largest: Floats = np.fmax(errors, by_rounding)
    return largest


def _runs(entries: Entries) -> Floats:
    return np.where(np.isnan(entries.column("repeats")), entries.column("samples"), entries.column("repeats"))


def _moderated(deviations: Floats, runs: Floats) -> Floats:
    """A few runs may agree by luck, so each deviation borrows from the others, as in a moderated t-test.

    It is then widened by Student's t for the degrees of freedom that it has. It is NaN where it is unknown.
    """
    known = np.isfinite(deviations) & (runs > 1)
    if not known.any():
        return np.full(len(runs), np.nan)
    variances, freedom = deviations**2, np.where(known, runs - 1, np.nan)
    usual = np.minimum(variances[known], _MOST_OVER_MEDIAN * median(variances[known])).mean()
    borrowed = np.minimum(np.nansum(freedom) - freedom, _BORROWED_FREEDOM)
    moderated = (freedom * variances + borrowed * usual) / (freedom + borrowed)
    return np.asarray(np.sqrt(moderated) * students_factor(freedom + borrowed))


def run_scatter(entries: Entries) -> Floats:
    """The standard deviation of ln time among each entry's runs; NaN where there was only one."""
    times = np.where(entries.column("time") > 0, entries.column("time"), np.nan)
    repeats = entries.column("repeats")
    seconds = np.fmax(entries.column("stddev"), entries.column("uncertainty") * np.sqrt(repeats))
    scatter: Floats = np.minimum(np.log1p(seconds / times), _LARGEST_SCATTER)
    if entries.packed:
        robust = _raw_scatter(entries)
        scatter = np.where(np.isnan(robust), scatter, robust)
    widened: Floats = np.fmax(scatter, _moderated(scatter, _runs(entries)))
    return widened


def _raw_scatter(entries: Entries) -> Floats:
    """From the raw samples. Of many it is the median absolute deviation, which an interruption does not move."""
    raws = entries.raws()
    counts = np.array(list(map(len, raws)))
    has_samples = counts > 0
    entry_of_sample = np.repeat(np.arange(len(raws)), counts)
    ln_times = np.log(np.concatenate(raws)["time"].clip(1e-30))
    medians = np.repeat(group_medians(ln_times, entry_of_sample), counts[has_samples])
    scatter = np.full(len(raws), np.nan)
    scatter[has_samples] = MAD_TO_DEVIATION * group_medians(np.abs(ln_times - medians), entry_of_sample)
    means = np.bincount(entry_of_sample, ln_times, len(raws)) / np.maximum(counts, 1)
    squares = np.bincount(entry_of_sample, (ln_times - means[entry_of_sample]) ** 2, len(raws))
    of_few = np.minimum(np.sqrt(squares / np.where(counts > 1, counts - 1, np.nan)), _LARGEST_SCATTER)
    return np.where(counts >= _FEWEST_FOR_MEDIAN, scatter, of_few)
