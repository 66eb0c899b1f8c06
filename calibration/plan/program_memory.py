"""The peak resident size of a program, without that of the process which starts it."""

import ctypes
import os
import subprocess
from collections.abc import Mapping, Sequence
from typing import IO

_SET_CHILD_SUBREAPER = 36  # of Linux's prctl

# Linux starts a process's peak at its parent's size, so a small shell has to be the parent. The shell prints the new
# process's id and ends. That process waits for its input to close, by when it has become our child.
_STARTER = 'exec 3<&0; (read _ <&3; exec "$@" 3<&- >&2) & echo $!'


def run_for_peak(command: Sequence[str], environment: Mapping[str, str], output: IO[bytes]) -> tuple[int, int]:
    """Give the exit code, and the most bytes that the program or any one of its children held."""
    prctl = ctypes.CDLL(None).prctl
    prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        starter = ["/bin/sh", "-c", _STARTER, "sh", *command]
        pipe = subprocess.PIPE
        with subprocess.Popen(starter, stdin=pipe, stdout=pipe, stderr=output, env=environment) as shell:
            assert shell.stdout is not None
            program = int(shell.stdout.readline())
            shell.wait()
    finally:
        prctl(_SET_CHILD_SUBREAPER, 0, 0, 0, 0)
    _, status, usage = os.wait4(program, 0)
    return os.waitstatus_to_exitcode(status), 1024 * usage.ru_maxrss
