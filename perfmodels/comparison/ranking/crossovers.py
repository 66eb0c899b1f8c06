"""The ranges of one axis in which each contender is fastest, and the sizes at which that changes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from perfmodels.comparison.ranking.contenders import Contender, Values, points_along, values_of
from perfmodels.comparison.ranking.leaders import Standings
from perfmodels.comparison.ranking.table import table_points, table_verdicts
from perfmodels.comparison.ranking.ties import unbeaten
from perfmodels.model.entries import Floats, plain

_GRID_SIZES = 600  # at which the models are compared; the ends of a crossover's range are among them
_DIGITS = 12  # of a size that are kept, so that exp(ln 1000) is 1000 again


@dataclass(frozen=True, kw_only=True)
class Span:
    """A range of the ranking's axis in which one contender is fastest."""

    start: float
    end: float
    fastest: str
    tied: tuple[str, ...]
    """Those that the data cannot tell from the fastest."""
    extrapolated: bool
    """Whether the fastest was measured over only a part of it."""


@dataclass(frozen=True, kw_only=True)
class Crossover:
    """The size at which `after` becomes faster than `before`."""

    size: float
    low: float
    """The last size at which `after` is clearly slower."""
    high: float
    """The first size at which `before` is clearly slower."""
    before: str
    after: str
    extrapolated: bool
    """Whether it lies outside the measured range of one of the two."""


def size_grid(measured: Floats, count: int) -> Floats:
    """`count` sizes that cover the measured range evenly in ln size, and up to as many of the measured ones."""
    sizes = np.unique(measured)
    between = np.geomspace(sizes[0], sizes[-1], count)[1:-1]
    stride = len(sizes) // count + 1
    return np.unique([*between, *sizes[::stride], sizes[-1]])


def spans_and_crossovers(
    contenders: Sequence[Contender], axis: str, held: Mapping[str, float]
) -> tuple[list[Span], list[Crossover]]:
    """Compare the contenders' models over all that any of them measured along `axis`."""
    stretches, crossings = _standings(contenders, axis, held).leaders()

    def extrapolates(index: int, *log_sizes: float) -> bool:
        return bool(contenders[index].outside(points_along(axis, np.exp(log_sizes), held)).any())

    spans = []
    for stretch in stretches:
        span = Span(
            start=_size(stretch.start),
            end=_size(stretch.end),
            fastest=contenders[stretch.leader].name,
            tied=tuple(contenders[index].name for index in stretch.tied),
            extrapolated=extrapolates(stretch.leader, stretch.start, stretch.end),
        )
        spans.append(span)

    crossovers = []
    for crossing in crossings:
        crossover = Crossover(
            size=_size(crossing.at),
            low=_size(crossing.low),
            high=_size(crossing.high),
            before=contenders[crossing.before].name,
            after=contenders[crossing.after].name,
            extrapolated=extrapolates(crossing.before, crossing.at) or extrapolates(crossing.after, crossing.at),
        )
        crossovers.append(crossover)
    return spans, crossovers


def _standings(contenders: Sequence[Contender], axis: str, held: Mapping[str, float]) -> Standings:
    tabulated = table_points(contenders, [axis], held)
    in_table = table_verdicts(contenders, tabulated, values_of(contenders, tabulated), [axis])
    measured = tabulated[axis]
    sizes = size_grid(measured, _GRID_SIZES)
    values = values_of(contenders, points_along(axis, sizes, held))
    known = np.isfinite(values.time).all(axis=0)
    sizes, values = sizes[known], Values(*(table[:, known] for table in values))
    # The models only place a change between two of the table's sizes. Whether there is one is the table's verdict.
    before, after = in_table[:, measured.searchsorted(sizes, "right") - 1], in_table[:, measured.searchsorted(sizes)]
    is_measured = np.isin(sizes, measured)
    verdicts = np.where(is_measured, before, unbeaten(values) | (before & after))
    return Standings(np.log(sizes), np.log(values.time), verdicts, is_measured)


def _size(log_size: float) -> float:
    size: float = plain(float(f"{math.exp(log_size):.{_DIGITS}g}"))
    return size
