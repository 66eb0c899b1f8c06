"""The fastest contender at any size as a table, so that a program can afford to ask before every call."""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence

import numpy as np

from perfmodels.comparison.ranking.contenders import Contender, points_along
from perfmodels.comparison.ranking.crossovers import size_grid
from perfmodels.model.entries import Floats

_SIZES_INSIDE = 4800  # at which the models are evaluated within the measured range
# How far past each end of that range they are evaluated, in ln size. The steps grow, since the models are smooth there.
_BEYOND = np.geomspace(0.01, 25.0, 400)


class DispatchTable:
    """The sizes at which the lowest prediction passes from one model to another. Intervals play no part in it."""

    def __init__(self, contenders: Sequence[Contender], held: Mapping[str, float]) -> None:
        modelled = [contender for contender in contenders if contender.model is not None]
        measured = np.concatenate([contender.series.sizes for contender in modelled])
        inside = np.log(size_grid(measured, _SIZES_INSIDE))
        log_sizes = np.concatenate([inside[0] - _BEYOND[::-1], inside, inside[-1] + _BEYOND])
        points = points_along("size", np.exp(log_sizes), held)
        log_times = np.log([contender.at(points).time for contender in modelled])
        self._switches, winners = _lower_envelope(log_sizes, log_times)
        self._names = [modelled[winner].name for winner in winners]

        # A contender with no model competes only at the sizes that it measured.
        self._exceptions: set[float] = set()
        for contender in contenders:
            if contender.model is None:
                self._exceptions.update(contender.series.sizes.tolist())

    def fastest(self, size: float) -> str | None:
        """None at a size where a contender with no model competes too."""
        if size in self._exceptions:
            return None
        return self._names[bisect_right(self._switches, size)]


def _lower_envelope(log_sizes: Floats, log_times: Floats) -> tuple[list[float], list[int]]:
    """The sizes at which the lowest row changes, and which is lowest before, between and after them."""
    lowest = np.nan_to_num(log_times, nan=np.inf).argmin(axis=0)
    switches = []
    winners = [int(lowest[0])]
    for i in np.flatnonzero(np.diff(lowest)):
        old, new = lowest[i], lowest[i + 1]
        gap_before, gap_after = log_times[new, i : i + 2] - log_times[old, i : i + 2]
        fraction = gap_before / (gap_before - gap_after) if gap_before > gap_after else 0.5
        switches.append(math.exp(log_sizes[i] + fraction * (log_sizes[i + 1] - log_sizes[i])))
        winners.append(int(new))
    return switches, winners
