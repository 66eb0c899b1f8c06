"""Time kernels across sizes, keep the timings, fit models to them, and predict."""

import os

import lazy_loader

from perfmodels.common.version import __version__ as __version__

# In a clone without symbolic links, such as Git for Windows makes, cli and calibration are found beside this folder.
if os.path.isfile(os.path.join(__path__[0], "cli")):  # noqa: PTH113, PTH118 (pathlib is slow to load)
    __path__.append(os.path.dirname(__path__[0]))  # noqa: PTH120

# The public names are in __init__.pyi. They load on first use, so that `--help` does not wait for NumPy.
_import_name, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    if name in ("Recorder", "calibrate", "kernel", "measure"):
        raise AttributeError(f"module 'perfmodels' has no attribute {name!r}; it is in perfmodels.calibration")
    return _import_name(name)
