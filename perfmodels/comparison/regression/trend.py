"""How a symbol's time has moved over its revisions."""

import math
from dataclasses import dataclass

import numpy as np

from perfmodels.comparison.curves import as_table, comparable, log_times_at, points_of
from perfmodels.comparison.regression.matching import match
from perfmodels.comparison.regression.speeds import at_one_speed
from perfmodels.model.history import History, RunInfo, Series
from perfmodels.store.folder import Shelf
from perfmodels.store.revisions import list_revisions, series_in

MOST_REVISIONS = 30
_FEWEST_SHARED = 3  # points; with fewer in common, each side is interpolated at the other's too


@dataclass(frozen=True)
class Step:
    """One revision."""

    run: RunInfo
    ratios: dict[str, float]
    """By the name of the series: its time then over its time in the history, as a geometric mean over the sizes."""


def trend_of(history: History, shelf: Shelf) -> list[Step]:
    """The newest complete revisions, oldest first."""
    steps = []
    for revision in list_revisions(shelf)[:MOST_REVISIONS][::-1]:
        found = [series for series in series_in(shelf, revision) if series.finished]
        ratios = {history.name_of(new): _ratio(old, new) for old, new in match(found, history.series).pairs}
        if known := {name: ratio for name, ratio in ratios.items() if ratio}:
            steps.append(Step(found[0].runs[-1], known))
    return steps


def _ratio(then: Series, now: Series) -> float | None:
    old, new = comparable(then), comparable(now)
    if old is None or new is None or old.size_unit != new.size_unit or old.axes.keys() != new.axes.keys():
        return None
    corrected = at_one_speed(old, new)
    old, new = corrected.old, corrected.new
    axes = list(new.axes)
    old_points, new_points = set(points_of(old, axes)), set(points_of(new, axes))
    shared = old_points & new_points
    points = as_table(sorted(shared if len(shared) >= _FEWEST_SHARED else old_points | new_points), axes)
    changes = log_times_at(old, axes, points) - log_times_at(new, axes, points)
    return math.exp(np.nanmean(changes)) if np.isfinite(changes).any() else None
