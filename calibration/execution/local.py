"""Running a job's kernel in this process, one visit at a time."""

import contextlib
import dataclasses
import gc
import math
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from perfmodels.calibration.definition import Function, Point, call_at
from perfmodels.calibration.definition.traits import has_loaded_a_compiler
from perfmodels.calibration.devices import libraries, machine
from perfmodels.calibration.devices.base import Device
from perfmodels.calibration.devices.cpu import processor_time
from perfmodels.calibration.devices.energy import EnergyMeter
from perfmodels.calibration.devices.pending import Background
from perfmodels.calibration.devices.probes import Probes
from perfmodels.calibration.devices.sensors import Absent
from perfmodels.calibration.devices.stopwatch import Clock
from perfmodels.calibration.execution.failures import failure_from
from perfmodels.calibration.execution.memory_reader import MemoryReader
from perfmodels.calibration.execution.opening import open_device, provided_for
from perfmodels.calibration.execution.part_reader import PartReader
from perfmodels.calibration.execution.room import Room, gpu_available
from perfmodels.calibration.execution.trial import SAMPLE_SECONDS, VISIT_SECONDS, Sample, SingleCall, Trial
from perfmodels.calibration.plan.job import Job, NeedsNewProcess, StepKind, Unmeasurable, Visit, VisitFailed
from perfmodels.measurements.metrics import ENERGY, MEMORY

MOST_SAMPLES = 5  # of one visit; more would say little, as they share its luck
_MOST_SINGLE_CALLS = 50
REWARM_BELOW = 0.01  # seconds; a longer call reloads its data in a small part of its time
_LONG_CALL = 0.15  # seconds; under this, the first touch of new pages can be most of a call

# An accelerator lowers its clocks when idle. After so many seconds of that, it runs the kernel for so many more.
_IDLE, _WARMING = 0.25, 0.05
_LARGEST_REUSED = 31 << 20  # bytes; once malloc has freed a block of up to 32 MiB, it reuses all smaller ones


class _Readied(NamedTuple):
    """A point that is ready for its samples, and what getting it ready has yielded."""

    trial: Trial
    probes: tuple[float, ...]
    """The speed probes' reading before the samples."""
    samples: tuple[Sample, ...] = ()
    preparation: float = 0.0
    first_call: Sample | None = None
    background: Background | None = None
    """In a point's first visit, the threads and processes from before its batches."""
    warming: float = 0.0
    """The seconds that bringing the device up to speed took."""


