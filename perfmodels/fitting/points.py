"""Measurements reduced to one point for each size, on logarithmic scales."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from perfmodels.fitting.inputs import column, require_sane_range, require_sizes
from perfmodels.fitting.numerics import SAME_SIZE, Floats, median
from perfmodels.fitting.tuning import LEAST_NOISE as LEAST_NOISE

# For normal noise, rounded.
_DEVIATION_OVER_MEDIAN_KINK = 1.2  # at evenly spaced sizes
_DEVIATION_OVER_MAD = 1.5  # MAD is the median absolute deviation
_MEDIAN_ERROR_OVER_MEAN_ERROR = 1.25

_MOST_SAMPLES = 1e12  # keeps sums of counts, and their squares, within floats


class Points(NamedTuple):
    """The points of a curve, as one array for each column."""

    x: Floats
    """ln size, strictly ascending."""
    y: Floats
    """ln time."""
    error: Floats
    """The standard error of `y`, where it is known; else NaN."""
    samples: Floats
    """The samples behind each point."""
    needs_weights: bool
    """Whether `error` or `samples` may show that some points are known better than others."""
    binned: bool = False
    """Whether each point stands for several different sizes."""
    scatter: float = 0.0
    """How far single measurements lie from their point, where several were gathered into one."""

    @property
    def has_errors(self) -> bool:
        """Whether the error of any point is known."""
        return not np.isnan(self.error).all()

    def take(self, rows: NDArray[Any]) -> "Points":
        """The points at these indices, or under this mask."""
        return self._replace(x=self.x[rows], y=self.y[rows], error=self.error[rows], samples=self.samples[rows])

    def without(self, rows: ArrayLike) -> "Points":
        """All the points but those at these indices."""
        return self.take(np.delete(np.arange(len(self.x)), np.asarray(rows)))


def kinks(x: Floats, y: Floats) -> Floats:
    """How far each inner point lies above the line through its neighbours."""
    along = (x[1:-1] - x[:-2]) / (x[2:] - x[:-2])
    above: Floats = y[1:-1] - y[:-2] - along * (y[2:] - y[:-2])
    return above


def noise_of(x: Floats, y: Floats) -> float:
    """The standard deviation that would give the typical kink. Knees and steps are few, so they hardly count."""
    if len(x) < 3:
        return 0.0
    return _DEVIATION_OVER_MEDIAN_KINK * median(np.abs(kinks(x, y)))


def weights_of(points: Points, noise: float) -> Floats:
    """Each point's weight in a fit: 1, or less for a point that is known worse than the typical one."""
    if not points.needs_weights:
        return np.ones(len(points.x))
    noise = max(noise, LEAST_NOISE)
    guessed_error = noise * np.sqrt(median(points.samples) / points.samples)
    variance = noise**2 + np.where(np.isnan(points.error), guessed_error, points.error) ** 2
    weights: Floats = np.minimum(median(variance) / variance, 1)
    return weights


def points_from(sizes: Floats, times: Floats, stddevs: ArrayLike | None, samples: ArrayLike | None) -> Points:
    """The points of these measurements, with the standard errors that their deviations and counts give."""
    counts, error = np.ones(len(sizes)), np.full(len(sizes), np.nan)
    if samples is not None:
        counts = np.fmin(np.fmax(column(samples, "samples", like=sizes, optional=True), 1), _MOST_SAMPLES)
    if stddevs is not None:
        with np.errstate(over="ignore"):
            relative_error = column(stddevs, "stddevs", like=sizes, optional=True) / times / np.sqrt(counts)
        error = np.minimum(np.log1p(relative_error), 1)
        if samples is not None:
            error[(counts < 2) & (error == 0)] = np.nan  # one sample has no spread, which is not a spread of 0
    needs_weights = stddevs is not None or samples is not None
    points = Points(np.log(sizes), np.log(times), error, counts, needs_weights)
    require_sane_range(points.x, "sizes")
    require_sane_range(points.y, "times")
    return one_for_each_size(points)


def one_for_each_size(points: Points) -> Points:
    """The points in ascending order, with those of one size merged."""
    if len(points.x) >= 2 and (points.x[1:] - points.x[:-1]).min() > SAME_SIZE:
        return points
    points = points.take(np.lexsort((points.y, points.x)))
    is_new_size = np.diff(points.x, prepend=-np.inf) > SAME_SIZE
    points = _merged(points, np.cumsum(is_new_size))
    require_sizes(points.x, 2, "A prediction")
    return points


def binned(points: Points, most: int) -> Points:
    """At most `most` points, with neighbouring sizes merged if there are more."""
    x = points.x
    if len(x) <= most:
        return points
    # The bins go half by distance and half by rank, so that neither a dense nor a thin stretch of sizes is lost.
    position = (x - x[0]) / (x[-1] - x[0]) + np.linspace(0, 1, len(x))
    bins = np.minimum(position * most / 2 + 1e-6, most - 1).astype(int)
    # Taking out the local slope lets the median of a bin stand at its centre.
    rough = _merged(points, bins)
    trend = np.interp(x, rough.x, rough.y)
    detrended = _merged(points._replace(y=points.y - trend), bins)
    scatter = math.hypot(points.scatter, noise_of(x, points.y))
    return detrended._replace(y=detrended.y + rough.y, binned=True, scatter=scatter)


def _merged(points: Points, labels: NDArray[Any]) -> Points:
    """One point for each of the ascending labels: the median, with each measurement weighed by its samples."""
    starts_group = np.diff(labels, prepend=-1) > 0
    starts = np.flatnonzero(starts_group)
    if len(starts) == len(labels):
        return points
    group = np.cumsum(starts_group) - 1
    members = np.bincount(group)
    x = _weighted_medians(points.x, points.samples, group, starts)
    y = _weighted_medians(points.y, points.samples, group, starts)
    samples = np.add.reduceat(points.samples, starts)

    distance = np.abs(points.y - y[group])
    spread = _DEVIATION_OVER_MAD * _weighted_medians(distance, np.ones(len(distance)), group, starts)
    # Copies of one value agree perfectly, which says nothing of its error.
    has_spread = (members > 2) & (spread > 0)
    error_from_spread = np.where(has_spread, _MEDIAN_ERROR_OVER_MEAN_ERROR * spread / np.sqrt(members), np.nan)
    error_from_members = np.sqrt(np.add.reduceat((points.error * points.samples) ** 2, starts)) / samples
    error = np.fmax(error_from_spread, error_from_members)
    scatter = max(median(spread[members > 1]), points.scatter)
    return Points(x, y, error, samples, needs_weights=True, binned=points.binned, scatter=scatter)


def _weighted_medians(values: Floats, weights: Floats, group: NDArray[Any], starts: NDArray[Any]) -> Floats:
    """The weighted median of each group. `group` numbers each value's, and `starts` has the index where each begins."""
    # One sort by a joint key is several times quicker than one by two. The logarithms in a group span less than 256.
    order = np.argsort(group * 256.0 + (values - values[starts][group]))
    totals = np.add.reduceat(weights, starts)
    # Each group's weights sum to 1, so the middle of group k is at k + 1/2.
    cumulative = np.cumsum((weights / totals[group])[order])
    middle = np.arange(len(starts)) + 0.5
    low = values[order[np.searchsorted(cumulative, middle - 1e-7)]]
    high = values[order[np.searchsorted(cumulative, middle + 1e-7)]]
    medians: Floats = (low + high) / 2
    return medians
