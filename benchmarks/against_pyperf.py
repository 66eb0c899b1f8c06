"""Wall time and error beside `pyperf --fast`, at the same six sizes.

The reference is a plain timing loop in many processes, which run between the candidates so that all see the same
machine. An error is the mean over the sizes of |median / reference - 1|.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyperf

import perfmodels
from report import Report, command, scratch, wall
from subjects import SUBJECTS

SCRIPT = Path(__file__).with_name("subjects.py")
TRIALS = 2


def compare(report: Report, name: str, folder: Path) -> None:
    sizes = SUBJECTS[name][2]
    os.environ.update(SUBJECT=name, OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
    samples: list[dict[str, list[float]]] = []
    results: dict[str, list[tuple[float, list[float]]]] = {}

    def note(candidate: str, seconds: float, times: list[float]) -> None:
        results.setdefault(candidate, []).append((seconds, times))
        samples.append(json.loads(subprocess.check_output([sys.executable, SCRIPT, "reference", "3"])))

    for trial in range(TRIALS):
        output = folder / f"{name}{trial}.json"
        inherited = "--inherit-environ=SUBJECT,OPENBLAS_NUM_THREADS,OMP_NUM_THREADS"
        seconds = wall([sys.executable, SCRIPT, "--fast", "--quiet", inherited, "-o", output])
        note("pyperf", seconds, [benchmark.median() for benchmark in pyperf.BenchmarkSuite.load(str(output))])
        for _ in range(4):
            seconds = wall(command("calibrate", f"{SCRIPT}:{name}", "--sizes", ",".join(map(str, sizes))))
            note("ours", seconds, list(perfmodels.load(name)["cpu"].times))
    truth = np.array([np.median([time for part in samples for time in part[str(size)]]) for size in sizes])
    walls = {who: np.mean([seconds for seconds, _ in runs]) for who, runs in results.items()}
    errors = {who: 100 * np.mean([abs(times / truth - 1) for _, times in runs]) for who, runs in results.items()}
    report.figure(f"{name}: pyperf's wall time", walls["pyperf"], " s")
    report.figure(f"{name}: pyperf's error", errors["pyperf"], "%")
    report.figure(f"{name}: pyperf's wall time / ours", walls["pyperf"] / walls["ours"], "×", least=10)
    report.figure(f"{name}: our error", errors["ours"], "%", most=errors["pyperf"] + 2)


def main() -> None:
    report = Report()
    with scratch() as folder:
        for name in sys.argv[1:] or SUBJECTS:
            compare(report, name, folder)
    report.finish()


if __name__ == "__main__":
    main()