class LocalExecutor:
    """An `Executor` in this process. It keeps each point's inputs between visits, as far as memory allows.

    `heartbeat` is called after a setup and after each slow call, so that a worker's timeout applies to each on its own.
    """

    process = 0
    renewable = False

    def __init__(self, job: Job, clock: Clock = time.perf_counter, heartbeat: Callable[[], None] = lambda: None):
        self.job = job
        self.clock = clock
        self.heartbeat = heartbeat
        self._meter = job.quantity.meter
        self._trials: dict[Point, Trial] = {}
        self._outdated: set[Point] = set()
        """The points whose next call has to allocate and to plan again, since the device's memory was released."""
        self._device: Device | None = None
        self._busy_until = -math.inf
        self._follows_a_climb = job.points is None and job.quantity.is_duration

    @property
    def device(self) -> Device:
        assert self._device is not None, "the executor has not been started"
        return self._device

    def start(self) -> None:
        try:
            self.kernel = self.job.load_kernel()
            self._device = open_device(self.job, self.kernel, self.clock)
            self._room = Room(self.job, self.device)
            self._energy = self._energy_meter()
        except Exception as error:
            raise failure_from(error) from error
        self._provided = provided_for(self.device, self.job.dtype, self.job.choices)
        self._versions: dict[str, str] = {}
        self._changed_inputs: list[int] | None = None
        self._input_length = 0
        self._unmeasurable = False
        self._parts = PartReader(self.job, self.clock)
        self._memory = MemoryReader(
            self.job, self.kernel, self.device, self._provided, self._room, self._set_up, self.clock
        )
        self._settings: dict[str, Any] | None = {"idle_power": self._energy.idle_power} if self._energy else None
        # The host's speed says nothing of an accelerator's.
        self._probes = Probes(self.clock) if self.job.target.is_cpu else None

    def _energy_meter(self) -> EnergyMeter | None:
        if self.job.metric != ENERGY.name:
            return None
        return EnergyMeter(self.device.energy_counter(self.job.target), self.clock)

    def close(self) -> None:
        self._trials.clear()
        if self._device is not None:
            self._device.close()
            self._device = None

    def visit(self, point: Point, timeout: float | None = None) -> Visit:
        """Take a few samples. Only a worker can be stopped, so `timeout` has no effect here."""
        if self.job.metric == MEMORY.name:
            self._drop_inputs()
            with self._describing_failures(point):
                return self._read_memory(point)[0]
        if self._follows_a_climb:
            # Leave the allocator as the climb left the first process's. Otherwise the largest size that is repeated
            # would pay for new pages in every call, and stand out from the curve.
            np.empty(_LARGEST_REUSED, np.uint8)
            self._follows_a_climb = False
        with self._describing_failures(point):
            return self._visit_within_memory(point)

    @contextlib.contextmanager
    def _describing_failures(self, point: Point) -> Iterator[None]:
        try:
            yield
            return
        except (Exception, SystemExit) as error:
            self._trials.pop(point, None)
            failure = failure_from(error)
        if self.device.is_lost():
            raise VisitFailed(f"{failure.reason} (the device is lost to this process)", failure.details, crashed=True)
        raise failure

    def step(self, point: Point, timeout: float | None, how: StepKind) -> Visit:
        self._follows_a_climb = False
        if not self.job.quantity.is_duration or how == "first":
            with self._parts.watching_for_sleep():
                return self.visit(point)
        start = self.clock()
        self._drop_inputs()
        may_be_single = how == "single" and not self.job.cpu_clock
        probes = self._probes.read() if self._probes and may_be_single else ()
        with self._describing_failures(point):
            memory, call = self._call_alone(point, may_be_single)
            if call and may_be_single and call.seconds >= _LONG_CALL and self._can_be_a_sample(call):
                visit = self._visit_of(call, point, probes, self.clock() - start)
            else:
                visit = self._visit_after(call, point, self.clock() - start)
        share = max(visit.memory_share, memory.memory_share if isinstance(memory, Visit) else 0.0)
        return self._parts.added_to(dataclasses.replace(visit, memory=memory, memory_share=share), call)

    def _can_be_a_sample(self, call: SingleCall) -> bool:
        return call.ends_cleanly and not self._parts.may_have_changed(call)

    def _visit_after(self, call: SingleCall | None, point: Point, alone: float) -> Visit:
        """A step's visit, after a call that took `alone` seconds with its setup and is no sample."""
        with self._parts.watching_for_sleep():
            visit = self._visit_within_memory(point)
        # For a kernel that caches its results, only the very first call does the work.
        if call and visit.first_call and call.seconds - call.sample.waited > visit.first_call - visit.first_wait:
            visit = dataclasses.replace(visit, first_call=call.seconds, first_wait=call.sample.waited)
        visit = dataclasses.replace(visit, extra_cost=alone, long_calls=2 + bool(call))
        if call and call.ends_cleanly and call.seconds < _LONG_CALL and not self.job.cpu_clock:
            return dataclasses.replace(visit, single_from=_LONG_CALL)
        return visit

    def _drop_inputs(self) -> None:
        self._trials.clear()
        self.device.release_memory()

    def _call_alone(self, point: Point, is_needed: bool) -> tuple[Visit | VisitFailed | None, SingleCall | None]:
        """The reading of the memory or why there is none, and the call if it was timed."""
        if self.job.with_memory == "no" or self._unmeasurable:
            return None, self._set_up(self.job, point).call_once(
                point.threads
            ) if is_needed or self._parts.sampler else None
        try:
            return self._read_memory(point)
        except NeedsNewProcess as failure:
            return failure, None
        except Absent as reason:
            self._unmeasurable = True
            return Unmeasurable(str(reason)), None

    def _visit_of(self, call: SingleCall, point: Point, probes: tuple[float, ...], seconds: float) -> Visit:
        """What a visit gives, from one call that took most of these seconds."""
        after = self._probes.read() if self._probes else ()
        shares = self._room.shares_of(self._evaluate(self.kernel.memory, point) or 0.0, 0, None)
        return Visit(
            times=[call.seconds],
            waits=[call.sample.waited],
            probes=_between(probes, after),
            facts=self._facts(point, call.traffic),
            preparation=seconds,  # a first visit would set up, warm up, and then make this call
            extra_cost=-call.seconds,
            long_calls=1,
            input_length=self._input_length,
            memory_share=shares.host,
            peak_memory=machine.peak_memory(),
            notes=tuple(dict.fromkeys(self.device.notes)),
            versions=self._versions,
        )

    def _read_memory(self, point: Point) -> tuple[Visit, SingleCall | None]:
        self._room.check(self._evaluate(self.kernel.memory, point) or 0.0)
        return self._memory.read(point)

    def _amount(self, trial: Trial, samples: list[Sample]) -> float | None:
        if self._energy:
            return trial.read_energy(self._energy, statistics.median(sample.time for sample in samples))
        return trial.read_meter(self._meter) if self._meter else None

    def _visit_within_memory(self, point: Point) -> Visit:
        """If memory runs out, try once more without the inputs of the other points and the libraries' pools."""
        try:
            return self._visit(point)
        except Exception as error:
            nothing_to_free = self.job.target.is_cpu and not libraries.gpu_waits() and not self._trials.keys() - {point}
            if nothing_to_free or not libraries.is_out_of_memory(error):
                raise
        self._trials.clear()
        gc.collect()
        self.device.release_memory()
        return self._visit(point)

    def _visit(self, point: Point) -> Visit:
        start = self.clock()
        threads = point.threads
        self.device.prepare_libraries(threads)
        readied = self._revisit(point) if point in self._trials else self._first_visit(point, threads, start)
        trial = readied.trial

        samples = list(readied.samples)
        busy_cores = self._add_samples(trial, samples)
        throttled = self.device.is_throttled()
        self._busy_until = self.clock()
        left_running = readied.background.left_running() if readied.background else None
        if left_running:
            self.device.notes.append(left_running)
        probes_after = self._probes.read() if self._probes else ()
        amount = self._amount(trial, samples)
        return Visit(
            times=[sample.time for sample in samples],
            calls=trial.calls,
            amount=amount,
            waits=[sample.waited for sample in samples],
            probes=_between(readied.probes, probes_after),
            input_length=trial.input_length,
            first_call=readied.first_call.time if readied.first_call else None,
            first_wait=readied.first_call.waited if readied.first_call else 0.0,
            facts=trial.facts if amount is None else {},  # they describe timings, or give rates when divided by one
            launch=trial.stopwatch.launch,
            floor=trial.floor,
            preparation=readied.preparation,
            overhead=readied.warming,
            throttled=throttled,
            may_compile=not self.job.target.is_cpu or has_loaded_a_compiler(),
            memory_share=trial.shares.host,
            device_share=trial.shares.device,
            busy_threads=busy_cores / (threads or self.job.target.threads),
            peak_memory=machine.peak_memory(),
            notes=tuple(dict.fromkeys(self.device.notes)),
            versions=self._versions,
            settings=self._settings or {},
        )

    def _first_visit(self, point: Point, threads: int | None, start: float) -> _Readied:
        trial = self._warm_trial(point, threads)
        background = Background(processes=not self._trials)  # listing processes is slow, so only one point does
        self._trials[point] = trial
        probes = self._probes.read() if self._probes else ()
        warming = self._warm_device(trial, busy_for=trial.stopwatch.first_call)
        samples = trial.choose_batch()
        preparation = self.clock() - start - warming - len(samples) * trial.sample_seconds
        first_call = None if self.kernel.timer == "self" else trial.first_call
        return _Readied(trial, probes, tuple(samples), preparation, first_call, background, warming)

    def _revisit(self, point: Point) -> _Readied:
        trial = self._trials[point]
        probes = self._probes.recent() if self._probes else ()
        warming = self._warm_device(trial)
        if point in self._outdated and not self.job.target.is_cpu:
            self._outdated.remove(point)
            trial.run_untimed()
        if trial.sample_seconds < REWARM_BELOW and not self.job.cold:
            trial.sample(1)  # other points have been in the cache since
        return _Readied(trial, probes, warming=warming)

    def _warm_device(self, trial: Trial, busy_for: float = 0.0) -> float:
        """Run the kernel on an accelerator that was idle until `busy_for` seconds ago, and give the seconds spent."""
        if self.job.target.is_cpu or self.kernel.timer == "self":
            return 0.0
        began = self.clock()
        if began - busy_for - self._busy_until > _IDLE:
            while self.clock() - began < _WARMING:
                trial.run_untimed()
        return self.clock() - began

    def _add_samples(self, trial: Trial, samples: list[Sample]) -> float:
        """Add samples while they fit into the visit, so that it has one at least. Give the cores that were busy."""
        began, processor_before = self.clock(), processor_time()
        if not samples:
            samples.append(trial.sample(trial.calls))
        most = _MOST_SINGLE_CALLS if self.job.single_calls else MOST_SAMPLES
        while len(samples) < most and self.clock() - began + trial.sample_seconds < VISIT_SECONDS:
            samples.append(trial.sample(trial.calls))
        elapsed = self.clock() - began
        return (processor_time() - processor_before) / elapsed if elapsed > SAMPLE_SECONDS else 0.0

    def _warm_trial(self, point: Point, threads: int | None) -> Trial:
        """Run the setup and the first call."""
        needed = self._evaluate(self.kernel.memory, point) or 0.0
        self._make_room(needed)
        gpu_before = gpu_available()
        trial = self._set_up(self.job, point)
        traffic = trial.warm_up(threads)
        self._changed_inputs = trial.changed_inputs
        trial.facts = self._facts(point, traffic)
        trial.shares = self._room.shares_of(needed, traffic.get("data_bytes", 0), gpu_before)
        # Only after a call, which may have loaded libraries.
        self._versions = self._versions or machine.versions()
        if self._settings is None and self.job.quantity.is_duration and not self.job.target.is_cpu:
            self._settings = trial.settings()
        return trial

    def _set_up(self, job: Job, point: Point) -> Trial:
        trial = Trial(job, self.kernel, self.device, point, self._provided, self.clock, self.heartbeat)
        self.heartbeat()
        trial.changed_inputs = self._changed_inputs
        trial.sampler = self._parts.sampler
        self._input_length = trial.input_length
        return trial

    def _facts(self, point: Point, traffic: dict[str, Any]) -> dict[str, Any]:
        flops, moved_bytes = (self._evaluate(one, point) for one in (self.kernel.flops, self.kernel.moved_bytes))
        return {"flops": flops, "moved_bytes": moved_bytes, **traffic}

    def _evaluate(self, formula: Function | None, point: Point) -> float | None:
        """The value at a point of a kernel's `flops`, `moved_bytes` or `memory`, if it has one."""
        if formula is None:
            return None
        amount = float(call_at(formula, point, self._provided))
        if not 0 <= amount < math.inf:
            raise VisitFailed(f"its flops, moved_bytes or memory is {amount}, and must be a finite number from 0 up")
        return amount

    def _make_room(self, needed: float) -> None:
        """Drop the inputs of other points, the oldest first, and refuse a point whose `needed` bytes do not fit."""
        while self._trials and self._room.is_short_of(needed):
            oldest = next(iter(self._trials))
            del self._trials[oldest]
            self.device.release_memory()
            self._outdated = set(self._trials)
        self._room.check(needed)


def _between(before: tuple[float, ...], after: tuple[float, ...]) -> tuple[float, ...]:
    """The probes' readings during a visit."""
    return tuple(math.sqrt(one * other) for one, other in zip(before, after, strict=True))
