"""Noticing that only the first call at a size does the work.

Caches of every kind, memoised helpers and inputs that a call uses up all show the same way: the first call is far
slower than the rest, and grows with the size. Compiling is slow too, but does not grow.
"""

import itertools
import math
from collections.abc import Mapping
from typing import NamedTuple

from perfmodels.calibration.definition import Point
from perfmodels.calibration.sampling.samples import PointSamples
from perfmodels.calibration.sampling.search.steps import LEAST_TIME
from perfmodels.common.notes import Note
from perfmodels.common.units import format_time

_SLOWER = 8.0  # cold caches and building a plan make a first call a few times slower
_FAR_SLOWER = 50.0  # more than first touching fresh memory costs, which also grows with the size
_SHORTEST = 2e-4  # seconds; any call that runs cold can take a good part of this
_LEAST_GROWTH, _CLEAR_GROWTH = 1.4, 4.0  # between these, first calls must grow as the square root of the size


class _Calls(NamedTuple):
    """The seconds of the first call at a point, and of the later ones."""

    point: Point
    first: float
    later: float


def slow_first_calls(measured: Mapping[Point, PointSamples]) -> dict[Point, float]:
    """The seconds of the first call at each of the points (ascending), if later calls skip its work; else nothing."""
    calls = [_Calls(point, one.first_call, one.median_time) for point, one in measured.items() if one.first_call]
    slow_from_largest = list(itertools.takewhile(lambda one: one.first > _SLOWER * one.later, reversed(calls)))
    if len(slow_from_largest) < 2:
        return {}
    largest, *smaller = slow_from_largest
    if largest.first < _SHORTEST or smaller[0].first < _SHORTEST / 2:
        return {}
    if not _only_first_call_grows(min(smaller, key=lambda one: one.first), largest):
        return {}
    # Until the sampler stops counting calls, it slows the first ones severalfold. The drop would pass for slow growth.
    counted_until = [index for index, one in enumerate(calls) if measured[one.point].visits[0].replaces_splits]
    unslowed = calls[max(counted_until, default=-1) + 1 :]
    return {one.point: one.first for one in unslowed or calls}


def _only_first_call_grows(small: _Calls, large: _Calls) -> bool:
    size_ratio = (large.point.size or 1) / (small.point.size or 1)
    first_growth = large.first / small.first
    if first_growth <= min(max(math.sqrt(size_ratio), _LEAST_GROWTH), _CLEAR_GROWTH):
        return False
    later_growth = large.later / max(small.later, LEAST_TIME)
    return later_growth < math.sqrt(first_growth) or large.first > _FAR_SLOWER * large.later


def first_call_note(measured: Mapping[Point, PointSamples]) -> Note | None:
    """The warning that later calls skip the first one's work, if they do."""
    first_calls = slow_first_calls(measured)
    if not first_calls:
        return None
    largest = list(first_calls)[-1]
    first, later = first_calls[largest], measured[largest].median_time
    or_compiles = (
        " Or it compiles for each size, and they are right." if measured[largest].visits[-1].may_compile else ""
    )
    return Note(
        "slow-first-call",
        f"The first call at each size is far slower than the rest, and grows with the size: at {largest} it took "
        f"{format_time(first)}, and later ones {format_time(later)}. The kernel caches its results or uses up an "
        f"input, so these times are those of a repeated call.{or_compiles}",
        "To time the work, clear the cache or rebuild the input in a setup that runs before every call: "
        "@kernel(setup=lambda n: f.cache_clear() or n, mutates=True).",
        point=largest.as_dict(),
        first=first,
        later=later,
    )
