"""The network suites, on real ranks of Open MPI."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import perfmodels
from perfmodels.calibration.network.api import DEFAULT_SIZES as SIZES
from perfmodels.calibration.network.schedule import calls_for
from perfmodels.measurements.entries import Entries
from perfmodels.measurements.series import Series
from support import mpirun, need, sampled, save

QUICK = "--sizes", "8,100,64Ki", "--budget", "0.1"


def test_three_ranks_print_one_table_and_store_each_target(cli):
    done = mpirun("-n", 3, "perfmodel-calibrate", "mpi", *QUICK)
    assert (done.returncode, done.stdout.count("Trg. Rank")) == (0, 1), done.stderr
    assert "Python's share" in done.stdout
    Path("table.txt").write_text(done.stdout)
    for printed in perfmodels.import_files("table.txt", format="armci", dry_run=True).histories:
        stored = perfmodels.load(printed.symbol)
        assert stored.architectures == printed.architectures == ["rank0-rank1", "rank0-rank2"]
        for arch in stored:
            assert stored[arch].sizes.tolist() == [8, 100, 65536]
            assert stored[arch].times == pytest.approx(printed[arch].times, abs=1e-9)
            assert stored[arch].device["same_node"] is True
    assert [perfmodels.load(f"mpi_{name}").architectures for name in ("pingpong", "bcast", "allreduce")] == [
        ["rank0-rank1", "rank0-rank2"],
        ["ranks:3"],
        ["ranks:3"],
    ]


def test_a_run_has_its_commit_and_counters():
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "First"], check=True)
    assert mpirun("-n", 2, "perfmodel-calibrate", "rma_get", *QUICK).returncode == 0
    (run,) = perfmodels.load("rma_get").runs
    assert run.commit == subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    assert run.counters["peak memory"]["maximum"] > 1


def test_ranks_starts_a_launcher_and_resume_skips_what_is_there():
    need(shutil.which("mpirun"), "mpirun")

    def calibrate(*args):
        command = ["perfmodel-calibrate", *args, "--ranks", "2", "--budget", "0.1", "--format", "json"]
        return json.loads(subprocess.run(command, check=True, capture_output=True, timeout=200).stdout)

    assert [entry["size"] for entry in calibrate("rma_put")["architectures"][0]["entries"]] == SIZES
    assert (SIZES[0], SIZES[-1], len(SIZES)) == (8, 2 * 2**20, 19)
    assert [document["symbol"] for document in calibrate("rma", "--resume")] == ["rma_get", "rma_acc"]


def test_one_rank_and_a_missing_mpi_are_errors(cli, monkeypatch, store):
    done = mpirun("-n", 1, "perfmodel-calibrate", "rma")
    assert (done.returncode, "only one rank" in done.stderr, done.stdout) == (1, True, "")
    monkeypatch.setitem(sys.modules, "mpi4py", None)
    assert "pip install 'perfmodels[mpi]'" in cli("calibrate", "rma", code=1).stderr
    monkeypatch.setenv("PATH", "")
    assert "apt install openmpi-bin" in cli("calibrate", "rma", "--ranks", 2, code=1).stderr
    for more in (["gemm"], ["--arch", "cpu"], ["--sizes", "2Gi"]):
        cli("calibrate", "rma", *more, code=2)
    assert not store.exists()


FAULTY = """
import os, time
from perfmodels.calibration.network import transfers
from perfmodels.cli.calibrate import calibrate
if os.environ["OMPI_COMM_WORLD_RANK"] == "1":
    {}
calibrate()
"""


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("transfers.TransferBuffers.mpi_pingpong = lambda *_: 1 / 0", "rank 1 on here: ZeroDivisionError"),
        ("transfers.TransferBuffers.mpi_pingpong = lambda *_: time.sleep(1000)", "for another, which may have died"),
        ("right = transfers.pattern; transfers.pattern = lambda n, _: right(n, 7)", "delivered wrong data"),
    ],
    ids=["raises", "hangs", "corrupts"],
)
def test_a_fault_in_one_rank_ends_them_all(fault, words, store):
    Path("faulty.py").write_text(FAULTY.format(fault))
    symbol, timeout = "rma_get" if "wrong" in words else "mpi_pingpong", 1 if "died" in words else 60
    done = mpirun("-n", 2, sys.executable, "faulty.py", symbol, *QUICK, "--timeout", timeout)
    assert (done.returncode, words in done.stderr) == (1, True), done.stderr
    assert list(store.rglob("*.json")) == []


def test_small_sizes_get_more_repetitions():
    assert [calls_for(size, 1e-6 + size / 1e10) for size in (8, 4096, 2**16, 2**21)] == [512, 128, 64, 18]
    assert calls_for(2**21, 1.0) == 1


def test_display_explains_a_link(cli):
    def time(size):
        return (1e-6 if size <= 4096 else 4e-6) + size / 1e10

    entries = Entries.of(sampled([time(n) * 0.999, time(n), time(n) * 1.001], size=n, moved_bytes=n) for n in SIZES)
    save(Series(arch="rank0-rank1", size_unit="bytes", entries=entries), symbol="rma_get")
    transfer = json.loads(cli("display", "rma_get", "--format", "json").stdout)["architectures"][0]["transfer"]
    assert transfer == pytest.approx({"latency": 1e-6, "bandwidth": 1e10, "half_size": 40_000}, rel=0.04)
    assert "Protocol switch, or a cache's edge: between 4 KiB and 8 KiB" in cli("display", "rma_get").stdout
