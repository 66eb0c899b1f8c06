"""Which further measurements would most narrow a prediction, and the command that takes them."""

import math
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from perfmodels.fitting import Model, fit, fit_terms
from perfmodels.measurements.entries import Floats, evenly, plain
from perfmodels.measurements.history import History
from perfmodels.measurements.series import Series
from perfmodels.prediction.results import Point, Suggestion
from perfmodels.store.folder import this_host

_POINTS_SUGGESTED = 3
_MOST_ROWS = 300  # of the measurements, in each trial fit
_MOST_QUESTIONS = 3  # the least certain ones, towards which points are tried
_ALONG_THE_WAY = (1.0, 0.85, 0.7, 0.55, 0.4, 0.25, 0.1)  # from the nearest measured point to the question
# A call is affordable if it takes at most so many seconds, or so many times the longest one measured.
_AFFORDABLE_SECONDS = 1.0
_AFFORDABLE_FACTOR = 4.0


@dataclass(frozen=True)
class _Problem:
    """Tables with a column for each of the series' axes."""

    series: Series
    measured: Floats
    times: Floats
    questions: Floats

    def columns(self, table: Floats) -> dict[str, Floats]:
        columns = dict(zip(self.series.axes, table.T, strict=True))
        return {"size": columns["size"]} if self.series.is_curve and not self.series.terms else columns

    def widths(self, model: Model) -> Floats:
        low, high = model.interval(self.columns(self.questions))
        return np.asarray(np.log(high) - np.log(low))

    def width_with(self, point: Floats, time: float) -> float:
        """The mean width of the answers' intervals, had this been measured too."""
        columns, times = self.columns(np.vstack([self.measured, point])), np.append(self.times, time)
        model: Model
        if self.series.terms:
            model = fit_terms(columns, times, self.series.terms)
        else:
            model = fit(columns["size"] if self.series.is_curve else columns, times)
        return float(self.widths(model).mean())


def suggest(
    history: History, series: Series, model: Model, questions: Sequence[Point], store: str | None
) -> Suggestion:
    """The affordable points that would narrow the answers most, if they came out as predicted."""
    rows = np.flatnonzero(series.usable)
    rows = rows[evenly(len(rows), _MOST_ROWS)]
    measured = np.column_stack([values[rows] for values in series.axes.values()])
    asked = [[point.get(axis, values[0]) for axis, values in series.axes.items()] for point in questions]
    problem = _Problem(series, measured, series.times[rows], np.array(asked, dtype=float))

    least_certain = problem.questions[np.argsort(-problem.widths(model))[:_MOST_QUESTIONS]]
    candidates = np.unique([point for question in least_certain for point in _candidates(measured, question)], axis=0)
    times = np.asarray(model.predict(problem.columns(candidates)))
    affordable = max(_AFFORDABLE_SECONDS, _AFFORDABLE_FACTOR * problem.times.max(), times.min())
    is_new = ~(candidates[:, None] == measured).all(axis=2).any(axis=1)
    # Where all that is affordable has been measured, measuring it again at least narrows its noise.
    useful = np.flatnonzero((times <= affordable) & is_new).tolist() or np.flatnonzero(times <= affordable).tolist()
    best = sorted(useful, key=lambda row: problem.width_with(candidates[row], times[row]))[:_POINTS_SUGGESTED]

    points = [dict(zip(series.axes, map(plain, candidates[row]), strict=True)) for row in sorted(best)]
    command = _command(history, series, points, store)
    return Suggestion(history.name_of(series), points, float(times[best].sum()), command)


def _candidates(measured: Floats, question: Floats) -> Iterator[Floats]:
    """Points on the way to the question, and ones that go there along all axes but one, or along only one."""
    x, goal = np.log(measured), np.log(question)
    nearest = x[np.linalg.norm(x - goal, axis=1).argmin()]
    ways = [nearest + share * (goal - nearest) for share in _ALONG_THE_WAY]
    if len(goal) > 1:
        for is_this_axis in np.eye(len(goal), dtype=bool):
            ways += [np.where(is_this_axis, other, goal) for other in (nearest, x.min(axis=0))]
            ways.append(np.where(is_this_axis, goal, nearest))
    is_whole = ~(measured % 1).any(axis=0)
    for way in ways:
        rounded = np.array([float(f"{math.exp(value):.3g}") for value in way])
        point = np.where(np.isclose(way, goal), question, np.where(np.isclose(way, nearest), np.exp(way), rounded))
        yield np.where(is_whole, point.round().clip(1), point)


def calibrating_again(history: History, series: Series) -> list[str] | None:
    """The command's words, without sizes. None where no command names that code, as for another commit's."""
    kernel = series.extra.get("command")
    if not (series.runs and isinstance(kernel, list) and kernel):
        return None
    return [
        "perfmodel-calibrate",
        *map(str, kernel),
        *([] if history.host == this_host() else ["--host", history.host]),
    ]


def _command(history: History, series: Series, points: Sequence[Point], store: str | None) -> str | None:
    calibrating = calibrating_again(history, series)
    if calibrating is None:
        return None
    label = series.runs[-1].label
    shared = ["--append"]
    shared += ["--label", label] if label else []
    shared += ["--store", store] if store else []
    sizes_by_params: dict[tuple[str, ...], list[str]] = {}
    for point in points:
        params = [word for name, value in point.items() if name != "size" for word in ("--param", f"{name}={value}")]
        sizes_by_params.setdefault(tuple(params), []).extend([str(point["size"])] if "size" in point else [])
    commands = []
    for words, sizes in sizes_by_params.items():
        where = ["--sizes", ",".join(sizes)] if sizes else []
        commands.append(shlex.join([*calibrating, *where, *words, *shared]))
    return " && ".join(commands)
