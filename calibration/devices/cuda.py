"""Finding CUDA devices, and timing on them through CuPy."""

import contextlib
import sys
import time
import uuid
from typing import Any

import numpy as np

from perfmodels.calibration.definition import Function, TimerKind
from perfmodels.calibration.devices.cpu import Clock, Cpu, Stopwatch, repeat
from perfmodels.errors import CalibrationError

# One thread spins until the host sets flags[0]. What is queued behind it then runs back to back, so that the time
# between two events holds no launch delay. It gives up by itself, so a kernel that synchronises cannot deadlock.
HOLD_SOURCE = r"""
extern "C" __global__ void hold_stream(volatile int* flags, unsigned long long patience_ns) {
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    while (flags[0] == 0) {
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
        if (now - start > patience_ns) {
            flags[1] = 1;
            __threadfence_system();
            return;
        }
    }
}
"""

_NO_DRIVER, _NO_DEVICE = 35, 100  # cudaError_t


def find_devices() -> list[dict[str, Any]]:
    """The facts of each CUDA device, in order. With none, a CalibrationError says why in one line."""
    try:
        import cupy
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and error.name == "cupy":
            raise CalibrationError("CuPy is not installed (it comes with the extra cuda12 or cuda13)") from None
        raise CalibrationError(f"CuPy is installed but cannot be imported ({_one_line(error)})") from None
    runtime = cupy.cuda.runtime
    try:
        devices = [_facts(runtime.getDeviceProperties(index)) for index in range(runtime.getDeviceCount())]
    except runtime.CUDARuntimeError as error:
        if error.status == _NO_DRIVER:
            # CUDA gives this one error both for no driver and for an old one.
            version = runtime.driverGetVersion()
            old = f"the NVIDIA driver, for CUDA {version // 1000}.{version % 1000 // 10}, is too old for this CuPy"
            raise CalibrationError(old if version else "no NVIDIA driver is installed") from None
        if error.status != _NO_DEVICE:
            raise CalibrationError(f"CUDA does not start ({_one_line(error)})") from None
        devices = []
    if not devices:
        raise CalibrationError("the driver finds no CUDA device (check CUDA_VISIBLE_DEVICES)")
    return devices


def _one_line(error: Exception) -> str:
    lines = [line.strip() for line in str(error).splitlines() if line.strip(" =")]
    return lines[0] if lines else type(error).__name__


def _facts(properties: dict[str, Any]) -> dict[str, Any]:
    identity = properties.get("uuid")
    return {
        "name": properties["name"].decode(errors="replace"),
        # CuPy reads the 16 bytes as a C string, so they may run on, or stop at a zero byte.
        "uuid": f"GPU-{uuid.UUID(bytes=identity[:16].ljust(16, bytes(1)))}" if identity else None,
        "memory_bytes": properties["totalGlobalMem"],
        "cache_bytes": properties["l2CacheSize"],
        "compute_capability": f"{properties['major']}.{properties['minor']}",
    }


