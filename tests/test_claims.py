"""Each claim against its stated rate, on data that is drawn from known laws."""

import itertools

import numpy as np
import pytest
from scipy.special import ndtr

import perfmodels
from perfmodels.comparison.ranking.best import best_values
from perfmodels.comparison.ranking.rank import rank
from perfmodels.measurements.entries import Entries, Entry
from perfmodels.measurements.history import History
from perfmodels.measurements.series import Series
from perfmodels.prediction.predicting import predict
from support import save

LAWS = [lambda n: n, lambda n: n**2 + 3000, lambda n: n * np.log(n) + 500]


def drawn(luck, truths, noise, repeats, arch="cpu", **fields):
    """A series from the true time at each point, which is its size followed by pairs of a parameter and a value."""
    entries = []
    for (size, *params), truth in truths.items():
        times, where = truth * luck.lognormal(0, noise, repeats), {"size": size, "params": dict(params)}
        entries.append(
            Entry.from_rounds(times, **where) if repeats > 1 else Entry(time=times[0], mean=times[0], **where)
        )
    return Series(arch=arch, entries=Entries.of(entries), **fields)


def covered(low, high, truths, noise):
    """The chance that a new timing lies within its interval. One that is "not known" holds anything."""
    chances = ndtr(np.log(high / truths) / noise) - ndtr(np.log(low / truths) / noise)
    return np.where(high > 10 * low, 1, chances).mean()


def curve_coverage(repeats, count, noise):
    """At the measured sizes, between them, and up to four times past them."""
    luck, sizes, found = np.random.default_rng([repeats, count]), np.geomspace(11, 9999, count).round(), []
    for law in LAWS * 14:
        model = drawn(luck, {(size,): law(size) for size in sizes}, noise, repeats).fit()
        asked = sizes, np.exp(luck.uniform(np.log(11), np.log(9999), 20)), np.array([2e4, 4e4])
        found.append([covered(*model.interval(one), law(one), noise) for one in asked])
    return np.mean(found, axis=0)


@pytest.mark.parametrize("noise", [0.02, 0.1, 0.4])
@pytest.mark.parametrize(("repeats", "count"), [(1, 8), (1, 30), (3, 3), (3, 5), (3, 12), (10, 5), (10, 30)])
def test_the_interval_of_a_curve(repeats, count, noise):
    measured, between, beyond = curve_coverage(repeats, count, noise)
    assert 0.85 < measured < 0.97
    assert min(between, beyond) > 0.85  # real curves bend there, so a smooth law is covered more often


def pairs(ms, ns):
    return [(m, ("n", n)) for m, n in itertools.product(ms, ns)]


STEPS = 2.0 ** np.arange(4, 12)
DESIGNS = {
    "grid": pairs(STEPS[::2], STEPS[::2]) + pairs(STEPS[1::2], STEPS[1::2]),
    "scattered": [(m, ("n", n)) for m, n in (2 ** np.random.default_rng(0).uniform(4, 11, (30, 2))).round()],
    "corners": pairs([16, 2048], [16, 2048]),
    "sweeps": pairs(STEPS, [16]) + pairs([16], STEPS[1:]),
}
SURFACES = {"product": lambda m, n: m * n, "largest": np.maximum, "cubic": lambda m, n: m * n * np.minimum(m, n)}


@pytest.mark.parametrize("noise", [0.02, 0.2])
@pytest.mark.parametrize("surface", SURFACES)
@pytest.mark.parametrize("design", DESIGNS)
def test_the_interval_in_two_parameters(design, surface, noise):
    luck, law, found = np.random.default_rng(0), SURFACES[surface], []
    for _ in range(6):
        model = drawn(luck, {point: law(point[0], point[1][1]) for point in DESIGNS[design]}, noise, 1).fit()
        m, n = 2 ** luck.uniform(4, 11, (2, 100))
        found.append(covered(*model.interval(size=m, n=n), law(m, n), noise))
    assert np.mean(found) > 0.85


