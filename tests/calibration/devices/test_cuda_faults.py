"""What goes wrong on a real GPU, as the stand-in imitates it."""

import json
import sys
import types
from pathlib import Path

import numpy as np
import pytest

from perfmodels import load
from perfmodels.calibration import Recorder, kernel
from perfmodels.calibration.definition import Point
from perfmodels.calibration.devices import libraries, tf32
from perfmodels.calibration.devices.cuda import Cuda
from perfmodels.calibration.execution import workers
from perfmodels.calibration.execution.local import LocalExecutor
from perfmodels.calibration.plan.job import Visit, VisitFailed
from perfmodels.calibration.plan.options import Options
from perfmodels.calibration.plan.planning import make_plan
from perfmodels.calibration.plan.sources import GivenKernel, find
from perfmodels.calibration.recording import events
from perfmodels.calibration.sampling.budget import Budget
from perfmodels.calibration.sampling.samples import JobSamples
from perfmodels.calibration.sampling.search.climb import Climb, SizeSearch
from perfmodels.calibration.sampling.visiting import Visitor
from support import measure, only_series


def on_device(gpu, work, **options):
    return only_series(measure(work, gpu.clock, **{"archs": ["cuda0"], "sizes": [1], "budget": 4, **options}))


def job_for(source, **options):
    return make_plan([source], Options(**{"archs": ["cuda0"], **options})).jobs[0]


def kinds(series):
    return {warning.kind for warning in series.warnings}


# Costs that are paid once


@pytest.mark.parametrize("compiles_at", [None, 2, 1000])
def test_compiling_does_not_end_the_search_for_sizes(gpu, monkeypatch, compiles_at):
    monkeypatch.setattr(gpu, "FIRST_CALL", 1.5)
    compiled = []

    def work(n):
        if compiles_at and n >= compiles_at and not compiled:
            compiled.append(n)
            gpu.state.now += 5.4
        gpu.launch(2e-6 + 1e-10 * n)

    found = on_device(gpu, kernel(work), sizes=None)
    assert (len(found.sizes) >= 8, found.sizes.max() > 1e7) == (True, True)
    assert found.times == pytest.approx(2e-6 + 1e-10 * found.sizes, rel=0.04)


def test_looking_for_changed_inputs_compiles_no_reduction(gpu):
    @kernel(setup=lambda n, xp: (xp.ones(n), xp.ones(n)))
    def add(x, y):
        y += x

    on_device(gpu, add, sizes=[100])
    assert not gpu.state.compiled_reductions


def test_a_size_that_may_be_compiling_gets_the_whole_timeout(gpu):
    timeouts = set()

    class Executor(LocalExecutor):
        renewable = True

        def step(self, point, timeout, how):
            timeouts.add(timeout)
            return super().step(point, None, how)

    executor = Executor(job_for(GivenKernel(kernel(lambda n: gpu.launch(1e-6 * n)))), gpu.clock)
    visitor = Visitor(executor, JobSamples(), Budget(4, gpu.clock), timeout=24)
    visitor.start_process()
    Climb(visitor, SizeSearch(), reserve=2).run()
    executor.close()
    assert timeouts == {24}


def test_an_idle_device_is_brought_up_to_speed_first(gpu):
    gpu.state.idle_slowdown = 3

    def slow_setup(n):
        gpu.state.now += 0.5
        return n

    found = on_device(gpu, kernel(lambda n: gpu.launch(1e-4), setup=slow_setup), sizes=[1, 2])
    assert max(entry.raw["time"].max() for entry in found.entries) == pytest.approx(1e-4, rel=0.01)


# The check against the host's time


@pytest.mark.parametrize("seconds", [1.5e-4, 2e-3, 2e-2])
def test_work_on_another_stream_beside_a_small_launch(gpu, seconds):
    found = on_device(gpu, kernel(lambda n: gpu.launch(3e-6) or gpu.launch_on_another_stream(seconds)))
    assert (found.times[0], kinds(found)) == (pytest.approx(seconds + 2 * gpu.LAUNCH, rel=0.03), {"other-stream"})


@pytest.mark.parametrize("seconds", [1e-3, 2e-2])
def test_work_on_the_host_beside_a_small_launch(gpu, seconds):
    def work(n):
        gpu.launch(3e-6)
        gpu.state.now += seconds

    found = on_device(gpu, kernel(work))
    assert (found.times[0], found.entries[0].launch) == (pytest.approx(seconds, rel=0.03), None)
    assert kinds(found) & {"host-bound", "launch-included"}


