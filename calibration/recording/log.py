"""What one process has recorded. The program's threads append calls, which are tallied in batches."""

import math
import numbers
import threading
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from perfmodels.calibration.devices.stopwatch import Clock
from perfmodels.calibration.recording.statistics import NO_SIZE, CallStatistics
from perfmodels.common.notes import Note, Warn
from perfmodels.common.text import quoted
from perfmodels.measurements.entries import Floats

MOST_TIMERS = 10_000
MOST_WORKERS = 256
NOT_RECORDED = -1  # in place of a timer's number, once there are too many
UNSIZED = -math.inf  # in place of the size of a call that was given none
_LARGEST_SIZE = 1e30

# The bits of a call's role. They are plain numbers, since each timed block tests them.
ENCLOSES = 1  # it had another symbol inside it
RECURSIVE = 2  # it ran inside its own symbol


class _Calls(NamedTuple):
    """A batch as columns. In `Log.pending` each call has these fields, one after another."""

    timer: Floats
    size: Floats
    start: Floats
    end: Floats
    worker: Floats
    role: Floats

    def where(self, keep: NDArray[np.bool_]) -> "_Calls":
        return _Calls(*(column[keep] for column in self))

    def has_role(self, bit: int) -> NDArray[np.bool_]:
        return np.array(self.role.astype(int) & bit, dtype=bool)


_FIELDS = len(_Calls._fields)
_SIZES = slice(_Calls._fields.index("size"), None, _FIELDS)
BATCH = 4096 * _FIELDS  # items of `pending`


@dataclass
class WorkerTotal:
    """What one thread has spent in one timer."""

    calls: int = 0
    seconds: float = 0.0


@dataclass
class TimerLog:
    """One timer: a symbol on one architecture."""

    symbol: str
    arch: str
    size_unit: str
    device: dict[str, Any]
    is_region: bool = False
    """Whether other symbols were timed inside it."""
    workers: dict[int, WorkerTotal] = field(default_factory=dict)


class Log:
    """Calls only append to `pending`, which is atomic. All else happens under `lock`."""

    def __init__(self, clock: Clock, warn: Warn) -> None:
        self.clock = clock
        self.warn = warn
        self.began = clock()
        self.pending: list[Any] = []
        self.lock = threading.RLock()
        self.timers: list[TimerLog] = []
        """By their numbers."""
        self.workers: dict[str, int] = {}
        """The number of each thread's name."""
        self.statistics = CallStatistics()
        self.concurrent = False
        """Whether any calls have overlapped."""
        self.unsaved: set[str] = set()
        """The symbols that have new calls."""
        self._tallying = False
        self._last_end = -math.inf

    def add_timer(self, timer: TimerLog) -> int:
        """Give its number, or `NOT_RECORDED`."""
        if len(self.timers) == MOST_TIMERS:
            finding = f"Only the first {MOST_TIMERS:,} symbols are recorded."
            self.warn(Note("too-many-symbols", finding, "Put what varies into size=, not the name."))
            return NOT_RECORDED
        self.timers.append(timer)
        return len(self.timers) - 1

    def worker_number(self, name: str) -> int:
        with self.lock:
            if name not in self.workers and len(self.workers) >= MOST_WORKERS:
                name = "other threads"
            return self.workers.setdefault(name, len(self.workers))

    def tally(self) -> None:
        """Move the pending calls into the statistics."""
        with self.lock:
            if self._tallying:  # a signal handler or a finaliser that is itself timed
                return
            self._tallying = True
            try:
                batch = self.pending[:]
                del self.pending[: len(batch)]
                if batch:
                    self._add(self._valid(_as_columns(batch)))
            finally:
                self._tallying = False

    def _valid(self, calls: _Calls) -> _Calls:
        is_recorded = calls.timer != NOT_RECORDED
        is_size = (calls.size == UNSIZED) | ((calls.size >= 0) & (calls.size < _LARGEST_SIZE))
        for number in np.unique(calls.timer[is_recorded & ~is_size]).astype(int):
            symbol = self.timers[number].symbol
            finding = f"Calls of {quoted(symbol)} are left out: their size is no number from 0 up."
            self.warn(Note("not-a-size", finding, symbol=symbol))
        return calls.where(is_recorded & is_size)

    def _add(self, calls: _Calls) -> None:
        if len(calls.timer) == 0:
            return
        times = np.maximum(calls.end - calls.start, 0)
        self.statistics.add(calls.timer.astype(np.intp), np.maximum(calls.size, NO_SIZE), times, calls.end)
        self._check_overlap(calls)
        self._add_to_workers(calls, times)
        if self.statistics.dropped:
            finding = "There are too many symbols and sizes to keep apart, so calls at new ones are left out."
            self.warn(Note("too-many-sizes", finding))

    def _check_overlap(self, calls: _Calls) -> None:
        """Calls that enclose others overlap them by nature, so only the plain ones count."""
        is_plain = calls.role == 0
        if self.concurrent or not is_plain.any():
            return
        starts, ends = calls.start[is_plain], calls.end[is_plain]
        self.concurrent = bool(starts[0] < self._last_end or (starts[1:] < ends[:-1]).any())
        self._last_end = float(ends[-1])

    def _add_to_workers(self, calls: _Calls, times: Floats) -> None:
        stride = MOST_WORKERS + 1  # so that one whole number stands for a timer and a worker
        pairs, pair_of_call = np.unique((calls.timer * stride + calls.worker).astype(np.intp), return_inverse=True)
        counts = np.bincount(pair_of_call)
        # A recursive call's time is part of its caller's already.
        seconds = np.bincount(pair_of_call, np.where(calls.has_role(RECURSIVE), 0, times))
        enclosing = np.bincount(pair_of_call, calls.has_role(ENCLOSES))
        for index, pair in enumerate(pairs.tolist()):
            number, worker = divmod(pair, stride)
            timer = self.timers[number]
            total = timer.workers.setdefault(worker, WorkerTotal())
            total.calls += int(counts[index])
            total.seconds += float(seconds[index])
            timer.is_region |= bool(enclosing[index])
            self.unsaved.add(timer.symbol)


def _as_columns(batch: list[Any]) -> _Calls:
    if not set(map(type, batch[_SIZES])) <= {int, float}:
        batch[_SIZES] = map(as_size, batch[_SIZES])
    try:
        numbers = np.fromiter(batch, float, len(batch))
    except OverflowError:  # a whole number that is too large for a float
        batch[_SIZES] = map(as_size, batch[_SIZES])
        numbers = np.array(batch, dtype=float)
    return _Calls(*numbers.reshape(-1, _FIELDS).T)


def as_size(value: Any) -> float:
    """NaN for what is no size. It must not raise, whatever the program passed."""
    try:
        return float(value) if isinstance(value, numbers.Real) or hasattr(value, "__index__") else math.nan
    except Exception:
        return math.nan
