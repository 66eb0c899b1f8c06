"""conda-forge's MPICH and Open MPI 5, which `make launchers` installs."""

import os
import subprocess
from pathlib import Path

import pytest

import perfmodels
from support import ROOT, need

KERNEL = "from perfmodels.calibration import kernel\n@kernel(timer='self')\ndef f(n): return n\n"
COMMAND = ["perfmodel-calibrate", "k.py", "--sizes", "1,2", "--budget", "0.1"]
NETWORK = ["perfmodel-calibrate", "mpi_pingpong", "--sizes", "8,64", "--budget", "0.2"]
SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_btl": "self,sm",
    "OMPI_MCA_pml": "ob1",
    "UCX_TLS": "self,sm",
    "FI_PROVIDER": "tcp",
}


def launch(launcher, *words, library=None):
    """Two ranks, whose mpi4py loads the MPI named `library`, or finds none."""
    mpiexec = ROOT / ".launchers" / launcher / "bin/mpiexec"
    need(mpiexec.exists(), f"conda-forge's {launcher}")
    Path("k.py").write_text(KERNEL)
    libmpi = ROOT / ".launchers" / (library or "none") / "lib/libmpi.so"
    environment = {**os.environ, **SETTINGS, "MPI4PY_LIBMPI": str(libmpi)}
    return subprocess.run([mpiexec, "-n", "2", *words], env=environment, capture_output=True, text=True, timeout=100)


@pytest.mark.long
@pytest.mark.parametrize("launcher", ["mpich", "openmpi"])
class TestEachLauncher:
    def test_nodes_are_calibrated_without_mpi4py(self, launcher):
        done = launch(launcher, *COMMAND)
        assert (done.returncode, done.stdout.count("on 1 node (2 ranks): 1 done")) == (0, 1), done.stderr

    def test_the_network_is_measured(self, launcher):
        done = launch(launcher, *NETWORK, library=launcher)
        assert done.returncode == 0, done.stderr
        assert perfmodels.load("mpi_pingpong").series[0].sizes.tolist() == [8, 64]

    def test_a_usage_error_is_told_once(self, launcher):
        assert launch(launcher, *COMMAND, "--nonsense").stderr.count("No such option") == 1


@pytest.mark.long
def test_an_mpi4py_of_another_mpi_is_named():
    done = launch("mpich", *NETWORK, library="openmpi")
    assert done.returncode != 0
    assert "mpi4py uses Open MPI v5" in done.stderr


@pytest.mark.long
def test_a_launcher_that_gives_only_the_rank():
    hidden = ["env", "-u", "OMPI_COMM_WORLD_RANK", "-u", "OMPI_COMM_WORLD_SIZE"]
    done = launch("openmpi", *hidden, *COMMAND, library="openmpi")
    assert (done.returncode, done.stdout.count("on 1 node (2 ranks): 1 done")) == (0, 1), done.stderr


def test_without_mpi_such_a_rank_does_not_measure_beside_the_first():
    Path("k.py").write_text(KERNEL)
    environment = {**os.environ, "PALS_RANKID": "1", "MPI4PY_LIBMPI": "none.so"}
    done = subprocess.run(COMMAND, env=environment, capture_output=True, text=True)
    assert (done.returncode, "only through MPI" in done.stderr) == (1, True)


@pytest.mark.parametrize(("rank", "told"), [("0", 1), ("3", 0)])
def test_under_srun_only_the_first_rank_tells_a_usage_error(rank, told, cli, monkeypatch):
    monkeypatch.setenv("SLURM_PROCID", rank)
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "4")
    assert cli("calibrate", "--nonsense", code=2).stderr.count("No such option") == told
