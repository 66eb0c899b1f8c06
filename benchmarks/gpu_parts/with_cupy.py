"""The parts that need only CuPy."""

import functools
import time
import warnings

import cupy
import numpy as np
import psutil

from gpu_parts import failure_of, kinds, measure, ratio, sized
from perfmodels.calibration import kernel, kernels
from perfmodels.calibration.definition import Point
from perfmodels.calibration.devices import nvml
from perfmodels.calibration.devices.cuda import Cuda
from report import Report

SOURCE = r"""
extern "C" __global__ void spin(unsigned long long nanoseconds) {
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do {
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    } while (now - start < nanoseconds);
}
"""
COMPILED = cupy.RawKernel(SOURCE, "spin")


def spin(microseconds: int) -> None:
    COMPILED((1,), (1,), (np.uint64(1000 * microseconds),))


def spins(report: Report) -> None:
    for graph in (False, True):
        series = measure(spin, [5, 20, 100, 1000, 10_000], graph=graph, metric="time")["cuda0"]
        for entry in series.entries:
            allowed = max(0.02 * entry.size, 0.5)
            what = f"a spin of {entry.size} µs{', through a graph' if graph else ''}, is longer by"
            report.figure(what, 1e6 * entry.time - entry.size, " µs", least=-allowed, most=allowed)
        (entry,) = measure(lambda n: spin(0), [1], graph=graph, metric="time")["cuda0"].entries
        report.figure("    a kernel that does not spin at all", 1e6 * entry.time, " µs")
        report.figure("    its launch on the host", 1e6 * (entry.launch or np.nan), " µs")


def bandwidth(report: Report) -> None:
    array_bytes = sized(2**30, 2**13)
    (copy,) = measure("d2d", [array_bytes])["cuda0"].entries
    copy_rate = 2 * array_bytes / copy.time  # it reads and writes each byte
    report.figure("a copy within the device", copy_rate / 1e9, " GB/s")
    elements = array_bytes // 8
    for name, size, least in (("axpy", elements, 85), ("dot", elements, None), ("stencil", int(elements**0.5), None)):
        (entry,) = measure(name, [size])["cuda0"].entries
        report.figure(f"{name}'s bandwidth / the copy's", 100 * entry.moved_bytes / entry.time / copy_rate, "%", least)


def graphs(report: Report) -> None:
    def launches(n: int) -> None:
        for _ in range(n):
            spin(2)

    def on_legacy_stream(microseconds: int) -> None:
        with cupy.cuda.Stream.null:
            spin(microseconds)

    other = cupy.cuda.Stream(non_blocking=True)

    def on_other_stream(microseconds: int) -> None:
        with other:
            spin(microseconds)

    few, many = measure(launches, sized([100, 3000], [2, 10]), graph=True, metric="time")["cuda0"].entries
    ratio(report, "a launch in a graph of 3,000 / in one of 100", many.time / many.size, few.time / few.size, 0.1)
    dropped = {
        "a launch on the legacy stream": on_legacy_stream,
        "the same beside one that is captured": lambda n: spin(1) or on_legacy_stream(n),
        "a launch on another stream": on_other_stream,
    }
    for what, function in dropped.items():
        report.check(f"{what} is refused", "cannot be captured" in failure_of(function, [5, 3000], graph=True))
    arrays = [one.traits for one in kernels.ALL if one.traits.dtypes]
    for name in [traits.symbol for traits in arrays if traits.fits_a_graph]:
        failure = failure_of(name, [100, sized(4000, 200)], graph=True, budget=0.05, metric="time")
        report.check(f"the built-in {name} is captured", not failure)


def pool_after(name: str, size: int, dtype: str) -> int:
    """CuPy's own peak: what an emptied pool holds after one call, and so at least what was in use at once."""
    (found,) = kernels.named(name)
    function, args = found.versions.get("cuda", found).prepare(Point(size), {"xp": cupy, "dtype": np.dtype(dtype).type})
    args = [array.copy() for array in args] if name == "fft" else args
    pool = cupy.get_default_memory_pool()
    cupy.fft.config.get_plan_cache().clear()
    pool.free_all_blocks()
    function(*args)
    return pool.total_bytes()


