"""A symbol's predictions on each of its architectures: all that perfmodel-predict works out."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence

from perfmodels.common.notes import Note, warn_user
from perfmodels.common.text import listed, quoted
from perfmodels.common.units import parse_number
from perfmodels.errors import DataError, InvalidFitError
from perfmodels.measurements.entries import plain
from perfmodels.measurements.history import History
from perfmodels.measurements.launch import as_rivals
from perfmodels.measurements.metrics import TIME
from perfmodels.prediction import suggesting
from perfmodels.prediction.analysis import Adjustment, Analysis, Invalid, analyse
from perfmodels.prediction.at_point import compare_at
from perfmodels.prediction.memory import with_memory
from perfmodels.prediction.relevance import changes_answer, once_each
from perfmodels.prediction.results import Prediction, Predictions, ScalingLimits, Suggestion
from perfmodels.prediction.scaling import Scaling, required_axis, scaling_along
from perfmodels.prediction.tails import Tail
from perfmodels.prediction.unknown import what_would_settle
from perfmodels.prediction.within import compare_within

_MOST_LIMITS = 24  # each takes a sweep of the model


def predict(
    history: History,
    grid: Mapping[str, Sequence[float]],
    *,
    within: float | Mapping[str, float] | None = None,
    level: float = 0.9,
    model: str = "best",
    terms: str | None = None,
    launch: bool | None = None,
    weak: bool = False,
    suggest: bool = False,
    store: str | None = None,
    quantile: float | None = None,
    adjustment: Adjustment | None = None,
) -> Predictions:
    """Predict each series of a history, and mark the fastest.

    Args:
        history: The series to predict. One that has no model is left out, with a warning in the result.
        grid: The values of "size" and of any other parameters. Every combination of them is predicted.
        within: A time in seconds, or limits by metric, as `{"memory": 8e9}`. The largest value that fits is then found
            for the parameter that `grid` lacks.
        level: The probability that a new run falls in the interval.
        model: "best", or a formula: "power", "offset_power", or "stored" for the one in a StarPU file.
        terms: As for `Series.fit`.
        launch: Whether an accelerator's time includes its launch. By default it does if the history also has a CPU.
        weak: Whether the work grows with the workers, for speed-up and efficiency.
        suggest: Whether to find the measurements that would most narrow the answers.
        store: The folder that the suggested commands name, if it is not the default one.
        quantile: Predict this quantile of single calls, such as 0.99, in place of the typical time.
        adjustment: Is applied to each prediction last, as to add a GPU's copies.

    Returns:
        A result whose `rows` have a prediction for each series and point, with its `warnings` and `suggestions`.

    Raises:
        InvalidFitError: No series has a model.
        DataError: The grid does not name the series' parameters.

    Example:
        >>> import perfmodels, perfmodels.sample_models
        >>> history = perfmodels.load("gemm", store=perfmodels.sample_models.PATH).select("cpu")
        >>> [row.size for row in predict(history, {"size": [1000, 2000]}).rows]
        [1000, 2000]
    """
    (history,), launch_notes = as_rivals([history], launch)
    analyses, warnings = usable_models(analyse(history, terms), model)
    warnings += launch_notes
    tails = {} if quantile is None else {one.name: Tail(one.name, one.series, quantile, level) for one in analyses}
    analyses = [one.adjusted(tails[one.name].stretch if tails else None).adjusted(adjustment) for one in analyses]
    points = [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
    rows: Sequence[Prediction]
    limits = {} if within is None else dict(within if isinstance(within, Mapping) else {TIME.name: within})
    if not limits:
        rows = [row for point in points for row in compare_at(analyses, point, level, model)]
    else:
        rows = [row for point in points for row in compare_within(history, analyses, limits, point, level, model)]
    for row in rows if tails else ():
        tails[row.name].require(row)
    rows, scaling = with_scaling(analyses, rows, weak)
    rows, memory_notes = with_memory(history, analyses, rows, level)
    suggestions = _suggestions(history, analyses, rows, store) if suggest else []
    serious, minor = _warnings(analyses, rows)
    return Predictions(
        history,
        rows,
        level,
        model,
        limits.get(TIME.name),
        warnings + serious + memory_notes + what_would_settle(history, analyses, rows, store),
        scaling,
        suggestions,
        limits,
        quantile,
        minor,
    )


def predict_one(history: History, point: Mapping[str, float | str]) -> Prediction:
    """What `History.predict` gives."""
    if len(history.series) > 1:
        names = listed(map(history.name_of, history.series))
        raise DataError(f"{quoted(history.symbol)} has several series: {names}. Choose one with history.select(...).")
    grid = {name: [parse_number(value) if isinstance(value, str) else value] for name, value in point.items()}
    result = predict(history, grid)
    for note in result.warnings:
        warn_user(note)
    return result.rows[0]


def _suggestions(
    history: History, analyses: Sequence[Analysis], rows: Sequence[Prediction], store: str | None
) -> list[Suggestion]:
    found = []
    for analysis in analyses:
        questions = [row.point for row in rows if row.name == analysis.name and row.time]
        if questions and not isinstance(analysis.model, Invalid):
            found.append(suggesting.suggest(history, analysis.series, analysis.model, questions, store))
    return found


def _warnings(analyses: Sequence[Analysis], rows: Sequence[Prediction]) -> tuple[list[Note], list[Note]]:
    """Those that change these rows or, with none, any answer; and the others."""
    serious, minor = [], []
    for analysis in analyses:
        points = [row.point for row in rows if row.name == analysis.name and row.time] or None
        for note in analysis.warnings:
            if changes_answer(note, analysis.series, points):
                serious.append((analysis.name, note))
            else:
                minor.append((analysis.name, note))
    return once_each(serious), once_each(minor)


def with_models(analyses: Sequence[Analysis], which: str, stored: bool = True) -> tuple[list[Analysis], list[Note]]:
    """As `usable_models`, with the warnings that change any of their answers."""
    usable, notes = usable_models(analyses, which, stored)
    return usable, notes + _warnings(usable, [])[0]


def usable_models(analyses: Sequence[Analysis], which: str, stored: bool = True) -> tuple[list[Analysis], list[Note]]:
    """The series that can predict, with `stored` also by their source's model, and what became of the others."""
    usable, notes = [], []
    for analysis in analyses:
        name = analysis.name
        model = analysis.stored() if which == "stored" else analysis.model
        if not isinstance(model, Invalid):
            usable.append(analysis)
        elif stored and which == "best" and analysis.stored_in_use(which):
            usable.append(analysis)
            finding = f"{name}: This is the model that StarPU stored, which has no interval. {model.reason}"
            notes.append(Note("stored-model", finding, series=name))
        else:
            notes.append(Note("no-model", f"{name} has no model. {model.reason}", series=name))
    if not usable:
        raise InvalidFitError(f"{quoted(analyses[0].symbol)} cannot be predicted: {' '.join(notes)}")
    units = {analysis.series.size_unit or "no size" for analysis in usable}
    if len(units) > 1:
        raise DataError(
            f"These series count size in different units ({listed(sorted(units))}). Choose one with --variant."
        )
    return usable, notes