def test_launches_that_overlap_with_the_work_are_not_counted_twice(gpu):
    (entry,) = on_device(gpu, kernel(lambda n: [gpu.launch(gpu.LAUNCH) for _ in range(50)])).entries
    assert entry.time + entry.launch == pytest.approx(50 * gpu.LAUNCH, rel=0.08)


def test_a_size_that_blocks_leaves_the_hold_to_the_others(gpu):
    def work(n):
        gpu.launch(5e-6)
        if n == 2:
            gpu.wait_for_stream()

    first, blocking, last = on_device(gpu, kernel(work), sizes=[1, 2, 3]).entries
    assert [first.time, last.time] == pytest.approx([5e-6] * 2, rel=0.02)
    assert (blocking.launch, first.launch) == (None, pytest.approx(gpu.LAUNCH))


def test_blocking_launches_are_not_blamed_on_the_kernel(gpu, monkeypatch):
    enqueue = gpu.enqueue
    monkeypatch.setattr(gpu, "enqueue", lambda work: enqueue(work) or gpu.wait_for_stream())
    found = on_device(gpu, kernel(lambda n: gpu.launch(1e-3)))
    assert [warning.startswith("Each launch is waited for") for warning in found.warnings] == [True]
    assert gpu.state.hold_timeouts == 2


def test_a_slow_kernel_that_synchronises_is_called_thrice_and_never_looks_hung(gpu):
    calls, beats = [], [0.0]
    work = kernel(lambda n: calls.append(n) or gpu.launch(2.5) or gpu.wait_for_device())
    executor = LocalExecutor(job_for(GivenKernel(work)), gpu.clock, heartbeat=lambda: beats.append(gpu.clock()))
    executor.start()
    visit = executor.visit(Point(1))
    executor.close()
    assert (visit.times, len(calls)) == ([pytest.approx(2.5, rel=0.001)], 3)
    assert np.diff([*beats, gpu.clock()]).max() < 3


# Inputs


class Matrix:
    """Like a sparse matrix, it finds out once whether it is sorted, which is slow."""

    def __init__(self, xp, gpu):
        self.values, self.gpu = xp.ones(4), [gpu.launch]

    def check(self):
        if not hasattr(self, "_sorted"):
            self.gpu[0](8e-5)
            self._sorted = True


def test_what_an_object_caches_is_not_taken_from_it(gpu):
    @kernel(setup=lambda n, xp: (Matrix(xp, gpu), xp.ones(4)))
    def product(matrix, y):
        matrix.check()
        y += matrix.values

    assert on_device(gpu, product).times[0] == pytest.approx(gpu.KERNEL + gpu.EVENT, rel=0.01)


def test_what_it_learnt_of_data_that_is_put_back_goes_too(gpu):
    @kernel(setup=lambda n, xp: Matrix(xp, gpu))
    def sort(matrix):
        matrix.check()
        matrix.values *= 2

    assert on_device(gpu, sort).times[0] > 8e-5


# Workers

FAILING = """
import os, simulation
def work(n):
    with open("processes", "a") as file:
        print(os.getpid(), file=file)
    if n == 2:
        {failure}
    simulation.launch(1e-2)
"""


@pytest.mark.parametrize(
    ("failure", "restarts"), [("raise ValueError('no')", False), ("simulation.state.broken = True", True)]
)
def test_only_a_lost_device_costs_a_new_worker(gpu, failure, restarts):
    Path("bad.py").write_text(FAILING.format(failure=failure))
    executor = workers.WorkerExecutor(job_for(find("bad.py:work")))
    executor.start()
    with pytest.raises(VisitFailed) as raised:
        executor.visit(Point(2), None)
    visit = executor.visit(Point(3), None)
    executor.close()
    assert ("the device is lost" in raised.value.reason) == restarts
    assert len(set(Path("processes").read_text().split())) == 1 + restarts
    assert (visit.overhead > 0.0505 + 0.01) == restarts  # more than warming the device, on the stand-in's clock


def test_replacing_a_worker_is_charged_to_its_start(gpu):
    class Executor:
        process = 0

        def visit(self, point, timeout):
            gpu.state.now += 3.001
            return Visit(times=[1e-3], overhead=3.0)

    visitor = Visitor(Executor(), JobSamples(), Budget(4, gpu.clock))
    assert (visitor.visit(Point(1), None).first_visit_cost, visitor.budget.left) == pytest.approx((1e-3, 3.599))


