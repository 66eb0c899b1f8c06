"""Noticing that a kernel changed its inputs, and putting them back.

They are put back in place, so that layout, views and pointers into them stay what the setup made.
"""

import collections
import operator
from collections.abc import Iterable, Iterator
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

_ATOMS = frozenset({int, float, complex, bool, str, bytes, type(None), range, np.float64, np.float32, np.int64})
_DEEPEST = 6  # beyond this an object's attributes lead into the libraries that it uses rather than into its data


def is_array(value: object) -> bool:
    """Whether it is an array of NumPy, CuPy, PyTorch or JAX."""
    kind = type(value)
    return hasattr(kind, "shape") and hasattr(kind, "nbytes") and hasattr(kind, "dtype")


def holders(values: Iterable[Any], depth: int = 0, seen: set[int] | None = None) -> Iterator[Any]:
    """Every array, mutable container and iterator that can be reached from `values`."""
    seen = set() if seen is None else seen
    if depth > _DEEPEST or set(map(type, values)) <= _ATOMS:
        return
    for value in values:
        if type(value) in _ATOMS or id(value) in seen or isinstance(value, type | ModuleType | FunctionType):
            continue
        seen.add(id(value))
        if is_array(value) or isinstance(value, bytearray | set | Iterator) or type(value).__module__ == "array":
            yield value
        elif isinstance(value, list | tuple | dict | collections.deque):
            if not isinstance(value, tuple):
                yield value
            yield from holders(value.values() if isinstance(value, dict) else value, depth + 1, seen)
        elif isinstance(getattr(value, "__dict__", None), dict) and not callable(value):
            yield from holders([vars(value)], depth, seen)


class Snapshot:
    """Copies of everything that a call could change."""

    def __init__(self, args: tuple[Any, ...]) -> None:
        found = list(holders(args))
        self.restorable = not any(isinstance(value, Iterator) for value in found)
        """False where an input is an iterator or open file, which only a new setup can renew."""
        self._saved = [(value, saved) for value in found if (saved := _copy(value)) is not None]
        for value, saved in self._saved:
            if type(value) is np.ndarray and value.flags.owndata:
                # Pages that were never written all map to one page of zeros, and read too fast.
                value[...] = saved

    def keep_changed(self) -> list[Any]:
        """What has changed. If anything has, the rest is forgotten."""
        changed = [(value, saved) for value, saved in self._saved if not _same(value, saved)]
        self._saved = changed or self._saved
        return [value for value, _ in changed]

    def restore(self) -> None:
        for value, saved in self._saved:
            if is_array(value):
                (value.detach() if hasattr(value, "detach") else value)[...] = saved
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
            return value.copy(order="K") if value.flags.writeable else None
        return value.detach().clone() if hasattr(value, "detach") else value.copy()
    if isinstance(value, Iterator):
        return None
    return dict(value) if isinstance(value, dict) else value.copy() if hasattr(value, "copy") else value[:]


def _same(value: Any, saved: Any) -> bool:
    if is_array(value):
        equal = value == saved
        # NaN is the one value that differs from itself.
        return bool(equal.all()) or bool((equal | ((value != value) & (saved != saved))).all())
    if isinstance(value, dict):
        return _same(list(value), list(saved)) and _same(list(value.values()), list(saved.values()))
    if isinstance(value, list | collections.deque):
        return len(value) == len(saved) and all(map(operator.is_, value, saved))
    return bool(value == saved)