class Cuda(Cpu):
    """One CUDA device, current until `close`. The host side keeps to one thread."""

    def __init__(self, index: int, clock: Clock = time.perf_counter) -> None:
        super().__init__(clock=clock)
        import cupy

        self.xp = cupy
        self.device = self._undo.enter_context(cupy.cuda.Device(index))
        self._undo.callback(self.release_memory)
        if (torch := sys.modules.get("torch")) is not None and torch.cuda.is_available():
            self._undo.enter_context(torch.cuda.device(index))
        # Visiting more sizes than the cache has room for would time the planning of each transform.
        plans = cupy.fft.config.get_plan_cache()
        self._undo.callback(plans.set_size, plans.get_size())
        plans.set_size(-1)
        self._events = cupy.cuda.Event(), cupy.cuda.Event()
        self._hold: Any = None
        self._idle: float | None = None
        try:
            self._compile_hold()
        except Exception as error:
            self.stop_holding(f"The kernel that holds the stream did not compile ({_one_line(error)})")

    def _compile_hold(self) -> None:
        import cupyx

        self._flags = cupyx.zeros_pinned(2, dtype=np.int32)
        self._hold = self.xp.RawKernel(HOLD_SOURCE, "hold_stream")
        self.between_events(lambda: None, (), 1, patience=1.0)

    @property
    def holds(self) -> bool:
        return self._hold is not None

    def idle_time(self) -> float:
        """What the events report with nothing between them."""
        if self._idle is None:
            self._idle = min(self.between_events(lambda: None, (), 1, 1.0)[0] or 0.0 for _ in range(5))
        return self._idle

    def stop_holding(self, reason: str) -> None:
        self._hold = self._idle = None
        self.notes.append(f"{reason}, so the times include the host's delay in launching.")

    def between_events(
        self, function: Function, args: tuple[Any, ...], calls: int, patience: float | None
    ) -> tuple[float | None, float]:
        """The device's and the host's seconds for `calls` calls. The first is None if the hold ran out of patience."""
        start, stop = self._events
        held = patience is not None and self.holds
        self.device.synchronize()
        if held:
            self._flags[:] = 0
            # An address, since CuPy would pass a NumPy array by value.
            self._hold((1,), (1,), (np.uint64(self._flags.ctypes.data), np.uint64((patience or 0) * 1e9)))
        try:
            start.record()
            host = repeat(function, args, calls, self.clock)
            stop.record()
        finally:
            if held:
                self._flags[0] = 1
        stop.synchronize()
        if held and self._flags[1]:
            return None, host
        return self.xp.cuda.get_elapsed_time(start, stop) / 1000, host

    def stopwatch(self, kind: TimerKind) -> Stopwatch:
        return EventStopwatch(self, by_events=kind == "device")

    def free_memory(self) -> int:
        # Blocks that CuPy's pool keeps count as used, but are ours to reuse.
        return int(self.xp.cuda.runtime.memGetInfo()[0] + self.xp.get_default_memory_pool().free_bytes())

    def release_memory(self) -> None:
        with contextlib.suppress(RuntimeError):  # after an illegal access every CUDA call fails
            self.xp.fft.config.get_plan_cache().clear()
            self.xp.get_default_memory_pool().free_all_blocks()
            self.xp.get_default_pinned_memory_pool().free_all_blocks()

    def flush_cache(self) -> None:
        if self._eviction is None:
            self._eviction = self.xp.empty(2 * self.device.attributes["L2CacheSize"], dtype=np.uint8)
        stream = self.xp.cuda.get_current_stream()
        self.xp.cuda.runtime.memsetAsync(self._eviction.data.ptr, 0, self._eviction.nbytes, stream.ptr)


class EventStopwatch(Stopwatch):
    """Times calls between two events on the current stream, or on the host's clock where events would miss the work."""

    # Launches queue up behind the hold, the queue is finite, and one call may be several launches.
    most_calls = 8

    def __init__(self, cuda: Cuda, by_events: bool) -> None:
        super().__init__(cuda.clock, cuda.notes)
        self.cuda = cuda
        self.by_events = by_events
        self._host_call: float | None = None
        self._expired = self._strays = 0

    def warm_up(self, function: Function, args: tuple[Any, ...]) -> Any:
        result = super().warm_up(function, args)
        self.waits = [self.cuda.device.synchronize]
        self.wait()
        if self.by_events and self.returns_futures:
            self._use_host_clock()
        return result

    def remark(self, args: tuple[Any, ...], result: Any) -> None:
        """Here a kernel is meant to use the GPU."""

    def time(self, function: Function, args: tuple[Any, ...], calls: int) -> float | None:
        if not self.by_events:
            # Each call is waited for: a copy's latency is the time until it is done.
            return sum(super(EventStopwatch, self).time(function, args, 1) or 0.0 for _ in range(calls))
        if self._host_call is None:
            self._trial(function, args, calls)
            return None
        seconds, host = self.cuda.between_events(function, args, calls, 0.05 + 3 * calls * self._host_call)
        # A busy host or a late compile may outlast the patience once; a kernel that synchronises does so every time.
        self._expired = self._expired + 1 if seconds is None else 0
        if self._expired == 2:
            self.cuda.stop_holding("The kernel synchronises with the host")
        if seconds is not None and calls == self.most_calls and seconds < 1.5 * self.cuda.idle_time():
            self._use_host_clock()  # so many launches would have shown
            return None
        self.launch = host / calls if self.cuda.holds else None
        return seconds

    def _trial(self, function: Function, args: tuple[Any, ...], calls: int) -> None:
        """Without the hold, learn how long the host takes, and whether work runs where the events do not see it."""
        seconds, host = self.cuda.between_events(function, args, calls, None)
        self._host_call = host / calls
        left_running = repeat(self.cuda.device.synchronize, (), 1, self.clock)
        # One long wait may be a preempted host, so it has to happen twice.
        if left_running > 2e-4 + 0.1 * (seconds or 0):
            self._strays += 1
            self._host_call = None
        if self._strays == 2:
            self._use_host_clock()

    def _use_host_clock(self) -> None:
        self.by_events = False
        self.launch = None
        self.notes.append(
            "The kernel's work is not on the current CUDA stream, so it is timed on the host's clock up to a "
            "synchronise, launch included. Launch on the current stream to get the device's own time."
        )

    def floor(self, calls: int) -> float:
        if self.by_events:
            return self.cuda.idle_time() / calls
        return min(repeat(self.cuda.device.synchronize, (), 1, self.clock) for _ in range(5))
