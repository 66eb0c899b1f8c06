"""A released import path, kept for programs that use it. The code is in `perfmodels.common.progress`."""

from perfmodels.common.progress import Progress

__all__ = ["Progress"]
