"""How one part of a kernel grows, from its sampled time at a few sizes.

Each candidate is weighed by how well it gives the times within their own errors, so that a part with few samples keeps
its prior odds and accuses nobody.
"""

from typing import NamedTuple

import numpy as np

from perfmodels.fitting import tuning
from perfmodels.fitting.numerics import TINY, Floats, probabilities_from

EXPONENTS, LEADING_SHARES, _ODDS = np.array(tuning.PartLaws.CANDIDATES).T
# What is not the leading power is in proportion to the size or, beside a power up to that, constant.
_LOWER_EXPONENTS = (EXPONENTS > 1.2).astype(float)
_LINEAR = (EXPONENTS == 1) & (LEADING_SHARES == 1)
_LEVELS = np.linspace(-3, 3, 13)  # the standard errors by which the last time may be off


def rises(ratios: Floats) -> Floats:
    """Each candidate's time over that at the largest size, with a column for each of these multiples of that size."""
    leading, lower = (np.exp(np.minimum(np.outer(b, np.log(ratios)), 300)) for b in (EXPONENTS, _LOWER_EXPONENTS))
    found: Floats = LEADING_SHARES[:, None] * leading + (1 - LEADING_SHARES[:, None]) * lower
    return found


# A power beside much of a lower one looks just like the end of a cache, so a candidate is only as steep as this.
_SLOPES = np.log(rises(np.array([0.25]))[:, 0]) / np.log(0.25)


class PartLaw(NamedTuple):
    probabilities: Floats
    """Of each candidate."""

    def chance_above(self, exponent: float) -> float:
        """The probability that it grows at least like this power, up to the largest size."""
        return float(self.probabilities @ (exponent - 1e-9 <= _SLOPES))

    def at_most(self, exponent: float) -> "PartLaw":
        """The same, given that it is no steeper."""
        possible = (self.probabilities + TINY) * (exponent >= EXPONENTS)
        return PartLaw(possible / possible.sum())

    @property
    def exponent(self) -> float:
        """The median."""
        return float(EXPONENTS[self.probabilities.cumsum().searchsorted(0.5)])


def part_law(sizes: Floats, seconds: Floats, variances: Floats, ticks: Floats, loops: bool) -> PartLaw:
    """`variances` are those of sampling. `ticks` are the seconds between samples at each size, or 0.

    A part that `loops` in Python is less sensitive to the memory than one long call in C is.
    """
    tuned = tuning.PartLaws
    # A part may be missed altogether, so a tick is added before logarithms are taken.
    floor = ticks + TINY + tuned.UNSEEN * seconds.max()

    def errors(expected: Floats) -> Floats:
        sampling = variances + ticks * np.maximum(expected - seconds, 0) + ticks**2
        found: Floats = np.sqrt(tuned.RUN_NOISE**2 + sampling / (np.maximum(expected, seconds) + floor) ** 2)
        return found

    levels = (seconds[-1] + floor[-1]) * np.exp(_LEVELS * errors(seconds)[-1])
    # A linear part may also have met a cliff in one of the last two gaps, as when new pages come from the system.
    is_before = np.arange(len(sizes)) < len(sizes) - np.array([[1], [2]])
    cliffs = np.vstack([sizes / sizes[-1] / np.where(is_before, height, 1) for height in tuned.CLIFFS])
    expected = levels[:, None, None] * np.vstack([rises(sizes / sizes[-1]), cliffs])
    spread = errors(expected)
    misses = np.log((seconds + floor) / (expected + floor)) / spread
    # Student's t, since one call may have met a slow spell or the end of a cache.
    likelihoods = -((tuned.FREEDOM + 1) / 2 * np.log1p(misses**2 / tuned.FREEDOM) + np.log(spread)).sum(axis=-1)
    odds = np.append(_ODDS, np.full(len(cliffs), tuned.CLIFF_ODDS_IN_LOOP if loops else tuned.CLIFF_ODDS))
    probabilities, of_cliffs = np.split(
        probabilities_from(np.logaddexp.reduce(likelihoods) + np.log(odds)), [len(_ODDS)]
    )
    probabilities[_LINEAR] += of_cliffs.sum()
    return PartLaw(probabilities)
