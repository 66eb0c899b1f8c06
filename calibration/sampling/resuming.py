"""What `--resume` still has to measure, and which revision that completes."""

import dataclasses
import itertools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from perfmodels.calibration.definition import Point
from perfmodels.calibration.plan.job import Job
from perfmodels.calibration.plan.options import Options
from perfmodels.calibration.plan.planning import Plan
from perfmodels.calibration.sampling.loop import FEWEST_ROUNDS
from perfmodels.common.notes import Note
from perfmodels.common.text import counted
from perfmodels.measurements.entries import Entry
from perfmodels.measurements.series import RunInfo, Series, SeriesKey
from perfmodels.store.folder import RunFolder, Store
from perfmodels.store.names import RunName, digest
from perfmodels.store.revisions import Revision, difference, list_revisions, named, series_in

_RECENT_REVISIONS = 3  # of each run folder, in which a campaign is looked for; each costs reading a file
_HOST_DIGITS = 6  # few enough for every run file of a thousand nodes to list them all


@dataclass(frozen=True)
class Campaign:
    """One calibration command, with all that it set out to measure."""

    revision: str
    symbols: Sequence[str]
    hosts: str
    """From `host_digests`."""

    def as_settings(self, options: Options) -> dict[str, object]:
        """What its runs record of it. A command that adds to earlier ones makes nothing old, and so records nothing."""
        if options.resume or options.append:
            return {}
        return {"symbols": list(self.symbols), "hosts": self.hosts}

    @classmethod
    def recorded_in(cls, run: RunInfo) -> "Campaign | None":
        """The campaign that a run's settings describe, if they do."""
        symbols, hosts = run.settings.get("symbols"), run.settings.get("hosts")
        if isinstance(symbols, list) and isinstance(hosts, str):
            return cls(run.revision, [str(symbol) for symbol in symbols], hosts)
        return None

    def covers(self, symbol: str, host: str) -> bool:
        """Whether it set out to measure this symbol on this host."""
        return symbol in self.symbols and host_digests([host]) in self.hosts.split()


def host_digests(hosts: Collection[str]) -> str:
    """A short digest of each host's name, with spaces between."""
    return " ".join(sorted(digest(host, _HOST_DIGITS) for host in hosts))


def campaigns_in(store: Store, symbols: Collection[str], hosts: Collection[str], label: str | None) -> list[Campaign]:
    """The latest campaigns that set out to measure any of these symbols on any of these hosts, newest first.

    Without them, last month's timings would pass for those that a node died before taking. Such a node has no file
    that says so, but the other hosts of its symbols do, or its other symbols.
    """
    run_folders = [run_folder for symbol in symbols for run_folder in store.run_folders(symbol)]
    run_folders += [run_folder for host in hosts for run_folder in store.run_folders(host=host)]
    uncovered = {(symbol, host_digests([host])) for symbol in symbols for host in hosts}
    campaigns = []
    for name, run_folder in _first_runs_of_recent_revisions(run_folders, label):
        if not uncovered:
            break
        run = next(run_folder.readable([name]), None)
        campaign = Campaign.recorded_in(run.info) if run else None
        if campaign is None:
            continue
        if covered := uncovered.intersection(itertools.product(campaign.symbols, campaign.hosts.split())):
            campaigns.append(campaign)
            uncovered -= covered
    return campaigns


def _first_runs_of_recent_revisions(
    run_folders: Sequence[RunFolder], label: str | None
) -> list[tuple[RunName, RunFolder]]:
    """The file that began each revision, newest first. Later files only add to it, and record no campaign."""
    firsts: dict[str, tuple[RunName, RunFolder]] = {}
    for run_folder in {run_folder.path: run_folder for run_folder in run_folders}.values():
        for revision in _with_label(list_revisions(run_folder), label)[:_RECENT_REVISIONS]:
            first = min(revision.names, key=lambda name: name.stamp)
            if revision.id not in firsts or first.stamp < firsts[revision.id][0].stamp:
                firsts[revision.id] = first, run_folder
    return sorted(firsts.values(), key=lambda found: found[0].stamp, reverse=True)


