"""The energy that the processor and its memory use, from Linux's RAPL counters."""

import contextlib
from pathlib import Path

from perfmodels.calibration.devices.energy import Counter
from perfmodels.calibration.devices.sensors import Absent

POWERCAP = Path("/sys/class/powercap")

_WINDOW = 0.03  # seconds; the counters move about every millisecond


class EnergyCounter:
    """All the RAPL zones of one kind, "package" or "dram". It raises `Absent` if they cannot be read."""

    def __init__(self, kind: str, powercap: Path) -> None:
        zones = sorted(powercap.glob("intel-rapl:*"))  # those named intel-rapl-mmio repeat these
        self._zones = [zone for zone in zones if _read(zone / "name").startswith(kind)]
        if not self._zones:
            raise Absent(f"this machine shows no RAPL {kind} zone")
        self._ranges = [int(_read(zone / "max_energy_range_uj")) for zone in self._zones]
        self._last = self._microjoules()

    def _microjoules(self) -> list[int]:
        return [int(_read(zone / "energy_uj")) for zone in self._zones]

    def joules_since_last(self) -> float:
        before, self._last = self._last, self._microjoules()
        # Each counter wraps around at its own range.
        used = [(now - then) % wrap for now, then, wrap in zip(self._last, before, self._ranges, strict=True)]
        return sum(used) / 1e6


def whole_processor() -> Counter:
    """All packages, with their memory where that has a zone."""
    try:
        counters = [EnergyCounter("package", POWERCAP)]
    except Absent as reason:
        raise Absent(
            f"{reason}. RAPL needs Linux on Intel or AMD hardware, seldom a virtual machine, and leave to read "
            f"{POWERCAP}/intel-rapl:*/energy_uj, which root can give with chmod a+r"
        ) from None
    with contextlib.suppress(Absent):
        counters.append(EnergyCounter("dram", POWERCAP))
    return Counter(lambda: sum(counter.joules_since_last() for counter in counters), _WINDOW)


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError as error:
        raise Absent(f"{path} cannot be read: {error.strerror}") from None
