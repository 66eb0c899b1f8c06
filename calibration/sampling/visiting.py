"""Visiting points on an executor, and charging the time that it takes to the budget."""

import functools
import statistics
from collections.abc import Callable

from perfmodels.calibration.definition import Point
from perfmodels.calibration.plan.job import Executor, StepKind, Unmeasurable, Visit, VisitFailed
from perfmodels.calibration.sampling.budget import Budget
from perfmodels.calibration.sampling.loop import OnVisit, Rounds, ignore_visit
from perfmodels.calibration.sampling.samples import JobSamples, PointSamples
from perfmodels.common.notes import Note

# Fractions of the budget.
_MOST_FOR_A_START = 0.1  # slow imports must not leave nothing to measure
_LEAST_ONE_TIME_COST = 0.01  # a smaller one is not worth telling from noise

_NOISE_FACTOR = 2  # a preparation or a first call may take this many times the usual by chance
_TYPICAL = 1.4  # a first call within this factor of the later ones shows that the next step needs no warm-up
TIMEOUT_FACTOR = 5  # a visit gets at least this many times its expected cost before it counts as hung


class Visitor:
    """Makes the visits of one job, puts their results into `samples`, and learns what each point costs.

    Args:
        timeout: The seconds after which a visit counts as hung, or None to wait for ever.
    """

    def __init__(
        self,
        executor: Executor,
        samples: JobSamples,
        budget: Budget,
        *,
        timeout: float | None = None,
        rounds: Rounds | None = None,
        on_visit: OnVisit = ignore_visit,
    ) -> None:
        self.executor = executor
        self.samples = samples
        self.budget = budget
        self.timeout = timeout
        self.rounds = rounds or Rounds()
        self.on_visit = on_visit
        self.start_cost = 0.0
        """The seconds that the budget was charged for starting the current process."""
        self._last_process: int | None = None
        self._last_step: PointSamples | None = None
        self.first_calls_are_typical = False

    def start_process(self) -> None:
        """Get the executor ready, in a fresh process if it can have one."""
        began = self.budget.clock()
        self.executor.start()
        self.start_cost = 0.0
        self.charge_to_start(self.budget.clock() - began)

    def charge_to_start(self, seconds: float) -> float:
        """Count seconds that a process spends once as part of its start.

        Returns:
            Those of them that are over the limit for one start, by which the budget is extended.
        """
        charged = min(seconds, self.budget.share(_MOST_FOR_A_START) - self.start_cost)
        self.start_cost += charged
        self.budget.extend(seconds - charged)
        return seconds - charged

    def cost(self, point: Point) -> float:
        """The wall seconds that the next visit should take, which are 0 for a point that is not known yet."""
        known = self.samples.by_point.get(point)
        if known is None:
            return 0.0
        prepared = known.last_process == self.executor.process
        return known.cost if prepared else known.first_visit_cost

    def visit_if_time(self, point: Point, reserve: float) -> None:
        """Visit the point, unless that would leave less than `reserve` seconds of the budget."""
        if self.budget.allows(self.cost(point), reserve):
            self.visit(point, self.timeout)

    def visit(self, point: Point, timeout: float | None) -> PointSamples | None:
        """Visit the point, and give all its samples, or None if it failed."""
        return self._ask(self.executor.visit, point, timeout)

    def step(self, point: Point, timeout: float | None, warms_up: bool = False) -> PointSamples | None:
        """Likewise for a point's very first visit, which also reads its memory unless it only `warms_up`."""
        how: StepKind = "first" if warms_up else "single" if self.first_calls_are_typical else "warmed"
        found = self._ask(functools.partial(self.executor.step, how=how), point, timeout)
        if found is None:
            return None
        if self._last_step:
            self._last_step.last_process = None  # its inputs are gone
        self._last_step, visit = found, found.visits[-1]
        if visit.long_calls == 1:
            found.last_process = None
        elif visit.may_compile or visit.first_call is not None:
            ratio = (visit.first_call or 0) / max(found.median_time, 1e-12)
            self.first_calls_are_typical = not visit.may_compile and 1 / _TYPICAL < ratio < _TYPICAL
        else:
            self.first_calls_are_typical = True  # it times itself, as a program does
        self._keep_memory(point, visit.memory)
        if visit.replaces_splits:
            self.samples.splits.clear()
        if visit.split:
            self.samples.splits[point] = visit.split
        return found

    def visit_instead(self, point: Point, timeout: float | None) -> PointSamples:
        """Replace a step's single call with a visit, which warms up first. The call stands if that fails."""
        single = self.samples.by_point.pop(point)
        warmed = self.visit(point, timeout)
        if warmed is None:
            del self.samples.failures[point]
            return self.samples.by_point.setdefault(point, single)
        self._last_step = warmed
        self.first_calls_are_typical = single.median_time < _TYPICAL * warmed.median_time
        return warmed

    def _keep_memory(self, point: Point, reading: Visit | VisitFailed | None) -> None:
        samples = self.samples
        if isinstance(reading, Visit):
            samples.memory.setdefault(point, PointSamples()).add(reading, process=0, round_number=0)
        elif isinstance(reading, Unmeasurable):
            samples.memory.clear()
            finding = f"Its memory is not known: {reading.reason}."
            samples.notes.append(Note("memory-not-measured", finding, reason=reading.reason))

    def _ask(self, ask: Callable[..., Visit], point: Point, timeout: float | None) -> PointSamples | None:
        clock = self.budget.clock
        began = clock()
        if timeout:
            timeout = max(timeout, TIMEOUT_FACTOR * self.cost(point))
        try:
            visit = ask(point, timeout)
        except VisitFailed as failure:
            self.samples.failures[point] = failure
            self.budget.extend(clock() - began)  # a hang must not cost the other points their samples
            return None
        one_time_cost = self._one_time_cost(point, visit)
        self.charge_to_start(one_time_cost + visit.overhead)
        self._last_process = self.executor.process
        found = self.samples.add(point, visit, self.executor.process, self.rounds.number)
        if own_preparation := visit.preparation - one_time_cost:
            found.preparation = own_preparation
        found.cost = max(clock() - began - visit.preparation - visit.overhead - visit.extra_cost, 0.0)
        self.on_visit(point, self.budget.fraction_spent)
        return found

    def _one_time_cost(self, point: Point, visit: Visit) -> float:
        """The seconds of a visit that its process pays once whatever the size, as for compiling or a late import."""
        known = self.samples.by_point.get(point)
        excess = 0.0
        if known is not None:
            # Another process has shown what this point needs.
            if visit.preparation > _NOISE_FACTOR * known.preparation:
                excess = visit.preparation - known.preparation
        elif self._last_process != self.executor.process and visit.first_call is not None:
            # This is the process's very first call.
            excess = min(visit.first_call - _NOISE_FACTOR * statistics.median(visit.times), visit.preparation)
        return excess if excess > self.budget.share(_LEAST_ONE_TIME_COST) else 0.0
