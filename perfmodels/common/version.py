"""The version of perfmodels."""

__version__ = "0.3.0"
