"""Existing suites as a gate. Their clock is one that the library under test moves, so every time is known."""

import json
import shutil

import pytest

from perfmodels import CalibrationError, DataError, load
from perfmodels.calibration import measure
from perfmodels.calibration.suites.cases import Case, grouped
from repositories import commit, contents, write
from support import need

LIBRARY = """
import time
from perfmodels.calibration.suites import serving
now = 0.0
time.perf_counter = lambda: now
# The made-up times would be corrected for the real machine's waits and speed.
serving.waited_for_a_core = lambda: 0.0
serving.Probes.read = lambda self: (1e-5,) * 4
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
    sized = [pytest.approx((10, 0.01, 0.02)), pytest.approx((100, 0.1, 0.2))]
    assert seen(result) == {
        ("test_sized", "cpu (kind=a)"): sized,
        ("test_sized", "cpu (kind=b)"): sized,
        ("test_pedantic", "cpu"): [pytest.approx((0, 0.003, 0.003))],
        ("test_marked", "cpu"): [pytest.approx((0, 0.003, 0.006))],
    }
    assert result.exit_code == 3
    assert contents(repository) == before


def test_an_asv_suite(repository):
    commit({"lib.py": LIBRARY.format(factor=1), "benchmarks/__init__.py": "", "benchmarks/b.py": ASV})
    write({"lib.py": LIBRARY.format(factor=2)})
    found = seen(measure("benchmarks", **QUICK))
    assert found["b.Suite.time_work", "cpu"][1] == pytest.approx((100, 0.1, 0.2))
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
        Case.of(f"t[{seed}-{rows}]", "t", {"seed": seed, "rows": rows}, {}, "time")
        for seed in (1, 999)
        for rows in (5, 10)
    ]
    assert [(group.name, list(group.sizes.values())) for group in grouped(cases)] == [
        ("cpu (seed=1)", [5, 10]),
        ("cpu (seed=999)", [5, 10]),
    ]


def slowed(files, old=None):
    """Commit them beside the library, which then becomes three times slower."""
    commit({"lib.py": LIBRARY.format(factor=1), **files, **(old or {})})
    write({"lib.py": LIBRARY.format(factor=3), **files})


def changes_of(result):
    assert not result.errors
    return {change.symbol.rpartition("::")[2]: round(change.overall.change, 1) for change in result.changes}


ASV_FEATURES = """
import lib
from asv_runner.benchmarks.mark import skip_benchmark, skip_for_params
from .common import TEN

def testdata():
    pass

class Drain:
    def setUp(self):
        self.left = [TEN]
    def time_drain(self):
        while self.left:
            lib.work(self.left.pop())

class Cached:
    def setup_cache(self):
        return [TEN]
    def setup(self, values):
        self.n = values[0]
    def time_first(self, values):
        lib.work(self.n)
    def teardown(self, values):
        values.append(0)
        values[0] = 1 if len(values) > 500 else values[0]

def TimeCamel():
    lib.work(TEN)

@skip_benchmark
def time_never():
    raise AssertionError

@skip_for_params([(2,)])
def time_some(n):
    assert n == 1
    lib.work(n)
time_some.params = [1, 2]

def track_answer():
    return 42
"""


def test_an_asv_suite_is_run_as_asv_would(repository):
    plain = "import lib\nfrom .common import TEN\ndef time_plain():\n    lib.work(TEN)"
    files = {"__init__": plain, "common": "TEN = 10", "a": ASV_FEATURES, "b": plain}
    slowed({f"benchmarks/{name}.py": text for name, text in files.items()})
    result = measure("benchmarks", **QUICK)
    names = "time_plain", "a.Drain.time_drain", "a.Cached.time_first", "a.TimeCamel", "a.time_some", "b.time_plain"
    assert changes_of(result) == dict.fromkeys(names, 2.0)
    assert {one.symbol for one in result.skipped} == {"a.track_answer", "a.time_some(2)"}
    assert list(changes_of(measure("benchmarks/a.py::time_drain", **QUICK))) == ["a.Drain.time_drain"]
    with pytest.raises(CalibrationError, match=r"No benchmark in .* matches"):
        measure("benchmarks/a.py::time_nonexistent", **QUICK)


def test_the_time_of_an_import_is_that_of_each_sides_own_code(repository):
    commit({"lib.py": "", "benchmarks/__init__.py": "def timeraw_import():\n    return 'import lib'"})
    write({"lib.py": "import time\ntime.sleep(0.2)"})
    (point,) = measure("benchmarks", **QUICK).changes[0].sizes
    assert point.old < 0.2 <= point.new


PYTEST_FEATURES = """
import functools, unittest, pytest, lib

@functools.cache
def load():
    lib.work(10)

def test_once(benchmark):
    load.cache_clear()
    benchmark.pedantic(load, rounds=1, iterations=1)
    assert load.cache_info().hits == 0

def test_reads_the_fixture(benchmark):
    benchmark(lib.work, 5)
    assert benchmark.stats.stats.mean > 0 and benchmark.stats["max"] > 0 and benchmark.fullname and not benchmark.params

