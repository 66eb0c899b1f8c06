"""The kernels of against_pyperf.py. As a script it times one with pyperf, or for the reference with a plain loop."""

import json
import os
import random
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np


def python(n: int) -> int:
    return sum(i * i for i in range(n))


def sort(x: Any) -> None:
    x.sort()


def gemm(a: Any, b: Any) -> Any:
    return a @ b


SUBJECTS: dict[str, tuple[Callable[..., Any], Callable[[int], tuple[Any, ...]], list[int]]] = {
    "sort": (sort, lambda n: (np.random.random(n),), [1000, 4000, 16_000, 64_000, 256_000, 1_000_000]),
    "gemm": (gemm, lambda n: (np.random.random((n, n)), np.random.random((n, n))), [24, 48, 96, 192, 384, 768]),
    "python": (python, lambda n: (n,), [100, 400, 1600, 6400, 25_000, 100_000]),
}


def seconds(loops: int, name: str, args: tuple[Any, ...]) -> float:
    function, total = SUBJECTS[name][0], 0.0
    for _ in range(loops):
        given = (args[0].copy(),) if name == "sort" else args
        start = time.perf_counter()
        function(*given)
        total += time.perf_counter() - start
    return total


def reference(name: str, duration: float) -> dict[int, list[float]]:
    inputs = {size: SUBJECTS[name][1](size) for size in SUBJECTS[name][2]}
    times: dict[int, list[float]] = {size: [] for size in inputs}
    end = time.perf_counter() + duration
    while time.perf_counter() < end:
        for size in random.sample(list(inputs), len(inputs)):
            loops = max(1, int(0.01 / seconds(1, name, inputs[size])))
            times[size].append(seconds(loops, name, inputs[size]) / loops)
    return times


if __name__ == "__main__":
    subject = os.environ["SUBJECT"]
    if sys.argv[1] == "reference":
        json.dump(reference(subject, float(sys.argv[2])), sys.stdout)
    else:
        import pyperf

        runner = pyperf.Runner()
        for n in SUBJECTS[subject][2]:
            runner.bench_time_func(str(n), lambda loops, n=n: seconds(loops, subject, SUBJECTS[subject][1](n)))
else:
    from perfmodels.calibration import kernel

    KERNELS = {name: kernel(function, setup=setup) for name, (function, setup, _) in SUBJECTS.items()}
    sort_kernel, gemm_kernel, python_kernel = KERNELS.values()
