"""A first calibration on an OpenCL device, from an empty compile cache, against a plain synchronised loop.

python benchmarks/opencl.py [TRIALS]
"""

import os
import statistics
import subprocess
import sys
import time

import numpy as np

import perfmodels
from perfmodels.calibration import kernels
from perfmodels.calibration.definition import Point
from perfmodels.calibration.devices.opencl import OpenCL
from report import Report, command, scratch

LONG = 1e-3  # seconds; the times that are compared
LOOP_CALLS = 10  # in a row, at one size
LOOP_SECONDS = 2.0


def plain_loop(sizes: list[int]) -> list[float]:
    """The median seconds of a call and a `finish` at each size, on the host's clock."""
    device = OpenCL(OpenCL.places()[0], time.perf_counter)
    axpy = kernels.named("axpy")[0].versions["opencl"]
    calls = [axpy.prepare(Point(size), {"xp": device.xp, "dtype": np.float64}) for size in sizes]
    times: list[list[float]] = [[] for _ in sizes]
    end = time.perf_counter() + LOOP_SECONDS
    while time.perf_counter() < end:
        for (function, args), own in zip(calls, times, strict=True):
            for _ in range(LOOP_CALLS):
                start = time.perf_counter()
                function(*args)
                device.xp.queue.finish()
                own.append(time.perf_counter() - start)
    return [statistics.median(own) for own in times]


def main() -> None:
    report, counts, largest, differences, floors = Report(), [], [], [], []
    for _ in range(int(sys.argv[1]) if len(sys.argv) > 1 else 5):
        with scratch() as folder:
            empty_caches = {"POCL_CACHE_DIR": f"{folder}/pocl", "XDG_CACHE_HOME": f"{folder}/xdg"}
            arguments = command("calibrate", "axpy", "--arch", "opencl0", "--quiet")
            subprocess.run(arguments, env=os.environ | empty_caches, check=True, stdout=subprocess.DEVNULL)
            series = perfmodels.load("axpy")["opencl0"]
        long = [entry for entry in series.entries if entry.time > LONG]
        sizes, ours = [int(entry.size) for entry in long], np.array([entry.time for entry in long])
        plain, again = np.array(plain_loop(sizes)), np.array(plain_loop(sizes))
        print("   ", *(f"{size:,}: {ratio - 1:+.1%}" for size, ratio in zip(sizes, ours / plain, strict=True)))
        counts.append(len(series.sizes))
        largest.append(series.sizes.max())
        differences += list(100 * (ours / plain - 1))
        floors += list(100 * (again / plain - 1))
    report.figure("the fewest sizes", min(counts), least=8)
    report.figure("the largest size, in the trial that got least far", min(largest), least=1e6)
    report.figure("from the plain loop, over 1 ms: the median, with its sign", np.median(differences), "%", -5, 5)
    report.figure("    the median of its size", np.median(np.abs(differences)), "%", most=5)
    report.figure("    the worst", np.abs(differences).max(), "%", most=5)
    report.figure("the loop from itself, run again: the median", np.median(np.abs(floors)), "%")
    report.figure("    the worst", np.abs(floors).max(), "%")
    report.finish()


if __name__ == "__main__":
    main()
