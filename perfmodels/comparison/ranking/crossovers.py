"""The ranges of one axis in which each candidate is fastest, and the sizes at which that changes."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from perfmodels.comparison.curves import Mask
from perfmodels.comparison.ranking.candidates import Candidate, Estimates, points_along, values_of
from perfmodels.comparison.ranking.table import table_points, table_verdicts
from perfmodels.comparison.ranking.ties import unbeaten
from perfmodels.measurements.entries import Floats, plain

_GRID_SIZES = 600  # at which the models are compared; the ends of a crossover's range are among them
_DIGITS = 12  # of a size that are kept, so that exp(ln 1000) is 1000 again


class Stretch(NamedTuple):
    """A range of ln size with one leader. `tied` are the candidates that it does not clearly beat there."""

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
    """All the candidates of which that is true."""


@dataclass(frozen=True)
class Standings:
    """The tables have a row for each candidate, and a column for each point."""

    log_sizes: Floats
    """In ascending order."""
    log_times: Floats
    unbeaten: Mask
    measured: Mask
    """The points at which some candidate was measured."""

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
        """Cut a lead into the stretches in which further candidates tie with the leader, and those between."""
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


@dataclass(frozen=True, kw_only=True)
class Span:
    """A range of the ranking's axis in which one candidate is fastest."""

    start: float
    end: float
    fastest: str
    tied: tuple[str, ...]
    """Those that the data cannot tell from the fastest."""
    extrapolated: bool
    """Whether the fastest was measured over only a part of it."""


@dataclass(frozen=True, kw_only=True)
class Crossover:
    """The size at which `after` becomes faster than `before`."""

    size: float
    low: float
    """The last size at which `after` is clearly slower."""
    high: float
    """The first size at which `before` is clearly slower."""
    before: str
    after: str
    extrapolated: bool
    """Whether it lies outside the measured range of one of the two."""


def size_grid(measured: Floats, count: int) -> Floats:
    """`count` sizes that cover the measured range evenly in ln size, and up to as many of the measured ones."""
    sizes = np.unique(measured)
    between = np.geomspace(sizes[0], sizes[-1], count)[1:-1]
    stride = len(sizes) // count + 1
    return np.unique([*between, *sizes[::stride], sizes[-1]])


def spans_and_crossovers(
    candidates: Sequence[Candidate], axis: str, held: Mapping[str, float]
) -> tuple[list[Span], list[Crossover]]:
    """Compare the candidates' models over all that any of them measured along `axis`."""
    stretches, crossings = _standings(candidates, axis, held).leaders()

    def extrapolates(index: int, *log_sizes: float) -> bool:
        return bool(candidates[index].outside(points_along(axis, np.exp(log_sizes), held)).any())

    spans = []
    for stretch in stretches:
        span = Span(
            start=_size(stretch.start),
            end=_size(stretch.end),
            fastest=candidates[stretch.leader].name,
            tied=tuple(candidates[index].name for index in stretch.tied),
            extrapolated=extrapolates(stretch.leader, stretch.start, stretch.end),
        )
        spans.append(span)

    crossovers = []
    for crossing in crossings:
        crossover = Crossover(
            size=_size(crossing.at),
            low=_size(crossing.low),
            high=_size(crossing.high),
            before=candidates[crossing.before].name,
            after=candidates[crossing.after].name,
            extrapolated=extrapolates(crossing.before, crossing.at) or extrapolates(crossing.after, crossing.at),
        )
        crossovers.append(crossover)
    return spans, crossovers


def _standings(candidates: Sequence[Candidate], axis: str, held: Mapping[str, float]) -> Standings:
    tabulated = table_points(candidates, [axis], held)
    in_table = table_verdicts(candidates, tabulated, values_of(candidates, tabulated), [axis])
    measured = tabulated[axis]
    sizes = size_grid(measured, _GRID_SIZES)
    values = values_of(candidates, points_along(axis, sizes, held))
    known = np.isfinite(values.time).all(axis=0)
    sizes, values = sizes[known], Estimates(*(table[:, known] for table in values))
    # The models only place a change between two of the table's sizes. Whether there is one is the table's verdict.
    before, after = in_table[:, measured.searchsorted(sizes, "right") - 1], in_table[:, measured.searchsorted(sizes)]
    is_measured = np.isin(sizes, measured)
    verdicts = np.where(is_measured, before, unbeaten(values) | (before & after))
    return Standings(np.log(sizes), np.log(values.time), verdicts, is_measured)


def _size(log_size: float) -> float:
    size: float = plain(float(f"{math.exp(log_size):.{_DIGITS}g}"))
    return size
