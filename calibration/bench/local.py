"""Running a kernel in this process: setup, warm-up, batching, and fresh inputs."""

import math
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from perfmodels.calibration.bench import pending
from perfmodels.calibration.bench.inputs import Snapshot, holders, is_array
from perfmodels.calibration.definition import Function, Kernel, Point, call_at
from perfmodels.calibration.devices import machine
from perfmodels.calibration.devices.cpu import Clock, Cpu, Stopwatch, processor_time
from perfmodels.calibration.devices.probes import Probes, waited_for_a_core
from perfmodels.calibration.plan.job import Job, Visit, VisitFailed
from perfmodels.common.units import format_bytes
from perfmodels.errors import PerfModelError

SAMPLE_SECONDS = 5e-4  # thousands of clock reads, yet short enough that most samples escape preemption
VISIT_SECONDS = 2.5e-3
MOST_SAMPLES = 5  # of one visit; more would say little, as they share its luck
REWARM_BELOW = 0.01  # a longer call reloads its data in a small part of its time


def open_device(job: Job, kernel: Kernel, clock: Clock) -> Cpu:
    # A kernel that times itself does so in a process of its own, which a context here would only disturb.
    if job.place.gpu is None or kernel.timer == "self":
        return Cpu(job.place.threads, job.place.core, processor_time if job.cpu_clock else clock)
    from perfmodels.calibration.devices.cuda import Cuda

    return Cuda(job.place.gpu, clock)


def provided_for(job: Job, xp: Any) -> dict[str, Any]:
    dtype = np.dtype(job.dtype or "float64")
    # The device's number for this process, which under a launcher may not be its number on the node.
    arch = job.place.name if job.place.gpu is None or "+" in job.place.name else f"cuda{job.place.gpu}"
    return {"xp": xp, "dtype": dtype.type, "itemsize": dtype.itemsize, "arch": arch}


def failure_from(error: BaseException) -> VisitFailed:
    """Describe an exception with the user's part of its traceback."""
    if isinstance(error, VisitFailed):
        return error
    if isinstance(error, PerfModelError):
        return VisitFailed(str(error))
    described = traceback.TracebackException.from_exception(error)
    ours = Path(__file__).resolve().parents[1]
    described.stack[:] = [
        frame
        for frame in described.stack
        if not _is_harness(Path(frame.filename).resolve(), ours) and not frame.filename.startswith("<frozen ")
    ]
    kind = "out of memory" if isinstance(error, MemoryError) else type(error).__name__
    message = str(error).strip().partition("\n")[0]
    return VisitFailed(f"{kind}: {message}" if message else kind, "".join(described.format()).rstrip())


class _Sample(NamedTuple):
    """Seconds for one call: the mean of a batch."""

    time: float
    waited: float
    """The part of `time` that was spent waiting for a core."""


@dataclass
class _Trial:
    """A point that is set up and warm."""

    function: Function
    args: tuple[Any, ...]
    stopwatch: Stopwatch
    snapshot: Snapshot | None = None
    """Set where the kernel changes inputs that can be put back."""
    set_up_again: bool = False
    calls: int = 1
    seconds: float = 0.0
    floor: float = 0.0
    memory: float = 0.0
    facts: dict[str, Any] = field(default_factory=dict)


