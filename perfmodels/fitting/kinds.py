"""How time depends on the kind of a size: on its prime factors, on being a multiple of a tile, or on padding.

The curve itself is that of ordinary sizes, which have a large prime factor and are no multiple of anything. A kind's
effect is the ln time by which its sizes differ from those. `kind_search` finds which kind matters.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from perfmodels.fitting import tuning
from perfmodels.fitting.factors import LARGE_PRIME, largest_factors, next_multiple, next_power_of_two, next_smooth
from perfmodels.fitting.numerics import LARGEST_WHOLE, Floats, Mask

JUST_OFF = 1 - 1e-12  # times a size, it gives one that is of no special kind

_LARGEST_BINARY_EXPONENT = 1023  # of a float


@dataclass(frozen=True)
class Kinds:
    """How the time depends on the kind of size, as it is reported."""

    description: str
    factor: float | None
    """The time of the sizes described over that of ordinary ones, at the largest measured. None for padding."""

    def __str__(self) -> str:
        if self.factor is None:
            return self.description
        if self.factor < 1:
            return f"ordinary sizes take {1 / self.factor:.1f}× as long as {self.description}"
        return f"{self.description} take {self.factor:.1f}× as long as ordinary sizes"


def is_whole(sizes: Floats) -> Mask:
    """Whether each size is a whole number that a float holds exactly."""
    whole: Mask = (sizes == np.floor(sizes)) & (sizes <= LARGEST_WHOLE)
    return whole


class WholeSizes:
    """Whole sizes. Their factors are found once, and only if a kind asks for them."""

    def __init__(self, values: Floats) -> None:
        self.values = values

    @cached_property
    def largest_factors(self) -> Floats:
        return largest_factors(self.values)


class Kind(ABC):
    """A class of sizes that may be quicker or slower than ordinary ones. Its text describes those sizes."""

    @abstractmethod
    def membership(self, sizes: WholeSizes) -> Floats:
        """How far each size is of this kind: 1 for the full effect, 0 for an ordinary size."""

    @abstractmethod
    def next_sizes(self, size: int) -> list[int]:
        """Sizes of this kind that a size could be padded to."""

    @abstractmethod
    def as_data(self) -> dict[str, Any]:
        """Its `type` and the `numbers` that its membership takes, for an exported predictor."""


@dataclass(frozen=True)
class SmallFactors(Kind):
    """A transform's step for a prime factor costs in proportion to it, until another algorithm takes over."""

    limit: int
    """The largest prime factor that a size of this kind has."""
    fading: float
    """The share of the effect that is gone when a factor reaches the limit."""

    def membership(self, sizes: WholeSizes) -> Floats:
        factors = sizes.largest_factors
        doubling_factor = tuning.KindSearch.FACTOR_DOUBLING * self.limit
        share_of_most_cost = np.log1p(factors / doubling_factor) / math.log1p(self.limit / doubling_factor)
        return np.where(factors <= self.limit, 1 - self.fading * share_of_most_cost, 0.0)

    def next_sizes(self, size: int) -> list[int]:
        return [next_smooth(size)]

    def as_data(self) -> dict[str, Any]:
        numbers = self.limit, self.fading, tuning.KindSearch.FACTOR_DOUBLING * self.limit, LARGE_PRIME
        return {"type": "small_factors", "numbers": list(map(float, numbers))}

    def __str__(self) -> str:
        return "sizes with only small prime factors"


@dataclass(frozen=True)
class Multiples(Kind):
    """Blocked code has no remainder to treat at a multiple of its tile."""

    tile: int

    def membership(self, sizes: WholeSizes) -> Floats:
        return np.where(sizes.values % self.tile == 0, 1.0, 0.0)

    def next_sizes(self, size: int) -> list[int]:
        return [next_multiple(size, self.tile)]

    def as_data(self) -> dict[str, Any]:
        return {"type": "multiples", "numbers": [int(self.tile)]}

    def __str__(self) -> str:
        return f"multiples of {self.tile:,}"


