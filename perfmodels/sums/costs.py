"""What one of many calls of a kernel costs, on each architecture."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from perfmodels.catalog.selection import Selection
from perfmodels.common.notes import Note
from perfmodels.common.text import listed, quoted
from perfmodels.comparison.ranking.transfers import Transfers
from perfmodels.errors import DataError, InvalidFitError
from perfmodels.fitting.levels import Band, deviations
from perfmodels.measurements.history import History
from perfmodels.measurements.launch import as_rivals
from perfmodels.measurements.series import Series
from perfmodels.prediction.analysis import Analysis, Invalid, analyse
from perfmodels.prediction.at_point import by_axis, identity, predict_at
from perfmodels.prediction.nearest import nearest_entries
from perfmodels.prediction.relevance import changes_answer
from perfmodels.prediction.results import Point, Prediction
from perfmodels.sums.copies import copies_for
from perfmodels.sums.expression import CallsOfSymbol

_UNKNOWN_SWING = 0.1  # the deviation of ln time between runs, on a machine whose speed was not probed
_FOR_THE_MEAN = 3  # entries


@dataclass(frozen=True)
class Cost:
    """The mean of a call, with the distances in ln time to the ends of its interval."""

    series: str
    time: float
    below: float
    above: float
    """All calls share these: they are the model's error and the machine's swing."""
    noise: float
    """Each call has this by itself, as a fraction of the time."""
    extrapolated: bool


class Costs:
    """Loads and fits each symbol once. `notes` collects what to know about those that were used."""

    def __init__(self, selection: Selection, level: float, launch: bool | None, transfers: Transfers | None) -> None:
        self.notes: list[Note] = []
        self.histories: dict[str, History] = {}
        self._analyses: dict[str, list[Analysis]] = {}
        self._selection = selection
        self.level = level
        self._launch = launch
        self._transfers = transfers

    def load(self, symbol: str) -> None:
        if symbol in self.histories:
            return
        (history,), notes = as_rivals([self._selection.load(symbol)], self._launch)
        if not (metric := history.series[0].quantity).adds_up:
            raise DataError(f"The {metric.name} of calls does not add up. Predict that of each kernel by itself.")
        self.notes += notes
        self.histories[symbol] = history
        copies = copies_for(history, self._transfers, self.notes.append)
        self._analyses[symbol] = [analysis.adjusted(copies) for analysis in analyse(history)]

    def by_arch(self, call: CallsOfSymbol) -> dict[str, Cost]:
        """Where an architecture has several implementations, it is the fastest one's."""
        history, grid = self.histories[call.symbol].split_grid({name: [one] for name, one in call.arguments.items()})
        chosen, point = history.series, {name: value for name, (value,) in grid.items()}
        _require_one_variant(call.symbol, chosen)
        costs: dict[str, Cost] = {}
        problems = []
        for analysis in self._analyses[call.symbol]:
            if not any(analysis.series is series for series in chosen):
                continue
            try:
                cost = self._cost(analysis, point, call.times)
            except InvalidFitError as error:
                problems.append(Note("no-model", str(error), series=analysis.name))
                continue
            asked = [by_axis(analysis, point)]
            serious = [note for note in analysis.warnings if changes_answer(note, analysis.series, asked)]
            self.notes += [note.about(f"{call.symbol} on {analysis.name}") for note in serious]
            arch = analysis.series.arch
            costs[arch] = min(cost, costs.get(arch, cost), key=lambda one: one.time)
        if not costs:
            raise InvalidFitError(" ".join(problems))
        self.notes += problems
        return costs

    def _cost(self, analysis: Analysis, point: Point, count: float) -> Cost:
        series = analysis.series
        one = self._one_call(analysis, point)
        assert one.time is not None
        near = nearest_entries(series, one.point)[:_FOR_THE_MEAN]
        means, stddevs = (series.entries.column(name)[near] / series.times[near] for name in ("mean", "stddev"))
        # A total follows the mean of the calls, which their slow ones raise above the typical one.
        skew = float(np.median(means)) ** max(1 - 1 / max(count, 1), 0) if len(near) else 1.0
        below, above = _shared_by_calls(series, one)
        unknown = deviations(self.level) * _UNKNOWN_SWING if series.speed is None else 0.0
        noise = deviations(self.level) * float(np.median(np.nan_to_num(stddevs))) if len(near) else 0.0
        # The slow calls may have been the calibration's bad luck, so the interval holds the total without them too.
        below = math.hypot(below, unknown, max(math.log(skew), 0))
        return Cost(analysis.name, one.time * skew, below, math.hypot(above, unknown), noise, one.extrapolated)

    def _one_call(self, analysis: Analysis, point: Point) -> Prediction:
        if not isinstance(analysis.model, Invalid) or analysis.stored_in_use("best"):
            return predict_at(analysis, point, self.level, "best")
        return analysis.adjust(_as_measured(analysis, by_axis(analysis, point), analysis.model))


def _shared_by_calls(series: Series, one: Prediction) -> Band:
    if one.uncertainty is None:
        return Band(0.0, 0.0)
    # With probes, a run is a whole visit, so its part is no single call's either.
    return one.uncertainty.total if series.speed else one.uncertainty.shared


def _as_measured(analysis: Analysis, point: Point, model: Invalid) -> Prediction:
    """A kernel that was timed at one size has no model, and at that size needs none."""
    series = analysis.series
    if point.keys() == series.axes.keys():
        for row in np.flatnonzero(series.usable):
            if all(series.axes[name][row] == value for name, value in point.items()):
                time = float(series.times[row])
                return Prediction(**identity(analysis, point), time=time, low=None, high=None, extrapolated=False)
    raise InvalidFitError(f"{quoted(analysis.symbol)} on {analysis.name} was not measured there. {model.reason}")


def _require_one_variant(symbol: str, every_series: tuple[Series, ...]) -> None:
    """To take the quicker of float32 and float64 would answer another question."""

    def rest(variant: Mapping[str, str]) -> str:
        return ", ".join(value for name, value in variant.items() if name != "implementation")

    if len(variants := {rest(series.variant) or "plain" for series in every_series}) > 1:
        raise DataError(
            f"{quoted(symbol)} has several variants ({listed(sorted(variants))}). Choose one with --variant."
        )
    if len(units := {series.size_unit or "no size" for series in every_series}) > 1:
        raise DataError(f"{quoted(symbol)} counts size in different units ({listed(sorted(units))}). Choose an --arch.")
