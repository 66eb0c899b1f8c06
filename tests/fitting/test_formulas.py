import numpy as np
import pytest
from scipy import optimize, stats

import perfmodels
from perfmodels import DataError, InvalidFitError, fit_offset_power, fit_power

FITS = [fit_power, fit_offset_power, perfmodels.fit]


def noisy(seed=0, noise=0.05):
    sizes = np.geomspace(100, 1e6, 25)
    return sizes, (3e-9 * sizes**1.3 + 2e-5) * np.exp(np.random.default_rng(seed).normal(0, noise, 25))


def test_power_is_least_squares_on_the_logarithms_of_all_samples():
    sizes, times = noisy()
    sizes, times = np.append(sizes, [100] * 5), np.append(times, [3e-5] * 5)
    line, found = stats.linregress(np.log(sizes), np.log(times)), fit_power(sizes, times)
    assert (found.alpha, found.beta) == pytest.approx((np.exp(line.intercept), line.slope), rel=1e-10, abs=0)


def test_offset_power_reaches_the_optimum_that_scipy_finds():
    sizes, times = noisy()
    best = optimize.least_squares(
        lambda p: np.log(np.exp(p[0]) * sizes ** p[1] + np.exp(p[2])) - np.log(times),
        [np.log(3e-9), 1.3, np.log(2e-5)],
        loss="soft_l1",
        f_scale=0.1,
        ftol=1e-14,
    ).x
    found = fit_offset_power(sizes, times)
    assert (np.log(found.a), found.b, np.log(found.c)) == pytest.approx(tuple(best), abs=1e-4)


@pytest.mark.parametrize("seed", range(40))
def test_exact_data_gives_its_parameters_back(seed):
    random = np.random.default_rng(seed)
    low = random.uniform(0, 9)
    sizes = np.logspace(low, random.uniform(low + 1, 12), random.integers(3, 30))
    b = min(random.uniform(0.2, 4), 9 / np.log10(sizes[-1] / sizes[0]))
    least = 10 ** random.uniform(-9, -5)
    a, c = least / sizes[0] ** b, least * random.choice([0, 0.01, 1, 100])
    power, offset = fit_power(sizes, a * sizes**b), fit_offset_power(sizes, a * sizes**b + c)
    assert (power.alpha, power.beta) == pytest.approx((a, b), rel=1e-6, abs=0)
    assert (offset.a, offset.b, offset.c) == pytest.approx((a, b, c), rel=1e-6, abs=0)


def test_the_widest_ranges_and_a_falling_curve():
    sizes = np.logspace(0, 12, 13)
    for a, b, c in [(1e-9, 13 / 12, 1e-9), (1e4, -1, 1e-3)]:
        found = fit_offset_power(sizes, a * sizes**b + c)
        assert (found.a, found.b, found.c) == pytest.approx((a, b, c), rel=1e-6, abs=0)


@pytest.mark.parametrize("unit", [1e-9, 1e6])
def test_the_unit_of_time_changes_no_exponent(unit):
    sizes, times = noisy()
    assert fit_power(sizes, times * unit).beta == pytest.approx(fit_power(sizes, times).beta, rel=1e-10)
    assert fit_offset_power(sizes, times * unit).b == pytest.approx(fit_offset_power(sizes, times).b, rel=1e-7)


@pytest.mark.parametrize("fit", FITS)
@pytest.mark.parametrize("noise", [0, 0.02])
def test_flat_data_gives_a_flat_model(fit, noise):
    sizes = np.geomspace(10, 1e5, 12)
    model = fit(sizes, 5e-6 * np.exp(np.random.default_rng(1).normal(0, noise, 12)))
    assert model.predict([1, 1e3, 1e8]) == pytest.approx([5e-6] * 3, rel=3 * noise + 1e-9)


def test_one_wild_point_hardly_moves_offset_power():
    sizes, times = noisy(noise=0)
    times[18] *= 20
    assert fit_offset_power(sizes, times).b == pytest.approx(1.3, abs=0.01)


def test_the_errors_are_relative_to_the_measurements():
    found = fit_power([1, 1, 10, 10], [1, 4, 10, 40])
    assert (found.typical_error, found.worst_error) == pytest.approx((0.75, 1.0))


@pytest.mark.parametrize(
    ("fit", "sizes"),
    [*((fit, sizes) for fit in FITS for sizes in ([], [8], [8, 8, 8])), (fit_offset_power, [8, 8, 16])],
)
def test_too_few_sizes_are_invalid(fit, sizes):
    with pytest.raises(InvalidFitError, match=f"the data has {len(set(sizes))}"):
        fit(sizes, np.arange(1, len(sizes) + 1))


@pytest.mark.parametrize("fit", FITS)
@pytest.mark.parametrize(
    ("sizes", "times", "words"),
    [
        ([1, 2, 3], [1, np.nan, 3], r"times\[1\] is nan"),
        ([1, 2, -3], [1, 2, 3], r"sizes\[2\] is -3"),
        ([1, 2, 3], [0, 2, 3], r"times\[0\] is 0"),
        ([1, 2, 3], [1, 2, np.inf], r"times\[2\] is inf"),
        ([1, None, 3], [1, 2, 3], r"sizes\[1\]"),
        ([1, 2, 3], [1, "slow", 3], r"times\[1\] is 'slow'"),
        ([1, 2, 3], [1, 2], "2 values where 3 .* position 2"),
        ([[1, 2], [3, 4]], [1, 2, 3, 4], "shape"),
        ([1, 2, 3], np.array([1, 2, 3j]), "complex"),
        ([1, 2, 3], np.ma.array([1, 2, 3], mask=[0, 1, 0]), r"times\[1\]"),
    ],
)
def test_bad_input_names_the_position(fit, sizes, times, words):
    with pytest.raises(DataError, match=words) as caught:
        fit(sizes, times)
    assert isinstance(caught.value, ValueError)


@pytest.mark.parametrize("fit", FITS)
def test_a_float_for_a_number_and_an_array_for_an_array(fit):
    model = fit(range(1, 6), (2.0 * n for n in range(1, 6)))
    assert type(model.predict(3)) is type(model.predict(np.float32(3))) is float
    assert model.predict([[1, 2]]) == pytest.approx(np.array([[2, 4]]))
    assert model.predict([]).shape == (0,)
    for size in (0, -1.0, np.nan, np.inf, [1, 0], "big"):
        with pytest.raises(DataError):
            model.predict(size)


@pytest.mark.parametrize(("growth", "is_flat"), [(0.0015, True), (0.005, False)])
def test_a_slight_growth_is_kept_only_where_noise_would_not_give_it(growth, is_flat):
    sizes = np.geomspace(10, 1e5, 40)
    times = sizes**growth * np.exp(0.015 * np.resize([1, -1, -1, 1], 40))
    assert (fit_offset_power(sizes, times).b == 0) == is_flat


@pytest.mark.parametrize("exponent", [0.5, 2])
def test_an_exact_power_goes_on_far_past_the_sizes(exponent):
    sizes = np.geomspace(1e6, 1e9, 12)
    model = perfmodels.fit(sizes, 1e-9 * sizes**exponent)
    far = np.array([1e12, 1e18, 1e30])
    assert model.predict(far) == pytest.approx(1e-9 * far**exponent, rel=1e-3)
