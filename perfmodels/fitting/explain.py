"""What a curve says about its kernel: how it grows, and where its cost steps."""

import math
from dataclasses import dataclass

import numpy as np

from perfmodels.fitting.beyond import normalised
from perfmodels.fitting.curve import Curve
from perfmodels.fitting.data import Floats, median
from perfmodels.fitting.points import LEAST_NOISE, Points, binned, kinks
from perfmodels.fitting.scan import scan

LEAST_STEP = math.log(1.2)
_SIDE = 3  # the gaps on each side that give the trend
_WIDEST_STEP = 3  # in gaps
_DEVIATIONS = 6.0
_EXPONENTS = np.geomspace(0.1, 12, 960)


@dataclass(frozen=True)
class Growth:
    """The slope in log-log at the largest sizes, and its standard error (None with only two sizes)."""

    exponent: float
    uncertainty: float | None

    def __str__(self) -> str:
        if self.uncertainty is None:
            return f"grows like size^{round(self.exponent, 1) + 0.0:.1f}"
        digits = 1 if self.uncertainty >= 0.095 else 2
        exponent = round(self.exponent, digits) + 0.0  # adding 0.0 turns -0.0 into 0.0
        return f"grows like size^{exponent:.{digits}f} ± {max(self.uncertainty, 0.01):.{digits}f}"


@dataclass(frozen=True)
class Regime:
    """Between two measured sizes, the cost of a unit of work changes by `factor` and stays there."""

    below: float
    above: float
    factor: float

    @property
    def size(self) -> float:
        return math.sqrt(self.below) * math.sqrt(self.above)


@dataclass(frozen=True)
class Kinds:
    """How the time depends on the kind of size."""

    description: str
    factor: float | None
    """The time of the sizes described over that of ordinary ones, at the largest measured. None for padding."""

    def __str__(self) -> str:
        if self.factor is None:
            return self.description
        if self.factor < 1:
            return f"ordinary sizes take {1 / self.factor:.1f}× as long as {self.description}"
        return f"{self.description} take {self.factor:.1f}× as long as ordinary sizes"


