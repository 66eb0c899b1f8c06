"""What the names of APEX's timers say: the device, the worker, and whether it is a kernel."""

import re
from typing import Any, NamedTuple

from perfmodels.importing.cells import Printed
from perfmodels.importing.reader import Report, Timing

_NUMBERED = re.compile(r"StarPU exec ?:(\d{1,6}) (.+?)(:\d+)?")
_BY_KIND = re.compile(r"StarPU exec : ([CG]PU) : (.+)")
_RUNTIME = re.compile(r"StarPU (?:driver ?:(\d{1,6})|(?!exec).*)")


class Row(NamedTuple):
    name: str
    on_gpu: bool
    calls: int
    time: Printed
    recovered: bool = False
    stddev: float | None = None
    rank: str | None = None


def timings(rows: list[Row]) -> list[Timing]:
    lines: dict[str, set[str | None]] = {}
    for row in rows:
        if numbered := _NUMBERED.fullmatch(row.name.removeprefix("GPU: ")):
            lines.setdefault(numbered[2], set()).add(numbered[3])
    ranks = len({row.rank for row in rows}) > 1
    return [_timing(row, lines, ranks) for row in rows]


def _timing(row: Row, lines: dict[str, set[str | None]], ranks: bool) -> Timing:
    on_gpu, name = row.on_gpu or row.name.startswith("GPU: "), row.name.removeprefix("GPU: ")
    facts: dict[str, Any] = {"arch": "cuda0" if on_gpu else "cpu", "worker": f"rank {row.rank}" if ranks else None}
    if numbered := _NUMBERED.fullmatch(name):
        # The source line changes with every edit, so it stays only where it tells two functions apart.
        name = numbered[2] + ((numbered[3] or "") if len(lines[numbered[2]]) > 1 else "")
        facts["arch"] = f"cuda{numbered[1]}" if on_gpu else f"cpu@{numbered[1]}"
    elif by_kind := _BY_KIND.fullmatch(name):
        name, facts["arch"] = by_kind[2], "cuda0" if by_kind[1] == "GPU" else "cpu"
    elif runtime := _RUNTIME.fullmatch(name):
        facts |= {"kind": "runtime", "worker": f"worker {runtime[1]}" if runtime[1] else facts["worker"]}
    if (numbered or _BY_KIND.fullmatch(row.name)) and facts["arch"].startswith("cuda"):
        facts["warning"] = "StarPU times the codelet on the host, so an asynchronous kernel shows only its launch."
    return Timing(
        name=name,
        mean=row.time.value,
        rounding=row.time.slack,
        recovered=row.recovered,
        calls=row.calls,
        stddev=row.stddev,
        variant={"rank": f"rank {row.rank}"} if ranks else {},
        cut=name.endswith(("...", "…")),
        **facts,
    )


def add_counter(report: Report, name: str, samples: int, values: dict[str, float | None]) -> None:
    """Cut names may repeat, and each is a counter of its own."""
    key = name if name not in report.counters else f"{name} #{len(report.counters) + 1}"
    report.counters[key] = {"unit": "", "samples": samples, **values}
