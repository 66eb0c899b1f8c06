"""Finding single points that lie far off a curve which their neighbours agree on.

Any such point is a jump, and does not shape the extrapolation. A jump that is more likely a fault of the measurement
than a spike or cliff of the kernel is an outlier, and is left out altogether.
"""

import math
from typing import NamedTuple

import numpy as np

from perfmodels.fitting import tuning
from perfmodels.fitting.numerics import Floats, nearest_to_zero
from perfmodels.fitting.points import Points, kinks
from perfmodels.fitting.scan import scan
from perfmodels.fitting.tuning import LEAST_NOISE


class Jump(NamedTuple):
    """A point that is off its neighbours' curve. Jumps sort by how well those neighbours agree."""

    misfit: float
    """Of the neighbours among themselves."""
    row: int
    """The point's index."""
    height: float
    """ln(measured / expected)."""


def find_jumps(x: Floats, y: Floats, noise: float) -> list[Jump]:
    """The jumps among the points of ln size `x` and ln time `y`. The clearest is removed before the next is sought."""
    found: list[Jump] = []
    kept = np.arange(len(x))
    while len(kept) >= tuning.Outliers.FEWEST_POINTS and len(found) <= len(x) // tuning.Outliers.POINTS_FOR_EACH:
        kept_x, kept_y = x[kept], y[kept]
        verdicts = [_judge(kept_x, kept_y, suspect) for suspect in _suspects(kept_x, kept_y, noise)]
        jumps = [jump for jump in verdicts if jump]
        if not jumps:
            break
        clearest = min(jumps)
        found.append(clearest._replace(row=int(kept[clearest.row])))
        kept = np.delete(kept, clearest.row)
    return found


def is_outlier(jump: Jump, points: Points) -> bool:
    """Whether a jump is more likely a fault of the measurement than a property of the kernel."""
    tuned, y, row = tuning.Outliers, points.y, jump.row
    if points.error[row] < abs(jump.height) / tuned.CONFIRMING_ERRORS:
        return False
    clean_misfit = tuned.CLEAN_MISFIT if row else tuned.CLEAN_MISFIT / 2
    if jump.misfit < clean_misfit:
        return True
    if row == len(y) - 1:
        return abs(jump.height) > tuned.CLIFF  # no further point shows whether the curve comes back
    # On a rough curve, only a point that breaks the order of the times is beyond doubt.
    slower_than_next = y[row] > y[row + 1] + tuned.BROKEN_ORDER
    quicker_than_previous = row > 0 and y[row] < y[row - 1] - tuned.BROKEN_ORDER
    return bool(slower_than_next or quicker_than_previous)


def _suspects(x: Floats, y: Floats, noise: float) -> list[int]:
    """The rows of the few points that are worth the cost of judging."""
    bends = kinks(x, y)
    least = tuning.Outliers.SUSPECT_SHARE * tuning.Outliers.LEAST_JUMP
    suspects = _inner_suspects(bends, least, noise if len(x) > tuning.Outliers.POINTS_FOR_NOISE else 0.0)
    if _first_is_suspect(x, y, bends, least):
        suspects.append(0)
    if _last_is_suspect(x, y, bends, least):
        suspects.append(len(x) - 1)
    return suspects


def _inner_suspects(bends: Floats, least: float, noise: float) -> list[int]:
    """The sharpest spikes. A spike bends both its neighbours the other way, and a knee does not."""
    large = np.flatnonzero(np.abs(bends) > max(least, tuning.Outliers.SUSPECT_DEVIATIONS * noise)).tolist()
    spikes = []
    for index in large:
        beside = [other for other in (index - 1, index + 1) if 0 <= other < len(bends)]
        if all(bends[index] * bends[other] < 0 for other in beside):
            spikes.append(index)
    spikes.sort(key=lambda index: -abs(bends[index]))
    # The first kink is that of the second point.
    return [index + 1 for index in spikes[: tuning.Outliers.MOST_SUSPECTS]]


def _first_is_suspect(x: Floats, y: Floats, bends: Floats, least: float) -> bool:
    (x0, x1, x2), (y0, y1, y2) = x[:3].tolist(), y[:3].tolist()
    above_line = y0 - y1 + (y2 - y1) * (x1 - x0) / (x2 - x1)
    if abs(above_line) <= least:
        return False
    breaks_order = y0 > y1 + tuning.Outliers.BROKEN_ORDER
    next_are_straight = abs(bends[1]) < 2 * tuning.Outliers.CLEAN_MISFIT
    return bool(breaks_order or next_are_straight)


def _last_is_suspect(x: Floats, y: Floats, bends: Floats, least: float) -> bool:
    (x0, x1, x2), (y0, y1, y2) = x[-3:].tolist(), y[-3:].tolist()
    above_line = y2 - y1 - (y1 - y0) * (x2 - x1) / (x1 - x0)
    if abs(above_line) <= least:
        return False
    if above_line < 0:
        return True
    steeper_than_knee = y2 - y1 > tuning.Outliers.KNEE_SLOPE * (x2 - x1)
    return bool(steeper_than_knee and bends[-2] < above_line / tuning.Outliers.DEVIATIONS)


def _judge(x: Floats, y: Floats, suspect: int) -> Jump | None:
    """Fit the suspect's neighbours without it. The result is None if it may belong to their curve."""
    tuned = tuning.Outliers
    start = min(max(suspect - tuned.NEIGHBOURS // 2, 0), max(len(x) - tuned.NEIGHBOURS - 1, 0))
    window = slice(start, start + tuned.NEIGHBOURS + 1)
    x, y, place = x[window], y[window], suspect - start
    weights = np.ones(len(x))
    weights[place] = 0
    fits = scan(x, y, weights, tuned.EXPONENTS)
    neighbours = len(x) - 1
    spare = neighbours - 3  # after a, b and c
    misfit = math.sqrt(fits.squares.min() * neighbours / spare) + LEAST_NOISE
    if spare == 1 and misfit > 2 * LEAST_NOISE:
        return None
    # The neighbours may leave the exponent open, and then the suspect gets the benefit of the doubt.
    plausible_heights = fits.residuals[fits.squares < (tuned.PLAUSIBLE_MISFIT * misfit) ** 2, place]
    height = float(nearest_to_zero(plausible_heights.min(), plausible_heights.max()))
    least_height = tuned.LEAST_JUMP * max(1, tuned.SPARE_FOR_JUMP / spare)
    least_over_noise = tuned.DEVIATIONS * misfit * max(1, tuned.SPARE_FOR_DEVIATIONS**2 / spare**2)
    if abs(height) < max(least_height, least_over_noise):
        return None
    # A knee just before the last point is no fault of that point: some other curve then fits them all.
    misfit_with_suspect = math.sqrt(scan(x, y, np.ones(len(x)), tuned.EXPONENTS).squares.min())
    if misfit_with_suspect < tuned.KNEE_MISFIT * misfit:
        return None
    return Jump(misfit, suspect, height)
