"""Taking the machine's changes of speed out of timings, with the probes that were read beside them.

A visit's ln time is taken to be its size's own, plus a weighted sum of the ln probes, plus what it lost in waiting for
a core. The weights are fitted for each series, since kernels follow the probes differently, and one that sleeps does
not follow them at all. Nothing here changes what is stored; docs/measuring.md has the method.
"""

import dataclasses
import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from perfmodels.fitting.rerun import Rerun, Swing
from perfmodels.model.entries import PROBES, Entries, Floats, group_medians, median_uncertainty, pack

STATES_KEPT = 5  # of each run, for later ones to know the host by
RUNS_KEPT = 24  # enough for the typical speed to stay put while the host flips between two

_FEWEST_VISITS = 8  # beyond one for each size
_PRIOR = np.array([0.3, 0.15, 0.2, 0.1, 1.0])  # the weights of typical code: the probes', and that of the wait
_PRIOR_DEVIATION = 0.25
_RESPONSE, _RESPONSE_DEVIATION = 0.95, 0.25  # how typical code follows a lasting change of all the probes
_OUTLIER = 2.5  # deviations, at which a visit counts half
_LEAST_NOISE = 0.002
_TIME_SLICE = 3e-3  # seconds that a scheduler lets a thread run; a call that is much shorter seldom waits
_LEAST_SWING = 0.015  # what a new process differs by on a quiet machine, through its layout in memory
_SHARED_JITTER, _UNMET = (0.005, 0.025), (0.04, 0.2)  # from a host of one's own to a shared one
_TRIMMED = 0.25  # the share of the states at each end that does not count towards the typical one
_WANDER = 0.035  # how far the probes move by themselves from round to round, in ln time
_MOST_FLATTENING = 3.0
_COMPUTING = (0.2, 0.5)  # a kernel's jitter over the probes': at most this if it waits, at least that if it computes
_UNSEEN = 0.8  # the swing between runs for each unit of scatter between visits, which the probes do not explain
_SEEN = 0.6  # and for each unit that they do


class State(NamedTuple):
    """How the machine is doing."""

    probes: Floats
    """ln seconds."""
    load: float
    """ln of the factor by which waiting for a core stretches a long call."""

    def stored(self) -> list[float]:
        return [float(f"{value:.4g}") for value in (*np.exp(self.probes), math.exp(self.load))]


def states_from(stored: Any) -> list[State]:
    """The inverse of `State.stored`, for a list of them. What is not one is passed over."""
    rows = [row for row in stored if isinstance(row, list)] if isinstance(stored, list) else []
    valid = [r for r in rows if len(r) == len(PROBES) + 1 and all(type(v) in (int, float) and 0 < v < 1e6 for v in r)]
    return [State(np.log(row[:-1]), math.log(row[-1])) for row in valid]


def _middle(values: Floats) -> Any:
    """The mean of each column's middle values. A median would jump where a host spends half its time at each speed."""
    trimmed = int(_TRIMMED * len(values))
    return np.sort(values, axis=0)[trimmed : len(values) - trimmed].mean(axis=0)


def _centred(values: Floats, groups: Any, weights: Floats) -> Floats:
    """Each column less its weighted mean in each group."""
    totals = np.bincount(groups, weights)
    means = np.stack([np.bincount(groups, weights * column) for column in values.T], axis=1)
    centred: Floats = values - (means / np.maximum(totals, 1e-300)[:, None])[groups]
    return centred


def _deviation(residuals: Floats) -> float:
    return max(1.48 * float(np.median(np.abs(residuals))), _LEAST_NOISE)


