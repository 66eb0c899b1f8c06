"""A kernel that is set up at one point: warming it up, batching its calls, and giving each call fresh inputs."""

import contextlib
import functools
import inspect
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from perfmodels.calibration.definition import Kernel, Point
from perfmodels.calibration.definition.inputs import Unbuilt, mutable_parts
from perfmodels.calibration.devices.base import Device
from perfmodels.calibration.devices.energy import EnergyMeter
from perfmodels.calibration.devices.gauges import Gauge
from perfmodels.calibration.devices.pending import items_of
from perfmodels.calibration.devices.probes import waited_for_a_core
from perfmodels.calibration.devices.stopwatch import Clock, stated_seconds
from perfmodels.calibration.execution.room import Shares
from perfmodels.calibration.execution.sampler import Sampled, Sampler
from perfmodels.calibration.execution.snapshot import Snapshot
from perfmodels.calibration.execution.traffic import traffic_facts
from perfmodels.calibration.plan.job import Job, VisitFailed
from perfmodels.common.notes import Note
from perfmodels.measurements.metrics.base import Meter

SAMPLE_SECONDS = 5e-4  # thousands of clock reads, yet short enough that most samples escape preemption
VISIT_SECONDS = 2.5e-3  # a visit takes samples for about this long

_MOST_CALLS = 10**6  # a batch stops growing here, even if the clock has not moved
_SLOW_BATCH = 0.1  # seconds; a timeout is for one call, so it starts again after a batch this long
_MOST_GROWTH = 10.0  # of a batch in one step
_OVERSHOOT = 1.2  # a batch aims at this many times SAMPLE_SECONDS, so as not to fall just short

_LAZY = Note("lazy-result", "The kernel returns an iterator, whose work is not timed.", "Use it up, as with list().")


class Sample(NamedTuple):
    """Seconds for one call: the mean of a batch."""

    time: float
    waited: float
    """The part of `time` that was spent waiting for a core."""


class SingleCall(NamedTuple):
    """A first call, on inputs that are used only once."""

    sample: Sample
    peak: int
    """What the gauge read as the call ended."""
    traffic: dict[str, Any]
    ends_cleanly: bool
    """False if it left threads running, which only later calls wait for inside the timed loop."""
    sampled: Sampled

    @property
    def seconds(self) -> float:
        return self.sample.time


