"""How far the true curve may lie from the fitted one.

A band is the distance in ln time from the curve to one end of the interval. It has three parts: the noise at the
measured sizes, the doubt between them, and the doubt outside them. Each is set for 90% and widened to the level asked.
"""

import math

import numpy as np

from perfmodels.fitting import tuning
from perfmodels.fitting.curve import Curve
from perfmodels.fitting.levels import Band, deviations, students_factor, widening
from perfmodels.fitting.numerics import NORMAL_90, Floats, median
from perfmodels.fitting.points import kinks
from perfmodels.fitting.tuning import LEAST_NOISE

_FURTHEST = 30  # in ln size past the data; the band grows no further, which keeps it within floats
_STEP = 0.01  # in ln size, over which a slope is taken
_RIVALS = (0.02, 0.08), (0.92, 0.98)  # the quantiles of the laws that stand for the 5th and the 95th percentile


def band_around(curve: Curve, x: Floats, level: float) -> Band:
    """The band of the typical time at the ascending ln sizes `x`."""
    points = curve.points
    misfits = _gap_misfits(curve)
    long_tailed, normal = widening(level), deviations(level) / NORMAL_90
    at_points = np.interp(x, points.x, _at_points(curve, misfits))
    inside = long_tailed * np.hypot(at_points, _between_points(curve, misfits, x))
    outside = long_tailed * np.stack(_outside(curve, misfits, x))
    least = 0.0 if points.has_errors else normal * _for_single_timings(curve, level) * _with_curves_noise(curve, x)
    below, above = np.maximum(inside + outside, np.hypot(least, outside))
    return Band(np.hypot(below, long_tailed * _unconfirmed_rise(curve, x)), above)


def _unconfirmed_rise(curve: Curve, x: Floats) -> Floats:
    """How far a single last call lies above the trend before it. It may have met a slow spell, or fresh pages."""
    points = curve.points
    if len(points.x) < 4 or points.samples[-1] > 1 or not points.has_errors or curve.bends_sharply:
        return np.zeros(len(x))
    slope = (points.y[-2] - points.y[-3]) / (points.x[-2] - points.x[-3])
    rise = points.y[-1] - points.y[-2] - max(slope, 1) * (points.x[-1] - points.x[-2])
    return np.asarray(np.interp(x, points.x[-2:], [0, max(rise, 0)]))


def _assumed_misfit(curve: Curve) -> float:
    """The misfit that too few points cannot show."""
    tuned = tuning.Intervals
    by_count = {2: tuned.TWO_POINT_MISFIT, 3: tuned.THREE_POINT_MISFIT, 4: tuned.FOUR_POINT_MISFIT}
    return by_count.get(len(curve.points.x), 0.0)


def _gap_misfits(curve: Curve) -> Floats:
    """How badly the curve's formula fits around each gap between neighbouring sizes."""
    widths = np.diff(curve.points.x)
    if curve.bends_sharply:
        seen = np.full(len(widths), curve.extrapolation.noise / tuning.Intervals.LAW_MISFIT_DIVISOR)
    else:
        seen = curve.interpolation.misfits()
    misfits: Floats = np.hypot(seen, _assumed_misfit(curve) * np.maximum(widths / tuning.Intervals.WIDE_GAP, 1))
    return misfits


def _at_points(curve: Curve, misfits: Floats) -> Floats:
    """The band at each measured size: its known error, or the noise that the curve shows if that is larger."""
    points, tuned = curve.points, tuning.Intervals
    noise = min(curve.noise, median(misfits) / tuned.MISFIT_FOR_NOISE)
    shown = tuned.AT_POINT * noise * min(1, (len(misfits) / tuned.GAPS_FOR_NOISE) ** 2)
    errors = np.hypot(curve.smoothed.errors, curve.smoothed.scatter) if curve.smoothed else np.nan_to_num(points.error)
    known = NORMAL_90 * np.hypot(errors, points.scatter)
    band: Floats = np.maximum(np.maximum(known, shown), LEAST_NOISE)
    return band


def _for_single_timings(curve: Curve, level: float) -> float:
    """The band for timing a size again, where each was timed once. The noise shows only in how the points lie."""
    points, tuned = curve.points, tuning.Intervals
    count = len(points.x)
    if curve.assume.is_exact:
        return NORMAL_90 * tuned.USUAL_NOISE  # its misfit is in the steps, which come again at the same sizes
    misfit, spare = curve.extrapolation.noise, curve.extrapolation.spare
    if misfit < tuned.COMPUTED_MISFIT and count >= tuned.FEWEST_COMPUTED:
        return 0.0
    prior_points = min(1.0, (tuned.POINTS_FOR_USUAL_NOISE / count) ** 2)
    noise = math.sqrt((spare * misfit**2 + prior_points * tuned.USUAL_NOISE**2) / (spare + prior_points))
    if count >= tuned.POINTS_FOR_KINKS:
        noise = min(noise, curve.noise) * students_factor(count / 2, level)  # a median uses half of what they show
    else:
        noise *= 1 + tuned.FEW_POINTS_MARGIN / (spare + prior_points) ** 2
        noise /= math.hypot(1, noise / tuned.MOST_NOISE)  # a soft cap
    return NORMAL_90 * float(noise)


