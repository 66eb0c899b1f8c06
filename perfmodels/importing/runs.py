"""One run for each symbol of each report."""

import dataclasses
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from perfmodels.importing.cells import IMPRECISE
from perfmodels.importing.placing import Placed
from perfmodels.importing.settings import Settings
from perfmodels.importing.sources import Source, usable
from perfmodels.model.entries import Entries, Entry
from perfmodels.model.history import Run, RunInfo, Series, SeriesKey, series_order
from perfmodels.model.profile import Timer, stored_profile
from perfmodels.store.names import id_from
from perfmodels.store.pooling import pool_entries

SAME_REPORT = 8  # the letters of a run's id that depend on the report alone
ROUNDED = "Some times are imprecise, as the file gave too few digits; the column 'rounding' says by how much."
CUT = "The tool cut this name short, so in another file it may stand for another timer."
_MOST_COUNTER_COPIES = 20_000


def runs_of(source: Source, placed: Sequence[Placed], settings: Settings, host: str) -> list[Run]:
    """`placed` are those of this source. Its revision is settled when it is saved."""
    report = source.report
    by_symbol: dict[str, list[Placed]] = {}
    for one in placed:
        if usable(one.timing):
            by_symbol.setdefault(one.symbol, []).append(one)
    reading = [source.size, source.axes, settings.arch, settings.size_unit, settings.size_log2]
    # The same report, read in the same way, always gets the same id: that is what keeps it from counting twice.
    run_id = id_from([source.digest, source.number], SAME_REPORT) + id_from(reading, 4)
    date = datetime.now(UTC).isoformat(timespec="microseconds")
    runs = []
    for index, (symbol, own) in enumerate(by_symbol.items()):
        extra: dict[str, Any] = {
            "file": source.title.replace(source.file, Path(source.file).name),
            "layout": report.layout,
            "digest": source.digest,
            "characters": len(source.text),
        }
        if skipped := len(report.skipped):
            extra["skipped"] = skipped
        if report.program:
            untimed = [one for one in placed if not usable(one.timing)] if index == 0 else []
            extra["profile"] = stored_profile(report.program, timers([*own, *untimed]), len(by_symbol))
        counted = index == 0 or len(report.counters) * len(by_symbol) <= _MOST_COUNTER_COPIES
        info = RunInfo(
            symbol=symbol,
            host=host,
            id=run_id,
            revision=id_from(["import", settings.label]),
            sequence=0,
            date=date,
            source="import",
            label=settings.label,
            versions=report.versions,
            machine=report.machine,
            counters=report.counters if counted else {},
            extra=extra,
        )
        runs.append(
            Run(info, tuple(sorted((dataclasses.replace(s, runs=(info,)) for s in _series(own)), key=series_order)))
        )
    return runs


def timers(placed: Iterable[Placed]) -> list[Timer]:
    return [
        Timer(
            name=one.variant.get("name", one.symbol),
            kind=timing.kind,
            arch=one.arch,
            calls=timing.calls,
            total=timing.mean * (timing.calls or 1) if usable(timing) else None,
            imprecise=usable(timing) and _rounding(one) is not None,
            workers={timing.worker: (timing.calls or 1, timing.mean * (timing.calls or 1))} if timing.worker else {},
        )
        for one in placed
        for timing in [one.timing]
    ]


def _series(placed: Sequence[Placed]) -> Iterable[Series]:
    groups: dict[SeriesKey, list[Placed]] = {}
    for one in placed:
        groups.setdefault(one.key, []).append(one)
    for key, members in groups.items():
        points: dict[tuple[object, ...], list[Entry]] = {}
        for one in members:
            points.setdefault(one.point, []).append(_entry(one))
        entries = sorted(
            map(pool_entries, points.values()), key=lambda entry: (entry.size or 0, *entry.params.values())
        )
        warnings = [one.timing.warning or (CUT if one.timing.cut else None) for one in members]
        warnings += [ROUNDED] * any(entry.rounding for entry in entries)
        yield Series(
            arch=key.arch,
            variant=members[0].variant,
            metric=key.metric,
            size_unit=key.size_unit,
            device=members[0].timing.device,
            entries=Entries.of(entries),
            warnings=tuple(dict.fromkeys(filter(None, warnings))),
        )


def _rounding(one: Placed) -> float | None:
    timing = one.timing
    return timing.rounding if timing.recovered or (timing.rounding or 0) > IMPRECISE * timing.mean else None


def _entry(one: Placed) -> Entry:
    timing = one.timing
    facts: dict[str, Any] = {name: value for name, value in timing.facts.items() if 0 <= value < 1e100}
    facts |= {"size": one.size, "params": dict(sorted(one.params.items())), "rounding": _rounding(one)}
    if timing.raw is not None and len(timing.raw) > 1:
        raw = np.array(timing.raw, dtype=float)
        if raw.min() >= 0 and raw.max() < 1e30 and np.median(raw) > 0:
            rounds = np.arange(len(raw)) * min(len(raw), 2**16) // len(raw)
            return dataclasses.replace(Entry.from_samples(raw, np.zeros(len(raw), int), rounds), **facts)
        # Most of its samples are rounded to zero, so only their mean says anything.
        facts |= {"rounding": timing.mean, "samples": len(raw)}
    stddev = timing.stddev if timing.stddev is not None and 0 <= timing.stddev < 1e30 else None
    calls = len(timing.raw) if timing.raw else timing.calls if 0 < (timing.calls or 0) < 2**63 else None
    return Entry(**{"time": timing.mean, "mean": timing.mean, "stddev": stddev, "samples": calls, **facts})
