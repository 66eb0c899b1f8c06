"""Predicting memory and energy, and importing them."""

import json
from pathlib import Path

import numpy as np
import pytest

import perfmodels
from perfmodels.fitting.assumptions import Assumptions
from perfmodels.measurements.entries import Entries
from perfmodels.prediction import memory
from support import sampled, save, series

SIZES = [1000 * 2**k for k in range(8)]


def answer(cli, *args):
    return json.loads(cli("predict", "k", *args, "--format", "json").stdout)


@pytest.fixture
def linear(monkeypatch):
    save(series(time=lambda n: 1e-6 * n, sizes=SIZES), series(time=lambda n: 1000 * n, sizes=SIZES, metric="memory"))
    monkeypatch.setattr(memory, "memory_limit", lambda: (16 * 10**9, "this machine"))


def test_time_and_memory_together(cli, linear):
    found = answer(cli, "12.8M")
    (row,) = found["predictions"]
    assert (row["time"], row["memory"]) == pytest.approx((12.8, 12.8e9), rel=1e-3)
    assert 0.7 * row["memory"] < row["memory_low"] < row["memory"] < row["memory_high"] < 1.3 * row["memory"]
    assert "needs about 18.6 GiB of memory, which is more than the 14.9 GiB" in answer(cli, "20M")["warnings"][0]
    assert answer(cli, "1M")["warnings"] == []


@pytest.mark.parametrize(
    ("limits", "largest", "binding"),
    [(["8GB"], 8e6, "memory"), (["8GB", "2s"], 2e6, "time"), (["1min,1GB"], 1e6, "memory")],
)
def test_the_tighter_limit_decides(cli, linear, limits, largest, binding):
    (row,) = answer(cli, *(f"--within={limit}" for limit in limits))["predictions"]
    assert (row["largest"], row["limit"], row["time"]) == (
        pytest.approx(largest, rel=1e-3),
        binding,
        pytest.approx(largest / 1e6, rel=1e-3),
    )
    assert 0.7 * largest < row["safe"] < largest


def test_without_memory_the_keys_are_null_and_a_limit_says_what_to_do(cli):
    save()
    assert answer(cli, "100")["predictions"][0]["memory"] is None
    assert "--metric memory" in cli("predict", "k", "--within", "8GB", code=1).stderr
    assert "It has: time" in cli("display", "k", "--metric", "energy", code=1).stderr


def test_memory_from_older_code_is_pointed_out(cli, linear):
    save(series(sizes=SIZES))
    assert "older revision" in cli("predict", "k", "5000").stderr


@pytest.mark.parametrize("last", [90_000, 130_000, 135_000, 200_000])
def test_steps_widen_the_interval_and_leave_the_law(last):
    def table(n):
        return 8 * n + 48 * 2 ** np.ceil(np.log2(n))

    sizes = np.geomspace(2000, last, 11).round()
    model = perfmodels.Predictor(sizes, table(sizes), assume=Assumptions(is_exact=True, resolution=1))
    far = np.geomspace(5, 20, 50) * last
    low, high = model.interval(far)
    assert model.growth.exponent == pytest.approx(1, abs=0.01)
    assert ((low < table(far)) & (table(far) < high)).mean() > 0.85


@pytest.mark.parametrize(
    ("header", "cells", "metric", "amounts"),
    [
        ("peak memory (MB)", ["1.5", "3"], "memory", [1.5e6, 3e6]),
        ("MaxRSS", ["1024K", "1.5G"], "memory", [2**20, 1.5 * 2**30]),
        ("max_rss_kib", ["10", "20"], "memory", [10240, 20480]),
        ("energy [mJ]", ["5", "7"], "energy", [5e-3, 7e-3]),
        ("memory", ["10", "20"], None, None),
        ("memory bandwidth (GB/s)", ["10", "20"], None, None),
        ("memory limit (GB)", ["10", "20"], None, None),
    ],
)
def test_a_tables_amounts_are_kept_where_the_header_is_clear(header, cells, metric, amounts):
    Path("k.csv").write_text(f"n,time (s),{header}\n100,1,{cells[0]}\n200,2,{cells[1]}\n")
    (history,) = perfmodels.import_files("k.csv").histories
    assert [one.times.tolist() for one in history.series] == [[1, 2]]
    assert [(one.metric, one.times.tolist()) for one in history.other_metrics] == (
        [(metric, amounts)] if metric else []
    )


def test_a_table_of_energy_alone_fits_and_plots(cli):
    Path("k.csv").write_text("n,energy (J)\n100,1\n200,2\n400,4\n")
    cli("import", "k.csv")
    assert answer(cli, "--within", "8J")["predictions"][0]["largest"] == pytest.approx(800, rel=0.01)
    cli("plot", "k", "--metric", "energy", "-o", "k.svg")
    assert ">energy<" in Path("k.svg").read_text()


def test_google_benchmarks_memory_manager():
    row = {"name": "BM/8", "iterations": 5, "real_time": 2, "cpu_time": 2, "time_unit": "us", "max_bytes_used": 4096}
    Path("k.json").write_text(json.dumps({"benchmarks": [row]}))
    perfmodels.import_files("k.json")
    assert perfmodels.load("BM", metric="memory").series[0].times.tolist() == [4096]


def test_apexs_samples_add_up_to_a_programs_energy(cli):
    counters = "Counter : #samples | minimum | mean | maximum | stddev\n---\n"
    counters += "DRAM Energy : 4 9.0 10.0 11.0 0.7\nPackage-0 Energy : 4 90.0 100.0 110.0 9.0\n"
    Path("run.txt").write_text(
        f"{counters}\nCPU Timers : #calls | mean | total | % total\n---\nsolve : 2 1.0 2.0 50.0\n"
    )
    cli("import", "run.txt", "--size", "64", "--program-energy")
    assert perfmodels.load("program", metric="energy")["cpu"].times.tolist() == [440]


def test_quadratic_memory_is_not_taken_for_a_cache_step():
    # What a search for nearest neighbours kept, in bytes, by its points and its chunk: 8 n^2 and a little.
    peaks = {(64, 4): 44456, (64, 256): 71688, (256, 16): 571304}
    peaks |= {(2048, 4): 33574912, (2048, 256): 37634048, (4096, 64): 136548352}
    entries = [sampled([peak], size=size, params={"chunk": chunk}) for (size, chunk), peak in peaks.items()]
    model = series(metric="memory", entries=Entries.of(entries)).fit()
    assert model.predict(size=12_000, chunk=64) == pytest.approx(8 * 12_000**2, rel=0.1)


def test_what_the_process_holds_anyway_counts_towards_the_limit(cli, monkeypatch):
    needs = series(time=lambda n: 1000 * n, sizes=SIZES, metric="memory", extra={"process_bytes": 2**33})
    save(series(time=lambda n: 1e-6 * n, sizes=SIZES), needs)
    monkeypatch.setattr(memory, "memory_limit", lambda: (2**34, "this machine"))
    assert "needs about 18.0 GiB of memory" in answer(cli, 10 * 2**30 // 1000)["warnings"][0]
