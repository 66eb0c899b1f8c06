"""Kernels added up, on one architecture and on a mix of workers."""

import json
import subprocess
import sys

import numpy as np
import pytest

import perfmodels
from perfmodels.measurements.entries import Entries, Entry
from perfmodels.measurements.series import Series
from perfmodels.sums.expression import calls_in
from support import ROOT, save, series


def linear(arch, seconds):
    return series(arch, lambda n: seconds * n / 256)


@pytest.fixture(autouse=True)
def kernels():
    save(linear("cpu", 1), linear("cuda0", 0.5), symbol="a")
    save(linear("cpu", 2), linear("cuda0", 0.1), symbol="b")
    save(linear("cpu", 3), symbol="c")


def test_arithmetic():
    calls = calls_in("t*(t-1)/2 * (f(b) + g(m=2*b, k='lu')) + f(2^8)*2 + ceil(1k/3)*\"a b\"()", {"t": 4, "b": 256})
    assert [call[:3] for call in calls] == [(8, "f", {"size": 256}), (6, "g", {"m": 512, "k": "lu"}), (334, "a b", {})]


@pytest.mark.parametrize(
    ("text", "words", "at"),
    [
        ("a(8) + bb(8)", "bb", "bb(8)"),
        ("2 a(8)", "where + or * should be", "a(8)"),
        ("a(8) + b(8", "where ')' should be", ""),
        ("a(8) * b(8)", "only be added", "* b(8)"),
        ("a(8) - b(8)", "only be added", "- b(8)"),
        ("-2*a(8)", "called -2 times", "a(8)"),
        ("a(0)", "above zero", "0)"),
        ("a(1/0)", "cannot be worked out", "/0)"),
        ("9^9^9*a(8)", "cannot be worked out", "^9^9*a(8)"),
        ("a(x)", "has no value", "x)"),
        ("a(1,024)", "size once", "024)"),
        ("a(b(8))", "cannot be an argument", "b(8))"),
        ("__import__('os').system('true')", "has no value", "'os').system('true')"),
    ],
)
def test_a_slip_is_pointed_at(cli, text, words, at):
    *message, line, caret = cli("predict", "--", text, code=1).stderr.splitlines()
    assert words in " ".join(message)
    assert line[caret.index("^") :] == at


def test_the_total_and_its_shares(cli):
    result = cli("predict", "10*a(256) + 5*b(512) + 0*c(8)", "--format", "json")
    cpu, gpu = json.loads(result.stdout)["predictions"]
    assert (cpu["time"], gpu["time"]) == pytest.approx((30, 6), rel=1e-3)
    assert [(part["symbol"], part["count"], round(part["share"], 3)) for part in cpu["parts"]] == [
        ("a", 10, 0.333),
        ("b", 5, 0.667),
    ]
    assert "cuda0 is left out: it lacks c" in cli("predict", "a(8) + c(8)").stderr


def test_the_best_tile(cli):
    save(series(time=lambda n: 1e-9 * n**2 + 6.5e-5), symbol="tile")
    assert "The best is b = 256 on cpu" in cli("predict", "4096/b*tile(b)", "b=64,256,1024").stdout
    assert "no variable 'n'" in cli("predict", "tile(b)", "b=64", "n=3", code=1).stderr


def test_a_symbol_of_that_very_name_wins(cli):
    save(linear("cpu", 7), symbol="2*a(8)")
    assert "7.00 s" in cli("predict", "2*a(8)", "256").stdout


def test_only_each_calls_own_noise_averages_out_and_the_mean_is_what_adds_up():
    times = np.random.default_rng(0).lognormal(0, 0.5, 1000)
    entry = Entry.from_samples(times, np.zeros(1000, int), np.arange(1000), size=256)
    save(Series(arch="cpu", entries=Entries.of([entry])), symbol="once")
    one, many, more = (perfmodels.predict_sum(f"{count}*once(256)") for count in (1, 10**4, 10**8))
    assert (one.time, many.time) == pytest.approx((np.median(times), 1e4 * times.mean()), rel=1e-3)
    assert one.high / one.time > 1.8
    assert 1.1 < more.high / more.time < many.high / many.time < 1.25
    with pytest.raises(perfmodels.DataError, match="was not measured there"):
        perfmodels.predict_sum("once(512)")


@pytest.mark.parametrize(
    ("text", "workers", "time", "split"),
    [
        ("120*a(256)", {"cpu": 4, "cuda0": 1}, 20, {"cpu": 80, "cuda0": 40}),
        # The GPU does all of b in 10 s, and 4T + 2(T - 10) = 100.
        ("100*a(256) + 100*b(256)", {"cpu": 4, "cuda": 1}, 20, {"cpu": 80, "cuda0": 20}),
        ("4*a(256) + 20*c(256)", {"cpu": 2, "cuda0": 1}, 30, {"cuda0": 4}),
    ],
)
def test_bounds_that_are_solved_on_paper(text, workers, time, split):
    total = perfmodels.predict_sum(text, workers=workers)
    assert total.low < total.time == pytest.approx(time, rel=1e-3)
    assert total.parts[0].split == pytest.approx(split, rel=1e-3)


def test_workers_on_the_command_line(cli):
    assert "lower bound" in cli("predict", "120*a(256)", "--workers", "cpu=4,cuda0=1").stdout
    assert "Name one of cpu, cuda0" in cli("predict", "a(8)", "--workers", "cuda1=1", code=1).stderr
    assert "has a model of c" in cli("predict", "a(8)+c(8)", "--workers", "cuda0=1", code=1).stderr
    cli("predict", "a(8)", "--workers", "cpu=-1", code=2)
    cli("predict", "a", "8", "--workers", "cpu=1", code=2)


def test_transfers_are_those_of_a_comparison(cli):
    for symbol in ("h2d", "d2h"):
        save(series("cuda0", lambda n: 1e-5 + 1e-8 * n, size_unit="bytes"), symbol=symbol)
    save(*(series(arch, lambda n: 1e-8 * n, size_unit="bytes") for arch in ("cpu", "cuda0")))

    def on_gpu(*words):
        return json.loads(cli("predict", *words, "--with-transfers", "--format", "json").stdout)["predictions"][1]

    assert on_gpu("k", "1000")["time"] == pytest.approx(5e-5, rel=0.01)
    assert on_gpu("10*k(1000)")["time"] == pytest.approx(5e-4, rel=0.01)
    assert on_gpu("k", "--within", "50us")["largest"] == pytest.approx(1000, rel=0.02)


def test_the_cholesky_example():
    printed = subprocess.check_output([sys.executable, ROOT / "examples/cholesky_sum.py", "512", "0.05"], text=True)
    assert (printed.count("and ran in"), printed.count("The best tile is")) == (3, 1)


def test_the_copies_own_doubt_widens_both_ends(cli):
    for symbol in ("h2d", "d2h"):
        save(series("cuda0", lambda n: 1e-5 + 1e-8 * n, size_unit="bytes"), symbol=symbol)
    save(series("cuda0", lambda n: 1e-12 * n, size_unit="bytes"))

    def answer(*words):
        return json.loads(cli("predict", *words, "--format", "json").stdout)["predictions"][0]

    # The kernel takes next to nothing, and the two copies lie far beyond those that were measured.
    copy, both = answer("h2d", "1M"), answer("k", "1M", "--with-transfers")
    for key in ("low", "time", "high"):
        assert both[key] == pytest.approx(2 * copy[key], rel=0.02)
