"""Reading how much memory is held now, and how much was held at most."""

import ctypes
import gc
from pathlib import Path
from typing import Protocol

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


class ResidentGauge:
    """This process's pages in memory, whoever allocated them. Those of files, such as code, can be dropped again."""

    def __init__(self) -> None:
        try:
            _CLEAR_REFS.write_text(_RESET_PEAK)
        except OSError:
            raise Absent("this system cannot reset a process's peak memory, which takes Linux's /proc") from None
        self._trim = getattr(ctypes.CDLL(None), "malloc_trim", None)  # only glibc keeps freed memory for long

    def restart(self) -> int:
        gc.collect(1)  # the oldest generation could take longer than the call
        if self._trim:
            self._trim(0)
        _CLEAR_REFS.write_text(_RESET_PEAK)
        return _without_files("VmRSS")

    def peak(self) -> int:
        return _without_files("VmHWM")


def _without_files(field: str) -> int:
    status = dict(line.split(":", 1) for line in _STATUS.read_text(errors="replace").splitlines() if ":" in line)
    total, files = (int(status.get(name, "0").split()[0]) for name in (field, "RssFile"))
    return 1024 * (total - files)
