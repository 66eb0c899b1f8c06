"""How far the true curve may lie from the fitted one.

A band is the distance in ln time from the curve to one end of the interval. It has three parts: the noise at the
measured sizes, the doubt between them, and the doubt outside them. Each is set for 90% and widened to the level asked.
"""

import math

import numpy as np

from perfmodels.fitting import tuning
from perfmodels.fitting.curve import Curve
from perfmodels.fitting.exponents import USUAL_ROWS
from perfmodels.fitting.levels import Band, deviations, widening
from perfmodels.fitting.numerics import NORMAL_90, Floats, median
from perfmodels.fitting.points import kinks
from perfmodels.fitting.shapes import Shape
from perfmodels.fitting.tuning import LEAST_NOISE

_FURTHEST = 30  # in ln size past the data; the band grows no further, which keeps it within floats


def band_around(curve: Curve, x: Floats, level: float) -> Band:
    """The band of the typical time at the ascending ln sizes `x`."""
    points = curve.points
    misfits = _gap_misfits(curve)
    long_tailed, normal = widening(level), deviations(level) / NORMAL_90
    at_points = np.interp(x, points.x, _at_points(curve, misfits))
    if curve.global_fit:
        at_points *= normal / long_tailed  # around a formula that holds, what is left is noise, whose tails are short
    inside = long_tailed * np.hypot(at_points, _between_points(curve, misfits, x))
    outside = long_tailed * np.stack(_outside(curve, misfits, x))
    least = 0.0 if points.has_errors else normal * _for_single_timings(curve)
    return Band(*np.maximum(inside + outside, np.hypot(least, outside)))


def _assumed_misfit(curve: Curve) -> float:
    """The misfit that too few points cannot show."""
    if curve.global_fit:
        return 0.0
    tuned = tuning.Intervals
    by_count = {2: tuned.TWO_POINT_MISFIT, 3: tuned.THREE_POINT_MISFIT, 4: tuned.FOUR_POINT_MISFIT}
    return by_count.get(len(curve.points.x), 0.0)


def _gap_misfits(curve: Curve) -> Floats:
    """How badly the curve's formula fits around each gap between neighbouring sizes."""
    widths = np.diff(curve.points.x)
    if curve.global_fit:
        return np.full(len(widths), curve.global_fit.noise)
    if curve.inner_shape and curve.inner_shape.name == "stepped":
        seen = np.full(len(widths), curve.inner_shape.misfit)
    elif curve.inner_shape:
        seen = np.full(len(widths), curve.inner_shape.misfit / tuning.Intervals.SHAPE_MISFIT_DIVISOR)
    else:
        seen = curve.interpolation.misfits()
    misfits: Floats = np.hypot(seen, _assumed_misfit(curve) * np.maximum(widths / tuning.Intervals.WIDE_GAP, 1))
    return misfits


def _at_points(curve: Curve, misfits: Floats) -> Floats:
    """The band at each measured size: its known error, or the noise that the curve shows if that is larger."""
    points, fit, tuned = curve.points, curve.global_fit, tuning.Intervals
    if fit:
        student_t = NORMAL_90 * (1 + 1 / (len(points.x) - fit.parameters))  # near enough
        error_of_parameters = math.sqrt(1 + fit.parameters / len(points.x))
        shown = student_t * fit.noise * error_of_parameters
    else:
        noise = min(curve.noise, median(misfits) / tuned.MISFIT_FOR_NOISE)
        shown = tuned.AT_POINT * noise * min(1, (len(misfits) / tuned.GAPS_FOR_NOISE) ** 2)
    known = NORMAL_90 * np.hypot(np.nan_to_num(points.error), points.scatter)
    if curve.smoothed:
        known = np.hypot(known, NORMAL_90 * curve.smoothed.scatter)
    band: Floats = np.maximum(np.maximum(known, shown), LEAST_NOISE)
    return band


def _for_single_timings(curve: Curve) -> float:
    """The band for timing a size again, where each was timed once: the noise shows only in a formula's misfit."""
    count, fit, tuned = len(curve.points.x), curve.global_fit, tuning.Intervals
    if curve.shape and curve.shape.name == "stepped":
        return NORMAL_90 * tuned.USUAL_NOISE  # its misfit is in the steps, which come again at the same sizes
    if fit and fit.noise < tuned.COMPUTED_MISFIT and count >= tuned.FEWEST_COMPUTED:
        return 0.0
    squares, spare = _residual_squares(curve)
    prior_points = min(1.0, (tuned.POINTS_FOR_USUAL_NOISE / count) ** 2)
    noise = math.sqrt((squares + prior_points * tuned.USUAL_NOISE**2) / (spare + prior_points))
    if count >= tuned.POINTS_FOR_KINKS:
        noise = min(noise, curve.noise)
    noise *= 1 + tuned.FEW_POINTS_MARGIN / (spare + prior_points) ** 2
    noise /= math.hypot(1, noise / tuned.MOST_NOISE)  # a soft cap
    # Without a global fit, the curve runs through the first timing, and so has all of that timing's noise.
    share_in_curve = fit.parameters / count if fit else 1
    return NORMAL_90 * noise * math.sqrt(1 + share_in_curve)


