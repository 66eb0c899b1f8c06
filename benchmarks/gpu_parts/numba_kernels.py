"""Numba's simulator, on which the tests run this, looks for `cuda` in a kernel's module."""

from numba import cuda


@cuda.jit
def _double(x):
    i = cuda.grid(1)
    if i < x.size:
        x[i] *= 2


def double(x) -> None:
    threads = min(x.size, 256)
    _double[(x.size + threads - 1) // threads, threads](x)
