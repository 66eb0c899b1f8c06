"""The version of perfmodels."""

__version__ = "0.1.0"
