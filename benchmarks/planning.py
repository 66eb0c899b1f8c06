"""The whole product: calibrate ordinary code with the defaults, predict sizes that are not round, and run them.

The scoring script and half of the jobs are in the folder that PERFMODELS_CORPUS names; `jobs.py` has the other half.
Each job is scored for this checkout and for the release in turns. A seed takes about half an hour.
"""

import argparse
import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np

import release
from report import Report, compile_sources, scratch

Figures = dict[str, float]
AS_LOGARITHMS = ("error", "floor", "repeat", "width")


def score(script: Path, jobs: Path, name: str, seed: int, variables: dict[str, str]) -> Figures:
    commands = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    arguments = [sys.executable, str(script), "--jobs", str(jobs), "--seed", str(seed), "--json", name]
    print("release " if variables else "checkout", end=" ", file=sys.stderr, flush=True)
    figures: Figures = json.loads(subprocess.check_output(arguments, env=os.environ | commands | variables))[name]
    return figures


def mean(results: list[Figures]) -> Figures:
    """As the script averages its jobs: errors as logarithms, and the rest as they are."""
    means = {}
    for key in results[0]:
        values = np.array([figures[key] for figures in results])
        means[key] = 100 * np.expm1(np.log1p(values / 100).mean()) if key.endswith(AS_LOGARITHMS) else values.mean()
    return means


def judge(report: Report, title: str, ours: dict[str, list[Figures]], theirs: dict[str, list[Figures]]) -> None:
    now, then = (mean([figures for seeds in side.values() for figures in seeds]) for side in (ours, theirs))
    for key, value in then.items():
        report.figure(f"{title}, the release: {key}", value)
    for key, value in now.items():
        report.figure(f"{title}: {key}", value)
    for task in ("inside", "far"):
        report.figure(f"{title}: covered {task}", now[f"{task}_covered"], "%", least=80, most=95)
    covered, worst = min((mean(seeds)["inside_covered"], name) for name, seeds in ours.items())
    report.figure(f"{title}: covered inside for the worst job, {worst}", covered, "%", least=50)
    report.figure(f"{title}: interval score inside", now["inside_interval"], most=200)
    report.figure(f"{title}: error inside / its floor", now["inside_error"] / now["inside_floor"], "×", most=1.3)
    for key, most in (("inside_error", 1.2), ("inside_interval", 0.7), ("seconds", 1.3)):
        report.figure(f"{title}: {key} / the release's", now[key] / then[key], "×", most=most)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", nargs="*", type=int, default=[0, 1])
    seeds = parser.parse_args().seeds
    if not os.environ.get("PERFMODELS_CORPUS"):
        sys.exit("Set PERFMODELS_CORPUS to the folder that holds accuracy/planning.py.")
    script = Path(os.environ["PERFMODELS_CORPUS"], "accuracy", "planning.py")
    job_files = {"its jobs": script.with_name("jobs.py"), "our jobs": Path(__file__).with_name("jobs.py")}
    report = Report()
    compile_sources()
    with scratch() as folder:
        released = release.install(folder)
        for title, jobs in job_files.items():
            names = list(runpy.run_path(str(jobs))["JOBS"])
            ours: dict[str, list[Figures]] = {name: [] for name in names}
            theirs: dict[str, list[Figures]] = {name: [] for name in names}
            for seed in seeds:
                for name in names:
                    ours[name].append(score(script, jobs, name, seed, {}))
                    theirs[name].append(score(script, jobs, name, seed, released))
            judge(report, title, ours, theirs)
    report.finish()


if __name__ == "__main__":
    main()
