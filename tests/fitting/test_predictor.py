import contextlib
import json
import math
import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from perfmodels import DataError, InvalidFitError, PerfModelError, fit
from perfmodels.fitting.rerun import Swing
from support import corpus, jitter

LAWS = {
    "n": lambda n: n,
    "n log n": lambda n: n * np.log(n),
    "n^1.1": lambda n: n**1.1,
    "n^2": lambda n: n**2,
    "n^3": lambda n: n**3,
    "n^2 + n^3": lambda n: 300 * n**2 + n**3,
}
SIZES = 2.0 ** np.arange(6, 20)


def rough_curve(seed):
    """A knee, a few steps and noise: nothing that one formula describes."""
    random = np.random.default_rng(seed)
    sizes = np.unique(np.geomspace(8, 10 ** random.uniform(3, 8), random.integers(2, 40)).round())
    steps = np.cumprod(random.choice([1, 1, 1, 1, 1.5, 0.8], len(sizes)))
    return sizes, jitter((1e-9 * sizes ** random.choice([1, 2, 3]) + 1e-5) * steps, random.choice([0, 0.02, 0.2]), seed)


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize(
    "sizes", [SIZES, np.geomspace(10, 1e6, 6), np.linspace(100, 1000, 10), 2.0 ** np.arange(1, 11)]
)
@pytest.mark.parametrize("knee", [None, 0, 0.5, 1])
def test_clean_data_is_predicted_at_ten_times_the_largest_size(law, sizes, knee):
    grow = LAWS[law]
    constant = 0 if knee is None else grow(sizes[int(knee * (len(sizes) - 1))])
    model = fit(sizes, 1e-9 * (grow(sizes) + constant))
    assert model.predict(10 * sizes[-1]) == pytest.approx(1e-9 * (grow(10 * sizes[-1]) + constant), rel=0.05)


@pytest.mark.parametrize("law", ["n", "n^1.1", "n^3"])
@pytest.mark.parametrize("place", [0, 6, -3, -2, -1])
@pytest.mark.parametrize("factor", [0.1, 3, 10])
def test_one_wild_point_does_not_bend_the_extrapolation(law, place, factor):
    times = jitter(LAWS[law](SIZES) + LAWS[law](256), 0.005)
    times[place] *= factor
    model = fit(SIZES, times)
    assert model.predict(10 * SIZES[-1]) == pytest.approx(LAWS[law](10 * SIZES[-1]), rel=0.05)
    if place or factor > 1:  # a first size may well be quicker than the fixed cost of the others
        assert f"size {SIZES[place]:,.0f} " in model.warnings[0]


def test_a_cliff_that_its_own_samples_agree_on_is_kept():
    times = SIZES * np.where(SIZES[-1] == SIZES, 4, 1)
    model = fit(SIZES, times, stddevs=0.01 * times, samples=np.full(len(SIZES), 30))
    assert model.predict([SIZES[-1], 10 * SIZES[-1]]) == pytest.approx([times[-1], 10 * times[-1]], rel=0.02)
    assert not model.warnings


def test_the_interval_covers_a_wild_last_point():
    times = SIZES * np.where(SIZES[-1] == SIZES, 4, 1)
    assert fit(SIZES, times).interval(SIZES[-1])[1] >= times[-1]


@pytest.mark.parametrize("place", [5, -1])
@pytest.mark.parametrize("known", ["stddevs", "samples"])
def test_a_poorly_measured_point_counts_for_less(place, known):
    times = jitter(SIZES, 0.05)
    times[place] = 1.5 * SIZES[place]
    doubt = {"stddevs": 0.01 * times, "samples": np.full(len(SIZES), 1000.0)}[known]
    doubt[place] = {"stddevs": 0.5 * times[place], "samples": 1}[known]
    at = SIZES[place] * (4 if place == -1 else 1)
    plain, informed = fit(SIZES, times), fit(SIZES, times, **{known: doubt})
    assert abs(informed.predict(at) / at - 1) < 0.12 < abs(plain.predict(at) / at - 1)


def test_two_sizes_are_enough():
    model = fit([1000, 2000], [1e-3, 2e-3])
    assert model.predict([1000, 1500, 2000, 8000]) == pytest.approx([1e-3, 1.5e-3, 2e-3, 8e-3], rel=0.05)
    assert model.power.beta == pytest.approx(1)
    assert (model.cv_error, model.growth.uncertainty, model.regimes) == (None, None, ())
    with pytest.raises(InvalidFitError):
        _ = model.offset_power


