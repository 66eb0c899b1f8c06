"""NVIDIA's GPUs, through CuPy. `cuda_events` has their stopwatch, and `nvml` their sensors."""

import contextlib
import os
import sys
import uuid
from typing import Any

import numpy as np

from perfmodels.calibration.definition import TimerKind
from perfmodels.calibration.devices import nvml
from perfmodels.calibration.devices.base import Accelerator
from perfmodels.calibration.devices.cuda_events import EventStopwatch, EventTimer
from perfmodels.calibration.devices.place import Place
from perfmodels.calibration.devices.sensors import Sensor
from perfmodels.calibration.devices.stopwatch import Clock, Stopwatch
from perfmodels.errors import CalibrationError

# Values of cudaError_t.
_INSUFFICIENT_DRIVER = 35
_NO_DEVICE = 100

_NONE_FOUND = "the driver finds no CUDA device (check CUDA_VISIBLE_DEVICES)"
_UUID_BYTES = 16
_UNLIMITED = -1  # as the size of CuPy's cache of FFT plans


class Cuda(Accelerator):
    """One CUDA device, which is current in CuPy and PyTorch until `close`."""

    kind = "cuda"
    title = "CUDA"
    has_numpy_interface = True

    @classmethod
    def find(cls) -> list[dict[str, Any]]:
        runtime = _import_cupy().cuda.runtime
        try:
            devices = [_facts(runtime.getDeviceProperties(index)) for index in range(runtime.getDeviceCount())]
        except runtime.CUDARuntimeError as error:
            raise CalibrationError(_why_no_device(runtime, error)) from None
        if not devices:
            raise CalibrationError(_NONE_FOUND)
        return devices

    @classmethod
    def program_environment(cls, number: int | None) -> dict[str, str]:
        # Where this process sees only some devices, the number counts among those.
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        return {"CUDA_VISIBLE_DEVICES": visible.split(",")[number or 0] if visible else str(number)}

    @classmethod
    def sensors(cls, place: Place) -> list[Sensor]:
        return nvml.sensors(place.device.get("uuid") or "")

    def __init__(self, place: Place, clock: Clock) -> None:
        super().__init__(place, clock)
        import cupy

        self.xp = cupy
        self._device = self.on_close.enter_context(cupy.cuda.Device(place.index))
        self.on_close.callback(self.release_memory)
        torch = sys.modules.get("torch")
        if torch is not None and torch.cuda.is_available():
            self.on_close.enter_context(torch.cuda.device(place.index))
        # Visiting more sizes than the cache has room for would time the planning of each transform.
        plans = cupy.fft.config.get_plan_cache()
        self.on_close.callback(plans.set_size, plans.get_size())
        plans.set_size(_UNLIMITED)
        self._eviction_buffer: Any = None
        self._events = EventTimer(cupy, self._device, clock, self.notes)
        try:
            self._events.compile_hold()
        except Exception as error:
            self._events.stop_holding(f"The kernel that holds the stream did not compile ({_first_line(error)})")

    def stopwatch(self, timer: TimerKind) -> Stopwatch:
        return EventStopwatch(self._events, by_events=timer == "device")

    def synchronize(self) -> None:
        self._device.synchronize()

    def free_memory(self) -> int:
        free, _total = self.xp.cuda.runtime.memGetInfo()
        # Blocks that CuPy's pool keeps count as used, but can be reused.
        return int(free + self.xp.get_default_memory_pool().free_bytes())

    def release_memory(self) -> None:
        with contextlib.suppress(RuntimeError):  # after an illegal access every CUDA call fails
            self.xp.fft.config.get_plan_cache().clear()
            self.xp.get_default_memory_pool().free_all_blocks()
            self.xp.get_default_pinned_memory_pool().free_all_blocks()

    def flush_cache(self) -> None:
        if self._eviction_buffer is None:
            self._eviction_buffer = self.xp.empty(2 * self._device.attributes["L2CacheSize"], dtype=np.uint8)
        stream = self.xp.cuda.get_current_stream()
        self.xp.cuda.runtime.memsetAsync(self._eviction_buffer.data.ptr, 0, self._eviction_buffer.nbytes, stream.ptr)


def _import_cupy() -> Any:
    try:
        import cupy
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and error.name == "cupy":
            raise CalibrationError("CuPy is not installed (it comes with the extra cuda12 or cuda13)") from None
        raise CalibrationError(f"CuPy is installed but cannot be imported ({_first_line(error)})") from None
    return cupy


def _why_no_device(runtime: Any, error: Any) -> str:
    if error.status == _NO_DEVICE:
        return _NONE_FOUND
    if error.status != _INSUFFICIENT_DRIVER:
        return f"CUDA does not start ({_first_line(error)})"
    # CUDA gives this one error both for no driver and for an old one.
    version = runtime.driverGetVersion()
    if not version:
        return "no NVIDIA driver is installed"
    major, minor = version // 1000, version % 1000 // 10
    return f"the NVIDIA driver, for CUDA {major}.{minor}, is too old for this CuPy"


def _first_line(error: Exception) -> str:
    """The first line of an error's message that is not blank and not a rule of equals signs."""
    lines = [line.strip() for line in str(error).splitlines() if line.strip(" =")]
    return lines[0] if lines else type(error).__name__


def _facts(properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "name": properties["name"].decode(errors="replace"),
        "uuid": _uuid(properties.get("uuid")),
        "memory_bytes": properties["totalGlobalMem"],
        "cache_bytes": properties["l2CacheSize"],
        "compute_capability": f"{properties['major']}.{properties['minor']}",
    }


def _uuid(raw: bytes | None) -> str | None:
    """A device's UUID as NVML writes it."""
    if not raw:
        return None
    # CuPy reads the 16 bytes as a C string, so they may run on, or stop at a zero byte.
    exact = raw[:_UUID_BYTES].ljust(_UUID_BYTES, b"\0")
    return f"GPU-{uuid.UUID(bytes=exact)}"
