"""The numbers that automatic sizes are taken from. They are fixed, so that two calibrations meet at the same sizes.

An *ordinary* size has a large prime factor and is no multiple of a tile, like most numbers. A *smooth* one has only
small prime factors, which suits an FFT. Powers of two and numbers such as 5,000 are *round*.
"""

import functools
import itertools
import math
from collections.abc import Iterator, Mapping

from perfmodels.fitting.factors import next_smooth

_DOUBLINGS = 32
LARGEST = 2**_DOUBLINGS  # a kernel that is still quick here ignores its size

Candidates = Mapping[int, int]
"""Ascending sizes, each with its grade. Those of grade 0 are a doubling apart; 1 and 2 each halve the gaps."""

_GRADES = (0, 2, 1, 2)  # of the four sizes in each doubling
_SMALL_SIZES = {1: 0, 2: 0, 3: 1, 4: 1, 5: 0, 6: 1, 7: 1, 8: 1}  # they are of no kind; exponential kernels need each
_ORDINARY_QUARTERS = range(12, 127)  # the quarter doublings from just above 8 to `LARGEST`
_LEAST_PRIME_SIZE = 32  # below it, an ordinary size is simply the nearest whole number
_COFACTORS = (1, 2, 3, 1, 4, 2, 6)  # odd and even numbers in about their natural shares
_LEAST_PRIME_FACTOR = 64  # a size gets a cofactor only if that leaves a prime above this
_LEAST_ROUND_AIM = 256  # a smaller aim is approached by ordinary sizes, whatever its kind

# The kinds between round and ordinary: multiples of a tile, and sizes whose largest prime factor is of medium size.
_TILES = (4, 8, 32, 128)
_FEWEST_TILES = 5
_MEDIUM_PRIMES = (13, 37, 79, 157, 313)

# A size of a given kind is looked for upwards from this fraction of the size that it should be near.
_SMOOTH_FROM, _TILED_FROM, _MEDIUM_PRIME_FROM = 0.85, 0.7, 0.8


def _is_prime(number: int) -> bool:
    return number > 1 and all(map(number.__mod__, range(2, math.isqrt(number) + 1)))


def _prime_multiple(near: float, cofactor: int) -> int:
    """`cofactor` times a prime, from about `near` up."""
    numbers = itertools.count(max(round(near / cofactor), 2))
    return cofactor * next(filter(_is_prime, numbers))


@functools.cache
def ordinary() -> Candidates:
    """Four ordinary sizes to a doubling."""
    grades = dict(_SMALL_SIZES)
    for quarter in _ORDINARY_QUARTERS:
        grades.setdefault(_ordinary_size(quarter), _GRADES[quarter % 4])
    return dict(sorted(grades.items()))


def _ordinary_size(quarter: int) -> int:
    near = 2 ** ((quarter + 1.5) / 4)  # the half keeps clear of the powers of two
    if near < _LEAST_PRIME_SIZE:
        return round(near)
    cofactor = _COFACTORS[quarter % len(_COFACTORS)]
    if near <= _LEAST_PRIME_FACTOR * cofactor:
        cofactor = 1
    return _prime_multiple(near, cofactor)


def round_in_binary() -> Candidates:
    """Powers of two times 1, 1.25, 1.5 and 1.75, for a kernel that needs a multiple of 8 or the like."""
    sizes = {quarters * 2**power // 4 for power in range(_DOUBLINGS) for quarters in (4, 5, 6, 7)}
    return {size: min(size.bit_count() - 1, 2) for size in sorted(sizes | {LARGEST})}


def powers_of_two() -> Candidates:
    """For a kernel that takes no other size."""
    return {2**power: 0 for power in range(_DOUBLINGS + 1)}


def towards(aim: int) -> Candidates:
    """Sizes of the aim's own kind, since an FFT at a round size takes a fraction of what ordinary ones foretell."""
    if aim < _LEAST_ROUND_AIM or next_smooth(aim) != aim:
        return ordinary()
    if is_power_of_two(aim):
        return powers_of_two()
    grades: dict[int, int] = {}
    # Where several quarter doublings below the aim give one size, it gets the lowest of their grades.
    for quarter in sorted(range(4 * aim.bit_length()), key=lambda quarter: _GRADES[quarter % 4]):
        size = next_smooth(math.ceil(aim / 2 ** (quarter / 4)))
        grades.setdefault(size, _GRADES[quarter % 4])
    return dict(sorted(grades.items()))


def up_to(candidates: Candidates, largest: int | None) -> Candidates:
    """Those below `largest`, and that size itself."""
    if largest is None:
        return candidates
    return {**{size: grade for size, grade in candidates.items() if size < largest}, largest: 0}


def is_power_of_two(size: int) -> bool:
    """Whether it is 1, 2, 4 and so on."""
    return size.bit_count() == 1


def power_of_two_below(size: int) -> int:
    """The largest power of two up to `size`."""
    return 1 << (size.bit_length() - 1)


def decimal_below(size: int) -> int:
    """The largest number up to `size` of the kind that people type: 1, 2 or 5 followed by zeros."""
    scale: int = 10 ** (len(str(size)) - 1)
    return max(digit * scale for digit in (1, 2, 5) if digit * scale <= size)


def smooth_near(size: int) -> int:
    """A smooth size a little below `size`."""
    return next_smooth(math.ceil(_SMOOTH_FROM * size))


def between_kinds(size: int) -> Iterator[int]:
    """Sizes up to about `size` that are neither round nor ordinary, to find where the one kind turns into the other."""
    for tile in _TILES:
        if _FEWEST_TILES * tile <= size:
            yield _prime_multiple(_TILED_FROM * size, tile)
    for prime in _MEDIUM_PRIMES:
        if 2 * prime <= size:
            yield prime * next_smooth(math.ceil(_MEDIUM_PRIME_FROM * size / prime))
