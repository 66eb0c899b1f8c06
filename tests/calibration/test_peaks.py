"""Measuring an architecture's peaks, and showing a kernel against them."""

import json
import os
from pathlib import Path

import pytest

from perfmodels import load
from perfmodels.calibration import calibrate, kernel, peaks
from perfmodels.calibration.devices.cpu import cpu_target
from perfmodels.calibration.devices.cuda import Cuda
from perfmodels.calibration.plan.job import VisitFailed
from perfmodels.calibration.sampling.host_speed import cache_folder
from perfmodels.measurements.peaks import Peaks
from perfmodels.store.folder import Store
from support import measure, only_series, save, series

KNOWN = Peaks(flops=4e9, bandwidth=32e9, dtype="float64")


@pytest.fixture
def asked(monkeypatch):
    """The dtypes for which peaks were measured, by a worker that knows the answer."""
    dtypes = []

    class Worker:
        def __init__(self, threads, environment):
            pass

        def ask(self, request, call, timeout):
            dtypes.append(call[2])
            return KNOWN._replace(dtype=call[2])

        def close(self):
            pass

    monkeypatch.setattr(peaks, "Worker", Worker)
    return dtypes


def test_the_peaks_of_a_device_with_known_rates(gpu, monkeypatch):
    monkeypatch.setattr(peaks.time, "perf_counter", gpu.clock)
    monkeypatch.setattr(peaks, "_LEAST_ARRAY_ON_A_GPU", 0)
    monkeypatch.setattr(peaks, "_SECONDS_EACH", 0)
    monkeypatch.setattr(gpu, "PER_BYTE", 1e-9)
    found = peaks.measure(Cuda.targets()[0], "float32")
    # The stand-in's time is by the bytes of a result: axpy moves three for each, and a product does n / 2 flops.
    assert (found.bandwidth, found.flops) == pytest.approx((3e9, 1024 / 2 * 1e9), rel=0.01)


def test_peaks_are_measured_once_a_day(asked):
    for _ in range(2):
        assert peaks.peaks_of(cpu_target(), "float64", "here", may_measure=True) == KNOWN
    assert asked == ["float64"]
    (path,) = (cache_folder() / "peaks").iterdir()
    os.utime(path, (0, 0))
    assert peaks.peaks_of(cpu_target(), "float64", "here", may_measure=False) is None
    path.write_text('{"flops": "many"}')
    assert peaks.peaks_of(cpu_target(), "float64", "here", may_measure=True) == KNOWN


def test_a_rate_that_has_been_seen_raises_the_peak_for_later_kernels_too(asked):
    assert peaks.peaks_of(cpu_target(), "float64", "here", may_measure=True, least_flops=5e9).flops == 5e9
    assert peaks.peaks_of(cpu_target(), "float64", "here", may_measure=True, least_flops=1e9).flops == 5e9


def test_only_a_saved_kernel_that_declares_its_work_has_them_measured(asked):
    options = {"sizes": [100], "arch": "cpu", "precision": 0.9, "budget": 1}
    assert calibrate(kernel(lambda n: n, symbol="plain"), **options)["cpu"].peaks is None
    assert calibrate("memcpy", **options)["cpu"].peaks is None
    assert calibrate("axpy", save=False, **options)["cpu"].peaks is None
    assert asked == []
    calibrate("axpy", dtype="float32", **options)
    assert load("axpy")["cpu"].peaks == KNOWN._replace(dtype="float32")


@pytest.mark.parametrize(
    ("dtype", "tf32", "expected"), [("float16", "0", "float16"), ("float32", "0", "float32"), ("float32", "1", "TF32")]
)
def test_on_cuda_the_arrays_and_tf32_choose_the_peak(gpu, asked, monkeypatch, dtype, tf32, expected):
    monkeypatch.setenv("CUPY_TF32", tf32)
    work = kernel(
        lambda x, scale: gpu.launch(1e-3), setup=lambda n, xp: (xp.ones(n, dtype), xp.ones(1)), flops=lambda n: n
    )
    runner = measure(work, gpu.clock, Store(None), archs=["cuda0"], sizes=[8])
    assert only_series(runner).peaks.dtype == expected


def test_a_failure_to_measure_them_loses_no_timing(monkeypatch):
    def fail(*_, **__):
        raise VisitFailed("out of memory")

    monkeypatch.setattr(peaks, "peaks_of", fail)
    calibrate("axpy", [100], arch="cpu", budget=0.05)
    assert "The peaks could not be measured: out of memory" in load("axpy")["cpu"].warnings


@pytest.mark.parametrize(("bandwidth", "share"), [(32e9, 0.5), (10e9, 0.8)])
def test_the_share_is_of_the_roof_that_limits_the_kernel(cli, bandwidth, share):
    # It does 2 GFLOP/s and moves 8 GB/s.
    save(series(time=lambda n: 1e-9 * n**2, extra={"peaks": KNOWN._replace(bandwidth=bandwidth)._asdict()}))
    (found,) = json.loads(cli("display", "k", "--format", "json").stdout)["architectures"]
    assert [entry["share_of_peak"] for entry in found["entries"]] == pytest.approx([share] * 10)
    text = cli("display", "k").stdout
    assert ("of peak" in text, text.count(f" {share:.0%}\n"), "Over 100%" in text) == (True, 10, False)


def test_the_roofline(cli):
    save(series(extra={"peaks": KNOWN._asdict()}))
    cli("plot", "k", "--show", "roofline", "-o", "k.svg")
    assert "cpu: 32.0 GB/s, 4.00 GFLOP/s in float64" in Path("k.svg").read_text()
    assert "Drop --model" in cli("plot", "k", "--show", "roofline", "--extend", "2", code=1).stderr
    save(series(), symbol="old")
    assert "without its architecture's peaks" in cli("plot", "old", "--show", "roofline", code=1).stderr
    assert "does not give both" in cli("plot", "copy", "--samples", "--show", "roofline", code=1).stderr
