"""Has it become slower."""

import dataclasses
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import perfmodels
from perfmodels.comparison.variance import Variance
from perfmodels.measurements.entries import Entries, Entry
from perfmodels.measurements.history import History
from perfmodels.measurements.series import Series
from repositories import stating
from support import SIZES, sampled, save, series

GATE = ("--fail-above", "5%")


def base(n):
    return 1e-9 * n**2 + 2e-6


def noisy(seed, time=base, sizes=SIZES, process=0.004, rounds=0.004, sample=0.01, processes=3, per=3, **fields):
    """Each process and each round has a luck of its own, which all sizes share."""
    noise = np.random.default_rng(seed)
    number = np.arange(processes * 8).repeat(per)
    luck = noise.normal(0, process, processes)[number // 8] + noise.normal(0, rounds, processes * 8)[number]
    entries = [
        Entry.from_samples(time(n) * np.exp(luck + noise.normal(0, sample, len(number))), number // 8, number, size=n)
        for n in sizes
    ]
    return Series(**{"arch": "cpu", "entries": Entries.of(entries), **fields})


def judged(old, new, threshold=0.05):
    before, after = (History("k", "here", (one,)) for one in (old, new))
    return perfmodels.compare(after, baseline=before, fail_above=threshold).changes[0]


def summaries(time, deviation=None, count=None, sizes=SIZES):
    entries = [
        Entry(size=n, time=t, mean=t, samples=count, stddev=deviation and deviation * t)
        for n in sizes
        for t in [time(n)]
    ]
    return Series(arch="cpu", entries=Entries.of(entries))


@pytest.mark.parametrize(("factor", "code"), [(1, 0), (0.5, 0), (1.02, 0), (1.05, 4), (1.15, 3)])
def test_the_gate(cli, factor, code):
    save(noisy(1), label="before")
    save(noisy(2, lambda n: factor * base(n)))
    for baseline in ("before", "previous"):
        document = json.loads(cli("compare", "--baseline", baseline, *GATE, "--format", "json", code=code).stdout)
        overall = document["changes"][0]["overall"]
        assert overall["low"] < factor - 1 < overall["high"] < overall["low"] + 0.05
    cli("compare", "k", "--baseline", "before", *["-o", "change.png"] * (code == 3))


@pytest.mark.parametrize(("slow", "where"), [((16, 32, 64), "small"), ((2048, 4096, 8192), "large"), ((256,), 256)])
def test_a_slowdown_at_some_sizes_is_not_averaged_away(slow, where):
    change = judged(noisy(1), noisy(2, lambda n: base(n) * (1.25 if n in slow else 0.9)))
    assert (change.verdict, change.direction) == ("regression", "mixed")
    assert change.overall.change < 0.01
    assert getattr(change.worst, "band", None) == where or change.worst.size in slow


def test_exponent_and_fixed_cost_are_told_apart():
    steeper = judged(noisy(1), noisy(2, lambda n: 1e-9 * n**2.2 / 2 + 2e-6))
    assert (steeper.exponent.changed, steeper.fixed_cost.changed) == (True, False)
    assert steeper.exponent.low < 0.2 < steeper.exponent.high
    dearer = judged(noisy(1), noisy(2, lambda n: base(n) + 3e-6))
    assert (dearer.exponent.changed, dearer.fixed_cost.changed) == (False, True)
    assert dearer.fixed_cost.low < 3e-6 < dearer.fixed_cost.high


def test_many_samples_of_few_processes_are_little_evidence():
    settings = {"process": 0.1, "per": 40, "sizes": [16, 4096]}
    changes = [judged(noisy(s, **settings), noisy(s + 100, **settings), 0) for s in range(40)]
    assert sum(change.verdict == "regression" for change in changes) <= 2
    assert max(change.overall.change for change in changes) > 0.1
    assert changes[0].evidence == "3 processes then, 3 processes now"


@pytest.mark.parametrize(("process", "rounds"), [(0, 0), (0.01, 0.03), (0.03, 0.01)])
def test_the_interval_covers_the_truth(process, rounds):
    settings = {"process": process, "rounds": rounds, "sample": 0.05, "sizes": [16, 4096]}
    changes = [judged(noisy(s, **settings), noisy(s + 500, **settings)).overall for s in range(100)]
    assert sum(overall.low < 0 < overall.high for overall in changes) >= 92


def test_many_symbols_raise_no_false_alarm(cli):
    for number in range(30):
        save(noisy(number, process=0.02), symbol=f"k{number}")
        save(noisy(number + 100, process=0.02), symbol=f"k{number}")
    assert perfmodels.compare(baseline="previous", fail_above=0).verdict == "undecided"
    save(noisy(7, lambda n: 2 * base(n), process=0.02), symbol="k7")
    text = cli("compare", "--baseline", "previous", *GATE, "-o", "all.svg", code=3).stdout
    assert "REGRESSION: 1 of 30 series" in text
    assert text.split("\n")[4].split()[0] == "k7"


def test_sizes_that_differ_are_filled_in():
    other = [24 * 2**k for k in range(9)]
    same, slower = (judged(noisy(1), noisy(2, lambda n, f=f: f * base(n), other)) for f in (1, 1.3))
    assert (same.verdict, slower.verdict) == ("pass", "regression")
    assert slower.overall.change == pytest.approx(0.3, abs=0.02)
    assert all(point.modelled for point in same.sizes)
    assert "the models fill in" in same.notes[0]


def test_sources_without_rounds():
    wobble = dict(zip(SIZES, np.random.default_rng(0).lognormal(0, 0.01, len(SIZES)), strict=True))
    assert judged(summaries(base), summaries(lambda n: base(n) * wobble[n])).verdict == "pass"
    assert judged(summaries(base), summaries(lambda n: 1.2 * base(n) * wobble[n])).verdict == "regression"
    alone = judged(summaries(base, sizes=[64]), summaries(lambda n: 2 * base(n), sizes=[64]))
    assert (alone.verdict, alone.direction, alone.overall.low) == ("undecided", "unknown", None)
    # A million samples of one run do not make 6% certain.
    many = judged(summaries(base, 0.2, 10**6, [64]), summaries(lambda n: 1.06 * base(n), 0.2, 10**6, [64]))
    assert many.verdict == "undecided"


def test_devices_match_by_identity_not_by_position(cli):
    def card(seed, arch, name, uuid, factor):
        return noisy(seed, lambda n: factor * base(n), arch=arch, device={"name": name, "uuid": uuid})

    save(card(1, "cuda0", "Fast", "a", 1), card(2, "cuda1", "Slow", "b", 5), card(3, "cuda2", "Gone", "c", 1))
    save(card(4, "cuda0", "Slow", "b", 5), card(5, "cuda1", "Fast", "z", 1), card(6, "cuda2", "New", "d", 9))
    result = perfmodels.compare("k", baseline="previous", fail_above=0.05)
    assert {c.arch: c.baseline_arch for c in result.changes} == {"cuda0": "cuda1", "cuda1": "cuda0"}
    assert [(s.name, s.side) for s in result.skipped] == [("cuda2, Gone", "baseline"), ("cuda2, New", "current")]
    assert "another card" in cli("compare", "k", "--baseline", "previous", "--arch", "cuda1", *GATE).stdout


def test_what_else_differs_is_pointed_out(cli, tmp_path):
    then = {
        "host": "runner-1",
        "machine": {"processor": "Old"},
        "versions": {"numpy": "2.0"},
        "store": tmp_path / "old",
    }
    save(noisy(1, arch="cpu:4", device={"threads": 4}), **then)
    save(symbol="dropped", **then)
    save(noisy(2, arch="cpu:8", device={"threads": 8}), machine={"processor": "New"}, versions={"numpy": "2.1"})
    save(symbol="added")
    text = cli("compare", "--baseline", "old", *GATE).stdout
    for words in (
        "host runner-1 then, here now; processor Old then, New now",
        "The thread count differs: 4 then, 8 threads now",
        "numpy 2.0 then, 2.1 now",
        "Not compared: added. The baseline does not have it.",
        "Not compared: dropped. Only the baseline has it.",
    ):
        assert words in text


def test_a_run_file_or_a_starpu_folder_is_a_baseline(cli):
    path = save(series(size_unit="bytes"))
    cli("export", "k", "--to", "starpu", "-o", "sampling")
    save(series(time=lambda n: 1.5 * base(n), size_unit="bytes"))
    for baseline in (path, "sampling"):
        assert perfmodels.compare(baseline=baseline).changes[0].overall.change == pytest.approx(0.5, abs=1e-3)
        cli("compare", "--baseline", baseline, *GATE, code=3)


def test_nothing_to_compare_is_undecided(cli, store):
    save(noisy(1), label="before")
    shutil.copytree(store, "copy")
    Path("empty").mkdir()
    for baseline, reason in {
        "previous": "no earlier revision",
        "before": "not been measured since",
        "copy": "not been measured since",
        "empty": "does not have it",
    }.items():
        text = cli("compare", "--baseline", baseline, *GATE, code=4).stdout
        assert reason in text
        assert "Nothing could be compared. Run perfmodel-calibrate" in text
        cli("compare", "--baseline", baseline)
    save(noisy(2, sizes=[10**6, 10**7]))
    assert "do not overlap" in cli("compare", "--baseline", "before", *GATE, code=4).stdout
    assert "The labels are: before." in cli("compare", "--baseline", "befor", *GATE, code=1).stderr


def test_1_outranks_3_and_3_outranks_4(cli):
    for symbol, factor in (("slow", 2), ("unsure", 1.05), ("fine", 1)):
        save(noisy(1), symbol=symbol)
        save(noisy(2, lambda n, f=factor: f * base(n)), symbol=symbol)
    save(symbol="new")
    for symbols, code in [("fine", 0), ("fine new", 4), ("fine unsure", 4), ("unsure slow", 3), ("slow absent", 1)]:
        result = cli("compare", *symbols.split(), "--baseline", "previous", *GATE, code=code)
    assert "REGRESSION" in result.stdout
    assert "'absent' could not be loaded" in result.stderr


def test_stale_or_partial_timings_never_pass(cli):
    save(noisy(1), label="before")
    save(noisy(2))
    newest = save(noisy(3, finished=False))
    assert "interrupted" in cli("compare", "--baseline", "before", *GATE, code=4).stdout
    newest.write_text("{")
    assert "damaged" in cli("compare", "--baseline", "before", *GATE, code=1).stderr
    newest.unlink()
    save(dataclasses.replace(noisy(4, sizes=SIZES[:-1]), planned=tuple({"size": n} for n in SIZES)))
    assert "1 point that it was to measure gave no time" in cli("compare", "--baseline", "before", *GATE, code=4).stdout


def test_a_size_that_now_fails_or_an_architecture_left_unmeasured_is_no_pass(cli):
    save(noisy(1), noisy(2, arch="cuda0"), label="before")
    save(noisy(3))
    assert "PASS: 1 series compared" in cli("compare", "--baseline", "before", *GATE).stdout
    cli("compare", "k", "--baseline", "before", *GATE, code=4)
    save(noisy(4, sizes=SIZES[:3], extra={"refused": [128]}))
    assert "It failed at size 128" in cli("compare", "--baseline", "before", *GATE, code=4).stdout


def test_another_size_unit_is_an_error(cli):
    path = save(series(size_unit="bytes"), store="old")
    save()
    assert "counts size in 'n', and its baseline in 'bytes'" in cli("compare", "--baseline", path, code=1).stderr


def test_markdown_keeps_names_as_text(cli):
    name = "</script><b>|*x*[a](b)"
    save(noisy(1), symbol=name, label="<i>")
    save(noisy(2, lambda n: 2 * base(n)), symbol=name)
    text = cli("compare", "--baseline", "<i>", *GATE, "--format", "markdown", code=3).stdout
    assert text.split("\n")[2].startswith("REGRESSION: 1 of 1 series")
    assert "&lt;/script&gt;&lt;b&gt;\\|\\*x\\*\\[a\\](b)" in text
    assert [tag for tag in ("<b>", "<i>", "</script>") if tag in text] == []


@pytest.mark.parametrize("threshold", ["5", "-5%", "nan", "five", ""])
def test_a_threshold_must_be_clear(cli, threshold):
    assert "Write it as 5% or 0.05" in cli("compare", "--baseline", "x", "--fail-above", threshold, code=2).stderr


def test_rare_slow_calls_are_no_pass():
    def spiky(every):
        noise = np.random.default_rng(every)
        calls = np.arange(600)
        factors = np.where(calls % every == every - 1, 6, 1) * noise.lognormal(0, 0.01, 600)
        entries = [Entry.from_samples(base(n) * factors, calls // 200, calls // 20, size=n) for n in SIZES]
        return Series(arch="cpu", entries=Entries.of(entries))

    change = judged(spiky(1000), spiky(10))
    assert (change.verdict, change.doubt[:28]) == ("undecided", "The mean time is 50% longer,")
    assert [judged(spiky(1000), spiky(300)).verdict, judged(spiky(10), spiky(10)).verdict] == ["pass"] * 2


@pytest.mark.parametrize(("last", "code"), [("16,timeout\n", 4), ("", 0), ("16,16\n", 0)])
def test_an_imported_size_that_failed_is_no_pass(cli, last, code):
    rows = "n,ms\n" + "".join(f"{n},{n}\n" for n in (1, 2, 4, 8))
    Path("old.csv").write_text(rows + "16,16.01\n")
    Path("new.csv").write_text(rows + last)
    for name in ("old", "new"):
        cli("import", f"{name}.csv", "--as", "k", "--label", name)
    assert ("lacks 1 point" in cli("compare", "--baseline", "old", *GATE, code=code).stdout) == (code == 4)


def test_a_calibration_that_failed_at_every_size_is_no_pass(cli):
    save(noisy(1), symbol="f", label="before")
    save(noisy(2), symbol="f")
    cli("compare", "f", "--baseline", "before", *GATE)
    Path("b.py").write_text(stating("1 / 0"))
    cli("calibrate", "b.py", "--sizes", "16,32", code=1)
    for named in (["f"], []):
        assert "these are older timings" in cli("compare", *named, "--baseline", "before", *GATE, code=4).stdout


def test_strict_wants_every_size(cli):
    save(noisy(1), label="before")
    save(noisy(2, sizes=SIZES[3:6]))
    assert "rarer than about one in 72" in cli("compare", "--baseline", "before", *GATE).stdout
    assert "It lacks 7 points" in cli("compare", "--baseline", "before", *GATE, "--strict", code=4).stdout


def test_a_single_round_convicts_nobody():
    once = Entry.from_samples(np.array([5 * base(SIZES[-1])]), np.zeros(1, int), np.zeros(1, int), size=SIZES[-1])
    new = Series(arch="cpu", entries=Entries.of([*noisy(2, sizes=SIZES[:-1]).entries, once]))
    change = judged(noisy(1), new)
    assert (change.verdict, change.doubt.kind) == ("undecided", "single-round")


def test_no_verdict_rests_on_a_single_call_of_the_climb(cli):
    for last in (1.0, 1.4):
        steady = series(extra={"repeated_up_to": max(SIZES)})
        single = sampled([last * 1e-9 * 10**10], size=10**5)
        save(dataclasses.replace(steady, entries=Entries.of([*steady.entries, single])))
    assert "100,000" not in cli("compare", "k", "--baseline", "previous", "--fail-above", "10%").stdout


def test_the_errors_of_two_sides_add_in_squares():
    one = Variance.independent(np.array([0.09]), dof=4)
    difference = one.plus(one).around(0.0)
    assert (*difference.error, *difference.dof) == pytest.approx((0.3 * 2**0.5, 8), rel=0.01)
