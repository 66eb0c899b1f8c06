"""Energy, on fake counters."""

import math
import time
from types import SimpleNamespace

import pytest

from perfmodels import CalibrationError
from perfmodels.calibration import calibrate, kernel
from perfmodels.calibration.devices import energy, rapl
from perfmodels.calibration.devices.sensors import Absent
from support import Clock, measure, only_series


class Card(Clock):
    """It draws 100 W, and 400 W while it works. Its counter moves every 50 ms."""

    def __init__(self, query=0.0):
        super().__init__()
        self.query, self.work, self.shown = query, [], 0.0

    def run(self, seconds):
        self.work.append((self.now, self.now + seconds))
        self.sleep(seconds)

    def joules_since_last(self):
        self.sleep(self.query)
        update = 0.05 * math.floor(self.now / 0.05)
        worked = sum(max(min(end, update) - start, 0) for start, end in self.work)
        before, self.shown = self.shown, 100 * update + 300 * worked
        return self.shown - before


@pytest.mark.parametrize("query", [0, 5e-5, 2e-3])
@pytest.mark.parametrize("seconds", [5e-6, 3e-3, 2.0])
def test_neither_the_counters_updates_nor_its_cost_count(monkeypatch, seconds, query):
    card = Card(query)
    card.sleep(0.037)
    monkeypatch.setattr(time, "sleep", card.sleep)
    meter = energy.EnergyMeter(energy.Counter(card.joules_since_last, window=0.3), card)
    assert meter.idle_power == pytest.approx(100, rel=0.01)
    assert meter.above_idle(lambda calls: card.run(calls * seconds)) == pytest.approx(300 * seconds, rel=0.01)


def test_a_counter_that_stands_still_is_refused(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(time, "sleep", clock.sleep)
    with pytest.raises(Absent, match="stands still"):
        energy.EnergyMeter(energy.Counter(lambda: 0.0, window=0.3), clock)


@pytest.fixture
def card(gpu, monkeypatch):
    """The stand-in for NVML, which always draws 100 W, on the simulation's clock."""

    def sleep(seconds):
        gpu.state.now += seconds

    monkeypatch.setattr(time, "perf_counter", gpu.clock)
    # Only the meter naps on this clock: a wait for a subprocess, or another thread, would run it on by minutes.
    monkeypatch.setattr(energy, "time", SimpleNamespace(sleep=sleep))
    return gpu


def test_the_gaps_between_short_launches_do_not_count(card):
    work = kernel(lambda n: card.launch(5e-6))
    found = only_series(measure(work, card.clock, archs=["cuda0"], sizes=[1], metric="energy"))
    assert found.times[0] == pytest.approx(0.5e-3, rel=0.03)


@pytest.mark.parametrize("seconds", [lambda n: 5e-6 + 1e-11 * n, lambda n: 5e-6 + 1e-13 * n**3])
def test_the_sizes_are_chosen_by_time(card, seconds):
    work = kernel(lambda n: card.launch(seconds(n)))
    found = only_series(measure(work, card.clock, archs=["cuda0"], metric="energy", budget=4))
    assert len(found.sizes) >= 7
    assert card.clock() < 6
    assert 0.01 < seconds(found.sizes.max()) < 0.2
    assert found.times == pytest.approx(100 * seconds(found.sizes), rel=0.03)


def test_a_calibration_reads_rapl_across_its_wrap_around(tmp_path, monkeypatch, cli):
    zone, clock, used = tmp_path / "intel-rapl:0", Clock(), 0
    zone.mkdir()

    def spend(seconds, watts):
        nonlocal used
        clock.sleep(seconds)
        used += round(1e6 * watts * seconds)
        (zone / "energy_uj").write_text(str(used % 5_000_000))

    (zone / "name").write_text("package-0")
    (zone / "max_energy_range_uj").write_text("5000000")
    spend(0, 0)
    monkeypatch.setattr(rapl, "POWERCAP", tmp_path)
    monkeypatch.setattr(time, "sleep", lambda seconds: spend(seconds, 5))
    work = kernel(lambda n: spend(n / 1000, 50))
    found = only_series(measure(work, clock, sizes=[2, 8], metric="energy", budget=0.3))
    assert (found.metric, found.times.tolist()) == ("energy", pytest.approx([0.1, 0.4]))
    assert (found.extra["idle_power"], used > 5_000_000) == (pytest.approx(5), True)


def test_with_no_counter_it_says_why_and_what_to_do(tmp_path, monkeypatch):
    monkeypatch.setattr(rapl, "POWERCAP", tmp_path)
    with pytest.raises(CalibrationError, match=r"no RAPL package zone.*chmod.*never estimated"):
        calibrate(lambda n: n, [1], metric="energy")
