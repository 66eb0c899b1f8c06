"""Choosing an implementation before every call, in any number of parameters, together with the doubt about it."""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from perfmodels.common.text import quoted
from perfmodels.comparison.ranking.candidates import Candidate, Points, held_columns, values_of
from perfmodels.comparison.ranking.ties import unbeaten_at
from perfmodels.errors import DataError
from perfmodels.measurements.entries import Floats, evenly

MOST_AXES = 3  # with more, a table would be too coarse

_NODES_PER_AXIS = {1: 600, 2: 90, 3: 16}  # within the measured range
_BEYOND = np.array([0.001, 0.3, 0.7, 1.5, 3, 6])  # the nodes past each end of it, in ln units


class Choice(NamedTuple):
    """The rival that is predicted to be fastest at one point."""

    implementation: Any
    """What was given to `Ranking.dispatcher` for it, or else the implementation's name."""
    name: str
    """As in `Ranking.names`."""
    tied: tuple[str, ...]
    """Those that the data cannot tell from it."""
    extrapolated: bool
    """Whether some rival was not measured around there."""

    @property
    def sure(self) -> bool:
        return not (self.tied or self.extrapolated)


def implementations_of(candidates: Sequence[Candidate], given: Mapping[str, Any] | None) -> list[Any]:
    """For each candidate, the value under the first of its names that no other candidate has too."""
    words = [[*one.series.variant.values(), one.series.arch, one.name] for one in candidates]
    found = []
    for candidate, own in zip(candidates, words, strict=True):
        keys = [word for word in own if sum(word in theirs for theirs in words) == 1]
        implementation = candidate.series.variant.get("implementation")
        if given is None:
            found.append(implementation or keys[0])
            continue
        key = next((key for key in [candidate.name, *keys, implementation] if key in given), None)
        if key is None:
            raise DataError(f"No implementation is given for {candidate.name}. Add the key {quoted(keys[0])}.")
        found.append(given[key])
    return found


class Verdicts(NamedTuple):
    """Plain lists with an item for each point, since NumPy's overhead would be most of a choice's cost."""

    log_times: list[list[float]]
    """Those of each candidate; infinity where it has none."""
    doubts: list[int]
    """A bit for each candidate that is not clearly beaten, and above those one for an extrapolation."""

    @classmethod
    def at(cls, candidates: Sequence[Candidate], points: Points) -> "Verdicts":
        values = values_of(candidates, points)
        extrapolated = np.any([candidate.outside(points) for candidate in candidates], axis=0)
        flags = np.vstack([unbeaten_at(candidates, values), extrapolated])
        doubts = (flags.T @ 2 ** np.arange(len(flags), dtype=object)).tolist()
        return cls(np.log(np.nan_to_num(values.time, nan=np.inf)).T.tolist(), doubts)


class VerdictGrid:
    """The verdicts at the nodes of a grid, which has every measured value. Times are interpolated in logarithms."""

    def __init__(self, candidates: Sequence[Candidate], free: Sequence[str], held: Mapping[str, float]) -> None:
        nodes = [_nodes(candidates, axis, _NODES_PER_AXIS[len(free)]) for axis in free]
        columns = [values.ravel() for values in np.meshgrid(*nodes, indexing="ij")]
        points = {**dict(zip(free, columns, strict=True)), **held_columns(held, len(columns[0]))}
        self._verdicts = Verdicts.at(candidates, points)
        self._log_nodes = [[math.log(value) for value in values.tolist()] for values in nodes]
        self._rivals = range(len(candidates))

    def look_up(self, values: Sequence[float]) -> tuple[int, int] | None:
        """The fastest one's index, and the doubts of all the nodes around. None where the grid cannot say."""
        corners = [(0, 1.0)]
        for value, nodes in zip(values, self._log_nodes, strict=True):
            x, count = math.log(value), len(nodes)
            below = bisect_right(nodes, x) - 1
            if not 0 <= below < count - 1:
                return None
            share = (x - nodes[below]) / (nodes[below + 1] - nodes[below])
            sides = ((below, 1 - share), (below + 1, share)) if share else ((below, 1.0),)
            corners = [(index * count + node, weight * part) for index, weight in corners for node, part in sides]
        log_times, doubts = self._verdicts
        totals, doubt = [0.0] * len(self._rivals), 0
        for index, weight in corners:
            doubt |= doubts[index]
            for rival, log_time in enumerate(log_times[index]):
                totals[rival] += weight * log_time
        if math.inf in totals:
            return None
        return totals.index(min(totals)), doubt


def _nodes(candidates: Sequence[Candidate], axis: str, count: int) -> Floats:
    measured = np.unique(np.concatenate([candidate.series.axes[axis] for candidate in candidates]))
    low, high = measured[0], measured[-1]
    between = np.geomspace(low, high, count)[1:-1]
    beyond = [*(low / np.exp(_BEYOND)), *(high * np.exp(_BEYOND))]
    return np.unique([*measured[evenly(len(measured), count // 2)], *between, *beyond])
