"""A released import path, kept for programs that use it. The code is in `perfmodels.model.entries`."""

from perfmodels.model.entries import Entries, Entry

__all__ = ["Entries", "Entry"]
