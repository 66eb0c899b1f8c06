"""The steps of a climb through the sizes, what they foretell, and which comes next. These are rules on plain numbers.

Steps are always in ascending order.
"""

import bisect
import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from perfmodels.calibration.sampling.search.size_kinds import Candidates

ENOUGH_SIZES = 5  # for a model that can predict
LEAST_TIME = 1e-12  # seconds; it stands in for zero, which has no logarithm

# Of the free memory, for a size that nobody asked for. A device never swaps, and running out harms only that size.
MOST_MEMORY, MOST_OF_A_DEVICE = 0.25, 0.5

PLATEAU_HEIGHT = 2.0  # up to this many times the least time, a call shows mostly the fixed cost
_GROWN = 4  # the curve has left its fixed cost once the last time is this many times the first
_STEEP_EXPONENT = 3.5  # a local exponent above this may be the start of exponential growth
_EXPONENTIAL_MARGIN = 1.3  # for factorials, and for the fixed cost that hides some of the growth
_MOST_LOG_GROWTH = 100.0  # keeps exp() from overflowing
_MOST_EXPONENT = 3.0  # with which a setup's time or the memory is assumed to grow
_SURPRISING = 1.6  # times the forecast

# Two steps give a slope that is more than noise if their sizes or their times differ by these factors.
_SIZES_APART = 3
_TIMES_APART = 3

DEAR_STEP = 1 / 100  # of the budget; from here on the steps are planned so that the last one uses up the time
_SLIGHT_STEP = 1 / 500  # of the budget; twenty such steps are hardly noticed
_COST_RATIO = 3  # between planned steps, of which the last then gets two thirds of the time
_LEAST_COST_RATIO = 1.7
_SMALL_SIZE = 64  # exponential kernels live below this

# The largest ratios of the next size to the last.
_DOUBLING = 2.3  # ordinary sizes are only about a doubling apart
_DEAR_REACH = 4.6
_FLAT_REACH = 11
_SHORTEST_STEP = 1.3  # a shorter step costs as much as the last and tells little more
_STEEP_STEPS = (8, 16)  # on a steep curve the size may also grow by an eighth or a sixteenth

Quantity = Literal["time", "cost"]


class Step(NamedTuple):
    """A size that has been tried."""

    size: int
    time: float
    """The seconds of one call."""
    cost: float
    """The wall seconds of the whole step, with its setup."""
    memory_share: float = 0.0
    """The fraction of the host's free memory that it takes."""
    device_share: float = 0.0
    """The same of an accelerator's."""
    calls: int = 2
    """How many calls of its own length it made."""
    single_from: float = math.inf
    """The next step makes only one call if that takes so many seconds."""
    first_call: float = 0.0
    """Its seconds. For a kernel that caches, only that call does the work."""


def next_size(
    steps: Sequence[Step], candidates: Candidates, budget: float, left: float, longest: float = math.inf
) -> int | None:
    """The size to try after `steps`, or None to stop.

    Args:
        budget: The seconds of the whole job.
        left: The seconds that remain for climbing.
        longest: A call of so many seconds ends the climb, however much is left.
    """
    last, grown = steps[-1], has_grown(steps)
    if grown and last.time >= longest:
        return None
    sizes = [size for size in _within_reach(steps, candidates, budget) if can_afford(steps, size, left)]
    if grown:
        sizes = [size for size in sizes if time_at(steps, size) <= _LEAST_COST_RATIO * longest]
    if last.cost < DEAR_STEP * budget:
        # Two calibrations then meet at the same sizes.
        return max([size for size in sizes if candidates.get(size) == 0] or sizes, default=None)
    planned = _planned_cost(last.cost, left)
    affordable = [size for size in sizes if cost_at(steps, size) <= planned]
    if grown and planned < left:
        # Only the last step has to fit the time closely, so two calibrations can share the others.
        affordable = [size for size in affordable if candidates.get(size) == 0] or affordable
    return max(affordable, default=min(sizes, default=None))


def _planned_cost(last: float, left: float) -> float:
    """That of the first of the most steps which each cost `_COST_RATIO` times the one before, and together `left`."""
    total_over_first = 1.0
    while left / (1 + _COST_RATIO * total_over_first) >= _LEAST_COST_RATIO * last:
        total_over_first = 1 + _COST_RATIO * total_over_first
    return left / total_over_first


