"""A time that falls as a / size^b + c, which is Amdahl's law at b = 1."""

import functools
import math

import numpy as np

from perfmodels.fitting import tuning
from perfmodels.fitting.numerics import Floats, median
from perfmodels.fitting.scan import Scan, scan
from perfmodels.fitting.shapes.base import Shape, posterior


def fit_falling(x: Floats, y: Floats, weights: Floats, noise: float) -> Shape | None:
    """The shape, if the time falls and does not turn upwards."""
    tuned = tuning.Falling
    fall = median(y[:2]) - median(y[-2:])
    clear_part = tuned.CLEAR_SHARE * fall
    only_first_is_slow = y[1] - y[-1] < clear_part
    allowed_upturn = min(tuned.UPTURN_DEVIATIONS * noise + tuned.UPTURN_MARGIN, clear_part, tuned.UPTURN)
    if fall < tuned.LEAST_FALL or only_first_is_slow or y[-1] - y.min() > allowed_upturn:
        return None
    memory = max((x[-1] - x[0]) / tuned.MEMORY_PARTS, tuned.LEAST_MEMORY)
    fits = scan(x, y, weights * np.exp((x - x[-1]) / memory), tuned.EXPONENTS)
    spare = len(x) - 2
    probabilities = posterior(fits.squares, spare, np.log(np.where(fits.b == -1, tuned.PRIOR_ODDS, 1.0)))
    misfit = math.sqrt(probabilities @ fits.squares * len(x) / spare)
    if not misfit < clear_part:
        return None
    return Shape("falling", functools.partial(_curves, last_x=x[-1], last_y=y[-1], fits=fits), probabilities, misfit)


def _curves(x: Floats, last_x: float, last_y: float, fits: Scan) -> Floats:
    """Each fit's ln time. Unlike `Scan.at`, this holds however far the sizes lie from the data."""
    with np.errstate(divide="ignore"):  # c may be 0
        log_falling_part = np.log(fits.a)[:, None] + fits.b[:, None] * (x - last_x)
        curves: Floats = np.logaddexp(log_falling_part, np.log(fits.c)[:, None]) + last_y
    return curves
