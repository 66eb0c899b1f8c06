"""What `--resume` still has to measure, and which revision that completes."""

import dataclasses
import itertools
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from perfmodels.calibration.definition import Point
from perfmodels.calibration.plan.job import Job
from perfmodels.calibration.plan.planning import Options, Plan
from perfmodels.calibration.run.sampling import ROUNDS
from perfmodels.common.notes import Note
from perfmodels.common.text import counted
from perfmodels.model.entries import Entry
from perfmodels.model.history import Series, SeriesKey
from perfmodels.store.folder import Shelf, Store
from perfmodels.store.names import RunName, digest
from perfmodels.store.revisions import difference, list_revisions, named, series_in

_RECENT = 3  # revisions of each shelf in which a campaign is looked for


@dataclass(frozen=True)
class Campaign:
    """One calibration command, with all that it set out to measure."""

    revision: str
    symbols: Sequence[str]
    hosts: str
    """From `host_marks`."""

    def record(self, options: Options) -> dict[str, object]:
        """For a run's settings. A command that adds to earlier ones makes nothing old, and so leaves none."""
        return {} if options.resume or options.append else {"symbols": list(self.symbols), "hosts": self.hosts}

    def covers(self, symbol: str, host: str) -> bool:
        return symbol in self.symbols and host_marks([host]) in self.hosts.split()


def host_marks(hosts: Collection[str]) -> str:
    """Short enough for every run file of a thousand nodes to hold."""
    return " ".join(sorted(digest(host, 6) for host in hosts))


def campaigns_in(store: Store, symbols: Collection[str], hosts: Collection[str], label: str | None) -> list[Campaign]:
    """The latest that set out to measure any of these, newest first.

    Without them, last month's timings would pass for those that a node died before taking. Such a node has no file
    that says so, but the other hosts of its symbols do, or its other symbols.
    """
    shelves = [shelf for symbol in symbols for shelf in store.shelves(symbol)]
    shelves += [shelf for host in hosts for shelf in store.shelves(host=host)]
    firsts: dict[str, tuple[RunName, Shelf]] = {}
    for shelf in {shelf.path: shelf for shelf in shelves}.values():
        revisions = list_revisions(shelf)
        for revision in (named(revisions, label) if label else revisions)[:_RECENT]:
            first = min(revision.names, key=lambda name: name.stamp)
            if revision.id not in firsts or first.stamp < firsts[revision.id][0].stamp:
                firsts[revision.id] = first, shelf
    found, open_pairs = [], {(symbol, host_marks([host])) for symbol in symbols for host in hosts}
    for name, shelf in sorted(firsts.values(), key=lambda item: item[0].stamp, reverse=True):
        for run in shelf.readable([name] if open_pairs else []):
            planned, marks = run.info.settings.get("symbols"), run.info.settings.get("hosts")
            if isinstance(planned, list) and isinstance(marks, str):
                covered = open_pairs & set(itertools.product(map(str, planned), marks.split()))
                found += [Campaign(run.info.revision, planned, marks)] * bool(covered)
                open_pairs -= covered
    return found


def revision_due(campaigns: Sequence[Campaign], symbol: str, host: str) -> str | None:
    return next((campaign.revision for campaign in campaigns if campaign.covers(symbol, host)), None)


def resumed(plan: Plan, store: Store, host: str, label: str | None) -> Plan:
    """On one machine."""
    campaigns = campaigns_in(store, {job.traits.symbol for job in plan.jobs}, [host], label)
    return what_is_left(plan, store, host, label, campaigns)


def what_is_left(plan: Plan, store: Store, host: str, label: str | None, campaigns: Sequence[Campaign]) -> Plan:
    jobs, complete = [], 0
    known: dict[str, dict[SeriesKey, Series]] = {}
    for job in plan.jobs:
        symbol = job.traits.symbol
        revision = revision_due(campaigns, symbol, host)
        if symbol not in known:
            known[symbol] = newest_series(store.shelf(symbol, host), label, revision)
        old = known[symbol].get(job.series.key)
        if old is None or difference(old, job.series, label):
            jobs.append(dataclasses.replace(job, revision=None if old else revision))
        elif (points := _missing(job, old)) == ():
            complete += 1
        else:
            jobs.append(dataclasses.replace(job, points=points, revision=old.runs[-1].revision))
    note = f"Resuming: {counted(complete, 'series is', 'series are')} complete, and {len(jobs):,} to be measured."
    return Plan(jobs, [*plan.notes, Note("resuming", note)])


def newest_series(shelf: Shelf, label: str | None, since: str | None) -> dict[SeriesKey, Series]:
    """Each series at its newest revision, interrupted or not, and none from before the revision `since`."""
    revisions = list_revisions(shelf)
    if since is not None:
        revisions = revisions[: next((i + 1 for i, revision in enumerate(revisions) if revision.id == since), 0)]
    found: dict[SeriesKey, Series] = {}
    for revision in named(revisions, label) if label else revisions:
        for series in series_in(shelf, revision):
            found.setdefault(series.key, series)
    return found


def _missing(job: Job, old: Series) -> tuple[Point, ...] | None:
    """None where the sizes had not been chosen yet."""
    planned = [
        Point(int(p["size"]) if "size" in p else None, tuple((k, v) for k, v in p.items() if k != "size"))
        for p in old.planned
    ]
    # An interrupted series counts as complete after any finished run, so that run must see to all that it lacks.
    asked = (job.points or planned) if old.finished else dict.fromkeys([*(job.points or ()), *planned])
    if not (wanted := list(asked)):
        return () if old.finished else None
    done = {(entry.size, frozenset(entry.params.items())) for entry in old.entries if old.finished or _enough(entry)}
    left = tuple(point for point in wanted if (point.size, frozenset(point.params)) not in done)
    # Some run has to come to its end, for the series to count as complete.
    return left if left or old.finished else tuple(wanted[:1])


def _enough(entry: Entry) -> bool:
    raw = entry.raw
    return raw is not None and len(set(zip(raw["process"].tolist(), raw["round"].tolist(), strict=True))) >= ROUNDS
