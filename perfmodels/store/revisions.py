"""Which runs make up a history, and which revision a new run belongs to."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from perfmodels.common.notes import Note, note_from
from perfmodels.common.text import quoted
from perfmodels.common.units import format_size
from perfmodels.errors import DataError, NewerFormatError, NotFoundError
from perfmodels.model.history import Run, Series, SeriesKey, series_order
from perfmodels.store.folder import Shelf
from perfmodels.store.names import RunName, contents_of, digest, id_from
from perfmodels.store.pooling import pool

PREVIOUS = "previous"


@dataclass(frozen=True)
class Revision:
    """The files of one revision, oldest first."""

    id: str
    names: list[RunName]

    def runs(self, shelf: Shelf, refuse_newer: bool = False) -> Iterator[Run]:
        """Of two files with one id the newer counts: both are one import, or one program's saves."""
        for name in {name.id: name for name in self.names}.values():
            try:
                yield shelf.read(name)
            except DataError as error:
                if refuse_newer and isinstance(error, NewerFormatError):
                    raise
                shelf.warn(note_from(error))


def list_revisions(shelf: Shelf) -> list[Revision]:
    """Newest first. No file is opened."""
    groups: dict[str, list[RunName]] = {}
    for name in shelf.names():
        groups.setdefault(name.revision, []).append(name)
    return [Revision(revision, names[::-1]) for revision, names in groups.items()]


def named(revisions: list[Revision], wanted: str) -> list[Revision]:
    """The revision with this id, or else all with this label."""
    label = digest(wanted)
    return [r for r in revisions if r.id == wanted] or [r for r in revisions if any(n.label == label for n in r.names)]


def series_at(shelf: Shelf, wanted: str | None = None, strict: bool = True) -> tuple[Series, ...]:
    """Each series at its newest revision, at the one before (`previous`), or at the newest with an id or label.

    If `strict`, a file in a newer format is an error where it might hold what was asked for; else only a warning.
    """
    revisions = list_revisions(shelf)
    if wanted not in (None, PREVIOUS):
        revisions = named(revisions, str(wanted))
    chosen = []
    for lineage in _lineages(shelf, revisions, needed=strict * (2 if wanted == PREVIOUS else 1)):
        # An interrupted revision never displaces a complete one.
        ranked = [series for series in lineage if series.finished] or lineage
        if wanted == PREVIOUS:
            chosen += ranked[1:2]
        else:
            chosen.append(_with_notes(ranked[0], lineage, ranked[1:2]))
    return tuple(sorted(chosen, key=series_order))


def _lineages(shelf: Shelf, revisions: list[Revision], needed: int) -> list[list[Series]]:
    """For each series its revisions, newest first, down to the second complete one.

    A file's name tells whether it holds the same series as one already read, so older ones stay unopened.
    """
    lineages: dict[SeriesKey, list[Series]] = {}
    complete: dict[SeriesKey, list[int]] = {}
    keys_of: dict[str, list[SeriesKey]] = {}

    def settled(revision: Revision, depth: int) -> bool:
        # A revision that was added to comes early, though the series that it had before may be older than this one.
        top = revision.names[-1].sequence
        return all(
            name.contents in keys_of
            and all(sum(other >= top for other in complete.get(key, ())) >= depth for key in keys_of[name.contents])
            for name in revision.names
        )

    for revision in revisions:
        if settled(revision, 2):
            continue
        # Falling back from a newer format to older timings would pass them off as current.
        runs = list(revision.runs(shelf, refuse_newer=needed > 0 and not settled(revision, needed)))
        keys_of |= {contents_of(run): [series.key for series in run.series] for run in runs}
        for pooled in series_in(shelf, revision, runs):
            lineages.setdefault(pooled.key, []).append(pooled)
            complete.setdefault(pooled.key, []).extend([_age(pooled)] * pooled.finished)
    return [sorted(lineage, key=_age, reverse=True) for lineage in lineages.values()]


def _age(series: Series) -> int:
    return max(run.sequence for run in series.runs)


