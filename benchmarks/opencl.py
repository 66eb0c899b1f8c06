"""A first calibration on an OpenCL device, from an empty compile cache, against a plain synchronised loop.

    python benchmarks/opencl.py [TRIALS]

The loop runs afterwards on arrays of its own, as a user's would. It also runs in turns with a calibration and on the
same arrays, which leaves out the machine's drift and shows the timer alone.
"""

import dataclasses
import os
import statistics
import subprocess
import sys
import time

import numpy as np

import perfmodels
from perfmodels.calibration import calibrate, kernels
from perfmodels.calibration.definition import Point
from perfmodels.calibration.devices.opencl import OpenCL
from perfmodels.calibration.kernels import on_device
from perfmodels.measurements.launch import with_launch
from report import Report, command, scratch

LONG = 1e-3  # seconds; the times that are compared
LOOP_CALLS = 10  # in a row, at one size
LOOP_SECONDS = 2.0


def plain_loop(sizes: list[int]) -> list[float]:
    """The median seconds of a call and a `finish` at each size, on the host's clock."""
    device = OpenCL(OpenCL.targets()[0], time.perf_counter)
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


def in_turns(sizes: list[int]) -> np.ndarray:
    """A calibration's time, with its launch, over the plain loop's, which runs after each visit."""
    (axpy,) = kernels.named("axpy")
    inputs, times = {}, {size: [] for size in sizes}

    def setup(n, xp):
        inputs[n] = xp, xp.ones(n), xp.ones(n)
        return inputs[n][1:]

    def loop(_progress) -> None:
        for size, (xp, x, y) in inputs.items():
            launch = on_device.axpy(xp, x, y)
            for _ in range(2):  # the first call fills the cache, as in a visit
                start = time.perf_counter()
                launch()
                xp.queue.finish()
            times[size].append(time.perf_counter() - start)

    watched = dataclasses.replace(axpy, versions={"opencl": dataclasses.replace(axpy.versions["opencl"], setup=setup)})
    found = calibrate(watched, sizes, arch="opencl0", progress=loop, save=False)
    return with_launch(found["opencl0"]).times / [statistics.median(times[size]) for size in sizes]


def main() -> None:
    report, counts, largest, differences, floors = Report(), [], [], [], []
    for _ in range(int(sys.argv[1]) if len(sys.argv) > 1 else 5):
        with scratch() as folder:
            empty_caches = {"POCL_CACHE_DIR": f"{folder}/pocl", "XDG_CACHE_HOME": f"{folder}/xdg"}
            arguments = command("calibrate", "axpy", "--arch", "opencl0", "--quiet")
            subprocess.run(arguments, env=os.environ | empty_caches, check=True, capture_output=True)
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
    paired = np.concatenate([in_turns([2_719_699, 5_439_428, 10_878_853]) for _ in range(3)])
    report.figure(
        "in turns, on the same arrays, with the launch: the worst", 100 * np.abs(paired - 1).max(), "%", most=5
    )
    report.figure("    the median, with its sign", 100 * np.median(paired - 1), "%")
    report.finish()


if __name__ == "__main__":
    main()
