"""Which sizes to keep and to add once they have grown. These are rules on plain numbers; `refining` measures them."""

import bisect
import math
from collections.abc import Mapping, Sequence

import numpy as np

from perfmodels.calibration.sampling.search.size_kinds import Candidates
from perfmodels.calibration.sampling.search.steps import (
    ENOUGH_SIZES,
    LEAST_TIME,
    PLATEAU_HEIGHT,
    Step,
    interpolate,
    rising_times,
    steps_on_plateau,
)

# Thinning.
_KEPT_ON_PLATEAU = 3  # sizes, the smallest among them
_FAR_BELOW = 2000  # where a call is this many times quicker than the longest, every second doubling is enough
_SHORT_STEP = 1.3  # a step is steep if the size grows by less than this factor...
_STEEP_RISE = 1.8  # ...and the time by more than this one

# Filling gaps. Predictions start from the top of the curve, so sizes stand closest there. All are in ln time.
_TOP = math.log(100)  # how far below the longest call the top reaches
_MIDDLE = 1.6 * _TOP  # the same for the middle
_GAP_AT_TOP = 0.9 * math.log(1.9)
_GAP_IN_MIDDLE = math.log(3.2)
_GAP_AT_BOTTOM = 2 * _GAP_IN_MIDDLE

# Bends, and kinds of size.
_MOST_AT_BENDS = 3  # sizes
_BEND = math.log(1.15)  # how far a time must lie off the line through its neighbours
_ABOVE_KNEE = 2 * PLATEAU_HEIGHT  # times the least time; the knee below it bends too, but by a known formula
_OTHER_KIND = math.log(1.25)  # a round size that is this far off the ordinary ones is worth more sizes


def keep_sizes(steps: Sequence[Step], candidates: Candidates) -> list[int]:
    """Thin the sizes that were tried: a few on the plateau, and every second doubling far below the largest."""
    tried = [step.size for step in steps]
    if len(steps) <= 2 * ENOUGH_SIZES:
        return tried
    doublings = [size for size, grade in candidates.items() if grade == 0]
    kept = {tried[0], tried[-1]}
    flat = steps_on_plateau(steps)
    if flat == len(steps):
        # With no growth to show, the plateau is the curve: keep every third doubling of it.
        return sorted(kept | (set(doublings[::3]) & set(tried)))
    on_plateau = [size for size in tried[:flat] if size in doublings]
    every_second_from_the_knee = on_plateau[::-2]
    kept.update(every_second_from_the_knee[: _KEPT_ON_PLATEAU - 1])
    times = rising_times(steps)
    for index in range(flat, len(steps)):
        before, step = steps[index - 1], steps[index]
        steep = step.size < _SHORT_STEP * before.size and step.time > _STEEP_RISE * before.time
        far_below = times[index] < times[-1] / _FAR_BELOW
        wanted = doublings[::2] if far_below else doublings
        if steep or step.size in wanted or (candidates.get(step.size) and not far_below):
            kept.add(step.size)
    return sorted(kept)


def finer_sizes(steps: Sequence[Step], kept: Sequence[int], candidates: Candidates) -> list[int]:
    """Sizes for the gaps over which the time rises much, above all at the large end. The most useful come first."""
    smoothed = [step._replace(time=time) for step, time in zip(steps, rising_times(steps), strict=True)]
    longest = math.log(smoothed[-1].time)
    unused = [size for size in candidates if kept[0] < size < kept[-1] and size not in kept]
    unused.sort(key=lambda size: (candidates[size], -size))
    sizes, added = list(kept), []
    for size in unused:
        above = bisect.bisect_left(sizes, size)
        low = math.log(interpolate(smoothed, "time", sizes[above - 1]))
        high = math.log(interpolate(smoothed, "time", sizes[above]))
        if high - low > _widest_gap(high, longest):
            sizes.insert(above, size)
            added.append(size)
    return added


def _widest_gap(log_time: float, log_longest: float) -> float:
    """By how much ln time may rise between neighbouring sizes. It is the same for any exponent."""
    if log_time > log_longest - _TOP:
        return _GAP_AT_TOP
    if log_time >= log_longest - _MIDDLE:
        return _GAP_IN_MIDDLE
    return _GAP_AT_BOTTOM


def stands_apart(size: int, times: Sequence[float], others: Mapping[int, Sequence[float]]) -> bool:
    """Whether a size lies well off the curve through the others, and does so in every visit.

    Args:
        times: One for each visit to the size.
        others: The same for each of the other sizes, in ascending order.
    """
    if len(others) < 2:
        return False
    least, median, most = _log_range(times)
    ranges = np.array([_log_range(their_times) for their_times in others.values()])
    log_sizes = np.log(list(others))
    curve_least, curve_median, curve_most = (np.interp(math.log(size), log_sizes, column) for column in ranges.T)
    no_overlap = least > curve_most or most < curve_least
    return bool(abs(median - curve_median) > _OTHER_KIND and no_overlap)


def _log_range(times: Sequence[float]) -> list[float]:
    """The logarithms of the least time, the median and the greatest."""
    logarithms: list[float] = np.log(np.quantile(times, [0, 0.5, 1]).clip(LEAST_TIME)).tolist()
    return logarithms


def bend_sizes(sizes: Sequence[int], times: Sequence[float], candidates: Candidates) -> list[int]:
    """Sizes for the middle of the gaps beside which the curve (ascending) leaves a straight line in log-log."""
    x = [math.log(size) for size in sizes]
    bends = _bends(x, [math.log(max(time, LEAST_TIME)) for time in times])
    most_bent_first = sorted(range(len(sizes) - 1), key=lambda gap: -bends[gap] - bends[gap + 1])
    added = []
    for gap in most_bent_first:
        between = [size for size in candidates if sizes[gap] < size < sizes[gap + 1]]
        above_knee = times[gap + 1] > _ABOVE_KNEE * min(times)
        if between and above_knee and max(bends[gap], bends[gap + 1]) > _BEND:
            middle = (x[gap] + x[gap + 1]) / 2
            added.append(min(between, key=lambda size: abs(math.log(size) - middle)))
    return added[:_MOST_AT_BENDS]


def _bends(x: Sequence[float], y: Sequence[float]) -> list[float]:
    """How far each point lies from the line through its two neighbours. It is 0 at the ends."""
    bends = [0.0] * len(x)
    for i in range(1, len(x) - 1):
        rise_on_line = (y[i + 1] - y[i - 1]) * (x[i] - x[i - 1]) / (x[i + 1] - x[i - 1])
        bends[i] = abs(y[i] - y[i - 1] - rise_on_line)
    return bends
