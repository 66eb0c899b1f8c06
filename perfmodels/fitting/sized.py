"""The curve of ordinary sizes, with what each particular size adds to it."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from perfmodels.fitting.curve import Curve
from perfmodels.fitting.data import Floats
from perfmodels.fitting.kind_search import find_kinds
from perfmodels.fitting.kinds import Effects, Offsets, Padding
from perfmodels.fitting.points import MOST_POINTS, Points, binned, one_for_each_size

_WORTH_SAYING = math.log(1.2)
_FURTHEST = 1.15  # nobody pads or trims by more
_ABOUT_AS_GOOD = 0.1  # in ln time; among such sizes the nearest is advised


class BetterSize(NamedTuple):
    size: int
    factor: float
    """How many times as long the size that was asked about takes."""


class SizedCurve:
    def __init__(self, sizes: Floats, points: Points, with_kinds: bool) -> None:
        """`sizes` are those that the points were made from, in any order and with repeats."""
        distinct = np.unique(sizes)
        kinds = find_kinds(distinct, points) if with_kinds and len(distinct) == len(points.x) else None
        self.padding = kinds if isinstance(kinds, Padding) else None
        self.effects = kinds if isinstance(kinds, Effects) else None
        if self.padding:
            padded = self.padding.up(distinct)
            distinct, points = np.unique(padded), one_for_each_size(points._replace(x=np.log(padded)))
        elif self.effects:
            points = points._replace(y=points.y - self.effects.at(distinct).middle)
        self._distinct = distinct
        self.points = binned(points, MOST_POINTS)
        """As if every size were an ordinary one."""
        self.curve = Curve(self.points)

    @cached_property
    def own(self) -> dict[float, float]:
        """For each measured size, the ln time by which it lies off a smoothed curve."""
        smoothed = self.curve.smoothed
        if smoothed is None or len(self._distinct) != len(smoothed.own):
            return {}
        return dict(zip(self._distinct.tolist(), smoothed.own.tolist(), strict=True))

    @property
    def has_kinds(self) -> bool:
        return bool(self.padding or self.effects)

    def place(self, sizes: Floats) -> Floats:
        """The ln size at which the curve is read."""
        return np.log(self.padding.up(sizes) if self.padding else sizes)

    def offsets(self, sizes: Floats) -> Offsets | None:
        """None where all sizes lie on the curve."""
        if not (self.effects or self.own):
            return None
        flat = (self.padding.up(sizes) if self.padding else sizes).ravel()
        middle, doubt, untold = self.effects.at(flat) if self.effects else np.zeros((3, len(flat)))
        measured = np.isin(flat, self._distinct)
        if self.own:
            middle[measured] += np.interp(flat[measured], list(self.own), list(self.own.values()))
        doubt[measured] = 0
        return Offsets(*(values.reshape(sizes.shape) for values in (middle, doubt, untold)))

    def at(self, sizes: Floats) -> Floats:
        """ln time."""
        offsets = self.offsets(sizes)
        return self.curve.at(self.place(sizes)) + (offsets.middle if offsets else 0.0)

    def _doubt(self, sizes: Floats) -> Floats:
        offsets = self.offsets(sizes)
        return offsets.doubt if offsets else np.zeros(sizes.shape)

    def better_size(self, size: int) -> BetterSize | None:
        if self.padding:
            near = [int(self.padding.down(size))]
        elif self.effects:
            near = [other for effect in self.effects.effects for other in effect.kind.neighbours(size)]
            near += [size + 1, size + 2]  # where the size's own kind is the slow one
        else:
            return None
        others = np.unique([float(other) for other in near if size / _FURTHEST <= other <= size * _FURTHEST])
        asked = np.array([float(size)])
        gains = self.at(asked) - self.at(others)
        certain = gains - np.hypot(self._doubt(asked), self._doubt(others))
        if not len(others) or certain.max() < _WORTH_SAYING:
            return None
        good = np.flatnonzero(certain > certain.max() - _ABOUT_AS_GOOD)
        nearest = good[np.abs(others[good] - size).argmin()]
        return BetterSize(int(others[nearest]), math.exp(gains[nearest]))
