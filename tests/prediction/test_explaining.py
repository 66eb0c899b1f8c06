"""Which part costs the most, from parts whose times are known."""

import json
from pathlib import Path

import numpy as np
import pytest

import perfmodels
from perfmodels.calibration import Recorder
from perfmodels.measurements.part_growth import PartGrowth
from perfmodels.measurements.parts import COLLECTOR, STANDARD, Function, Parts, Spent, Split
from support import Clock, save, series

SIZES = [2500, 10_000, 40_000, 160_000]
TICK = 2e-4


def own(name, loops=False):
    return Function(name, "/home/me/job.py", 10, loops=loops)


JOB, PARSE, DEDUPE = own("job"), own("parse", loops=True), own("dedupe", loops=True)
LOADS, DEEPCOPY = (Function(name, "/usr/lib/x.py", 1, STANDARD, loops=True) for name in ("loads", "deepcopy"))
MERGE, TAKE = (Function(name, "/lib/pandas/x.py", 1, "pandas", loops=True) for name in ("merge", "take"))
# At the largest size dedupe has a fifth of the time.
HIDDEN = {(JOB, PARSE, LOADS): lambda n: 5e-6 * n, (JOB, DEDUPE, DEEPCOPY): lambda n: 0.2 * (n / 160_000) ** 2}


def sampled(laws, seed=0, noise=0.05, repeated=(LOADS, DEEPCOPY)):
    """As a sampler would see them if all parts took turns."""
    random, splits = np.random.default_rng(seed), {}
    for size in SIZES:
        speed = random.lognormal(0, noise)
        ticks = {path: random.poisson(law(size) * speed / TICK) for path, law in laws.items()}
        spent = {path: Spent(count * TICK, count * TICK**2) for path, count in ticks.items()}
        splits[size] = Split(spent, TICK, frozenset(repeated))
    return Parts.of(splits)


