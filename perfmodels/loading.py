"""A released import path, kept for programs that use it. The code is in `perfmodels.catalog.catalog`."""

from perfmodels.catalog.catalog import load

__all__ = ["load"]
