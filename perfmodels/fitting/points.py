"""Measurements reduced to one point for each size, on logarithmic scales."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from perfmodels.fitting.data import Floats, column, median, require_sane_range, require_sizes

MOST_POINTS = 160  # more sizes are gathered into this many bins, which resolve any curve that noise allows
LEAST_NOISE = 0.002  # no timing repeats better than this, so it is the least that a point is doubted


class Points(NamedTuple):
    x: Floats
    """ln size, strictly ascending."""
    y: Floats
    """ln time."""
    error: Floats
    """The standard error of `y`, where it is known; else NaN."""
    samples: Floats
    """The samples behind each point."""
    graded: bool
    """Whether `error` or `samples` may tell the points apart."""
    binned: bool = False
    scatter: float = 0.0
    """How far single measurements lie from their point, where several were gathered into one."""

    def take(self, which: NDArray[Any]) -> "Points":
        return Points(
            self.x[which], self.y[which], self.error[which], self.samples[which], self.graded, self.binned, self.scatter
        )


def kinks(x: Floats, y: Floats) -> Floats:
    """How far each inner point lies above the line through its neighbours."""
    along = (x[1:-1] - x[:-2]) / (x[2:] - x[:-2])
    above: Floats = y[1:-1] - y[:-2] - along * (y[2:] - y[:-2])
    return above


def noise_of(x: Floats, y: Floats) -> float:
    """The deviation that would give the typical kink. Knees and steps are few, so they hardly count."""
    return 1.2 * median(np.abs(kinks(x, y))) if len(x) > 2 else 0.0


def prepare(x: Floats, y: Floats, stddevs: ArrayLike | None, samples: ArrayLike | None) -> Points:
    counts, error = np.ones(len(x)), np.full(len(x), np.nan)
    if samples is not None:
        counts = np.fmin(np.fmax(column(samples, "samples", like=x, zero=True, missing=True), 1), 1e12)
    if stddevs is not None:
        with np.errstate(over="ignore"):
            relative = column(stddevs, "stddevs", like=x, zero=True, missing=True) / y / np.sqrt(counts)
        error = np.minimum(np.log1p(relative), 1)
        if samples is not None:
            error[(counts < 2) & (error == 0)] = np.nan  # one sample has no spread, which is not a spread of 0
    points = Points(np.log(x), np.log(y), error, counts, stddevs is not None or samples is not None)
    require_sane_range(points.x, "sizes")
    require_sane_range(points.y, "times")
    return one_for_each_size(points)


def one_for_each_size(points: Points) -> Points:
    if len(points.x) < 2 or (points.x[1:] - points.x[:-1]).min() <= 1e-9:
        points = points.take(np.lexsort((points.y, points.x)))
        points = gather(points, np.cumsum(np.diff(points.x, prepend=-np.inf) > 1e-9))
        require_sizes(points.x, 2, "A prediction")
    return points


def binned(points: Points, most: int) -> Points:
    x = points.x
    if len(x) <= most:
        return points
    # Half by distance and half by rank, so that neither a dense nor a thin stretch of sizes is lost.
    position = (x - x[0]) / (x[-1] - x[0]) + np.linspace(0, 1, len(x))
    bins = np.minimum(position * most / 2 + 1e-6, most - 1).astype(int)
    # Taking out the local slope lets the median of a bin stand at its centre.
    rough = gather(points, bins)
    trend = np.interp(x, rough.x, rough.y)
    flat = gather(points._replace(y=points.y - trend), bins)
    return flat._replace(y=flat.y + rough.y, binned=True, scatter=math.hypot(points.scatter, noise_of(x, points.y)))


def gather(points: Points, groups: NDArray[Any]) -> Points:
    """One point for each group (given ascending): the median, with each measurement weighed by its samples."""
    first = np.diff(groups, prepend=-1) > 0
    starts, index = np.flatnonzero(first), np.cumsum(first) - 1
    if len(starts) == len(groups):
        return points
    members = np.bincount(index)
    x, y = (_medians(values, points.samples, index, starts) for values in (points.x, points.y))
    samples = np.add.reduceat(points.samples, starts)
    away = np.abs(points.y - y[index])
    spread = 1.5 * _medians(away, np.ones(len(away)), index, starts)
    # Copies of one value agree perfectly, which says nothing of its error.
    between = np.where((members > 2) & (spread > 0), 1.25 * spread / np.sqrt(members), np.nan)
    within = np.sqrt(np.add.reduceat((points.error * points.samples) ** 2, starts)) / samples
    scatter = median(spread[members > 1])
    return Points(x, y, np.fmax(between, within), samples, True, points.binned, max(scatter, points.scatter))


def _medians(values: Floats, weights: Floats, index: NDArray[Any], starts: NDArray[Any]) -> Floats:
    # One sort by a joint key is several times quicker than one by two; ln values lie within a few hundred.
    order = np.argsort(index * 256.0 + (values - values[starts][index]))
    totals = np.add.reduceat(weights, starts)
    # Each group's weights sum to 1, so the middle of group k is at k + 1/2.
    reached = np.cumsum((weights / totals[index])[order])
    middle = np.arange(len(starts)) + 0.5
    low, high = (values[order[np.searchsorted(reached, middle + slack)]] for slack in (-1e-7, 1e-7))
    medians: Floats = (low + high) / 2
    return medians


def trust(points: Points, noise: float) -> Floats:
    """Each point's weight, at most 1: less for one that is known worse than the typical point."""
    if not points.graded:
        return np.ones(len(points.x))
    noise = max(noise, LEAST_NOISE)
    guessed = noise * np.sqrt(median(points.samples) / points.samples)
    variance = noise**2 + np.where(np.isnan(points.error), guessed, points.error) ** 2
    weights: Floats = np.minimum(median(variance) / variance, 1)
    return weights