@pytest.mark.parametrize("n", [1, 2, 3])
@pytest.mark.parametrize("pair", [(1, 2), (3, 4)], ids=["low", "high"])
def test_stacked(benchmark, pair, n):
    benchmark(lib.work, n)

class Case(unittest.TestCase):
    @pytest.mark.benchmark
    def test_method(self):
        lib.work(7)
"""


def test_a_pytest_suite_is_run_as_its_plugins_would(repository, cli):
    conftest = "def pytest_configure(config):\n    assert not config.getoption('benchmark_skip')"
    settings = "[pytest]\nrequired_plugins = pytest-benchmark\naddopts = --showlocals"
    slowed({"speed/bench_all.py": PYTEST_FEATURES, "speed/conftest.py": conftest, "pytest.ini": settings})
    result = measure("speed", **QUICK)
    assert changes_of(result) == dict.fromkeys(
        ["test_once", "test_reads_the_fixture", "test_stacked", "test_method"], 2
    )
    stacked = {change.name: len(change.sizes) for change in result.changes if "stacked" in change.symbol}
    assert stacked == {"cpu (low)": 3, "cpu (high)": 3}
    listed = json.loads(cli("compare", "--measure", "speed", "--list", "-k", "low and 3", "--format", "json").stdout)
    assert [row["benchmark"] for row in listed] == ["speed/bench_all.py::test_stacked[low-3]"]


def test_options_work_for_a_suite_or_are_refused(repository):
    test = (
        "import lib\ndef test_hold(benchmark):\n    benchmark(lambda: b'x' * (20_000_000 * lib.work.__defaults__[0]))"
    )
    slowed({"test_speed.py": test})
    assert changes_of(measure("test_speed.py", metric="memory", **QUICK)) == {"test_hold": pytest.approx(2, abs=0.2)}
    for option in ({"sizes": "10"}, {"arch": "cpu:2"}, {"dtype": "float32"}, {"params": {"k": [1]}}):
        with pytest.raises(DataError, match="does not go with a suite"):
            measure("test_speed.py", **option, **QUICK)


@pytest.mark.parametrize("file", ["test_speed.py", "conftest.py"])
def test_a_change_that_adds_a_name_is_still_compared(repository, file):
    test = "import lib\ndef test_a(benchmark):\n    benchmark(lib.work, 1)\n"
    commit({"lib.py": LIBRARY.format(factor=1), "test_speed.py": test, "conftest.py": ""})
    write(
        {
            "lib.py": LIBRARY.format(factor=3) + "added = 1",
            file: test * (file != "conftest.py") + "from lib import added",
        }
    )
    assert measure("test_speed.py", **QUICK).exit_code == 3


def test_that_nothing_was_compared_is_an_error(repository):
    commit({"lib.py": LIBRARY.format(factor=1)})
    test = "from lib import added, work\ndef test_a(benchmark):\n    benchmark(work, 1)"
    write({"lib.py": LIBRARY.format(factor=1) + "added = 1", "test_speed.py": test})
    result = measure("test_speed.py", **QUICK)
    assert (result.exit_code, "ImportError: cannot import name 'added'" in result.skipped[0].reason) == (1, True)


def test_the_projects_settings_hold_unless_a_flag_is_given(repository, cli):
    tests = "import lib\ndef test_a(benchmark):\n    benchmark(lib.work, 1)"
    slowed({"test_speed.py": tests, "pyproject.toml": '[tool.perfmodels]\nfail-above = "10%"'})
    flags = "compare", "--measure", "test_speed.py", "--against", "HEAD", "--budget", "0.01"
    cli(*flags, code=3)
    cli(*flags, "--fail-above", "300%")
    write({"pyproject.toml": '[tool.perfmodels]\nfail-above = "10%"\nthresholds = { "test_a*" = "300%" }'})
    cli(*flags)
    write({"pyproject.toml": "[tool.perfmodels]\nfail_above = 10"})
    assert "fail_above" in cli(*flags, code=1).stderr


CELLS = """
def cell_len(text):
    return sum(ord(letter) > 255 for letter in text)
def wrap(lines):
    return [cell_len(line) for line in lines * {}]
