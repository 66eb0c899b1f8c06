"""The sampling loop, which every kind of calibration runs.

A *visit* takes a few samples at one point. A *round* visits several points in random order, so that a drift of the
machine turns into noise instead of into a wrong exponent. A *block* is a series of rounds in one process. What a visit
does, and when a block and the whole job end, is up to a `Schedule`:

| schedule | a visit | it ends when |
|---|---|---|
| `run.schedule.PrecisionSchedule` | times a kernel | every median is precise |
| `network.schedule.LinkSchedule` | times a transfer, in an order that all ranks were told | every median is precise |
| `paired.schedule.PairedSchedule` | times both versions of a kernel or a benchmark | the comparison is decided |

Each also ends with its budget.
"""

import contextlib
import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

from perfmodels.calibration.definition import Point

FEWEST_ROUNDS = 9  # over all processes, before a median's precision is believed
MOST_ROUNDS = 2000  # of one job, however large its budget

OnVisit = Callable[[Any, float], None]
"""Is told what was just measured, or None for no single point, and the fraction of the job that is done."""


def ignore_visit(_point: Point | None, _fraction: float) -> None:
    """An `OnVisit` for callers that show no progress."""


class Rounds:
    """Shuffles the points of each round, and numbers the rounds from 0."""

    def __init__(self, shuffler: random.Random | None = None) -> None:
        self.shuffler = shuffler or random.Random()
        self.number = 0

    def run(
        self,
        points: Sequence[Point],
        visit: Callable[[Point], object],
        announce: Callable[[Sequence[Point]], None] | None = None,
    ) -> None:
        """Visit each point once. `announce` is told the order beforehand."""
        order = self.shuffler.sample(list(points), len(points))
        if announce:
            announce(order)
        for point in order:
            visit(point)
        self.advance()

    def advance(self) -> None:
        """Count the visits from here on as another round."""
        self.number += 1


class Schedule(ABC):
    """What one kind of calibration decides for itself. `sample` calls the methods in the order in which they stand."""

    rounds: Rounds

    @abstractmethod
    def start(self) -> None:
        """Start the first process, settle which points are measured, and begin the first block."""

    @abstractmethod
    def next_round(self) -> Sequence[Point]:
        """The points of the block's next round, or none if the block is over."""

    def announce(self, order: Sequence[Point]) -> None:
        """Hear the order of a round before its first visit."""
        return

    @abstractmethod
    def visit(self, point: Point) -> None:
        """Measure one point and keep its samples, or note that it failed."""

    @abstractmethod
    def next_block(self) -> bool:
        """Begin another block if one is wanted, and tell whether it is."""

    def close(self) -> None:
        """End the processes. It is also called after an error or an interruption."""
        return


def sample(schedule: Schedule) -> None:
    """Measure in blocks of shuffled rounds, for as long as the schedule asks for more.

    Raises:
        VisitFailed: Nothing could be measured, as when a process did not start.
    """
    with contextlib.closing(schedule):
        schedule.start()
        while True:
            while points := schedule.next_round():
                schedule.rounds.run(points, schedule.visit, schedule.announce)
            if not schedule.next_block():
                return
