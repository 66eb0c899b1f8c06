"""Filling a function's arguments by name from a point and from what the device provides."""

import functools
import inspect
from collections.abc import Mapping
from inspect import Parameter
from typing import Any, NamedTuple

from perfmodels.calibration.definition.traits import Function, Point
from perfmodels.common.text import quoted
from perfmodels.errors import CalibrationError

PROVIDED = ("xp", "dtype", "itemsize", "arch")  # the arguments that a calibration fills in by name
_XP_SPELLINGS = ("np", "cp", "lib", "module", "_", "_xp")  # these get `xp` too, unless they are the first argument

WANTS_ARRAYS = (
    "The function is called with the size, a whole number. If it takes arrays, build them in a setup: "
    "@kernel(setup=lambda n, xp: xp.random.random(n)), from perfmodels.calibration."
)


class Arguments(NamedTuple):
    """The values for one call."""

    positional: tuple[Any, ...]
    keywords: dict[str, Any]


def name_of(function: Function) -> str:
    """The name of a function, or of the one inside a partial."""
    inner = getattr(function, "func", None)
    return getattr(function, "__name__", None) or getattr(inner, "__name__", "kernel")


def parameters_of(function: Function) -> list[Parameter]:
    """A function's named parameters. One that names none, as many compiled functions, is taken to want a size."""
    only_size = [Parameter("size", Parameter.POSITIONAL_ONLY)]
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        return only_size
    already_given = function.keywords if isinstance(function, functools.partial) else {}
    variadic = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
    named = [one for one in parameters if one.kind not in variadic and one.name not in already_given]
    if not named and any(one.kind is Parameter.VAR_POSITIONAL for one in parameters):
        return only_size
    return named


def has_default(parameter: Parameter) -> bool:
    return parameter.default is not Parameter.empty


def fillable(parameters: list[Parameter]) -> list[Parameter]:
    """The parameters that a size or a --param can fill. Those without a default come first."""
    free = []
    for position, parameter in enumerate(parameters):
        stands_for_xp = position > 0 and parameter.name in _XP_SPELLINGS
        if parameter.name not in PROVIDED and not stands_for_xp:
            free.append(parameter)
    return sorted(free, key=has_default)


def bind(function: Function, point: Point, provided: Mapping[str, Any]) -> Arguments:
    """The arguments of a function at a point.

    They are filled by name from the point's parameters and from `provided`. Of the rest, the first without a default
    takes the size, or else the first of all.
    """
    parameters = parameters_of(function)
    known = {**provided, **dict(point.params)}
    unfilled = [parameter.name for parameter in fillable(parameters) if parameter.name not in known]
    if unfilled and point.size is not None:
        known[unfilled[0]] = point.size

    positional: list[Any] = []
    keywords = {}
    for position, parameter in enumerate(parameters):
        if parameter.name in known:
            value = known[parameter.name]
        elif has_default(parameter):
            continue
        elif parameter.name in _XP_SPELLINGS:
            value = known["xp"]
        else:
            raise CalibrationError(
                f"Nothing fills the argument {quoted(parameter.name)} of {name_of(function)}. Give it a default, or "
                f"values with --param {parameter.name}=..., or build the inputs in @kernel(setup=...)."
            )
        follows_a_gap = position != len(positional)
        if parameter.kind is Parameter.KEYWORD_ONLY or follows_a_gap:
            keywords[parameter.name] = value
        else:
            positional.append(value)
    return Arguments(tuple(positional), keywords)


def call_at(function: Function, point: Point, provided: Mapping[str, Any]) -> Any:
    """Call a setup, or a formula such as `flops`, with its arguments at a point."""
    arguments = bind(function, point, provided)
    return function(*arguments.positional, **arguments.keywords)
