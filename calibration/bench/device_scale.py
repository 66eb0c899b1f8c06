"""Measuring the bytes that are in use on an accelerator at the peak of a call."""

import gc
import math
from collections.abc import Callable

from perfmodels.calibration.bench.trial import Trial
from perfmodels.calibration.bench.weighing import Footprint
from perfmodels.calibration.definition import Point
from perfmodels.calibration.devices.base import Accelerator
from perfmodels.calibration.devices.gauges import Gauge, UnknownMemory

_NOTHING_SEEN = "none of its memory comes from CuPy, PyTorch or PyOpenCL, and only theirs can be counted"


class DeviceScale:
    """Weighs a call that is not the first at its point, so that an optimizer's state or a plan's workspace is there.

    Args:
        set_up: Runs the kernel's setup at a point.
        smallest: The point at which the kernel is first called, so that it has loaded its libraries.
        counts_held: Whether what is in use before the setup belongs to the kernel, as a module's weights do.
    """

    def __init__(self, device: Accelerator, set_up: Callable[[Point], Trial], smallest: Point, counts_held: bool):
        self._device = device
        self._set_up = set_up
        self._smallest: Point | None = smallest
        self._counts_held = counts_held
        self._held = -math.inf

    def weigh(self, point: Point) -> Footprint:
        if self._smallest:
            self._set_up(self._smallest).warm_up(self._smallest.threads)
            self._smallest = None
        with self._device.memory_gauge() as gauge:
            held = self._held_between_points(gauge)
            trial = self._set_up(point)
            gauge.peak()  # it raises if the inputs lie where it cannot see
            inputs = max(gauge.restart() - held, 0)
            trial.warm_up(point.threads)
            peak = trial.read_peak(gauge)
        if not peak:
            raise UnknownMemory(_NOTHING_SEEN)
        call = max(peak - held - inputs, 0)
        return Footprint(inputs, call, held if self._counts_held else 0)

    def _held_between_points(self, gauge: Gauge) -> int:
        self._device.release_memory()
        if gauge.restart() > self._held:
            gc.collect()  # a model is full of cycles; with PyTorch loaded this is too slow to do unasked
            self._device.release_memory()
        self._held = held = gauge.restart()
        return held
