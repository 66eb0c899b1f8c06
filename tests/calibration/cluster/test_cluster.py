"""Every node at once, and resuming."""

import itertools
import json
from pathlib import Path

import pytest

import perfmodels
from perfmodels.calibration import calibrate, kernel
from perfmodels.calibration.cluster import launch
from perfmodels.calibration.cluster.assignments import Resources, assign
from perfmodels.calibration.devices import machine
from perfmodels.calibration.plan.options import Options
from perfmodels.calibration.plan.planning import make_plan
from perfmodels.calibration.plan.sources import GivenKernel
from perfmodels.calibration.sampling.runner import Runner
from perfmodels.store.folder import Store
from support import STANDIN, Clock, mpirun, save, series

# It states its time, and logs when and where it ran.
KERNEL = """
import os, time
from perfmodels.calibration import calibrate, kernel

@kernel(timer="self", devices=("cpu", "cuda"))
def f(n, arch):
    host = os.environ["PERFMODELS_HOST"]
    with open("calls", "a") as log:
        print(host, os.getppid(), arch, len(os.sched_getaffinity(0)), file=log)
    return n * (3 if host == "slow" else 1) / (host != "broken")
"""
COMMAND = "perfmodel-calibrate", "k.py", "--sizes", "1,2", "--budget", "0.1"


def nodes(*hosts, more=()):
    Path("k.py").write_text(KERNEL)
    parts = [["-n", 1, "env", f"PERFMODELS_HOST={host}", *COMMAND, *more, ":"] for host in hosts]
    return mpirun(*[word for part in parts for word in part][:-1])


def test_each_node_once_and_one_summary(store):
    done = nodes("a", "a", "b", "slow")
    assert (done.returncode, done.stdout.count("Calibrated f on 3 nodes (4 ranks): 3 done")) == (0, 1), done.stderr
    assert "1 stands apart: slow (3.00× slower)" in done.stdout
    assert len(list(store.rglob("*.json"))) == 3
    assert [path.name[:2] for path in store.iterdir()] == ["f-"]


def test_ranks_of_a_node_take_turns_and_each_gpu_is_measured_once(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(STANDIN))
    Path("k.py").write_text(KERNEL)
    ranks = [["-n", 1, "env", f"STANDIN_FIRST_GPU={first}", *COMMAND, "--format", "json", ":"] for first in (0, 1, 1)]
    done = mpirun(*[word for rank in ranks for word in rank][:-1])
    assert json.loads(done.stdout)["nodes"][0]["series"] == 3, done.stderr
    history = perfmodels.load("f")
    assert [(one.arch, len(one.runs)) for one in history.series] == [("cpu", 1), ("cuda0", 1), ("cuda1", 1)]
    assert history["cuda0"].device["uuid"] != history["cuda1"].device["uuid"]
    calls = [line.split() for line in Path("calls").read_text().splitlines()]
    turns = [key for key, _ in itertools.groupby(calls, key=lambda call: call[1:3])]
    assert [arch for _, arch in turns] == ["cpu", "cuda0", "cuda0"]  # each rank calls its own GPU cuda0


def test_bound_ranks_lend_their_cores_to_the_one_that_measures():
    if len(machine.allowed_cores()) < 2:
        pytest.skip("there is only one core")
    Path("k.py").write_text(KERNEL)
    first, second = (["-n", 1, "taskset", "-c", core, *COMMAND, "-q"] for core in machine.allowed_cores()[:2])
    assert mpirun(*first, ":", *second).returncode == 0
    assert {line.split()[3] for line in Path("calls").read_text().splitlines()} == {"2"}


def test_an_error_is_told_once():
    Path("k.py").write_text("raise ImportError('no such solver')")
    done = mpirun("-n", 3, *COMMAND)
    assert (done.returncode, done.stderr.count("could not be loaded")) == (1, 1)


def test_ranks_with_different_stores_do_not_hang(monkeypatch):
    monkeypatch.setenv("PERFMODELS_PATIENCE", "0.3")
    Path("k.py").write_text(KERNEL)
    done = mpirun("-n", 1, *COMMAND, ":", "-n", 1, *COMMAND, "--store", "local")
    assert (done.returncode, "file system" in done.stderr) == (1, True)


def test_one_host_name_for_two_nodes_is_refused():
    with pytest.raises(perfmodels.CalibrationError, match="n1, n2 would all be stored as the host 'ci'"):
        assign({0: Resources("ci", "n1", [0], []), 1: Resources("ci", "n2", [0], [])})


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ("SLURM_PROCID=0 SLURM_NTASKS=4", None),
        ("SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=4 SLURM_PTY_PORT=1", None),
        ("SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=4 PMI_RANK=1 PMI_SIZE=4 SLURM_JOB_ID=7 SLURM_STEP_ID=0", (1, 4, "7 0")),
        (
            "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=2 OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=8 PMIX_NAMESPACE=x",
            (5, 8, "x"),
        ),
        ("PMI_RANK=2 PMI_SIZE=3", (2, 3, "")),
    ],
)
def test_launchers(monkeypatch, variables, expected):
    for assignment in variables.split():
        monkeypatch.setenv(*assignment.split("="))
    assert launch.detect() == (expected and launch.Launch(*expected))


