"""The statistics of any number of calls at any number of sizes, in bounded memory.

Calls come in batches of rows, so that NumPy does the work. Counts and sums are exact. The median comes from a uniform
sample, by bottom-k sampling: every call draws a random key, and each size keeps the calls with the lowest keys.
"""

import math
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from perfmodels.measurements.entries import Entry, Floats

EXACT_SIZES = 256  # of one timer; with more, sizes are gathered into bins
BINS_PER_DOUBLING = 16
MOST_SLOTS = 100_000
MOST_SAMPLES = 400  # kept for one size, which is enough for a 99th percentile
ALL_SAMPLES = 300_000  # kept for all sizes together
NO_SIZE = -1.0

_ROUNDS = 32  # stretches of the program's run; calls close in time share their luck

# Thinning sorts all kept calls, so it waits until they have grown by a quarter and by this many.
_LEAST_GROWTH = 16_384
_CALLS_PER_ARRAY = 16  # what one more array of kept calls is counted as, for its overhead

_KEPT = np.dtype([("slot", "i4"), ("key", "f8"), ("time", "f8"), ("size", "f8"), ("end", "f8")])

_TimerAndSize = tuple[int, float]


class _Sums(NamedTuple):
    calls: float
    seconds: float
    squared_seconds: float


def _bin_edges(sizes: Floats) -> Floats:
    """Each size as the lower edge of its bin."""
    edges = np.exp2(np.floor(np.log2(np.maximum(sizes, 1e-300)) * BINS_PER_DOUBLING) / BINS_PER_DOUBLING)
    return np.where(sizes > 0, edges, sizes)


