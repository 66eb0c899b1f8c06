"""The exponents that are considered, and how likely each is before any data is seen."""

import numpy as np

from perfmodels.fitting.data import Floats

EXPONENTS = np.array([*np.arange(3, 22) / 10, 2.2, 2.4, 2.6, 2.8, 3, 3.25, 3.5, 4, 4.5, 5, 6, 8, 12])
WHOLE = (1, 1.5, 2, 3)  # those that algorithms have


def prior(exponents: Floats, centre: float, width: float, whole: dict[float, float]) -> Floats:
    """ln of a heavy-tailed bell in ln b, plus extra weight on the exponents that algorithms have."""
    logs = np.log(exponents)
    bell = np.gradient(logs) * (1 + ((logs - np.log(centre)) / width) ** 2 / 8) ** -4.5
    weights: Floats = np.log(bell / bell.sum() + [whole.get(b, 0.0) for b in exponents])
    return weights
