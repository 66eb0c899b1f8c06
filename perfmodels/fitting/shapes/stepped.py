"""An amount that follows a plain law in steps, as memory does when tables double and allocators round."""

import functools
import math

import numpy as np

from perfmodels.fitting import tuning
from perfmodels.fitting.numerics import TINY, Floats, probabilities_from
from perfmodels.fitting.shapes.base import Shape

Law = tuple[tuple[float, int], ...]
"""The terms beside the constant: each one's power of the size, and that of its logarithm."""

_LAWS: dict[Law, float] = {
    **{((float(power), 0),): tuning.Stepped.ODD_POWER for power in np.arange(0.1, 4.01, 0.05)},
    **tuning.Stepped.PLAIN_LAWS,
}


def fit_stepped(x: Floats, y: Floats, resolution: float) -> Shape:
    """The laws of ln amount `y` against ln size `x`. A reading may be off by `resolution`, in the amounts' unit."""
    from scipy.optimize import nnls

    tuned = tuning.Stepped
    # Each point stands for the stretch around it, so that many close sizes on one step count as one.
    stretches = np.minimum(np.gradient(x) / tuned.ONE_STEP, 1)
    sharpness = 1 / (1 + (resolution / tuned.USUAL_STEP * np.exp(-y)) ** 2)
    weights = stretches * sharpness / sharpness.max() * np.exp((x - x[-1]) / tuned.MEMORY)
    evidence = max(weights.sum() ** 2 / (weights @ weights) - 1, 1)
    weights /= weights.sum()

    coefficients, squares = [], []
    for law in _LAWS:
        design = np.exp(_log_terms(law, x, x[-1]) - (y - y[-1]))
        found = nnls((design * np.sqrt(weights)).T, np.sqrt(weights))[0]
        residuals = -np.log(found @ design + TINY)
        coefficients.append(found * math.exp(weights @ residuals))
        squares.append(weights @ (residuals - weights @ residuals) ** 2)
    log_likelihoods = -evidence / 2 * np.log(np.array(squares) + tuned.MISFIT_FLOOR**2)
    probabilities = probabilities_from(np.log(list(_LAWS.values())) + log_likelihoods)
    misfit = math.sqrt(squares[probabilities.argmax()] * (1 + 1 / evidence))
    curves = functools.partial(_curves, last_x=x[-1], last_y=y[-1], coefficients=coefficients)
    return Shape("stepped", curves, probabilities, misfit)


def _log_terms(law: Law, x: Floats, last_x: float) -> Floats:
    """ln of the constant and of each term, which are all 1 at the last size."""
    log_log = np.log(np.maximum(x, 1) / max(last_x, 1))
    return np.array([np.zeros(len(x)), *(power * (x - last_x) + logs * log_log for power, logs in law)])


def _curves(x: Floats, last_x: float, last_y: float, coefficients: list[Floats]) -> Floats:
    with np.errstate(divide="ignore"):  # a coefficient may be 0
        logs = [np.log(own)[:, None] + _log_terms(law, x, last_x) for law, own in zip(_LAWS, coefficients, strict=True)]
    return np.array([np.logaddexp.reduce(terms) + last_y for terms in logs])
