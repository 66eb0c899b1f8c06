"""Telling a curve's trend from what belongs to single sizes, with a Gaussian process.

ln time is a · size^b + c, plus a random walk along ln size for cache steps and other bends, plus a scatter that each
size has by itself, plus the error of measuring. The strengths of the walk and of the scatter are averaged over a grid,
by how well each explains the points.
"""

from typing import NamedTuple

import numpy as np

from perfmodels.fitting.beyond import normalised
from perfmodels.fitting.data import Floats, median
from perfmodels.fitting.exponents import EXPONENTS
from perfmodels.fitting.points import Points
from perfmodels.fitting.scan import scan

# The walk's deviation over one unit of ln size, and the scatter's: from an exact formula to a curve of cliffs.
_WALKS, _SCATTERS = (grid.ravel() for grid in np.meshgrid([0.01, 0.04, 0.12, 0.35], [0.003, 0.02, 0.05, 0.12, 0.4]))


class Smoothed(NamedTuple):
    y: Floats
    """The trend at each point."""
    own: Floats
    """What is left there, less the share that is likely an error of measuring."""
    scatter: float
    """How far a size that was not measured lies from the trend."""


class Trend:
    """Arrays have a first axis for the grid of strengths."""

    def __init__(self, points: Points) -> None:
        x, y = points.x, points.y
        fits = scan(x, y, np.ones(len(x)), EXPONENTS)
        best = int(fits.squares.argmin())
        self.y = y
        self.residuals = fits.residuals[best]
        growing = fits.a[best] * np.exp(fits.b[best] * (x - x[-1]))
        self.share: Floats = growing / (growing + fits.c[best])
        """How much of the time at each point is not the fixed cost."""
        self._errors = _error_variances(points.error)
        # The formula's own coefficients stay free.
        free = np.stack([np.ones(len(x)), self.share, 0.3 * self.share * (x - x[-1])])
        walk = np.minimum.outer(x - x[0], x - x[0])
        noise = (_SCATTERS[:, None] ** 2 + self._errors)[:, None, :] * np.eye(len(x))
        covariance = free.T @ free + _WALKS[:, None, None] ** 2 * walk + noise
        self.inverse = np.linalg.inv(covariance)
        self.pull: Floats = self.inverse @ self.residuals
        self.log_likelihoods: Floats = -(self.pull @ self.residuals + np.linalg.slogdet(covariance)[1]) / 2

    @property
    def evidence(self) -> float:
        return float(np.logaddexp.reduce(self.log_likelihoods))

    def smoothed(self) -> Smoothed:
        odds = normalised(self.log_likelihoods)
        own = odds @ (_SCATTERS[:, None] ** 2 * self.pull)
        return Smoothed(self.y - own - self._errors * (odds @ self.pull), own, float(np.sqrt(odds @ _SCATTERS**2)))


def _error_variances(errors: Floats) -> Floats:
    """An error that was judged from a few rounds is itself uncertain, so each is pooled with the typical one."""
    known = errors[~np.isnan(errors)]
    typical = median(known) if len(known) else 0.0
    variances: Floats = (np.where(np.isnan(errors), 2 * typical, errors) ** 2 + typical**2) / 2
    return variances
