"""Whether a combination of parameters lies among the measured ones."""

import itertools
import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from perfmodels.fitting import tuning
from perfmodels.fitting.numerics import Floats

_MOST_FOR_SPACING = 2000  # points whose neighbours are looked up
_WIDE_SPACING = 0.9  # the quantile of the distances between neighbours that counts as their spacing
_FADING = 0.5  # past the reach, in reaches, from where a distance counts in full
_ALWAYS_NEAR = 1.0  # in ln parameter; any law holds this far from a measurement, if the design shows its curvature
_ON_A_LINE = 0.1  # and otherwise this far from the line between two
_LONGEST_LINE = 3.0
_ROUNDING = 0.01  # of ln parameters that were rounded to whole numbers


class Neighbours:
    """The measured points, as rows of ln parameters."""

    def __init__(self, x: Floats) -> None:
        self._x = x

    @cached_property
    def _distinct(self) -> Floats:
        return np.unique(self._x, axis=0)

    @cached_property
    def _shows_curvature(self) -> bool:
        """Whether a quadratic can be fitted. Sweeps of one parameter show no interaction, and corners no bend."""
        x = self._distinct[:: len(self._distinct) // _MOST_FOR_SPACING + 1]
        columns = [column - column.mean() for column in x.T if np.ptp(column) > 0]
        if len(columns) < 2 or len(self._distinct) > _MOST_FOR_SPACING:
            return True
        may_bend = [column for column in columns if len(np.unique(column)) > 2 or np.ptp(column) > 2 * _ALWAYS_NEAR]
        products = [one * other for one, other in itertools.combinations(columns, 2)]
        design = np.column_stack([np.ones(len(x)), *columns, *products, *(column**2 for column in may_bend)])
        return bool(np.linalg.matrix_rank(design, tol=_ROUNDING) == design.shape[1])

    @cached_property
    def _tree(self) -> Any:
        """Of the measured points or, where those leave the curvature open, of the lines between neighbours."""
        from scipy.spatial import KDTree

        tree, points = KDTree(self._distinct), self._distinct
        if self._shows_curvature:
            return tree
        distances, neighbours = tree.query(points, k=min(3, len(points)))
        lines = [
            np.linspace(point, points[other], math.ceil(distance / _ON_A_LINE) + 1)
            for point, own_distances, others in zip(points, distances, neighbours, strict=True)
            for distance, other in zip(own_distances, others, strict=True)
            if distance < _LONGEST_LINE
        ]
        return KDTree(np.unique(np.concatenate(lines).round(9), axis=0))

    @cached_property
    def _reach(self) -> float:
        if not self._shows_curvature:
            return _ON_A_LINE
        points = self._tree.data
        some = points[:: len(points) // _MOST_FOR_SPACING + 1]
        distances, _ = self._tree.query(some, k=2)  # the nearest to each is itself
        return max(tuning.Surface.FAR * float(np.quantile(distances[:, 1], _WIDE_SPACING)), _ALWAYS_NEAR)

    def as_data(self, centre: Floats, columns: list[int]) -> dict[str, Any]:
        """With the `centre` added back, and only these columns."""
        return {"points": (self._tree.data + centre)[:, columns].tolist(), "reach": self._reach, "fading": _FADING}

    def are_far(self, x: Floats) -> NDArray[np.bool_]:
        """Whether each point is much further from the nearest measured one than those are from each other."""
        return np.asarray(self.unknown_distances(x) > 0)

    def unknown_distances(self, x: Floats) -> Floats:
        """The distance from each point to the nearest measured one, fading to 0 for points that are not far."""
        distances, _ = self._tree.query(x)
        share = np.clip((distances / self._reach - 1) / _FADING, 0, 1)
        return np.asarray(share * distances)
