"""Each kind of transfer as one visit: a warm-up, a timed loop, and a check of what arrived."""

import functools
import itertools
import math
import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from perfmodels.calibration.network.world import World
from perfmodels.common.units import format_bytes
from perfmodels.errors import CalibrationError

Bytes = NDArray[np.uint8]

DOUBLE_BYTES = 8
_FLOOR_CALLS = 200
_FLOOR_TRIES = 5
_PAGE = 4096
_PERIOD = 251  # a prime, so that data at a wrong offset is wrong


def pattern(size: int, seed: int) -> Bytes:
    """Never zero, and different for each seed."""
    return np.resize((np.arange(_PERIOD) + seed) % _PERIOD + 1, size).astype(np.uint8)


def _aligned(size: int, like: int) -> Bytes:
    """At the same place in a page as the address `like`: a copy that is a few bytes off can be 15 times slower."""
    memory = np.ones(size + _PAGE, np.uint8)
    return memory[(like - memory.ctypes.data) % _PAGE :][:size]


def check(arrived: NDArray[Any], expected: Any, what: str) -> None:
    """Refuse the timing of a transfer that delivered wrong data."""
    wrong = np.flatnonzero(arrived != expected)
    if wrong.size:
        raise CalibrationError(
            f"{what} of {format_bytes(arrived.nbytes)} delivered wrong data, from byte "
            f"{wrong[0] * arrived.itemsize:,} on. MPI or the network is at fault, so these timings are not stored."
        )


def _total(data: NDArray[Any], copies: int) -> Any:
    """What combining so many copies gives: doubles are added, and bytes cancel in pairs under exclusive or."""
    if data.dtype == np.uint8:
        return data * (copies % 2)
    return data * copies


