"""Sizes for a metric whose every reading takes long, as energy's does: a few of those that timing would choose."""

import contextlib

import numpy as np

from perfmodels.calibration.definition import Point
from perfmodels.calibration.run.search.growing import Growth, SizeSearch
from perfmodels.calibration.run.search.searching import growth_limits
from perfmodels.calibration.run.search.steps import steps_on_plateau
from perfmodels.calibration.run.visiting import Visitor

_ABOVE_PLATEAU = 6  # sizes; with the two ends of the plateau, about what the default budget has time for on a GPU


def few_sizes(timing: Visitor, search: SizeSearch) -> list[Point]:
    """`timing` has a bench of its own, which only times the kernel."""
    with contextlib.closing(timing.bench):
        timing.start_process()
        growth = Growth(timing, search)
        growth.run(growth_limits(timing.budget, search.aim))
    steps = growth.steps
    if not steps:
        return [search.point(search.smallest)]  # which fails again, and so tells why
    knee = steps_on_plateau(steps) - 1
    first = knee if len(steps) - knee > _ABOVE_PLATEAU else 0
    chosen = {0, *np.linspace(first, len(steps) - 1, _ABOVE_PLATEAU + 1).round().astype(int)}
    return [search.point(steps[index].size) for index in sorted(chosen)]