def _residual_squares(curve: Curve) -> tuple[float, int]:
    """The sum of the squared residuals of the best formula for the whole curve, and its degrees of freedom."""
    count = len(curve.points.x)
    if curve.global_fit:
        spare = count - curve.global_fit.parameters
        return curve.global_fit.noise**2 * spare, spare
    if curve.shape:
        return curve.shape.misfit**2 * (count - 2), count - 2
    sums = count * curve.power_fits.squares
    # An exponent that algorithms have costs no degree of freedom.
    with_usual_exponent, with_any_exponent = sums[USUAL_ROWS].min(), sums.min()
    if count > 3 and with_any_exponent / (count - 3) < with_usual_exponent / (count - 2):
        return with_any_exponent, count - 3
    return with_usual_exponent, count - 2


def _between_points(curve: Curve, misfits: Floats, x: Floats) -> Floats:
    """What lying between two measured sizes adds: nothing at either, and most in the middle."""
    points, tuned = curve.points, tuning.Intervals
    widths = np.diff(points.x)
    depth = (points.y.max() - np.minimum(points.y[:-1], points.y[1:])) / max(np.ptp(points.y), 1e-9)
    signs_of_doubt = np.stack([misfits, _gap_bends(curve), depth * misfits.mean(), widths])
    if curve.global_fit:
        signs_of_doubt *= [[tuned.GLOBAL_SHARE], [0], [0], [tuned.GLOBAL_SHARE]]
    coefficients = np.array([tuned.GAP_MISFIT, tuned.GAP_BEND, tuned.GAP_ROUGHNESS, tuned.GAP_WIDTH])
    gap = np.searchsorted(points.x[1:-1], x)
    along = np.clip((x - points.x[gap]) / widths[gap], 0, 1)
    band: Floats = np.sqrt(4 * along * (1 - along)) * (coefficients @ signs_of_doubt[:, gap])
    return band


def _gap_bends(curve: Curve) -> Floats:
    """For each gap, the mean of the kinks at its two ends, less those that the curve's shape explains."""
    points, shape = curve.points, curve.inner_shape
    if len(points.x) == 2:
        return np.full(1, _assumed_misfit(curve))
    unexplained = points.y - shape.at(points.x) if shape else points.y
    bends: Floats = np.pad(np.abs(kinks(points.x, unexplained)), 1, "edge")
    return (bends[:-1] + bends[1:]) / 2


def _outside(curve: Curve, misfits: Floats, x: Floats) -> Band:
    """What extrapolating adds, on either side of the measured sizes."""
    points, tuned = curve.points, tuning.Intervals
    first_slope = abs(points.y[1] - points.y[0]) / (points.x[1] - points.x[0])
    rate = tuned.SMALLER * (1 + min(first_slope, tuned.SMALLER_STEEPEST)) + misfits[0]
    below = np.maximum(points.x[0] - x, 0) * rate
    above = below.copy()

    last = points.x[-1]
    is_past = x > last
    past = _past_last(curve, misfits, np.minimum(x[is_past] - last, _FURTHEST))
    # A band never narrows with the distance.
    below[is_past] += np.maximum.accumulate(past.below)
    above[is_past] += np.maximum.accumulate(past.above)
    # An outlier at the largest size may yet be the start of a cliff.
    for outlier in curve.outliers:
        if outlier.x > last:
            side = above if outlier.height > 0 else below
            side += abs(outlier.height) * np.clip((x - last) / (outlier.x - last), 0, 1)
    return Band(below, above)


