"""The schedule of one link. Rank 0 announces each round, and the other ranks do their part of it."""

import time
from collections.abc import Sequence

from perfmodels.calibration.definition import Point
from perfmodels.calibration.network.links import Link
from perfmodels.calibration.network.transfers import TransferBuffers
from perfmodels.calibration.plan.job import Visit
from perfmodels.calibration.plan.options import DEFAULT_PRECISION, Options
from perfmodels.calibration.sampling.budget import Budget
from perfmodels.calibration.sampling.loop import FEWEST_ROUNDS, MOST_ROUNDS, OnVisit, Rounds, Schedule
from perfmodels.calibration.sampling.samples import JobSamples

VISIT_SECONDS = 0.004
_USUAL_ROUNDS = 15  # the most, unless a precision was asked for
_ROUNDS_PAST_BUDGET = 3  # so many are measured however small the budget, since fewer give no error
# The first transfers of a size set up buffers and connections, and can be a hundred times slower.
_WARM_UP_ROUNDS = 2
_WARM_UP_CALLS = 2
_SLOW_TRANSFER = 0.01  # seconds; one of these is enough for a visit


def calls_for(size: int, seconds: float) -> int:
    """The transfers of one visit, where each takes about `seconds`: more for small sizes, and a few on any network."""
    if size <= 2048:
        most = 512
    elif size <= 16384:
        most = 128
    else:
        most = 64
    fewest = most // 16 if seconds < _SLOW_TRANSFER else 1
    fitting = int(VISIT_SECONDS / max(seconds, 1e-9))
    return max(min(most, fitting), fewest)


class LinkSchedule(Schedule):
    """On rank 0. It samples until every median is precise, or to the end of the budget."""

    def __init__(
        self, link: Link, sizes: Sequence[int], transfers: TransferBuffers, options: Options, on_visit: OnVisit
    ) -> None:
        self.link = link
        self.transfers = transfers
        self.rounds = Rounds()
        self.samples = JobSamples(planned=[Point(size) for size in sizes])
        self.calls = dict.fromkeys(self.samples.planned, _WARM_UP_CALLS)
        """The transfers in a visit to each point."""
        self.floor = 0.0
        """The seconds that Python adds to a transfer."""
        self._precision = options.precision or DEFAULT_PRECISION
        self._most_rounds = MOST_ROUNDS if options.precision else _USUAL_ROUNDS
        self._budget = Budget(options.budget, time.monotonic)
        self._on_visit = on_visit

    def start(self) -> None:
        points = self.samples.planned
        for _ in range(_WARM_UP_ROUNDS):
            self.announce(points)
            rough = {point: self._time(point) for point in points}
        self.calls = {point: calls_for(point.size or 0, rough[point]) for point in points}
        self.floor = self.transfers.floor(self.link.symbol, self.link.target)

    def next_round(self) -> Sequence[Point]:
        done = self.rounds.number
        # Only between rounds, when no other rank is in the middle of a transfer.
        self._on_visit(None, max(self._budget.fraction_spent, done / self._most_rounds))
        out_of_time = self._budget.left <= 0 and done >= _ROUNDS_PAST_BUDGET
        if done >= self._most_rounds or out_of_time or (done >= FEWEST_ROUNDS and self._is_precise()):
            return []
        return self.samples.planned

    def announce(self, order: Sequence[Point]) -> None:
        self.transfers.world.share([(point.size, self.calls[point]) for point in order])

    def visit(self, point: Point) -> None:
        visit = Visit(times=[self._time(point)], facts={"moved_bytes": point.size})
        self.samples.add(point, visit, 0, self.rounds.number)

    def next_block(self) -> bool:
        self.transfers.world.share(None)  # which ends `follow`
        return False

    def _time(self, point: Point) -> float:
        return self.transfers.visit(self.link.symbol, point.size or 0, self.calls[point], self.link.target)

    def _is_precise(self) -> bool:
        return all(found.precision() <= self._precision for found in self.samples.by_point.values())


def follow(link: Link, transfers: TransferBuffers) -> None:
    """On the other ranks: take part in each round that rank 0 announces for this link."""
    world = transfers.world
    # A target waits inside MPI, since some transports move one-sided data only while it does.
    while (visits := world.share(None, eager=link.involves(world.rank))) is not None:
        if link.needs_calls_from(world.rank):
            for size, calls in visits:
                transfers.visit(link.symbol, size, calls, link.target)
