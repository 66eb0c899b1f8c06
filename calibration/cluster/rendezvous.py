"""How the ranks of one launch hear from each other: small files in the store that they share anyway.

MPI would end every rank when one dies, spin on the cores that are being timed, and be missing under a plain srun.
"""

import contextlib
import json
import os
import shutil
import threading
import time
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

from perfmodels.common.files import write_atomically
from perfmodels.common.units import parse_duration
from perfmodels.errors import DataError

_FIRST_PAUSE, _LONGEST_PAUSE = 0.02, 1.0


def patience() -> float:
    """The seconds without a sign of life after which a rank counts as lost."""
    try:
        return parse_duration(os.environ.get("PERFMODELS_PATIENCE") or "30", bare="s")
    except DataError as error:
        raise DataError(f"PERFMODELS_PATIENCE: {error}") from None


class Board:
    def __init__(self, folder: Path, rank: int) -> None:
        self.folder, self.rank, self.patience = folder, rank, patience()
        self._pulses: dict[int, tuple[Any, float]] = {}

    def post(self, name: str, message: Any) -> None:
        with contextlib.suppress(OSError):  # to the others, a rank that cannot write is lost
            if self.rank == 0:  # the others must not bring it back once it is cleared
                self.folder.mkdir(parents=True, exist_ok=True)
            write_atomically(self.folder / name, json.dumps(message).encode())

    def read(self, name: str) -> Any:
        try:
            return json.loads((self.folder / name).read_bytes())
        except (OSError, ValueError):
            return None

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        with contextlib.suppress(OSError):
            self.folder.parent.rmdir()

    @contextlib.contextmanager
    def beating(self) -> Iterator[None]:
        stop = threading.Event()

        def beat() -> None:
            while True:
                self.post(f"pulse-{self.rank}", time.time())
                if stop.wait(self.patience / 8):
                    return

        thread = threading.Thread(target=beat, daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def alive(self, rank: int, grace: float = 1.0) -> bool:
        """Whether its pulse has changed lately, by our own clock: the nodes' clocks need not agree."""
        pulse, now = self.read(f"pulse-{rank}"), time.monotonic()
        if rank not in self._pulses or pulse not in (None, self._pulses[rank][0]):
            self._pulses[rank] = pulse, now
        return now - self._pulses[rank][1] < grace * self.patience

    def gather(self, kind: str, ranks: Collection[int], worth_waiting: Callable[[int], bool]) -> dict[int, Any]:
        """Each rank's message of this kind, of those that send it while they are worth waiting for."""
        found, waiting, pause = {}, set(ranks), _FIRST_PAUSE
        while waiting:
            with contextlib.suppress(OSError):
                os.close(os.open(self.folder, os.O_RDONLY))  # makes NFS look again for files that it had found missing
            for rank in sorted(waiting):
                hopeful = worth_waiting(rank)
                if (message := self.read(f"{kind}-{rank}")) is not None:
                    found[rank] = message
                if rank in found or not hopeful:
                    waiting.remove(rank)
            time.sleep(pause * bool(waiting))
            pause = min(pause * 1.3, _LONGEST_PAUSE)
        return found
