"""Answers that have to agree with what is known of the timings. ` / ` separates lines."""

import json
from pathlib import Path

import numpy as np
import pytest

import perfmodels
import perfmodels.sample_models
from perfmodels.calibration import calibrate, kernel
from perfmodels.calibration.devices.cpu import cpu_target
from perfmodels.calibration.sampling.host_speed import HostSpeeds
from perfmodels.sums.workers import best_split
from support import imported

SAMPLES = "--store", perfmodels.sample_models.PATH


@pytest.mark.parametrize("failure", ["83,failed", "out of memory,ok"])
def test_a_point_that_failed_cannot_win(failure):
    rows = [f"{n},{block},{n * (1 + 64 / block)},ok" for n in (10, 20, 40, 80) for block in (64, 128, 256)]
    imported(" / ".join(["n,block,time_s,status", *rows[:-1], f"80,256,{failure}"]))
    assert [one.value for one in perfmodels.compare("k", best="block").best] == [256, 256, 256, 128]


def test_a_parameter_may_be_zero(cli):
    imported(" / ".join(["n,overlap,time_s", *(f"{n},{k},{n * (9 - k)}" for n in (1, 2, 4) for k in (0, 1, 2))]))
    assert "overlap = 2 is" in cli("compare", "k", "--best", "overlap").stdout
    (row,) = json.loads(cli("predict", "k", "2", "overlap=1", "--format", "json").stdout)["predictions"]
    assert row["time"] == pytest.approx(16)


@pytest.mark.parametrize("workers", ["nodes", "ranks"])
def test_two_counts_of_workers_give_their_slope(cli, workers):
    imported(f"{workers},time_s / 4,250 / 8,125")
    rows = json.loads(cli("predict", "k", f"{workers}=1,16", "--format", "json").stdout)["predictions"]
    assert [row["time"] for row in rows] == pytest.approx([1000, 62.5], rel=0.05)


def test_random_times_get_no_speed_up_and_no_advice(cli):
    times = 10 ** np.random.default_rng(3).uniform(0, 3, 12)
    imported(" / ".join(["n,time_s", *(f"{10 * 2**k},{time:.3f}" for k, time in enumerate(times))]))
    (row,) = json.loads(cli("predict", "k", "500", "--format", "json").stdout)["predictions"]
    assert (row["known"], row["speedup"], row["advice"]) == (False, None, None)


@pytest.mark.parametrize("arguments", [["1e305*gemm(1e9)"], ["gemm(1e300)"], ["gemm", "2^54"]])
def test_what_is_absurd_is_refused(cli, arguments):
    assert "over " in cli("predict", *arguments, *SAMPLES, code=(1, 2)).stderr


def test_a_split_of_many_kernels():
    assert best_split(np.ones((9000, 2)), np.array([1.0, 2.0])).time == pytest.approx(3000)


def test_a_setting_that_computes_nothing_is_found():
    def total(x, block):
        return sum(x[start * block : (start + 1) * block].sum() for start in range(len(x) // block))

    options = {"sizes": [1024], "arch": "cpu", "check": True, "budget": 0.01, "workers": False}
    summed = kernel(total, setup=lambda n: (np.ones(n),))
    calibrate(summed, params={"block": [64, 1024]}, **options)
    with pytest.raises(perfmodels.CalibrationError, match=r"block 16,384 and .* disagree"):
        calibrate(summed, params={"block": [64, 1024, 16384]}, **options)


@pytest.mark.parametrize(
    "content", ['[{"time": 1e99, "states": [[NaN]]}]', "[" * 100_000, '[{"time": 1e99, "states": 1}]']
)
def test_a_damaged_cache_of_speeds_is_ignored(content):
    speeds = HostSpeeds(cpu_target(), "here")
    speeds._path.parent.mkdir(parents=True, exist_ok=True)
    speeds._path.write_text(content)
    assert speeds.facts()["earlier_speeds"] == []


def test_an_exported_model_is_refused_if_a_number_has_changed(cli):
    document = json.loads(cli("export", "gemm", "--to", "json", *SAMPLES).stdout)
    Path("model.json").write_text(json.dumps(document, indent=2, sort_keys=True))
    assert perfmodels.load_model("model.json").predict(100, arch="cpu") > 0
    document["series"][0]["curve"]["y"][30] += 0.5
    Path("model.json").write_text(json.dumps(document))
    with pytest.raises(perfmodels.DataError, match="checksum"):
        perfmodels.load_model("model.json")
