"""Reading one point's memory, in the way that suits a function, a program or an accelerator."""

import dataclasses
import functools
import gc
import math
from collections.abc import Callable, Mapping
from typing import Any

from perfmodels.calibration.definition import Kernel, Point, call_at
from perfmodels.calibration.devices.base import Accelerator, Device
from perfmodels.calibration.devices.gauges import Gauge, UnknownMemory
from perfmodels.calibration.devices.stopwatch import Clock
from perfmodels.calibration.execution.host_memory import Footprint, HostMemoryMeter
from perfmodels.calibration.execution.room import Room
from perfmodels.calibration.execution.sampler import Sampled
from perfmodels.calibration.execution.trial import Sample, SingleCall, Trial
from perfmodels.calibration.plan.job import Job, Visit
from perfmodels.calibration.plan.sources import BuiltIn

_NOTHING_SEEN = "none of its memory comes from CuPy, PyTorch or PyOpenCL, and only theirs can be counted"


class DeviceMemoryMeter:
    """Measures a call that is not the first at its point, so that an optimizer's state or a plan's workspace is there.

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

    def measure_memory(self, point: Point) -> Footprint:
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


@dataclasses.dataclass
class MemoryReader:
    """Use it only while the executor holds no other inputs."""

    job: Job
    kernel: Kernel
    device: Device
    provided: Mapping[str, Any]
    room: Room
    set_up: Callable[[Job, Point], Trial]
    clock: Clock
    _meter: HostMemoryMeter | DeviceMemoryMeter | None = None

    def read(self, point: Point) -> tuple[Visit, SingleCall | None]:
        """A visit whose `amount` is the bytes, and the call that they are of if it was timed."""
        start = self.clock()
        if self.kernel.peak_memory:
            seconds, peak = call_at(self.kernel.peak_memory, point, self.provided)
            footprint = Footprint(0, peak, timed=SingleCall(Sample(seconds, 0.0), peak, {}, True, Sampled()))
        else:
            self._meter = self._meter or self._new_meter(point)
            footprint = self._meter.measure_memory(point)
        shares = self.room.share_of(footprint.total)
        visit = Visit(
            times=[self.clock() - start],
            amount=footprint.total,
            facts={} if self.kernel.peak_memory else {"data_bytes": footprint.inputs},
            memory_share=shares.host,
            device_share=shares.device,
            settings=self._beside(footprint),
        )
        return visit, footprint.timed

    def _beside(self, footprint: Footprint) -> dict[str, int]:
        """What the series records of the bytes that do not depend on the size."""
        if self.job.target.is_cpu and not self.kernel.peak_memory:
            return {"process_bytes": self.room.process_bytes}
        return {"held_bytes": footprint.held} if footprint.held else {}

    def _new_meter(self, first: Point) -> HostMemoryMeter | DeviceMemoryMeter:
        if not isinstance(self.device, Accelerator):
            return HostMemoryMeter(functools.partial(self.set_up, self.job), self.clock)
        set_up = functools.partial(self.set_up, dataclasses.replace(self.job, cold=False, graph=False))
        return DeviceMemoryMeter(self.device, set_up, first, counts_held=not isinstance(self.job.source, BuiltIn))