class LocalBench:
    """Keeps each point's inputs between visits, as far as memory allows."""

    process = 0
    renewable = False

    def __init__(self, job: Job, clock: Clock = time.perf_counter, heartbeat: Callable[[], None] = lambda: None):
        self.job = job
        self.clock = clock
        self.heartbeat = heartbeat
        self._trials: dict[Point, _Trial] = {}
        self._device: Cpu | None = None

    @property
    def device(self) -> Cpu:
        assert self._device is not None
        return self._device

    def start(self) -> None:
        try:
            self.kernel = self.job.source.load()[self.job.index]
            self._device = open_device(self.job, self.kernel, self.clock)
            self._free_at_start = self.device.free_memory()
        except Exception as error:
            raise failure_from(error) from error
        self._provided = provided_for(self.job, self.device.xp)
        self._peak_at_start = machine.peak_memory()
        self._versions: dict[str, str] = {}
        # The host's speed says nothing of a GPU's.
        self._probes = Probes(self.clock) if self.job.place.gpu is None else None

    def close(self) -> None:
        self._trials.clear()
        if self._device is not None:
            self._device.close()
            self._device = None

    def visit(self, point: Point, timeout: float | None = None) -> Visit:
        try:
            try:
                return self._visit(point)
            except MemoryError:
                if not self._trials.keys() - {point}:
                    raise
            self._trials.clear()  # the inputs of other points may be what filled the memory
            self.device.release_memory()
            return self._visit(point)
        except (Exception, SystemExit) as error:
            self._trials.pop(point, None)
            raise failure_from(error) from None

    def _visit(self, point: Point) -> Visit:
        start = self.clock()
        threads = int(dict(point.params).get("threads", 0)) or None
        self.device.limit_threads(threads)
        trial, background = self._trials.get(point), None
        if trial is None:
            trial, unchanged = self._prepare(point, threads)
            background = pending.Background(processes=not self._trials)
            self._trials[point] = trial
            before = self._read_probes(Probes.read)
            samples = self._choose_batch(point, trial)
            if unchanged and unchanged.keep_changed():  # the first call left the inputs alone, and a later one did not
                trial.snapshot, trial.set_up_again, trial.calls = unchanged, not unchanged.restorable, 1
                samples = self._choose_batch(point, trial)
            del unchanged
            preparation = self.clock() - start - len(samples) * trial.seconds
        else:
            before, samples, preparation = self._read_probes(Probes.recent), [], 0.0
            if trial.seconds < REWARM_BELOW and not self.job.cold:
                self._sample(point, trial, 1)  # other points have been in the cache since
        began, used = self.clock(), processor_time()
        while not samples or (len(samples) < MOST_SAMPLES and self.clock() - began + trial.seconds < VISIT_SECONDS):
            samples.append(self._sample(point, trial, trial.calls))
        elapsed = self.clock() - began
        busy = (processor_time() - used) / elapsed if elapsed > SAMPLE_SECONDS else 0.0
        if background and (warning := background.left_running()):
            self.device.notes.append(warning)
        after = self._read_probes(Probes.read)
        peak = machine.peak_memory()
        grown = peak - self._peak_at_start if self.job.place.gpu is None else 0
        return Visit(
            times=[sample.time for sample in samples],
            waits=[sample.waited for sample in samples],
            probes=tuple(math.sqrt(one * other) for one, other in zip(before, after, strict=True)),
            first_call=trial.stopwatch.first_call if background and self.kernel.timer != "self" else None,
            facts=trial.facts,
            launch=trial.stopwatch.launch,
            floor=trial.floor,
            preparation=preparation,
            memory_share=max(trial.memory, grown) / self._free_at_start,
            busy_threads=busy / (threads or self.job.place.threads),
            peak_memory=peak,
            notes=tuple(dict.fromkeys(self.device.notes)),
            versions=self._versions,
        )

    def _read_probes(self, read: Callable[[Probes], tuple[float, ...]]) -> tuple[float, ...]:
        return read(self._probes) if self._probes else ()

    def _prepare(self, point: Point, threads: int | None) -> tuple[_Trial, Snapshot | None]:
        """The trial, and the copy of its inputs if the first call did not change them."""
        kernel = self.kernel
        needed = self._amount(kernel.memory, point)
        self._make_room(needed)
        trial = _Trial(*kernel.prepare(point, self._provided), self.device.stopwatch(kernel.timer))
        self.heartbeat()
        inputs = list(holders(trial.args))
        snapshot = Snapshot(inputs) if kernel.mutates is None else None
        self.device.limit_threads(threads)
        result = trial.stopwatch.warm_up(trial.function, trial.args)
        self.device.limit_threads(threads)
        self.heartbeat()
        if warning := pending.check_result(result):
            self.device.notes.append(warning)
        changed = snapshot.keep_changed() if snapshot else []
        trial.set_up_again = bool(kernel.mutates or (snapshot and not snapshot.restorable))
        trial.snapshot = snapshot if changed and not trial.set_up_again else None
        trial.facts = {
            "flops": self._amount(kernel.flops, point),
            "moved_bytes": self._amount(kernel.moved_bytes, point),
            **_buffer_facts(kernel, inputs, changed, result),
        }
        # The inputs, a copy of them, and about as much in results and temporaries.
        trial.memory = needed or 3 * trial.facts.get("data_bytes", 0)
        self._versions = self._versions or machine.versions()
        return trial, None if changed or trial.set_up_again else snapshot

    def _amount(self, function: Function | None, point: Point) -> float | None:
        if function is None:
            return None
        amount = float(call_at(function, point, self._provided))
        if not 0 <= amount < math.inf:
            raise VisitFailed(f"its flops, moved_bytes or memory is {amount}, and must be a finite number from 0 up")
        return amount

    def _make_room(self, needed: float | None) -> None:
        hopeless = (needed or 0) > 0.9 * self._free_at_start  # then other points need not lose their inputs
        while self._trials and not hopeless and self.device.free_memory() - (needed or 0) < self._free_at_start / 2:
            del self._trials[next(iter(self._trials))]
            self.device.release_memory()
        if needed and needed > 0.9 * (free := self.device.free_memory()):
            raise VisitFailed(f"it needs {format_bytes(needed)} of memory and {format_bytes(free)} is free")

    def _choose_batch(self, point: Point, trial: _Trial) -> list[_Sample]:
        """Grow the calls in a sample until it is long enough. A single call that is long enough is a sample."""
        while True:
            began = self.clock()
            sample = self._sample(point, trial, trial.calls)
            # Renewing inputs, flushing the cache and sleeping off the CPU's clock all limit the batch too.
            untimed_work = self._one_by_one(trial) or self.job.cpu_clock
            trial.seconds = self.clock() - began if untimed_work else sample.time * trial.calls
            if trial.seconds >= SAMPLE_SECONDS or trial.calls >= min(trial.stopwatch.most_calls, 10**6):
                break
            growth = min(10.0, 1.2 * SAMPLE_SECONDS / max(trial.seconds, 1e-12))
            trial.calls = min(math.ceil(trial.calls * growth), trial.stopwatch.most_calls)
        trial.floor = trial.stopwatch.floor(1 if self._one_by_one(trial) else trial.calls)
        return [sample] if sample.time > VISIT_SECONDS else []

    def _one_by_one(self, trial: _Trial) -> bool:
        return self.job.cold or trial.set_up_again or trial.snapshot is not None

    def _sample(self, point: Point, trial: _Trial, calls: int) -> _Sample:
        if self._one_by_one(trial) and calls > 1:
            # Asking the scheduler before each of such short calls would disturb them, and they seldom wait.
            return _Sample(sum(self._time(point, trial, 1, False).time for _ in range(calls)) / calls, 0.0)
        on_our_clock = self._probes is not None and not self.job.cpu_clock and self.kernel.timer != "self"
        return self._time(point, trial, calls, on_our_clock)

    def _time(self, point: Point, trial: _Trial, calls: int, with_waiting: bool) -> _Sample:
        while True:
            if trial.set_up_again:
                trial.function, trial.args = self.kernel.prepare(point, self._provided)
            elif trial.snapshot:
                trial.snapshot.restore()
            if self.job.cold:
                self.device.flush_cache()
            before = waited_for_a_core() if with_waiting else 0.0
            if (seconds := trial.stopwatch.time(trial.function, trial.args, calls)) is not None:
                waited = waited_for_a_core() - before if with_waiting else 0.0
                # A wait as long as the sample fell outside the timer.
                return _Sample(seconds / calls, waited / calls if 0 < waited < seconds else 0.0)


