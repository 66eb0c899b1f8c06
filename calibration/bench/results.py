"""Results which show that a call has not done its work."""

import inspect
from collections.abc import Iterator
from typing import Any

from perfmodels.calibration.devices.pending import items_of
from perfmodels.calibration.plan.job import VisitFailed
from perfmodels.common.notes import Note

_LAZY = Note("lazy-result", "The kernel returns an iterator, whose work is not timed.", "Use it up, as with list().")


def check_result(result: Any) -> Note | None:
    """Refuse a result that only an event loop could finish. For one that is merely lazy, give a warning."""
    first = next(iter(items_of(result)), None)
    if inspect.isawaitable(first) or inspect.isasyncgen(first):
        if inspect.iscoroutine(first):
            first.close()  # or Python warns that it was never awaited
        raise VisitFailed(
            "it returns a coroutine, task or asynchronous generator and does none of its work; "
            "time a function that runs it to its end, such as lambda n: asyncio.run(f(n))"
        )
    return _LAZY if isinstance(result, Iterator) else None
