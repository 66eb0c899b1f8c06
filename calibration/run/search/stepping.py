"""Which size to try next while the sizes grow. These are rules on plain numbers; `growing` does the measuring."""

import math
from collections.abc import Sequence

from perfmodels.calibration.run.search.size_kinds import Candidates
from perfmodels.calibration.run.search.steps import Step, can_afford, has_grown, is_steep, local_exponent, time_at

# Fractions of the budget.
LONG_CALL = 1 / 50  # a call this long ends the growth
_LONGEST_CALL = 1 / 30  # a last step that would go past this is shortened, so that the size gets several rounds
_LARGEST_FIRST_VISIT = 1 / 8  # the largest size must be affordable in each of several processes
_FOR_FEWEST_SIZES = 1 / 5  # what a first visit may always take while there are too few sizes for a model
_COSTLY_STEP = 1 / 250  # a first visit above this is worth saving by a longer step
_SLOW_SETUP = 1 / 100  # a first visit above this is nearly all setup...
_QUICK_CALL = 1 / 5000  # ...if its call is below this

_FEWEST_SIZES = 3  # fewer give no model
_NEXT_COST_FACTOR = 2.5  # with too few sizes, a first visit may also take this many times the last one
_SMALL_SIZE = 64  # exponential kernels live below this
_STILL_FLAT = 1.5  # times the least time
_GROWING_SETUP = 0.2  # the local exponent above which a setup's cost counts as growing

# Ratios of the next size to the last.
_NEXT_CANDIDATE = 1.0  # no size is within this, which leaves the next candidate
_DOUBLING = 2.3  # ordinary sizes are only about a doubling apart
_SHORTEST_STEP = 1.3  # a shorter step costs as much as the last and tells little more
_STEEP_STEPS = (8, 16)  # on a steep curve the size may also grow by an eighth or a sixteenth


def next_size(
    steps: Sequence[Step], candidates: Candidates, budget: float, left: float, long_call: float = math.inf
) -> int | None:
    """The size to try after `steps`, or None to stop.

    Args:
        budget: The seconds of the whole job.
        left: The seconds that remain for growing.
        long_call: A call of so many seconds ends the growth, however large the budget.
    """
    grown = has_grown(steps)
    if grown and steps[-1].time >= min(LONG_CALL * budget, long_call):
        return None
    limit = _first_visit_limit(steps, budget, left)
    sizes = [size for size in _within_reach(steps, candidates, budget) if can_afford(steps, size, limit)]
    if grown:
        sizes = [size for size in sizes if time_at(steps, size) <= _LONGEST_CALL * budget]
    doublings = [size for size in sizes if candidates.get(size) == 0]
    return max(doublings or sizes, default=None)


def _first_visit_limit(steps: Sequence[Step], budget: float, left: float) -> float:
    """The seconds that a first visit to the next size may take."""
    if has_grown(steps):
        return min(left, _LARGEST_FIRST_VISIT * budget)
    if len(steps) >= _FEWEST_SIZES:
        return left
    limit = max(left, _FOR_FEWEST_SIZES * budget)
    if steps[-1].time < LONG_CALL * budget:
        return max(limit, _NEXT_COST_FACTOR * steps[-1].cost)
    return limit


def _within_reach(steps: Sequence[Step], candidates: Candidates, budget: float) -> list[int]:
    """The sizes that are not too far above the last for its growth to foretell their cost."""
    last, reach = steps[-1], _reach(steps, budget)
    above = [size for size in candidates if size > last.size]
    near = [size for size in above if size <= reach * last.size] or above[:1]
    if is_steep(steps):
        return near + [last.size + max(1, last.size // part) for part in _STEEP_STEPS]
    if reach == _NEXT_CANDIDATE:
        return near
    return [size for size in near if size >= _SHORTEST_STEP * last.size]


def _reach(steps: Sequence[Step], budget: float) -> float:
    """The largest ratio of the next size to the last."""
    last = steps[-1]
    slow_setup = last.cost > _SLOW_SETUP * budget and last.time < _QUICK_CALL * budget
    if slow_setup and not is_steep(steps):
        # Few steps can be afforded. Where the setup does not grow, they may be far apart.
        setup_may_grow = len(steps) < 2 or local_exponent(steps, "cost") > _GROWING_SETUP
        doublings = 3 if setup_may_grow else 6
        return _DOUBLING**doublings
    if last.size < _SMALL_SIZE and last.cost < _COSTLY_STEP * budget:
        return _NEXT_CANDIDATE  # an exponential kernel can rise out of the fixed cost within a doubling
    still_flat = last.time < _STILL_FLAT * min(step.time for step in steps)
    if last.size >= _SMALL_SIZE and last.cost > _COSTLY_STEP * budget and still_flat:
        return _DOUBLING**2  # as for a program's start-up, where each step on the plateau is dear
    return _DOUBLING
