"""Measuring in fresh processes, which may crash or hang without taking the calibration with them."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from perfmodels.calibration.definition import Point
from perfmodels.calibration.devices.machine import environment_with
from perfmodels.calibration.plan.job import Job, Visit, VisitFailed
from perfmodels.common.units import format_time

_OUTPUT_KEPT = 4000  # bytes of a failed worker's output that are shown
STARTING_TIMEOUT = 120.0  # large libraries on a network file system take this long to import

T = TypeVar("T")


class Worker:
    """One process that answers requests; see `perfmodels.calibration.bench.worker_main`."""

    def __init__(self, threads: int = 1) -> None:
        # Kept, not shown: a kernel's prints are no results, and a terminal's speed must not enter its time.
        self._output = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        ours, theirs = socket.socketpair()
        lifeline, self._lifeline = os.pipe()
        with theirs:
            passed = (theirs.fileno(), lifeline)
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "perfmodels.calibration.bench.worker_main", *map(str, passed)],
                stdin=subprocess.DEVNULL,
                stdout=self._output,
                stderr=self._output,
                env=environment_with(threads),
                pass_fds=passed,
                start_new_session=True,  # a group of its own, to be ended with all that it started
            )
        os.close(lifeline)
        self._connection = Connection(ours.detach())
        self.alive = self._idle = True

    def ask(self, request: str, argument: Any, timeout: float | None) -> Any:
        """Send a request and give its answer. `timeout` is for each step that the worker reports."""
        self._output.truncate(0)
        self._idle = False
        try:
            self._connection.send((request, argument))
            while self._wait(timeout):
                kind, answer = self._connection.recv()
                self._idle = kind != "working"
                if kind == "done":
                    return answer
                if kind == "failed":
                    raise answer
        except (EOFError, OSError):
            raise self._death() from None
        raise self._hang(timeout or 0.0)

    def _wait(self, timeout: float | None) -> bool:
        # A child of the kernel may keep the connection open after the worker has died.
        waited = 0.0
        while timeout is None or waited < timeout:
            step = 0.25 if timeout is None else min(0.25, timeout - waited)
            if self._connection.poll(step):
                return True
            if self._process.poll() is not None:
                raise EOFError
            waited += step
        return False

    def _hang(self, timeout: float) -> VisitFailed:
        self._process.send_signal(signal.SIGUSR1)  # makes it print where it is, and end
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        details = self._last_output()
        self.close()
        return VisitFailed(f"no answer in {format_time(timeout)} (if it is only slow, raise --timeout)", details, True)

    def _death(self) -> VisitFailed:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(5)
        details, code = self._last_output(), self._process.returncode
        self.close()
        if code == -signal.SIGKILL:
            return VisitFailed(
                "the process was killed (SIGKILL), most likely for running out of memory", details, crashed=True
            )
        if code is not None and code < 0:
            return VisitFailed(
                f"the process crashed: {signal.strsignal(-code)} ({_signal_name(-code)})", details, crashed=True
            )
        return VisitFailed(f"the process ended with exit code {code}", details, crashed=True)

    def _last_output(self) -> str:
        self._output.seek(max(self._output.seek(0, os.SEEK_END) - _OUTPUT_KEPT, 0))
        lines = self._output.read().decode(errors="replace").splitlines()
        ours = (os.path.dirname(os.path.dirname(__file__)) + os.sep, '"<frozen ', "Extension modules:")  # noqa: PTH120
        return "\n".join(line for line in lines if line.strip() and not any(mark in line for mark in ours))

    def close(self) -> None:
        if not self.alive:
            return
        self.alive = False
        try:
            self._connection.close()
            if self._idle:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self._process.wait(2)  # for the kernel's own exit handlers
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
            os.close(self._lifeline)
            self._output.close()


def _signal_name(number: int) -> str:
    return next((known.name for known in signal.Signals if known == number), f"signal {number}")


def call_in_worker(function: Callable[..., T], *args: Any, timeout: float) -> T:
    with contextlib.closing(Worker()) as worker:
        result: T = worker.ask("call", (function, *args), timeout)
    return result


class WorkerBench:
    """Runs a job in one worker at a time, and replaces one that dies."""

    renewable = True

    def __init__(self, job: Job) -> None:
        self.job = job
        self.process = -1
        self._worker: Worker | None = None

    def start(self) -> None:
        self.close()
        self.process += 1
        threads = [value for point in self.job.points or () for name, value in point.params if name == "threads"]
        self._worker = Worker(int(max(threads, default=self.job.place.threads)))
        self._worker.ask("start", self.job, STARTING_TIMEOUT)

    def visit(self, point: Point, timeout: float | None) -> Visit:
        if self._worker is None or not self._worker.alive:
            self.start()
        assert self._worker is not None
        try:
            visit: Visit = self._worker.ask("visit", point, timeout)
        except VisitFailed:
            if self.job.place.gpu is not None:
                self.close()  # after an illegal access CUDA stays broken until the process ends
            raise
        return visit

    def call(self, function: Callable[..., T], *args: Any) -> T | None:
        """Run a function in the current worker, if it is alive."""
        if self._worker is None or not self._worker.alive:
            return None
        result: T = self._worker.ask("call", (function, *args), STARTING_TIMEOUT)
        return result

    def close(self) -> None:
        if self._worker is not None:
            self._worker.close()
