"""How time depends on the kind of a size: on its prime factors, on being a multiple of a tile, or on padding.

The curve itself is that of ordinary sizes, which have a large prime factor and are no multiple of anything.
`kind_search` finds what other sizes differ by.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from perfmodels.fitting.data import Floats
from perfmodels.fitting.factors import largest_factors, next_smooth

_WHOLE_UP_TO = 2.0**53


def is_whole(sizes: Floats) -> NDArray[np.bool_]:
    whole: NDArray[np.bool_] = (sizes == np.floor(sizes)) & (sizes <= _WHOLE_UP_TO)
    return whole


class Whole:
    """Whole sizes. Their factors are found once, and only if a kind asks for them."""

    def __init__(self, sizes: Floats) -> None:
        self.sizes = sizes
        self._factors: Floats | None = None

    @property
    def largest_factors(self) -> Floats:
        if self._factors is None:
            self._factors = largest_factors(self.sizes)
        return self._factors


class Kind(ABC):
    @abstractmethod
    def degree(self, sizes: Whole) -> Floats:
        """How far each size is of this kind: 1 for the purest, 0 for an ordinary size."""

    @abstractmethod
    def neighbours(self, size: int) -> list[int]:
        """Sizes of this kind that a size could be padded to."""


@dataclass(frozen=True)
class SmallFactors(Kind):
    """A transform's step for a prime factor costs in proportion to it, until another algorithm takes over."""

    largest: int
    fading: float
    """The share of the difference from ordinary sizes that is gone when a factor reaches `largest`."""

    def degree(self, sizes: Whole) -> Floats:
        factors, doubling = sizes.largest_factors, self.largest / 4
        cost = np.log1p(factors / doubling) / math.log1p(self.largest / doubling)
        return np.where(factors <= self.largest, 1 - self.fading * cost, 0.0)

    def neighbours(self, size: int) -> list[int]:
        return [next_smooth(size)]

    def __str__(self) -> str:
        return "sizes with only small prime factors"


@dataclass(frozen=True)
class Multiples(Kind):
    tile: int

    def degree(self, sizes: Whole) -> Floats:
        return np.where(sizes.sizes % self.tile == 0, 1.0, 0.0)

    def neighbours(self, size: int) -> list[int]:
        return [size + -size % self.tile]

    def __str__(self) -> str:
        return f"multiples of {self.tile:,}"


@dataclass(frozen=True)
class Aligned(Multiples):
    """Each further factor of 2, up to `full`, matters more: so it does for rows that collide in a cache."""

    full: int

    def degree(self, sizes: Whole) -> Floats:
        whole = sizes.sizes.astype(np.int64)
        twos = np.log2(2 * (whole & -whole) / self.tile)
        degree: Floats = np.clip(twos / math.log2(2 * self.full / self.tile), 0, 1)
        return degree

    def neighbours(self, size: int) -> list[int]:
        return [size + -size % tile for tile in (self.tile, self.full)]

    def __str__(self) -> str:
        return f"multiples of {self.full:,}"


@dataclass(frozen=True)
class PowersOfTwo(Kind):
    def degree(self, sizes: Whole) -> Floats:
        return np.where(np.frexp(sizes.sizes)[0] == 0.5, 1.0, 0.0)

    def neighbours(self, size: int) -> list[int]:
        return [1 << (size - 1).bit_length()]

    def __str__(self) -> str:
        return "powers of two"


@dataclass(frozen=True)
class Padding:
    """The work is that of the next multiple of `tile`, or with none, of the next power of two."""

    tile: int | None

    def up(self, sizes: Floats) -> Floats:
        if self.tile:
            return np.ceil(sizes / self.tile) * self.tile
        return 2 ** np.minimum(np.ceil(np.log2(sizes)), 1023)

    def down(self, size: float) -> float:
        return size // self.tile * self.tile if self.tile else 2 ** math.floor(math.log2(size))

    def __str__(self) -> str:
        return f"the next multiple of {self.tile:,}" if self.tile else "the next power of two"


class Effect(NamedTuple):
    """One explanation of the data: sizes of a kind differ from ordinary ones by `gap`."""

    kind: Kind
    odds: float
    gap: Floats
    """In ln time at each of the measured sizes, for the purest of the kind."""
    doubt: Floats
    """The standard error of `gap`."""


class Offsets(NamedTuple):
    """In ln time, from the curve of ordinary sizes."""

    middle: Floats
    doubt: Floats
    """A standard deviation."""
    untold: Floats
    """For a size that is not whole and so of no kind, the gap that its interval has to hold; else 0."""


class Effects:
    """The explanations that the data leaves open, the likeliest first. Where they disagree, the interval widens."""

    def __init__(self, x: Floats, effects: list[Effect]) -> None:
        self.x = x
        self.effects = effects

    @property
    def kind(self) -> Kind:
        return self.effects[0].kind

    def gap(self, sizes: Floats) -> Floats:
        """For sizes that are fully of the likeliest kind."""
        return np.interp(np.log(sizes), self.x, self.effects[0].gap)

    def at(self, sizes: Floats) -> Offsets:
        """`sizes` is flat."""
        told, x = is_whole(sizes), np.log(sizes)
        whole = Whole(sizes[told])
        middle, squares, degree = np.zeros((3, len(sizes)))
        for effect in self.effects:
            degree[told] = effect.kind.degree(whole)
            gap, doubt = (degree * np.interp(x, self.x, values) for values in (effect.gap, effect.doubt))
            middle += effect.odds * gap
            squares += effect.odds * (gap**2 + doubt**2)
        return Offsets(middle, np.sqrt(np.maximum(squares - middle**2, 0)), np.where(told, 0, self.gap(sizes)))
