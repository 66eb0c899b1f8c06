"""The model that a series' source had fitted itself, as StarPU keeps in its files."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from perfmodels.errors import DataError
from perfmodels.fitting.inverse import free_parameter, largest_within
from perfmodels.fitting.term_syntax import log_factors, parse_terms, term_names

COPY_SIZES = (64, 2**30)  # bytes; over which a formula that has no range of its own is shown

_SEARCHED = (1e-3, 1e20, 20_001)  # the values among which `within` looks: the first, the last, and how many


@dataclass(frozen=True)
class StoredModel:
    """A `Formula`, in seconds. Like StarPU's tools, it uses its terms, else a·size^b + c, else alpha·size^beta."""

    power: Mapping[str, float] | None = None
    offset_power: Mapping[str, float] | None = None
    terms: list[tuple[str, float]] | None = None
    """Each one's name, as `M*N^2`, and its coefficient."""
    size_range: tuple[float, float] | None = None
    transfer: bool = False
    """Whether it is a bus's latency and bandwidth, as `offset_power`."""

    @property
    def can_predict(self) -> bool:
        if self.terms:
            return any(coefficient for _, coefficient in self.terms)
        return bool(self.power or self.offset_power)

    @property
    def names(self) -> list[str]:
        return term_names(name for name, _ in self.terms) if self.terms else ["size"]

    def predict(self, point: Mapping[str, Any]) -> Any:
        """The time at a point, or at arrays of them. It is NaN where the formula gives no time above zero."""
        if set(point) != set(self.names):
            raise DataError(f"The stored model takes {' '.join(f'{name}=...' for name in self.names)}")
        values = [np.asarray(point[name], dtype=float) for name in self.names]
        with np.errstate(all="ignore"):
            time = self._evaluate(values)
            return np.where((time > 0) & np.isfinite(time), time, np.nan)

    def _evaluate(self, values: list[Any]) -> Any:
        if self.terms:
            logs = log_factors(np.log(np.stack(np.broadcast_arrays(*values), axis=-1)))
            exponents = {name: parse_terms(name, self.names)[-1] for name, _ in self.terms}
            return sum(coefficient * np.exp(logs @ exponents[name]) for name, coefficient in self.terms)
        (size,) = values
        if self.offset_power:
            return self.offset_power["a"] * size ** self.offset_power["b"] + self.offset_power["c"]
        assert self.power is not None
        return self.power["alpha"] * size ** self.power["beta"]

    def within(self, time: float, *, fixed: Mapping[str, float] | None = None) -> float | None:
        """The largest value of the parameter that is not `fixed` whose time is at most `time`."""
        values = np.geomspace(*_SEARCHED)
        point = {**(fixed or {}), free_parameter(self.names, fixed): values}
        times = np.nan_to_num(self.predict(point), nan=np.inf)
        return largest_within(np.log(values), np.log(times), math.log(time))

    def extrapolates(self, size: Any) -> Any:
        """Whether a size lies outside the range that its source measured."""
        low, high = self.size_range or (0, np.inf)
        return (size < low) | (size > high)
