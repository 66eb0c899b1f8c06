"""Python functions as kernels.

perfmodel-calibrate examples/python_kernels.py:build
perfmodel-calibrate examples/python_kernels.py:order --sizes 1k..1M --check
perfmodel-calibrate examples/python_kernels.py
"""

import numpy as np

from perfmodels.calibration import kernel


def build(n):
    """A plain function gets the size and is timed whole."""
    return list(range(n))


# Two implementations of one symbol. Both sort in place, so each call gets its input back unsorted.
@kernel(symbol="order", implementation="quick", setup=lambda n: np.random.random(n))
def quick(x):
    x.sort(kind="quicksort")


@kernel(symbol="order", implementation="stable", setup=lambda n: np.random.random(n))
def stable(x):
    x.sort(kind="stable")


# With xp, the same code runs on the CPU and on every GPU.
@kernel(setup=lambda n, xp, dtype: xp.ones(n, dtype=dtype), flops=lambda n: 2 * n)
def squared_norm(x):
    return x.dot(x)
