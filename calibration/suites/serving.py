"""In a worker: answering the steps of a suite's comparison. A benchmark is sampled while its test waits.

| step | with | is answered by |
|---|---|---|
| "enter" | a case's id | `Ready` once it has reached its timed call, or an `Outcome` if it ends before |
| "sample" | | the seconds of one call, or the bytes |
| "leave" | | the `Outcome` |
| "call" | a function followed by its arguments | its result |
| "finish" | | None, once the suite has been torn down |
"""

import gc
import math
import random
import sys
import time
from collections.abc import Callable
from typing import Any

from perfmodels.calibration.bench.worker_main import Reply
from perfmodels.calibration.definition import Function
from perfmodels.calibration.devices.probes import waited_for_a_core
from perfmodels.calibration.devices.stopwatch import repeat
from perfmodels.calibration.paired.trees import InTree
from perfmodels.calibration.suites.cases import Collected, Outcome, Ready, Suite

_SAMPLE_SECONDS = 1e-3
_MOST_CALLS = 10**6


class Server:
    def __init__(self, reply: Reply) -> None:
        self._reply = reply

    def serve(self, collected: Collected, run: Callable[[str], Outcome]) -> None:
        """Run cases by their ids until the suite is finished."""
        gc.freeze()  # or every full collection would walk the test runner's objects too
        answer: Any = collected
        while True:
            step, argument = self._reply(answer)
            if step == "finish":
                return
            if step == "call":
                function, *args = argument
                answer = function(*args)
            else:
                _seed()
                answer = run(argument)

    def offer(self, ready: Ready, sample: Callable[[], float]) -> None:
        """Take samples for as long as they are asked for."""
        answer: Any = ready
        while self._reply(answer)[0] == "sample":
            answer = sample()

    def time(self, function: Function, args: tuple[Any, ...] = (), calls: int | None = None) -> Any:
        """Offer a call that can be repeated, in batches of `calls` or of about a millisecond. It gives the result."""
        start = time.perf_counter()
        result = function(*args)
        first_call = time.perf_counter() - start
        batch = calls or _batch_for(function, args, first_call)
        self.offer(Ready(first_call, batch), lambda: running_time(function, args, batch))
        return result

    def time_each(self, prepare: Callable[[], Function], afterwards: Callable[[], object]) -> Any:
        """Likewise for a call that needs an untimed setup before it, and a teardown after it."""

        def sample() -> float:
            seconds = running_time(prepare(), (), 1)
            afterwards()
            return seconds

        function, start = prepare(), time.perf_counter()
        result = function()
        first_call = time.perf_counter() - start
        afterwards()
        self.offer(Ready(first_call, 1), sample)
        return result


def running_time(function: Function, args: tuple[Any, ...], calls: int) -> float:
    """The seconds of one call, less its waits for a core."""
    waited_before = waited_for_a_core()
    seconds = repeat(function, args, calls, time.perf_counter)
    waited = waited_for_a_core() - waited_before
    return (seconds - waited if 0 < waited < seconds else seconds) / calls


def _batch_for(function: Function, args: tuple[Any, ...], first_call: float) -> int:
    calls, seconds = 1, first_call if first_call > 10 * _SAMPLE_SECONDS else running_time(function, args, 1)
    while calls * seconds < _SAMPLE_SECONDS / 2 and calls < _MOST_CALLS:
        calls = min(math.ceil(_SAMPLE_SECONDS / max(seconds, 1e-9)), 10 * calls)
        seconds = running_time(function, args, calls)
    return calls


def _seed() -> None:
    """So that both sides draw the same inputs."""
    random.seed(0)
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed(0)


def serve_suite(reply: Reply, tree: InTree) -> None:
    tree.load()
    suite = tree.inner
    assert isinstance(suite, Suite)
    if suite.kind == "asv":
        from perfmodels.calibration.suites.asv_runner import run
    else:
        from perfmodels.calibration.suites.pytest_runner import run
    run(suite, Server(reply))
