"""The predictor in several parameters."""

import numpy as np
import pytest

from perfmodels import DataError, TermModel, fit, fit_terms

S = 2.0 ** np.arange(6, 12)


def grid(**axes):
    return dict(zip(axes, (values.ravel() for values in np.meshgrid(*axes.values())), strict=True))


def noisy(times, noise=0.01, seed=0):
    return times * np.exp(np.random.default_rng(seed).normal(0, noise, len(times)))


def test_a_logarithm_is_found_and_followed_far_out():
    at = grid(n=2.0 ** np.arange(6, 16), k=[1.0, 3, 9])
    model = fit(at, 1e-9 * at["n"] * np.log2(at["n"]) * at["k"])
    assert (isinstance(model, TermModel), model.formula()) == (True, "1e-09*n*k*log(n)")
    assert model.predict(n=2**20, k=5) == pytest.approx(1e-9 * 2**20 * 20 * 5, rel=1e-4)


def test_given_terms_may_hold_logarithms():
    at = grid(n=S, k=[1.0, 3])
    model = fit_terms(at, at["n"] * np.log2(at["n"]) ** 2 + 500 * at["k"], terms="n * log2(n)^2 + k")
    assert model.formula() == "1*n*log(n)^2 + 500*k"
    with pytest.raises(DataError, match="cannot be read"):
        fit_terms(at, at["n"], terms="log(q)")


def test_it_follows_measurements_that_no_law_fits():
    at = grid(n=[1024.0, 2048, 4096], block=2.0 ** np.arange(3, 12))
    times = at["n"] ** 2 * np.interp(np.log2(at["block"]), [3, 6, 7, 8, 11], [111, 22, 25, 70, 78])
    assert fit(at, noisy(times)).predict(at) == pytest.approx(times, rel=0.05)


UNMEASURED = {
    "a diagonal": ({"m": S, "n": S + 1}, lambda m, n: m * m * n, {"m": 2048, "n": 128}),
    "edges and vertices": (
        {"m": S, "n": 10 * S * np.array([1.1, 0.9, 1, 1.05, 0.93, 1.08])},
        lambda m, n: 1e-7 * m + 1e-8 * n,
        {"m": 2048, "n": 750},
    ),
    "one at a time": (
        {"m": np.r_[S, np.full(5, 64)], "n": np.r_[np.full(6, 64), S[1:]]},
        lambda m, n: m + n,
        {"m": 2048, "n": 2048},
    ),
    "two values": (grid(m=S, n=[8.0, 1024]), lambda m, n: m * (1e4 + n * n), {"m": 300, "n": 100}),
    "weak scaling": ({"m": 1000 * S / 64, "n": S / 64}, lambda m, n: m / n, {"m": 32000, "n": 1}),
}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("case", UNMEASURED)
def test_an_unmeasured_combination_is_extrapolated_and_its_interval_holds_the_truth(case, seed):
    at, truth, asked = UNMEASURED[case]
    model = fit(at, noisy(truth(**at), seed=seed))
    low, high = model.interval(asked)
    assert (model.extrapolates(asked), low < truth(**asked) < high) == (True, True)
    assert not model.extrapolates(at).any()


def test_between_the_points_of_a_grid_it_is_sure():
    at = grid(m=[16.0, 64, 256, 1024], n=[16.0, 64, 256, 1024], k=[16.0, 64, 256, 1024])
    model, asked = fit(at, noisy(at["m"] * at["n"] * at["k"] + 1e4)), {"m": 128, "n": 512, "k": 32}
    low, high = model.interval(asked)
    assert (model.extrapolates(asked), 0.93 < low / 2**21 < high / 2**21 < 1.08) == (False, True)
    assert model.within(2**21 + 1e4, n=512, k=32) == pytest.approx(128, rel=0.02)


def test_a_bad_fit_says_so():
    at = grid(m=S, n=S)
    assert [note.kind for note in fit(at, noisy(at["m"], noise=0.6)).warnings] == ["poor-fit"]
    assert fit(at, noisy(at["m"])).warnings == ()


@pytest.mark.parametrize("seed", range(3))
def test_a_cache_step_at_the_largest_size_is_not_an_exponent(seed):
    def time(n, taps):
        return (n + taps) * np.log2(n + taps) * np.where(n > 100_000, 3, 1) + 2e4

    at = grid(n=1000 * 4.0 ** np.arange(5), taps=4.0 ** np.arange(1, 7))
    model = fit(at, noisy(time(**at), 0.08, seed))
    low, high = model.interval(n=4e6, taps=300)
    assert model.predict(n=4e6, taps=300) < 2.5 * time(4e6, 300)
    assert low < time(4e6, 300) < high


def test_a_quadratic_that_the_smaller_sizes_show_too_is_followed():
    at = grid(n=2.0 ** np.arange(4, 12), batch=[1.0, 4, 16])
    model = fit(at, noisy(at["batch"] * at["n"] ** 2 + 1000, 0.08))
    assert model.predict(n=32768, batch=4) == pytest.approx(4 * 32768**2, rel=0.3)


def test_parameters_that_cannot_be_told_apart_are_named():
    at = grid(m=S, n=S)
    found = fit({**at, "copy": at["m"], "area": at["m"] * at["n"], "k": np.full(36, 8)}, at["m"]).warnings
    assert [note.figures["names"] for note in found] == [["m", "copy"], ["m", "n", "area"], ["k"]]
    assert "m, n only ever changed together" in fit({"m": S, "n": S + 1}, S).warnings[0]


def test_too_many_parameters_are_refused():
    with pytest.raises(DataError, match="21 parameters vary, and the limit is 20"):
        fit({f"p{index}": S + index for index in range(21)}, S)
