"""The version of perfmodels."""

__version__ = "0.2.0"
