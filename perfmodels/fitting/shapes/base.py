"""What a shape is."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from perfmodels.fitting.numerics import Floats, probabilities_from
from perfmodels.fitting.tuning import LEAST_NOISE


class Shape(NamedTuple):
    """A family of candidate formulas, and how likely each is."""

    name: Literal["flat", "logarithmic", "falling", "stepped", "exponential", "factorial"]
    candidates: Callable[[Floats], Floats]
    """Gives ln time for ln sizes, with a row for each candidate."""
    probabilities: Floats
    misfit: float
    """The standard deviation of the points around the shape, in ln time."""

    def at(self, x: Floats) -> Floats:
        """ln time at these ln sizes: the mean of the candidates, by their probabilities."""
        if self.name in ("falling", "stepped"):
            # A few unlikely laws are steep, and far out they would outweigh all the others in a mean.
            return self.quantile(x, 0.5)
        values: Floats = self.probabilities @ self.candidates(x)
        return values

    def quantile(self, x: Floats, share: float) -> Floats:
        """The ln time at each ln size below which this share of the candidates lie, by their probabilities."""
        candidates, columns = self.candidates(x), np.arange(len(x))
        order = candidates.argsort(axis=0)
        rank = (self.probabilities[order].cumsum(axis=0) < share).sum(axis=0)
        values: Floats = candidates[order[rank, columns], columns]
        return values

    @property
    def explodes(self) -> bool:
        """Whether it grows faster than any power."""
        return self.name in ("exponential", "factorial")


def posterior(squares: Floats, spare_points: float, log_prior: Floats) -> Floats:
    """How likely each candidate is, given its mean squared residual and noise of an unknown size."""
    # The floor, a tenth of the least noise, keeps the logarithm of an exact fit finite.
    return probabilities_from(log_prior - spare_points / 2 * np.log(squares + LEAST_NOISE**2 / 100))