"""


@pytest.mark.parametrize("subject", ["test_speed.py", "bench.py"])
def test_the_function_that_added_the_time_is_named_with_its_calls(repository, cli, subject):
    call = "lib.wrap(['x' * 300] * 41)"
    benchmarks = {"test_speed.py": f"import lib\ndef test_a(benchmark):\n    benchmark(lambda: {call})"}
    commit({"lib.py": CELLS.format(1), "bench.py": f"import lib\ndef f(n):\n    {call}", **benchmarks})
    write({"lib.py": CELLS.format(50)})
    flags = ["--against", "HEAD", "--fail-above", "5%", "--budget", "60", *["--sizes", "1"] * (subject == "bench.py")]
    (change,) = json.loads(cli("compare", "--measure", subject, *flags, "--format", "json", code=3).stdout)["changes"]
    assert change["functions"], change
    first = change["functions"][0]
    assert [first[key] for key in ("function", "file", "line", "old_calls", "new_calls")] == [
        "cell_len",
        "lib.py",
        2,
        41,
        2050,
    ]


EXTENSION = """
#include <Python.h>
static struct PyModuleDef module = {{PyModuleDef_HEAD_INIT, "_fast"}};
PyMODINIT_FUNC PyInit__fast(void) {{
    PyObject *made = PyModule_Create(&module);
    PyModule_AddIntConstant(made, "factor", {});
    return made;
}}
"""
COMPILED = {
    ".gitignore": "*.so\n",
    "src/fast/__init__.py": "try:\n    from ._fast import factor\nexcept ImportError:\n    factor = 100",
    "setup.py": "from setuptools import *\nsetup(name='fast', package_dir={'': 'src'}, packages=['fast'],"
    " ext_modules=[Extension('fast._fast', ['src/fast/_fast.c'])])",
    "test_speed.py": "import fast, lib\ndef test_a(benchmark):\n    benchmark(lib.work, 1, fast.factor)",
    "lib.py": LIBRARY.format(factor=1),
}


@pytest.mark.long
def test_a_project_with_compiled_code_is_built_on_both_sides(repository, cli, monkeypatch):
    need(shutil.which("gcc"), "gcc")
    monkeypatch.setenv("PIP_NO_BUILD_ISOLATION", "0")  # pip reads that as off, and then needs no network
    commit({**COMPILED, "src/fast/_fast.c": EXTENSION.format(1)})
    write({"src/fast/_fast.c": EXTENSION.format(3)})
    before = contents(repository)
    assert (changes_of(measure("test_speed.py", **QUICK)), contents(repository)) == ({"test_a": 2}, before)
    write({"src/fast/_fast.c": "not C"})
    assert "with pip exited with" in cli("compare", "--measure", "test_speed.py", "--against", "HEAD", code=1).stderr


SENDING = """
import itertools, threading, time
from perfmodels.calibration.devices import pending
from perfmodels.calibration.suites import serving
pending._PATIENCE = 5.0  # a busy machine may be slow to end the thread
now = 0.0
time.perf_counter = lambda: now
serving.waited_for_a_core = itertools.count(step=1e-3).__next__  # the caller waits while the thread works
def deliver():
    global now
    time.sleep(0.1)  # so that it outlasts the call
    now += {seconds}
def send():
    threading.Thread(target=deliver).start()
"""


@pytest.mark.parametrize("call", ["benchmark(lib.send)", "benchmark.pedantic(lib.send, rounds=2)"])
def test_work_that_a_benchmark_leaves_running_is_timed(repository, call):
    test = f"import lib\ndef test_a(benchmark):\n    {call}"
    commit({"lib.py": SENDING.format(seconds=0.002), "test_speed.py": test})
    write({"lib.py": SENDING.format(seconds=0.01)})
    (point,) = measure("test_speed.py", **QUICK).changes[0].sizes
    assert (point.old, point.new) == pytest.approx((0.002, 0.01))


def test_a_check_that_fails_after_the_timed_call_is_an_error(repository):
    slowed({"test_speed.py": "import lib\ndef test_a(benchmark):\n    benchmark(lib.work, 1)\n    assert lib.now < 0"})
    result = measure("test_speed.py", **QUICK)
    assert (result.changes, "failed on both sides" in result.errors[0]) == ((), True)


def test_a_suite_fills_a_history(repository, cli, store):
    first = commit({"lib.py": LIBRARY.format(factor=1)})
    commit({"lib.py": LIBRARY.format(factor=3), "benchmarks/b.py": ASV.partition("def peakmem")[0]})
    (trend,) = json.loads(cli("calibrate", "benchmarks", "--commits", f"{first}..main", "--format", "json").stdout)
    assert [point["ratio"] for point in trend["points"]] == pytest.approx([1, 3])
    assert load("b.Suite.time_work").predict(100).time == pytest.approx(0.3)
    assert "--commits" in cli("calibrate", "benchmarks", code=1).stderr


BATCHED = """
import lib
def test_quick(benchmark):
    benchmark(lib.work, 0.01)
def test_iterations(benchmark):
    benchmark.pedantic(lib.work, (2,), rounds=2, iterations=5)
"""


def test_a_batch_of_calls_gives_the_time_of_one(repository):
    commit({"lib.py": LIBRARY.format(factor=1), "test_speed.py": BATCHED})
    write({"lib.py": LIBRARY.format(factor=2)})
    assert seen(measure("test_speed.py", **QUICK)) == {
        ("test_quick", "cpu"): [pytest.approx((0, 1e-5, 2e-5))],
        ("test_iterations", "cpu"): [pytest.approx((0, 0.002, 0.004))],
    }


def test_a_benchmark_that_is_newly_skipped_is_no_pass(repository):
    skipping = "def new():\n    import pytest\n    pytest.skip()"
    commit({"lib.py": LIBRARY.format(factor=1) + "new = lambda: work(1)", "test_speed.py": FAILING})
    write({"lib.py": LIBRARY.format(factor=1) + skipping})
    result = measure("test_speed.py", **QUICK)
    assert [one.reason for one in result.skipped] == ["It is skipped on the new side only."]
    assert result.exit_code == 4
