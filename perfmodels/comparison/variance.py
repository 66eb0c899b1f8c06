"""The variance of an ln time, in three parts that are known to different degrees.

Samples of one round share the machine's state, and rounds of one process share its layout in memory. So a part of the
variance averages out over entries, a part only over rounds, and a part only over processes.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from perfmodels.comparison.curves import Indices
from perfmodels.fitting.difference import Criterion, Difference
from perfmodels.fitting.points import LEAST_NOISE
from perfmodels.measurements.entries import Floats

BY_ENTRY, BY_ROUND, BY_PROCESS = range(3)  # the parts, as they lie along the first axis
TINY = 1e-300  # the least divisor, for where there is no variance at all
_EXACT = 1e6  # the degrees of freedom of a variance that is known and not estimated


class Variance(NamedTuple):
    """The three parts along the first axis, each with its degrees of freedom. NaN is unknown."""

    parts: Floats
    dofs: Floats

    @classmethod
    def independent(cls, variance: Any, dof: Any = _EXACT) -> Self:
        """A variance of which no part is shared with other entries."""
        zero = np.zeros_like(variance, dtype=float)
        return cls(np.array([variance, zero, zero]), np.array([zero + dof, zero, zero]))

    @property
    def is_known(self) -> bool:
        return not np.isnan(self.parts).any()

    def take(self, rows: Indices) -> "Variance":
        """The variances of some of the entries."""
        return Variance(self.parts[:, rows], self.dofs[:, rows])

    def plus(self, other: "Variance") -> "Variance":
        """The variance of the sum or the difference of two independent estimates."""
        parts = self.parts + other.parts
        with np.errstate(all="ignore"):
            dofs = parts**2 / (self._satterthwaite_terms() + other._satterthwaite_terms())
        # Processes of two runs vary alike, so the two estimates of that, each from few processes, support each other.
        pooled = 2 * np.minimum(self.dofs[BY_PROCESS], other.dofs[BY_PROCESS])
        dofs[BY_PROCESS] = np.fmax(dofs[BY_PROCESS], pooled)
        return Variance(parts, np.nan_to_num(dofs, posinf=_EXACT))

    def widened(self, variance: float) -> "Variance":
        """The same with a further variance that is known, and so costs no degrees of freedom."""
        if not variance:
            return self
        parts, dofs = self.parts.copy(), self.dofs.copy()
        parts[BY_ENTRY] += variance
        term = np.maximum(self._satterthwaite_terms()[BY_ENTRY], TINY)
        dofs[BY_ENTRY] = np.minimum(parts[BY_ENTRY] ** 2 / term, _EXACT)
        return Variance(parts, dofs)

    def _satterthwaite_terms(self) -> Floats:
        """A sum of variances has (their sum)² / (the sum of these terms) degrees of freedom."""
        return self.parts**2 / np.maximum(self.dofs, 1)

    def around(self, value: Any) -> Difference:
        """An estimate that has this variance."""
        error = np.sqrt(self.parts.sum(axis=0) + LEAST_NOISE**2)
        dof = error**4 / np.maximum(self._satterthwaite_terms().sum(axis=0), TINY)
        return Difference(value, error, np.clip(dof, 1, _EXACT))

    def margin(self, criterion: Criterion) -> Any:
        """Half the width of the interval of any estimate that has this variance."""
        return self.around(0.0).margin(criterion)
