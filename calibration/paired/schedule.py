"""Timing two versions of one kernel in turns, so that whatever the machine does, it does to both."""

import dataclasses
import random
import statistics
from collections.abc import Callable, Sequence

import numpy as np

from perfmodels.calibration.definition import Point
from perfmodels.calibration.paired.bench import MOST_FOR_A_START, SIDES, PairedBench
from perfmodels.calibration.plan.job import Bench, VisitFailed
from perfmodels.calibration.run.budget import Budget
from perfmodels.calibration.run.samples import JobSamples
from perfmodels.calibration.run.sampling import OnVisit, Rounds, Schedule, ignore_visit
from perfmodels.calibration.run.search.climb import Climb, SizeSearch
from perfmodels.calibration.run.search.steps import LEAST_TIME, Step
from perfmodels.calibration.run.visiting import Visitor
from perfmodels.model.entries import Entries

# Processes of each side.
_FEWEST_FOR_AN_INTERVAL = 2  # so many are measured even past the budget
FEWEST_PROCESSES = 4  # before the first look at the result
PLANNED_PROCESSES = 10
LOOKS = PLANNED_PROCESSES - FEWEST_PROCESSES + 1

_MOST_ROUNDS = 60  # of one pair of processes; more would only pin down their own luck

# Few sizes, and none that is slow: the budget is for many rounds in many processes.
_SIZES = 6
_SEARCH_SHARE = 0.15  # of the budget
_LONGEST_OF_SEARCH = 1 / 50  # of its own budget, for one call
_SEARCH_SCALE = 0.5  # sizes grow in the steps that suit a calibration with this much of the budget
LONGEST_CALL = 1 / 1500  # of the budget


class PairedSchedule(Schedule):
    """Each block is a fresh pair of processes, and is one piece of evidence.

    Args:
        benches: The old side's and the new side's.
        points: The points to measure, or how to search for sizes.
        is_decided: Whether the samples so far are enough. It is asked at most `LOOKS` − 1 times.
        after_first_block: Is called while the first pair of processes is still there.
        longest_call: The share of the budget at which a call ends the search for sizes.
    """

    def __init__(
        self,
        benches: Sequence[Bench],
        points: Sequence[Point] | SizeSearch,
        budget: Budget,
        *,
        is_decided: Callable[[], bool],
        after_first_block: Callable[[], None] = lambda: None,
        longest_call: float = LONGEST_CALL,
        timeout: float | None = None,
        shuffler: random.Random | None = None,
        on_visit: OnVisit = ignore_visit,
    ) -> None:
        self.rounds = Rounds(shuffler)
        self.bench = PairedBench(benches, budget, self.rounds.shuffler, on_visit)
        self.failures = self.bench.failures
        self.samples = [JobSamples() for _ in SIDES]
        """Each side's, with one sample for each round, so that thinning the raw samples cannot part a pair."""
        self._all_times: list[dict[Point, list[float]]] = [{} for _ in SIDES]
        self._wanted = points
        self._budget = budget
        self._clock = budget.clock
        self._timeout = timeout
        self._longest_call = longest_call
        self._is_decided = is_decided
        self._after_first_block = after_first_block

    def start(self) -> None:
        began = self._clock()
        self.bench.start()
        self._start_seconds = self._clock() - began
        self._points = self._search(self._wanted) if isinstance(self._wanted, SizeSearch) else list(self._wanted)
        self._begin_block()

    def next_round(self) -> list[Point]:
        """A block has at least one round, and goes on while most of another fits."""
        now = self._clock()
        self._round_starts.append(now)
        rounds_done = len(self._round_starts) - 1
        if rounds_done:
            last_round = now - self._round_starts[-2]
            if rounds_done == _MOST_ROUNDS or now + last_round / 2 > self._block_end:
                return []
        return self._working_points()

    def visit(self, point: Point) -> None:
        try:
            visits = self.bench.visit_both(point, self._timeout)
        except VisitFailed as failure:
            self.failures[point] = failure
            for samples in self.samples:
                samples.by_point.pop(point, None)
            return
        for side, visit in visits.items():
            times = visit.running_times  # a wait for a core is the neighbours' doing, and falls on one side by chance
            self._all_times[side].setdefault(point, []).extend(times if visit.amount is None else [visit.amount])
            calls = visit.calls * len(times)
            one_sample = dataclasses.replace(visit, times=[statistics.median(times)], calls=calls, waits=[], probes=())
            self.samples[side].add(point, one_sample, self.bench.process, self.rounds.number)

    def next_block(self) -> bool:
        blocks_done = self.bench.process + 1
        if blocks_done == 1:
            self._after_first_block()
        if not self._working_points() or blocks_done == PLANNED_PROCESSES:
            return False
        if blocks_done >= _FEWEST_FOR_AN_INTERVAL and not self._can_afford_another_block():
            return False
        if blocks_done >= FEWEST_PROCESSES and self._is_decided():
            return False
        self.bench.start()
        self._begin_block()
        return True

    def close(self) -> None:
        self.bench.close()

    def entries(self, side: int) -> Entries:
        """The raw samples are the rounds' medians; the mean, the deviation and the count are of every call."""
        entries = []
        for point, found in self.samples[side].measured().items():
            times = np.array(self._all_times[side][point])
            stddev = float(times.std(ddof=1)) if len(times) > 1 else None
            entry = dataclasses.replace(found.entry(point), mean=float(times.mean()), stddev=stddev, samples=len(times))
            entries.append(entry)
        return Entries.of(entries)

    def _working_points(self) -> list[Point]:
        return [point for point in self._points if point not in self.failures]

    def _begin_block(self) -> None:
        fair_share = self._budget.left / (PLANNED_PROCESSES - self.bench.process)
        self._block_end = self._clock() + fair_share - self._start_seconds
        self._round_starts: list[float] = []

    def _can_afford_another_block(self) -> bool:
        first_round = self._round_starts[1] - self._round_starts[0]
        start = min(self._start_seconds, self._budget.share(MOST_FOR_A_START))
        return self._budget.allows(start + first_round)

    def _search(self, search: SizeSearch) -> list[Point]:
        tried = JobSamples()
        budget = Budget(self._budget.share(_SEARCH_SCALE), self._clock)
        reserve = budget.seconds - self._budget.share(_SEARCH_SHARE)
        longest = min(budget.share(_LONGEST_OF_SEARCH), self._budget.share(self._longest_call))
        climb = Climb(Visitor(self.bench, tried, budget, timeout=self._timeout), search, reserve, longest)
        climb.run()
        if not climb.steps:
            raise next(iter(tried.failures.values()))
        return [search.point(size) for size in _spread_out(climb.steps)]


def _spread_out(steps: Sequence[Step]) -> list[int]:
    """A few of the sizes tried, evenly spaced in size and time together, so that few are spent on the fixed cost."""
    log_sizes = np.log([float(step.size) for step in steps])
    log_times = np.log([max(step.time, LEAST_TIME) for step in steps])
    positions = log_sizes + 2 * np.maximum.accumulate(log_times)
    wanted = np.linspace(positions[0], positions[-1], _SIZES)
    nearest = np.abs(positions - wanted[:, None]).argmin(axis=1)
    return [steps[index].size for index in np.unique(nearest)]
