"""What the names of APEX's timers say: the device, the worker, and whether it is a kernel."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from perfmodels.common.notes import Note
from perfmodels.importing.parsing.cells import Printed
from perfmodels.importing.reader import Report, Timing
from perfmodels.measurements.arch import CPU, Arch

STATISTICS = ("minimum", "mean", "maximum", "stddev")  # of a counter
MAIN = "APEX MAIN"  # how the name of the whole program's timer begins
IDLE = "APEX Idle"

_GPU = "GPU: "
# The timers of StarPU's APEX module, in its two versions.
_ON_WORKER = re.compile(r"StarPU exec ?:(?P<worker>\d{1,6}) (?P<function>.+?)(?P<line>:\d+)?")
_ON_KIND = re.compile(r"StarPU exec : (?P<kind>[CG]PU) : (?P<function>.+)")
_RUNTIME = re.compile(r"StarPU (?:driver ?:(?P<worker>\d{1,6})|(?!exec).*)")
_LAUNCH_ONLY = Note(
    "launch-only", "StarPU times the codelet on the host, so an asynchronous kernel shows only its launch."
)


class TimerRow(NamedTuple):
    """One timer, in any of APEX's layouts."""

    name: str
    on_gpu: bool
    calls: int
    time: Printed
    recovered: bool = False
    stddev: float | None = None
    rank: str | None = None


def timings(rows: list[TimerRow]) -> list[Timing]:
    lines_of: dict[str, set[str | None]] = {}
    for row in rows:
        if found := _ON_WORKER.fullmatch(row.name.removeprefix(_GPU)):
            lines_of.setdefault(found["function"], set()).add(found["line"])
    # The source line changes with every edit, so it stays only where it tells two functions apart.
    ambiguous = {function for function, lines in lines_of.items() if len(lines) > 1}
    several_ranks = len({row.rank for row in rows}) > 1
    return [_timing(row, ambiguous, several_ranks) for row in rows]


def _timing(row: TimerRow, ambiguous: set[str], several_ranks: bool) -> Timing:
    timing = Timing(
        name=row.name.removeprefix(_GPU),
        arch="cuda0" if row.on_gpu or row.name.startswith(_GPU) else CPU,
        mean=row.time.value,
        rounding=row.time.slack,
        recovered=row.recovered,
        calls=row.calls,
        stddev=row.stddev,
    )
    if several_ranks:
        timing.worker = f"rank {row.rank}"
        timing.variant = {"rank": timing.worker}
    is_codelet = _ON_WORKER.fullmatch(timing.name) or _ON_KIND.fullmatch(row.name)
    _read_starpu_name(timing, ambiguous)
    if is_codelet and Arch(timing.arch or CPU).is_accelerator:
        timing.warning = _LAUNCH_ONLY
    timing.cut = timing.name.endswith(("...", "…"))
    return timing


def _read_starpu_name(timing: Timing, ambiguous: set[str]) -> None:
    if found := _ON_WORKER.fullmatch(timing.name):
        function, worker = found["function"], int(found["worker"])
        timing.name = function + (found["line"] or "") if function in ambiguous else function
        timing.arch = (Arch.cpu(core=worker) if timing.arch == CPU else Arch.accelerator("cuda", worker)).name
    elif found := _ON_KIND.fullmatch(timing.name):
        timing.name = found["function"]
        timing.arch = "cuda0" if found["kind"] == "GPU" else CPU
    elif found := _RUNTIME.fullmatch(timing.name):
        timing.kind = "runtime"
        if found["worker"]:
            timing.worker = f"worker {found['worker']}"


def add_counter(report: Report, name: str, samples: int, cells: Mapping[str, Printed | None]) -> None:
    """Cut names may repeat, and each is a counter of its own."""
    key = name if name not in report.counters else f"{name} #{len(report.counters) + 1}"
    values = {statistic: cell.value if (cell := cells.get(statistic)) else None for statistic in STATISTICS}
    report.counters[key] = {"unit": "", "samples": samples, **values}
