"""How series become stored runs: their id, revision, commit and counters, and saving them along the way.

Calibrations, the network suite, the recorder and imports all write through a `RunWriter`:

    writer = RunWriter.for_calibration(store, host)
    draft = writer.draft("gemm")
    draft.put(series)  # again whenever it has grown
    draft.save()
"""

import dataclasses
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple, Self

from perfmodels.common.notes import Note
from perfmodels.errors import PerfModelError
from perfmodels.measurements.history import History, Run
from perfmodels.measurements.series import FAILED_EVERYWHERE, RunInfo, Series, SeriesKey, series_order
from perfmodels.store.commits import git_commit
from perfmodels.store.folder import Store, UnwritableStoreError
from perfmodels.store.names import id_from, new_id
from perfmodels.store.revisions import difference, sequence_for, series_at

Counters = Mapping[str, Mapping[str, Any]]


class _Revision(NamedTuple):
    id: str
    sequence: int


@dataclass(kw_only=True)
class RunWriter:
    """Writes the runs of one command or program on one host. Make one with a `for_...` method."""

    store: Store | None
    """Without one, runs are built and never saved."""
    host: str
    id: str
    revision: str
    """The revision of each series that does not join another."""
    source: str
    label: str | None = None
    commit: str | None = None
    append: bool = False
    """Whether a series joins the current revision of its like, where the two may be pooled."""
    saved: dict[Path, None] = field(default_factory=dict)
    """The files that it has written, in order."""

    @classmethod
    def for_calibration(
        cls,
        store: Store | None,
        host: str,
        *,
        label: str | None = None,
        append: bool = False,
        revision: str | None = None,
    ) -> Self:
        """A calibration starts a revision. The ranks of a cluster name the `revision` that they share."""
        run_id = new_id()
        return cls(
            store=store,
            host=host,
            id=run_id,
            revision=revision or run_id,
            source="calibration",
            label=label,
            append=append,
        )

    @classmethod
    def for_recording(cls, store: Store, host: str, run_id: str, *, label: str | None, commit: str | None) -> Self:
        """The recordings of one label and commit pool. A program passes the commit that it had when it started."""
        revision = id_from(["recording", label, commit])
        return cls(store=store, host=host, id=run_id, revision=revision, source="recording", label=label, commit=commit)

    @classmethod
    def for_import(cls, host: str, run_id: str, *, label: str | None) -> Self:
        """The imports of one label pool. Those of their runs that are new go to `save_all_or_none`."""
        revision = revision_of_imports(label)
        return cls(store=None, host=host, id=run_id, revision=revision, source="import", label=label)

    def draft(self, symbol: str, code: Path = Path()) -> "Draft":
        """Begin a symbol's run. A calibration takes its commit from `code`, the folder of the kernel's source."""
        commit = self.commit or (git_commit(code) if self.source == "calibration" else None)
        return Draft(self, symbol, commit)

    @property
    def rescued(self) -> bool:
        """Whether something had to be saved outside the store."""
        return self.store is not None and not all(path.is_relative_to(self.store.path) for path in self.saved)

    def write(self, run: Run, replacing: Path | None) -> Path:
        """Save a run, and delete the file of its last save if the name has changed, as a further series does."""
        assert self.store is not None
        try:
            path = self.store.save(run)
        except UnwritableStoreError as error:
            if self.source != "calibration":
                raise  # the recorder tries again at its next save
            path = self._rescue(run, self.store, error)
        if replacing is not None and replacing != path and replacing.parent == path.parent:
            replacing.unlink(missing_ok=True)
            del self.saved[replacing]
        self.saved[path] = None
        return path

    def _rescue(self, run: Run, store: Store, error: UnwritableStoreError) -> Path:
        """These timings exist nowhere else, so they go to a store in the temporary folder."""
        try:
            spare = Store(Path(tempfile.gettempdir()) / f"perfmodels-rescued-{self.id}")
            path = spare.save(run)
        except (PerfModelError, OSError):
            raise error from None
        finding = f"{error.cause} The timings are saved in {spare.path}; copy what it holds into the store."
        store.warn(Note("rescued", finding, folder=str(spare.path)))
        return path


