"""A timing on its way into a series."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import TypeVar

from perfmodels.importing.reader import Timing
from perfmodels.importing.sources import Source
from perfmodels.measurements.series import SeriesKey

_Key = TypeVar("_Key", bound=Hashable)


@dataclass(slots=True)
class Placed:
    """A timing, with the symbol, the series and the point that it is stored under."""

    source: Source
    timing: Timing
    symbol: str
    arch: str
    variant: dict[str, str]
    size: float | None = None
    size_unit: str | None = None
    size_name: str | None = None
    params: dict[str, float] = field(default_factory=dict)

    @property
    def key(self) -> SeriesKey:
        return SeriesKey(self.arch, tuple(sorted(self.variant.items())), self.timing.metric, self.size_unit)

    @property
    def point(self) -> tuple[object, ...]:
        return self.size, *sorted(self.params.items())


def grouped(placed: Iterable[Placed], key: Callable[[Placed], _Key]) -> dict[_Key, list[Placed]]:
    """In the order in which the keys first come."""
    groups: dict[_Key, list[Placed]] = {}
    for one in placed:
        groups.setdefault(key(one), []).append(one)
    return groups
