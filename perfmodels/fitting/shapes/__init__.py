"""Curves that a · size^b + c with a growing power cannot continue: flat, logarithmic, falling and explosive ones.

A shape is taken only on clear evidence, since most curves that start flat or slowly do go on to grow like a power.
"""

from perfmodels.fitting import tuning
from perfmodels.fitting.numerics import Floats
from perfmodels.fitting.shapes.base import Shape
from perfmodels.fitting.shapes.explosive import fit_explosive
from perfmodels.fitting.shapes.falling import fit_falling
from perfmodels.fitting.shapes.flat import fit_flat
from perfmodels.fitting.shapes.logarithmic import fit_logarithmic

__all__ = ["Shape", "find_shape"]


def find_shape(x: Floats, y: Floats, weights: Floats, noise: float) -> Shape | None:
    """The shape of ln time `y` against ln size `x`, or None for a power. `noise` is what the curve's kinks suggest."""
    if len(x) < 3:
        return None
    (x0, x1), (y0, y1) = x[-2:].tolist(), y[-2:].tolist()
    if (y1 - y0) / (x1 - x0) > tuning.Explosive.SLOPE:
        explosive = fit_explosive(x, y, weights)
        if explosive:
            return explosive
    tuned = tuning.Shapes
    start = min(int(x.searchsorted(x1 - tuned.END_SPAN)), len(x) - 2)
    ends_growing = y1 - y[start] > tuned.GROWING_SLOPE * (x1 - x[start]) + tuned.GROWING_DEVIATIONS * noise
    falling = fit_falling(x, y, weights)
    if falling or ends_growing:
        return falling
    return fit_logarithmic(x, y, weights) or fit_flat(x, y, weights)
