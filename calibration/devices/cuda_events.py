"""Timing on a CUDA device between two events, without the host's delay in launching."""

from typing import Any, NamedTuple

import numpy as np

from perfmodels.calibration.definition import Function
from perfmodels.calibration.devices.stopwatch import FLOOR_TRIES, Clock, SynchronizingStopwatch, repeat
from perfmodels.common.notes import Note

# The hold: one thread spins until the host sets flags[0]. What is queued behind it then runs back to back, so that the
# time between two events holds no launch delay. It gives up by itself and sets flags[1] when its patience runs out, so
# a kernel that synchronises cannot deadlock.
HOLD_SOURCE = r"""
extern "C" __global__ void hold_stream(volatile int* flags, unsigned long long patience_ns) {
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    while (flags[0] == 0) {
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
        if (now - start > patience_ns) {
            flags[1] = 1;
            __threadfence_system();
            return;
        }
    }
}
"""

_RELEASED, _GAVE_UP = 0, 1  # the places in `flags`

# The hold's patience is this many seconds, and so many times what the host should need to launch the calls.
_LEAST_PATIENCE = 0.05
_PATIENCE_PER_LAUNCH = 3
_EMPTY_PATIENCE = 1.0  # seconds, with nothing between the events

# After the second event, a wait this long means that work ran elsewhere: seconds, and a share of the events' time.
_STRAY_WAIT = 2e-4
_STRAY_SHARE = 0.1
_NEAR_IDLE = 1.5  # a full batch that takes less than this many times an empty one has put nothing on the stream

_OTHER_STREAM = Note(
    "other-stream",
    "The kernel's work is not on the current CUDA stream, so it is timed on the host's clock up to a "
    "synchronise, launch included.",
    "Launch on the current stream to get the device's own time.",
)


class Interval(NamedTuple):
    """The seconds of a batch of calls."""

    device: float | None
    """Between the two events. It is None if the hold gave up."""
    host: float
    """That the host took to launch the calls."""


class EventTimer:
    """The pair of events and the hold of one open device, which all its stopwatches share."""

    def __init__(self, cupy: Any, device: Any, clock: Clock, notes: list[Note]) -> None:
        self.cupy = cupy
        self.device = device
        self.clock = clock
        self.notes = notes
        self._events = cupy.cuda.Event(), cupy.cuda.Event()
        self._hold: Any = None
        self._idle_time: float | None = None

    def compile_hold(self) -> None:
        import cupyx

        self._flags = cupyx.zeros_pinned(2, dtype=np.int32)
        self._hold = self.cupy.RawKernel(HOLD_SOURCE, "hold_stream")
        self._time_nothing()  # CuPy compiles at the first launch

    @property
    def holds(self) -> bool:
        return self._hold is not None

    def stop_holding(self, reason: str) -> None:
        self._hold = None
        self._idle_time = None
        self.notes.append(Note("launch-included", f"{reason}, so the times include the host's delay in launching."))

    def idle_time(self) -> float:
        """The seconds that the events report with nothing between them."""
        if self._idle_time is None:
            self._idle_time = min(self._time_nothing() for _ in range(FLOOR_TRIES))
        return self._idle_time

    def _time_nothing(self) -> float:
        return self.time(lambda: None, (), 1, _EMPTY_PATIENCE).device or 0.0

    def time(self, function: Function, args: tuple[Any, ...], calls: int, patience: float | None) -> Interval:
        """Time `calls` calls behind a hold that lasts at most `patience` seconds. With None, nothing is held."""
        start, stop = self._events
        held = patience is not None and self.holds
        self.device.synchronize()
        if held:
            self._flags[:] = 0
            # An address, since CuPy would pass a NumPy array by value.
            flags_address = np.uint64(self._flags.ctypes.data)
            patience_ns = np.uint64((patience or 0) * 1e9)
            self._hold((1,), (1,), (flags_address, patience_ns))
        try:
            start.record()
            host = repeat(function, args, calls, self.clock)
            stop.record()
        finally:
            if held:
                self._flags[_RELEASED] = 1
        stop.synchronize()
        if held and self._flags[_GAVE_UP]:
            return Interval(None, host)
        milliseconds = self.cupy.cuda.get_elapsed_time(start, stop)
        return Interval(milliseconds / 1000, host)


class EventStopwatch(SynchronizingStopwatch):
    """Times calls between two events on the current stream, or on the host's clock where events would miss the work."""

    # Launches queue up behind the hold, the queue is finite, and one call may be several launches.
    most_calls = 8

    def __init__(self, events: EventTimer, by_events: bool) -> None:
        super().__init__(events.clock, events.notes, events.device.synchronize)
        self.events = events
        self.by_events = by_events
        self._expected_launch: float | None = None
        """The host's seconds for one call, once a trial has shown them."""
        self._gave_up_in_a_row = 0
        self._stray_trials = 0

    def warm_up(self, function: Function, args: tuple[Any, ...]) -> Any:
        result = super().warm_up(function, args)
        if self.by_events and self.returns_futures:
            self._use_host_clock()
        return result

    def time(self, function: Function, args: tuple[Any, ...], calls: int) -> float | None:
        if not self.by_events:
            return super().time(function, args, calls)
        if self._expected_launch is None:
            self._trial(function, args, calls)
            return None
        patience = _LEAST_PATIENCE + _PATIENCE_PER_LAUNCH * calls * self._expected_launch
        interval = self.events.time(function, args, calls, patience)
        if interval.device is None:
            self._count_giving_up()
        else:
            self._gave_up_in_a_row = 0
            if calls == self.most_calls and interval.device < _NEAR_IDLE * self.events.idle_time():
                self._use_host_clock()
                return None
        self.launch = interval.host / calls if self.events.holds else None
        return interval.device

    def _count_giving_up(self) -> None:
        # A busy host or a late compile may outlast the patience once; a kernel that synchronises does so every time.
        self._gave_up_in_a_row += 1
        if self._gave_up_in_a_row == 2:
            self.events.stop_holding("The kernel synchronises with the host")

    def _trial(self, function: Function, args: tuple[Any, ...], calls: int) -> None:
        """Without the hold, learn how long the host takes, and whether work runs where the events do not see it."""
        interval = self.events.time(function, args, calls, patience=None)
        left_running = repeat(self.synchronize, (), 1, self.clock)
        if left_running <= _STRAY_WAIT + _STRAY_SHARE * (interval.device or 0):
            self._expected_launch = interval.host / calls
            return
        # One long wait may be a preempted host, so it has to happen twice.
        self._stray_trials += 1
        if self._stray_trials == 2:
            self._use_host_clock()

    def _use_host_clock(self) -> None:
        self.by_events = False
        self.launch = None
        self.notes.append(_OTHER_STREAM)

    def floor(self, calls: int) -> float:
        if self.by_events:
            return self.events.idle_time() / calls
        return super().floor(calls)
