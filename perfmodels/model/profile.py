"""One run of a program as its profiler saw it: every timer, and the totals that can be given without counting twice."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from perfmodels.errors import DataError
from perfmodels.model import architectures
from perfmodels.model.history import RunInfo

Kind = Literal["kernel", "region", "runtime"]

PROGRAM_ID = 8  # letters; the run ids of a recorded program's children begin with its own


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
    name: str
    kind: Kind
    arch: str
    calls: int | None
    total: float | None
    """None where its source rounded it to zero."""
    imprecise: bool = False
    workers: Mapping[str, tuple[int, float]] = field(default_factory=dict)
    """The calls and the seconds of each."""

    @property
    def group(self) -> str:
        if self.kind != "kernel":
            return {"region": "regions", "runtime": "runtime"}[self.kind]
        return (
            "GPU kernels" if architectures.is_device(self.arch) else "CPU kernels" if "cpu" in self.arch else "kernels"
        )


@dataclass(frozen=True, kw_only=True)
class Share(Timer):
    mean: float | None
    of_kernels: float | None
    of_program: float | None


@dataclass(frozen=True, kw_only=True)
class Load:
    """Of one worker or device."""

    name: str
    calls: int
    total: float | None
    """None where it would be a sum of timers that may nest."""
    longest: float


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
    notes: tuple[str, ...]

    @classmethod
    def of(
        cls,
        title: str,
        program: Program,
        timers: Sequence[Timer],
        counters: Mapping[str, Mapping[str, Any]],
        notes: Sequence[str] = (),
    ) -> "Profile":
        kernels = [timer for timer in timers if timer.kind == "kernel"]
        inside = program.kernel_seconds or (
            None if program.nested else sum(timer.total or 0 for timer in kernels) or None
        )
        whole, remarks = program.seconds or None, list(notes)
        overlap = program.concurrent or bool(inside and whole and inside > 1.001 * whole)
        if program.nested:
            remarks.append("These timers may enclose each other, so their times are not added up.")
        elif overlap:
            remarks.append(
                "Kernels ran concurrently, so their sum is no part of the total time, and may exceed it. "
                "A block that only waits for another thread or process is in that sum too."
            )
        if any(timer.kind == "region" for timer in timers):
            remarks.append("Regions overlap kernels and each other, and are in no sum.")
        shares = [
            Share(
                **vars(timer),
                mean=_ratio(timer.total, timer.calls),
                of_kernels=_ratio(timer.total, inside),
                of_program=_ratio(timer.total, whole),
            )
            for timer in sorted(timers, key=lambda timer: -(timer.total or 0))
        ]
        return cls(
            title=title,
            timers=tuple(shares),
            workers=tuple(_loads(timers, program.nested)),
            counters=counters,
            total=whole,
            in_kernels=inside,
            outside_kernels=max(whole - inside, 0) if whole and inside and not overlap else None,
            kernel_share=None if overlap else _ratio(inside, whole),
            calls=program.kernel_calls or sum(timer.calls or 0 for timer in kernels),
            notes=tuple(remarks),
        )

    @classmethod
    def stored_in(cls, title: str, runs: Sequence[RunInfo]) -> "Profile":
        """From the runs that a program and its children left, each of which holds its own symbol's timers."""
        try:
            parts = sorted((run.extra["profile"] for run in runs), key=lambda part: part["program"]["seconds"] or 0)
            timers = [Timer(**timer) for part in parts for timer in part["timers"]]
            program, expected = Program(**parts[-1]["program"]), dict[str, int]()
            for run in runs:
                expected[run.id] = max(expected.get(run.id, 0), run.extra["profile"]["symbols"])
            if len(expected) > 1:
                program, timers = dataclasses.replace(program, concurrent=True), _merged(timers)
            missing = sum(expected.values()) - len(parts)
            notes = [f"{missing:,} of its runs are no longer in the store."] * (missing > 0)
            counters = {name: counter for run in runs for name, counter in run.counters.items()}
            return cls.of(title, program, timers, counters, notes)
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise DataError(
                f"The profile of run {runs[0].id} is damaged ({error!r}). Import or record it again."
            ) from None


def stored_profile(program: Program, timers: Sequence[Timer], symbols: int) -> dict[str, Any]:
    """What a run file keeps under `extra.profile`. `symbols` counts the files of the whole program run."""
    return {"program": dataclasses.asdict(program), "symbols": symbols, "timers": [vars(timer) for timer in timers]}


def _merged(timers: Sequence[Timer]) -> list[Timer]:
    """Those of several processes."""
    alike: dict[tuple[str, str], list[Timer]] = {}
    for timer in timers:
        alike.setdefault((timer.name, timer.arch), []).append(timer)
    return [
        dataclasses.replace(
            max(same, key=lambda timer: timer.kind == "region"),
            calls=sum(timer.calls or 0 for timer in same),
            total=sum(timer.total or 0 for timer in same),
            workers={name: load for timer in same for name, load in timer.workers.items()},
        )
        for same in alike.values()
    ]


def _ratio(part: float | None, whole: float | None) -> float | None:
    return part / whole if part is not None and whole else None


def _loads(timers: Sequence[Timer], nested: bool) -> list[Load]:
    found: dict[str, list[tuple[int, float]]] = {}
    for timer in timers:
        own = (
            {}
            if timer.kind != "kernel" or timer.arch == "unknown"
            else {timer.arch: (timer.calls or 0, timer.total or 0)}
        )
        on_host = timer.kind != "region" and not architectures.is_device(timer.arch)
        for name, (calls, seconds) in (timer.workers if timer.workers and on_host else own).items():
            found.setdefault(name, []).append((calls, seconds))
    return [
        Load(
            name=name,
            calls=sum(calls for calls, _ in parts),
            total=None if nested and len(parts) > 1 else sum(seconds for _, seconds in parts),
            longest=max(seconds for _, seconds in parts),
        )
        for name, parts in sorted(found.items(), key=lambda item: architectures.order(item[0]))
    ]
