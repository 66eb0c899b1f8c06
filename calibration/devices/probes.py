"""Reading the machine's speed between visits. `perfmodels.measurements.speed` makes use of the readings.

A probe is a fixed piece of work of some tens of microseconds. Stored readings are compared with new ones, so changing
a probe's work needs a new `VERSION`.
"""

import contextlib
import math
import time
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np

VERSION = 1

_FRESH = 5e-3  # seconds for which the reading after one visit also serves as that before the next
_SCHEDULER = Path("/proc/thread-self/schedstat")


class Probes:
    """Four kinds of work, since kernels differ in which part of a shared core they compete for."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self.clock = clock
        self._matrix, self._product = np.ones((48, 48)), np.empty((48, 48))
        self._text = bytes(97 + (i * i * i // 7) % 13 for i in range(1500))
        self._table = np.ones(1 << 18)
        self._indices = np.arange(8000) * 100_003 % len(self._table)  # scattered over the table's 2 MiB
        self._gathered = np.empty(len(self._indices))
        self._last: tuple[float, ...] = ()
        self._read_at = -math.inf

    def _interpret(self) -> None:
        total = 0
        for i in range(600):
            total += i * i % 7

    def _multiply(self) -> None:
        for _ in range(6):
            self._matrix.dot(self._matrix, out=self._product)

    def _compress(self) -> None:
        zlib.compress(self._text)

    def _gather(self) -> None:
        self._table.take(self._indices, out=self._gathered)

    def read(self) -> tuple[float, ...]:
        """The seconds of each probe, in the order of `perfmodels.measurements.entries.PROBES`."""
        self._last = tuple(map(self._time, (self._interpret, self._multiply, self._compress, self._gather)))
        self._read_at = self.clock()
        return self._last

    def recent(self) -> tuple[float, ...]:
        """The last reading if it is fresh, or else a new one."""
        return self._last if self.clock() - self._read_at < _FRESH else self.read()

    def _time(self, probe: Callable[[], None]) -> float:
        probe()  # the kernel has pushed it out of the caches
        times = []
        for _ in range(2):  # the quicker of two has seldom been interrupted
            start = self.clock()
            probe()
            times.append(self.clock() - start)
        return min(times)


def waited_for_a_core() -> float:
    """A running total of the seconds that this thread was ready to run while another had the core; 0 if unknown.

    Sleeping and waiting for a device are not part of it. The process's other threads are taken off, since competing
    with those is the kernel's own doing.
    """
    with contextlib.suppress(OSError):
        queued = int(_SCHEDULER.read_bytes().split()[1]) / 1e9  # its second field is the nanoseconds in the run queue
        other_threads = time.process_time() - time.thread_time()
        return queued - other_threads
    return 0.0