def test_three_sizes_that_fit_a_formula_by_necessity_leave_a_wide_interval():
    low, high = fit([1, 4, 9], [2, 9, 30]).interval(2)
    assert high / low > 1.15


def test_a_hundred_thousand_sizes():
    sizes = np.random.default_rng(0).uniform(1, 1e6, 100_000)
    times = jitter(1e-9 * sizes**2 + 1e-3, 0.1)
    model = fit(sizes, times)
    assert model.predict([3e3, 5e5, 1e7]) == pytest.approx(1e-9 * np.array([3e3, 5e5, 1e7]) ** 2 + 1e-3, rel=0.05)
    low, high = model.interval(sizes)
    assert 0.85 < np.mean((low < times) & (times < high)) < 0.95


@given(st.integers(0, 10**6))
def test_order_repetition_and_units_do_not_matter(seed):
    sizes, times = rough_curve(seed)
    at = np.geomspace(1, 100 * sizes[-1], 30)

    def answers(x, y, size_unit=1.0, time_unit=1.0):
        model = fit(x * size_unit, y * time_unit)
        return np.array([model.predict(at * size_unit), *model.interval(at * size_unit)]) / time_unit

    expected, order = answers(sizes, times), np.random.default_rng(seed).permutation(len(sizes))
    np.testing.assert_allclose(answers(sizes[order], times[order]), expected, rtol=1e-9)
    np.testing.assert_allclose(answers(np.tile(sizes, 3), np.tile(times, 3)), expected, rtol=1e-6)
    np.testing.assert_allclose(answers(sizes, times, 1024, 1e6), expected, rtol=1e-5)


@given(st.integers(0, 10**6))
def test_predictions_are_continuous_and_inside_nested_intervals(seed):
    sizes, times = rough_curve(seed)
    model = fit(sizes, times)
    at = np.sort([*np.geomspace(1e-3, 1e15, 200), *sizes])
    (low, high), (lower, higher), time = model.interval(at, 0.5), model.interval(at, 0.99), model.predict(at)
    assert (np.diff([0 * at, lower, low, time, high, higher], axis=0) > 0).all()
    np.testing.assert_allclose(model.predict(at * (1 + 1e-9)), time, rtol=1e-6)
    np.testing.assert_allclose([model.predict(float(size)) for size in at], time, rtol=1e-9)
    for outside in (sizes[-1] * np.logspace(0, 3, 7), sizes[0] / np.logspace(0, 3, 7)):
        low, high = model.interval(outside)
        assert (np.diff(high / low) > 0).all()


positive = (
    st.floats(min_value=5e-324, allow_infinity=False)
    | st.floats(1e-14, 1e14)
    | st.floats(0.5, 100)
    | st.sampled_from([1.0, 2.0])
)


@given(st.lists(st.tuples(positive, positive), max_size=12) | st.lists(st.tuples(st.floats(), st.floats())), positive)
def test_only_our_errors_are_raised(pairs, at):
    with contextlib.suppress(PerfModelError):
        model = fit([size for size, _ in pairs], [time for _, time in pairs])
        low, high = model.interval(at)
        assert 0 < low <= model.predict(at) <= high < math.inf
        assert math.isfinite(model.growth.exponent + (model.cv_error or 0) + len(model.regimes) + len(model.warnings))
        assert model.within(at) != 0
        assert 0 < model.power.predict(at) < math.inf
        assert 0 < model.offset_power.predict(at) < math.inf


@given(st.dictionaries(st.integers(1, 10**9), st.floats(1e-9, 1e4), min_size=2, max_size=12), st.floats(1, 1e10))
def test_any_curve_of_ordinary_sizes_and_times_is_fitted(curve, at):
    model = fit(list(curve), list(curve.values()))
    low, high = model.interval(at)
    assert 0 < low <= model.predict(at) <= high < math.inf


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_intervals_cover_their_share_of_plain_noise(level):
    between, covered = np.sqrt(SIZES[1:] * SIZES[:-1]), []
    for seed in range(100):
        low, high = fit(SIZES, jitter(SIZES + 300, 0.02, seed)).interval(between, level)
        fresh = jitter(between + 300, 0.02, seed + 1000)
        covered.append((low < fresh) & (fresh < high))
    assert np.mean(covered) == pytest.approx(level, abs=0.06)


