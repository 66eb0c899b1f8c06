"""Choosing sizes when the user gave none. These are rules on plain numbers; `searching` does the measuring."""

import bisect
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from perfmodels.calibration.run.ladders import Ladder

MEMORY_SHARE = 0.25
ENOUGH_SIZES = 5
ON_PLATEAU = 3  # the sizes that are kept where the time is still mostly the fixed cost
MOST_ADDED = 3  # where the curve bends

# Shares of the budget.
LONG_CALL = 1 / 50  # a call this long ends the growth
_LONGEST_CALL = 1 / 30  # a last step that would go past this is shortened, so that the size gets several rounds
_FIRST_VISIT = 1 / 8  # the largest size must be affordable in each of several processes

_DOUBLING = 2.3  # ordinary sizes are only about a doubling apart
_STEEP = 3.5  # a local exponent above this may be the start of exponential growth
_BEND = math.log(1.15)
_OTHER_KIND = math.log(1.25)  # a round size that is this far off the ordinary ones is worth more sizes
_STILL_FLAT, _LEFT_PLATEAU = 1.5, 2.0  # times the least time
_TOP = math.log(100)  # the ln time below the longest call in which sizes stand close; predictions start from there
_CLOSE, _APART = math.log(1.9), math.log(3.2)  # the ln time between neighbours at the top, and further down


class Step(NamedTuple):
    """A size that has been tried."""

    size: int
    time: float
    """Of one call."""
    cost: float
    """The wall seconds of a first visit: setup, warm-up and samples."""
    memory_share: float


def has_grown(steps: Sequence[Step]) -> bool:
    """Whether there are enough sizes, and the curve has left its fixed cost."""
    return len(steps) >= ENOUGH_SIZES and steps[-1].time >= 4 * steps[0].time


def next_size(
    steps: Sequence[Step], ladder: Ladder, budget: float, left: float, longest: float = math.inf
) -> int | None:
    """The size to try after `steps` (ascending), or None to stop.

    `left` is the time that remains for the search, and a call that takes `longest` is long enough whatever the budget.
    """
    last, grown = steps[-1], has_grown(steps)
    if grown and last.time >= min(LONG_CALL * budget, longest):
        return None
    limit = min(left, _FIRST_VISIT * budget) if grown else left
    if len(steps) < 3:  # fewer give no model
        limit = max(limit, budget / 5, 2.5 * last.cost if last.time < LONG_CALL * budget else 0)
    affordable = [size for size in _within_reach(steps, ladder, budget) if can_afford(steps, size, limit)]
    if grown:
        affordable = [size for size in affordable if _time_at(steps, size) <= _LONGEST_CALL * budget]
    return max([size for size in affordable if ladder.get(size) == 0] or affordable, default=None)


