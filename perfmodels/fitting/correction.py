"""What a law misses, as a smooth function of the parameters: a Gaussian process on its residuals in ln time."""

from collections.abc import Iterator
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from perfmodels.fitting import tuning
from perfmodels.fitting.numerics import TINY, Floats

_ROWS_AT_ONCE = 4096  # bounds the memory of a large prediction
_ROWS_FOR_LENGTHS = 160  # on which the lengths are chosen, since each trial costs their number cubed


class _Choice(NamedTuple):
    """One set of hyperparameters, with the eigenvalues and eigenvectors of its covariance without the noise."""

    score: float
    """-2 ln of its marginal likelihood, with the overall variance at its best value."""
    noise: float
    values: Floats
    vectors: Floats


class Correction:
    """Fitted to the `residuals` at the rows of ln parameters `x`, which come in random order.

    It has a local part in all parameters together, a shorter one in each alone, as for a cache step, and a linear
    part, which is a product of powers. Variances are relative to the local parts'.
    """

    def __init__(self, x: Floats, residuals: Floats) -> None:
        self._x = x
        self._lengths = _best_lengths(x[:_ROWS_FOR_LENGTHS], residuals[:_ROWS_FOR_LENGTHS])
        choice = _with_best_noise(x, residuals, self._lengths)
        self._noise = choice.noise
        self._inverse = (choice.vectors / (choice.values + choice.noise)) @ choice.vectors.T
        self._weights = self._inverse @ residuals
        precisions = np.diag(self._inverse)
        self.held_out_misses: Floats = self._weights / precisions
        """Each residual less its prediction from all the others."""
        self.held_out_deviations: Floats = 1 / np.sqrt(precisions)
        """The `deviation` of each of those predictions."""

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

    def as_data(self, columns: list[int]) -> dict[str, Any]:
        """For these columns; the others must be constant. `whitening` is the triangular root of the inverse."""
        tuned, root = tuning.Surface, np.linalg.cholesky(self._inverse)
        return {
            "rows": (self._x / self._lengths)[:, columns].tolist(),
            "lengths": self._lengths[columns].tolist(),
            "weights": self._weights.tolist(),
            "whitening": [root[start:, start].tolist() for start in range(len(root))],
            "noise": float(self._noise),
            "alone_length": tuned.ALONE_LENGTH,
            "alone_share": tuned.ALONE_SHARE,
            "level_doubt": tuned.LEVEL_DEVIATION,
            "slope_doubt": tuned.SLOPE_DEVIATION,
        }

    def _in_blocks(self, x: Floats) -> Iterator[tuple[Floats, Floats]]:
        """For some rows at a time, their covariances with the measured points, and their own variances."""
        for start in range(0, max(len(x), 1), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            prior = 1 + (_trend_basis(x[rows], self._lengths) ** 2).sum(axis=1)
            yield _covariances(x[rows], self._x, self._lengths), prior


def _best_lengths(x: Floats, residuals: Floats) -> Floats:
    """For each parameter: first one length for all, and then each stretched or shrunk where that clearly helps."""
    tuned = tuning.Surface

    def scored(lengths: Floats, penalty: float) -> tuple[float, Floats]:
        return _with_best_noise(x, residuals, lengths).score + penalty, lengths

    score, best = min((scored(np.full(x.shape[1], length), 0) for length in tuned.LENGTHS), key=itemgetter(0))
    penalty = 0.0
    for is_this_axis in np.eye(x.shape[1], dtype=bool)[np.ptp(x, axis=0) > 0]:
        raised = penalty + tuned.STRETCH_PENALTY
        trials = [scored(np.where(is_this_axis, best * factor, best), raised) for factor in tuned.STRETCHES]
        trial_score, lengths = min(trials, key=itemgetter(0))
        if trial_score < score:
            score, best, penalty = trial_score, lengths, raised
    return best


def _with_best_noise(x: Floats, residuals: Floats, lengths: Floats) -> _Choice:
    values, vectors = np.linalg.eigh(_covariances(x, x, lengths))
    values, squares = np.maximum(values, 0), (vectors.T @ residuals) ** 2
    variances = values + np.array(tuning.Surface.NOISE_RATIOS)[:, None]
    scores = len(residuals) * np.log((squares / variances).sum(axis=1) + TINY) + np.log(variances).sum(axis=1)
    return _Choice(float(scores.min()), tuning.Surface.NOISE_RATIOS[scores.argmin()], values, vectors)


def _covariances(x: Floats, measured: Floats, lengths: Floats) -> Floats:
    tuned = tuning.Surface
    squared, alone = np.zeros((2, len(x), len(measured)))
    varying = np.flatnonzero(np.ptp(measured, axis=0) > 0)
    for column in varying:
        distances = np.abs(x[:, column, None] - measured[:, column]) / lengths[column]
        squared += distances**2
        alone += _matern(distances / tuned.ALONE_LENGTH) / len(varying)
    local = (1 - tuned.ALONE_SHARE) * _matern(np.sqrt(squared)) + tuned.ALONE_SHARE * alone
    return np.asarray(local + _trend_basis(x, lengths) @ _trend_basis(measured, lengths).T)


def _matern(distances: Floats) -> Floats:
    """Of order 3/2."""
    scaled = np.sqrt(3) * distances
    return np.asarray((1 + scaled) * np.exp(-scaled))


def _trend_basis(x: Floats, lengths: Floats) -> Floats:
    tuned = tuning.Surface
    return np.column_stack([np.full(len(x), tuned.LEVEL_DEVIATION), tuned.SLOPE_DEVIATION * x / lengths])
