"""Timing calls on an accelerator's own clock, between two events, and checking that the events saw all the work."""

import enum
import statistics
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from perfmodels.calibration.definition import Function
from perfmodels.calibration.devices.libraries import Wait
from perfmodels.calibration.devices.opencl_objects import all_queues
from perfmodels.calibration.devices.stopwatch import FLOOR_TRIES, Clock, SynchronizingStopwatch, repeat
from perfmodels.common.notes import Note

# The hold's patience is this many seconds, and so many times what the host should need to launch the calls.
_LEAST_PATIENCE = 4e-3
_PATIENCE_PER_LAUNCH = 3
_EMPTY_PATIENCE = 0.1  # seconds, with nothing between the events

_LONG_CALL = 5e-3  # seconds; the delay in launching is too small a part of such a call to be worth a hold
_SLIGHT_LAUNCH = 0.02  # of a long call; a launch that takes more is inside its time, and not stored beside it
_MOSTLY_HOST = 0.8  # of a long call; the host is then working itself, or waiting for the device

# Once the second event is done, waiting for the rest of the device may take so many seconds, a multiple of what it does
# after no call, and a share of the call. Anything more is work that ran elsewhere.
_STRAY, _STRAY_PER_IDLE, _STRAY_SHARE = 3e-5, 2, 0.05
# The events and the host's clock may differ by so many seconds and such a share, since a sleeping host wakes late.
_DISAGREEMENT, _DISAGREEMENT_SHARE = 2e-3, 0.25
_HOST_WORK = 2e-4  # seconds; no launch takes the host this much longer than the device needs for the work
_NEAR_IDLE = 1.5  # a full batch that takes less than this many times an empty one has queued nothing
_OVERLAPPING = 0.1  # of the device's time; a launch that takes more may be several, which overlap with the work

# A preempted host or a late compile looks like any of these faults, so each has to show so many times in a row.
_REPEATS_OF_SHORT_CALL = 4
_REPEATS_OF_LONG_CALL = 2

_SYNCHRONISES = Note(
    "launch-included",
    "The kernel synchronises with the host or works on it, so its times include the host's part.",
)
_HOST_BOUND = Note(
    "host-bound",
    "At some sizes the host takes far longer to make a call than the device needs for it, so those are timed on the "
    "host's clock up to a synchronise.",
    "Launch fewer kernels, or move the host's work into the setup, to get the device's own time.",
)


class BatchTimes(NamedTuple):
    """The seconds of a batch of calls."""

    device: float
    """Between the two events."""
    host: float
    """That the host took to launch the calls."""
    wall: float
    """On the host's clock, until the whole device was idle."""
    left_running: float = 0.0
    """The part of `wall` after the second event."""
    gave_up: bool = False
    """Whether the hold ended before all the calls were queued."""


