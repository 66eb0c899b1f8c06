"""Models of time against size. They take arrays, and know nothing of runs or stores.

`model` says what every model answers. `power` and `offset_power` are the two formulas, `predictor` is the best model
for one size, and `terms` is that for several parameters. `tuning` holds the constants that were chosen by judgement.

Throughout the package, `x` is ln size and `y` is ln time. docs/fitting.md describes the methods.
"""

from perfmodels.fitting.growth import Growth
from perfmodels.fitting.model import Formula, Model
from perfmodels.fitting.numerics import NORMAL_90
from perfmodels.fitting.offset_power import OffsetPowerFit, fit_offset_power
from perfmodels.fitting.power import PowerFit, fit_power
from perfmodels.fitting.predictor import Predictor, fit
from perfmodels.fitting.regimes import Regime
from perfmodels.fitting.term_syntax import Term
from perfmodels.fitting.terms import TermModel, fit_terms

LEVEL = 0.9  # of the intervals in pictures and comparisons; they are best calibrated there
DEVIATIONS = NORMAL_90  # the standard deviations of normal noise in half of such an interval

__all__ = [
    "DEVIATIONS",
    "LEVEL",
    "Formula",
    "Growth",
    "Model",
    "OffsetPowerFit",
    "PowerFit",
    "Predictor",
    "Regime",
    "Term",
    "TermModel",
    "fit",
    "fit_offset_power",
    "fit_power",
    "fit_terms",
]
