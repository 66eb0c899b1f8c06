"""Reading how much memory is held now, and how much was held at most."""

import ctypes
import gc
from pathlib import Path
from typing import Protocol

import psutil

from perfmodels.calibration.devices import machine
from perfmodels.calibration.devices.sensors import Absent

_STATUS = Path("/proc/self/status")
_CLEAR_REFS = Path("/proc/self/clear_refs")
_RESET_PEAK = "5"


class UnknownMemory(Absent):
    """A gauge has found that it does not see all of a kernel's memory, so none of its readings count."""


class Gauge(Protocol):
    def restart(self) -> int:
        """Give back what has been freed, and give the bytes that are still held. The peak counts from here."""

    def peak(self) -> int:
        """The most bytes that were held since the last restart."""


def host_gauge() -> "ResidentGauge | HighWaterGauge":
    try:
        return ResidentGauge()
    except OSError:
        return HighWaterGauge()


class ResidentGauge:
    """This process's pages in memory on Linux, whoever allocated them. Those of files can be dropped again."""

    def __init__(self) -> None:
        _CLEAR_REFS.write_text(_RESET_PEAK)
        self._trim = getattr(ctypes.CDLL(None), "malloc_trim", None)  # only glibc keeps freed memory for long

    def restart(self, settled: float = 0) -> int:
        """Up to `settled` bytes there is nothing to give back. Trying takes long in a large heap, as a notebook's."""
        gc.collect(1)  # the oldest generation could take longer than the call
        if self._trim and _without_files("VmRSS") > settled:
            self._trim(0)
        _CLEAR_REFS.write_text(_RESET_PEAK)
        return _without_files("VmRSS")

    def peak(self) -> int:
        return _without_files("VmHWM")


class HighWaterGauge:
    """Where a process's peak cannot be reset. Sizes ascend, so a large one's peak is the highest so far."""

    def __init__(self) -> None:
        self._before_any_input = machine.peak_memory()

    def restart(self, settled: float = 0) -> int:
        gc.collect(1)
        return int(psutil.Process().memory_info().rss)

    def peak(self) -> int:
        highest = machine.peak_memory()
        return highest if highest > self._before_any_input else int(psutil.Process().memory_info().rss)


def _without_files(field: str) -> int:
    status = dict(line.split(":", 1) for line in _STATUS.read_text(errors="replace").splitlines() if ":" in line)
    total, files = (int(status.get(name, "0").split()[0]) for name in (field, "RssFile"))
    return 1024 * (total - files)