def series_in(shelf: Shelf, revision: Revision, runs: Sequence[Run] | None = None) -> list[Series]:
    """The series of one revision, each pooled over its runs."""
    parts: dict[SeriesKey, list[Series]] = {}
    for run in revision.runs(shelf) if runs is None else runs:
        for series in run.series:
            if series.entries:
                parts.setdefault(series.key, []).append(series)
    found = []
    for group in parts.values():
        try:
            found.append(pool(group))
        except DataError as error:
            shelf.warn(note_from(error).about(f"Revision {revision.id} in {shelf.path} was skipped.", " "))
    return found


def _with_notes(series: Series, lineage: list[Series], before: list[Series]) -> Series:
    notes = []
    if not series.finished:
        notes.append("The calibration was interrupted: this is what it had measured.")
    if series is not lineage[0]:
        newer = lineage[0].runs[-1].revision
        notes.append(f"The newer revision {newer} was interrupted and is not used. See it with --revision {newer}.")
    for old in before:
        # Sizes that are chosen automatically vary by a step or two from run to run.
        slack = 4 if series.runs[-1].settings.get("sizes") == "auto" else 1
        hidden = [
            f"{'sizes' if axis == 'size' else axis} {format_size(np.nanmin(then))} to {format_size(np.nanmax(then))}"
            for axis, then in old.axes.items()
            if (now := series.axes.get(axis)) is not None
            and (np.nanmin(then) < np.nanmin(now) / slack or np.nanmax(then) / slack > np.nanmax(now))
        ]
        if hidden:
            notes.append(
                f"This revision is narrower than the one that it hides, which has {', '.join(hidden)}. "
                f"See that with --revision {old.runs[-1].revision}; --append adds sizes instead."
            )
    return dataclasses.replace(series, notes=tuple(notes), outdated=series is not lineage[0])


def no_such_revision(symbol: str, wanted: str) -> NotFoundError:
    which = (
        "revision before the current one" if wanted == PREVIOUS else f"revision with the id or label {quoted(wanted)}"
    )
    return NotFoundError(f"{quoted(symbol)} has no {which}. 'perfmodel runs' lists its revisions.")


def check_label(label: object) -> None:
    if label is not None and not (isinstance(label, str) and label):
        raise DataError(f"The label is {label!r}; it must be text, and not empty.")
    if label == PREVIOUS:
        raise DataError("The label 'previous' is taken: it means the revision before the current. Choose another.")


def sequence_for(names: Sequence[RunName], revision: str) -> int:
    """For a run that joins or starts this revision, which becomes the newest. `names` are the shelf's."""
    return names[0].sequence + (names[0].revision != revision) if names else 1


def assign(
    shelf: Shelf, series: Sequence[Series], run_id: str, append: bool, label: str | None = None
) -> list[tuple[str, int]]:
    """The revision and sequence number that each new series belongs to."""
    names = shelf.names()
    fresh = (run_id, sequence_for(names, run_id))
    current = {old.key: old for old in series_at(shelf)} if append else {}
    assigned = []
    for new in series:
        old = current.get(new.key)
        if old and (unlike := difference(old, new, label)):
            shelf.warn(Note("not-appended", f"{new.arch} {unlike}, so it starts a new revision instead of appending."))
            old = None
        if old:
            assigned.append((old.runs[-1].revision, old.runs[-1].sequence))
        else:
            # With nothing to append to, processes that start at once must still agree, or one would hide the others.
            first = append and new.key not in current
            assigned.append((id_from(["append", label, new.key]), fresh[1]) if first else fresh)
    return assigned


def difference(old: Series, new: Series, label: str | None) -> str | None:
    """Why the two must not be pooled, if they must not."""
    labels = {run.label for run in old.runs if run.label}
    if any(old.device.get(fact) != new.device.get(fact) for fact in ("name", "uuid")):
        return "is not the device that it was"
    if old.entries.params.keys() != new.entries.params.keys():
        return "has other parameters than it had"
    return f"has the label {quoted(min(labels))} so far" if label and labels and label not in labels else None
