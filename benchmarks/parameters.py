"""Several parameters from end to end: calibrate, predict and run; --design auto; and the cost of fits and choices."""

import itertools
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import parameter_jobs
import perfmodels
import release
from perfmodels.calibration import Kernel
from report import Report, command, scratch, wall

JOBS = Path(parameter_jobs.__file__)
Ranges = Mapping[str, tuple[int, int]]
TWO_PARAMETERS: dict[str, Ranges] = {
    "convolve": {"size": (2000, 256_000), "taps": (16, 1024)},
    "transformer": {"size": (16, 256), "batch": (1, 16)},
    "tree": {"size": (500, 8000), "features": (4, 32)},
    "join_rows": {"size": (100, 6400), "width": (2, 32)},
}
THREE_PARAMETERS: Ranges = {"size": (32, 2048), "rows": (32, 2048), "depth": (32, 2048)}
FAR = (4, 16)  # times the largest measured value of one parameter
ROUNDS = 3

CHOOSING = """
import itertools, time, perfmodels
ranking = perfmodels.compare("convolve")
points = list(itertools.product(range(2000, 250_000, 9973), range(20, 1000, 97)))
ranking.fastest(5000, taps=300)
start = time.perf_counter()
for size, taps in points:
    ranking.fastest(size, taps=taps)
print((time.perf_counter() - start) / len(points))
"""


def calibrate(name: str, ranges: Ranges, *flags: object) -> tuple[perfmodels.Model, float]:
    """The model, and the seconds that the command took."""
    axes = []
    for axis, (low, high) in ranges.items():
        axes += ["--sizes", f"{low}..{high}"] if axis == "size" else ["--param", f"{axis}={low}..{high}"]
    seconds = wall(command("calibrate", f"{JOBS}:{name}", "--arch", "cpu", "--quiet", *axes, *flags))
    return perfmodels.load(name)["cpu"].fit(), seconds


def random_points(ranges: Ranges, count: int, random: np.random.Generator) -> list[dict[str, int]]:
    return [{axis: round(np.exp(random.uniform(*np.log(ends)))) for axis, ends in ranges.items()} for _ in range(count)]


def run(kernel: Kernel, point: Mapping[str, int]) -> float:
    """The median seconds of a call, with nothing of perfmodels."""
    inputs = kernel.setup(*point.values())
    inputs = inputs if isinstance(inputs, tuple) else (inputs,)
    times = []
    with threadpool_limits(1):
        while len(times) < 3 or (sum(times) < 0.03 and len(times) < 200):
            start = time.perf_counter()
            kernel.function(*inputs)
            times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def score(model: perfmodels.Model, points: Sequence[Mapping[str, int]], times: Sequence[float]) -> tuple[float, float]:
    """The mean absolute error in ln time, and the share of the times within the 90% interval."""
    at = {axis: [point[axis] for point in points] for axis in points[0]}
    low, high = model.interval(at)
    return np.abs(np.log(model.predict(at) / times)).mean(), ((low <= times) & (times <= high)).mean()


def two_parameters(report: Report, random: np.random.Generator) -> None:
    """Each point is run before, amid and after the calibrations, since the machine's speed comes in spells."""
    asked = {}
    for name, ranges in TWO_PARAMETERS.items():
        asked[name, "inside"], asked[name, "far"] = random_points(ranges, 15, random), []
        for (axis, (_, high)), factor in itertools.product(ranges.items(), FAR):
            (point,) = random_points(ranges, 1, random)
            asked[name, "far"].append({**point, axis: round(high * factor * random.uniform(0.8, 1))})
    runs: dict[tuple[str, str], list[float]] = {key: [] for key in asked}

    def run_all() -> None:
        for (name, task), points in asked.items():
            runs[name, task] += [run(getattr(parameter_jobs, name), point) for point in points]

    models = {}
    for number, (name, ranges) in enumerate(TWO_PARAMETERS.items()):
        if number % 2 == 0:
            run_all()
        models[name], _ = calibrate(name, ranges)
    run_all()
    scores: dict[str, list[tuple[float, float]]] = {"inside": [], "far": []}
    for (name, task), times in runs.items():
        points = asked[name, task]
        scores[task].append(score(models[name], points * (len(times) // len(points)), times))
        report.figure(f"    {name}, {task}: error", 100 * np.expm1(scores[task][-1][0]), "%")
    for task, found in scores.items():
        error, covered = np.mean(found, axis=0)
        report.figure(f"two parameters, {task}: error", 100 * np.expm1(error), "%")
        report.figure(f"two parameters, {task}: covered by the 90% interval", 100 * covered, "%", least=80)


def design(report: Report, random: np.random.Generator) -> None:
    errors, seconds = [], []
    for _ in range(ROUNDS):
        grid, grid_seconds = calibrate("product", THREE_PARAMETERS)
        auto, auto_seconds = calibrate("product", THREE_PARAMETERS, "--design", "auto", "--budget", grid_seconds / 5)
        points = random_points(THREE_PARAMETERS, 40, random)
        times = [run(parameter_jobs.product, point) for point in points]
        errors.append([score(model, points, times)[0] for model in (grid, auto)])
        seconds.append([grid_seconds, auto_seconds])
    grid_error, auto_error = 100 * np.expm1(np.mean(errors, axis=0))
    grid_seconds, auto_seconds = np.mean(seconds, axis=0)
    report.figure("the whole grid of three parameters: error at unseen points", grid_error, "%")
    report.figure("--design auto: error at unseen points", auto_error, "%", most=grid_error)
    report.figure("--design auto: its time / the whole grid's", auto_seconds / grid_seconds, "×", most=1 / 3)


def choosing(report: Report, folder: Path) -> None:
    calibrate_both = command("calibrate", f"{JOBS}:convolve", "--sizes", "2000..256000", "--param", "taps=16..1024")
    # Version 0.1 cannot compare a symbol that has memory, so this store has only times.
    os.environ["PERFMODELS_STORE"] = str(folder / "times")
    wall([*calibrate_both, "--arch", "cpu,cpu:2", "--metric", "time"])
    ours, theirs = (
        float(subprocess.check_output([sys.executable, "-c", CHOOSING], env=os.environ | variables, cwd=folder))
        for variables in ({}, release.install(folder, release.FIRST))
    )
    report.figure("choosing with a parameter", 1e6 * ours, " µs")
    report.figure("choosing with a parameter / the release's", ours / theirs, "×", most=0.01)


def many_points(report: Report, random: np.random.Generator) -> None:
    columns = {name: 2 ** random.uniform(1, 10, 100_000) for name in "abcdef"}
    times = columns["a"] * columns["b"] + columns["c"] ** 2 + columns["d"] * columns["e"] / columns["f"]
    start = time.perf_counter()
    perfmodels.fit(columns, times * random.lognormal(0, 0.02, len(times)))
    report.figure("fitting 100,000 points in six parameters", time.perf_counter() - start, " s")


def main() -> None:
    report, random = Report(), np.random.default_rng(int(sys.argv[1]) if sys.argv[1:] else 0)
    with scratch() as folder:
        two_parameters(report, random)
        design(report, random)
        choosing(report, folder)
        many_points(report, random)
    report.finish()


if __name__ == "__main__":
    main()
