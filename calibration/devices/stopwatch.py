"""Timing calls on the host's clock. Whatever runs between two readings of the clock here is part of every sample."""

import itertools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from perfmodels.calibration.definition import Function
from perfmodels.calibration.devices import libraries, pending
from perfmodels.calibration.devices.opencl_queues import all_queues
from perfmodels.common.notes import Note
from perfmodels.errors import CalibrationError

Clock = Callable[[], float]
"""Gives seconds from any fixed moment."""

FLOOR_TRIES = 5  # the timer's floor is the quickest of this many
_QUEUE_WAS_BUSY = 2e-4  # seconds; waiting for an empty one takes microseconds
_LONG_WAITS_IN_A_ROW = 2  # one may be a preempted host
_MOST_FLOOR_CALLS = 1000  # in one try


def repeat(function: Function, args: tuple[Any, ...], calls: int, clock: Clock) -> float:
    """The seconds that `calls` calls take.

    This is the timed loop. One and two arguments are spelled out, since `*args` is slow, and `itertools.repeat` makes
    no object for each turn, as `range` would.
    """
    loop = itertools.repeat(None, calls)
    if len(args) == 1:
        (a,) = args
        start = clock()
        for _ in loop:
            function(a)
    elif len(args) == 2:
        a, b = args
        start = clock()
        for _ in loop:
            function(a, b)
    else:
        start = clock()
        for _ in loop:
            function(*args)
    return clock() - start


class Stopwatch:
    """Times the calls at one point on the host's clock, and waits for any work that they leave running.

    `warm_up` comes first, and finds out what there is to wait for. Reasons to doubt the times are added to `notes`.
    """

    most_calls = sys.maxsize
    """The most calls that one sample may hold."""
    launch: float | None = None
    """The host's seconds to launch one call of the last sample, where they are not part of its time."""
    first_call = 0.0
    """The seconds that the warm-up took."""

    def __init__(self, clock: Clock, notes: list[Note]) -> None:
        self.clock = clock
        self.notes = notes
        self.waits: list[libraries.Wait] = []
        self.returns_futures = False
        self.leaves_threads = False
        self._long_waits = 0

    def warm_up(self, function: Function, args: tuple[Any, ...]) -> Any:
        """Make the first call, which is never a sample, and give its result."""
        background = pending.Background(processes=False)
        start = self.clock()
        result = function(*args)
        returned = self.clock()
        self.returns_futures = pending.finish(result)
        finished = self.clock() if self.returns_futures else returned
        self.first_call = finished - start

        left_threads_before = any(note.kind == pending.JOINED.kind for note in self.notes)
        self.leaves_threads = background.threads_end(expected=left_threads_before)
        if self.leaves_threads:
            self.notes.append(pending.JOINED)
        self.waits = self.all_waits()
        if self.waits:
            self.first_call += repeat(self.wait, (), 1, self.clock)  # a driver may compile only as the work starts
        self.check_where_it_ran(args, result)
        return result

    def all_waits(self) -> list[libraries.Wait]:
        """What has to be waited for after a call."""
        return libraries.waits()

    def wait(self) -> None:
        """Wait for all that has been queued on devices."""
        for wait in self.waits:
            wait()

    def check_where_it_ran(self, args: tuple[Any, ...], result: Any) -> None:
        """Point out a kernel that works on a GPU while it is timed as the CPU's."""
        if self.waits and libraries.has_gpu_array((args, result)):
            self.notes.append(libraries.USES_A_GPU)

    def check_wait(self, seconds: float) -> None:
        """Likewise, by the wait after a batch. An OpenCL kernel's buffers may be anywhere, but its queue is busy."""
        self._long_waits = self._long_waits + 1 if seconds > _QUEUE_WAS_BUSY else 0
        if self._long_waits == _LONG_WAITS_IN_A_ROW and all_queues():
            self.notes.append(libraries.USES_A_GPU)

    def time(self, function: Function, args: tuple[Any, ...], calls: int) -> float | None:
        """The seconds that `calls` calls take, or None if they were spent on finding out how to time them."""
        if not (self.waits or self.returns_futures or self.leaves_threads):
            return repeat(function, args, calls, self.clock)
        self.wait()  # the restoring of inputs may still be running
        if self.returns_futures or self.leaves_threads:
            background = pending.Background(processes=False)

            def finished_call() -> None:
                pending.finish(function(*args))
                if self.leaves_threads:
                    background.join()

            return repeat(finished_call, (), calls, self.clock)
        # One wait for the batch, so that a CPU kernel pays next to nothing for a GPU library that is merely loaded.
        calling = repeat(function, args, calls, self.clock)
        waiting = repeat(self.wait, (), 1, self.clock)
        self.check_wait(waiting)
        return calling + waiting

    def call_untimed(self, function: Function, args: tuple[Any, ...]) -> Any:
        """Make one call, wait for all of its work as a timed call would, and give its result."""
        background = pending.Background(processes=False) if self.leaves_threads else None
        result = function(*args)
        if self.returns_futures:
            pending.finish(result)
        if background:
            background.join()
        self.wait()
        return result

    def floor(self, calls: int) -> float:
        """The seconds that it reports for one call that does nothing, in a batch of `calls`."""
        calls = min(calls, _MOST_FLOOR_CALLS)
        return min(repeat(lambda _: None, (None,), calls, self.clock) for _ in range(FLOOR_TRIES)) / calls


class SelfTimed(Stopwatch):
    """For a kernel that returns its own time in seconds."""

    most_calls = 1

    def time(self, function: Function, args: tuple[Any, ...], calls: int) -> float:
        seconds = function(*args)
        if not isinstance(seconds, int | float | np.floating) or not 0 <= seconds < float("inf"):
            raise CalibrationError(f"A kernel with timer='self' must return its seconds, and it gave {seconds!r}.")
        return float(seconds)

    def floor(self, calls: int) -> float:
        return 0.0


class SynchronizingStopwatch(Stopwatch):
    """Times each call from its launch until the accelerator has done it."""

    def __init__(self, clock: Clock, notes: list[Note], synchronize: libraries.Wait) -> None:
        super().__init__(clock, notes)
        self.synchronize = synchronize

    def all_waits(self) -> list[libraries.Wait]:
        return [self.synchronize, *(queue.finish for queue in all_queues())]

    def check_where_it_ran(self, args: tuple[Any, ...], result: Any) -> None:
        """Here a kernel is meant to use the accelerator."""

    def check_wait(self, seconds: float) -> None:
        """Likewise."""

    def time(self, function: Function, args: tuple[Any, ...], calls: int) -> float | None:
        # Each call is waited for: a copy's latency is the time until it is done.
        time_batch = super().time
        return sum(time_batch(function, args, 1) or 0.0 for _ in range(calls))

    def floor(self, calls: int) -> float:
        return min(repeat(self.synchronize, (), 1, self.clock) for _ in range(FLOOR_TRIES))
