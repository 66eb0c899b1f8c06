"""What one process has recorded, and its saving as one run for each symbol."""

import math
import numbers
import os
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from perfmodels.calibration.devices import machine
from perfmodels.calibration.devices.cpu import Clock
from perfmodels.calibration.recording.statistics import BINS_PER_DOUBLING, EXACT_SIZES, NO_SIZE, Ledger
from perfmodels.common.text import quoted
from perfmodels.model.entries import Entries, Entry, Floats
from perfmodels.model.history import Run, RunInfo, Series, series_order
from perfmodels.model.profile import PROGRAM_ID, Program, Timer, stored_profile
from perfmodels.store.folder import Store
from perfmodels.store.names import id_from
from perfmodels.store.revisions import sequence_for

FIELDS = 6  # of a call in `pending`: timer, size, start, end, worker, and its role
ENCLOSES, RECURSIVE = 1, 2  # the bits of a role: it had another symbol inside it; it ran inside its own symbol
BATCH = 4096 * FIELDS
MOST_TIMERS = 10_000
MOST_WORKERS = 256
_BINNED = (
    f"With over {EXACT_SIZES} different sizes, they were gathered into {BINS_PER_DOUBLING} bins for each doubling. "
    "Each entry stands at the median size of its bin."
)


@dataclass
class Account:
    """One timer: a symbol on one architecture."""

    symbol: str
    arch: str
    size_unit: str
    device: dict[str, Any]
    region: bool = False
    workers: dict[int, list[float]] = field(default_factory=dict)
    """The calls and the seconds of each."""


@dataclass(frozen=True)
class Destination:
    store: Path
    host: str
    label: str | None
    commit: str | None


