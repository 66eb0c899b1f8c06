"""Steps in the cost of a unit of work, as when the data leaves a cache.

A step is a stretch of sizes whose rise neither the trend before it nor the trend after it explains. A knee is no step,
since its slope lies between those two.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from perfmodels.fitting import tuning
from perfmodels.fitting.numerics import LOG_LIMIT, Floats, median, nearest_to_zero
from perfmodels.fitting.points import Points, binned, kinks
from perfmodels.fitting.tuning import LEAST_NOISE


@dataclass(frozen=True)
class Regime:
    """Between the measured sizes `below` and `above`, the cost of a unit of work changes by `factor` and stays so."""

    below: float
    above: float
    factor: float

    @property
    def size(self) -> float:
        """The geometric middle of the two sizes."""
        return math.sqrt(self.below) * math.sqrt(self.above)


class _Step(NamedTuple):
    """A step from the point in row `start` to that in row `end`. Steps sort by their strength."""

    strength: float
    start: int
    end: int
    height: float
    """ln of its factor."""


def regimes_of(points: Points) -> tuple[Regime, ...]:
    """The steps in order of size. Of those that touch, the strongest is kept."""
    points = binned(points, tuning.Regimes.MOST_POINTS)
    x = points.x
    if len(x) < tuning.Regimes.FEWEST_POINTS:
        return ()
    kept: list[_Step] = []
    for step in sorted(_all_steps(points), reverse=True):
        if all(step.start > other.end or step.end < other.start for other in kept):
            kept.append(step)
    kept.sort(key=lambda step: step.start)
    return tuple(
        Regime(_size(x[step.start]), _size(x[step.end]), math.exp(min(step.height, LOG_LIMIT))) for step in kept
    )


def _size(log_size: float) -> float:
    """The size, without the rounding that its logarithm brought."""
    return float(f"{math.exp(log_size):.12g}")


def _all_steps(points: Points) -> list[_Step]:
    x = points.x
    slopes, bends = np.diff(points.y) / np.diff(x), np.abs(kinks(x, points.y))
    steps = []
    for gaps in range(1, tuning.Regimes.MOST_GAPS + 1):
        for start in range(1, len(x) - gaps - 1):
            end = start + gaps
            if gaps > 1 and x[end] - x[start] >= tuning.Regimes.WIDEST:
                continue
            step = _step_between(points, slopes, bends, start, end)
            if step:
                steps.append(step)
    return steps


def _step_between(points: Points, slopes: Floats, bends: Floats, start: int, end: int) -> _Step | None:
    """The step from one row to another, if there is one. `slopes` are the gaps', and `bends` the absolute kinks."""
    x, tuned = points.x, tuning.Regimes
    # The kinks of the stretch itself are no evidence of noise. Kink i is that of point i + 1.
    other_kinks = np.delete(np.arange(len(bends)), np.arange(start - 1, end))
    height, certain_height = _heights(points, slopes, start, end)
    if len(other_kinks) < 2 or abs(height) < tuned.LEAST_STEP or height * certain_height < 0:
        return None

    by_distance = other_kinks[np.argsort(abs(other_kinks + 1 - (start + end) / 2), kind="stable")]
    nearby_noise = tuned.NEARBY_SHARE * _noise_of(bends[by_distance[: tuned.NEARBY_KINKS]])
    known_error = float(np.nan_to_num(points.error[[start, end]]).max())
    noise = max(_noise_of(bends[other_kinks]), nearby_noise, known_error, LEAST_NOISE)

    side_before = x[start] - x[max(start - tuned.SIDE_GAPS, 0)]
    side_after = x[min(end + tuned.SIDE_GAPS, len(x) - 1)] - x[end]
    needed = tuned.DEVIATIONS * noise * (1 + (tuned.KINKS_FOR_NOISE / len(other_kinks)) ** 2)
    needed *= max(1, tuned.SPAN_PENALTY * (x[end] - x[start]) / min(side_before, side_after))
    if abs(certain_height) < max(needed, tuned.LEAST_STEP / 2):
        return None
    cost_of_a_gap = max(tuned.WIDER_DEVIATIONS * noise, tuned.WIDER_SHARE * abs(height))
    strength = max(abs(height) - (end - start - 1) * cost_of_a_gap, 1e-9)
    return _Step(strength, start, end, height)


def _heights(points: Points, slopes: Floats, start: int, end: int) -> tuple[float, float]:
    """How far the stretch rises beyond the trends beside it: the best estimate, and the part that is certain."""
    x, y, tuned = points.x, points.y, tuning.Regimes
    first = max(start - tuned.SIDE_GAPS, 0)
    left, right = slice(first, start + 1), slice(end, end + tuned.SIDE_GAPS + 1)
    slope_before, slope_after = median(slopes[first:start]), median(slopes[end : end + tuned.SIDE_GAPS])
    level_before = median((y[left] - slope_before * (x[left] - x[start]))[-tuned.LEVEL_POINTS :])
    level_after = median((y[right] - slope_after * (x[right] - x[end]))[: tuned.LEVEL_POINTS])
    rise, span = level_after - level_before, x[end] - x[start]
    height = rise - (slope_before + slope_after) / 2 * span

    # The slopes right beside the stretch bound that of a smooth bend more tightly than the trends do.
    smooth_slopes = [slope_before, slope_after, slopes[start - 1], slopes[end]]
    rises = [rise, y[end] - y[start]]
    certain = nearest_to_zero(min(rises) - max(smooth_slopes) * span, max(rises) - min(smooth_slopes) * span)
    return float(height), certain


def _noise_of(bends: Floats) -> float:
    """An estimate that is steadier than the median, and still ignores the few large kinks that other steps make."""
    capped = np.minimum(bends, tuning.Regimes.KINK_CAP * median(bends))
    return tuning.Regimes.NOISE_FOR_KINK * float(capped.mean())
