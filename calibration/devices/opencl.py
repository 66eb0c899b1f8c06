"""OpenCL devices and their timer, through PyOpenCL. `opencl_arrays` has what their kernels get as `xp`."""

import contextlib
import threading
from typing import Any

import numpy as np

from perfmodels.calibration.definition import TimerKind
from perfmodels.calibration.devices import machine
from perfmodels.calibration.devices.base import Accelerator, import_library
from perfmodels.calibration.devices.events import EventStopwatch, EventTimer
from perfmodels.calibration.devices.gauges import Gauge
from perfmodels.calibration.devices.opencl_objects import buffer_gauge
from perfmodels.calibration.devices.stopwatch import Clock, Stopwatch
from perfmodels.calibration.devices.target import Target
from perfmodels.common.notes import Note
from perfmodels.common.text import first_line
from perfmodels.errors import CalibrationError

_PLATFORM_NOT_FOUND = -1001  # what the loader answers when no driver has registered with it
_NO_DRIVER = "no OpenCL driver is installed (Debian's pocl-opencl-icd is one that needs no GPU)"
_LEAST_CACHE = 32 << 20  # bytes; many drivers report their first level as the cache's size

# Each work-item reads one word. The store never happens, but the compiler cannot know that.
_READ_SOURCE = "__kernel void read_all(__global uint* words) { if (words[get_global_id(0)]) words[0] = 0; }"


class OpenCL(Accelerator):
    """One OpenCL device, with a context and a queue of its own."""

    kind = "opencl"
    title = "OpenCL"
    has_memory_gauge = True

    @classmethod
    def find(cls) -> list[dict[str, Any]]:
        return [_facts(device) for device in all_devices()]

    def __init__(self, target: Target, clock: Clock) -> None:
        super().__init__(target, clock)
        devices = all_devices()
        if (target.index or 0) >= len(devices):
            raise CalibrationError(f"the device {target.name} is no longer there")
        import pyopencl as cl

        from perfmodels.calibration.devices.opencl_arrays import OpenCLArrays

        self._device = devices[target.index or 0]
        queue = cl.CommandQueue(cl.Context([self._device]), properties=cl.command_queue_properties.PROFILING_ENABLE)
        self.xp = OpenCLArrays(queue)
        self._timer = OpenCLTimer(cl, queue, clock, self.notes)
        self._eviction_buffer: Any = None

    def stopwatch(self, timer: TimerKind) -> Stopwatch:
        return EventStopwatch(self._timer) if timer == "device" else super().stopwatch(timer)

    def synchronize(self) -> None:
        self.xp.queue.finish()

    def free_memory(self) -> int:
        free: int = self._device.global_mem_size - self.xp.bytes_in_use()
        if self._device.host_unified_memory:
            free = min(free, machine.free_memory())
        return max(free, 1)

    def memory_gauge(self) -> contextlib.AbstractContextManager[Gauge]:
        return buffer_gauge()

    def flush_cache(self) -> None:
        # By reading, since a fill may bypass the caches.
        if self._eviction_buffer is None:
            size = 2 * max(self._device.global_mem_cache_size, _LEAST_CACHE)
            self._eviction_buffer = self.xp.zeros(size // np.uint32().itemsize, np.uint32)
        words = self._eviction_buffer
        self.xp.program(_READ_SOURCE).read_all(self.xp.queue, words.shape, None, words.data)


def all_devices() -> list[Any]:
    """The devices of all platforms. Those that are CPUs come last, so that `opencl0` is a GPU where there is one."""
    cl = import_library("pyopencl", "PyOpenCL", "opencl")
    try:
        platforms = cl.get_platforms()
        devices = [device for platform in platforms for device in platform.get_devices()]
    except cl.Error as error:
        why = _NO_DRIVER if error.code == _PLATFORM_NOT_FOUND else f"OpenCL does not start ({first_line(error)})"
        raise CalibrationError(why) from None
    if not devices:
        raise CalibrationError("the OpenCL drivers find no device" if platforms else _NO_DRIVER)
    return sorted(devices, key=_is_cpu)


def position_of(number: int) -> tuple[int, int]:
    """Where the drivers list the device `openclN`: the index of its platform, and its index there."""
    import pyopencl as cl

    device = all_devices()[number]
    return cl.get_platforms().index(device.platform), device.platform.get_devices().index(device)


def _is_cpu(device: Any) -> bool:
    import pyopencl as cl

    return bool(device.type & cl.device_type.CPU)


def _facts(device: Any) -> dict[str, Any]:
    return {
        "name": device.name.strip(),
        "is_cpu": _is_cpu(device),
        "platform": device.platform.name.strip(),
        "driver": device.driver_version.strip(),
        "compute_units": device.max_compute_units,
        "memory_bytes": device.global_mem_size,
        "cache_bytes": device.global_mem_cache_size,
    }


class OpenCLTimer(EventTimer):
    """`queue` must run its commands in order, and have profiling on."""

    elsewhere = Note(
        "other-stream",
        "The kernel's work is not on xp.queue, so it is timed on the host's clock until all queues are empty, launch "
        "included.",
        "Launch on xp.queue to get the device's own time.",
    )

    def __init__(self, cl: Any, queue: Any, clock: Clock, notes: list[Note]) -> None:
        super().__init__(clock, notes, queue.finish)
        self._cl = cl
        self._queue = queue

    def _hold(self, patience: float) -> None:
        self._gate = self._cl.UserEvent(self._queue.context)
        self._cl.enqueue_barrier(self._queue, wait_for=[self._gate])
        self._out_of_patience = False
        # A kernel that waits for the queue blocks this thread, so another one has to give up for it.
        self._watchdog = threading.Timer(patience, self._give_up)
        self._watchdog.start()

    def _give_up(self) -> None:
        self._out_of_patience = True
        self._gate.set_status(self._cl.command_execution_status.COMPLETE)

    def _release(self) -> None:
        self._watchdog.cancel()
        self._watchdog.join()
        if not self._out_of_patience:
            self._queue.flush()  # a driver may otherwise keep the batch to itself until it is waited for
            self._gate.set_status(self._cl.command_execution_status.COMPLETE)

    def _gave_up(self) -> bool:
        return self._out_of_patience

    def _record_start(self) -> None:
        self._start = self._cl.enqueue_marker(self._queue)

    def _record_stop(self) -> None:
        self._stop = self._cl.enqueue_marker(self._queue)

    def _elapsed(self) -> float:
        self._stop.wait()
        nanoseconds: int = self._stop.profile.end - self._start.profile.end
        return max(nanoseconds, 0) / 1e9
