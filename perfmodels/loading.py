"""A released import path, kept for programs that use it. The code is in `perfmodels.catalog.loading`."""

from perfmodels.catalog.loading import load

__all__ = ["load"]
