"""Memory: predictions against real runs at ten times the largest size, the cost of measuring it, and the gate."""

import subprocess
import sys
from pathlib import Path

import numpy as np

import memory_jobs
import perfmodels
from report import Report, command, compile_sources, scratch, usage, wall

JOBS = Path(memory_jobs.__file__)
WITHIN_TEN_PERCENT = ("arrays", "matrices", "objects")
MIX = ("join", "dictionary", "solve", "recursion")
TIMES_THE_LARGEST = (7, 10, 13)
TRIALS = 20

PROGRAM = """#include <stdio.h>
#include <stdlib.h>
int main(int count, char **words) {
    long n = atol(words[1]);
    double *x = malloc(n * sizeof *x), sum = 0;
    for (long i = 0; i < n; i++) x[i] = i;
    for (long i = 0; i < n; i++) sum += x[i * 7 % n];
    printf("%g", sum);
}
"""
VERSIONS = {
    "arrays": "import numpy as np\ndef f(n): return np.ones(int(n * {factor})).cumsum()",
    "objects": "def f(n): return [str(i) for i in range(int(n * {factor}))]",
}


def accuracy(report: Report) -> None:
    covered = []
    for name in (*WITHIN_TEN_PERCENT, *MIX):
        wall(command("calibrate", f"{JOBS}:{name}", "--arch", "cpu"))
        model = perfmodels.load(name, metric="memory")["cpu"].fit()
        for factor in TIMES_THE_LARGEST:
            size = round(factor * model.size_range[1])
            true = int(subprocess.check_output([sys.executable, JOBS, name, str(size)]))
            low, high = model.interval(size)
            covered.append(low <= true <= high)
            if factor == 10:
                most = 10 if name in WITHIN_TEN_PERCENT else None
                report.figure(
                    f"{name}: error at ten times the size", 100 * abs(model.predict(size) / true - 1), "%", most=most
                )
                report.figure("    half-width of the 90% interval", 50 * (high - low) / model.predict(size), "%")
    report.figure("covered by the 90% interval, at 7, 10 and 13 times", 100 * np.mean(covered), "%", least=80)


def program(report: Report, folder: Path) -> None:
    (folder / "walk.c").write_text(PROGRAM)
    subprocess.run(["cc", "-O1", folder / "walk.c", "-o", folder / "walk"], check=True)
    wall(command("calibrate", "--command", f"{folder / 'walk'} {{size}}"))
    model = perfmodels.load("walk", metric="memory")["cpu"].fit()
    size = round(10 * model.size_range[1])
    error = abs(model.predict(size) / (1e6 * usage([folder / "walk", size])[1]) - 1)
    report.figure("a C program: error at ten times the size", 100 * error, "%", most=10)


def cost(report: Report) -> None:
    seconds, ratios, noise = np.zeros(2), [], []
    for name in ("arrays", "objects", "join"):
        models = []
        for flags in (["--metric", "time"], [], [], ["--metric", "time"]):
            seconds[int(not flags)] += wall(command("calibrate", f"{JOBS}:{name}", "--arch", "cpu", *flags))
            models.append(perfmodels.load(name)["cpu"].fit())
        sizes = np.geomspace(100, min(model.size_range[1] for model in models), 20)
        without, one, other, again = (np.log(model.predict(sizes)) for model in models)
        ratios.append(np.abs([one - without, other - again]).mean())
        noise.append(np.abs([again - without, other - one]).mean())
    report.figure("a calibration's time, with memory / without", seconds[1] / seconds[0], "×", most=1.15)
    report.figure("its times from those without", 100 * np.expm1(np.mean(ratios)), "%")
    report.figure("    two calibrations of the same kind from each other", 100 * np.expm1(np.mean(noise)), "%")


def gate(report: Report, folder: Path) -> None:
    codes: dict[float, list[int]] = {1.0: [], 1.2: []}
    for trial in range(TRIALS):
        source = list(VERSIONS.values())[trial % len(VERSIONS)]
        for factor, found in codes.items():
            (folder / "old.py").write_text(source.format(factor=1.0))
            (folder / "new.py").write_text(source.format(factor=factor))
            flags = ["--measure", "old.py:f", "new.py:f", "--metric", "memory", "--fail-above", "10%", "--budget", 6]
            found.append(subprocess.run(command("compare", *flags), cwd=folder, capture_output=True).returncode)
    report.figure(f"the gate: rises of 20% found in {TRIALS}", codes[1.2].count(3), least=TRIALS)
    report.figure(f"the gate: false alarms in {TRIALS}", codes[1.0].count(3), most=0)
    report.figure(f"the gate: clear passes in those {TRIALS}", codes[1.0].count(0))


def main() -> None:
    report, parts = Report(), sys.argv[1:] or ["accuracy", "cost", "gate"]
    compile_sources()
    with scratch() as folder:
        if "accuracy" in parts:
            accuracy(report)
            program(report, folder)
        if "cost" in parts:
            cost(report)
        if "gate" in parts:
            gate(report, folder)
    report.finish()


if __name__ == "__main__":
    main()
