"""Saving what one process has recorded, as one run for each symbol."""

import itertools
import os
import sys
import threading
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from perfmodels.calibration.devices import machine
from perfmodels.calibration.recording.log import Log, TimerLog
from perfmodels.calibration.recording.statistics import BINS_PER_DOUBLING, EXACT_SIZES
from perfmodels.common.notes import Note
from perfmodels.measurements.entries import Entries, Entry
from perfmodels.measurements.profile import PROGRAM_ID, Program, Timer, stored_profile
from perfmodels.measurements.series import Series, series_order
from perfmodels.store.folder import Store
from perfmodels.store.writer import Draft, RunWriter

_BINNED = Note(
    "binned",
    f"With over {EXACT_SIZES} different sizes, they were gathered into {BINS_PER_DOUBLING} bins for each doubling. "
    "Each entry stands at the median size of its bin.",
)


@dataclass(frozen=True)
class Destination:
    """Where recordings are stored, and under which revision."""

    store: Path
    host: str
    label: str | None
    commit: str | None


class _Snapshot(NamedTuple):
    """One symbol's recordings so far."""

    series: list[Series]
    profile: Any


class Saver:
    """Writes a log's symbols over their earlier files. The program's threads are not held up by the disk."""

    def __init__(self, log: Log, run_id: str, destination: Destination) -> None:
        self._log = log
        self._run_id = run_id
        self._destination = destination
        self._date = datetime.now(UTC).isoformat(timespec="microseconds")
        self._drafts: dict[str, Draft] = {}
        self._lock = threading.RLock()

    def save(self, final: bool) -> None:
        """Write the symbols that have new calls. Those that fail are tried again at the next save."""
        log = self._log
        with self._lock:
            with log.lock:
                log.tally()
                symbols = set(log.unsaved)
                log.unsaved.clear()
                if final and not symbols:  # one file at least must have the whole program's time
                    symbols = set(itertools.islice(self._drafts, 1))
                snapshots = self._snapshots(symbols)
            try:
                self._write(snapshots)
            finally:
                log.unsaved |= snapshots.keys()

    def _write(self, snapshots: dict[str, _Snapshot]) -> None:
        """Save each, and take it out of `snapshots` once it is saved."""
        if not snapshots:
            return
        description, versions = machine.describe(), machine.versions()
        for symbol, snapshot in list(snapshots.items()):
            draft = self._drafts.get(symbol) or self._writer.draft(symbol)
            draft.date = self._date  # the program's start, which all its symbols share
            draft.machine, draft.versions = description, versions
            draft.extra = {"file": _program_name(), "profile": snapshot.profile}
            draft.put(*snapshot.series)
            draft.save()
            self._drafts[symbol] = draft
            del snapshots[symbol]

    @cached_property
    def _writer(self) -> RunWriter:
        """It is made only by a save, so that a store which cannot be opened is that save's failure."""
        where = self._destination
        store = Store(where.store, self._log.warn)
        return RunWriter.for_recording(store, where.host, self._run_id, label=where.label, commit=where.commit)

    def _snapshots(self, symbols: set[str]) -> dict[str, _Snapshot]:
        log = self._log
        entries = log.statistics.entries({number for number, timer in enumerate(log.timers) if timer.symbol in symbols})
        timers_of: dict[str, list[int]] = {}
        for number in entries:
            timers_of.setdefault(log.timers[number].symbol, []).append(number)
        if not timers_of:
            return {}
        program = Program(seconds=log.clock() - log.began, concurrent=log.concurrent)
        files = len(timers_of.keys() | self._drafts.keys())
        snapshots = {}
        for symbol, numbers in timers_of.items():
            series = [one for number in numbers for one in self._series(number, entries[number])]
            timers = [self._profile_timer(log.timers[number]) for number in numbers]
            snapshots[symbol] = _Snapshot(sorted(series, key=series_order), stored_profile(program, timers, files))
        return snapshots

    def _series(self, number: int, entries: list[Entry]) -> list[Series]:
        """A timer's calls with a size are one series, and those without are another."""
        timer = self._log.timers[number]
        by_unit: dict[str | None, list[Entry]] = {}
        for entry in entries:
            by_unit.setdefault(None if entry.size is None else timer.size_unit, []).append(entry)
        warnings = (_BINNED,) if number in self._log.statistics.binned else ()
        return [
            Series(arch=timer.arch, size_unit=unit, entries=Entries.of(own), device=timer.device, warnings=warnings)
            for unit, own in by_unit.items()
        ]

    def _profile_timer(self, timer: TimerLog) -> Timer:
        is_child = len(self._run_id) > PROGRAM_ID
        process = f"process {os.getpid()}, " if is_child else ""
        names = list(self._log.workers)
        totals = timer.workers
        return Timer(
            name=timer.symbol,
            kind="region" if timer.is_region else "kernel",
            arch=timer.arch,
            calls=sum(total.calls for total in totals.values()),
            total=sum(total.seconds for total in totals.values()),
            workers={process + names[worker]: (total.calls, total.seconds) for worker, total in totals.items()},
        )


def _program_name() -> str:
    arguments = getattr(sys, "argv", None) or [""]  # an embedded interpreter may have none
    return Path(arguments[0]).name or "python"
