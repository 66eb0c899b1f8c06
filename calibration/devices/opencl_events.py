"""The events and the hold of an OpenCL device: markers on its queue, and a barrier that waits for the host."""

import threading
from typing import Any

from perfmodels.calibration.devices.events import EventTimer
from perfmodels.calibration.devices.stopwatch import Clock
from perfmodels.common.notes import Note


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
