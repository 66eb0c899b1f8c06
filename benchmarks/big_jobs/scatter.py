"""Matplotlib: draw n coloured points."""

import io

import numpy as np
from matplotlib.figure import Figure

from perfmodels.calibration import kernel

SIZE = 400_009


def setup(n):
    return tuple(np.random.default_rng(0).random((3, n)))


@kernel(setup=setup)
def job(x, y, colours):
    figure = Figure()
    figure.subplots().scatter(x, y, c=colours)
    figure.savefig(io.BytesIO(), format="png")
