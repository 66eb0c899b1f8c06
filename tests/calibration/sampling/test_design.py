"""Parameters in a calibration: text values, --design auto, and the command of --suggest."""

import json
import shlex
from pathlib import Path

import pytest

import perfmodels
from perfmodels.calibration import calibrate, kernel
from support import Clock, measure, only_series


def product(clock):
    def run(n, rows, depth):
        clock.sleep(1e-5 + 1e-9 * n * rows * depth)

    return kernel(run)


def test_auto_keeps_to_the_budget_and_predicts_the_rest_of_the_grid():
    clock, axes = Clock(), "16..2048"
    found = only_series(
        measure(product(clock), clock, sizes=axes, params={"rows": axes, "depth": axes}, design="auto", budget=8)
    )
    assert (clock.now < 8.5, 20 < len(found.entries) < 8**3, len(found.planned)) == (True, True, len(found.entries))
    assert [values.max() for values in found.axes.values()] == [2048] * 3
    assert found.fit().predict(size=2048, rows=2048, depth=2048) == pytest.approx(1e-9 * 2048**3, rel=0.03)


def test_auto_says_what_it_did_not_reach():
    clock = Clock()
    found = only_series(
        measure(product(clock), clock, sizes="1k..1G", params={"rows": "16,32", "depth": "16,32"}, design="auto")
    )
    assert "design-fell-short" in [note.kind for note in found.warnings]
    assert clock.now < 1.5


def test_each_text_value_is_a_series():
    clock = Clock()
    timed = kernel(lambda x, kind: clock.sleep(x * {"lu": 1e-6, "qr": 2e-6}[kind]), setup=lambda n: n)
    (history,) = measure(timed, clock, sizes=[1000, 2000], params={"kind": "lu,qr"}).histories()
    assert [history["cpu", kind].times[0] for kind in ("lu", "qr")] == pytest.approx([1e-3, 2e-3])
    with pytest.raises(perfmodels.DataError, match="'auto' is not a size"):
        measure(timed, clock, sizes=[10], params={"kind": "64,auto"})


def test_a_parameter_that_the_setup_overrides_is_an_error():
    timed = kernel(lambda x, y: None, setup=lambda n: (n, n))
    with pytest.raises(perfmodels.CalibrationError, match="would have no effect"):
        calibrate(timed, [1], params={"y": [1, 2]}, save=False)


def test_a_text_value_stays_one_word_in_a_shell(cli):
    cli("calibrate", "--command", "echo {word} > said", "--shell", "--param", "word=a; touch b", "--budget", "0.1")
    assert (Path("said").read_text(), Path("b").exists()) == ("a; touch b\n", False)


def test_the_suggested_command_adds_its_points_to_the_series(cli):
    # It states its time, since which points narrow the answer most depends on the noise.
    Path("my bench.py").write_text(
        "from perfmodels.calibration import kernel\n@kernel(timer='self')\ndef f(n, kind):\n    return 1e-8 * n\n"
    )
    cli("calibrate", "my bench.py:f", "--sizes", "100..800", "--param", "kind=a,b", "--budget", "0.1", "--as", "k")
    (suggestion,) = json.loads(cli("predict", "k", "50k", "kind=b", "--suggest", "--format", "json").stdout)[
        "suggestions"
    ]
    assert {"size": 50_000} in suggestion["points"]
    cli("calibrate", *shlex.split(suggestion["command"])[1:], "--budget", "0.1")
    assert [len(series.entries) for series in perfmodels.load("k").series] == [4, 7]


def test_a_climb_ends_once_the_aim_is_known_well_enough_and_shows_the_answer_on_the_way():
    clocks, shown = [Clock(), Clock()], []
    for clock, precision in zip(clocks, (0.9, 0.001), strict=True):
        work = kernel(lambda n, clock=clock: clock.sleep(1e-6 * n))
        measure(work, clock, progress=shown.append, aim=10**9, budget=300, precision=precision)
    assert (clocks[0].now < 100, 200 < clocks[1].now < 315) == (True, True)
    assert any("so far 16.7 min" in progress.point for progress in shown)
