"""The reverse of a prediction: the largest size that fits a time."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from perfmodels.common.text import listed, quoted
from perfmodels.common.units import LARGEST_SIZE
from perfmodels.errors import DataError
from perfmodels.fitting import Model
from perfmodels.fitting.inverse import smallest_within
from perfmodels.measurements.history import History
from perfmodels.prediction.analysis import Analysis, Invalid, analyse_beside
from perfmodels.prediction.at_point import by_axis, identity, predict_at, size_in
from perfmodels.prediction.results import Point, Prediction, Reach
from perfmodels.prediction.scaling import falling_axis

_MODEL_ROUNDING = 1e-4  # a size that misses a limit by less is exact but for the model's own digits
_FLOAT_ROUNDING = 1e-12
_TRIED_IN_A_DIP = 32
_SIZES_SEARCHED = 4000  # on a falling formula, which has no inverse of its own


class _Limit(NamedTuple):
    """How large an axis may be: None if no value fits, and infinity if all do."""

    axis: str
    largest: float | None
    safe: float | None
    """The same for the upper end of the interval."""


def reach_of(analysis: Analysis, time: float, fixed: Point, level: float, which: str) -> Reach:
    """How far one series gets within an amount of its own metric."""
    plain = _plain_reach(dataclasses.replace(analysis, adjustments=()), time, fixed, level, which)
    return _adjusted_reach(analysis, plain, time, fixed, level, which) if analysis.adjustments else plain


def _adjusted_reach(analysis: Analysis, plain: Reach, time: float, fixed: Point, level: float, which: str) -> Reach:
    """An adjusted prediction has no inverse, so the whole values are searched by bisection."""

    def at(value: int) -> Prediction:
        return predict_at(analysis, {**fixed, plain.axis: value}, level, which)

    def boundary(field: str) -> int | None:
        """The value that fits and lies next to one that does not. It starts from the end at which the time is least."""
        fits, fails = (plain.largest or LARGEST_SIZE, 0) if plain.smallest else (1, LARGEST_SIZE + 1)
        if plain.smallest and plain.largest:  # the curve turns upwards again
            tried = np.geomspace(plain.smallest, plain.largest, _TRIED_IN_A_DIP).round().astype(int).tolist()
            fits = min(tried, key=lambda value: at(value).time or 0)
        if (getattr(at(fits), field) or math.inf) > time:
            return None
        while abs(fails - fits) > 1:
            low, high = sorted((fits, fails))
            middle = min(max(math.isqrt(low * high), low + 1), high - 1)
            fits, fails = (middle, fails) if getattr(at(middle), field) <= time else (fits, middle)
        return fits

    found = boundary("time")
    unlimited = bool(found) and (plain.unlimited if plain.smallest else found == LARGEST_SIZE)
    smallest, largest = (found, None) if plain.smallest else (None, None if unlimited else found)
    there = prediction_at(analysis, fixed, plain.axis, smallest or largest, level, which)
    limits: dict[str, Any] = {"largest": largest, "smallest": smallest, "safe": boundary("high") if found else None}
    return Reach(**vars(there), axis=plain.axis, unlimited=unlimited, **limits)


def _plain_reach(analysis: Analysis, time: float, fixed: Point, level: float, which: str) -> Reach:
    if stored := analysis.stored_in_use(which):
        limit = _Limit(_free_axis(stored.names, fixed), stored.within(time, fixed=fixed), safe=None)
    elif surface := analysis.surface:
        analysis.formula(which)  # refuses the formulas of one size
        varying = [name for name, (low, high) in surface.ranges.items() if low < high]
        axis = _free_axis(varying, fixed)
        if axis == falling_axis(analysis.series):
            return _least_within(analysis, surface, axis, time, fixed, level, which)
        limit = _Limit(axis, surface.within(time, fixed=fixed), surface.within(time, level, fixed=fixed))
    else:
        formula, curve = analysis.formula(which), analysis.curve
        assert curve
        if "size" in fixed:
            raise DataError("--within finds the size. Give either a size or --within.")
        size_in(analysis, {**fixed, "size": 1})  # checks the other parameters
        if curve.falls or falling_axis(analysis.series):
            return _least_within(analysis, curve, "size", time, fixed, level, which)
        limit = _Limit("size", formula.within(time), curve.within(time, level))
    return _at_limit(analysis, limit, fixed, level, which)


def _at_limit(analysis: Analysis, limit: _Limit, fixed: Point, level: float, which: str) -> Reach:
    unlimited = limit.largest is not None and limit.largest > LARGEST_SIZE
    largest = None if unlimited else _rounded_down(limit.largest)
    safe = _rounded_down(min(limit.safe or 0, limit.largest or 0, LARGEST_SIZE))
    there = prediction_at(analysis, fixed, limit.axis, largest, level, which)
    return Reach(**vars(there), axis=limit.axis, largest=largest, safe=safe, unlimited=unlimited)


def _least_within(
    analysis: Analysis, model: Model, axis: str, time: float, fixed: Point, level: float, which: str
) -> Reach:
    """On a falling curve the question is how large the size has to be. If it turns upwards there is a largest too."""
    others = {name: value for name, value in fixed.items() if name in model.names}
    if which == "best":
        smallest = _rounded_up(model.at_least(time, fixed=others))
    else:
        sizes = np.geomspace(1, LARGEST_SIZE, _SIZES_SEARCHED)
        times = analysis.formula(which).predict({"size": sizes})
        smallest = _rounded_up(smallest_within(np.log(sizes), np.log(times), math.log(time)))
    upper = analysis.formula(which).within(time, fixed=others) or 0
    largest = _rounded_down(upper) if upper < LARGEST_SIZE else None
    if smallest is None or smallest > upper * (1 + _MODEL_ROUNDING):  # no whole number lies in the dip
        smallest = largest = None
    safe = _rounded_up(model.at_least(time, level, fixed=others)) if smallest else None
    there = prediction_at(analysis, fixed, axis, smallest, level, which)
    unlimited = bool(smallest) and largest is None
    return Reach(**vars(there), axis=axis, largest=largest, safe=safe, unlimited=unlimited, smallest=smallest)


def prediction_at(
    analysis: Analysis, fixed: Point, axis: str, value: int | None, level: float, which: str
) -> Prediction:
    if value is None:
        return Prediction(**identity(analysis, fixed), time=None, low=None, high=None, extrapolated=True)
    return predict_at(analysis, {**fixed, axis: value}, level, which)


def _free_axis(names: Sequence[str], fixed: Point) -> str:
    free = [name for name in names if name not in fixed]
    if len(free) != 1:
        raise DataError(f"--within finds one parameter. Give values for all but one of {listed(names)}.")
    return free[0]


def _rounded_down(size: float | None) -> int | None:
    """None where not even 1 fits."""
    return math.floor((size or 0) * (1 + _FLOAT_ROUNDING)) or None


def _rounded_up(size: float | None) -> int | None:
    """None where no size is large enough."""
    if size is None or size > LARGEST_SIZE:
        return None
    return max(math.ceil(size * (1 - _MODEL_ROUNDING)), 1)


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
