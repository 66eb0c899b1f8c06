"""The sizes that the search has tried, and what they foretell of other sizes. Steps are always in ascending order."""

import bisect
import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from perfmodels.fitting import Predictor

ENOUGH_SIZES = 5  # for a model that can predict
MOST_MEMORY = 0.25  # of the host's free memory, for one size
MOST_OF_A_DEVICE = 0.5  # a device never swaps, and running out of its memory harms only that size
LEAST_TIME = 1e-12  # seconds; it stands in for zero, which has no logarithm

PLATEAU_HEIGHT = 2.0  # up to this many times the least time, a call shows mostly the fixed cost
_GROWN = 4  # the curve has left its fixed cost once the last time is this many times the first
_STEEP_EXPONENT = 3.5  # a local exponent above this may be the start of exponential growth
_EXPONENTIAL_MARGIN = 1.3  # for factorials, and for the fixed cost that hides some of the growth
_MOST_LOG_GROWTH = 100.0  # keeps exp() from overflowing
_MOST_EXPONENT = 3.0  # with which a setup's time or the memory is assumed to grow
_SHARE_RESOLUTION = 1e-4  # of the free memory
_SURPRISING = 1.6  # times the forecast
_CALLS_OF_FIRST_VISIT = 2  # the warm-up and one sample

# Two steps give a slope that is more than noise if their sizes or their times differ by these factors.
_SIZES_APART = 1.4
_TIMES_APART = 3

Quantity = Literal["time", "cost"]


class Step(NamedTuple):
    """A size that has been tried."""

    size: int
    time: float
    """The seconds of one call."""
    cost: float
    """The wall seconds of a first visit: setup, warm-up and samples."""
    memory_share: float
    """The fraction of the host's free memory that it takes."""
    device_share: float = 0.0
    """The same of an accelerator's."""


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


def can_afford(steps: Sequence[Step], size: int, seconds: float, of_device: float = MOST_OF_A_DEVICE) -> bool:
    """Whether a first visit to a size above the steps should fit these seconds, and the memory."""
    if cost_at(steps, size) > seconds:
        return False
    return _memory_at(steps, size) <= MOST_MEMORY and _device_share_at(steps, size) <= of_device


def local_exponent(steps: Sequence[Step], quantity: Quantity) -> float:
    """The slope of a quantity against the size at the last step, in log-log. It is 1 where there is no telling."""
    last, earlier = steps[-1], _earlier_step(steps)
    last_value, earlier_value = getattr(last, quantity), getattr(earlier, quantity)
    if earlier.size == last.size or min(last_value, earlier_value) <= 0:
        return 1.0
    return math.log(last_value / earlier_value) / math.log(last.size / earlier.size)


def _earlier_step(steps: Sequence[Step]) -> Step:
    """The nearest step that is far enough below the last that noise does not decide the slope between them."""
    last = steps[-1]
    for step in reversed(steps[:-1]):
        if step.size * _SIZES_APART <= last.size or step.time * _TIMES_APART <= last.time:
            return step
    return steps[0]


def time_at(steps: Sequence[Step], size: int) -> float:
    """The seconds that one call should take at a size above the steps."""
    last = steps[-1]
    if is_steep(steps):
        # Assume the worse, that it is exponential.
        earlier = _earlier_step(steps)
        rise = _EXPONENTIAL_MARGIN * math.log(last.time / earlier.time)
        log_growth = rise * (size - last.size) / (last.size - earlier.size)
    else:
        log_growth = math.log(size / last.size) * max(local_exponent(steps, "time"), 0.0)
    return last.time * math.exp(min(log_growth, _MOST_LOG_GROWTH))


def cost_at(steps: Sequence[Step], size: int) -> float:
    """The wall seconds that a first visit should take, at a size between the steps or above them."""
    last = steps[-1]
    if size <= last.size:
        return interpolate(steps, "cost", size)
    last_setup = max(last.cost - _CALLS_OF_FIRST_VISIT * last.time, 0.0)
    exponent = min(max(local_exponent(steps, "cost"), 0.0), _MOST_EXPONENT)
    setup = float(last_setup * (size / last.size) ** exponent)
    return _CALLS_OF_FIRST_VISIT * time_at(steps, size) + setup


def _memory_at(steps: Sequence[Step], size: int) -> float:
    """The fraction of the free memory that a size above the steps may take, by the model that predicts memory."""
    last = steps[-1]
    at_worst = float(last.memory_share * (size / last.size) ** _MOST_EXPONENT)
    known = [step for step in steps if step.memory_share > 0]
    if at_worst <= MOST_MEMORY or len(known) < 2:
        return at_worst
    sizes, shares = [step.size for step in known], [step.memory_share for step in known]
    model = Predictor(sizes, shares, resolution=_SHARE_RESOLUTION)
    return float(max(model.interval(size)[1], last.memory_share * size / last.size))


def _device_share_at(steps: Sequence[Step], size: int) -> float:
    """The fraction that it may take of what a device has left beside the part that every size needs, as weights."""
    fixed = min(step.device_share for step in steps)
    last, earlier = steps[-1], _earlier_step(steps)
    grown, grown_earlier = last.device_share - fixed, earlier.device_share - fixed
    exponent = _MOST_EXPONENT
    if min(grown, grown_earlier) > 0:
        exponent = min(max(math.log(grown / grown_earlier) / math.log(last.size / earlier.size), 1.0), exponent)
    return float(grown * (size / last.size) ** exponent / max(1 - fixed, _SHARE_RESOLUTION))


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
