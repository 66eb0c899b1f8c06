"""SciPy: hierarchical clustering, whose memory is quadratic."""

import numpy as np
from scipy.cluster.hierarchy import linkage

from perfmodels.calibration import kernel

SIZE = 16_001


def setup(n):
    return (np.random.default_rng(0).random((n + 2, 10)),)


@kernel(setup=setup)
def job(points):
    return linkage(points, "average")