def growth_of(curve: Curve) -> Growth:
    x, y = curve.points.x, curve.points.y
    if len(x) == 2:
        return Growth(float((y[1] - y[0]) / (x[1] - x[0])), None)
    if curve.law:
        exponent = float(np.diff(curve.law.at(x[-1] + np.array([-1e-4, 0])))[0] / 1e-4)
        return Growth(exponent, _slope_error(x[len(x) // 2 :] if len(x) > 5 else x, curve.law.noise))
    count = max(int(np.count_nonzero(x > x[-1] - math.log(8.5))), 4)
    x, y = x[-count:], y[-count:]
    slope, level = np.polyfit(x - x[-1], y, 1)
    straight = float(((y - level - slope * (x - x[-1])) ** 2).mean())
    fits = scan(x, y, np.ones(len(x)), _EXPONENTS)
    known = median(np.nan_to_num(curve.points.error[-count:]))
    misfit = math.sqrt(min(straight, fits.squares.min()) * len(x) / max(len(x) - 3, 1))
    noise = max(misfit, min(curve.noise, 3 * misfit), known, LEAST_NOISE)
    if straight < 0.5 * fits.squares.min():  # falling, or steeper than any exponent that is tried
        return Growth(float(slope), _slope_error(x, noise))
    # Without the predictor's preference for whole exponents, which would claim more than the data shows.
    odds, slopes = normalised(-len(x) * fits.squares / (2 * noise**2)), fits.slopes()
    exponent = float(odds @ slopes)
    return Growth(exponent, math.hypot(math.sqrt(odds @ (slopes - exponent) ** 2), _slope_error(x, noise)))


def _slope_error(x: Floats, noise: float) -> float:
    return noise / math.sqrt(((x - x.mean()) ** 2).sum())


def outgrows_powers(points: Points) -> bool:
    """Whether the slope in log-log is steep and still rising, as an exponential's is."""
    x, y = points.x, points.y
    if len(x) < 4 or y[-1] - y.min() < math.log(100):
        return False
    # Three levels of time, all well above any fixed cost.
    sizes = np.interp(y[-1] - (y[-1] - y.min()) * np.array([0.7, 0.35, 0]), np.maximum.accumulate(y), x)
    earlier, later = np.diff(sizes)
    return bool(0.35 * (y[-1] - y.min()) > 5 * later and earlier > 1.1 * later)


def regimes_of(points: Points) -> tuple[Regime, ...]:
    """Stretches whose rise neither the trend before them nor the trend after them explains.

    A knee is no step, since its slope lies between those two.
    """
    points = binned(points, 64)
    x, y = points.x, points.y
    if len(x) < 6:
        return ()
    slopes = np.diff(y) / np.diff(x)
    found = []
    for width in range(1, _WIDEST_STEP + 1):
        for start in range(1, len(x) - width - 1):
            if width == 1 or x[start + width] - x[start] < math.log(5):
                found.append(_step(points, slopes, start, start + width))
    taken: list[tuple[int, int, float]] = []
    for strength, start, end, step in sorted(found, reverse=True):
        if strength > 0 and all(start > other_end or end < other_start for other_start, other_end, _ in taken):
            taken.append((start, end, step))
    return tuple(Regime(_size(x[start]), _size(x[end]), math.exp(min(step, 700))) for start, end, step in sorted(taken))


def _size(log_size: float) -> float:
    return float(f"{math.exp(log_size):.12g}")


def _step(points: Points, slopes: Floats, start: int, end: int) -> tuple[float, int, int, float]:
    """How strongly the stretch is a step (0 if it is none), its ends, and ln of its factor."""
    x, y = points.x, points.y
    left, right = slice(max(start - _SIDE, 0), start + 1), slice(end, end + _SIDE + 1)
    before, after = _trend(x[left], y[left]), _trend(x[right], y[right])
    # Each side's level comes from all its points, so that one stray point beside the stretch makes no step.
    level_before = median((y[left] - before * (x[left] - x[start]))[-3:])
    level_after = median((y[right] - after * (x[right] - x[end]))[:3])
    span = x[end] - x[start]
    # The slopes right beside the stretch bound that of a smooth bend more tightly than the trends do.
    bounds = [before, after, slopes[start - 1], slopes[end]]
    rises = [level_after - level_before, y[end] - y[start]]
    certain = max(min(rises) - max(bounds) * span, 0) + min(max(rises) - min(bounds) * span, 0)
    outside = np.delete(np.arange(len(x) - 2), np.arange(start - 1, end))
    if len(outside) < 2:
        return 0.0, start, end, 0.0
    bends = np.abs(kinks(x, y))
    nearby = outside[np.argsort(abs(outside + 1 - (start + end) / 2), kind="stable")[:8]]
    known = float(np.nan_to_num(points.error[[start, end]]).max())
    noise = max(_steady_noise(bends[outside]), 0.7 * _steady_noise(bends[nearby]), known, LEAST_NOISE)
    # Noise that is judged from few points may have been underestimated.
    needed = _DEVIATIONS * noise * (1 + (6 / len(outside)) ** 2)
    # The slopes' own error grows with the span that they are carried over.
    needed *= max(1, 2.5 * span / min(x[start] - x[left][0], x[right][-1] - x[end]))
    step = rises[0] - (before + after) / 2 * span
    if abs(certain) < max(needed, LEAST_STEP / 2) or abs(step) < LEAST_STEP or step * certain < 0:
        return 0.0, start, end, 0.0
    # A wider stretch must gain more than noise to be preferred to the sharp step inside it.
    return max(abs(step) - (end - start - 1) * max(3 * noise, 0.1 * abs(step)), 1e-9), start, end, float(step)


def _steady_noise(bends: Floats) -> float:
    """Steadier than the median alone, and still deaf to the few bends that other steps make."""
    return 1.1 * float(np.minimum(bends, 3 * median(bends)).mean())


def _trend(x: Floats, y: Floats) -> float:
    return median(np.diff(y) / np.diff(x))
