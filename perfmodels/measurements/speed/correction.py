"""A series' timings at another speed of the machine, and how far a new run may lie from them."""

import dataclasses
import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from perfmodels.fitting.numerics import median, quantiles
from perfmodels.fitting.rerun import Rerun, Swing
from perfmodels.measurements.entries import Entries, Floats, group_medians, median_uncertainty, pack
from perfmodels.measurements.noise import MAD_TO_DEVIATION
from perfmodels.measurements.speed import regression
from perfmodels.measurements.speed.regression import FARTHEST_READING, MachinePart, Response, Weights, robust_deviation
from perfmodels.measurements.speed.states import RUNS_KEPT, STATES_KEPT, State
from perfmodels.measurements.speed.visits import TIME_SLICE, Visits

_TRIMMED = 0.25  # the share of the states at each end that does not count towards the typical one
_STEADY_FOR = 0.1  # seconds for which a shared machine mostly keeps its speed
_Z_95 = 1.645  # deviations from a normal distribution's mean to its 95th percentile

# A swing is the standard deviation of ln time from one run to the next.
_LEAST_SWING = 0.015  # what a new process differs by on a quiet machine, through its layout in memory
_PROBE_JITTER = (0.005, 0.025)  # on a host of one's own, and on a shared one
_ASSUMED_SWING = (0.03, 0.12)  # on those two, before any other run has shown the real one
_SWING_PER_UNEXPLAINED = 0.8  # for each unit of scatter between visits that the probes do not explain
_SWING_PER_EXPLAINED = 0.6  # and for each unit that they do
_SERIES_SCATTER_VISITS = 6  # the whole series' scatter counts for so many visits in each entry's own


