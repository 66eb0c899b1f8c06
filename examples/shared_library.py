"""A C, C++ or Fortran function in a shared library.

cc -O2 -shared -fPIC examples/triad.c -o examples/libtriad.so
perfmodel-calibrate examples/shared_library.py
"""

import ctypes
from pathlib import Path

import numpy as np

from perfmodels.calibration import kernel

library = ctypes.CDLL(str(Path(__file__).with_name("libtriad.so")))
vector = np.ctypeslib.ndpointer(np.float64, flags="C_CONTIGUOUS")
library.triad.argtypes = [ctypes.c_size_t, vector, vector, vector, ctypes.c_double]
library.triad.restype = None

triad = kernel(
    library.triad,
    setup=lambda n: (n, np.zeros(n), np.random.random(n), np.random.random(n), 3.0),
    flops=lambda n: 2 * n,
    moved_bytes=lambda n: 24 * n,
    mutates=False,  # it overwrites its output, which makes no difference to the next call
    access="w r r",
    smallest=256,
)
