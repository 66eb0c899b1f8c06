"""Existing suites as a gate. Their clock is one that the library under test moves, so every time is known."""

import pytest

from perfmodels import CalibrationError
from perfmodels.calibration import measure
from perfmodels.calibration.suites.cases import Case, grouped
from repositories import commit, contents, write

LIBRARY = """
import time
now = 0.0
time.perf_counter = lambda: now
def work(n, factor={factor}):
    global now
    now += 1e-3 * n * factor
    return n
"""
TESTS = """
import pytest, lib
from pytest_benchmark.fixture import BenchmarkFixture

@pytest.fixture(scope="module")
def three():
    lib.work(1000)
    return 3

@pytest.mark.parametrize("kind", ["a", "b"])
@pytest.mark.parametrize("n", [10, 100])
def test_sized(benchmark: BenchmarkFixture, n, kind):
    assert benchmark(lib.work, n) == n

def test_pedantic(benchmark, three):
    benchmark.pedantic(lib.work, setup=lambda: ((lib.work(three),), {"factor": 1}), rounds=2)

@pytest.mark.benchmark
def test_marked(three):
    lib.work(three)

def test_no_benchmark():
    raise AssertionError
"""
ASV = """
import lib
class Suite:
    params = [10, 100]
    param_names = ["n"]
    def setup(self, n):
        self.n = lib.work(n)
    def time_work(self, n):
        lib.work(self.n)
def peakmem_table():
    b"x" * (20_000_000 * lib.work.__defaults__[0])
"""
QUICK = {"against": "HEAD", "fail_above": 0.05, "budget": 0.01}


def seen(result):
    return {
        (change.symbol.rpartition("::")[2], change.name): [
            (point.size or 0, point.old, point.new) for point in change.sizes
        ]
        for change in result.changes
    }


def test_a_pytest_suite(repository):
    settings = "[pytest]\naddopts = --benchmark-min-rounds 5 --codspeed -n 2\npythonpath = ."
    commit({"lib.py": LIBRARY.format(factor=1), "pytest.ini": settings, "tests/test_speed.py": "def test_old(): pass"})
    write({"lib.py": LIBRARY.format(factor=2), "tests/test_speed.py": TESTS})
    before = contents(repository)
    result = measure("tests/", **QUICK)
    sized = [pytest.approx((10, 0.01, 0.02), rel=0.2), pytest.approx((100, 0.1, 0.2), rel=0.2)]
    assert seen(result) == {
        ("test_sized", "cpu (kind=a)"): sized,
        ("test_sized", "cpu (kind=b)"): sized,
        ("test_pedantic", "cpu"): [pytest.approx((0, 0.003, 0.003), rel=0.2)],
        ("test_marked", "cpu"): [pytest.approx((0, 0.003, 0.006), rel=0.2)],
    }
    assert result.exit_code == 3
    assert contents(repository) == before


def test_an_asv_suite(repository):
    commit({"lib.py": LIBRARY.format(factor=1), "benchmarks/__init__.py": "", "benchmarks/b.py": ASV})
    write({"lib.py": LIBRARY.format(factor=2)})
    found = seen(measure("benchmarks", **QUICK))
    assert found["b.Suite.time_work", "cpu"][1] == pytest.approx((100, 0.1, 0.2), rel=0.2)
    assert found["b.peakmem_table", "cpu (memory)"] == [pytest.approx((0, 2e7, 4e7), rel=0.1)]


FAILING = (
    "import lib\ndef test_a(benchmark):\n    benchmark(lib.work, 1)\ndef test_b(benchmark):\n    benchmark(lib.new)"
)


@pytest.mark.parametrize(
    ("old", "new", "code", "words"),
    [
        ("new = lambda: work(1)", "", 1, "test_b failed on the new side"),
        ("", "new = lambda: work(1)", 4, "It failed on the old side"),
        ("new = lambda: work(1)", "import absent", 1, "could not be collected on the new side"),
    ],
)
def test_what_fails_on_one_side_is_no_pass(repository, cli, old, new, code, words):
    commit({"lib.py": LIBRARY.format(factor=1) + old, "test_speed.py": FAILING})
    write({"lib.py": LIBRARY.format(factor=1) + new})
    flags = "--against", "HEAD", "--fail-above", "5%", "--budget", "0.01"
    assert words in " ".join(cli("compare", "--measure", "test_speed.py", *flags, code=code).output.split())


def test_a_suite_without_benchmarks(repository):
    commit({"tests/test_a.py": "def test_a(): pass"})
    with pytest.raises(CalibrationError, match="has no benchmark"):
        measure("tests", **QUICK)


def test_the_size_is_the_parameter_that_is_named_like_one():
    cases = [
        Case.of(f"t[{seed}-{rows}]", "t", {"seed": seed, "rows": rows}, {"seed": 0, "rows": 0})
        for seed in (1, 999)
        for rows in (5, 10)
    ]
    assert [(group.name, list(group.sizes.values())) for group in grouped(cases)] == [
        ("cpu (seed=1)", [5, 10]),
        ("cpu (seed=999)", [5, 10]),
    ]
