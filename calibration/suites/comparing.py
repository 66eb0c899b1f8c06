"""Timing a suite on two versions in turns. Each block is a fresh pair of processes, and time goes to the undecided."""

import contextlib
import random
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, TypeVar

from perfmodels.calibration.bench import home_core
from perfmodels.calibration.bench.workers import STARTING_TIMEOUT, Worker
from perfmodels.calibration.definition import Point
from perfmodels.calibration.paired.bench import NEW, OLD, SIDE_NAMES, SIDES
from perfmodels.calibration.paired.code_check import check_code
from perfmodels.calibration.paired.doubts import doubts_about_samples
from perfmodels.calibration.paired.task import is_settled
from perfmodels.calibration.paired.trees import InTree
from perfmodels.calibration.plan.job import Visit, VisitFailed
from perfmodels.calibration.run.pipeline import OnProgress
from perfmodels.calibration.run.samples import JobSamples
from perfmodels.calibration.suites.cases import Collected, Group, Outcome, Ready, grouped
from perfmodels.calibration.suites.serving import serve_suite
from perfmodels.common.progress import Progress
from perfmodels.comparison.regression.gate import Changes, Gate, Skipped, only_in
from perfmodels.errors import CalibrationError
from perfmodels.model.metrics import TIME
from perfmodels.model.series import Series

_LOOKS_AFTER = (4, 5, 6, 8, 10, 13, 16, 20, 25)  # blocks
_FEWEST_BLOCKS = 2  # which are measured even past the budget, since one gives no interval
_SECONDS_FOR_A_CASE = 2.0  # of the default budget, ...
_LEAST_BUDGET = 60.0  # ... which is at least so many seconds
_TIMEOUT = 120.0

# A case's turn in one block: at least so many rounds, and more for this long, or longer while few are left.
_FEWEST_ROUNDS = 3
_MOST_ROUNDS = 40
_SHORTEST_TURN = 0.025  # seconds

T = TypeVar("T")


class _Side:
    """One version's worker, which is inside its suite's runner."""

    def __init__(self, tree: InTree, hash_seed: int, timeout: float) -> None:
        self._tree = tree
        self._hash_seed = hash_seed
        self._timeout = timeout
        self._worker: Worker | None = None

    def start(self) -> Collected:
        self._worker = Worker(environment={"PYTHONHASHSEED": str(self._hash_seed)})
        collected: Collected = self._worker.ask("converse", (serve_suite, self._tree), STARTING_TIMEOUT)
        return collected

    def step(self, step: str, argument: Any = None) -> Any:
        assert self._worker is not None
        return self._worker.ask("turn", (step, argument), self._timeout)

    def enter(self, id: str) -> Ready | Outcome:
        if self._worker is None or not self._worker.alive:  # an earlier benchmark crashed or hung
            self.start()
        answer: Ready | Outcome = self.step("enter", id)
        return answer

    def call(self, function: Callable[..., T], *args: Any) -> T | None:
        return self.step("call", (function, *args)) if self._worker and self._worker.alive else None

    def tear_down(self) -> None:
        if self._worker and self._worker.alive:
            with contextlib.suppress(VisitFailed):
                self.step("finish")
        self.close()

    def close(self) -> None:
        if self._worker:
            self._worker.close()


@dataclass
class _Measured:
    group: Group
    samples: tuple[JobSamples, JobSamples] = field(default_factory=lambda: (JobSamples(), JobSamples()))
    dropped: set[str] = field(default_factory=set)

    def add_to(self, gate: Gate) -> None:
        if not self.samples[NEW].by_point:
            return
        size_unit = None if None in self.group.sizes.values() else "n"
        fields: dict[str, Any] = {"arch": "cpu", "variant": dict(self.group.variant), "metric": self.group.metric}
        old, new = (Series(entries=side.entries(), size_unit=size_unit, **fields) for side in self.samples)
        gate.pair(self.group.symbol, self.group.name, old, new, [], paired=True, **doubts_about_samples(*self.samples))


