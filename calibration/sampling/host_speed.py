"""What earlier calibrations have shown of this host's speed.

It is a fact about the machine and not about a store, so it is kept in the user's cache folder. A new series takes a
copy, so that its predictions never depend on that folder.
"""

import contextlib
import json
import os
import platform
import time
from pathlib import Path
from typing import Any, TypedDict

import msgspec
import numpy as np

from perfmodels.calibration.devices import machine, probes
from perfmodels.calibration.devices.target import Target
from perfmodels.common.files import write_atomically
from perfmodels.measurements.speed import RUNS_KEPT, Speed
from perfmodels.store.names import digest

_REMEMBERED = 30 * 86400  # seconds; older readings may be of a machine that has since been changed
SHORTEST_RUN = 1.0  # seconds; a burst of shorter runs would push out all readings but those of one moment


class _Run(TypedDict):
    time: float
    states: list[list[float]]


def cache_folder() -> Path:
    """The folder in `PERFMODELS_CACHE`, or else `perfmodels` in the user's cache folder."""
    if named := os.environ.get("PERFMODELS_CACHE"):
        return Path(named).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "perfmodels").expanduser()


def _machine_id() -> list[object]:
    """Two machines may have one name and share a home folder."""
    found: list[object] = [os.cpu_count()]
    with contextlib.suppress(OSError):
        found.append(Path("/etc/machine-id").read_text(errors="replace"))
    return found


class HostSpeeds:
    """The speeds seen on one target of one host. A file that is lost or damaged only means starting to learn again."""

    def __init__(self, target: Target, host: str) -> None:
        # Readings mean the same only for the same probes, run by the same code on the same kind of core.
        software = probes.VERSION, platform.python_version(), np.__version__
        self._signature = digest([*software, machine.processor_name(), target.threads, target.core])
        self._path = cache_folder() / "speeds" / f"{digest([host, _machine_id(), self._signature], 12)}.json"

    def facts(self) -> dict[str, Any]:
        """What a new series keeps in its `extra`: which probes it uses, and what they read in earlier runs."""
        earlier = [state for run in self._recent_runs() for state in run["states"]]
        return {"probes": self._signature, "earlier_speeds": earlier}

    def remember(self, speed: Speed) -> None:
        """Add the speeds of a run that has just ended."""
        latest = {"time": time.time(), "states": [state.stored() for state in speed.states()]}
        runs = [*self._recent_runs(), latest]
        with contextlib.suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self._path, json.dumps(runs[-RUNS_KEPT:]).encode())

    def _recent_runs(self) -> list[_Run]:
        try:
            runs = msgspec.json.decode(self._path.read_bytes(), type=list[_Run])
        except (OSError, msgspec.DecodeError, RecursionError):
            return []
        return [run for run in runs if run["time"] > time.time() - _REMEMBERED and run["states"]]
