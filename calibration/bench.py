"""Running a kernel in this process: setup, warm-up, batching, and fresh inputs."""

import gc
import inspect
import math
import os
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from perfmodels.calibration import machine
from perfmodels.calibration.cpu import Clock, Cpu, Stopwatch
from perfmodels.calibration.definition import Function, Kernel, Point, call_at
from perfmodels.calibration.inputs import Snapshot, holders, is_array
from perfmodels.calibration.job import Job, Visit, VisitFailed
from perfmodels.errors import PerfModelError
from perfmodels.units import format_bytes

SAMPLE_SECONDS = 5e-4  # thousands of clock reads, yet short enough that most samples escape preemption
VISIT_SECONDS = 4e-3
MOST_SAMPLES = 5  # of one visit; more would say little, as they share its luck
REWARM_BELOW = 0.01  # a longer call reloads its data in a small part of its time


def open_device(job: Job, kernel: Kernel, clock: Clock) -> Cpu:
    # A kernel that times itself does so in a process of its own, which a context here would only disturb.
    if job.place.gpu is None or kernel.timer == "self":
        return Cpu(job.place.threads, job.place.core, clock)
    from perfmodels.calibration.cuda import Cuda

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
    ours = Path(__file__).resolve().parent
    described.stack[:] = [
        frame
        for frame in described.stack
        if Path(frame.filename).resolve().parent != ours and not frame.filename.startswith("<frozen ")
    ]
    kind = "out of memory" if isinstance(error, MemoryError) else type(error).__name__
    message = str(error).strip().partition("\n")[0]
    return VisitFailed(f"{kind}: {message}" if message else kind, "".join(described.format()).rstrip())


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
        self._may_freeze = not gc.get_freeze_count()

    def close(self) -> None:
        self._trials.clear()
        if self._device is not None:
            self._device.close()
            self._device = None
            if self._may_freeze:
                gc.unfreeze()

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
        trial = self._trials.get(point)
        times: list[float] = []
        if trial is None:
            trial, unchanged = self._prepare(point, threads)
            self._trials[point] = trial
            times = self._choose_batch(point, trial)
            if unchanged and unchanged.keep_changed():  # the first call left the inputs alone, and a later one did not
                trial.snapshot, trial.set_up_again, trial.calls = unchanged, not unchanged.restorable, 1
                times = self._choose_batch(point, trial)
            del unchanged
            preparation = self.clock() - start - len(times) * trial.seconds
        else:
            preparation = 0.0
            if trial.seconds < REWARM_BELOW and not self.job.cold:
                self._sample(point, trial, 1)  # other points have been in the cache since
        began, used = self.clock(), _processor_time()
        while not times or (len(times) < MOST_SAMPLES and self.clock() - began + trial.seconds < VISIT_SECONDS):
            times.append(self._sample(point, trial, trial.calls))
        elapsed = self.clock() - began
        busy = (_processor_time() - used) / elapsed if elapsed > SAMPLE_SECONDS else 0.0
        peak = machine.peak_memory()
        grown = peak - self._peak_at_start if self.job.place.gpu is None else 0
        return Visit(
            times=times,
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
        self._check_result(result)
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
        if self._may_freeze:
            gc.freeze()  # the collector stays on, as in real use, but does not walk other points' inputs
        return trial, None if changed or trial.set_up_again else snapshot

    def _check_result(self, result: Any) -> None:
        if inspect.iscoroutine(result):
            result.close()
            raise VisitFailed("it returns a coroutine and does none of its work; time lambda n: asyncio.run(f(n))")
        if isinstance(result, Iterator):
            self.device.notes.append(
                "The kernel returns an iterator, whose work is not timed. Use it up, as with list()."
            )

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

    def _choose_batch(self, point: Point, trial: _Trial) -> list[float]:
        """Grow the calls in a sample until it is long enough. A single call that is long enough is a sample."""
        while True:
            began = self.clock()
            seconds = self._sample(point, trial, trial.calls)
            # Where inputs are renewed or the cache is flushed, that work is what limits the batch.
            spent = self.clock() - began if self._one_by_one(trial) else seconds * trial.calls
            trial.seconds = spent
            if spent >= SAMPLE_SECONDS or trial.calls >= min(trial.stopwatch.most_calls, 10**6):
                break
            growth = min(10.0, 1.2 * SAMPLE_SECONDS / max(spent, 1e-12))
            trial.calls = min(math.ceil(trial.calls * growth), trial.stopwatch.most_calls)
        trial.floor = trial.stopwatch.floor(1 if self._one_by_one(trial) else trial.calls)
        return [seconds] if seconds > VISIT_SECONDS else []

    def _one_by_one(self, trial: _Trial) -> bool:
        return self.job.cold or trial.set_up_again or trial.snapshot is not None

    def _sample(self, point: Point, trial: _Trial, calls: int) -> float:
        """The mean seconds of `calls` calls."""
        if self._one_by_one(trial):
            return sum(self._time(point, trial, 1) for _ in range(calls)) / calls
        return self._time(point, trial, calls) / calls

    def _time(self, point: Point, trial: _Trial, calls: int) -> float:
        while True:
            if trial.set_up_again:
                trial.function, trial.args = self.kernel.prepare(point, self._provided)
            elif trial.snapshot:
                trial.snapshot.restore()
            if self.job.cold:
                self.device.flush_cache()
            if (seconds := trial.stopwatch.time(trial.function, trial.args, calls)) is not None:
                return seconds


def _processor_time() -> float:
    used = os.times()
    return time.process_time() + used.children_user + used.children_system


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
