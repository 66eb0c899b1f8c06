"""One run of a program as its profiler saw it: every timer, and the totals that can be given without counting twice."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from perfmodels.common.notes import Note, as_note
from perfmodels.errors import DataError
from perfmodels.measurements.arch import CPU, UNKNOWN, Arch, in_order
from perfmodels.measurements.series import RunInfo

Kind = Literal["kernel", "region", "runtime"]

PROGRAM_ID = 8  # letters; the run ids of a recorded program's children begin with its own

_ROUNDING = 1.001  # a sum of printed times may exceed their printed total by this factor


@dataclass(frozen=True, kw_only=True)
class Program:
    """The whole of a program's run, in seconds, as far as its profiler says."""

    seconds: float | None = None
    kernel_seconds: float | None = None
    kernel_calls: int | None = None
    nested: bool = False
    """Whether timers may enclose each other, so that their times must not be added."""
    concurrent: bool = False
    """Whether kernels ran at the same time as each other, or as the program around them."""


@dataclass(frozen=True, kw_only=True)
class Timer:
    """All the calls of one kernel, region or routine of the runtime."""

    name: str
    kind: Kind
    arch: str
    calls: int | None
    total: float | None
    """In seconds; None where its source rounded it to zero."""
    imprecise: bool = False
    workers: Mapping[str, tuple[int, float]] = field(default_factory=dict)
    """The calls and the seconds of each thread or process."""

    @property
    def group(self) -> str:
        """The heading under which it is shown."""
        if self.kind == "region":
            return "regions"
        if self.kind == "runtime":
            return "runtime"
        if Arch(self.arch).is_accelerator:
            return "GPU kernels"
        return "CPU kernels" if CPU in self.arch else "kernels"


@dataclass(frozen=True, kw_only=True)
class Share(Timer):
    """A timer, with its time for a call and its fractions of the kernels' time and of the program's."""

    mean: float | None
    of_kernels: float | None
    of_program: float | None


@dataclass(frozen=True, kw_only=True)
class Load:
    """The calls and the seconds of one worker or device."""

    name: str
    calls: int
    total: float | None
    """None where it would be a sum of timers that may nest."""
    longest: float
    """The seconds of its longest timer."""


@dataclass(frozen=True, kw_only=True)
class Profile:
    """Times are seconds and shares are fractions. What the source does not allow to be known is None."""

    title: str
    timers: tuple[Share, ...]
    workers: tuple[Load, ...]
    counters: Mapping[str, Mapping[str, Any]]
    total: float | None
    in_kernels: float | None
    outside_kernels: float | None
    kernel_share: float | None
    calls: int
    notes: tuple[Note, ...]
    size: float | None = None

    def adds_up(self, timer: Timer) -> bool:
        """Whether a timer's time is in no other's."""
        return timer.kind == "kernel" and not any(note.kind == "nested-timers" for note in self.notes)

    @classmethod
    def of(
        cls,
        title: str,
        program: Program,
        timers: Sequence[Timer],
        counters: Mapping[str, Mapping[str, Any]],
        notes: Sequence[str] = (),
    ) -> "Profile":
        """Add up a program's timers, as far as that counts nothing twice."""
        kernels = [timer for timer in timers if timer.kind == "kernel"]
        total = program.seconds or None
        in_kernels = _time_in_kernels(program, kernels)
        overlap = program.concurrent or bool(in_kernels and total and in_kernels > _ROUNDING * total)
        longest_first = sorted(timers, key=lambda timer: -(timer.total or 0))
        return cls(
            title=title,
            timers=tuple(_share(timer, in_kernels, total) for timer in longest_first),
            workers=tuple(_loads(timers, program.nested)),
            counters=counters,
            total=total,
            in_kernels=in_kernels,
            outside_kernels=max(total - in_kernels, 0) if total and in_kernels and not overlap else None,
            kernel_share=None if overlap else _ratio(in_kernels, total),
            calls=program.kernel_calls or sum(timer.calls or 0 for timer in kernels),
            notes=(*map(as_note, notes), *_notes_on_sums(program, timers, overlap)),
        )

    @classmethod
    def stored_in(cls, title: str, runs: Sequence[RunInfo]) -> "Profile":
        """From the runs that a program and its children left, each of which holds its own symbol's timers."""
        try:
            return cls._from_runs(title, runs)
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise DataError(
                f"The profile of run {runs[0].id} is damaged ({error!r}). Import or record it again."
            ) from None

    @classmethod
    def _from_runs(cls, title: str, runs: Sequence[RunInfo]) -> "Profile":
        # A recorder saves along the way, so the part with the longest time knows the whole program's.
        parts = sorted((run.extra["profile"] for run in runs), key=lambda part: part["program"]["seconds"] or 0)
        program = Program(**parts[-1]["program"])
        timers = [Timer(**timer) for part in parts for timer in part["timers"]]
        symbols_by_process: dict[str, int] = {}
        for run in runs:
            symbols_by_process[run.id] = max(symbols_by_process.get(run.id, 0), run.extra["profile"]["symbols"])
        if len(symbols_by_process) > 1:
            program = dataclasses.replace(program, concurrent=True)
            timers = _merged(timers)
        notes = []
        if (missing := sum(symbols_by_process.values()) - len(parts)) > 0:
            notes.append(Note("runs-missing", f"{missing:,} of its runs are no longer in the store.", count=missing))
        counters = {name: counter for run in runs for name, counter in run.counters.items()}
        return cls.of(title, program, timers, counters, notes)


