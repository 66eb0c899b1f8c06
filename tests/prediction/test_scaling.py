"""Strong and weak scaling, from a table of nodes to the answer."""

import json
from pathlib import Path

import numpy as np
import pytest

import perfmodels
from support import jitter

COUNTS = 2 ** np.arange(6)


def imported(cli, **columns):
    rows = [",".join(map(str, row)) for row in zip(*columns.values(), strict=True)]
    Path("k.csv").write_text("\n".join([",".join(columns).replace("time", "time (s)"), *rows]))
    cli("import", "k.csv")


def answer(cli, *args):
    return json.loads(cli("predict", "k", *args, "--format", "json").stdout)


@pytest.mark.parametrize("name", ["nodes", "threads", "widgets"])
def test_amdahls_law_under_any_name(cli, name):
    imported(cli, **{name: COUNTS}, time=20 + 980 / COUNTS)
    found = answer(cli, f"{name}=3,64,128,512")
    near, *far = found["predictions"]
    assert [row["time"] for row in far] == pytest.approx([35.3, 27.7, 21.9], rel=0.005)
    assert 330 < near["low"] < 346.7 < near["high"] < 365
    assert (far[0]["speedup"], far[0]["efficiency"]) == pytest.approx((28.3, 0.4425), rel=0.005)
    assert [(one["axis"], one["pays_up_to"], one["fastest_at"]) for one in found["scaling"]] == [(name, 51, None)]
    assert [answer(cli, "--within", limit)["predictions"][0]["smallest"] for limit in ("60s", "40s", "19s")] == [
        25,
        49,
        None,
    ]
    assert answer(cli, "64")["predictions"][0]["time"] == far[0]["time"]


@pytest.mark.parametrize("overhead", [np.log2, np.sqrt, np.array])
def test_an_overhead_is_followed_upwards(overhead):
    model = perfmodels.fit(COUNTS, 1000 / COUNTS + 5 * overhead(COUNTS))
    assert model.predict(512) == pytest.approx(1000 / 512 + 5 * overhead(512), rel=0.02)


def test_a_curve_that_turns_has_a_fastest_count_and_two_limits(cli):
    imported(cli, ranks=COUNTS * 2, time=1000 / (COUNTS * 2) + 2 * COUNTS * 2)
    found = answer(cli, "--within", "110s")
    (row,), (limits,) = found["predictions"], found["scaling"]
    assert (row["smallest"], row["largest"], row["unlimited"], limits["fastest_at"]) == (12, 43, False, 22)
    assert "at least 12, at most 43" in cli("predict", "k", "--within", "110s").stdout


def test_real_runs_may_stop_scaling():
    model = perfmodels.fit(COUNTS, jitter(1000 / COUNTS, 0.03))
    assert model.predict(128) < 0.4 * model.predict(32) < model.predict(32) < model.interval(128)[1]


def test_a_superlinear_step_is_not_repeated():
    assert perfmodels.fit([4, 8, 12, 16], [1500, 300, 290, 280]).predict(60) == pytest.approx(270, rel=0.1)


def test_sizes_and_nodes_together(cli):
    size, nodes = (values.ravel() for values in np.meshgrid([1000, 4000, 16000], COUNTS))
    imported(cli, n=size, nodes=nodes, time=size / nodes / 100 + 2)
    assert [row["smallest"] for row in answer(cli, "n=4000,16000", "--within", "12.1s")["predictions"]] == [4, 16]
    (weak,) = answer(cli, "n=16000", "nodes=16", "--weak")["predictions"]
    assert (weak["speedup"], weak["efficiency"]) == pytest.approx((16, 1), rel=0.01)
    assert perfmodels.scaling(perfmodels.load("k").series[0], n=4000).pays_up_to == 22


def test_a_size_in_proportion_to_the_nodes_is_weak_scaling(cli):
    imported(cli, n=1000 * COUNTS, nodes=COUNTS, time=10 + np.log2(COUNTS))
    found = answer(cli, "n=64000", "nodes=64")
    assert found["scaling"][0]["weak"]
    assert found["predictions"][0]["efficiency"] == pytest.approx(10 / 16, rel=0.05)


def test_a_growing_curve_has_no_speedup(cli):
    imported(cli, nodes=100 * COUNTS, time=COUNTS**2)
    found = answer(cli, "nodes=500")
    assert (found["scaling"], found["predictions"][0]["speedup"]) == ([], None)
    assert "add --weak" in cli("plot", "k", "--show", "efficiency").stderr


@pytest.mark.parametrize(("show", "label"), [("speedup", "speed-up"), ("efficiency", "efficiency")])
def test_the_pictures_have_the_ideal_line_and_the_name(cli, show, label):
    imported(cli, nodes=COUNTS, time=20 + 980 / COUNTS)
    cli("plot", "k", "--show", show, "--extend", "4x", "-o", "k.svg")
    assert all(f">{text}<" in Path("k.svg").read_text() for text in (label, "nodes", "ideal", "extrapolated"))


@pytest.mark.parametrize("name", ["cores", "sockets"])
def test_more_of_the_machine_is_not_more_work(cli, name):
    imported(cli, nodes=COUNTS, **{name: 32 * COUNTS}, time=20 + 980 / COUNTS)
    (row,) = answer(cli, "nodes=8", f"{name}=256")["predictions"]
    assert row["speedup"] == pytest.approx(1000 / 142.5, rel=0.02)


def test_a_tile_counts_no_workers(cli):
    imported(cli, tile=COUNTS, time=20 + 980 / COUNTS)
    found = answer(cli, "tile=8")
    assert (found["predictions"][0]["speedup"], found["scaling"]) == (None, [])
