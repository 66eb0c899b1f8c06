"""The peak resident size of a program, without that of the process which starts it."""

import ctypes
import os
import subprocess
import time
from collections.abc import Mapping, Sequence
from typing import IO, NamedTuple

from perfmodels.calibration.devices.children import ChildrenPeak, descendants

_SET_CHILD_SUBREAPER = 36  # of Linux's prctl

# Linux starts a process's peak at its parent's size, so a small shell has to be the parent. The shell prints the new
# process's id and ends. That process waits for its input to close, by when it has become our child.
_STARTER = 'exec 3<&0; (read _ <&3; exec "$@" 3<&- >&2) & echo $!'


class Ran(NamedTuple):
    exit_code: int
    seconds: float
    peak: int
    """The most bytes that the program and its children held together."""


def run_for_peak(command: Sequence[str], environment: Mapping[str, str], output: IO[bytes]) -> Ran:
    together = ChildrenPeak(descendants())
    prctl = ctypes.CDLL(None).prctl
    prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        starter = ["/bin/sh", "-c", _STARTER, "sh", *command]
        pipe = subprocess.PIPE
        with subprocess.Popen(starter, stdin=pipe, stdout=pipe, stderr=output, env=environment) as shell:
            assert shell.stdout is not None
            program = int(shell.stdout.readline())
            shell.wait()
            start = time.perf_counter()
    finally:
        prctl(_SET_CHILD_SUBREAPER, 0, 0, 0, 0)
    with together.watching():
        _, status, usage = os.wait4(program, 0)
        seconds = time.perf_counter() - start
    # The system's own figure misses no short peak, but is only that of the largest process.
    return Ran(os.waitstatus_to_exitcode(status), seconds, max(1024 * usage.ru_maxrss, together.peak))
