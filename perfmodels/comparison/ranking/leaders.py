"""From rivals' times along one axis to who leads where. These are rules on plain arrays."""

import itertools
import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from perfmodels.fitting import DEVIATIONS
from perfmodels.fitting.points import noise_of
from perfmodels.model.entries import Floats

TOO_CLOSE = 0.02  # in ln time; identical devices differ by about this much
_BY_CHANCE = 0.025  # that a rival is put behind somewhere, though it is not
_FEWEST_FOR_SCATTER = 6
_MOST_SCATTER = 0.15  # larger jumps are taken for the shape of the curves

Mask = NDArray[np.bool_]


class Stretch(NamedTuple):
    """Its ends are in ln size. `level` are those that `leader` does not clearly beat there."""

    start: float
    end: float
    leader: int
    level: tuple[int, ...]


class Crossing(NamedTuple):
    at: float
    low: float
    high: float
    before: int
    after: int


class Sweep(NamedTuple):
    """Points that lie on a line."""

    x: Floats
    """ln size, ascending."""
    measured: Mask
    """The columns at which some rival was measured."""
    bare: Mask
    """The rivals whose times come with no spread."""


def in_the_running(time: Floats, low: Floats, high: Floats, sweep: Sweep | None = None) -> Mask:
    """For each rival (row) and point (column), whether no other is clearly faster."""
    logs = np.log(time)
    down, up = logs - np.log(low), np.log(high) - logs
    beaten = np.isnan(logs)
    for rival in range(len(logs)):
        gaps, reaches = logs - logs[rival], np.hypot(down, up[rival])
        for other, behind in enumerate(gaps > np.hypot(reaches, TOO_CLOSE)):
            if sweep and (behind & ~beaten[other]).any():
                behind = _beyond_chance(
                    behind, gaps[other], reaches[other] / DEVIATIONS, sweep, sweep.bare[rival] or sweep.bare[other]
                )
            beaten[other] |= behind
    return ~beaten


def _beyond_chance(behind: Mask, gaps: Floats, errors: Floats, sweep: Sweep, bare: bool) -> Mask:
    """Among many sizes, noise alone puts a rival behind at some. A stretch of them counts only if it is too much."""
    measured = sweep.measured & np.isfinite(gaps)
    if (count := int(measured.sum())) >= (3 if bare else _FEWEST_FOR_SCATTER):
        # The gap may jump from size to size by more than the intervals let expect. Few sizes understate that, too.
        scatter = noise_of(sweep.x[measured], gaps[measured]) * (1 + 2 * bare / (count - 2))
        errors = np.maximum(errors, min(scatter, max(3 * np.median(errors[measured]), _MOST_SCATTER * bare)))
    limit = max(-NormalDist().inv_cdf(_BY_CHANCE / max(count, 1)), DEVIATIONS)

    def holds(columns: NDArray[np.intp]) -> bool:
        scores = (gaps / errors)[columns[measured[columns]]]
        return bool(scores.sum() > limit * math.sqrt(len(scores)))

    kept = behind.copy()
    for stretch in np.split(np.arange(len(gaps)), np.flatnonzero(np.diff(gaps > 0)) + 1):
        if len(clear := stretch[behind[stretch]]):
            kept[clear] = (gaps > limit * errors)[clear].any() or holds(clear) or holds(stretch)
    return kept


