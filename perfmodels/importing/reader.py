"""What a reader is, and what it gives. It only says what a file holds; `perfmodels.importing` makes series of that."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from perfmodels.common.notes import Note
from perfmodels.errors import DataError
from perfmodels.importing.document import Document
from perfmodels.importing.rates import Rate, Work
from perfmodels.measurements.entries import Floats
from perfmodels.measurements.profile import Kind, Program

__all__ = ["Document", "Hints", "Program", "Reader", "Report", "Timing"]

# No clock gives a time outside these, in seconds.
SHORTEST_TIME = 1e-30
LONGEST_TIME = 1e30

ALLOCATED = Note(
    "allocated-bytes", "This memory is what a call allocates, as its tool reports it, and not the most that it holds."
)

# The values of `Reader.precedence`.
BINARY = -1  # a format whose bytes might look like some text's
ORDINARY = 0
LAST_RESORT = 1  # a format that the others are special cases of
IN_ANY_TEXT = 2  # lines that a log or a script may have by chance


@dataclass(frozen=True, kw_only=True)
class Hints:
    """What the user said, for what a file leaves open."""

    unit: float | None = None
    """--unit, as the seconds in one. It overrules a table's headers, but not a cell's own unit."""
    rate: Rate | None = None
    """--unit, where it says that a table holds rates."""
    work: Work | None = None
    """--work"""
    size_unit: str | None = None
    """--size-unit"""
    decimal: Literal[".", ","] | None = None
    """--decimal"""
    size_column: str | None = None
    """--size-column: the column or parameter that is the size. A reader needs it only to tell sizes from times."""
    time_columns: tuple[str, ...] = ()
    """--time-column: the columns or metrics that are times."""
    name_column: str | None = None
    """--name-column"""
    count_column: str | None = None
    """--count-column"""
    sheet: str | None = None
    """--sheet"""
    param_columns: tuple[str, ...] = ()
    """--param-column"""
    ignored_columns: tuple[str, ...] = ()
    """--ignore-column"""
    keep_failed: bool = False
    """--keep-failed: runs whose exit code is not 0 are timings too."""
    program_energy: bool = False
    """--program-energy: give the energy of a whole program run, where a profiler sampled it."""

    @property
    def describe_a_table(self) -> bool:
        return bool(
            self.time_columns
            or self.name_column
            or self.count_column
            or self.param_columns
            or self.ignored_columns
            or self.rate
        )


class Reading(NamedTuple):
    """One way to read a file."""

    case: str
    """The beginning of a sentence: "For times in seconds"."""
    options: Sequence[str]
    unit: str | None = None
    """An example of a unit of time, where the file may lack one. The user's own takes its place."""

    def spelled(self, has_unit: bool) -> tuple[str, list[str]]:
        if self.unit is None or has_unit:
            return self.case, list(self.options)
        return f"{self.case}, in {self.unit} (or give another unit)", [*self.options, "--unit", self.unit]


class Undecided(DataError):
    """A file could be read in several ways, and options would settle which."""

    def __init__(self, finding: str, choices: Sequence[Reading] = ()) -> None:
        self.finding, self.choices = finding, choices
        super().__init__(self.with_command([]))

    def with_command(self, command: Sequence[str]) -> str:
        """The message, with each choice as a command that begins with these words."""
        choices = [choice.spelled(has_unit="--unit" in command) for choice in self.choices]
        lines = [f"{case}:\n  {shlex.join(_overruled(command, options))}" for case, options in choices]
        return "\n".join([self.finding, *lines])


def _overruled(command: Sequence[str], options: Sequence[str]) -> list[str]:
    """The command with these options, which take the place of the user's where only one can count."""
    words = list(command)
    for flag in {"--pattern", "--unit", "--work"}.intersection(words, options):
        start = words.index(flag)
        del words[start : start + 2]
    return [*words, *options]


class Curve(NamedTuple):
    """Many rows that differ only in their size. A rounding is NaN where there is none."""

    sizes: Floats
    means: Floats
    roundings: Floats


