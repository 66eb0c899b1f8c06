"""The gate on a busy machine: false alarms, clear passes, and slowdowns found. It takes about half an hour."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import release
from report import Report, busy_process, command, scratch

TRIALS = 20
STORED_TRIALS = 40

# The new side does `work` times the old side's work. Interpreter, memory and BLAS suffer differently from a neighbour.
KERNELS = """
import numpy as np
from perfmodels.calibration import kernel

WORK = {work}

def python(n):
    total = 0
    for i in range(round((n + 200) * WORK)):
        total += i * i

@kernel(setup=lambda n: np.random.default_rng(0).random(round((n + 2000) * WORK)), devices="cpu")
def sort(x):
    np.sort(x)

@kernel(setup=lambda n: (np.ones((round((n + 200) * WORK), 64)), np.ones((64, 64))), devices="cpu")
def matmul(a, b):
    a @ b
"""
NAMES = ("python", "sort", "matmul")


def gate(*args: object) -> tuple[int, float]:
    start = time.perf_counter()
    done = subprocess.run(command("compare", *args, "--fail-above", "5%"), capture_output=True, text=True)
    if done.returncode not in (0, 3, 4):
        sys.exit(done.stderr)
    return done.returncode, time.perf_counter() - start


def interleaved(report: Report, folder: Path) -> None:
    same, slower = [], []
    for trial in range(TRIALS):
        name = NAMES[trial % len(NAMES)]
        same.append(gate("--measure", f"{folder}/old.py:{name}", f"{folder}/same.py:{name}"))
        slower.append(gate("--measure", f"{folder}/old.py:{name}", f"{folder}/slow.py:{name}"))
    report.figure(f"--measure, unchanged: false alarms in {TRIALS}", sum(code == 3 for code, _ in same), most=1)
    report.figure(f"--measure, unchanged: clear passes in {TRIALS}", sum(code == 0 for code, _ in same), least=16)
    report.figure(f"--measure, 15% slower: found in {TRIALS}", sum(code == 3 for code, _ in slower), least=18)
    report.figure("--measure, the longest trial", max(seconds for _, seconds in same + slower), " s", most=15)
    report.figure("--measure, the median trial", statistics.median(seconds for _, seconds in same + slower), " s")


def one_after_the_other(report: Report, folder: Path, title: str, variables: dict[str, str]) -> None:
    """Each kernel is calibrated as it was, once more, and slower. Each is compared with the one before."""
    same, slower = [], []
    with mock.patch.dict(os.environ, variables, PERFMODELS_STORE=str(folder / title)):
        for trial in range(STORED_TRIALS):
            name = NAMES[trial % len(NAMES)]
            for version, codes in (("old", None), ("same", same), ("much_slower", slower)):
                subprocess.run(command("calibrate", f"{folder}/{version}.py:{name}"), check=True, capture_output=True)
                if codes is not None:
                    codes.append(gate(name, "--baseline", "previous")[0])
    most, least = (None, None) if variables else (1, 32)
    report.figure(f"{title}, unchanged: false alarms in {STORED_TRIALS}", same.count(3), most=most)
    report.figure(f"{title}, unchanged: clear passes in {STORED_TRIALS}", same.count(0))
    report.figure(f"{title}, 30% slower: found in {STORED_TRIALS}", slower.count(3), least=least)
    report.figure(f"{title}, 30% slower: passed in {STORED_TRIALS}", slower.count(0))


def main() -> None:
    report = Report()
    with scratch() as folder, busy_process():
        for name, work in (("old", 1), ("same", 1), ("slow", 1.15), ("much_slower", 1.3)):
            (folder / f"{name}.py").write_text(KERNELS.format(work=work))
        interleaved(report, folder)
        one_after_the_other(report, folder, "--baseline", {})
        one_after_the_other(report, folder, "the release's --baseline", release.install(folder, release.FIRST))
    report.finish()


if __name__ == "__main__":
    main()
