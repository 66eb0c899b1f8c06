"""How well the ln times of a series, and weighted sums of them, are known. docs/comparing.md has the method.

The variance is estimated three times, with entries, rounds and processes as the independent units.
"""

from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from perfmodels.comparison.curves import Indices
from perfmodels.comparison.variance import BY_PROCESS, TINY, Variance
from perfmodels.measurements.entries import Entries, Floats, group_medians

MEDIAN_COST = 1.25  # a median's standard error over a mean's, for normal noise

_MOST_INDEPENDENT = 25  # samples that a summary with no rounds may count for; it is a single run
_STRETCHES = 4  # of time, which stand in for processes where there was only one
_CLIP = 4.0  # median deviations; a preempted round moves a median no more than a slightly slow one does
_NEIGHBOURS = 4  # the most entries that lend their degrees of freedom to one entry's scatter between processes
_ASSUMED_QUANTILE = 0.75  # of the others' noise, for an entry whose own is unknown
_ASSUMED_COUNT = 2  # of runs behind a stated error, and of degrees of freedom of an assumed one


class RoundTimes(NamedTuple):
    """One ln time, or one difference of two, for each entry in each round that measured it."""

    entry: Indices
    process: Indices
    round: Indices
    value: Floats

    @classmethod
    def of(cls, entries: Entries) -> Self:
        """The median of each round's raw samples. A round whose median is zero is left out."""
        raws = entries.raws()
        samples = np.concatenate(raws)
        entry_of_sample = np.repeat(np.arange(len(raws)), [len(raw) for raw in raws])
        key_of_sample = _key(entry_of_sample, samples["process"], samples["round"])
        medians = group_medians(samples["time"], key_of_sample)
        keys = np.unique(key_of_sample)[medians > 0]
        return cls(keys >> 32, keys >> 16 & 0xFFFF, keys & 0xFFFF, np.log(medians[medians > 0]))

    def minus(self, other: "RoundTimes") -> "RoundTimes":
        """The differences, in the rounds that measured both."""
        _, ours, theirs = np.intersect1d(self._keys(), other._keys(), return_indices=True)
        return RoundTimes(
            self.entry[ours], self.process[ours], self.round[ours], self.value[ours] - other.value[theirs]
        )

    def medians(self, count: int) -> Floats:
        """The median over the rounds for each of `count` entries; NaN for one that has no round."""
        return _medians_by_entry(self.value, self.entry, count)

    def _keys(self) -> NDArray[np.int64]:
        return _key(self.entry, self.process, self.round)


def _key(entry: NDArray[Any], process: NDArray[Any], round_number: NDArray[Any]) -> NDArray[np.int64]:
    """The three numbers in one, which sorts as they do. Those of processes and rounds have 16 bits each."""
    key: NDArray[np.int64] = entry.astype(np.int64) << 32 | process.astype(np.int64) << 16 | round_number
    return key


def _medians_by_entry(values: Floats, entry: Indices, count: int) -> Floats:
    medians = np.full(count, np.nan)
    medians[np.unique(entry)] = group_medians(values, entry)
    return medians


class _Level(NamedTuple):
    """The variance of a weighted sum, as estimated with one kind of unit."""

    variance: float
    dof: float


class _Clusters:
    """Cluster-robust variances: the residuals of one cluster, a round or a process, may be correlated in any way.

    The three arrays have a row for each entry in each cluster. `count` is the number of entries.
    """

    def __init__(self, cluster: Indices, entry: Indices, residuals: Floats, count: int) -> None:
        self._cluster = np.unique(cluster, return_inverse=True)[1]
        self._entry = entry
        self.counts = np.bincount(entry, minlength=count)
        """For each entry, the number of clusters that measured it."""
        means = np.bincount(entry, residuals, count) / np.maximum(self.counts, 1)
        scales = np.sqrt(np.maximum(self.counts * (self.counts - 1), 1))
        self._contributions = (residuals - means[entry]) / scales[entry]
        self.variances: Floats = np.bincount(entry, self._contributions**2, count).astype(float)
        """For each entry, the variance of its mean over the clusters."""

    def of_sum(self, weights: Floats) -> _Level:
        sums = np.bincount(self._cluster, weights[self._entry] * self._contributions)
        clusters_used = np.unique(self._cluster[weights[self._entry] != 0])
        return _Level(float(sums @ sums), max(len(clusters_used) - 1, 0))


