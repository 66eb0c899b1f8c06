"""Which devices of a table stand apart, and at which sizes."""

import math
from typing import NamedTuple

import numpy as np

from perfmodels.common.units import format_size
from perfmodels.comparison.curves import Indices, Mask, bands_of, points_of
from perfmodels.comparison.hosts.table import TimeTable, known_median
from perfmodels.fitting.difference import Criterion, Difference
from perfmodels.measurements.entries import Floats
from perfmodels.measurements.series import Series

LEAST_APART = math.log(1.1)  # a smaller difference is not worth an administrator's time

# While there are few to judge by, like machines are assumed to differ by this much, with the weight of so many.
_ASSUMED_SPREAD = 0.02
_ASSUMED_WEIGHT = 4

_NONE_ALIKE = math.log(1.5)  # where no quarter lies closer together, only the fastest is taken as sound

_FALSE_ALARM = 0.01  # the chance that a whole group of like devices has an outlier named
_TESTS_OF_A_DEVICE = 8  # slower or faster, overall or in one of three bands
_LEAST_ERRORS = 3.5  # timings have heavier tails than the normal distribution

# The least difference in ln time that counts. A few sizes scatter more than the whole curve does.
_LEAST_IN_A_BAND = 2 * LEAST_APART
_LEAST_AT_ONE_POINT = math.log(3)

_OWN_ERRORS = 2  # a device must also be off by so many of its own standard errors
_MEDIAN_OVER_MEAN = 1.25  # the ratio of their standard errors, for normal noise
_FAR_WORSE = 1.5  # the factor by which a narrower scope must be further off to be named in place of a wider one
_SIBLING_TOLERANCES = 2  # a host has few devices, so their tolerance is known only roughly


class Typical(NamedTuple):
    members: Mask
    tolerance: float
    """How far from the median of the members a typical value may be, in ln time."""


def find_typical(log_ratios: Floats, error: float = 0.0, compared: int = 0) -> Typical:
    """Start from the fastest quarter that lies close together, and take in whatever is within its tolerance.

    So the typical devices are found even where most are slow.

    Args:
        log_ratios: Each device's ln time over some common reference, or NaN.
        error: The standard error of each, which widens the tolerance.
        compared: How many devices are judged in all, if that is more than these.
    """
    count = max(int(np.isfinite(log_ratios).sum()), compared)
    criterion = Criterion(_FALSE_ALARM / _TESTS_OF_A_DEVICE / count, _LEAST_ERRORS, LEAST_APART)
    members = _fastest_close_quarter(log_ratios)
    while True:
        offsets = log_ratios - np.median(log_ratios[members])
        squares = _ASSUMED_WEIGHT * (_ASSUMED_SPREAD**2 + error**2) + (offsets[members] ** 2).sum()
        spread = math.sqrt(squares / (_ASSUMED_WEIGHT + members.sum() - 1))
        tolerance = float(Difference(offsets, spread).margin(criterion))
        grown = members | (np.abs(offsets) <= tolerance)
        if grown.sum() == members.sum():
            return Typical(members, tolerance)
        members = grown


def _fastest_close_quarter(values: Floats) -> Mask:
    ordered = np.sort(values[np.isfinite(values)])
    count = max(math.ceil(len(ordered) / 4), 2 if len(ordered) > 2 else 1)
    widths = ordered[count - 1 :] - ordered[: len(ordered) - count + 1]
    if widths.min() > _NONE_ALIKE:
        return np.asarray(values == ordered[0])
    first = int(np.argmax(widths <= widths.min() + LEAST_APART))
    members: Mask = (values >= ordered[first]) & (values <= ordered[first + count - 1])
    return members


class Scope(NamedTuple):
    """The devices' differences from the typical time over some of the points."""

    name: str | None
    """None for the whole curve, or else a band or a point."""
    log_ratios: Floats
    apart: Mask
    tolerance: float