class SuiteComparison:
    """`budget` is in seconds for the whole suite, and `only` is the symbol and the name of one series to measure."""

    def __init__(
        self,
        trees: Sequence[InTree],
        gate: Gate,
        budget: float | None,
        timeout: float | None,
        progress: OnProgress | None,
        only: tuple[str, str] | None = None,
    ) -> None:
        self._trees = trees
        self._gate = gate
        self._budget = budget
        self._timeout = timeout or _TIMEOUT
        self._progress = progress
        self._shuffler = random.Random()
        self._all: list[_Measured] = []
        self._only = only

    def run(self) -> Changes:
        began, undecided = time.perf_counter(), self._all
        for block in range(1, _LOOKS_AFTER[-1] + 1):
            block_began = time.perf_counter()
            with self._pair(is_first=block == 1) as sides:
                self._measure_block(sides, undecided, block, start_seconds=time.perf_counter() - block_began)
                if block == 1:
                    self._check_code(sides)
            undecided = [one for one in undecided if one.samples[NEW].by_point]
            if block in _LOOKS_AFTER:
                undecided = [one for one in undecided if not self._is_decided(one)]
            cases = sum(len(one.group.sizes) for one in self._all)
            budget = self._budget or max(_LEAST_BUDGET, _SECONDS_FOR_A_CASE * cases)
            if not undecided or (block >= _FEWEST_BLOCKS and time.perf_counter() - began > budget):
                break
        for measured in self._all:
            measured.add_to(self._gate)
        return self._gate.judge(len(self._all), len(_LOOKS_AFTER))

    @contextlib.contextmanager
    def _pair(self, is_first: bool) -> Iterator[list[_Side]]:
        hash_seed = self._shuffler.randrange(2**32)  # the same on both sides, since it decides the order of sets
        sides = [_Side(tree, hash_seed, self._timeout) for tree in self._trees]
        with ThreadPoolExecutor(len(SIDES)) as pool:
            try:
                starts = [pool.submit(side.start) for side in sides]
                collected = {side: self._collected(side, starts[side].result) for side in (NEW, OLD)}
                core = home_core.any_core()
                for side in sides:
                    side.call(home_core.settle_on, core)
                if is_first:
                    self._plan(collected[OLD], collected[NEW])
                yield sides
                list(pool.map(_Side.tear_down, sides))
            finally:
                for side in sides:
                    side.close()

    def _collected(self, side: int, result: Callable[[], Collected]) -> Collected:
        try:
            return result()
        except VisitFailed as failure:
            message = f"The suite did not start on the {SIDE_NAMES[side]} side: {failure.reason}\n{failure.details}"
            raise CalibrationError(message.rstrip()) from None

    def _plan(self, old: Collected, new: Collected) -> None:
        gate = self._gate
        gate.errors += [f"The suite could not be collected on the new side: {error}" for error in new.errors]
        for error in old.errors:
            reason = f"It could not be collected on the old side: {error.splitlines()[-1]}"
            gate.leave_out(Skipped(error.partition(":\n")[0], None, "current", reason))
        if not new.cases and not new.errors:
            raise CalibrationError(
                f"{self._trees[NEW].module} has no benchmark: no test takes the fixture `benchmark` or has that mark, "
                "and no function is named time_* or peakmem_*."
            )
        old_ids, new_ids = ({case.id for case in side.cases} for side in (old, new))
        gate.skipped += [Skipped(id, None, "baseline", only_in("baseline")) for id in sorted(old_ids - new_ids)]
        gate.skipped += [Skipped(id, None, "current", only_in("current")) for id in sorted(new_ids - old_ids)]
        groups = grouped([case for case in new.cases if case.id in old_ids])
        self._all += [_Measured(group) for group in groups if self._only in (None, (group.symbol, group.name))]

    def _measure_block(
        self, sides: list[_Side], undecided: Sequence[_Measured], block: int, start_seconds: float
    ) -> None:
        # In the suite's own order, so that the fixtures of a module or a class are built once.
        turns = [(measured, id) for measured in undecided for id in measured.group.sizes if id not in measured.dropped]
        seconds = max(_SHORTEST_TURN, start_seconds / max(len(turns), 1))
        for number, (measured, id) in enumerate(turns):
            if self._progress:
                self._progress(Progress(0, 1, f"pass {block}", measured.group.symbol[-40:], number / len(turns)))
            outcomes = self._take_turn(sides, measured, id, block, seconds)
            if any(outcome.status != "passed" for outcome in outcomes.values()):
                self._drop(measured, id, outcomes)

    def _take_turn(
        self, sides: list[_Side], measured: _Measured, id: str, block: int, seconds: float
    ) -> dict[int, Outcome]:
        answers = {side: _or_failure(sides[side].enter, id) for side in self._order()}
        point = _point_of(measured, id)
        end = time.perf_counter() + seconds
        for number in range(_MOST_ROUNDS):
            ready = {side: answer for side, answer in answers.items() if isinstance(answer, Ready)}
            if len(ready) < len(SIDES) or (number >= _FEWEST_ROUNDS and time.perf_counter() > end):
                break
            for side in self._order():
                amount = _or_failure(sides[side].step, "sample")
                if isinstance(amount, Outcome):
                    answers[side] = amount
                    break
                measured.samples[side].add(point, _visit(measured.group, ready[side], amount), block, number)
        reached_timing = all(isinstance(answer, Ready) for answer in answers.values())
        outcomes = {
            side: answer if isinstance(answer, Outcome) else _or_failure(sides[side].step, "leave")
            for side, answer in answers.items()
        }
        for side, answer in answers.items():
            if not reached_timing and answer == Outcome("passed"):
                outcomes[side] = Outcome("skipped")  # it never called its fixture
        return outcomes

    def _drop(self, measured: _Measured, id: str, outcomes: dict[int, Outcome]) -> None:
        measured.dropped.add(id)
        for samples in measured.samples:
            samples.by_point.pop(_point_of(measured, id), None)
        old, new = outcomes[OLD], outcomes[NEW]
        if new.status == "failed":
            where = "both sides" if old.status == "failed" else "the new side"
            self._gate.errors.append(f"{id} failed on {where}:\n{new.message}")
        elif old.status == "failed":
            last_line = old.message.strip().rpartition("\n")[2]
            self._gate.leave_out(Skipped(id, None, "current", f"It failed on the old side: {last_line}"))
        elif old.status == new.status:
            self._gate.skipped.append(Skipped(id, None, None, "It is skipped on both sides."))
        else:
            side = OLD if old.status == "skipped" else NEW
            self._gate.leave_out(Skipped(id, None, None, f"It is skipped on the {SIDE_NAMES[side]} side only."))

    def _order(self) -> list[int]:
        return self._shuffler.sample(SIDES, len(SIDES))

    def _is_decided(self, measured: _Measured) -> bool:
        alone = Gate(self._gate.baseline, self._gate.fail_above)
        measured.add_to(alone)
        return all(map(is_settled, alone.judge(len(self._all), len(_LOOKS_AFTER)).changes))

    def _check_code(self, sides: list[_Side]) -> None:
        try:
            remarks, doubts = check_code(self._trees[OLD], sides[OLD], sides[NEW])
        except VisitFailed as failure:
            raise CalibrationError(f"The suite cannot be compared: {failure.reason}") from None
        self._gate.notes += [*remarks, *doubts]
        self._gate.incomplete |= bool(doubts)


def _point_of(measured: _Measured, id: str) -> Point:
    return Point(measured.group.sizes[id])  # type: ignore[arg-type]  # a suite's size may have a fraction


def _visit(group: Group, ready: Ready, amount: float) -> Visit:
    if group.metric == TIME.name:
        return Visit(times=[amount], first_call=ready.first_call, calls=ready.calls)
    return Visit(times=[0.0], amount=amount)


def _or_failure(request: Callable[[str], Any], argument: str) -> Any:
    try:
        return request(argument)
    except VisitFailed as failure:
        return Outcome("failed", f"{failure.details}\n{failure.reason}".strip())