def with_scaling(
    analyses: Sequence[Analysis], rows: Sequence[Prediction], weak: bool
) -> tuple[list[Prediction], list[ScalingLimits]]:
    """The rows, and the limits of each series at each setting of its other parameters."""
    by_name = {analysis.name: analysis for analysis in analyses}
    scaled = []
    limits: dict[object, ScalingLimits] = {}
    for row in rows:
        analysis = by_name[row.name]
        axis = required_axis(analysis.series, None) if weak else analysis.worker_axis
        if axis is None or isinstance(analysis.model, Invalid):
            scaled.append(row)
            continue
        scaling = scaling_along(analysis.series, analysis.model, axis, row.point, weak)
        scaled.append(_with_speedup(row, scaling))
        key = (row.name, *scaling.held.values())
        if key not in limits and len(limits) < _MOST_LIMITS:
            limits[key] = _limits(analysis, scaling)
    return scaled, list(limits.values())


def _with_speedup(row: Prediction, scaling: Scaling) -> Prediction:
    if row.time is None:
        return row
    workers = row.point.get(scaling.axis, scaling.base)
    speedup, efficiency = scaling.speedup(workers, row.time), scaling.efficiency(workers, row.time)
    return dataclasses.replace(row, speedup=float(speedup), efficiency=float(efficiency))


def _limits(analysis: Analysis, scaling: Scaling) -> ScalingLimits:
    series = analysis.series
    settings = [name for name in scaling.held if name in series.varying and (scaling.weak or name != scaling.growing)]
    return ScalingLimits(
        name=analysis.name,
        params={series.axis_name(name): plain(scaling.held[name]) for name in settings},
        axis=series.axis_name(scaling.axis),
        base=plain(scaling.base),
        most_measured=plain(scaling.most_measured),
        weak=scaling.weak,
        pays_up_to=scaling.pays_up_to,
        fastest_at=scaling.fastest_at,
    )
