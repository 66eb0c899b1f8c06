"""Timing two versions in turns, so that whatever the machine does, it does to both. Kernels and suites share it."""

import dataclasses
import math
import statistics
from collections.abc import Callable, Sequence

import numpy as np

from perfmodels.calibration.definition import Point
from perfmodels.calibration.paired import stopping
from perfmodels.calibration.paired.executor import PairedExecutor
from perfmodels.calibration.plan.job import VisitFailed
from perfmodels.calibration.sampling.loop import Rounds, Schedule
from perfmodels.calibration.sampling.samples import JobSamples
from perfmodels.measurements.entries import Entries

Subject = tuple[Point, ...]
"""The points that make one series, and are judged together."""

_ENOUGH_FOR_A_POINT = 0.025  # seconds of a turn
_LEAST_FIRST_BLOCK = 5.0  # seconds; so long the first block goes on, whatever the budget


class PairedSchedule(Schedule):
    """Measures subjects in blocks until each is decided, by the rules of `stopping`.

    Args:
        plan: Gives the subjects, once the first processes have started.
        is_decided: Whether a subject's samples so far are enough. It is asked fewer than `LOOKS` times.
        after_first_block: Is called while the first processes are still there.
        apart: Whether each point has a short turn of its own, as it must where a process is inside one test at a time.
    """

    def __init__(
        self,
        executor: PairedExecutor,
        plan: Callable[[], Sequence[Subject]],
        *,
        is_decided: Callable[[Subject], bool],
        after_first_block: Callable[[], None] = lambda: None,
        apart: bool = False,
        timeout: float | None = None,
    ) -> None:
        self.executor = executor
        self.rounds = Rounds(executor.shuffler)
        self.failures = executor.failures
        self.samples = [JobSamples() for _ in executor.executors]
        """Each side's, with one sample for each round, so that thinning the raw samples cannot part a pair."""
        self.unreached: set[Point] = set()
        """Those for which the budget left no turn in the first block."""
        self.turns: list[Subject] = []
        """Those of this block, in the order of the plan, so that a suite builds a module's fixtures once."""
        self.turns_done = 0
        self._round_starts: list[float] = []
        self._all_times: list[dict[Point, list[float]]] = [{} for _ in executor.executors]
        self._first_rounds: dict[Point, float] = {}
        """The seconds that each point's first round in a block has taken."""
        self._budget = executor.budget
        self._clock = executor.budget.clock
        self._plan = plan
        self._is_decided = is_decided
        self._after_first_block = after_first_block
        self._apart = apart
        self._timeout = timeout

    def start(self) -> None:
        self.executor.start()
        self._undecided = list(self._plan())
        self._begin_block()

    def next_round(self) -> list[Point]:
        while self.turns_done < len(self.turns):
            self._round_starts.append(self._now())
            points = self._working(self.turns[self.turns_done])
            if points and self._turn_goes_on():
                return points
            self.turns_done += 1
            self._round_starts = []
            if self.executor.process == 0 and self._first_block_is_too_long():
                self.unreached = {point for turn in self.turns[self.turns_done :] for point in turn}
                break
        return []

    def visit(self, point: Point) -> None:
        began = self._clock()
        try:
            visits = self.executor.visit_both(point, self._timeout)
        except VisitFailed as failure:
            self.failures[point] = failure
            for samples in self.samples:
                samples.by_point.pop(point, None)
            return
        if len(self._round_starts) == 1:
            self._first_rounds[point] = self._clock() - began
        for side, visit in visits.items():
            times = visit.running_times  # a wait for a core is the neighbours' doing, and falls on one side by chance
            self._all_times[side].setdefault(point, []).extend(times if visit.amount is None else [visit.amount])
            probes = visit.probes if len(visits) == 1 else ()  # two sides have met the same machine anyway
            one_sample = dataclasses.replace(
                visit, times=[statistics.median(times)], calls=visit.calls * len(times), waits=[0.0], probes=probes
            )
            self.samples[side].add(point, one_sample, self.executor.process, self.rounds.number)

    def next_block(self) -> bool:
        blocks_done = self.executor.process + 1
        if blocks_done == 1:
            self._after_first_block()
        self._undecided = list(filter(self._working, self._undecided))
        if blocks_done in stopping.LOOKS_AFTER[:-1]:
            self._undecided = [subject for subject in self._undecided if not self._is_decided(subject)]
        first_rounds = sum(self._first_rounds[point] for one in self._undecided for point in self._working(one))
        least_block = self.executor.start_cost + first_rounds
        if not self._undecided or not stopping.may_go_on(blocks_done, least_block, self._budget.left):
            return False
        self.executor.start()
        self._begin_block()
        return True

    def close(self) -> None:
        self.executor.close()

    def entries(self, side: int) -> Entries:
        """The raw samples are the rounds' medians; the mean, the deviation and the count are of every call."""
        entries = []
        for point, found in self.samples[side].measured().items():
            times = np.array(self._all_times[side][point])
            stddev = float(times.std(ddof=1)) if len(times) > 1 else None
            entry = dataclasses.replace(found.entry(point), mean=float(times.mean()), stddev=stddev, samples=len(times))
            entries.append(entry)
        return Entries.of(entries)

    def _working(self, points: Subject) -> list[Point]:
        return [point for point in points if point not in self.failures and point not in self.unreached]

    def _begin_block(self) -> None:
        points_alone: list[Subject] = [(point,) for subject in self._undecided for point in self._working(subject)]
        self.turns = points_alone if self._apart else self._undecided
        self.turns_done, self._round_starts, self.block_began = 0, [], self._clock()
        enough = _ENOUGH_FOR_A_POINT if self._apart else math.inf
        self._turn_seconds = stopping.seconds_of_turn(
            self._budget.left, self.executor.process, max(len(self.turns), 1), self.executor.start_cost, enough
        )

    def _now(self) -> float:
        """A clock that stands while the sides set up, which is no part of a turn."""
        return self._clock() - self.executor.preparation

    def _turn_goes_on(self) -> bool:
        starts = self._round_starts
        if len(starts) == 1:
            return True
        last_round = starts[-1] - starts[-2]
        is_wanted = stopping.turn_goes_on(len(starts) - 1, starts[-1] - starts[0], last_round, self._turn_seconds)
        return is_wanted and self._budget.allows(last_round)

    def _first_block_is_too_long(self) -> bool:
        longest = max(self._budget.seconds / stopping.FEWEST_BLOCKS, _LEAST_FIRST_BLOCK)
        return self._clock() - self.block_began > longest
