"""Planning a big job: calibrate real code, predict the time and the memory of a size far off, and then run it.

The scoring script and ten jobs are in the folder that PERFMODELS_CORPUS names. `big_jobs/` has ten more, on which no
constant was chosen. This checkout and the release are scored against the same real runs. It takes about half an hour.
"""

import os
import runpy
import sys
import unittest.mock
from pathlib import Path
from typing import Any

import numpy as np

import release
from report import Report, compile_sources, scratch

# The most error in percent and the widest span, of the time and of the memory.
TARGETS = {"default": ((40, 4), (35, None)), "aimed": ((25, 2.5), (25, 2.5))}
WITHIN = np.log(1.15)


def score(big: dict[str, Any], path: Path, sides: dict[str, dict[str, str]]) -> dict[tuple[str, str], list[float]]:
    """By side and way: the seconds; the error, coverage and span of the time and of the memory; the worst share."""
    first = big["truth"](path)
    options = {
        "default": [],
        "aimed": ["--aim", first["size"], "--budget", f"{big['AIMED_SHARE'] * first['time']:.1f}"],
    }
    plans = {}
    for side, variables in sides.items():
        with unittest.mock.patch.dict(os.environ, variables):
            plans |= {(side, way): big["plan"](path, first["size"], *options[way]) for way in options}
    runs = [first, big["truth"](path)]
    times, memories = ([run[key] for run in runs] for key in ("time", "memory"))
    print(f"{path.stem} takes {times[0]:.1f} and {times[1]:.1f} s. The answers and their intervals over the real ones:")
    steps = {name: np.mean([run["steps"][name] / run["time"] for run in runs]) for name in first["steps"]}
    figures = {}
    for key, (seconds, said, shares) in plans.items():
        time = [said.get(name) for name in ("time", "low", "high")]
        memory = [said.get(name) for name in ("memory", "memory_low", "memory_high")]
        figures[key] = [seconds, *big["compare"](time, times), *big["compare"](memory, memories, big["LEAST_MEMORY"])]
        figures[key].append(max((abs(shares.get(name, 0) - share) for name, share in steps.items()), default=np.nan))
        ratios = np.array([time, memory], float) / [[np.mean(times)], [np.mean(memories)]]
        print(f"    {', '.join(key):18} {seconds:4.1f} s", *ratios.round(2), flush=True)
    return figures


def judge(report: Report, title: str, jobs: list[dict[tuple[str, str], list[float]]]) -> None:
    for side, way in jobs[0]:
        table = np.array([job[side, way] for job in jobs])
        is_ours = side == "checkout"
        by_metric = {"time": table[:, 1:4], "memory": table[:, 4:7]}
        for (what, columns), targets in zip(by_metric.items(), TARGETS[way], strict=True):
            error, covered, span = columns.mean(axis=0)
            most_error, widest = targets if is_ours else (None, None)
            name = f"{title}, {side}, {way}, {what}"
            report.figure(f"{name}: error", 100 * np.expm1(error), "%", most=most_error)
            report.figure(f"{name}: covered", 100 * covered, "%", least=80 if is_ours else None)
            report.figure(f"{name}: span", np.exp(span), "×", most=widest)
        close = np.count_nonzero(table[:, 4] < WITHIN)
        fewest = 8 if is_ours and way == "aimed" else None
        report.figure(f"{title}, {side}, {way}: jobs whose memory is within 15%", close, least=fewest)
        if is_ours and not np.isnan(table[:, 7]).all():
            miss = 100 * np.nanmean(table[:, 7])
            report.figure(f"{title}, {side}, {way}: the largest miss of a step's share, in points", miss, most=12)
    ours, theirs = (np.mean([job[side, "default"][0] for job in jobs]) for side in ("checkout", "release"))
    report.figure(f"{title}: a default calibration's {ours:.1f} s / the release's", ours / theirs, "×", most=1.3)


def main() -> None:
    if not os.environ.get("PERFMODELS_CORPUS"):
        sys.exit("Set PERFMODELS_CORPUS to the folder that holds accuracy/big.py.")
    script = Path(os.environ["PERFMODELS_CORPUS"], "accuracy", "big.py")
    big = runpy.run_path(str(script))
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    folders = {"its jobs": script.with_name("big"), "our jobs": Path(__file__).with_name("big_jobs")}
    report = Report()
    compile_sources()
    with scratch() as folder:
        sides = {"checkout": {}, "release": release.install(folder)}
        for title, jobs in folders.items():
            judge(report, title, [score(big, path, sides) for path in sorted(jobs.glob("*.py"))])
    report.finish()


if __name__ == "__main__":
    main()