class Speed:
    """The machine during one series. Use `Speed.of`."""

    def __init__(self, entries: Entries, raws: list[Any], conditions: list[Any], busy: float) -> None:
        self.entries = entries
        self._busy = busy
        self._raw, met = np.concatenate(raws), np.concatenate(conditions)
        self._entry_of_sample = np.repeat(np.arange(len(raws)), list(map(len, raws)))
        times = self._raw["time"].astype(float)
        # A spinning kernel may have waited for nearly all of a call.
        self._stretch = -np.log1p(-np.clip(met["waited"] / times, 0, 0.95))
        moment = self._raw["process"].astype(np.int64) << 16 | self._raw["round"]
        key = self._entry_of_sample.astype(np.int64) << 32 | moment
        _, first, self._visit_of_sample = np.unique(key, return_index=True, return_inverse=True)
        # These have a row for each visit.
        self._entry = self._entry_of_sample[first]
        self._round = np.unique(moment[first], return_inverse=True)[1]
        self._y = group_medians(np.log(times), key)
        self._waiting = self._y - group_medians(np.log(times) - self._stretch, key)
        self._probes = np.log(met["probes"][first].astype(float))
        self._visits = np.bincount(self._entry)

    @classmethod
    def of(cls, entries: Entries, busy: Any = None) -> "Speed | None":
        """None unless every entry has probes. `busy` is the share of a long call that is spent on a core, if known."""
        if not (entries.packed_conditions and all(entries.packed_conditions)):
            return None
        raws, conditions = entries.raws(), entries.conditions()
        if not all(
            _are_positive(raw["time"]) and _are_positive(met["probes"])
            for raw, met in zip(raws, conditions, strict=True)
        ):
            return None
        if not all(np.isfinite(met["waited"]).all() for met in conditions):
            return None
        return cls(entries, raws, conditions, busy if isinstance(busy, float) and 0 <= busy < 1 else 1.0)

    @cached_property
    def state(self) -> State:
        """The typical one during the series."""
        return self._state_in(np.ones(len(self._y), bool))

    def typical(self, states: Sequence[State]) -> State:
        """The usual one among the host's. Load comes from the user's other work, so none is added to this run's."""
        if len(states) <= STATES_KEPT:  # only its own
            return self.state
        probes, loads = map(np.array, zip(*states, strict=True))
        return State(_middle(probes), min(float(np.median(loads)), self.state.load))

    def _state_in(self, visits: Any) -> State:
        long_calls = visits & (self._y - self._waiting > math.log(2 * _TIME_SLICE))
        load = float(np.median(self._waiting[long_calls])) if long_calls.any() else 0.0
        return State(np.median(self._probes[visits], axis=0), load)

    def states(self) -> list[State]:
        """Of successive stretches of the series, each with about as many visits."""
        place = np.argsort(np.argsort(self._round, kind="stable")) * STATES_KEPT // len(self._round)
        return [self._state_in(place == stretch) for stretch in np.unique(place)]

    @cached_property
    def _fit(self) -> tuple[Floats, Floats]:
        """The weights of the probes and the wait, none negative, and how far each visit is trusted."""
        trust, table = np.ones(len(self._y)), np.column_stack([self._y, self._probes, self._waiting])
        spare = len(self._y) - len(self._visits)
        if spare < _FEWEST_VISITS:
            return np.zeros(len(_PRIOR)), trust
        repeated = self._visits[self._entry] > 1
        # The wait is known exactly, while a reading that is far off says little of the visit beside it.
        table[:, 1:-1] = np.clip(self._probes, self.state.probes - 1, self.state.probes + 1)
        weights = _PRIOR
        for _ in range(5):
            centred = _centred(table, self._entry, trust)
            y, design = centred[:, 0], centred[:, 1:]
            # A kernel that ignores the machine is steadier uncorrected, and its data must be able to say so.
            residuals = min(y - design @ weights, y, key=lambda some: _deviation(some[repeated]))
            noise = _deviation(residuals[repeated]) * math.sqrt(len(y) / spare)
            trust = 1 / (1 + (residuals / (_OUTLIER * noise)) ** 2) ** 2
            weights = _ridge(design * (trust**0.5 / noise)[:, None], y * trust**0.5 / noise)
        return weights, trust

    @cached_property
    def _mix(self) -> Floats:
        """The weights that sum the probes into one ln slowness for this kernel; they add up to 1."""
        mix: Floats = self._fit[0][:-1] + 0.2 * _PRIOR[:-1]
        return mix / float(mix.sum())

    @cached_property
    def response(self) -> tuple[float, float]:
        """By how much ln time follows a lasting change of the slowness, and the standard error of that.

        A single reading is noisy, which makes the weights of single visits too small; a whole round's are not.
        """
        weights, trust = self._fit
        table = np.column_stack([self._y - weights[-1] * self._waiting, self._probes @ self._mix])
        counted = trust * (self._visits[self._entry] > 1)
        centred, totals = _centred(table, self._entry, trust), np.bincount(self._round, counted)
        y, slowness = (np.bincount(self._round, counted * column) / np.sqrt(totals + 1e-9) for column in centred.T)
        spare = np.count_nonzero(totals > 0.1) - 2
        if spare < 2 or not slowness.any():
            return 0.0, 1.0  # nothing is corrected on no evidence
        slope = float(y @ slowness / (slowness @ slowness))
        variance = max(float(((y - slope * slowness) ** 2).sum()) / spare, _LEAST_NOISE**2) / float(slowness @ slowness)
        # A kernel that is far steadier than the probes is watching a clock, even if it keeps its core busy.
        jitter, probes_jitter = map(_deviation, centred[counted > 0].T)
        expected = self._busy * float(np.interp(jitter / probes_jitter, _COMPUTING, [0, _RESPONSE]))
        # Where the machine hardly changed, the probes' own wandering flattens the slope, and may hide it.
        flattening = min(_WANDER**2 * float(totals.sum() / (slowness @ slowness)), _MOST_FLATTENING)
        variance += (max(slope, expected) * flattening) ** 2
        share = _RESPONSE_DEVIATION**2 / (_RESPONSE_DEVIATION**2 + variance)
        return min(max(share * slope + (1 - share) * expected, 0.0), 1.5), math.sqrt(share * variance)

    def slowness(self, state: State) -> float:
        """ln of how much slower the probes are in that state than they typically were during the series."""
        return float((state.probes - self.state.probes) @ self._mix)

    @cached_property
    def _machine(self) -> tuple[Floats, Floats]:
        """For each visit, the ln time that the probes explain; for each entry, how far it follows them."""
        weights, trust = self._fit
        seen = np.clip(self._probes - self.state.probes, -1, 1) @ weights[:-1]
        y, along = _centred(np.column_stack([self._y - weights[-1] * self._waiting, seen]), self._entry, trust).T
        # Sizes may differ, as when the small ones compute and the large ones sleep.
        products, squares, own = (np.bincount(self._entry, trust * v) for v in (y * along, along**2, y**2))
        misfit = np.minimum(own, own - 2 * products + squares) / np.maximum(self._visits - 1, 1)
        prior = np.maximum(misfit, _LEAST_NOISE**2) / _PRIOR_DEVIATION**2
        follows = np.where(self._visits > 3, np.clip((products + prior) / (squares + prior), 0, 1), 1)
        return seen * follows[self._entry], follows

    def at(self, state: State) -> Entries:
        """The entries as they would be had the machine stayed in that state."""
        (seen, follows), waiting = self._machine, self._fit[0][-1]
        shift = follows * self.response[0] * self.slowness(state)
        ratios = shift[self._entry_of_sample] - seen[self._visit_of_sample] - waiting * self._stretch
        times = self._raw["time"] * np.exp(ratios)
        interrupted = np.clip(group_medians(times, self._entry_of_sample) / _TIME_SLICE - 0.5, 0, 1)
        times *= np.exp(waiting * state.load * interrupted)[self._entry_of_sample]
        return _with_times(self.entries, self._raw, times, self._entry_of_sample)

    def shift(self, state: State) -> float:
        """The ln time that the series' longest calls would gain in that state."""
        waiting = self._fit[0][-1] * (state.load - self.state.load)
        return float(self._machine[1][-1] * self.response[0] * self.slowness(state) + waiting)

    @cached_property
    def _left(self) -> Floats:
        """How far each visit lies from its size's others, once the machine is taken out."""
        left = self._y - self._machine[0] - self._fit[0][-1] * self._waiting
        centred: Floats = left - group_medians(left, self._entry)[self._entry]
        return centred

    @property
    def unexplained(self) -> float:
        """The standard deviation in ln time between visits that the probes do not account for."""
        repeated = self._visits[self._entry] > 2
        return _deviation(self._left[repeated]) if repeated.any() else _LEAST_SWING

    def _unmet_swing(self, runs: float) -> float:
        """What so few runs may have missed by lying within one spell. Probes that jitter give a shared host away."""
        jitter = _deviation((self._probes - self.state.probes) @ self._mix)
        return float(np.interp(jitter, _SHARED_JITTER, _UNMET)) * math.sqrt(max(1 - runs / (RUNS_KEPT + 1), 0))

    def rerun(self, states: Sequence[State]) -> Rerun:
        """How a new run lies around the entries at the typical one of these states of the host."""
        follows, weights = self._machine[1], self._fit[0]
        own = 1.48 * group_medians(np.abs(self._left), self._entry)
        scatter = np.sqrt((own**2 * (self._visits - 1) + 6 * self.unexplained**2) / (self._visits + 5))
        centre = self.typical(states)
        response = self.response[0] * float(np.median(follows))
        spells = np.array([response * (self.slowness(state) - self.slowness(centre)) for state in states])
        # Only a kernel that computes would have to wait for a core.
        spells += min(response, 1) * weights[-1] * (np.array([state.load for state in states]) - centre.load)
        # However rare this run's own state is, it may be the one that lasts.
        own_spell = response * -self.slowness(centre) + weights[-1] * (self.state.load - centre.load)
        low, high = np.quantile(spells, [0.05, 0.95])
        low, high = min(low, own_spell) / 1.645, max(high, own_spell) / 1.645
        unmet = response * self._unmet_swing(len(states) / STATES_KEPT)
        # A spell may be shorter than a stretch, and a run may lie wholly within one.
        moments = _SEEN * response * float(np.std(np.clip(self._probes - self.state.probes, -1, 1) @ self._mix))
        down, up = (math.hypot(max(side, moments, unmet), _LEAST_SWING) for side in (-low, high))
        return Rerun(_UNSEEN * scatter, Swing(down, up))