def memory(report: Report) -> None:
    large = sized(2**24, 2**12)
    cases = [("fft", 1024, "float64"), ("fft", 99_991, "float64"), ("fft", large, "float64")]
    cases += [("scal", large, "float64"), ("gemm", 64, "float16"), ("sort", large, "float32")]
    for name, size, dtype in cases:
        history = measure(name, [size], dtype=dtype, budget=0.05).of_metric("memory")
        ours = history["cuda0"].times[0]
        ratio(report, f"{name} at {size:,}: its {ours:,.0f} bytes / CuPy's", ours, pool_after(name, size, dtype), 0.05)
    with_temporaries = kernel(lambda x: (x * 2 + x) * x, setup=lambda n, xp: xp.ones(n))
    (ours,) = measure(with_temporaries, [large]).of_metric("memory")["cuda0"].times
    ratio(report, "an expression's memory / its three arrays", ours, 3 * 8 * large, 0.05)


def energy(report: Report) -> None:
    counter = nvml.energy_counter(Cuda.find()[0]["uuid"])
    start = time.perf_counter()
    series = measure("axpy", metric="energy")["cuda0"]
    report.figure("axpy's energy with the default budget: sizes", len(series.sizes), least=7)
    report.figure("    seconds", time.perf_counter() - start, " s")
    report.figure("    idle", series.extra["idle_power"], " W")
    print("   ", *(f"{entry.size:,}: {entry.time:.3g} J;" for entry in series.entries))

    size = int(series.sizes[-1])
    function, args = kernels.named("axpy")[0].versions["cuda"].prepare(Point(size), {"xp": cupy, "dtype": np.float64})
    joules = joules_in_a_loop(functools.partial(function, *args), counter)
    ratio(report, f"    at {size:,} / a loop of 3 s", series.times[-1], joules, 0.1)
    history = measure(spin, [5], metric=["time", "energy"])
    (seconds,), (joules,) = history["cuda0"].times, history.of_metric("energy")["cuda0"].times
    report.figure(
        "a spin of 5 µs: its power / the idle card's", joules / seconds / series.extra["idle_power"], "×", 0.9, 1.5
    )


def joules_in_a_loop(call, counter) -> float:
    """With nothing of perfmodels but the counter, over so many of its updates that the ends hardly matter."""
    device, calls = cupy.cuda.Device(), 0
    counter.joules_since_last()
    start = time.perf_counter()
    while time.perf_counter() - start < sized(3, 0.01):
        call()
        device.synchronize()
        calls += 1
    return counter.joules_since_last() / calls


def failures(report: Report) -> None:
    total = Cuda.find()[0]["memory_bytes"]
    undeclared = kernel(lambda x: x.fill(1), setup=lambda n, xp: xp.empty(n, np.uint8), mutates=False)
    for what, found in (("a kernel of one's own", undeclared), ("axpy", "axpy")):
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            sizes = measure(found, [1000, 2 * total], budget=0.1)["cuda0"].sizes.tolist()
        print(f"    {str(said[0].message).splitlines()[0]}")
        report.check(f"{what}: a full device is named, and the rest kept", sizes == [1000] and "memory" in str(said[0]))
    pinned = kernels.named("h2d")[1]
    too_much = int(0.6 * psutil.virtual_memory().available)
    report.check("most of the host's memory is not pinned", "needs" in failure_of(pinned, [too_much]))
    synchronising = measure(kernel(lambda x: x.get(), setup=lambda n, xp: xp.ones(n)), [1000])["cuda0"]
    report.check("a kernel that synchronises is pointed out", "launch-included" in kinds(synchronising))

    own = kernel(lambda x: x.__imul__(2), setup=lambda n, xp: xp.ones(n))
    history = measure(own)
    largest = history["cuda0"].sizes.max()
    report.figure(
        "a kernel that changes its input: the largest and its copy / the card", 16 * largest / total, "×", 0.1, 0.6
    )
    report.check("    no size ran out of memory", "size-left-out" not in kinds(history["cuda0"]))
