"""Whether a kernel grows faster than it may."""

import functools
import json
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from perfmodels import CalibrationError, DataError
from perfmodels.calibration import check_growth
from perfmodels.calibration.growth.bounds import parse_bound
from perfmodels.calibration.growth.judging import checked, judge_memory, judge_parts, judge_times
from perfmodels.measurements.parts import Function, Parts, Spent, Split
from repositories import stating

SIZES = 40.0 * 2 ** np.arange(16)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1", (0, 0, 1)),
        ("O(N log N)", (1, 1, 1)),
        ("n*log2(n)", (1, 1, 1)),
        ("n log^2 n", (1, 2, 1)),
        ("n**1.5", (1.5, 0, 1)),
        ("n²", (2, 0, 1)),
        ("n sqrt(n)", (1.5, 0, 1)),
        ("n 2^n", (1, 0, 2)),
        ("quadratic", (2, 0, 1)),
    ],
)
def test_bounds(text, expected):
    bound = parse_bound(text)
    assert (bound.power, bound.logarithms, bound.base) == expected


@pytest.mark.parametrize("text", ["", "n logg n", "m", "n^", "n + 1", "0.5^n", "12", "__import__('os')"])
def test_a_bad_bound_is_pointed_at(text):
    with pytest.raises(DataError, match="is not a growth"):
        parse_bound(text)


def cached(n, factor, width):
    """A cost for each element that rises by `factor` around 100,000, over about `width` doublings."""
    return 1 + (factor - 1) / (1 + (1e5 / n) ** (4 / width))


@pytest.mark.parametrize(
    ("time", "bound", "verdict"),
    [
        (lambda n: n * np.log(n) * cached(n, 6, 2), "n log n", "pass"),
        (lambda n: 1e5 + n, "n", "pass"),
        (lambda n: n, "n^2", "pass"),
        (lambda n: n**2, "n log n", "fail"),
        (lambda n: n + n**2 / 5e4, "n", "fail"),
        (lambda n: 1e9 + n**2, "n", "fail"),
        (lambda n: n**1.5, "n", "fail"),
        (lambda n: n, "log n", "fail"),
        (lambda n: n + n**2 / 1e6, "n", "unsure"),
        (lambda n: n * np.where(n > 1e6, 12, 1), "n", "unsure"),
    ],
)
def test_verdicts(time, bound, verdict):
    noise = np.random.default_rng(0).lognormal(0, 0.03, len(SIZES))
    assert judge_times(SIZES, 1e-8 * time(SIZES) * noise, parse_bound(bound), is_last_word=True) == verdict


@pytest.mark.parametrize("width", [0.5, 1, 2, 3])
def test_no_cache_fails_honest_code_on_the_way(width):
    times = 1e-8 * SIZES * cached(SIZES, 10, width)
    assert "fail" not in [judge_times(SIZES[:count], times[:count], parse_bound("n"), False) for count in range(2, 17)]


def test_memory_has_steps():
    tables = 100 * 4 ** np.ceil(np.log(SIZES) / np.log(4))
    assert [judge_memory(SIZES, one, parse_bound("n")) for one in (tables, SIZES**2)] == ["pass", "fail"]


@pytest.mark.parametrize(
    ("time", "flags", "code", "words"),
    [
        ("1e-8 * n", [], 0, "PASS"),
        ("1e-8 * n + 1e-12 * n**2", [], 3, "grows like n^1.9"),
        ("1e-8 * n", ["--sizes", "100,200"], 4, "UNSURE"),
    ],
)
def test_the_command(cli, time, flags, code, words):
    Path("bench.py").write_text(stating(time))
    assert words in cli("calibrate", "bench.py", "--at-most", "n log n", *flags, code=code).stdout


def test_its_json_stays_json(cli):
    Path("bench.py").write_text(stating("1e-9 * n**2"))
    assert (
        json.loads(cli("calibrate", "bench.py", "--at-most", "n", "--format", "json", code=3).stdout)["symbol"] == "f"
    )


def test_mistakes_are_no_pass():
    with pytest.raises(DataError, match="Say how it may grow"):
        check_growth(sorted)
    with pytest.raises(CalibrationError, match="ZeroDivisionError"):
        check_growth(lambda n: 1 / (n < 1000), at_most="n")


