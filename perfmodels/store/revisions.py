"""Which of a symbol's runs make up its history at a revision."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from perfmodels.common.notes import Note, note_from
from perfmodels.common.text import quoted
from perfmodels.common.units import format_size
from perfmodels.errors import DataError, NewerFormatError, NotFoundError
from perfmodels.measurements.history import Run
from perfmodels.measurements.series import FAILED_EVERYWHERE, Series, SeriesKey, series_order
from perfmodels.store.folder import RunFolder
from perfmodels.store.names import RunName, contents_of, digest
from perfmodels.store.pooling import pool

PREVIOUS = "previous"

_CURRENT_AND_PREVIOUS = 2  # the complete revisions of each series that loading reads
# Sizes that are chosen automatically vary by a step or two from run to run. A range within this factor is no narrower.
_AUTOMATIC_SIZES_VARY = 4


@dataclass(frozen=True)
class Revision:
    """The files of one revision, oldest first."""

    id: str
    names: list[RunName]

    def runs(self, run_folder: RunFolder, refuse_newer: bool = False) -> Iterator[Run]:
        """Its runs that can be read. With `refuse_newer`, one in a newer format is an error, not a warning.

        Of two files with one id the newer counts: both are one import, or one program's saves.
        """
        for name in {name.id: name for name in self.names}.values():
            try:
                yield run_folder.read(name)
            except DataError as error:
                if refuse_newer and isinstance(error, NewerFormatError):
                    raise
                run_folder.warn(note_from(error))


def list_revisions(run_folder: RunFolder) -> list[Revision]:
    """The revisions on a run folder, newest first. No file is opened."""
    groups: dict[str, list[RunName]] = {}
    for name in run_folder.names():
        groups.setdefault(name.revision, []).append(name)
    return [Revision(revision, names[::-1]) for revision, names in groups.items()]


def named(revisions: list[Revision], wanted: str) -> list[Revision]:
    """The revision with this id, or else all with this label."""
    if with_id := [revision for revision in revisions if revision.id == wanted]:
        return with_id
    label = digest(wanted)
    return [revision for revision in revisions if any(name.label == label for name in revision.names)]


def series_at(run_folder: RunFolder, wanted: str | None = None, strict: bool = True) -> tuple[Series, ...]:
    """Each series at its newest revision, at the one before (`previous`), or at the newest with an id or label.

    If `strict`, a file in a newer format is an error where it might hold what was asked for; else only a warning.
    """
    revisions = list_revisions(run_folder)
    if wanted not in (None, PREVIOUS):
        revisions = named(revisions, str(wanted))
    depth = 2 if wanted == PREVIOUS else 1
    chosen = []
    for lineage in _read_lineages(run_folder, revisions, strict_depth=depth if strict else 0):
        # An interrupted revision never displaces a complete one.
        measured = [series for series in lineage if series.entries]
        if not measured:
            continue
        current, *older = [series for series in measured if series.finished] or measured
        previous = older[0] if older else None
        if wanted != PREVIOUS:
            chosen.append(_with_notes(current, newest=lineage[0], previous=previous))
        elif previous is not None:
            chosen.append(previous)
    return tuple(sorted(chosen, key=series_order))


class _Lineages:
    """The revisions of each series that have been read so far."""

    def __init__(self) -> None:
        self.by_key: dict[SeriesKey, list[Series]] = {}
        self._keys_by_contents: dict[str, list[SeriesKey]] = {}

    def add(self, runs: Sequence[Run], pooled: Sequence[Series]) -> None:
        for run in runs:
            self._keys_by_contents[contents_of(run)] = [series.key for series in run.series]
            for series in run.series:
                if series.extra.get(FAILED_EVERYWHERE) and series.key not in self.by_key:
                    self.by_key[series.key] = [dataclasses.replace(series, finished=False)]
        for series in pooled:
            self.by_key.setdefault(series.key, []).append(series)

    def hide(self, revision: Revision, depth: int) -> bool:
        """Whether every series of this unread revision has `depth` complete ones that are at least as new.

        A file's name tells whether it holds the same series as one that was read, so the file can stay unopened.
        """
        # A revision that was added to comes early, though the series that it had before may be older than this one.
        sequence = revision.names[-1].sequence
        for contents in {name.contents for name in revision.names}:
            if contents not in self._keys_by_contents:
                return False
            if any(self._complete_since(key, sequence) < depth for key in self._keys_by_contents[contents]):
                return False
        return True

    def _complete_since(self, key: SeriesKey, sequence: int) -> int:
        return sum(series.finished and _sequence_of(series) >= sequence for series in self.by_key.get(key, ()))


def _read_lineages(run_folder: RunFolder, revisions: list[Revision], strict_depth: int) -> list[list[Series]]:
    """For each series its revisions, newest first, down to the second complete one.

    A file in a newer format is an error if it may be among a series' newest `strict_depth`, since falling back on
    older timings would pass them off as current.
    """
    lineages = _Lineages()
    for revision in revisions:
        if lineages.hide(revision, _CURRENT_AND_PREVIOUS):
            continue
        may_be_wanted = strict_depth > 0 and not lineages.hide(revision, strict_depth)
        runs = list(revision.runs(run_folder, refuse_newer=may_be_wanted))
        lineages.add(runs, series_in(run_folder, revision, runs))
    return [sorted(lineage, key=_sequence_of, reverse=True) for lineage in lineages.by_key.values()]


def _sequence_of(series: Series) -> int:
    return max(run.sequence for run in series.runs)


def series_in(run_folder: RunFolder, revision: Revision, runs: Iterable[Run] | None = None) -> list[Series]:
    """The series of one revision, each pooled over its runs. Pass the `runs` if they have been read already."""
    if runs is None:
        runs = revision.runs(run_folder)
    parts: dict[SeriesKey, list[Series]] = {}
    for run in runs:
        for series in run.series:
            if series.entries:
                parts.setdefault(series.key, []).append(series)
    found = []
    for group in parts.values():
        try:
            found.append(pool(group))
        except DataError as error:
            run_folder.warn(note_from(error).about(f"Revision {revision.id} in {run_folder.path} was skipped.", " "))
    return found


def _with_notes(series: Series, newest: Series, previous: Series | None) -> Series:
    """The series, with what there is to say of its revision beside the others."""
    notes = []
    if not series.finished:
        notes.append(Note("interrupted", "The calibration was interrupted: this is what it had measured."))
    if not newest.entries:
        finding = f"A newer calibration, {newest.runs[-1].revision}, failed at every size, so these are older timings."
        notes.append(Note("newer-failed", finding, "Calibrate again.", revision=newest.runs[-1].revision))
    elif series is not newest:
        newer = newest.runs[-1].revision
        note = Note(
            "newer-interrupted",
            f"The newer revision {newer} was interrupted and is not used.",
            f"See it with --revision {newer}.",
            python_advice=f"See it with revision={newer!r}.",
            revision=newer,
        )
        notes.append(note)
    if previous is not None and (hidden := _wider_ranges(previous, series)):
        older = previous.runs[-1].revision
        note = Note(
            "narrower-revision",
            f"This revision is narrower than the one that it hides, which has {', '.join(hidden)}.",
            f"See that with --revision {older}; --append adds sizes instead.",
            python_advice=f"See that with revision={older!r}; append=True adds sizes instead.",
            revision=older,
        )
        notes.append(note)
    return dataclasses.replace(series, notes=tuple(notes), outdated=series is not newest)


def _wider_ranges(old: Series, new: Series) -> list[str]:
    """In words, the ranges of the old series' axes that reach beyond the new one's."""
    slack = _AUTOMATIC_SIZES_VARY if new.runs[-1].settings.get("sizes") == "auto" else 1
    ranges = []
    for axis, old_values in old.axes.items():
        if axis not in new.axes:
            continue
        low, high = np.nanmin(old_values), np.nanmax(old_values)
        if low < np.nanmin(new.axes[axis]) / slack or high / slack > np.nanmax(new.axes[axis]):
            name = "sizes" if axis == "size" else axis
            ranges.append(f"{name} {format_size(low)} to {format_size(high)}")
    return ranges


def no_such_revision(symbol: str, wanted: str) -> NotFoundError:
    if wanted == PREVIOUS:
        which = "revision before the current one"
    else:
        which = f"revision with the id or label {quoted(wanted)}"
    return NotFoundError(f"{quoted(symbol)} has no {which}. 'perfmodel runs' lists its revisions.")


def check_label(label: object) -> None:
    if label is not None and not (isinstance(label, str) and label):
        raise DataError(f"The label is {label!r}; it must be text, and not empty.")
    if label == PREVIOUS:
        raise DataError("The label 'previous' is taken: it means the revision before the current. Choose another.")


def sequence_for(names: Sequence[RunName], revision: str) -> int:
    """The sequence number that makes a run's revision the newest. `names` are the run folder's, newest first."""
    if not names:
        return 1
    newest = names[0]
    return newest.sequence if newest.revision == revision else newest.sequence + 1


def difference(old: Series, new: Series, label: str | None) -> str | None:
    """Why the two must not be pooled, if they must not."""
    labels = {run.label for run in old.runs if run.label}
    if any(old.device.get(fact) != new.device.get(fact) for fact in ("name", "uuid")):
        return "is not the device that it was"
    if old.entries.params.keys() != new.entries.params.keys():
        return "has other parameters than it had"
    if label and labels and label not in labels:
        return f"has the label {quoted(min(labels))} so far"
    return None
