"""Checking, before anything is timed, that the implementations of a symbol compute the same."""

import contextlib
import copy
import random
import time
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from perfmodels.calibration.bench.inputs import is_array
from perfmodels.calibration.bench.local import failure_from, open_device, provided_for
from perfmodels.calibration.definition import Point
from perfmodels.calibration.plan.job import Job, VisitFailed

_AUTOMATIC_SIZE = 16  # small enough for an exponential kernel, large enough to tell two algorithms apart


def rival_groups(jobs: Sequence[Job]) -> list[list[Job]]:
    """The jobs that should agree: those of one symbol and dtype. Thread counts are not told apart."""
    groups: dict[object, dict[object, Job]] = {}
    for job in jobs:
        if job.traits.has_result:
            rival = (id(job.source), job.index, job.place.gpu)
            groups.setdefault((job.traits.symbol, job.dtype), {}).setdefault(rival, job)
    return [list(group.values()) for group in groups.values() if len(group) > 1]


def check(jobs: Sequence[Job]) -> None:
    """Raise VisitFailed unless all give the first one's result, at its smallest point and at a middle one."""
    first = jobs[0]
    points = first.points or [Point(max(first.traits.smallest, _AUTOMATIC_SIZE), first.params)]
    for point in dict.fromkeys([points[0], points[len(points) // 2]]):
        inputs, expected = _outcome(first, point, None)
        for job in jobs[1:]:
            if difference := _difference(expected, _outcome(job, point, inputs)[1], "the result"):
                raise VisitFailed(f"{job.title} and {first.title} disagree at {point}: {difference}")


def _outcome(job: Job, point: Point, shared: Any) -> tuple[Any, Any]:
    """The inputs as they were, and what the call returned, or else the inputs as it left them. Both on the host."""
    try:
        kernel = job.source.load()[job.index]
        with contextlib.closing(open_device(job, kernel, time.perf_counter)) as device, _seeded():
            function, args = kernel.prepare(point, provided_for(job, device.xp))
            inputs = _on_host(args)
            # Setups draw their own random numbers; where they build the same kind of inputs, all get the first's.
            if shared is not None and _layout(inputs) == _layout(shared):
                args = tuple(_filled(own, given, device.xp) for own, given in zip(args, shared, strict=True))
            result = device.stopwatch("host").warm_up(function, args)
            changed = _on_host(args)
            outcome = _on_host(result) if result is not None else changed[0] if len(args) == 1 else changed
            if result is None and not any(is_array(arg) or isinstance(arg, list | dict) for arg in args):
                raise VisitFailed("it returns nothing and has no inputs to change, so there is nothing to check")
            return inputs, outcome
    except (Exception, SystemExit) as error:
        failure = failure_from(error)
        raise VisitFailed(f"{job.title} failed at {point}: {failure.reason}", failure.details) from None


@contextlib.contextmanager
def _seeded() -> Iterator[None]:
    states = random.getstate(), np.random.get_state()
    random.seed(0)
    np.random.seed(0)
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])


def _on_host(value: Any) -> Any:
    """A copy with NumPy arrays for all kinds of arrays."""
    if is_array(value):
        host = value.detach().cpu() if hasattr(value, "detach") else value.get() if hasattr(value, "get") else value
        return np.asarray(host).copy()
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(_on_host, value))
    if isinstance(value, dict):
        return {key: _on_host(item) for key, item in value.items()}
    try:
        return copy.deepcopy(value)
    except (TypeError, ValueError):  # a pointer, a lock or a file
        return value


def _layout(args: tuple[Any, ...]) -> list[object]:
    """What must agree for one kernel's inputs to stand in for another's. A flat list passes for a vector."""
    return [
        np.shape(arg) if isinstance(arg, np.ndarray) else (len(arg),) if isinstance(arg, list) else () for arg in args
    ]


def _filled(own: Any, given: Any, xp: Any) -> Any:
    if isinstance(own, list):
        return given.tolist() if isinstance(given, np.ndarray) else _on_host(given)
    if not is_array(own) or isinstance(own, np.generic):
        return (
            _on_host(given) if type(own) is type(given) and isinstance(own, int | float | str | bytes | dict) else own
        )
    if hasattr(own, "block_until_ready"):
        return own.at[...].set(np.asarray(given))
    if hasattr(own, "detach"):
        own.detach()[...] = own.new_tensor(given)
    else:
        own[...] = np.asarray(given) if isinstance(own, np.ndarray) else xp.asarray(given)
    return own


def _difference(expected: Any, found: Any, where: str) -> str | None:
    if isinstance(expected, dict) and isinstance(found, dict) and expected.keys() == found.keys():
        differences = (_difference(expected[key], found[key], f"{where}[{key!r}]") for key in expected)
        return next(filter(None, differences), None)
    if isinstance(expected, tuple) and isinstance(found, tuple) and len(expected) == len(found):
        differences = (_difference(e, f, f"{where}[{i}]") for i, (e, f) in enumerate(zip(expected, found, strict=True)))
        return next(filter(None, differences), None)
    try:
        one, other = np.asarray(expected), np.asarray(found)
    except ValueError:  # ragged lists
        return (
            _difference(tuple(expected), tuple(found), where) if type(expected) is type(found) else f"{where} differs"
        )
    if one.shape != other.shape:
        return f"{where} has the shape {other.shape} against {one.shape}"
    inexact = [array.dtype for array in (one, other) if array.dtype.kind in "fc"]
    if inexact and {one.dtype.kind, other.dtype.kind} <= set("fciub"):
        # Half the digits: another order of summation loses some, and a wrong algorithm loses all.
        # A value that cancels to nearly 0 may be off by the rounding of the largest.
        rounding = max(float(np.finfo(dtype).eps) for dtype in inexact)
        scale = float(np.abs(one[np.isfinite(one)]).max(initial=0))
        same = np.isclose(other, one, rtol=rounding**0.5, atol=200 * rounding * scale, equal_nan=True)
    else:
        same = np.asarray(one == other)
    if same.all():
        return None
    index = np.unravel_index(same.argmin(), same.shape)
    place = f"{where}[{', '.join(map(str, index))}]" if index else where
    return f"{place} is {str(other[index])[:60]} against {str(one[index])[:60]}"
