"""Opening a job's device, and the arguments that its kernel may ask for by name."""

from typing import Any

from perfmodels.calibration.definition import Kernel
from perfmodels.calibration.definition.inputs import numpy_dtype
from perfmodels.calibration.definition.traits import Choices
from perfmodels.calibration.devices.base import Device
from perfmodels.calibration.devices.cpu import Cpu, processor_time
from perfmodels.calibration.devices.registry import kind_of
from perfmodels.calibration.devices.stopwatch import Clock
from perfmodels.calibration.plan.job import Job


def open_device(job: Job, kernel: Kernel, clock: Clock) -> Device:
    if job.cpu_clock:
        clock = processor_time
    if kernel.timer == "self":
        # It uses the accelerator from a process of its own, which a context here would only disturb.
        return Cpu(job.target, clock)
    return kind_of(job.target)(job.target, clock)


def provided_for(device: Device, dtype_name: str | None, choices: Choices = ()) -> dict[str, Any]:
    """The values of the arguments `xp`, `dtype`, `itemsize` and `arch`, and of the text parameters."""
    dtype = numpy_dtype(dtype_name or "float64")
    of_device = {"xp": device.xp, "arch": device.target.local_name}
    return {**dict(choices), **of_device, "dtype": dtype.type, "itemsize": dtype.itemsize}
