"""NVIDIA's GPUs, through CuPy. `cuda_events` has their timer, and `nvml` their sensors."""

import contextlib
import dataclasses
import functools
import os
import sys
import uuid
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from perfmodels.calibration.definition import TimerKind
from perfmodels.calibration.devices import libraries, nvml, tf32
from perfmodels.calibration.devices.base import Accelerator, import_library
from perfmodels.calibration.devices.cuda_events import CudaTimer, GraphStopwatch
from perfmodels.calibration.devices.cuda_memory import cuda_gauge
from perfmodels.calibration.devices.energy import Counter
from perfmodels.calibration.devices.events import EventStopwatch
from perfmodels.calibration.devices.gauges import Gauge
from perfmodels.calibration.devices.sensors import Absent, Sensor
from perfmodels.calibration.devices.stopwatch import Clock, Stopwatch
from perfmodels.calibration.devices.target import Target
from perfmodels.common.notes import Note
from perfmodels.common.text import first_line
from perfmodels.errors import CalibrationError

# Values of cudaError_t.
_INSUFFICIENT_DRIVER = 35
_NO_DEVICE = 100

_NONE_FOUND = "the driver finds no CUDA device (check CUDA_VISIBLE_DEVICES)"
_JAX_PREALLOCATES = "XLA_PYTHON_CLIENT_PREALLOCATE"
_UUID_BYTES = 16
_UNLIMITED = -1  # as the size of CuPy's cache of FFT plans


class Cuda(Accelerator):
    """One CUDA device, which is current in CuPy and PyTorch until `close`."""

    kind = "cuda"
    title = "CUDA"
    has_numpy_interface = True
    has_graphs = True
    has_memory_gauge = True

    @classmethod
    def find(cls) -> list[dict[str, Any]]:
        runtime = import_library("cupy", "CuPy", "cuda12 or cuda13").cuda.runtime
        try:
            devices = [_facts(runtime, index) for index in range(runtime.getDeviceCount())]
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
    def confined(cls, target: Target) -> tuple[dict[str, str], Target]:
        if target.is_group:
            return {}, target
        # Otherwise a library that picks its own device takes the first, and JAX takes most of its memory too.
        preallocate = os.environ.get(_JAX_PREALLOCATES, "false")
        environment = {**cls.program_environment(target.index), _JAX_PREALLOCATES: preallocate}
        return environment, dataclasses.replace(target, index=0)

    @classmethod
    def sensors(cls, target: Target) -> list[Sensor]:
        return nvml.sensors(target.device.get("uuid") or "")

    def __init__(self, target: Target, clock: Clock) -> None:
        super().__init__(target, clock)
        import cupy

        self.xp = cupy
        self._device = self.on_close.enter_context(cupy.cuda.Device(target.index))
        self.on_close.callback(self.release_memory)
        torch = sys.modules.get("torch")
        if torch is not None and torch.cuda.is_available():
            self.on_close.enter_context(torch.cuda.device(target.index))
        # Visiting more sizes than the cache has room for would time the planning of each transform.
        plans = cupy.fft.config.get_plan_cache()
        self.on_close.callback(plans.set_size, plans.get_size())
        plans.set_size(_UNLIMITED)
        self._eviction_buffer: Any = None

    @functools.cached_property
    def _timer(self) -> CudaTimer:
        """Made only when it is needed, so that a profiler sees no kernel of ours."""
        return CudaTimer(self.xp, self._device, self.clock, self.notes)

    def stopwatch(self, timer: TimerKind) -> Stopwatch:
        return EventStopwatch(self._timer) if timer == "device" else super().stopwatch(timer)

    def graph_stopwatch(self) -> Stopwatch:
        return GraphStopwatch(self._timer)

    def is_throttled(self) -> bool:
        try:
            return nvml.is_throttled(self.target.device.get("uuid") or "")
        except nvml.MissingFunction as reason:
            self.notes.append(Note("throttling-unknown", f"Throttled samples cannot be told from others: {reason}."))
        except Absent:
            pass  # the run's counters say why NVML does not answer
        return False

    def settings(self, call: Callable[[], Any], inputs: tuple[Any, ...]) -> dict[str, Any]:
        return {"tf32": tf32.allowed_for(call, inputs)}

    @contextlib.contextmanager
    def profiled(self) -> Iterator[None]:
        self.xp.cuda.runtime.profilerStart()
        try:
            yield
        finally:
            self.xp.cuda.runtime.profilerStop()

    def synchronize(self) -> None:
        self._device.synchronize()

    def free_memory(self) -> int:
        free, _total = self.xp.cuda.runtime.memGetInfo()
        # Blocks that a library's pool keeps count as used, but can be reused.
        return int(free + libraries.pooled_gpu_bytes())

    def memory_gauge(self) -> contextlib.AbstractContextManager[Gauge]:
        return cuda_gauge(self.xp)

    @classmethod
    def energy_counter(cls, target: Target) -> Counter:
        return nvml.energy_counter(target.device.get("uuid") or "")

    def release_memory(self) -> None:
        self._eviction_buffer = None
        with contextlib.suppress(RuntimeError):  # after an illegal access every CUDA call fails
            self.xp.fft.config.get_plan_cache().clear()
            self.xp.get_default_memory_pool().free_all_blocks()
            self.xp.get_default_pinned_memory_pool().free_all_blocks()
            libraries.release_gpu_memory()

    def flush_cache(self) -> None:
        if self._eviction_buffer is None:
            self._eviction_buffer = self.xp.empty(2 * self._device.attributes["L2CacheSize"], dtype=np.uint8)
        stream = self.xp.cuda.get_current_stream()
        self.xp.cuda.runtime.memsetAsync(self._eviction_buffer.data.ptr, 0, self._eviction_buffer.nbytes, stream.ptr)


