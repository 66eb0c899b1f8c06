"""A series' raw samples and probe readings, gathered by visit."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from perfmodels.fitting.numerics import median, unique
from perfmodels.measurements.entries import Floats, group_medians
from perfmodels.measurements.speed.states import STATES_KEPT, State

TIME_SLICE = 3e-3  # seconds that a scheduler lets a thread run; a call that is much shorter seldom waits

_MOST_WAITED = 0.95  # as a share of a sample; a spinning kernel may have waited for nearly all of a call


class Visits:
    """Arrays with a row for each raw sample, whose names begin with `sample`, and arrays with a row for each visit.

    Args:
        raws: Each entry's raw samples.
        conditions: Each entry's waits and probes, one for each raw sample.
    """

    def __init__(self, raws: list[NDArray[Any]], conditions: list[NDArray[Any]]) -> None:
        readings = np.concatenate(conditions)
        self.samples = np.concatenate(raws)
        self.sample_entry = np.repeat(np.arange(len(raws)), list(map(len, raws)))
        times = self.samples["time"].astype(float)
        self.sample_wait = -np.log1p(-np.clip(readings["waited"] / times, 0, _MOST_WAITED))
        """ln of the factor by which waiting for a core stretched the sample."""

        # A visit is one entry, process and round. The three are packed into one integer to group by.
        process_and_round = self.samples["process"].astype(np.int64) << 16 | self.samples["round"]
        visit_key = self.sample_entry.astype(np.int64) << 32 | process_and_round
        _, first_sample, self.sample_visit = np.unique(visit_key, return_index=True, return_inverse=True)

        self.entry = self.sample_entry[first_sample]
        self.round = np.unique(process_and_round[first_sample], return_inverse=True)[1]
        self.ln_time = group_medians(np.log(times), visit_key)
        self.wait = self.ln_time - group_medians(np.log(times) - self.sample_wait, visit_key)
        """The part of `ln_time` that was waiting for a core."""
        self.probes = np.log(readings["probes"][first_sample].astype(float))
        self.per_entry = np.bincount(self.entry)
        """How many visits each entry had."""

    def __len__(self) -> int:
        return len(self.ln_time)

    @cached_property
    def state(self) -> State:
        """The machine's median state over all the visits."""
        return self._state_during(np.ones(len(self), bool))

    def states(self) -> list[State]:
        """The states during successive stretches of the series, each with about as many visits."""
        rank_in_time = np.argsort(np.argsort(self.round, kind="stable"))
        stretches = rank_in_time * STATES_KEPT // len(self)
        return [self._state_during(stretches == stretch) for stretch in unique(stretches)]

    def _state_during(self, chosen: NDArray[np.bool_]) -> State:
        long_calls = chosen & (self.ln_time - self.wait > math.log(2 * TIME_SLICE))
        load = median(self.wait[long_calls]) if long_calls.any() else 0.0
        return State(np.array([median(probe) for probe in self.probes[chosen].T]), load)

    def of_entries_with(self, at_least: int) -> NDArray[np.bool_]:
        """Which visits are to an entry that had at least so many."""
        chosen: NDArray[np.bool_] = self.per_entry[self.entry] >= at_least
        return chosen

    def centred(self, columns: list[Floats], weights: Floats) -> Floats:
        """The columns side by side, each less its weighted mean over the entry. That takes the size's effect out."""
        table = np.column_stack(columns)
        totals = np.bincount(self.entry, weights)
        sums = np.stack([np.bincount(self.entry, weights * column) for column in table.T], axis=1)
        means = sums / np.maximum(totals, 1e-300)[:, None]
        centred: Floats = table - means[self.entry]
        return centred
