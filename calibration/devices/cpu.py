"""The CPU, with a set number of threads or pinned to a core."""

import os
import sys
import time
from typing import Any

import numpy as np
import psutil

from perfmodels.calibration.definition import TimerKind
from perfmodels.calibration.devices import machine, rapl
from perfmodels.calibration.devices.base import Device
from perfmodels.calibration.devices.energy import Counter
from perfmodels.calibration.devices.stopwatch import Clock as Clock
from perfmodels.calibration.devices.stopwatch import SelfTimed, Stopwatch
from perfmodels.calibration.devices.target import Target
from perfmodels.common.text import counted
from perfmodels.errors import CalibrationError
from perfmodels.measurements.arch import CPU, Arch

_ASSUMED_CACHE = 32 << 20  # bytes, where the system does not tell


class Cpu(Device):
    """The processor, pinned to the target's core, if it has one, until `close`."""

    kind = CPU
    has_memory_gauge = True

    def __init__(self, target: Target, clock: Clock) -> None:
        super().__init__(target, clock)
        self._eviction_buffer: Any = None
        if target.core is not None:
            self.on_close.callback(os.sched_setaffinity, 0, os.sched_getaffinity(0))
            os.sched_setaffinity(0, {target.core})

    def stopwatch(self, timer: TimerKind) -> Stopwatch:
        if timer == "self":
            return SelfTimed(self.clock, self.notes)
        return Stopwatch(self.clock, self.notes)

    def free_memory(self) -> int:
        return machine.free_memory()

    @classmethod
    def energy_counter(cls, target: Target) -> Counter:
        return rapl.whole_processor()

    def flush_cache(self) -> None:
        if self._eviction_buffer is None:
            # Twice the last level, because caches do not evict in strict order.
            size = 2 * (machine.largest_cache() or _ASSUMED_CACHE)
            self._eviction_buffer = np.ones(size // np.float64().itemsize)
        self._eviction_buffer.sum()


def cpu_target(threads: int = 1, core: int | None = None) -> Target:
    facts = {"name": machine.processor_name(), "threads": threads}
    return Target(Arch.cpu(threads, core).name, facts, threads, core)


def cpu_target_named(arch: Arch) -> Target | None:
    """The target that `cpu`, `cpu:THREADS` or `cpu@CORE` means, and None for any other name.

    Raises:
        CalibrationError: This process may not use that core, or that many threads.
    """
    if arch.threads is None:
        return None
    if arch.core is None:
        check_threads(arch.threads, f"The architecture {arch}")
        return cpu_target(arch.threads)
    if arch.family != CPU:
        return None  # it names both threads and a core
    if not machine.can_pin():
        raise CalibrationError("Only on Linux can a kernel be pinned to a core, so choose --arch cpu.")
    cores = machine.allowed_cores()
    if arch.core not in cores:
        raise CalibrationError(f"This process cannot be pinned to core {arch.core}. It may use: {cores}.")
    return cpu_target(core=arch.core)


def check_threads(threads: float, subject: str) -> None:
    """Refuse a number of threads that this process cannot run at once. `subject` is what asked for them."""
    cores = machine.core_limit()
    if threads != int(threads) or not 1 <= threads <= cores:
        raise CalibrationError(
            f"{subject} asks for {threads:g} threads, and this process may use {counted(cores, 'core')}. "
            f"Choose a whole number from 1 to {cores}."
        )


def processor_time() -> float:
    """The CPU seconds of all this process's threads, and of the processes that it has waited for."""
    if sys.platform == "win32":
        return time.process_time()
    import resource

    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime + _time_under_fork_server()


def _time_under_fork_server() -> float:
    """From Python 3.14 a pool's processes are the children of a server, which waits for them in our place."""
    server = getattr(sys.modules.get("multiprocessing.forkserver"), "_forkserver", None)
    pid = getattr(server, "_forkserver_pid", None)
    return sum(psutil.Process(pid).cpu_times()[2:4]) if pid else 0.0