def _why_no_device(runtime: Any, error: Any) -> str:
    if error.status == _NO_DEVICE:
        return _NONE_FOUND
    if error.status != _INSUFFICIENT_DRIVER:
        return f"CUDA does not start ({first_line(error)})"
    # CUDA gives this one error both for no driver and for an old one.
    version = runtime.driverGetVersion()
    if not version:
        return "no NVIDIA driver is installed"
    return f"the NVIDIA driver, for CUDA {_dotted(version)}, is too old for this CuPy"


def _dotted(version: int) -> str:
    """CUDA writes 12.4 as 12040."""
    return f"{version // 1000}.{version % 1000 // 10}"


def _facts(runtime: Any, index: int) -> dict[str, Any]:
    properties = runtime.getDeviceProperties(index)
    return {
        "name": properties["name"].decode(errors="replace"),
        "uuid": _uuid(properties.get("uuid") or b"", runtime.deviceGetPCIBusId(index)),
        "memory_bytes": properties["totalGlobalMem"],
        "cache_bytes": properties["l2CacheSize"],
        "compute_capability": f"{properties['major']}.{properties['minor']}",
        "driver": _driver(runtime),
    }


def _driver(runtime: Any) -> str:
    supports = f"CUDA {_dotted(runtime.driverGetVersion())}"
    try:
        return f"{nvml.driver_version()} ({supports})"
    except Absent:
        return supports


def _uuid(raw: bytes, pci_address: str) -> str | None:
    """A device's UUID as NVML writes it. CuPy reads its bytes as a C string, so `raw` may run on or be cut short."""
    if len(raw) < _UUID_BYTES:
        with contextlib.suppress(Absent):
            whole = nvml.uuid_at(pci_address)
            # A MIG instance shares its card's address, but not its UUID.
            if whole.removeprefix("GPU-").replace("-", "").startswith(raw.hex()):
                return whole
    if not raw:
        return None
    exact = raw[:_UUID_BYTES].ljust(_UUID_BYTES, b"\0")
    return f"GPU-{uuid.UUID(bytes=exact)}"
