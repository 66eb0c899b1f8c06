"""Dividing a kernel's paths into groups that each grow by one law, and finding the function to blame."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from perfmodels.fitting import tuning
from perfmodels.fitting.extrapolation import SteepPart
from perfmodels.fitting.part_laws import PartLaw, part_law
from perfmodels.measurements.parts import COLLECTOR, STANDARD, Floats, Function, Parts, Path

Mask = NDArray[np.bool_]

FASTER_THAN_N_LOG_N = 1.75  # caches make linear code look like n^1.5 for a while
_AS_FAST = 0.7  # exponents that are closer may differ by noise
_BULK = 0.6  # of the steep time; the blame goes down to a callee that has this much


class PartGroup(NamedTuple):
    rows: Mask
    law: PartLaw
    is_steep: bool


class Blame(NamedTuple):
    """The function whose loop makes a part grow faster than the rest."""

    function: Function
    exponent: float
    overtakes_at: float | None
    seconds: Floats
    """Of that part, at each size."""
    callers: list[Function]
    """The nearest first."""
    callees: list[Function]
    """The heaviest first."""


class PartGrowth:
    """A group is *steep* if it almost surely grows at least like the power `steep_from`.

    Where the whole is known to be steep, some part has to be, and it is enough that a group is likelier steep than not.
    """

    def __init__(self, parts: Parts, steep_from: float = FASTER_THAN_N_LOG_N, whole_is_steep: bool = False) -> None:
        self.parts = parts
        self._steep_from = steep_from
        self._sure = 0.5 if whole_is_steep else tuning.PartLaws.SURE
        self._shares: Floats = parts.seconds[:, -1] / parts.seconds[:, -1].sum()

    def law_of(self, rows: Mask) -> PartLaw:
        parts = self.parts
        heaviest = parts.heaviest(rows)
        loops = any(function.loops for function in heaviest[-1:]) or not parts.repeated.isdisjoint(heaviest)
        seconds, variances = parts.seconds[rows].sum(axis=0), parts.variances[rows].sum(axis=0)
        return part_law(parts.sizes, seconds, variances, parts.ticks, loops)

    @cached_property
    def groups(self) -> list[PartGroup]:
        """From the innermost function outwards, each takes what is left of its time if that shows how it grows."""
        parts, tuned = self.parts, tuning.PartLaws
        # Collections come in bursts, and are no function's fault.
        collector = parts.rows_with(COLLECTOR)
        groups = (
            [PartGroup(collector, self.law_of(collector).at_most(tuned.COLLECTOR), False)] if collector.any() else []
        )
        left = ~collector
        depths = {function: depth for path in parts.paths for depth, function in enumerate(path)}
        for function in sorted(depths, key=depths.__getitem__, reverse=True):
            own = np.array([path[-1:] == (function,) for path in parts.paths])
            for rows in own, parts.rows_with(function):
                group = self._group(rows & left)
                # The kernel's own steps stay apart in any case.
                is_a_step = depths[function] < 2 and rows is not own
                if group and (is_a_step or group.is_steep or group.law.chance_above(self._steep_from) < 1 - tuned.SURE):
                    groups.append(group)
                    left &= ~group.rows
        if left.any():
            groups.append(self._group(left) or PartGroup(left, self.law_of(left), False))
        return groups

    def _group(self, rows: Mask) -> PartGroup | None:
        """None where there is too little of it to judge."""
        seconds = self.parts.seconds[rows, -1].sum()
        tuned = tuning.PartLaws
        if not seconds > tuned.FEWEST_TICKS * self.parts.ticks[-1]:
            return None
        law = self.law_of(rows)
        return PartGroup(rows, law, law.chance_above(self._steep_from) >= self._sure)

    @property
    def is_suspicious(self) -> bool:
        """Whether some function is likelier to be steep than not, so that a larger size would be worth its time."""
        functions = {function for path in self.parts.paths for function in path} - {COLLECTOR}
        groups = (self._group(self.parts.rows_with(one) & ~self.parts.rows_with(COLLECTOR)) for one in functions)
        return any(group.law.chance_above(self._steep_from) > 0.5 for group in groups if group)

    @cached_property
    def steep_part(self) -> SteepPart | None:
        """All groups that are likely to be steep, together, for a prediction."""
        likely = [
            group.rows for group in self.groups if group.law.chance_above(self._steep_from) > tuning.PartLaws.LIKELY
        ]
        if not likely:
            return None
        rows, parts = np.any(likely, axis=0), self.parts
        error = np.sqrt(parts.variances[rows, -1].sum()) / parts.seconds[rows, -1].sum()
        return SteepPart(parts.sizes[-1], float(self._shares[rows].sum()), float(error), self.law_of(rows))

    @cached_property
    def blame(self) -> Blame | None:
        steep = [group for group in self.groups if group.is_steep]
        if not steep:
            return None
        highest = max(group.law.exponent for group in steep)
        fastest = np.any([group.rows for group in steep if group.law.exponent > highest - _AS_FAST], axis=0)
        heaviest = self._heaviest_path(fastest)
        if not heaviest:
            return None
        function = _to_blame(heaviest, self.parts.repeated)
        rows = fastest & self.parts.rows_with(function)
        callees = self._callees(rows & ~self.parts.rows_with(COLLECTOR), function)
        exponent = self.law_of(rows).exponent
        return Blame(
            function,
            exponent,
            self._overtaking_size(rows, exponent),
            self.parts.seconds[rows].sum(axis=0),
            [one for one in reversed(heaviest[: heaviest.index(function)]) if one.package != STANDARD],
            sorted(callees, key=callees.__getitem__, reverse=True),
        )

    def _overtaking_size(self, rows: Mask, exponent: float) -> float | None:
        rest = ~rows & np.array([self.parts.overlapping.isdisjoint(path) for path in self.parts.paths])
        others = self._group(rest)
        if not others or exponent - others.law.exponent < _AS_FAST:
            return None
        behind = self._shares[rest].sum() / self._shares[rows].sum()
        return float(self.parts.sizes[-1] * behind ** (1 / (exponent - others.law.exponent)))

    def _heaviest_path(self, rows: Mask) -> Path:
        """From the heaviest outermost part down, through all that have the bulk of its steep time.

        A helper counts even if it is reached in several ways, of which none has the bulk.
        """
        outermost = self._callees(rows)
        if not outermost:
            return ()
        rows = rows & self.parts.rows_with(max(outermost, key=outermost.__getitem__))
        shares: dict[Function, float] = {}
        depths: dict[Function, float] = {}
        for row in np.flatnonzero(rows):
            for depth, function in enumerate(dict.fromkeys(self.parts.paths[row])):
                shares[function] = shares.get(function, 0.0) + self._shares[row]
                depths[function] = depths.get(function, 0.0) + depth * self._shares[row]
        bulk = [function for function, share in shares.items() if share >= _BULK * self._shares[rows].sum()]
        return tuple(sorted(bulk, key=lambda function: depths[function] / shares[function]))

    def _callees(self, rows: Mask, function: Function | None = None) -> dict[Function, float]:
        """Each one's share of the time. Without a function they are the outermost parts."""
        shares: dict[Function, float] = {}
        for row in np.flatnonzero(rows):
            path = self.parts.paths[row]
            for callee in path[path.index(function) + 1 if function else 0 :][:1]:
                shares[callee] = shares.get(callee, 0.0) + self._shares[row]
        return shares


def _to_blame(path: Path, repeated: frozenset[Function]) -> Function:
    """A quadratic is a loop around a loop. The inner one is to blame, unless it is in another package."""
    first_repeated = next((depth for depth, function in enumerate(path) if function in repeated), len(path))
    outer, inner = (
        [one for one in part if one.loops and one.package != STANDARD]
        for part in (path[:first_repeated], path[first_repeated:])
    )
    candidates = [one for one in inner if not outer or one.package == outer[-1].package][:1] or outer[-1:]
    return (candidates or [one for one in path if one.package != STANDARD] or path)[-1]
