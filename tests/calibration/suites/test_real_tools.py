"""The real asv and pytest-benchmark find the same benchmarks, and the same times on a clock that the library moves."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from perfmodels.calibration import measure
from repositories import commit
from support import ROOT, need

pytestmark = pytest.mark.long

LIBRARY = """
import time
from perfmodels.calibration.suites import serving
serving.waited_for_a_core = lambda: 0.0  # real waits would be taken off the made-up times
now = 0.0
def clock():
    work(1e-5)  # pytest-benchmark looks for the clock's resolution
    return now
time.perf_counter = clock
def work(n):
    global now
    now += 1e-3 * n
"""
ASV = """
import lib
timer = lib.clock

class Base:
    params = [10, 30]
    param_names = ["n"]
    def setup_cache(self):
        lib.work(500)
        return 2
    def setup(self, factor, n):
        lib.work(100)
        self.n = factor * n
    def time_work(self, factor, n):
        lib.work(self.n)

class Derived(Base):
    params = [7]

def TimeCamel():
    lib.work(3)

def helper():
    raise AssertionError
"""
TESTS = """
import pytest, lib

@pytest.fixture
def five():
    lib.work(100)
    return 5

@pytest.mark.parametrize("n", [10, 30])
def test_sized(benchmark, five, n):
    benchmark(lib.work, five * n)

class TestGroup:
    def test_pedantic(self, benchmark):
        benchmark.pedantic(lib.work, setup=lambda: (lib.work(100) or (7,), {}), rounds=3)

def test_no_benchmark():
    pass
"""


def run_peer(*args):
    need((ROOT / ".peers").is_dir(), "The folder that 'make .peers' fills")
    paths = os.pathsep.join([str(ROOT / ".peers"), str(Path.cwd())])
    environment = {**os.environ, "PYTHONPATH": paths, "ASV_PYTHONPATH": paths}
    environment["HOME"] = str(Path.cwd())  # asv describes the machine there
    environment.pop("PYTEST_XDIST_WORKER", None)  # pytest-benchmark would switch itself off
    done = subprocess.run([sys.executable, "-m", *args], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def our_times(suite):
    result = measure(suite, against="HEAD", budget=0.01)
    return {change.symbol: pytest.approx([point.new for point in change.sizes], rel=0.01) for change in result.changes}


def test_asv(repository):
    settings = {"version": 1, "project": "lib", "repo": ".", "branches": ["HEAD"], "environment_type": "existing"}
    commit(
        {"lib.py": LIBRARY, "benchmarks/__init__.py": "", "benchmarks/b.py": ASV, "asv.conf.json": json.dumps(settings)}
    )
    ours = our_times("benchmarks")
    head = subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()
    run_peer("asv", "machine", "--yes")
    run_peer("asv", "run", "--python=same", "--set-commit-hash", head)
    (path,) = Path("results").glob(f"*/{head[:8]}*.json")
    theirs = {name: row[0] for name, row in json.loads(path.read_text())["results"].items()}
    assert (theirs, len(theirs)) == (ours, 3)


def test_pytest_benchmark(repository):
    commit({"lib.py": LIBRARY, "test_speed.py": TESTS})
    ours = our_times("test_speed.py")
    run_peer("pytest", "-p", "lib", "--benchmark-timer=lib.clock", "--benchmark-json=theirs.json", "test_speed.py")
    theirs = {}
    for one in json.loads(Path("theirs.json").read_text())["benchmarks"]:
        theirs.setdefault(one["fullname"].partition("[")[0], []).append(one["stats"]["median"])
    assert (theirs, len(theirs)) == (ours, 2)
