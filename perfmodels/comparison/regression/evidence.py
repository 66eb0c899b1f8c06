"""How well ln times, and weighted sums of them, are known. docs/comparing.md has the method.

Samples of one round share its luck, and rounds of one process share its layout in memory, so variance is kept in
three parts: what averages out over entries, what only averages out over rounds, and what only over processes.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from perfmodels.comparison.curves import Indices
from perfmodels.fitting.points import LEAST_NOISE
from perfmodels.model.entries import Entries, Floats, group_medians

MOST_INDEPENDENT = 25  # samples that a summary with no rounds may count for; it is a single run
_STRETCHES = 4  # of time, which stand in for processes where there was only one
_MEDIAN_COST = 1.25  # a median's error over a mean's, for normal noise
_CLIP = 4.0  # median deviations; a preempted round moves a median no more than a slightly slow one does
_NEIGHBOURS = 4
_MANY = 1e6


class Variance(NamedTuple):
    """The three parts along the first axis, each with its degrees of freedom. NaN is unknown."""

    parts: Floats
    dofs: Floats

    @classmethod
    def plain(cls, variance: Any, dof: Any = _MANY) -> Self:
        none = np.zeros_like(variance, dtype=float)
        return cls(np.array([variance, none, none]), np.array([none + dof, none, none]))

    def plus(self, other: "Variance") -> "Variance":
        parts = self.parts + other.parts
        with np.errstate(all="ignore"):
            welch = parts**2 / (self._doubt() + other._doubt())
        # Processes of two runs vary alike, so the two few estimates of that support each other.
        welch[2] = np.fmax(welch[2], 2 * np.minimum(self.dofs[2], other.dofs[2]))
        return Variance(parts, np.nan_to_num(welch, posinf=_MANY))

    def widened(self, variance: float) -> "Variance":
        """With a further variance that is known, and so costs no degrees of freedom."""
        if not variance:
            return self
        parts, dofs = self.parts.copy(), self.dofs.copy()
        parts[0] += variance
        dofs[0] = np.minimum(parts[0] ** 2 / np.maximum(self._doubt()[0], 1e-300), _MANY)
        return Variance(parts, dofs)

    def _doubt(self) -> Floats:
        return self.parts**2 / np.maximum(self.dofs, 1)

    @property
    def error(self) -> Any:
        return np.sqrt(self.parts.sum(axis=0) + LEAST_NOISE**2)

    def reach(self, chance: float) -> Any:
        """How far above the estimate the truth lies with this chance."""
        from scipy.special import stdtrit

        dof = self.error**4 / np.maximum(self._doubt().sum(axis=0), 1e-300)
        return -stdtrit(np.clip(dof, 1, _MANY), chance) * self.error


class Rounds(NamedTuple):
    """One ln time, or one difference of two, for each entry in each round that measured it."""

    entry: Indices
    process: Indices
    round: Indices
    value: Floats

    @classmethod
    def of(cls, entries: Entries) -> Self:
        raws = entries.raws()
        raw = np.concatenate(raws)
        key = _key(np.repeat(np.arange(len(raws)), list(map(len, raws))), raw["process"], raw["round"])
        keys, medians = np.unique(key), group_medians(raw["time"], key)
        keys, medians = keys[medians > 0], medians[medians > 0]
        return cls(keys >> 32, keys >> 16 & 0xFFFF, keys & 0xFFFF, np.log(medians))

    def minus(self, other: "Rounds") -> "Rounds":
        """The differences, in the rounds that measured both."""
        _, ours, theirs = np.intersect1d(_key(*self[:3]), _key(*other[:3]), return_indices=True)
        return Rounds(self.entry[ours], self.process[ours], self.round[ours], self.value[ours] - other.value[theirs])

    def medians(self, count: int) -> Floats:
        return _by_entry(self.value, self.entry, count)


def _key(entry: NDArray[Any], process: NDArray[Any], round_number: NDArray[Any]) -> NDArray[np.int64]:
    key: NDArray[np.int64] = entry.astype(np.int64) << 32 | process.astype(np.int64) << 16 | round_number
    return key


def _by_entry(values: Floats, entry: Indices, count: int) -> Floats:
    medians = np.full(count, np.nan)
    medians[np.unique(entry)] = group_medians(values, entry)
    return medians


class _Shares:
    """What each unit of evidence adds to the error of each entry."""

    def __init__(self, unit: Indices, entry: Indices, residuals: Floats, count: int) -> None:
        self.unit, self.entry = np.unique(unit, return_inverse=True)[1], entry
        self.units = np.bincount(entry, minlength=count)
        centred = residuals - (np.bincount(entry, residuals, count) / np.maximum(self.units, 1))[entry]
        self.share = centred / np.sqrt(np.maximum(self.units * (self.units - 1), 1))[entry]
        self.each: Floats = np.bincount(entry, self.share**2, count).astype(float)

    def of_sum(self, weights: Floats) -> tuple[float, int]:
        used = weights[self.entry] != 0
        sums = np.bincount(self.unit, weights[self.entry] * self.share)
        return float(sums @ sums), max(len(np.unique(self.unit[used])) - 1, 0)


class Evidence:
    """The errors of the entries of one series, or with `differences`, of their change in paired rounds."""

    def __init__(self, entries: Entries, differences: Rounds | None = None) -> None:
        count, rounds = len(entries), Rounds.of(entries) if differences is None else differences
        residuals = rounds.value - rounds.medians(count)[rounds.entry]
        limit = _CLIP * _by_entry(np.abs(residuals), rounds.entry, count)[rounds.entry]
        in_order = np.unique(rounds.process << 16 | rounds.round, return_inverse=True)[1]
        self._rounds = _Shares(in_order, rounds.entry, _MEDIAN_COST * residuals.clip(-limit, limit), count)
        processes, number = len(np.unique(rounds.process)), int(in_order.max(initial=0)) + 1
        stretch = in_order * _STRETCHES // number * (number >= 2 * _STRETCHES)
        key = rounds.entry << 32 | (rounds.process if processes > 1 else stretch)
        keys = np.unique(key)
        self._processes = _Shares(keys & 0xFFFFFFFF, keys >> 32, group_medians(residuals, key), count)
        self.unit = "process" if processes > 1 else "round" if number > 1 else "run"
        self.units = processes if processes > 1 else number
        self._own, self._dofs = self._own_variances(entries, summaries=differences is None)

    def _own_variances(self, entries: Entries, summaries: bool) -> tuple[Floats, Floats]:
        counts = self._rounds.units.astype(float)
        variances = np.where(counts > 1, self._rounds.each, np.nan)
        if summaries:
            times, samples = entries.column("time"), np.minimum(entries.column("samples"), MOST_INDEPENDENT)
            within = (entries.column("stddev") / times) ** 2 / np.where(samples > 1, samples, np.nan)
            between = (entries.column("uncertainty") / times) ** 2
            stated = np.where(between >= np.nan_to_num(within), entries.column("repeats"), samples)
            variances = np.where(counts > 0, variances, np.fmax(within, between))
            counts = np.where(counts > 0, counts, np.nan_to_num(stated, nan=2))
        # An entry with one round, or one process, is taken to be as noisy as the others.
        if (known := ~np.isnan(variances)).any():
            variances[~known] = np.quantile((variances * counts)[known], 0.75)
        variances += np.nan_to_num(entries.column("rounding") / entries.column("time")) ** 2 / 3
        if (several := self._processes.units > 1).any():
            excess = (self._processes.each - self._rounds.each).clip(0) * self._processes.units
            variances[~several] += np.median(excess[several])
        return variances, np.where(known, np.maximum(counts - 1, 1), 2)

    def each(self, rows: Indices) -> Variance:
        count, known = len(self._own), ~np.isnan(self._own)
        excess = np.maximum(self._processes.each - self._own, 0)
        if known.any():
            excess = np.maximum(excess, excess[known].mean())  # a few processes may agree at one size by chance
        # What all entries share is known from few processes; the rest also from the entries beside it.
        shared = np.minimum(self.of_sum(np.full(count, 1 / count)).parts[2], excess)
        spare = np.maximum(self._processes.units - 1, 0)
        dofs = [self._dofs, spare * min(count, _NEIGHBOURS), spare]
        return Variance(np.array([self._own, excess - shared, shared])[:, rows], np.array(dofs, dtype=float)[:, rows])

    def of_sum(self, weights: Floats) -> Variance:
        """`weights` has one for each entry."""
        terms = (weights**2 * self._own)[weights != 0]
        dof = terms.sum() ** 2 / max((terms**2 / self._dofs[weights != 0]).sum(), 1e-300)
        levels, dofs = zip(
            (terms.sum(), dof), self._rounds.of_sum(weights), self._processes.of_sum(weights), strict=True
        )
        return Variance(np.diff(np.maximum.accumulate(levels), prepend=0), np.array(dofs, dtype=float))
