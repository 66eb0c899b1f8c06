"""The table of PyTorch's profiler, as `key_averages().table()` prints it."""

import re
from collections.abc import Iterator
from dataclasses import replace

from perfmodels.common.units import seconds_in
from perfmodels.importing.document import Document, preamble
from perfmodels.importing.parsing.cells import NUMBER, Printed, most_exact, printed, stray
from perfmodels.importing.reader import ALLOCATED, Hints, Program, Reader, Report, Timing
from perfmodels.measurements.arch import CPU
from perfmodels.measurements.metrics import MEMORY

_HEADER = re.compile(r"Name\s++(?:Overload Name\s++)?Self CPU (?:total )?%")
_LABEL = re.compile(
    r"(?:Self )?[A-Z]{3,14} (?:total %|total|time avg|Mem|%)|Self [A-Z]{3,14}|# of Calls|Number of Calls|Node ID"
)
# A row is a name, which may have blanks, and then one of these for each label.
_VALUE = rf"{NUMBER}(?:%|[mun]?s| [KMG]?[Bb])?|NaN"
_TIME = re.compile(rf"({NUMBER})([mun]?s)")
_BYTES = re.compile(rf"({NUMBER}) ([KMG]?)[Bb]")
_SHAPES = re.compile(r"\[.*\]|\[.*")  # a long list is cut short
_LONGEST_LINE = 2000


def read(document: Document, hints: Hints) -> list[Report]:
    reports: list[Report] = []
    labels: list[str] = []
    rows: list[list[list[Timing]]] = []
    for index, line in enumerate(document.lines):
        text = " ".join(line.text[:_LONGEST_LINE].split())
        if _HEADER.search(text):
            labels = _LABEL.findall(text)
            # An operator's time includes that of the operators which it calls.
            program, above = Program(nested=True), preamble(document.lines, index)
            reports.append(Report(layout="PyTorch profiler table", program=program, preamble=above))
            rows.append([])
        elif "time total:" in text:
            labels = []
        elif labels and "%" in text:
            found = _row(text, labels)
            timings = list(_timings(*found)) if found else []
            reports[-1].timings += timings
            rows[-1].append(timings)
            if not timings:
                reports[-1].skipped.append((found[0], "it has no time") if found else stray(line))
    for table in rows:
        _tell_spans_from_kernels(table)
    return reports


def _tell_spans_from_kernels(rows: list[list[Timing]]) -> None:
    """A `record_function` has two rows. The host's has the sum of its kernels, and the other its span on the device."""
    on_host = {row[0].name for row in rows if row and row[0].arch == CPU}
    twice = {row[0].name for row in rows if row and row[0].arch != CPU and not row[0].cut} & on_host
    for row in rows:
        for timing in row:
            if timing.name in twice and timing.arch != CPU:
                timing.variant = {**timing.variant, "timing": "kernels" if row[0].arch == CPU else "span"}


def _row(text: str, labels: list[str]) -> tuple[str, dict[str, str], str] | None:
    """The name, which the first percentage ends, the values by label, and what follows them."""
    found = re.fullmatch(rf"(.+?) (?={NUMBER}% )((?:(?:{_VALUE}) ){{{len(labels)}}})(.*)", f"{text} ")
    if found is None or "% " in found[1]:
        return None
    return found[1], dict(zip(labels, re.findall(rf"({_VALUE}) ", found[2]), strict=True)), found[3]


def _timings(name: str, cells: dict[str, str], rest: str) -> Iterator[Timing]:
    """On the host and on the device, each where it has a time."""
    calls = cells.get("# of Calls") or cells.get("Number of Calls", "")
    if not re.fullmatch(r"[1-9][0-9]{0,15}", calls):
        return
    shapes = _SHAPES.match(rest.strip())
    variant = {"shapes": shapes[0]} if shapes and shapes[0] != "[]" else {}
    for device in [label.removesuffix(" time avg") for label in cells if label.endswith(" time avg")]:
        average, total = _seconds(cells[f"{device} time avg"]), _seconds(cells.get(f"{device} total", ""))
        if not (average and total and total.value):
            continue
        time = most_exact([average, total.scaled(1 / int(calls))])
        timing = Timing(name=name, mean=time.value, calls=int(calls), variant=variant, cut=name.endswith("..."))
        timing.arch = CPU if device == "CPU" else f"{device.lower()}0"
        yield replace(timing, rounding=time.slack)
        if (allocated := _bytes(cells.get(f"{device} Mem", ""))) > 0:
            yield replace(timing, mean=allocated / int(calls), metric=MEMORY.name, warning=ALLOCATED)


def _seconds(cell: str) -> Printed | None:
    found = _TIME.fullmatch(cell)
    time = printed(found[1]) if found else None
    return time.scaled(seconds_in(found[2]) or 0) if found and time else None


def _bytes(cell: str) -> float:
    """PyTorch's KB is 1024 bytes."""
    found = _BYTES.fullmatch(cell)
    amount = printed(found[1]) if found else None
    return amount.value * 1024.0 ** ["", "K", "M", "G"].index(found[2]) if found and amount else 0


def recognises(document: Document) -> bool:
    return document.has("Self", "CPU") and any(_HEADER.search(line.text) for line in document.lines)


READER = Reader("pytorch", recognises, read)
