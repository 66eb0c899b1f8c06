"""Listing a symbol's revisions, and choosing some to remove."""

from dataclasses import dataclass

from perfmodels.model import architectures
from perfmodels.store.folder import Shelf
from perfmodels.store.revisions import PREVIOUS, Revision, list_revisions, named, no_such_revision, series_at


@dataclass(frozen=True)
class RevisionSummary:
    revision: str
    sequence: int
    date: str | None
    labels: list[str]
    commit: str | None
    architectures: list[str]
    runs: int
    samples: int | None
    state: str
    """`current` where some series is read from it; else `superseded`, `interrupted` or `unreadable`."""
    finished: bool
    files: list[str]


def summarise(shelf: Shelf) -> list[RevisionSummary]:
    """Newest first."""
    current = _in_use(shelf, None)
    summaries = []
    for revision in list_revisions(shelf):
        runs = list(revision.runs(shelf))
        series = [series for run in runs for series in run.series if series.entries]
        counts = [s.samples for s in series]
        finished = any(run.finished for run in runs)
        past = "unreadable" if not runs else "superseded" if finished else "interrupted"
        summaries.append(
            RevisionSummary(
                revision=revision.id,
                sequence=revision.names[-1].sequence,
                date=runs[-1].info.date if runs else None,
                labels=list(dict.fromkeys(run.info.label for run in runs if run.info.label)),
                commit=runs[-1].info.commit if runs else None,
                architectures=sorted({s.arch for s in series}, key=architectures.order),
                runs=len(revision.names),
                samples=None if None in counts or not counts else sum(count or 0 for count in counts),
                state="current" if revision.id in current else past,
                finished=finished,
                files=[str(shelf.path / name.text) for name in revision.names],
            )
        )
    return summaries


def _in_use(shelf: Shelf, wanted: str | None) -> set[str]:
    return {run.revision for series in series_at(shelf, wanted, strict=False) for run in series.runs}


def select(shelf: Shelf, symbol: str, wanted: list[str]) -> list[Revision]:
    """The revisions with these ids or labels; `previous` stands for those that loading it would read."""
    revisions = list_revisions(shelf)
    ids: set[str] = set()
    for name in wanted:
        # A revision may be the previous of one architecture and still the current of another.
        found = (
            _in_use(shelf, name) - _in_use(shelf, None) if name == PREVIOUS else {r.id for r in named(revisions, name)}
        )
        if not found:
            raise no_such_revision(symbol, name)
        ids |= found
    return [revision for revision in revisions if revision.id in ids]


def beyond_newest(shelf: Shelf, keep: int) -> list[Revision]:
    """All but the newest `keep` revisions. One that is still current for some series, or unreadable, stays too."""
    current = _in_use(shelf, None)
    old = [revision for revision in list_revisions(shelf)[keep:] if revision.id not in current]
    return [revision for revision in old if len(list(revision.runs(shelf))) == len({n.id for n in revision.names})]
