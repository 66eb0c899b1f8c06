"""Timing calls on the host's clock. Whatever runs between two readings of the clock here is part of every sample."""

import contextlib
import itertools
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from perfmodels.calibration.definition import Function
from perfmodels.calibration.devices import libraries, pending
from perfmodels.calibration.devices.opencl_objects import all_queues, queues_made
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


def _finish_all(queues: list[Any]) -> None:
    while queues:
        queues.pop().finish()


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
        self.makes_queues = False
        self._long_waits = 0

    @property
    def ends_on_host(self) -> bool:
        """Whether each call leaves something of its own that the host has to wait for."""
        return self.returns_futures or self.leaves_threads or self.makes_queues

    def delay(self, waited: float, seconds: float) -> float:
        """What the calling thread's wait for a core added to calls that took `seconds`."""
        if self.ends_on_host:
            return 0.0  # the work went on elsewhere meanwhile
        return waited if 0 < waited < seconds else 0.0  # a wait as long as the calls fell outside the timer

    def warm_up(self, function: Function, args: tuple[Any, ...]) -> Any:
        """Make the first call, keep its seconds as `first_call`, and give its result."""
        background = pending.Background(processes=False)
        allocations = libraries.gpu_allocations()
        had_opencl = "pyopencl" in sys.modules
        with queues_made() as queues:
            start = self.clock()
            result = function(*args)
            returned = self.clock()
        # A call that imports PyOpenCL itself has not been watched.
        self.makes_queues = bool(queues) or ("pyopencl" in sys.modules and not had_opencl)
        self.returns_futures = pending.finish(result)
        finished = self.clock() if self.returns_futures else returned
        self.first_call = finished - start
        used_a_gpu = bool(queues) or libraries.gpu_allocations() > allocations
        if queues:
            self.first_call += repeat(_finish_all, (queues,), 1, self.clock)

        left_threads_before = any(note.kind == pending.JOINED.kind for note in self.notes)
        self.leaves_threads = background.threads_end(expected=left_threads_before)
        if self.leaves_threads:
            self.first_call = self.clock() - start
            self.notes.append(pending.JOINED)
        self.waits = self.all_waits()
        if self.waits:
            self.first_call += repeat(self.wait, (), 1, self.clock)  # a driver may compile only as the work starts
        self.check_where_it_ran((args, result), used_a_gpu)
        return result

    def all_waits(self) -> list[libraries.Wait]:
        """What has to be waited for after a call."""
        return libraries.waits()

    def wait(self) -> None:
        """Wait for all that has been queued on devices."""
        for wait in self.waits:
            wait()

    def check_where_it_ran(self, values: tuple[Any, ...], used_a_gpu: bool) -> None:
        """Point out a kernel that works on a GPU while it is timed as the CPU's."""
        if used_a_gpu or (self.waits and libraries.has_gpu_array(values)):
            self.notes.append(libraries.USES_A_GPU)

    def check_wait(self, seconds: float) -> None:
        """Likewise, by the wait after a batch. A kernel's buffers may be anywhere, but the device is busy."""
        self._long_waits = self._long_waits + 1 if seconds > _QUEUE_WAS_BUSY else 0
        if self._long_waits == _LONG_WAITS_IN_A_ROW and libraries.gpu_waits():
            self.notes.append(libraries.USES_A_GPU)

    def time(self, function: Function, args: tuple[Any, ...], calls: int) -> float | None:
        """The seconds that `calls` calls take, or None if they were spent on finding out how to time them."""
        if not (self.waits or self.ends_on_host):
            return repeat(function, args, calls, self.clock)
        self.wait()  # the restoring of inputs may still be running
        if self.ends_on_host:
            with self._finishing(function, args) as finished_call:
                return repeat(finished_call, (), calls, self.clock)
        # One wait for the batch, so that a CPU kernel pays next to nothing for a GPU library that is merely loaded.
        calling = repeat(function, args, calls, self.clock)
        waiting = repeat(self.wait, (), 1, self.clock)
        self.check_wait(waiting)
        return calling + waiting

    def call_untimed(self, function: Function, args: tuple[Any, ...], calls: int = 1) -> Any:
        """Make some calls, wait for all of their work as timed ones would, and give the last result."""
        if not self.ends_on_host:
            return self._call_and_wait(function, args, calls)
        with self._finishing(function, args) as finished_call:
            return self._call_and_wait(finished_call, (), calls)

    def _call_and_wait(self, function: Function, args: tuple[Any, ...], calls: int) -> Any:
        for _ in range(calls - 1):
            function(*args)
        result = function(*args)
        self.wait()
        return result

    @contextlib.contextmanager
    def _finishing(self, function: Function, args: tuple[Any, ...]) -> Iterator[Function]:
        """Gives the call, followed by waiting for whatever it leaves to the host."""
        background = pending.Background(processes=False)

        def finished_call() -> Any:
            result = function(*args)
            pending.finish(result)
            if self.leaves_threads:
                background.join()
            if self.makes_queues:
                _finish_all(queues)
                self.wait()
            return result

        with queues_made() as queues:
            yield finished_call

    def floor(self, calls: int) -> float:
        """The seconds that it reports for one call that does nothing, in a batch of `calls`."""
        calls = min(calls, _MOST_FLOOR_CALLS)
        return min(repeat(lambda _: None, (None,), calls, self.clock) for _ in range(FLOOR_TRIES)) / calls


def stated_seconds(result: Any) -> float:
    if not isinstance(result, int | float | np.floating) or not 0 <= result < float("inf"):
        raise CalibrationError(f"A kernel with timer='self' must return its seconds, and it gave {result!r}.")
    return float(result)


class SelfTimed(Stopwatch):
    """For a kernel that returns its own time in seconds."""

    most_calls = 1

    def time(self, function: Function, args: tuple[Any, ...], calls: int) -> float:
        return stated_seconds(function(*args))

    def floor(self, calls: int) -> float:
        return 0.0


class SynchronizingStopwatch(Stopwatch):
    """Times each call from its launch until the accelerator has done it."""

    def __init__(self, clock: Clock, notes: list[Note], synchronize: libraries.Wait) -> None:
        super().__init__(clock, notes)
        self.synchronize = synchronize

    def all_waits(self) -> list[libraries.Wait]:
        return [self.synchronize, *(queue.finish for queue in all_queues())]

    def check_where_it_ran(self, values: tuple[Any, ...], used_a_gpu: bool) -> None:
        """Here a kernel is meant to use the accelerator."""

    def check_wait(self, seconds: float) -> None:
        """Likewise."""

    def time(self, function: Function, args: tuple[Any, ...], calls: int) -> float | None:
        # Each call is waited for: a copy's latency is the time until it is done.
        time_batch = super().time
        return sum(time_batch(function, args, 1) or 0.0 for _ in range(calls))

    def floor(self, calls: int) -> float:
        return min(repeat(self.synchronize, (), 1, self.clock) for _ in range(FLOOR_TRIES))
