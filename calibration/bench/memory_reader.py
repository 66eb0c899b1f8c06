"""Reading one point's memory, in the way that suits a function, a program or an accelerator."""

import dataclasses
import functools
from collections.abc import Callable, Mapping
from typing import Any

from perfmodels.calibration.bench.device_scale import DeviceScale
from perfmodels.calibration.bench.room import Room
from perfmodels.calibration.bench.sampler import Sampled
from perfmodels.calibration.bench.trial import Sample, SingleCall, Trial
from perfmodels.calibration.bench.weighing import Footprint, Scale
from perfmodels.calibration.definition import Kernel, Point, call_at
from perfmodels.calibration.devices.base import Accelerator, Device
from perfmodels.calibration.devices.stopwatch import Clock
from perfmodels.calibration.plan.job import Job, Visit
from perfmodels.calibration.plan.sources import BuiltIn


@dataclasses.dataclass
class MemoryReader:
    """Use it only while the bench holds no other inputs."""

    job: Job
    kernel: Kernel
    device: Device
    provided: Mapping[str, Any]
    room: Room
    set_up: Callable[[Job, Point], Trial]
    clock: Clock
    _scale: Scale | DeviceScale | None = None

    def read(self, point: Point) -> tuple[Visit, SingleCall | None]:
        """A visit whose `amount` is the bytes, and the call that they are of if it was timed."""
        start = self.clock()
        if self.kernel.peak_memory:
            seconds, peak = call_at(self.kernel.peak_memory, point, self.provided)
            footprint = Footprint(0, peak, timed=SingleCall(Sample(seconds, 0.0), peak, {}, True, Sampled()))
        else:
            self._scale = self._scale or self._new_scale(point)
            footprint = self._scale.weigh(point)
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
        if self.job.place.is_cpu and not self.kernel.peak_memory:
            return {"process_bytes": self.room.process_bytes}
        return {"held_bytes": footprint.held} if footprint.held else {}

    def _new_scale(self, first: Point) -> Scale | DeviceScale:
        if not isinstance(self.device, Accelerator):
            return Scale(functools.partial(self.set_up, self.job), self.clock)
        set_up = functools.partial(self.set_up, dataclasses.replace(self.job, cold=False, graph=False))
        return DeviceScale(self.device, set_up, first, counts_held=not isinstance(self.job.source, BuiltIn))
