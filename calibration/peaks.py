"""Measuring what an architecture can do at best, so that a kernel's time can be set against it."""

import contextlib
import dataclasses
import json
import math
import os
import time
from pathlib import Path
from typing import Any, NamedTuple

from perfmodels.calibration.definition import Kernel, Point, call_at
from perfmodels.calibration.definition.inputs import numpy_dtype
from perfmodels.calibration.devices import machine
from perfmodels.calibration.devices.base import Device
from perfmodels.calibration.devices.cuda import Cuda
from perfmodels.calibration.devices.opencl import OpenCL
from perfmodels.calibration.devices.registry import kind_of
from perfmodels.calibration.devices.target import Target
from perfmodels.calibration.execution.opening import provided_for
from perfmodels.calibration.execution.workers import STARTING_TIMEOUT, Worker
from perfmodels.calibration.kernels import arrays
from perfmodels.calibration.kernels.multiply_adds import multiply_adds
from perfmodels.calibration.plan.job import Job
from perfmodels.calibration.plan.sources import BuiltIn
from perfmodels.calibration.sampling.host_speed import cache_folder
from perfmodels.common.files import write_atomically
from perfmodels.measurements.entries import Entries
from perfmodels.measurements.peaks import Peaks
from perfmodels.measurements.series import Series
from perfmodels.store.names import digest

_TF32 = "TF32"  # in place of float32, where a library may use it
_REMEMBERED = 86400  # seconds; peaks that were measured on a busy machine must not stay for long

# The bandwidth is measured on arrays that each hold so many caches, and at least so many bytes.
_CACHES_PER_ARRAY = 4
_LEAST_ARRAY = 64 << 20
_LEAST_ARRAY_ON_A_GPU = 256 << 20  # a shorter pass would be mostly its start and its end

# The flops are measured at ever larger sizes, until a call takes so many seconds.
_FIRST_SIZE = 256
_LONG_ENOUGH = 0.003
_FEWEST_SIZES = 3  # on a busy machine, even the first may take that long

# Each kernel runs so often and for so long, which also raises a GPU's clocks. Its quickest call counts.
_FEWEST_CALLS, _SECONDS_EACH = 3, 0.06


def dtype_of_peaks(job: Job, series: Series) -> str | None:
    """The dtype whose peaks a job's times are set against, or None if they have nothing to do with peaks."""
    entries = series.entries
    declares_work = not entries.columns.keys().isdisjoint(("flops", "moved_bytes"))
    is_transfer = isinstance(job.source, BuiltIn) and job.traits.size_unit == "bytes"
    if not declares_work or is_transfer or job.cpu_clock or job.target.is_group or "threads" in entries.params:
        return None
    # Without a dtype, the largest of its arrays decides; the others may be indices or scales.
    buffers = entries[-1].extra.get("buffers") or [{"shape": [], "itemsize": 8}]
    largest = max(buffers, key=lambda buffer: math.prod(buffer["shape"]))
    dtype = job.dtype or {1: "float16", 2: "float16", 4: "float32"}.get(largest["itemsize"], "float64")
    if dtype in ("float64", "complex128"):
        return "float64"
    # Only CUDA's library reaches what the hardware can do with fewer bits.
    if dtype in ("float16", "bfloat16") and job.target.kind == Cuda.kind:
        return dtype
    return _TF32 if series.extra.get("tf32") else "float32"


def known_flops(job: Job, entries: Entries, dtype: str) -> float:
    """The flops a second that a job has shown to be possible. Only a built-in kernel's count is known to be right."""
    if not isinstance(job.source, BuiltIn) or job.dtype != dtype:
        return 0.0
    rates = [entry.flops / entry.time for entry in entries if entry.flops and entry.time]
    return max(rates, default=0.0)


def peaks_of(target: Target, dtype: str, host: str, *, may_measure: bool, least_flops: float = 0.0) -> Peaks | None:
    """Those in the user's cache folder if they are recent, and otherwise new ones if `may_measure`.

    Raises:
        VisitFailed: They could not be measured.
    """
    path = cache_folder() / "peaks" / f"{digest([host, target.name, dict(target.device), dtype], 12)}.json"
    known = _recent(path)
    peaks = known or (_measure_in_worker(target, dtype) if may_measure else None)
    if peaks is None:
        return None
    peaks = peaks._replace(flops=max(peaks.flops, least_flops))
    if peaks != known:
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            measured = path.stat().st_mtime if known else time.time()
            write_atomically(path, json.dumps(peaks._asdict()).encode())
            os.utime(path, (measured, measured))  # raising one peak does not renew the other
    return peaks


