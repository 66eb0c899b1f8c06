"""Listing a symbol's revisions, and choosing some to remove."""

from collections.abc import Sequence
from dataclasses import dataclass

from perfmodels.measurements.arch import in_order
from perfmodels.measurements.history import Run
from perfmodels.measurements.series import FAILED_EVERYWHERE
from perfmodels.store.folder import RunFolder
from perfmodels.store.revisions import PREVIOUS, Revision, list_revisions, named, no_such_revision, series_at


@dataclass(frozen=True)
class RevisionSummary:
    """A row of `perfmodel runs`."""

    revision: str
    sequence: int
    date: str | None
    labels: list[str]
    commit: str | None
    architectures: list[str]
    runs: int
    samples: int | None
    state: str
    """`current` where some series is read from it; else `superseded`, `interrupted`, `failed` or `unreadable`."""
    finished: bool
    files: list[str]
    time: float | None = None
    size: float | None = None
    """The longest time of its first series, and the size that took it."""


def summarise(run_folder: RunFolder) -> list[RevisionSummary]:
    """A summary of each revision, newest first."""
    current = _in_use(run_folder, None)
    return [_summary(run_folder, revision, revision.id in current) for revision in list_revisions(run_folder)]


def _summary(run_folder: RunFolder, revision: Revision, is_current: bool) -> RevisionSummary:
    runs = list(revision.runs(run_folder))
    measured = [series for run in runs for series in run.series if series.entries]
    timed = [series for series in measured if series.quantity.is_duration]
    counts = [series.samples for series in timed or measured]
    all_counted = bool(counts) and None not in counts
    longest = timed[0].entries[int(timed[0].times.argmax())] if timed else None
    return RevisionSummary(
        time=longest.time if longest else None,
        size=longest.size if longest else None,
        revision=revision.id,
        sequence=revision.names[-1].sequence,
        date=runs[-1].info.date if runs else None,
        labels=list(dict.fromkeys(run.info.label for run in runs if run.info.label)),
        commit=runs[-1].info.commit if runs else None,
        architectures=in_order({series.arch for series in measured}),
        runs=len(revision.names),
        samples=sum(count or 0 for count in counts) if all_counted else None,
        state="current" if is_current else _why_not_current(runs),
        finished=any(run.finished for run in runs),
        files=[str(run_folder.path / name.text) for name in revision.names],
    )


def _why_not_current(runs: list[Run]) -> str:
    if not runs:
        return "unreadable"
    if all(series.extra.get(FAILED_EVERYWHERE) for run in runs for series in run.series):
        return "failed"
    return "superseded" if any(run.finished for run in runs) else "interrupted"


def _in_use(run_folder: RunFolder, wanted: str | None) -> set[str]:
    """The ids of the revisions that loading `wanted` would read."""
    return {run.revision for series in series_at(run_folder, wanted, strict=False) for run in series.runs}


def to_remove(
    run_folder: RunFolder, symbol: str, wanted: Sequence[str] = (), keep: int | None = None
) -> list[Revision]:
    """The revisions with the `wanted` ids or labels, or those beyond the newest `keep`, or else all."""
    if wanted:
        return select(run_folder, symbol, wanted)
    if keep is not None:
        return beyond_newest(run_folder, keep)
    return list_revisions(run_folder)


def remove(run_folder: RunFolder, revisions: Sequence[Revision]) -> None:
    """Delete these revisions' files for good."""
    run_folder.remove([name for revision in revisions for name in revision.names])


def select(run_folder: RunFolder, symbol: str, wanted: Sequence[str]) -> list[Revision]:
    """The revisions with these ids or labels; `previous` stands for those that loading it would read."""
    revisions = list_revisions(run_folder)
    ids: set[str] = set()
    for name in wanted:
        if name == PREVIOUS:
            # A revision may be the previous of one architecture and still the current of another.
            found = _in_use(run_folder, PREVIOUS) - _in_use(run_folder, None)
        else:
            found = {revision.id for revision in named(revisions, name)}
        if not found:
            raise no_such_revision(symbol, name)
        ids |= found
    return [revision for revision in revisions if revision.id in ids]


def beyond_newest(run_folder: RunFolder, keep: int) -> list[Revision]:
    """All but the newest `keep` revisions. One that is still current for some series, or unreadable, stays too."""
    current = _in_use(run_folder, None)
    old = [revision for revision in list_revisions(run_folder)[keep:] if revision.id not in current]
    return [revision for revision in old if _is_readable(run_folder, revision)]


def _is_readable(run_folder: RunFolder, revision: Revision) -> bool:
    run_ids = {name.id for name in revision.names}
    return len(list(revision.runs(run_folder))) == len(run_ids)
