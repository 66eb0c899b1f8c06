"""From a slowdown to its commit: bisecting, filling a history, and the gate in other programs' hands."""

import json
import math
import os
import re
import shutil
import signal
import subprocess
import sys
import textwrap
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import perfmodels
from perfmodels.calibration import measure
from perfmodels.calibration.paired import trees
from perfmodels.calibration.paired.bisecting import search
from perfmodels.comparison.regression.change import Estimate
from repositories import commit, contents, git, stating, write
from support import ROOT, need, save, series

QUICK = "--sizes", "10,100", "--budget", "0.05"


def searched(times, noise=0.005, seed=0):
    """`times` has each commit's, or None if it does not build."""
    random = np.random.default_rng(seed)

    def compare(old, new, threshold):
        if times[int(new)] is None:
            return None
        log = math.log(times[int(new)] / times[int(old)]) + random.normal(0, noise)
        change, low, high = (math.expm1(log + errors * noise) for errors in (0, -2.5, 2.5))
        verdict = "regression" if low > threshold else "pass" if high < threshold else "undecided"
        return SimpleNamespace(overall=Estimate(change=change, low=low, high=high), verdict=verdict)

    return search(list(map(str, range(len(times)))), compare, 0.05, "k")


@pytest.mark.parametrize("guilty", [1, 2, 31, 63, 64])
def test_a_step_is_found(guilty):
    found = searched([1] * guilty + [1.2] * (65 - guilty))
    assert (found.outcome, found.commit, found.change) == ("found", str(guilty), pytest.approx(0.2, abs=0.03))
    assert len(found.tested) <= 7


def test_noise_never_makes_a_wrong_commit_certain():
    named = [searched([1] * 20 + [1.2] * 45, noise=0.04, seed=seed).commit for seed in range(200)]
    assert set(named) == {"20", None}


def test_no_commit_is_named_where_none_is_guilty_alone():
    assert searched(1.01 ** np.arange(30)).outcome == "spread"
    assert searched([1] * 9 + [1.1] * 9 + [1.21] * 9).outcome == "spread"
    hidden = searched([1, 1, 1, None, None, 1.2, 1.2])
    assert (hidden.outcome, hidden.commit, hidden.candidates) == ("among-skipped", None, ("3", "4", "5"))


def history(*costs):
    return [commit({"b.py": stating(f"{cost} * n") + f"# {number}"}) for number, cost in enumerate(costs)]


def test_bisect_skips_what_is_broken_and_leaves_the_work_tree(repository, cli):
    line = history(1, 1, "(", 1, 2)
    write({"b.py": "not saved yet"})
    before = contents(repository)
    found = json.loads(cli("bisect", "b.py:f", f"{line[0]}..main", *QUICK, "--format", "json").stdout)
    assert (found["commit"], found["change"]) == (line[4], pytest.approx(1))
    assert list(found["skipped"]) == [line[2]]
    assert json.loads(cli("bisect", "b.py:f", "main~4..main~1", *QUICK, "--format", "json").stdout)["outcome"] == "none"
    assert contents(repository) == before


def test_an_interrupted_bisect_leaves_nothing(repository, tmp_path):
    history(1, 2)
    before, temporary = contents(repository), tmp_path / "temporary"
    temporary.mkdir()
    os.mkfifo(tmp_path / "building")
    words = "bisect", "b.py:f", "main~..main", "--build", f"sh -c 'echo > {tmp_path}/building; exec sleep 60'"
    environment = {**os.environ, "TMPDIR": str(temporary)}
    with subprocess.Popen([sys.executable, "-m", "perfmodels", *words], env=environment) as process:
        (tmp_path / "building").read_text()
        process.send_signal(signal.SIGTERM)
    assert (process.returncode, contents(repository), list(temporary.iterdir())) == (130, before, [])


def test_bad_ranges(repository, cli, tmp_path, monkeypatch):
    history(1, 1, 1)
    for commits, words in (("absent..main", "absent"), ("main..main~2", "older one first"), ("main", "..")):
        assert words in cli("bisect", "b.py:f", commits, code=(1, 2)).stderr
    git("clone", "--depth", "1", repository.as_uri(), str(tmp_path / "shallow"))
    monkeypatch.chdir(tmp_path / "shallow")
    assert "shallow" in cli("compare", "--measure", "b.py:f", "--against", "HEAD^1", code=(1, 2)).stderr


def test_commits_fill_a_history(repository, cli):
    line = history(1, 1, 1, 1.5, 1.5, 1.5)
    cli("calibrate", "b.py:f", *QUICK)
    cli("calibrate", "b.py:f", "--commits", f"{line[0]}..main", *QUICK)
    (trend,) = json.loads(cli("trend", "--format", "json").stdout)
    assert [point["commit"] for point in trend["points"]] == [*line, line[-1]]
    assert [(one["commit"], one["change"]) for one in trend["changes"]] == [(line[3], pytest.approx(0.5))]


def test_a_program_is_built_on_each_side_and_its_setup_is_run(repository, cli):
    commit({"source": "echo took $(($(cat input) * 2)) ms"})
    write({"source": "echo took $(($(cat input) * 3)) ms"})
    program = "--command", "sh solver", "--setup", "echo {size} > input", "--time-from", r"took (\S+) ms"
    flags = "--build", "cp source solver", "--against", "HEAD", *QUICK, "--format", "json"
    (change,) = json.loads(cli("compare", "--measure", *program, *flags).stdout)["changes"]
    assert (change["sizes"][1]["old"], change["sizes"][1]["new"]) == pytest.approx((0.2, 0.3))
    assert not Path("solver").exists()


