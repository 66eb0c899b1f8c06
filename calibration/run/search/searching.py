"""The search for sizes that suit a kernel and the budget: grow them, thin them, and refine them."""

from perfmodels.calibration.run.budget import Budget
from perfmodels.calibration.run.first_calls import slow_first_calls
from perfmodels.calibration.run.samples import JobSamples
from perfmodels.calibration.run.search import size_kinds, sizing
from perfmodels.calibration.run.search.growing import CHEAP_VISIT, Growth, Limits, SizeSearch
from perfmodels.calibration.run.search.refining import SEARCH_SHARE, Refinement
from perfmodels.calibration.run.search.steps import PLATEAU_HEIGHT, cost_at
from perfmodels.calibration.run.visiting import Visitor
from perfmodels.common.notes import Note

# Fractions of the budget.
_GROWTH_SHARE = 0.35
_GROWTH_SHARE_WITH_AIM = 0.7  # the aim is all that the budget is for
_CHEAP_BESIDE_AIM = 3 * CHEAP_VISIT  # a first visit to a size that is kept beside the aim

_SIZES_BESIDE_AIM = 5
_FEWEST_BESIDE_AIM = 2  # with the aim, these are enough for a model
_FAILURES_NAMED = 2  # the last ones tried


def choose_sizes(visitor: Visitor, search: SizeSearch) -> None:
    """Put the chosen points into the `planned` of the visitor's samples, each visited at least once."""
    growth, samples, aim = Growth(visitor, search), visitor.samples, search.aim
    growth.run(growth_limits(visitor.budget, aim))
    if not growth.steps:
        return
    _excuse_failed_trials(samples, aim, largest=growth.steps[-1].size)
    shortfall = _aim_not_run(growth, aim) if aim else _still_flat(growth)
    if shortfall:
        samples.notes.append(shortfall)

    ran_aim = any(step.size == aim for step in growth.steps)
    kept = sizing.keep_sizes(growth.steps, growth.candidates)
    if aim and ran_aim:
        kept = _aim_and_cheap_sizes(growth, aim, kept)
    samples.planned = [search.point(size) for size in kept]
    samples.by_point = {point: samples.by_point[point] for point in samples.planned}
    visitor.rounds.advance()

    if not ran_aim:
        Refinement(growth).run(kept)


def growth_limits(budget: Budget, aim: int | None) -> Limits:
    if aim:
        reserve = budget.share(1 - _GROWTH_SHARE_WITH_AIM)
        return Limits(reserve, reserve_while_flat=reserve)
    # A curve that is still flat has nothing to refine, so it may grow for all the time of the search.
    return Limits(budget.share(1 - _GROWTH_SHARE), reserve_while_flat=budget.share(1 - SEARCH_SHARE))


def _excuse_failed_trials(samples: JobSamples, aim: int | None, largest: int) -> None:
    """Turn failures into remarks, since nobody asked for those sizes. A failure at the aim stays an error."""
    trials = {point: failure for point, failure in samples.failures.items() if point.size != aim}
    samples.refused = [point.size or 0 for point in samples.failures]
    for point, failure in trials.items():
        del samples.failures[point]
        if (point.size or 0) > largest and not failure.timed_out:
            samples.left_out[point] = failure
    for point, failure in list(trials.items())[-_FAILURES_NAMED:]:
        finding = f"Left out {point}: {failure.reason}"
        samples.notes.append(Note("size-left-out", finding, size=point.size, reason=failure.reason))


def _aim_not_run(growth: Growth, aim: int) -> Note | None:
    largest = growth.steps[-1].size
    aim_failed = growth.search.point(aim) in growth.visitor.samples.failures
    if aim <= largest or aim_failed:
        return None
    too_long = cost_at(growth.steps, aim) > growth.budget.left
    needs = "more than was left of the budget" if too_long else "too much of the memory"
    return Note(
        "aim-not-run",
        f"Size {aim:,} was not run, since setting it up, warming up and timing it would take {needs}. "
        f"It is predicted from sizes up to {largest:,}.",
        "To run it, raise --budget or name it with --sizes.",
        python_advice="To run it, raise budget= or name it with sizes=.",
        aim=aim,
        largest=largest,
    )


def _still_flat(growth: Growth) -> Note | None:
    first, last = growth.steps[0], growth.steps[-1]
    ignores_size = last.size >= size_kinds.LARGEST / 2
    if ignores_size or last.time >= PLATEAU_HEIGHT * first.time:
        return None
    if slow_first_calls(growth.visitor.samples.measured()):
        return None  # a kernel that caches its results has a warning of its own
    return Note(
        "search-ended-flat",
        f"The search for sizes ended at {last.size:,}, before the time had begun to grow, so larger ones "
        "cannot be predicted.",
        "Name some with --sizes, or raise --budget.",
        python_advice="Name some with sizes=, or raise budget=.",
        largest=last.size,
    )


def _aim_and_cheap_sizes(growth: Growth, aim: int, kept: list[int]) -> list[int]:
    """The aim, and enough of the other sizes for a model: the largest cheap ones, if there are any."""
    others = [size for size in kept if size != aim]
    cheap = [size for size in others if cost_at(growth.steps, size) < growth.budget.share(_CHEAP_BESIDE_AIM)]
    if len(cheap) >= _FEWEST_BESIDE_AIM:
        others = cheap
    return sorted([*others[-_SIZES_BESIDE_AIM:], aim])