@dataclass(frozen=True)
class Aligned(Kind):
    """From multiples of `least` to those of `full`, each factor of 2 matters more, as when rows collide in a cache."""

    least: int
    full: int

    def membership(self, sizes: WholeSizes) -> Floats:
        whole = sizes.values.astype(np.int64)
        alignment = whole & -whole  # the largest power of two that divides each
        doublings = np.log2(2 * alignment / self.least)
        membership: Floats = np.clip(doublings / math.log2(2 * self.full / self.least), 0, 1)
        return membership

    def next_sizes(self, size: int) -> list[int]:
        return [next_multiple(size, self.least), next_multiple(size, self.full)]

    def as_data(self) -> dict[str, Any]:
        return {"type": "aligned", "numbers": [int(self.least), int(self.full)]}

    def __str__(self) -> str:
        return f"multiples of {self.full:,}"


@dataclass(frozen=True)
class PowersOfTwo(Kind):
    """Some code has a path of its own for these."""

    def membership(self, sizes: WholeSizes) -> Floats:
        mantissas, _ = np.frexp(sizes.values)
        return np.where(mantissas == 0.5, 1.0, 0.0)

    def next_sizes(self, size: int) -> list[int]:
        return [next_power_of_two(size)]

    def as_data(self) -> dict[str, Any]:
        return {"type": "powers_of_two", "numbers": []}

    def __str__(self) -> str:
        return "powers of two"


@dataclass(frozen=True)
class Padding:
    """The work is that of the next multiple of `tile`, or with none, of the next power of two."""

    tile: int | None

    def up(self, sizes: Floats) -> Floats:
        """The sizes as they are padded."""
        if self.tile:
            return np.ceil(sizes / self.tile) * self.tile
        return 2 ** np.minimum(np.ceil(np.log2(sizes)), _LARGEST_BINARY_EXPONENT)

    def down(self, size: float) -> float:
        """The largest size up to this one that needs no padding."""
        return size // self.tile * self.tile if self.tile else 2 ** math.floor(math.log2(size))

    def __str__(self) -> str:
        return f"the next multiple of {self.tile:,}" if self.tile else "the next power of two"


class KindEffect(NamedTuple):
    """One account of the data: sizes of this kind differ from ordinary ones."""

    kind: Kind
    probability: float
    effect: Floats
    """In ln time at each of the measured sizes, for a size that is fully of the kind."""
    error: Floats
    """The standard error of `effect`."""


class Offsets(NamedTuple):
    """How far each of some sizes lies from the curve of ordinary sizes, in ln time."""

    mean: Floats
    deviation: Floats
    possible: Floats
    """For a size that is not whole, and so of no kind, the effect that its interval has to hold; else 0."""


@dataclass(frozen=True, eq=False)
class Effects:
    """The explanations that the data leaves open, the likeliest first. Where they disagree, the interval widens."""

    x: Floats
    """The ln sizes at which the explanations give their effects."""
    explanations: list[KindEffect]

    @property
    def likeliest_kind(self) -> Kind:
        return self.explanations[0].kind

    def full_effect(self, sizes: Floats) -> Floats:
        """The effect that these sizes would have if they were fully of the likeliest kind."""
        return np.interp(np.log(sizes), self.x, self.explanations[0].effect)

    def at(self, sizes: Floats) -> Offsets:
        """The offsets of a flat array of sizes, averaged over the explanations."""
        whole, x = is_whole(sizes), np.log(sizes)
        whole_sizes = WholeSizes(sizes[whole])
        mean, mean_square, membership = np.zeros((3, len(sizes)))
        for explanation in self.explanations:
            membership[whole] = explanation.kind.membership(whole_sizes)
            effect = membership * np.interp(x, self.x, explanation.effect)
            error = membership * np.interp(x, self.x, explanation.error)
            mean += explanation.probability * effect
            mean_square += explanation.probability * (effect**2 + error**2)
        deviation = np.sqrt(np.maximum(mean_square - mean**2, 0))
        return Offsets(mean, deviation, np.where(whole, 0, self.full_effect(sizes)))
