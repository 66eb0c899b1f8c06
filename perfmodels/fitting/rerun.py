"""How far a new run lies from the typical time. No number of samples makes this smaller."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from perfmodels.fitting.inputs import column
from perfmodels.fitting.levels import Band, deviations, widening
from perfmodels.fitting.numerics import Floats

_MOST_SCATTER = 3  # in ln time; it bounds what one absurd deviation can do to the interval


class Swing(NamedTuple):
    """Standard deviations of ln time, for a machine that is quicker or slower on another day."""

    down: float = 0.0
    up: float = 0.0

    def bands(self, level: float) -> Band:
        """The distances in ln time, below and above, that hold the machine's speed with probability `level`."""
        # A machine's slow and quick periods have long tails, which matter only at high levels.
        multiple = max(deviations(level), deviations(0.9) * widening(level))
        return Band(multiple * self.down, multiple * self.up)


class Rerun(NamedTuple):
    """What is known of how runs differ from one another."""

    scatter: Floats
    """For each measurement, the standard deviation of ln time among its runs; NaN where it is unknown."""
    swing: Swing = Swing()
    apart: float = 0.0
    """The ln time between runs that were pooled though they disagree. The 90% band is at least this."""

    @classmethod
    def from_deviations(cls, times: Floats, stddevs: ArrayLike | None) -> "Rerun":
        """For runs that scatter as the samples of each measurement did."""
        if stddevs is None:
            return cls(np.full(len(times), np.nan))
        with np.errstate(over="ignore"):
            relative = column(stddevs, "stddevs", like=times, optional=True) / times
        return cls(np.minimum(np.log1p(relative), _MOST_SCATTER))

    def among_runs(self, measured_x: Floats, x: Floats, level: float) -> Floats:
        """The band of a new run at the ln sizes `x`, without the swing. `measured_x` has each measurement's."""
        known = ~np.isnan(self.scatter)
        band = np.zeros(x.shape)
        if known.any():
            distinct_x, size_of_each = np.unique(measured_x[known], return_inverse=True)
            variances = np.bincount(size_of_each, self.scatter[known] ** 2) / np.bincount(size_of_each)
            band = deviations(level) * np.sqrt(np.interp(x, distinct_x, variances))
        return np.maximum(band, self.apart * deviations(level) / deviations(0.9))
