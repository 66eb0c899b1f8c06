"""The statistics of any number of calls at any number of sizes, in bounded memory.

Calls come in batches of rows, so that NumPy does the work. Counts and sums are exact. The median comes from a uniform
sample: every call draws a random ticket, and each size keeps the calls with the lowest.
"""

import math
from collections import Counter
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from perfmodels.model.entries import Entry, Floats

EXACT_SIZES = 256  # of one timer; with more, sizes are gathered into bins
BINS_PER_DOUBLING = 16
MOST_SLOTS = 100_000
MOST_SAMPLES = 200  # kept for one size
ALL_SAMPLES = 300_000
NO_SIZE = -1.0
_ROUNDS = 32  # stretches of the program's run; calls close in time share their luck

_KEPT = np.dtype([("slot", "i4"), ("ticket", "f8"), ("time", "f8"), ("size", "f8"), ("end", "f8")])


def _binned(sizes: Floats) -> Floats:
    """Each size as the lower edge of its bin."""
    edges = np.exp2(np.floor(np.log2(np.maximum(sizes, 1e-300)) * BINS_PER_DOUBLING) / BINS_PER_DOUBLING)
    return np.where(sizes > 0, edges, sizes)


class Ledger:
    """A slot holds the calls of one timer at one size, or in one bin."""

    def __init__(self) -> None:
        self.dropped = 0
        """Calls that found no slot."""
        self.binned: set[int] = set()
        self._slots: dict[tuple[int, float], int] = {}
        self._counts: Counter[int] = Counter()
        self._sums = np.zeros((3, 0))  # calls, seconds, squared seconds
        self._bars = np.ones(0)  # no ticket above its slot's can be among the lowest
        self._kept: list[NDArray[np.void]] = []
        self._settled = self._waiting = 0
        self._random = np.random.default_rng()

    def add(self, timers: NDArray[np.intp], sizes: Floats, times: Floats, ends: Floats) -> None:
        slots = self._find(timers, sizes)
        known = slots >= 0
        self.dropped += int((~known).sum())
        slots, sizes, times, ends = slots[known], sizes[known], times[known], ends[known]
        if (more := len(self._slots) - len(self._bars)) > 0:
            self._sums, self._bars = np.pad(self._sums, ((0, 0), (0, more))), np.append(self._bars, np.ones(more))
        for row, weights in zip(self._sums, (None, times, times * times), strict=True):
            row += np.bincount(slots, weights, len(row))
        tickets = self._random.random(len(slots))
        lucky = tickets < self._bars[slots]
        kept = np.empty(int(lucky.sum()), _KEPT)
        for name, values in zip(_KEPT.names or (), (slots, tickets, times, sizes, ends), strict=True):
            kept[name] = values[lucky]
        self._kept.append(kept)
        self._waiting += len(kept) + 16
        if self._waiting > self._settled // 4 + 16_384:
            self._settle()

    def _find(self, timers: NDArray[np.intp], sizes: Floats) -> NDArray[np.intp]:
        while True:
            keys = np.where(np.isin(timers, list(self.binned)), _binned(sizes), sizes) if self.binned else sizes
            values, ranks = np.unique(keys, return_inverse=True)
            pairs, which = np.unique(timers * len(values) + ranks, return_inverse=True)
            found = list(zip((pairs // len(values)).tolist(), values[pairs % len(values)].tolist(), strict=True))
            new = Counter(key[0] for key in found if key not in self._slots)
            crowded = {timer for timer, count in new.items() if self._counts[timer] + count > EXACT_SIZES} - self.binned
            if not crowded:
                break
            self.binned |= crowded
        self._counts += new
        for key in found if new else ():
            if len(self._slots) < MOST_SLOTS:
                self._slots.setdefault(key, len(self._slots))
        slots: NDArray[np.intp] = np.array([self._slots.get(key, -1) for key in found])[which]
        return slots

    def _settle(self) -> NDArray[np.void]:
        """Keep only the lowest tickets of each slot."""
        most = max(min(MOST_SAMPLES, ALL_SAMPLES // max(len(self._slots), 1)), 1)
        kept = np.concatenate([np.empty(0, _KEPT), *self._kept])
        self._kept = [kept]  # so that no more than two copies exist at once
        order = np.argsort(kept["slot"] + kept["ticket"])
        slots = kept["slot"][order]
        place = np.arange(len(kept)) - np.searchsorted(slots, slots)
        last = kept[order[place == most - 1]]
        self._bars[last["slot"]] = last["ticket"]
        self._kept = [kept[order[place < most]]]
        self._settled, self._waiting = len(self._kept[0]), 0
        return self._kept[0]

    def entries(self, wanted: set[int]) -> dict[int, list[Entry]]:
        """Those of these timers, by size."""
        kept = self._settle()
        edges = np.searchsorted(kept["slot"], np.arange(len(self._slots) + 1))
        groups: dict[tuple[int, float], list[int]] = {}
        for (timer, size), slot in self._slots.items():
            if timer in wanted:
                # The sizes from before a timer had too many now join their bins.
                key = float(_binned(np.array(size * (1 + 1e-12)))) if timer in self.binned else size
                groups.setdefault((timer, key), []).append(slot)
        span = (kept["end"].min(), kept["end"].max()) if len(kept) else (0.0, 0.0)
        found: dict[int, list[Entry]] = {}
        for (timer, _), slots in sorted(groups.items()):
            rows = np.concatenate([kept[edges[slot] : edges[slot + 1]] for slot in slots])
            rows = rows[rows["ticket"] <= self._bars[slots].min()]
            found.setdefault(timer, []).append(_entry(rows, self._sums[:, slots].sum(axis=1), span))
        return found


def _entry(rows: NDArray[np.void], sums: Floats, span: tuple[float, float]) -> Entry:
    calls, seconds, squares = sums.tolist()
    rounds = ((rows["end"] - span[0]) / max(span[1] - span[0], 1e-12) * (_ROUNDS - 1)).astype(int)
    # Where time grows with size, the median time is that of the median size.
    size = float(np.median(rows["size"]))
    sampled = Entry.from_samples(rows["time"], np.zeros(len(rows), int), rounds, size=None if size < 0 else size)
    spread = math.sqrt(max(squares - seconds * seconds / calls, 0) / (calls - 1)) if calls > 1 else None
    return replace(sampled, samples=round(calls), mean=seconds / calls, stddev=spread)