def tunings(luck, repeats, form, quickest=1.0):
    """Five values of `block`, of which the second may be quicker."""
    times = dict(zip((16, 32, 64, 128, 256), (1, quickest, 1, 1, 1), strict=True))
    if form == "alone":
        every = [
            drawn(luck, {(block,): time for block, time in times.items()}, 0.05, repeats, extra={"size_name": "block"})
        ]
    elif form == "with sizes":
        truths = {(n, ("block", block)): n * time for n in (10, 20, 40) for block, time in times.items()}
        every = [drawn(luck, truths, 0.05, repeats)]
    else:
        every = [drawn(luck, {(10,): time}, 0.05, repeats, variant={"block": str(b)}) for b, time in times.items()]
    return best_values(History("k", "here", tuple(every)), "block").best


@pytest.mark.parametrize("repeats", [2, 4, 10])
@pytest.mark.parametrize("form", ["alone", "with sizes", "words"])
def test_equal_settings_tie_and_a_better_one_wins(form, repeats):
    luck = np.random.default_rng(repeats)
    left_out = [any(len(one.tied) < 4 for one in tunings(luck, repeats, form)) for _ in range(40)]
    wins = [str(one.value) == "32" for _ in range(20) for one in tunings(luck, repeats, form, 1 / 1.15)]
    assert (np.mean(left_out) <= 0.1, np.mean(wins) >= 0.9) == (True, True), (np.mean(left_out), np.mean(wins))


def rivals(luck, other, noise, repeats):
    sizes = np.geomspace(10, 10_000, 12).round()
    laws = {"cpu": lambda n: n, "cpu:2": other}
    every = [drawn(luck, {(n,): law(n) for n in sizes}, noise, repeats, arch) for arch, law in laws.items()]
    return History("k", "here", tuple(every))


@pytest.mark.parametrize(("noise", "repeats"), [(0.02, 1), (0.2, 1), (0.1, 3), (0.4, 10)])
def test_a_crossover_lies_in_its_range_and_noise_makes_none(noise, repeats):
    luck = np.random.default_rng(0)
    false = [bool(rank([rivals(luck, lambda n: n, noise, repeats)]).crossovers) for _ in range(30)]
    found = [rank([rivals(luck, lambda n: n / 4 + 300, noise, repeats)]).crossovers for _ in range(60)]
    held = [len(one) == 1 and one[0].low <= 400 <= one[0].high for one in found]
    assert (np.mean(false) <= 0.05, np.mean(held) >= 0.85) == (True, True), (np.mean(false), np.mean(held))


def test_predict_and_compare_name_the_same_clear_winners():
    luck, verdicts = np.random.default_rng(0), []
    for _ in range(40):
        history = rivals(luck, lambda n: n * 1.08, 0.05, 5)
        (row,) = rank([history], at={"size": 300}).rows
        verdicts.append((any(one.clear for one in predict(history, {"size": [300]}).rows), not row.tied))
    assert set(verdicts) == {(True, True), (False, False)}


def test_one_call_in_a_hundred_exceeds_the_99th_percentile():
    luck, exceeding = np.random.default_rng(0), []
    for _ in range(10):
        history = History("k", "here", (drawn(luck, {(10,): 10, (40,): 40}, 0.1, 1000),))
        (row,) = predict(history, {"size": [20]}, quantile=0.99).rows
        exceeding.append(1 - ndtr(np.log(row.time / 20) / 0.1))
    assert 0.007 < np.mean(exceeding) < 0.015


def test_a_slow_call_that_comes_at_even_steps_is_in_the_tail():
    times = np.where(np.arange(7999) % 10 == 5, 0.04, 0.002)
    entries = Entries.of(Entry.from_rounds(size * times, size=size) for size in (1, 2))
    history = History("k", "here", (Series(arch="cpu", entries=entries),))
    assert [predict(history, {"size": [1]}, quantile=q).rows[0].time for q in (0.99, 0.999)] == pytest.approx(
        [0.04] * 2
    )


@pytest.mark.parametrize("noise", [0.02, 0.3])
def test_the_interval_of_a_sum(noise):
    luck, held = np.random.default_rng(0), []
    for trial in range(20):
        save(drawn(luck, {(n,): n * 1e-6 for n in np.geomspace(10, 10_000, 8).round()}, noise, 10), symbol=f"k{trial}")
        total = perfmodels.predict_sum(f"500*k{trial}(300) + 20*k{trial}(5000)")
        real = 300e-6 * luck.lognormal(0, noise, 500).sum() + 5000e-6 * luck.lognormal(0, noise, 20).sum()
        held.append(total.low < real < total.high)
    assert np.mean(held) >= 0.85
