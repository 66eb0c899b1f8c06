"""The array kernels as an accelerator runs them: each makes one pass over its data, with no temporary array.

Each function takes the device's `xp` and the kernel's inputs, and gives the call to time.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from perfmodels.calibration.kernels.device_source import GROUP, PER_ITEM, STENCIL_GROUP, TILE, source

Array = Any  # NumPy's, CuPy's or PyOpenCL's
Launch = Callable[[], Any]
Extent = tuple[int, ...]


def is_opencl(xp: Any) -> bool:
    return hasattr(xp, "queue")


def _launcher(xp: Any, name: str, dtype: Any, items: Extent, group: Extent, *values: Array | int) -> Launch:
    """A kernel of `device_source`, with its arguments, over at least so many work-items in groups of that shape."""
    groups = tuple(max(math.ceil(extent / side), 1) for extent, side in zip(items, group, strict=True))
    if not is_opencl(xp):
        arguments = tuple(np.int64(value) if isinstance(value, int) else value for value in values)
        return functools.partial(_cuda_kernel(xp, name, dtype.name), groups, group, arguments)

    compiled = getattr(xp.program(source("opencl", dtype.name)), name)
    whole = tuple(count * side for count, side in zip(groups, group, strict=True))
    arguments = tuple(np.int64(value) if isinstance(value, int) else value.data for value in values)

    def launch() -> None:
        compiled(xp.queue, whole, group, *arguments)

    return launch


@functools.cache
def _cuda_kernel(cupy: Any, name: str, dtype: str) -> Any:
    return cupy.RawKernel(source("cuda", dtype), name)


def fill_random(xp: Any, x: Array, seed: int) -> Launch:
    n = math.prod(x.shape)
    return _launcher(xp, "fill_random", x.dtype, (n,), (GROUP,), x, n, seed)


def axpy(xp: Any, x: Array, y: Array) -> Launch:
    return _launcher(xp, "axpy", x.dtype, x.shape, (GROUP,), x, y, *x.shape)


def scal(xp: Any, x: Array) -> Launch:
    return _launcher(xp, "scal", x.dtype, x.shape, (GROUP,), x, *x.shape)


def copy(xp: Any, x: Array, y: Array) -> Launch:
    return _launcher(xp, "copy", x.dtype, x.shape, (GROUP,), x, y, *x.shape)


def dot(xp: Any, x: Array, y: Array) -> Launch:
    (n,) = x.shape
    count = math.ceil(n / (GROUP * PER_ITEM))
    parts = xp.empty(count, dtype=np.float64 if x.dtype == np.float64 else np.float32)
    total = xp.empty((), dtype=x.dtype)
    multiply = _launcher(xp, "dot_parts", x.dtype, (count * GROUP,), (GROUP,), x, y, parts, n)
    add = _launcher(xp, "add_parts", x.dtype, (GROUP,), (GROUP,), parts, total, count)

    def launch() -> Array:
        multiply()
        add()
        return total

    return launch


def gemv(xp: Any, a: Array, x: Array, y: Array) -> Launch:
    (n,) = x.shape
    return _launcher(xp, "gemv", a.dtype, (n * GROUP,), (GROUP,), a, x, y, n)


def gemm(xp: Any, a: Array, b: Array, c: Array) -> Launch:
    (m, k), (_, n) = a.shape, b.shape
    return _launcher(xp, "gemm", a.dtype, (n, m), (TILE, TILE), a, b, c, m, n, k)


def stencil(xp: Any, grid: Array, out: Array) -> Launch:
    n = grid.shape[0]
    return _launcher(xp, "stencil", grid.dtype, (n - 2, n - 2), STENCIL_GROUP, grid, out, n)