def test_a_worker_sees_only_its_own_device(gpu, cli, monkeypatch):
    monkeypatch.setenv("STANDIN_GPUS", "2")
    gpu.state.gpus.append(gpu.Gpu())
    Path("own.py").write_text(
        "import os, cupy, simulation\n"
        "def work(n):\n"
        "    assert os.environ['XLA_PYTHON_CLIENT_PREALLOCATE'] == 'false'\n"
        "    with cupy.cuda.Device(0):\n"
        "        simulation.launch(1e-3)\n"
    )
    cli("calibrate", "own.py:work", "--arch", "cuda1", "--sizes", "1", "--budget", "0.3")
    assert load("work")["cuda1"].times[0] == pytest.approx(2e-3, rel=0.01)  # the second device is half as fast


# Other libraries


def fake_torch(monkeypatch, gpu, pooled):
    """Only its pool, which the real one lacks on a CPU."""

    def empty_cache():
        gpu.state.outside -= pooled.pop("bytes", 0)

    cuda = types.SimpleNamespace(
        is_available=lambda: False,
        is_initialized=lambda: True,
        synchronize=gpu.wait_for_device,
        memory_reserved=lambda: pooled.get("bytes", 0),
        memory_allocated=lambda: 0,
        memory_stats=dict,
        current_stream=lambda device: types.SimpleNamespace(cuda_stream=77),
        empty_cache=empty_cache,
    )
    monkeypatch.setattr(libraries, "torch_on_cuda", lambda: types.SimpleNamespace(cuda=cuda))
    monkeypatch.setattr(events, "torch_on_cuda", libraries.torch_on_cuda)
    gpu.state.outside += pooled.get("bytes", 0)


def test_a_recorder_follows_whichever_library_has_chosen_a_stream(gpu, monkeypatch):
    import cupy

    fake_torch(monkeypatch, gpu, {})
    with Recorder(clock=gpu.clock) as recorder:
        with recorder.timed("k", arch="cuda"):
            assert gpu.state.recorded_on == 77
        with cupy.cuda.Stream() as stream, recorder.timed("k", arch="cuda"):
            assert gpu.state.recorded_on == stream.ptr


def test_torchs_out_of_memory_is_tried_again_after_emptying_its_pool(gpu, monkeypatch):
    pooled = {"bytes": 2**29}
    fake_torch(monkeypatch, gpu, pooled)

    def work(n):
        if pooled:
            raise type("OutOfMemoryError", (RuntimeError,), {})("CUDA out of memory.")
        gpu.launch(1e-4)

    assert on_device(gpu, kernel(work)).times[0] == pytest.approx(1e-4, rel=0.01)


