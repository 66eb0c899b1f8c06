"""Finding single points that lie far off a curve which their neighbours agree on."""

import math
from typing import NamedTuple

import numpy as np

from perfmodels.fitting.data import Floats
from perfmodels.fitting.points import LEAST_NOISE, Points, kinks
from perfmodels.fitting.scan import scan

LEAST_JUMP = math.log(1.7)  # smaller jumps are what caches and protocols do
_CLIFF = math.log(2.5)  # a last point that is off by less may be the start of a real cliff
_DEVIATIONS = 7.0  # of the neighbours' misfit, which few points tell only roughly
_CLEAN = 0.025  # neighbours that fit this well leave no doubt about a point that does not
_ORDER = 0.3  # ln of the factor by which a larger size must be quicker, for the order to count as broken
_PLAUSIBLE = 1.5  # an exponent with up to this multiple of the best misfit might be the true one
_NEIGHBOURS = 6
_EXPONENTS = np.concatenate([[-1.0, -0.5], np.arange(6, 18) / 20, np.arange(36, 52) / 40, np.arange(26, 81) / 20])


class Jump(NamedTuple):
    misfit: float
    """Of the neighbours among themselves."""
    place: int
    size: float
    """ln(measured / expected)."""


def find_jumps(x: Floats, y: Floats, noise: float) -> list[Jump]:
    """The points that are off their neighbours' curve; at most one in ten."""
    found: list[Jump] = []
    kept = np.arange(len(x))
    while len(kept) >= 5 and len(found) <= len(x) // 10:
        xs, ys = x[kept], y[kept]
        verdicts = [verdict for suspect in _suspects(xs, ys, noise) if (verdict := _judge(xs, ys, suspect))]
        if not verdicts:
            break
        jump = min(verdicts)
        found.append(jump._replace(place=int(kept[jump.place])))
        kept = np.delete(kept, jump.place)
    return found


def _suspects(x: Floats, y: Floats, noise: float) -> set[int]:
    """The few points that are worth the cost of judging."""
    bends = kinks(x, y)
    least = 0.8 * LEAST_JUMP
    # Among few points the spike itself is most of the apparent noise.
    large = np.flatnonzero(np.abs(bends) > max(least, 2 * noise * (len(x) > 10))).tolist()
    # A spike bends its neighbours the other way, and a knee does not.
    spikes = [i for i in large if all(bends[i] * bends[j] < 0 for j in (i - 1, i + 1) if 0 <= j < len(bends))]
    suspects = {i + 1 for i in sorted(spikes, key=lambda i: -abs(bends[i]))[:3]}
    (x0, x1, x2), (y0, y1, y2) = x[:3].tolist(), y[:3].tolist()
    off = y0 - y1 + (y2 - y1) * (x1 - x0) / (x2 - x1)
    if abs(off) > least and (y0 > y1 + _ORDER or abs(bends[1]) < 2 * _CLEAN):
        suspects.add(0)
    (x0, x1, x2), (y0, y1, y2) = x[-3:].tolist(), y[-3:].tolist()
    off = y2 - y1 - (y1 - y0) * (x2 - x1) / (x1 - x0)
    # A rise no faster than the size's own is what any knee gives.
    if off < -least or (off > least and y2 - y1 > 1.1 * (x2 - x1) and bends[-2] < off / _DEVIATIONS):
        suspects.add(len(x) - 1)
    return suspects


def is_wild(jump: Jump, points: Points) -> bool:
    """Whether a jump is more likely a fault of the measurement than a property of the kernel."""
    error = points.error[jump.place]
    if error < abs(jump.size) / 10:
        return False  # its own samples agree on it
    if jump.misfit < (_CLEAN if jump.place else _CLEAN / 2):
        return True
    y, index = points.y, jump.place
    if index == len(y) - 1:
        return abs(jump.size) > _CLIFF  # no further point shows whether the curve comes back
    # On a rough curve, only a point that breaks the order of the times is beyond doubt.
    return bool(y[index] > y[index + 1] + _ORDER or (index > 0 and y[index] < y[index - 1] - _ORDER))


def _judge(x: Floats, y: Floats, suspect: int) -> Jump | None:
    """None if the suspect may belong to its neighbours' curve."""
    start = min(max(suspect - _NEIGHBOURS // 2, 0), max(len(x) - _NEIGHBOURS - 1, 0))
    x, y, place = x[start : start + _NEIGHBOURS + 1], y[start : start + _NEIGHBOURS + 1], suspect - start
    weights = np.ones(len(x))
    weights[place] = 0
    without = scan(x, y, weights, _EXPONENTS)
    best = without.squares.argmin()
    spare = len(x) - 4
    misfit = math.sqrt(without.squares[best] * (len(x) - 1) / spare) + LEAST_NOISE
    if spare == 1 and misfit > 2 * LEAST_NOISE:
        return None
    # The neighbours may leave the exponent open, and then the suspect gets the benefit of the doubt.
    plausible = without.residuals[without.squares < (_PLAUSIBLE * misfit) ** 2, place]
    jump = float(max(plausible.min(), 0) + min(plausible.max(), 0))
    # With few neighbours a close fit may be luck.
    if abs(jump) < max(LEAST_JUMP * max(1, 2 / spare), _DEVIATIONS * misfit * max(1, 9 / spare**2)):
        return None
    # A knee just before the last point is no fault of that point: some other curve then fits them all.
    if math.sqrt(scan(x, y, np.ones(len(x)), _EXPONENTS).squares.min()) < 2 * misfit:
        return None
    return Jump(misfit, suspect, jump)