def _within_reach(steps: Sequence[Step], ladder: Ladder, budget: float) -> list[int]:
    """The sizes that are not too far above the last for its growth to foretell their cost."""
    last, steep = steps[-1], _exponent(steps, "time") > _STEEP
    above = [size for size in ladder if size > last.size]
    slow_setup = last.cost > budget / 100 and last.time < budget / 5000
    if slow_setup and not steep:
        # Few steps can be afforded; where the setup does not grow, they may be far apart.
        reach = _DOUBLING ** (3 if len(steps) < 2 or _exponent(steps, "cost") > 0.2 else 6)
    elif last.size < 64 and last.cost < budget / 250:
        reach = 1.0  # exponential kernels live at small sizes and can rise out of the fixed cost within a doubling
    elif last.size >= 64 and last.cost > budget / 250 and last.time < _STILL_FLAT * min(step.time for step in steps):
        reach = _DOUBLING**2  # as for a program's start-up, where each step on the plateau is dear
    else:
        reach = _DOUBLING
    near = [size for size in above if size <= reach * last.size] or above[:1]
    if steep:
        return near + [last.size + max(1, last.size // part) for part in (8, 16)]
    # A small step costs as much as the last and tells little more.
    return [size for size in near if reach == 1 or size >= 1.3 * last.size]


def is_surprising(steps: Sequence[Step], size: int, time: float) -> bool:
    """Whether a time is far above what the growth so far foretold."""
    return len(steps) > 1 and time > 1.6 * max(_time_at(steps, size), steps[-1].time * size / steps[-1].size)


def can_afford(steps: Sequence[Step], size: int, seconds: float) -> bool:
    """Whether a first visit to a size above the steps should fit these seconds, and the memory."""
    return cost_at(steps, size) <= seconds and _memory_at(steps, size) <= MEMORY_SHARE


def _earlier(steps: Sequence[Step]) -> Step:
    """A step far enough below the last that noise does not decide the slope between them."""
    last = steps[-1]
    return next((s for s in reversed(steps[:-1]) if s.size * 1.4 <= last.size or s.time * 3 <= last.time), steps[0])


def _exponent(steps: Sequence[Step], quantity: str) -> float:
    last, earlier = steps[-1], _earlier(steps)
    now, then = getattr(last, quantity), getattr(earlier, quantity)
    if earlier.size == last.size or min(now, then) <= 0:
        return 1.0
    return math.log(now / then) / math.log(last.size / earlier.size)


def _time_at(steps: Sequence[Step], size: int) -> float:
    last, exponent = steps[-1], _exponent(steps, "time")
    if exponent > _STEEP:
        earlier = _earlier(steps)
        # Assume the worse: exponential, with a margin for factorials and for the fixed cost that hides some growth.
        growth = 1.3 * math.log(last.time / earlier.time) * (size - last.size) / (last.size - earlier.size)
    else:
        growth = math.log(size / last.size) * max(exponent, 0.0)
    return last.time * math.exp(min(growth, 100.0))


def cost_at(steps: Sequence[Step], size: int) -> float:
    """The wall seconds of a first visit to a size, between the steps or above them."""
    last = steps[-1]
    if size <= last.size:
        return _between(steps, "cost", size)
    calls = 2  # the warm-up and one sample
    setup = max(last.cost - calls * last.time, 0.0)
    setup_exponent = min(max(_exponent(steps, "cost"), 0.0), 3.0)
    return calls * _time_at(steps, size) + float(setup * (size / last.size) ** setup_exponent)


def _between(steps: Sequence[Step], quantity: str, size: int) -> float:
    sizes, values = np.log([(step.size, max(getattr(step, quantity), 1e-12)) for step in steps]).T
    return math.exp(np.interp(math.log(size), sizes, values))


def _memory_at(steps: Sequence[Step], size: int) -> float:
    exponent = min(max(_exponent(steps, "memory_share"), 1.0), 3.0)
    return float(steps[-1].memory_share * (size / steps[-1].size) ** exponent)


def _rising_times(steps: Sequence[Step]) -> list[float]:
    """The times without their spikes: none is above a later one."""
    times: list[float] = np.minimum.accumulate([max(step.time, 1e-12) for step in reversed(steps)])[::-1].tolist()
    return times


def plateau_end(steps: Sequence[Step]) -> int:
    """How many of the steps show mostly the fixed cost."""
    times = _rising_times(steps)
    return bisect.bisect(times, _LEFT_PLATEAU * times[0])


def keep_sizes(steps: Sequence[Step], ladder: Ladder) -> list[int]:
    """Thin the sizes that were tried: a few on the plateau, and every second doubling far below the largest."""
    if len(steps) <= 2 * ENOUGH_SIZES:
        return [step.size for step in steps]
    times, flat = _rising_times(steps), plateau_end(steps)
    doublings = [size for size, grade in ladder.items() if grade == 0]
    kept = {steps[0].size, steps[-1].size}
    if flat == len(steps):  # with no growth to show, the plateau is the curve
        return sorted(kept.union(doublings[::3]).intersection(step.size for step in steps))
    plateau = [step.size for step in steps[:flat] if ladder.get(step.size) == 0]
    kept.update(plateau[::-2][: ON_PLATEAU - 1])
    for before, step, time in zip(steps[flat - 1 :], steps[flat:], times[flat:], strict=False):
        far_below = time < times[-1] / 2000
        steep = step.size < 1.3 * before.size and step.time > 1.8 * before.time
        if steep or step.size in (doublings[::2] if far_below else doublings):
            kept.add(step.size)
    return sorted(kept)


def finer_sizes(steps: Sequence[Step], kept: Sequence[int], ladder: Ladder) -> list[int]:
    """Sizes for the gaps over which the time rises much, above all at the large end. The most useful come first."""
    rising = [step._replace(time=time) for step, time in zip(steps, _rising_times(steps), strict=True)]
    top = math.log(rising[-1].time)
    sizes, added = list(kept), []
    for grade in (0, 1, 2):
        for size in reversed([size for size in ladder if ladder[size] == grade and sizes[0] < size < sizes[-1]]):
            above = bisect.bisect_left(sizes, size)
            low, high = (math.log(_between(rising, "time", sizes[i])) for i in (above - 1, above))
            # Gaps between doublings are filled only near the top; the widest allowed is the same for any exponent.
            widest = 0.9 * _CLOSE if high > top - _TOP else 2 * _APART if high < top - 1.6 * _TOP else _APART
            if sizes[above] != size and high - low > widest:
                sizes.insert(above, size)
                added.append(size)
    return added


def size_taking(steps: Sequence[Step], seconds: float) -> int:
    """About the largest size whose call takes at most so long; at least the first that is off the plateau."""
    reached = bisect.bisect(_rising_times(steps), seconds) - 1
    return steps[min(max(reached, plateau_end(steps) + 1), len(steps) - 1)].size


def stands_apart(size: int, visits: Sequence[float], others: Mapping[int, Sequence[float]]) -> bool:
    """Whether a size lies well off the curve through the others (ascending), and does so in every visit."""
    if len(others) < 2:
        return False
    levels = [0, 0.5, 1]
    low, middle, high = np.log(np.quantile(visits, levels).clip(1e-12))
    table = np.log([np.quantile(times, levels).clip(1e-12) for times in others.values()])
    least, usual, most = (np.interp(math.log(size), np.log(list(others)), column) for column in table.T)
    return bool(abs(middle - usual) > _OTHER_KIND and (low > most or high < least))


def bend_sizes(sizes: Sequence[int], times: Sequence[float], ladder: Ladder) -> list[int]:
    """Sizes to add in the gaps beside the points where the curve (ascending) leaves a straight line in log-log."""
    x, y = [math.log(size) for size in sizes], [math.log(max(time, 1e-12)) for time in times]
    bends = [0.0] * len(x)
    for i in range(1, len(x) - 1):
        bends[i] = abs(y[i] - y[i - 1] - (y[i + 1] - y[i - 1]) * (x[i] - x[i - 1]) / (x[i + 1] - x[i - 1]))
    added = []
    for i in sorted(range(len(x) - 1), key=lambda i: -bends[i] - bends[i + 1]):
        between = [size for size in ladder if sizes[i] < size < sizes[i + 1]]
        off_plateau = times[i + 1] > 2 * _LEFT_PLATEAU * min(times)  # the knee bends too, but by a known formula
        if between and off_plateau and max(bends[i], bends[i + 1]) > _BEND:
            middle = (x[i] + x[i + 1]) / 2
            added.append(min(between, key=lambda size: abs(math.log(size) - middle)))
    return added[:MOST_ADDED]
