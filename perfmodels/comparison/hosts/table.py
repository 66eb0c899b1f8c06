"""The times of several devices at common points."""

import warnings
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from perfmodels.comparison.curves import Point, as_table, log_times_at, points_of
from perfmodels.measurements.entries import Floats, evenly
from perfmodels.measurements.series import Series

FEWEST_TO_JUDGE = 3  # devices; of two that differ, nobody can say which is the odd one
_FEWEST_POINTS = 3
_MOST_POINTS = 48


class OnHost(NamedTuple):
    """One device's series."""

    host: str
    series: Series


class TimeTable(NamedTuple):
    """A row for each device, and a column for each point that two or more of them have a time at."""

    devices: list[OnHost]
    axes: list[str]
    points: Floats
    """From the smallest to the largest: by size, or with several parameters by time."""
    log_times: Floats
    """NaN where a device has no time."""


def tabulate(devices: Sequence[OnHost]) -> TimeTable | None:
    """None if no two have a point in common. A device that has none in common with another is left out."""
    axes = list(devices[0].series.axes)
    points = as_table(_choose_points(devices, axes), axes)
    logs = np.array([log_times_at(series, axes, points) for _, series in devices])
    shared = np.isfinite(logs).sum(axis=0) > 1
    if not shared.any():
        return None
    points, logs = points[shared], logs[:, shared]
    rows = np.flatnonzero(np.isfinite(logs).any(axis=1))
    logs = logs[rows]
    if axes != ["size"]:
        order = known_median(logs, axis=0).argsort()
        points, logs = points[order], logs[:, order]
    return TimeTable([devices[row] for row in rows.tolist()], axes, points, logs)


def _choose_points(devices: Sequence[OnHost], axes: list[str]) -> list[Point]:
    """Where possible those that most devices have measured, since they need no interpolating."""
    counts = Counter(point for _, series in devices for point in set(points_of(series, axes)))
    chosen = sorted(point for point, count in counts.items() if count > len(devices) / 2)
    if len(chosen) < min(len(counts), _FEWEST_POINTS):
        chosen = sorted(counts)
    elif axes == ["size"]:
        # Outside that range, a few devices are enough to judge each other.
        outside = [point for point in counts if not chosen[0] <= point <= chosen[-1]]
        chosen = sorted(chosen + [point for point in outside if counts[point] >= FEWEST_TO_JUDGE])
    return [chosen[index] for index in evenly(len(chosen), _MOST_POINTS)]


def known_median(values: Floats, axis: int) -> Floats:
    """The medians of the values that are not NaN, and NaN where there are none."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        medians: Floats = np.nanmedian(values, axis=axis)
    return medians
