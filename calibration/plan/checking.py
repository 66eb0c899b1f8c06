"""Checking, before anything is timed, that the implementations of a symbol compute the same."""

import contextlib
import copy
import dataclasses
import random
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from perfmodels.calibration.definition import Point
from perfmodels.calibration.definition.inputs import (
    is_array,
    is_jax_array,
    is_opencl_array,
    is_torch_tensor,
    numpy_copy,
)
from perfmodels.calibration.execution.failures import failure_from
from perfmodels.calibration.execution.opening import open_device, provided_for
from perfmodels.calibration.plan.job import Job, VisitFailed

_AUTOMATIC_SIZE = 16  # small enough for an exponential kernel, large enough to tell two algorithms apart

# NumPy's letters for the kinds of dtype.
_INEXACT = set("fc")
_NUMERIC = set("fciub")

_CANCELLATION = 200  # a value that cancels to nearly 0 may be off by this many roundings of the largest value
_BFLOAT16_ROUNDING = 2.0**-7
_SHOWN = 60  # characters of a value in a message


class _Outcome(NamedTuple):
    """Copies, on the host, of what went into a call and what came out."""

    inputs: tuple[Any, ...]
    result: Any
    """What the call returned, or else the inputs as it left them."""


def rival_groups(jobs: Sequence[Job]) -> list[list[Job]]:
    """The groups of jobs that should agree: those of one symbol and dtype."""
    groups: dict[object, dict[object, Job]] = {}
    for job in jobs:
        if job.traits.has_result:
            group = groups.setdefault((job.traits.symbol, job.dtype, job.choices), {})
            # The same kernel on the same device is one rival, whatever its threads.
            rival = (id(job.source), job.index, job.target.kind, job.target.index)
            group.setdefault(rival, job)
    return [list(group.values()) for group in groups.values() if len(group) > 1]


