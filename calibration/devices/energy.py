"""The energy of one call, from a counter that moves only now and then."""

import time
from collections.abc import Callable
from typing import NamedTuple

from perfmodels.calibration.devices.sensors import Absent
from perfmodels.calibration.devices.stopwatch import Clock

_LONGEST_STANDSTILL = 2.0  # seconds
_NAP = 1e-3  # seconds between two readings while idle


class Counter(NamedTuple):
    joules_since_last: Callable[[], float]
    window: float
    """The seconds that one reading should span, which are several of the counter's updates."""


class Reading(NamedTuple):
    joules: float
    seconds: float
    calls: int


def read_over(counter: Counter, call: Callable[[], object], clock: Clock) -> Reading:
    """Call again and again, from one update of the counter to another that is a window or more later."""
    counter.joules_since_last()
    _until_an_update(counter, call, clock, at_least=0)
    return _until_an_update(counter, call, clock, at_least=counter.window)


def _until_an_update(counter: Counter, call: Callable[[], object], clock: Clock, at_least: float) -> Reading:
    start = last_update = clock()
    joules, calls = 0.0, 0
    while True:
        call()
        calls += 1
        more, now = counter.joules_since_last(), clock()
        joules += more
        if more > 0 and now - start >= at_least:
            return Reading(joules, now - start, calls)
        if more > 0:
            last_update = now
        elif now - last_update > _LONGEST_STANDSTILL:
            raise Absent("the energy counter stands still, as it does in many virtual machines")


def idle_power(counter: Counter) -> float:
    """In watts."""
    reading = read_over(counter, lambda: time.sleep(_NAP), time.perf_counter)
    return reading.joules / reading.seconds