class Draft:
    """One symbol's series while they are measured. They make one run, unless they join different revisions.

    Set `machine`, `settings`, `versions`, `extra` and `counters` at any time; each save stores them as they are then.
    """

    def __init__(self, writer: RunWriter, symbol: str, commit: str | None) -> None:
        self.writer = writer
        self.symbol = symbol
        self.commit = commit
        self.date = datetime.now(UTC).isoformat(timespec="microseconds")
        self.machine: Mapping[str, Any] = {}
        self.settings: Mapping[str, Any] = {}
        self.versions: dict[str, str] = {}
        self.extra: Mapping[str, Any] = {}
        self.counters: Callable[[], Counters] = dict
        """Gives the counters so far."""
        self.series: dict[SeriesKey, Series] = {}
        """As last given to `put`."""
        self._revisions: dict[SeriesKey, _Revision] = {}
        self._unsaved: set[_Revision] = set()
        self._files: dict[_Revision, Path] = {}

    def put(self, *series: Series, joining: Mapping[SeriesKey, str] | None = None) -> None:
        """Add series, or replace those with the same keys. A series gets its revision when it is first put.

        Args:
            series: They may be empty as yet. An unfinished one marks the run as interrupted.
            joining: The revisions of those that complete an earlier calibration.
        """
        new = [one for one in series if one.key not in self._revisions]
        if new:
            self._revisions |= self._assign_revisions(new, joining or {})
        for one in series:
            self.series[one.key] = one
            self._unsaved.add(self._revisions[one.key])

    def revision_of(self, series: Series) -> str:
        """That of a series which has been put."""
        return self._revisions[series.key].id

    def runs(self) -> list[Run]:
        """The runs as they would be saved."""
        return [self._run(revision) for revision in dict.fromkeys(self._revisions.values())]

    def save(self) -> None:
        """Write each run that has changed and has samples, over its earlier file."""
        if self.writer.store is None:
            return
        for revision in sorted(self._unsaved):
            run = self._run(revision)
            if any(series.entries for series in run.series) or self._outdates_others(run):
                self._files[revision] = self.writer.write(run, replacing=self._files.get(revision))
            self._unsaved.remove(revision)

    def _outdates_others(self, run: Run) -> bool:
        """A kernel that fails everywhere leaves a run all the same, or its older timings would pass for current."""
        store = self.writer.store
        failed = any(series.extra.get(FAILED_EVERYWHERE) for series in run.series)
        return failed and store is not None and store.run_folder(self.symbol, self.writer.host).has_runs()

    def history(self) -> History | None:
        """The series that have samples, as they will be loaded: pooled with those that they joined, and with notes."""
        writer = self.writer
        measured = {series.key: series for run in self.runs() for series in run.series if series.entries}
        if not measured:
            return None
        if writer.store is not None:
            for stored in series_at(writer.store.run_folder(self.symbol, writer.host), strict=False):
                if stored.key in measured and any(run.id == writer.id for run in stored.runs):
                    measured[stored.key] = stored
        return History(self.symbol, writer.host, tuple(sorted(measured.values(), key=series_order))).of_metric()

    def _run(self, revision: _Revision) -> Run:
        writer = self.writer
        info = RunInfo(
            symbol=self.symbol,
            host=writer.host,
            id=writer.id,
            revision=revision.id,
            sequence=revision.sequence,
            date=self.date,
            source=writer.source,
            label=writer.label,
            commit=self.commit,
            versions=dict(self.versions),
            machine=self.machine,
            settings=self.settings,
            counters=self.counters(),
            extra=self.extra,
        )
        members = [series for key, series in self.series.items() if self._revisions[key] == revision]
        return Run(info, tuple(dataclasses.replace(series, runs=(info,)) for series in members))

    def _assign_revisions(self, new: Sequence[Series], joining: Mapping[SeriesKey, str]) -> dict[SeriesKey, _Revision]:
        writer = self.writer
        if writer.store is None:
            return {series.key: _Revision(writer.revision, 1) for series in new}
        run_folder = writer.store.run_folder(self.symbol, writer.host)
        names = run_folder.names()
        current = {series.key: series for series in series_at(run_folder)} if writer.append else {}
        # A revision that it has already keeps its number, whatever was saved meanwhile.
        known = {revision.id: revision for revision in self._revisions.values()}

        def newest(revision: str) -> _Revision:
            return known.get(revision) or _Revision(revision, sequence_for(names, revision))

        def revision_of(series: Series) -> _Revision:
            if series.key in joining:
                return newest(joining[series.key])
            if not writer.append:
                return newest(writer.revision)
            if series.key not in current:
                # With nothing to append to, processes that start at once must agree, or one would hide the others.
                return _Revision(id_from(["append", writer.label, series.key]), newest(writer.revision).sequence)
            old = current[series.key]
            if unlike := difference(old, series, writer.label):
                finding = f"{series.arch} {unlike}, so it starts a new revision instead of appending."
                run_folder.warn(Note("not-appended", finding, arch=series.arch))
                return newest(writer.revision)
            return _Revision(old.runs[-1].revision, old.runs[-1].sequence)

        return {series.key: revision_of(series) for series in new}


def revision_of_imports(label: str | None) -> str:
    return id_from(["import", label])


def save_all_or_none(store: Store, runs: Iterable[Run], replaced: Iterable[Path] = ()) -> None:
    """Save finished runs in place of the files `replaced`, and make the revision of each the newest."""
    sequences: dict[tuple[str, str, str], int] = {}

    def numbered(run: Run) -> Run:
        info = run.info
        place = (info.symbol, info.host, info.revision)
        if place not in sequences:
            sequences[place] = sequence_for(store.run_folder(info.symbol, info.host).newest(), info.revision)
        return Run(dataclasses.replace(info, sequence=sequences[place]), run.series)

    store.change(map(numbered, runs), replaced)
