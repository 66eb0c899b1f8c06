"""Measuring the host's memory for one call, apart from that of its inputs."""

import os
import pickle
import time
import tracemalloc
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from perfmodels.calibration.bench.failures import cause_of_death, failure_from
from perfmodels.calibration.definition import Kernel, Point, call_at
from perfmodels.calibration.devices import libraries
from perfmodels.calibration.devices.base import Device
from perfmodels.calibration.devices.gauges import (
    Gauge,
    ResidentGauge,
    TracedGauge,
    UnknownMemory,
    forget_earlier_blocks,
)
from perfmodels.calibration.plan.job import VisitFailed
from perfmodels.common.notes import Note
from perfmodels.model.metrics import MEMORY

_PAGE = 4096  # bytes; nothing smaller can be had from a system
_TRACED_BELOW = 16 * MEMORY.resolution  # above it, counting pages is precise enough
_POOLED_BYTES = 400  # Python pools objects of up to 512 bytes
_BALLAST_STEP = 500
_POINTER = 8  # bytes
_QUICK = 0.02  # seconds for a setup and a call; tracing takes several times as long

_ON_A_GPU = "it uses a GPU, whose memory is measured only under that GPU's architecture, such as cuda0"
_OTHER_PROCESSES = Note("memory-of-children", "The kernel starts other processes, whose memory is not counted.")


class Footprint(NamedTuple):
    """In bytes."""

    inputs: int
    call: int
    seconds: float
    """Of the setup and the call."""
    notes: tuple[Note, ...] = ()
    held: int = 0
    """On an accelerator, what was in use before the setup."""

    @property
    def total(self) -> int:
        return self.held + self.inputs + self.call


class Scale:
    """Weighs one kernel's calls. Each starts from the same state, where this process can be forked.

    Args:
        smallest: The point at which the kernel is first called, so that what it loads only once is not counted.
    """

    def __init__(self, kernel: Kernel, device: Device, provided: Mapping[str, Any], smallest: Point) -> None:
        self._kernel = kernel
        self._device = device
        self._provided = provided
        self._smallest = smallest
        self._is_warm = False

    def weigh(self, point: Point) -> Footprint:
        found = self._weigh(point)
        return found._replace(call=max(found.call, _PAGE - found.inputs))

    def _weigh(self, point: Point) -> Footprint:
        if self._kernel.peak_memory:
            start = time.perf_counter()
            peak = int(call_at(self._kernel.peak_memory, point, self._provided))
            return Footprint(0, peak, time.perf_counter() - start)
        gauge = ResidentGauge()
        if not self._is_warm:
            self._weigh_with(gauge, self._smallest)
            self._is_warm = True
        if libraries.USES_A_GPU in self._device.notes:
            raise UnknownMemory(_ON_A_GPU)
        # A fork keeps only the calling thread, and a library may wait for its others for ever.
        if len(list(Path("/proc/self/task").iterdir())) > 1:
            return self._weigh_on_host(gauge, point)
        return _in_fork(lambda: self._weigh_on_host(gauge, point))

    def _weigh_on_host(self, gauge: Gauge, point: Point) -> Footprint:
        """Pages see every allocator, and tracing sees every byte. The trace counts where the pages agree with it."""
        children = os.times().children_user + os.times().children_system
        _ballast = _fill_free_pools(gauge)
        in_pages = self._weigh_with(gauge, point)
        if os.times().children_user + os.times().children_system > children:
            return in_pages._replace(notes=(_OTHER_PROCESSES,))
        if in_pages.total > _TRACED_BELOW or in_pages.seconds > _QUICK or tracemalloc.is_tracing():
            return in_pages
        tracemalloc.start()
        try:
            traced = self._weigh_with(TracedGauge(), point)
        finally:
            tracemalloc.stop()
        agrees = -4 * MEMORY.resolution < in_pages.total - traced.total < 2 * MEMORY.resolution
        return traced._replace(seconds=in_pages.seconds) if agrees else in_pages

    def _weigh_with(self, gauge: Gauge, point: Point) -> Footprint:
        self._device.prepare_libraries(point.threads)
        stopwatch = self._device.stopwatch("host")
        before = gauge.restart()
        start = time.perf_counter()
        function, args = self._kernel.prepare(point, self._provided)
        with_inputs = gauge.restart()
        peak = 0

        def call() -> Any:
            nonlocal peak
            result = function(*args)
            peak = gauge.peak()  # now, since looking through the result for unfinished work takes memory too
            return result

        stopwatch.warm_up(call, ())
        if stopwatch.returns_futures or stopwatch.leaves_threads:
            peak = gauge.peak()
        return Footprint(max(with_inputs - before, 0), max(peak - with_inputs, 0), time.perf_counter() - start)


def _fill_free_pools(gauge: Gauge) -> list[bytes]:
    """Python keeps the pages of its freed objects, where a call's own would go unseen. This takes them up."""
    ballast: list[bytes] = []
    start = gauge.restart()
    while gauge.peak() - start < 2 * MEMORY.resolution + _POINTER * len(ballast):
        ballast += [bytes(_POOLED_BYTES) for _ in range(_BALLAST_STEP)]
    return ballast


def _in_fork(weigh: Callable[[], Footprint]) -> Footprint:
    reading, writing = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            forget_earlier_blocks()
            with os.fdopen(writing, "wb") as pipe:
                pickle.dump(_outcome_of(weigh), pipe)
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading, "rb") as answer:
        try:
            outcome: Footprint | VisitFailed | None = pickle.load(answer)
        except EOFError:
            outcome = None
    _, status = os.waitpid(child, 0)
    if isinstance(outcome, Footprint):
        return outcome
    raise outcome or VisitFailed(cause_of_death(os.waitstatus_to_exitcode(status)))


def _outcome_of(weigh: Callable[[], Footprint]) -> Footprint | VisitFailed:
    try:
        return weigh()
    except BaseException as error:
        return failure_from(error)
