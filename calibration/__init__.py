"""Taking measurements: declare a `kernel`, and `calibrate` it."""

from typing import TYPE_CHECKING

from perfmodels.calibration.definition import Kernel, kernel

__all__ = ["Kernel", "calibrate", "kernel"]

if TYPE_CHECKING:
    from perfmodels.calibration.api import calibrate
else:

    def __getattr__(name: str) -> object:
        # On first use: a worker must fork its guard before NumPy starts any thread.
        if name == "calibrate":
            from perfmodels.calibration.api import calibrate

            return calibrate
        raise AttributeError(f"module 'perfmodels.calibration' has no attribute {name!r}")
