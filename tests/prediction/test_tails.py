"""Quantiles of single calls."""

import json
from pathlib import Path

import numpy as np
import pytest

import perfmodels
from perfmodels.measurements.entries import Entries, Entry
from perfmodels.measurements.series import Series
from support import save

TAILS = {
    "lognormal": lambda random, count: random.lognormal(0, 0.3, count),
    "pauses": lambda random, count: (
        random.lognormal(0, 0.05, count) + (random.random(count) < 0.04) * random.exponential(4, count)
    ),
}


def sampled(tail, per_size=1e-5, count=400):
    random, rounds = np.random.default_rng(0), np.arange(count)
    sizes = (100, 200, 400, 800, 1600)
    entries = [Entry.from_samples(per_size * n * tail(random, count), rounds % 3, rounds, size=n) for n in sizes]
    return Series(arch="cpu", entries=Entries.of(entries))


def predicted(cli, *words):
    return json.loads(cli("predict", "k", *words, "--quantile", "0.99", "--format", "json").stdout)["predictions"][0]


@pytest.mark.parametrize("tail", TAILS.values(), ids=TAILS)
def test_about_one_fresh_call_in_a_hundred_is_slower(cli, tail):
    save(sampled(tail))
    fresh = 1e-5 * tail(np.random.default_rng(1), 10**5)
    for size in (100, 500, 2000):
        assert 0.003 < np.mean(size * fresh > predicted(cli, size)["time"]) < 0.03
    reach = predicted(cli, "--within", "20ms")
    assert 0.003 < np.mean(reach["largest"] * fresh > 0.02) < 0.03
    assert reach["safe"] < reach["largest"]


@pytest.mark.parametrize(("options", "words"), [({"per_size": 1e-8}, "batches"), ({"count": 20}, "100 samples")])
def test_what_the_samples_cannot_tell_is_refused(cli, options, words):
    save(sampled(TAILS["lognormal"], **options))
    message = cli("predict", "k", "400", "--quantile", "0.99", code=1).stderr
    assert words in message
    assert "--single-calls" in message


def test_single_calls_are_not_batched(cli):
    Path("b.py").write_text("def k(n): pass")
    for flags in ([], ["--single-calls"]):
        cli("calibrate", "b.py:k", "--sizes", "10,100", "--budget", "0.05", *flags)
        assert perfmodels.load("k")["cpu"].extra.get("unbatched", False) == bool(flags)


def test_the_interval_allows_for_the_few_samples_in_the_tail(cli):
    save(sampled(TAILS["pauses"]))
    found = predicted(cli, 400)
    # Of the 4% of calls that pause, a quarter pause for longer than 4 ln 4.
    assert found["low"] < 4e-3 * (1 + 4 * np.log(4)) < found["high"]
    assert found["low"] * 1.2 < found["time"] < found["high"] / 1.2
