"""Sampling where one call spends its time, with a timer signal.

Python runs a signal's handler only between its own instructions. A tick that falls into C code or into a wait is
therefore late, and counts for all the time since the last one. cProfile would slow small functions severalfold, and a
sampling thread would have to take the interpreter's lock; ticks cost about 2%.
"""

import concurrent.futures.thread
import contextlib
import dis
import functools
import gc
import math
import queue
import signal
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import CodeType, FrameType
from typing import Any

from perfmodels.calibration.devices.probes import waited_for_a_core

_FIRST_TICKS = 1e-4, 4e-4  # seconds: after a quick call, whose successor will be no stored time, and after a long one
_TICKS_IN_LAST = 100  # between those, so many would have fitted into the last call
_TICKS_SO_FAR = 400  # a later tick comes after this part of the time that has passed, so that a long call has few
_LATE = 2  # times a tick's interval
_SHORTEST_WAIT = 1e-3  # seconds for a core; a longer interval can hold such a wait, and its tick still be in time
_TELLING_CALL = 0.006  # seconds; a shorter one does not show whether the kernel is mostly in C
_MOSTLY_IN_C = 0.9
_NEVER = 1e6  # seconds

_RESUME = dis.opmap["RESUME"]
_GOING_ON = 3  # the bits of that instruction's argument that are set after a yield or an await
_POOL = concurrent.futures.thread.__file__
_WAITING = {threading.__file__, queue.__file__, _POOL}

Stack = tuple[CodeType | None, ...]
"""The outermost function first. None stands for the garbage collector."""


@dataclass
class Sampled:
    """Where one call spent its time."""

    seconds: dict[Stack, float] = field(default_factory=dict)
    variances: dict[Stack, float] = field(default_factory=dict)
    """Of each stack's seconds. Every stretch of it may be off by a tick."""
    tick: float = _FIRST_TICKS[0]
    """The seconds between the last ticks."""
    repeated: set[CodeType] = field(default_factory=set)
    """The functions that are called more often at larger sizes."""
    overhead: float = 0.0
    """The seconds that sampling is known to have added to the call."""
    is_disturbed: bool = False
    """Whether it may have added far more. Later calls are then sampled in another way than the earlier ones."""


class Sampler:
    """Samples the calls of one kernel, in the main thread of a system that has timer signals."""

    def __init__(self, sees_returns: bool = True) -> None:
        self.is_possible = hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread()
        self._last_seconds = 0.0
        self._sees_returns = sees_returns
        self._first_counts: dict[CodeType, int] | None = None
        self._repeated: set[CodeType] = set()

    @contextlib.contextmanager
    def sampling(self, root: CodeType) -> Iterator[Sampled]:
        """Sample what a function with the code `root` calls. The first time, only see that it has no alarms itself."""
        sampled = Sampled(tick=min(max(self._last_seconds / _TICKS_IN_LAST, _FIRST_TICKS[0]), _FIRST_TICKS[1]))
        began = time.perf_counter()
        with self._borrowed_timer():
            if not self._last_seconds:
                yield sampled
                self._last_seconds = time.perf_counter() - began
                return
            ticks = _Ticks(root, sampled)
            with ticks.running(), counting_calls(self._sees_returns) as counts:
                yield sampled
        self._last_seconds = time.perf_counter() - began
        if counts:
            first = self._first_counts = self._first_counts or counts
            self._repeated = {code for code, count in counts.items() if count > 2 * first.get(code, 0) + 2}
        sampled.repeated = self._repeated
        total = sum(sampled.seconds.values())
        if self._sees_returns and total > _TELLING_CALL and ticks.late < _MOSTLY_IN_C * total:
            self._sees_returns, sampled.is_disturbed = False, True

    @contextlib.contextmanager
    def _borrowed_timer(self) -> Iterator[None]:
        """An alarm that is pending, such as a test's timeout, goes on afterwards. A kernel may need the timer too."""
        began, (pending, repeat) = time.perf_counter(), signal.setitimer(signal.ITIMER_REAL, _NEVER, _NEVER)
        try:
            yield
        finally:
            if signal.getitimer(signal.ITIMER_REAL)[1] != _NEVER:
                self.is_possible = False
            else:
                left = pending and max(pending - (time.perf_counter() - began), _FIRST_TICKS[0])
                signal.setitimer(signal.ITIMER_REAL, left, repeat)


def _on_event(counts: dict[CodeType, int], frame: FrameType, event: str, _argument: Any) -> None:
    # A generator that goes on is not called again.
    if event == "call" and not frame.f_code.co_code[frame.f_lasti + 1] & _GOING_ON:
        counts[frame.f_code] = counts.get(frame.f_code, 0) + 1


@contextlib.contextmanager
def counting_calls(is_wanted: bool = True) -> Iterator[dict[CodeType, int]]:
    """With a profiling hook, which slows Python code down. So it is for small sizes, and for kernels mostly in C.

    It also lets Python handle a tick between `return a @ b` and the caller, who would otherwise get that time.
    """
    counts: dict[CodeType, int] = {}
    hook = functools.partial(_on_event, counts)
    if is_wanted and sys.getprofile() is None:
        sys.setprofile(hook)
    try:
        yield counts
    finally:
        if sys.getprofile() is hook:
            sys.setprofile(None)


