"""Measuring the host's memory at the peak of one call, and that call's time.

Allocators keep what earlier calls have freed, so a call's own rise in pages may be next to nothing. What counts is
therefore the peak over what the process held before any input. That is right as long as nothing larger has run in it.
"""

import contextlib
import gc
import os
import tracemalloc
from collections.abc import Callable
from typing import NamedTuple

from perfmodels.calibration.definition import Point
from perfmodels.calibration.devices import libraries
from perfmodels.calibration.devices.children import ChildrenPeak, descendants
from perfmodels.calibration.devices.gauges import UnknownMemory, host_gauge
from perfmodels.calibration.devices.stopwatch import Clock
from perfmodels.calibration.execution.trial import SingleCall, Trial
from perfmodels.calibration.plan.job import NeedsNewProcess
from perfmodels.measurements.metrics import MEMORY

_RESOLUTION = MEMORY.assume.resolution
_PAGE = 4096  # bytes; nothing smaller can be had from a system
_SLIGHT = 16 * _RESOLUTION  # a process drifts by this much; below it, counting pages is too coarse
_WORTH_COLLECTING = 2 * _RESOLUTION  # a full collection takes longer than many a call
_POOLED_BYTES = 400  # Python pools objects of up to 512 bytes
_FILLER_STEP = 500
_POINTER = 8  # bytes
_QUICK = 0.02  # seconds for a setup and a call, of which another can be afforded

_ON_A_GPU = "it uses a GPU, whose memory is measured only under that GPU's architecture, such as cuda0"
_HIDDEN = "its memory is hidden in what a library has kept from a larger size; measure it with workers=True"


class Footprint(NamedTuple):
    """In bytes."""

    inputs: int
    call: int
    held: int = 0
    """On an accelerator, what was in use before the setup."""
    timed: SingleCall | None = None
    """The call that it is of, if that was timed."""
    seconds: float = 0.0
    """Of the setup and that call."""

    @property
    def total(self) -> int:
        return self.held + self.inputs + self.call


class HostMemoryMeter:
    """Make it while the process holds no inputs. `set_up` runs the kernel's setup at a point."""

    def __init__(self, set_up: Callable[[Point], Trial], clock: Clock) -> None:
        self._set_up = set_up
        self._clock = clock
        self._gauge = host_gauge()
        gc.collect()
        self._filler = self._fill_free_pools()
        self._baseline = self._after_collecting = self._without_inputs = self._gauge.restart()
        self._measured: list[Point] = []
        self._our_processes = descendants()
        self._starts_processes = False

    def measure_memory(self, point: Point) -> Footprint:
        kept = self._kept_from_earlier()
        found = self._in_pages(point)
        if kept > max(found.total, _SLIGHT) and not all(earlier.is_within(point) for earlier in self._measured):
            raise NeedsNewProcess(_HIDDEN)
        traced = self._more_finely(point, found) if found.seconds < _QUICK and kept < _SLIGHT else None
        self._measured.append(point)
        found = traced or found._replace(call=found.call + kept)
        return found._replace(call=max(found.call, _PAGE - found.inputs))

    def _kept_from_earlier(self) -> int:
        held = self._restart()
        # Earlier inputs may be cycles, as a graph is, and would count as this point's.
        if held - self._after_collecting > _WORTH_COLLECTING:
            gc.collect()
            held = self._after_collecting = self._gauge.restart()
        if abs(held - self._without_inputs) > _RESOLUTION:
            self._without_inputs = held
        return max(held - self._baseline, 0)

    def _restart(self) -> int:
        return self._gauge.restart(settled=self._without_inputs + _RESOLUTION)

    def _fill_free_pools(self) -> list[bytes]:
        """Python keeps a megabyte or so of pages for small objects, where a call's own would go unseen."""
        filler: list[bytes] = []
        start = self._gauge.restart()
        while self._gauge.peak() - start < 2 * _RESOLUTION + _POINTER * len(filler):
            filler += [bytes(_POOLED_BYTES) for _ in range(_FILLER_STEP)]
        return filler

    def _in_pages(self, point: Point) -> Footprint:
        if self._starts_processes:
            return self._once(point)
        before = os.times()
        found = self._once(point)
        has_waited_for_one = os.times()[2:4] != before[2:4]
        # Listing processes is too slow for each of many quick calls.
        is_worth_a_look = not self._measured or found.seconds > _QUICK
        self._starts_processes = has_waited_for_one or bool(is_worth_a_look and descendants() - self._our_processes)
        return self._once(point) if self._starts_processes else found

    def _more_finely(self, point: Point, first: Footprint) -> Footprint | None:
        """Pages see every allocator, and tracing sees every byte. The trace counts unless the pages show more."""
        # A process's very first call also touches pages that are needed only once.
        in_pages = first if self._measured or first.total > _SLIGHT else self._once(point)
        if in_pages.total > _SLIGHT or tracemalloc.is_tracing() or self._starts_processes:
            return None
        traced = self._traced(point)
        agrees = in_pages.total - 2 * _RESOLUTION < traced.total < _SLIGHT
        return traced._replace(timed=first.timed) if agrees else None

    def _traced(self, point: Point) -> Footprint:
        tracemalloc.start()
        try:
            trial = self._set_up(point)
            inputs, _ = tracemalloc.get_traced_memory()
            tracemalloc.reset_peak()
            trial.run_untimed()
            return Footprint(inputs, tracemalloc.get_traced_memory()[1] - inputs)
        finally:
            tracemalloc.stop()

    def _once(self, point: Point) -> Footprint:
        before = self._restart()
        start = self._clock()
        trial = self._set_up(point)
        setting_up = self._clock() - start
        with_inputs = self._restart()
        children = ChildrenPeak(self._our_processes)
        with children.watching() if self._starts_processes else contextlib.nullcontext():
            timed = trial.call_once(point.threads, self._gauge.peak)
        if libraries.USES_A_GPU in trial.device.notes:
            raise UnknownMemory(_ON_A_GPU)
        call = max(timed.peak - with_inputs, 0) + children.peak
        return Footprint(max(with_inputs - before, 0), call, timed=timed, seconds=setting_up + timed.seconds)
