"""Prime factors of sizes, on which the time of a transform depends."""

import functools
import math

import numpy as np

from perfmodels.fitting.numerics import Floats

LARGE_PRIME = 2000  # larger factors are not told apart: every algorithm has given up on them by then
_BLOCK = 4096  # sizes at a time, to bound the memory


@functools.cache
def _primes() -> list[int]:
    is_prime = np.arange(LARGE_PRIME) > 1
    for factor in range(2, math.isqrt(LARGE_PRIME) + 1):
        is_prime[factor * factor :: factor] = False
    return list(np.flatnonzero(is_prime).tolist())


def largest_factors(sizes: Floats) -> Floats:
    """The largest prime factor of each whole number up to 2^53, or `LARGE_PRIME` if it is larger than that."""
    rest = sizes.astype(np.int64)
    largest = np.ones(len(rest))
    primes = np.array(_primes())
    for start in range(0, len(rest), _BLOCK):
        # Each pair of a size's row and a prime that divides it.
        rows, columns = np.nonzero(rest[start : start + _BLOCK, None] % primes == 0)
        rows, divisors = rows + start, primes[columns]
        np.maximum.at(largest, rows, divisors)
        # What is left when these are divided out, as often as they go, has only large factors.
        while len(rows):
            np.floor_divide.at(rest, rows, divisors)
            divides_again = rest[rows] % divisors == 0
            rows, divisors = rows[divides_again], divisors[divides_again]
    return np.where(rest > 1, LARGE_PRIME, largest)


def next_smooth(size: int) -> int:
    """The least number from `size` up with no prime factor above 7. Transforms have fast steps for just those."""
    # A power of two lies below twice the size, so no larger odd part can win.
    odd_parts = [1]
    for prime in (3, 5, 7):
        powers = [prime**k for k in range(int(math.log(size, prime)) + 2)]
        odd_parts = [part * power for part in odd_parts for power in powers if part * power < 2 * size]
    return min(part * next_power_of_two((size + part - 1) // part) for part in odd_parts)


def next_power_of_two(size: int) -> int:
    """The least power of two from `size` up."""
    return 1 << (size - 1).bit_length()


def next_multiple(size: int, tile: int) -> int:
    """The least multiple of `tile` from `size` up."""
    return size + -size % tile
