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
    """The seconds of work that one reading should span, which are several of the counter's updates."""


class EnergyMeter:
    """Reads a counter only while the processor is idle: at an update before some work, and at one after it.

    Reading takes time, and between short calls it would use more energy than they do.
    """

    def __init__(self, counter: Counter, clock: Clock) -> None:
        self._counter = counter
        self._clock = clock
        joules, seconds = self._around(lambda: time.sleep(counter.window))
        self.idle_power = joules / seconds
        """In watts."""

    def above_idle(self, run: Callable[[int], object]) -> float:
        """The joules that one call adds to what the processor uses anyway. `run` makes so many, and waits for them."""
        calls = 0

        def fill_window() -> None:
            nonlocal calls
            start, batch = self._clock(), 1
            while batch > 0:
                run(batch)
                calls += batch
                elapsed = self._clock() - start
                batch = min(calls, int(calls * (self._counter.window / elapsed - 1))) if elapsed else calls

        joules, seconds = self._around(fill_window)
        return (joules - self.idle_power * seconds) / calls

    def _around(self, work: Callable[[], None]) -> tuple[float, float]:
        """The joules and the seconds between two updates, with the work between them."""
        self._counter.joules_since_last()
        self._next_update()
        start = self._clock()
        work()
        joules = self._counter.joules_since_last() + self._next_update()
        return joules, self._clock() - start

    def _next_update(self) -> float:
        """Wait for it, and give the joules that it adds."""
        start = self._clock()
        while not (joules := self._counter.joules_since_last()):
            if self._clock() - start > _LONGEST_STANDSTILL:
                raise Absent("the energy counter stands still, as it does in many virtual machines")
            time.sleep(_NAP)
        return joules
