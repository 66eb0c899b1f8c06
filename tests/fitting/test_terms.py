import contextlib

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from perfmodels import DataError, InvalidFitError, PerfModelError, fit, fit_terms


def gemm(m, n, k):
    return 2e-9 * m * n * k + 1e-8 * m * n + 5e-6


def shapes(seed, count=60, noise=0.03):
    random = np.random.default_rng(seed)
    params = {name: np.exp(random.uniform(np.log(2), np.log(1024), count)).round() for name in "mnk"}
    return params, gemm(**params) * np.exp(random.normal(0, noise, count))


@pytest.mark.parametrize("seed", range(10))
def test_the_terms_are_found_from_sixty_noisy_points(seed):
    found = {term.name: term.coefficient for term in fit_terms(*shapes(seed)).terms}
    assert found == pytest.approx({"m*n*k": 2e-9, "m*n": 1e-8, "1": 5e-6}, rel=0.15)


def test_exact_data_gives_exact_terms_also_with_a_divisor():
    size, threads = (axis.ravel() for axis in np.meshgrid([100.0, 200, 400, 800], [1.0, 2, 4, 8]))
    model = fit_terms({"size": size, "threads": threads}, 3e-9 * size**2 / threads + 1e-6 * threads)
    assert model.formula() == "3e-09*size^2*threads^-1 + 1e-06*threads"


def test_given_terms_are_used_and_a_useless_one_is_named():
    model = fit_terms(*shapes(0, noise=0), terms="m*n*k + m * n + k**2/m")
    assert model.formula() == "2e-09*m*n*k + 1e-08*m*n + 5e-06"
    assert "m^-1*k^2" in model.warnings[0]


@pytest.mark.parametrize("terms", ["m*q", "m n", "m^", "", "m+", "__import__('os')"])
def test_unreadable_terms_are_refused(terms):
    with pytest.raises(DataError, match="cannot be read"):
        fit_terms(*shapes(0), terms=terms)


def test_a_wild_point_adds_no_term():
    params, times = shapes(1)
    times[7] *= 10
    assert [term.name for term in fit_terms(params, times).terms] == ["m*n*k", "m*n", "1"]


def test_intervals_cover_unseen_points_and_widen_outside():
    covered = []
    for seed in range(15):
        model, (params, times) = fit_terms(*shapes(seed)), shapes(seed + 100)
        low, high = model.interval(params)
        covered.append((low < times) & (times < high))
    assert 0.85 < np.mean(covered) < 0.96
    low, high = model.interval(m=[100, 5000, 50_000], n=100, k=100)
    assert (np.diff(high / low) > 0).all()
    assert model.extrapolates(m=[100, 5000], n=100, k=100).tolist() == [False, True]


def test_order_and_units_do_not_matter():
    params, times = shapes(3)
    other = fit_terms({name: values[::-1] * 8 for name, values in params.items()}, times[::-1] * 1e6)
    assert other.predict(m=80, n=800, k=400) == pytest.approx(1e6 * fit_terms(params, times).predict(m=10, n=100, k=50))


def test_what_was_not_measured_is_not_predicted():
    m = np.array([1.0, 2, 4, 8, 16, 32])
    model = fit_terms({"m": m, "n": 2 * m, "k": np.full(6, 64)}, m**2)
    assert "changed together" in model.warnings[0]
    assert model.predict(m=4, n=8) == pytest.approx(16)
    for point, words in [
        ({"m": 1}, "'n' is missing"),
        ({"m": 1, "n": 1, "q": 1}, "'q' is not"),
        ({"m": 1, "n": 1, "k": 9}, "only"),
    ]:
        with pytest.raises(DataError, match=words):
            model.predict(point)
    with pytest.raises(InvalidFitError):
        fit_terms({"m": [1, 2], "n": [2, 1]}, [1, 2])


values = st.floats(1e-30, 1e30) | st.sampled_from([1.0, 2.0, 3.0])


@pytest.mark.parametrize("fitter", [fit_terms, fit])
@given(rows=st.lists(st.tuples(values, values, values), min_size=3, max_size=10))
@example(rows=[(1.0, 1.0, 1.0), (1.0, 375.0, 0.125), (1.0, 1e-30, 1.0)])
def test_only_our_errors_are_raised(fitter, rows):
    m, n, times = zip(*rows, strict=True)
    with contextlib.suppress(PerfModelError):
        model = fitter({"m": m, "n": n}, times)
        low, high = model.interval(m=m[0], n=n[1])
        assert 0 < low <= model.predict(m=m[0], n=n[1]) <= high < np.inf


@given(st.lists(st.floats(1e-9, 1e4), min_size=9, max_size=9))
def test_any_ordinary_times_on_a_grid_are_fitted(times):
    model = fit_terms({"m": np.repeat([8, 64, 512], 3), "n": np.tile([10, 30, 90], 3)}, times)
    low, high = model.interval(m=100, n=20)
    assert 0 < low <= model.predict(m=100, n=20) <= high < np.inf
