"""A released import path, kept for programs that use it. The code is in `perfmodels.model.history`."""

from perfmodels.model.history import History, Run, RunInfo, Series

__all__ = ["History", "Run", "RunInfo", "Series"]
