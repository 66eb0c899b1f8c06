"""Taking measurements: declare a `kernel`, and `calibrate` it."""

import importlib
from typing import TYPE_CHECKING

from perfmodels.calibration.definition import Kernel, kernel

__all__ = ["Kernel", "Recorder", "calibrate", "kernel", "measure"]

_HOMES = {"Recorder": "recording.recorder", "calibrate": "api", "measure": "versions"}

if TYPE_CHECKING:
    from perfmodels.calibration.api import calibrate
    from perfmodels.calibration.recording.recorder import Recorder
    from perfmodels.calibration.versions import measure
else:

    def __getattr__(name: str) -> object:
        # On first use: a worker must fork its guard before NumPy starts any thread.
        if name in _HOMES:
            return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
        raise AttributeError(f"module 'perfmodels.calibration' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
