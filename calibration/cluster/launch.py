"""Whether mpirun or srun started this process, and starting mpirun."""

import ctypes
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass

from perfmodels.calibration.devices import machine
from perfmodels.errors import CalibrationError

INSTALL = (
    "Install MPI, on Debian with 'apt install openmpi-bin libopenmpi-dev' or on a cluster by loading its module, and "
    "then \"pip install 'perfmodels[mpi]'\"."
)

_SET_PARENT_DEATH_SIGNAL = 1

# The rank, the number of ranks, and what is the same in all ranks of one launch and in no other.
# mpirun comes first, since inside a Slurm job its ranks inherit Slurm's variables too.
_LAUNCHERS = (
    (
        "OMPI_COMM_WORLD_RANK",
        "OMPI_COMM_WORLD_SIZE",
        ("PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "OMPI_MCA_orte_precondition_transports"),
    ),
    ("PMI_RANK", "PMI_SIZE", ()),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", ("SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_SRUN_COMM_PORT")),
)


@dataclass(frozen=True)
class Launch:
    rank: int
    size: int
    token: str
    """Empty where the launcher gives none, as MPICH's."""


def detect() -> Launch | None:
    found = []
    for rank, size, marks in _LAUNCHERS[: -1 if "SLURM_PTY_PORT" in os.environ else None]:  # --pty runs one shell
        if os.environ.get(rank, "").isdecimal() and os.environ.get(size, "").isdecimal():
            token = " ".join(filter(None, map(os.environ.get, marks)))
            found.append(Launch(int(os.environ[rank]), int(os.environ[size]), token))
    # With --mpi=pmi2, srun sets PMI's variables as well as its own.
    agreeing = [one for one in found if (one.rank, one.size) == (found[0].rank, found[0].size)]
    return min(agreeing, key=lambda one: not one.token, default=None)


def speaks_to_mpi() -> bool:
    """A plain srun does not, and Open MPI then aborts with advice on how to build it."""
    return any(name.startswith(("OMPI_COMM_", "PMIX_RANK", "PMI_")) for name in os.environ)


def leave_the_launch() -> None:
    """So that a kernel that starts MPI in a worker is a program of its own, and does not wait for our other ranks."""
    for name in list(os.environ):
        if name.startswith(("OMPI_", "PMIX_", "PMI_")) and "ALLOW_RUN_AS_ROOT" not in name:
            del os.environ[name]


def _end_with_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGTERM)


def relaunch(ranks: int, arguments: Sequence[str]) -> int:
    """Run perfmodel-calibrate on so many ranks, and give its exit code."""
    launcher = shutil.which("mpirun") or shutil.which("mpiexec")
    if launcher is None:
        raise CalibrationError(f"--ranks needs mpirun, which is not on the PATH. {INSTALL}")
    # Open MPI's settings, as variables since other launchers would refuse its flags.
    settings = {"OMPI_MCA_orte_execute_quiet": "1"}
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        settings |= {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    if ranks > machine.default_threads() and "SLURM_JOB_ID" not in os.environ:
        settings |= {
            "OMPI_MCA_rmaps_base_oversubscribe": "1",
            "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
        }
    command = [launcher, "-n", str(ranks), sys.executable, "-P", "-m", "perfmodels", "calibrate", *arguments]
    with subprocess.Popen(
        command, env={**settings, **os.environ}, stdin=subprocess.DEVNULL, preexec_fn=_end_with_parent
    ) as process:
        try:
            code = process.wait()
        except KeyboardInterrupt:
            process.terminate()
            raise
    return code if code in (0, 2, 130) else 1
