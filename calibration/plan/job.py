"""What is to be measured where, and what a measurement gives back. All of it can cross to a worker process."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, Protocol

from perfmodels.calibration.definition.kernel_type import Kernel
from perfmodels.calibration.definition.traits import Choices, Params, Point, Traits
from perfmodels.calibration.devices.target import Target
from perfmodels.calibration.plan.input_file import InputFile
from perfmodels.common.notes import Note
from perfmodels.measurements.metrics import TIME, Metric, metric_named
from perfmodels.measurements.parts import Split

if TYPE_CHECKING:
    from perfmodels.measurements.series import Series


CPU_TIME = "cpu-time"  # the variant's word; "cpu" would read as the architecture
_OWN_VARIANTS = ("cache", "launch", "clock")  # a parameter of such a name must not pass for one of these

StepKind = Literal["first", "warmed", "single"]
"""A climb's first step only loads what the kernel needs. In a single one, a long first call is the sample."""


class KernelSource(Protocol):
    """Where kernels come from: a name, a file, a command line."""

    def load(self) -> list[Kernel]: ...


@dataclass(frozen=True, kw_only=True)
class Job:
    """One kernel on one architecture, which becomes one series."""

    source: KernelSource
    index: int
    """Which of the source's kernels it is."""
    traits: Traits
    own_symbol: str = ""
    """What its source calls the kernel, whatever it is stored as."""
    target: Target
    metric: str = TIME.name
    """What the series holds. The calls are timed in any case, since their times decide what the budget allows."""
    with_memory: Literal["no", "where easy", "all"] = "no"
    """At which points the memory is measured too, as a second series. For all, one may need a process of its own."""
    dtype: str | None = None
    cold: bool = False
    """Whether the caches are flushed before each call."""
    graph: bool = False
    """Whether each batch of calls is launched as one graph."""
    single_calls: bool = False
    """Whether each sample is one call, however short."""
    cpu_clock: bool = False
    """Whether CPU time is measured instead of wall time."""
    aim: int | None = None
    """The size that the sampler is to choose its sizes for."""
    input: InputFile | None = None
    """The file whose parts the kernel gets in place of the size."""
    points: tuple[Point, ...] | None = None
    """None lets the sampler choose the sizes."""
    params: Params = ()
    """The parameters that go with sizes chosen by the sampler."""
    choices: Choices = ()
    """The parameters whose values are text. Each combination is a series of its own."""
    picks_points: bool = False
    """Whether only those of the `points` are measured that the budget allows."""
    revision: str | None = None
    """The one that it completes, when resuming."""

    def load_kernel(self) -> Kernel:
        kernel = self.source.load()[self.index]
        kernel = kernel.versions.get(self.target.kind, kernel)
        return self.input.given_to(kernel) if self.input else kernel

    @property
    def variant(self) -> dict[str, str]:
        """What tells its series from the symbol's others on the same architecture."""
        variant = dict(self.traits.variant)
        for name, value in self.choices:
            variant[f"{name} parameter" if name in (*variant, *_OWN_VARIANTS) else name] = value
        if self.dtype:
            variant["dtype"] = self.dtype
        if self.cold:
            variant["cache"] = "cold"
        if self.graph:
            variant["launch"] = "graph"
        if self.cpu_clock:
            variant["clock"] = CPU_TIME
        return variant

    @property
    def series(self) -> "Series":
        """Its series before anything is measured."""
        # Imported only here, so that workers start without the fitting that a series brings along.
        from perfmodels.measurements.entries import Entries
        from perfmodels.measurements.series import Series

        params = self.points[0].params if self.points else self.params
        has_size = self.points is None or self.points[0].size is not None
        return Series(
            arch=self.target.name,
            entries=Entries.none(dict(params)),
            variant=self.variant,
            metric=self.metric,
            size_unit=self.traits.size_unit if has_size else None,
            device=self.target.device,
            planned=tuple(point.as_dict() for point in self.points or () if not self.picks_points),
            finished=False,
        )

    @property
    def quantity(self) -> Metric:
        """What its `metric` names."""
        return metric_named(self.metric)

    @property
    def title(self) -> str:
        """Its name in messages: "gemm on cpu (float64)"."""
        words = [*self.variant.values(), *([] if self.metric == TIME.name else [self.metric])]
        return " ".join([self.traits.symbol, "on", self.target.name, *(f"({word})" for word in words)])