class HostOutliers:
    """Judges each device over the whole curve, in each band of sizes, at each point, and against its host's others."""

    def __init__(self, table: TimeTable) -> None:
        self._table = table
        self._errors = np.array([_relative_error(series) for _, series in table.devices])
        self.typical = self._typical_log_times()
        """At each point, the median ln time of the typical devices."""
        self._log_ratios = table.log_times - self.typical
        count = len(table.points)
        self.overall = self._over(None, np.arange(count), LEAST_APART)
        self._scopes = [self.overall]
        self._scopes += [self._over(band, columns, _LEAST_IN_A_BAND) for band, columns in bands_of(count).items()]
        self._scopes += self._at_single_points()
        self.among_siblings = self._apart_from_siblings()
        """By row, the time of a device over that of its host's others, if it stands apart from those."""

    def scope_of(self, row: int) -> Scope | None:
        """Where a device stands apart, if it does: the widest scope, unless a narrower one is far worse."""
        found = [scope for scope in self._scopes if scope.apart[row]]
        found = [scope for scope in found if scope.log_ratios[row] > 0] or found  # being slow matters more
        if not found:
            return None
        worst = max(abs(scope.log_ratios[row]) for scope in found)
        return next(scope for scope in found if _FAR_WORSE * abs(scope.log_ratios[row]) >= worst)

    def _error_of_median(self, points: int) -> float:
        """What noise alone does to a device's median over so many points."""
        return float(np.median(self._errors)) * _MEDIAN_OVER_MEAN / math.sqrt(points)

    def _typical_log_times(self) -> Floats:
        logs = self._table.log_times
        rough_ratios = known_median(logs - known_median(logs, axis=0), axis=1)
        members = find_typical(rough_ratios, self._error_of_median(logs.shape[1])).members
        typical = known_median(logs[members], axis=0)
        return np.where(np.isfinite(typical), typical, np.nanmin(logs, axis=0))

    def _over(self, name: str | None, columns: Indices, least: float) -> Scope:
        log_ratios = known_median(self._log_ratios[:, columns], axis=1)
        tolerance = max(find_typical(log_ratios, self._error_of_median(len(columns))).tolerance, least)
        criterion = Criterion(least_errors=_OWN_ERRORS, least_gap=tolerance)
        return Scope(name, log_ratios, Difference(log_ratios, self._errors).is_clear(criterion), tolerance)

    def _at_single_points(self) -> list[Scope]:
        table = self._table
        if len(table.points) == 1:
            return []
        own_points = [set(points_of(series, table.axes)) for _, series in table.devices]
        scopes: dict[str, Scope] = {}
        for column, point in enumerate(table.points):
            # Between its own sizes a device is a straight line, which may miss a cliff by much.
            measured = [tuple(point) in own for own in own_points]
            log_ratios = np.where(measured, self._log_ratios[:, column], np.nan)
            if (np.abs(log_ratios) > _LEAST_AT_ONE_POINT).any():
                name = ", ".join(f"{axis} {format_size(value)}" for axis, value in zip(table.axes, point, strict=True))
                tolerance = max(find_typical(log_ratios).tolerance, _LEAST_AT_ONE_POINT)
                apart = Difference(log_ratios, 0.0).is_clear(Criterion(least_gap=tolerance))
                scopes[name] = Scope(name, log_ratios, apart, tolerance)
        return list(scopes.values())

    def _apart_from_siblings(self) -> dict[int, float]:
        """Among unlike hosts the tolerance is wide, and would hide a bad device beside good ones."""
        devices = self._table.devices
        siblings: dict[tuple[str, object], list[int]] = {}
        for row, (host, series) in enumerate(devices):
            siblings.setdefault((host, series.device.get("name")), []).append(row)
        ratios = {}
        for rows in siblings.values():
            if not 1 < len(rows) < len(devices):
                continue
            log_ratios = self.overall.log_ratios[rows]
            typical = find_typical(log_ratios, compared=len(devices))
            offsets = log_ratios - np.median(log_ratios[typical.members])
            apart = Difference(offsets, 0.0).is_clear(Criterion(least_gap=_SIBLING_TOLERANCES * typical.tolerance))
            ratios.update({rows[index]: math.exp(offsets[index]) for index in np.flatnonzero(apart)})
        return ratios


def _relative_error(series: Series) -> float:
    """The median over its entries, where an unknown one counts as 0."""
    errors = np.sort(np.nan_to_num(series.entries.column("uncertainty") / series.times))
    return float(errors[len(errors) // 2])
