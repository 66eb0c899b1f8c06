"""Noticing that a kernel changed its inputs, and putting them back.

They are put back in place, so that layout, views and pointers into them stay what the setup made.
"""

import array
import collections
import contextlib
import ctypes
import functools
import mmap
import operator
import sys
from collections.abc import Iterable, Iterator
from types import BuiltinMethodType, MemberDescriptorType, MethodType, SimpleNamespace
from typing import Any

import numpy as np

_ATOMS = frozenset({int, float, complex, bool, str, bytes, type(None), range, np.float64, np.float32, np.int64})
_PIECE = 1 << 16  # bytes; blocks this small never change how malloc treats larger ones


def is_array(value: object) -> bool:
    """Whether it is an array of NumPy, CuPy, PyTorch or JAX."""
    kind = type(value)
    return hasattr(kind, "shape") and hasattr(kind, "nbytes") and hasattr(kind, "dtype")


class _Slots:
    """An object's slots, with as much of a dict's interface as a snapshot needs."""

    def __init__(self, owner: object, names: list[str]) -> None:
        self.owner, self.names = owner, names

    def copy(self) -> dict[str, Any]:
        return {name: getattr(self.owner, name) for name in self.names if hasattr(self.owner, name)}

    def update(self, saved: dict[str, Any]) -> None:
        for name, value in saved.items():
            object.__setattr__(self.owner, name, value)


@functools.lru_cache(maxsize=256)
def _slot_names(kind: type) -> list[str]:
    members = (item for base in kind.__mro__ if "__slots__" in vars(base) for item in vars(base).items())
    return [name for name, member in members if isinstance(member, MemberDescriptorType)]


class _Queue:
    """A queue of any kind. Only its length can be read without disturbing it, and it cannot be refilled."""

    def __init__(self, queue: Any) -> None:
        self.queue = queue

    def copy(self) -> int | None:
        try:
            return int(self.queue.qsize())
        except NotImplementedError:  # multiprocessing's, on macOS
            return None


def holders(values: Iterable[Any]) -> Iterator[Any]:
    """Every array, mutable container and iterator that can be reached from `values`."""
    seen: set[int] = set()
    waiting = collections.deque([values])
    while waiting:
        some = waiting.popleft()
        for value in () if set(map(type, some)) <= _ATOMS else some:
            if type(value) not in _ATOMS and id(value) not in seen:
                seen.add(id(value))
                found, inside = _opened(value)
                yield from found
                waiting.append(inside)


def _opened(value: Any) -> tuple[list[Any], Iterable[Any]]:
    """What can change in a value itself, and the values inside it."""
    if is_array(value):
        return [value], value.ravel().tolist() if isinstance(value, np.ndarray) and value.dtype == object else ()
    if hasattr(type(value), "qsize"):
        return [_Queue(value)], ()
    if isinstance(value, ctypes.Array | memoryview):
        return [np.ctypeslib.as_array(value)], ()
    if isinstance(value, bytearray | set | array.array | Iterator):
        return [value], ()
    if isinstance(value, list | collections.deque | dict):
        return [value], value.values() if isinstance(value, dict) else value
    if isinstance(value, tuple):
        return [], value
    if isinstance(value, MethodType | BuiltinMethodType):
        return [], [value.__self__]
    if isinstance(value, functools.partial):
        return [], [value.func, *value.args, *value.keywords.values()]
    # The insides of a lock, a pool or a logger are no input, and must not be wound back.
    standard = type(value).__module__.partition(".")[0] in sys.stdlib_module_names
    if isinstance(value, type) or (standard and not isinstance(value, SimpleNamespace)):
        return [], ()
    kind: type = type(value)
    slots = [_Slots(value, names)] if (names := _slot_names(kind)) else []
    attributes = [vars(value)] if isinstance(getattr(value, "__dict__", None), dict) else []
    return slots, [*attributes, *(item for one in slots for item in one.copy().values())]


