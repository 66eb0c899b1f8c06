"""time = alpha · size^beta, by least squares on logarithms."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from perfmodels.fitting.inputs import coefficient, logarithms, require_sizes
from perfmodels.fitting.inverse import largest_by_formula, require_nothing_fixed
from perfmodels.fitting.model import ONE_SIZE, Sizes, checked_sizes
from perfmodels.fitting.numerics import relative_errors, times_from

_NAME = "alpha size ^ beta"


@dataclass(frozen=True)
class PowerFit:
    """The formula alpha · size^beta, in the unit of the times fitted.

    Attributes:
        alpha: The time at size 1.
        beta: The slope in log-log.
        typical_error: The median miss at the measured sizes, as a fraction of the measured time.
        worst_error: The largest such miss.
    """

    alpha: float
    beta: float
    typical_error: float
    worst_error: float

    names: ClassVar[tuple[str, ...]] = ONE_SIZE

    def predict(self, sizes: Sizes) -> Any:
        """The time at each size: a float for a number, an array for an array."""
        return times_from(math.log(self.alpha) + self.beta * np.log(checked_sizes(sizes)))

    def within(self, time: float, *, fixed: Mapping[str, float] | None = None) -> float | None:
        """The largest size that takes at most `time`: None if none does, and infinity if there is no limit.

        `fixed` is for models of several parameters, and must be empty here.
        """
        require_nothing_fixed(fixed)
        return largest_by_formula(self.alpha, self.beta, 0.0, time)


def fit_power(sizes: ArrayLike, times: ArrayLike) -> PowerFit:
    """Fit a straight line in log-log, as StarPU's regression model does.

    Args:
        sizes: The size of each measurement. They may come in any order, and repeated.
        times: The time of each, in any one unit.

    Returns:
        The formula alpha · size^beta, in that unit.

    Raises:
        DataError: A size or time is not a finite number above zero, or the two lists differ in length.
        InvalidFitError: There are fewer than two different sizes.

    Example:
        >>> formula = fit_power([10, 100, 1000], [0.2, 20, 2000])
        >>> round(formula.alpha, 6), round(formula.beta, 6)
        (0.002, 2.0)
    """
    log_sizes, log_times = logarithms(sizes, times)
    require_sizes(log_sizes, 2, _NAME)
    centred = log_sizes - log_sizes.mean()
    # Any offset gives the same slope. With the first time, equal times give exactly 0.
    beta = float(centred @ (log_times - log_times[0]) / (centred @ centred))
    log_alpha = float(log_times.mean() - beta * log_sizes.mean())
    residuals = log_alpha + beta * log_sizes - log_times
    return PowerFit(coefficient(log_alpha, _NAME), beta, *relative_errors(residuals))
