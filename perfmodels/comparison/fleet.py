"""A released import path, kept for programs that use it. The code is in `perfmodels.comparison.hosts.fleet`."""

from perfmodels.comparison.hosts.fleet import Fleet

__all__ = ["Fleet"]
