"""Noticing that only the first call at a size does the work.

Caches of every kind, memoised helpers and inputs that a call uses up all show the same way: the first call is far
slower than the rest, and grows with the size. Compiling is slow too, but does not grow.
"""

import itertools
import math
from collections.abc import Sequence

from perfmodels.calibration.definition import Point
from perfmodels.calibration.run.samples import Record
from perfmodels.common.units import format_time

_SLOWER = 8.0  # cold caches and building a plan make a first call a few times slower
_FAR_SLOWER = 50.0  # more than first touching fresh memory costs, which also grows with the size
_SHORTEST = 2e-4  # seconds; any call that runs cold can take a good part of this


def slow_first_calls(measured: Sequence[tuple[Point, Record]]) -> dict[Point, float]:
    """The first call's time at each of these points (ascending), if later calls skip its work; else nothing."""
    calls = [(point, first, record.median) for point, record in measured if (first := record.first_call)]
    slow = list(itertools.takewhile(lambda call: call[1] > _SLOWER * call[2], reversed(calls)))
    if len(slow) < 2 or min(slow[0][1], 2 * slow[1][1]) < _SHORTEST:
        return {}
    (largest, first, later), (smaller, least_first, its_later) = slow[0], min(slow[1:], key=lambda call: call[1])
    growth, later_growth = first / least_first, later / max(its_later, 1e-12)
    span = (largest.size or 1) / (smaller.size or 1)
    grows = growth > min(max(math.sqrt(span), 1.4), 4.0)
    if grows and (later_growth < math.sqrt(growth) or first > _FAR_SLOWER * later):
        return {point: first for point, first, _ in calls}
    return {}


def warning(point: Point, first: float, later: float) -> str:
    return (
        f"The first call at each size is far slower than the rest, and grows with the size: at {point} it took "
        f"{format_time(first)}, and later ones {format_time(later)}. The kernel caches its results or uses up an "
        "input, so these times are those of a repeated call. To time the work, clear the cache or rebuild the input "
        "in a setup that runs before every call: @kernel(setup=lambda n: f.cache_clear() or n, mutates=True)."
    )