class TransferBuffers:
    """The buffers of all transfers, with a method for each symbol. Every rank must create and close it together."""

    def __init__(self, world: World, largest: int, one_sided: bool) -> None:
        self.world, self.mpi = world, world.mpi
        self._half = math.ceil(largest / _PAGE) * _PAGE
        self._visits = 0
        self._window: Any = None
        if one_sided:
            # The first half is only read, and the second is written.
            self._window = self.mpi.Win.Allocate(2 * self._half, comm=world.comm)
            self._window.Lock_all()
            np.frombuffer(self._window.tomemory(), np.uint8)[:] = pattern(2 * self._half, world.rank)
            self._window.Sync()
            world.comm.Barrier()
        offset = self._window.tomemory().address if one_sided else 0
        self._out, self._in = (_aligned(self._half, offset) for _ in range(2))

    def close(self) -> None:
        if self._window is not None:
            self._window.Unlock_all()
            self._window.Free()

    def visit(self, symbol: str, size: int, calls: int, target: int) -> float:
        """Make `calls` transfers of `size` bytes. On rank 0 the result is the seconds of one."""
        transfer = {
            "rma_get": self.rma_get,
            "rma_put": self.rma_put,
            "rma_acc": self.rma_acc,
            "mpi_pingpong": self.mpi_pingpong,
            "mpi_bcast": self.mpi_bcast,
            "mpi_allreduce": self.mpi_allreduce,
        }[symbol]
        seconds = transfer(size, calls, target)
        self.world.alive()
        return seconds

    def _numbers(self, size: int) -> tuple[NDArray[Any], NDArray[Any], Any]:
        """The two buffers for a sum of doubles, or where the size holds no whole number of them, of bytes."""
        dtype, kind = (np.uint8, self.mpi.UNSIGNED_CHAR) if size % DOUBLE_BYTES else (np.float64, self.mpi.DOUBLE)
        return self._out[:size].view(dtype), self._in[:size].view(dtype), kind

    def _adding(self, operation: Any, size: int) -> Any:
        # Bytes are added without carry, since libraries differ in what a sum that overflows gives.
        return functools.partial(operation, op=self.mpi.BXOR) if size % DOUBLE_BYTES else operation

    def _read_back(self, size: int, target: int) -> None:
        self._in[:size] = 0
        self._window.Get([self._in[:size], self.mpi.BYTE], target, [self._half, size, self.mpi.BYTE])
        self._window.Flush(target)

    def rma_get(self, size: int, calls: int, target: int) -> float:
        self._in[:size] = 0
        self._gets(size, 1, target, target)
        seconds = self._gets(size, calls, target, target)
        check(self._in[:size], pattern(size, target), f"A get from rank {target}")
        return seconds

    def _gets(self, size: int, calls: int, source: int, target: int) -> float:
        get, flush, buffer = self._window.Get, self._window.Flush, (self.mpi.buffer(self._in[:size]), self.mpi.BYTE)
        start = time.perf_counter()
        for _ in itertools.repeat(None, calls):
            get(buffer, source)
            flush(target)
        return (time.perf_counter() - start) / calls

    def _writes(self, write: Any, data: NDArray[Any], kind: Any, calls: int, sink: int, target: int) -> float:
        buffer, offset = (self.mpi.buffer(data), kind), self._half
        start = time.perf_counter()
        for _ in itertools.repeat(None, calls):
            write(buffer, sink, offset)
        self._window.Flush(target)
        return (time.perf_counter() - start) / calls

    def rma_put(self, size: int, calls: int, target: int) -> float:
        self._visits += 1
        self._out[:size] = pattern(size, self._visits)
        put = self._window.Put, self._out[:size], self.mpi.BYTE
        self._writes(*put, 1, target, target)
        seconds = self._writes(*put, calls, target, target)
        self._read_back(size, target)
        check(self._in[:size], self._out[:size], f"A put to rank {target}")
        return seconds

    def rma_acc(self, size: int, calls: int, target: int) -> float:
        data, arrived, kind = self._numbers(size)
        data[:] = pattern(len(data), target)
        self._writes(self._window.Put, data, kind, 1, target, target)
        accumulate = self._adding(self._window.Accumulate, size)
        warm_ups = 2 - calls % 2  # so that the copies are odd in number, and exclusive or does not leave zeros
        self._writes(accumulate, data, kind, warm_ups, target, target)
        seconds = self._writes(accumulate, data, kind, calls, target, target)
        self._read_back(size, target)
        check(arrived, _total(data, 1 + warm_ups + calls), f"An accumulate to rank {target}")
        return seconds

    def mpi_pingpong(self, size: int, calls: int, target: int) -> float:
        """Half a round trip. Rank 0 and the target call it."""
        self._out[:size], self._in[:size] = pattern(size, self.world.rank), 0
        peer = 0 if self.world.rank else target
        self._exchanges(size, 1, peer)
        seconds = self._exchanges(size, calls, peer)
        check(self._in[:size], pattern(size, peer), f"A message from rank {peer}")
        return seconds

    def _exchanges(self, size: int, calls: int, peer: int) -> float:
        first, first_buffer = self.world.comm.Send, (self.mpi.buffer(self._out[:size]), self.mpi.BYTE)
        second, second_buffer = self.world.comm.Recv, (self.mpi.buffer(self._in[:size]), self.mpi.BYTE)
        if self.world.rank != 0:  # it receives first
            first, first_buffer, second, second_buffer = second, second_buffer, first, first_buffer
        start = time.perf_counter()
        for _ in itertools.repeat(None, calls):
            first(first_buffer, peer)
            second(second_buffer, peer)
        return (time.perf_counter() - start) / calls / 2

    def mpi_bcast(self, size: int, calls: int, target: int) -> float:
        self._in[:size] = 0 if self.world.rank else pattern(size, size)
        seconds = self._collective(self.world.comm.Bcast, [(self.mpi.buffer(self._in[:size]), self.mpi.BYTE)], calls)
        check(self._in[:size], pattern(size, size), "A broadcast")
        return seconds

    def mpi_allreduce(self, size: int, calls: int, target: int) -> float:
        data, sums, kind = self._numbers(size)
        data[:], sums[:] = pattern(len(data), size), 255
        buffers = [(self.mpi.buffer(array), kind) for array in (data, sums)]
        seconds = self._collective(self._adding(self.world.comm.Allreduce, size), buffers, calls)
        check(sums, _total(data, self.world.size), "An allreduce")
        return seconds

    def _collective(self, operation: Any, buffers: list[Any], calls: int) -> float:
        """The slowest rank's time. Without the barriers, one call would overlap the next."""
        comm, clock, total = self.world.comm, time.perf_counter, 0.0
        operation(*buffers)
        for _ in itertools.repeat(None, calls):
            comm.Barrier()
            start = clock()
            operation(*buffers)
            total += clock() - start
        slowest: float = comm.allreduce(total / calls, self.mpi.MAX)
        return slowest

    def floor(self, symbol: str, target: int) -> float:
        """What Python adds to a transfer: the same loop on rank 0 alone, with nobody at the other end."""
        return min(self._time_without_peer(symbol, target) for _ in range(_FLOOR_TRIES))

    def _time_without_peer(self, symbol: str, target: int) -> float:
        nobody = self.mpi.PROC_NULL
        data, _, kind = self._numbers(DOUBLE_BYTES)
        if symbol == "rma_get":
            return self._gets(DOUBLE_BYTES, _FLOOR_CALLS, nobody, target)
        if symbol in ("rma_put", "rma_acc"):
            write = self._window.Put if symbol == "rma_put" else self._window.Accumulate
            return self._writes(write, data, kind, _FLOOR_CALLS, nobody, target)
        one_call = self._exchanges(DOUBLE_BYTES, _FLOOR_CALLS, nobody)
        # A message waits for the call that sends it, and for the one that receives it.
        return 2 * one_call if symbol == "mpi_pingpong" else one_call
