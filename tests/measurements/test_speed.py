"""Taking a made-up machine's changes of speed out of timings."""

import dataclasses
import json
import math
import threading

import numpy as np
import pytest

import perfmodels
from perfmodels.calibration import calibrate
from perfmodels.calibration.devices import probes
from perfmodels.calibration.devices.target import Target
from perfmodels.calibration.sampling import host_speed
from perfmodels.comparison.regression.speeds import at_one_speed
from perfmodels.measurements.entries import Entries, Entry, pack_conditions
from perfmodels.measurements.history import History
from perfmodels.measurements.series import Series
from support import save

SIZES = [1000, 3000, 10_000, 30_000, 100_000]
ROUNDS = 24
CPU = Target("cpu")


def computing(n, slowness):
    return 1e-7 * n * slowness


def sleeping(n, slowness):
    return 1e-7 * n


def measured(time, slowness, seed=0, stretch=lambda n: 1, extra=None, scatter=0.01):
    """`slowness(round, size)` is the machine's. Waiting for a core makes a call `stretch(size)` times as long."""
    noise, rounds, entries = np.random.default_rng(seed), np.arange(ROUNDS), []
    for n in SIZES:
        slow = np.array([slowness(number, n) for number in rounds], dtype=float)
        running = time(n, slow) * noise.lognormal(0, scatter, ROUNDS)
        waited = running * (stretch(n) - 1)
        readings = 5e-5 * slow[:, None] * noise.lognormal(0, 0.02, (ROUNDS, 4))
        conditions = pack_conditions(waited, readings)
        entries.append(Entry.from_samples(running + waited, rounds // 8, rounds, size=n, packed_conditions=conditions))
    return Series(arch="cpu", entries=Entries.of(entries), extra={"probes": "same", **(extra or {})})


def around(level, seed=0):
    chance = np.random.default_rng(seed)
    by_round = level * chance.lognormal(0, 0.08, ROUNDS)
    return lambda number, _: by_round[number]


def earlier(*levels):
    return {"earlier_speeds": [[5e-5 * level] * 4 + [1] for level in levels]}


def verdict(old, new):
    before, after = (History("k", "here", (one,)) for one in (old, new))
    return perfmodels.compare(after, baseline=before, fail_above=0.05).changes[0]


def test_a_slow_spell_that_met_one_size_more_leaves_no_bump():
    found = measured(computing, lambda number, n: 1.6 if number < (15 if n == 10_000 else 8) else 1)
    assert found.times[2] == pytest.approx(1.6e-3, rel=0.03)
    assert found.fit().predict(SIZES) == pytest.approx(1e-7 * np.array(SIZES), rel=0.04)


def test_the_interval_holds_both_speeds_of_the_run():
    low, high = measured(computing, lambda number, _: 1.6 if number < 8 else 1).fit().interval(10_000)
    assert 6e-4 < low < 1e-3 < 1.6e-3 < high < 2.2e-3


def test_earlier_runs_give_the_typical_speed_and_the_swing(cli):
    alone = measured(computing, around(1.6))
    known = dataclasses.replace(alone, extra=earlier(*[1] * 20, 1.6, 1.6))
    assert alone.fit().interval(10_000)[0] > 1.1e-3
    low, high = known.fit().interval(10_000)
    assert known.fit().predict(10_000) == pytest.approx(1e-3, rel=0.05)
    assert low < 1e-3 < 1.6e-3 < high
    save(known)
    assert "slower during this calibration" in cli("display", "k").stdout
    (shown,) = json.loads(cli("display", "k", "--format", "json").stdout)["architectures"]
    assert [entry["time"] for entry in shown["entries"]] == alone.times.tolist()


@pytest.mark.parametrize("seed", range(5))
def test_a_kernel_that_sleeps_is_known_even_where_the_machine_kept_one_speed(seed):
    busy = {"earlier_speeds": [[5e-5] * 4 + [load] for load in [1, 2] * 50]}
    model = measured(sleeping, lambda *_: 1.6, seed, extra=busy, scatter=0.002).fit()
    assert model.interval(100_000) == pytest.approx([1e-2, 1e-2], rel=0.08)


@pytest.mark.parametrize(("time", "busy"), [(computing, 1.0), (sleeping, 0.02)])
def test_where_the_machine_kept_one_speed_a_busy_core_tells_which_kernel_follows_it(time, busy):
    found = measured(time, lambda *_: 1.6, extra={**earlier(*[1] * 50), "busy": busy}, scatter=0.02)
    assert found.fit().predict(100_000) == pytest.approx(1e-2, rel=0.12)


def test_a_calibration_records_that_a_kernel_sleeps():
    found = calibrate(lambda n: threading.Event().wait(n / 1e4), [9, 11, 13], budget=1.5, arch="cpu", symbol="k")["cpu"]
    assert found.extra["busy"] < 0.5


def test_a_kernel_that_sleeps_keeps_its_time_and_a_narrow_interval():
    model = measured(sleeping, around(1.6), extra=earlier(*[1] * 20)).fit()
    low, high = model.interval(10_000)
    assert 0.94e-3 < low < 1e-3 < high < 1.06e-3


def test_the_headline_keeps_a_wait_for_a_core_that_is_typical():
    busy = measured(computing, around(1), stretch=lambda n: 2 if n >= 100_000 else 1)
    assert busy.fit().predict([1000, 100_000]) == pytest.approx([1e-4, 2e-2], rel=0.06)


@pytest.mark.parametrize(
    ("time", "level", "work", "expected"),
    [
        (computing, 1.6, 1, ("pass", "undecided")),
        (computing, 1, 1, ("pass",)),
        (computing, 1 / 1.3, 1.3, ("regression",)),
        (sleeping, 1.6, 1, ("pass",)),
        (sleeping, 1.3, 1.3, ("regression",)),
    ],
)
def test_revisions_are_compared_at_one_speed(time, level, work, expected):
    new = measured(lambda n, slowness: work * time(n, slowness), around(level, 1), seed=1)
    change = verdict(measured(time, around(1)), new)
    assert change.verdict in expected
    assert change.overall.change == pytest.approx(work - 1, abs=0.05)
    assert any("machine's own speed" in note for note in change.notes) == (time is computing and level != 1)


def test_probes_of_other_software_or_none_correct_nothing():
    old, new = measured(computing, around(1)), measured(computing, around(1.6))
    bare = Entries.of(dataclasses.replace(entry, packed_conditions=None) for entry in old.entries)
    for other in (dataclasses.replace(old, extra={"probes": "other"}), dataclasses.replace(old, entries=bare)):
        assert verdict(other, new).overall.change == pytest.approx(0.6, abs=0.02)


def test_conditions_are_stored_and_pooled_with_their_samples():
    first, second = measured(computing, around(1)), measured(computing, around(2))
    save(first)
    save(second, append=True)
    entry = perfmodels.load("k")["cpu"].entries[0]
    assert len(entry.conditions) == len(entry.raw) == 2 * ROUNDS
    assert entry.raw["time"] / entry.conditions["probes"][:, 0] == pytest.approx([2] * 2 * ROUNDS, rel=0.1)


@pytest.mark.parametrize("stored", [None, "fast", [[0, 0, 0, 0, 0]], [[1e-5, 1e-5]], [{"a": 1}], [[True] * 5]])
def test_damaged_earlier_speeds_are_passed_over(stored):
    found = measured(computing, around(1))
    damaged = dataclasses.replace(found, extra={"earlier_speeds": stored})
    assert damaged.fit().interval(5000) == found.fit().interval(5000)


def remembered(host="here", place=CPU):
    return host_speed.HostSpeeds(place, host).facts()["earlier_speeds"]


def test_recent_speeds_are_remembered_for_the_same_host_place_and_probes(monkeypatch):
    for _ in range(30):
        host_speed.HostSpeeds(CPU, "here").remember(measured(computing, lambda *_: 2).speed)
    assert remembered() == [pytest.approx([1e-4] * 4 + [1], rel=0.03)] * 5 * 24
    assert remembered("there") == remembered(place=Target("cpu:2", threads=2)) == []
    with monkeypatch.context() as changed:
        changed.setattr(probes, "VERSION", math.inf)
        assert remembered() == []
    monkeypatch.setattr(host_speed.time, "time", lambda: 1e11)
    assert remembered() == []


@pytest.mark.parametrize("damage", [b"", b"\xff", b"3", b"[3]", b"[{}]", b'[{"time": 1e99, "states": 3}]'])
def test_a_damaged_memory_of_speeds_starts_afresh(damage):
    speeds, speed = host_speed.HostSpeeds(CPU, "here"), measured(computing, around(1)).speed
    speeds.remember(speed)
    next(host_speed.cache_folder().rglob("*.json")).write_bytes(damage)
    speeds.remember(speed)
    assert len(remembered()) == 5


def test_a_calibration_knows_the_speeds_of_one_in_another_store(monkeypatch):
    monkeypatch.setattr(host_speed, "SHORTEST_RUN", 0)
    quick = {"sizes": [10, 20], "budget": 0.05, "arch": "cpu", "symbol": "k"}
    calibrate(lambda n: sum(range(n)), save=False, **quick)
    first, second = (calibrate(lambda n: sum(range(n)), store=name, **quick)["cpu"] for name in ("a", "b"))
    assert first.extra["earlier_speeds"] == []
    assert second.extra["earlier_speeds"] == [state.stored() for state in first.speed.states()]


def test_the_interval_holds_what_was_measured_however_rare_that_speed():
    found = measured(computing, around(1.5), extra=earlier(*[1] * 120))
    assert found.fit().interval(10_000)[1] > found.times[2]


def test_the_load_during_other_runs_does_not_raise_the_prediction():
    found = measured(computing, around(1), extra={"earlier_speeds": [[5e-5] * 4 + [2]] * 50})
    assert found.fit().predict(100_000) == pytest.approx(1e-2, rel=0.03)
    assert found.fit().interval(100_000)[1] > 1.9e-2


def test_the_wait_for_a_core_is_the_schedulers_second_figure(tmp_path, monkeypatch):
    monkeypatch.setattr(probes, "_SCHEDULER", tmp_path / "schedstat")
    assert probes.waited_for_a_core() == 0
    (tmp_path / "schedstat").write_text("7000000000 2500000000 12\n")
    monkeypatch.setattr(probes.time, "process_time", lambda: 7.5)
    monkeypatch.setattr(probes.time, "thread_time", lambda: 7.0)
    assert probes.waited_for_a_core() == 2.0


def test_a_large_correction_leaves_at_least_a_tenth_of_itself_in_doubt():
    old = measured(computing, around(1))
    same, slower = (at_one_speed(old, measured(computing, around(level, 1), 1)) for level in (1, 2))
    assert math.sqrt(same.drift) < 0.01
    assert 0.1 < math.sqrt(slower.drift) / math.log(2) < 0.4
