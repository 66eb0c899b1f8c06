"""Prime factors of sizes, on which the time of a transform depends."""

import functools
import math

import numpy as np

from perfmodels.fitting.data import Floats

LARGE_PRIME = 2000  # larger factors are not told apart: every algorithm has given up on them by then


@functools.cache
def _primes() -> list[int]:
    return [n for n in range(2, LARGE_PRIME) if all(n % d for d in range(2, math.isqrt(n) + 1))]


def largest_factors(sizes: Floats) -> Floats:
    """The largest prime factor of each whole number up to 2^53, or `LARGE_PRIME` if it is larger than that."""
    rest = sizes.astype(np.int64)
    largest = np.ones(len(rest))
    primes = np.array(_primes())
    block = 4096  # sizes at a time, to bound the memory
    for start in range(0, len(rest), block):
        rows, columns = np.nonzero(rest[start : start + block, None] % primes == 0)
        rows, divisors = rows + start, primes[columns]
        np.maximum.at(largest, rows, divisors)
        while len(rows):
            np.floor_divide.at(rest, rows, divisors)
            again = rest[rows] % divisors == 0
            rows, divisors = rows[again], divisors[again]
    return np.where(rest > 1, LARGE_PRIME, largest)


def next_smooth(size: int) -> int:
    """The least number from `size` up with no prime factor above 7. Transforms have fast steps for just those."""
    odd_parts = [1]
    for prime in (3, 5, 7):
        powers = [prime**k for k in range(int(math.log(size, prime)) + 2)]
        odd_parts = [part * power for part in odd_parts for power in powers if part * power < 2 * size]
    return min(part << (-(-size // part) - 1).bit_length() for part in odd_parts)
