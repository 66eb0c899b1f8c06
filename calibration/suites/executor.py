"""One version of a suite as a side of the paired schedule. Its worker is inside the suite's own runner."""

import contextlib
import dataclasses
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from perfmodels.calibration.definition import Point
from perfmodels.calibration.execution.workers import STARTING_TIMEOUT, Worker
from perfmodels.calibration.paired.profiling import Profile
from perfmodels.calibration.paired.trees import InTree
from perfmodels.calibration.plan.job import Visit, VisitFailed
from perfmodels.calibration.suites.cases import CaseOutcome, Collected, Ready
from perfmodels.calibration.suites.serving import serve_suite

T = TypeVar("T")


class SuiteExecutor:
    """A visit takes one sample of a case, whose test stays open until another is visited.

    Args:
        ids: The case that each point stands for.
        hash_seed: That of its first process. It decides the order of sets, so both sides have the same.
        reads_speed: Whether each visit has the speed probes.
    """

    def __init__(
        self,
        tree: InTree,
        ids: Mapping[Point, str] | None = None,
        timeout: float = STARTING_TIMEOUT,
        hash_seed: int = 0,
        reads_speed: bool = False,
    ) -> None:
        self.tree = tree
        self.collected = Collected([], {}, {})
        self.outcomes: dict[str, CaseOutcome] = {}
        """Of the cases that have failed or were skipped."""
        self.restored: list[str] = []
        """The files of the suite in whose place this revision runs its own."""
        self._ids = {} if ids is None else ids
        self._timeout = timeout
        self._hash_seed = hash_seed
        self._reads_speed = reads_speed
        self._worker: Worker | None = None
        self._open: str | None = None
        self._samples_left: int | None = None

    def start(self) -> None:
        self._hash_seed += 1
        self._launch()

    def visit(self, point: Point, timeout: float | None) -> Visit:
        id, began = self._ids[point], time.perf_counter()
        if self._open != id or self._samples_left == 0:  # a test that allows only a few rounds is run again
            self._enter(id)
        preparation = time.perf_counter() - began
        answer = self._step(id, "sample") if self._open else None
        if not isinstance(answer, Visit):
            raise VisitFailed(self.outcomes[id].status)
        if self._samples_left:
            self._samples_left -= 1
        return dataclasses.replace(answer, preparation=preparation)

    def profile(self, id: str) -> Profile:
        self._enter(id)
        answer = self._step(id, "profile") if self._open and self._samples_left is None else None
        return answer if isinstance(answer, dict) else {}

    def call(self, function: Callable[..., T], *args: Any) -> T | None:
        self._leave()
        if self._worker is None or not self._worker.alive:
            return None
        result: T = self._worker.ask("turn", ("call", (function, *args)), STARTING_TIMEOUT)
        return result

    def close(self) -> None:
        """The suite's fixtures are torn down, unless the worker is in the middle of something."""
        if (worker := self._worker) is None:
            return
        with contextlib.closing(worker), contextlib.suppress(VisitFailed):
            if worker.alive and worker.idle:
                self._leave()
            if worker.alive and worker.idle and self._is_serving:
                worker.ask("turn", ("finish", None), self._timeout)
        self._open = None

    def _launch(self) -> None:
        """Today's benchmarks may import what only today's library has. The revision's own files are then used."""
        self.close()
        self._is_serving = False
        self._worker = Worker(environment={"PYTHONHASHSEED": str(self._hash_seed)})
        try:
            self.collected = self._worker.ask("converse", (serve_suite, self.tree, self._reads_speed), STARTING_TIMEOUT)
            self._is_serving = True
            restored = self.tree.take_back(self.collected.errors)
        except VisitFailed:
            conftests = [str(self.tree.root / name) for name in self.tree.lent if name.endswith("conftest.py")]
            if not (restored := self.tree.take_back(conftests)):
                raise
        if restored:
            self.restored += restored
            self._launch()

    def _enter(self, id: str) -> None:
        self._leave()
        if id in self.outcomes:
            return
        if self._worker is None or not self._worker.alive:  # an earlier benchmark crashed or hung
            self._launch()
        answer = self._step(id, "enter")
        if isinstance(answer, Ready):
            self._open, self._samples_left = id, answer.most_samples
        else:
            self.outcomes.setdefault(id, CaseOutcome("skipped"))  # it has passed without calling its fixture

    def _leave(self) -> None:
        if self._open:
            self._step(self._open, "leave")

    def _step(self, id: str, step: str) -> Any:
        """One of those that `serving` lists. Any of them may end the test."""
        assert self._worker is not None
        try:
            answer = self._worker.ask("turn", (step, id), self._timeout)
        except VisitFailed as failure:
            self._worker.close()
            answer = CaseOutcome("failed", f"{failure.details}\n{failure.reason}".strip())
        if isinstance(answer, CaseOutcome):
            self._open = None
            if answer.status != "passed" or step == "sample":
                self.outcomes[id] = answer
        return answer
