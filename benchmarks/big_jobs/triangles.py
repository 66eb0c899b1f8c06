"""SciPy: a Delaunay triangulation, by Qhull."""

import numpy as np
from scipy.spatial import Delaunay

from perfmodels.calibration import kernel

SIZE = 800_011


def setup(n):
    return (np.random.default_rng(0).random((n + 4, 2)),)


@kernel(setup=setup)
def job(points):
    return Delaunay(points)