class _Ticks:
    """The handlers that fill one `Sampled`."""

    def __init__(self, root: CodeType, sampled: Sampled) -> None:
        self.late = 0.0
        """The seconds of the ticks that Python could not handle in time."""
        self._root = root
        self._sampled = sampled
        self._earlier_threads = set(sys._current_frames())
        self._is_running = True
        self._previous: Stack = ()
        self._last_work: Stack = ()
        """What another thread was last seen to do for the kernel."""
        self._collected = 0.0
        self._collecting_since = math.inf
        self._waited = waited_for_a_core()
        self._began = self._last = time.perf_counter()

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        previous = signal.signal(signal.SIGALRM, self._tick)
        gc.callbacks.append(self._on_collection)
        # Each tick sets the next, so a long call in C is interrupted only once.
        signal.setitimer(signal.ITIMER_REAL, self._sampled.tick, _NEVER)
        try:
            yield
        finally:
            self._is_running = False
            if signal.getitimer(signal.ITIMER_REAL)[1] == _NEVER:
                signal.setitimer(signal.ITIMER_REAL, _NEVER, _NEVER)
            gc.callbacks.remove(self._on_collection)
            signal.signal(signal.SIGALRM, signal.SIG_DFL if previous is None else previous)

    def _on_collection(self, phase: str, _info: object) -> None:
        if phase == "start":
            self._collecting_since = time.perf_counter()
        else:
            since, self._collecting_since = self._collecting_since, math.inf
            self._collected += max(time.perf_counter() - since, 0)

    def _tick(self, _signal: int, frame: FrameType | None) -> None:
        if not self._is_running:
            return
        sampled, now, on_a_core = self._sampled, time.perf_counter(), time.thread_time()
        elapsed = now - self._last
        is_late = elapsed > _LATE * sampled.tick
        if is_late or elapsed > _SHORTEST_WAIT:
            elapsed -= self._take_waits(most=elapsed - min(sampled.tick, _SHORTEST_WAIT))
        if is_late:
            self.late += elapsed
        # A tick that falls into a collection is handled as that ends, before `_on_collection` has counted it.
        collected = min(self._collected + max(now - self._collecting_since, 0), elapsed)
        self._collected, self._collecting_since = 0.0, max(self._collecting_since, now)
        stacks = self._stacks(frame, is_late)
        for stack in stacks:
            self._add(stack, (elapsed - collected) / len(stacks), is_new_stretch=stack != self._previous)
        if stacks:
            self._previous = stacks[0]
            if collected:
                self._add((*stacks[0], None), collected, is_new_stretch=False)
        sampled.tick = max((now - self._began) / _TICKS_SO_FAR, sampled.tick)
        # Without this handler's waits for a core, or they would be taken off twice. A thread's clock may be coarse.
        overhead = min(time.thread_time() - on_a_core, time.perf_counter() - now)
        self._last = now + overhead
        sampled.overhead += overhead * bool(stacks)
        signal.setitimer(signal.ITIMER_REAL, sampled.tick, _NEVER)

    def _take_waits(self, most: float) -> float:
        """The seconds for which another program had the core. What is over `most` is left for the next tick."""
        total = waited_for_a_core()
        taken = min(total - self._waited, most)
        self._waited += taken
        return max(taken, 0.0)

    def _add(self, stack: Stack, seconds: float, is_new_stretch: bool) -> None:
        sampled = self._sampled
        sampled.seconds[stack] = sampled.seconds.get(stack, 0.0) + seconds
        sampled.variances[stack] = sampled.variances.get(stack, 0.0) + is_new_stretch * sampled.tick**2

    def _stacks(self, frame: FrameType | None, is_late: bool) -> list[Stack]:
        """One for the kernel's thread or, while that waits, one for each thread that works for it."""
        if frame and frame.f_code in (_on_event.__code__, self._on_collection.__code__):
            frame = frame.f_back
        # A function that has only just begun has not spent the time.
        if frame and frame.f_code.co_code[frame.f_lasti] == _RESUME:
            frame = frame.f_back
        own = _codes_from(frame, self._root)
        if not own or own[0] is not self._root:
            return []
        if own[-1].co_filename not in _WAITING:
            return [own]
        others = {thread: _codes_from(top, None) for thread, top in sys._current_frames().items()}
        working = [
            codes
            for thread, codes in others.items()
            if codes[-1].co_filename not in _WAITING
            and (thread not in self._earlier_threads or any(code.co_filename == _POOL for code in codes))
        ]
        if working:
            self._last_work = working[0]
            return [own + codes for codes in working]
        # A tick that comes just before a wait does not end it. By the time that it is handled, the work is over.
        return [own + self._last_work if is_late else own]


def _codes_from(frame: FrameType | None, root: CodeType | None) -> tuple[CodeType, ...]:
    codes = []
    while frame:
        codes.append(frame.f_code)
        frame = None if codes[-1] is root else frame.f_back
    return tuple(reversed(codes))
