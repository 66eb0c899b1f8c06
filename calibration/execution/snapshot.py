"""Noticing that a kernel changed its inputs, and putting them back.

They are put back in place, so that layout, views and pointers into them stay what the setup made.
"""

import collections
import contextlib
import functools
import mmap
import operator
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from perfmodels.calibration.definition.inputs import (
    AttributesView,
    OpaqueView,
    SlotsView,
    Unbuilt,
    gpu_library_of,
    is_array,
    is_jax_array,
    is_opencl_array,
    is_torch_tensor,
    mutable_parts,
    numpy_copy,
)

_SMALL_BLOCK = 1 << 16  # bytes; blocks this small never change how malloc treats larger ones


class Snapshot:
    """Copies of everything that a call could change. `parts` is what `mutable_parts` finds in the inputs."""

    def __init__(self, parts: list[Any]) -> None:
        self.restorable = not any(isinstance(part, Iterator) for part in parts)
        """False where only a new setup can renew an input: an iterator, a queue, a sparse tensor, a resized array."""
        copies = [(part, _copy(part)) for part in parts]
        self._saved = [(part, saved) for part, saved in copies if saved is not None]
        for part, saved in self._saved:
            if type(part) is np.ndarray and part.flags.owndata:
                # Pages that were never written all map to one page of zeros, and read too fast.
                part[...] = saved

    def keep_changed(self) -> list[Any]:
        """Give the parts that have changed. If there are any, only those are restored from here on."""
        changed = [(part, saved) for part, saved in self._saved if not _same(part, saved)]
        changed = self._without_caches(changed)
        if changed:
            self._saved = changed
        for part, saved in changed:
            resized = is_array(part) and part.shape != saved.shape
            if resized or isinstance(part, OpaqueView):
                self.restorable = False
        return [part for part, _ in changed]

    def _without_caches(self, changed: list[tuple[Any, Any]]) -> list[tuple[Any, Any]]:
        """Leave out the objects that have only gained attributes, as a sparse matrix does in its first product.

        What an object has learnt of data that is put back would no longer hold, so that is put back too.
        """
        gained_only = {id(part) for part, saved in changed if _has_only_gained(part, saved)}
        rewritten = {_identity(part) for part, _ in changed if id(part) not in gained_only}
        kept = []
        for part, saved in changed:
            if id(part) not in gained_only or rewritten & set(map(_identity, mutable_parts(saved.values()))):
                kept.append((part, saved))
        return kept

    def restore(self) -> None:
        for part, saved in self._saved:
            if is_opencl_array(part) and part.ndim and part.flags.c_contiguous:
                part.view(np.uint8)[...] = saved.view(np.uint8)  # as bytes, since PyOpenCL knows no 16-bit types
            elif is_array(part):
                writable = part.detach() if is_torch_tensor(part) else part
                writable[...] = saved
            elif isinstance(part, AttributesView | SlotsView):
                part.update(saved)
            elif isinstance(part, dict | set):
                part.clear()
                part.update(saved)
            elif isinstance(part, collections.deque):
                part.clear()
                part.extend(saved)
            else:
                part[:] = saved


def _has_only_gained(part: Any, saved: Any) -> bool:
    if not isinstance(part, AttributesView):
        return False
    return all(name in part.attributes and part.attributes[name] is value for name, value in saved.items())


def _identity(part: Any) -> int:
    """The same for two views of one object."""
    if isinstance(part, AttributesView):
        return id(part.attributes)
    return id(part.owner) if isinstance(part, SlotsView) else id(part)


def _copy(part: Any) -> Any:
    """A shallow copy, or None for what cannot change or cannot be copied."""
    if is_array(part):
        return _copy_array(part)
    if isinstance(part, Iterator | Unbuilt):
        return None
    if isinstance(part, dict):
        return dict(part)
    return part.copy() if hasattr(part, "copy") else part[:]


def _copy_array(array: Any) -> Any:
    if isinstance(array, np.generic) or is_jax_array(array):
        return None  # immutable
    if not isinstance(array, np.ndarray):
        return array.detach().clone() if is_torch_tensor(array) else array.copy()
    if not array.flags.writeable:
        return None
    return _copy_without_malloc(array) if _is_large_block(array) else array.copy(order="K")


def _is_large_block(array: Any) -> bool:
    """Whether it is a plain NumPy array of numbers in one large stretch of memory."""
    return type(array) is np.ndarray and array.nbytes > _SMALL_BLOCK and array.flags.forc and not array.dtype.hasobject


def _copy_without_malloc(array: Any) -> Any:
    """Once malloc has freed a large block it keeps such blocks for reuse, which can triple a kernel's speed."""
    try:
        memory = mmap.mmap(-1, array.nbytes, access=mmap.ACCESS_COPY)
    except OSError as error:
        raise MemoryError(f"no room for a copy of the inputs ({error.strerror})") from None
    with contextlib.suppress(AttributeError, OSError):
        memory.madvise(mmap.MADV_HUGEPAGE)  # as NumPy does; small pages take far longer to fill
    saved = np.ndarray(array.shape, array.dtype, memory, strides=array.strides)
    saved[...] = array
    return saved


def _same(part: Any, saved: Any) -> bool:
    """Whether a part is as it was. A container is if it holds the same objects, which have copies of their own."""
    if is_array(part):
        return _same_array(part, saved)
    if isinstance(part, OpaqueView):
        return bool(part.copy() == saved)
    if isinstance(part, dict | AttributesView | SlotsView):
        current = part if isinstance(part, dict) else part.copy()
        return _same(list(current), list(saved)) and _same(list(current.values()), list(saved.values()))
    if isinstance(part, list | collections.deque):
        return len(part) == len(saved) and all(map(operator.is_, part, saved))
    return bool(part == saved)


def _same_array(array: Any, saved: Any) -> bool:
    if array.shape != saved.shape:
        return False
    if isinstance(array, np.ndarray) and array.dtype == object:
        return _same(array.ravel().tolist(), saved.ravel().tolist())
    if is_opencl_array(array):  # PyOpenCL's own comparison compiles a kernel, and knows no 16-bit types
        return bool(numpy_copy(array).tobytes() == numpy_copy(saved).tobytes())
    if _is_large_block(array) and array.strides == saved.strides:
        return _same_bytes(array, saved)
    if gpu_library_of(array) == "cupy":
        return _same_in_cupy(sys.modules["cupy"], array, saved)
    equal = array == saved
    if equal.all():
        return True
    both_nan = (array != array) & (saved != saved)  # NaN is the one value that differs from itself
    return bool((equal | both_nan).all())


def _same_in_cupy(cupy: Any, array: Any, saved: Any) -> bool:
    """With a kernel of our own, since a reduction takes seconds to compile and a mask takes a byte an element."""
    differs = cupy.zeros(1, np.int32)
    _comparing_kernel(cupy)(array, saved, differs)
    return not differs.get()[0]


@functools.cache
def _comparing_kernel(cupy: Any) -> Any:
    operation = "if (!(a == b) && (a == a || b == b)) differs[0] = 1"
    return cupy.ElementwiseKernel("T a, T b", "raw int32 differs", operation, "note_difference")


def _same_bytes(array: Any, saved: Any) -> bool:
    """It compares piece by piece, so that malloc sees no large temporary."""
    one = array.ravel(order="K").view(np.uint8)
    other = saved.ravel(order="K").view(np.uint8)
    pieces = (slice(start, start + _SMALL_BLOCK) for start in range(0, len(one), _SMALL_BLOCK))
    return all(one[piece].tobytes() == other[piece].tobytes() for piece in pieces)
