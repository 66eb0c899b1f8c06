"""What a law misses, as a smooth function of the parameters: a Gaussian process on its residuals in ln time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from perfmodels.fitting import tuning
from perfmodels.fitting.numerics import TINY, Floats

_ROWS_AT_ONCE = 4096  # bounds the memory of a large prediction


class _Choice(NamedTuple):
    """One set of hyperparameters, with the eigenvalues and eigenvectors of its covariance without the noise."""

    score: float
    length: float
    noise: float
    values: Floats
    vectors: Floats


class Correction:
    """Fitted to the `residuals` at the rows of ln parameters `x`.

    Beside a local part it has a linear one, which is a product of powers. Variances are relative to the local part's.
    """

    def __init__(self, x: Floats, residuals: Floats) -> None:
        self._x = x
        choice = min(self._choices(residuals), key=lambda choice: choice.score)
        self._length, self._noise = choice.length, choice.noise
        self._inverse = (choice.vectors / (choice.values + choice.noise)) @ choice.vectors.T
        self._weights = self._inverse @ residuals
        precisions = np.diag(self._inverse)
        self.held_out_misses: Floats = self._weights / precisions
        """Each residual less its prediction from all the others."""
        self.held_out_deviations: Floats = 1 / np.sqrt(precisions)
        """The `deviation` of each of those predictions."""

    def _choices(self, residuals: Floats) -> list[_Choice]:
        """Each scored by -2 ln of its marginal likelihood, with the overall variance at its best value."""
        choices = []
        for length in tuning.Surface.LENGTHS:
            values, vectors = np.linalg.eigh(self._covariances(self._x, length))
            values, squares = np.maximum(values, 0), (vectors.T @ residuals) ** 2
            for noise in tuning.Surface.NOISE_RATIOS:
                variances = values + noise
                score = len(residuals) * np.log((squares / variances).sum() + TINY) + np.log(variances).sum()
                choices.append(_Choice(float(score), length, noise, values, vectors))
        return choices

    def _covariances(self, x: Floats, length: float) -> Floats:
        """Between these points and the measured ones. The local part is Matérn's of order 3/2."""
        squared = np.zeros((len(x), len(self._x)))
        for column in range(x.shape[1]):
            squared += (x[:, column, None] - self._x[:, column]) ** 2
        scaled = np.sqrt(3 * squared) / length
        covariances: Floats = (1 + scaled) * np.exp(-scaled)
        return covariances + _trend_basis(x, length) @ _trend_basis(self._x, length).T

    def mean(self, x: Floats) -> Floats:
        return np.concatenate([covariances @ self._weights for covariances, _ in self._in_blocks(x)])

    def deviation(self, x: Floats) -> Floats:
        """Of a new measurement, up to a factor that `held_out_misses` can tell."""
        variances = []
        for covariances, prior in self._in_blocks(x):
            explained = ((covariances @ self._inverse) * covariances).sum(axis=1)
            variances.append(np.maximum(prior - explained, 0) + self._noise)
        deviations: Floats = np.sqrt(np.concatenate(variances))
        return deviations

    def _in_blocks(self, x: Floats) -> Iterator[tuple[Floats, Floats]]:
        """For some rows at a time, their covariances with the measured points, and their own variances."""
        for start in range(0, max(len(x), 1), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            prior = 1 + (_trend_basis(x[rows], self._length) ** 2).sum(axis=1)
            yield self._covariances(x[rows], self._length), prior


def _trend_basis(x: Floats, length: float) -> Floats:
    tuned = tuning.Surface
    return np.column_stack([np.full(len(x), tuned.LEVEL_DOUBT), tuned.SLOPE_DOUBT * x / length])
