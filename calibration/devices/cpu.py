"""Timing on the CPU, with a set number of threads."""

import contextlib
import itertools
import os
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import threadpoolctl

from perfmodels.calibration.bench import pending
from perfmodels.calibration.bench.inputs import holders
from perfmodels.calibration.definition import Function, TimerKind
from perfmodels.calibration.devices import machine
from perfmodels.errors import CalibrationError

Clock = Callable[[], float]


def repeat(function: Function, args: tuple[Any, ...], calls: int, clock: Clock) -> float:
    """The seconds that `calls` calls take. One and two arguments are spelled out, since `*args` is slow."""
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


def processor_time() -> float:
    """The CPU seconds of all this process's threads, and of the processes that it has waited for."""
    if sys.platform == "win32":
        return time.process_time()
    import resource

    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def on_gpu(values: tuple[Any, ...]) -> bool:
    return any(hasattr(value, "__cuda_array_interface__") for value in holders(values))


class Stopwatch:
    """Times calls on the host's clock, and waits for any work that they leave running."""

    most_calls = sys.maxsize
    launch: float | None = None
    first_call = 0.0
    """The seconds that the warm-up took."""

    def __init__(self, clock: Clock, notes: list[str]) -> None:
        self.clock = clock
        self.notes = notes
        self.waits: list[pending.Wait] = []
        self.returns_futures = False
        self.leaves_threads = False

    def warm_up(self, function: Function, args: tuple[Any, ...]) -> Any:
        """Make the first call, which is never a sample, and give its result."""
        background = pending.Background(processes=False)
        start = self.clock()
        result = function(*args)
        returned = self.clock()
        self.returns_futures = pending.finish(result)
        self.first_call = (self.clock() if self.returns_futures else returned) - start
        self.leaves_threads = background.threads_end(expected=pending.JOINED in self.notes)
        if self.leaves_threads:
            self.notes.append(pending.JOINED)
        self.waits = pending.library_waits()
        self.wait()
        self.remark(args, result)
        return result

    def wait(self) -> None:
        for wait in self.waits:
            wait()

    def remark(self, args: tuple[Any, ...], result: Any) -> None:
        if self.waits and on_gpu((args, result)):
            self.notes.append(
                "The kernel uses a GPU, so this is the host's wait for it and no CPU time. "
                "Declare @kernel(devices='cuda') or pass --arch cuda0 to get the device's time."
            )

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
        return repeat(function, args, calls, self.clock) + repeat(self.wait, (), 1, self.clock)

    def floor(self, calls: int) -> float:
        """What this method reports for one call that does nothing."""
        calls = min(calls, 1000)
        return min(repeat(lambda _: None, (None,), calls, self.clock) for _ in range(5)) / calls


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


class Cpu:
    """The processor, held to `threads` threads, and to one `core` if given, until `close`."""

    xp: Any = np

    def __init__(self, threads: int = 1, core: int | None = None, clock: Clock = time.perf_counter) -> None:
        self.threads = threads
        self.clock = clock
        self.notes: list[str] = []
        self._undo = contextlib.ExitStack()
        self._limited: tuple[int, int] | None = None
        self._eviction: Any = None
        if core is not None:
            self._undo.callback(os.sched_setaffinity, 0, os.sched_getaffinity(0))
            os.sched_setaffinity(0, {core})

    def limit_threads(self, threads: int | None = None) -> None:
        """Call it again after a kernel's first call, which may have loaded a library with a pool of its own."""
        threads = threads or self.threads
        if self._limited == (threads, len(sys.modules)):
            return
        controller = threadpoolctl.ThreadpoolController()
        self._undo.enter_context(controller.limit(limits=threads))
        for pool in controller.info():
            if pool["num_threads"] != threads and pool["user_api"] == "blas":
                raise CalibrationError(
                    f"{pool['internal_api']} runs {pool['num_threads']} threads when asked for {threads}. "
                    f"Use --arch cpu:{pool['num_threads']}, or a build of it that allows more."
                )
        if (torch := sys.modules.get("torch")) is not None:
            self._undo.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(threads)
        self._limited = (threads, len(sys.modules))

    def stopwatch(self, kind: TimerKind) -> Stopwatch:
        return (SelfTimed if kind == "self" else Stopwatch)(self.clock, self.notes)

    def free_memory(self) -> int:
        return machine.free_memory()

    def release_memory(self) -> None:
        """Give back what the inputs that were dropped had held."""

    def flush_cache(self) -> None:
        if self._eviction is None:
            # Twice the last level, because caches do not evict in strict order.
            self._eviction = np.ones(2 * (machine.largest_cache() or 32 << 20) // 8)
        self._eviction.sum()

    def close(self) -> None:
        self._undo.close()
