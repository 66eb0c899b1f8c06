"""A model's uncertainty at a point, in parts. Intervals, sums, quantiles and ties are all made from these."""

from typing import Any, NamedTuple

import numpy as np

from perfmodels.fitting.difference import Criterion, Difference
from perfmodels.fitting.levels import Band
from perfmodels.fitting.numerics import NORMAL_90

_TOO_CLOSE = 0.02  # in ln time; identical devices differ by about this much
_FALSE_LEAD = 0.05  # the chance, in one direction, that is shared among all pairs of equal rivals


class Uncertainty(NamedTuple):
    """Distances in ln time, at one level. The three parts are independent."""

    curve: Band
    """How far the typical time may lie from the prediction. More measurements narrow it."""
    run: Any
    """How far one run lies from the typical time, on either side."""
    machine: Band
    """How much quicker or slower the machine may be on another day."""

    @property
    def shared(self) -> Band:
        """What all runs of one day have in common, so that it does not average out."""
        return Band(*np.hypot(self.curve, np.reshape(self.machine, (2, *[1] * np.ndim(self.curve.below)))))

    @property
    def total(self) -> Band:
        """Of one new run."""
        return Band(*np.hypot(self.shared, self.run))


def is_clearly_slower(gap: Any, margin: Any, rivals: int = 2) -> Any:
    """Whether one of several rivals is behind another by more than chance allows.

    Args:
        gap: The difference of their ln times.
        margin: Half the width of its 90% interval.
    """
    pairs = max(rivals * (rivals - 1) // 2, 1)
    matters = Difference(gap, np.hypot(margin, _TOO_CLOSE) / NORMAL_90).is_above(Criterion(least_errors=NORMAL_90))
    return matters & Difference(gap, margin / NORMAL_90).is_above(Criterion(_FALSE_LEAD / pairs))
