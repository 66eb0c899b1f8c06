"""The tables of the Intel MPI Benchmarks."""

import re
from dataclasses import dataclass, field

from perfmodels.importing.document import Document, Line
from perfmodels.importing.parsing.cells import printed, stray, unexpected
from perfmodels.importing.reader import Hints, Reader, Report, Timing

_TITLE = re.compile(r"(?:# ?)?Benchmarking ([\w-]{1,60})(?: \([\d x]{1,40}\))?$")
_HEADER = re.compile(r"#repetitions[ \t]+t(?:_min|_ovrl)?\[usec\]")
_PROCESSES = re.compile(r"# (?:\( (?P<groups>\d{1,9}) groups? of |#processes = )(?P<processes>\d{1,9})")
_HEADER_OF_RATES = re.compile(r"#bytes #repetitions Mbytes/sec")
_MODE = re.compile(r"# MODE: (\S+)")
# The overall time of a non-blocking collective includes dummy computation, so its pure time is taken.
_TIMES = ("t[usec]", "t_avg[usec]", "t_pure[usec]")


@dataclass
class _Table:
    name: str
    params: dict[str, float] = field(default_factory=dict)
    variant: dict[str, str] = field(default_factory=dict)
    labels: list[str] = field(default_factory=list)


def read(document: Document, hints: Hints) -> list[Report]:
    report, table = Report(layout="Intel MPI Benchmarks"), None
    report.advice = "The tables have no usable rows. If the benchmark was interrupted, run it again."
    for line in document.lines:
        text = " ".join(line.text.split())
        if title := _TITLE.match(text):
            table = _Table(f"imb_{title[1].lower()}")
        elif _HEADER.search(text):
            if table is None or (table.labels and "mode" not in table.variant):
                raise unexpected(line, "a title such as '# Benchmarking PingPong' before each table")
            table.labels = text.split()
        elif table and (processes := _PROCESSES.match(text)):
            table.params |= {name: float(count) for name, count in processes.groupdict().items() if count}
        elif table and _HEADER_OF_RATES.match(text):
            report.skipped.append((table.name, "it has only rates"))
        elif table and (mode := _MODE.match(text)):
            table.variant["mode"] = mode[1].lower()
        elif table and table.labels and text[:1].isdigit():
            _add_row(report, table, line)
    return [report]


def _add_row(report: Report, table: _Table, line: Line) -> None:
    numbers = list(map(printed, line.text.split()))
    cells = {label: number for label, number in zip(table.labels, numbers, strict=False) if number}
    time = next((cells[label].scaled(1e-6) for label in _TIMES if label in cells), None)
    if time is None or not len(numbers) == len(cells) == len(table.labels):
        report.skipped.append(stray(line))
    elif "defects" in cells and cells["defects"].value:
        report.skipped.append((f"line {line.number}", "its check found defects"))
    else:
        size = cells["#bytes"].value if "#bytes" in cells else None
        report.timings.append(
            Timing(
                name=table.name,
                mean=time.value,
                rounding=time.slack,
                calls=round(cells["#repetitions"].value) or None,
                size=size,
                size_unit="n" if size is None else "bytes",
                params=dict(table.params),
                variant=dict(table.variant),
            )
        )


def recognises(document: Document) -> bool:
    return document.has("Benchmarking ") and bool(_HEADER.search(document.text))


READER = Reader("imb", recognises, read, is_plain_table=True)
