"""The memory of the processes that a kernel starts, all together."""

import contextlib
import threading
import time
from collections.abc import Iterator

import psutil

_SHORTEST_PAUSE = 2e-3  # seconds
_PAUSE_PER_LOOK = 10  # looking holds up the kernel, so it gets only a small part of the time


def descendants() -> set[psutil.Process]:
    return set(psutil.Process().children(recursive=True))


class ChildrenPeak:
    """The most bytes that processes other than `ours` were seen to hold at once, while `watching`."""

    def __init__(self, ours: set[psutil.Process]) -> None:
        self.peak = 0
        self._ours = ours

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        done = threading.Event()

        def watch() -> None:
            pause = _SHORTEST_PAUSE
            while not done.wait(pause):
                start = time.thread_time()  # waiting for a core must not put off the next look
                self._look()
                pause = max(_PAUSE_PER_LOOK * (time.thread_time() - start), _SHORTEST_PAUSE)

        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            yield
        finally:
            done.set()
            watcher.join()
        self._look()  # a pool's processes outlive the call

    def _look(self) -> None:
        total = 0
        for process in descendants() - self._ours:
            # Only its own pages, since a fork shares the others with its parent.
            with contextlib.suppress(psutil.Error):
                total += process.memory_full_info().uss
        self.peak = max(self.peak, total)
