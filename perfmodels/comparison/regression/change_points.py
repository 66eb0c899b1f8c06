"""Where a noisy sequence moves to another level and stays there."""

import itertools
import math

import numpy as np

from perfmodels.fitting.numerics import TINY
from perfmodels.measurements.entries import Floats
from perfmodels.measurements.noise import MAD_TO_DEVIATION

_LEAST_CHANGE = math.log(1.07)
_LEAST_ERRORS = 4.0  # of a step; it was chosen as the largest among many places
_MOST_MEMORY = 0.8  # the correlation of neighbours
_LEAST_NOISE = 0.01
_LEVELS = 300
_MOST_COST = 9.0  # of one point, in squared deviations, so that a single slow run is no change
_PENALTY, _PENALTY_PER_LOG = 6.0, 5.0  # of a change, and for each unit of ln(count)
_LAGS = (1, 2, 4)  # a machine's slow spells last for several runs, which neighbours alone do not show
_POINTS_PER_LAG = 8
_FEWEST_FOR_A_LINE = 6
_LINE_OVER_MISSES = 10  # a machine's slow spell at one end tilts a line by less
_ALONE = 10.0  # deviations; so far must a last value be off to count before another confirms it


def change_points(values: Floats) -> list[int]:
    """The index of the first value at each new level. `values` are ln times."""
    count = len(values)
    if count < 3:
        return []
    noise = _noise(values)
    starts = _cheapest_starts(values, noise)
    while starts:
        clearness = _clearness(np.split(values, starts), noise)
        if clearness.min() >= 1:
            break
        del starts[int(clearness.argmin())]
    return starts + _last_alone(values, starts, noise)


def gradual_rise(values: Floats, starts: list[int]) -> float | None:
    """The whole rise or fall, if a straight line explains the values better than levels with these starts do."""
    if len(values) < _FEWEST_FOR_A_LINE:
        return None
    places = np.linspace(0, 1, len(values))
    rise, level = np.polyfit(places, values, 1)
    off_line = np.abs(values - level - rise * places)
    off_levels = np.concatenate([np.abs(part - np.median(part)) for part in np.split(values, starts)])
    is_clear = abs(rise) > max(_LEAST_CHANGE, _LINE_OVER_MISSES * off_line.mean())
    return float(rise) if is_clear and off_line.sum() < off_levels.sum() else None


def _clearness(parts: list[Floats], noise: float) -> Floats:
    """Each step between levels over the least that counts. Noise that comes in spells averages out more slowly."""
    levels = [np.median(part) for part in parts]
    residuals = np.concatenate([part - level for part, level in zip(parts, levels, strict=True)])
    residuals = residuals.clip(-3 * noise, 3 * noise)
    memory = np.clip(residuals[1:] @ residuals[:-1] / (residuals @ residuals + TINY), 0, _MOST_MEMORY)
    shares = 1 / np.array([len(part) for part in parts])
    errors = noise * np.sqrt((1 + memory) / (1 - memory) * (shares[1:] + shares[:-1]))
    return np.asarray(np.abs(np.diff(levels)) / np.maximum(_LEAST_ERRORS * errors, _LEAST_CHANGE))


def _noise(values: Floats) -> float:
    lags = [lag for lag in _LAGS if lag == 1 or len(values) >= _POINTS_PER_LAG * lag]
    spreads = [np.median(np.abs(values[lag:] - values[:-lag])) for lag in lags]
    return max(float(max(spreads)) * MAD_TO_DEVIATION / math.sqrt(2), _LEAST_NOISE)


def _cheapest_starts(values: Floats, noise: float) -> list[int]:
    """By dynamic programming over a grid of levels."""
    levels = np.linspace(values.min(), values.max(), _LEVELS)
    noise = max(noise, float(levels[1] - levels[0]))
    costs = np.minimum(((values[:, None] - levels) / noise) ** 2, _MOST_COST)
    penalty = _PENALTY + _PENALTY_PER_LOG * math.log(len(values))
    totals, choices = costs[0], []
    for cost in costs[1:]:
        changes = totals > totals.min() + penalty
        choices.append((changes, int(totals.argmin())))
        totals = np.where(changes, totals.min() + penalty, totals) + cost
    starts, level = [], int(totals.argmin())
    for index, (changes, before) in zip(range(len(values) - 1, 0, -1), reversed(choices), strict=True):
        if changes[level]:
            starts.append(index)
            level = before
    return starts[::-1]


def _last_alone(values: Floats, starts: list[int], noise: float) -> list[int]:
    """A step in the last two values, if it is far larger than any earlier value's distance from its level."""
    for start in (len(values) - 2, len(values) - 1):
        if start <= max(starts, default=0) + 1:
            continue
        edges = [0, *starts, start]
        parts = [values[first:stop] for first, stop in itertools.pairwise(edges)]
        wildest = max(np.abs(part - np.median(part)).max() for part in parts)
        offsets = values[start:] - np.median(parts[-1])
        if np.abs(offsets).min() > max(_ALONE * noise, 3 * wildest, _LEAST_CHANGE) and np.ptp(np.sign(offsets)) == 0:
            return [start]
    return []