def store(laws, **settings):
    sizes = [SIZES[-1] // 2**k for k in reversed(range(12))]
    parts = sampled(laws, **settings).stored()
    save(series(time=lambda n: sum(law(n) for law in laws.values()), sizes=sizes, extra={"parts": parts}))


def explained(cli, *words):
    return json.loads(cli("explain", *words, "--format", "json").stdout)


def test_a_hidden_quadratic_is_named_by_its_loop_with_its_share_and_the_size_at_which_it_overtakes(cli):
    store(HIDDEN)
    found = explained(cli, "k", "--at", "16M")
    culprit, first = found["culprit"], found["parts"][0]
    assert (culprit["function"], culprit["callers"], culprit["callees"]) == ("dedupe", ["job"], ["deepcopy"])
    assert (culprit["growth"], culprit["overtakes_at"]) == (2, pytest.approx(640_000, rel=0.25))
    assert (first["function"], first["file"], first["line"]) == ("dedupe", "/home/me/job.py", 10)
    assert first["share_low"] < 25 / 26 < first["share_high"]
    assert (first["share_now"], first["share"]) == pytest.approx((0.2, 25 / 26), abs=0.04)
    assert perfmodels.load("k").explain("16M").parts[0].share == first["share"]


def test_predictions_bend_with_the_part_and_the_summary_names_it(cli):
    noise = iter(np.random.default_rng(1).lognormal(0, 0.08, 99))
    sizes = [SIZES[-1] // 2**k for k in reversed(range(12))]
    times = {n: sum(law(n) for law in HIDDEN.values()) * next(noise) for n in sizes}
    assert perfmodels.fit(sizes, list(times.values())).predict(16e6) < 400
    save(series(time=times.get, sizes=sizes, extra={"parts": sampled(HIDDEN).stored()}))
    answer = perfmodels.load("k").predict("16M")
    assert (answer.time, answer.low < 2080 < answer.high) == (pytest.approx(2080, rel=0.25), True)
    assert "dedupe (job.py:10) grows like n^2" in cli("display", "k").stdout


@pytest.mark.parametrize("share", [0.002, 0.01, 0.05])
def test_a_function_that_is_rarely_sampled_accuses_nobody(share):
    laws = {(JOB, own(f"f{i}")): lambda n: 2e-6 * n * share for i in range(20)} | {(JOB, PARSE): lambda n: 2e-6 * n}
    assert not any(PartGrowth(sampled(laws, seed, noise=0.1)).blame for seed in range(15))


@pytest.mark.parametrize(
    "laws",
    [
        {(JOB, PARSE, COLLECTOR): lambda n: 1e-11 * n**2},
        {(JOB, DEDUPE): lambda n: 1e-7 * n * (10 if n > 100_000 else 1)},
        {(JOB, DEDUPE): lambda n: 1e-8 * n**1.45},
    ],
    ids=["collections", "a cliff", "a cache"],
)
def test_what_is_no_functions_fault_has_no_culprit(laws):
    assert PartGrowth(sampled(laws | {(JOB, PARSE): lambda n: 5e-6 * n})).blame is None


@pytest.mark.parametrize(
    ("path", "repeated", "culprit"),
    [
        ((JOB, DEDUPE, MERGE, TAKE), (MERGE, TAKE), "dedupe"),  # the user's loop around a library
        ((JOB, DEDUPE, MERGE, TAKE), (TAKE,), "take"),  # the library's own
        ((JOB, PARSE, DEDUPE, own("equal")), (DEDUPE, own("equal")), "dedupe"),
    ],
)
def test_the_blame_goes_to_a_loop(path, repeated, culprit):
    assert PartGrowth(sampled({path: lambda n: 1e-10 * n**2}, repeated=repeated)).blame.function.name == culprit


def test_own_functions_come_first_and_a_librarys_insides_are_folded(cli):
    store({(JOB, MERGE, TAKE): lambda n: 9e-6 * n, (JOB, PARSE): lambda n: 3e-6 * n})
    found = explained(cli, "k")
    assert [(part["function"], round(part["share"], 1)) for part in found["parts"]] == [
        ("parse", pytest.approx(0.25, abs=0.06)),
        ("merge", pytest.approx(0.75, abs=0.06)),
    ]
    assert (found["size"], found["culprit"]) == (160_000, None)


def test_names_stay_text_in_the_plot_the_report_and_a_notebook(cli):
    odd = own("<b>$x^{$</b>", loops=True)
    store({(JOB, odd): HIDDEN[JOB, DEDUPE, DEEPCOPY], (JOB, PARSE): HIDDEN[JOB, PARSE, LOADS]})
    cli("explain", "k", "--at", "1M", "-o", "parts.svg")
    cli("report", "k", "-o", "k.html")
    for text in (
        Path("parts.svg").read_text(),
        Path("k.html").read_text(),
        perfmodels.load("k").explain()._repr_html_(),
    ):
        assert ("&lt;b&gt;" in text, "x^{" in text, "<b>$x" in text) == (True, True, False)


@pytest.mark.parametrize("parts", [None, {"functions": 3}, sampled(HIDDEN).stored() | {"sizes": [1]}])
def test_a_symbol_without_parts_says_how_to_get_them(cli, parts):
    save(series(extra={"parts": parts}))
    assert "calibrating a Python function" in cli("explain", "k", code=1).stderr


def kokkos(name, seconds, total=None):
    kernels = "".join(
        f"- {kernel}\n (ParFor)   {own:.6f} 10 {own / 10:.6f} 10.0 10.0\n" for kernel, own in seconds.items()
    )
    whole = sum(seconds.values())
    Path(name).write_text(
        f"Kernels: \n\n{kernels}\n{'-' * 73}\nSummary:\n\n"
        f"Total Execution Time (incl. Kokkos + non-Kokkos):    {total or whole:.5f} seconds\n"
        f"Total Time in Kokkos kernels:    {whole:.5f} seconds\n"
    )


def test_reports_at_several_sizes_are_explained_alike(cli):
    for n in (1000, 2000, 4000, 8000):
        kokkos(f"n{n}.txt", {"relax": 1e-3 * n, "pairs": 1e-9 * n**2}, total=2e-3 * n + 1e-9 * n**2)
    found = explained(cli, *map(str, Path().glob("n*.txt")), "--size-from", r"n(\d+)", "--at", "2M")
    assert (found["culprit"]["function"], found["culprit"]["file"]) == ("pairs", None)
    shares = {part["function"]: part["share"] for part in found["parts"]}
    assert shares == pytest.approx({"pairs": 0.5, "relax": 0.25}, abs=0.08)


def test_reports_that_cannot_be_explained_say_what_to_do(cli):
    kokkos("n1.txt", {"relax": 1})
    kokkos("n2.txt", {"other": 2})
    assert "two or more sizes" in cli("explain", "n1.txt", "--size-from", r"n(\d+)", code=1).stderr
    assert "different programs" in cli("explain", "n1.txt", "n2.txt", "--size-from", r"n(\d+)", code=1).stderr
    assert "--size-from" in cli("explain", "n1.txt", "n2.txt", code=2).stderr


def test_a_recorders_blocks_are_parts(cli):
    clock = Clock()
    with Recorder(clock=clock, save_every=None) as recorder:
        for n in (1000, 2000, 2000, 4000, 8000):
            with recorder.timed("whole", size=n):
                with recorder.timed("pairs", size=n):
                    clock.sleep(1e-8 * n**2)
                for _ in range(5):
                    with recorder.timed("step", size=n):
                        clock.sleep(2e-4 * n)
    found = explained(cli, "whole", "--at", "100k")
    shares = {part["function"]: part["share"] for part in found["parts"]}
    assert found["culprit"]["function"] == "pairs"
    assert (shares["pairs"], shares["step"]) == pytest.approx((0.5, 0.5), abs=0.08)
