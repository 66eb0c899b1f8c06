"""The CUDA path against the stand-in, whose clock makes every time a known answer."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from perfmodels import CalibrationError, load
from perfmodels.calibration import kernel, kernels
from perfmodels.calibration.devices import counters
from perfmodels.calibration.devices.cuda import Cuda
from perfmodels.calibration.devices.cuda_events import CudaTimer
from perfmodels.calibration.devices.target import Target
from perfmodels.store.folder import Store
from support import ROOT, measure, only_series


def on_device(gpu, work, **options):
    return only_series(measure(work, gpu.clock, **{"archs": ["cuda0"], "sizes": [1], "budget": 5, **options}))


def test_the_stand_in_fails_a_missing_synchronise(gpu):
    import cupy

    gpu.gpu().warm = True
    start, stop = cupy.cuda.Event(), cupy.cuda.Event()
    start.record()
    gpu.launch(1.0)
    stop.record()
    assert gpu.clock() < 1e-3
    with pytest.raises(cupy.cuda.runtime.CUDARuntimeError):
        cupy.cuda.get_elapsed_time(start, stop)


def test_device_time_has_no_launch_latency_and_no_first_call(gpu):
    found = on_device(gpu, kernel(lambda n: gpu.launch(n * 1e-6)), sizes=[2, 50, 4000])
    assert found.times == pytest.approx([2e-6, 50e-6, 4e-3], abs=gpu.EVENT * 1.01)
    assert found.times[0] == pytest.approx(2e-6, rel=0.04)
    assert [entry.launch for entry in found.entries] == pytest.approx([gpu.LAUNCH] * 3)
    assert max(entry.raw["time"].max() for entry in found.entries) < gpu.FIRST_CALL
    assert (found.warnings, gpu.state.hold_timeouts) == ((), 0)


def test_a_kernel_that_synchronises_does_not_deadlock(gpu):
    found = on_device(gpu, kernel(lambda n: gpu.launch(1e-3) or gpu.wait_for_stream()))
    assert found.times[0] == pytest.approx(1e-3, rel=0.06)
    assert (found.entries[0].launch, gpu.state.hold_timeouts) == (None, 2)
    assert "synchronises" in found.warnings[0]


def test_one_late_compile_costs_only_its_own_sample(gpu):
    calls = []

    def work(n):
        calls.append(n)
        if len(calls) == 5:
            gpu.wait_for_device()
        gpu.launch(1e-5)

    found = on_device(gpu, kernel(work))
    assert (found.entries[0].raw["time"].max(), found.warnings) == (pytest.approx(1e-5, rel=0.01), ())


@pytest.mark.parametrize("seconds", [3e-5, 1e-2])
def test_work_on_another_stream_is_not_reported_as_nothing(gpu, seconds):
    found = on_device(gpu, kernel(lambda n: gpu.launch_on_another_stream(seconds)))
    assert found.times[0] == pytest.approx(seconds + gpu.LAUNCH, rel=0.05)
    assert "not on the current CUDA stream" in found.warnings[0]


def test_without_a_compiler_events_still_work(gpu, monkeypatch):
    monkeypatch.setattr(CudaTimer, "_compile_hold", lambda _: [][0])
    found = on_device(gpu, kernel(lambda n: gpu.launch(1e-2)))
    assert (found.times[0], "did not compile" in found.warnings[0]) == (pytest.approx(1e-2, rel=0.01), True)


def test_cold_flushes_the_l2_outside_the_events(gpu):
    found = on_device(gpu, kernel(lambda n: gpu.launch(1e-5)), cache="cold")
    assert found.times[0] == pytest.approx(1e-5 + gpu.EVENT)
    assert gpu.gpu().flushes >= found.samples


def test_an_in_place_kernel_gets_its_input_back_outside_the_events(gpu):
    firsts = set()

    @kernel(setup=lambda n, xp: xp.ones(n))
    def double(x):
        firsts.add(x._array[0])
        x *= 2

    assert on_device(gpu, double, sizes=[1000]).times[0] == pytest.approx(gpu.KERNEL + 8000 * gpu.PER_BYTE + gpu.EVENT)
    assert firsts == {1}


def test_each_device_is_measured_separately(gpu):
    gpu.state.gpus.append(gpu.Gpu())
    (history,) = measure(kernel(lambda n: gpu.launch(1e-3), devices="cuda"), gpu.clock, sizes=[1], archs=[]).histories()
    assert [found.times[0] for found in history.series] == pytest.approx([1e-3, 2e-3], rel=0.01)
    assert history["cuda1"].device["uuid"] == "GPU-02020202-0202-0202-0202-020202020202"
    assert gpu.state.current == 0


def test_appending_to_another_card_starts_a_new_revision(gpu, store, monkeypatch):
    said, work = [], kernel(lambda n: gpu.launch(1e-3), symbol="k")
    on_device(gpu, work, store=Store(store, said.append))
    runtime = sys.modules["cupy.cuda.runtime"]
    monkeypatch.setattr(runtime, "getDeviceProperties", lambda i, real=runtime.getDeviceProperties: real(i + 5))
    on_device(gpu, work, store=Store(store, said.append), append=True)
    assert (len(load("k")["cuda0"].runs), "not the device that it was" in said[0]) == (1, True)


def test_out_of_memory_loses_one_size_and_makes_room_for_the_others(gpu):
    gpu.state.memory = 8 * 1000
    work = kernel(lambda x: gpu.launch(1e-4), setup=lambda n, xp: xp.ones(n), mutates=False)
    runner = measure(work, gpu.clock, archs=["cuda0"], sizes=[400, 700, 900, 2000])
    assert only_series(runner).sizes.tolist() == [400, 700, 900]
    assert [failure.reason[:13] for failure in runner.failures] == ["out of memory"]


def test_automatic_sizes_fit_the_devices_memory(gpu):
    gpu.state.memory = 2**24
    runner = measure(kernels.named("axpy"), gpu.clock, archs=["cuda0"], budget=5)
    assert (runner.failures, 2**17 <= only_series(runner).sizes.max() <= 2**24 / 24 / 2) == ([], True)


def test_copies_are_timed_until_they_complete(gpu):
    (history,) = measure(kernels.named("h2d"), gpu.clock, archs=["cuda0"], sizes=[2**20]).histories()
    assert [found.variant_name for found in history.series] == ["pageable", "pinned"]
    assert history["cuda0", "pinned"].times[0] == pytest.approx(gpu.LAUNCH + 10e-6 + 2**20 / 20e9, rel=0.02)


def test_cupy_under_a_cpu_label_is_waited_for_and_pointed_out(gpu):
    import cupy

    found = only_series(measure(kernel(lambda x: gpu.launch(5e-3), setup=lambda n: cupy.ones(n)), gpu.clock, sizes=[4]))
    assert (found.times[0], "uses a GPU" in found.warnings[0]) == (pytest.approx(5e-3, rel=0.01), True)


def test_the_reason_for_no_gpu(gpu, monkeypatch):
    gpu.state.gpus.clear()
    with pytest.raises(CalibrationError, match="finds no CUDA device"):
        Cuda.find()
    runtime = sys.modules["cupy.cuda.runtime"]

    def refuse():
        raise runtime.CUDARuntimeError(35)

    monkeypatch.setattr(runtime, "getDeviceCount", refuse)
    with pytest.raises(CalibrationError, match=r"for CUDA 13\.0, is too old"):
        Cuda.find()


def test_nvml_finds_the_card_by_uuid(gpu, monkeypatch):
    import pynvml

    def handle_of(uuid):
        looked_up.append(uuid)
        if uuid != "GPU-a":
            raise pynvml.NVMLError("Not Found")

    looked_up = []
    monkeypatch.setattr(pynvml, "nvmlDeviceGetHandleByUUID", handle_of)
    targets = [Target("cuda0", {"uuid": "GPU-a"}, index=0), Target("cuda1", {"uuid": "GPU-b"}, index=1)]
    taken = counters.Counters(targets, gpu.clock)
    for target in targets:
        gpu.state.now += 1
        taken.read(target, 0)
    found = taken.summary()
    assert (found["cuda0 clock"]["mean"], found["cuda0 power"]["mean"]) == (2000, 100)
    assert looked_up.count("GPU-a") == 1
    assert "NVML" in found["cuda1 power"]["absent"]


def test_the_command_survives_an_illegal_access(gpu, cli):
    Path("bad.py").write_text(
        "import simulation\ndef work(n):\n    simulation.state.broken |= n == 2\n    simulation.launch(n * 1e-3)\n"
    )
    result = cli("calibrate", "bad.py:work", "--arch", "cuda0", "--sizes", "1,2,3", "--budget", "1", code=1)
    assert "failed at size 2: CUDARuntimeError" in result.stderr
    assert load("work")["cuda0"].times == pytest.approx([1e-3, 3e-3], rel=0.01)
    assert "launch" in cli("display", "work").stdout


def test_start_up_costs_on_each_gpu_and_in_total(gpu, cli, monkeypatch):
    monkeypatch.setenv("STANDIN_GPUS", "2")
    gpu.state.gpus.append(gpu.Gpu())
    document = json.loads(cli("calibrate", "cublas_shutdown", "--budget", "0.1", "--format", "json").stdout)
    assert [(arch["name"], arch["size_unit"]) for arch in document["architectures"]] == [
        ("cuda0", None),
        ("cuda0+cuda1", None),
        ("cuda1", None),
    ]


def test_the_raw_kernel_example_is_checked_against_its_cpu_version(gpu, cli):
    # The stand-in runs no CUDA source, so the check must notice that nothing was squared.
    path = shutil.copy(ROOT / "examples" / "raw_kernel.py", ".")
    assert "disagree at size 64" in cli("calibrate", path, "--sizes", "64", "--check", code=1).stderr
    assert "results agree" in cli("calibrate", "sort", "--sizes", "64", "--check", "--budget", "0.1").stderr
    cli("calibrate", path, "--sizes", "64", "--budget", "0.1")
    assert [(found.arch, found.variant) for found in load("square").series] == [("cpu", {}), ("cuda0", {})]
