"""Whether mpirun or srun started this process, and starting mpirun."""

import ctypes
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from perfmodels.calibration.devices import machine
from perfmodels.calibration.sampling.interruption import ending_like_ctrl_c
from perfmodels.errors import CalibrationError

INSTALL = (
    "Install MPI, on Debian with 'apt install openmpi-bin libopenmpi-dev' or on a cluster by loading its module, and "
    "then \"pip install 'perfmodels[mpi]'\"."
)

_SET_PARENT_DEATH_SIGNAL = 1  # PR_SET_PDEATHSIG
_OUR_EXIT_CODES = (0, 2, 130)  # success, bad usage and Ctrl-C; any other of mpirun's is a failure


@dataclass(frozen=True)
class Launch:
    """This process's place among those that a launcher has started."""

    rank: int
    size: int
    token: str
    """The same in all ranks of one launch and in no other. It is empty where the launcher gives none, as MPICH's."""


class _Launcher(NamedTuple):
    """The environment variables that a launcher sets."""

    rank: str
    size: str
    token: tuple[str, ...] = ()

    def read(self) -> Launch | None:
        rank, size = os.environ.get(self.rank, ""), os.environ.get(self.size, "")
        if not (rank.isdecimal() and size.isdecimal()):
            return None
        token = " ".join(os.environ[name] for name in self.token if os.environ.get(name))
        return Launch(int(rank), int(size), token)


_OPEN_MPI = _Launcher(
    "OMPI_COMM_WORLD_RANK",
    "OMPI_COMM_WORLD_SIZE",
    ("PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "OMPI_MCA_orte_precondition_transports"),
)
_PMI = _Launcher("PMI_RANK", "PMI_SIZE", ("FLUX_JOB_ID", "PALS_APID"))
_SLURM = _Launcher("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", ("SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_SRUN_COMM_PORT"))
_RANK_ALONE = ("PMIX_RANK", "PALS_RANKID")  # launchers that set these may not say how many ranks there are


def detect() -> Launch | None:
    """None if no launcher has started this process.

    Raises:
        CalibrationError: This is one of several ranks, and only MPI, which is missing, could tell of how many.
    """
    if launch := stated():
        return launch
    rank = _rank_alone()
    if rank is None:
        return None
    from perfmodels.calibration.network.world import start_mpi

    try:
        return Launch(rank, start_mpi().COMM_WORLD.Get_size(), token="")
    except CalibrationError as error:
        if rank == 0:  # it may be the only one
            return None
        raise CalibrationError(f"This launcher tells its ranks of each other only through MPI. {error}") from None


def own_rank() -> int:
    """0 without a launcher. It does not start MPI."""
    launch = stated()
    return launch.rank if launch else _rank_alone() or 0


def _rank_alone() -> int | None:
    ranks = [int(rank) for name in _RANK_ALONE if (rank := os.environ.get(name, "")).isdecimal()]
    return ranks[0] if ranks and "SLURM_PTY_PORT" not in os.environ else None


def stated() -> Launch | None:
    """The launch, if the environment describes it in full."""
    # mpirun comes first, since inside a Slurm job its ranks inherit Slurm's variables too.
    launchers = [_OPEN_MPI, _PMI]
    if "SLURM_PTY_PORT" not in os.environ:  # srun --pty runs one shell, however many tasks it has
        launchers.append(_SLURM)
    found = [launch for launcher in launchers if (launch := launcher.read())]
    if not found:
        return None
    first = found[0]
    # With --mpi=pmi2, srun sets PMI's variables as well as its own, and only its own give a token.
    same = (launch for launch in found if (launch.rank, launch.size) == (first.rank, first.size))
    return next((launch for launch in same if launch.token), first)


def ranks_started() -> int:
    """The processes of this launch, which is 1 without a launcher."""
    launch = detect()
    return launch.size if launch else 1


def speaks_to_mpi() -> bool:
    """A plain srun does not, and Open MPI then aborts with advice on how to build it."""
    return any(name.startswith(("OMPI_COMM_", "PMI_", *_RANK_ALONE)) for name in os.environ)


def leave_the_launch() -> None:
    """So that a kernel that starts MPI in a worker is a program of its own, and does not wait for our other ranks."""
    for name in list(os.environ):
        if name.startswith(("OMPI_", "PMIX_", "PMI_", "PALS_RANKID")) and "ALLOW_RUN_AS_ROOT" not in name:
            del os.environ[name]


def _end_with_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGTERM)


def relaunch(ranks: int, arguments: Sequence[str]) -> int:
    """Run perfmodel-calibrate on so many ranks, and give its exit code."""
    if sys.platform == "win32":
        raise CalibrationError("--ranks does not work on Windows, so start the ranks with mpiexec yourself.")
    launcher = shutil.which("mpirun") or shutil.which("mpiexec")
    if launcher is None:
        raise CalibrationError(f"--ranks needs mpirun, which is not on the PATH. {INSTALL}")
    command = [launcher, "-n", str(ranks), sys.executable, "-P", "-m", "perfmodels", "calibrate", *arguments]
    environment = {**_open_mpi_settings(ranks), **os.environ}
    with (
        ending_like_ctrl_c(),
        subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, preexec_fn=_end_with_parent) as process,
    ):
        try:
            code = process.wait()
        except KeyboardInterrupt:
            process.terminate()
            raise
    return code if code in _OUR_EXIT_CODES else 1


def _open_mpi_settings(ranks: int) -> dict[str, str]:
    """As variables, since other launchers would refuse its flags."""
    settings = {"OMPI_MCA_orte_execute_quiet": "1"}
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        settings["OMPI_ALLOW_RUN_AS_ROOT"] = "1"
        settings["OMPI_ALLOW_RUN_AS_ROOT_CONFIRM"] = "1"
    if ranks > machine.default_threads() and "SLURM_JOB_ID" not in os.environ:
        settings["OMPI_MCA_rmaps_base_oversubscribe"] = "1"
        settings["PRTE_MCA_rmaps_default_mapping_policy"] = ":oversubscribe"
    return settings
