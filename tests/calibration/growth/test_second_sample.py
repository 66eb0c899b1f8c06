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
    """A linear kernel with a small part that is quadratic, either always or only in the first call at a size."""

    def __init__(self, only_at_first):
        super().__init__(lambda n, _: 1e-6 * n)
        self.only_at_first, self.touched = only_at_first, set()

    def step(self, point, timeout, how):
        n = point.size
        ones = 1e-9 * n if self.only_at_first and n in self.touched else 2e-13 * n**2
        self.touched.add(n)
        spent = {(Function("rest"),): Spent(1e-6 * n, 0.0), (Function("ones"),): Spent(ones, 0.0)}
        return dataclasses.replace(super().step(point, timeout, how), split=Split(spent, 1e-5, frozenset()))


@pytest.mark.parametrize("points", [SizeSearch(), [Point(2**power) for power in range(14, 21)]], ids=["climb", "given"])
@pytest.mark.parametrize(("only_at_first", "verdict"), [(True, "pass"), (False, "fail")])
def test_a_slow_first_touch_of_pages_is_no_quadratic(points, only_at_first, verdict):
    executor = WithParts(only_at_first)
    visitor = Visitor(executor, JobSamples(), Budget(5.0, executor.clock))
    schedule = GrowthSchedule(visitor, points, {"time": parse_bound("n")}, "kernel")
    schedule.start()
    assert schedule.checks[0].verdict == verdict
