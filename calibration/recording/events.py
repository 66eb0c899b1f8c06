"""Timing GPU work without waiting for it: two events a call, which are read once the device has passed them."""

import contextlib
from collections import deque
from typing import Any

from perfmodels.calibration.devices.cuda_driver import beside_captures
from perfmodels.calibration.devices.libraries import torch_on_cuda
from perfmodels.calibration.recording.log import Log

MOST_IN_FLIGHT = 8192  # calls; CUDA's own queue is shorter, so the program would have had to wait by then


class Events:
    """Those of one device. Methods raise what CuPy does."""

    def __init__(self, index: int, log: Log) -> None:
        import cupy

        self._cuda, self._index, self._log = cupy.cuda, index, log
        self._spare: list[Any] = []
        self._in_flight: deque[tuple[Any, Any, tuple[Any, ...]]] = deque()

    def _on_device(self) -> contextlib.AbstractContextManager[Any]:
        here = self._cuda.runtime.getDevice() == self._index
        return contextlib.nullcontext() if here else self._cuda.Device(self._index)

    def _current_stream(self) -> int:
        """CuPy and PyTorch each have their own. The program means the one that it has moved off the default."""
        stream = self._cuda.get_current_stream().ptr
        torch = torch_on_cuda()
        return int(stream or (torch.cuda.current_stream(self._index).cuda_stream if torch else 0))

    def mark(self) -> Any:
        """An event on the current stream; None while that is captured into a graph, since nothing runs then."""
        with self._on_device():
            stream = self._current_stream()
            if stream and self._cuda.runtime.streamIsCapturing(stream):
                return None
            try:
                event = self._spare.pop()
            except IndexError:
                event = self._cuda.Event()
            self._cuda.runtime.eventRecord(event.ptr, stream)
        return event

    def close(self, start: Any, timer: int, size: Any, now: float, worker: int, role: int) -> None:
        if (stop := self.mark()) is not None:
            self._in_flight.append((start, stop, (timer, size, now, worker, role)))
            self.collect(wait_above=MOST_IN_FLIGHT)

    def collect(self, wait_above: int) -> None:
        """Log the calls that have finished, and wait for the oldest while more than `wait_above` have not."""
        with self._log.lock, beside_captures():
            while self._in_flight and (len(self._in_flight) > wait_above or self._in_flight[0][1].done):
                start, stop, (timer, size, now, worker, role) = self._in_flight.popleft()
                for event in (start, stop):
                    if not event.done:
                        event.synchronize()
                seconds = self._cuda.get_elapsed_time(start, stop) / 1000
                self._log.pending.extend((timer, size, now - seconds, now, worker, role))
                self._spare += start, stop
