"""A symbol's predictions on each of its architectures, and the reverse: the largest size within a time."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from perfmodels.common.text import listed, quoted
from perfmodels.common.units import LARGEST_SIZE
from perfmodels.errors import DataError, InvalidFitError
from perfmodels.fitting import OffsetPowerFit, PowerFit, Predictor, TermModel
from perfmodels.fitting.inverse import largest_within, smallest_within
from perfmodels.model.entries import plain
from perfmodels.prediction.advice import advice_for
from perfmodels.prediction.analysis import Analysis, Invalid

Point = Mapping[str, float]

_ROUNDING = 1e-4  # a size that misses a limit by less is exact but for the model's own digits


@dataclass(frozen=True, kw_only=True)
class Prediction:
    arch: str
    variant: str | None
    name: str
    size: float | None
    params: Point
    time: float | None
    low: float | None
    high: float | None
    extrapolated: bool
    fastest: bool = False
    """Among the predictions for the same point. With a time limit: it fits the largest size."""
    clear: bool = False
    """Whether it is the fastest even at the ends of the intervals."""
    advice: str | None = None
    """What to know about this size, such as a quicker one close by."""


@dataclass(frozen=True, kw_only=True)
class Reach(Prediction):
    """The prediction at the largest value of `axis` that fits a time. With none, or no largest, the time is None."""

    axis: str
    largest: int | None
    safe: int | None
    """The largest at which the interval's upper end fits too; where the time falls, the smallest."""
    unlimited: bool
    smallest: int | None = None
    """Where the time falls as the size grows: the least that fits, at which the prediction then is."""


def modelled(analyses: Sequence[Analysis], which: str) -> tuple[list[Analysis], list[str]]:
    """The series that can predict, and what there is to say about all of them."""
    usable, reasons = [], []
    for one in analyses:
        model = one.stored() if which == "stored" else one.model
        if not isinstance(model, Invalid):
            usable.append(one)
        elif which == "best" and not isinstance(one.stored(), Invalid):
            usable.append(one)
            reasons.append(f"{one.name}: This is the model that StarPU stored, which has no interval. {model.reason}")
        else:
            reasons.append(f"{one.name} has no model. {model.reason}")
    if not usable:
        raise InvalidFitError(f"{quoted(analyses[0].symbol)} cannot be predicted: {' '.join(reasons)}")
    if len(units := {one.series.size_unit or "no size" for one in usable}) > 1:
        raise DataError(f"These series count size in different units ({listed(units)}). Choose one with --variant.")
    return usable, [*reasons, *(f"{one.name}: {warning}" for one in usable for warning in one.brief_warnings)]


def _formula(analysis: Analysis, which: str) -> Predictor | TermModel | PowerFit | OffsetPowerFit:
    model: Predictor | TermModel | PowerFit | OffsetPowerFit | Invalid = analysis.chosen(which)
    if isinstance(model, Invalid):
        raise InvalidFitError(f"{analysis.name} has no {which} model. {model.reason}")
    return model


def _named(analysis: Analysis, point: Point) -> dict[str, float]:
    return {analysis.series.axis_key(name): value for name, value in point.items()}


def _size_alone(analysis: Analysis, point: Point) -> float:
    for name, value in point.items():
        values = analysis.series.axes.get(name)
        if values is None:
            raise DataError(f"{quoted(name)} is not a parameter. {quoted(analysis.symbol)} takes only a size.")
        if name != "size" and value != values[0]:
            raise DataError(f"{name} was only measured at {values[0]:g}, so its effect is unknown. Measure more.")
    if "size" not in point:
        raise DataError(f"{quoted(analysis.symbol)} needs a size. Add one, as in 4096.")
    return point["size"]


def _predict(analysis: Analysis, point: Point, level: float, which: str) -> Prediction:
    best, point = analysis.model, _named(analysis, point)
    if which == "stored" or isinstance(best, Invalid):
        return _predict_stored(analysis, point)
    at: Any = _size_alone(analysis, point) if isinstance(best, Predictor) else point
    if isinstance(best, TermModel) and "size" in point and "size" not in best.names:
        raise DataError(
            f"{quoted(analysis.symbol)} has no single size. Write {' '.join(f'{n}=...' for n in best.names)}"
        )
    time = _formula(analysis, which).predict(at)
    low, high = best.interval(at, level)
    return Prediction(
        **_identity(analysis, point),
        time=time,
        # A formula has no interval of its own: it gets the predictor's, stretched to include it.
        low=min(low, time),
        high=max(high, time),
        extrapolated=best.extrapolates(at),
        advice=advice_for(analysis.series, best, at) if isinstance(best, Predictor) else None,
    )


def _predict_stored(analysis: Analysis, point: Point) -> Prediction:
    stored = analysis.stored()
    assert not isinstance(stored, Invalid)
    time, outside = float(stored.predict(point)), bool("size" in point and stored.extrapolates(point["size"]))
    if math.isnan(time):
        raise InvalidFitError(
            f"The stored model of {analysis.name} gives no time above zero there. Choose another --arch."
        )
    return Prediction(**_identity(analysis, point), time=time, low=None, high=None, extrapolated=outside)


