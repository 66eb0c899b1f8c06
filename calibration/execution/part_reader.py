"""Deciding which calls of a kernel are sampled for their parts, so that no stored time is changed by that."""

import contextlib
import dataclasses
import time
from collections.abc import Iterator

from perfmodels.calibration.devices.probes import waited_for_a_core
from perfmodels.calibration.devices.stopwatch import Clock
from perfmodels.calibration.execution.sampler import Sampler
from perfmodels.calibration.execution.stacks import split_of
from perfmodels.calibration.execution.trial import SingleCall
from perfmodels.calibration.plan.job import Job, Visit
from perfmodels.calibration.plan.sources import BuiltIn

_AWAKE = 0.9  # a kernel that is on a core for less of its time sleeps or waits
_WORTH_A_CALL = 0.1  # seconds; up to this, a kernel that sleeps gets a further call only to be sampled


class PartReader:
    """A tick can cut a sleep in C short, so the times of a kernel that sleeps come from calls without any."""

    def __init__(self, job: Job, clock: Clock) -> None:
        # Parts are read off the host's wall clock, which does not see a device's work or another program's.
        is_on_host = job.target.is_cpu and not (job.traits.is_program or job.traits.self_timed or job.cpu_clock)
        has_parts = is_on_host and clock is time.perf_counter and not isinstance(job.source, BuiltIn)
        self._sampler = Sampler() if has_parts else None
        self._sleeps = False
        self._last_time = 0.0

    @property
    def sampler(self) -> Sampler | None:
        """For the next call."""
        is_too_dear = self._sleeps and self._last_time > _WORTH_A_CALL
        return self._sampler if self._sampler and self._sampler.is_possible and not is_too_dear else None

    @contextlib.contextmanager
    def watching_for_sleep(self) -> Iterator[None]:
        """Around calls that are not sampled."""
        began, awake = time.perf_counter(), time.process_time() + waited_for_a_core()
        yield
        self._sleeps = time.process_time() + waited_for_a_core() - awake < _AWAKE * (time.perf_counter() - began)

    def may_have_changed(self, call: SingleCall) -> bool:
        return call.sampled.is_disturbed or (self._sleeps and bool(call.sampled.seconds))

    def added_to(self, visit: Visit, call: SingleCall | None) -> Visit:
        """A step's visit, with the split of its first call."""
        self._last_time = min(visit.times)
        if call is None or not call.sampled.seconds:
            return visit
        split = None if call.sampled.is_disturbed else split_of(call.sampled)
        return dataclasses.replace(visit, split=split, replaces_splits=call.sampled.is_disturbed)
