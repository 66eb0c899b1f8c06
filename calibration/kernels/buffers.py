"""The built-in kernels' inputs."""

import math
from typing import Any

import numpy as np

from perfmodels.calibration.kernels.on_device import Array, fill_random, is_opencl

_CACHE_LINE = 64  # bytes


def empty(xp: Any, shape: int | tuple[int, ...], dtype: Any) -> Array:
    """An array that starts on a cache line, as CuPy's all do.

    NumPy's start on any multiple of 16 bytes, and on some processors a copy between two that lie 16 bytes apart
    within their pages is fifteen times slower. That is chance, and no property of the size.
    """
    if xp is not np:
        return xp.empty(shape, dtype=dtype)
    length = math.prod(shape if isinstance(shape, tuple) else (shape,)) * np.dtype(dtype).itemsize
    memory = np.empty(length + _CACHE_LINE, dtype=np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + length].view(dtype).reshape(shape)


def random(xp: Any, dtype: Any, *shapes: int | tuple[int, ...]) -> tuple[Array, ...]:
    """For each shape, an array of numbers from 0 to 1. They are the same in every run."""
    if xp is not np:
        # CuPy's generator would take 12 MiB for its state, and a second array for each.
        arrays = tuple(empty(xp, shape, dtype) for shape in shapes)
        for seed, array in enumerate(arrays):
            fill_random(xp, array, seed)()
        return arrays
    if np.dtype(dtype).itemsize < np.float32().itemsize:  # the generator has no 16-bit types
        return tuple(array.astype(dtype) for array in random(xp, np.float32, *shapes))
    generator = np.random.default_rng(0)
    arrays = tuple(empty(xp, shape, dtype) for shape in shapes)
    for array in arrays:
        generator.random(dtype=dtype, out=array)
    return arrays


def filled_bytes(xp: Any, count: int) -> Array:
    """An array of `count` bytes that has been written to, so that no page is first touched inside the timer."""
    if is_opencl(xp):
        return xp.ones(count, np.uint8)
    array = empty(xp, count, np.uint8)
    array.fill(1)
    return array
