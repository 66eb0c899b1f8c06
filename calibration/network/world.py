"""Starting MPI, and making sure that whatever goes wrong in one rank ends them all."""

import contextlib
import os
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from perfmodels.calibration.cluster import launch
from perfmodels.calibration.devices import machine
from perfmodels.common.units import format_time
from perfmodels.errors import CalibrationError, PerfModelError

_IDLE_SLEEP = 0.002  # seconds


class RankLocation(NamedTuple):
    """Where a rank runs."""

    host: str
    node: str
    cores: list[int]


def start_mpi() -> Any:
    """Initialise MPI, and give the module `mpi4py.MPI`."""
    try:
        import mpi4py

        mpi4py.rc.thread_level = "funneled"  # Open MPI's one-sided component for TCP refuses the default
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise CalibrationError(f"MPI is not available ({reason}). {launch.INSTALL}") from None
    started = launch.stated()
    has_company = started.size > 1 if started else launch.own_rank() > 0
    if has_company and launch.speaks_to_mpi() and MPI.COMM_WORLD.Get_size() == 1:
        raise CalibrationError(
            f"mpi4py uses {_library(MPI)}, which does not go with this launcher: each rank finds itself alone. "
            "Use that MPI's own mpiexec, or install mpi4py for the launcher's MPI."
        )
    return MPI


def _library(mpi: Any) -> str:
    description: str = mpi.Get_library_version().strip("\0")
    return " ".join(description.partition("\n")[0].split(",")[0].split()[:4])


class World:
    """All the ranks. Each must call `alive` at least every `timeout` seconds while it is `guarded`."""

    def __init__(self, host: str, timeout: float) -> None:
        self.mpi = start_mpi()
        self.comm = self.mpi.COMM_WORLD
        self.rank: int = self.comm.Get_rank()
        self.size: int = self.comm.Get_size()
        self.timeout = timeout
        self._seen = time.monotonic()
        self._own = RankLocation(host, machine.node(), machine.allowed_cores())
        self.members: list[RankLocation] = []
        """By rank. It is filled in by `guarded`."""

    def alive(self) -> None:
        self._seen = time.monotonic()

    @contextlib.contextmanager
    def guarded(self, tell: Callable[[str], None]) -> Iterator[None]:
        """End all ranks on an error or a hang in this one. If it merely raised, the others would wait for ever."""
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
            self.members = self.comm.allgather(self._own)
            yield
            self.comm.Barrier()
        except KeyboardInterrupt:
            self.comm.Abort(130)
        except BaseException as error:
            reason = error if isinstance(error, PerfModelError) else f"{type(error).__name__}: {error}"
            tell(f"Error: rank {self.rank} on {self._own.host}: {reason}")
            sys.stdout.flush()
            self.comm.Abort(1)
        finally:
            done.set()

    def share(self, value: Any, eager: bool = True) -> Any:
        """Rank 0's value. A rank that is not `eager` sleeps meanwhile, and leaves its core to those being timed."""
        request = self.comm.Ibarrier()
        while not (eager or request.Test()):
            time.sleep(_IDLE_SLEEP)
        request.Wait()
        shared = self.comm.bcast(value)
        self.alive()
        return shared

    def library(self) -> str:
        """The name and version of the MPI library, as in "Open MPI v4.1.4"."""
        return _library(self.mpi)

    def shares_node(self, rank: int) -> bool:
        """Whether that rank runs on the node of rank 0."""
        return self.members[rank].node == self.members[0].node

    def is_crowded(self) -> bool:
        """Whether some node has more ranks than cores for them."""
        ranks: Counter[str] = Counter()
        cores: dict[str, set[int]] = {}
        for member in self.members:
            ranks[member.node] += 1
            cores.setdefault(member.node, set()).update(member.cores)
        return any(ranks[node] > len(cores[node]) for node in ranks)
