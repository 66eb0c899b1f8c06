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

# Looking for a message starts quickly, and slows down so that thousands of ranks do not swamp the file server.
_FIRST_PAUSE = 0.02  # seconds
_LONGEST_PAUSE = 1.0
_PAUSE_GROWTH = 1.3
_BEATS_PER_PATIENCE = 8  # so that a few late ones do no harm


def patience() -> float:
    """The seconds without a sign of life after which a rank counts as lost."""
    try:
        return parse_duration(os.environ.get("PERFMODELS_PATIENCE") or "30", bare="s")
    except DataError as error:
        raise DataError(f"PERFMODELS_PATIENCE: {error}") from None


class Rendezvous:
    """One rank's access to the folder of messages. A message is JSON, and is named by a topic and a rank."""

    def __init__(self, folder: Path, rank: int) -> None:
        self.folder = folder
        self.rank = rank
        self.patience = patience()
        self._last_beat: dict[int, Any] = {}
        self._seen_at: dict[int, float] = {}

    def post(self, topic: str, rank: int, message: Any) -> None:
        with contextlib.suppress(OSError):  # to the others, a rank that cannot write is lost
            if self.rank == 0:  # the others must not bring it back once it is cleared
                self.folder.mkdir(parents=True, exist_ok=True)
            write_atomically(self.folder / f"{topic}-{rank}", json.dumps(message).encode())

    def read(self, topic: str, rank: int) -> Any:
        """None if there is no such message yet."""
        try:
            return json.loads((self.folder / f"{topic}-{rank}").read_bytes())
        except (OSError, ValueError):
            return None

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        with contextlib.suppress(OSError):
            self.folder.parent.rmdir()

    @contextlib.contextmanager
    def heartbeat(self) -> Iterator[None]:
        """Show the others that this rank is alive, for as long as the block lasts."""
        stop = threading.Event()

        def beat() -> None:
            while True:
                self.post("heartbeat", self.rank, time.time())
                if stop.wait(self.patience / _BEATS_PER_PATIENCE):
                    return

        thread = threading.Thread(target=beat, daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def is_alive(self, rank: int, patience_factor: float = 1.0) -> bool:
        """Whether its heartbeat has changed lately, by our own clock: the nodes' clocks need not agree."""
        beat, now = self.read("heartbeat", rank), time.monotonic()
        if rank not in self._seen_at or beat not in (None, self._last_beat[rank]):
            self._last_beat[rank], self._seen_at[rank] = beat, now
        return now - self._seen_at[rank] < patience_factor * self.patience

    def gather(self, topic: str, ranks: Collection[int], worth_waiting: Callable[[int], bool]) -> dict[int, Any]:
        """Each rank's message on this topic, of those that send it while they are worth waiting for."""
        found, waiting, pause = {}, set(ranks), _FIRST_PAUSE
        while waiting:
            with contextlib.suppress(OSError):
                os.close(os.open(self.folder, os.O_RDONLY))  # makes NFS look again for files that it had found missing
            for rank in sorted(waiting):
                # Asked first, so that a rank which posts and then ends is not taken for lost.
                keep_waiting = worth_waiting(rank)
                if (message := self.read(topic, rank)) is not None:
                    found[rank] = message
                if rank in found or not keep_waiting:
                    waiting.remove(rank)
            if waiting:
                time.sleep(pause)
                pause = min(pause * _PAUSE_GROWTH, _LONGEST_PAUSE)
        return found

    def gather_in_time(self, topic: str, ranks: Collection[int], patience_factor: float = 1.0) -> dict[int, Any]:
        """As `gather`, from ranks that have no heartbeat."""
        deadline = time.monotonic() + patience_factor * self.patience
        return self.gather(topic, ranks, lambda _rank: time.monotonic() < deadline)
