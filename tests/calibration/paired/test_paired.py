"""Timing two versions in turns: the schedule on a fake clock, and the command on kernels that state their times."""

import json
import math
import random
import shutil
import subprocess

import numpy as np
import pytest

from perfmodels.calibration import measure
from perfmodels.calibration.definition import Point
from perfmodels.calibration.paired import stopping
from perfmodels.calibration.paired.caveats import caveats_about_samples
from perfmodels.calibration.paired.executor import PairedExecutor
from perfmodels.calibration.paired.schedule import PairedSchedule
from perfmodels.calibration.paired.stopping import LOOKS
from perfmodels.calibration.paired.task import choose_sizes
from perfmodels.calibration.plan.job import Visit
from perfmodels.calibration.sampling.budget import Budget
from perfmodels.calibration.sampling.loop import sample
from perfmodels.calibration.sampling.samples import JobSamples, PointSamples
from perfmodels.calibration.sampling.search.climb import SizeSearch
from perfmodels.comparison.regression.gate import Gate
from perfmodels.measurements.series import Series
from repositories import commit, contents, stating, write
from support import Clock, need

POINTS = [Point(size) for size in (10, 100, 1000)]
QUICK = {"sizes": "10,100", "budget": 0.05, "fail_above": 0.05}


class Machine:
    """Its speed wanders by a factor of two, and whichever side goes second is 4% faster."""

    def __init__(self, seed):
        self.clock, self.noise, self.log = Clock(), np.random.default_rng(seed), []

    def executor(self, factor, budget=12):
        self.sides = [Side(self, "old", 1), Side(self, "new", factor)]
        return PairedExecutor(
            self.sides, Budget(budget, self.clock), shuffler=random.Random(int(self.noise.integers(999)))
        )

    def schedule(self, factor, points=POINTS, budget=12, is_decided=lambda schedule: True):
        executor = self.executor(factor, budget)
        schedule = PairedSchedule(executor, lambda: [tuple(points)], is_decided=lambda _: is_decided(schedule))
        return schedule


class Side:
    def __init__(self, machine, name, factor):
        self.machine, self.name, self.factor, self.luck = machine, name, factor, None
        self.own = np.random.default_rng(machine.noise.integers(10**9))

    def start(self):
        self.luck = self.own.lognormal(0, 0.01)

    def visit(self, point, timeout):
        machine = self.machine
        drift = 1.5 + 0.5 * math.sin(machine.clock.now / 2)
        second = 0.96 if len(machine.log) % 2 else 1
        time = 1e-6 * point.size * self.factor * self.luck * drift * second * self.own.lognormal(0, 0.03)
        machine.log.append(self.name)
        machine.clock.sleep(0.02 + time)
        return Visit(times=[time])

    def call(self, function, *args):
        pass

    def close(self):
        self.luck = None


def verdict(schedule):
    gate = Gate("old", 0.05)
    gate.pair("k", "cpu", *(Series(arch="cpu", entries=side.entries()) for side in schedule.samples), [], paired=True)
    return gate.judge(1, LOOKS)


@pytest.mark.parametrize(("factor", "expected"), [(1, "pass"), (1.15, "regression")])
def test_drift_and_order_cancel(factor, expected):
    changes, blocks = [], []
    for seed in range(10):
        schedule = Machine(seed).schedule(factor, is_decided=lambda schedule: verdict(schedule).verdict != "undecided")
        sample(schedule)
        changes.append(verdict(schedule).changes[0])
        blocks.append(schedule.executor.process + 1)
    assert (set(blocks) <= set(stopping.LOOKS_AFTER), np.mean(blocks) < 7) == (True, True)
    assert [change.verdict for change in changes] == [expected] * 10
    assert np.mean([change.overall.change for change in changes]) == pytest.approx(factor - 1, abs=0.01)


def test_it_goes_on_to_the_end_of_the_budget_and_closes():
    machine, looks = Machine(0), []
    sample(machine.schedule(1.05, is_decided=looks.append))
    assert (len(looks), machine.clock.now) == (5, pytest.approx(12, rel=0.03))  # after 4, 5, 6, 8 and 10 blocks
    assert 0.4 < machine.log[::2].count("old") / len(machine.log[::2]) < 0.6
    assert [side.luck for side in machine.sides] == [None, None]


