"""Choosing the sizes that suit a kernel and the budget: climb, and then settle which of the cheap ones are repeated."""

import contextlib
import math
from collections.abc import Callable

import numpy as np

from perfmodels.calibration.definition import Point
from perfmodels.calibration.plan.options import DEFAULT_BUDGET
from perfmodels.calibration.sampling.first_calls import slow_first_calls
from perfmodels.calibration.sampling.samples import JobSamples
from perfmodels.calibration.sampling.search import size_kinds, sizing
from perfmodels.calibration.sampling.search.climb import Climb, SizeSearch
from perfmodels.calibration.sampling.search.refining import Refinement
from perfmodels.calibration.sampling.search.steps import PLATEAU_HEIGHT, Step, steps_on_plateau
from perfmodels.calibration.sampling.visiting import Visitor
from perfmodels.common.notes import Note

# The fractions of the default budget that the climb leaves for repeating the cheap sizes. Of a larger budget they get
# a smaller part, since one more call at a larger size tells more.
_FOR_REPEATS, _FOR_REPEATS_WITH_AIM = 0.32, 0.05
_REPEATED_VISIT = 1 / 14  # of what the climb has left; a size whose first visit takes longer is not repeated

_SIZES_BESIDE_AIM = 5
_FAILURES_NAMED = 2  # the last ones tried
_STEPS_ACROSS_A_PLATEAU = 15  # with a few more on the growth behind it

_SLOW_READINGS_ABOVE_PLATEAU = 6  # with its two ends, about what the default budget has time for on a GPU
_LONGEST_SLOW_READING = 1 / 50  # of the budget, for one call


def choose_sizes(visitor: Visitor, search: SizeSearch, is_answered: Callable[[], bool], repeats: bool) -> None:
    """Put the chosen points into the `planned` of the visitor's samples, each visited at least once."""
    samples, aim, seconds = visitor.samples, search.aim, visitor.budget.seconds
    share = _FOR_REPEATS_WITH_AIM if aim or not repeats else _FOR_REPEATS
    climb = Climb(visitor, search, share * min(seconds, math.sqrt(seconds * DEFAULT_BUDGET)), is_answered=is_answered)
    climb.run()
    if not climb.steps:
        return
    if repeats:
        # On the climb each size is the largest so far, and may pay for new pages in every call. It can then read five
        # times too slow, so the repeats must not be lost to a last step that overran.
        visitor.budget.extend(max(climb.least_reserve - visitor.budget.left, 0.0))
    _excuse_failed_trials(samples, aim, largest=climb.steps[-1].size)
    samples.notes += filter(None, [_still_flat(climb), _aim_not_run(climb, aim) if aim else None])

    ran_aim = any(step.size == aim for step in climb.steps)
    cheap = _repeated(climb)
    kept = sizing.keep_sizes(cheap, climb.candidates)
    if ran_aim:
        kept = sorted({*kept[-_SIZES_BESIDE_AIM:], *(step.size for step in cheap if step.size == aim)})
    dear = [step.size for step in climb.steps[len(cheap) :]]
    samples.planned = [search.point(size) for size in kept + dear]
    samples.by_point = {point: samples.by_point[point] for point in samples.planned}
    samples.not_repeated = {search.point(size) for size in dear if size != aim}
    visitor.rounds.advance()
    if repeats and cheap and not ran_aim:
        Refinement(climb, cheap).run(kept)


def _repeated(climb: Climb) -> list[Step]:
    """The steps up to the last that is cheap enough to be visited again and again."""
    limit = _REPEATED_VISIT * climb.budget.left
    by_point = climb.visitor.samples.by_point
    costs = [by_point[climb.search.point(step.size)].first_visit_cost for step in climb.steps]
    return climb.steps[: max((count for count, cost in enumerate(costs, 1) if cost <= limit), default=0)]


def few_sizes(timing: Visitor, search: SizeSearch) -> list[Point]:
    """For a metric whose every reading takes long, as energy's does. `timing` has an executor that only times calls."""
    budget = timing.budget
    climb = Climb(timing, search, budget.share(1 - _FOR_REPEATS), longest=budget.share(_LONGEST_SLOW_READING))
    with contextlib.closing(timing.executor):
        timing.start_process()
        climb.run()
    steps = climb.steps
    if not steps:
        return [search.point(search.smallest)]  # which fails again, and so tells why
    knee = steps_on_plateau(steps) - 1
    first = knee if len(steps) - knee > _SLOW_READINGS_ABOVE_PLATEAU else 0
    chosen = {0, *np.linspace(first, len(steps) - 1, _SLOW_READINGS_ABOVE_PLATEAU + 1).round().astype(int)}
    return [search.point(steps[index].size) for index in sorted(chosen)]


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


def _aim_not_run(climb: Climb, aim: int) -> Note | None:
    largest = climb.steps[-1].size
    has_failed = climb.search.point(aim) in climb.visitor.samples.failures
    if aim <= largest or has_failed or climb.has_answered or aim > (climb.search.largest or aim):
        return None
    # Far from the aim, a forecast of its memory is too rough to be named as the cause.
    is_short_of_memory = not climb.fits_memory(2 * largest) or (aim < 10 * largest and not climb.fits_memory(aim))
    needs = "too much of the memory" if is_short_of_memory else "more than was left of the budget"
    return Note(
        "aim-not-run",
        f"Size {aim:,} was not run, since it would take {needs}. It is predicted from sizes up to {largest:,}.",
        "" if is_short_of_memory else "To climb further, raise --budget.",
        python_advice="" if is_short_of_memory else "To climb further, raise budget=.",
        aim=aim,
        largest=largest,
    )


def _still_flat(climb: Climb) -> Note | None:
    first, last = climb.steps[0], climb.steps[-1]
    is_at_its_end = last.size >= min(climb.search.aim or math.inf, (climb.search.largest or size_kinds.LARGEST) / 2)
    if is_at_its_end or last.time >= PLATEAU_HEIGHT * first.time:
        return None
    if slow_first_calls(climb.visitor.samples.measured()):
        return None  # a kernel that caches its results has a warning of its own
    needed = math.ceil(max(_STEPS_ACROSS_A_PLATEAU * last.cost, 2 * climb.budget.seconds))
    return Note(
        "search-ended-flat",
        f"The search for sizes ended at {last.size:,}, before the time had begun to grow, so larger ones "
        "cannot be predicted.",
        f"Name some with --sizes, or give it about --budget {needed}.",
        python_advice=f"Name some with sizes=, or give it about budget={needed}.",
        largest=last.size,
    )
