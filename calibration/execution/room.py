"""How much memory an executor has left for its points, on the host and on the device."""

from typing import NamedTuple

from perfmodels.calibration.devices import libraries, machine
from perfmodels.calibration.devices.base import Device
from perfmodels.calibration.plan.job import Job, VisitFailed
from perfmodels.common.units import format_bytes

_KEPT_FREE = 0.5  # the share of the memory free at the start that other points' inputs must leave free
_MEMORY_PER_INPUT = 3  # the inputs, a copy of them, and about as much in results and temporaries


class Shares(NamedTuple):
    """The parts of the free memory that measuring one point takes."""

    host: float = 0.0
    device: float = 0.0


def gpu_available() -> int | None:
    """The bytes of a CUDA device that are free or that its libraries could reuse, if one is in use."""
    gpu = libraries.gpu_memory()
    return gpu[0] + libraries.pooled_gpu_bytes() if gpu else None


class Room:
    """Make it when the device has been opened, before any point is set up."""

    def __init__(self, job: Job, device: Device) -> None:
        self._job = job
        self._device = device
        self._free_at_start = device.free_memory()
        self._host_free_at_start = machine.free_memory()
        self.process_bytes = machine.peak_memory()
        """What this process held before any input."""
        self._has_counted_libraries = False

    def is_short_of(self, needed: float) -> bool:
        """Whether other points' inputs should be dropped, to set up one that takes so many bytes."""
        if needed > machine.USABLE_MEMORY * self._free_at_start:
            return False  # it will not fit anyway
        if self._device.free_memory() - needed < _KEPT_FREE * self._free_at_start:
            return True
        return not self._job.target.is_cpu and machine.free_memory() < _KEPT_FREE * self._host_free_at_start

    def check(self, needed: float) -> None:
        """Refuse a point whose declared bytes do not fit."""
        if needed and needed > machine.USABLE_MEMORY * (free := self._device.free_memory()):
            raise VisitFailed(f"it needs {format_bytes(needed)} of memory and {format_bytes(free)} is free")

    def shares_of(self, needed: float, data_bytes: int, gpu_before: int | None) -> Shares:
        """Those of a point that has just had its first call.

        Args:
            needed: The bytes that the kernel declares, or 0.
            data_bytes: Those of its input arrays.
            gpu_before: What `gpu_available` gave before its setup.
        """
        is_cpu, gpu = self._job.target.is_cpu, libraries.gpu_memory()
        if (gpu or not is_cpu) and not self._has_counted_libraries:
            # A GPU's libraries take gigabytes of the host's memory as they start, whatever the size.
            self.process_bytes = machine.peak_memory()
            self._has_counted_libraries = True
        peak = machine.peak_memory_of_children() if self._job.traits.is_program else machine.peak_memory()
        host_growth = max(peak - self.process_bytes, 0)
        estimate = needed or _MEMORY_PER_INPUT * data_bytes
        if gpu is None:
            on_host = max(estimate, host_growth) if is_cpu else host_growth
            return Shares(on_host / self._host_free_at_start, 0.0 if is_cpu else estimate / self._free_at_start)
        # Every library keeps the blocks that a call has freed, so what is missing now covers its peak.
        free, total = gpu
        taken = gpu_before - free if gpu_before else 0
        on_device = max(taken, needed, data_bytes) / (total if is_cpu else self._free_at_start)
        return Shares(host_growth / self._host_free_at_start, on_device)

    def share_of(self, amount: float) -> Shares:
        """Those of so many bytes on the job's own device."""
        share = amount / self._free_at_start
        return Shares(host=share) if self._job.target.is_cpu else Shares(device=share)
