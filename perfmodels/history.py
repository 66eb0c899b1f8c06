"""A released import path, kept for programs that use it. The code is in `perfmodels.model`."""

from perfmodels.model.history import History, Run
from perfmodels.model.series import RunInfo, Series

__all__ = ["History", "Run", "RunInfo", "Series"]
