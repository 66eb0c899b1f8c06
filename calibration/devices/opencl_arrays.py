"""What a kernel's argument `xp` is on an OpenCL device: the queue to launch on, and a few of NumPy's functions."""

import functools
import weakref
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import pyopencl as cl
import pyopencl.array

from perfmodels.errors import CalibrationError

Shape = int | tuple[int, ...]


class OpenCLArrays(ModuleType):
    """Makes `pyopencl.array.Array`s on one queue. Like any `xp` it is a module, and so never taken for an input."""

    def __init__(self, queue: Any) -> None:
        super().__init__("xp")
        self.queue = queue
        self.context = queue.context
        self.random = SimpleNamespace(random=self._random)
        self.program = functools.cache(self._program)
        self._arrays: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(
            f"on OpenCL, xp has no {name}. It has queue, context, program, asarray, empty, zeros, ones "
            "and random.random"
        )

    def _program(self, source: str) -> SimpleNamespace:
        """The kernels of an OpenCL C source, as attributes. Each source is built once."""
        built = cl.Program(self.context, source).build()
        return SimpleNamespace(**{kernel.function_name: kernel for kernel in built.all_kernels()})

    def empty(self, shape: Shape, dtype: Any = np.float64) -> Any:
        if np.dtype(dtype) == np.float64 and not self.queue.device.double_fp_config:
            raise CalibrationError("this OpenCL device has no float64 (choose --dtype float32)")
        array = pyopencl.array.empty(self.queue, shape, dtype)
        self._arrays[id(array)] = array
        return array

    def asarray(self, values: Any, dtype: Any = None) -> Any:
        on_host = np.asarray(values, dtype, order="C")
        array = self.empty(on_host.shape, on_host.dtype)
        # As bytes, since Python's buffers do not know bfloat16.
        if on_host.size:
            cl.enqueue_copy(self.queue, array.data, on_host.reshape(-1).view(np.uint8))
        return array

    def zeros(self, shape: Shape, dtype: Any = np.float64) -> Any:
        return self._filled(shape, dtype, 0)

    def ones(self, shape: Shape, dtype: Any = np.float64) -> Any:
        return self._filled(shape, dtype, 1)

    def _filled(self, shape: Shape, dtype: Any, value: int) -> Any:
        array = self.empty(shape, dtype)
        if array.size:  # by the driver, so that a setup compiles nothing
            pattern = np.full(1, value, dtype).view(np.uint8)
            cl.enqueue_fill_buffer(self.queue, array.data, pattern, 0, array.nbytes)
        return array

    def _random(self, size: Shape, dtype: Any = np.float64) -> Any:
        return self.asarray(np.random.random(size), dtype)

    def bytes_in_use(self) -> int:
        """Of the arrays that were made here. OpenCL itself has no way to ask for the free memory."""
        return sum(array.nbytes for array in self._arrays.values())
