"""Curves that are no growing power, and intervals that have to hold a new run."""

import json
import math
from pathlib import Path

import numpy as np
import pytest

import perfmodels
from perfmodels import fit
from perfmodels.measurements.entries import Entries, Entry
from perfmodels.measurements.series import Series
from support import jitter, save, series

DOUBLINGS = 2.0 ** np.arange(4, 14)
FACTORIALS = [4, 5, 6, 7, 8, 9, 10]
WORKERS = [1, 2, 4, 8, 16, 32]


def factorial(n):
    return math.factorial(n) * 1e-7


def answers(cli, *words):
    return json.loads(cli("predict", *words, "--format", "json").stdout)["predictions"]


def test_a_flat_curve_stays_flat_and_its_interval_holds_a_cost_that_starts_to_grow():
    model = fit(DOUBLINGS, [102.1, 97.5, 100.4, 99.4, 99.5, 99.8, 98.0, 99.8, 99.1, 103.4])
    low, high = model.interval(1e6)
    assert (model.shape, model.predict(1e6)) == ("flat", pytest.approx(100, rel=0.02))
    assert low < 97
    assert high > 100 + 3.4 * 1e6 / 8192


def test_noise_in_the_last_point_seldom_makes_a_flat_curve_grow():
    far = [fit(DOUBLINGS, jitter(np.ones(10), 0.05, seed)).predict(8 * 8192) for seed in range(200)]
    assert np.mean(np.abs(np.log(far)) > math.log(2)) <= 0.03


def test_a_fixed_cost_that_has_begun_to_grow_goes_on_growing():
    model = fit(DOUBLINGS, jitter(1 + DOUBLINGS / 16384, 0.01))
    assert model.predict(131_072) == pytest.approx(9, rel=0.3)


@pytest.mark.parametrize("sizes", [4.0 ** np.arange(2, 11), 2.0 ** np.arange(4, 10)])
def test_a_binary_search_is_logarithmic(sizes):
    assert fit(sizes, 10 * np.log2(sizes)).predict(1e9) == pytest.approx(299, rel=0.02)


def test_a_noisy_logarithm_is_seldom_taken_for_a_power():
    sizes = 4.0 ** np.arange(2, 11)
    far = np.array([fit(sizes, jitter(10 * np.log2(sizes), 0.03, seed)).predict(1e9) for seed in range(100)])
    assert np.mean(np.abs(np.log(far / 299)) < math.log(1.5)) >= 0.95


@pytest.mark.parametrize(
    ("time", "sizes", "asked", "shape"),
    [
        (factorial, FACTORIALS, 13, "factorial"),
        (lambda n: 1e-7 * 2.0**n, [16, 17, 18, 19, 20], 30, "exponential"),
        (lambda n: 1e-5 + 1e-7 * 1.618**n, [5, 10, 15, 20, 25, 30], 45, "exponential"),
        (lambda n: 1e-9 * n**2 * 2.0**n, [4, 6, 8, 10, 12, 14, 16], 24, "exponential"),
    ],
)
def test_growth_beyond_any_power(time, sizes, asked, shape):
    times = np.array([time(n) for n in sizes])
    model = fit(sizes, times)
    assert (model.shape, model.predict(asked)) == (shape, pytest.approx(time(asked), rel=0.1))
    low, high = fit(sizes, jitter(times, 0.02)).interval(asked)
    assert low < time(asked) < high < 30 * low


@pytest.mark.parametrize("exponent", [3, 4, 5])
def test_a_steep_power_is_no_exponential(exponent):
    sizes = np.array([10, 14, 20, 28, 40, 56, 80])
    model = fit(sizes, jitter(1.0 * sizes**exponent, 0.02))
    assert (model.shape, model.predict(200)) == ("power", pytest.approx(200**exponent, rel=0.3))


def test_the_largest_factorial_that_fits_a_minute(cli):
    save(series(time=factorial, sizes=FACTORIALS))
    assert answers(cli, "k", 11)[0]["time"] == pytest.approx(4, rel=0.03)
    assert answers(cli, "k", "--within", "60s")[0]["largest"] == 12


@pytest.mark.parametrize("serial", [0, 0.2])
def test_a_falling_curve_goes_on_falling(serial):
    model = fit(WORKERS, jitter(serial + 10 / np.array(WORKERS), 0.003))
    assert (model.shape, model.falls) == ("falling", True)
    for size, widest in ((3, 1.15), (128, 2.5)):
        low, high = model.interval(size)
        assert model.predict(size) == pytest.approx(serial + 10 / size, rel=0.05)
        assert low < serial + 10 / size < high < widest * low


def test_a_limit_on_a_falling_curve_is_a_least_size(cli):
    save(series(time=lambda n: 10 / n, sizes=WORKERS))
    assert "at least 10 " in cli("predict", "k", "--within", "1s").stdout
    (found,) = answers(cli, "k", "--within", "1s")
    assert (found["smallest"], found["largest"], found["safe"]) == (10, None, 11)
    save(series(time=lambda n: 2 + 10 / n, sizes=WORKERS))
    assert answers(cli, "k", "--within", "1s")[0]["smallest"] is None


