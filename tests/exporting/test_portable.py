"""Exported Python, compiled C and reloaded JSON answer as the library does."""

import ctypes
import itertools
import json
import math
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import perfmodels
from perfmodels.fitting.factors import largest_factors
from perfmodels.measurements.entries import Entries
from perfmodels.measurements.series import Series
from support import ROOT, need, save, series

STRICT = "-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror", "-O2"
ROUND_AND_NOT = np.array(sorted({*(2 ** np.arange(5, 14)), *(2 ** np.arange(5, 14) + 1), *range(37, 9000, 331)}), float)
GRID = dict(zip("mn", np.array(list(itertools.product(2.0 ** np.arange(3, 9), repeat=2))).T, strict=True))


def curve(time, sizes=ROUND_AND_NOT, noise=0.01, **fields):
    times = time(sizes) * np.random.default_rng(0).lognormal(0, noise, len(sizes))
    counted = {"stddev": 0.02 * times, "samples": np.full(len(sizes), 20.0)}
    return Series(arch="cpu", entries=Entries({"size": sizes, "time": times, "mean": times, **counted}), **fields)


def surface(time, grid=GRID, noise=0.05):
    times = time(**grid) * np.random.default_rng(0).lognormal(0, noise, len(grid["m"]))
    return Series(arch="cpu", size_unit=None, entries=Entries({"time": times, "mean": times}, grid))


# Each with the words that its document must have, so that it is of the kind that it is meant to be.
MODELS = {
    "power": (curve(lambda n: 1e-9 * n**2 + 1e-6), '"kinds": []'),
    "rough": (curve(lambda n: 1e-9 * n**1.5, noise=0.15), '"measured": [3'),
    "falling": (curve(lambda n: 100 / n + 1, 2.0 ** np.arange(8)), '"curve"'),
    "exponential": (curve(lambda n: 1e-7 * 2**n, np.arange(4.0, 20)), '"curve"'),
    "padded": (curve(lambda n: 1e-8 * 2 ** np.ceil(np.log2(n))), '"padding": 0'),
    "tiled": (curve(lambda n: 1e-8 * n * np.where(n % 32, 3, 1)), '"multiples"'),
    "twos": (curve(lambda n: 1e-8 * n * np.where(np.log2(n) % 1, 3, 1)), '"powers_of_two"'),
    "aligned": (curve(lambda n: 1e-8 * n * np.gcd(n.astype(int), 1024).clip(64) ** 0.5), '"aligned"'),
    "factors": (curve(lambda n: 1e-8 * n * np.where(largest_factors(n) > 50, 4, 1)), '"small_factors"'),
    "memory": (curve(lambda n: 1e4 * n, metric="memory"), '"unit": "B"'),
    "law": (surface(lambda m, n: 1e-9 * m * n * np.log2(n) + 1e-6, noise=0.01), '"surface"'),
    "step": (surface(lambda m, n: 1e-9 * m * n * np.where(m > 100, 5, 1), noise=0.2), '"earlier_laws": [[['),
    "one_varies": (surface(lambda m, n: 1e-9 * m**2, {"m": 2.0 ** np.arange(8), "n": np.full(8, 3.0)}), '"held": {"n"'),
    "terms": (surface(lambda m, n: 1e-9 * m * n + 1e-8 * m), '"terms"'),
}


def compiled(name, count):
    need(shutil.which("gcc") and shutil.which("g++"), "gcc and g++")
    values = ", ".join(f"v[{index}]" for index in range(count))
    body = f"r[0] = {name}_predict({values}); {name}_interval({values}, r + 1, r + 2);"
    Path("a.c").write_text(
        f'#include "model.h"\nvoid ask(double *v, double *r) {{ {body} r[3] = {name}_extrapolates({values}); }}\n'
    )
    subprocess.run(["gcc", "-std=c99", *STRICT, "-shared", "-fPIC", "a.c", "-o", "a.so", "-lm"], check=True)
    subprocess.run(["g++", "-xc++", "-std=c++11", *STRICT, "-fsyntax-only", "a.c"], check=True)
    library = ctypes.CDLL(str(Path("a.so").absolute()))

    def ask(*point):
        results = (ctypes.c_double * 4)()
        library.ask((ctypes.c_double * count)(*point), results)
        return list(results)

    return ask