class Trial:
    """One point's inputs and stopwatch. Making it runs the setup; `warm_up` and `choose_batch` come before `sample`."""

    def __init__(
        self,
        job: Job,
        kernel: Kernel,
        device: Device,
        point: Point,
        provided: Mapping[str, Any],
        clock: Clock,
        heartbeat: Callable[[], None],
    ) -> None:
        self.heartbeat = heartbeat
        self.job = job
        self.kernel = kernel
        self.device = device
        self.clock = clock
        self._set_up = functools.partial(kernel.prepare, point, provided)
        self._function, self._args = self._set_up()
        self.stopwatch = device.graph_stopwatch() if job.graph else device.stopwatch(kernel.timer)

        # Waiting for a core adds to the time only on this process's wall clock.
        self._on_wall_clock = job.target.is_cpu and not job.cpu_clock and kernel.timer != "self"

        self.first_call = Sample(0.0, 0.0)
        """The one that `warm_up` made."""
        self.calls = 1
        """The calls in one sample."""
        self.sample_seconds = 0.0
        """About how long it takes to get one sample."""
        self.floor = 0.0
        """The seconds that the stopwatch reports for a call that does nothing."""
        self.shares = Shares()
        self.facts: dict[str, Any] = {}
        """The fields of its entry that are not timings."""

        # Inputs that a call changes are renewed in one of two ways: by a new setup, or from a snapshot.
        self._needs_new_setup = False
        self._to_restore: Snapshot | None = None
        self._unchanged_so_far: Snapshot | None = None
        """A snapshot that the first call gave no reason to use. It is kept until the batch has been chosen."""

        self.changed_inputs: list[int] | None = None
        """The places among the inputs' parts of those that a call changes, once it is known that they are arrays."""
        self.sampler: Sampler | None = None
        """For `call_once`, if its parts are wanted."""
        self.input_length = max((_length_of(arg) for arg in self._args), default=0)

    def call_once(self, threads: int | None, read_peak: Callable[[], int] = int) -> SingleCall:
        """In place of all other calls. It takes no copy of the inputs, so `changed_inputs` has to be set for it."""
        peak = 0

        def call() -> Any:
            nonlocal peak
            result = self._function(*self._args)
            peak = read_peak()  # now, since looking through the result for unfinished work takes memory too
            return result

        self.device.prepare_libraries(threads)
        self._reset()
        waited_before = waited_for_a_core()
        with self.sampler.sampling(call.__code__) if self.sampler else contextlib.nullcontext(Sampled()) as sampled:
            result = self.stopwatch.warm_up(call, ())
        waited = waited_for_a_core() - waited_before if self._on_wall_clock else 0.0
        self.heartbeat()
        if self.stopwatch.ends_on_host:
            peak = read_peak()
        check_result(result)
        traffic = {}
        if self.changed_inputs is not None:
            inputs = list(mutable_parts(self._args))
            changed = [part for index, part in enumerate(inputs) if index in self.changed_inputs]
            traffic = traffic_facts(self.kernel, inputs, changed, result)
        if self.kernel.timer == "self":
            return SingleCall(Sample(stated_seconds(result), 0.0), peak, traffic, True, sampled)
        freeing = self.clock()
        del result  # as in a timed loop
        seconds = self.stopwatch.first_call + self.clock() - freeing - sampled.overhead
        sample = Sample(seconds, self.stopwatch.delay(waited, seconds))
        return SingleCall(sample, peak, traffic, not self.stopwatch.leaves_threads, sampled)

    def warm_up(self, threads: int | None) -> dict[str, Any]:
        """Make the first call, see whether it changes its inputs, and give the facts of its arrays."""
        inputs = list(mutable_parts(self._args))
        if any(isinstance(part, Unbuilt) for part in inputs):
            self._first_call(inputs, threads)  # it builds the weights, which the next one may change
            self._reset()
            self._to_restore = None
            inputs = list(mutable_parts(self._args))
        return self._first_call(inputs, threads)

    def _first_call(self, inputs: list[Any], threads: int | None) -> dict[str, Any]:
        snapshot = Snapshot(inputs) if self.kernel.mutates is None else None
        # The setup, and then the call, may each load a library with a thread pool of its own.
        self.device.prepare_libraries(threads)
        waited_before = waited_for_a_core()
        result = self.stopwatch.warm_up(self._function, self._args)
        waited = waited_for_a_core() - waited_before if self._on_wall_clock else 0.0
        self.first_call = Sample(self.stopwatch.first_call, self.stopwatch.delay(waited, self.stopwatch.first_call))
        self.device.prepare_libraries(threads)
        self.heartbeat()
        note = check_result(result)
        if note:
            self.device.notes.append(note)

        changed = snapshot.keep_changed() if snapshot else []
        if self.kernel.mutates or (snapshot and not snapshot.restorable):
            self._needs_new_setup = True
        elif changed:
            self._to_restore = snapshot
        else:
            self._unchanged_so_far = snapshot
        traffic = traffic_facts(self.kernel, inputs, changed, result)
        if traffic:
            changed_ids = set(map(id, changed))
            self.changed_inputs = [index for index, part in enumerate(inputs) if id(part) in changed_ids]
        return traffic

    def choose_batch(self) -> list[Sample]:
        """Set the calls in a sample. If one call alone fills a visit, it is given as that visit's sample."""
        last = self._grow_batch()
        snapshot, self._unchanged_so_far = self._unchanged_so_far, None
        if snapshot and snapshot.keep_changed():  # the first call left the inputs alone, and a later one did not
            self._to_restore = snapshot
            self._needs_new_setup = not snapshot.restorable
            self.calls = 1
            last = self._grow_batch()
        return [last] if last.time > VISIT_SECONDS else []

    def _grow_batch(self) -> Sample:
        """Add calls until a sample is long enough, and give the last sample."""
        most_calls = 1 if self.job.single_calls else self.stopwatch.most_calls
        while True:
            began = self.clock()
            sample = self.sample(self.calls)
            most_calls = min(most_calls, self.stopwatch.most_calls)
            self.calls = min(self.calls, most_calls)
            # Renewing inputs, flushing the cache and sleeping off the CPU's clock all limit the batch too.
            has_untimed_work = self._one_by_one or self.job.cpu_clock
            self.sample_seconds = self.clock() - began if has_untimed_work else sample.time * self.calls
            if self.sample_seconds >= SAMPLE_SECONDS or self.calls >= min(most_calls, _MOST_CALLS):
                break
            growth = min(_MOST_GROWTH, _OVERSHOOT * SAMPLE_SECONDS / max(self.sample_seconds, 1e-12))
            self.calls = min(math.ceil(self.calls * growth), most_calls)
        self.floor = self.stopwatch.floor(1 if self._one_by_one else self.calls)
        return sample

    @property
    def _one_by_one(self) -> bool:
        """Whether each call is timed alone, since untimed work has to come before it."""
        return self.job.cold or self._needs_new_setup or self._to_restore is not None

    def sample(self, calls: int) -> Sample:
        if self._one_by_one and calls > 1:
            # Asking the scheduler before each of such short calls would disturb them, and they seldom wait.
            total = sum(self._time(1, with_waiting=False).time for _ in range(calls))
            return Sample(total / calls, 0.0)
        return self._time(calls, with_waiting=self._on_wall_clock)

    def _time(self, calls: int, with_waiting: bool) -> Sample:
        seconds = None
        while seconds is None:  # a stopwatch may spend a batch on finding out how to time it
            calls = min(calls, self.stopwatch.most_calls)
            self._reset()
            waited_before = waited_for_a_core() if with_waiting else 0.0
            seconds = self.stopwatch.time(self._function, self._args, calls)
            if seconds is None or seconds > _SLOW_BATCH:
                self.heartbeat()
        waited = waited_for_a_core() - waited_before if with_waiting else 0.0
        return Sample(seconds / calls, self.stopwatch.delay(waited, seconds) / calls)

    def run_untimed(self, calls: int = 1) -> None:
        """Make some calls on fresh inputs, and wait for them."""
        batches = [1] * calls if self._one_by_one else [calls]
        began = self.clock()
        for batch in batches:
            self._reset()
            self.stopwatch.call_untimed(self._function, self._args, batch)
        if self.clock() - began > _SLOW_BATCH:
            self.heartbeat()

    def _fresh_call(self) -> Callable[[], Any]:
        """One untimed call, whose inputs have been renewed already."""
        self._renew()
        return functools.partial(self.stopwatch.call_untimed, self._function, self._args)

    def settings(self) -> dict[str, Any]:
        """The device's, for the libraries that this kernel uses."""
        return self.device.settings(lambda: self._fresh_call()(), self._args)

    def read_peak(self, gauge: Gauge) -> int:
        """The most bytes in use during one call. It is the trial's last, since our copies of the inputs must go."""
        call = self._fresh_call()
        self._to_restore = self._unchanged_so_far = None
        gauge.restart()
        _result = call()
        return gauge.peak()

    def read_meter(self, meter: Meter) -> float:
        """Make one untimed call under a metric's meter, and give the amount that it took."""
        amount = float(meter(self._fresh_call()))
        if not 0 <= amount < math.inf:
            raise VisitFailed(f"its {self.job.metric} is {amount}, and must be a finite number from 0 up")
        return amount

    def read_energy(self, meter: EnergyMeter, seconds: float) -> float:
        """The joules of one call that takes so many seconds. Neither the gaps between calls count, nor new inputs."""
        above_idle = meter.above_idle(self.run_untimed)
        if self._one_by_one:
            above_idle -= meter.above_idle(self._renew)
        # No work draws less than idling, so a difference below zero is the counter's noise.
        return meter.idle_power * seconds + max(above_idle, 0.0)

    def _renew(self, times: int = 1) -> None:
        for _ in range(times):
            self._reset()
            self.stopwatch.wait()

    def _reset(self) -> None:
        """Give the next call the inputs that the first one had, and cold caches if the job asks for them."""
        if self._needs_new_setup:
            self._args = ()  # or both would have to fit in memory
            self._function, self._args = self._set_up()
        elif self._to_restore:
            self._to_restore.restore()
        if self.job.cold:
            self.device.flush_cache()


def _length_of(value: Any) -> int:
    try:
        return len(value)
    except Exception:  # most have none, and a sparse matrix raises
        return 0


def check_result(result: Any) -> Note | None:
    """Refuse a result that only an event loop could finish. For one that is merely lazy, give a warning."""
    first = next(iter(items_of(result)), None)
    if inspect.isawaitable(first) or inspect.isasyncgen(first):
        if inspect.iscoroutine(first):
            first.close()  # or Python warns that it was never awaited
        raise VisitFailed(
            "it returns a coroutine, task or asynchronous generator and does none of its work; "
            "time a function that runs it to its end, such as lambda n: asyncio.run(f(n))"
        )
    return _LAZY if isinstance(result, Iterator) else None
