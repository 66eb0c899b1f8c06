"""Telling a curve's trend from what belongs to single sizes, with a Gaussian process.

ln time is a · size^b + c, plus a random walk along ln size for cache steps and other bends, plus a scatter that each
size has by itself, plus the error of measuring. The strengths of the walk and of the scatter are averaged over a grid,
by how well each explains the points.
"""

from typing import NamedTuple

import numpy as np

from perfmodels.fitting import tuning
from perfmodels.fitting.numerics import Floats, median, probabilities_from
from perfmodels.fitting.points import Points
from perfmodels.fitting.scan import scan

# Every pair of strengths.
_WALKS, _SCATTERS = (grid.ravel() for grid in np.meshgrid(tuning.Smoothing.WALKS, tuning.Smoothing.SCATTERS))


class Smoothed(NamedTuple):
    """The points, split into the trend and the scatter of single sizes."""

    y: Floats
    """The trend at each point."""
    offsets: Floats
    """How far each size lies off the trend, less the share that is likely an error of measuring."""
    scatter: float
    """How far a size that was not measured lies from the trend."""
    errors: Floats
    """What is left of each point's error of measuring, now that its neighbours have had their say."""


class Smoother:
    """The Gaussian process of some points.

    Attributes:
        growing_share: How much of the time at each point is not the fixed cost.
        precisions: The inverse of the points' covariance, for each pair of strengths.
        scaled_residuals: Each of those times the residuals of the formula.
        log_likelihoods: How well each pair of strengths explains the points.
    """

    def __init__(self, points: Points) -> None:
        x = points.x
        self._y = points.y
        self._error_variances = _error_variances(points.error)
        fits = scan(x, points.y, np.ones(len(x)), tuning.EXPONENTS)
        best = int(fits.squares.argmin())
        residuals = fits.residuals[best]
        growing = fits.a[best] * np.exp(fits.b[best] * (x - x[-1]))
        self.growing_share: Floats = growing / (growing + fits.c[best])
        covariances = self._covariances(x)
        self.precisions = np.linalg.inv(covariances)
        self.scaled_residuals: Floats = self.precisions @ residuals
        log_determinants = np.linalg.slogdet(covariances).logabsdet
        self.log_likelihoods: Floats = -(self.scaled_residuals @ residuals + log_determinants) / 2

    def _covariances(self, x: Floats) -> Floats:
        # The formula's level, its a and its b stay free. These rows are how ln time changes with each.
        by_exponent = tuning.Smoothing.EXPONENT_DEVIATION * self.growing_share * (x - x[-1])
        free = np.stack([np.ones(len(x)), self.growing_share, by_exponent])
        walk = np.minimum.outer(x - x[0], x - x[0])
        independent = (_SCATTERS[:, None] ** 2 + self._error_variances)[:, None, :] * np.eye(len(x))
        covariances: Floats = free.T @ free + _WALKS[:, None, None] ** 2 * walk + independent
        return covariances

    @property
    def log_evidence(self) -> float:
        """ln of how likely the points are, over all strengths and up to a constant."""
        return float(np.logaddexp.reduce(self.log_likelihoods))

    def smoothed(self) -> Smoothed:
        """The posterior means of the trend and of each size's scatter."""
        probabilities = probabilities_from(self.log_likelihoods)
        offsets = probabilities @ (_SCATTERS[:, None] ** 2 * self.scaled_residuals)
        measuring_errors = self._error_variances * (probabilities @ self.scaled_residuals)
        scatter = float(np.sqrt(probabilities @ _SCATTERS**2))
        explained = self._error_variances * (probabilities @ np.diagonal(self.precisions, axis1=1, axis2=2))
        errors = np.sqrt(self._error_variances * np.maximum(1 - explained, 0))
        return Smoothed(self._y - offsets - measuring_errors, offsets, scatter, errors)


def _error_variances(errors: Floats) -> Floats:
    """An error that was judged from a few rounds is itself uncertain, so each is pooled with the typical one."""
    known = errors[~np.isnan(errors)]
    typical = median(known) if len(known) else 0.0
    filled = np.where(np.isnan(errors), tuning.Smoothing.UNKNOWN_ERROR * typical, errors)
    variances: Floats = (filled**2 + typical**2) / 2
    return variances
