"""A kind of accelerator, of which the machine has two. It queues its work, and does it only when it is waited for."""

import time

from perfmodels.calibration.devices.base import Accelerator
from perfmodels.calibration.devices.stopwatch import Clock
from perfmodels.calibration.devices.target import Facts, Target


class Abacus(Accelerator):
    kind = "abacus"
    title = "abacus"

    def __init__(self, target: Target, clock: Clock) -> None:
        super().__init__(target, clock)
        self.xp = self  # what a kernel's argument `xp` gets
        self._queued = 0.0

    @classmethod
    def find(cls) -> list[Facts]:
        return [{"name": "Suanpan"}, {"name": "Soroban"}]

    def enqueue(self, seconds: float) -> None:
        self._queued += seconds

    def synchronize(self) -> None:
        time.sleep(self._queued)
        self._queued = 0.0

    def free_memory(self) -> int:
        return 2**30

    def flush_cache(self) -> None:
        """It has none."""
