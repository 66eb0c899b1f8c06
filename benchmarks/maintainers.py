"""A suite as a gate, bisect and trends, each with a busy process beside it. It takes about 40 minutes.

Name some of the parts to run only those. `asv` needs the folder that `make .peers` fills.
"""

import contextlib
import json
import math
import os
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from gate import KERNELS, NAMES, gate
from perfmodels.calibration import calibrate
from perfmodels.comparison.regression.change_points import change_points
from report import ROOT, Report, busy_process, command, compile_sources, scratch

TRIALS = 20
BENCHMARKS = 50
COMMITS = 64
REVISIONS = 100

LIBRARY = """
import json, re
import numpy as np

SLOWER = {slower}
JOBS = [
    (lambda n: range(n), lambda x: sum(i * i for i in x)),
    (lambda n: np.random.default_rng(0).random(10 * n), np.sort),
    (lambda n: [str(i) for i in range(n)], json.dumps),
    (lambda n: "some words " * n, re.compile(r"\\w+").findall),
    (lambda n: [(i, i) for i in range(n)], dict),
]

def inputs(number):
    n = 100 * (number + 5)
    return JOBS[number % 5][0](round(n * (1.15 if number == SLOWER else 1)))

def work(number, x):
    JOBS[number % 5][1](x)
"""
TEST = "def test_{0:02}(benchmark):\n    benchmark(library.work, {0}, library.inputs({0}))\n"
ASV_BENCHMARK = """
class Job{0:02}:
    def setup(self):
        self.inputs = library.inputs({0})

    def time_work(self):
        library.work({0}, self.inputs)
"""
ASV_SETTINGS = {
    "version": 1,
    "project": "library",
    "repo": ".",
    "branches": ["HEAD"],
    "environment_type": "virtualenv",
    "matrix": {"req": {"numpy": [np.__version__]}},
}
PROJECT = """
[project]
name = "library"
version = "1"

[tool.setuptools]
py-modules = ["library"]
"""


def git(*args: str) -> str:
    identity = "-c", "user.name=bench", "-c", "user.email=bench@example.invalid"
    return subprocess.check_output(["git", *identity, *args], text=True).strip()


def commit(files: dict[str, str]) -> str:
    for name, text in files.items():
        Path(name).write_text(text)
    git("add", *files)
    git("commit", "--quiet", "--allow-empty", "--message", "A change")
    return git("rev-parse", "HEAD")


def suite(report: Report) -> None:
    tests = "import library\n" + "".join(map(TEST.format, range(BENCHMARKS)))
    commit({"library.py": LIBRARY.format(slower=None), "test_speed.py": tests})

    def trial(slower: int | None) -> tuple[set[str], int, float]:
        Path("library.py").write_text(LIBRARY.format(slower=slower) + "# changed\n")
        flags = "--measure", "test_speed.py", "--against", "HEAD", "--fail-above", "5%", "--format", "json"
        start = time.perf_counter()
        done = subprocess.run(command("compare", *flags), capture_output=True, text=True)
        changes = json.loads(done.stdout)["changes"]
        named = {change["symbol"][-2:] for change in changes if change["verdict"] == "regression"}
        return named, done.returncode, time.perf_counter() - start

    same = [trial(None) for _ in range(TRIALS)]
    report.figure(f"suite, unchanged: trials of {TRIALS} with a false alarm", sum(bool(t[0]) for t in same), most=1)
    report.figure(f"suite, unchanged: clear passes in {TRIALS}", sum(code == 0 for _, code, _ in same))
    report.figure("suite, unchanged: the median time", statistics.median(t[2] for t in same), " s")
    guilty = random.Random(0).sample(range(BENCHMARKS), TRIALS)
    found = sum(f"{number:02}" in trial(number)[0] for number in guilty)
    report.figure(f"suite, one 15% slower: named in {TRIALS}", found, least=18)


