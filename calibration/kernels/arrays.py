"""Array kernels, each written once for NumPy and CuPy.

Where CuPy would make temporaries, and on OpenCL, they run as the versions in `on_device`.

Those with `mutates=False` may be repeated on their own output: its values neither overflow nor turn subnormal, and
the time does not depend on them. `memory` allows for the temporaries. CuPy cannot capture its calls of cuBLAS,
cuSOLVER and Thrust into a graph.
"""

import math
from typing import Any

from perfmodels.calibration.definition import kernel
from perfmodels.calibration.kernels import on_device
from perfmodels.calibration.kernels.buffers import random
from perfmodels.calibration.kernels.on_device import Array
from perfmodels.calibration.kernels.versions import with_versions

_FULL_WIDTH = ("float64", "float32")  # for the routines that the libraries do not have in 16 bits


@with_versions(cuda=on_device.axpy, opencl=on_device.axpy)
@kernel(
    setup=lambda n, xp, dtype: random(xp, dtype, n, n),
    flops=lambda n: 2 * n,
    moved_bytes=lambda n, itemsize: 3 * n * itemsize,
    memory=lambda n, itemsize: 3 * n * itemsize,
    access="r rw",
    mutates=False,
    smallest=64,
)
def axpy(x: Array, y: Array) -> None:
    """y += a x, on vectors of n elements."""
    y += 0.5 * x


@with_versions(opencl=on_device.scal)
@kernel(
    setup=lambda n, xp, dtype: random(xp, dtype, n),
    flops=lambda n: n,
    moved_bytes=lambda n, itemsize: 2 * n * itemsize,
    memory=lambda n, itemsize: n * itemsize,
    access="rw",
    mutates=False,
    smallest=64,
)
def scal(x: Array) -> None:
    """x *= a, on a vector of n elements."""
    x *= -1.0  # any other magnitude ends in infinities or in slow subnormals


@with_versions(cuda=on_device.dot, opencl=on_device.dot)
@kernel(
    setup=lambda n, xp, dtype: random(xp, dtype, n, n),
    flops=lambda n: 2 * n,
    moved_bytes=lambda n, itemsize: 2 * n * itemsize,
    memory=lambda n, itemsize: 3 * n * itemsize,
    access="r r",
    mutates=False,
    threaded=True,
    smallest=64,
)
def dot(x: Array, y: Array) -> Array:
    """The dot product of two vectors of n elements."""
    return x.dot(y)


@with_versions(opencl=on_device.copy)
@kernel(
    setup=lambda n, xp, dtype: random(xp, dtype, n, n),
    moved_bytes=lambda n, itemsize: 2 * n * itemsize,
    memory=lambda n, itemsize: 2 * n * itemsize,
    access="r w",
    mutates=False,
    smallest=64,
)
def copy(x: Array, y: Array) -> None:
    """y = x, on vectors of n elements."""
    y[...] = x


@with_versions(opencl=on_device.gemv, fits_a_graph=False)
@kernel(
    setup=lambda n, xp, dtype: random(xp, dtype, (n, n), n, n),
    flops=lambda n: 2 * n * n,
    moved_bytes=lambda n, itemsize: (n * n + 2 * n) * itemsize,
    memory=lambda n, itemsize: (n * n + 2 * n) * itemsize,
    access="r r w",
    mutates=False,
    threaded=True,
    smallest=8,
)
def gemv(a: Array, x: Array, y: Array) -> None:
    """y = A x, with an n by n matrix."""
    a.dot(x, out=y)


@with_versions(opencl=on_device.gemm, fits_a_graph=False)
@kernel(
    setup=lambda n, xp, dtype: random(xp, dtype, (n, n), (n, n), (n, n)),
    flops=lambda n: 2 * n**3,
    moved_bytes=lambda n, itemsize: 3 * n * n * itemsize,
    memory=lambda n, itemsize: 3 * n * n * itemsize,
    access="r r w",
    mutates=False,
    threaded=True,
    smallest=8,
)
def gemm(a: Array, b: Array, c: Array) -> None:
    """C = A B, with n by n matrices."""
    a.dot(b, out=c)


@with_versions(opencl=on_device.gemm, fits_a_graph=False)
@kernel(
    setup=lambda m, n, k, xp, dtype: random(xp, dtype, (m, k), (k, n), (m, n)),
    params={"m": "16..1024:x4", "n": "16..1024:x4", "k": "16..1024:x4"},
    flops=lambda m, n, k: 2 * m * n * k,
    moved_bytes=lambda m, n, k, itemsize: (m * k + k * n + m * n) * itemsize,
    memory=lambda m, n, k, itemsize: (m * k + k * n + m * n) * itemsize,
    access="r r w",
    mutates=False,
    threaded=True,
)
def gemm_mnk(a: Array, b: Array, c: Array) -> None:
    """C = A B, with A m by k and B k by n."""
    a.dot(b, out=c)


def _positive_definite(n: int, xp: Any, dtype: Any) -> Array:
    (a,) = random(xp, dtype, (n, n))
    return (a + a.T) / 2 + n * xp.eye(n, dtype=dtype)  # the diagonal dominates


@with_versions(fits_a_graph=False)
@kernel(
    setup=_positive_definite,
    flops=lambda n: n**3 / 3 + n**2 / 2 + n / 6,
    moved_bytes=lambda n, itemsize: 2 * n * n * itemsize,
    memory=lambda n, itemsize: n * n * (2 * itemsize + 3 * 8),  # NumPy factors a float64 copy whatever the type
    access="r",
    mutates=False,
    threaded=True,
    smallest=8,
    dtypes=_FULL_WIDTH,
)
def cholesky(a: Array, xp: Any) -> Array:
    """The Cholesky factor of an n by n matrix."""
    return xp.linalg.cholesky(a)


def _complex(n: int, xp: Any, dtype: Any) -> Array:
    real, imaginary = random(xp, dtype, n, n)
    return real + 1j * imaginary


@with_versions()
@kernel(
    setup=_complex,
    flops=lambda n: 5 * n * math.log2(n),  # the customary count, whatever the algorithm
    moved_bytes=lambda n, itemsize: 4 * n * itemsize,
    memory=lambda n, itemsize: 12 * n * itemsize,
    access="r",
    mutates=False,
    smallest=16,
    dtypes=_FULL_WIDTH,
)
def fft(x: Array, xp: Any) -> Array:
    """The Fourier transform of n complex numbers."""
    return xp.fft.fft(x)


@with_versions(fits_a_graph=False)
@kernel(
    setup=lambda n, xp, dtype: random(xp, dtype, n),
    moved_bytes=lambda n, itemsize: 2 * n * itemsize,
    memory=lambda n, itemsize: 4 * n * itemsize,
    access="rw",
    smallest=64,
    dtypes=_FULL_WIDTH,
)
def sort(x: Array) -> None:
    """Sort n random numbers in place."""
    x.sort()


@with_versions(cuda=on_device.stencil, opencl=on_device.stencil)
@kernel(
    setup=lambda n, xp, dtype: random(xp, dtype, (n, n), (n, n)),
    flops=lambda n: 4 * max(n - 2, 0) ** 2,
    moved_bytes=lambda n, itemsize: 2 * n * n * itemsize,
    memory=lambda n, itemsize: 4 * n * n * itemsize,
    access="r w",
    mutates=False,
    smallest=8,
)
def stencil(grid: Array, out: Array) -> None:
    """One five-point Jacobi sweep over an n by n grid."""
    out[1:-1, 1:-1] = 0.25 * (grid[:-2, 1:-1] + grid[2:, 1:-1] + grid[1:-1, :-2] + grid[1:-1, 2:])