@dataclass(kw_only=True, slots=True)
class Timing:
    """One row of a file. Times are seconds for one call; what the file does not give is None."""

    name: str
    mean: float
    """0 where the file rounds it away; such a row is skipped and reported."""
    calls: int | None = None
    """How many calls `mean` averages: 1 for a single measurement."""
    stddev: float | None = None
    """Of one call, with the divisor n − 1."""
    raw: Sequence[float] | None = None
    """All the samples, if the file has them. `mean`, `calls` and `stddev` then follow from these."""
    rounding: float | None = None
    """How far the printing of digits may have moved `mean`."""
    recovered: bool = False
    """The time was printed as zero, and `mean` was worked out from other columns."""
    size: float | None = None
    size_unit: str = "n"
    """Set these two only where the format itself says what the size is."""
    size_name: str | None = None
    """The header of the size's column."""
    axes: Mapping[str, float | str] = field(default_factory=dict)
    """The row's other settings, in the file's order. One number may become the size; texts become variants."""
    params: Mapping[str, float] = field(default_factory=dict)
    """Numbers that are known to be no size, such as a thread count."""
    variant: Mapping[str, str] = field(default_factory=dict)
    """Texts that set its series apart, under any keys: `{"dtype": "float32"}`."""
    arch: str | None = None
    """Where it ran, as `cpu:8` or `cuda0`."""
    device: Mapping[str, Any] = field(default_factory=dict)
    """That processor's `name`, and any other key of a series' `device` in docs/file-format.md."""
    metric: str = "time"
    """The name of a `Metric`, in whose unit the times then are."""
    kind: Kind = "kernel"
    """In a profile: a "kernel", a "region" that holds others, or the "runtime" library's own work."""
    worker: str | None = None
    """In a profile: the thread or rank that ran it."""
    facts: Mapping[str, float] = field(default_factory=dict)
    """Further fields of an `Entry`, such as `moved_bytes`."""
    failed: bool = False
    """The run at this point failed, and `mean` is 0. The report names it among what is `skipped`."""
    cut: bool = False
    """The tool shortened the name, so that other timers may share it."""
    warning: str | None = None
    """What to doubt about its series. It is stored, and shown with the model."""
    curve: Curve | None = field(default=None, compare=False)
    """Where a `Timing` for each of a million sizes would be too slow: all of them, of which this one is the first."""

    @property
    def is_usable(self) -> bool:
        return SHORTEST_TIME < self.mean < LONGEST_TIME


@dataclass(kw_only=True)
class Report:
    """The results of one run of a tool. A file may hold several."""

    layout: str
    """For people, as `Kokkos text` or `hyperfine JSON`."""
    timings: list[Timing] = field(default_factory=list)
    skipped: list[tuple[str, str]] = field(default_factory=list)
    """What was left out, and why: `("BM_fill/1000", "the benchmark failed")`. Equal reasons are shown together."""
    notes: list[str] = field(default_factory=list)
    """Sentences on what was assumed."""
    columns: str = ""
    """Which columns were taken for what, where the format leaves that open."""
    advice: str = ""
    """What to do if no timing is usable."""
    counters: dict[str, dict[str, Any]] = field(default_factory=dict)
    """This, `machine` and `versions` become the run's keys of those names in docs/file-format.md."""
    program: Program | None = None
    """Set by a profiler, whose rows are the timers of one program; two with one name are then two timers."""
    machine: dict[str, Any] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    circumstances: dict[str, str] = field(default_factory=dict)
    """What all its timings share, such as the commit. Reports that differ in any are never pooled."""
    host: str | None = None
    """Only our own exports set it; other tools' host names go into `machine`."""
    preamble: str = ""
    """The lines before it, in which --size-from looks if the path does not match."""


@dataclass(frozen=True)
class Reader:
    """One layout of one tool's output."""

    name: str
    """For --from."""
    recognises: Callable[[Document], bool]
    """Quick, by content, and never raising. It says yes to a damaged file of its format too."""
    read: Callable[[Document, Hints], list[Report]]
    """Raises DataError with the line, what was found and what to do; the caller adds the file's name."""
    precedence: int = ORDINARY
    """It is asked only if no reader with a lower value recognises the file."""
    is_plain_table: bool = False
    """Whether its files are read as any table is, once the user names a column of times or of names."""
