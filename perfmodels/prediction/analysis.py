"""Every model of a series, with the reasons for those that the data cannot support."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from perfmodels.common.text import counted
from perfmodels.common.units import format_percent
from perfmodels.errors import DataError, InvalidFitError
from perfmodels.fitting import OffsetPowerFit, PowerFit, Predictor, TermModel, fit_offset_power, fit_power
from perfmodels.model.history import History, Series
from perfmodels.model.stored import StoredModel

T = TypeVar("T")

_ROUGH = 0.25  # a cross-validated error that is more likely noise than the curve's shape
_UNUSUAL = 0.1  # in ln time; predictions that are this far from the table need a word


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
    symbol: str
    series: Series
    name: str
    model: Predictor | TermModel | Invalid
    notes: tuple[str, ...]
    """On the revision and the fit."""

    @property
    def warnings(self) -> tuple[str, ...]:
        return (*self.series.warnings, *self.notes)

    @property
    def brief_warnings(self) -> tuple[str, ...]:
        """For commands that only use the model: those of the measuring are counted, not repeated."""
        if not self.series.warnings:
            return self.notes
        return (
            *self.notes,
            f"Its measuring drew {counted(len(self.series.warnings), 'warning')}; see perfmodel-display.",
        )

    @property
    def valid(self) -> bool:
        """A cost that has no size needs no model: its one entry is the answer."""
        return not isinstance(self.model, Invalid) or self.series.is_cost or bool(self.transfer())

    def stored(self) -> StoredModel | Invalid:
        stored = self.series.stored
        return stored if stored and stored.can_predict else Invalid("Its source stored no usable model.")

    @cached_property
    def power(self) -> PowerFit | Invalid:
        return attempt(lambda: fit_power(*self.series.curve()))

    @cached_property
    def offset_power(self) -> OffsetPowerFit | Invalid:
        return attempt(lambda: fit_offset_power(*self.series.curve()))

    def chosen(self, which: str) -> Any:
        """The model that `--model which` names, or `Invalid`. A formula is fitted when first asked for."""
        return self.model if which == "best" else self.stored() if which == "stored" else getattr(self, which)

    def transfer(self) -> Transfer | None:
        series, model = self.series, self.model
        if (stored := series.stored) and stored.transfer and stored.offset_power:
            return Transfer(
                stored.offset_power["c"],
                1 / stored.offset_power["a"],
                stored.offset_power["c"] / stored.offset_power["a"],
            )
        is_copy = series.size_unit == "bytes" and np.array_equal(series.entries.column("moved_bytes"), series.sizes)
        if not is_copy or not isinstance(model, Predictor):
            return None
        smallest, largest = model.size_range
        latency, longest = model.predict(smallest), model.predict(largest)
        if longest <= 3 * latency:
            return Transfer(latency, None, None)
        bandwidth, sizes = (largest - smallest) / (longest - latency), np.geomspace(smallest, largest, 4000)
        reached = sizes[sizes / model.predict(sizes) >= bandwidth / 2]
        return Transfer(latency, bandwidth, round(reached[0]) if len(reached) and reached[0] > smallest else None)


def attempt(fit: Callable[[], T]) -> T | Invalid:
    try:
        return fit()
    except InvalidFitError as error:
        return Invalid(str(error))


def analyse(history: History, terms: str | None = None) -> list[Analysis]:
    if terms is not None and not any(series.axes for series in history.series):
        raise DataError("Terms need a size or parameters, and these timings have neither. Drop --terms.")
    return [_analyse(history, series, terms) for series in history.series]


def _analyse(history: History, series: Series, terms: str | None) -> Analysis:
    model = attempt(lambda: series.fit(terms))
    assert isinstance(model, Predictor | TermModel | Invalid)
    warnings = [*series.notes, *(() if isinstance(model, Invalid) else model.warnings)]
    if isinstance(model, Predictor) and "stddev" not in series.entries.columns and (model.cv_error or 0) > _ROUGH:
        warnings.append(
            f"The times jump by about {format_percent(model.cv_error or 0)} from size to size and have no spread of "
            "their own, so the interval at a measured size may be too narrow. Repeat the runs, at more sizes."
        )
    if series.speed and abs(shift := series.speed.shift(series.speed.typical(series.host_states))) > _UNUSUAL:
        warnings.append(
            f"The machine was {'faster' if shift > 0 else 'slower'} during this calibration than it usually is. "
            f"Predictions are for its usual speed, {format_percent(abs(math.expm1(shift)))} "
            f"{'above' if shift > 0 else 'below'} the measured times."
        )
    if series.axes and (left_out := int(np.count_nonzero(~series.usable))):
        warnings.append(
            f"{counted(left_out, 'entry', 'entries')} with a zero or missing size or time: left out of the fit."
        )
    return Analysis(history.symbol, series, history.name_of(series), model, tuple(warnings))
