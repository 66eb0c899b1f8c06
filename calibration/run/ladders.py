"""The numbers that automatic sizes are taken from. They are fixed, so that two calibrations meet at the same sizes."""

import functools
import itertools
import math
from collections.abc import Iterator, Mapping

from perfmodels.fitting.factors import next_smooth

LARGEST = 2**32  # a kernel that is still quick here ignores its size

Ladder = Mapping[int, int]
"""Ascending sizes, each with its grade. Those of grade 0 are a doubling apart; 1 and 2 each halve the gaps."""

_GRADES = (0, 2, 1, 2)
_COFACTORS = (1, 2, 3, 1, 4, 2, 6)  # odd and even numbers in about their natural shares
_ALL_BELOW = 8  # so small a size is of no kind, and exponential kernels need every one
_MEDIUM_PRIMES = (13, 37, 79, 157, 313)
_LEAST_ROUND_AIM = 256
_TILES = (4, 8, 32, 128)


def _is_prime(number: int) -> bool:
    return number > 1 and all(number % divisor for divisor in range(2, math.isqrt(number) + 1))


def _prime_multiple(near: float, cofactor: int) -> int:
    """`cofactor` times a prime, from about `near` up."""
    return cofactor * next(filter(_is_prime, itertools.count(max(round(near / cofactor), 2))))


@functools.cache
def ordinary() -> Ladder:
    """Four sizes to a doubling that, like most numbers, have a large prime factor and are no multiple of a tile."""
    rungs = {size: 0 if size in (1, 2, 5) else 1 for size in range(1, _ALL_BELOW + 1)}
    for step in range(12, 127):
        near = 2 ** ((step + 1.5) / 4)  # the half keeps clear of the powers of two
        cofactor = _COFACTORS[step % len(_COFACTORS)]
        size = round(near) if near < 32 else _prime_multiple(near, cofactor if near > 64 * cofactor else 1)
        rungs.setdefault(size, _GRADES[step % 4])
    return dict(sorted(rungs.items()))


def round_in_binary() -> Ladder:
    """For a kernel that refuses ordinary sizes, such as one that needs a multiple of 8."""
    sizes = sorted({(4 + quarter) * 2**k // 4 for k in range(32) for quarter in range(4)} | {LARGEST})
    return {size: min(size.bit_count() - 1, 2) for size in sizes}


def powers_of_two() -> Ladder:
    return {2**k: 0 for k in range(33)}


def towards(aim: int) -> Ladder:
    """Sizes of the aim's own kind, since an FFT at a round size takes a fraction of what ordinary ones foretell."""
    if aim < _LEAST_ROUND_AIM or next_smooth(aim) != aim:
        return ordinary()
    if aim.bit_count() == 1:
        return powers_of_two()
    rungs: dict[int, int] = {}
    for step in sorted(range(4 * aim.bit_length()), key=lambda step: _GRADES[step % 4]):
        rungs.setdefault(next_smooth(math.ceil(aim / 2 ** (step / 4))), _GRADES[step % 4])
    return dict(sorted(rungs.items()))


def power_of_two_below(size: int) -> int:
    return 1 << (size.bit_length() - 1)


def decimal_below(size: int) -> int:
    """A size as people type it: 1, 2 or 5 followed by zeros."""
    scale: int = 10 ** (len(str(size)) - 1)
    return max(digit * scale for digit in (1, 2, 5) if digit * scale <= size)


def smooth_near(size: int) -> int:
    """A size with only small prime factors that is not round in binary."""
    return next_smooth(math.ceil(0.85 * size))


def between_kinds(size: int) -> Iterator[int]:
    """Sizes up to about `size` that are neither round nor ordinary, to find where the one kind turns into the other."""
    for tile in _TILES:
        if 5 * tile <= size:
            yield _prime_multiple(0.7 * size, tile)
    for prime in _MEDIUM_PRIMES:
        if 2 * prime <= size:
            yield prime * next_smooth(math.ceil(0.8 * size / prime))
