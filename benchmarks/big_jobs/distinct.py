"""NumPy: the distinct values of an array, with the inverse."""

import numpy as np

from perfmodels.calibration import kernel

SIZE = 30_000_001


def setup(n):
    return (np.random.default_rng(0).integers(n, size=n),)


@kernel(setup=setup)
def job(values):
    return np.unique(values, return_inverse=True, return_counts=True)
