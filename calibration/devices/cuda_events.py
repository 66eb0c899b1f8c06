"""The events and the hold of a CUDA device, and timing through a CUDA graph."""

import contextlib
import re
from typing import Any

import numpy as np

from perfmodels.calibration.definition import Function
from perfmodels.calibration.devices import cuda_driver
from perfmodels.calibration.devices.events import EventStopwatch, EventTimer
from perfmodels.calibration.devices.libraries import is_out_of_memory, torch_on_cuda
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

_GRAPH_PATIENCE = 0.05  # seconds for launching one graph
_ELSEWHERE = "its work is not on the current stream"
_SAYS_SPOILT = re.compile("CaptureInvalidated|CaptureImplicit|CAPTURE_IMPLICIT")
_SPOILT = "it synchronises, or launches on the legacy stream as Numba and a bare <<<grid, block>>> do"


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
        # The legacy stream cannot be captured. Beside a blocking stream's capture a launch on it is an error, whereas
        # beside any other it would run at once and be missing from the graph.
        self._stream = self._cuda.Stream()
        self._is_checked = False

    def time(self, function: Function, args: tuple[Any, ...], calls: int) -> float | None:
        if not self._is_checked:
            self._is_checked = self.sees_all_work(self.timer.time(function, args, 1, None, self.wait))
            if self.is_on_host:
                raise _not_captured(_ELSEWHERE)
            return None
        # A graph is never kept: the temporaries that it uses are back in the memory pool, which may free them.
        graph = self._capture(function, args, calls)
        if not cuda_driver.count_nodes(graph.graph):
            raise _not_captured(_ELSEWHERE)
        graph.upload()
        interval = self.timer.time(graph.launch, (), 1, _GRAPH_PATIENCE, self.wait)
        self.launch = interval.host / calls
        return interval.device

    def floor(self, calls: int) -> float:
        return self.timer.idle(held=True).device / calls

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
                if is_out_of_memory(error):
                    raise
                raise _not_captured(_reason_of(error)) from None

    def _current_in_torch(self) -> contextlib.AbstractContextManager[Any]:
        torch = torch_on_cuda()
        if torch is None:
            return contextlib.nullcontext()
        context: contextlib.AbstractContextManager[Any] = torch.cuda.stream(torch.cuda.ExternalStream(self._stream.ptr))
        return context


def _reason_of(error: Exception) -> str:
    # Once a launch has spoilt the capture, CUDA says only that.
    return _SPOILT if _SAYS_SPOILT.search(str(error)) else first_line(error)


def _not_captured(reason: str) -> CalibrationError:
    return CalibrationError(f"it cannot be captured into a CUDA graph ({reason}); drop --graph")
