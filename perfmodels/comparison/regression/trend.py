"""How a symbol's time has moved over its revisions, and at which it changed."""

import dataclasses
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from perfmodels.catalog.selection import Selection
from perfmodels.common.notes import ignore
from perfmodels.comparison.curves import as_table, log_times_at, points_of, repeated
from perfmodels.comparison.regression.change_points import change_points, gradual_rise
from perfmodels.comparison.regression.matching import match
from perfmodels.comparison.regression.speeds import at_one_speed
from perfmodels.errors import NotFoundError
from perfmodels.measurements.history import History
from perfmodels.measurements.metrics import metric_named
from perfmodels.measurements.noise import standard_errors
from perfmodels.measurements.series import RunInfo, Series
from perfmodels.store.folder import RunFolder
from perfmodels.store.revisions import list_revisions, series_at, series_in

_FEWEST_SHARED = 3  # points; with fewer in common, each side is interpolated at the other's too
_ERRORS_AT_95 = 2

_MACHINE_SWING = math.log(2)  # a shared machine can run this much slower for dozens of revisions
RECENT = 100  # revisions


@dataclass(frozen=True, kw_only=True)
class TrendPoint:
    """One revision. Its `ratio` is its time over the first revision's, as a geometric mean over the sizes."""

    revision: str
    commit: str | None
    label: str | None
    date: str
    ratio: float
    low: float | None
    high: float | None
    """The 95% interval, by the noise of this revision's own timings. It is None if they have no spread."""
    commit_title: str | None = None
    commit_date: str | None = None

    @property
    def title(self) -> str:
        return self.label or (self.commit[:7] if self.commit else self.revision)


@dataclass(frozen=True, kw_only=True)
class TrendChange:
    """The first revision at a new level. `change` is a fraction of the level before: 0.2 is 20% slower."""

    revision: str
    commit: str | None
    label: str | None
    change: float
    confirmed: bool
    """Whether a later revision is at that level too, and the step is more than a machine's own swings can give."""


@dataclass(frozen=True, kw_only=True)
class Trend:
    """One series over its complete revisions, the oldest first."""

    symbol: str
    host: str
    name: str
    metric: str
    points: tuple[TrendPoint, ...]
    changes: tuple[TrendChange, ...]
    gradual: float | None = None
    """The whole change as a fraction, if it came steadily and in no step."""


class Trends(NamedTuple):
    trends: Sequence[Trend]


class _Ratio(NamedTuple):
    run: RunInfo
    log_ratio: float
    error: float


def trends(symbols: Sequence[str] = (), selection: Selection | None = None) -> Trends:
    """Follow each series over its revisions, and find those at which it changed.

    Args:
        symbols: By default all that this host has.
        selection: The store, and which of its timings. By default the usual store.

    Returns:
        A result whose `trends` each have `points` and `changes`, as in the JSON of `perfmodel-trend`.

    Raises:
        NotFoundError: There are no revisions of them.

    Example:
        >>> import perfmodels, perfmodels.sample_models
        >>> found = perfmodels.trends(["sort"], perfmodels.Selection(str(perfmodels.sample_models.PATH)))
        >>> found.trends[0].points[0].ratio
        1.0
    """
    selection = selection or Selection()
    catalog = selection.catalog
    held = [(symbol, selection.host) for symbol in symbols] or catalog.local_contents(selection.host)
    found: list[Trend] = []
    for symbol, host in held:
        try:
            run_folder = catalog.run_folder(symbol, host)
            history = dataclasses.replace(selection, host=host).load(symbol)
        except NotFoundError:
            if symbols:
                raise
            continue
        found += trends_of(history, run_folder)
    if not found:
        raise NotFoundError(f"There are no such revisions in {catalog.store.path}. Make some with perfmodel-calibrate.")
    return Trends(found)


def recent_trend(symbol: str, run_folder: RunFolder) -> Trend | None:
    """That of the first series, over as many revisions as a screen can show."""
    quiet = RunFolder(run_folder.path, ignore)
    history = History(symbol, "", series_at(quiet, strict=False)).of_metric()
    return next(iter(trends_of(dataclasses.replace(history, series=history.series[:1]), quiet, RECENT)), None)


