import itertools
import json
from pathlib import Path

import pytest

from perfmodels.measurements.entries import Entries
from support import sampled, save, series


@pytest.fixture
def predict(cli):
    save(series(), series("cuda0", lambda n: 1e-11 * n**2 + 1e-4))
    grid = itertools.product([8, 32, 128, 512], repeat=3)
    entries = [sampled([2e-9 * m * n * k + 5e-6], params={"m": m, "n": n, "k": k}) for m, n, k in grid]
    save(series(entries=Entries.of(entries), size_unit=None), symbol="mnk")
    return lambda *args: json.loads(cli("predict", *args, "--format", "json").stdout)["predictions"]


def test_each_architecture_with_the_fastest_and_extrapolation_marked(cli, predict):
    rows = predict("k", "100", "20k")
    assert [(row["arch"], row["size"], row["fastest"], row["extrapolated"]) for row in rows] == [
        ("cpu", 100, True, False),
        ("cuda0", 100, False, False),
        ("cpu", 20_000, False, True),
        ("cuda0", 20_000, True, True),
    ]
    assert [row["time"] for row in rows] == pytest.approx([12e-6, 100.1e-6, 0.4, 4.1e-3], rel=0.005)
    assert all(row["low"] < row["time"] < row["high"] for row in rows)
    assert cli("predict", "k", "20k").stdout.splitlines()[-3].endswith("fastest, extrapolated")


def test_level_and_model(predict):
    assert predict("k", "100", "--level", "99%")[0]["high"] > predict("k", "100", "--level", "0.5")[0]["high"]
    row = predict("k", "n=100", "--model", "power")[0]
    assert row["time"] != pytest.approx(12e-6, rel=0.1)
    assert row["low"] <= 12e-6 <= row["high"]


@pytest.mark.parametrize("model", ["best", "offset_power"])
def test_within_gives_the_largest_size(cli, predict, model):
    cpu, cuda = predict("k", "--within", "10ms", "--model", model)
    assert (cpu["size"], cuda["size"]) == pytest.approx((3161, 31_464), rel=0.002)
    assert (cuda["fastest"], cuda["extrapolated"], cpu["time"] <= 0.01, cpu["safe"] < cpu["size"]) == (True,) * 4
    assert predict("k", "--within", "50us", "--model", model)[1]["size"] is None
    assert "none fits" in cli("predict", "k", "--within", "50us", "--model", model).stdout


def test_several_parameters(cli, predict):
    (row,) = predict("mnk", "m=512", "n=64", "k=4096")
    assert (row["params"], row["extrapolated"]) == ({"m": 512, "n": 64, "k": 4096}, True)
    assert row["time"] == pytest.approx(2e-9 * 512 * 64 * 4096 + 5e-6)
    assert predict("mnk", "m=100", "n=100", "--within", "1.01ms")[0]["largest"] == 50
    assert "Terms: y = 0.002*m*n*k + 5 " in cli("display", "mnk").stdout
    assert "*m*n " in cli("display", "mnk", "--terms", "m*n").stdout


@pytest.mark.parametrize(
    ("args", "code", "words"),
    [
        (["k"], 2, "Give a SIZE"),
        (["k", "0"], 2, "above 0"),
        (["k", "--within", "10"], 2, "a unit"),
        (["k", "8", "--level", "90"], 2, "90%"),
        (["k", "m=8"], 1, "takes only a size"),
        (["k", "8", "--within", "1s"], 1, "either a size"),
        (["mnk", "8"], 1, "m=... n=... k=..."),
        (["mnk", "m=8", "n=8"], 1, "'k' is missing"),
        (["mnk", "m=8", "n=8", "k=8", "--model", "power"], 1, "depends on m, n, k"),
        (["mnk", "--within", "1s"], 1, "all but one"),
    ],
)
def test_mistakes_name_the_cure(cli, predict, args, code, words):
    assert words in cli("predict", *args, code=code).stderr


def test_an_architecture_without_a_model_is_named_and_not_guessed(cli):
    save(series(), series("cuda0", sizes=[64]))
    result = cli("predict", "k", "64")
    assert "cuda0" not in result.stdout
    assert "cuda0 has no model" in result.stderr
    cli("predict", "k", "64", "--arch", "cuda0", code=1)


def test_within_gives_a_row_for_each_value_of_another_parameter(cli):
    rows = [f"{batch},{seq},{1e-6 * batch * seq}" for batch in (1, 2, 4, 8) for seq in (16, 64, 256)]
    Path("t.csv").write_text("\n".join(["batch,seq,time (s)", *rows]))
    cli("import", "t.csv", "--size-column", "batch")
    asked = "predict", "t", "seq=30,60,120", "--within", "1ms"
    found = json.loads(cli(*asked, "--format", "json").stdout)["predictions"]
    assert [(row["params"]["seq"], row["largest"]) for row in found] == [(30, 33), (60, 16), (120, 8)]
    assert [line.split()[:3:2] for line in cli(*asked).stdout.splitlines()[4:]] == [
        ["30", "33"],
        ["60", "16"],
        ["120", "8"],
    ]