class Snapshot:
    """Copies of everything that a call could change."""

    def __init__(self, found: list[Any]) -> None:
        """`found` is what `holders` gave."""
        self.restorable = not any(isinstance(value, Iterator) for value in found)
        """False where only a new setup can renew an input: an iterator, an open file, a queue, a resized array."""
        self._saved = [(value, saved) for value in found if (saved := _copy(value)) is not None]
        for value, saved in self._saved:
            if type(value) is np.ndarray and value.flags.owndata:
                # Pages that were never written all map to one page of zeros, and read too fast.
                value[...] = saved

    def keep_changed(self) -> list[Any]:
        """What has changed. If anything has, the rest is forgotten."""
        changed = [(value, saved) for value, saved in self._saved if not _same(value, saved)]
        self._saved = changed or self._saved
        for value, saved in changed:
            if isinstance(value, _Queue) or (is_array(value) and value.shape != saved.shape):
                self.restorable = False
        return [value for value, _ in changed]

    def restore(self) -> None:
        for value, saved in self._saved:
            if is_array(value):
                (value.detach() if hasattr(value, "detach") else value)[...] = saved
            elif isinstance(value, _Slots):
                value.update(saved)
            elif isinstance(value, dict | set):
                value.clear()
                value.update(saved)
            elif isinstance(value, collections.deque):
                value.clear()
                value.extend(saved)
            else:
                value[:] = saved


def _copy(value: Any) -> Any:
    if is_array(value):
        if isinstance(value, np.generic) or hasattr(value, "block_until_ready"):
            return None  # immutable
        if isinstance(value, np.ndarray):
            return _copy_array(value) if value.flags.writeable else None
        return value.detach().clone() if hasattr(value, "detach") else value.copy()
    if isinstance(value, Iterator):
        return None
    return dict(value) if isinstance(value, dict) else value.copy() if hasattr(value, "copy") else value[:]


def _is_large_block(value: Any) -> bool:
    return type(value) is np.ndarray and value.nbytes > _PIECE and value.flags.forc and not value.dtype.hasobject


def _copy_array(value: Any) -> Any:
    """Without malloc: once that has freed a large block it keeps such blocks, which can triple a kernel's speed."""
    if not _is_large_block(value):
        return value.copy(order="K")
    try:
        memory = mmap.mmap(-1, value.nbytes, access=mmap.ACCESS_COPY)
    except OSError as error:
        raise MemoryError(f"no room for a copy of the inputs ({error.strerror})") from None
    with contextlib.suppress(AttributeError, OSError):
        memory.madvise(mmap.MADV_HUGEPAGE)  # as NumPy does; small pages take far longer to fill
    saved = np.ndarray(value.shape, value.dtype, memory, strides=value.strides)
    saved[...] = value
    return saved


def _same_bytes(value: Any, saved: Any) -> bool:
    one, other = (block.ravel(order="K").view(np.uint8) for block in (value, saved))
    return all(one[i : i + _PIECE].tobytes() == other[i : i + _PIECE].tobytes() for i in range(0, len(one), _PIECE))


def _same(value: Any, saved: Any) -> bool:
    if is_array(value):
        if value.shape != saved.shape:
            return False
        if isinstance(value, np.ndarray) and value.dtype == object:
            return _same(value.ravel().tolist(), saved.ravel().tolist())
        if _is_large_block(value) and value.strides == saved.strides:
            return _same_bytes(value, saved)
        equal = value == saved
        # NaN is the one value that differs from itself.
        return bool(equal.all()) or bool((equal | ((value != value) & (saved != saved))).all())
    if isinstance(value, _Queue):
        return bool(value.copy() == saved)
    if isinstance(value, dict | _Slots):
        now = value if isinstance(value, dict) else value.copy()
        return _same(list(now), list(saved)) and _same(list(now.values()), list(saved.values()))
    if isinstance(value, list | collections.deque):
        return len(value) == len(saved) and all(map(operator.is_, value, saved))
    return bool(value == saved)