class Evidence:
    """The errors of the entries of one series, or with `differences`, of their change in paired rounds."""

    unit: Literal["process", "round", "run"]
    """The largest kind of unit of which there are several; `run` if there is none."""
    units: int
    """How many of those there are."""

    def __init__(self, entries: Entries, differences: RoundTimes | None = None) -> None:
        count = len(entries)
        rounds = RoundTimes.of(entries) if differences is None else differences
        residuals = rounds.value - rounds.medians(count)[rounds.entry]
        # The rounds of all processes, numbered in the order in which they ran.
        sequence = np.unique(rounds.process << 16 | rounds.round, return_inverse=True)[1]
        round_count = int(sequence.max(initial=0)) + 1
        process_count = len(np.unique(rounds.process))

        if process_count > 1:
            self.unit, self.units = "process", process_count
            process = rounds.process
        else:
            self.unit = "round" if round_count > 1 else "run"
            self.units = round_count
            process = _stretches_of_time(sequence, round_count)

        self._rounds = _round_clusters(sequence, rounds.entry, residuals, count)
        self._processes = _process_clusters(process, rounds.entry, residuals, count)
        self._own, self._own_dofs = self._own_variances(entries, use_summaries=differences is None)

    def _own_variances(self, entries: Entries, use_summaries: bool) -> tuple[Floats, Floats]:
        """The variance of each entry taken by itself, and its degrees of freedom."""
        counts = self._rounds.counts.astype(float)
        variances = np.where(counts > 1, self._rounds.variances, np.nan)
        if use_summaries:
            stated_variances, stated_counts = _from_summaries(entries)
            variances = np.where(counts > 0, variances, stated_variances)
            counts = np.where(counts > 0, counts, stated_counts)

        # An entry with one round is taken to be as noisy as the others.
        known = ~np.isnan(variances)
        if known.any():
            variances[~known] = np.quantile((variances * counts)[known], _ASSUMED_QUANTILE)

        # A time that was rounded for printing is off by a uniform error.
        variances += np.nan_to_num(entries.column("rounding") / entries.column("time")) ** 2 / 3

        # An entry with one process is taken to vary between processes as the others do.
        several = self._processes.counts > 1
        if several.any():
            between = (self._processes.variances - self._rounds.variances).clip(0) * self._processes.counts
            variances[~several] += np.median(between[several])
        return variances, np.where(known, np.maximum(counts - 1, 1), _ASSUMED_COUNT)

    def of_entries(self) -> Variance:
        """The variance of each entry's ln time."""
        count = len(self._own)
        between_processes = np.maximum(self._processes.variances - self._own, 0)
        known = ~np.isnan(self._own)
        if known.any():
            # A few processes may agree at one size by chance.
            between_processes = np.maximum(between_processes, between_processes[known].mean())
        # What all entries share is known only from the few processes; the rest also from the neighbouring entries.
        of_mean = self.of_sum(np.full(count, 1 / count))
        shared = np.minimum(of_mean.parts[BY_PROCESS], between_processes)
        process_dofs = np.maximum(self._processes.counts - 1, 0)
        parts = [self._own, between_processes - shared, shared]
        dofs = [self._own_dofs, process_dofs * min(count, _NEIGHBOURS), process_dofs]
        return Variance(np.array(parts), np.array(dofs, dtype=float))

    def of_sum(self, weights: Floats) -> Variance:
        """The variance of a sum of the ln times, with a weight for each entry.

        The largest of the three estimates counts, so each part is what its level adds to those before it.
        """
        used = weights != 0
        terms = (weights**2 * self._own)[used]
        dof = terms.sum() ** 2 / max((terms**2 / self._own_dofs[used]).sum(), TINY)
        levels = [_Level(terms.sum(), dof), self._rounds.of_sum(weights), self._processes.of_sum(weights)]
        largest_so_far = np.maximum.accumulate([level.variance for level in levels])
        return Variance(np.diff(largest_so_far, prepend=0), np.array([level.dof for level in levels], dtype=float))


def _stretches_of_time(sequence: Indices, round_count: int) -> Indices:
    """The stretch in which each round lies. There is only one unless each can have two rounds."""
    if round_count < 2 * _STRETCHES:
        return np.zeros_like(sequence)
    return sequence * _STRETCHES // round_count


def _round_clusters(sequence: Indices, entry: Indices, residuals: Floats, count: int) -> _Clusters:
    limit = _CLIP * _medians_by_entry(np.abs(residuals), entry, count)[entry]
    return _Clusters(sequence, entry, MEDIAN_COST * residuals.clip(-limit, limit), count)


def _process_clusters(process: Indices, entry: Indices, residuals: Floats, count: int) -> _Clusters:
    """Each process gives each entry one residual, the median over its rounds."""
    key_of_round = entry << 32 | process
    keys = np.unique(key_of_round)
    return _Clusters(keys & 0xFFFFFFFF, keys >> 32, group_medians(residuals, key_of_round), count)


def _from_summaries(entries: Entries) -> tuple[Floats, Floats]:
    """The variance of each ln time by its stated deviation or error, and the samples or runs that it rests on."""
    times = entries.column("time")
    samples = np.minimum(entries.column("samples"), _MOST_INDEPENDENT)
    within_runs = (entries.column("stddev") / times) ** 2 / np.where(samples > 1, samples, np.nan)
    between_runs = (entries.column("uncertainty") / times) ** 2
    counts = np.where(between_runs >= np.nan_to_num(within_runs), entries.column("repeats"), samples)
    return np.fmax(within_runs, between_runs), np.nan_to_num(counts, nan=_ASSUMED_COUNT)
