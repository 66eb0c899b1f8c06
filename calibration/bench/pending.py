"""Work that a call leaves unfinished: waiting for it where that is possible, and naming it where not."""

import concurrent.futures
import contextlib
import inspect
import multiprocessing.pool
import multiprocessing.process
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

import psutil

from perfmodels.calibration.bench.inputs import holders
from perfmodels.calibration.plan.job import VisitFailed

Wait = Callable[[], object]

_PATIENCE = 0.03  # seconds; a pool's threads never end, so waiting to see whether one does must be brief
_LONG_PATIENCE = 5.0  # once the threads of an earlier call have been seen to end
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

JOINED = (
    "The kernel starts threads and returns without joining them, so each call was timed until they had ended. "
    "Join them in the kernel, or return them, to say that this is meant."
)
_LEFT_RUNNING = (
    "The kernel returns while {} still running, and that work is not timed. Wait for it in the kernel, or return the "
    "future, thread or process, which is then waited for."
)
_LAZY = "The kernel returns an iterator, whose work is not timed. Use it up, as with list()."


def library_waits() -> list[Wait]:
    """How to wait for all that the libraries in use have queued. None is imported or started for this."""
    waits: list[Wait] = []
    cupy, torch, jax = (sys.modules.get(name) for name in ("cupy", "torch", "jax"))
    if cupy is not None and cupy.cuda.is_available() and cupy.get_default_memory_pool().total_bytes():
        waits.append(lambda: cupy.cuda.Device().synchronize())
    if torch is not None and torch.cuda.is_initialized():
        waits.append(torch.cuda.synchronize)
    if jax is not None:
        waits.append(lambda: jax.block_until_ready(jax.live_arrays()))  # a kernel may keep its result
    return waits


def _parts(result: Any) -> list[Any]:
    """A result, or what it holds if it is a plain collection. A dictionary's keys may be futures too."""
    if isinstance(result, dict):
        return [*result, *result.values()]
    return list(result) if isinstance(result, list | tuple | set) else [result]


def finish(result: Any) -> bool:
    """Wait for the parts of a result that are still being computed, and tell whether there were any."""
    # JAX's arrays may lie anywhere in a result; without it, a large one is not worth walking.
    parts = [*_parts(result), *(holders([result]) if "jax" in sys.modules else ())]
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


def check_result(result: Any) -> str | None:
    """Refuse a result that only an event loop could finish. For one that is merely lazy, give a warning."""
    for part in _parts(result)[:1]:
        if inspect.isawaitable(part) or inspect.isasyncgen(part):
            if inspect.iscoroutine(part):
                part.close()
            raise VisitFailed(
                "it returns a coroutine, task or asynchronous generator and does none of its work; "
                "time a function that runs it to its end, such as lambda n: asyncio.run(f(n))"
            )
    return _LAZY if isinstance(result, Iterator) else None


class Background:
    """The threads and processes that exist now, to tell which ones later calls have started."""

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
        """Whether the new threads all end by themselves, as those do that work for one call.

        Where earlier calls make them `expected`, it is no matter that they have ended already.
        """
        new, deadline = self._new_threads(), time.monotonic() + (_LONG_PATIENCE if expected else _PATIENCE)
        for thread in new:
            if not isinstance(thread, threading._DummyThread):  # a C library's, which cannot be joined
                thread.join(max(deadline - time.monotonic(), 0))
        return (expected or bool(new)) and not any(thread.is_alive() for thread in new)

    def left_running(self) -> str | None:
        """After several calls, a warning if they have left work behind."""
        if len(self._new_threads()) >= _PILING_UP:
            return _LEFT_RUNNING.format("threads that it started are")
        if _pool_is_busy():
            return _LEFT_RUNNING.format("a task that it gave to a pool is")
        if self._children is not None and any(map(_runs, set(psutil.Process().children()) - self._children)):
            return _LEFT_RUNNING.format("a process that it started is")
        return None


def _runs(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def _pool_is_busy() -> bool:
    """Whether a `ThreadPoolExecutor` is running a task."""
    if threading.active_count() == 1:
        return False
    time.sleep(_SETTLING)
    for thread, innermost in sys._current_frames().items():
        frame: Any = None if thread == threading.get_ident() else innermost
        delivering = False
        while frame is not None:
            delivering |= frame.f_code.co_qualname == "Future.set_result"
            if frame.f_code.co_qualname == "_WorkItem.run" and not delivering:
                return True
            frame = frame.f_back
    return False
