"""An amount that follows a plain law in steps, as memory does when tables double and allocators round."""

import functools
import math

import numpy as np

from perfmodels.fitting import tuning
from perfmodels.fitting.numerics import TINY, Floats, non_negative_fits, probabilities_from
from perfmodels.fitting.shapes.base import Shape

Law = tuple[tuple[float, int], ...]
"""The terms beside the constant: each one's power of the size, and that of its logarithm."""

_LAWS: dict[Law, float] = {
    **{((float(power), 0),): tuning.Stepped.ODD_POWER for power in np.arange(0.1, 4.01, 0.05)},
    **tuning.Stepped.PLAIN_LAWS,
}
_MOST_TERMS = max(map(len, _LAWS))
# The same by law and term, with the constant first, and NaN for the terms that a law lacks.
_POWERS = np.array([[(0, 0), *law, *[(np.nan, np.nan)] * (_MOST_TERMS - len(law))] for law in _LAWS])


def fit_stepped(x: Floats, y: Floats, resolution: float) -> Shape:
    """The laws of ln amount `y` against ln size `x`. A reading may be off by `resolution`, in the amounts' unit."""
    tuned = tuning.Stepped
    whole = _fit(x, y, resolution, tuned.MEMORY, least_evidence=1)
    if whole.misfit < tuned.CLEAN_MISFIT:
        return whole
    # An allocator's pools bend the curve for as long as they fill, so only the last points show the law.
    return _fit(x, y, resolution, tuned.SHORT_MEMORY, tuned.SHORT_EVIDENCE)


def _fit(x: Floats, y: Floats, resolution: float, memory: float, least_evidence: float) -> Shape:
    tuned = tuning.Stepped
    # Each point stands for the stretch around it, so that many close sizes on one step count as one.
    stretches = np.minimum(np.gradient(x) / tuned.ONE_STEP, 1)
    sharpness = 1 / (1 + (resolution / tuned.USUAL_STEP * np.exp(-y)) ** 2)
    weights = stretches * sharpness / sharpness.max() * np.exp((x - x[-1]) / memory)
    evidence = max(weights.sum() ** 2 / (weights @ weights) - 1, least_evidence)
    weights /= weights.sum()

    designs = np.exp(_log_terms(x, x[-1]) - (y - y[-1])[:, None])
    found = non_negative_fits(designs * np.sqrt(weights)[:, None], np.sqrt(weights))
    residuals = -np.log((designs * found[:, None, :]).sum(axis=-1) + TINY)
    offsets = (residuals @ weights)[:, None]
    coefficients = found * np.exp(offsets)
    squares = (residuals - offsets) ** 2 @ weights
    log_likelihoods = -evidence / 2 * np.log(squares + tuned.MISFIT_FLOOR**2)
    # A steep law fits any few points behind a large constant. That it should only just have come out is unlikely.
    terms = designs * coefficients[:, None, :]
    growing_shares = 1 - (terms[:, :, 0] / (terms.sum(axis=-1) + TINY)) @ weights
    steepness = np.nanmax(_POWERS[:, :, 0], axis=1)
    unlikely = tuned.HIDDEN_LAW * steepness * np.log(np.clip(growing_shares, tuned.LEAST_SHARE, 1))
    probabilities = probabilities_from(np.log(list(_LAWS.values())) + log_likelihoods + unlikely)
    misfit = math.sqrt(squares[probabilities.argmax()] * (1 + 1 / evidence))
    curves = functools.partial(_curves, last_x=x[-1], last_y=y[-1], coefficients=coefficients)
    return Shape("stepped", curves, probabilities, misfit)


def _log_terms(x: Floats, last_x: float) -> Floats:
    """ln of each term by law, size and term. All are 1 at the last size, and one that a law lacks is 0 everywhere."""
    log_log = np.log(np.maximum(x, 1) / max(last_x, 1))
    logs = np.column_stack([x - last_x, log_log]) @ _POWERS.mT
    return np.where(np.isnan(logs), -np.inf, logs)


def _curves(x: Floats, last_x: float, last_y: float, coefficients: Floats) -> Floats:
    with np.errstate(divide="ignore"):  # a coefficient may be 0
        logs = np.log(coefficients)[:, None, :] + _log_terms(x, last_x)
    curves: Floats = np.logaddexp.reduce(logs, axis=-1) + last_y
    return curves
