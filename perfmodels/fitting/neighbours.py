"""Whether a combination of parameters lies among the measured ones."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from perfmodels.fitting import tuning
from perfmodels.fitting.numerics import Floats

_MOST_FOR_SPACING = 2000  # points whose neighbours are looked up
_WIDE_SPACING = 0.9  # the quantile of the distances between neighbours that counts as their spacing
_FADING = 0.5  # past the reach, in reaches, from where a distance counts in full
_ALWAYS_NEAR = 1.0  # in ln parameter; any law holds this far from a measurement


class Neighbours:
    """The measured points, as rows of ln parameters."""

    def __init__(self, x: Floats) -> None:
        self._x = x

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree

        return KDTree(np.unique(self._x, axis=0))

    @cached_property
    def _reach(self) -> float:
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
