"""Putting imported runs into the store: all or none, and each only once."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from perfmodels.importing.earlier import Earlier, ImportedRun
from perfmodels.importing.sources import Source
from perfmodels.measurements.arch import UNKNOWN
from perfmodels.measurements.history import Run
from perfmodels.store.folder import RunFolder, Store
from perfmodels.store.names import RunName
from perfmodels.store.writer import save_all_or_none


@dataclass
class ImportPlan:
    """What saving would do. Working it out writes nothing."""

    store: Store
    new: list[Run] = field(default_factory=list)
    known: list[Run] = field(default_factory=list)
    replaced: list[tuple[RunFolder, RunName]] = field(default_factory=list)
    doubled: list[Run] = field(default_factory=list)
    """New, though the store has the same report under another size or architecture."""
    joined: set[str] = field(default_factory=set)
    """The symbols whose revision already has other runs."""

    @classmethod
    def of(cls, runs: Sequence[Run], sources: Sequence[Source], store: Store, replace: bool) -> "ImportPlan":
        plan, by_digest = cls(store), {source.digest: source for source in sources}
        run_folders: dict[tuple[str, str], list[Run]] = {}
        for run in runs:
            run_folders.setdefault((run.info.symbol, run.info.host), []).append(run)
        for (symbol, host), own in run_folders.items():
            plan._add_run_folder(Earlier(store.run_folder(symbol, host), own[0].info.revision), own, by_digest, replace)
        if replace:
            plan._add_vanished(runs, run_folders)
        return plan

    def _add_run_folder(self, earlier: Earlier, runs: list[Run], sources: Mapping[str, Source], replace: bool) -> None:
        ids = {run.info.id for run in runs}
        accounted_for: set[RunName] = set()
        has_new = False
        for run in runs:
            new = ImportedRun.of(run)
            # Not those of the report's other readings that this very import has too.
            same_report = {name for name in earlier.of_report(run) if name.id == run.info.id or name.id not in ids}
            is_known, outdated = _judge(run, new, sources[run.info.extra["digest"]], same_report, earlier, replace)
            if replace:
                outdated |= {name for name in earlier.before_correction(new) if name.id not in ids}
            if same_report or not is_known:
                self.replaced += [(earlier.run_folder, name) for name in sorted(outdated - accounted_for)]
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

    def _add_vanished(self, runs: Sequence[Run], run_folders: Collection[tuple[str, str]]) -> None:
        """What the files gave before their correction, under symbols that they no longer have."""
        files = {(new.origin, new.folder): new for new in map(ImportedRun.of, runs)}
        seen = {self.store.run_folder(*names).path for names in run_folders}
        for host in {host for _, host in run_folders}:
            for run_folder in (
                run_folder for run_folder in self.store.run_folders(host=host) if run_folder.path not in seen
            ):
                earlier = Earlier(run_folder, runs[0].info.revision)
                gone = {name for new in files.values() for name in earlier.before_correction(new, same_names=True)}
                self.replaced += [(run_folder, name) for name in sorted(gone)]

    def save(self) -> None:
        if self.new or self.replaced:
            save_all_or_none(self.store, self.new, [run_folder.path / name.text for run_folder, name in self.replaced])
        for run_folder, _ in self.replaced:
            run_folder.remove_if_empty()


def _judge(
    run: Run, new: ImportedRun, source: Source, same_report: set[RunName], earlier: Earlier, replace: bool
) -> tuple[bool, set[RunName]]:
    """Whether the store has this run's timings already, and which of its files the run makes outdated."""
    outdated = set(earlier.beginnings_of(source, new))
    if not same_report:
        return earlier.has(run, new, exported=source.report.host is not None), outdated
    is_known = False
    for name in same_report:
        old = earlier.run(name)
        if old and ImportedRun.of(old).timings == new.timings:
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
