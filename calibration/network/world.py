"""Starting MPI, and making sure that whatever goes wrong in one rank ends them all."""

import contextlib
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from perfmodels.calibration.cluster import launch
from perfmodels.calibration.devices import machine
from perfmodels.common.units import format_time
from perfmodels.errors import CalibrationError, PerfModelError

_NAP = 0.002


def start_mpi() -> Any:
    try:
        import mpi4py

        mpi4py.rc.thread_level = "funneled"  # Open MPI's one-sided component for TCP refuses the default
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise CalibrationError(f"MPI is not available ({reason}). {launch.INSTALL}") from None
    return MPI


class World:
    """All the ranks. Each must call `alive` at least every `timeout` seconds while it is `guarded`."""

    def __init__(self, host: str, timeout: float) -> None:
        self.mpi = start_mpi()
        self.comm = self.mpi.COMM_WORLD
        self.rank: int = self.comm.Get_rank()
        self.size: int = self.comm.Get_size()
        self.timeout = timeout
        self._seen = time.monotonic()
        self._own = {"host": host, "node": machine.node(), "cores": machine.allowed_cores()}
        self.seats: list[dict[str, Any]] = []

    def alive(self) -> None:
        self._seen = time.monotonic()

    @contextlib.contextmanager
    def guarded(self, tell: Callable[[str], None]) -> Iterator[None]:
        """A rank that merely raised would leave the others waiting for it for ever."""
        done = threading.Event()

        def watch() -> None:
            while not done.wait(min(self.timeout / 4, 1)):
                if time.monotonic() - self._seen > self.timeout:
                    tell(
                        f"Error: rank {self.rank} has waited {format_time(self.timeout)} for another, which may have "
                        "died or be cut off. If the network is only slow, raise --timeout."
                    )
                    os._exit(1)  # this thread may not call MPI, and the other is stuck in it

        threading.Thread(target=watch, daemon=True).start()
        try:
            self.seats = self.comm.allgather(self._own)
            yield
            self.comm.Barrier()
        except KeyboardInterrupt:
            self.comm.Abort(130)
        except BaseException as error:
            reason = error if isinstance(error, PerfModelError) else f"{type(error).__name__}: {error}"
            tell(f"Error: rank {self.rank} on {self._own['host']}: {reason}")
            sys.stdout.flush()
            self.comm.Abort(1)
        finally:
            done.set()

    def share(self, value: Any, eager: bool = True) -> Any:
        """Rank 0's value. A rank that is not `eager` sleeps meanwhile, and leaves its core to those being timed."""
        request = self.comm.Ibarrier()
        while not (eager or request.Test()):
            time.sleep(_NAP)
        request.Wait()
        shared = self.comm.bcast(value)
        self.alive()
        return shared

    def shares_node(self, rank: int) -> bool:
        return bool(self.seats[rank]["node"] == self.seats[0]["node"])

    def crowded(self) -> bool:
        """Whether some node has more ranks than cores for them."""
        nodes: dict[str, list[list[int]]] = {}
        for seat in self.seats:
            nodes.setdefault(seat["node"], []).append(seat["cores"])
        return any(len(ranks) > len({core for cores in ranks for core in cores}) for ranks in nodes.values())