@pytest.mark.parametrize("level", [0, 1, 90, "0.9", np.nan])
def test_a_level_is_a_fraction(level):
    with pytest.raises(DataError, match="between 0 and 1"):
        fit(SIZES, SIZES).interval(100, level)


def test_cross_validated_error_follows_the_noise():
    assert fit(SIZES, SIZES**2 + 5).cv_error < 1e-3
    assert 0.05 < fit(SIZES, jitter(SIZES**2, 0.1)).cv_error < 0.2


def test_growth_is_within_its_uncertainty():
    found = [fit(SIZES, jitter(SIZES**2.9 + 1e7, 0.05, seed)).growth for seed in range(50)]
    assert np.mean([abs(growth.exponent - 2.9) < 2 * growth.uncertainty for growth in found]) > 0.88
    assert np.median([growth.uncertainty for growth in found]) < 0.15
    assert str(fit(SIZES, SIZES**2).growth) == "grows like size^2.00 ± 0.01"


@pytest.mark.parametrize("factor", [0.5, 1.5, 3])
def test_a_step_is_found_with_its_size_and_factor(factor):
    (regime,) = fit(SIZES, jitter((SIZES + 100) * np.where(SIZES > 20_000, factor, 1), 0.01)).regimes
    assert (regime.below, regime.above) == (16_384, 32_768)
    assert regime.factor == pytest.approx(factor, rel=0.07)


def test_two_steps_are_two_regimes():
    sizes = np.geomspace(100, 1e8, 40)
    found = fit(sizes, jitter(sizes * np.where(sizes > 3e4, 2, 1) * np.where(sizes > 5e6, 3, 1), 0.02)).regimes
    assert [regime.size for regime in found] == pytest.approx([3e4, 5e6], rel=0.25)
    assert [regime.factor for regime in found] == pytest.approx([2, 3], rel=0.12)


@pytest.mark.parametrize("noise", [0, 0.03, 0.1, 0.3])
def test_noise_and_knees_are_no_regimes(noise):
    curves = [jitter(SIZES ** (seed % 4) + 3000 ** (seed % 4), noise, seed) for seed in range(60)]
    assert not any(fit(SIZES, times).regimes for times in curves)


def test_exponential_growth_is_pointed_out():
    sizes = np.arange(4.0, 30, 2)
    assert "faster than any power" in fit(sizes, 1e-6 + 1e-8 * 1.6**sizes).warnings[-1]
    assert not fit(sizes, sizes**6).warnings


def test_within_inverts_the_prediction():
    model = fit(SIZES, 1e-9 * SIZES**2 + 1e-5)
    for time in (2e-5, 0.01, 1e5):
        assert model.predict(model.within(time)) == pytest.approx(time)
        assert model.interval(model.within(time, 0.9))[1] == pytest.approx(time)
    assert model.within(1e-6) is None
    assert fit(SIZES, np.ones(len(SIZES))).within(2) == math.inf


def test_a_model_survives_pickling_and_changes_to_its_input():
    times = SIZES.copy()
    model = fit(SIZES, times)
    times[:] = 1
    assert model.predict(100) == pickle.loads(pickle.dumps(model)).predict(100) == pytest.approx(100, rel=1e-4)
    assert model.power.beta == pytest.approx(1)


@pytest.mark.long
@pytest.mark.parametrize("side", [[], ["--side"]])
def test_accuracy_on_real_curves(side):
    command = [sys.executable, corpus("accuracy", "score.py"), "--json", *side, "best", "offset_power"]
    best, formula = json.loads(subprocess.check_output(command)).values()
    assert best["failures"] == formula["failures"] == 0
    assert formula["between_error"] <= 12.5
    assert formula["sparse_error"] <= 16
    for task, most in {"between": 5.5, "sparse": 11, "beyond": 17}.items():
        assert best[f"{task}_error"] <= most
        assert 85 <= best[f"{task}_covered"] <= 95


def test_a_machine_that_is_only_ever_slower_widens_only_the_upper_end():
    band = Swing(down=0, up=0.1).bands(0.9)
    assert (band.below, band.above) == pytest.approx((0, 0.1645), abs=1e-3)