@pytest.mark.parametrize("name", MODELS)
def test_every_form_agrees_with_the_library(cli, name):
    measured, words = MODELS[name]
    save(measured)
    terms = "m*n + m" if name == "terms" else None
    if terms:
        cli("display", "k", "--terms", terms)
    for file in ("model.py", "model.h", "model.json"):
        cli("export", "k", "-o", file, "--level", "0.8")
    assert words in Path("model.json").read_text()
    model = perfmodels.load("k")["cpu"].fit(terms)
    loaded, module = perfmodels.load_model("model.json"), runpy.run_path("model.py")["MODEL"]
    in_c = compiled("k_memory" if name == "memory" else "k", len(loaded.parameters))
    random, ranges = np.random.default_rng(1), np.log(list(loaded.ranges["cpu"].values()))
    anywhere = np.exp(random.uniform(ranges[:, 0] - 2, ranges[:, 1] + 3, (60, len(ranges))))
    at_entries = np.column_stack([measured.axes[parameter] for parameter in loaded.parameters])
    for values in np.vstack([anywhere, np.ceil(anywhere), 16 * np.ceil(anywhere / 16), at_entries]).tolist():
        point = dict(zip(loaded.parameters, values, strict=True))
        expected = [model.predict(point), *model.interval(point, 0.8), float(model.extrapolates(point))]
        answers = [
            [one.predict(point), *one.interval(point), float(one.extrapolates(point))] for one in (loaded, module)
        ]
        assert [*answers, in_c(*values)] == [pytest.approx(expected, rel=1e-6, abs=0)] * 3, point
        if len(values) == 1:
            assert module.predict(values[0]) == pytest.approx(expected[0], rel=1e-6, abs=0)
    for bad in (0, -1, math.inf, math.nan):
        assert math.isnan(in_c(*[bad] * len(ranges))[0])
        for one, ask in itertools.product((loaded, module), ("predict", "interval", "fastest")):
            with pytest.raises(ValueError, match="finite number above zero"):
                getattr(one, ask)(dict.fromkeys(loaded.parameters, bad) if len(ranges) > 1 else bad)


def test_names_stay_text_and_headers_stand_together(cli):
    need(shutil.which("gcc"), "gcc")
    hostile = 'a */ "\'\'\' """ ??/\n#error \\ coding: x {0} é'
    for symbol, file in ((hostile, "one"), ("gemm", "two")):
        save(series(), series("cuda0", lambda n: 1e-4, variant={"v": hostile}), symbol=symbol, host=hostile)
        cli("export", symbol, "-o", f"{file}.h")
    cli("export", hostile, "-o", "one.py")
    script = "import one; print(ascii([one.MODEL.symbol, one.fastest(16), one.fastest(10**4)[:5]]))"
    alone = subprocess.check_output([sys.executable, "-S", "-c", script], text=True)
    assert alone.strip() == ascii([hostile, "cpu", "cuda0"])
    Path("a.c").write_text(
        '#include "one.h"\n#include "two.h"\n#include "two.h"\nint main(void) { return gemm_fastest(1e4); }\n'
    )
    subprocess.run(["gcc", "-std=c99", *STRICT, "a.c", "-lm"], check=True)
    assert subprocess.run(["./a.out"]).returncode == 1
    assert "2026-01-02" in Path("two.h").read_text()[:600]


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        (lambda text: text[:500], perfmodels.DataError, "not an exported predictor"),
        (lambda text: "[]", perfmodels.DataError, '"format"'),
        (lambda text: text.replace('"y": [', '"y": [1, '), perfmodels.DataError, "damaged"),
        (lambda text: text.replace('"swing": [0.0', '"swing": [NaN'), perfmodels.DataError, "NaN"),
        (lambda text: text.replace('"high"', '"top"'), perfmodels.DataError, "lacks 'high'"),
        (lambda text: text.replace('"version": 1', '"version": 2'), perfmodels.NewerFormatError, "Upgrade"),
    ],
)
def test_damaged_json_is_refused(cli, change, error, words):
    save()
    text = cli("export", "k", "--to", "json").stdout
    Path("k.json").write_text(json.dumps(json.loads(text), indent=2), encoding="utf-16")
    assert perfmodels.load_model("k.json").predict(n=100) == pytest.approx(1.2e-5, rel=0.01)
    Path("k.json").write_text(change(text))
    with pytest.raises(error, match=words):
        perfmodels.load_model("k.json")


def test_a_file_of_version_1_keeps_its_answers():
    model = perfmodels.load_model(ROOT / "tests/fixtures/predictor-1.json")
    assert (model.predict(3000), model.interval(3000)[1]) == pytest.approx((0.873, 1.29), rel=0.005)


def test_the_dispatcher_example(cli, capsys, monkeypatch, tmp_path):
    cli("export", "convolve", "--store", ROOT / "examples/store", "-o", "convolve_model.py")
    monkeypatch.syspath_prepend(tmp_path)
    runpy.run_path(ROOT / "examples/dispatcher.py")
    assert [line.partition(",")[0] for line in capsys.readouterr().out.splitlines()] == [
        "4 taps: cpu (direct)",
        "4000 taps: cpu (fft)",
    ]


def test_the_level_of_the_interval_is_exported(cli):
    save(curve(lambda n: 1e-9 * n**2, noise=0.1))
    cli("export", "k", "--level", "50%", "-o", "model.py")
    (expected,) = json.loads(cli("predict", "k", 3000, "--level", "50%", "--format", "json").stdout)["predictions"]
    assert runpy.run_path("model.py")["interval"](3000) == pytest.approx((expected["low"], expected["high"]), rel=1e-4)
