"""Curves that a · size^b + c with a growing power cannot continue: flat, logarithmic, falling and exponential ones.

Each is a family of candidate formulas with their odds. A family is taken only on clear evidence, since most curves
that start flat or slowly do go on to grow like a power.
"""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from perfmodels.fitting.beyond import normalised
from perfmodels.fitting.data import LOG_LIMIT, Floats, median
from perfmodels.fitting.points import LEAST_NOISE
from perfmodels.fitting.scan import fit_scaled, scan

_FLAT_SPAN = math.log(60)  # a curve that has been flat over this many times the size may have risen before
_FLAT_SPREAD = math.log(1.6)  # from its quickest point to its slowest; more is not noise around one time
_LEAST_RISE = 0.06  # a smaller one at the end is no ground for growth, unless the data is free of noise
_DEVIATIONS = 4.0
_WANDERING = 0.75  # the variance over the mean squared jump, which for noise is 0.5
_SLOW_SPAN = math.log(200)  # over less, only a very close fit tells a logarithm from the start of a power
_SLOW_EXPONENTS = np.array([-0.2, -0.1, 0.0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5])
_SLOW_PRIOR = np.log(np.where(_SLOW_EXPONENTS == 0, 10.0, 1.0))
_FALLING_EXPONENTS = -np.array([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.1, 1.25, 1.5, 2, 3])
_FALLING_PRIOR = np.log(np.where(_FALLING_EXPONENTS == -1, 10.0, 1.0))  # work that is shared out
_STEEP = 3.3  # the slope in log-log from which a curve may be exponential; a cubic stays below it
_POWERS = np.geomspace(0.5, 7, 200)  # a steeper power is far rarer than an exponential
_FACTORS = (0.0, 1.0, 2.0, -1.0)  # the powers of the size that may multiply an exponential, the plainest first
_WORST_MISFIT = 0.2
_UPTURN = 0.1  # a falling curve that ends this far above its lowest point has turned
_LEAST_RATE = 0.04  # in ln time for each unit of size; exponential algorithms grow faster, cache ramps do not


class Shape(NamedTuple):
    name: str
    """`flat`, `logarithmic`, `falling`, `exponential` or `factorial`."""
    candidates: Callable[[Floats], Floats]
    """Each candidate's ln time at these ln sizes."""
    odds: Floats
    misfit: float

    def at(self, x: Floats) -> Floats:
        values: Floats = self.odds @ self.candidates(x)
        return values

    @property
    def explodes(self) -> bool:
        return self.name in ("exponential", "factorial")


def find_shape(x: Floats, y: Floats, weights: Floats, noise: float) -> Shape | None:
    """`noise` is the deviation that the curve's kinks suggest."""
    if len(x) < 3:
        return None
    (x0, x1), (y0, y1) = x[-2:].tolist(), y[-2:].tolist()
    slope = (y1 - y0) / (x1 - x0)
    if slope > _STEEP and (shape := _exploding(x, y, weights)):
        return shape
    # The last gap may be too short for its slope to be more than noise.
    start = min(int(x.searchsorted(x1 - 1)), len(x) - 2)
    if y1 - y[start] > 0.4 * (x1 - x[start]) + 3 * noise:
        return None
    return _falling(x, y, weights, noise) or _logarithmic(x, y, weights) or _flat(x, y, weights)


def _odds(squares: Floats, count: float, prior: Floats) -> Floats:
    return normalised(prior - count / 2 * np.log(squares + LEAST_NOISE**2 / 100))


def _constant(x: Floats, level: float) -> Floats:
    return np.full((1, len(x)), level)


def _flat(x: Floats, y: Floats, weights: Floats) -> Shape | None:
    start = max(min(int(x.searchsorted(x[-1] - _FLAT_SPAN, "right")) - 1, len(x) - 6), 0)
    # Only a curve that rose to its level is judged by its end alone.
    starts = [0, start] if start and y[:start].min() < y[start:].min() - _LEAST_RISE else [0]
    for first in starts:
        if (level := _level(x[first:], y[first:], weights[first:])) is not None:
            misfit = float(np.std(y[first:], ddof=1))
            return Shape("flat", functools.partial(_constant, level=level), np.ones(1), misfit)
    return None