def test_a_renamed_kernel_is_no_pass_when_strict(repository, cli):
    commit({"b.py": stating("n") + "\n@kernel(timer='self')\ndef g(n):\n    return n"})
    write({"b.py": stating("n") + "\n@kernel(timer='self')\ndef h(n):\n    return 3 * n"})
    flags = "compare", "--measure", "b.py", "--against", "HEAD", "--fail-above", "5%", *QUICK
    cli(*flags)
    cli(*flags, "--strict", "--undecided-exit", "125", code=125)


def test_a_cache_that_hides_slower_work_is_no_pass():
    slow = "import functools, time\n{}\ndef f(n):\n    time.sleep({})"
    write({"old.py": slow.format("", 0.002), "new.py": slow.format("@functools.cache", 0.1)})
    result = measure("old.py:f", "new.py:f", sizes="10,100", budget=0.1, fail_above=0.05)
    assert (result.verdict, result.changes[0].doubt.kind) == ("undecided", "new-side-caches")


def test_libraries_are_seen_without_proc(tmp_path, monkeypatch):
    import ctypes

    need(shutil.which("gcc"), "gcc")
    subprocess.run(["gcc", "-shared", "-xc", "/dev/null", "-o", "cost.so"], check=True)
    library = ctypes.CDLL(str(tmp_path / "cost.so"))
    monkeypatch.setattr(trees, "Path", lambda path: Path(str(path).replace("/proc/", "/absent/")))
    assert Path(library._name).name in trees.loaded_from(tmp_path)


@pytest.mark.parametrize(("changed", "code"), [({"README": "words"}, 0), ({"lib.py": "TIME = 0.02"}, 3)])
def test_the_ci_recipe_when_main_has_moved_on(repository, tmp_path, changed, code):
    recipe = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/guides/gate-in-ci.md").read_text(), re.DOTALL)[1]
    script = textwrap.dedent(recipe.partition("  run: |\n")[2])
    assert set(re.findall(r"\$\{?([A-Z_]+)", recipe)) == {"GITHUB_STEP_SUMMARY"}
    commit({"lib.py": "TIME = 0.002", "bench.py": stating("lib.TIME", "import lib")})
    git("switch", "-c", "request")
    commit(changed)
    git("switch", "--detach", "main")
    git("merge", "--no-ff", "request", "-m", "merge")
    merge = git("rev-parse", "HEAD").strip()
    git("switch", "main")
    commit({"lib.py": "TIME = 0.0001"})
    git("switch", "--detach", merge)
    hurried = script.replace("5%", "5% --sizes 10,100 --budget 0.05")
    environment = {**os.environ, "GITHUB_STEP_SUMMARY": str(tmp_path / "summary")}
    assert subprocess.run(["bash", "-eo", "pipefail", "-c", hurried], env=environment).returncode == code
    assert ("REGRESSION" if code else "PASS") in (tmp_path / "summary").read_text()


def test_a_file_of_plain_functions_is_taken_whole():
    write({"bench.py": "def solve(n): pass\ndef helper(a, b): pass"})
    assert [change.symbol for change in measure("bench.py", "bench.py", sizes="1,2", budget=0.05).changes] == ["solve"]


def test_bisect_finds_a_speed_up_inside_a_merge(repository, cli):
    (first,) = history(2)
    git("switch", "--create", "side")
    branch = [commit({"b.py": stating(f"{cost} * n"), "note": str(index)}) for index, cost in enumerate((2, 1, 1))]
    git("switch", "main")
    commit({"other": ""})
    git("merge", "--no-edit", "side")
    found = json.loads(cli("bisect", "b.py:f", f"{first}..main", "--faster", *QUICK, "--format", "json").stdout)
    assert (found["commit"], found["change"]) == (branch[1], pytest.approx(-0.5))


def test_a_history_that_is_filled_backwards_follows_the_ancestry(repository, cli):
    line = history(1, 1, 1, 3, 3, 3)
    for first, last in ((3, 5), (0, 2)):
        cli("calibrate", "b.py:f", "--commits", f"{line[first]}..{line[last]}", *QUICK)
    (trend,) = json.loads(cli("trend", "--format", "json").stdout)
    assert [(one["commit"], one["change"], one["confirmed"]) for one in trend["changes"]] == [
        (line[3], pytest.approx(2), True)
    ]
    assert trend["points"][0]["commit_title"] == "test"
    assert perfmodels.load("f")["cpu"].times.tolist() == [30, 300]


def test_each_commits_own_code_is_timed_where_a_copy_is_installed(repository, cli, tmp_path, monkeypatch):
    write({tmp_path / "site-packages/core.py": "cost = 1"})
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site-packages"), prepend=os.pathsep)
    files = {"b.py": stating("core.cost * n", "import core"), "packages/core/pyproject.toml": ""}
    line = [commit({**files, "packages/core/core.py": f"cost = {cost}"}) for cost in (1, 3)]
    cli("calibrate", "b.py:f", "--commits", f"{line[0]}..main", *QUICK)
    assert json.loads(cli("trend", "--format", "json").stdout)[0]["points"][1]["ratio"] == pytest.approx(3)


def test_a_steady_rise_is_no_step_and_a_step_that_a_machine_could_give_is_not_confirmed(cli):
    for number in range(12):
        save(series(time=lambda n, k=number: 1e-6 * n * 1.04**k), symbol="rising")
        save(series(time=lambda n, k=number: 1e-6 * n * (1.3 if k > 5 else 1)), symbol="stepped")
    assert "54% slower, gradually" in cli("trend", "rising").stdout
    (trend,) = json.loads(cli("trend", "stepped", "--format", "json").stdout)
    assert (trend["gradual"], [one["confirmed"] for one in trend["changes"]]) == (None, [False])
