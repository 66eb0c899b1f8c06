"""The curve of ordinary sizes, with what each particular size adds to it: its kind's effect, and its own scatter."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from perfmodels.fitting import tuning
from perfmodels.fitting.assumptions import NOISY, Assumptions
from perfmodels.fitting.curve import Curve
from perfmodels.fitting.extrapolation import SteepPart
from perfmodels.fitting.kind_search import find_kinds
from perfmodels.fitting.kinds import Effects, Offsets, Padding
from perfmodels.fitting.numerics import Floats, unique
from perfmodels.fitting.points import Points, binned, one_for_each_size


class BetterSize(NamedTuple):
    """A size that is close to the one asked about, and quicker."""

    size: int
    factor: float
    """How many times as long the size that was asked about takes."""


class SizedCurve:
    """ln time against the size itself, since its logarithm no longer shows its kind.

    Attributes:
        padding: How the kernel pads its sizes, if it does.
        effects: What other kinds of size add, if any matters. There is never both this and a padding.
        points: The points as if every size were an ordinary one.
        curve: The curve through those.
    """

    def __init__(
        self,
        sizes: Floats,
        points: Points,
        *,
        seek_kinds: bool,
        assume: Assumptions = NOISY,
        steep_part: SteepPart | None = None,
    ) -> None:
        """`sizes` are those that the points were made from, in any order and with repeats."""
        distinct, _ = np.unique(sizes, return_counts=True)  # without counts it loads numpy.ma, which slows start-up
        kinds = find_kinds(distinct, points) if seek_kinds and len(distinct) == len(points.x) else None
        self.padding = kinds if isinstance(kinds, Padding) else None
        self.effects = kinds if isinstance(kinds, Effects) else None
        if self.padding:
            padded = self.padding.up(distinct)
            distinct = np.unique(padded)
            points = one_for_each_size(points._replace(x=np.log(padded)))
        elif self.effects:
            points = points._replace(y=points.y - self.effects.at(distinct).mean)
        self._measured_sizes = distinct
        self.points = binned(points, tuning.MOST_POINTS)
        self.curve = Curve(self.points, assume, steep_part)

    @cached_property
    def scatter_by_size(self) -> dict[float, float]:
        """For each measured size, the ln time by which it lies off a smoothed curve. Other curves have none."""
        smoothed = self.curve.smoothed
        if smoothed is None or len(self._measured_sizes) != len(smoothed.offsets):
            return {}
        return dict(zip(self._measured_sizes.tolist(), smoothed.offsets.tolist(), strict=True))

    @property
    def has_kinds(self) -> bool:
        return bool(self.padding or self.effects)

    def _padded(self, sizes: Floats) -> Floats:
        return self.padding.up(sizes) if self.padding else sizes

    def x_of(self, sizes: Floats) -> Floats:
        """The ln size at which the curve is read for each size."""
        return np.log(self._padded(sizes))

    def offsets(self, sizes: Floats) -> Offsets | None:
        """How far each size lies from the curve, or None if all sizes lie on it."""
        scatter = self.scatter_by_size
        if not (self.effects or scatter):
            return None
        flat = self._padded(sizes).ravel()
        offsets = self.effects.at(flat) if self.effects else Offsets(*np.zeros((3, len(flat))))
        # As np.isin, which would load numpy.ma.
        was_measured = self._measured_sizes.searchsorted(flat) < self._measured_sizes.searchsorted(flat, "right")
        if scatter:
            offsets.mean[was_measured] += np.interp(flat[was_measured], list(scatter), list(scatter.values()))
        offsets.deviation[was_measured] = 0
        return Offsets(*(values.reshape(sizes.shape) for values in offsets))

    def at(self, sizes: Floats) -> Floats:
        """ln time at each size."""
        on_curve, offsets = self.curve.at(self.x_of(sizes)), self.offsets(sizes)
        return on_curve + offsets.mean if offsets else on_curve

    def as_data(self) -> dict[str, Any]:
        """What particular sizes add to the curve."""
        measured = self._measured_sizes.tolist() if self.effects or self.scatter_by_size else []
        kinds = [
            {
                **one.kind.as_data(),
                "probability": float(one.probability),
                "effect": one.effect.tolist(),
                "error": one.error.tolist(),
            }
            for one in (self.effects.explanations if self.effects else [])
        ]
        return {
            "padding": int(self.padding.tile or 0) if self.padding else None,
            "measured": measured,
            "scatter": [self.scatter_by_size.get(size, 0.0) for size in measured],
            "kind_x": self.effects.x.tolist() if self.effects else [],
            "kinds": kinds,
        }

    def better_size(self, size: int) -> BetterSize | None:
        """The nearest of the sizes close by that are clearly quicker through their kind."""
        asked, others = np.array([float(size)]), self._alternatives(size)
        if not len(others):
            return None
        gains = self.at(asked) - self.at(others)
        sure_gains = gains - np.hypot(self._deviation(asked), self._deviation(others))
        if sure_gains.max() < tuning.Advice.LEAST_GAIN:
            return None
        good = np.flatnonzero(sure_gains > sure_gains.max() - tuning.Advice.ABOUT_AS_GOOD)
        nearest = good[np.abs(others[good] - size).argmin()]
        return BetterSize(int(others[nearest]), math.exp(gains[nearest]))

    def _alternatives(self, size: int) -> Floats:
        """The sizes of another kind that this one could be padded or trimmed to."""
        others = []
        if self.padding:
            others.append(int(self.padding.down(size)))
        elif self.effects:
            for explanation in self.effects.explanations:
                others += explanation.kind.next_sizes(size)
            others += [size + 1, size + 2]  # in case the size's own kind is the slow one
        furthest = tuning.Advice.FURTHEST
        return unique([float(other) for other in others if size / furthest <= other <= size * furthest])

    def _deviation(self, sizes: Floats) -> Floats:
        offsets = self.offsets(sizes)
        return offsets.deviation if offsets else np.zeros(sizes.shape)
