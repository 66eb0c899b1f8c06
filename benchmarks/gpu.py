"""Everything that needs a real device, in one run of under five minutes.

    python benchmarks/gpu.py [FOLDER]

It leaves sample models in FOLDER/gpu-samples.tar.gz, to be unpacked into sample_models/. FOLDER defaults to $OUT, or
else to the current one.
"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import perfmodels
from perfmodels.calibration import calibrate, kernel, kernels
from perfmodels.calibration.devices.cuda import Cuda
from report import Report, command, scratch

HOST = "sample-gpu"
SOURCE = r"""
extern "C" __global__ void spin(unsigned long long nanoseconds) {
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do {
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    } while (now - start < nanoseconds);
}
"""
LAUNCH_ON_DEVICE = 3e-6  # what starting any kernel may add to its own duration


def known_durations(report: Report) -> None:
    import cupy
    from cupyx.profiler import benchmark

    compiled = cupy.RawKernel(SOURCE, "spin")

    def spin(microseconds: int) -> None:
        compiled((1,), (1,), (np.uint64(1000 * microseconds),))

    series = calibrate(kernel(spin), [2, 10, 100, 1000, 10_000], arch="cuda0", budget=4, save=False)["cuda0"]
    for entry in series.entries:
        theirs = np.median(benchmark(spin, (entry.size,), n_repeat=200).gpu_times)
        most = 1.03 * entry.size + 1e6 * LAUNCH_ON_DEVICE
        report.figure(f"a kernel of {entry.size} µs", 1e6 * entry.time, " µs", least=0.97 * entry.size - 1, most=most)
        report.figure("    by cupyx.profiler.benchmark", 1e6 * theirs, " µs")
        report.figure("    its launch on the host", 1e6 * (entry.launch or np.nan), " µs")
    for warning in series.warnings:
        print(warning)


def samples(report: Report, store: Path) -> None:
    arrays = [found.traits.symbol for found in kernels.ALL if found.traits.dtypes]
    # Each worker takes a second or two to start on a GPU, and each start-up sample is a process.
    for names, budget in ((arrays, 2), (["transfers"], 2), (["startup"], 4)):
        options = ["--arch", "cuda0", "--arch", "cpu", "--budget", budget, "--host", HOST, "--store", store, "--quiet"]
        failed = subprocess.run(command("calibrate", *names, *options)).returncode
        report.figure(f"exit code of calibrating {names[0]}{' and the others' * (len(names) > 1)}", failed, most=0)
    for symbol in [*arrays, *kernels.GROUPS["transfers"], *kernels.GROUPS["startup"]]:
        try:
            history = perfmodels.load(symbol, store=store, host=HOST)
        except perfmodels.NotFoundError:
            report.figure(f"{symbol}: series measured", 0, least=1)
            continue
        for series in history.series:
            last = series.entries[-1]
            report.figure(
                f"{symbol} on {history.name_of(series)} at {last.size or 'its last point'}", 1e3 * last.time, " ms"
            )


def main() -> None:
    try:
        print(*(device["name"] for device in Cuda.find()), sep="\n")
    except perfmodels.CalibrationError as error:
        sys.exit(f"This benchmark needs a CUDA device: {error}.")
    report, start = Report(), time.perf_counter()
    out = Path(sys.argv[1] if len(sys.argv) > 1 else os.environ.get("OUT", ".")).resolve()
    with scratch() as folder:
        samples(report, folder / "store")
        print("Sample models:", shutil.make_archive(str(out / "gpu-samples"), "gztar", folder / "store"))
        known_durations(report)  # last, so that this process's context does not disturb the start-up costs
    report.figure("the whole run", time.perf_counter() - start, " s", most=300)
    report.finish()


if __name__ == "__main__":
    main()
