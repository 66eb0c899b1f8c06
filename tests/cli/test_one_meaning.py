"""An option or a name means the same in every command and in Python, and none is silently passed over."""

import json
from pathlib import Path

import pytest

import perfmodels
from perfmodels.calibration import calibrate
from perfmodels.calibration.plan.options import Options
from perfmodels.errors import DataError
from support import save, series

STATED = """
from perfmodels.calibration import kernel

@kernel(timer="self")
def f(n, scale=1):
    return 1e-6 * n * scale

@kernel(timer="self")
def g(n):
    return 2e-6 * n

@kernel(timer="self")
def bad(n):
    raise ValueError
"""
QUICK = {"sizes": [1, 2], "budget": 0.05}


@pytest.fixture
def stated():
    Path("k.py").write_text(STATED)


def test_the_shape_of_json_follows_the_request(cli, stated):
    quick = "--sizes", "1,2", "--budget", "0.05", "--format", "json"
    assert [one["symbol"] for one in json.loads(cli("calibrate", "k.py:f", "k.py:bad", *quick, code=1).stdout)] == ["f"]
    assert json.loads(cli("calibrate", "k.py:f", "--resume", *quick).stdout)["architectures"][0]["valid"]
    for host in "ab":
        save(host=host)
    assert json.loads(cli("compare", "k", "--hosts", "--format", "json").stdout)["hosts"] == ["a", "b"]
    assert [one["symbol"] for one in json.loads(cli("compare", "--hosts", "--format", "json").stdout)] == ["k"]


def test_a_function_keeps_its_series_when_calibrated_alone(stated):
    calibrate(["k.py:f", "k.py:g"], symbol="s", **QUICK)
    calibrate("k.py:f", symbol="s", sizes=[1, 2, 4], budget=0.05)
    assert [(s.variant_name, len(s.entries)) for s in perfmodels.load("s").series] == [("f", 3), ("g", 2)]


def test_lists_take_the_same_forms_everywhere(stated):
    options = Options(sizes=(n for n in (1, 2)), archs="cpu, cpu:2", dtypes="float32,float64")
    assert (options.sizes, options.archs, options.dtypes) == ((1, 2), ("cpu", "cpu:2"), ("float32", "float64"))
    assert Options(archs=None, dtypes=float).dtypes == ("float64",)
    history = calibrate("k.py:f", params={"scale": "0.5,1.5"}, **QUICK)
    assert sorted(history["cpu"].times) == pytest.approx([0.5e-6, 1e-6, 1.5e-6, 3e-6])
    with pytest.raises(DataError, match="fraction"):
        Options(precision=5)
    save(series(), series("cpu:2"), series("cuda0"))
    assert perfmodels.compare("k", arch="cpu,cuda").names == ("cpu", "cuda0")
    assert perfmodels.load("k").select("cuda").architectures == ["cuda0"]


def test_warm_selects_what_is_not_cold():
    save(series(), series(time=lambda n: 1.0, variant={"cache": "cold"}))
    history = perfmodels.load("k")
    assert [s.variant_name for word in ("warm", "cold") for s in history.select(variant=word).series] == [None, "cold"]


def test_the_size_goes_by_its_unit(cli):
    save(series(), series("cuda0", lambda n: 1e-4))
    assert perfmodels.compare("k").fastest(n=8192) == "cuda0"
    cli("plot", "k", "--along", "n")
    assert "runs along n" in cli("plot", "k", "--at", "n=64", code=1).stderr


def test_the_listing_selects_as_display_does(cli):
    save(series("cpu@3"))
    assert "cpu@3" in cli("display", "--list", "--arch", "cpu").stdout


@pytest.mark.parametrize(
    ("words", "flag"),
    [
        ("display --list -x", "-x"),
        ("display --list --counters", "--counters"),
        ("display --profile --terms n", "--terms"),
        ("export k --to csv --starpu-release 1.4", "--starpu-release"),
        ("export k --to starpu -o -", "-o"),
    ],
)
def test_an_option_without_effect_is_refused(cli, words, flag):
    save()
    assert flag in cli(*words.split(), code=2).stderr


def test_the_displayed_csv_imports_as_the_same_series(cli):
    variant = {"implementation": "a, b", "dtype": "float32", "cache": "cold"}
    save(series(variant=variant), series("cuda0", metric="energy"))
    Path("k.csv").write_text(cli("display", "k", "--format", "csv").stdout)
    (imported,) = perfmodels.import_files("k.csv", store="other").histories
    assert [s.key for s in imported.series] == [s.key for s in perfmodels.load("k").series]


def test_progress_is_a_callback_for_imports_too():
    told = []
    for name in "ab":
        Path(f"{name}.csv").write_text(f"n,ms\n1,{ord(name)}\n")
    perfmodels.import_files("a.csv", "b.csv", progress=told.append)
    assert [(one.point, one.fraction) for one in told] == [("a.csv", 0), ("b.csv", 0.5)]


def test_a_file_has_no_revisions(cli):
    assert "is a file, which has no revisions" in cli("runs", save(), code=1).stderr
