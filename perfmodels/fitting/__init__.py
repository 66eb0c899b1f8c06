"""Models of time against size. They take arrays, and know nothing of runs or stores.

`model` says what every model answers. `power` and `offset_power` are the two formulas, `predictor` is the best model
for one size, and `terms` is that for several parameters. `tuning` holds the constants that were chosen by judgement.

Throughout the package, `x` is ln size and `y` is ln time. docs/fitting.md describes the methods.
"""

import lazy_loader

# The names are in __init__.pyi. They load on first use, so that a command which fits nothing does not wait for them.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
