"""Two series brought to the same points, with the error of any weighted sum of their differences."""

import math
from typing import NamedTuple

import numpy as np

from perfmodels.common.text import listed
from perfmodels.common.units import format_size
from perfmodels.comparison.curves import (
    NOT_MEASURED,
    Indices,
    Mask,
    Point,
    as_table,
    best_measured,
    is_formula,
    points_of,
)
from perfmodels.comparison.evidence import Evidence, RoundTimes
from perfmodels.comparison.variance import BY_ENTRY, Variance
from perfmodels.errors import InvalidFitError
from perfmodels.fitting import DEVIATIONS, LEVEL
from perfmodels.fitting.difference import Difference
from perfmodels.fitting.points import kinks
from perfmodels.measurements.entries import Floats
from perfmodels.measurements.series import Series

_FEWEST_FOR_SCATTER = 4  # points, which give two kinks
_FEWEST_FOR_CLIPPING = 7  # points; with fewer, the two kinks of a step would be half of all
_UNKNOWN_VARIANCE = 4.0  # of ln time
_LARGEST_KINK = 4  # times the median one
_KINK_VARIANCE = 1.5  # over a point's own: a kink is a point less half of each neighbour, so 1 + 1/4 + 1/4


class PairedSeries:
    """The old or the new series at the common points. Where it was not measured, its model fills in.

    Args:
        series: It is `comparable`.
        rows: Its entry at each point, or `NOT_MEASURED`.
        sizes: The size at each point.
    """

    def __init__(self, series: Series, rows: Indices, sizes: Floats) -> None:
        self.evidence = Evidence(series.entries)
        self.logs: Floats = np.log(series.times)[rows]
        """ln time at each point."""
        self.model_variances = np.zeros(len(rows))
        """What filling in adds at each point; 0 where it was measured."""
        self.skews, self.skew_variances = _skews(series, rows)
        """ln(mean / median) at each point, and its variance; NaN without raw samples."""

        # Each point lies a fraction of the way from one entry to another. A measured one lies on its own entry.
        self._entry_count = len(series.entries)
        self._below, self._above = rows.copy(), rows.copy()
        self._fraction = np.zeros(len(rows))
        missing = rows == NOT_MEASURED
        if missing.any():
            self._fill_in(series, missing, sizes[missing])

        # Beside entries with several rounds, one with a single round may be off by any amount.
        is_single = np.isnan(series.entries.column("uncertainty")) & bool(series.entries.packed)
        is_single &= not is_single.all()
        self.unrepeated: Mask = is_single[self._below] | is_single[self._above]
        """The points that rest on such an entry."""
        self.model_variances[self.unrepeated] += _UNKNOWN_VARIANCE

    def _fill_in(self, series: Series, missing: Mask, sizes: Floats) -> None:
        model = series.fit_curve()
        low, high = np.log(model.confidence(sizes, LEVEL))
        self.logs[missing] = np.log(model.predict(sizes))
        self.model_variances[missing] = ((high - low) / 2 / DEVIATIONS) ** 2

        log_sizes = np.log(series.sizes)
        above = np.searchsorted(series.sizes, sizes).clip(1, len(log_sizes) - 1)
        below = above - 1
        widths = np.maximum(log_sizes[above] - log_sizes[below], 1e-12)
        self._below[missing], self._above[missing] = below, above
        self._fraction[missing] = (np.log(sizes) - log_sizes[below]) / widths

    def of_points(self) -> Variance:
        """The variance of the ln time at each point."""
        of_entries = self.evidence.of_entries()
        below, above = of_entries.take(self._below), of_entries.take(self._above)
        parts = below.parts + self._fraction * (above.parts - below.parts)
        parts[BY_ENTRY] += self.model_variances
        return Variance(parts, np.minimum(below.dofs, above.dofs))

    def of_sum(self, weights: Floats) -> Variance:
        """The variance of a sum of the ln times, with a weight for each point."""
        on_below = np.bincount(self._below, weights * (1 - self._fraction), self._entry_count)
        on_above = np.bincount(self._above, weights * self._fraction, self._entry_count)
        sampled = self.evidence.of_sum((on_below + on_above).astype(float))
        return sampled.plus(Variance.independent(weights**2 @ self.model_variances))