class EventTimer(ABC):
    """The two events and the hold of one open device, which all its stopwatches share.

    The *hold* keeps the device from starting until all of a batch is queued, so that the time between the events has
    no launch delay in it. It gives up when its patience runs out, so a kernel that synchronises cannot deadlock.
    """

    elsewhere: Note
    """The warning for a kernel whose work the events do not see."""

    def __init__(self, clock: Clock, notes: list[Note], synchronize: Wait) -> None:
        self.clock = clock
        self.notes = notes
        self.synchronize = synchronize
        self.can_hold = True
        self._idle: dict[bool, BatchTimes] = {}

    @abstractmethod
    def _hold(self, patience: float) -> None:
        """Make what is queued next wait for `_release`, or for so many seconds."""

    @abstractmethod
    def _release(self) -> None: ...

    @abstractmethod
    def _gave_up(self) -> bool:
        """Whether the last hold ran out of patience."""

    @abstractmethod
    def _record_start(self) -> None: ...

    @abstractmethod
    def _record_stop(self) -> None: ...

    @abstractmethod
    def _elapsed(self) -> float:
        """Wait for the second event, and give the seconds between the two."""

    def time(
        self, function: Function, args: tuple[Any, ...], calls: int, patience: float | None, wait: Wait
    ) -> BatchTimes:
        """Time `calls` calls behind a hold that lasts at most `patience` seconds. With None, nothing is held.

        `wait` waits for all that the calls may leave running, wherever that is.
        """
        wait()
        held = patience is not None and self.can_hold
        if held:
            self._hold(patience or 0.0)
        began = self.clock()
        try:
            self._record_start()
            host = repeat(function, args, calls, self.clock)
            self._record_stop()
        finally:
            if held:
                self._release()
        device = self._elapsed()
        left_running = repeat(wait, (), 1, self.clock)
        return BatchTimes(device, host, self.clock() - began, left_running, held and self._gave_up())

    def idle(self, held: bool) -> BatchTimes:
        """The median of each figure, with nothing between the events."""
        if held not in self._idle:
            tries = [self._time_nothing(held) for _ in range(FLOOR_TRIES)]
            self._idle[held] = BatchTimes(*map(statistics.median_low, zip(*tries, strict=True)))
        return self._idle[held]

    def try_hold(self) -> bool:
        """Whether the hold works. It cannot where each launch is waited for, as under a profiler or a debugger."""
        return not all(self._time_nothing(held=True).gave_up for _ in range(_REPEATS_OF_LONG_CALL))

    def _time_nothing(self, held: bool) -> BatchTimes:
        return self.time(lambda: None, (), 1, _EMPTY_PATIENCE if held else None, self.synchronize)


class _Method(enum.Enum):
    CHECKED = enum.auto()  # events, each time compared with the host's clock; every point starts so
    HELD = enum.auto()
    UNHELD = enum.auto()
    HOST = enum.auto()