class CallStatistics:
    """A slot holds the calls of one timer at one size, or in one bin."""

    def __init__(self) -> None:
        self.dropped = 0
        """Calls that found no slot."""
        self.binned: set[int] = set()
        """The timers that have too many sizes to keep apart."""
        self._slots: dict[_TimerAndSize, int] = {}
        self._sizes_of_timer: Counter[int] = Counter()
        self._sums = np.zeros((len(_Sums._fields), 0))  # a column for each slot
        self._cutoffs = np.ones(0)  # no key above its slot's cutoff can be among the lowest
        self._kept: list[NDArray[np.void]] = []
        self._kept_at_thinning = 0
        self._kept_since = 0
        self._random = np.random.default_rng()

    def add(self, timers: NDArray[np.intp], sizes: Floats, times: Floats, ends: Floats) -> None:
        """Take a batch of calls, each with its timer's number, its size, its seconds and when it ended."""
        slots = self._slots_of(timers, sizes)
        has_slot = slots >= 0
        self.dropped += int((~has_slot).sum())
        slots, sizes, times, ends = slots[has_slot], sizes[has_slot], times[has_slot], ends[has_slot]
        for row, weights in zip(self._sums, (None, times, times * times), strict=True):
            row += np.bincount(slots, weights, len(row))

        keys = self._random.random(len(slots))
        may_stay = keys < self._cutoffs[slots]
        kept = np.empty(int(may_stay.sum()), _KEPT)
        for name, values in {"slot": slots, "key": keys, "time": times, "size": sizes, "end": ends}.items():
            kept[name] = values[may_stay]
        self._kept.append(kept)
        self._kept_since += len(kept) + _CALLS_PER_ARRAY
        if self._kept_since > self._kept_at_thinning // 4 + _LEAST_GROWTH:
            self._thin()

    def entries(self, timers: set[int]) -> dict[int, list[Entry]]:
        """The entries of each of these timers that has calls, by ascending size."""
        kept = self._thin()
        starts = np.searchsorted(kept["slot"], np.arange(len(self._slots) + 1))
        span = (kept["end"].min(), kept["end"].max()) if len(kept) else (0.0, 0.0)
        found: dict[int, list[Entry]] = {}
        for (timer, _), slots in sorted(self._slots_by_entry(timers).items()):
            rows = np.concatenate([kept[starts[slot] : starts[slot + 1]] for slot in slots])
            # Only below the lowest of their cutoffs are several slots one uniform sample.
            rows = rows[rows["key"] <= self._cutoffs[slots].min()]
            sums = _Sums(*self._sums[:, slots].sum(axis=1).tolist())
            found.setdefault(timer, []).append(_entry(rows, sums, span))
        return found

    def _slots_by_entry(self, timers: set[int]) -> dict[_TimerAndSize, list[int]]:
        """The sizes from before a timer had too many now join their bins."""
        groups: dict[_TimerAndSize, list[int]] = {}
        for (timer, size), slot in self._slots.items():
            if timer not in timers:
                continue
            if timer in self.binned:
                size = float(_bin_edges(np.array(size * (1 + 1e-12))))  # an edge must not round into the bin below
            groups.setdefault((timer, size), []).append(slot)
        return groups

    def _slots_of(self, timers: NDArray[np.intp], sizes: Floats) -> NDArray[np.intp]:
        """Each call's slot, which is made if it is new, or -1 if there is no room for it."""
        while True:
            distinct, index_of_call = self._distinct(timers, sizes)
            new = [pair for pair in distinct if pair not in self._slots]
            new_sizes = Counter(timer for timer, _ in new)
            too_many = {timer for timer, more in new_sizes.items() if self._sizes_of_timer[timer] + more > EXACT_SIZES}
            if too_many <= self.binned:
                break
            self.binned |= too_many
        self._sizes_of_timer += new_sizes
        self._add_slots(new[: MOST_SLOTS - len(self._slots)])
        slots: NDArray[np.intp] = np.array([self._slots.get(pair, -1) for pair in distinct])[index_of_call]
        return slots

    def _distinct(self, timers: NDArray[np.intp], sizes: Floats) -> tuple[list[_TimerAndSize], NDArray[np.intp]]:
        """The different pairs of a timer and a size or bin, and which of them each call has."""
        if self.binned:
            sizes = np.where(np.isin(timers, list(self.binned)), _bin_edges(sizes), sizes)
        values, ranks = np.unique(sizes, return_inverse=True)
        # One whole number for both, since finding distinct rows is many times slower.
        codes, index_of_call = np.unique(timers * len(values) + ranks, return_inverse=True)
        code_timers, code_ranks = np.divmod(codes, len(values))
        return list(zip(code_timers.tolist(), values[code_ranks].tolist(), strict=True)), index_of_call

    def _add_slots(self, pairs: list[_TimerAndSize]) -> None:
        if not pairs:
            return
        for pair in pairs:
            self._slots[pair] = len(self._slots)
        self._sums = np.pad(self._sums, ((0, 0), (0, len(pairs))))
        self._cutoffs = np.append(self._cutoffs, np.ones(len(pairs)))

    def _thin(self) -> NDArray[np.void]:
        """Keep only the calls with the lowest keys of each slot, and give them in the order of their slots."""
        most = max(min(MOST_SAMPLES, ALL_SAMPLES // max(len(self._slots), 1)), 1)
        kept = np.concatenate([np.empty(0, _KEPT), *self._kept])
        self._kept = [kept]  # so that no more than two copies exist at once
        order = np.argsort(kept["slot"] + kept["key"])  # a key is below 1, so it sorts by slot and then by key
        slots = kept["slot"][order]
        rank_in_slot = np.arange(len(kept)) - np.searchsorted(slots, slots)
        last_of_full_slots = kept[order[rank_in_slot == most - 1]]
        self._cutoffs[last_of_full_slots["slot"]] = last_of_full_slots["key"]
        self._kept = [kept[order[rank_in_slot < most]]]
        self._kept_at_thinning, self._kept_since = len(self._kept[0]), 0
        return self._kept[0]


def _entry(rows: NDArray[np.void], sums: _Sums, span: tuple[float, float]) -> Entry:
    first_end, last_end = span
    rounds = ((rows["end"] - first_end) / max(last_end - first_end, 1e-12) * (_ROUNDS - 1)).astype(int)
    # Where time grows with size, the median time is that of the median size.
    size = float(np.median(rows["size"]))
    sampled = Entry.from_samples(rows["time"], np.zeros(len(rows), int), rounds, size=None if size < 0 else size)
    stddev = None
    if sums.calls > 1:
        squared_deviations = max(sums.squared_seconds - sums.seconds * sums.seconds / sums.calls, 0)
        stddev = math.sqrt(squared_deviations / (sums.calls - 1))
    return replace(sampled, samples=round(sums.calls), mean=sums.seconds / sums.calls, stddev=stddev)