def _skews(series: Series, rows: Indices) -> tuple[Floats, Floats]:
    """ln(mean / median) of these entries, and the variance that the mean's error gives it."""
    entries = series.entries
    means, deviations, counts = (entries.column(name)[rows] for name in ("mean", "stddev", "samples"))
    has_raw = np.array([raw is not None for raw in entries.packed or [None] * len(entries)])[rows]
    known = has_raw & (rows != NOT_MEASURED) & (deviations >= 0) & (means > 0) & (counts > 1)
    means = np.where(known, means, np.nan)
    return np.log(means) - np.log(series.times)[rows], (deviations / means) ** 2 / counts


class MeanShift(NamedTuple):
    """How the mean times have moved, in ln time. Slow calls that are rare show in a mean, and not in a median."""

    change: float
    beyond_medians: Difference
    """By how much more they have moved than the medians."""


class Pairing:
    """The points of two `comparable` series, from the smallest to the largest.

    Args:
        old: The baseline.
        new: What is compared with it.
        paired: Whether they were measured at the same points in the same rounds, so that the machine's drift cancels.
        drift: Otherwise, the variance that the drift adds to the change of all points alike.

    Raises:
        InvalidFitError: They have no point in common.
    """

    def __init__(self, old: Series, new: Series, paired: bool = False, drift: float = 0.0) -> None:
        self.paired = paired
        self.drift = drift
        self.axes = list(new.axes)
        if set(old.axes) != set(self.axes):
            raise InvalidFitError(f"It had the parameters {listed(old.axes)}, and now has {listed(self.axes)}.")

        common = _common_points(old, new, self.axes)
        old_rows = np.array([found.old_row for found in common])
        new_rows = np.array([found.new_row for found in common])
        self.points = as_table([found.point for found in common], self.axes)
        self.filled: Mask = (old_rows == NOT_MEASURED) | (new_rows == NOT_MEASURED)
        """The points at which a model fills in for one side."""

        sizes = self.points[:, 0] if self.axes else np.empty(0)
        self.old = PairedSeries(old, old_rows, sizes)
        self.new = PairedSeries(new, new_rows, sizes)
        self.unrepeated: Mask = self.old.unrepeated | self.new.unrepeated
        if paired:
            # The new side then stands for the differences within rounds, and carries their whole error.
            differences = RoundTimes.of(new.entries).minus(RoundTimes.of(old.entries))
            self.new.evidence = Evidence(new.entries, differences)
            self.new.logs = self.old.logs + differences.medians(len(new.entries))[new_rows]
        self.changes: Floats = self.new.logs - self.old.logs
        """ln(new / old) at each point."""

        self._scatter: Variance | None = None
        if not (paired or is_formula(old) or is_formula(new) or self.of_points().is_known):
            self._scatter = _scatter_of(self.changes)

    @property
    def is_curve(self) -> bool:
        """Whether the points are sizes, with no parameter."""
        return self.axes == ["size"]

    @property
    def by_scatter(self) -> bool:
        """Whether the errors come from the scatter of the changes, since the timings state none."""
        return self._scatter is not None

    def of_points(self) -> Variance:
        """The variance of the change at each point."""
        if self._scatter:
            variances = self._scatter.parts[BY_ENTRY] + self.old.model_variances + self.new.model_variances
            return Variance.independent(variances, self._scatter.dofs[BY_ENTRY])
        if self.paired:
            return self.new.of_points()
        return self.old.of_points().plus(self.new.of_points()).widened(self.drift)

    def of_sum(self, weights: Floats, old_weights: Floats | None = None) -> Variance:
        """The variance of `weights` · ln new − `old_weights` · ln old. By default both have the same weights."""
        if old_weights is None:
            if self.paired:
                return self.new.of_sum(weights)
            old_weights = weights
        if self._scatter:
            variance = (weights**2 + old_weights**2) @ self.of_points().parts[BY_ENTRY] / 2
            return Variance.independent(variance, self._scatter.dofs[BY_ENTRY])
        if self.paired:
            # The differences hold the old side already, with the new side's weights.
            old_weights = old_weights - weights
        sampled = self.new.of_sum(weights).plus(self.old.of_sum(old_weights))
        return sampled.widened(self.drift * float(weights.sum()) ** 2)

    def mean_shift(self, rows: Indices) -> MeanShift | None:
        """How the means have moved over these points; None if none has raw samples on both sides."""
        skew_changes = self.new.skews - self.old.skews
        rows = rows[np.isfinite(skew_changes[rows])]
        if not len(rows):
            return None
        further = float(skew_changes[rows].mean())
        error = math.sqrt((self.new.skew_variances + self.old.skew_variances)[rows].sum()) / len(rows)
        return MeanShift(further + float(self.changes[rows].mean()), Difference(further, error))