def test_five_single_timings_have_an_interval_as_wide_as_their_noise():
    low, high = fit([16, 32, 64, 128, 256], [16.6, 31.1, 65.9, 123, 262]).interval(128)
    assert 0.045 < math.log(high / low) / 2 < 0.1


@pytest.mark.parametrize("count", [3, 4, 5, 6])
@pytest.mark.parametrize("noise", [0.03, 0.06])
def test_intervals_from_a_few_single_timings_hold_new_ones(count, noise):
    sizes = 16 * 2.0 ** np.arange(count)
    asked = np.array([sizes[1], 1.4 * sizes[1]])
    covered = []
    for seed in range(150):
        low, high = fit(sizes, jitter(sizes, noise, seed)).interval(asked)
        new = jitter(np.tile(asked, (20, 1)), noise, seed + 1000)
        covered.append(((low < new) & (new < high)).mean(axis=0))
    assert np.all((np.mean(covered, axis=0) > 0.8) & (np.mean(covered, axis=0) < 0.995))


def test_two_imports_that_disagree_both_lie_in_the_interval():
    for name, factor in (("a", 1), ("b", 1.8)):
        Path(f"{name}.csv").write_text("n,time (ms)\n" + "".join(f"{n},{factor * n / 100}\n" for n in (100, 200, 400)))
        perfmodels.import_files(f"{name}.csv", symbol="k")
    low, high = perfmodels.load("k").series[0].fit().interval(400)
    assert 1e-3 < low < 4e-3 < 7.2e-3 < high < 3e-2


def test_imports_that_disagree_at_interleaved_sizes_are_no_kind_of_size():
    for name, first, factor in (("a", 100, 1), ("b", 150, 2)):
        rows = "".join(f"{n},{factor * n / 100}\n" for n in first * 2 ** np.arange(6))
        Path(f"{name}.csv").write_text("n,time (ms)\n" + rows)
        perfmodels.import_files(f"{name}.csv", symbol="k")
    (found,) = perfmodels.load("k").series
    low, high = found.fit().interval(600)
    assert (found.fit().kinds, low < 6e-3, high > 12e-3) == (None, True, True)
    assert "2× apart at neighbouring sizes" in " ".join(found.warnings)


def test_an_exponential_with_known_errors_is_not_smoothed_into_a_power():
    sizes = np.array([1, 2, 5, 8, 10, 14, 17, 21, 23, 26, 29.0])
    times = jitter(2e-7 * 1.618**sizes + 1e-7, 0.03)
    model = fit(sizes, times, stddevs=0.05 * times, samples=np.full(len(sizes), 9))
    assert model.predict(np.arange(25, 32)) == pytest.approx(2e-7 * 1.618 ** np.arange(25, 32), rel=0.12)


def test_a_curve_that_turns_upwards_is_not_falling():
    model = fit([1, 2, 4, 8, 16, 32], [1000, 520, 280, 170, 160, 220])
    assert (model.falls, 16 < model.within(190) < 32, model.predict(64) > 220) == (False, True, True)
    assert "falls up to size 16 and then rises" in model.warnings[0]


def test_a_cubic_that_leaves_the_cache_is_no_exponential():
    times = [0.0080063, 0.031674, 0.083534, 0.19578, 0.47462, 1.0283, 2.0536, 3.5629]
    assert fit([200, 314, 429, 543, 657, 771, 886, 1000], times).shape == "power"


def test_four_sizes_show_a_logarithm():
    assert fit([1e2, 1e4, 1e6, 1e8], [2, 4.05, 5.95, 8]).predict(1e10) == pytest.approx(10, rel=0.1)


def test_three_rounded_timings_that_fit_exactly_are_still_noisy():
    low, high = fit([100, 200, 400], [1.1, 4.1, 16.1]).interval(300)
    assert high / low > 1.08


def test_the_interval_of_a_mean_and_deviation_is_that_of_one_run():
    entries = [Entry(size=n, time=t, mean=t, stddev=0.011 * t, samples=100) for n in (1, 2, 4) for t in [0.0878 * n]]
    model = Series(arch="cpu", entries=Entries.of(entries)).fit()
    (low, high), (lowest_mean, highest_mean) = model.interval(1), model.confidence(1)
    assert (high - low) / 2 == pytest.approx(1.645 * 0.00096, rel=0.15)
    assert highest_mean - lowest_mean < (high - low) / 4


def test_a_knee_among_four_sizes_is_not_taken_for_noise_around_a_constant():
    model = fit([8, 16, 32, 64], [0.608, 0.873, 2.86, 14.96])
    low, high = model.interval(200)
    assert 100 < low < model.predict(200) < high < 1000
