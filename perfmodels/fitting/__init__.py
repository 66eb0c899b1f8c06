"""Models of time against size. They know arrays and nothing else, and need only NumPy."""

from perfmodels.fitting.offset_power import OffsetPowerFit, fit_offset_power
from perfmodels.fitting.power import PowerFit, fit_power

fit = fit_offset_power

__all__ = ["OffsetPowerFit", "PowerFit", "fit", "fit_offset_power", "fit_power"]