class EventStopwatch(SynchronizingStopwatch):
    """Times one point between two events, or on the host's clock where the events would miss some of its work."""

    # Launches queue up behind the hold, the queue is finite, and one call may be several launches.
    most_calls = 8

    def __init__(self, timer: EventTimer) -> None:
        super().__init__(timer.clock, timer.notes, timer.synchronize)
        self.timer = timer
        self._method = _Method.CHECKED
        self._unheld_call = BatchTimes(0.0, 0.0, 0.0)
        """One call, as the check saw it."""
        self._faults_in_a_row = 0
        self._calls_on_host = 0
        self._near_idle_lead = 0

    def warm_up(self, function: Function, args: tuple[Any, ...]) -> Any:
        result = super().warm_up(function, args)
        if self.ends_on_host:
            self._switch_to(_Method.HOST, self.timer.elsewhere)
        return result

    @property
    def is_on_host(self) -> bool:
        """Whether it has given up on the events."""
        return self._method is _Method.HOST

    def time(self, function: Function, args: tuple[Any, ...], calls: int) -> float | None:
        if self._method is _Method.CHECKED:
            return self._time_checked(function, args, calls)
        if self._method is _Method.HELD:
            return self._time_held(function, args, calls)
        if self._method is _Method.UNHELD:
            return self.timer.time(function, args, calls, None, self.wait).device
        return super().time(function, args, calls)

    def _time_checked(self, function: Function, args: tuple[Any, ...], calls: int) -> float | None:
        """Compare the events with the synchronised host time. That is a long call's sample, and a short one's trial."""
        interval = self.timer.time(function, args, calls, None, self.wait)
        if not self.sees_all_work(interval):
            return None
        if interval.wall >= _LONG_CALL:
            return self._long_sample(interval, calls)
        self._unheld_call = BatchTimes(interval.device / calls, interval.host / calls, interval.wall / calls)
        self._switch_to(_Method.HELD if self.timer.can_hold else _Method.UNHELD)
        return None

    def sees_all_work(self, interval: BatchTimes) -> bool:
        """Whether the events of an interval agree with the host's clock. If they keep failing to, it takes that."""
        if self._misses_work(interval):
            repeats = _REPEATS_OF_LONG_CALL if interval.wall >= _LONG_CALL else _REPEATS_OF_SHORT_CALL
            self._count_fault(repeats, _Method.HOST, self.timer.elsewhere)
            return False
        self._faults_in_a_row = 0
        return True

    def _misses_work(self, interval: BatchTimes) -> bool:
        usual_wait = _STRAY + _STRAY_PER_IDLE * self.timer.idle(held=False).left_running
        if interval.left_running > usual_wait + _STRAY_SHARE * interval.device:
            return True
        return abs(interval.wall - interval.device) > _DISAGREEMENT + _DISAGREEMENT_SHARE * interval.wall

    def _long_sample(self, interval: BatchTimes, calls: int) -> float:
        self.launch = interval.host / calls if interval.host < _SLIGHT_LAUNCH * interval.wall else None
        if interval.host > _MOSTLY_HOST * interval.wall:
            # Twice, since a short call that was preempted looks the same.
            self._calls_on_host += 1
            if self._calls_on_host == _REPEATS_OF_LONG_CALL:
                self.notes.append(_SYNCHRONISES)
        return interval.device

    def _time_held(self, function: Function, args: tuple[Any, ...], calls: int) -> float | None:
        patience = _LEAST_PATIENCE + _PATIENCE_PER_LAUNCH * calls * self._unheld_call.host
        interval = self.timer.time(function, args, calls, patience, self.wait)
        if interval.gave_up and calls > 1 and self._faults_in_a_row:
            # Single calls were held, so it is the batch that fills a queue of the driver's or the library's.
            self.most_calls = calls // 2
            self._faults_in_a_row = 0
        elif interval.gave_up:
            # Until the hold has worked once, waiting out its patience again and again would use up the budget.
            repeats = _REPEATS_OF_LONG_CALL if self.launch is None else _REPEATS_OF_SHORT_CALL
            self._count_fault(repeats, _Method.UNHELD, _SYNCHRONISES)
        elif interval.host > interval.device + calls * _HOST_WORK:
            self._count_fault(_REPEATS_OF_SHORT_CALL, _Method.HOST, _HOST_BOUND)
        elif self._seems_to_queue_nothing(interval, calls):
            self._count_fault(_REPEATS_OF_SHORT_CALL, _Method.HOST, self.timer.elsewhere)
        else:
            self._faults_in_a_row = 0
            self.launch = self._launch_not_hidden(interval.host / calls, interval.device / calls)
            return interval.device
        return None

    def _seems_to_queue_nothing(self, interval: BatchTimes, calls: int) -> bool:
        """Whether most batches so far were as quick as an empty one. Noise may lift any single one above that."""
        # A few tiny kernels are as quick too, so a short batch counts only where there is another queue to suspect.
        if calls < self.most_calls and len(all_queues()) < 2:
            return False
        is_near_idle = interval.device < _NEAR_IDLE * self.timer.idle(held=True).device
        self._near_idle_lead += 1 if is_near_idle else -1
        return self._near_idle_lead > 0

    def _launch_not_hidden(self, host: float, device: float) -> float:
        """The host's seconds for one call, less those during which the device would already be working on it."""
        if host < _OVERLAPPING * device:
            return host
        return min(host, max(self._unheld_call.wall - device, 0.0))

    def _count_fault(self, repeats: int, fallback: _Method, note: Note) -> None:
        self._faults_in_a_row += 1
        if self._faults_in_a_row >= repeats:
            self._switch_to(fallback, note)

    def _switch_to(self, method: _Method, note: Note | None = None) -> None:
        self._method = method
        self._faults_in_a_row = 0
        self.launch = None
        if note:
            self.notes.append(note)

    def floor(self, calls: int) -> float:
        if self.is_on_host:
            return super().floor(calls)
        return self.timer.idle(held=self._method is _Method.HELD).device / calls
