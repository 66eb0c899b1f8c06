"""Check the CUDA path on a real device, from an empty compile cache: its tests, its targets and its sample models.

    python benchmarks/gpu.py [FOLDER]

It writes gpu-report.txt, gpu.png and gpu-samples.tar.gz, which is to be unpacked into sample_models/. FOLDER defaults
to $OUT, or else to the current one. A part that fails does not stop the others.
"""

import functools
import os
import shutil
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path

import numpy as np

import perfmodels
from perfmodels.calibration import calibrate, kernel, kernels
from perfmodels.calibration.devices.cuda import Cuda
from report import ROOT, Report, command, scratch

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
INSIDE = "PERFMODELS_GPU_REPORT"  # set in the process whose output becomes the report


def known_durations(report: Report) -> None:
    import cupy

    compiled = cupy.RawKernel(SOURCE, "spin")

    def spin(microseconds: int) -> None:
        compiled((1,), (1,), (np.uint64(1000 * microseconds),))

    for graph in (False, True):
        history = calibrate(kernel(spin), [5, 20, 100, 1000, 10_000], arch="cuda0", graph=graph, save=False)
        for entry in history["cuda0"].entries:
            allowed = max(0.02 * entry.size, 0.5)
            what = f"a kernel of {entry.size} µs{', through a graph' if graph else ''}"
            report.figure(what, 1e6 * entry.time, " µs", least=entry.size - allowed, most=entry.size + allowed)
            report.figure("    its launch on the host", 1e6 * (entry.launch or np.nan), " µs")
        print(*history["cuda0"].warnings, sep="\n")


def matrix_product(report: Report) -> None:
    import cupy
    from cupyx.profiler import benchmark

    for entry in calibrate("gemm", [2048, 4096, 8192], arch="cuda0", workers=True, save=False)["cuda0"].entries:
        a, b, c = (cupy.random.random((entry.size, entry.size)) for _ in range(3))
        theirs = np.median(benchmark(functools.partial(a.dot, b, out=c), n_repeat=50, max_duration=2).gpu_times)
        bounds = {"least": 0.97, "most": 1.03} if theirs >= 1e-3 else {}
        what = f"gemm at {entry.size} / cupyx.profiler.benchmark, which gives {1e3 * theirs:.3g} ms"
        report.figure(what, entry.time / theirs, "×", **bounds)


def bandwidth(report: Report) -> None:
    array_bytes = 2**30
    measure = functools.partial(calibrate, arch="cuda0", workers=True, save=False)
    (copy,) = measure("d2d", [array_bytes])["cuda0"].entries
    copy_rate = 2 * array_bytes / copy.time  # it reads and writes each byte
    report.figure("a copy within the device", copy_rate / 1e9, " GB/s")
    elements = array_bytes // 8
    for name, size, least in (("axpy", elements, 85), ("dot", elements, None), ("stencil", int(elements**0.5), None)):
        (entry,) = measure(name, [size])["cuda0"].entries
        report.figure(f"{name}'s bandwidth / the copy's", 100 * entry.moved_bytes / entry.time / copy_rate, "%", least)


def first_run(report: Report) -> None:
    sizes = calibrate("axpy", arch="cuda0", workers=True, save=False)["cuda0"].sizes
    report.figure("axpy from an empty compile cache: sizes", len(sizes), least=8)
    report.figure("    the largest", sizes.max(), least=1e6)


def tests(report: Report) -> None:
    failed = subprocess.run([sys.executable, "-m", "pytest", "-q", "-m", "gpu"], cwd=ROOT).returncode
    report.figure("exit code of pytest -m gpu", failed, most=0)


def samples(report: Report, store: Path, out: Path) -> None:
    arrays = [found.traits.symbol for found in kernels.ALL if found.traits.dtypes]
    startup = [name for name in kernels.GROUPS["startup"] if not name.startswith("opencl")]
    # Each worker takes a second or two to start on a GPU, and each start-up sample is a process.
    for names, budget in ((arrays, 2), (["transfers"], 2), (startup, 4)):
        options = ["--arch", "cuda0", "--arch", "cpu", "--budget", budget, "--host", HOST, "--store", store, "--quiet"]
        failed = subprocess.run(command("calibrate", *names, *options)).returncode
        report.figure(f"exit code of calibrating {names[0]}{' and the others' * (len(names) > 1)}", failed, most=0)
    for symbol in [*arrays, *kernels.GROUPS["transfers"], *startup]:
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
    shutil.make_archive(str(out / "gpu-samples"), "gztar", store)
    subprocess.run(command("plot", "gemm", "--host", HOST, "--store", store, "-o", out / "gpu.png"), check=True)


def check(out: Path) -> None:
    try:
        print(*Cuda.find(), sep="\n")
    except perfmodels.CalibrationError as error:
        sys.exit(f"This benchmark needs a CUDA device: {error}.")
    report = Report()
    with scratch() as folder:
        # Those that measure in this process come last, so that its context does not disturb the start-up costs.
        sample_models = functools.partial(samples, store=folder / "store", out=out)
        for part in (first_run, sample_models, tests, bandwidth, matrix_product, known_durations):
            start = time.perf_counter()
            try:
                part(report)
            except Exception:
                traceback.print_exc()
                report.missed += 1
            print(f"(that took {time.perf_counter() - start:.0f} s)")
    report.finish()


def main() -> None:
    out = Path(sys.argv[1] if len(sys.argv) > 1 else os.environ.get("OUT", ".")).resolve()
    if os.environ.get(INSIDE):
        check(out)
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as caches, (out / "gpu-report.txt").open("wb", buffering=0) as file:
        environment = os.environ | {
            INSIDE: "1",
            "CUPY_CACHE_DIR": f"{caches}/cupy",
            "CUDA_CACHE_PATH": f"{caches}/cuda",
        }
        arguments = [sys.executable, "-u", __file__, out]
        with subprocess.Popen(arguments, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
            for line in process.stdout:
                file.write(line)
                print(line.decode(errors="replace"), end="", flush=True)
    sys.exit(process.returncode)


if __name__ == "__main__":
    main()