def _measure_in_worker(target: Target, dtype: str) -> Peaks:
    """In a process of its own, since such large arrays change how malloc serves any later kernel."""
    environment, as_it_sees_it = kind_of(target).confined(target)
    environment["CUPY_TF32"] = str(int(dtype == _TF32))
    with contextlib.closing(Worker(target.threads, environment)) as worker:
        call = measure, as_it_sees_it, "float32" if dtype == _TF32 else dtype
        peaks: Peaks = worker.ask("call", call, STARTING_TIMEOUT)
    return peaks._replace(dtype=dtype)


def _recent(path: Path) -> Peaks | None:
    with contextlib.suppress(OSError, ValueError):
        if time.time() - path.stat().st_mtime < _REMEMBERED:
            return Peaks.from_stored(json.loads(path.read_bytes()))
    return None


def measure(target: Target, dtype: str) -> Peaks:
    """Measure the peaks of a target, in this process."""
    with contextlib.closing(kind_of(target)(target, time.perf_counter)) as device:
        device.prepare_libraries()
        return Peaks(flops=_flops(device, dtype), bandwidth=_bandwidth(device, dtype), dtype=dtype)


def _bandwidth(device: Device, dtype: str) -> float:
    target = device.target
    is_a_cpu = target.is_cpu or target.device.get("is_cpu")
    cache = target.device.get("cache_bytes") or machine.largest_cache() or 0
    array_bytes = max(_CACHES_PER_ARRAY * cache, _LEAST_ARRAY if is_a_cpu else _LEAST_ARRAY_ON_A_GPU)
    # Wide elements keep the most bytes in flight. Not every OpenCL device has float64, unless it was asked for.
    element = numpy_dtype("float32" if target.kind == OpenCL.kind and dtype != "float64" else "float64")
    size = array_bytes // element.itemsize
    x, y = device.xp.ones(size, element), device.xp.ones(size, element)
    streams = [(arrays.copy, (x, y)), (arrays.scal, (x,)), (arrays.dot, (x, y))]
    if not target.is_cpu:  # NumPy's has a temporary
        streams.append((arrays.axpy, (x, y)))
    return max(_best_rate(device, kernel, "moved_bytes", size, element.name, inputs).rate for kernel, inputs in streams)


def _flops(device: Device, dtype: str) -> float:
    """By the library's matrix product. OpenCL has no such library, so there it is by multiply-adds on registers."""
    kernel, growth = (multiply_adds, 4) if device.target.kind == OpenCL.kind else (arrays.gemm, 2)
    found: list[_Best] = []
    while len(found) < _FEWEST_SIZES or found[-1].seconds < _LONG_ENOUGH:
        found.append(_best_rate(device, kernel, "flops", _FIRST_SIZE * growth ** len(found), dtype))
    return max(best.rate for best in found)


class _Best(NamedTuple):
    rate: float
    seconds: float


def _best_rate(device: Device, kernel: Kernel, work: str, size: int, dtype: str, inputs: tuple[Any, ...] = ()) -> _Best:
    """A kernel's "flops" or "moved_bytes" a second in its quickest call, on these inputs or else on its own."""
    kernel = kernel.versions.get(device.target.kind, kernel)
    if inputs:
        kernel = dataclasses.replace(kernel, setup=lambda: inputs)
    point, provided = Point(size), provided_for(device, dtype)
    function, args = kernel.prepare(point, provided)
    stopwatch = device.stopwatch("device")
    stopwatch.warm_up(function, args)
    times: list[float] = []
    began = device.clock()
    while len(times) < _FEWEST_CALLS or device.clock() - began < _SECONDS_EACH:
        if seconds := stopwatch.time(function, args, 1):
            times.append(seconds)
    return _Best(call_at(getattr(kernel, work), point, provided) / min(times), min(times))
