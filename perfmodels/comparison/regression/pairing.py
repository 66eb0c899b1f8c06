"""Two series brought to the same points, with the error of any weighted sum of their differences."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from perfmodels.common.text import listed
from perfmodels.common.units import format_size
from perfmodels.comparison.curves import Indices, best_measured, is_formula, points_of
from perfmodels.comparison.regression.evidence import Evidence, Rounds, Variance
from perfmodels.errors import InvalidFitError
from perfmodels.fitting import DEVIATIONS, LEVEL
from perfmodels.fitting.points import kinks
from perfmodels.model.entries import Floats
from perfmodels.model.history import Series

_FEWEST_FOR_SCATTER = 4
_SURE = 3  # standard errors


@dataclass
class Side:
    """A series at the common points. Where it was not measured, its model fills in between two entries."""

    evidence: Evidence
    count: int
    logs: Floats
    below: Indices
    above: Indices
    along: Floats
    modelled: Floats
    """The variance that filling in adds; 0 where it was measured."""
    tail: Floats
    tail_variance: Floats
    """Of ln(mean / median); NaN without raw samples."""

    @classmethod
    def at(cls, series: Series, rows: Indices, sizes: Floats) -> "Side":
        """`rows` are its entries, and -1 where it has none."""
        filled, none = rows < 0, np.zeros(len(rows))
        logs = np.log(series.times)[rows]
        entries = series.entries
        means, deviations, counts = (entries.column(name)[rows] for name in ("mean", "stddev", "samples"))
        sampled = np.array([raw is not None for raw in entries.packed or [None] * len(entries)])[rows]
        means = np.where(sampled & ~filled & (deviations >= 0) & (means > 0) & (counts > 1), means, np.nan)
        tail = np.log(means) - logs, (deviations / means) ** 2 / counts
        side = cls(Evidence(entries), len(entries), logs, rows.copy(), rows.copy(), none, none.copy(), *tail)
        if filled.any():
            model, x = series.fit_curve(), np.log(series.sizes)
            above = np.searchsorted(series.sizes, sizes[filled]).clip(1, len(x) - 1)
            low, high = np.log(model.confidence(sizes[filled], LEVEL))
            side.logs[filled] = np.log(model.predict(sizes[filled]))
            side.below[filled], side.above[filled] = above - 1, above
            side.along[filled] = (np.log(sizes[filled]) - x[above - 1]) / np.maximum(x[above] - x[above - 1], 1e-12)
            side.modelled[filled] = ((high - low) / 2 / DEVIATIONS) ** 2
        return side

    def each(self) -> Variance:
        every = self.evidence.each(np.arange(self.count))
        below, above = (Variance(every.parts[:, rows], every.dofs[:, rows]) for rows in (self.below, self.above))
        between = Variance(below.parts + self.along * (above.parts - below.parts), np.minimum(below.dofs, above.dofs))
        return between.plus(Variance.plain(self.modelled))._replace(dofs=between.dofs)

    def of_sum(self, weights: Floats) -> Variance:
        spread = np.bincount(self.below, weights * (1 - self.along), self.count)
        spread = spread + np.bincount(self.above, weights * self.along, self.count)
        sampled = self.evidence.of_sum(spread.astype(float))
        return sampled.plus(Variance.plain(weights**2 @ self.modelled))


class Pairing:
    """The points of two `comparable` series, from the smallest to the largest. Raises InvalidFitError with none.

    With `paired`, the two were measured at the same points in the same rounds, so that drift cancels. Otherwise
    `drift` is the variance that it adds to the change of all points alike.
    """

    def __init__(self, old: Series, new: Series, paired: bool = False, drift: float = 0.0) -> None:
        self.drift = drift
        self.axes = list(new.axes)
        if set(old.axes) != set(self.axes):
            raise InvalidFitError(f"It had the parameters {listed(old.axes)}, and now has {listed(self.axes)}.")
        points, old_rows, new_rows = _common_points(old, new, self.axes)
        self.points = points
        self.filled: NDArray[np.bool_] = (old_rows < 0) | (new_rows < 0)
        sizes = points[:, 0] if self.axes else np.empty(0)
        self.old, self.new = Side.at(old, old_rows, sizes), Side.at(new, new_rows, sizes)
        self.paired = paired
        if paired:
            differences = Rounds.of(new.entries).minus(Rounds.of(old.entries))
            self.new.evidence = Evidence(new.entries, differences)
            self.new.logs = self.old.logs + differences.medians(len(new.entries))[new_rows]
        self.changes: Floats = self.new.logs - self.old.logs
        self._scatter: Variance | None = None
        self.by_scatter = False
        if np.isnan(self.each().parts).any() and not (paired or is_formula(old) or is_formula(new)):
            self._scatter = self._judge_by_scatter()
            self.by_scatter = self._scatter is not None

    def _judge_by_scatter(self) -> Variance | None:
        """With no spread in the source, the noise shows only in how the change jumps from one point to the next."""
        if (count := len(self.changes)) < _FEWEST_FOR_SCATTER:
            return None
        jumps = np.abs(kinks(np.arange(count, dtype=float), self.changes))
        # A real step makes two large kinks, which are not noise.
        jumps = np.minimum(jumps, 4 * np.median(jumps)) if count > 6 else jumps
        return Variance.plain(float((jumps**2).mean() / 1.5), max((count - 2) / 2, 1))

    def by_the_mean(self, rows: Indices) -> tuple[float, float]:
        """The least by which the means, over these points, have moved further than the medians; and their own change.

        Both are in ln time. Slow calls that are rare show in a mean alone.
        """
        rows = rows[np.isfinite((self.new.tail - self.old.tail)[rows])]
        if not len(rows):
            return 0.0, 0.0
        error = math.sqrt((self.new.tail_variance + self.old.tail_variance)[rows].sum()) / len(rows)
        further = float((self.new.tail - self.old.tail)[rows].mean())
        return further - _SURE * error, further + float(self.changes[rows].mean())

    def each(self) -> Variance:
        if self._scatter:
            variances = self._scatter.parts[0] + self.old.modelled + self.new.modelled
            return Variance.plain(variances, self._scatter.dofs[0])
        return self.new.each() if self.paired else self.old.each().plus(self.new.each()).widened(self.drift)

    def of_sum(self, weights: Floats, old_weights: Floats | None = None) -> Variance:
        """Of `weights` · ln new − `old_weights` · ln old."""
        old_weights = weights if old_weights is None else old_weights
        if self._scatter:
            variances = self.each().parts[0]
            return Variance.plain((weights**2 + old_weights**2) @ variances / 2, self._scatter.dofs[0])
        if self.paired and old_weights is weights:
            return self.new.of_sum(weights)
        sampled = self.new.of_sum(weights).plus(self.old.of_sum(old_weights - weights if self.paired else old_weights))
        return sampled.widened(self.drift * float(weights.sum()) ** 2)


def _common_points(old: Series, new: Series, axes: list[str]) -> tuple[Floats, Indices, Indices]:
    shapes = all("footprint" in series.entries.extra for series in (old, new))
    rows = []
    for series in (old, new):
        marks = series.entries.extra["footprint"] if shapes else [None] * len(series.entries)
        rows.append(best_measured(series, list(zip(points_of(series, axes), marks, strict=True))))
    found = [(key[0], row, rows[1][key]) for key, row in rows[0].items() if key in rows[1]]  # type: ignore[index]
    if axes == ["size"]:
        done = {point for point, _, _ in found}
        for index, (series, other) in enumerate([(old, new), (new, old)]):
            theirs = best_measured(other, points_of(other, axes))
            for point, row in best_measured(series, points_of(series, axes)).items():
                if point not in done and other.sizes[0] <= series.sizes[row] <= other.sizes[-1]:
                    pair = row, theirs.get(point, -1)
                    found.append((point, *(pair[::-1] if index else pair)))
                    done.add(point)
    if not found:
        if axes != ["size"]:
            raise InvalidFitError("No point was measured on both sides. Calibrate both with the same --param values.")
        then, now = (f"{format_size(s.sizes[0])} to {format_size(s.sizes[-1])}" for s in (old, new))
        raise InvalidFitError(f"The sizes do not overlap: {then} then, {now} now. Calibrate with the same --sizes.")
    found.sort(key=lambda item: item[0] if axes == ["size"] else (old.times[item[1]],))
    points, old_rows, new_rows = zip(*found, strict=True)
    return np.array(points, dtype=float).reshape(len(found), len(axes)), np.array(old_rows), np.array(new_rows)
