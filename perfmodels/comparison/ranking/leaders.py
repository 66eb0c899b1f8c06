"""Who leads where along one axis, given who is clearly beaten where. These are rules on plain arrays."""

import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from perfmodels.comparison.curves import Mask
from perfmodels.model.entries import Floats


class Stretch(NamedTuple):
    """A range of ln size with one leader. `tied` are the contenders that it does not clearly beat there."""

    start: float
    end: float
    leader: int
    tied: tuple[int, ...]


class Crossing(NamedTuple):
    """The ln size at which the lead passes from `before` to `after`, and the range in which that must lie."""

    at: float
    low: float
    high: float
    before: int
    after: int


class _Lead(NamedTuple):
    """The points from `first` up to but not including `stop`, over which `leader` is never clearly beaten."""

    first: int
    stop: int
    leader: int
    never_beaten: Mask
    """All the contenders of which that is true."""


@dataclass(frozen=True)
class Standings:
    """The tables have a row for each contender, and a column for each point."""

    log_sizes: Floats
    """In ascending order."""
    log_times: Floats
    unbeaten: Mask
    measured: Mask
    """The points at which some contender was measured."""

    def leaders(self) -> tuple[list[Stretch], list[Crossing]]:
        """The lead changes only where the old leader is clearly beaten, so noise makes no crossover."""
        leads = self._leads()
        crossings = [self._crossing(before, after) for before, after in itertools.pairwise(leads)]
        edges = [self.log_sizes[0], *np.maximum.accumulate([crossing.at for crossing in crossings]), self.log_sizes[-1]]

        # Ties are read off measured sizes only, since every interval bulges between them. Near a crossing a tie is
        # no news.
        telling = self.measured.copy()
        for crossing in crossings:
            telling &= (self.log_sizes < crossing.low) | (self.log_sizes > crossing.high)

        stretches = []
        for lead, (start, end) in zip(leads, itertools.pairwise(edges), strict=True):
            stretches += self._split_at_ties(lead, float(start), float(end), telling)
        return stretches, crossings

    def _leads(self) -> list[_Lead]:
        """Cover the points with the fewest leads. Of those who last equally long, the fastest on average leads."""
        leads = []
        first = 0
        while first < len(self.log_sizes):
            unbeaten_so_far = np.logical_and.accumulate(self.unbeaten[:, first:], axis=1)
            length = int(unbeaten_so_far.any(axis=0).sum())
            never_beaten = unbeaten_so_far[:, length - 1]
            stop = first + length
            mean_logs = self.log_times[:, first:stop].mean(axis=1)
            leader = int(np.where(never_beaten, mean_logs, np.inf).argmin())
            leads.append(_Lead(first, stop, leader, never_beaten))
            first = stop
        return leads

    def _crossing(self, before: _Lead, after: _Lead) -> Crossing:
        # The new leader was clearly beaten somewhere in the last lead, or that would have gone on.
        beaten_at = np.flatnonzero(~self.unbeaten[after.leader, before.first : before.stop])
        in_doubt = slice(before.first + int(beaten_at[-1]), after.first + 1)
        x = self.log_sizes[in_doubt]
        gap = (self.log_times[after.leader] - self.log_times[before.leader])[in_doubt]

        overtakings = np.flatnonzero((gap[:-1] > 0) & (gap[1:] <= 0))
        if len(overtakings):
            i = overtakings[len(overtakings) // 2]
            at = x[i] + (x[i + 1] - x[i]) * gap[i] / (gap[i] - gap[i + 1])
        else:
            at = (x[0] + x[-1]) / 2
        return Crossing(float(at), float(x[0]), float(x[-1]), before.leader, after.leader)

    def _split_at_ties(self, lead: _Lead, start: float, end: float, telling: Mask) -> list[Stretch]:
        """Cut a lead into the stretches in which further contenders tie with the leader, and those between."""
        points = np.flatnonzero(telling & (self.log_sizes >= start) & (self.log_sizes <= end))
        contested: Mask = np.asarray(self.unbeaten[~lead.never_beaten][:, points].any(axis=0))

        groups = np.split(np.arange(len(points)), np.flatnonzero(np.diff(contested)) + 1)
        stretches = []
        for group in groups:
            tied = lead.never_beaten.copy()
            # A clear stretch ends at its last clear size, so a contested one reaches one size further each way.
            overhang = 0
            if contested[group].any():
                tied |= self.unbeaten[:, points[group]].any(axis=1)
                overhang = 1
            tied[lead.leader] = False
            low = start if group is groups[0] else self.log_sizes[points[group[0] - overhang]]
            high = end if group is groups[-1] else self.log_sizes[points[group[-1] + overhang]]
            stretches.append(Stretch(float(low), float(high), lead.leader, tuple(np.flatnonzero(tied).tolist())))
        return stretches
