"""One run for each symbol of each report."""

import dataclasses
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from perfmodels.common.notes import Note, as_note
from perfmodels.importing.parsing.cells import IMPRECISE
from perfmodels.importing.placed import Placed, grouped
from perfmodels.importing.reader import LONGEST_TIME, Timing
from perfmodels.importing.settings import STDIN, Settings
from perfmodels.importing.sources import Source
from perfmodels.measurements.entries import Entries, Entry
from perfmodels.measurements.history import Run
from perfmodels.measurements.metrics import TIME
from perfmodels.measurements.profile import Timer, stored_profile
from perfmodels.measurements.series import Series, series_order
from perfmodels.store.folder import this_host
from perfmodels.store.names import digest, id_from
from perfmodels.store.pooling import pool_entries
from perfmodels.store.writer import RunWriter

# A run's id has two parts. The same report, read in the same way, always gets the same id, and so never counts twice.
SAME_REPORT = 8  # letters that depend on the report alone
_SAME_READING = 4  # letters that depend on the options

_ROUNDED = Note(
    "rounded", "Some times are imprecise, as the file gave too few digits; the column 'rounding' says by how much."
)
_CUT = Note("name-cut", "The tool cut this name short, so in another file it may stand for another timer.")
_MOST_COUNTER_COPIES = 20_000  # beyond this, only a report's first run keeps its counters
_MOST_CALLS = 2**63
_LARGEST_FACT = 1e100


def runs_of(source: Source, placed: Sequence[Placed], settings: Settings, host: str | None) -> list[Run]:
    """`placed` are those of this source. The runs are not saved yet. With no `host` they are stored under this one."""
    report = source.report
    reading = [source.given.size, source.given.axes, settings.arch, settings.size_unit, settings.size_log2]
    sheet = [settings.hints.sheet] if settings.hints.sheet else []  # each of a workbook's is like a file of its own
    run_id = id_from([source.digest, source.number, *sheet], SAME_REPORT) + id_from([*reading, *sheet], _SAME_READING)
    writer = RunWriter.for_import(host or this_host(), run_id, label=settings.label)
    date = datetime.now(UTC).isoformat(timespec="microseconds")
    by_symbol = grouped((one for one in placed if one.timing.is_usable), lambda one: one.symbol)
    timed_symbols = sum(own[0].timing.metric == TIME.name for own in by_symbol.values())
    failed = grouped((one for one in placed if one.timing.failed), lambda one: (one.symbol, one.key))
    runs: list[Run] = []
    for symbol, own in by_symbol.items():
        is_first = not runs
        extra = _origin(source) | ({"host_is_known": True} if host else {})
        if settings.symbol or settings.match:
            extra["names"] = digest([settings.symbol, *settings.match])
        if report.program and own[0].timing.metric == TIME.name:
            # Timers without a time have no run of their own, so the first one keeps them.
            untimed = [one for one in placed if not one.timing.is_usable] if is_first else []
            extra["profile"] = stored_profile(report.program, timers([*own, *untimed]), timed_symbols)
        draft = writer.draft(symbol)
        draft.date, draft.extra = date, extra
        draft.versions, draft.machine = report.versions, report.machine
        if is_first or len(report.counters) * len(by_symbol) <= _MOST_COUNTER_COPIES:
            draft.counters = report.counters.copy
        every = [
            _series(alike, failed.get((symbol, key), [])) for key, alike in grouped(own, lambda one: one.key).items()
        ]
        draft.put(*sorted(every, key=series_order))
        runs += draft.runs()
    return runs


def _origin(source: Source) -> dict[str, Any]:
    origin: dict[str, Any] = {
        "file": source.title.replace(source.file, Path(source.file).name),
        "layout": source.report.layout,
        "digest": source.digest,
        "characters": source.characters,
    }
    if source.file != STDIN:
        origin["folder"] = digest(str(Path(source.file).resolve().parent))
    if source.report.skipped:
        origin["skipped"] = len(source.report.skipped)
    return origin


