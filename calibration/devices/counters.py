"""What the machine was doing during a run. It is read between visits, so that reading disturbs no timing."""

import os
import statistics
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

from perfmodels.calibration.devices.rapl import POWERCAP, EnergyCounter
from perfmodels.calibration.devices.registry import kind_of
from perfmodels.calibration.devices.sensors import Absent, Sensor
from perfmodels.calibration.devices.stopwatch import Clock
from perfmodels.calibration.devices.target import Target

EVERY = 0.2  # seconds; the system counts processor time in ticks of 10 ms

# From the system's name for each to the counter's.
_CPU_STATES = {"user": "user", "system": "system", "idle": "idle", "iowait": "I/O wait", "steal": "steal"}
_RAPL_ZONES = {"package": "package", "dram": "DRAM"}


def _load_average() -> float:
    if sys.platform == "win32":
        raise Absent("Windows keeps none")
    return os.getloadavg()[0]


_LOAD_AVERAGE = Sensor("load average", "", _load_average)


@dataclass
class _Readings:
    unit: str
    values: list[float] = field(default_factory=list)

    def summary(self) -> dict[str, Any]:
        return {
            "unit": self.unit,
            "samples": len(self.values),
            "minimum": min(self.values),
            "mean": statistics.mean(self.values),
            "maximum": max(self.values),
            "stddev": statistics.stdev(self.values) if len(self.values) > 1 else None,
        }


class Counters:
    """The load, memory, energy and device readings of a run whose jobs are at `targets`."""

    def __init__(self, targets: Sequence[Target], clock: Clock, powercap: Path = POWERCAP) -> None:
        self.clock = clock
        self._readings: dict[str, _Readings] = {}
        self._why_absent: dict[str, str] = {}
        self._energy: dict[str, EnergyCounter] = {}
        for zone, name in _RAPL_ZONES.items():
            try:
                self._energy[name] = EnergyCounter(zone, powercap)
            except (Absent, ValueError) as error:
                self._why_absent[f"{name} energy"] = str(error)
        if all(target.is_cpu for target in targets):
            self._why_absent["GPU clock"] = self._why_absent["GPU power"] = "no GPU was measured"
        self._cpu_times = psutil.cpu_times()
        self._read_at = clock()

    def read(self, target: Target, peak_memory: int, last: bool = False) -> None:
        """Read every counter if that is due. `peak_memory` is in bytes, and `last` marks the end of the job."""
        elapsed = self.clock() - self._read_at
        # A run too short for any reading still gets one at its end, and so does each accelerator.
        needs_last_reading = not self._readings or not target.is_cpu
        due = elapsed >= EVERY or (last and elapsed > 0 and needs_last_reading)
        if peak_memory and (due or last):
            self._record("peak memory", "MiB", peak_memory / 2**20)
        if not due:
            return
        self._read_at += elapsed
        self._read_sensor(_LOAD_AVERAGE)
        self._read_cpu_states()
        self._read_energy(elapsed)
        if not target.is_group:
            for sensor in kind_of(target).sensors(target):
                self._read_sensor(sensor._replace(name=f"{target.name} {sensor.name}"))

    def summary(self) -> dict[str, dict[str, Any]]:
        """As a run file holds them: the statistics of each counter, or why it is absent."""
        present = {name: readings.summary() for name, readings in self._readings.items()}
        absent = {name: {"absent": why} for name, why in self._why_absent.items() if name not in present}
        return present | absent

    def _record(self, name: str, unit: str, value: float) -> None:
        self._readings.setdefault(name, _Readings(unit)).values.append(value)

    def _read_sensor(self, sensor: Sensor) -> float | None:
        """Record a reading and give it. A sensor that has failed and has never worked is not tried again."""
        if sensor.name in self._why_absent and sensor.name not in self._readings:
            return None
        try:
            value = sensor.read()
        except (Absent, OSError, AttributeError, ValueError) as error:
            self._why_absent[sensor.name] = str(error)
            return None
        self._record(sensor.name, sensor.unit, value)
        return value

    def _read_energy(self, elapsed: float) -> None:
        for name, counter in self._energy.items():
            joules = self._read_sensor(Sensor(f"{name} energy", "J", counter.joules_since_last))
            if joules is not None:
                self._record(f"{name} power", "W", joules / elapsed)

    def _read_cpu_states(self) -> None:
        """Record the share of the whole machine's processor time that went to each state since the last reading."""
        before, self._cpu_times = self._cpu_times, psutil.cpu_times()
        changes = zip(before._fields, self._cpu_times, before, strict=True)
        spent = {state: max(now - then, 0) for state, now, then in changes}
        total = sum(seconds for state, seconds in spent.items() if not state.startswith("guest"))  # part of user
        for state, name in _CPU_STATES.items():
            if state not in spent:
                self._why_absent[f"CPU {name}"] = "this system does not count it"
            elif total > 0:
                self._record(f"CPU {name}", "%", 100 * spent[state] / total)
            else:
                self._why_absent[f"CPU {name}"] = "the run was shorter than a tick of the system's accounting"
