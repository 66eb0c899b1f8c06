"""Naming the implementations of a symbol, so that two kernels never share a series."""

import dataclasses
from collections.abc import Collection, Sequence

from perfmodels.calibration.definition import Traits
from perfmodels.common.text import listed, quoted
from perfmodels.errors import DataError


def named_apart(kernels: Sequence[Traits], symbol: str | None) -> list[Traits]:
    """The kernels under `symbol`, if one is given. Those that would share a series get their functions' names.

    Raises:
        DataError: Two would share a series even so.
    """
    kernels = [dataclasses.replace(traits, symbol=symbol or traits.symbol) for traits in kernels]
    named: list[Traits] = []
    for traits in kernels:
        if any(other is not traits and _may_share_a_series(other, traits) for other in kernels):
            traits = _with_function_name(traits)
        if any(_may_share_a_series(other, traits) for other in named):
            raise DataError(
                f"Two kernels are both {quoted(traits.symbol)} ({listed(traits.variant.values())}). Tell them "
                "apart with @kernel(implementation=...), or calibrate them one at a time with --as or --label."
            )
        named.append(traits)
    return named


def named_like(traits: Traits, stored: Collection[str | None]) -> Traits:
    """The kernel with its function's name, if the `stored` implementations of its symbol know it only by that."""
    renamed = _with_function_name(traits)
    if traits.variant.get("implementation") not in stored and renamed.variant["implementation"] in stored:
        return renamed
    return traits


def _with_function_name(traits: Traits) -> Traits:
    words = [traits.variant.get("implementation"), traits.function_name]
    implementation = " ".join(word for word in words if word)
    return dataclasses.replace(traits, variant={**traits.variant, "implementation": implementation})


def _may_share_a_series(one: Traits, other: Traits) -> bool:
    same_name = one.symbol == other.symbol and one.variant == other.variant
    may_share_a_device = one.portable or other.portable or not set(one.devices).isdisjoint(other.devices)
    return same_name and may_share_a_device