def timers(placed: Iterable[Placed]) -> list[Timer]:
    """The timings as a program's profile has them."""
    return [_timer(one) for one in placed if one.timing.metric == TIME.name]


def _timer(one: Placed) -> Timer:
    timing = one.timing
    calls = timing.calls or 1
    return Timer(
        name=one.variant.get("name", one.symbol),
        kind=timing.kind,
        arch=one.arch,
        calls=timing.calls,
        total=timing.mean * calls if timing.is_usable else None,
        imprecise=timing.is_usable and _rounding(timing) is not None,
        workers={timing.worker: (calls, timing.mean * calls)} if timing.worker else {},
    )


def _series(members: Sequence[Placed], failed: Sequence[Placed]) -> Series:
    entries = _of_curves(members) if all(one.timing.curve for one in members) else _of_points(members)
    warnings = []
    for one in members:
        if one.timing.warning:
            warnings.append(as_note(one.timing.warning))
        elif one.timing.cut:
            warnings.append(_CUT)
    if (entries.column("rounding") > 0).any():
        warnings.append(_ROUNDED)
    first = members[0]
    extra: dict[str, Any] = {"size_name": first.size_name} if first.size_name else {}
    if failed:
        extra["failed"] = [one.params | ({} if one.size is None else {"size": one.size}) for one in failed]
    return Series(
        arch=first.arch,
        variant=first.variant,
        metric=first.timing.metric,
        size_unit=first.size_unit,
        device=first.timing.device,
        entries=entries,
        warnings=tuple(dict.fromkeys(warnings)),
        extra=extra,
    )


def _of_points(members: Sequence[Placed]) -> Entries:
    at_each_point = grouped(members, lambda one: one.point).values()
    entries = [pool_entries([_entry(one) for one in alike]) for alike in at_each_point]
    return Entries.of(sorted(entries, key=lambda entry: (entry.size or 0, *entry.params.values())))


def _of_curves(members: Sequence[Placed]) -> Entries:
    curves = [one.timing.curve for one in members if one.timing.curve]
    sizes, means, roundings = map(np.concatenate, zip(*curves, strict=True))
    lengths = [len(curve.sizes) for curve in curves]
    params = {name: np.repeat([one.params[name] for one in members], lengths) for name in sorted(members[0].params)}
    roundings = np.where(roundings > IMPRECISE * means, roundings, np.nan)
    entries = Entries({"size": sizes, "time": means, "mean": means, "rounding": roundings}, params)
    return entries.take(np.lexsort([*reversed(params.values()), sizes]))


def _rounding(timing: Timing) -> float | None:
    """It is kept only where it matters."""
    matters = timing.recovered or (timing.rounding or 0) > IMPRECISE * timing.mean
    return timing.rounding if matters else None


def _entry(one: Placed) -> Entry:
    timing = one.timing
    fields: dict[str, Any] = {name: value for name, value in timing.facts.items() if 0 <= value < _LARGEST_FACT}
    fields |= {"size": one.size, "params": dict(sorted(one.params.items())), "rounding": _rounding(timing)}
    if timing.raw is not None and len(timing.raw) > 1:
        raw = np.array(timing.raw, dtype=float)
        if raw.min() >= 0 and raw.max() < LONGEST_TIME and 2 * np.count_nonzero(raw) >= len(raw):
            return dataclasses.replace(Entry.from_rounds(raw), **fields)
        # Most of its samples are rounded to zero, so only their mean says anything.
        fields |= {"rounding": timing.mean, "samples": len(raw)}
    stddev = timing.stddev if timing.stddev is not None and 0 <= timing.stddev < LONGEST_TIME else None
    summary: dict[str, Any] = {"time": timing.mean, "mean": timing.mean, "stddev": stddev, "samples": _samples(timing)}
    return Entry(**(summary | fields))


def _samples(timing: Timing) -> int | None:
    if timing.raw:
        return len(timing.raw)
    return timing.calls if 0 < (timing.calls or 0) < _MOST_CALLS else None
