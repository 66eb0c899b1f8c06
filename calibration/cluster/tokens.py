"""Something that all ranks of a launch share and no other launch has, where the launcher's variables give none."""

import contextlib
import os
import socket

from perfmodels.calibration.network.world import start_mpi
from perfmodels.store.names import new_id

_PATIENCE = 10  # seconds


def shared_token() -> str:
    with contextlib.suppress(KeyError, ValueError, OSError):
        return _name_of_key_value_space(int(os.environ["PMI_FD"]))
    mpi = start_mpi()
    token: str = mpi.COMM_WORLD.bcast(new_id())
    mpi.Finalize()
    return token


def _name_of_key_value_space(descriptor: int) -> str:
    """Ask the launcher over PMI-1, the protocol of lines that MPICH, Intel MPI and Flux speak. It needs no MPI."""
    with socket.socket(fileno=os.dup(descriptor)) as launcher, launcher.makefile("rw", newline="\n") as lines:
        launcher.settimeout(_PATIENCE)

        def ask(request: str) -> dict[str, str]:
            print(request, file=lines, flush=True)
            return dict(word.partition("=")[::2] for word in lines.readline().split())

        ask("cmd=init pmi_version=1 pmi_subversion=1")
        name = ask("cmd=get_my_kvsname")["kvsname"]
        ask("cmd=finalize")
    return name
