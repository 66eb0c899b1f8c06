"""A job to plan: joining two tables of n rows.

perfmodel-calibrate examples/planning.py:join
"""

import numpy as np

from perfmodels.calibration import kernel


@kernel(setup=lambda n: (np.random.permutation(n), np.random.permutation(n)))
def join(left, right):
    return np.intersect1d(left, right, assume_unique=True, return_indices=True)
