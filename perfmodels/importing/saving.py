"""Putting imported runs into the store: all or none, and each only once."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from perfmodels.importing.placing import UNKNOWN
from perfmodels.importing.runs import SAME_REPORT
from perfmodels.importing.sources import Source, digest_of
from perfmodels.model.history import Run, Series
from perfmodels.store.folder import Shelf, Store
from perfmodels.store.names import RunName
from perfmodels.store.revisions import sequence_for, series_at

_FEWEST = 3  # entries; fewer may be equal by chance


@dataclass
class Delivery:
    """What saving would do. Working it out writes nothing."""

    store: Store
    new: list[Run] = field(default_factory=list)
    known: list[Run] = field(default_factory=list)
    replaced: list[tuple[Shelf, RunName]] = field(default_factory=list)
    doubled: list[Run] = field(default_factory=list)
    """New, though the store has the same report under another size or architecture."""
    joined: set[str] = field(default_factory=set)
    """The symbols whose revision already has other runs."""

    @classmethod
    def of(cls, runs: Sequence[Run], sources: Sequence[Source], store: Store, replace: bool) -> "Delivery":
        delivery, by_digest = cls(store), {source.digest: source for source in sources}
        shelves: dict[tuple[str, str], list[Run]] = {}
        for run in runs:
            shelves.setdefault((run.info.symbol, run.info.host), []).append(run)
        for (symbol, host), own in shelves.items():
            delivery._sort(_Earlier(store.shelf(symbol, host), own[0].info.revision), own, by_digest, replace)
        return delivery

    def _sort(self, earlier: "_Earlier", runs: list[Run], sources: Mapping[str, Source], replace: bool) -> None:
        ids, related, before = {run.info.id for run in runs}, set(), len(self.new)
        for run in runs:
            source, same = sources[run.info.extra["digest"]], False
            others = [(name, old) for name, old in earlier.of_report(run) if name.id not in ids - {run.info.id}]
            stale = earlier.beginnings_of(source, run)
            for name, old in others:
                if old and _timings(old) == _timings(run):
                    same = True
                elif name.id == run.info.id or replace or (old and _says_more(run, old)):
                    stale.append(name)
            same = same or (not others and earlier.has(run, exported=source.report.host is not None))
            self.replaced += [
                (earlier.shelf, name) for name in stale if name not in related and not (same and not others)
            ]
            self.doubled += [run] * (not same and any(name not in stale for name, _ in others))
            related |= {*stale, *(name for name, _ in others)}
            sequence = sequence_for(earlier.names, run.info.revision)
            (self.known if same else self.new).append(Run(dataclasses.replace(run.info, sequence=sequence), run.series))
        if len(self.new) > before and any(name.id not in ids for name in earlier.runs.keys() - related):
            self.joined.add(runs[0].info.symbol)

    def save(self) -> None:
        written: list[Path] = []
        try:
            for run in self.new:
                written.append(self.store.save(run))
        except BaseException:
            for path in written:
                path.unlink(missing_ok=True)
            raise
        for shelf, name in self.replaced:
            shelf.remove([name])


class _Earlier:
    """The runs that a shelf already has in the revision that an import joins. None stands for a damaged one."""

    def __init__(self, shelf: Shelf, revision: str) -> None:
        self.shelf, self.names = shelf, shelf.names()
        self.runs = {name: next(shelf.readable([name]), None) for name in self.names if name.revision == revision}
        self._by_report: dict[str, list[RunName]] = {}
        self._by_file: dict[tuple[object, str], list[RunName]] = {}
        for name, run in self.runs.items():
            self._by_report.setdefault(name.id[:SAME_REPORT], []).append(name)
            if run:
                self._by_file.setdefault(_origin(run), []).append(name)
        self._timings = {_timings(run) for run in self.runs.values() if run}

    def of_report(self, run: Run) -> list[tuple[RunName, Run | None]]:
        return [(name, self.runs[name]) for name in self._by_report.get(run.info.id[:SAME_REPORT], [])]

    def beginnings_of(self, source: Source, run: Run) -> list[RunName]:
        """The imports of this file from before more lines were added to it."""
        found = []
        for name in self._by_file.get(_origin(run), []):
            facts = old.info.extra if (old := self.runs[name]) else {}
            if isinstance(end := facts.get("characters"), int) and source.text[end : end + 1].isspace():
                found += [name] * (digest_of(source.text[:end]) == facts.get("digest"))
        return found

    def has(self, run: Run, exported: bool) -> bool:
        """Whether it is the same timings in other words: saved anew by a spreadsheet, or exported from this store."""
        if exported:
            current = {_points(series) for series in series_at(self.shelf, strict=False)}
            return all(_points(series) in current for series in run.series)
        return sum(len(series.entries) for series in run.series) >= _FEWEST and _timings(run) in self._timings


def _origin(run: Run) -> tuple[object, str]:
    """The file's name, and how it was read."""
    return str(run.info.extra.get("file")).partition(", report ")[0], run.info.id[SAME_REPORT:]


def _points(series: Series) -> tuple[object, ...]:
    columns = (*series.axes.values(), *map(series.entries.column, ("time", "mean", "samples")))
    return series.key, *(np.nan_to_num(column).astype(np.float32).tobytes() for column in columns)


def _timings(run: Run) -> tuple[object, ...]:
    return tuple(map(_points, run.series))


def _says_more(new: Run, old: Run) -> bool:
    """Whether it only adds the size or the architecture that the earlier import lacked."""
    then, now = ({(s.arch, *s.sizes[s.sizes >= 0].tolist()) for s in run.series} for run in (old, new))
    return then != now and all(any(a[0] in (UNKNOWN, b[0]) and a[1:] in ((), b[1:]) for b in now) for a in then)
