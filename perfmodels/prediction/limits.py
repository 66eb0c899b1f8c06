"""--within for several limits at once, such as a time and a memory: the answer that meets them all."""

import dataclasses
import math
from collections.abc import Mapping, Sequence

from perfmodels.common.text import quoted
from perfmodels.errors import DataError
from perfmodels.model.history import History
from perfmodels.prediction.analysis import Analysis, Invalid, analyse_beside
from perfmodels.prediction.at_point import by_axis
from perfmodels.prediction.results import Point, Reach
from perfmodels.prediction.within import prediction_at, reach_of


def compare_within(
    history: History, analyses: Sequence[Analysis], limits: Mapping[str, float], fixed: Point, level: float, which: str
) -> list[Reach]:
    """How far each series gets within the `limits`, which are by metric. The one that gets farthest is marked."""
    rivals = [_reach(history, analysis, limits, by_axis(analysis, fixed), level, which) for analysis in analyses]
    best = max(rivals, key=_merit)
    return [dataclasses.replace(rival, fastest=_merit(best) > 0 and rival is best) for rival in rivals]


def _merit(reach: Reach) -> float:
    """Where the time falls with the size, the best is the one that needs the least."""
    return 1 / reach.smallest if reach.smallest else _upper_end(reach)


def _upper_end(reach: Reach) -> float:
    return math.inf if reach.unlimited else reach.largest or 0


def _reach(
    history: History, analysis: Analysis, limits: Mapping[str, float], fixed: Point, level: float, which: str
) -> Reach:
    reaches = {}
    for metric, amount in limits.items():
        own = _analysis_of(history, analysis, metric)
        reaches[metric] = reach_of(own, amount, fixed, level, which if own is analysis else "best")
    upper = min(reaches, key=lambda metric: _upper_end(reaches[metric]))
    lower = max(reaches, key=lambda metric: reaches[metric].smallest or 0)
    smallest, largest = reaches[lower].smallest, reaches[upper].largest
    binding = lower if smallest and _upper_end(reaches[upper]) >= smallest else upper
    if smallest and _upper_end(reaches[upper]) < smallest:
        smallest = largest = None  # each limit can be met, but not both
    safes = [reach.safe for reach in reaches.values() if bool(reach.smallest) == bool(smallest)]
    safe = (
        None if None in safes or not (smallest or largest or reaches[upper].unlimited) else _strictest(safes, smallest)
    )
    axis = reaches[binding].axis
    there = prediction_at(analysis, fixed, axis, smallest or largest, level, which)
    unlimited = reaches[upper].unlimited
    return Reach(
        **vars(there), axis=axis, largest=largest, safe=safe, unlimited=unlimited, smallest=smallest, limit=binding
    )


def _strictest(safes: Sequence[int | None], smallest: int | None) -> int:
    known = [safe for safe in safes if safe]
    return max(known) if smallest else min(known)


def _analysis_of(history: History, analysis: Analysis, metric: str) -> Analysis:
    found = analyse_beside(history, analysis, metric)
    if found is None:
        raise DataError(
            f"--within limits the {metric}, and {quoted(history.symbol)} has none on {analysis.name}: this model "
            f"gives {analysis.series.metric}. Calibrate it with --metric {metric}, or give sizes instead."
        )
    if found is not analysis and isinstance(found.model, Invalid):
        raise DataError(f"The {metric} of {analysis.name} has no model. {found.model.reason}")
    return found
