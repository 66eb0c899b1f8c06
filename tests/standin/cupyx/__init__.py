import numpy as _np


def zeros_pinned(shape, dtype=float, order="C"):
    return _np.zeros(shape, dtype, order)
