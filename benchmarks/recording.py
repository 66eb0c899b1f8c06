"""What recording costs a program: time for each block, and memory over very many."""

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import Any

import psutil

from perfmodels.calibration import Recorder
from report import Report, interleaved, scratch

CALLS = 100_000


@contextlib.contextmanager
def empty() -> Iterator[None]:
    yield


def plain_loop() -> float:
    start = time.perf_counter()
    for _ in range(CALLS):
        with empty():
            pass
    return time.perf_counter() - start


def timed_loop(recorder: Recorder, symbol: str, sizes: list[int]) -> Callable[[], float]:
    def loop() -> float:
        start = time.perf_counter()
        for size in sizes:
            with recorder.timed(symbol, size=size):
                pass
        return time.perf_counter() - start

    return loop


def resident() -> Any:
    return psutil.Process().memory_info().rss / 1e6


def main() -> None:
    report = Report()
    with scratch() as folder, Recorder() as recorder:
        few, many = [2 ** (k % 12) for k in range(CALLS)], [k * 7919 % 10**6 + 1 for k in range(CALLS)]
        plain, *timed = interleaved(
            [plain_loop, timed_loop(recorder, "few", few), timed_loop(recorder, "many", many)], 15
        )
        for what, seconds in zip(("12 sizes", "a new size each call"), timed, strict=True):
            report.figure(f"a timed block / an empty contextmanager block, {what}", seconds / plain, "×", most=2)
        marks = []
        for _ in range(10):
            for size in range(1, 10**6 + 1):
                with recorder.timed("all", size=size):
                    pass
            recorder.save()
            marks.append(resident())
        report.figure(
            "memory after ten million calls at a million sizes / after one million", marks[-1] / marks[0], "×", most=1.2
        )
        report.figure("  that memory, the whole process's", marks[-1], " MB")
        report.figure("  the store", sum(path.stat().st_size for path in folder.rglob("*.json")) / 1e6, " MB")
    report.finish()


if __name__ == "__main__":
    main()
