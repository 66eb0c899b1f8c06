"""Finding every OpenCL queue of this process, since OpenCL has no way to wait for a whole device."""

import gc
import sys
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
