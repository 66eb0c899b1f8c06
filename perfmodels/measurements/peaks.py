"""The most that an architecture was seen to do in a second, and how near a kernel comes to it."""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from perfmodels.measurements.entries import Entries, Floats


class Peaks(NamedTuple):
    """The two roofs of a roofline."""

    flops: float
    """Floating-point operations a second, in `dtype`."""
    bandwidth: float
    """Bytes a second, to and from main memory."""
    dtype: str

    @classmethod
    def from_stored(cls, stored: Any) -> Self | None:
        """From an object with the fields' names. Anything else gives None."""
        if not isinstance(stored, dict) or not isinstance(stored.get("dtype"), str):
            return None
        rates: list[Any] = [stored.get("flops"), stored.get("bandwidth")]
        if not all(type(rate) in (int, float) and 1 <= rate < math.inf for rate in rates):
            return None
        return cls(rates[0], rates[1], stored["dtype"])

    @property
    def ridge(self) -> float:
        """The flops for each byte above which a kernel is limited by computing, and not by memory."""
        return self.flops / self.bandwidth

    def shares(self, entries: Entries) -> Floats:
        """Each entry's rate over the roof that limits it. It is above 1 where a cache serves the data."""
        least_times = np.fmax(entries.column("flops") / self.flops, entries.column("moved_bytes") / self.bandwidth)
        times = entries.column("time")
        shares: Floats = least_times / np.where(times > 0, times, np.nan)
        return shares
