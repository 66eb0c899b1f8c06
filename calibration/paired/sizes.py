"""Choosing the sizes at which two versions of a kernel are compared."""

from collections.abc import Sequence

import numpy as np

from perfmodels.calibration.definition import Point
from perfmodels.calibration.paired.bench import PairedBench
from perfmodels.calibration.run.budget import Budget
from perfmodels.calibration.run.samples import JobSamples
from perfmodels.calibration.run.search.climb import Climb, SizeSearch
from perfmodels.calibration.run.search.steps import LEAST_TIME, Step
from perfmodels.calibration.run.visiting import Visitor

# Few sizes, and none that is slow: the budget is for many rounds in many processes.
_SIZES = 6
_SEARCH_SHARE = 0.15  # of the budget
_LONGEST_OF_SEARCH = 1 / 50  # of its own budget, for one call
_SEARCH_SCALE = 0.5  # sizes grow in the steps that suit a calibration with this much of the budget
LONGEST_CALL = 1 / 1500  # of the budget


def choose_sizes(
    bench: PairedBench, search: SizeSearch, timeout: float | None = None, longest_call: float = LONGEST_CALL
) -> list[Point]:
    """Climb until a call of the slower side takes the share `longest_call` of the bench's budget."""
    tried, whole = JobSamples(), bench.budget
    budget = Budget(whole.share(_SEARCH_SCALE), whole.clock)
    reserve = budget.seconds - whole.share(_SEARCH_SHARE)
    longest = min(budget.share(_LONGEST_OF_SEARCH), whole.share(longest_call))
    climb = Climb(Visitor(bench, tried, budget, timeout=timeout), search, reserve, longest)
    climb.run()
    if not climb.steps:
        raise next(iter(tried.failures.values()))
    return [search.point(size) for size in _spread_out(climb.steps)]


def _spread_out(steps: Sequence[Step]) -> list[int]:
    """A few of the sizes tried, evenly spaced in size and time together, so that few are spent on the fixed cost."""
    log_sizes = np.log([float(step.size) for step in steps])
    log_times = np.log([max(step.time, LEAST_TIME) for step in steps])
    positions = log_sizes + 2 * np.maximum.accumulate(log_times)
    wanted = np.linspace(positions[0], positions[-1], _SIZES)
    nearest = np.abs(positions - wanted[:, None]).argmin(axis=1)
    return [steps[index].size for index in np.unique(nearest)]
