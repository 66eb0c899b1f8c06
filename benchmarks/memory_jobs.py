"""Ordinary code for `memory.py`. As a script, it prints the bytes that one job really needs at one size."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from perfmodels.calibration import kernel


@kernel(setup=lambda n: np.random.random(n))
def arrays(x: Any) -> Any:
    return np.sort(x) * x + np.cumsum(x)


@kernel(setup=lambda n: np.random.random((n, n)))
def matrices(a: Any) -> Any:
    return a @ a.T + a


@kernel(setup=lambda n: [(i, str(i)) for i in range(n)])
def objects(rows: list[tuple[int, str]]) -> Any:
    return [[number / 2, text + "!"] for number, text in rows]


def tables(n: int) -> tuple[Any, Any]:
    import pandas

    left, right = (pandas.DataFrame({"key": np.random.permutation(n), name: np.random.random(n)}) for name in "ab")
    return left, right


@kernel(setup=tables)
def join(left: Any, right: Any) -> Any:
    return left.merge(right, on="key")


@kernel(setup=lambda n: list(range(n)))
def dictionary(keys: list[int]) -> Any:
    return dict.fromkeys(keys)


def laplacian(n: int) -> tuple[Any, Any]:
    line = scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(n, n))
    return scipy.sparse.kronsum(line, line).tocsc(), np.ones(n * n)


@kernel(setup=laplacian, smallest=3)
def solve(matrix: Any, right: Any) -> Any:
    return scipy.sparse.linalg.spsolve(matrix, right)


@kernel
def recursion(n: int) -> Any:
    return (recursion(n // 2), recursion(n - n // 2)) if n > 1 else [n]


def resident(field: str) -> int:
    return 1024 * int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0])


if __name__ == "__main__":
    job = globals()[sys.argv[1]]

    def run(n: int) -> None:
        inputs = job.setup(n) if job.setup else n
        Path("/proc/self/clear_refs").write_text("5")
        job.function(*(inputs if isinstance(inputs, tuple) else (inputs,)))

    run(4)
    before = resident("VmRSS")
    run(int(sys.argv[2]))
    print(resident("VmHWM") - before)
