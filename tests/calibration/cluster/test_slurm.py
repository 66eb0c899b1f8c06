"""On the real two-node Slurm that `make test-slurm` starts."""

import json
import subprocess
from pathlib import Path

import pytest

import perfmodels
from support import ROOT

pytestmark = pytest.mark.slurm


def run(*command):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=200)


def test_the_example_calibrates_both_nodes_and_the_network_between_them(cli):
    done = run(
        "sbatch", "--wait", "-o", "job.out", ROOT / "examples/calibrate.sbatch", "--budget", "0.3", "--sizes", "8..128"
    )
    output = Path("job.out").read_text()
    assert done.returncode == 0, output
    assert output.count("Calibrated gemm, fft on 2 nodes (2 ranks): 2 done") == output.count("Trg. Rank") == 1
    listed = json.loads(cli("display", "--list", "--format", "json").stdout)
    assert [(one["symbol"], one["host"]) for one in listed if one["symbol"] in ("gemm", "fft")] == [
        (symbol, host) for symbol in ("fft", "gemm") for host in ("n1", "n2")
    ]
    assert sum(one["symbol"].startswith(("rma_", "mpi_")) for one in listed) == 6
    link = perfmodels.load("rma_put")["rank0-rank1"]
    assert (link.device["same_node"], link.device["peer"], len(link.entries)) == (False, "n2", 5)


@pytest.fixture(autouse=True)
def own_names(monkeypatch):
    monkeypatch.delenv("PERFMODELS_HOST")


def test_a_node_dies_and_resume_measures_only_that(monkeypatch, store):
    monkeypatch.setenv("PERFMODELS_PATIENCE", "3")
    Path("k.py").write_text(
        "import os\ndef f(n):\n"
        "    if os.environ['SLURMD_NODENAME'] == 'n2' and not os.path.exists('mended'):\n"
        "        os.kill(os.getppid(), 9)\n"
    )
    command = "srun", "-N", 2, "-n", 4, "perfmodel-calibrate", "k.py:f", "--sizes", "1,2", "--budget", "0.2", "-q"
    died = run(*command)
    assert (died.returncode != 0, "n2 did not finish" in died.stderr) == (True, True)
    (before,) = store.rglob("0*.json")
    Path("mended").touch()
    assert run(*command, "--resume").returncode == 0
    assert [len(perfmodels.load("f", host=host).runs) for host in ("n1", "n2")] == [1, 1]
    assert before.exists()


def test_threads_stay_within_what_the_job_was_given():
    refused = run("srun", "-n", 1, "-c", 1, "perfmodel-calibrate", "gemm", "--arch", "cpu:2")
    assert (refused.returncode, "may use 1 core" in refused.stderr) == (1, True)


def test_ranks_that_mpi_cannot_join_are_an_error():
    done = run("srun", "-N", 2, "--mpi=none", "perfmodel-calibrate", "rma")
    assert (done.returncode != 0, "--mpi=pmix" in done.stderr, done.stdout) == (True, True, "")