def trends_of(history: History, run_folder: RunFolder, most: int | None = None) -> list[Trend]:
    """For each series, over all its revisions or the newest `most`."""
    ratios: dict[str, list[_Ratio]] = {}
    for revision in list_revisions(run_folder)[:most][::-1]:
        found = [series for series in series_in(run_folder, revision) if series.finished]
        for old, new in match(found, history.series).pairs:
            if ratio := _ratio(old, new):
                ratios.setdefault(history.name_of(new), []).append(ratio)
    return [_trend(history, name, ratios[name]) for name in map(history.name_of, history.series) if name in ratios]


def _by_commit(ratios: Sequence[_Ratio]) -> list[_Ratio]:
    """Each joins the last revision of its commit, since `--commits` may fill in a history after its end was timed."""
    last = {ratio.run.commit or ratio.run.revision: place for place, ratio in enumerate(ratios)}
    joined = sorted(ratios, key=lambda ratio: last[ratio.run.commit or ratio.run.revision])
    # Those whose ancestry is known take each other's places in that order.
    depths = {one.run.commit: depth for one in ratios if (depth := _commit_fact(one.run, "depth", int))}
    by_ancestry = iter(
        sorted((one for one in joined if one.run.commit in depths), key=lambda one: depths[one.run.commit])
    )
    return [next(by_ancestry) if one.run.commit in depths else one for one in joined]


def _commit_fact(run: RunInfo, name: str, kind: type) -> Any:
    facts = run.extra.get("commit")
    return facts[name] if isinstance(facts, dict) and isinstance(facts.get(name), kind) else None


def _trend(history: History, name: str, ratios: Sequence[_Ratio]) -> Trend:
    ratios = _by_commit(ratios)
    logs = np.array([ratio.log_ratio for ratio in ratios]) - ratios[0].log_ratio
    points = []
    for (run, _, error), log in zip(ratios, logs.tolist(), strict=True):
        low, high = (None if math.isnan(error) else math.exp(log + sign * _ERRORS_AT_95 * error) for sign in (-1, 1))
        names = {"revision": run.revision, "commit": run.commit, "label": run.label}
        names |= {f"commit_{name}": _commit_fact(run, name, str) for name in ("title", "date")}
        points.append(TrendPoint(**names, date=run.date, ratio=math.exp(log), low=low, high=high))  # type: ignore[arg-type]
    starts = change_points(logs)
    rise = gradual_rise(logs, starts)
    starts = starts if rise is None else []
    metric = history.series[0].metric
    swing = _MACHINE_SWING if metric_named(metric).is_duration else 0.0
    levels = [float(np.median(part)) for part in np.split(logs, starts)]
    changes = [
        TrendChange(
            revision=points[start].revision,
            commit=points[start].commit,
            label=points[start].label,
            change=math.expm1(after - before),
            confirmed=start < len(points) - 1 and abs(after - before) > swing,
        )
        for start, (before, after) in zip(starts, itertools.pairwise(levels), strict=True)
    ]
    return Trend(
        symbol=history.symbol,
        host=history.host,
        name=name,
        metric=metric,
        points=tuple(points),
        changes=tuple(changes),
        gradual=rise and math.expm1(rise),
    )


def _ratio(then: Series, now: Series) -> _Ratio | None:
    """Over the current revision, which most others overlap in their sizes."""
    old, new = repeated(then), repeated(now)
    if old is None or new is None or old.size_unit != new.size_unit or old.axes.keys() != new.axes.keys():
        return None
    corrected = at_one_speed(old, new)
    old, new = corrected.old, corrected.new
    axes = list(new.axes)
    old_points, new_points = set(points_of(old, axes)), set(points_of(new, axes))
    shared = old_points & new_points
    points = as_table(sorted(shared if len(shared) >= _FEWEST_SHARED else old_points | new_points), axes)
    changes = log_times_at(old, axes, points) - log_times_at(new, axes, points)
    if not np.isfinite(changes).any():
        return None
    errors = standard_errors(old.entries) / old.times
    # The sizes of one run share its luck, so their errors do not average out.
    error = float(np.nanmedian(errors)) if np.isfinite(errors).any() else math.nan
    return _Ratio(then.runs[-1], float(np.nanmean(changes)), min(math.sqrt(error**2 + corrected.drift), 10))
