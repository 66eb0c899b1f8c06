"""Putting imported runs into the store: all or none, and each only once."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from perfmodels.importing.earlier import Earlier, Summary
from perfmodels.importing.sources import Source
from perfmodels.model.arch import UNKNOWN
from perfmodels.model.history import Run
from perfmodels.store.folder import Shelf, Store
from perfmodels.store.names import RunName
from perfmodels.store.writer import save_all_or_none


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
            plan._add_shelf(Earlier(store.shelf(symbol, host), own[0].info.revision), own, by_digest, replace)
        if replace:
            plan._add_vanished(runs, shelves)
        return plan

    def _add_shelf(self, earlier: Earlier, runs: list[Run], sources: Mapping[str, Source], replace: bool) -> None:
        ids = {run.info.id for run in runs}
        accounted_for: set[RunName] = set()
        has_new = False
        for run in runs:
            new = Summary.of(run)
            # Not those of the report's other readings that this very import has too.
            same_report = {name for name in earlier.of_report(run) if name.id == run.info.id or name.id not in ids}
            is_known, outdated = _judge(run, new, sources[run.info.extra["digest"]], same_report, earlier, replace)
            if replace:
                outdated |= {name for name in earlier.before_correction(new) if name.id not in ids}
            if same_report or not is_known:
                self.replaced += [(earlier.shelf, name) for name in sorted(outdated - accounted_for)]
            accounted_for |= outdated | same_report
            if is_known:
                self.known.append(run)
                continue
            has_new = True
            self.new.append(run)
            if same_report - outdated:
                self.doubled.append(run)
        if has_new and any(name.id not in ids and name not in accounted_for for name in earlier.names):
            self.joined.add(runs[0].info.symbol)

    def _add_vanished(self, runs: Sequence[Run], shelves: Collection[tuple[str, str]]) -> None:
        """What the files gave before their correction, under symbols that they no longer have."""
        files = {(new.origin, new.folder): new for new in map(Summary.of, runs)}
        seen = {self.store.shelf(*names).path for names in shelves}
        for host in {host for _, host in shelves}:
            for shelf in (shelf for shelf in self.store.shelves(host=host) if shelf.path not in seen):
                earlier = Earlier(shelf, runs[0].info.revision)
                gone = {name for new in files.values() for name in earlier.before_correction(new, same_names=True)}
                self.replaced += [(shelf, name) for name in sorted(gone)]

    def save(self) -> None:
        if self.new or self.replaced:
            save_all_or_none(self.store, self.new, [shelf.path / name.text for shelf, name in self.replaced])
        for shelf, _ in self.replaced:
            shelf.remove_if_empty()


def _judge(
    run: Run, new: Summary, source: Source, same_report: set[RunName], earlier: Earlier, replace: bool
) -> tuple[bool, set[RunName]]:
    """Whether the store has this run's timings already, and which of its files the run makes outdated."""
    outdated = set(earlier.beginnings_of(source, new))
    if not same_report:
        return earlier.has(run, new, exported=source.report.host is not None), outdated
    is_known = False
    for name in same_report:
        old = earlier.run(name)
        if old and Summary.of(old).timings == new.timings:
            is_known = True
        elif name.id == run.info.id or replace or (old and _says_more(run, old)):
            outdated.add(name)
    return is_known, outdated


def _says_more(new: Run, old: Run) -> bool:
    """Whether it only adds the size or the architecture that the earlier import lacked."""
    then, now = _archs_and_sizes(old), _archs_and_sizes(new)

    def is_still_there(arch: str, sizes: tuple[float, ...]) -> bool:
        return any(arch in (UNKNOWN, new_arch) and sizes in ((), new_sizes) for new_arch, new_sizes in now)

    return then != now and all(is_still_there(*series) for series in then)


def _archs_and_sizes(run: Run) -> set[tuple[str, tuple[float, ...]]]:
    return {(series.arch, tuple(series.sizes[series.sizes >= 0].tolist())) for series in run.series}
