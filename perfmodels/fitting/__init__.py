"""Models of time against size. They know arrays and nothing else, and need only NumPy."""

from perfmodels.fitting.explain import Growth, Regime
from perfmodels.fitting.model import Formula, Model
from perfmodels.fitting.offset_power import OffsetPowerFit, fit_offset_power
from perfmodels.fitting.power import PowerFit, fit_power
from perfmodels.fitting.predictor import Predictor, fit
from perfmodels.fitting.terms import Term, TermModel, fit_terms

LEVEL = 0.9  # of the intervals in pictures and comparisons; they are best calibrated there
DEVIATIONS = 1.645  # of normal noise, in half of such an interval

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
