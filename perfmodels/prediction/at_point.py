"""The predictions of a symbol's series at one point."""

import contextlib
import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from perfmodels.common.text import quoted
from perfmodels.common.units import LARGEST_SIZE, format_size, format_time
from perfmodels.errors import ArgumentError, DataError, InvalidFitError
from perfmodels.fitting import Model, Predictor, fit
from perfmodels.fitting.factors import largest_factors
from perfmodels.fitting.levels import widening
from perfmodels.fitting.numerics import unique
from perfmodels.fitting.uncertainty import is_clearly_slower
from perfmodels.measurements.entries import plain
from perfmodels.measurements.series import Series
from perfmodels.measurements.stored import StoredModel
from perfmodels.prediction.analysis import Analysis, Invalid
from perfmodels.prediction.results import Point, Prediction

_ROUND = 7  # the largest prime factor of a round size
_FEWEST_ROUND = 4  # so many sizes are not all round by chance
_MOST_FACTORISED = 1000  # sizes, since factorising more would be slow
_SMALL = 100  # below it so many sizes are round that a ladder of them shows no choice
_LARGEST_EXACT = 2**53  # beyond it a float cannot hold every whole number


def compare_at(analyses: Sequence[Analysis], point: Point, level: float, which: str) -> list[Prediction]:
    """Each series' prediction, with the fastest marked."""
    rivals = [predict_at(analysis, point, level, which) for analysis in analyses]
    best = min(rivals, key=lambda rival: rival.time or 0)
    clear = all(_is_behind(rival, best, level, len(rivals)) for rival in rivals if rival is not best)
    return [dataclasses.replace(rival, fastest=True, clear=clear) if rival is best else rival for rival in rivals]


def _is_behind(rival: Prediction, best: Prediction, level: float, rivals: int) -> bool:
    """As a comparison decides it. A new run's noise and the machine's swing say nothing of which is faster."""
    if not (rival.time and best.time and rival.uncertainty and best.uncertainty):
        return False
    margin = math.hypot(rival.uncertainty.curve.below, best.uncertainty.curve.above) / widening(level)
    return bool(is_clearly_slower(math.log(rival.time / best.time), margin, rivals))


def predict_at(analysis: Analysis, point: Point, level: float, which: str) -> Prediction:
    """One series' prediction by the model that `which` names, with the interval at `level`."""
    if (largest := max(point.values(), default=0)) > LARGEST_SIZE:
        raise ArgumentError(f"{largest:g} is over the limit of 2^53 for a size. Ask for a smaller one.")
    return analysis.adjust(_by_model(analysis, by_axis(analysis, point), level, which))


def _by_model(analysis: Analysis, point: Point, level: float, which: str) -> Prediction:
    if stored := analysis.stored_in_use(which):
        return _predict_stored(analysis, stored, point)
    best = analysis.model
    assert not isinstance(best, Invalid)
    if analysis.curve:
        arguments: Point = {"size": size_in(analysis, point)}
    else:
        _refuse_size(analysis, best, point)
        arguments = point
    curve = analysis.curve if analysis.valid else None
    time = analysis.formula(which).predict(arguments)
    low, high = best.interval(arguments, level)
    return Prediction(
        **identity(analysis, point),
        time=time,
        # A formula has no interval of its own: it gets the predictor's, stretched to include it.
        low=min(low, time),
        high=max(high, time),
        extrapolated=best.extrapolates(arguments),
        advice=advice_for(analysis.series, curve, arguments["size"]) if curve else None,
        uncertainty=best.uncertainty(arguments, level),
    )


def _predict_stored(analysis: Analysis, stored: StoredModel, point: Point) -> Prediction:
    time = float(stored.predict(point))
    if math.isnan(time):
        raise InvalidFitError(
            f"The stored model of {analysis.name} gives no time above zero there. Choose another --arch."
        )
    outside = "size" in point and bool(stored.extrapolates(point["size"]))
    return Prediction(**identity(analysis, point), time=time, low=None, high=None, extrapolated=outside)


def by_axis(analysis: Analysis, point: Point) -> dict[str, float]:
    """The point under the series' own names: a user may call the size by its unit, as in n=512."""
    series = analysis.series
    named = {series.axis_key(name): value for name, value in point.items()}
    if "size" in named and "size" not in series.axes and len(series.varying) == 1 and series.varying[0] not in named:
        named[series.varying[0]] = named.pop("size")  # a bare number can only mean the one parameter that varies
    return named


def size_in(analysis: Analysis, point: Point) -> float:
    """The size, for a series in which nothing else varies. Any other parameter must be at its one measured value."""
    for name, value in point.items():
        measured = analysis.series.axes.get(name)
        if measured is None:
            raise DataError(f"{quoted(name)} is not a parameter. {quoted(analysis.symbol)} takes only a size.")
        if name != "size" and value != measured[0]:
            raise DataError(f"{name} was only measured at {measured[0]:g}, so its effect is unknown. Measure more.")
    if "size" not in point:
        raise DataError(f"{quoted(analysis.symbol)} needs a size. Add one, as in 4096.")
    return point["size"]


def _refuse_size(analysis: Analysis, model: Model, point: Point) -> None:
    if "size" in point and "size" not in model.names:
        example = " ".join(f"{name}=..." for name in model.names)
        raise DataError(f"{quoted(analysis.symbol)} has no single size. Write {example}")


def identity(analysis: Analysis, point: Point) -> dict[str, Any]:
    """The fields of a `Prediction` that say what it is of."""
    return {
        "arch": analysis.series.arch,
        "variant": analysis.series.variant_name,
        "name": analysis.name,
        "size": plain(point["size"]) if "size" in point else None,
        "params": {name: plain(value) for name, value in point.items() if name != "size"},
    }


def advice_for(series: Series, model: Predictor, size: float) -> str | None:
    """A sentence or two, or None if there is nothing to add."""
    found = [_first_call(series, size), _better_size(model, size), _only_round_sizes(series, model, size)]
    return " ".join(filter(None, found)) or None


def _better_size(model: Predictor, size: float) -> str | None:
    """Where a size close by is much quicker."""
    if (better := model.better_size(size)) is None:
        return None
    remedy = "pad" if better.size > size else "trim"
    return (
        f"{format_size(size)} takes {better.factor:.1f}× as long as {format_size(better.size)}; {remedy} it if you can."
    )


def _first_call(series: Series, size: float) -> str | None:
    """Where the calibration saw that only a first call does the work."""
    # What a file holds here may be anything.
    with contextlib.suppress(DataError, LookupError, TypeError):
        calls = series.extra["first_calls"]
        time = fit([call["size"] for call in calls], [call["time"] for call in calls]).predict(size)
        return f"This is a repeated call, which skips the work. A first call takes about {format_time(time)}."
    return None


def _only_round_sizes(series: Series, model: Predictor, size: float) -> str | None:
    """Where only round sizes were calibrated, and this one is not round. No interval can know that it is slower."""
    if not series.runs or series.runs[-1].source != "calibration":
        return None
    measured = model.measured[0]
    sizes = unique(np.append(measured, size))
    if size in measured or not _FEWEST_ROUND < len(sizes) < _MOST_FACTORISED:
        return None
    are_whole = not (sizes % 1).any() and sizes[-1] <= _LARGEST_EXACT
    if not are_whole or sizes[-2] < _SMALL:
        return None
    not_round = sizes[largest_factors(sizes) > _ROUND]
    if not_round.tolist() != [size]:
        return None
    return (
        "Only round sizes were measured, and some kernels take several times longer at others. "
        "To find out, calibrate without --sizes, or with --aim."
    )