def _are_positive(values: Any) -> bool:
    return bool(values.size and ((values > 0) & (values < np.inf)).all())


def _ridge(design: Floats, y: Floats) -> Floats:
    """Least squares that lean towards the prior, with no weight below 0."""
    normal = design.T @ design + np.eye(len(_PRIOR)) / _PRIOR_DEVIATION**2
    right = design.T @ y + _PRIOR / _PRIOR_DEVIATION**2
    free, weights = np.ones(len(_PRIOR), bool), np.zeros(len(_PRIOR))
    while free.any():
        weights[:] = 0
        weights[free] = np.linalg.solve(normal[np.ix_(free, free)], right[free])
        if weights.min() >= 0:
            break
        free[weights.argmin()] = False
    return np.maximum(weights, 0)


def _with_times(entries: Entries, raw: Any, times: Floats, entry_of_sample: Any) -> Entries:
    """The entries with other raw times. Where only some samples were kept, the statistics change in proportion."""
    changed = []
    for index, entry in enumerate(entries):
        rows = entry_of_sample == index
        new, old, when = times[rows], raw["time"][rows].astype(float), (raw["process"][rows], raw["round"][rows])
        changed.append(
            dataclasses.replace(
                entry,
                time=entry.time * float(np.median(new) / np.median(old)),
                mean=entry.mean * float(new.mean() / old.mean()),
                stddev=float(new.std(ddof=1)) if len(new) > 1 else None,
                uncertainty=median_uncertainty(new, *when),
                packed=pack(new, *when),
                packed_conditions=None,
            )
        )
    return Entries.of(changed)
