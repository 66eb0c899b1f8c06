"""The search for sizes that suit a kernel and the budget."""

import math
import statistics
from collections.abc import Iterable
from operator import attrgetter

from perfmodels.calibration.definition import Point
from perfmodels.calibration.run import ladders, sizing
from perfmodels.calibration.run.first_calls import slow_first_calls
from perfmodels.calibration.run.samples import Record
from perfmodels.calibration.run.sizing import Step
from perfmodels.calibration.run.visiting import Visitor

# Shares of the budget.
GROWING = 0.35  # for growing the size
_AIMING = 0.7  # the same with an aim, which is all that the budget is for
_SEARCHING = 0.55  # for the whole search
_TELLING_KINDS = 0.8  # the same where kinds of size differ, which matters more than any further round
_FIRST_ROUND = 0.22  # for a first visit to every size, which each of three processes has to pay
_CHEAP = 0.006  # a first visit that is hardly noticed

_MOST_REFUSED = 8
_JUMP = 8.0  # a preparation that is this many times the last size's is taken for a one-time cost
_LEAP = 10.0  # how far above the last size an aim may be tried directly
_AIM_BUDGETS = 4  # far from an aim, sizes are chosen as for so many budgets, since few rounds are needed
_BESIDE_AIM = 5  # the smaller sizes that are kept where the aim itself was run


def _stands_apart(size: int, record: Record, others: dict[int, Record]) -> bool:
    """Both as measured and against the probes, since a slow spell may have met every visit to one size."""
    return all(
        sizing.stands_apart(size, times(record), {other: times(found) for other, found in others.items()})
        for times in (attrgetter("by_visit"), attrgetter("against_probes"))
    )


