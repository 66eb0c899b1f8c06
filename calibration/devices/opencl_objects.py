"""Finding the queues and buffers of PyOpenCL, since OpenCL can neither wait for a whole device nor tell its memory."""

import contextlib
import gc
import sys
import weakref
from collections.abc import Callable, Iterator
from typing import Any

_found: list[Any] = []
_references_then = 0


def all_queues() -> list[Any]:
    """Those that any Python object holds: a module, a closure, a cache, an array or an object of the user's."""
    global _references_then
    cl = sys.modules.get("pyopencl")
    if cl is None:
        return []
    # Each queue holds a reference to its class, so the slow search is needed only when that count has changed.
    if sys.getrefcount(cl.CommandQueue) != _references_then:
        _found.clear()
        _found.extend(_search(cl.CommandQueue))
        _references_then = sys.getrefcount(cl.CommandQueue)
    return list(_found)


def _search(kind: type) -> list[Any]:
    queues = {}
    holders = gc.get_objects()
    while holders:
        held = gc.get_referents(*holders)
        queues.update({value.int_ptr: value for value in held if issubclass(type(value), kind)})
        # The collector does not list a container that cannot be part of a cycle, as one of queues cannot.
        holders = [value for value in held if type(value) in (dict, tuple) and not gc.is_tracked(value)]
    return list(queues.values())


@contextlib.contextmanager
def queues_made() -> Iterator[list[Any]]:
    """Collects the queues that are made inside it, which might otherwise be gone while their work still runs."""
    made: list[Any] = []
    cl = sys.modules.get("pyopencl")
    if cl is None:
        yield made
        return
    real = cl.CommandQueue

    def make(*args: Any, **keywords: Any) -> Any:
        made.append(real(*args, **keywords))
        return made[-1]

    with _made_by(cl, "CommandQueue", make):
        yield made


class BufferGauge:
    """The bytes of the buffers that were made while it was open, and are still in use."""

    def __init__(self) -> None:
        self._in_use = self._peak = 0

    def add(self, size: int) -> None:
        self._in_use += size
        self._peak = max(self._peak, self._in_use)

    def restart(self) -> int:
        self._peak = self._in_use
        return self._peak

    def peak(self) -> int:
        return self._peak


@contextlib.contextmanager
def buffer_gauge() -> Iterator[BufferGauge]:
    import pyopencl as cl

    gauge = BufferGauge()

    class Counted(cl.Buffer):  # type: ignore[misc]
        """Unlike PyOpenCL's own class, it can be watched by a weak reference."""

    def make(*args: Any, **keywords: Any) -> Any:
        buffer = Counted(*args, **keywords)
        gauge.add(buffer.size)
        weakref.finalize(buffer, gauge.add, -buffer.size)
        return buffer

    with _made_by(cl, "Buffer", make):
        yield gauge


class _Forwarding(type):
    """The type of a class that passes for `real`, and whose calls go to `make`."""

    real: Any
    make: Callable[..., Any]

    def __call__(cls, *args: Any, **keywords: Any) -> Any:
        return cls.make(*args, **keywords)

    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, cls.real)

    def __getattr__(cls, attribute: str) -> Any:
        return getattr(cls.real, attribute)


@contextlib.contextmanager
def _made_by(cl: Any, name: str, make: Callable[..., Any]) -> Iterator[None]:
    """Let `make` take the calls of one of PyOpenCL's classes, whose compiled constructors cannot be wrapped."""
    real = getattr(cl, name)
    stand_in = _Forwarding(name, (), {"real": real, "make": make})
    setattr(cl, name, stand_in)
    try:
        yield
    finally:
        setattr(cl, name, real)
        # A class lingers until a collection, and `all_queues` would take its references for new queues.
        stand_in.real = stand_in.make = weakref.proxy(real)