@dataclass(frozen=True, kw_only=True)
class Visit:
    """A few samples at one point, taken one after another."""

    times: list[float]
    """The seconds of one call, in each sample."""
    calls: int = 1
    """In each sample."""
    amount: float | None = None
    """What the meter of the job's metric read in one further, untimed call. It is None for time."""
    waits: list[float] = field(default_factory=list)
    """For each time, the seconds of it that were spent waiting for a core. Empty without `probes`."""
    probes: tuple[float, ...] = ()
    """The seconds of each speed probe around the visit."""
    first_call: float | None = None
    """The seconds of the warm-up call, in the visit that made it."""
    first_wait: float = 0.0
    """The seconds of that call that were spent waiting for a core."""
    facts: Mapping[str, Any] = field(default_factory=dict)
    """The fields of the entry that are not timings."""
    launch: float | None = None
    """The host's seconds to launch one call, where they are not part of `times`."""
    floor: float = 0.0
    """The seconds that the same stopwatch reports for a call that does nothing."""
    preparation: float = 0.0
    """Seconds spent on setup and warm-up, which a process pays once for a point."""
    overhead: float = 0.0
    """Seconds that are no cost of this point: replacing a dead worker, or bringing an idle device up to speed."""
    throttled: bool = False
    """Whether the device was running far below its usual speed."""
    may_compile: bool = False
    """Whether a first call at another size may take seconds longer, to compile."""
    memory_share: float = 0.0
    """The part of the host's free memory that measuring up to this size takes."""
    device_share: float = 0.0
    """The part of an accelerator's that this point takes."""
    busy_threads: float = 0.0
    """The cores that were kept busy, for each thread that the kernel was allowed."""
    peak_memory: int = 0
    """The most bytes that the measuring process has held so far."""
    memory: "Visit | VisitFailed | None" = None
    """In a step, the reading of the memory, or why there is none."""
    extra_cost: float = 0.0
    """The seconds that a step took beyond those of a first visit. They are below zero if it had no warm-up."""
    single_from: float = math.inf
    """A step whose call takes so many seconds would make only that call, if asked to."""
    long_calls: int = 2
    """How many calls a visit like this makes, once each is long enough to be a sample by itself."""
    split: Split | None = None
    """In a step, how its first call's time divided among the functions that it called."""
    replaces_splits: bool = False
    """Whether the earlier steps' splits no longer count, since later ones are taken in another way."""
    input_length: int = 0
    """That of the longest input that has one."""
    notes: tuple[Note, ...] = ()
    versions: Mapping[str, str] = field(default_factory=dict)
    """Those of the numerical libraries in the measuring process."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The device's `settings`."""

    @property
    def running_times(self) -> list[float]:
        """The `times` without their waits for a core."""
        return [time - waited for time, waited in itertools.zip_longest(self.times, self.waits, fillvalue=0.0)]


class VisitFailed(Exception):
    """The kernel failed at one point. Others may still work.

    `reason` is a clause that follows "failed at size N: ", and `details` is a traceback or the end of the output.
    `crashed` says that the process has died, or has lost its device.
    """

    def __init__(self, reason: str, details: str = "", timed_out: bool = False, crashed: bool = False) -> None:
        super().__init__(reason, details, timed_out, crashed)  # so that it survives pickling
        self.reason = reason
        self.details = details
        self.timed_out = timed_out
        self.crashed = crashed


class Unmeasurable(VisitFailed):
    """The metric cannot be known for this kernel, so what was read at other points is in doubt too."""


class NeedsNewProcess(VisitFailed):
    """What has run in this process before would spoil the reading."""


class Executor(Protocol):
    """Something that runs a job's kernel: this process, or one worker process after another."""

    process: int
    """Counts the processes that have been used, from 0."""
    renewable: bool
    """Whether each `start` gives a fresh process."""

    def start(self) -> None:
        """Load the kernel and open the device."""

    def visit(self, point: Point, timeout: float | None) -> Visit:
        """Take a few samples, or raise `VisitFailed`. `timeout` is the most seconds for a setup or a call."""

    def step(self, point: Point, timeout: float | None, how: StepKind) -> Visit:
        """A first visit with no other point's inputs beside it, which also reads the memory if the job asks for it."""

    def close(self) -> None: ...
