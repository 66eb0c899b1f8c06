"""The curve past the largest size: a · size^b + c on the last few points, averaged over b."""

import functools
import math
from typing import NamedTuple

import numpy as np

from perfmodels.fitting import tuning
from perfmodels.fitting.exponents import log_prior
from perfmodels.fitting.numerics import Floats, probabilities_from
from perfmodels.fitting.points import Points
from perfmodels.fitting.scan import Scan, scan


class Extrapolation(NamedTuple):
    """One fit for each exponent, and how likely each is."""

    fits: Scan
    probabilities: Floats
    levels: Floats
    """For each fit, the ln time to add so that it joins the last measurements."""

    def curves(self, offsets: Floats) -> Floats:
        """Each exponent's ln time at these distances in ln size past the last point."""
        curves: Floats = self.fits.at(offsets) + self.levels[:, None]
        return curves

    def at(self, offsets: Floats) -> Floats:
        """The mean of `curves`, by their probabilities."""
        values: Floats = self.probabilities @ self.curves(offsets)
        return values

    def misfit(self) -> float:
        """The root mean square residual at the last points."""
        return math.sqrt(self.probabilities @ self.fits.squares)


def extrapolate(points: Points, weights: Floats, whole_curve: Scan) -> Extrapolation:
    """Continue the points. `whole_curve` is the scan of them all over `tuning.EXPONENTS`."""
    recent_weights = _recent_weights(points.x, points.y, weights)
    fits = scan(points.x, points.y, recent_weights, tuning.EXPONENTS)
    probabilities = _exponent_probabilities(fits, recent_weights, whole_curve)
    # The points close to the last set the level. The worse the last is known, the more the earlier ones count.
    closeness = np.exp((points.x - points.x[-1]) / tuning.Beyond.LEVEL_REACH)
    level_weights = weights * (closeness + recent_weights * (1 - weights[-1]))
    levels = fits.residuals @ (level_weights / level_weights.sum()) + points.y[-1]
    return Extrapolation(fits, probabilities, levels)


def _recent_weights(x: Floats, y: Floats, weights: Floats) -> Floats:
    """How much each point says about larger sizes."""
    # The furthest that the curve lies below the last time, from each point onwards.
    depth = np.maximum.accumulate(y[-1] - y[::-1])[::-1]
    recent: Floats = np.exp((x - x[-1]) / tuning.Beyond.SIZE_MEMORY - depth / tuning.Beyond.TIME_MEMORY)
    recent[-3:] += tuning.Beyond.LAST_WEIGHTS[-len(x) :]
    recent *= weights / max(weights[-3:].tolist())
    return recent


def _exponent_probabilities(fits: Scan, recent_weights: Floats, whole_curve: Scan) -> Floats:
    tuned = tuning.Beyond
    if len(recent_weights) == 2:
        floor, plainness = tuned.TWO_POINT_FLOOR, tuned.TWO_POINT_PLAINNESS
    elif len(recent_weights) == 3:
        floor, plainness = tuned.THREE_POINT_FLOOR, tuned.THREE_POINT_PLAINNESS
    else:
        floor, plainness = tuned.MISFIT_FLOOR, 1.0
    evidence = min(recent_weights.sum(), tuned.MOST_EVIDENCE)
    from_last_points = -tuned.SHARPNESS * evidence * np.log(fits.squares + floor**2)
    from_whole_curve = -tuned.WHOLE_CURVE_WEIGHT * np.log(whole_curve.squares + tuned.WHOLE_CURVE_FLOOR**2)
    growing_over_fixed = np.minimum(fits.a / (fits.c + 1e-9) + tuned.LEAST_GROWN, tuned.MOST_GROWN)
    from_growth = plainness * tuned.GROWN_PREFERENCE * np.log(growing_over_fixed)
    extra = (
        tuned.PRIOR_LINEAR,
        tuned.PRIOR_THREE_HALVES,
        tuned.PRIOR_QUADRATIC,
        tuned.PRIOR_CUBIC,
        tuned.PRIOR_N_LOG_N,
    )
    prior = _log_prior(tuned.PRIOR_CENTRE, tuned.PRIOR_WIDTH, extra)
    return probabilities_from(from_last_points + from_whole_curve + prior + from_growth)


@functools.cache
def _log_prior(centre: float, width: float, extra: tuple[float, ...]) -> Floats:
    exponents = (*tuning.USUAL_EXPONENTS, tuning.N_LOG_N)
    return log_prior(tuning.EXPONENTS, centre, width, dict(zip(exponents, extra, strict=True)))
