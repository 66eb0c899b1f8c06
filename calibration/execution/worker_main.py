"""The worker process: `python -m perfmodels.calibration.execution.worker_main CONNECTION [LIFELINE]`.

Each request is a pair, and so is each reply: ("done", answer), ("failed", a `VisitFailed`), or before either any number
of ("working", None), which restart the timeout.

| request | with | answers |
|---|---|---|
| "start" | a `Job` | None, once a `LocalExecutor` for it has started |
| "visit" | a `Point` | that executor's `Visit` |
| "step" | a `Point` and a `StepKind` | the same |
| "call" | a function followed by its arguments | its result |
| "converse" | likewise | whatever the function passes to the `Reply` that it gets first, and so to each "turn" |

Nothing heavy is imported at the top: the guard must fork before NumPy starts any thread, and some workers only look at
a file.
"""

import atexit
import contextlib
import faulthandler
import os
import signal
import sys
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Literal

Request = Literal["start", "visit", "call", "step", "converse", "turn"]
Reply = Callable[[Any], Any]
"""Sends an answer, and gives what comes with the next request."""


def fork_guard(connection: int, lifeline: int) -> None:
    """Fork a process that ends this whole group when the command dies, even by SIGKILL and with the kernel stuck."""
    if os.fork() == 0:
        os.close(connection)
        os.read(lifeline, 1)  # returns only when the command's end of the pipe closes
        os.killpg(0, signal.SIGKILL)
    os.close(lifeline)


def receive(connection: Connection) -> Any:
    from perfmodels.calibration.execution.home_core import go_home

    try:
        message = connection.recv()
    except BrokenPipeError:  # as Windows tells a closed pipe
        raise EOFError from None
    go_home()
    return message


def serve(connection: Connection) -> None:
    """Answer requests until the connection closes."""
    executor: Any = None

    def reply_and_wait(answer: Any) -> Any:
        connection.send(("done", answer))
        try:
            return receive(connection)[1]
        except EOFError:
            os._exit(0)  # the function might take an exception for a test's, and go on

    def answer(request: Request, argument: Any) -> Any:
        nonlocal executor
        if request == "start":
            from perfmodels.calibration.execution.local import LocalExecutor

            executor = LocalExecutor(argument, heartbeat=lambda: connection.send(("working", None)))
            return executor.start()
        if request == "step":
            point, how = argument
            return executor.step(point, None, how)
        if request == "visit":
            return executor.visit(argument)
        function, *args = argument
        return function(reply_and_wait, *args) if request == "converse" else function(*args)

    while True:
        try:
            request, argument = receive(connection)
        except EOFError:
            return
        try:
            reply = "done", answer(request, argument)
        except BaseException as error:
            from perfmodels.calibration.execution.failures import failure_from

            reply = "failed", failure_from(error)
        connection.send(reply)


def main() -> None:
    descriptor, *lifeline = map(int, sys.argv[1:])
    del sys.argv[1:]  # a kernel's file may parse them
    faulthandler.enable()
    if sys.platform == "win32":
        from multiprocessing.connection import PipeConnection

        os.set_handle_inheritable(descriptor, False)
        serve(PipeConnection(descriptor))
    else:
        os.set_inheritable(descriptor, False)
        fork_guard(descriptor, *lifeline)
        faulthandler.register(signal.SIGUSR1, chain=True)  # sent to a worker that hangs
        with contextlib.suppress(OSError):
            Path("/proc/self/oom_score_adj").write_text("1000")  # when memory runs out, this process is the one to go
        serve(Connection(descriptor))
    # Leave without tearing down gigabytes of inputs object by object, or waiting for the kernel's threads.
    atexit._run_exitfuncs()
    os._exit(0)


if __name__ == "__main__":
    main()
