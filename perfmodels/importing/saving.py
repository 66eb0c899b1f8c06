"""Putting imported runs into the store: all or none, and each only once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from perfmodels.importing.runs import SAME_REPORT
from perfmodels.importing.settings import STDIN
from perfmodels.importing.sources import Source, digest_of
from perfmodels.model.arch import UNKNOWN
from perfmodels.model.history import Run, Series
from perfmodels.store.folder import Shelf, Store
from perfmodels.store.names import RunName
from perfmodels.store.revisions import series_at
from perfmodels.store.writer import save_all_or_none

_FEWEST = 3  # entries; fewer may be equal by chance


@dataclass
class ImportPlan:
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
    def of(cls, runs: Sequence[Run], sources: Sequence[Source], store: Store, replace: bool) -> "ImportPlan":
        plan, by_digest = cls(store), {source.digest: source for source in sources}
        shelves: dict[tuple[str, str], list[Run]] = {}
        for run in runs:
            shelves.setdefault((run.info.symbol, run.info.host), []).append(run)
        for (symbol, host), own in shelves.items():
            plan._add_shelf(_Earlier(store.shelf(symbol, host), own[0].info.revision), own, by_digest, replace)
        return plan

    def _add_shelf(self, earlier: "_Earlier", runs: list[Run], sources: Mapping[str, Source], replace: bool) -> None:
        ids = {run.info.id for run in runs}
        accounted_for: set[RunName] = set()
        has_new = False
        for run in runs:
            # Not those of the report's other readings that this very import has too.
            same_report = {
                name: old for name, old in earlier.of_report(run) if name.id == run.info.id or name.id not in ids
            }
            is_known, outdated = _judge(run, sources[run.info.extra["digest"]], same_report, earlier, replace)
            if replace and not (same_report or is_known):
                outdated += [name for name in earlier.before_correction(run, ids) if name not in outdated]
            if same_report or not is_known:
                self.replaced += [(earlier.shelf, name) for name in outdated if name not in accounted_for]
            accounted_for |= {*outdated, *same_report}
            if is_known:
                self.known.append(run)
                continue
            has_new = True
            self.new.append(run)
            if same_report.keys() - set(outdated):
                self.doubled.append(run)
        if has_new and any(name.id not in ids for name in earlier.runs.keys() - accounted_for):
            self.joined.add(runs[0].info.symbol)

    def save(self) -> None:
        """Write the new runs, and only then remove those that they replace."""
        save_all_or_none(self.store, self.new)
        for shelf, name in self.replaced:
            shelf.remove([name])


def _judge(
    run: Run, source: Source, same_report: Mapping[RunName, Run | None], earlier: "_Earlier", replace: bool
) -> tuple[bool, list[RunName]]:
    """Whether the store has this run's timings already, and which of its files the run makes outdated."""
    outdated = earlier.beginnings_of(source, run)
    if not same_report:
        return earlier.has(run, exported=source.report.host is not None), outdated
    is_known = False
    for name, old in same_report.items():
        if old and _timings(old) == _timings(run):
            is_known = True
        elif name.id == run.info.id or replace or (old and _says_more(run, old)):
            outdated.append(name)
    return is_known, outdated


class _Earlier:
    """The runs that a shelf already has in the revision that an import joins. None stands for a damaged one."""

    def __init__(self, shelf: Shelf, revision: str) -> None:
        self.shelf = shelf
        self.runs = {name: next(shelf.readable([name]), None) for name in shelf.names() if name.revision == revision}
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
            old = self.runs[name]
            facts = old.info.extra if old else {}
            end = facts.get("characters")
            has_grown = isinstance(end, int) and source.text[end : end + 1].isspace()
            if has_grown and digest_of(source.text[:end]) == facts.get("digest"):
                found.append(name)
        return found

    def before_correction(self, run: Run, new_ids: set[str]) -> list[RunName]:
        """The earlier import of a file of this name. If several files had that name, none is meant for sure."""
        earlier = {name: self.runs[name] for name in self._by_file.get(_origin(run), []) if name.id not in new_ids}
        files = {old.info.extra.get("digest") for old in earlier.values() if old}
        return list(earlier) if len(files) == 1 and _origin(run)[0] not in (STDIN, "stdin") else []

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
    """Equal for series whose timings agree to the digits that a spreadsheet keeps."""
    columns = (*series.axes.values(), *map(series.entries.column, ("time", "mean", "samples")))
    return series.key, *(np.nan_to_num(column).astype(np.float32).tobytes() for column in columns)


def _timings(run: Run) -> tuple[object, ...]:
    return tuple(map(_points, run.series))


def _says_more(new: Run, old: Run) -> bool:
    """Whether it only adds the size or the architecture that the earlier import lacked."""
    then, now = _archs_and_sizes(old), _archs_and_sizes(new)

    def is_still_there(arch: str, sizes: tuple[float, ...]) -> bool:
        return any(arch in (UNKNOWN, new_arch) and sizes in ((), new_sizes) for new_arch, new_sizes in now)

    return then != now and all(is_still_there(*series) for series in then)


def _archs_and_sizes(run: Run) -> set[tuple[str, tuple[float, ...]]]:
    return {(series.arch, tuple(series.sizes[series.sizes >= 0].tolist())) for series in run.series}
