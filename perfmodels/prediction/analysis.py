"""Every model of a series, with the reasons for those that the data cannot support."""

import dataclasses
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from perfmodels.common.notes import Note, as_note
from perfmodels.common.text import counted
from perfmodels.common.units import format_percent
from perfmodels.errors import DataError, InvalidFitError
from perfmodels.fitting import (
    Formula,
    Model,
    OffsetPowerFit,
    PowerFit,
    Predictor,
    TermModel,
    fit_offset_power,
    fit_power,
)
from perfmodels.measurements.history import History
from perfmodels.measurements.series import Series
from perfmodels.measurements.stored import StoredModel
from perfmodels.prediction.results import Prediction

T = TypeVar("T")
Adjustment = Callable[[Prediction], Prediction]

_ROUGH = 0.25  # a cross-validated error that is more likely noise than the curve's shape
_USELESS = 1.0  # one at which even the sizes between the measured ones are missed by a factor of two
_UNUSUAL = 0.1  # in ln time; predictions that are this far from the table need a word
_LATENCY_BOUND = 3  # a copy that takes at most so many times the smallest one's says little of the bandwidth
_SIZES_SEARCHED = 4000  # for the size that reaches half of the bandwidth


@dataclass(frozen=True)
class Invalid:
    """Stands where a model would, had the data allowed it."""

    reason: str


@dataclass(frozen=True)
class Transfer:
    """A copy's time in seconds at its smallest size, and its bytes a second at its largest."""

    latency: float
    bandwidth: float | None
    """None where even the largest size is mostly latency."""
    half_size: float | None
    """The smallest size that reaches half of that bandwidth."""


@dataclass(frozen=True)
class Analysis:
    """One series with its models."""

    symbol: str
    series: Series
    name: str
    """What tells the series from its symbol's others."""
    model: Model | Invalid
    """The one that predicts best."""
    notes: tuple[Note, ...]
    """On the revision and the fit."""
    adjustments: tuple[Adjustment, ...] = ()
    """What turns the model's prediction into the one that was asked for, such as a quantile or one with copies."""

    @property
    def curve(self) -> Predictor | None:
        """The model, if it is of one size. Only such a model has a growth, steps and kinds of size."""
        return self.model if isinstance(self.model, Predictor) else None

    @property
    def surface(self) -> TermModel | None:
        """The model, if it is a sum of terms."""
        return self.model if isinstance(self.model, TermModel) else None

    def adjusted(self, adjustment: Adjustment | None) -> "Analysis":
        return dataclasses.replace(self, adjustments=(*self.adjustments, adjustment)) if adjustment else self

    def adjust(self, prediction: Prediction) -> Prediction:
        for adjustment in self.adjustments:
            prediction = adjustment(prediction)
        return prediction

    @property
    def warnings(self) -> tuple[Note, ...]:
        """Those of the measuring, and then the `notes`."""
        return (*map(as_note, self.series.warnings), *self.notes)

    @property
    def valid(self) -> bool:
        """A cost that has no size needs no model: its one entry is the answer."""
        if isinstance(self.model, Invalid):
            return self.series.is_cost or bool(self.transfer())
        return not (self.model.cv_error or 0) > _USELESS

    @cached_property
    def worker_axis(self) -> str | None:
        """The axis that counts workers, if the data shows one."""
        from perfmodels.prediction.scaling import evident_axis

        return evident_axis(self.series) if self.series.quantity.is_duration and self.valid else None

    def stored(self) -> StoredModel | Invalid:
        """The model that the series' source had fitted itself."""
        stored = self.series.stored
        return stored if stored and stored.can_predict else Invalid("Its source stored no usable model.")

    def stored_in_use(self, which: str) -> StoredModel | None:
        """The stored model, if it is the one asked for, or the only one that there is."""
        stored = self.stored()
        is_needed = which == "stored" or isinstance(self.model, Invalid)
        return stored if is_needed and not isinstance(stored, Invalid) else None

    @cached_property
    def power(self) -> PowerFit | Invalid:
        return attempt(lambda: fit_power(*self.series.curve()))

    @cached_property
    def offset_power(self) -> OffsetPowerFit | Invalid:
        return attempt(lambda: fit_offset_power(*self.series.curve()))

    def chosen(self, which: str) -> Any:
        """The model that `--model which` names, or `Invalid`. A formula is fitted when first asked for."""
        if which == "best":
            return self.model
        if which == "stored":
            return self.stored()
        if which == "power":
            return self.power
        if which == "offset_power":
            return self.offset_power
        raise DataError(f"{which!r} is not a model. Choose best, power, offset_power or stored.")

    def formula(self, which: str) -> Formula:
        """As `chosen`, but one that the data does not support is an error."""
        model: Formula | Invalid = self.chosen(which)
        if isinstance(model, Invalid):
            raise InvalidFitError(f"{self.name} has no {which} model. {model.reason}")
        return model

    def transfer(self) -> Transfer | None:
        """The latency and the bandwidth, if the series times a copy."""
        series, stored = self.series, self.series.stored
        if stored and stored.transfer and stored.offset_power:
            latency, seconds_per_byte = stored.offset_power["c"], stored.offset_power["a"]
            return Transfer(latency, 1 / seconds_per_byte, latency / seconds_per_byte)
        is_copy = series.size_unit == "bytes" and np.array_equal(series.entries.column("moved_bytes"), series.sizes)
        return _transfer_from(self.curve) if is_copy and self.curve else None