def check(jobs: Sequence[Job]) -> None:
    """Raise `VisitFailed` unless all give the first one's result, at its smallest point and at a middle one."""
    first, *others = jobs
    points = first.points or [Point(max(first.traits.smallest, _AUTOMATIC_SIZE), first.params)]
    for point in dict.fromkeys([points[0], points[len(points) // 2]]):
        expected = _outcome(first, point, shared_inputs=None)
        for job in others:
            found = _outcome(job, point, shared_inputs=expected.inputs)
            difference = first_difference(expected.result, found.result, "the result")
            if difference:
                raise VisitFailed(f"{job.title} and {first.title} disagree at {point}: {difference}")


def settings_of(jobs: Sequence[Job]) -> list[list[Job]]:
    """For each symbol that is timed at several values of its parameters: a job for each."""
    groups: dict[object, dict[object, Job]] = {}
    for job in jobs:
        for params in dict.fromkeys(point.params for point in job.points or [Point(None, job.params)]):
            points = job.points and tuple(point for point in job.points if point.params == params)
            one = dataclasses.replace(job, points=points, params=params)
            if job.traits.has_result:
                groups.setdefault((job.traits.symbol, job.dtype), {}).setdefault((job.choices, params), one)
    return [list(group.values()) for group in groups.values() if len(group) > 1]


def check_settings(jobs: Sequence[Job]) -> int:
    """Likewise for those that get the same inputs as the first, as with another block size. It gives their number."""
    first, *others = jobs
    points = first.points or [Point(max(first.traits.smallest, _AUTOMATIC_SIZE), first.params)]
    compared = set()
    for point in dict.fromkeys([points[0], points[len(points) // 2]]):
        expected = _outcome(first, point, shared_inputs=None)
        for index, job in enumerate(others):
            own_point = Point(point.size, job.params)
            found = _outcome(job, own_point, shared_inputs=_arrays_only(expected.inputs))
            if _shapes(found.inputs) != _shapes(expected.inputs):
                continue  # the parameter is a side of the problem
            compared.add(index)
            if difference := first_difference(expected.result, found.result, "the result"):
                raise VisitFailed(f"{job.title} at {own_point} and {first.title} at {point} disagree: {difference}")
    return len(compared)


def _outcome(job: Job, point: Point, shared_inputs: tuple[Any, ...] | None) -> _Outcome:
    try:
        kernel = job.load_kernel()
        with contextlib.closing(open_device(job, kernel, time.perf_counter)) as device, _seeded():
            function, args = kernel.prepare(point, provided_for(device, job.dtype, job.choices))
            inputs = _on_host(args)
            # Setups draw their own random numbers; where they build the same kind of inputs, all get the first's.
            if shared_inputs is not None and _shapes(inputs) == _shapes(shared_inputs):
                args = tuple(_filled(own, shared, device.xp) for own, shared in zip(args, shared_inputs, strict=True))
            returned = device.stopwatch("host").warm_up(function, args)
            return _Outcome(inputs, _result(returned, args))
    except (Exception, SystemExit) as error:
        failure = failure_from(error)
        raise VisitFailed(f"{job.title} failed at {point}: {failure.reason}", failure.details) from None


def _arrays_only(inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    """The others may be the very settings that differ."""
    return tuple(value if isinstance(value, np.ndarray | list) else None for value in inputs)


def _result(returned: Any, args: tuple[Any, ...]) -> Any:
    inputs_afterwards = _on_host(args)
    if returned is not None:
        return _on_host(returned)
    if not any(is_array(arg) or isinstance(arg, list | dict) for arg in args):
        raise VisitFailed("it returns nothing and has no array, list or dict to change, so there is nothing to check")
    return inputs_afterwards[0] if len(args) == 1 else inputs_afterwards


@contextlib.contextmanager
def _seeded() -> Iterator[None]:
    """Seed the global generators of Python and NumPy, and put their states back afterwards."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    random.seed(0)
    np.random.seed(0)
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


def _on_host(value: Any) -> Any:
    """A deep copy in which every kind of array is NumPy's."""
    if is_array(value):
        return numpy_copy(value)
    if isinstance(value, list):
        return [_on_host(item) for item in value]
    if isinstance(value, tuple):
        return tuple(_on_host(item) for item in value)
    if isinstance(value, dict):
        return {key: _on_host(item) for key, item in value.items()}
    try:
        return copy.deepcopy(value)
    except (TypeError, ValueError):  # a pointer, a lock or a file
        return value


def _shapes(inputs: tuple[Any, ...]) -> list[tuple[int, ...]]:
    """What must agree for one kernel's inputs to stand in for another's."""
    return [_shape(value) for value in inputs]


def _shape(value: Any) -> tuple[int, ...]:
    if isinstance(value, np.ndarray):
        return np.shape(value)
    if isinstance(value, list):
        return (len(value),)  # so that a flat list passes for a vector
    return ()


def _filled(own: Any, shared: Any, xp: Any) -> Any:
    """An input of the same type as `own`, with the values of `shared` where that is possible."""
    if isinstance(own, list):
        return shared.tolist() if isinstance(shared, np.ndarray) else _on_host(shared)
    if is_array(own) and not isinstance(own, np.generic):
        return _filled_array(own, shared, xp)
    if type(own) is type(shared) and isinstance(own, int | float | str | bytes | dict):
        return _on_host(shared)
    return own


def _filled_array(own: Any, shared: Any, xp: Any) -> Any:
    if is_jax_array(own):
        return own.at[...].set(np.asarray(shared))  # it is immutable
    if is_torch_tensor(own):
        own.detach()[...] = own.new_tensor(as_builtin_type(np.asarray(shared)))
    elif isinstance(own, np.ndarray):
        own[...] = np.asarray(shared)
    elif is_opencl_array(own):
        own.view(np.uint8).set(np.ascontiguousarray(shared, own.dtype).view(np.uint8))
    else:
        own[...] = xp.asarray(shared)
    return own


def first_difference(expected: Any, found: Any, where: str) -> str | None:
    """A clause that names the first difference, or None. `where` is what the clause calls the whole value."""
    if isinstance(expected, dict) and isinstance(found, dict) and expected.keys() == found.keys():
        return _first_among(expected.keys(), expected, found, where)
    if isinstance(expected, tuple) and isinstance(found, tuple) and len(expected) == len(found):
        return _first_among(range(len(expected)), expected, found, where)
    try:
        expected_array, found_array = np.asarray(expected), np.asarray(found)
    except ValueError:  # ragged lists
        if type(expected) is type(found) and len(expected) == len(found):
            return first_difference(tuple(expected), tuple(found), where)
        return f"{where} differs"
    return _first_in_arrays(expected_array, found_array, where)


def _first_among(keys: Iterable[Any], expected: Any, found: Any, where: str) -> str | None:
    for key in keys:
        difference = first_difference(expected[key], found[key], f"{where}[{key!r}]")
        if difference:
            return difference
    return None


def _first_in_arrays(expected: NDArray[Any], found: NDArray[Any], where: str) -> str | None:
    if expected.shape != found.shape:
        return f"{where} has the shape {found.shape} against {expected.shape}"
    agrees = _agreeing_elements(expected, found)
    if agrees.all():
        return None
    index = np.unravel_index(agrees.argmin(), agrees.shape)
    if index:
        where = f"{where}[{', '.join(map(str, index))}]"
    return f"{where} is {str(found[index])[:_SHOWN]} against {str(expected[index])[:_SHOWN]}"


def as_builtin_type(array: NDArray[Any]) -> NDArray[Any]:
    """The same values in one of NumPy's own dtypes, which bfloat16 is not."""
    return array.astype(np.float32) if array.dtype.name == "bfloat16" else array


def _rounding(dtype: np.dtype[Any]) -> float:
    """The relative spacing of its numbers, which is 0 for a type that is exact."""
    if dtype.name == "bfloat16":
        return _BFLOAT16_ROUNDING
    return float(np.finfo(dtype).eps) if dtype.kind in _INEXACT else 0.0


def _agreeing_elements(expected: NDArray[Any], found: NDArray[Any]) -> NDArray[np.bool_]:
    rounding = max(_rounding(expected.dtype), _rounding(found.dtype))
    expected, found = as_builtin_type(expected), as_builtin_type(found)
    if not rounding or not {expected.dtype.kind, found.dtype.kind} <= _NUMERIC:
        return np.asarray(expected == found)
    half_the_digits = rounding**0.5  # another order of summation loses some, and a wrong algorithm loses all
    largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
    # In a 16-bit type, so many roundings would let anything pass.
    near_zero = min(_CANCELLATION * rounding, half_the_digits) * largest
    return np.asarray(np.isclose(found, expected, rtol=half_the_digits, atol=near_zero, equal_nan=True))