def _level(x: Floats, y: Floats, weights: Floats) -> float | None:
    """The one ln time around which these points scatter, unless they rise at the end."""
    if y.max() - y.min() > _FLAT_SPREAD:
        return None
    for count in range(1, min(4, len(y) - 1)):
        earlier, last = y[:-count], y[-count:]
        noise = float(np.std(earlier, ddof=1))
        # A deviation that is judged from few points may be far too small.
        chance = _DEVIATIONS * noise * math.sqrt(1 / count + 1 / len(earlier)) * (1 + 1 / len(earlier))
        if last.mean() - median(earlier) > max(chance, _LEAST_RISE * min(noise / LEAST_NOISE, 1)):
            return None
    # Noise jumps from point to point. What wanders instead, and ends on its way up, may be the start of a knee.
    if np.var(y) > _WANDERING * np.mean(np.diff(y) ** 2) and y[-1] - median(y[-4:-1]) > _LEAST_RISE / 2:
        return None
    slope, intercept = np.polyfit(x - x.mean(), y, 1)
    error = np.std(y - intercept - slope * (x - x.mean()), ddof=2) / math.sqrt(len(x)) / x.std()
    steady_trend = abs(slope) > _DEVIATIONS * error and abs(slope) * np.ptp(x) > _LEAST_RISE
    return None if steady_trend else float(weights @ y / weights.sum())


def _slow_terms(offsets: Floats) -> Floats:
    """(size^b - 1) / b for each slow exponent, which is ln size at b = 0."""
    b = _SLOW_EXPONENTS[:, None]
    terms: Floats = np.where(b == 0, offsets, np.expm1(np.minimum(b * offsets, LOG_LIMIT)) / np.where(b == 0, 1, b))
    return terms


def _slow_curves(x: Floats, last_x: float, last_y: float, level: Floats, rate: Floats, least: float) -> Floats:
    return np.log(np.maximum(level[:, None] + rate[:, None] * _slow_terms(x - last_x), least)) + last_y


def _logarithmic(x: Floats, y: Floats, weights: Floats) -> Shape | None:
    """a + b ln size, and the slowest powers beside it."""
    span, rise = x[-1] - x[0], y[-1] - y[0]
    if len(x) < 4 or span < _SLOW_SPAN / 2 or not math.log(1.3) < rise < 0.5 * span:
        return None
    times, terms = np.exp(y - y[-1]), _slow_terms(x - x[-1])
    relative = weights / times**2 / (weights / times**2).sum()
    centred = terms - (terms @ relative)[:, None]
    rate = (centred * times) @ relative / (centred**2 @ relative)
    level = times @ relative - rate * (terms @ relative)
    curves = functools.partial(_slow_curves, last_x=x[-1], last_y=y[-1], level=level, rate=rate, least=times.min() / 2)
    residuals = y - curves(x)
    squares = residuals**2 @ weights / weights.sum()
    odds = _odds(squares, len(x) - 2, _SLOW_PRIOR)
    misfit = math.sqrt(odds @ squares * len(x) / (len(x) - 2))
    gains_speed = odds @ _SLOW_EXPONENTS > 0.2 or odds @ residuals[:, -1] > 2.5 * misfit + LEAST_NOISE
    allowed = min(_WORST_MISFIT, rise / 8) * min(span / _SLOW_SPAN, 1) ** 3 / (3 if len(x) == 4 else 1)
    if gains_speed or rate.min() <= 0 or misfit > allowed:
        return None
    return Shape("logarithmic", curves, odds, misfit)


