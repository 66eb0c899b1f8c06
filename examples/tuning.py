"""Two kernels with a setting to choose.

perfmodel-calibrate examples/tuning.py:transpose --sizes 256..2048 --param block=8..2048:x4
perfmodel-calibrate examples/tuning.py:convolve --sizes 1k..256k:x4 --param taps=4..4096:x4 --param kind=direct,fft
"""

import numpy as np
import scipy.signal

from perfmodels.calibration import kernel


@kernel(setup=lambda n: np.random.random((n, n)))
def transpose(a, block=32):
    result = np.empty_like(a)
    for i in range(0, len(a), block):
        for j in range(0, len(a), block):
            result[j : j + block, i : i + block] = a[i : i + block, j : j + block].T
    return result


@kernel(setup=lambda n, taps=64: (np.random.random(n), np.random.random(taps)))
def convolve(signal, weights, kind="fft"):
    if kind == "direct":
        return np.convolve(signal, weights)
    return scipy.signal.fftconvolve(signal, weights)