def _buffer_facts(kernel: Kernel, inputs: list[Any], changed: list[Any], result: Any) -> dict[str, Any]:
    """The bytes that a call works on, and those that would travel to a device and back."""
    arrays = [value for value in inputs if is_array(value) and not isinstance(value, np.generic)]
    # Beside a list of numbers, the arrays are only a part of the data.
    if not arrays or any(isinstance(v, list | set | bytearray) and not all(map(is_array, v)) for v in inputs):
        return {}
    detected = ["rw" if any(array is other for other in changed) else "r" for array in arrays]
    modes = [*(kernel.access or "").split(), *detected[len((kernel.access or "").split()) :]]
    results = [v for v in (result if isinstance(result, tuple) else (result,)) if is_array(v)]
    written = {id(a): a for a in [*results, *(a for a, mode in zip(arrays, modes, strict=False) if "w" in mode)]}
    knows_writes = kernel.access or kernel.mutates is None
    return {
        "data_bytes": sum(int(array.nbytes) for array in arrays),
        "bytes_in": sum(int(array.nbytes) for array, mode in zip(arrays, modes, strict=False) if "r" in mode),
        "bytes_out": sum(int(array.nbytes) for array in written.values()) if knows_writes else None,
        "extra": {"buffers": [_buffer(array) for array in arrays]},
    }


def _buffer(array: Any) -> dict[str, Any]:
    shape = [int(extent) for extent in array.shape]
    flags = getattr(array, "flags", None)
    by_columns = flags is not None and flags.f_contiguous and not flags.c_contiguous
    return {"shape": shape, "itemsize": int(array.nbytes) // max(math.prod(shape), 1), "order": "CF"[by_columns]}


def _is_harness(file: Path, calibration: Path) -> bool:
    return file.is_relative_to(calibration) and not file.is_relative_to(calibration / "kernels")
