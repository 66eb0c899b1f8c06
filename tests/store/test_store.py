import contextlib
import dataclasses
import json
import random
import shutil
import sys

import numpy as np
import pytest

import perfmodels
from perfmodels import DataError, NewerFormatError, NotFoundError, PerfModelError, PerfModelWarning, load
from perfmodels.measurements.entries import MOST_RAW, Entries, Entry
from perfmodels.measurements.series import Series
from perfmodels.store import runfile
from perfmodels.store.folder import default_store, this_host
from support import SIZES, TESTS, sampled, save, series


def constant(seconds, arch="cpu", **fields):
    return series(arch, lambda n: seconds, **fields)


def level(history, arch="cpu"):
    return round(history[arch].times[0], 4)


def edit(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


def test_every_field_survives_a_round_trip():
    entries = [
        sampled(
            [1e-6, 2e-6, 4e-6], size=8, params={"k": 0.5}, launch=1e-6, bytes_in=0, extra={"footprint": "a3d3725e"}
        ),
        Entry(time=0.0, mean=0.0),
    ]
    written = series(entries=Entries.of(entries), variant={"dtype": "float32"}, planned=({"size": 8},), warnings=("w",))
    run = runfile.read(save(written, label="日本", commit="abc", counters={"load": {"mean": 1.5}}, extra={"a": [1]}))
    assert dataclasses.replace(run.series[0], runs=()) == written
    assert list(run.series[0].entries) == entries
    assert (run.info.label, run.info.counters, run.info.extra) == ("日本", {"load": {"mean": 1.5}}, {"a": [1]})


def test_a_file_of_format_version_1_still_opens_whole():
    """The fixture stays as it is, for good."""
    history = load("sort", store=TESTS / "fixtures" / "store-v1")
    (path,) = (TESTS / "fixtures" / "store-v1").glob("*/*/*.json")
    stored, found = json.loads(path.read_text()), history["cpu"]
    assert (stored["format_version"], history.host, found.runs[0].label) == (1, "fixture", "first")
    assert found.sizes.tolist() == [1000, 4000, 16_000]
    assert found.times.tolist() == stored["series"][0]["entries"]["time"]
    assert found.runs[0].counters == stored["counters"]
    for entry in found.entries:
        assert (len(entry.raw), np.median(entry.raw["time"])) == (entry.samples, pytest.approx(entry.time, rel=1e-6))
        assert entry.data_bytes == 8 * entry.size


def test_raw_samples_are_bounded_and_statistics_are_not():
    entry = sampled(np.arange(1.0, 5002))
    assert (len(entry.raw), entry.samples, entry.time) == (MOST_RAW, 5001, 2501)


def test_a_calibration_replaces_only_the_series_that_it_measured():
    save(constant(1), constant(5, "cuda0"), label="old")
    save(constant(2))
    save(constant(3), date="2001-01-01T00:00:00+00:00")  # a clock that is wrong
    assert (level(load("k")), level(load("k"), "cuda0")) == (3, 5)
    assert (level(load("k", revision="previous")), list(load("k", revision="previous"))) == (2, ["cpu"])
    old = load("k", revision="old")
    assert level(old) == level(load("k", revision=old.runs[0].revision)) == 1
    with pytest.raises(NotFoundError, match="no revision with the id or label 'nope'"):
        load("k", revision="nope")


def test_appending_pools_the_samples():
    first, second = [1.0, 2, 3], [4.0, 5, 6, 100]
    save(series(entries=Entries.of([sampled(first, size=8)])))
    save(series(entries=Entries.of([sampled(second, size=8), sampled([9.0], size=4)])), append=True)
    small, pooled = load("k")["cpu"].entries
    assert (small.size, pooled.samples, pooled.time, set(pooled.raw["process"])) == (4, 7, 4, {0, 1})
    assert (pooled.mean, pooled.stddev) == pytest.approx((np.mean(first + second), np.std(first + second, ddof=1)))


def test_a_thinned_run_keeps_its_weight():
    save(series(entries=Entries.of([sampled(np.full(5000, 1.0), size=8)])))
    for _ in range(2):
        save(series(entries=Entries.of([sampled(np.full(1000, 2.0), size=8)])), append=True)
    assert load("k")["cpu"].times.tolist() == [1]


def test_what_a_source_does_not_give_stays_absent_when_pooled():
    for mean in (1.0, 3.0):
        save(series(entries=Entries.of([Entry(size=8, time=mean, mean=mean)])), append=True)
    assert list(load("k")["cpu"].entries) == [Entry(size=8, time=2, mean=2, uncertainty=1, repeats=2)]


def test_entries_that_differ_in_a_parameter_are_never_averaged():
    for k in (1, 2):
        save(series(entries=Entries.of(sampled([n * k], size=n, params={"k": k}) for n in (1, 2, 4, 8))), append=True)
    found = load("k")["cpu"]
    assert found.fit().predict(size=8, k=2) == pytest.approx(16)
    with pytest.raises(perfmodels.InvalidFitError, match="depends on size, k"):
        found.curve()


def test_two_calibrations_that_start_at_once_do_not_blend():
    save(constant(1), sequence=1)
    save(constant(2), sequence=1, date="2026-01-02T03:04:06+00:00")
    assert (level(load("k")), level(load("k", revision="previous"))) == (2, 1)


def test_an_interrupted_revision_never_displaces_a_complete_one():
    save(constant(1))
    save(constant(2, finished=False), constant(7, "cuda0", finished=False))
    history = load("k")
    assert (level(history), level(history, "cuda0")) == (1, 7)
    assert "was interrupted and is not used" in history["cpu"].notes[0]
    assert "was interrupted: this is what" in history["cuda0"].notes[0]


def test_a_narrower_revision_says_what_it_hides():
    save()
    save(series(sizes=SIZES[:3]))
    assert "sizes 16 to 8,192" in load("k")["cpu"].notes[0]


def test_old_revisions_are_not_opened(monkeypatch):
    save(constant(9, "cuda0"))
    for number in range(30):
        save(constant(number + 1))
    opened = []
    monkeypatch.setattr(runfile, "read", lambda path, read=runfile.read: opened.append(path) or read(path))
    assert (level(load("k")), len(opened)) == (30, 3)


def test_variants_are_series_of_their_own():
    save(constant(1, variant={"dtype": "float64"}), constant(4, variant={"dtype": "float64", "cache": "cold"}))
    assert (level(load("k")), level(load("k"), ("cpu", "cold"))) == (1, 4)
    save(constant(2, variant={"dtype": "float32"}))
    assert level(load("k"), ("cpu", "float32")) == 2
    with pytest.raises(NotFoundError, match=r"several series.*history\['cpu', "):
        load("k")["cpu"]
    with pytest.raises(KeyError, match="no samples for 'cuda0'"):
        load("k")["cuda0"]


def test_stores_merge_by_copying(store, tmp_path):
    save(constant(1))
    save(constant(2, "cuda0"), store=tmp_path / "other")
    for _ in range(2):
        shutil.copytree(tmp_path / "other", store, dirs_exist_ok=True)
    assert [found.samples for found in load("k").series] == [30, 30]


def test_hosts():
    save(constant(1), host="a")
    assert load("k").host == "a"
    with pytest.raises(NotFoundError, match="no run of it on host 'b'"):
        load("k", host="b")
    save(constant(2), host="b")
    with pytest.raises(NotFoundError, match="among: a, b"):
        load("k")
    save(constant(3))
    assert (level(load("k")), level(load("k", host="b"))) == (3, 2)


def test_where_the_host_and_the_store_come_from(monkeypatch, tmp_path):
    monkeypatch.setenv("SLURMD_NODENAME", "n1")
    assert this_host() == "here"
    monkeypatch.delenv("PERFMODELS_HOST")
    monkeypatch.delenv("PERFMODELS_STORE")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    assert (this_host(), default_store()) == ("n1", tmp_path / "perfmodels")


@pytest.mark.skipif(sys.platform != "linux", reason="each system has its own data folder")
def test_the_default_store_is_where_the_release_kept_it(monkeypatch, tmp_path):
    for name in ("PERFMODELS_STORE", "XDG_DATA_HOME", "LOCALAPPDATA"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    assert default_store() == tmp_path / ".local/share/perfmodels"


def test_any_text_is_a_symbol_and_stays_inside_the_store(store):
    names = ["../x", "/etc/x", "CON", "a/b", "Gemm", "gemm", "日本", "x" * 1000, "\x1b[31m", ".", "a\0b", "\udcff"]
    for number, name in enumerate(names):
        assert save(constant(number + 1), symbol=name, host=name, label=name).parents[2] == store
    assert [level(load(name, host=name, revision=name)) for name in names] == list(range(1, len(names) + 1))


def test_reading_never_writes(store):
    with pytest.raises(NotFoundError):
        load("k")
    assert not store.exists()


def test_a_newer_format_is_refused_and_not_passed_over():
    old, new = save(constant(1), label="old"), save(constant(2))
    edit(new, lambda document: document.update(format_version=2, series="changed"))
    for name in ("k", new):
        with pytest.raises(NewerFormatError, match=r"newer perfmodels.*version 2.*Upgrade"):
            load(name)
    assert level(load("k", revision="old")) == level(load(old)) == 1


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:300]), "line"),
        (lambda path: path.write_bytes(b""), "JSON"),
        (lambda path: path.write_bytes(b"[" * 100_000), "not JSON"),
        (lambda path: edit(path, lambda d: d.pop("symbol")), "missing required field `symbol`"),
        (lambda path: edit(path, lambda d: d["series"][0]["entries"]["time"].pop()), "values where"),
        (lambda path: edit(path, lambda d: d["series"][0]["entries"].update(time=[-1] * 10)), "position 0"),
        (lambda path: edit(path, lambda d: d["series"][0]["entries"].update(time=["1"] * 10)), r"got `str`.*time\[0\]"),
    ],
)
def test_a_damaged_file_is_named_and_the_rest_loads(damage, words):
    save(constant(1))
    damage(path := save(constant(2)))
    with pytest.warns(PerfModelWarning, match=words) as caught:
        assert level(load("k")) == 1
    assert path.name in str(caught[0].message)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_by_an_editor_reads_the_same(encoding):
    path = save()
    before = load("k")
    path.write_text(json.dumps(json.loads(path.read_text()), indent=4), encoding=encoding, newline="\r\n")
    assert load("k") == before


