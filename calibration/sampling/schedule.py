"""The schedule of one kernel on one architecture: which points are due, in which process, and when to stop."""

import math
from collections.abc import Callable, Sequence

from perfmodels.calibration.definition import Point
from perfmodels.calibration.plan.job import VisitFailed
from perfmodels.calibration.sampling.loop import FEWEST_ROUNDS, MOST_ROUNDS, Schedule
from perfmodels.calibration.sampling.search.choosing import choose_sizes, few_sizes
from perfmodels.calibration.sampling.search.climb import SizeSearch
from perfmodels.calibration.sampling.search.design import choose_points
from perfmodels.calibration.sampling.visiting import Visitor
from perfmodels.common.notes import Note

USUAL_PROCESSES = 3  # the rounds of one process share its luck, so the error is taken from several
MOST_PROCESSES = 8
_SLOW_START = 0.25  # of the budget, which is not charged for it all; but whoever asked still has to wait
_PROCESSES_THAT_START_SLOWLY = 2
_COSTLY_VISIT = 0.02  # seconds; a point that costs more is left out of the rounds once it is precise
_SECOND_PROCESS_OVERRUN = 0.1  # of the budget; without a second process the spread is understated


class PrecisionSchedule(Schedule):
    """Samples until every median is known to `precision`, or to the end of the budget.

    Args:
        points: The points to measure, each at least once even past the budget; or how to search for sizes.
        precision: Half the width of a median's 95% interval, as a fraction of it.
        picks_points: Whether to measure only as many of the points as the budget allows.
    """

    def __init__(
        self, visitor: Visitor, points: Sequence[Point] | SizeSearch, precision: float, picks_points: bool = False
    ) -> None:
        self.visitor = visitor
        self.executor = visitor.executor
        self.budget = visitor.budget
        self.samples = visitor.samples
        self.rounds = visitor.rounds
        self.points = points
        self.precision = precision
        self.picks_points = picks_points
        self.reads_memory = False
        """Whether the first round has to read it, for which the points go in ascending order."""
        self.repeats = True
        """False if the first round is all that is wanted, as for the memory alone."""
        self.is_answered: Callable[[], bool] = lambda: False
        """Tells whether the aim is known well enough for the climb to end."""
        self.timing: Visitor | None = None
        """If set, its times choose a few sizes, since each reading of the job's metric is slow."""
        self._processes_wanted = USUAL_PROCESSES if self.executor.renewable else 1
        self._most_processes = MOST_PROCESSES
        self._processes_started = 0
        self._reserve = 0.0
        """The seconds of the budget that the current block leaves to later ones."""
        self._in_last_block = False
        """Whether no further process is coming, so that the current one has to reach the precision by itself."""

    def start(self) -> None:
        if self.timing and isinstance(self.points, SizeSearch):
            self.points = few_sizes(self.timing, self.points)
        self._start_process()
        if isinstance(self.points, SizeSearch):
            choose_sizes(self.visitor, self.points, self.is_answered, self.repeats)
        elif self.picks_points:
            choose_points(self.visitor, self.points)
        else:
            self.samples.planned = list(self.points)
            self._first_round(self.points)
        self._begin_block(self._end_of_fair_share())

    def _first_round(self, points: Sequence[Point]) -> None:
        if not self.reads_memory:
            self.rounds.run(points, lambda point: self.visitor.visit(point, self.visitor.timeout))
            return
        for point in sorted(points, key=lambda point: math.prod(point.as_dict().values())):
            self.visitor.step(point, self.visitor.timeout)
        self.rounds.advance()

    def next_round(self) -> list[Point]:
        if self.rounds.number >= MOST_ROUNDS or not self.repeats:
            return []
        working = self.samples.repeated_points()
        affordable = [point for point in working if self.budget.allows(self.visitor.cost(point), self._reserve)]
        if all(self._is_settled(point) for point in affordable):
            return []
        # Cheap points stay in every round, so that all are measured over the same stretch of time.
        return [point for point in affordable if self._is_cheap(point) or not self._is_settled(point)]

    def visit(self, point: Point) -> None:
        self.visitor.visit_if_time(point, self._reserve)

    def next_block(self) -> bool:
        if self._in_last_block or not self.repeats or self._is_done():
            return False
        if not self._can_afford_another_process():
            self._in_last_block = True
            self._begin_block(self.budget.deadline)
            return True
        try:
            self._start_process()
        except VisitFailed as failure:
            finding = f"A further worker process did not start: {failure.reason}"
            self.samples.notes.append(Note("worker-not-started", finding, reason=failure.reason))
            return False
        self._begin_block(self._end_of_fair_share())
        return True

    def close(self) -> None:
        self.executor.close()

    def _start_process(self) -> None:
        began = self.budget.clock()
        self.visitor.start_process()
        if self.budget.clock() - began > self.budget.share(_SLOW_START):
            self._most_processes = _PROCESSES_THAT_START_SLOWLY
            self._processes_wanted = min(self._processes_wanted, self._most_processes)
        self._processes_started += 1

    def _begin_block(self, end: float) -> None:
        """Let the rounds go on until the clock reads `end`."""
        if self._second_process_is_unused():
            # A second process that was worth starting measures at least the cheapest point.
            end = max(end, self.budget.clock() + min(self._first_visit_costs(), default=0.0))
        # It is kept as a reserve, since the deadline moves when time is lost to a failure or a compiler.
        self._reserve = self.budget.deadline - end

    def _second_process_is_unused(self) -> bool:
        return self.executor.process == 1 and not any(
            self.samples.by_point[point].rounds_in(1) for point in self.samples.repeated_points()
        )

    def _first_visit_costs(self) -> list[float]:
        return [self.samples.by_point[point].first_visit_cost for point in self.samples.repeated_points()]

    def _end_of_fair_share(self) -> float:
        """When the current process should stop.

        It and the processes to come each get what their first round needs, and equal parts of the rest.
        """
        if not self.executor.renewable:
            return self.budget.deadline
        now, left = self.budget.clock(), self.budget.left
        process_cost = self.visitor.start_cost + sum(self._first_visit_costs())
        affordable = int(left / max(process_cost, 1e-9))
        to_come = max(min(self._processes_wanted - self._processes_started, affordable), 0)
        if to_come == 0 and self.executor.process == 0:
            return now  # what little is left is better spent in a second process
        own_round = sum(self.visitor.cost(point) for point in self.samples.repeated_points())
        spare = max(left - to_come * process_cost - own_round, 0.0)
        return min(now + own_round + spare / (to_come + 1), self.budget.deadline)

    def _can_afford_another_process(self) -> bool:
        """A second process is worth having for even one point; a later one must afford a whole round."""
        if not self.executor.renewable or self._processes_started >= self._most_processes:
            return False
        start_cost, first_visits = self.visitor.start_cost, self._first_visit_costs()
        if self._processes_started == 1:
            return start_cost + min(first_visits) <= self.budget.left + self.budget.share(_SECOND_PROCESS_OVERRUN)
        return start_cost + sum(first_visits) <= self.budget.left

    def _is_done(self) -> bool:
        """Whether every point has failed, or enough processes have made every median precise."""
        points = self.samples.repeated_points()
        if not points:
            return True
        if self._processes_started < self._processes_wanted:
            return False
        return all(self.samples.by_point[point].precision() <= self.precision for point in points)

    def _is_cheap(self, point: Point) -> bool:
        return self.samples.by_point[point].cost < _COSTLY_VISIT

    def _is_settled(self, point: Point) -> bool:
        """Whether the current process has done its part towards the point's precision."""
        found = self.samples.by_point[point]
        if self._in_last_block or self._processes_wanted == 1:
            return len(found.visits) >= FEWEST_ROUNDS and found.precision() <= self.precision
        process, processes = self.executor.process, self._processes_wanted
        if found.rounds_in(process) < FEWEST_ROUNDS / processes:
            return False
        # The errors of n processes average out to 1/sqrt(n) of each one's.
        return found.precision(process) <= self.precision * math.sqrt(processes)