def _with_label(revisions: list[Revision], label: str | None) -> list[Revision]:
    return named(revisions, label) if label else revisions


def revision_due(campaigns: Sequence[Campaign], symbol: str, host: str) -> str | None:
    """The revision of the newest campaign that set out to measure this symbol on this host."""
    return next((campaign.revision for campaign in campaigns if campaign.covers(symbol, host)), None)


def newest_series(run_folder: RunFolder, label: str | None, since: str | None) -> dict[SeriesKey, Series]:
    """Each series at its newest revision, interrupted or not. Of those that `since` set out to measure, none older."""
    revisions = list_revisions(run_folder)
    older: set[str] = set()
    planned: set[SeriesKey] = set()
    if since is not None:
        newest_first = [revision.id for revision in revisions]
        if since not in newest_first:
            return {}
        position = newest_first.index(since)
        planned = {series.key for run in revisions[position].runs(run_folder) for series in run.series}
        older = set(newest_first[position + 1 :])
    found: dict[SeriesKey, Series] = {}
    for revision in _with_label(revisions, label):
        for series in series_in(run_folder, revision):
            if series.key not in planned or revision.id not in older:
                found.setdefault(series.key, series)
    return found


def what_is_left(plan: Plan, store: Store, host: str, label: str | None, campaigns: Sequence[Campaign]) -> Plan:
    """The plan without the points that are stored, and with the revision that each remaining job completes."""
    jobs = []
    stored: dict[str, dict[SeriesKey, Series]] = {}
    for job in plan.jobs:
        symbol = job.traits.symbol
        revision = revision_due(campaigns, symbol, host)
        if symbol not in stored:
            stored[symbol] = newest_series(store.run_folder(symbol, host), label, revision)
        old = stored[symbol].get(job.series.key)
        if old is None:
            jobs.append(dataclasses.replace(job, revision=revision))
        elif difference(old, job.series, label):
            jobs.append(job)  # the two must not be pooled, so it starts a revision
        elif rest := _rest_of(job, old):
            jobs.append(rest)
    complete = len(plan.jobs) - len(jobs)
    finding = f"Resuming: {counted(complete, 'series is', 'series are')} complete, and {len(jobs):,} to be measured."
    return Plan(jobs, [*plan.notes, Note("resuming", finding, complete=complete, left=len(jobs))])


def _rest_of(job: Job, old: Series) -> Job | None:
    """The job that completes a stored series, or None if that lacks nothing."""
    wanted = _wanted_points(job, old)
    done = {(entry.size, frozenset(entry.params.items())) for entry in old.entries if old.finished or _enough(entry)}
    missing = [point for point in wanted if (point.size, frozenset(point.params)) not in done]
    if old.finished and not missing:
        return None
    # For the series to count as complete, some run has to come to its end, so one point is measured in any case.
    # There are no points at all if it was interrupted during the search for sizes, which then starts again.
    points = tuple(missing or wanted[:1]) or None
    picks_points = job.picks_points and len(missing) > 1
    return dataclasses.replace(job, points=points, picks_points=picks_points, revision=old.runs[-1].revision)


def _wanted_points(job: Job, old: Series) -> list[Point]:
    planned = [_point(stored) for stored in old.planned]
    if job.picks_points:
        return planned if old.finished else list(job.points or ())
    if old.finished:
        return list(job.points or planned)
    # An interrupted series counts as complete after any finished run, so that run must see to all that it lacks.
    return list(dict.fromkeys([*(job.points or ()), *planned]))


def _point(stored: Mapping[str, float]) -> Point:
    params = tuple((name, value) for name, value in stored.items() if name != "size")
    return Point(int(stored["size"]) if "size" in stored else None, params)


def _enough(entry: Entry) -> bool:
    """Whether an entry of an interrupted series has as many rounds as a finished one would have at least."""
    raw = entry.raw
    if raw is None:
        return False
    rounds = set(zip(raw["process"].tolist(), raw["round"].tolist(), strict=True))
    return len(rounds) >= FEWEST_ROUNDS