def test_mutated_files_give_only_our_errors(cli):
    path, chance = save(counters={"load": {"mean": 1}}), random.Random(0)
    original, outcomes = path.read_text(), set()
    for _ in range(150):
        document = place = json.loads(original)
        while True:
            key = chance.choice(list(place) if isinstance(place, dict) else range(len(place)))
            key = "series" if place is document and chance.random() < 0.7 else key
            if not (isinstance(place[key], dict | list) and place[key] and chance.random() < 0.85):
                break
            place = place[key]
        place[key] = chance.choice([None, -1, 0, 1e308, 10**400, "x", [], {}, [[]], True, float("nan")])
        path.write_text(json.dumps(document))
        code = 1
        with contextlib.suppress(PerfModelError):
            load(path)
            code = 0
        outcomes.add(code)
        cli("display", path, "--counters", "--format", chance.choice(["text", "json", "csv"]), code=code)
    assert outcomes == {0, 1}


def test_damaged_raw_samples_are_an_error_when_they_are_used():
    with pytest.raises(DataError, match="damaged"):
        _ = Entry(size=1, time=1, mean=1, packed="not base64!").raw


def test_a_series_without_a_size_has_no_model():
    with pytest.raises(perfmodels.InvalidFitError, match="no size"):
        Series(arch="cpu", entries=Entries.of([sampled([1.0])]), size_unit=None).fit()


def test_removing_the_previous_revision_spares_one_that_another_architecture_still_reads(cli):
    save(constant(1), constant(2, "cuda0"))
    save(constant(3))
    cli("remove", "k", "--revision", "previous", code=1)
    assert (level(load("k")), level(load("k"), "cuda0")) == pytest.approx((3, 2))
