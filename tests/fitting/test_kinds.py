"""Times that depend on the kind of a size, from the choice of sizes to the advice."""

import functools
import json
import math
import random
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from perfmodels import fit
from perfmodels.calibration.sampling.search import size_kinds
from perfmodels.fitting.factors import LARGE_PRIME, largest_factors, next_smooth
from perfmodels.measurements.series import Series
from sampling_support import FakeExecutor, run, sizes_of
from support import jitter, save, series


def largest_factor(n):
    for divisor in range(2, math.isqrt(n) + 1):
        if n % divisor == 0:
            return largest_factor(n // divisor)
    return n


def transform(n):
    """As a mixed-radix FFT, which turns to Bluestein's algorithm for large factors."""
    return 2e-6 + 7e-10 * n * math.log2(n + 1) * min(1 + largest_factor(n) / 60, 5)


KERNELS = {
    "small prime factors": transform,
    "next power of two": lambda n: 1e-6 + 1e-7 * (1 << (n - 1).bit_length()),
    "multiples of": lambda n: 1e-6 + 1e-9 * n * n * (3 if n % 128 == 0 else 1),
}


@functools.cache
def calibrated(name):
    chance = random.Random(0)
    samples = run(FakeExecutor(lambda n, _: KERNELS[name](n) * chance.lognormvariate(0, 0.03)), sizes=None)
    return Series(arch="cpu", entries=samples.entries())


@given(st.integers(1, 10**9))
def test_factors_and_smooth_sizes(n):
    assert largest_factors(np.array([float(n)]))[0] == min(largest_factor(n), LARGE_PRIME)
    small = n % 5000 + 1
    assert next_smooth(small) == next(size for size in range(small, 2 * small + 1) if largest_factor(size) <= 7)


def test_automatic_sizes_are_mostly_ordinary_mostly_large_and_the_same_each_time():
    def sizes(seed, speed):
        chance = random.Random(seed)
        return sizes_of(
            run(FakeExecutor(lambda n, _: speed * (2e-6 + 1e-9 * n) * chance.uniform(0.9, 1.1)), sizes=None)
        )

    first, second = sizes(0, 1), sizes(1, 1.3)
    round_ones = [size for size in first if size > 8 and largest_factor(size) <= 7]
    assert 2 <= len(round_ones) <= len(first) / 3
    assert sum(size < 2000 for size in first) <= 4
    assert sum(size > first[-1] / 100 for size in first) >= 7
    assert len(set(first) & set(second)) > 0.7 * len(first)


def test_the_ordinary_ladder_has_no_round_size_and_no_wide_gap():
    sizes = [size for size in size_kinds.ordinary() if size > 100]
    assert all(largest_factor(size) > 50 and size % 8 for size in sizes[:60])
    assert 1.05 < min(np.divide(sizes[1:], sizes[:-1])) < max(np.divide(sizes[1:], sizes[:-1])) < 1.35


@pytest.mark.parametrize("name", KERNELS)
def test_each_kind_is_found_and_predicted_by_its_own(name):
    model, chance = calibrated(name).fit(), random.Random(1)
    top = model.size_range[1]
    sizes = [round(top / chance.uniform(1, 6) ** 2) for _ in range(60)] + [1024, 2048, 4096]
    truth = np.array([KERNELS[name](size) for size in sizes])
    low, high = model.interval(sizes)
    misses = np.abs(np.log(model.predict(sizes) / truth))
    assert name in model.kinds.description
    assert max(misses.mean(), *misses[-3:] / 2) < 0.1
    assert np.mean((low < truth) & (truth < high)) > 0.85


def test_a_prime_and_a_padded_size_have_their_own_times():
    assert calibrated("small prime factors").fit().predict(10_007) == pytest.approx(transform(10_007), rel=0.1)
    padded = calibrated("next power of two").fit()
    assert padded.predict([33, 520, 1025]) == pytest.approx([7.4e-6, 1.034e-4, 2.058e-4], rel=0.08)
    assert padded.within(3e-4) == 2048


def test_a_size_of_no_kind_has_an_interval_that_holds_all_kinds():
    low, high = calibrated("small prime factors").fit().interval(10_000.5)
    assert low < transform(10_000) < transform(10_007) < high


def test_the_advice_names_a_quicker_size_close_by(cli):
    save(calibrated("small prime factors"))
    said = cli("predict", "k", 10_007, 10_080).stdout
    factor = float(said.partition("10,007 takes ")[2].partition("× as long as 10,080; pad it if you can")[0])
    assert (factor, said.count("takes")) == (pytest.approx(transform(10_007) / transform(10_080), rel=0.15), 1)
    assert "small prime factors" in cli("display", "k").stdout
    cli("plot", "k", "-o", "k.svg")
    assert "small prime factors" in Path("k.svg").read_text()
    save(calibrated("next power of two"))
    (found,) = json.loads(cli("predict", "k", 1025, "--format", "json").stdout)["predictions"]
    assert found["advice"] == "1,025 takes 2.0× as long as 1,024; trim it if you can."


@pytest.mark.parametrize("noise", [0.02, 0.15])
def test_noise_and_cache_steps_are_no_kind(noise):
    sizes = calibrated("small prime factors").sizes
    times = (2e-6 + 1e-9 * sizes) * np.where(sizes > 30_000, 2, 1)
    assert sum(fit(sizes, jitter(times, noise, seed)).kinds is not None for seed in range(60)) <= 1


def test_sizes_that_are_all_round_say_so_when_asked_for_another(cli):
    save(series())
    assert "Only round sizes were measured" in cli("predict", "k", 1009).stdout
    assert "Only round" not in cli("predict", "k", 1000).stdout


def test_the_end_of_a_cache_is_not_blamed_on_what_the_largest_sizes_share():
    """Measured on a Counter of words. The last two sizes are multiples of 3, as are two that were a little quick."""
    small = {n: 1 + 0.055 * n for n in (1, 2, 3, 5, 8, 13, 20, 33, 59, 83, 167, 331, 673)}
    large = {1346: 82.4, 2661: 135, 5322: 234, 10_627: 652, 21_247: 1380, 42_508: 2990, 84_998: 6790}
    microseconds = small | large | {169_982: 17_700, 339_981: 99_000, 679_962: 303_000}
    sizes, times = np.array(list(microseconds.items())).T
    for seed in range(100):
        noise = np.random.default_rng(seed)
        repeats = np.repeat(1e-6 * times * noise.lognormal(0, 0.06, len(sizes)), 3)
        model = fit(np.repeat(sizes, 3), repeats * noise.lognormal(0, 0.02, len(repeats)))
        assert model.kinds is None
        assert model.predict(2_000_000) > 2 * 0.303
