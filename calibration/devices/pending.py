"""Work that a call leaves running on the host: waiting for it where that is possible, and naming it where not."""

import concurrent.futures
import contextlib
import multiprocessing.pool
import multiprocessing.process
import subprocess
import sys
import threading
import time
from types import FrameType
from typing import Any

import psutil

from perfmodels.calibration.definition.inputs import mutable_parts
from perfmodels.common.notes import Note

_PATIENCE = 0.03  # seconds; a pool's threads never end, so waiting to see whether one does must be brief
_LONG_PATIENCE = 5.0  # seconds, once the threads of an earlier call have been seen to end
_SETTLING = 1e-4  # seconds for a pool's thread to go idle after it has delivered a result
_PILING_UP = 8  # threads; fewer may be a pool that is still filling

# The standard library's handles on running work, and the method that waits for each.
_HANDLES: dict[type, str] = {
    concurrent.futures.Future: "result",
    multiprocessing.pool.ApplyResult: "get",
    multiprocessing.process.BaseProcess: "join",
    subprocess.Popen: "wait",
    threading.Thread: "join",
}

JOINED = Note(
    "threads-joined",
    "The kernel starts threads and returns without joining them, so each call was timed until they had ended.",
    "Join them in the kernel, or return them, to say that this is meant.",
)


def _left_running(what_is: str) -> Note:
    return Note(
        "left-running",
        f"The kernel returns while {what_is} still running, and that work is not timed.",
        "Wait for it in the kernel, or return the future, thread or process, which is then waited for.",
    )


def items_of(result: Any) -> list[Any]:
    """What a result holds if it is a plain collection, or else itself. A dictionary's keys may be futures too."""
    if isinstance(result, dict):
        return [*result, *result.values()]
    return list(result) if isinstance(result, list | tuple | set) else [result]


def finish(result: Any) -> bool:
    """Wait for the parts of a result that are still being computed, and tell whether there were any.

    This runs inside the timer, so it looks at the few types of a large result before it looks at the many items.
    """
    # JAX's arrays may lie anywhere in a result. Without JAX, a large result is not worth searching.
    parts = [*items_of(result), *(mutable_parts([result]) if "jax" in sys.modules else ())]
    kinds = set(map(type, parts))
    waits = []
    if any(hasattr(kind, "block_until_ready") for kind in kinds):
        waits += [part.block_until_ready for part in parts if hasattr(part, "block_until_ready")]
    for handle, method in _HANDLES.items():
        if any(issubclass(kind, handle) for kind in kinds):
            waits += [getattr(part, method) for part in parts if isinstance(part, handle)]
    for wait in waits:
        wait()
    return bool(waits)


class Background:
    """Remembers the threads and processes that exist when it is made, to tell which ones later calls have started."""

    def __init__(self, processes: bool) -> None:
        """Listing `processes` takes milliseconds, so it is optional."""
        self._threads = set(threading.enumerate())
        self._children = set(psutil.Process().children()) if processes else None

    def _new_threads(self) -> list[threading.Thread]:
        return [thread for thread in threading.enumerate() if thread not in self._threads]

    def join(self) -> None:
        for thread in self._new_threads():
            thread.join()

    def threads_end(self, expected: bool) -> bool:
        """Whether there are new threads and they all end by themselves, as threads do that work for one call.

        Where earlier calls make such threads `expected`, finding none means that they have ended already.
        """
        new = self._new_threads()
        deadline = time.monotonic() + (_LONG_PATIENCE if expected else _PATIENCE)
        for thread in new:
            if not isinstance(thread, threading._DummyThread):  # a C library's, which cannot be joined
                thread.join(max(deadline - time.monotonic(), 0))
        if not new:
            return expected
        return not any(thread.is_alive() for thread in new)

    def left_running(self) -> Note | None:
        """After several calls, a warning if they have left work behind."""
        if len(self._new_threads()) >= _PILING_UP:
            return _left_running("threads that it started are")
        if _pool_is_busy():
            return _left_running("a task that it gave to a pool is")
        if self._children is not None:
            new_children = set(psutil.Process().children()) - self._children
            if any(map(_is_running, new_children)):
                return _left_running("a process that it started is")
        return None


def _is_running(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def _pool_is_busy() -> bool:
    """Whether a `ThreadPoolExecutor` is running a task."""
    if threading.active_count() == 1:
        return False
    time.sleep(_SETTLING)
    this_thread = threading.get_ident()
    return any(_is_in_a_task(frame) for thread, frame in sys._current_frames().items() if thread != this_thread)


def _is_in_a_task(innermost: FrameType) -> bool:
    """Whether a thread's stack shows a pool's task that has not yet come to delivering its result."""
    frame: FrameType | None = innermost
    while frame is not None:
        if frame.f_code.co_qualname == "Future.set_result":
            return False
        if frame.f_code.co_qualname == "_WorkItem.run":
            return True
        frame = frame.f_back
    return False
