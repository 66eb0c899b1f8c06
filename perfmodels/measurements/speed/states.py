"""How fast a host is at one time, and how that is stored."""

import math
from typing import Any, NamedTuple

import numpy as np

from perfmodels.measurements.entries import PROBES, Floats

STATES_KEPT = 5  # of each run, for later ones to know the host by
RUNS_KEPT = 24  # enough for the typical speed to stay put while the host flips between two

_LARGEST_STORED = 1e6  # no probe takes so many seconds, so a larger value is damage


class State(NamedTuple):
    """How the machine is doing."""

    probes: Floats
    """The ln seconds that each speed probe takes."""
    load: float
    """ln of the factor by which waiting for a core stretches a long call."""

    def stored(self) -> list[float]:
        """As files hold it: the probes' seconds and then the factor, to four digits."""
        return [float(f"{value:.4g}") for value in (*np.exp(self.probes), math.exp(self.load))]


def states_from(stored: Any) -> list[State]:
    """The inverse of `State.stored`, for a list of them. What is not one is passed over."""
    if not isinstance(stored, list):
        return []
    return [State(np.log(row[:-1]), math.log(row[-1])) for row in stored if _is_stored_state(row)]


def _is_stored_state(row: Any) -> bool:
    if not isinstance(row, list) or len(row) != len(PROBES) + 1:
        return False
    return all(type(value) in (int, float) and 0 < value < _LARGEST_STORED for value in row)
