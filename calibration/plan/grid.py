"""The points at which a kernel is measured: every size with every combination of its parameters' values."""

import itertools
import math
from collections.abc import Container, Sequence
from dataclasses import replace
from typing import NamedTuple

from perfmodels.calibration.definition.traits import Choices, Params, Point, Traits
from perfmodels.calibration.devices.cpu import check_threads
from perfmodels.calibration.plan.options import Options
from perfmodels.calibration.plan.values import read_sizes, read_values, read_words, whole_sizes
from perfmodels.common.text import listed, quoted
from perfmodels.common.units import MOST_SIZES
from perfmodels.errors import DataError

_MOST_SERIES = 256

_Axes = dict[str, list[float]]
"""The values of each parameter."""


class Grid(NamedTuple):
    points: tuple[Point, ...] | None
    """None where the sampler is to choose the sizes."""
    params: Params = ()
    """The parameters that go with the sizes that the sampler chooses."""


def choices_for(traits: Traits, options: Options) -> list[Choices]:
    """Every combination of the parameters whose values are text. With none there is one, which is empty."""
    words = _words(traits, options)
    if math.prod(map(len, words.values())) > _MOST_SERIES:
        raise DataError(f"The values of {listed(words)} make more than {_MOST_SERIES} series. Use fewer.")
    return [tuple(zip(words, values, strict=True)) for values in itertools.product(*words.values())]


def _words(traits: Traits, options: Options) -> dict[str, list[str]]:
    given = {**traits.params, **options.params}
    return {name: words for name, values in given.items() if name != "threads" and (words := read_words(values))}


def grid_for(traits: Traits, options: Options) -> Grid:
    """The options' sizes and parameters, or else the kernel's own. It raises `DataError` if they do not suit it."""
    axes = _axes(traits, options)
    traits = _without(traits, _words(traits, options))
    if options.aim is not None and int(options.aim) < traits.smallest:
        raise DataError(f"{quoted(traits.symbol)} takes sizes from {traits.smallest:,} up. Choose a larger --aim.")
    user_chose_sizes = options.sizes is not None or options.aim is not None
    sizes = options.sizes if user_chose_sizes else traits.sizes

    if not _takes_size(traits, axes, sizes_asked=user_chose_sizes or sizes is not None):
        if user_chose_sizes:
            raise DataError(f"{quoted(traits.symbol)} takes no size. {_instead_of_sizes(axes, options)}")
        return _without_size_argument(traits, axes)
    if sizes is not None:
        return _every_point(read_sizes(sizes, "sizes"), axes)
    combinations = _combinations(axes, size_count=1)
    if len(combinations) > 1:
        raise DataError(
            f"With several values of a parameter, {quoted(traits.symbol)} needs its sizes too. Give them with --sizes."
        )
    return Grid(None, combinations[0])


def _axes(traits: Traits, options: Options) -> _Axes:
    for name in options.params:
        if name not in (*traits.arguments, *traits.later_arguments, *traits.params, "threads"):
            offered = listed(dict.fromkeys(traits.arguments + traits.later_arguments)) or "none"
            raise DataError(f"{quoted(traits.symbol)} has no parameter {quoted(name)}. It has: {offered}.")
    words = _words(traits, options)
    given = {**traits.params, **options.params}
    axes = {name: read_values(values, name) for name, values in given.items() if name not in words}
    for threads in axes.get("threads", ()):
        check_threads(threads, "The parameter threads")
    return axes


def _without(traits: Traits, filled: Container[str]) -> Traits:
    """The kernel as it is once these arguments have their values."""
    required = sum(name not in filled for name in traits.arguments[: traits.required])
    return replace(traits, arguments=tuple(name for name in traits.arguments if name not in filled), required=required)


def _takes_size(traits: Traits, axes: _Axes, sizes_asked: bool) -> bool:
    """Whether the parameters leave an argument for the size."""
    unfilled = [name for name in traits.arguments if name not in axes]
    required = [name for name in traits.arguments[: traits.required] if name not in axes]
    if len(required) > 1:
        raise DataError(
            f"{quoted(traits.symbol)} takes {listed(required)}, and only one of them can be the size. Give the others "
            f"values with --param {required[1]}=64..1024, or build its inputs from the size in @kernel(setup=...)."
        )
    if required:
        return True
    # An argument with a default becomes the size if sizes were asked for, or if nothing else varies.
    return bool(unfilled) and (sizes_asked or not axes)


def _instead_of_sizes(axes: _Axes, options: Options) -> str:
    if axes:
        return f"Use --param {next(iter(axes))}=..."
    return "Drop --aim." if options.aim else "Drop --sizes."


def _without_size_argument(traits: Traits, axes: _Axes) -> Grid:
    """A kernel whose only parameter is its first argument has that as its size. Any other has no size."""
    if traits.arguments and list(axes) == [traits.arguments[0]]:
        sizes = whole_sizes(axes[traits.arguments[0]])
        return Grid(tuple(Point(size) for size in sizes))
    return _every_point([None], axes)


def _every_point(sizes: Sequence[int | None], axes: _Axes) -> Grid:
    combinations = _combinations(axes, size_count=len(sizes))
    return Grid(tuple(Point(size, params) for size in sizes for params in combinations))


def _combinations(axes: _Axes, size_count: int) -> list[Params]:
    """Every combination of the parameters' values, unless that many at each size would be too large a grid."""
    if "size" in axes:
        raise DataError("A parameter cannot be named 'size'. Give the sizes with --sizes.")
    count = size_count * math.prod(map(len, axes.values()))
    if count > MOST_SIZES:
        raise DataError(f"The grid has {count:,} points, and the limit is {MOST_SIZES:,}. Use fewer values.")
    return [tuple(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]
