"""A released import path, kept for programs that use it. The code is in `perfmodels.calibration.paired.api`."""

from perfmodels.calibration.paired.api import measure

__all__ = ["measure"]