def asv(report: Report) -> None:
    """The same suite and two commits, one benchmark 15% slower. asv makes its environment before the clock starts."""
    Path("benchmarks").mkdir()
    benchmarks = "import library\n" + "".join(map(ASV_BENCHMARK.format, range(BENCHMARKS)))
    files = {"benchmarks/__init__.py": "", "benchmarks/jobs.py": benchmarks, "pyproject.toml": PROJECT}
    old = commit(files | {"asv.conf.json": json.dumps(ASV_SETTINGS), "library.py": LIBRARY.format(slower=None)})
    new = commit({"library.py": LIBRARY.format(slower=7)})

    def seconds(arguments: list[str], verdict: str, **variables: str) -> float:
        start = time.perf_counter()
        done = subprocess.run(arguments, env=os.environ | variables, capture_output=True, text=True)
        if verdict not in done.stdout:  # asv's exit code is the same for a slowdown and for an error
            sys.exit(done.stdout + done.stderr)
        return time.perf_counter() - start

    # asv describes the machine in the home folder.
    variables = {"HOME": str(Path.cwd()), "PYTHONPATH": str(ROOT / ".peers"), "VIRTUALENV_NO_PERIODIC_UPDATE": "1"}
    peer = [sys.executable, "-m", "asv"]
    seconds([*peer, "machine", "--yes"], "", **variables)
    seconds([*peer, "run", "--quick", "--bench", "Job00", f"{old}^!"], "Job00", **variables)
    theirs = seconds([*peer, "continuous", "--factor", "1.05", old, new], "SIGNIFICANTLY", **variables)
    ours = seconds(command("compare", "--measure", "benchmarks", "--against", old, "--fail-above", "5%"), "Job07")
    report.figure(f"a verdict's {ours:.0f} s / the {theirs:.0f} s of asv continuous", ours / theirs, "×", most=0.25)


def comment(report: Report) -> None:
    commit({"kernels.py": KERNELS.format(work=1)})
    commit({"kernels.py": KERNELS.format(work=1) + "# a comment\n"})
    with contextlib.ExitStack() as stack:
        for _ in range(os.cpu_count() or 1):
            stack.enter_context(busy_process())
        codes = [gate("--measure", f"kernels.py:{NAMES[t % 3]}", "--against", "HEAD^")[0] for t in range(TRIALS)]
    report.figure(f"a comment, more busy processes than cores: clear passes in {TRIALS}", codes.count(0), least=16)
    report.figure("  false alarms", codes.count(3))


def bisect(report: Report) -> None:
    right, wrong, seconds = 0, 0, []
    for trial, guilty in enumerate(random.Random(0).sample(range(1, COMMITS + 1), TRIALS)):
        sources = [KERNELS.format(work=1.2 if number >= guilty else 1) for number in range(COMMITS + 1)]
        line = [commit({"kernels.py": f"{source}# {number}\n"}) for number, source in enumerate(sources)]
        start = time.perf_counter()
        arguments = command("bisect", f"kernels.py:{NAMES[trial % 3]}", f"{line[0]}..{line[-1]}", "--format", "json")
        found = json.loads(subprocess.run(arguments, capture_output=True, text=True).stdout)
        if (named := found["commit"]) != line[guilty]:
            print(f"  {NAMES[trial % 3]}: {found['conclusion']}")
        seconds.append(time.perf_counter() - start)
        right += named == line[guilty]
        wrong += named not in (None, line[guilty])
    report.figure(f"bisect, 20% among {COMMITS} commits: right in {TRIALS}", right, least=19)
    report.figure("bisect: wrong commits named", wrong, most=0)
    report.figure("bisect: the median time", statistics.median(seconds), " s")


def trend(report: Report) -> None:
    """Four unchanged kernels are calibrated 140 times each. Five stretches of each are the flat histories."""
    kernels = ("axpy", "gemm", "fft", "sort")
    for _ in range(REVISIONS + 40):
        for name in kernels:
            calibrate(name, sizes="32..256" if name == "gemm" else "4k..64k", arch="cpu", budget=0.2, workers=False)
    trends = json.loads(subprocess.check_output(command("trend", *kernels, "--format", "json")))
    logs = [np.log([point["ratio"] for point in one["points"]]) for one in trends]
    flat = [values[start : start + REVISIONS] for values in logs for start in range(0, 50, 10)]
    places = random.Random(0).choices(range(5, REVISIONS - 5), k=len(flat))
    placed = sum(
        any(
            abs(found - place) <= 1 for found in change_points(values + math.log(1.2) * (np.arange(REVISIONS) >= place))
        )
        for values, place in zip(flat, places, strict=True)
    )
    report.figure("trend: the noise of a revision", 100 * statistics.median(values.std() for values in flat), "%")
    report.figure("trend: steps of 20% placed within one revision, of 20", placed, least=18)
    report.figure("trend: flat histories of 20 with a change", sum(bool(change_points(one)) for one in flat))
    confirmed = sum(any(change["confirmed"] for change in one["changes"]) for one in trends)
    report.figure(f"trend: of the {len(kernels)} whole histories, those with a confirmed change", confirmed, most=0)


def main() -> None:
    report, parts = Report(), {part.__name__: part for part in (suite, asv, comment, bisect, trend)}
    compile_sources()
    with scratch() as folder, contextlib.chdir(folder), busy_process():
        git("init", "--quiet")
        for name in sys.argv[1:] or parts:
            parts[name](report)
    report.finish()


if __name__ == "__main__":
    main()