def test_slurm_may_grant_fewer_cores_than_it_binds(monkeypatch):
    monkeypatch.setattr(machine, "allowed_cores", lambda: list(range(64)))
    for name, value in {"CPUS_ON_NODE": 32, "CPUS_PER_TASK": 4, "NODEID": 3, "STEP_TASKS_PER_NODE": "2(x3),3"}.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    assert machine.core_limit() == 12


class Lab:
    """Two kernels on a fake clock, of which the first can be interrupted."""

    def __init__(self):
        self.clock, self.seen, self.stop_after = Clock(), [], None
        self.sources = [GivenKernel(kernel(self.function(name), symbol=name)) for name in "ab"]

    def function(self, name):
        def run(n):
            self.seen.append((name, n))
            self.clock.sleep(0.01 * n)
            if len(self.seen) == self.stop_after:
                raise KeyboardInterrupt

        return run

    def calibrate(self, sizes, resume=False):
        self.seen.clear()
        options, store = Options(archs=["cpu"], sizes=sizes, budget=5, resume=resume), Store(None, pytest.fail)
        plan = make_plan(self.sources, options)
        Runner(plan, options, store, "here", clock=self.clock).run()
        return sorted(set(self.seen))


def test_resume_measures_only_what_is_missing():
    lab = Lab()
    lab.calibrate([1, 2])
    assert lab.calibrate([1, 2], resume=True) == []
    assert lab.calibrate([1, 2, 3], resume=True) == [("a", 3), ("b", 3)]
    assert perfmodels.load("a")["cpu"].sizes.tolist() == [1, 2, 3]


def test_resume_completes_the_interrupted_revision_and_takes_no_older_one_for_done():
    lab = Lab()
    lab.calibrate([1, 2])
    lab.stop_after = 5
    with pytest.raises(KeyboardInterrupt):
        lab.calibrate([4, 5])
    lab.stop_after = None
    assert lab.calibrate([4, 5], resume=True) == [("a", 4), ("a", 5), ("b", 4), ("b", 5)]
    a, b = (perfmodels.load(name)["cpu"] for name in "ab")
    assert (a.sizes.tolist(), a.finished, len(a.runs), a.runs[0].revision) == ([4, 5], True, 2, b.runs[0].revision)
    assert lab.calibrate([4, 5], resume=True) == []


def test_resume_after_a_run_of_another_dtype_keeps_the_earlier_sizes():
    quick = {"arch": "cpu", "budget": 0.02, "workers": False}
    calibrate("axpy", sizes=[10, 20], **quick)
    calibrate("axpy", sizes=[10], dtype="float32", **quick)
    calibrate("axpy", sizes=[40], resume=True, **quick)
    assert sorted(series.sizes.tolist() for series in perfmodels.load("axpy").series) == [[10], [10, 20, 40]]


def test_list_reads_no_samples(cli, store):
    Lab().calibrate([1, 2])
    for path in store.rglob("*.json"):
        path.write_text(path.read_text().partition('"series": [')[0])
    result = cli("display", "--list", "--format", "json")
    assert ([one["architectures"] for one in json.loads(result.stdout)], result.stderr) == ([["cpu"]] * 2, "")


def test_resume_of_a_part_still_knows_what_the_whole_set_out_to_do():
    lab = Lab()
    lab.calibrate([1, 2])
    lab.stop_after = 5
    with pytest.raises(KeyboardInterrupt):
        lab.calibrate([1, 2])
    lab.stop_after, (a, b) = None, lab.sources
    lab.sources = [a]
    assert lab.calibrate([1], resume=True) == [("a", 1), ("a", 2)]
    lab.sources = [b]
    assert lab.calibrate([1, 2], resume=True) == [("b", 1), ("b", 2)]
    lab.sources = [a, b, GivenKernel(kernel(lab.function("c"), symbol="c"))]
    assert [lab.calibrate([1, 2], resume=True) for _ in range(2)] == [[("c", 1), ("c", 2)], []]


def test_a_failed_nodes_old_timings_blame_nobody_and_it_resumes_alone(cli, monkeypatch):
    save(series(time=lambda n: n / 2, sizes=[1, 2]), symbol="f", host="broken")
    done = nodes("a", "broken")
    assert (done.returncode, "1 done, 1 failed" in done.stdout, "apart" in done.stdout) == (1, True, False)
    Path("k.py").write_text(KERNEL.replace("broken", "mended"))
    monkeypatch.setenv("PERFMODELS_HOST", "broken")
    cli("calibrate", *COMMAND[1:], "--resume", "--arch", "cpu")
    assert perfmodels.load("f")["cpu"].times.tolist() == [1, 2]


def test_a_mistake_is_told_once():
    done = mpirun("-n", 3, "perfmodel-calibrate", "--sizes", "many")
    assert (done.returncode, done.stderr.count("is not a size")) == (2, 1)
