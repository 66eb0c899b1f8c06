"""Importing this makes the real CuPy allocate without a device. Its pool, its hooks and its arrays are its own.

CuPy's modules call its wrapper of the CUDA runtime through a table of C pointers, which they read as they load.
"""

import ctypes
import itertools

from cupy_backends.cuda.api import runtime

TOTAL = 1 << 40
allocated = {}
_addresses = itertools.count(TOTAL, TOTAL)
_callbacks = []


def _replace(name, function, result, *arguments):
    capsule = runtime.__pyx_capi__[name]
    _callbacks.append(ctypes.PYFUNCTYPE(result, *arguments)(function))
    ctypes.pythonapi.PyCapsule_SetPointer(ctypes.py_object(capsule), _callbacks[-1])


def _malloc(size):
    address = next(_addresses)
    allocated[address] = size
    return address


_replace("getDevice", lambda: 0, ctypes.c_int)
_replace("getDeviceCount", lambda: 1, ctypes.c_int)
_replace("setDevice", lambda device: None, ctypes.py_object, ctypes.c_int)
_replace("malloc", _malloc, ctypes.c_ssize_t, ctypes.c_size_t)
_replace("free", allocated.pop, ctypes.py_object, ctypes.c_ssize_t)

import cupy  # noqa: E402

cupy.cuda.runtime.memGetInfo = lambda: (TOTAL - sum(allocated.values()), TOTAL)
