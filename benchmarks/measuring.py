"""Whether known durations are reported truly, and whether the budget is kept."""

import ctypes
import subprocess
import timeit
from pathlib import Path

import numpy as np

import perfmodels
from perfmodels.calibration import calibrate
from report import Report, command, interleaved, scratch, wall

BUSY_WAIT = """
#include <time.h>
static long now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * 1000000000L + t.tv_nsec;
}
void busy_wait(int microseconds) { long end = now() + 1000L * microseconds; while (now() < end) {} }
"""
KERNELS = """
import ctypes, pathlib, random, time
busy_wait = ctypes.CDLL(str(pathlib.Path(__file__).with_name("busy.so"))).busy_wait
def empty(n): pass
def noisy(n): time.sleep(random.expovariate(1e5 / n))
def fibonacci(n): return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)
"""


def empty(n: int) -> None:
    pass


def known_durations(report: Report, folder: Path) -> None:
    busy_wait = ctypes.CDLL(str(folder / "busy.so")).busy_wait
    calls, times, same = [], [], []
    for _ in range(5):  # in turns, since the cost of a call changes with the machine's load
        calls.append(timeit.timeit("f(0)", globals={"f": busy_wait}, number=10**6) / 10**6)
        wall(command("calibrate", folder / "known.py:busy_wait", "--sizes", "10..10k:x10"))
        times.append(perfmodels.load("busy_wait")["cpu"].times)
        same.append(np.median(timeit.repeat("f(10)", globals={"f": busy_wait}, number=50, repeat=2000)) / 50)
    for size, time in zip((10, 100, 1000, 10_000), np.median(times, axis=0), strict=True):
        most = 3 + 100e6 * float(np.median(calls)) / size
        report.figure(f"a C busy-wait of {size} µs: error", 100 * (time * 1e6 / size - 1), "%", least=-3, most=most)
    # A call costs more after a wait than after none, so timeit of the very same call tells our error from that.
    ratio = float(np.median(np.array(times)[:, 0] / same))
    report.figure("    the 10 µs wait / timeit of the same call", ratio, "×", least=0.97, most=1.03)
    ours, theirs = interleaved(
        [
            lambda: calibrate(empty, [1], budget=0.2, save=False)["cpu"].times[0],
            lambda: timeit.timeit("f(1)", "f = empty", globals=globals(), number=10**6) / 10**6,
        ],
        15,
    )
    report.figure("an empty Python function / timeit", ours / theirs, "×", least=1 / 1.5, most=1.5)


def budgets(report: Report, folder: Path) -> None:
    startup = wall(command("calibrate", folder / "known.py:empty", "--sizes", 1, "--budget", 0.001))
    for name in ("noisy", "fibonacci"):
        seconds = wall(command("calibrate", folder / f"known.py:{name}", "--precision", "0.01%", "--budget", 5))
        report.figure(f"{name}, sizes chosen: (wall time - start-up) / budget", (seconds - startup) / 5, "×", most=1.2)
    report.figure(
        "perfmodel-calibrate gemm --arch cpu: wall time", wall(command("calibrate", "gemm", "--arch", "cpu")), " s"
    )


def main() -> None:
    report = Report()
    with scratch() as folder:
        subprocess.run(
            ["cc", "-O2", "-shared", "-fPIC", "-xc", "-", "-o", folder / "busy.so"],
            input=BUSY_WAIT,
            text=True,
            check=True,
        )
        (folder / "known.py").write_text(KERNELS)
        known_durations(report, folder)
        budgets(report, folder)
    report.finish()


if __name__ == "__main__":
    main()
