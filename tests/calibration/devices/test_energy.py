"""Energy, on fake counters."""

import math

import pytest

from perfmodels import CalibrationError
from perfmodels.calibration import calibrate, kernel
from perfmodels.calibration.devices import energy, rapl
from perfmodels.calibration.devices.sensors import Absent
from support import Clock, measure, only_series


def counter_on(clock, watts=100, period=0.05):
    last = 0

    def joules_since_last():
        nonlocal last
        before, last = last, watts * period * math.floor(clock.now / period)
        return last - before

    return energy.Counter(joules_since_last, window=0.3)


@pytest.mark.parametrize("seconds", [1e-4, 3e-3, 2.0])
def test_calls_outlast_the_counters_updates(seconds):
    clock = Clock()
    clock.sleep(0.037)
    reading = energy.read_over(counter_on(clock), lambda: clock.sleep(seconds), clock)
    assert reading.joules / reading.calls == pytest.approx(100 * seconds, rel=0.02)


def test_a_counter_that_stands_still_is_refused():
    clock = Clock()
    with pytest.raises(Absent, match="stands still"):
        energy.read_over(counter_on(clock, watts=0), lambda: clock.sleep(0.1), clock)


def test_a_calibration_reads_rapl_across_its_wrap_around(tmp_path, monkeypatch, cli):
    zone, clock, used = tmp_path / "intel-rapl:0", Clock(), 0
    zone.mkdir()

    def spend(microjoules):
        nonlocal used
        used += microjoules
        (zone / "energy_uj").write_text(str(used % 5_000_000))

    def work(n):
        clock.sleep(n / 1000)
        spend(50_000 * n)

    (zone / "name").write_text("package-0")
    (zone / "max_energy_range_uj").write_text("5000000")
    spend(0)
    monkeypatch.setattr(rapl, "POWERCAP", tmp_path)
    monkeypatch.setattr(energy.time, "sleep", lambda _: spend(1))
    found = only_series(measure(kernel(work), clock, sizes=[2, 8], metric="energy", budget=0.3))
    assert (found.metric, found.times.tolist()) == ("energy", pytest.approx([0.1, 0.4]))
    assert 0 < found.extra["idle_power"] < 5


def test_with_no_counter_it_says_why_and_what_to_do(tmp_path, monkeypatch):
    monkeypatch.setattr(rapl, "POWERCAP", tmp_path)
    with pytest.raises(CalibrationError, match=r"no RAPL package zone.*chmod.*never estimated"):
        calibrate(lambda n: n, [1], metric="energy")
