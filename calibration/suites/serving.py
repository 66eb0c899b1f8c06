"""In a worker: answering the steps of a suite's comparison. A benchmark is sampled while its test waits.

| step | with | is answered by |
|---|---|---|
| "enter" | a case's id | `Ready` once it has reached its timed call, or an `CaseOutcome` if it ends before |
| "sample" | | a `Visit` with one sample |
| "profile" | | its time and its calls by function |
| "leave" | | the `CaseOutcome` |
| "call" | a function followed by its arguments | its result |
| "finish" | | None, once the suite has been torn down |
"""

import functools
import gc
import math
import random
import sys
import time
from collections.abc import Callable
from typing import Any

from perfmodels.calibration.definition import Function
from perfmodels.calibration.devices.gauges import host_gauge
from perfmodels.calibration.devices.probes import Probes, waited_for_a_core
from perfmodels.calibration.devices.stopwatch import Stopwatch
from perfmodels.calibration.execution.worker_main import Reply
from perfmodels.calibration.paired.profiling import profile
from perfmodels.calibration.paired.trees import InTree
from perfmodels.calibration.plan.job import Visit
from perfmodels.calibration.suites.cases import CaseOutcome, Collected, Ready, Suite
from perfmodels.measurements.metrics import MEMORY

_SAMPLE_SECONDS = 1e-3
_MOST_CALLS = 10**6
_MOST_FRESH_CALLS = 100  # of one sample
_LEAST_MEMORY = 1 << 20  # bytes; asv counts the whole process, so a few pages more are no change to it either

Prepare = Callable[[], Function]
"""Does what has to come before a call, untimed, and gives the call."""


class Server:
    def __init__(self, reply: Reply, tree: InTree, probes: Probes | None) -> None:
        self.result: Any = None
        """What the last call that was offered gave."""
        self._reply = reply
        self._tree = tree
        self._probes = probes
        self._reads_memory = False

    def serve(self, collected: Collected, run: Callable[[str], CaseOutcome]) -> None:
        """Run cases by their ids until the suite is finished."""
        gc.freeze()  # or every full collection would walk the test runner's objects too
        metrics = {case.id: case.metric for case in collected.cases}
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
                self._reads_memory = metrics[argument] == MEMORY.name
                answer, self.result = run(argument), None

    def offer_repeated(self, function: Function, args: tuple[Any, ...] = ()) -> None:
        """A call that needs nothing before it. It is timed in batches of about a millisecond."""
        call = functools.partial(function, *args)
        first_call = self._first_call(call)
        batch = 1 if self._reads_memory else self._batch_for(function, args, first_call)
        self._offer(Ready(first_call, batch), lambda: self._time(function, args, batch), lambda: call)

    def offer_fresh(self, prepare: Prepare) -> None:
        """A call that needs its setup each time."""

        def sample() -> float:
            end = time.monotonic() + _SAMPLE_SECONDS
            times = [self._time(prepare())]
            while time.monotonic() < end and len(times) < _MOST_FRESH_CALLS:
                times.append(self._time(prepare()))
            return sum(times) / len(times)

        self._offer(Ready(self._first_call(prepare()), 1), sample, prepare)

    def offer_rounds(self, prepare: Prepare, rounds: int, iterations: int) -> None:
        """Only these calls may be made in one run of the test, so the very first is a sample too."""

        def sample() -> float:
            function = prepare()
            first_call = self._first_call(function)
            later = (iterations - 1) * self._time(function, (), iterations - 1) if iterations > 1 else 0.0
            return (first_call + later) / iterations

        if not self._offer(Ready(None, iterations, most_samples=rounds), sample, prepare):
            self.result = prepare()()

    def offer_stated(self, sample: Callable[[], float]) -> None:
        """A benchmark that gives its own seconds."""
        self._offer(Ready(sample(), 1), sample, None)

    def _offer(self, ready: Ready, sample: Callable[[], float], prepare: Prepare | None) -> int:
        """Take samples for as long as they are asked for, and give their number."""
        answer: Any = ready
        taken = 0
        while (step := self._reply(answer)[0]) != "leave":
            if step == "profile":
                answer = profile(prepare, ready.calls, self._tree) if prepare else {}
            elif prepare and self._reads_memory:
                answer = Visit(times=[0.0], amount=self._measure_memory(prepare()))
            else:
                times, probes = [sample()], self._probes.read() if self._probes else ()
                answer = Visit(times=times, calls=ready.calls, first_call=ready.first_call, probes=probes)
            taken += 1
        return taken

    def _first_call(self, function: Function) -> float:
        """Its seconds. The stopwatch learns from it what work a call leaves running."""
        self.result = None  # freeing the last one is no part of this call
        self._stopwatch = Stopwatch(time.perf_counter, [])
        waited_before = waited_for_a_core()
        self.result = self._stopwatch.warm_up(function, ())
        return self._less_waits(self._stopwatch.first_call, waited_before)

    def _time(self, function: Function, args: tuple[Any, ...] = (), calls: int = 1) -> float:
        """The seconds of one call."""
        waited_before = waited_for_a_core()
        return self._less_waits(self._stopwatch.time(function, args, calls) or 0.0, waited_before) / calls

    def _less_waits(self, seconds: float, waited_before: float) -> float:
        """Without the waits for a core since that reading."""
        return seconds - self._stopwatch.delay(waited_for_a_core() - waited_before, seconds)

    def _batch_for(self, function: Function, args: tuple[Any, ...], first_call: float) -> int:
        calls, seconds = 1, first_call if first_call > 10 * _SAMPLE_SECONDS else self._time(function, args)
        while calls * seconds < _SAMPLE_SECONDS / 2 and calls < _MOST_CALLS:
            calls = min(math.ceil(_SAMPLE_SECONDS / max(seconds, 1e-9)), 10 * calls)
            seconds = self._time(function, args, calls)
        return calls

    def _measure_memory(self, function: Function) -> float:
        self.result, gauge = None, host_gauge()
        before = gauge.restart()
        self.result = function()
        return max(gauge.peak() - before, _LEAST_MEMORY)


def _seed() -> None:
    """So that both sides draw the same inputs."""
    random.seed(0)
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed(0)


def serve_suite(reply: Reply, tree: InTree, reads_speed: bool) -> None:
    probes = Probes(time.perf_counter) if reads_speed else None
    tree.load()
    suite = tree.inner
    assert isinstance(suite, Suite)
    server = Server(reply, tree, probes)
    if suite.kind == "asv":
        from perfmodels.calibration.suites import asv_runner

        asv_runner.run(tree, suite, server)
    else:
        from perfmodels.calibration.suites import pytest_runner

        pytest_runner.run(suite, server)
