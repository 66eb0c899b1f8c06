"""Bringing the two workers of a comparison to one core, since a shared machine's cores differ in speed for seconds.

A worker only moves there before each request. It is not pinned, or a kernel that lost its threads would seem unchanged.
"""

import contextlib
import os
import random

_home: int | None = None


def any_core() -> int | None:
    return random.choice(sorted(os.sched_getaffinity(0))) if hasattr(os, "sched_getaffinity") else None


def settle_on(core: int | None) -> None:
    """In a worker."""
    global _home
    _home = core


def go_home() -> None:
    if _home is not None and _home in (allowed := os.sched_getaffinity(0)):
        with contextlib.suppress(OSError):
            os.sched_setaffinity(0, {_home})
            os.sched_setaffinity(0, allowed)
