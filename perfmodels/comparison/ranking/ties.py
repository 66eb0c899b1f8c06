"""Which candidates the data cannot tell from the fastest. Tables have a row for each candidate, a column per point."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from perfmodels.comparison.curves import Indices, Mask
from perfmodels.comparison.ranking.candidates import Candidate, Estimates
from perfmodels.fitting import DEVIATIONS
from perfmodels.fitting.difference import Criterion, Difference
from perfmodels.fitting.points import noise_of
from perfmodels.fitting.uncertainty import is_clearly_slower
from perfmodels.measurements.entries import Floats

_FALSE_LEAD = 0.025  # the chance that a candidate is put behind another at some size, though it is not slower

# The scatter of a gap from size to size counts as noise, given this many measured sizes.
_FEWEST_FOR_SCATTER = 6
_FEWEST_WITHOUT_SPREAD = 3  # the scatter is then all that is known of the noise
# A larger scatter than these is taken for the shape of the curves.
_MOST_SCATTER = 3  # times the median error
_MOST_SCATTER_WITHOUT_SPREAD = 0.15  # in ln time


class Sweep(NamedTuple):
    """What is known of points that lie along one axis."""

    log_sizes: Floats
    """In ascending order."""
    measured: Mask
    """The points at which some candidate was measured."""
    lacks_spread: Mask
    """The candidates whose times come with no spread."""

    @classmethod
    def of(cls, candidates: Sequence[Candidate], sizes: Floats, measured_sizes: Floats) -> Self:
        lacks_spread = np.array([candidate.lacks_spread for candidate in candidates])
        return cls(np.log(sizes), np.isin(sizes, measured_sizes), lacks_spread)


def unbeaten_at(candidates: Sequence[Candidate], values: Estimates, sweep: Sweep | None = None) -> Mask:
    """For each candidate and point, whether it has a time there and no other is clearly faster.

    Curves are judged along their `sweep`. With several parameters each point is judged by itself, with an allowance
    for how many were measured, so that its verdict is the same whichever of them are held.
    """
    if all(len(candidate.series.varying) < 2 for candidate in candidates):
        return unbeaten(values, sweep)
    most_points = max(len(candidate.series.entries) for candidate in candidates)
    return unbeaten(values, criterion=Criterion(_FALSE_LEAD / most_points, DEVIATIONS))


def unbeaten(values: Estimates, sweep: Sweep | None = None, criterion: Criterion | None = None) -> Mask:
    """The same from the values alone. A gap must also meet any further `criterion`."""
    logs = np.log(values.time)
    margins_below = logs - np.log(values.low)
    margins_above = np.log(values.high) - logs
    beaten = np.isnan(logs)
    for fast in range(len(logs)):
        for slow in range(len(logs)):
            gaps = logs[slow] - logs[fast]
            margins = np.hypot(margins_below[slow], margins_above[fast])
            behind = is_clearly_slower(gaps, margins, rivals=len(logs))
            if criterion:
                behind &= Difference(gaps, margins / DEVIATIONS).is_above(criterion)
            if sweep and (behind & ~beaten[slow]).any():
                lacks_spread = sweep.lacks_spread[fast] or sweep.lacks_spread[slow]
                gap = _with_scatter(Difference(gaps, margins / DEVIATIONS), sweep, lacks_spread)
                behind = _beyond_chance(behind, gap, sweep)
            beaten[slow] |= behind
    return ~beaten


def _with_scatter(gap: Difference, sweep: Sweep, lacks_spread: bool) -> Difference:
    """Raise the errors if the gap jumps from size to size by more than they lead one to expect."""
    measured = sweep.measured & np.isfinite(gap.value)
    count = int(measured.sum())
    if count < (_FEWEST_WITHOUT_SPREAD if lacks_spread else _FEWEST_FOR_SCATTER):
        return gap
    scatter = noise_of(sweep.log_sizes[measured], gap.value[measured])
    most = _MOST_SCATTER * np.median(gap.error[measured])
    if lacks_spread:
        jumps = count - 2
        scatter *= 1 + 2 / jumps  # few jumps understate it
        most = max(most, _MOST_SCATTER_WITHOUT_SPREAD)
    return Difference(gap.value, np.maximum(gap.error, min(scatter, most)))


def _beyond_chance(behind: Mask, gap: Difference, sweep: Sweep) -> Mask:
    """Among many sizes, noise alone puts a candidate behind at some. Keep the stretches that it does not explain."""
    measured = sweep.measured & np.isfinite(gap.value)
    strict = Criterion(_FALSE_LEAD / max(int(measured.sum()), 1), least_errors=DEVIATIONS)
    clear_alone = gap.is_above(strict)

    def clear_together(points: Indices) -> bool:
        # Stouffer's method: a sum of n standard scores has the error √n.
        points = points[measured[points]]
        scores = gap.value[points] / gap.error[points]
        return bool(Difference(scores.sum(), math.sqrt(len(scores))).is_above(strict))

    kept = behind.copy()
    sign_changes = np.flatnonzero(np.diff(gap.value > 0)) + 1
    for stretch in np.split(np.arange(len(behind)), sign_changes):
        claimed = stretch[behind[stretch]]
        if len(claimed):
            kept[claimed] = clear_alone[claimed].any() or clear_together(claimed) or clear_together(stretch)
    return kept