def _with_curves_noise(curve: Curve, x: Floats) -> Floats:
    """A curve has all the noise of a timing that it runs through, and averages two such between them."""
    along = np.interp(x, curve.points.x, np.arange(len(curve.points.x))) % 1
    return np.sqrt(1 + along**2 + (1 - along) ** 2)


def _between_points(curve: Curve, misfits: Floats, x: Floats) -> Floats:
    """What lying between two measured sizes adds: nothing at either, and most in the middle."""
    points, tuned = curve.points, tuning.Intervals
    widths = np.diff(points.x)
    depth = (points.y.max() - np.minimum(points.y[:-1], points.y[1:])) / max(np.ptp(points.y), 1e-9)
    signs_of_error = np.stack([misfits, _gap_bends(curve), depth * misfits.mean(), widths])
    coefficients = np.array([tuned.GAP_MISFIT, tuned.GAP_BEND, tuned.GAP_ROUGHNESS, tuned.GAP_WIDTH])
    gap = np.searchsorted(points.x[1:-1], x)
    along = np.clip((x - points.x[gap]) / widths[gap], 0, 1)
    band: Floats = np.sqrt(4 * along * (1 - along)) * (coefficients @ signs_of_error[:, gap])
    return band


def _gap_bends(curve: Curve) -> Floats:
    """For each gap, the mean of the kinks at its two ends, less those of a law that the curve follows."""
    points = curve.points
    if len(points.x) == 2:
        return np.full(1, _assumed_misfit(curve))
    unexplained = points.y - curve.extrapolation.at(points.x) if curve.bends_sharply else points.y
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
    laws, tuned = curve.extrapolation, tuning.Intervals
    x = curve.points.x[-1] + np.concatenate([[0, _STEP], distance])
    middle = laws.at(x)
    slope, rise = (middle[1] - middle[0]) / _STEP, middle[2:] - middle[0]
    lowest, highest = (laws.between(x, *quantiles)[2:] - middle[2:] for quantiles in _RIVALS)

    misfit = math.hypot(_beyond_noise(curve, laws.misfit), tuned.ASSUMED_MISFIT_SHARE * _assumed_misfit(curve))
    roughness = _beyond_noise(curve, misfits[-tuned.LAST_POINTS :].mean())
    # A curve that is still on its fixed cost may grow at any size.
    unseen_growth = 0 if laws.shape == "falling" else min(max(1 - slope, 0), 1)
    root, length = np.sqrt(distance), np.hypot(rise, distance)
    signs_of_error = np.stack([misfit * root, roughness * root, length, unseen_growth * distance])
    for_below = [tuned.BELOW_MISFIT, tuned.BELOW_ROUGHNESS, tuned.BELOW_LENGTH, tuned.BELOW_UNSEEN_GROWTH]
    for_above = [tuned.ABOVE_MISFIT, tuned.ABOVE_ROUGHNESS, tuned.ABOVE_LENGTH, tuned.ABOVE_UNSEEN_GROWTH]
    if curve.assume.is_exact:
        # Memory has no caches. Its pools and tables fill in steps, which show as a misfit over the whole range.
        signs_of_error = np.stack([min(laws.noise, tuned.MOST_STEPS) * root, length])
        for_below, for_above = [tuned.BELOW_STEPS, tuned.MEMORY_LENGTH], [tuned.ABOVE_STEPS, tuned.MEMORY_LENGTH]
    below = np.hypot(tuned.BELOW_RIVALS * lowest, for_below @ signs_of_error)
    above = np.hypot(highest, for_above @ signs_of_error)

    if curve.assume.is_exact:
        # Where no law holds, a buffer or a cache may be filling, as a compressor's does. It may grow no further.
        below = np.where(below + above > tuned.OPEN_MEMORY, np.maximum(below, rise), below)
    if laws.shape == "flat":
        # A part that grows in proportion to the size may be hiding in the noise of the last point.
        hidden_share = tuned.HIDDEN_GROWTH + tuned.HIDDEN_DEVIATIONS * laws.misfit
        above = np.maximum(above, np.log1p(hidden_share * np.expm1(distance)))
    elif laws.shape == "falling":
        realness = min(laws.noise / tuned.MISFIT_OF_REAL_RUNS, 1) ** 2
        drift = realness * tuned.FALLING_DRIFT * distance
        below, above = np.hypot(below, drift), np.maximum(above, realness * -rise) + drift  # it may fall no further
    return Band(below, above)


def _beyond_noise(curve: Curve, misfit: float) -> float:
    """The part of a misfit at the largest sizes that is the kernel's. Noise in measuring foretells no step."""
    noise = NORMAL_90 * float(np.nan_to_num(curve.points.error[-tuning.Intervals.LAST_POINTS :]).mean())
    return math.sqrt(max(misfit**2 - noise**2, (tuning.Intervals.LEAST_KERNEL_SHARE * misfit) ** 2))
