"""The model that a series' source had fitted itself, as StarPU keeps in its files."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from perfmodels.errors import DataError
from perfmodels.fitting.terms import parse_terms, term_names

COPY_SIZES = (64, 2**30)  # bytes; over which a formula that has no range of its own is shown


@dataclass(frozen=True)
class StoredModel:
    """In seconds. It predicts by its terms, else by a·size^b + c, else by alpha·size^beta, as StarPU's tools do."""

    power: Mapping[str, float] | None = None
    offset_power: Mapping[str, float] | None = None
    terms: list[tuple[str, float]] | None = None
    """Each one's name, as `M*N^2`, and its coefficient."""
    size_range: tuple[float, float] | None = None
    transfer: bool = False

    @property
    def can_predict(self) -> bool:
        return any(value for _, value in self.terms) if self.terms else bool(self.power or self.offset_power)

    @property
    def names(self) -> list[str]:
        return term_names(name for name, _ in self.terms) if self.terms else ["size"]

    def predict(self, point: Mapping[str, Any]) -> Any:
        """NaN where the formula gives no time above zero."""
        if set(point) != set(self.names):
            raise DataError(f"The stored model takes {' '.join(f'{name}=...' for name in self.names)}")
        values = [np.asarray(point[name], dtype=float) for name in self.names]
        with np.errstate(all="ignore"):
            if self.terms:
                logs = np.log(np.stack(np.broadcast_arrays(*values), axis=-1))
                time = sum(factor * np.exp(logs @ parse_terms(name, self.names)[-1]) for name, factor in self.terms)
            elif self.offset_power:
                time = self.offset_power["a"] * values[0] ** self.offset_power["b"] + self.offset_power["c"]
            else:
                assert self.power is not None
                time = self.power["alpha"] * values[0] ** self.power["beta"]
            return np.where((time > 0) & np.isfinite(time), time, np.nan)

    def extrapolates(self, size: Any) -> Any:
        low, high = self.size_range or (0, np.inf)
        return (size < low) | (size > high)
