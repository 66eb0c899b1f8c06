"""The events and the hold of a CUDA device, and timing through a CUDA graph."""

import contextlib
from typing import Any

import numpy as np

from perfmodels.calibration.definition import Function
from perfmodels.calibration.devices.events import EventStopwatch, EventTimer, Interval
from perfmodels.calibration.devices.libraries import torch_on_cuda
from perfmodels.calibration.devices.stopwatch import Clock
from perfmodels.common.notes import Note
from perfmodels.common.text import first_line
from perfmodels.errors import CalibrationError

# One thread spins until the host sets flags[0]. When its patience runs out first, it sets flags[1].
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

_RELEASED, _GAVE_UP = 0, 1  # the places in `flags`


class CudaTimer(EventTimer):
    """Records on CuPy's current stream. By default that is the legacy stream, which PyTorch and Triton use too."""

    elsewhere = Note(
        "other-stream",
        "The kernel's work is not on the current CUDA stream, so it is timed on the host's clock up to a "
        "synchronise, launch included.",
        "Launch on the current stream to get the device's own time.",
    )

    def __init__(self, cupy: Any, device: Any, clock: Clock, notes: list[Note]) -> None:
        super().__init__(clock, notes, device.synchronize)
        self.cupy = cupy
        self._start, self._stop = cupy.cuda.Event(), cupy.cuda.Event()
        try:
            self._compile_hold()
            if not self.try_hold():  # CuPy compiles at the first launch
                self._stop_holding("Each launch is waited for, as with CUDA_LAUNCH_BLOCKING or under a profiler")
        except Exception as error:
            self._stop_holding(f"The kernel that holds the stream did not compile ({first_line(error)})")

    def _stop_holding(self, reason: str) -> None:
        self.can_hold = False
        self.notes.append(Note("launch-included", f"{reason}, so the times include the host's delay in launching."))

    def _compile_hold(self) -> None:
        import cupyx

        self._flags = cupyx.zeros_pinned(2, dtype=np.int32)
        self._hold_kernel = self.cupy.RawKernel(HOLD_SOURCE, "hold_stream")

    def _hold(self, patience: float) -> None:
        self._flags[:] = 0
        # An address, since CuPy would pass a NumPy array by value.
        flags_address = np.uint64(self._flags.ctypes.data)
        self._hold_kernel((1,), (1,), (flags_address, np.uint64(patience * 1e9)))

    def _release(self) -> None:
        self._flags[_RELEASED] = 1

    def _gave_up(self) -> bool:
        return bool(self._flags[_GAVE_UP])

    def _record_start(self) -> None:
        self._start.record()

    def _record_stop(self) -> None:
        self._stop.record()

    def _elapsed(self) -> float:
        self._stop.synchronize()
        milliseconds: float = self.cupy.cuda.get_elapsed_time(self._start, self._stop)
        return milliseconds / 1000


class GraphStopwatch(EventStopwatch):
    """Captures each batch into a graph and launches that, so that the device leaves the least gap between calls."""

    most_calls = 100

    def __init__(self, timer: CudaTimer) -> None:
        super().__init__(timer)
        self._cuda = timer.cupy.cuda
        self._stream = self._cuda.Stream(non_blocking=True)  # the legacy stream cannot be captured

    def _held_interval(self, function: Function, args: tuple[Any, ...], calls: int, patience: float) -> Interval:
        # A graph is never kept: the temporaries that it uses are back in the memory pool, which may free them.
        graph = self._capture(function, args, calls)
        graph.upload()
        return self.timer.time(graph.launch, (), 1, patience, self.wait)

    def _capture(self, function: Function, args: tuple[Any, ...], calls: int) -> Any:
        self.wait()
        with self._stream, self._current_in_torch():
            self._stream.begin_capture()
            try:
                for _ in range(calls):
                    function(*args)
                return self._stream.end_capture()
            except Exception as error:
                with contextlib.suppress(RuntimeError):  # the capture is spoilt, or has ended
                    self._stream.end_capture()
                raise CalibrationError(
                    f"it cannot be captured into a CUDA graph ({first_line(error)}); drop --graph"
                ) from None

    def _current_in_torch(self) -> contextlib.AbstractContextManager[Any]:
        torch = torch_on_cuda()
        if torch is None:
            return contextlib.nullcontext()
        context: contextlib.AbstractContextManager[Any] = torch.cuda.stream(torch.cuda.ExternalStream(self._stream.ptr))
        return context