def _transfer_from(model: Predictor) -> Transfer:
    smallest, largest = model.size_range
    latency, longest = model.predict(smallest), model.predict(largest)
    if longest <= _LATENCY_BOUND * latency:
        return Transfer(latency, None, None)
    bandwidth = (largest - smallest) / (longest - latency)
    sizes = np.geomspace(smallest, largest, _SIZES_SEARCHED)
    reaching_half = sizes[sizes / model.predict(sizes) >= bandwidth / 2]
    is_within_range = len(reaching_half) and reaching_half[0] > smallest
    return Transfer(latency, bandwidth, round(reaching_half[0]) if is_within_range else None)


def attempt(fit: Callable[[], T]) -> T | Invalid:
    """The fit, or why the data does not allow it."""
    try:
        return fit()
    except InvalidFitError as error:
        return Invalid(str(error))


def analyse(history: History, terms: str | None = None) -> list[Analysis]:
    """Fit each series of a history. `terms` are as for `Series.fit`."""
    if terms is not None and not any(series.axes for series in history.series):
        raise DataError("Terms need a size or parameters, and these timings have neither. Drop --terms.")
    return [_analyse(history, series, terms) for series in history.series]


def analyse_beside(history: History, analysis: Analysis, metric: str) -> Analysis | None:
    """That of another metric's series for the same architecture and variant, if the history has one."""
    series = history.beside(analysis.series, metric)
    if series is None:
        return None
    if series is analysis.series:
        return analysis
    return dataclasses.replace(_analyse(history, series, None), name=analysis.name)


def _analyse(history: History, series: Series, terms: str | None) -> Analysis:
    model = attempt(lambda: series.fit(terms))
    notes = list(map(as_note, series.notes))
    if not isinstance(model, Invalid):
        notes += model.warnings
    analysis = Analysis(history.symbol, series, history.name_of(series), model, notes=())
    caveats = (_rough_curve(series, analysis.curve), _unusual_speed(series), _entries_left_out(series))
    return dataclasses.replace(analysis, notes=(*notes, *filter(None, caveats)))


def _rough_curve(series: Series, model: Predictor | None) -> Note | None:
    if model is None or "stddev" in series.entries.columns or not series.quantity.is_duration:
        return None
    if model.cv_error is None or not model.cv_error > _ROUGH:
        return None
    return Note(
        "rough-curve",
        f"The times jump by about {format_percent(model.cv_error)} from size to size and have no spread of "
        "their own, so the interval at a measured size may be too narrow.",
        "Repeat the runs, at more sizes.",
        error=model.cv_error,
    )


def _unusual_speed(series: Series) -> Note | None:
    if series.speed is None:
        return None
    shift = series.speed.shift(series.speed.typical(series.host_states))
    if not abs(shift) > _UNUSUAL:
        return None
    change = math.expm1(shift)
    machine_was, predictions_are = ("faster", "above") if shift > 0 else ("slower", "below")
    return Note(
        "unusual-speed",
        f"The machine was {machine_was} during this calibration than it usually is. "
        f"Predictions are for its usual speed, {format_percent(abs(change))} {predictions_are} the measured times.",
        change=change,
    )


def _entries_left_out(series: Series) -> Note | None:
    count = int(np.count_nonzero(~series.usable))
    if not series.axes or not count:
        return None
    finding = f"{counted(count, 'entry', 'entries')} with a zero or missing size or time: left out of the fit."
    return Note("entries-left-out", finding, count=count)
