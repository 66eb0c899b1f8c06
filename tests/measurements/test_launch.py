"""Choosing between a CPU and a GPU by what the caller waits for."""

import json

import numpy as np
import pytest

import perfmodels
from perfmodels.measurements.entries import Entries
from perfmodels.measurements.launch import with_launch
from support import sampled, save, series

SIZES = [2**k for k in range(6, 22)]


@pytest.fixture(autouse=True)
def rivals(store):
    """By its own time the GPU wins from size 2,000 on, and with its launch of 18 µs from 20,000 on."""
    entries = [sampled((2e-6 + 1e-12 * n) * np.array([0.99, 1, 1.01]), size=n, launch=18e-6) for n in SIZES]
    save(series(time=lambda n: 1.001e-9 * n, sizes=SIZES), series("cuda0", entries=Entries.of(entries)))


@pytest.mark.parametrize(("flags", "size"), [([], 20_000), (["--launch"], 20_000), (["--no-launch"], 2000)])
def test_the_crossover(cli, flags, size):
    (crossover,) = json.loads(cli("compare", "k", "--format", "json", *flags).stdout)["crossovers"]
    assert crossover["size"] == pytest.approx(size, rel=0.05)


def test_from_python():
    assert perfmodels.compare("k").fastest(8000) == "cpu"
    assert perfmodels.compare("k", launch=False).fastest(8000) == "cuda0"


@pytest.mark.parametrize(
    ("flags", "time"),
    [([], 20e-6), (["--no-launch"], 2e-6), (["--arch", "cuda0"], 2e-6), (["--arch", "cuda0", "--launch"], 20e-6)],
)
def test_a_prediction_says_which_time_it_is(cli, flags, time):
    result = cli("predict", "k", "1024", "--format", "json", *flags)
    assert json.loads(result.stdout)["predictions"][-1]["time"] == pytest.approx(time, rel=0.01)
    assert ("includes its launch" in result.stderr) == (time == 20e-6)


def test_the_raw_samples_move_too_and_only_once():
    once = with_launch(perfmodels.load("k")["cuda0"])
    assert np.median(once.entries[0].raw["time"]) == pytest.approx(20e-6, rel=0.001)
    assert with_launch(once).times.tolist() == once.times.tolist()
