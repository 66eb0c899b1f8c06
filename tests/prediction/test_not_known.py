"""Answers far past the data: which law they follow, and when they are no answers."""

import dataclasses
import json
from pathlib import Path

import numpy as np
import pytest

import perfmodels
import perfmodels.sample_models
from perfmodels.measurements.metrics import MEMORY
from perfmodels.prediction.analysis import analyse
from perfmodels.prediction.predicting import predict
from perfmodels.prediction.summary import summarise
from perfmodels.views.text.summary import table
from support import imported, save, series


def predicted(cli, *words):
    (row,) = json.loads(cli("predict", "k", *words, "--format", "json").stdout)["predictions"]
    return row


def test_linear_code_is_not_taken_for_quadratic():
    sizes = np.array([10, 41, 167, 332, 941, 1346, 2661, 3764, 5322, 7522, 10627])
    each = np.array([8.11, 7.96, 7.84, 7.84, 7.80, 7.86, 7.95, 8.04, 7.99, 8.06, 8.28]) * 1e-6
    model = perfmodels.fit(sizes, sizes * each)
    low, high = model.interval(1e6)
    # It took 9.0 s. A small quadratic term fits too, and would make it 48 s.
    assert (model.predict(1e6), low < 9, high > 47) == (pytest.approx(9, rel=0.35), True, True)


def test_memory_at_two_sizes_follows_their_line(cli):
    imported("n,time (ms),memory (MB) / 10000,1,16 / 100000,10,160")
    assert predicted(cli, "1M")["memory"] == pytest.approx(1.6e9, rel=0.01)


def test_flat_memory_stays_flat_as_far_as_is_known(cli):
    imported("n,time (ms),memory (MB) / 10,1,50.1 / 100,2,50.0 / 1000,11,50.2 / 10000,101,50.1 / 100000,1001,50.3")
    row = predicted(cli, "1e12")
    assert (row["memory"], row["memory_extrapolated"]) == (pytest.approx(50.2e6, rel=0.01), True)
    assert "needs about" not in cli("predict", "k", "1e12").stderr


@pytest.mark.parametrize("law", [lambda n: 4 * n**2 + 1e6, lambda n: 2 * n**2 + 4e3 * n, lambda n: n**3 / 1000 + 1e5])
def test_memory_that_grows_steeply_is_not_taken_for_linear_from_few_long_steps(law):
    sizes = 8000 / 4.0 ** np.arange(6)
    noisy = law(sizes) * np.exp(np.random.default_rng(0).normal(0, 0.03, 6))
    assert perfmodels.Predictor(sizes, noisy, assume=MEMORY.assume).predict(8e4) == pytest.approx(law(8e4), rel=0.1)


def test_over_tenfold_is_not_known_and_the_command_that_would_settle_it_is_given(cli):
    save(series(time=lambda n: 1.6, extra={"command": ["my bench.py:f"]}))
    result = cli("predict", "k", "20M")
    assert ("not known" in result.stdout, "at least" in result.stdout) == (True, True)
    assert "perfmodel-calibrate 'my bench.py:f' --aim 20000000 --budget 30" in result.stderr
    assert (predicted(cli, "20M")["known"], predicted(cli, "1000")["known"]) == (False, True)


def test_a_fit_that_is_useless_is_not_valid(cli):
    imported("n,time (s) / 1,1 / 2,30 / 4,2 / 8,90 / 16,3 / 32,200 / 64,9")
    assert "INVALID" in cli("display", "k").stdout


@pytest.mark.parametrize(
    ("time", "law"),
    [(lambda n: n + 50, "n"), (lambda n: n * np.log(n), "n log n"), (lambda n: n**2 + 3e4 * n, "n^2 + n")],
)
def test_the_summary_names_the_law_that_predictions_follow(cli, time, law):
    save(series(time=lambda n: 1e-9 * time(n), sizes=[2**k for k in range(4, 18)]))
    assert f"grows like {law}." in cli("display", "k").stdout


def test_memory_that_was_read_at_another_kind_of_size_is_not_passed_off_as_measured():
    history = perfmodels.load("fft", store=perfmodels.sample_models.PATH)
    sizes = history["cpu"].sizes[-12:-1:2] + 1
    memory = series(
        time=lambda n: 150 * n, sizes=sizes.astype(int).tolist(), metric="memory", variant=history["cpu"].variant
    )
    history = dataclasses.replace(history, other_metrics=(memory,))
    round_size, prime = (predict(history, {"size": [size]}).rows[0] for size in (65_536, 65_537))
    assert (round_size.memory_extrapolated, prime.memory_extrapolated) == (True, False)
    assert round_size.memory_low < 40 * 65_536 < 100 * 65_537 < prime.memory_low


def test_memory_that_follows_no_law_may_grow_no_further_and_the_summary_says_so(cli):
    """A compressor's tables fill, and then stay."""
    sizes = [4, 8, 83, 332, 674, 2661, 10_627, 21_247, 84_998]
    megabytes = [2.6, 3.2, 7.4, 11.7, 13.7, 18.4, 22.4, 26.1, 46.7]
    rows = "".join(f"{size},{5 + size / 40},{amount}\n" for size, amount in zip(sizes, megabytes, strict=True))
    Path("pack.csv").write_text(f"n,time (ms),memory (MB)\n{rows}")
    cli("import", "pack.csv")
    answer = perfmodels.load("pack").predict(858_237)
    assert answer.memory_low < 46.7e6
    assert not answer.memory_known
    history = perfmodels.load("pack").towards(858_237)
    (analysis,) = analyse(history)
    _, rows = table(analysis, summarise(history, analysis))
    assert rows[-1][3].startswith("not known, at least 4")
