"""Models at work elsewhere: the cost of exported code, sums against real runs, and quantiles against fresh calls.

Name some of the parts to run only those. `starpu` needs Debian's starpu-examples.
"""

import functools
import json
import os
import runpy
import statistics
import subprocess
import sys
import time
import timeit
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import perfmodels
from perfmodels.calibration import calibrate, kernel
from perfmodels.sums.totals import Total
from report import ROOT, Report, command, compile_sources, interleaved, scratch

TURNS = 5
STARPU_TILES = (64, 128, 256)
# StarPU's kernels count their size in bytes, and take one, two and three tiles of floats.
STARPU_SUM = "t*chol_model_11(4*b^2) + t*(t-1)/2*chol_model_21(8*b^2) + (t-1)*t*(t+1)/6*chol_model_22(12*b^2)"
TIMING_IN_C = """
#include <stdio.h>
#include <time.h>
#include "model.h"
int main(void) {
    double sum = 0;
    clock_t start = clock();
    for (int i = 0; i < 4000000; i++) sum += gemm_predict(1 + (i * 7919L) % 4000);
    printf("%g %g", (double)(clock() - start) / CLOCKS_PER_SEC / 4e6, sum);
}
"""


def speed(report: Report, folder: Path) -> None:
    for name in ("model.py", "model.h"):
        subprocess.run(command("export", "gemm", "--samples", "--arch", "cpu", "-o", folder / name), check=True)
    (folder / "main.c").write_text(TIMING_IN_C)
    subprocess.run(["gcc", "-O2", "main.c", "-lm"], cwd=folder, check=True)
    sizes = np.geomspace(8, 1024, 12)
    names = {"predict": runpy.run_path(str(folder / "model.py"))["predict"], "np": np, "x": sizes, "y": sizes**3}

    def seconds(statement: str) -> float:
        return timeit.timeit(statement, globals=names, number=10**5) / 10**5

    def in_c() -> float:
        return float(subprocess.check_output(folder / "a.out").split()[0])

    in_python = [functools.partial(seconds, one) for one in ("np.interp(300.0, x, y)", "predict(300.0)")]
    peer, python, c = interleaved([*in_python, in_c], rounds=9)
    report.figure("exported Python / numpy.interp", python / peer, "×", most=0.5)
    report.figure("exported C / numpy.interp", c / peer, "×", most=0.05)


def score(report: Report, title: str, trials: Sequence[tuple[Total, float]]) -> None:
    for tile in sorted({total.variables["b"] for total, _ in trials}):
        errors = [100 * abs(total.time / ran - 1) for total, ran in trials if total.variables["b"] == tile]
        report.figure(f"{title}, tile {tile}: the median error", statistics.median(errors), "%", most=10)
    covered = statistics.mean(total.low <= ran <= total.high for total, ran in trials)
    report.figure(f"{title}: runs within the interval", 100 * covered, "%", least=80)
    report.figure(f"{title}: its half-width", 50 * statistics.median((t.high - t.low) / t.time for t, _ in trials), "%")


def starpu(report: Report, folder: Path) -> None:
    program, size = next(Path("/usr/lib").glob("*/starpu/examples/cholesky_implicit")), 1536

    def run(tile: int, models: Path, calibrating: bool) -> float:
        settings = {"NCPU": 1, "NOPENCL": 0, "SCHED": "dmda", "PERF_MODEL_DIR": models, "CALIBRATE": int(calibrating)}
        environment = os.environ | {f"STARPU_{name}": str(value) for name, value in settings.items()}
        arguments = [program, "-size", str(size), "-nblocks", str(size // tile)]
        output = subprocess.run(arguments, env=environment | {"OPENBLAS_NUM_THREADS": "1"}, capture_output=True)
        return float(output.stdout.splitlines()[-1].split()[1]) / 1000

    trials = []
    for turn in range(TURNS):
        for tile in STARPU_TILES:
            models = folder / f"sampling{turn}"
            for _ in range(2):
                run(tile, models, calibrating=True)
            total = perfmodels.predict_sum(STARPU_SUM, {"b": tile, "t": size // tile}, store=str(models)).best
            trials.append((total, run(tile, models, calibrating=False)))
    score(report, "StarPU's Cholesky", trials)


def pipeline(report: Report, folder: Path) -> None:
    example = runpy.run_path(str(ROOT / "examples/cholesky_sum.py"))
    trials = [
        (total, example["timed_cholesky"](2048, total.variables["b"]))
        for _ in range(TURNS)
        for total in example["predicted"](2048, budget=1).predictions
    ]
    score(report, "a Cholesky in SciPy", trials)


def quantiles(report: Report, folder: Path) -> None:
    jobs = {
        "sort": (np.sort, np.random.random, 20_000),
        "json": (json.dumps, lambda n: [{"id": i} for i in range(n)], 2000),
        "objects": (lambda n: [[i] for i in range(n)], int, 5000),
    }
    for name, (function, setup, size) in jobs.items():
        shares, argument = [], setup(size)
        for _ in range(3):
            sizes = [size // 2, size * 2]
            calibrate(kernel(function, setup=setup), sizes, arch="cpu", symbol=name, single_calls=True, budget=3)
            printed = subprocess.check_output(command("predict", name, size, "--quantile", "0.99", "--format", "json"))
            limit = json.loads(printed)["predictions"][0]["time"]
            fresh = timeit.Timer(functools.partial(function, argument), "gc.enable()", time.perf_counter).repeat(
                3000, 1
            )
            shares.append(100 * float(np.mean(np.array(fresh) > limit)))
        report.figure(f"{name}: fresh calls over the 99th percentile", statistics.mean(shares), "%", least=0.3, most=3)


def main() -> None:
    report, parts = Report(), {part.__name__: part for part in (speed, starpu, pipeline, quantiles)}
    compile_sources()
    with scratch() as folder:
        for name in sys.argv[1:] or parts:
            parts[name](report, folder)
    report.finish()


if __name__ == "__main__":
    main()