def stored_profile(program: Program, timers: Sequence[Timer], symbols: int) -> dict[str, Any]:
    """What a run file keeps under `extra.profile`. `symbols` counts the files of the whole program run."""
    return {"program": dataclasses.asdict(program), "symbols": symbols, "timers": [vars(timer) for timer in timers]}


def _merged(timers: Sequence[Timer]) -> list[Timer]:
    """One timer for each name and architecture, from those of several processes."""
    alike: dict[tuple[str, str], list[Timer]] = {}
    for timer in timers:
        alike.setdefault((timer.name, timer.arch), []).append(timer)
    return list(map(_sum_of, alike.values()))


def _sum_of(timers: list[Timer]) -> Timer:
    # What is a region in any process must stay out of the kernels' sum.
    model = next((timer for timer in timers if timer.kind == "region"), timers[0])
    return dataclasses.replace(
        model,
        calls=sum(timer.calls or 0 for timer in timers),
        total=sum(timer.total or 0 for timer in timers),
        workers={name: load for timer in timers for name, load in timer.workers.items()},
    )


def _time_in_kernels(program: Program, kernels: list[Timer]) -> float | None:
    if program.kernel_seconds:
        return program.kernel_seconds
    if program.nested:
        return None
    return sum(timer.total or 0 for timer in kernels) or None


def _notes_on_sums(program: Program, timers: Sequence[Timer], overlap: bool) -> list[Note]:
    notes = []
    if program.nested:
        notes.append(Note("nested-timers", "These timers may enclose each other, so their times are not added up."))
    elif overlap:
        finding = (
            "Kernels ran concurrently, so their sum is no part of the total time, and may exceed it. "
            "A block that only waits for another thread or process is in that sum too."
        )
        notes.append(Note("concurrent-kernels", finding))
    if any(timer.kind == "region" for timer in timers):
        notes.append(Note("regions", "Regions overlap kernels and each other, and are in no sum."))
    return notes


def _share(timer: Timer, in_kernels: float | None, total: float | None) -> Share:
    return Share(
        **vars(timer),
        mean=_ratio(timer.total, timer.calls),
        of_kernels=_ratio(timer.total, in_kernels),
        of_program=_ratio(timer.total, total),
    )


def _ratio(part: float | None, whole: float | None) -> float | None:
    return part / whole if part is not None and whole else None


def _loads(timers: Sequence[Timer], nested: bool) -> list[Load]:
    by_worker: dict[str, list[tuple[int, float]]] = {}
    for timer in timers:
        for name, calls_and_seconds in _workers_of(timer).items():
            by_worker.setdefault(name, []).append(calls_and_seconds)
    loads = []
    for name in in_order(by_worker):
        calls, seconds = zip(*by_worker[name], strict=True)
        may_nest = nested and len(seconds) > 1
        loads.append(Load(name=name, calls=sum(calls), total=None if may_nest else sum(seconds), longest=max(seconds)))
    return loads


def _workers_of(timer: Timer) -> Mapping[str, tuple[int, float]]:
    """Whose load a timer is: that of the host's threads that ran it, or else that of its architecture."""
    on_host = timer.kind != "region" and not Arch(timer.arch).is_accelerator
    if timer.workers and on_host:
        return timer.workers
    if timer.kind != "kernel" or timer.arch == UNKNOWN:
        return {}
    return {timer.arch: (timer.calls or 0, timer.total or 0)}
