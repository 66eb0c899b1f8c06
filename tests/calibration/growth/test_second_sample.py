"""A part that is one call in C is accused only if a second sample bears that out."""

import dataclasses

import pytest

from perfmodels.calibration.definition import Point
from perfmodels.calibration.growth.bounds import parse_bound
from perfmodels.calibration.growth.schedule import GrowthSchedule
from perfmodels.calibration.sampling.budget import Budget
from perfmodels.calibration.sampling.samples import JobSamples
from perfmodels.calibration.sampling.search.climb import SizeSearch
from perfmodels.calibration.sampling.visiting import Visitor
from perfmodels.measurements.parts import Function, Spent, Split
from sampling_support import FakeExecutor


class WithParts(FakeExecutor):
    """A linear kernel with a small part that is quadratic in the first call at a size, and takes `later` after it."""

    def __init__(self, later):
        super().__init__(lambda n, _: 1e-6 * n)
        self.later, self.touched = later, set()

    def step(self, point, timeout, how):
        n = point.size
        ones = self.later(n) if n in self.touched else 2e-13 * n**2
        self.touched.add(n)
        seconds = {"rest": 1e-6 * n, "ones": ones}
        spent = {(Function(name),): Spent(one, 0.0) for name, one in seconds.items() if one}
        return dataclasses.replace(super().step(point, timeout, how), split=Split(spent, 1e-5, frozenset()))


@pytest.mark.parametrize("points", [SizeSearch(), [Point(2**power) for power in range(14, 21)]], ids=["climb", "given"])
@pytest.mark.parametrize(
    ("later", "verdict"),
    [(lambda n: 1e-9 * n, "pass"), (lambda n: 2e-13 * n**2, "fail"), (lambda n: 0, "fail")],
    ids=["first touch", "quadratic", "cached quadratic"],
)
def test_a_slow_first_touch_of_pages_is_no_quadratic(points, later, verdict):
    executor = WithParts(later)
    visitor = Visitor(executor, JobSamples(), Budget(5.0, executor.clock))
    schedule = GrowthSchedule(visitor, points, {"time": parse_bound("n")}, "kernel")
    schedule.start()
    assert schedule.checks[0].verdict == verdict