def test_only_the_undecided_subjects_go_on():
    clear, unclear = (Point(10),), (Point(20), Point(30))
    executor = Machine(0).executor(1, budget=1000)
    schedule = PairedSchedule(
        executor, lambda: [clear, unclear], is_decided=lambda subject: subject == clear, apart=True
    )
    sample(schedule)
    blocks = [len(set(found.columns().processes)) for found in schedule.samples[0].measured().values()]
    assert blocks == [4, 25, 25]


def test_the_budget_holds_for_a_suite_that_is_far_too_slow():
    machine, subjects = Machine(0), [(Point(10**6 + index),) for index in range(100)]
    schedule = PairedSchedule(machine.executor(1, budget=30), lambda: subjects, is_decided=lambda _: False, apart=True)
    sample(schedule)
    assert len(schedule.unreached) + len(schedule.samples[0].by_point) == 100
    assert 25 < machine.clock.now < 40  # two blocks of half the budget, each of which ends its last turn


@pytest.mark.parametrize(
    ("blocks", "least_block", "left", "goes_on"),
    [(1, 5, -9, True), (2, 5, 4, False), (2, 5, 5, True), (24, 1, 99, True), (25, 1, 99, False)],
)
def test_when_there_is_room_for_another_block(blocks, least_block, left, goes_on):
    assert stopping.may_go_on(blocks, least_block, left) == goes_on


@pytest.mark.parametrize(("round", "seconds", "rounds"), [(2, 1, 1), (0.1, 0.025, 3), (0.1, 1, 10), (1e-4, 1, 60)])
def test_the_rounds_of_a_turn(round, seconds, rounds):
    goes_on = [stopping.turn_goes_on(done, done * round, round, seconds) for done in range(1, 99)]
    assert goes_on.index(False) + 1 == rounds


def test_the_slower_side_limits_the_sizes():
    executor = Machine(0).executor(100)
    executor.start()
    sizes = [point.size for point in choose_sizes(executor, SizeSearch())]
    assert len(sizes) == 6
    assert 30 < sizes[-1] < 300


def test_two_files_each_with_its_own_helper(cli, store):
    for side, cost in (("old", 1e-3), ("new", 2e-3)):
        write({f"{side}/bench.py": stating("helper.COST * n", "import helper"), f"{side}/helper.py": f"COST = {cost}"})
    flags = "--sizes", "10,100", "--budget", "0.05", "--fail-above", "5%", "--format", "json"
    document = json.loads(cli("compare", "--measure", "old/bench.py:f", "new/bench.py:f", *flags, code=3).stdout)
    assert [(p["old"], p["new"]) for p in document["changes"][0]["sizes"]] == [
        pytest.approx((0.01, 0.02)),
        pytest.approx((0.1, 0.2)),
    ]
    assert not store.exists()


def test_a_failure_names_its_side_and_outranks_the_rest(cli):
    write({"a.py": stating("1.0"), "b.py": stating("2 / (n < 50)")})
    result = measure("a.py:f", "b.py:f", **QUICK)
    assert (result.verdict, result.exit_code) == ("regression", 1)
    assert "size 100: on the new side, ZeroDivisionError" in result.errors[0]
    cli("compare", "--measure", "a.py:f", code=2)
    assert "There is no file" in cli("compare", "--measure", "a.py:f", "c.py:f", code=1).stderr


EDITABLE = """
import importlib.util, sys
class Finder:
    def find_spec(self, name, path, target=None):
        return importlib.util.spec_from_file_location(name, {!r}) if name == "lib" else None
sys.meta_path.append(Finder())
"""


@pytest.mark.parametrize("install", ["path", "finder", "copy"])
def test_each_side_imports_its_own_code(repository, tmp_path, monkeypatch, install):
    folder = "deep/down" if install == "finder" else "src"
    commit({f"{folder}/lib/__init__.py": "from lib.core import COST", f"{folder}/lib/core.py": "COST = 1e-3"})
    write({f"{folder}/lib/core.py": "COST = 3e-3", "bench/b.py": stating("lib.COST * n", "import lib")})
    outside = {
        "finder": {"sitecustomize.py": EDITABLE.format(str(repository / folder / "lib/__init__.py"))},
        "copy": {"lib.py": "COST = 7"},
    }
    write({tmp_path / "site" / name: text for name, text in outside.get(install, {}).items()})
    monkeypatch.setenv("PYTHONPATH", str(repository / "src" if install == "path" else tmp_path / "site"))
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)

    before = contents(repository)
    result = measure("bench/b.py:f", against="HEAD", **QUICK)
    assert (result.changes[0].sizes[0].old, result.changes[0].sizes[0].new) == pytest.approx((0.01, 0.03))
    assert "HEAD has no b.py" in result.notes[0]
    assert contents(repository) == before