def _scatter_of(changes: Floats) -> Variance | None:
    """The variance of one change, from how far each lies off the line through its neighbours."""
    count = len(changes)
    if count < _FEWEST_FOR_SCATTER:
        return None
    jumps = np.abs(kinks(np.arange(count, dtype=float), changes))
    if count >= _FEWEST_FOR_CLIPPING:
        # A real step makes two large kinks, which are not noise.
        jumps = np.minimum(jumps, _LARGEST_KINK * np.median(jumps))
    return Variance.independent(float((jumps**2).mean() / _KINK_VARIANCE), dof=max(len(jumps) / 2, 1))


class _CommonPoint(NamedTuple):
    point: Point
    old_row: int
    new_row: int


def _common_points(old: Series, new: Series, axes: list[str]) -> list[_CommonPoint]:
    """The points to compare at: in the order of their sizes, or with parameters, of their old times."""
    common = _measured_by_both(old, new, axes)
    if axes != ["size"]:
        if not common:
            raise InvalidFitError("No point was measured on both sides. Calibrate both with the same --param values.")
        return sorted(common, key=lambda found: old.times[found.old_row])

    common += _other_sizes_in_both_ranges(old, new, {found.point for found in common})
    if not common:
        then, now = (f"{format_size(side.sizes[0])} to {format_size(side.sizes[-1])}" for side in (old, new))
        raise InvalidFitError(f"The sizes do not overlap: {then} then, {now} now. Calibrate with the same --sizes.")
    return sorted(common, key=lambda found: found.point)


def _measured_by_both(old: Series, new: Series, axes: list[str]) -> list[_CommonPoint]:
    """Where both sides have StarPU's footprints, which tell shapes of one size apart, those must agree too."""
    by_footprint = "footprint" in old.entries.extra and "footprint" in new.entries.extra

    def rows_of(series: Series) -> dict[tuple[Point, object], int]:
        footprints = series.entries.extra["footprint"] if by_footprint else [None] * len(series.entries)
        return best_measured(series, list(zip(points_of(series, axes), footprints, strict=True)))

    new_rows = rows_of(new)
    return [
        _CommonPoint(point, row, new_rows[point, footprint])
        for (point, footprint), row in rows_of(old).items()
        if (point, footprint) in new_rows
    ]


def _other_sizes_in_both_ranges(old: Series, new: Series, taken: set[Point]) -> list[_CommonPoint]:
    old_rows = best_measured(old, points_of(old, ["size"]))
    new_rows = best_measured(new, points_of(new, ["size"]))
    first, last = max(old.sizes[0], new.sizes[0]), min(old.sizes[-1], new.sizes[-1])
    return [
        _CommonPoint(point, old_rows.get(point, NOT_MEASURED), new_rows.get(point, NOT_MEASURED))
        for point in (old_rows.keys() | new_rows.keys()) - taken
        if first <= point[0] <= last
    ]
