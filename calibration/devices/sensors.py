"""A reading that a run's counters take again and again."""

from collections.abc import Callable
from typing import NamedTuple


class Absent(Exception):
    """A sensor cannot be read here. The message says why."""


class Sensor(NamedTuple):
    name: str
    unit: str
    read: Callable[[], float]
    """It may raise `Absent`."""