def _identity(analysis: Analysis, point: Point) -> dict[str, Any]:
    return {
        "arch": analysis.series.arch,
        "variant": analysis.series.variant_name,
        "name": analysis.name,
        "size": plain(point["size"]) if "size" in point else None,
        "params": {name: plain(value) for name, value in point.items() if name != "size"},
    }


def predict(analyses: Sequence[Analysis], points: Sequence[Point], level: float, which: str) -> list[Prediction]:
    predictions = []
    for point in points:
        rivals = [_predict(analysis, point, level, which) for analysis in analyses]
        best = min(rivals, key=lambda rival: rival.time or 0)
        clear = all(rival is best or (best.high or math.inf) < (rival.low or 0) for rival in rivals)
        predictions += [dataclasses.replace(r, fastest=True, clear=clear) if r is best else r for r in rivals]
    return predictions


def reach(analyses: Sequence[Analysis], time: float, fixed: Point, level: float, which: str) -> list[Reach]:
    rivals = [_reach(analysis, time, _named(analysis, fixed), level, which) for analysis in analyses]
    best = max(rivals, key=lambda rival: (rival.unlimited, rival.largest or -(rival.smallest or 0)))
    return [dataclasses.replace(r, fastest=r is best and (r.unlimited or bool(r.largest))) for r in rivals]


def _reach(analysis: Analysis, time: float, fixed: Point, level: float, which: str) -> Reach:
    best, stored = analysis.model, analysis.stored()
    if analysis.series.metric != "time":
        raise DataError("--within takes a time, and this model gives energy. Give sizes instead.")
    if not isinstance(stored, Invalid) and (which == "stored" or isinstance(best, Invalid)):
        axis, safe = _free_axis(stored.names, fixed), None
        sizes = np.geomspace(1e-3, 1e20, 20_001)
        times = np.nan_to_num(stored.predict({**fixed, axis: sizes}), nan=np.inf)
        limit = largest_within(np.log(sizes), np.log(times), math.log(time))
    elif isinstance(best, TermModel):
        _formula(analysis, which)
        axis = _free_axis([name for name, (low, high) in best.ranges.items() if low < high], fixed)
        limit, safe = best.within(time, fixed=fixed), best.within(time, level, fixed=fixed)
    else:
        assert not isinstance(best, Invalid)
        axis, model = "size", _formula(analysis, which)
        if axis in fixed:
            raise DataError("--within finds the size. Give either a size or --within.")
        _size_alone(analysis, {**fixed, "size": 1})
        if best.falls:
            return _least_within(analysis, best, time, fixed, level, which)
        limit = _invert(model, time) if isinstance(model, PowerFit | OffsetPowerFit) else best.within(time)
        safe = best.within(time, level)
    unlimited = limit is not None and limit > LARGEST_SIZE
    largest = None if unlimited else _whole(limit)
    facts: dict[str, Any] = {"axis": axis, "largest": largest, "unlimited": unlimited}
    facts["safe"] = _whole(min(safe or 0, limit or 0, LARGEST_SIZE))
    if largest is None:
        return Reach(**_identity(analysis, fixed), time=None, low=None, high=None, extrapolated=True, **facts)
    return Reach(**vars(_predict(analysis, {**fixed, axis: largest}, level, which)), **facts)


def _least_within(analysis: Analysis, model: Predictor, time: float, fixed: Point, level: float, which: str) -> Reach:
    """On a falling curve the question is how large the size has to be."""
    sizes = np.geomspace(1, LARGEST_SIZE, 4000)
    formula = _formula(analysis, which)
    assert not isinstance(formula, TermModel)
    by_formula = smallest_within(np.log(sizes), np.log(formula.predict(sizes)), math.log(time))
    smallest, safe = (
        None if size is None or size > LARGEST_SIZE else max(math.ceil(size * (1 - _ROUNDING)), 1)
        for size in (model.at_least(time) if which == "best" else by_formula, model.at_least(time, level))
    )
    facts: dict[str, Any] = {"axis": "size", "largest": None, "unlimited": bool(smallest), "smallest": smallest}
    if smallest is None:
        return Reach(
            **_identity(analysis, fixed), time=None, low=None, high=None, extrapolated=True, safe=None, **facts
        )
    return Reach(**vars(_predict(analysis, {**fixed, "size": smallest}, level, which)), safe=safe, **facts)


def _free_axis(names: Sequence[str], fixed: Point) -> str:
    free = [name for name in names if name not in fixed]
    if len(free) != 1:
        raise DataError(f"--within finds one parameter. Give values for all but one of {listed(names)}.")
    return free[0]


def _whole(size: float | None) -> int | None:
    return math.floor((size or 0) * (1 + 1e-12)) or None


def _invert(formula: PowerFit | OffsetPowerFit, time: float) -> float | None:
    a, b, c = (formula.alpha, formula.beta, 0.0) if isinstance(formula, PowerFit) else (formula.a, formula.b, formula.c)
    if b <= 0:
        return math.inf if formula.predict(LARGEST_SIZE) <= time else None
    return math.exp(min((math.log(time - c) - math.log(a)) / b, 700)) if time > c else None
