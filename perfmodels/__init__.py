"""Time kernels across sizes, keep the timings, fit models to them, and predict."""

import importlib
from typing import TYPE_CHECKING

from perfmodels.errors import (
    CalibrationError,
    DataError,
    InvalidFitError,
    NewerFormatError,
    NotFoundError,
    PerfModelError,
    PerfModelWarning,
)

__version__ = "0.1.0"

__all__ = [
    "CalibrationError",
    "Changes",
    "DataError",
    "Entry",
    "Fleet",
    "History",
    "Imported",
    "InvalidFitError",
    "NewerFormatError",
    "NotFoundError",
    "OffsetPowerFit",
    "PerfModelError",
    "PerfModelWarning",
    "PowerFit",
    "Predictor",
    "Progress",
    "Ranking",
    "Series",
    "TermModel",
    "compare",
    "fit",
    "fit_offset_power",
    "fit_power",
    "fit_terms",
    "import_files",
    "load",
]

# Imported on first use, so that `--help` does not wait for NumPy.
_HOMES = {
    "comparison.api": ["compare"],
    "comparison.fleet": ["Fleet"],
    "comparison.gate": ["Changes"],
    "comparison.ranking": ["Ranking"],
    "entries": ["Entry"],
    "fitting": [
        "OffsetPowerFit",
        "PowerFit",
        "Predictor",
        "TermModel",
        "fit",
        "fit_offset_power",
        "fit_power",
        "fit_terms",
    ],
    "history": ["History", "Series"],
    "importing.api": ["Imported", "import_files"],
    "loading": ["load"],
    "progress": ["Progress"],
}

if TYPE_CHECKING:
    from perfmodels.comparison.api import compare
    from perfmodels.comparison.fleet import Fleet
    from perfmodels.comparison.gate import Changes
    from perfmodels.comparison.ranking import Ranking
    from perfmodels.entries import Entry
    from perfmodels.fitting import (
        OffsetPowerFit,
        PowerFit,
        Predictor,
        TermModel,
        fit,
        fit_offset_power,
        fit_power,
        fit_terms,
    )
    from perfmodels.history import History, Series
    from perfmodels.importing.api import Imported, import_files
    from perfmodels.loading import load
    from perfmodels.progress import Progress
else:

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                value = globals()[name] = getattr(importlib.import_module(f"perfmodels.{module}"), name)
                return value
        elsewhere = "; it is in perfmodels.calibration" * (name in ("Recorder", "calibrate", "kernel", "measure"))
        raise AttributeError(f"module 'perfmodels' has no attribute {name!r}{elsewhere}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