def _within_reach(steps: Sequence[Step], candidates: Candidates, budget: float) -> list[int]:
    """The sizes that are not too far above the last for its growth to foretell their cost."""
    last = steps[-1]
    above = [size for size in candidates if size > last.size]
    is_dear = last.cost >= DEAR_STEP * budget
    if is_steep(steps):
        finer = [last.size + max(1, last.size // part) for part in _STEEP_STEPS]
        near = [size for size in above if size <= _DOUBLING * last.size]
        return [size for size in near + finer if above and size <= above[-1]]
    if last.size < _SMALL_SIZE and last.cost < _SLIGHT_STEP * budget:
        return above[:1]  # an exponential kernel can rise out of the fixed cost within a doubling
    reach = _DOUBLING
    if is_dear:
        # One step alone shows no plateau, but a long call leaves no time to find out.
        is_flat = steps_on_plateau(steps) == len(steps) and (len(steps) > 1 or last.time > DEAR_STEP * budget)
        reach = _FLAT_REACH if is_flat else _DEAR_REACH
        # Where the setup is nearly all of the cost, a step may be as long as even a cubic call would be lost in that.
        longest_call = max(last.time, last.first_call, LEAST_TIME)
        reach = max(reach, (last.cost / longest_call) ** (1 / _MOST_EXPONENT))
    near = [size for size in above if size <= reach * last.size]
    # The last candidate may be the whole of the user's data.
    return [size for size in near if size >= _SHORTEST_STEP * last.size or size == above[-1]]


def has_grown(steps: Sequence[Step]) -> bool:
    """Whether there are enough sizes, and the curve has left its fixed cost."""
    return len(steps) >= ENOUGH_SIZES and steps[-1].time >= _GROWN * steps[0].time


def is_steep(steps: Sequence[Step]) -> bool:
    """Whether the time grows so fast at the last step that it may be exponential."""
    return local_exponent(steps, "time") > _STEEP_EXPONENT


def is_surprising(steps: Sequence[Step], size: int, time: float) -> bool:
    """Whether a time is far above both the forecast and linear growth."""
    if len(steps) < 2:
        return False
    linear = steps[-1].time * size / steps[-1].size
    return time > _SURPRISING * max(time_at(steps, size), linear)


def can_afford(steps: Sequence[Step], size: int, seconds: float) -> bool:
    """Whether a step to a size above the others should fit these seconds, and the memory."""
    host, device = shares_at(steps, size)
    return cost_at(steps, size) <= seconds and host <= MOST_MEMORY and device <= MOST_OF_A_DEVICE


def local_exponent(steps: Sequence[Step], quantity: Quantity) -> float:
    """The slope of a quantity against the size at the last step, in log-log. It is 0 where there is no telling."""
    last, earlier = steps[-1], steps[_earlier(steps)]
    last_value, earlier_value = getattr(last, quantity), getattr(earlier, quantity)
    if earlier.size == last.size or min(last_value, earlier_value) <= 0:
        return 0.0
    return math.log(last_value / earlier_value) / math.log(last.size / earlier.size)


def _earlier(steps: Sequence[Step]) -> int:
    """The index of the nearest step that is far enough below the last that noise does not decide their slope."""
    last = steps[-1]
    for index in reversed(range(len(steps) - 1)):
        if steps[index].size * _SIZES_APART <= last.size or steps[index].time * _TIMES_APART <= last.time:
            return index
    return 0


def time_at(steps: Sequence[Step], size: int) -> float:
    """The seconds that one call should take at a size above the steps."""
    last = steps[-1]
    if not is_steep(steps):
        return _continued(steps, [step.time for step in steps], size, _STEEP_EXPONENT)
    # Assume the worse, that it is exponential.
    earlier = steps[_earlier(steps)]
    rise = _EXPONENTIAL_MARGIN * math.log(last.time / earlier.time)
    return last.time * math.exp(min(rise * (size - last.size) / (last.size - earlier.size), _MOST_LOG_GROWTH))


def cost_at(steps: Sequence[Step], size: int) -> float:
    """The wall seconds that a step should take, at a size between the others or above them."""
    last = steps[-1]
    if size <= last.size:
        return interpolate(steps, "cost", size)
    last_setup = max(last.cost - last.calls * last.time, 0.0)
    exponent = min(max(local_exponent(steps, "cost"), 0.0), _MOST_EXPONENT)
    time = time_at(steps, size)
    calls = 1 if time >= last.single_from else last.calls
    return float(calls * time + last_setup * (size / last.size) ** exponent)


def shares_at(steps: Sequence[Step], size: int) -> tuple[float, float]:
    """The fractions of the host's and the device's memory that a size above the steps may take.

    What every size needs, such as a model's weights, is left out of both the size's bytes and the free ones.
    """

    def share(shares: list[float]) -> float:
        fixed = min(shares)
        return (_continued(steps, shares, size, _MOST_EXPONENT) - fixed) / max(1 - fixed, LEAST_TIME)

    return share([step.memory_share for step in steps]), share([step.device_share for step in steps])


def _continued(steps: Sequence[Step], amounts: Sequence[float], size: int, most_exponent: float) -> float:
    """An amount at a larger size: its least value, plus a part that grows at least in proportion to the size."""
    fixed, last, earlier = min(amounts), steps[-1], _earlier(steps)
    growing, growing_earlier = amounts[-1] - fixed, amounts[earlier] - fixed
    exponent = 1.0
    # Until the growing part is the larger, noise would decide its exponent.
    if growing > fixed and steps[earlier].size < last.size:
        rise = math.log(growing / max(growing_earlier, fixed / 10, LEAST_TIME))
        exponent = min(max(rise / math.log(last.size / steps[earlier].size), 1.0), most_exponent)
    return float(fixed + growing * (size / last.size) ** exponent)


def interpolate(steps: Sequence[Step], quantity: Quantity, size: int) -> float:
    """A quantity at a size between the steps, on straight lines in log-log."""
    log_sizes, log_values = np.log([(step.size, max(getattr(step, quantity), LEAST_TIME)) for step in steps]).T
    return math.exp(np.interp(math.log(size), log_sizes, log_values))


def rising_times(steps: Sequence[Step]) -> list[float]:
    """The times without their spikes: each is lowered to the least of those after it."""
    backwards = [max(step.time, LEAST_TIME) for step in reversed(steps)]
    times: list[float] = np.minimum.accumulate(backwards)[::-1].tolist()
    return times


def steps_on_plateau(steps: Sequence[Step]) -> int:
    """How many of the first steps show mostly the fixed cost."""
    times = rising_times(steps)
    return bisect.bisect(times, PLATEAU_HEIGHT * times[0])


def size_taking(steps: Sequence[Step], seconds: float) -> int:
    """The largest size tried whose call takes at most so long, but one that is clear of the plateau."""
    within = bisect.bisect(rising_times(steps), seconds) - 1
    clear_of_plateau = steps_on_plateau(steps) + 1
    index = min(max(within, clear_of_plateau), len(steps) - 1)
    return steps[index].size
