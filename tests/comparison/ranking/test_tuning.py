"""The best setting, the map of winners and the dispatcher."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest

import perfmodels
from perfmodels.measurements.entries import Entries
from perfmodels.measurements.series import Series
from support import jitter, sampled, save

SIZES, TAPS = [1000, 4000, 16000, 64000], [4, 16, 64, 256, 1024]


def surface(time, noise=0.0, seed=0, **variant):
    points = list(itertools.product(SIZES, TAPS))
    times = jitter(np.array([time(*point) for point in points]), noise, seed)
    spread = 1 + max(noise, 0.002) * np.linspace(-3, 3, 9)
    entries = [sampled(one * spread, size=n, params={"taps": k}) for one, (n, k) in zip(times, points, strict=True)]
    return Series(arch="cpu", entries=Entries.of(entries), variant=variant)


@pytest.fixture
def rivals():
    direct = surface(lambda n, taps: 1e-9 * n * taps, implementation="direct")
    save(direct, surface(lambda n, taps: 1e-9 * n * 100, implementation="fft"))


def test_the_best_value_with_its_ties_and_gain(cli):
    slowdowns = {4: 5, 16: 1.001, 64: 1, 256: 2, 1024: 3}
    save(surface(lambda n, taps: 1e-6 * n * (0.5 if (n, taps) == (64000, 256) else slowdowns[taps])))
    best = json.loads(cli("compare", "k", "--best", "taps", "--format", "json").stdout)["best"]
    assert [(one["size"], one["value"], one["tied"]) for one in best] == [
        *((size, 64, [16]) for size in SIZES[:3]),
        (64000, 256, []),
    ]
    assert (best[0]["time"], best[0]["gain"], best[0]["params"]) == (pytest.approx(1e-3), pytest.approx(5), {})
    assert "at most 2.00× off the best" in cli("compare", "k", "--best", "taps", "-o", "k.svg").stdout
    assert "Its parameters are: n, taps" in cli("compare", "k", "--best", "tile", code=1).stderr
    assert "cannot hold" in cli("compare", "k", "--best", "taps", "--at", "taps=4", code=1).stderr


def test_two_parameters_get_a_map(cli, rivals):
    assert {(one.params["taps"] > 100, one.value) for one in perfmodels.compare("k", best="implementation").best} == {
        (False, "direct"),
        (True, "fft"),
    }
    for flags in ([], ["--best", "implementation"]):
        assert "The winner by n and taps" in cli("compare", "k", *flags, "-o", "k.svg").stdout
        assert "another ties with it" in Path("k.svg").read_text()


def test_a_line_for_each_held_value(cli, rivals):
    cli("plot", "k", "--variant", "direct", "--at", "taps=4,64", "-o", "k.svg")
    assert all(f"taps = {taps}<" in Path("k.svg").read_text() for taps in (4, 64))


def test_the_dispatcher_gives_the_implementation_and_its_doubt(rivals):
    ranking = perfmodels.compare("k")
    choose = ranking.dispatcher({"direct": min, "fft": max})
    assert [(one.implementation, one.sure) for one in (choose(5000, taps=10), choose(5000, taps=500))] == [
        (min, True),
        (max, True),
    ]
    assert (choose(5000, taps=99).tied, choose(10**7, taps=10).extrapolated) == (("cpu (fft)",), True)
    assert choose(10**15, taps=10).extrapolated
    assert ranking.dispatcher()(np.int64(5000), taps=500).implementation == "fft"
    with pytest.raises(perfmodels.DataError, match="Add the key 'fft'"):
        ranking.dispatcher({"direct": min})
    with pytest.raises(perfmodels.DataError, match="above 0"):
        choose(0, taps=3)


def test_the_table_of_choices_agrees_with_the_models(rivals):
    ranking, random = perfmodels.compare("k"), np.random.default_rng(0)
    for size, taps in np.exp(random.uniform([5, 0], [14, 9], (200, 2))):
        assert ranking.fastest(size, taps=taps) == ("cpu (direct)" if taps < 100 else "cpu (fft)")


@pytest.mark.parametrize("seed", range(6))
def test_ties_and_crossovers_agree_whichever_axis_is_held(seed):
    save(*(surface(lambda n, taps: 1e-9 * n * taps, 0.08, seed + 9 * i, implementation="ab"[i]) for i in range(2)))
    whole = {(row.size, row.params["taps"]): (row.fastest, row.tied) for row in perfmodels.compare("k").rows}
    for at in ({"taps": 256}, {"size": 4000}):
        ranking = perfmodels.compare("k", at=at)
        assert all(whole[row.size, row.params["taps"]] == (row.fastest, row.tied) for row in ranking.rows)
        clear = [row.fastest for row in ranking.rows if not row.tied]
        assert len(ranking.crossovers) == sum(one != other for one, other in itertools.pairwise(clear))


def test_terms_are_remembered_with_the_symbol(cli, rivals, store):
    assert "remembered" in cli("display", "k", "--terms", "n*log(n)").stderr
    assert perfmodels.load("k")["cpu", "fft"].fit().terms[0].name == "size*log(size)"
    cli("predict", "k", "5000", "taps=8", "--terms", "q", code=1)
    assert "given as n*log(n)" in cli("display", "k").stdout
    cli("display", "k", "--terms", "auto")
    assert perfmodels.load("k")["cpu", "fft"].fit().formula() == "1e-07*size"
    cli("display", "k", "--terms", "n")
    cli("remove", "k", "--yes")
    assert list(store.iterdir()) == []
