"""The parts that run commands."""

import shutil
import subprocess
import sys
import time

import perfmodels
from gpu_parts import OUT, REHEARSAL, kinds, sized
from perfmodels.calibration import kernels
from report import ROOT, Report, command

HOST = "sample-gpu"
QUICKLY = sized([], ["--sizes", "8..64", "--budget", "0.05"])


def first_run(report: Report) -> None:
    """What a new user types. The runs become the sample models of the default kernels."""
    start = time.perf_counter()
    failed = subprocess.run(command("calibrate", "--host", HOST, "--quiet", *QUICKLY)).returncode
    report.figure("perfmodel-calibrate, on the CPU and the GPU", time.perf_counter() - start, " s")
    report.check("    it succeeds", not failed)
    for symbol in kernels.DEFAULT:
        history = perfmodels.load(symbol, host=HOST)
        series = history["cuda0"]
        report.figure(f"{symbol} on cuda0: sizes", len(series.sizes), least=8)
        report.figure(f"    at the largest, {int(series.sizes[-1]):,}", 1e3 * series.times[-1], " ms")
        share = series.entries[-1].data_bytes / series.device["memory_bytes"]
        report.figure("    its inputs / the card", share, "×", least=0.1 if symbol == "axpy" else None, most=0.5)
        report.figure("    sizes with a memory", len(history.of_metric("memory")["cuda0"].sizes), least=4)
        report.check("    no size ran out of memory", "size-left-out" not in kinds(series))


def samples(report: Report) -> None:
    others = ["dot", "stencil", "sort", "cholesky"]
    for names in (others, ["transfers"], ["cuda_context", "cublas_init"]):
        flags = QUICKLY if REHEARSAL and "cuda_context" not in names else ["--budget", sized(2, 0.01)]
        done = subprocess.run(command("calibrate", *names, "--arch", "cuda0", "--host", HOST, "--quiet", *flags))
        report.check(f"{', '.join(names)}: calibrated", not done.returncode)
    store = perfmodels.store.folder.Store(None, print).path
    shutil.make_archive(str(OUT / "gpu-samples"), "gztar", store)


def tests(report: Report) -> None:
    arguments = [sys.executable, "-m", "pytest", "-q", "-m", "gpu", "--tb=short", *sized([], ["--collect-only"])]
    report.check("pytest -m gpu", not subprocess.run(arguments, cwd=ROOT).returncode)
