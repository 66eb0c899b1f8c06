"""What earlier calibrations have shown of this host's speed. A new series keeps a copy, so that it stands by itself."""

import platform
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np

from perfmodels.calibration import machine, probes
from perfmodels.calibration.job import Place
from perfmodels.errors import DataError
from perfmodels.history import Run
from perfmodels.store.folder import Store
from perfmodels.store.names import digest

_RUNS = 12  # enough to have met a spell that lasts a fifth of the time
_REMEMBERED = timedelta(days=30)
_LARGEST_FILE = 2**21  # bytes; a larger one is an import, which has no probes


def speed_facts(place: Place, store: Store | None, host: str) -> dict[str, Any]:
    """For a series' `extra`."""
    if place.gpu is not None:
        return {}
    # Readings mean the same only for the same probes, run by the same code on the same kind of core.
    software = probes.VERSION, platform.python_version(), np.__version__
    signature = digest([*software, machine.processor_name(), place.threads, place.core])
    earlier: list[list[float]] = []
    for run in _recent_runs(store, host) if store else ():
        alike = [series for series in run.series if series.extra.get("probes") == signature]
        try:
            if alike and (speed := alike[-1].speed):
                earlier += [state.stored() for state in speed.states()]
        except DataError:
            continue  # loading that symbol names the damage
    return {"probes": signature, "earlier_speeds": earlier}


def _recent_runs(store: Store, host: str) -> list[Run]:
    since = f"{datetime.now(UTC) - _REMEMBERED:%Y%m%d}"
    shelves = Store(store.path).shelves(host=host)  # without warnings, which would be about other symbols
    files = [(name, shelf) for shelf in shelves for name in shelf.names()[:_RUNS] if name.stamp >= since]
    runs = []
    for name, shelf in sorted(files, key=lambda file: file[0].stamp, reverse=True)[:_RUNS]:
        try:
            if (shelf.path / name.text).stat().st_size <= _LARGEST_FILE:
                runs.append(shelf.read(name))
        except (OSError, DataError):
            continue
    return runs
