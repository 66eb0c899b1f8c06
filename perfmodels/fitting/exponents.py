"""How likely each exponent is before any data is seen."""

from collections.abc import Mapping

import numpy as np

from perfmodels.fitting import tuning
from perfmodels.fitting.numerics import Floats


def log_prior(exponents: Floats, centre: float, width: float, extra: Mapping[float, float]) -> Floats:
    """ln of the prior weight of each exponent on a grid.

    The weights are those of Student's t in ln b, around `centre` and with the scale `width`. They sum to 1, and the
    exponents in `extra` get that much more.
    """
    logs, freedom = np.log(exponents), tuning.PRIOR_FREEDOM
    density = (1 + ((logs - np.log(centre)) / width) ** 2 / freedom) ** (-(freedom + 1) / 2)
    mass = np.gradient(logs) * density
    weights: Floats = np.log(mass / mass.sum() + [extra.get(b, 0.0) for b in exponents])
    return weights
