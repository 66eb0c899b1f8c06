"""How one series changed from its baseline: by size, overall, and in its growth and fixed cost."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from perfmodels.common.notes import Note
from perfmodels.fitting.difference import Interval

Verdict = Literal["pass", "undecided", "regression"]

NEGLIGIBLE = 0.02  # a smaller change is given, but is not called one


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """A change of time as a fraction, with its 95% interval: 0.1 is 10% slower."""

    change: float
    low: float | None
    high: float | None
    """The ends are None where the noise is unknown."""

    @property
    def sign(self) -> int:
        """1 if it is clearly slower, -1 if clearly faster, else 0."""
        if abs(self.change) < NEGLIGIBLE:
            return 0
        interval = interval_of(self)
        if interval.is_above(0):
            return 1
        return -1 if interval.is_below(0) else 0


def interval_of(estimate: Estimate) -> Interval:
    """Its interval as fractions. An unknown one is neither above nor below any threshold."""
    if estimate.low is None or estimate.high is None:
        return Interval(math.nan, math.nan)
    return Interval(estimate.low, estimate.high)


@dataclass(frozen=True, kw_only=True)
class PointChange(Estimate):
    """The change at one size and set of parameters."""

    size: float | None
    params: Mapping[str, float]
    old: float
    new: float
    """Both sides' values, in the metric's unit: seconds for a time."""
    modelled: bool
    """Whether one side was not measured here, so that its model fills in."""


@dataclass(frozen=True, kw_only=True)
class BandChange(Estimate):
    """The geometric mean of the change over a third or a half of the points."""

    band: str
    """`small`, `middle` or `large`."""
    first: float | None
    last: float | None
    """Its sizes; None where the points are ordered by time instead."""


@dataclass(frozen=True, kw_only=True)
class Shift:
    """A coefficient of a·size^b + c on both sides, and the interval of its difference."""

    old: float
    new: float
    low: float | None
    high: float | None
    changed: bool


@dataclass(frozen=True)
class AddedTime:
    """One of the project's functions that takes longer than it did, with what it calls outside the project."""

    function: str
    file: str
    line: int | None
    added: float
    """The seconds for one call of the benchmark, at the size that has gained the most."""
    old_calls: int
    new_calls: int


@dataclass(frozen=True, kw_only=True)
class Change:
    """One series against its baseline."""

    symbol: str
    name: str
    """The architecture, and whatever tells the series from the symbol's others."""
    arch: str
    baseline_arch: str
    variant: str | None
    metric: str
    size_unit: str | None
    overall: Estimate
    """The geometric mean over the sizes."""
    bands: tuple[BandChange, ...]
    sizes: tuple[PointChange, ...]
    worst: Estimate
    """Of these, what speaks most for a slowdown: the whole, unless a part is clearly worse or decides the verdict."""
    exponent: Shift | None
    fixed_cost: Shift | None
    """b and c of a·size^b + c. They are None where the sizes cannot determine them."""
    direction: str
    """`slower`, `faster`, `mixed`, `unchanged` (no clear change), or `unknown` where there is no interval."""
    verdict: Verdict | None
    """None without a threshold."""
    threshold: float | None = None
    """The slowdown that it was held to, as a fraction."""
    doubt: Note | None
    """Why these figures are no ground for a pass, whatever they are."""
    evidence: str
    """What the intervals rest on, in words."""
    calls: int | None = None
    """The fewest calls that were timed at a size. A slow call that is much rarer than one in so many goes unseen."""
    notes: tuple[Note, ...]
    functions: tuple[AddedTime, ...] = ()
    """Those that have added the time, where two revisions were measured in turns. The first has added the most."""