def _falling_curves(x: Floats, last_x: float, last_y: float, a: Floats, c: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        falling = np.log(a)[:, None] + _FALLING_EXPONENTS[:, None] * (x - last_x)
        curves: Floats = np.logaddexp(falling, np.log(c)[:, None]) + last_y
    return curves


def _falling(x: Floats, y: Floats, weights: Floats, noise: float) -> Shape | None:
    """a / size^b + c, which is Amdahl's law at b = 1."""
    fall = median(y[:2]) - median(y[-2:])
    if fall < 0.15 or y[1] - y[-1] < fall / 4 or y[-1] - y.min() > min(2 * noise + 0.03, fall / 4, _UPTURN):
        return None
    recent = weights * np.exp((x - x[-1]) / max((x[-1] - x[0]) / 3, 1.0))
    fits = scan(x, y, recent, _FALLING_EXPONENTS)
    odds = _odds(fits.squares, max(len(x) - 2, 1), _FALLING_PRIOR)
    curves = functools.partial(_falling_curves, last_x=x[-1], last_y=y[-1], a=fits.a, c=fits.c)
    misfit = math.sqrt(odds @ fits.squares * len(x) / max(len(x) - 2, 1))
    return Shape("falling", curves, odds, misfit) if misfit < fall / 4 else None


def _size(x: Floats) -> Floats:
    return np.exp(np.minimum(x, 100.0))


def _ln_factorial(x: Floats) -> Floats:
    return np.array([math.lgamma(size + 1) for size in _size(x).tolist()])


class _Explosion(NamedTuple):
    """a · size^factor · exp(rate · work(size)) + c, relative to the last point."""

    work: Callable[[Floats], Floats]
    factor: float
    rate: float
    a: float
    c: float
    squares: float


def _exploding_curves(x: Floats, last_x: float, last_y: float, fits: list[_Explosion]) -> Floats:
    curves = []
    for fit in fits:
        growth = fit.rate * (fit.work(x) - fit.work(np.array([last_x]))) + fit.factor * (x - last_x)
        curves.append(np.logaddexp(math.log(fit.a) + growth, math.log(fit.c) if fit.c else -math.inf) + last_y)
    return np.clip(curves, -LOG_LIMIT, LOG_LIMIT)


def _fit_explosion(
    x: Floats, y: Floats, weights: Floats, work: Callable[[Floats], Floats], factor: float
) -> _Explosion:
    offsets = work(x) - work(x[-1:])
    guess = (y[-1] - y[-2]) / max(-offsets[-2], 1e-300)
    low, high = guess / 4, 2 * guess
    for _ in range(4):
        rates = np.linspace(low, high, 25)
        grown = np.exp(np.clip(rates[:, None] * offsets + factor * (x - x[-1]), -150, 150))
        fits = fit_scaled(grown, y, weights, rates)
        best = int(fits.squares.argmin())
        low, high = rates[max(best - 1, 0)], rates[min(best + 1, len(rates) - 1)]
    return _Explosion(work, factor, rates[best], fits.a[best], fits.c[best], fits.squares[best])


def _exploding(x: Floats, y: Floats, weights: Floats) -> Shape | None:
    """An exponential or a factorial, where that fits far better than any power."""
    grown = y > y.min() + math.log(2)
    # With fewer points on the way up, a cliff looks the same.
    if np.count_nonzero(grown) < 3 or y[-1] - y.min() < math.log(10) or not 0 < x[-1] < 50:
        return None
    weights = weights * np.where(grown, 1, 0.2)
    fits = [_fit_explosion(x, y, weights, work, factor) for work in (_size, _ln_factorial) for factor in _FACTORS]
    squares = np.array([fit.squares for fit in fits])
    # A factorial has the rate 1, so another rate speaks against it.
    prior = [-1.5 * (fit.factor != 0) - (min(20 * abs(fit.rate - 1), 4) - 1) * (fit.work is not _size) for fit in fits]
    odds = _odds(squares, int(grown.sum()) - 1, np.array(prior))
    misfit = math.sqrt(odds @ squares)
    # One steep gap may be a cliff, so then only a close fit counts.
    steep_before = y[-2] - y[-3] > _STEEP * (x[-2] - x[-3])
    allowed = _WORST_MISFIT if steep_before else _WORST_MISFIT / 3
    if y[-1] - y[-2] < _LEAST_RATE * np.ptp(_size(x[-2:])):
        allowed = _WORST_MISFIT / 10
    if misfit > allowed or misfit > 0.5 * math.sqrt(scan(x, y, weights, _POWERS).squares.min()) - LEAST_NOISE:
        return None
    curves = functools.partial(_exploding_curves, last_x=x[-1], last_y=y[-1], fits=fits)
    return Shape("exponential" if odds[: len(_FACTORS)].sum() > 0.5 else "factorial", curves, odds, misfit)
