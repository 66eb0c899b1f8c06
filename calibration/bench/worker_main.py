"""The worker process: `python -m perfmodels.calibration.worker_main CONNECTION_FD LIFELINE_FD`."""

import atexit
import contextlib
import faulthandler
import os
import signal
import sys
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any


def leave_guard(connection: int, lifeline: int) -> None:
    """Fork a process that ends this whole group when the command dies, even by SIGKILL and with the kernel stuck."""
    if os.fork() == 0:
        os.close(connection)
        os.read(lifeline, 1)
        os.killpg(0, signal.SIGKILL)
    os.close(lifeline)


def serve(connection: Connection) -> None:
    # The bench, and with it NumPy, is imported only once needed: some workers just look at a file.
    bench: Any = None

    def answer(request: str, argument: Any) -> Any:
        nonlocal bench
        if request == "start":
            from perfmodels.calibration.bench.local import LocalBench

            bench = LocalBench(argument, heartbeat=lambda: connection.send(("working", None)))
            return bench.start()
        if request == "visit" and bench:
            return bench.visit(argument)
        function, *args = argument
        return function(*args)

    while True:
        try:
            request, argument = connection.recv()
        except EOFError:
            return
        try:
            reply = "done", answer(request, argument)
        except BaseException as error:
            from perfmodels.calibration.bench.local import failure_from

            reply = "failed", failure_from(error)
        connection.send(reply)


def main() -> None:
    connection, lifeline = map(int, sys.argv[1:])
    del sys.argv[1:]  # a kernel's file may parse them
    os.set_inheritable(connection, False)
    leave_guard(connection, lifeline)
    faulthandler.enable()
    faulthandler.register(signal.SIGUSR1, chain=True)
    with contextlib.suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")  # when memory runs out, this process is the one to go
    serve(Connection(connection))
    # Leave without tearing down gigabytes of inputs object by object, or waiting for the kernel's threads.
    atexit._run_exitfuncs()
    os._exit(0)


if __name__ == "__main__":
    main()
