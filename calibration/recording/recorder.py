"""`Recorder`: timings from a program's real work."""

import sys
import time
from pathlib import Path
from typing import Any, Self

from perfmodels.calibration.devices.stopwatch import Clock
from perfmodels.calibration.recording.blocks import TimedBlock
from perfmodels.calibration.recording.saving import Destination
from perfmodels.calibration.recording.session import Session
from perfmodels.errors import DataError
from perfmodels.store.commits import git_commit
from perfmodels.store.folder import StorePath, default_store, this_host
from perfmodels.store.revisions import check_label


class Recorder:
    """Feeds the store from a running program. Threads, asyncio tasks and forked children may share one.

    It saves every `save_every` seconds, at exit, and on `save`, `close` or the end of a `with` block. Runs with the
    same `label` and git commit pool. A failure to save is a `PerfModelWarning`, and never an exception.

    Args:
        store: The store's folder. By default it is `PERFMODELS_STORE` or the user's data folder.
        host: The name to store this machine under. By default it is its own.
        label: A name for the revision.
        save_every: The seconds between saves in the background, or None for no such saves.
        clock: Gives the time in seconds.

    Example:
        >>> import perfmodels
        >>> from perfmodels.calibration import Recorder
        >>> with Recorder() as recorder:
        ...     with recorder.timed("total", size=1000):
        ...         total = sum(range(1000))
        >>> perfmodels.load("total")["cpu"].samples
        1
    """

    def __init__(
        self,
        store: StorePath = None,
        *,
        host: str | None = None,
        label: str | None = None,
        save_every: float | None = 30.0,
        clock: Clock = time.perf_counter,
    ) -> None:
        check_label(label)
        if save_every is not None and not (isinstance(save_every, int | float) and 0 < save_every < 1e9):
            raise DataError(f"save_every is {save_every!r}; it must be a number of seconds above 0, or None.")
        script = getattr(sys.modules.get("__main__"), "__file__", None)
        commit = git_commit(Path(script).parent if script else Path())
        # Absolute, since the program may change its folder.
        folder = (default_store() if store is None else Path(store).expanduser()).absolute()
        self._session = Session(Destination(folder, host or this_host(), label, commit), save_every, clock)
        if type(self).timed is Recorder.timed:
            vars(self)["timed"] = self._session.timed  # spares each block a call

    def timed(self, symbol: str, size: Any = None, *, arch: str = "cpu", size_unit: str = "n") -> TimedBlock:
        """Time a `with` block, or decorate a function; `size` may then be a function of the same arguments.

        A block that raises is no sample.

        Args:
            symbol: The name to store the timings under.
            size: A number from 0 up, or None for a call that has no size.
            arch: "cpu" or "cpu:8". With "cuda" or "cuda1" it times what the block queues on CuPy's or PyTorch's stream,
                without waiting for it.
            size_unit: What the size counts, such as "bytes".
        """
        return self._session.timed(symbol, size, arch=arch, size_unit=size_unit)

    def save(self) -> bool:
        """Save now, after waiting for any timed GPU work. It gives whether all is saved."""
        return self._session.save()

    def close(self) -> None:
        """Save, and stop saving in the background."""
        self._session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
