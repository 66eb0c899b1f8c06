"""time = alpha · size^beta, by least squares on logarithms."""

import math
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from perfmodels.fitting.data import coefficient, evaluate, logarithms, relative_errors, require_sizes

_NAME = "alpha size ^ beta"


@dataclass(frozen=True)
class PowerFit:
    """alpha · size^beta, in the unit of the times fitted. The errors are fractions of the measured times."""

    alpha: float
    beta: float
    typical_error: float
    worst_error: float

    def predict(self, sizes: ArrayLike) -> Any:
        """A float for a number, an array for an array."""
        return evaluate(lambda x: math.log(self.alpha) + self.beta * x, sizes)


def fit_power(sizes: ArrayLike, times: ArrayLike) -> PowerFit:
    """Fit a straight line in log-log, as StarPU's regression model does. It needs two different sizes."""
    x, y = logarithms(sizes, times)
    require_sizes(x, 2, _NAME)
    centred = x - x.mean()
    beta = float(centred @ (y - y[0]) / (centred @ centred))
    log_alpha = float(y.mean() - beta * x.mean())
    return PowerFit(coefficient(log_alpha, _NAME), beta, *relative_errors(log_alpha + beta * x - y))
