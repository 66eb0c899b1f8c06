"""A released import path, kept for programs that use it. The code is in `perfmodels.comparison.regression.gate`."""

from perfmodels.comparison.regression.gate import Changes

__all__ = ["Changes"]
