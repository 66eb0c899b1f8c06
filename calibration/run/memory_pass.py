"""The memory that a calibration records beside its times: one further call at each point that it can afford."""

import math

import numpy as np

from perfmodels.calibration.definition import Point
from perfmodels.calibration.plan.job import Unmeasurable, VisitFailed
from perfmodels.calibration.run.samples import JobSamples
from perfmodels.calibration.run.visiting import TIMEOUT_FACTOR, Visitor
from perfmodels.common.notes import Note

_SHARE = 0.14  # of the budget, or of the time spent if that is more
_LEAST_ALLOWANCE = 0.3  # seconds
_FOR_ONE_POINT = 0.65  # of the allowance, so that smaller points fit beside the largest
_MOST_POINTS = 200
_FORKING = 0.006  # seconds


class MemoryPass:
    """Its `samples` are in bytes. With `every_point`, it measures them all whatever that costs."""

    def __init__(self, visitor: Visitor, every_point: bool, needs_fresh_process: bool) -> None:
        self.samples = JobSamples()
        self.done = False
        self.needs_fresh_process = needs_fresh_process
        """An accelerator's allocator can tell its peak at any time, and there a new process may have to compile."""
        self._visitor = visitor
        self._every_point = every_point

    def run(self) -> None:
        try:
            self._weigh_affordable()
        finally:
            self.done = True

    def _weigh_affordable(self) -> None:
        visitor, budget = self._visitor, self._visitor.budget
        allowance = max(_SHARE * max(budget.seconds, budget.seconds - budget.left), _LEAST_ALLOWANCE)
        if self._every_point:
            allowance = math.inf
        points = visitor.samples.working_points()
        end = math.inf
        for point in self._by_priority(points, allowance):
            if budget.clock() + self._cost(point) > end:
                continue
            if not self._weigh(point):
                return
            end = min(end, budget.clock() + allowance)  # from the first one's end, since that pays for late imports
        if len(self.samples.by_point) < len(points):
            self.samples.notes.append(_fewer(len(self.samples.by_point), len(points)))

    def _weigh(self, point: Point) -> bool:
        visitor = self._visitor
        timeout = visitor.timeout and max(visitor.timeout, TIMEOUT_FACTOR * self._cost(point))
        try:
            self.samples.add(point, visitor.bench.weigh(point, timeout), process=0, round_number=0)
        except Unmeasurable as failure:
            self.samples.by_point.clear()
            finding = f"Its memory is not known: {failure.reason}."
            self.samples.notes.append(Note("memory-not-measured", finding, reason=failure.reason))
            return False
        except VisitFailed as failure:
            finding = f"Memory could not be measured at {point}: {failure.reason}"
            self.samples.notes.append(Note("memory-not-measured", finding, reason=failure.reason))
            return False
        visitor.on_visit(None, visitor.budget.fraction_spent)
        return True

    def _cost(self, point: Point) -> float:
        """A first visit's preparation is a setup and at least one call, as this is."""
        found = self._visitor.samples.by_point[point]
        return max(found.preparation, found.median_time) + _FORKING

    def _by_priority(self, points: list[Point], allowance: float) -> list[Point]:
        """The smallest, the dearest that is affordable, and then each time the one that is furthest from those."""
        points = sorted(point for point in points if self._cost(point) <= _FOR_ONE_POINT * allowance)
        if len(points) < 3 or self._every_point:
            return points
        x = np.log([list(point.as_dict().values()) for point in points])
        costs = np.array([self._cost(point) for point in points])
        order = list(dict.fromkeys([0, int(costs.argmax())]))
        distances = np.linalg.norm(x - x[0], axis=1)
        while len(order) < min(len(points), _MOST_POINTS):
            distances = np.minimum(distances, np.linalg.norm(x - x[order[-1]], axis=1))
            # The dearer a point, the larger its memory, and the more it says about still larger ones.
            order.append(int((distances * np.sqrt(costs)).argmax()))
        return [points[row] for row in order]


def _fewer(measured: int, points: int) -> Note:
    return Note(
        "memory-at-fewer-sizes",
        f"Memory was measured at {measured:,} of {points:,} points, to keep to the budget.",
        "For all of them, add --metric time --metric memory.",
        python_advice="For all of them, pass metric=['time', 'memory'].",
        measured=measured,
        points=points,
    )