class Search:
    """Grows the size while that is affordable, thins the sizes, and adds others where predictions need them."""

    def __init__(self, visitor: Visitor, params: tuple[tuple[str, float], ...] = (), aim: int | None = None) -> None:
        self.visitor = visitor
        self.tally = visitor.tally
        self.budget = visitor.budget
        self.params = params
        self.aim = aim
        self.ladder = ladders.towards(aim) if aim else ladders.ordinary()
        self.steps: list[Step] = []
        self._coarser = [ladders.round_in_binary(), ladders.powers_of_two()]
        self._share = _TELLING_KINDS if aim else _SEARCHING
        self._suspect: tuple[Record, float, float] | None = None

    def run(self, smallest: int) -> None:
        """Leaves the chosen points in the tally's `planned`, each visited at least once."""
        shares = (_AIMING, _AIMING) if self.aim else (GROWING, _SEARCHING)
        reserve, least_reserve = ((1 - share) * self.budget for share in shares)
        self.grow(smallest, reserve, overtime=reserve - least_reserve)
        if not self.steps:
            return
        self._report()
        ran_aim = any(step.size == self.aim for step in self.steps)
        kept = sizing.keep_sizes(self.steps, self.ladder)
        if self.aim and ran_aim:
            kept = self._beside(self.aim, kept)
        self.tally.planned = [Point(size, self.params) for size in kept]
        self.tally.records = {point: self.tally.records[point] for point in self.tally.planned}
        self.visitor.round += 1
        if not ran_aim:
            self._refine(kept)

    def grow(self, smallest: int, reserve: float, longest: float = math.inf, overtime: float = 0.0) -> list[Step]:
        """Try larger and larger sizes, until only `reserve` seconds are left or a call takes `longest`.

        A curve that has not left its fixed cost predicts nothing, so it may take `overtime` from the reserve.
        """
        size: int | None = smallest
        refused, last_failed = 0, False
        while size is not None:
            point = Point(size, self.params)
            if record := self.visitor.visit(point, self._timeout(size)):
                if last_failed and self.steps and self._coarser:
                    self.ladder = self._coarser.pop(0)  # it takes round sizes only
                self._add_step(size, record)
                left = self.visitor.left - reserve + (0.0 if sizing.has_grown(self.steps) else overtime)
                size = self._next_size(left, longest)
            else:
                refused += 1
                size = self._after_failure(point) if refused <= _MOST_REFUSED else None
            last_failed = record is None
        return self.steps

    def _timeout(self, size: int) -> float | None:
        """Should the growth so far mislead, the call is given up rather than the budget."""
        if not (self.steps and self.visitor.bench.renewable):
            return self.visitor.timeout
        return (2 if size == self.aim else 0.5) * self.budget + 5 * self.steps[-1].cost

    def _add_step(self, size: int, record: Record) -> None:
        self._settle_one_time_cost(record)
        if sizing.is_surprising(self.steps, size, record.median) and record.cost < sizing.LONG_CALL * self.budget:
            # One garbage collection or interruption must not pass for a cliff, which would end the growth.
            self.visitor.round += 1
            self.visitor.visit(Point(size, self.params), self._timeout(size))
        cost = record.preparation + record.cost
        self.steps.append(Step(size, record.by_visit[0], cost, record.visits[-1].memory_share))

    def _settle_one_time_cost(self, record: Record) -> None:
        """A sudden slow preparation counts against no size, unless the next size turns out to have it too."""
        visitor, suspect, self._suspect = self.visitor, self._suspect, None
        if suspect and record.preparation > suspect[1] / 2:
            earlier, excess, spared = suspect
            earlier.preparation += excess
            self.steps[-1] = self.steps[-1]._replace(cost=self.steps[-1].cost + excess)
            visitor.deadline -= spared
            visitor.start_cost -= excess - spared
            return
        usual = max(self.steps[-1].cost if self.steps else 0.0, record.cost)
        if record.preparation > max(_JUMP * usual, _CHEAP * self.budget):
            excess = record.preparation - usual
            record.preparation = usual
            self._suspect = record, excess, visitor.charge_to_start(excess)

    def _next_size(self, left: float, longest: float) -> int | None:
        steps, aim = self.steps, self.aim
        last = steps[-1]
        if aim is None or any((point.size or 0) >= aim for point in self.tally.failures):
            return sizing.next_size(steps, self.ladder, self.budget, left, longest)
        if last.size >= aim:  # a model still needs a few sizes
            enough = len(steps) >= sizing.ENOUGH_SIZES
            return None if enough else sizing.next_size(steps, self.ladder, self.budget, left)
        size = sizing.next_size(steps, self.ladder, _AIM_BUDGETS * self.budget, left)
        foreseeable = sizing.has_grown(steps) and last.time > self.budget / 1000 and aim <= _LEAP * last.size
        if (size is None or size >= aim or foreseeable) and sizing.can_afford(steps, aim, self.visitor.left):
            return aim if aim <= _LEAP * last.size or size else None
        return size if size is None or size < aim else None

    def _after_failure(self, point: Point) -> int | None:
        """A kernel may refuse tiny sizes, or all but round ones. Any other failure ends the growth."""
        size, failure = point.size or 0, self.tally.failures[point]
        if failure.timed_out and self.steps:
            self.visitor.deadline -= self.budget / 2
        if failure.timed_out or (self.steps and size.bit_count() == 1):
            return None
        return 1 << size.bit_length()

    def _report(self) -> None:
        """Nobody asked for these sizes, so that some failed is a remark and no error. An aim was asked for."""
        tally, first, last = self.tally, self.steps[0], self.steps[-1]
        asked = {point: failure for point, failure in tally.failures.items() if point.size == self.aim}
        tried = {point: failure for point, failure in tally.failures.items() if point not in asked}
        tally.notes += [f"Left out {point}: {failure.reason}" for point, failure in tried.items()][-2:]
        tally.left_out = {p: f for p, f in tried.items() if (p.size or 0) > last.size and not f.timed_out}
        tally.refused = [point.size or 0 for point in tally.failures]
        tally.failures = asked
        cached = bool(slow_first_calls(tally.measured()))  # which has a warning of its own
        if self.aim and self.aim > last.size and not asked:
            too_long = sizing.cost_at(self.steps, self.aim) > self.visitor.left
            needs = "more than was left of the budget" if too_long else "too much of the memory"
            tally.notes.append(
                f"Size {self.aim:,} was not run, since setting it up, warming up and timing it would take {needs}. "
                f"It is predicted from sizes up to {last.size:,}. To run it, raise --budget or name it with --sizes."
            )
        elif not self.aim and last.size < ladders.LARGEST / 2 and last.time < 2 * first.time and not cached:
            tally.notes.append(
                f"The search for sizes ended at {last.size:,}, before the time had begun to grow, so larger ones "
                "cannot be predicted. Name some with --sizes, or raise --budget."
            )

    def _beside(self, aim: int, kept: list[int]) -> list[int]:
        """The aim, and enough cheap sizes for a model."""
        others = [size for size in kept if size != aim]
        cheap = [size for size in others if sizing.cost_at(self.steps, size) < 3 * _CHEAP * self.budget]
        return sorted([*(cheap if len(cheap) >= 2 else others)[-_BESIDE_AIM:], aim])

    def _refine(self, kept: list[int]) -> None:
        round_ones = self._add(self._round_sizes(), share=2 * _FIRST_ROUND)
        self._add(sizing.finer_sizes(self.steps, kept, self.ladder))
        visitor = self.visitor
        cheap = [point for point in visitor.alive() if visitor.cost(point) < self.budget / 100]
        for _ in range(2):  # so that one slow visit passes neither for a bend nor for a kind of size
            visitor.visit_all([point for point in cheap if point not in self.tally.failures], self._end())
        records = {point.size or 0: self.tally.records[point] for point in visitor.alive()}
        ordinary = {size: record for size, record in records.items() if size not in round_ones}
        differing = [size for size in round_ones if size in records and _stands_apart(size, records[size], ordinary)]
        if differing:
            self._share = _TELLING_KINDS
            self._add(self._more_kinds(differing), share=2 * _FIRST_ROUND)
        medians = [statistics.median(record.by_visit) for record in ordinary.values()]
        self._add(sizing.bend_sizes(list(ordinary), medians, self.ladder))
        visitor.round += 1

    def _round_sizes(self) -> list[int]:
        """A few sizes of other kinds, to compare with the ordinary ones."""
        steps = self.steps
        if self.ladder is not ladders.ordinary() or sizing.plateau_end(steps) >= len(steps) - 1:
            return []
        small, medium, large = (sizing.size_taking(steps, steps[-1].time / part) for part in (200, 20, 3))
        powers = [ladders.power_of_two_below(size) for size in (medium, large, small)]
        return [*powers, powers[0] + 1, ladders.decimal_below(medium), ladders.decimal_below(small)]

    def _more_kinds(self, differing: list[int]) -> list[int]:
        """Once some round sizes differ: more of them along the curve, and the kinds in between at one cheap size."""
        steps = self.steps
        anchor = max(min(differing), sizing.size_taking(steps, self.budget / 4000))
        along = [sizing.size_taking(steps, steps[-1].time / part) for part in (1, 8, 60, 1000)]
        smooth = [ladders.smooth_near(size) for size in along]
        powers = [ladders.power_of_two_below(size) for size in along]
        return [*ladders.between_kinds(anchor), *smooth, *powers, powers[2] + 1]

    def _end(self) -> float:
        return self.visitor.deadline - (1 - self._share) * self.budget

    def _add(self, sizes: Iterable[int], share: float = _FIRST_ROUND) -> list[int]:
        """Visit and plan those that fit, while a first round takes at most this `share` of the budget."""
        visitor, tally, added = self.visitor, self.tally, []
        for size in sizes:
            point, cost = Point(size, self.params), sizing.cost_at(self.steps, size)
            if point in tally.records or not self.steps[0].size < size < self.steps[-1].size:
                continue
            first_round = sum(record.preparation + record.cost for record in tally.records.values())
            fits = cost < _CHEAP * self.budget or first_round + cost < share * self.budget
            if fits and visitor.clock() + cost < self._end():
                if visitor.visit(point, self._timeout(size)):
                    tally.planned = sorted([*tally.planned, point])
                    added.append(size)
                elif point in tally.failures:
                    tally.refused.append(size)
                    del tally.failures[point]
        return added
