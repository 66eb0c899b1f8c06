"""Telling a cache step at the largest values of a parameter from a steeper law."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from perfmodels.fitting import tuning
from perfmodels.fitting.numerics import Floats

_Function = Callable[[Floats], Floats]

_FEWEST_VALUES = 3  # of the parameter, for a law without its largest ones


class Law(NamedTuple):
    """A sum of terms. `at` gives its ln time for rows of ln parameters."""

    exponents: Floats
    factors: Floats
    at: _Function


class DoubtfulRise(NamedTuple):
    """For each point, the ln time that a law gains past the data but that only its last values support."""

    dropped: Floats
    kept: Floats


class StepGuard:
    """Growth that is faster than linear is believed as far as the data shows it without the largest values too."""

    def __init__(self, x: Floats, law: _Function, law_of_rows: Callable[[NDArray[np.bool_]], Law]) -> None:
        """`law_of_rows` searches for the law of those rows of `x` that a mask selects."""
        self._x = x
        self._law = law
        self._law_of_rows = law_of_rows
        self._earlier_laws: dict[int, Law | None] = {}

    def doubtful_rise(self, x: Floats) -> DoubtfulRise:
        doubtful = np.zeros(len(x))
        for axis, edge in enumerate(self._x.max(axis=0)):
            rows = np.flatnonzero(x[:, axis] > edge)
            there, at_edge = x[rows], x[rows]
            at_edge[:, axis] = edge
            rise, linear = self._law(there) - self._law(at_edge), there[:, axis] - edge
            if (rise > linear).any() and (earlier := self.earlier_law(axis)):
                supported = np.maximum(earlier.at(there) - earlier.at(at_edge), linear)
                doubtful[rows] += np.maximum(rise - supported, 0)
        kept = tuning.Surface.STEP_SHARE * doubtful
        return DoubtfulRise(doubtful - kept, kept)

    def earlier_law(self, axis: int) -> Law | None:
        if axis not in self._earlier_laws:
            values = np.unique(self._x[:, axis])
            before_step = int(values.searchsorted(values[-1] - tuning.Surface.STEP_SPAN))
            kept = max(before_step, _FEWEST_VALUES)
            rows = self._x[:, axis] <= values[min(kept, len(values)) - 1]
            self._earlier_laws[axis] = self._law_of_rows(rows) if kept < len(values) else None
        return self._earlier_laws[axis]