def _past_last(curve: Curve, misfits: Floats, distance: Floats) -> Band:
    """What extrapolating adds at these distances in ln size past the largest."""
    shape, tuned = curve.shape, tuning.Intervals
    if shape and shape.name == "falling":
        return _past_last_count(shape, curve.points.x[-1], distance)
    if shape and shape.name == "stepped":
        return _past_last_step(shape, curve.points.x[-1], distance)
    signs_of_doubt = _signs_of_doubt_past_last(curve, misfits, distance)
    # A shape has no preference for steep exponents, so its candidates may err either way.
    disagreement = tuned.BELOW_DISAGREEMENT if shape else tuned.ABOVE_DISAGREEMENT
    for_below, for_above = zip(
        (tuned.BELOW_DISAGREEMENT, disagreement),
        (tuned.BELOW_MISFIT, tuned.ABOVE_MISFIT),
        (tuned.BELOW_ROUGHNESS, tuned.ABOVE_ROUGHNESS),
        (tuned.BELOW_LENGTH, tuned.ABOVE_LENGTH),
        (tuned.BELOW_UNSEEN_GROWTH, tuned.ABOVE_UNSEEN_GROWTH),
        strict=True,
    )
    below, above = np.array(for_below) @ signs_of_doubt, np.array(for_above) @ signs_of_doubt
    if curve.global_fit and not curve.exact_fit:
        # The curve does not follow that formula, but the data allows it.
        x = curve.points.x[-1] + distance
        apart = curve.global_fit.at(x) - curve.at(x)
        below, above = np.maximum(below, -apart), np.maximum(above, apart)
    if shape and shape.name == "flat":
        # A part that grows in proportion to the size may be hiding in the noise of the last point.
        hidden_share = tuned.HIDDEN_GROWTH + tuned.HIDDEN_DEVIATIONS * shape.misfit
        above = np.maximum(above, np.log1p(hidden_share * np.expm1(distance)))
    return Band(below, above)


def _past_last_count(shape: Shape, last: float, distance: Floats) -> Band:
    """The same for strong scaling, which often stops with no sign of that in the smaller counts."""
    tuned = tuning.Falling
    x = last + distance
    middle, (start,) = shape.at(x), shape.at(np.array([last]))
    realness = min(shape.misfit / tuned.MISFIT_OF_REAL_RUNS, 1) ** 2
    drift = max(realness, tuned.LEAST_DRIFT_SHARE) * tuned.DRIFT * distance
    drift = np.hypot(drift, NORMAL_90 * shape.misfit * np.sqrt(distance))
    if_it_stops = realness * np.maximum(start - middle, 0)
    below = np.hypot(middle - shape.quantile(x, 0.05), drift)
    above = np.maximum(shape.quantile(x, 0.95) - middle, if_it_stops) + drift
    return Band(below, above)


def _past_last_step(shape: Shape, last: float, distance: Floats) -> Band:
    """The same for a law in steps. A size may lie anywhere on a step."""
    x, tuned = last + distance, tuning.Stepped
    on_step = math.hypot(NORMAL_90 * shape.misfit, tuned.UNSEEN_STEP) * np.minimum(distance / tuned.ONE_STEP, 1)
    doubt, middle = on_step + tuned.DRIFT * distance, shape.at(x)
    return Band(np.hypot(middle - shape.quantile(x, 0.05), doubt), np.hypot(shape.quantile(x, 0.95) - middle, doubt))


def _signs_of_doubt_past_last(curve: Curve, misfits: Floats, distance: Floats) -> Floats:
    """The disagreement, misfit, roughness, length and unseen growth at each distance, as five rows."""
    shape, tuned = curve.shape, tuning.Intervals
    offsets = np.concatenate([[0], distance])
    if shape:
        candidates, probabilities = shape.candidates(curve.points.x[-1] + offsets), shape.probabilities
        misfit = tuned.SHAPE_MISFIT_SHARE * shape.misfit
    else:
        candidates, probabilities = curve.extrapolation.curves(offsets), curve.extrapolation.probabilities
        misfit = curve.extrapolation.misfit()
    rises = candidates[:, 1:] - candidates[:, :1]
    rise = probabilities @ rises
    disagreement = np.sqrt(probabilities @ (rises - rise) ** 2)
    misfit = math.hypot(_beyond_noise(curve, misfit), tuned.ASSUMED_MISFIT_SHARE * _assumed_misfit(curve))
    roughness = _beyond_noise(curve, misfits[-tuned.LAST_POINTS :].mean())
    root, length = np.sqrt(distance), np.hypot(rise, distance)
    return np.stack([disagreement, misfit * root, roughness * root, length, _unseen_growth(curve) * distance])


def _unseen_growth(curve: Curve) -> float:
    """The slope in log-log that the curve may yet gain. One that is still on its fixed cost may grow at any size."""
    if not curve.shape:
        slope = float(curve.extrapolation.probabilities @ curve.extrapolation.fits.slopes())
        return max(1 - slope, 0)
    if curve.shape.explodes:
        return 0.0
    if curve.shape.name == "logarithmic":
        return tuning.Intervals.LOGARITHM_UNSEEN_GROWTH
    return tuning.Intervals.LEVEL_UNSEEN_GROWTH


def _beyond_noise(curve: Curve, misfit: float) -> float:
    """The part of a misfit at the largest sizes that is the kernel's. Noise in measuring foretells no step."""
    noise = NORMAL_90 * float(np.nan_to_num(curve.points.error[-tuning.Intervals.LAST_POINTS :]).mean())
    return math.sqrt(max(misfit**2 - noise**2, (tuning.Intervals.LEAST_KERNEL_SHARE * misfit) ** 2))
