"""How fast the time grows at the largest sizes."""

import math
from dataclasses import dataclass

import numpy as np

from perfmodels.fitting import tuning
from perfmodels.fitting.curve import Curve
from perfmodels.fitting.numerics import Floats, median, probabilities_from
from perfmodels.fitting.points import Points
from perfmodels.fitting.scan import scan
from perfmodels.fitting.tuning import LEAST_NOISE


@dataclass(frozen=True)
class Growth:
    """The slope in log-log at the largest sizes, and its standard error (None with only two sizes)."""

    exponent: float
    uncertainty: float | None

    def __str__(self) -> str:
        # A second decimal is shown if the uncertainty would round to less than 0.1.
        digits = 1 if self.uncertainty is None or self.uncertainty >= 0.095 else 2
        text = f"grows like size^{self.exponent:z.{digits}f}"
        if self.uncertainty is not None:
            text += f" ± {max(self.uncertainty, 0.01):.{digits}f}"
        return text


def growth_of(curve: Curve) -> Growth:
    """The growth at the curve's last point."""
    x, y = curve.points.x, curve.points.y
    if len(x) == 2:
        return Growth(float((y[1] - y[0]) / (x[1] - x[0])), None)
    if curve.assume.is_exact:
        # The last points may lie on one step.
        before, last = curve.extrapolation.at(x[-1] + np.array([0, 1]))
        return Growth(float(last - before), _slope_error(x[len(x) // 2 - 1 :], curve.extrapolation.misfit))
    count = max(int(np.count_nonzero(x > x[-1] - tuning.Slope.SPAN)), tuning.Slope.FEWEST_POINTS)
    known_error = median(np.nan_to_num(curve.points.error[-count:]))
    return _growth_of_points(x[-count:], y[-count:], curve.noise, known_error)


def _growth_of_points(x: Floats, y: Floats, noise_of_kinks: float, known_error: float) -> Growth:
    tuned = tuning.Slope
    slope, level = np.polyfit(x - x[-1], y, 1)
    squares_of_line = float(((y - level - slope * (x - x[-1])) ** 2).mean())
    fits = scan(x, y, np.ones(len(x)), tuned.EXPONENTS)
    misfit = math.sqrt(min(squares_of_line, fits.squares.min()) * len(x) / max(len(x) - 3, 1))
    noise = max(misfit, min(noise_of_kinks, tuned.MOST_NOISE * misfit), known_error, LEAST_NOISE)
    if squares_of_line < tuned.STRAIGHT_SHARE * fits.squares.min():  # falling, or steeper than any exponent tried
        return Growth(float(slope), _slope_error(x, noise))
    # The predictor's preference for the usual exponents is left out, since it would claim more than the data shows.
    probabilities = probabilities_from(-len(x) * fits.squares / (2 * noise**2))
    slopes = fits.slopes()
    exponent = float(probabilities @ slopes)
    disagreement = math.sqrt(probabilities @ (slopes - exponent) ** 2)
    return Growth(exponent, math.hypot(disagreement, _slope_error(x, noise)))


def _slope_error(x: Floats, noise: float) -> float:
    """The standard error of a least-squares line's slope."""
    return noise / math.sqrt(((x - x.mean()) ** 2).sum())


def outgrows_powers(points: Points) -> bool:
    """Whether the slope in log-log is steep and still rising, as an exponential's is."""
    x, y, tuned = points.x, points.y, tuning.Slope
    whole_rise = y[-1] - y.min()
    if len(x) < tuned.FEWEST_POINTS or whole_rise < tuned.OUTGROWING_RISE:
        return False
    rise = tuned.OUTGROWING_SHARE * whole_rise
    levels = y[-1] - rise * np.array([2, 1, 0])
    earlier_width, later_width = np.diff(np.interp(levels, np.maximum.accumulate(y), x))
    is_steep = rise > tuned.OUTGROWING_SLOPE * later_width
    return bool(is_steep and earlier_width > tuned.OUTGROWING_GAIN * later_width)


def whole_exponent(curve: Curve, exponent: float) -> int | None:
    """The whole exponent below an odd one, if the curve followed it until something such as a cache added to it."""
    tuned, x, y = tuning.Slope, curve.points.x, curve.points.y
    whole = math.floor(exponent + tuned.NEARLY_WHOLE)
    grown = y > y.min() + tuned.GROWN
    if not 1 <= whole < exponent or not grown.any():
        return None
    x, above_fixed_cost = x[grown], y[grown] + np.log1p(-np.exp(y.min() - y[grown]))
    starts = x[x <= x[-1] - tuned.STRETCH]
    rises = np.interp(starts + tuned.STRETCH, x, above_fixed_cost) - above_fixed_cost[: len(starts)]
    return whole if len(starts) and rises.min() / tuned.STRETCH < whole + tuned.WAS_WHOLE else None