def test_jaxs_pool_is_not_taken_for_a_full_device(gpu, monkeypatch):
    class Card:
        platform = "gpu"

        def memory_stats(self):
            return {"pool_bytes": gpu.state.memory * 3 // 4, "bytes_in_use": 100}

    setups = []

    def setup(n):
        if not setups:
            gpu.state.outside += gpu.state.memory * 3 // 4
        setups.append(n)
        return n

    arrays = [types.SimpleNamespace(sharding=types.SimpleNamespace(device_set={Card()}))]
    config = types.SimpleNamespace(jax_default_matmul_precision=None)
    jax = types.SimpleNamespace(live_arrays=lambda: arrays * bool(setups), config=config)
    monkeypatch.setitem(sys.modules, "jax", jax)
    on_device(gpu, kernel(lambda n: gpu.launch(1e-4), setup=setup), sizes=[1, 2, 3])
    assert sorted(setups) == [1, 2, 3]


def test_tf32_the_cache_and_the_driver_are_recorded(gpu, monkeypatch, cli, store):
    monkeypatch.setenv("CUPY_TF32", "1")
    cli("calibrate", "gemm", "--arch", "cuda0", "--sizes", "8", "--budget", "0.2", "--dtype", "float32")
    assert "cuda0: Stand-in GPU, float32, warm L2 cache, TF32 allowed in CuPy" in cli("display", "gemm").stdout
    (found,) = json.loads(cli("display", "gemm", "--format", "json").stdout)["architectures"]
    assert (found["tf32"], found["device"]["driver"]) == (["CuPy"], "580.65 (CUDA 13.0)")
    monkeypatch.setenv("NVIDIA_TF32_OVERRIDE", "0")
    assert tf32.allowed_for(list, ()) == []


# Built-in kernels


@pytest.mark.parametrize(("name", "launches"), [("axpy", 1), ("dot", 2), ("stencil", 1)])
@pytest.mark.parametrize("dtype", ["float64", "float16", "bfloat16"])
def test_built_in_kernels_make_no_temporaries(gpu, name, launches, dtype):
    import cupy
    import ml_dtypes  # noqa: F401 (it teaches NumPy bfloat16)

    job = job_for(find(name), dtypes=[dtype])
    function, args = job.load_kernel().prepare(Point(100), {"xp": cupy, "dtype": np.dtype(dtype).type})
    gpu.state.launches = gpu.state.allocations = 0
    function(*args)
    assert (gpu.state.launches, gpu.state.allocations, args[0].dtype.name) == (launches, 0, dtype)


# NVML


def fake_nvml(monkeypatch, **functions):
    import pynvml

    for name, function in functions.items():
        monkeypatch.setattr(pynvml, name, function, raising=False)


@pytest.mark.parametrize("missing_from", ["nvidia-ml-py", "NVIDIA driver"])
def test_a_missing_function_is_named_and_the_times_are_kept(gpu, monkeypatch, missing_from):
    import pynvml

    def not_found(card):
        raise pynvml.NVMLError_FunctionNotFound

    fake_nvml(monkeypatch, nvmlDeviceGetCurrentClocksEventReasons=not_found)
    if missing_from == "nvidia-ml-py":
        monkeypatch.delattr(pynvml, "nvmlDeviceGetCurrentClocksEventReasons")
    found = on_device(gpu, kernel(lambda n: gpu.launch(1e-3)))
    assert (found.times[0], kinds(found)) == (pytest.approx(1e-3, rel=0.01), {"throttling-unknown"})
    assert missing_from in found.warnings[0]


def test_a_uuid_with_a_zero_byte_is_nvmls(gpu, monkeypatch):
    whole = "GPU-a1b200c3-1111-2222-3333-444455556666"
    monkeypatch.setenv("STANDIN_UUID", whole[4:].replace("-", ""))
    fake_nvml(
        monkeypatch,
        nvmlDeviceGetHandleByPciBusId={"0000:00:00.0": whole}.get,
        nvmlDeviceGetUUID=str,
    )
    (facts,) = Cuda.find()
    assert (facts["uuid"], facts["driver"]) == (whole, "580.65 (CUDA 13.0)")


def throttle_with_slowdown(monkeypatch, gpu):
    fake_nvml(
        monkeypatch,
        nvmlDeviceGetCurrentClocksEventReasons=lambda card: 4 if gpu.state.slowdown > 1 else 0,
        nvmlDeviceGetClockInfo=lambda card, kind: 2000 / gpu.state.slowdown,
    )


def test_throttled_samples_are_dropped_and_counted(gpu, monkeypatch):
    throttle_with_slowdown(monkeypatch, gpu)
    visits = []

    def after_visit(_progress):
        visits.append(None)
        gpu.state.slowdown = 2 if len(visits) % 3 else 1

    found = on_device(gpu, kernel(lambda n: gpu.launch(3e-3)), progress=after_visit)
    assert found.entries[0].raw["time"].max() == pytest.approx(3e-3, rel=0.01)
    assert (found.extra["throttled"] > found.samples, kinds(found)) == (True, {"throttled"})


@pytest.mark.parametrize(("slowdown", "expected"), [(2, {"always-throttled"}), (1.1, set())])
def test_a_device_that_is_always_held_back_keeps_its_samples(gpu, monkeypatch, slowdown, expected):
    throttle_with_slowdown(monkeypatch, gpu)
    gpu.state.slowdown = slowdown
    found = on_device(gpu, kernel(lambda n: gpu.launch(1e-3)))
    assert (found.times[0], kinds(found)) == (pytest.approx(slowdown * 1e-3, rel=0.01), expected)


# Profilers


def test_once_makes_one_call_inside_the_profiled_range_and_stores_nothing(gpu, cli, store):
    result = cli("calibrate", "axpy", "--arch", "cuda0", "--sizes", "1k", "--once")
    assert ("axpy on cuda0" in result.stdout, gpu.state.profiled, store.exists()) == (True, 1, False)
    assert "Give --sizes" in cli("calibrate", "axpy", "--once", code=2).stderr
    assert "--budget does not go" in cli("calibrate", "axpy", "--once", "--budget", "1", code=2).stderr
