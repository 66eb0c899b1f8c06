"""The calls of CUDA's driver that CuPy does not offer."""

import contextlib
import ctypes
import functools
import sys
from collections.abc import Iterator
from typing import Any

_RELAXED = 2  # CU_STREAM_CAPTURE_MODE_RELAXED


@functools.cache
def library() -> Any:
    return ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")


@contextlib.contextmanager
def beside_captures() -> Iterator[None]:
    """Let this thread query and wait for events, which would otherwise spoil a graph that any thread is capturing."""
    exchange = library().cuThreadExchangeStreamCaptureMode
    mode = ctypes.pointer(ctypes.c_int(_RELAXED))
    exchange(mode)  # leaves the thread's earlier mode in it
    try:
        yield
    finally:
        exchange(mode)


def count_nodes(graph: int) -> int:
    """The operations in the graph with that handle."""
    count = ctypes.pointer(ctypes.c_size_t())
    library().cuGraphGetNodes(ctypes.c_void_p(graph), None, count)
    return int(count[0])
