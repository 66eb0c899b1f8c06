"""Which metrics a kernel's jobs measure at one place."""

import dataclasses
import sys
from collections.abc import Sequence

from perfmodels.calibration.devices.registry import kind_of
from perfmodels.calibration.devices.sensors import Absent
from perfmodels.calibration.plan.job import Job
from perfmodels.errors import CalibrationError
from perfmodels.model.metrics import ENERGY, MEMORY, TIME


def jobs_for(job: Job, metrics: Sequence[str]) -> list[Job]:
    """A job for each metric, but that memory goes along with time. With no metrics, it does so if it can."""
    why_no_memory = _why_no_memory(job)
    if not metrics:
        return [dataclasses.replace(job, with_memory="no" if why_no_memory else "where easy")]
    if MEMORY.name in metrics and why_no_memory:
        raise CalibrationError(f"The memory of {job.title} cannot be measured: {why_no_memory}.")
    if ENERGY.name in metrics:
        _require_energy_counter(job)
    if {TIME.name, MEMORY.name} <= set(metrics):
        others = [dataclasses.replace(job, metric=name) for name in metrics if name not in (TIME.name, MEMORY.name)]
        return [dataclasses.replace(job, with_memory="all"), *others]
    return [dataclasses.replace(job, metric=name) for name in metrics]


def _why_no_memory(job: Job) -> str | None:
    if not kind_of(job.place).has_memory_gauge or job.place.is_group:
        return "that takes the CPU, or one CUDA or OpenCL device"
    if job.traits.is_program:
        if sys.platform != "linux":
            return "a program's memory is read only on Linux"
        return None if job.place.is_cpu else "a program's memory on a GPU cannot be seen from outside; use --arch cpu"
    if job.traits.self_timed:
        return "a kernel that times itself may do its work anywhere"
    return None


def _require_energy_counter(job: Job) -> None:
    try:
        kind_of(job.place).energy_counter(job.place)
    except Absent as reason:
        raise CalibrationError(
            f"Energy cannot be measured on {job.place.name}: {reason}. It is never estimated from time."
        ) from None