TESTS = """
import sys
from perfmodels_test_kernel import f

def test_honest(perfmodel):
    perfmodel.assert_growth(f, at_most="n^2")

def test_quadratic(perfmodel):
    perfmodel.assert_growth(f, at_most="n log n")

def test_memory(perfmodel):
    perfmodel.assert_growth(lambda n: b"x" * n**2, memory_at_most="n", sizes="500..4000")
"""


def test_the_fixture_needs_no_configuring_and_costs_nothing():
    Path("perfmodels_test_kernel.py").write_text(stating("1e-9 * n**2"))
    Path("test_other.py").write_text("import sys\ndef test():\n    assert 'numpy' not in sys.modules")
    Path("test_it.py").write_text(TESTS)
    other, ours = (
        subprocess.run([sys.executable, "-m", "pytest", "-q", name], capture_output=True, text=True).stdout
        for name in ("test_other.py", "test_it.py")
    )
    assert "1 passed" in other
    for words in ("2 failed, 1 passed", "grows faster than n log n", "n^2.00", "FAIL: The memory of"):
        assert words in ours
    assert float(re.search(r"4,000 +(\S+) MiB", ours)[1]) == pytest.approx(15.3, abs=0.5)


def pairs(text):
    """It takes 30 ns for each pair of letters, however the machine's speed swings."""
    end = time.thread_time() + 3e-8 * len(text) ** 2
    while time.thread_time() < end:
        pass


class Document:
    def __init__(self, n):
        self.text = "a" * n

    @functools.cached_property
    def repeats(self):
        return pairs(self.text)


@pytest.mark.parametrize(
    ("make", "setup"),
    [(lambda: functools.lru_cache(pairs), lambda n: "a" * n), (lambda: lambda document: document.repeats, Document)],
    ids=["lru_cache", "cached_property"],
)
@pytest.mark.parametrize("has_a_compiler", [False, True])
def test_a_quadratic_behind_a_cache_is_judged_by_its_first_calls_and_named(make, setup, has_a_compiler, monkeypatch):
    monkeypatch.setattr("perfmodels.calibration.execution.local.has_loaded_a_compiler", lambda: has_a_compiler)
    function = make()
    (check,) = check_growth(function, setup=setup, at_most="n")
    assert (check.verdict, "pairs (test_growth.py:" in str(check)) == ("fail", True), str(check)


def test_a_lazy_result_is_refused():
    with pytest.raises(CalibrationError, match="returns an iterator"):
        check_growth(lambda xs: filter(lambda x: xs.count(x) == 1, xs), setup=lambda n: [0] * n, at_most="n")


def test_a_fixed_cost_does_not_hide_a_quadratic():
    times = 0.01 + 2.56 * (SIZES / SIZES[-1]) ** 2
    assert judge_times(SIZES, times, parse_bound("n"), is_last_word=True) == "fail"


def test_memory_that_has_only_begun_to_show_is_no_pass():
    share = SIZES / SIZES[-1]
    assert [judge_memory(SIZES, 1e6 * share**power, parse_bound("n")) for power in (1, 2)] == ["pass", "unsure"]


@pytest.mark.parametrize(("rest", "can_climb", "verdict"), [(0, True, "unsure"), (0, False, "fail"), (3, True, "fail")])
def test_a_part_that_is_the_whole_time_waits_for_the_whole(rest, can_climb, verdict):
    """Over three sizes the end of a cache looks like a square. Only a hidden part says more than the whole."""
    sizes, steep = np.array([1e5, 2e5, 4e5]), np.array([0.02, 0.08, 0.32])
    seconds = {(Function("count"),): steep, (Function("rest"),): rest * sizes / 4e5}
    splits = {
        size: Split({path: Spent(row[column]) for path, row in seconds.items() if row.any()}, tick=1e-4)
        for column, size in enumerate(sizes)
    }
    bound = parse_bound("n log n")
    whole = checked("f", "time", bound, "unsure", sizes, sum(seconds.values()))
    assert judge_parts(whole, Parts.of(splits), bound, False, can_climb).verdict == verdict
