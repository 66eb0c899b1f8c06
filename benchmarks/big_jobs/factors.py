"""SuperLU: factor the Laplacian of a grid of n points."""

import scipy.sparse.linalg

from perfmodels.calibration import kernel

SIZE = 450_001


def setup(n):
    side = int(n**0.5) + 2
    line = scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (side, side))
    return (scipy.sparse.kronsum(line, line).tocsc(),)


@kernel(setup=setup)
def job(matrix):
    return scipy.sparse.linalg.splu(matrix)
