"""What the machine was doing during a run. It is read between visits, so that reading disturbs no timing."""

import functools
import os
import statistics
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import psutil

from perfmodels.calibration.devices.cpu import Clock
from perfmodels.calibration.plan.job import Place

EVERY = 0.2  # seconds; the system counts processor time in ticks of 10 ms
POWERCAP = Path("/sys/class/powercap")

_CPU_STATES = {"user": "user", "system": "system", "idle": "idle", "iowait": "I/O wait", "steal": "steal"}


class Absent(Exception):
    """A counter cannot be read here; the message says why."""


class Energy:
    """The joules of all RAPL zones of one kind since the last reading."""

    def __init__(self, kind: str, root: Path) -> None:
        # The zones named intel-rapl-mmio repeat these.
        zones = [zone for zone in sorted(root.glob("intel-rapl:*")) if _text(zone / "name").startswith(kind)]
        if not zones:
            raise Absent(f"this machine shows no RAPL {kind} zone")
        self._zones = zones
        self._ranges = [int(_text(zone / "max_energy_range_uj")) for zone in zones]
        self._last = self._microjoules()

    def _microjoules(self) -> list[int]:
        return [int(_text(zone / "energy_uj")) for zone in self._zones]

    def __call__(self) -> float:
        before, self._last = self._last, self._microjoules()
        # Each counter wraps around at its own range.
        return sum((now - then) % span for now, then, span in zip(self._last, before, self._ranges, strict=True)) / 1e6


def _text(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError as error:
        raise Absent(f"{path} cannot be read: {error.strerror}") from None


@functools.cache
def _nvml() -> Any:
    try:
        import pynvml
    except ImportError:
        raise Absent("nvidia-ml-py is not installed") from None
    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError as error:
        raise Absent(f"NVML does not start: {error}") from None
    return pynvml


def _gpu_reading(place: Place, what: str) -> float:
    nvml = _nvml()
    try:
        # By UUID: NVML numbers the devices in another order than CUDA, and ignores CUDA_VISIBLE_DEVICES.
        device = nvml.nvmlDeviceGetHandleByUUID(place.device.get("uuid") or "")
        if what == "clock":
            return float(nvml.nvmlDeviceGetClockInfo(device, nvml.NVML_CLOCK_SM))
        return float(nvml.nvmlDeviceGetPowerUsage(device)) / 1000
    except nvml.NVMLError as error:
        raise Absent(f"NVML: {error}") from None


class Counters:
    def __init__(self, places: Sequence[Place], clock: Clock, powercap: Path = POWERCAP) -> None:
        self.clock = clock
        self._values: dict[tuple[str, str], list[float]] = {}
        self._absent: dict[str, str] = {}
        self._energy: dict[str, Energy] = {}
        for name, kind in (("package", "package"), ("DRAM", "dram")):
            try:
                self._energy[name] = Energy(kind, powercap)
            except (Absent, ValueError) as error:
                self._absent[f"{name} energy"] = str(error)
        if all(place.gpu is None for place in places):
            self._absent |= dict.fromkeys(("GPU clock", "GPU power"), "no GPU was measured")
        self._cpu = psutil.cpu_times()
        self._when = clock()

    def read(self, place: Place, peak_memory: int, last: bool = False) -> None:
        """Take a sample if one is due. A job too short for any still gets its `last`."""
        elapsed = self.clock() - self._when
        due = elapsed >= EVERY or (last and elapsed > 0 and (not self._values or place.gpu is not None))
        if peak_memory and (due or last):
            self._values.setdefault(("peak memory", "MiB"), []).append(peak_memory / 2**20)
        if not due:
            return
        self._when += elapsed
        self._add("load average", "", lambda: os.getloadavg()[0])
        self._read_cpu()
        for name, energy in self._energy.items():
            if (joules := self._add(f"{name} energy", "J", energy)) is not None:
                self._values.setdefault((f"{name} power", "W"), []).append(joules / elapsed)
        if place.gpu is not None and "+" not in place.name:
            self._add(f"{place.name} clock", "MHz", lambda: _gpu_reading(place, "clock"))
            self._add(f"{place.name} power", "W", lambda: _gpu_reading(place, "power"))

    def _read_cpu(self) -> None:
        before, self._cpu = self._cpu, psutil.cpu_times()
        spent = {state: max(now - then, 0) for state, now, then in zip(before._fields, self._cpu, before, strict=True)}
        total = sum(seconds for state, seconds in spent.items() if not state.startswith("guest"))  # part of user
        for state, name in _CPU_STATES.items():
            if state not in spent:
                self._absent[f"CPU {name}"] = "this system does not count it"
            elif total > 0:
                self._values.setdefault((f"CPU {name}", "%"), []).append(100 * spent[state] / total)
            else:
                self._absent[f"CPU {name}"] = "the run was shorter than a tick of the system's accounting"

    def _add(self, name: str, unit: str, read: Callable[[], float]) -> float | None:
        if name in self._absent and (name, unit) not in self._values:
            return None
        try:
            value = read()
        except (Absent, OSError, AttributeError, ValueError) as error:
            self._absent[name] = str(error)
            return None
        self._values.setdefault((name, unit), []).append(value)
        return value

    def summary(self) -> dict[str, dict[str, Any]]:
        found: dict[str, dict[str, Any]] = {
            name: {
                "unit": unit,
                "samples": len(values),
                "minimum": min(values),
                "mean": statistics.mean(values),
                "maximum": max(values),
                "stddev": statistics.stdev(values) if len(values) > 1 else None,
            }
            for (name, unit), values in self._values.items()
        }
        return found | {name: {"absent": why} for name, why in self._absent.items() if name not in found}