class Speed:
    """The machine's speed during one series, and its effect on the timings. Make one with `Speed.of`."""

    def __init__(self, entries: Entries, visits: Visits, busy: float) -> None:
        self.entries = entries
        self._visits = visits
        self._busy = busy

    @classmethod
    def of(cls, entries: Entries, busy: Any = None) -> "Speed | None":
        """None unless every entry has probes. `busy` is the share of a long call that is spent on a core, if known."""
        if not (entries.packed_conditions and all(entries.packed_conditions)):
            return None
        raws, conditions = entries.raws(), entries.conditions()
        if not all(map(_can_be_used, raws, conditions)):
            return None
        is_share = isinstance(busy, float) and 0 <= busy < 1
        return cls(entries, Visits(raws, conditions), busy if is_share else 1.0)

    # The machine

    @property
    def state(self) -> State:
        """Its median state during the series."""
        return self._visits.state

    def states(self) -> list[State]:
        """Its states during successive stretches of the series."""
        return self._visits.states()

    def typical(self, states: Sequence[State]) -> State:
        """The usual one among the host's. Load comes from the user's other work, so none is added to this run's."""
        if len(states) <= STATES_KEPT:  # only its own
            return self.state
        probes, loads = map(np.array, zip(*states, strict=True))
        return State(_trimmed_mean(probes), min(median(loads), self.state.load))

    def slowness(self, state: State) -> float:
        """ln of how much slower the probes are in that state than they typically were during the series."""
        return float((state.probes - self.state.probes) @ self._mix)

    # How the kernel follows it

    @cached_property
    def _weights(self) -> Weights:
        return regression.fit_weights(self._visits)

    @cached_property
    def _mix(self) -> Floats:
        return self._weights.mix

    @cached_property
    def _machine_part(self) -> MachinePart:
        return regression.machine_part(self._visits, self._weights)

    @cached_property
    def response(self) -> Response:
        return regression.fit_response(self._visits, self._weights, self._busy)

    def at(self, state: State) -> Entries:
        """The entries as they would be had the machine stayed in that state."""
        visits, wait_weight = self._visits, self._weights.wait
        entry_of = visits.sample_entry
        to_state = self._machine_part.followed * self.response.value * self.slowness(state)
        # Probes are read only before and after a call, and a long one lives through many changes of speed.
        seen = np.minimum(_STEADY_FOR / visits.samples["time"], 1)
        fluctuation = seen * self._machine_part.of_visits[visits.sample_visit]
        times = visits.samples["time"] * np.exp(to_state[entry_of] - fluctuation - wait_weight * visits.sample_wait)
        # That state's own load stretches the calls that are long enough to be interrupted.
        interrupted = np.clip(group_medians(times, entry_of) / TIME_SLICE - 0.5, 0, 1)
        times *= np.exp(wait_weight * state.load * interrupted)[entry_of]
        return _with_times(self.entries, visits, times)

    def shift(self, state: State) -> float:
        """The ln time that the series' longest calls would gain in that state."""
        by_speed = self._machine_part.followed[-1] * self.response.value * self.slowness(state)
        by_load = self._weights.wait * (state.load - self.state.load)
        return float(by_speed + by_load)

    # What is left to expect of a new run

    @cached_property
    def _residuals(self) -> Floats:
        """How far each visit lies from its size's others in ln time, once the machine is taken out."""
        visits = self._visits
        corrected = visits.ln_time - self._machine_part.of_visits - self._weights.wait * visits.wait
        residuals: Floats = corrected - group_medians(corrected, visits.entry)[visits.entry]
        return residuals

    @property
    def unexplained(self) -> float:
        """The standard deviation in ln time between visits that the probes do not account for."""
        repeated = self._visits.of_entries_with(3)
        return robust_deviation(self._residuals[repeated]) if repeated.any() else _LEAST_SWING

    def rerun(self, states: Sequence[State]) -> Rerun:
        """How a new run lies around the entries at the typical one of these states of the host."""
        response = self.response.value * median(self._machine_part.followed)
        faster, slower = self._swing_among(states, response)
        assumed = response * self._assumed_swing(runs=len(states) / STATES_KEPT)
        # A slow spell may be shorter than the stretch that a state sums up, and a run may lie wholly within one.
        readings = np.clip(self._visits.probes - self.state.probes, -FARTHEST_READING, FARTHEST_READING)
        brief = _SWING_PER_EXPLAINED * response * float(np.std(readings @ self._mix))
        down, up = (math.hypot(max(seen, brief, assumed), _LEAST_SWING) for seen in (faster, slower))
        return Rerun(_SWING_PER_UNEXPLAINED * self._scatter(), Swing(down, up))

    def _scatter(self) -> Floats:
        """Each entry's unexplained standard deviation between visits, steadied by that of the whole series."""
        own = MAD_TO_DEVIATION * group_medians(np.abs(self._residuals), self._visits.entry)
        own_weight = self._visits.per_entry - 1
        squares = own**2 * own_weight + _SERIES_SCATTER_VISITS * self.unexplained**2
        scatter: Floats = np.sqrt(squares / (own_weight + _SERIES_SCATTER_VISITS))
        return scatter

    def _swing_among(self, states: Sequence[State], response: float) -> tuple[float, float]:
        """The swing that the host's states show, below its typical one and above it."""
        typical, wait_weight = self.typical(states), self._weights.wait
        shifts = np.array([response * (self.slowness(state) - self.slowness(typical)) for state in states])
        # Only a kernel that computes would have to wait for a core.
        shifts += min(response, 1) * wait_weight * (np.array([state.load for state in states]) - typical.load)
        # However rare this run's own state is, it may be the one that lasts.
        own = response * -self.slowness(typical) + wait_weight * (self.state.load - typical.load)
        low, high = quantiles(shifts, [0.05, 0.95])
        return -min(low, own) / _Z_95, max(high, own) / _Z_95

    def _assumed_swing(self, runs: float) -> float:
        """The swing that so few runs may have missed. Probes that jitter give a shared host away."""
        jitter = robust_deviation((self._visits.probes - self.state.probes) @ self._mix)
        unseen_share = max(1 - runs / (RUNS_KEPT + 1), 0)
        return float(np.interp(jitter, _PROBE_JITTER, _ASSUMED_SWING)) * math.sqrt(unseen_share)


def _can_be_used(raw: Any, conditions: Any) -> bool:
    waits_are_finite = bool(np.isfinite(conditions["waited"]).all())
    return _are_positive(raw["time"]) and _are_positive(conditions["probes"]) and waits_are_finite


def _are_positive(values: Any) -> bool:
    return bool(values.size and ((values > 0) & (values < np.inf)).all())


def _trimmed_mean(values: Floats) -> Any:
    """The mean of each column's middle values. A median would jump where a host spends half its time at each speed."""
    trimmed = int(_TRIMMED * len(values))
    return np.sort(values, axis=0)[trimmed : len(values) - trimmed].mean(axis=0)


def _with_times(entries: Entries, visits: Visits, times: Floats) -> Entries:
    """The entries with other raw times. Where only some samples were kept, the statistics change in proportion."""
    changed = []
    for index, entry in enumerate(entries):
        rows = visits.sample_entry == index
        samples = visits.samples[rows]
        new, old = times[rows], samples["time"].astype(float)
        changed.append(
            dataclasses.replace(
                entry,
                time=entry.time * median(new) / median(old),
                mean=entry.mean * float(new.mean() / old.mean()),
                stddev=float(new.std(ddof=1)) if len(new) > 1 else None,
                uncertainty=median_uncertainty(new, samples["process"], samples["round"]),
                packed=pack(new, samples["process"], samples["round"]),
                packed_conditions=None,
            )
        )
    return Entries.of(changed)
