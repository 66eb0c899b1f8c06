"""A made-up bench on a fake clock, and the sampler that visits it."""

import dataclasses
import random

from perfmodels.calibration.definition import Point
from perfmodels.calibration.plan.job import Visit, VisitFailed
from perfmodels.calibration.sampling.budget import Budget
from perfmodels.calibration.sampling.loop import Rounds, sample
from perfmodels.calibration.sampling.samples import JobSamples
from perfmodels.calibration.sampling.schedule import PrecisionSchedule
from perfmodels.calibration.sampling.search.climb import SizeSearch
from perfmodels.calibration.sampling.visiting import Visitor
from support import Clock


class FakeExecutor:
    """Each visit is one call, after a setup and a warm-up call on the first in a process."""

    def __init__(self, time, setup=lambda n: 0.0, start=0.1, renewable=True, memory=lambda n: 0.0):
        self.clock, self.time, self.setup, self.starting, self.memory = Clock(), time, setup, start, memory
        self.renewable, self.process, self.log = renewable, -1, []

    def start(self):
        self.process += 1
        self.clock.sleep(self.starting)

    def visit(self, point, timeout):
        seconds = self.time(point.size, self)
        preparation = 0 if (self.process, point.size) in self.log else self.setup(point.size) + seconds
        self.log.append((self.process, point.size))
        if timeout and seconds > timeout:
            self.clock.sleep(timeout)
            raise VisitFailed("hung", timed_out=True)
        self.clock.sleep(preparation + max(seconds, 0.003))
        first_call, share = seconds if preparation else None, self.memory(point.size)
        return Visit(times=[seconds], first_call=first_call, preparation=preparation, memory_share=share, floor=5e-8)

    def step(self, point, timeout, how):
        seconds = self.time(point.size, self) if how == "single" else 0
        if not 0.15 <= seconds <= (timeout or seconds):
            return dataclasses.replace(self.visit(point, timeout), single_from=0.15)
        self.log.append((self.process, point.size))
        self.clock.sleep(spent := self.setup(point.size) + seconds)
        share = self.memory(point.size)
        return Visit(times=[seconds], preparation=spent, extra_cost=-seconds, long_calls=1, memory_share=share)

    def close(self):
        pass


def run(executor, sizes=(1, 2, 4, 8), budget=5.0, precision=0.02, timeout=None, aim=None):
    samples = JobSamples()
    visitor = Visitor(
        executor, samples, Budget(budget, executor.clock), timeout=timeout, rounds=Rounds(random.Random(0))
    )
    points = [Point(size) for size in sizes] if sizes else SizeSearch(aim=aim)
    sample(PrecisionSchedule(visitor, points, precision))
    return samples


def sizes_of(samples):
    return [point.size for point in samples.measured()]
