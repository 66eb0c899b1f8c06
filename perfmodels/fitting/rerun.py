"""How far a new run lies from the typical time. No number of samples makes this smaller."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from perfmodels.fitting.bands import deviations, widening
from perfmodels.fitting.data import Floats, column


class Swing(NamedTuple):
    """Standard deviations of ln time, for a machine that is quicker or slower on another day."""

    down: float = 0.0
    up: float = 0.0

    def bands(self, level: float) -> tuple[float, float]:
        # A machine's spells have long tails, which matter only at high levels.
        reach = max(deviations(level), deviations(0.9) * widening(level))
        return reach * self.down, reach * self.up


class Rerun(NamedTuple):
    scatter: Floats
    """For each measurement, the standard deviation of ln time among its runs; NaN where it is unknown."""
    swing: Swing = Swing()
    apart: float = 0.0
    """The ln time between runs that were pooled though they disagree."""

    @classmethod
    def from_deviations(cls, times: Floats, stddevs: ArrayLike | None) -> "Rerun":
        if stddevs is None:
            return cls(np.full(len(times), np.nan))
        with np.errstate(over="ignore"):
            relative = column(stddevs, "stddevs", like=times, zero=True, missing=True) / times
        return cls(np.minimum(np.log1p(relative), 3))

    def bands(self, measured: Floats, x: Floats, level: float) -> tuple[Floats, Floats]:
        """Below and above, at the ln sizes `x`. `measured` has the ln size of each measurement."""
        known = ~np.isnan(self.scatter)
        own = np.zeros(len(x))
        if known.any():
            sizes, which = np.unique(measured[known], return_inverse=True)
            variances = np.bincount(which, self.scatter[known] ** 2) / np.bincount(which)
            own = deviations(level) * np.sqrt(np.interp(x, sizes, variances))
        own = np.maximum(own, self.apart * deviations(level) / deviations(0.9))
        down, up = self.swing.bands(level)
        return np.hypot(own, down), np.hypot(own, up)
