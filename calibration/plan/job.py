"""What is to be measured where, and what a measurement gives back. All of it can cross to a worker process."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from perfmodels.calibration.definition import Kernel, Point, Traits

if TYPE_CHECKING:
    from perfmodels.model.history import Series


CPU_TIME = "cpu-time"  # the variant's word; "cpu" would read as the architecture


class Source(Protocol):
    """Where kernels come from: a name, a file, a command line."""

    def load(self) -> list[Kernel]: ...


@dataclass(frozen=True)
class Place:
    """An architecture, as the means to run on it."""

    name: str
    device: Mapping[str, Any] = field(default_factory=dict)
    threads: int = 1
    core: int | None = None
    gpu: int | None = None


@dataclass(frozen=True, kw_only=True)
class Job:
    """One kernel on one architecture, which becomes one series."""

    source: Source
    index: int
    traits: Traits
    place: Place
    dtype: str | None = None
    cold: bool = False
    cpu_clock: bool = False
    """Whether CPU time is measured instead of wall time."""
    aim: int | None = None
    """The size that the sampler is to choose its sizes for."""
    points: tuple[Point, ...] | None = None
    """None lets the sampler choose the sizes."""
    params: tuple[tuple[str, float], ...] = ()
    """The parameters that go with sizes chosen by the sampler."""
    revision: str | None = None
    """The one that it completes, when resuming."""

    @property
    def variant(self) -> dict[str, str]:
        words = {**self.traits.variant, "dtype": self.dtype, "cache": "cold" if self.cold else None}
        words["clock"] = CPU_TIME if self.cpu_clock else None
        return {key: word for key, word in words.items() if word}

    @property
    def series(self) -> "Series":
        """Its series before anything is measured."""
        # Only here, so that workers start without the library.
        from perfmodels.model.entries import Entries
        from perfmodels.model.history import Series

        return Series(
            arch=self.place.name,
            entries=Entries.none(dict(self.points[0].params if self.points else self.params)),
            variant=self.variant,
            size_unit=self.traits.size_unit if self.points is None or self.points[0].size is not None else None,
            device=self.place.device,
            planned=tuple(point.as_dict() for point in self.points or ()),
            finished=False,
        )

    @property
    def title(self) -> str:
        return " ".join([self.traits.symbol, "on", self.place.name, *(f"({w})" for w in self.variant.values())])


@dataclass(frozen=True, kw_only=True)
class Visit:
    """A few samples at one point, taken one after another."""

    times: list[float]
    waits: list[float] = field(default_factory=list)
    """For each time, the seconds of it that were spent waiting for a core. Empty without `probes`."""
    probes: tuple[float, ...] = ()
    """The seconds of each speed probe around the visit."""
    first_call: float | None = None
    """The seconds of the warm-up call, in the visit that made it."""
    facts: Mapping[str, Any] = field(default_factory=dict)
    """The fields of the entry that are not timings."""
    launch: float | None = None
    floor: float = 0.0
    """What the same method reports for a call that does nothing."""
    preparation: float = 0.0
    """Seconds spent on setup and warm-up, which a process pays once for a point."""
    memory_share: float = 0.0
    """The part of the free memory that measuring up to this size takes."""
    busy_threads: float = 0.0
    peak_memory: int = 0
    notes: tuple[str, ...] = ()
    versions: Mapping[str, str] = field(default_factory=dict)


class VisitFailed(Exception):
    """The kernel failed at one point. Others may still work."""

    def __init__(self, reason: str, details: str = "", timed_out: bool = False, crashed: bool = False) -> None:
        super().__init__(reason, details, timed_out, crashed)
        self.reason = reason
        self.details = details
        self.timed_out = timed_out
        self.crashed = crashed


class Bench(Protocol):
    """Something that runs a job's kernel: this process, or one worker process after another."""

    process: int
    """Counts the processes that have been used, from 0."""
    renewable: bool

    def start(self) -> None:
        """Get ready to visit, in a fresh process if it is `renewable`."""

    def visit(self, point: Point, timeout: float | None) -> Visit: ...

    def close(self) -> None: ...