class Log:
    """Calls only append to `pending`, which is atomic. All else happens under `lock`."""

    def __init__(self, run_id: str, destination: Destination, clock: Clock, complain: Callable[[str], None]) -> None:
        self.destination, self.clock, self.complain = destination, clock, complain
        self.pending: list[Any] = []
        self.lock = threading.RLock()
        self.accounts: list[Account] = []
        self.concurrent = False
        self._saving = threading.RLock()
        self._folding = False
        self._ledger = Ledger()
        self._workers: dict[str, int] = {}
        self._unsaved: set[str] = set()
        self._files: dict[str, tuple[Path, int]] = {}
        self._id, self._date = run_id, datetime.now(UTC).isoformat(timespec="microseconds")
        self._began, self._last_end = clock(), -math.inf

    def open_account(self, account: Account) -> int:
        """Its number; -1 if there are too many."""
        if len(self.accounts) == MOST_TIMERS:
            self.complain(
                f"Only the first {MOST_TIMERS:,} symbols are recorded. Put what varies into size=, not the name."
            )
            return -1
        self.accounts.append(account)
        return len(self.accounts) - 1

    def worker(self, name: str) -> int:
        with self.lock:
            name = name if name in self._workers or len(self._workers) < MOST_WORKERS else "other threads"
            return self._workers.setdefault(name, len(self._workers))

    def fold(self) -> None:
        """Move the pending calls into the ledger."""
        with self.lock:
            if self._folding:  # a signal handler or a finaliser that is itself timed
                return
            self._folding = True
            try:
                batch = self.pending[:]
                del self.pending[: len(batch)]
                if batch:
                    self._enter(batch)
            finally:
                self._folding = False

    def _enter(self, batch: list[Any]) -> None:
        if not set(map(type, batch[1::FIELDS])) <= {int, float}:
            batch[1::FIELDS] = map(as_size, batch[1::FIELDS])
        try:
            table = np.fromiter(batch, float, len(batch)).reshape(-1, FIELDS)
        except OverflowError:
            batch[1::FIELDS] = map(as_size, batch[1::FIELDS])
            table = np.array(batch, dtype=float).reshape(-1, FIELDS)
        table = table[table[:, 0] >= 0]
        sizes = table[:, 1]
        good = (sizes == -math.inf) | ((sizes >= 0) & (sizes < 1e30))
        for timer in np.unique(table[~good, 0]).astype(int):
            self.complain(
                f"Calls of {quoted(self.accounts[timer].symbol)} are left out: their size is no number from 0 up."
            )
        if not good.any():
            return
        timers, sizes, starts, ends, workers, roles = table[good].T
        regions, repeated = (roles.astype(int) & bit > 0 for bit in (ENCLOSES, RECURSIVE))
        timers, times = timers.astype(np.intp), np.maximum(ends - starts, 0)
        self._ledger.add(timers, np.maximum(sizes, NO_SIZE), times, ends)
        self._check_overlap(starts[roles == 0], ends[roles == 0])
        pairs, which = np.unique(timers * (MOST_WORKERS + 1) + workers.astype(np.intp), return_inverse=True)
        totals = (np.bincount(which, weights).tolist() for weights in (None, np.where(repeated, 0, times), regions))
        for pair, calls, seconds, enclosing in zip(pairs.tolist(), *totals, strict=True):
            account = self.accounts[pair // (MOST_WORKERS + 1)]
            own = account.workers.setdefault(pair % (MOST_WORKERS + 1), [0, 0.0])
            own[:] = own[0] + calls, own[1] + seconds
            account.region |= enclosing > 0
            self._unsaved.add(account.symbol)
        if self._ledger.dropped:
            self.complain("There are too many symbols and sizes to keep apart, so calls at new ones are left out.")

    def _check_overlap(self, starts: Floats, ends: Floats) -> None:
        if len(ends) and not self.concurrent:
            self.concurrent = bool(starts[0] < self._last_end or (starts[1:] < ends[:-1]).any())
            self._last_end = float(ends[-1])

    def save(self, final: bool) -> None:
        """Write the symbols that have new calls. The program's threads are not held up by the disk."""
        with self._saving:
            with self.lock:
                self.fold()
                # At the end, one file at least must have the whole program's time.
                symbols = set(self._unsaved) or set(list(self._files)[:final])
                self._unsaved.clear()
                runs = self._runs(symbols)
            try:
                for run in runs:
                    self._write(run)
                    symbols.discard(run.info.symbol)
            finally:
                self._unsaved |= symbols & {run.info.symbol for run in runs}

    def _runs(self, symbols: set[str]) -> list[Run]:
        entries = self._ledger.entries({n for n, account in enumerate(self.accounts) if account.symbol in symbols})
        own: dict[str, list[int]] = {}
        for number in entries:
            own.setdefault(self.accounts[number].symbol, []).append(number)
        if not own:
            return []
        where, count = self.destination, len(own.keys() | self._files.keys())
        program = Program(seconds=self.clock() - self._began, concurrent=self.concurrent)
        shared: dict[str, Any] = {"host": where.host, "id": self._id, "date": self._date, "source": "recording"}
        shared |= {
            "label": where.label,
            "commit": where.commit,
            "machine": machine.describe(),
            "versions": machine.versions(),
        }
        shared |= {"revision": id_from(["recording", where.label, where.commit]), "sequence": 0}
        name = Path(next(iter(getattr(sys, "argv", ())), "")).name or "python"
        runs = []
        for symbol, timers in own.items():
            extra = {"file": name, "profile": stored_profile(program, list(map(self._timer, timers)), count)}
            series = [one for number in timers for one in self._series(number, entries[number])]
            runs.append(Run(RunInfo(symbol=symbol, extra=extra, **shared), tuple(sorted(series, key=series_order))))
        return runs

    def _timer(self, number: int) -> Timer:
        account, names = self.accounts[number], list(self._workers)
        process = f"process {os.getpid()}, " * (len(self._id) > PROGRAM_ID)
        workers = {
            process + names[worker]: (round(calls), seconds) for worker, (calls, seconds) in account.workers.items()
        }
        return Timer(
            name=account.symbol,
            kind="region" if account.region else "kernel",
            arch=account.arch,
            calls=sum(calls for calls, _ in workers.values()),
            total=sum(seconds for _, seconds in workers.values()),
            workers=workers,
        )

    def _series(self, number: int, entries: list[Entry]) -> list[Series]:
        account = self.accounts[number]
        parts = {
            account.size_unit: [e for e in entries if e.size is not None],
            None: [e for e in entries if e.size is None],
        }
        warnings = (_BINNED,) * (number in self._ledger.binned)
        return [
            Series(arch=account.arch, size_unit=unit, entries=Entries.of(own), device=account.device, warnings=warnings)
            for unit, own in parts.items()
            if own
        ]

    def _write(self, run: Run) -> None:
        store, info = Store(self.destination.store, self.complain), run.info
        old, sequence = self._files.get(info.symbol) or (None, 0)
        sequence = sequence or sequence_for(store.shelf(info.symbol, info.host).names(), info.revision)
        path = store.save(Run(replace(info, sequence=sequence), run.series))
        self._files[info.symbol] = path, sequence
        if old and old != path:  # a further series changes the file's name
            old.unlink(missing_ok=True)


def as_size(value: Any) -> float:
    """NaN for what is no size. It must not raise, whatever the program passed."""
    try:
        return float(value) if isinstance(value, numbers.Real) or hasattr(value, "__index__") else math.nan
    except Exception:
        return math.nan
