"""Starting a worker so that it, and all that it starts, ends when we do. Each kind of system has its own way."""

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Mapping
from multiprocessing import Pipe
from typing import IO, Any

from perfmodels.calibration.execution import worker_main


class WorkerProcess:
    """A running `worker_main`, with a `connection` to it."""

    def __init__(self, environment: Mapping[str, str], output: IO[bytes]) -> None:
        self.connection, its_end = Pipe()
        command = [sys.executable, "-P", "-m", worker_main.__name__, str(its_end.fileno())]
        common = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output, "env": environment}
        with its_end:
            self.popen = self._start(command, its_end.fileno(), common)

    if sys.platform == "win32":

        def _start(self, command: list[str], connection: int, common: dict[str, Any]) -> subprocess.Popen[bytes]:
            from perfmodels.calibration.execution.windows_job import WindowsJob

            os.set_handle_inheritable(connection, True)
            startup = subprocess.STARTUPINFO(lpAttributeList={"handle_list": [connection]})
            # In a group of its own, so that Ctrl-C reaches only us.
            flags = subprocess.CREATE_NEW_PROCESS_GROUP
            popen = subprocess.Popen(command, startupinfo=startup, creationflags=flags, **common)
            self._job = WindowsJob(popen.pid)
            return popen

        def ask_for_stack(self) -> bool:
            return False

        def kill(self) -> None:
            self._job.close()
            self.popen.kill()
            self.popen.wait()

    else:

        def _start(self, command: list[str], connection: int, common: dict[str, Any]) -> subprocess.Popen[bytes]:
            # Nothing is written to the lifeline. It closes when this process dies, and that ends the worker.
            its_lifeline, self._lifeline = os.pipe()
            try:
                return subprocess.Popen(
                    [*command, str(its_lifeline)],
                    pass_fds=(connection, its_lifeline),
                    start_new_session=True,  # a group of its own, to be ended with all that it started
                    **common,
                )
            finally:
                os.close(its_lifeline)

        def ask_for_stack(self) -> bool:
            """Make it print where it is, and end. Tell whether this system can."""
            self.popen.send_signal(signal.SIGUSR1)
            return True

        def kill(self) -> None:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.popen.pid, signal.SIGKILL)
            self.popen.wait()
            os.close(self._lifeline)
