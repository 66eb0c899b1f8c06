"""Measuring in fresh processes, which may crash or hang without taking the calibration with them."""

import contextlib
import dataclasses
import math
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from perfmodels.calibration.definition import Point
from perfmodels.calibration.devices.machine import environment_with
from perfmodels.calibration.devices.registry import kind_of
from perfmodels.calibration.execution import worker_main
from perfmodels.calibration.execution.failures import cause_of_death
from perfmodels.calibration.execution.processes import WorkerProcess
from perfmodels.calibration.plan.job import Job, NeedsNewProcess, StepKind, Visit, VisitFailed
from perfmodels.common.units import format_time

STARTING_TIMEOUT = 120.0  # seconds; large libraries on a network file system take this long to import

_LARGE = 16 << 20  # bytes
_OUTPUT_KEPT = 4000  # bytes of a failed worker's output that are shown
_POLL = 0.25  # seconds between looks at whether the worker is still alive

# Seconds that a worker is given before it is killed.
_TO_PRINT_ITS_STACK = 1
_TO_DIE = 5
_TO_RUN_EXIT_HANDLERS = 2

# Lines of a worker's output that have any of these are about the harness, and not about the kernel.
_HARNESS_MARKS = (f"{Path(__file__).parents[1]}{os.sep}", '"<frozen ', "Extension modules:")

T = TypeVar("T")


class Worker:
    """One process that answers requests. `worker_main` is its other end, and describes the messages."""

    def __init__(self, threads: int = 1, environment: Mapping[str, str] | None = None) -> None:
        # Kept, not shown: a kernel's prints are no results, and a terminal's speed must not enter its time.
        self._output = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        self._child = WorkerProcess({**environment_with(threads), **(environment or {})}, self._output)
        self._process, self._connection = self._child.popen, self._child.connection
        self.alive = True
        self.idle = True

    def ask(self, request: worker_main.Request, argument: Any, timeout: float | None) -> Any:
        """Send a request and give its answer. `timeout` is the most seconds between two messages from the worker.

        Raises:
            VisitFailed: The request failed. If the worker died or hung, it is also closed.
        """
        self._output.truncate(self._output.seek(0))
        self.idle = False
        try:
            self._connection.send((request, argument))
            while self._message_arrives(timeout):
                status, answer = self._connection.recv()
                self.idle = status != "working"
                if status == "done":
                    return answer
                if status == "failed":
                    raise answer
        except (EOFError, OSError):
            raise self._close_after_death() from None
        raise self._close_after_hang(timeout or 0.0)

    def _message_arrives(self, timeout: float | None) -> bool:
        """Wait for a message, and raise `EOFError` if the worker dies first."""
        left = math.inf if timeout is None else timeout
        while left > 0:
            if self._connection.poll(min(_POLL, left)):
                return True
            # The connection alone would not tell: a child of the kernel may keep it open.
            if self._process.poll() is not None:
                raise EOFError
            left -= _POLL
        return False

    def _close_after_hang(self, timeout: float) -> VisitFailed:
        if self._child.ask_for_stack():
            self._wait_for_exit(_TO_PRINT_ITS_STACK)
        details = self._last_output()
        self.close()
        reason = f"no answer in {format_time(timeout)} (if it is only slow, raise --timeout)"
        return VisitFailed(reason, details, timed_out=True)

    def _close_after_death(self) -> VisitFailed:
        self._wait_for_exit(_TO_DIE)
        reason, details = cause_of_death(self._process.returncode), self._last_output()
        self.close()
        return VisitFailed(reason, details, crashed=True)

    def _wait_for_exit(self, seconds: float) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)

    def _last_output(self) -> str:
        length = self._output.seek(0, os.SEEK_END)
        self._output.seek(max(length - _OUTPUT_KEPT, 0))
        lines = self._output.read().decode(errors="replace").splitlines()
        return "\n".join(line for line in lines if line.strip() and not any(mark in line for mark in _HARNESS_MARKS))

    def close(self) -> None:
        """End the worker and every process that it started."""
        if not self.alive:
            return
        self.alive = False
        try:
            self._connection.close()
            if self.idle:
                self._wait_for_exit(_TO_RUN_EXIT_HANDLERS)
        finally:
            self._child.kill()
            self._output.close()


def call_in_worker(function: Callable[..., T], *args: Any, timeout: float) -> T:
    """Give `function(*args)`, computed in a fresh process. The function, arguments and result must pickle."""
    with contextlib.closing(Worker()) as worker:
        result: T = worker.ask("call", (function, *args), timeout)
    return result


class WorkerExecutor:
    """An `Executor` that runs its job in one worker at a time, and replaces a worker that dies."""

    renewable = True

    def __init__(self, job: Job) -> None:
        self.job = job
        self.process = -1
        self._worker: Worker | None = None

    def start(self) -> None:
        self.close()
        self.process += 1
        # A library sizes its thread pool as it loads, so the worker starts with the most that any point asks for.
        threads = [point.threads for point in self.job.points or () if point.threads]
        target = self.job.target
        environment, as_it_sees_it = kind_of(target).confined(target)
        self._worker = Worker(max(threads, default=target.threads), environment)
        try:
            self._worker.ask("start", dataclasses.replace(self.job, target=as_it_sees_it), STARTING_TIMEOUT)
        except VisitFailed:
            self.close()  # or the next visit would go to a worker that has no device
            raise

    def visit(self, point: Point, timeout: float | None) -> Visit:
        return self._ask_at("visit", point, timeout)

    def step(self, point: Point, timeout: float | None, how: StepKind) -> Visit:
        visit = self._ask_at("step", (point, how), timeout)
        reading = visit.memory
        if self.job.with_memory == "all" and isinstance(reading, NeedsNewProcess):
            self.close()
            return self.step(point, timeout, how)
        if self.job.with_memory == "all" and isinstance(reading, Visit) and self._has_spoilt_the_process(reading):
            self.close()
        return visit

    def _has_spoilt_the_process(self, reading: Visit) -> bool:
        """Once an allocator has freed large blocks it serves later ones differently, which can add a tenth."""
        return self.job.target.is_cpu and not self.job.traits.is_program and (reading.amount or 0) > _LARGE

    def _ask_at(self, request: worker_main.Request, argument: Any, timeout: float | None) -> Visit:
        restart = 0.0
        if self._worker is None or not self._worker.alive:
            began = time.perf_counter()
            self.start()
            restart = time.perf_counter() - began
        assert self._worker is not None
        try:
            visit: Visit = self._worker.ask(request, argument, timeout)
        except NeedsNewProcess:
            self.close()
            return self._ask_at(request, argument, timeout)
        except VisitFailed as failure:
            if failure.crashed:
                self.close()
            raise
        return dataclasses.replace(visit, overhead=visit.overhead + restart)

    def call(self, function: Callable[..., T], *args: Any) -> T | None:
        """Run a function in the current worker, if it is alive."""
        if self._worker is None or not self._worker.alive:
            return None
        result: T = self._worker.ask("call", (function, *args), STARTING_TIMEOUT)
        return result

    def close(self) -> None:
        if self._worker is not None:
            self._worker.close()
