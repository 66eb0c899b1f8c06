"""Ordinary code for `planning.py` to calibrate, predict and then run. No job changes its input."""

import collections
import csv
import hashlib
import heapq
import io
import pickle
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from perfmodels.calibration import Kernel, kernel


@dataclass(frozen=True)
class Job:
    """A call takes about 0.1 ms at the size `small`, 30 ms at `large`, and half a second at `far`."""

    name: str
    function: Callable[[Any], Any]
    setup: Callable[[int], Any]
    small: int
    large: int
    far: int


JOBS: dict[str, Job] = {}


def planned(setup: Callable[[int], Any], *sizes: int) -> Callable[[Callable[[Any], Any]], Kernel]:
    def declare(function: Callable[[Any], Any]) -> Kernel:
        JOBS[function.__name__] = Job(function.__name__, function, setup, *sizes)
        return kernel(function, setup=lambda n: (setup(n),))

    return declare


def vector(n: int) -> Any:
    return np.random.default_rng(1).standard_normal(n)


def square(n: int) -> Any:
    return vector(n * n).reshape(n, n)


def letters(n: int) -> str:
    return np.random.default_rng(1).integers(97, 103, n, dtype=np.uint8).tobytes().decode()


@planned(square, 250, 2_200, 6_000)
def transpose(a: Any) -> Any:
    return np.ascontiguousarray(a.T)


@planned(square, 120, 800, 2_200)
def product(a: Any) -> Any:
    return a @ a


@planned(square, 50, 700, 2_400)
def blur(image: Any) -> Any:
    return np.fft.irfft2(np.fft.rfft2(image), image.shape)


@planned(vector, 2_000, 300_000, 3_000_000)
def correlate(x: Any) -> Any:
    """Pads to a power of two, as hand-written convolutions do."""
    spectrum = np.fft.rfft(x, 1 << (2 * len(x) - 1).bit_length())
    return np.fft.irfft(spectrum * spectrum.conj())


@planned(vector, 10_000, 2_000_000, 25_000_000)
def histogram(x: Any) -> Any:
    return np.histogram(x, 100)


@planned(lambda n: vector(n).tobytes(), 10_000, 2_500_000, 35_000_000)
def digest(data: bytes) -> Any:
    return hashlib.blake2b(data).digest()


@planned(lambda n: vector(n).tolist(), 400, 70_000, 600_000)
def heapsort(values: list[float]) -> Any:
    heap = list(values)
    heapq.heapify(heap)
    return [heapq.heappop(heap) for _ in values]


@planned(letters, 18, 300, 1_200)
def distance(text: str) -> int:
    """The edit distance of a text from its reverse."""
    row = list(range(len(text) + 1))
    for i, one in enumerate(text, 1):
        above, row = row, [i]
        for j, other in enumerate(reversed(text), 1):
            row.append(min(above[j] + 1, row[-1] + 1, above[j - 1] + (one != other)))
    return row[-1]


@planned(lambda n: "".join(f"{i},item {i % 97},{i / 8}\n" for i in range(n)), 200, 50_000, 700_000)
def tabulate(table: str) -> Any:
    return collections.Counter(row[1] for row in csv.reader(io.StringIO(table)))


@planned(lambda n: [str(i) for i in range(n)], 1_500, 200_000, 2_000_000)
def serialise(words: list[str]) -> bytes:
    return pickle.dumps(words)