def test_compiled_code_is_built_for_the_old_side(repository, cli):
    need(shutil.which("gcc"), "gcc")
    build = "gcc -shared -fPIC cost.c -o cost.so"
    loader = "import ctypes, pathlib; cost = ctypes.CDLL({}).cost"
    beside = loader.format("str(pathlib.Path(__file__).with_name('cost.so'))")
    fixed = loader.format(repr(str(repository / "cost.so")))
    commit({"cost.c": "int cost() { return 1; }", "a.py": stating("cost()", beside), "b.py": stating("cost()", fixed)})
    write({"cost.c": "int cost() { return 2; }"})
    subprocess.run(build.split(), check=True)
    assert "make them with --build" in cli("compare", "--measure", "a.py:f", "--against", "HEAD", code=1).stderr
    assert measure("a.py:f", against="HEAD", build=build, **QUICK).changes[0].overall.change == pytest.approx(1)
    assert "loaded cost.so from your checkout" in measure("b.py:f", against="HEAD", **QUICK).errors[0]


def test_a_size_that_only_the_new_side_cannot_do_is_an_error():
    write({"a.py": stating("1e-6 * n"), "b.py": stating("1e-6 * n / (n < 100)")})
    result = measure("a.py:f", "b.py:f", budget=3, fail_above=0.05)
    assert (result.exit_code, "on the new side, ZeroDivisionError" in result.errors[0]) == (1, True)


@pytest.mark.parametrize(
    ("path", "module", "verdict"),
    [
        ("project/src/lib.py", "lib", "regression"),
        ("src/space/lib.py", "space.lib", "regression"),
        ("hidden/away/lib.py", "lib", "undecided"),
    ],
)
def test_an_installed_copy_never_passes_for_the_old_code(repository, tmp_path, monkeypatch, path, module, verdict):
    commit({path: "COST = 1", "project/b.py": stating(f"{module}.COST", f"import {module}")})
    write({path: "COST = 2", tmp_path / "site" / f"{module.replace('.', '/')}.py": "COST = 2"})
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    assert measure("project/b.py:f", against="HEAD", **QUICK).verdict == verdict


def test_a_renamed_file_is_not_compared_with_itself(repository):
    commit({"b.py": stating("1.0")})
    write({"c.py": stating("2.0")})
    result = measure("c.py:f", against="HEAD", **QUICK)
    assert (result.verdict, "ran no file of its revision" in result.changes[0].notes[0]) == ("undecided", True)


def test_an_unchanged_checkout_and_a_missing_revision(repository, cli, monkeypatch):
    commit({"b.py": stating("1.0")})
    result = measure("b.py", against="HEAD", **QUICK)
    assert result.verdict == "pass"
    assert result.changes[0].notes == ("Both sides loaded the same code from the repository: b.py.",)
    for revision in ("main~9", "--help"):
        assert "has no revision" in cli("compare", "--measure", "b.py:f", f"--against={revision}", code=1).stderr
    shutil.rmtree(".git")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(repository.parent))
    assert "in a git repository" in cli("compare", "--measure", "b.py:f", "--against", "HEAD", code=1).stderr


def test_the_mean_is_of_every_call():
    schedule = Machine(0).schedule(1, POINTS[:1], budget=1)
    schedule.executor.executors[1].visit = lambda point, timeout: Visit(times=[1, 1, 4])
    sample(schedule)
    assert (schedule.entries(1)[0].time, schedule.entries(1)[0].mean) == (1, 2)


@pytest.mark.parametrize(("first_call", "is_cached"), [(0.1, True), (0.002, False)])
def test_code_that_is_far_faster_from_its_first_call_on_is_not_taken_for_a_cache(first_call, is_cached):
    def side(first, later):
        found = PointSamples()
        found.add(Visit(times=[later], first_call=first), 0, 0)
        return JobSamples(by_point={Point(10): found})

    assert ("doubt" in caveats_about_samples(side(0.1, 0.1), side(first_call, 1e-4))) == is_cached