@dataclass(frozen=True)
class Race:
    x: Floats
    """ln size, ascending."""
    logs: Floats
    running: Mask
    measured: Mask
    """The columns at which some rival was measured."""

    def outcome(self) -> tuple[list[Stretch], list[Crossing]]:
        """The lead changes only where the old leader is clearly beaten, so noise makes no crossover."""
        reigns = self._reigns()
        crossings = [self._crossing(before, after) for before, after in itertools.pairwise(reigns)]
        edges = [self.x[0], *np.maximum.accumulate([crossing.at for crossing in crossings]), self.x[-1]]
        settled = np.ones(len(self.x), bool)
        for crossing in crossings:
            settled &= (self.x < crossing.low) | (self.x > crossing.high)
        stretches = []
        for (_, _, leader, unbeaten), (start, end) in zip(reigns, itertools.pairwise(edges), strict=True):
            stretches += self._stretches(float(start), float(end), leader, unbeaten, settled)
        return stretches, crossings

    def _reigns(self) -> list[tuple[int, int, int, Mask]]:
        """The fewest runs of columns, each with a rival that is never clearly beaten in it."""
        reigns, first = [], 0
        while first < len(self.x):
            lasting = np.logical_and.accumulate(self.running[:, first:], axis=1)
            length = int(lasting.any(axis=0).sum())
            unbeaten = lasting[:, length - 1]
            leader = int(np.where(unbeaten, self.logs[:, first : first + length].mean(axis=1), np.inf).argmin())
            reigns.append((first, first + length, leader, unbeaten))
            first += length
        return reigns

    def _crossing(self, before: tuple[int, int, int, Mask], after: tuple[int, int, int, Mask]) -> Crossing:
        first, last, old, _ = before
        new = after[2]
        # The new leader was clearly beaten somewhere in the last reign, or that would have gone on.
        begin = first + int(np.flatnonzero(~self.running[new, first:last])[-1])
        x, lead = self.x[begin : last + 1], (self.logs[new] - self.logs[old])[begin : last + 1]
        turns = np.flatnonzero((lead[:-1] > 0) & (lead[1:] <= 0))
        at = (x[0] + x[-1]) / 2
        if len(turns):
            turn = turns[len(turns) // 2]
            at = x[turn] + (x[turn + 1] - x[turn]) * lead[turn] / (lead[turn] - lead[turn + 1])
        return Crossing(float(at), float(x[0]), float(x[-1]), old, new)

    def _stretches(self, start: float, end: float, leader: int, unbeaten: Mask, settled: Mask) -> list[Stretch]:
        """Split a reign where others draw level. Only measured sizes count: between them every interval bulges."""
        columns = np.flatnonzero(self.measured & settled & (self.x >= start) & (self.x <= end))
        contested: Mask = (self.running[:, columns] & ~unbeaten[:, None]).sum(axis=0) > 0
        # One size within a stretch is no stretch of its own.
        inner = contested[1:-1]
        inner &= contested[:-2] | contested[2:]
        groups = np.split(np.arange(len(columns)), np.flatnonzero(np.diff(contested)) + 1)
        stretches = []
        for index, group in enumerate(groups):
            own, open_race = columns[group], bool(contested[group].any())
            level = unbeaten | (self.running[:, own].any(axis=1) & open_race)
            # A clear stretch ends at its last clear size; the doubt goes to its neighbour.
            before = start if index == 0 else self.x[columns[group[0] - open_race]]
            after = end if index == len(groups) - 1 else self.x[columns[group[-1] + open_race]]
            others = tuple(int(rival) for rival in np.flatnonzero(level) if rival != leader)
            stretches.append(Stretch(float(before), float(after), leader, others))
        return stretches


def switches(x: Floats, logs: Floats) -> tuple[list[float], list[int]]:
    """The sizes at which the lowest of these lines changes, and which is lowest before, between and after them."""
    best = np.nan_to_num(logs, nan=np.inf).argmin(axis=0)
    sizes, winners = [], [int(best[0])]
    for turn in np.flatnonzero(np.diff(best)):
        gap = logs[best[turn + 1], turn : turn + 2] - logs[best[turn], turn : turn + 2]
        along = gap[0] / (gap[0] - gap[1]) if gap[0] > gap[1] else 0.5
        sizes.append(math.exp(x[turn] + along * (x[turn + 1] - x[turn])))
        winners.append(int(best[turn + 1]))
    return sizes, winners
