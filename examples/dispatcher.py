"""Choosing an implementation for each call by an exported model, in a program that does not have perfmodels.

perfmodel-export convolve --store examples/store -o convolve_model.py
PYTHONPATH=. python examples/dispatcher.py
"""

import convolve_model
import numpy as np


def by_fft(signal, taps):
    length = len(signal) + len(taps) - 1
    return np.fft.irfft(np.fft.rfft(signal, length) * np.fft.rfft(taps, length), length)


IMPLEMENTATIONS = {"cpu (direct)": np.convolve, "cpu (fft)": by_fft}

for size, taps in ((100_000, 4), (100_000, 4000)):
    fastest = convolve_model.fastest(size, taps=taps)
    result = IMPLEMENTATIONS[fastest](np.ones(size), np.ones(taps))
    print(
        f"{taps} taps: {fastest}, expected in {convolve_model.predict(size, taps=taps):.2g} s; peak {result.max():.0f}"
    )
