"""The kernel summary of Nsight Systems (`nsys stats`), as text, CSV or TSV, among its other tables."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from perfmodels.common.delimiters import sniff_delimiter
from perfmodels.common.text import counted
from perfmodels.common.units import seconds_in
from perfmodels.errors import DataError
from perfmodels.importing.document import Document, Line, preamble
from perfmodels.importing.parsing.cells import Printed, best_of, printed, unexpected
from perfmodels.importing.reader import Hints, Program, Reader, Report, Timing
from perfmodels.importing.tables.numbers import number
from perfmodels.importing.tables.split import cells_of

_HEADER = re.compile(
    r'(?:\| ?)?"?(?:Time ?\(%\)[" \t,;|]++Total Time|Total \([KMG]?i?B\)[" \t,;|]++(?:Count|Operations))'
)
_COUNTED = re.compile(r"Instances|Calls|Count|Operations")
_LABEL = re.compile(r"(Total Time|Num Calls|Std Dev|[A-Za-z]+)(?: ?\(([^()]{1,10})\))?")
_ROW = re.compile(r'[\s|"]*+\d[\d.,]*+(?>(?:[eE][-+]\d++)?)%?(?:[\s,;|"]++\d|(?<=,)"\d)|\s*+\d[\d.]*+,\d')
_SEVERAL_NUMBERS = re.compile(r'\d[\s,;|"]++\d')
_NEXT_REPORT = re.compile(r"Executing '|Processing \[|^\s*\*\* ")
_LAUNCH_SHAPES = {"GridXYZ": "grid", "BlockXYZ": "block"}  # each is three numbers
_NO_KERNELS = "It has no table of kernels. Make one with: nsys stats --report cuda_gpu_kern_sum REPORT.nsys-rep"


@dataclass
class _Table:
    labels: list[str]
    units: list[str]
    delimiter: str | None
    other: str | None
    """What it lists, if not kernels."""
    line: int
    rows: int = 0


class _Run(NamedTuple):
    report: Report
    tables: list[_Table]


def read(document: Document, hints: Hints) -> list[Report]:
    lines = document.lines_around(_HEADER)
    runs: list[_Run] = []
    table, after_last_row = None, 0
    for index, line in enumerate(lines):
        if _HEADER.search(line.text) and _COUNTED.search(line.text):
            table = _table(line)
            if not runs or not _belongs_to(runs[-1], table):
                above = preamble(lines, index, after_last_row)
                runs.append(
                    _Run(Report(layout="nsys summary", program=Program(), advice=_NO_KERNELS, preamble=above), [])
                )
            runs[-1].tables.append(table)
        elif table and _ROW.match(line.text):
            table.rows += 1
            after_last_row = index + 1
            if table.other is None:
                runs[-1].report.timings.append(_kernel(_Row(table, line, hints)))
        elif table and table.other is None and len(_SEVERAL_NUMBERS.findall(line.text[:300])) > 2:
            runs[-1].report.skipped.append((f"line {line.number}", "it is no row of the table of kernels"))
        elif _NEXT_REPORT.search(line.text[:200]):
            table = None
    return [_report(run) for run in runs]


def _belongs_to(run: _Run, table: _Table) -> bool:
    """A run has one table of each kind, but API and system calls have the same labels, and so may come twice."""
    alike = sum((seen.labels, seen.units) == (table.labels, table.units) for seen in run.tables)
    comes_once = table.other is None or "Range" in table.labels
    return alike < (1 if comes_once else 2)


def _report(run: _Run) -> Report:
    for table in run.tables:
        if table.other:
            what = f"the {table.other} at line {table.line} ({counted(table.rows, 'row')})"
            run.report.skipped.append((what, "only the table of kernels is imported"))
    return run.report


def _table(line: Line) -> _Table:
    found = _LABEL.findall(line.text[:1000])
    labels = [label.replace("Std Dev", "StdDev") for label, _ in found]
    other = None
    if "Range" in labels:
        other = "NVTX ranges"
    elif "Category" in labels:
        other = "mixed summary"
    elif "Operation" in labels or "Operations" in labels:
        other = "memory operations"
    elif "Source" in labels:
        other = "MPI calls"
    elif "Instances" not in labels:
        other = "API or system calls"
    delimiter = sniff_delimiter([line.text.strip()], candidates="|;,\t")
    return _Table(labels, [unit for _, unit in found], delimiter, other, line.number)


def _cells(table: _Table, line: Line) -> list[str]:
    """One for each label. The name comes last, and may hold blanks and commas."""
    if "Name" not in table.labels or (table.labels[-1] != "Name" and not table.delimiter):
        raise DataError(f"line {table.line}: the header does not end in Name. Correct it, or run nsys stats again.")
    count = len(table.labels)
    misfit = unexpected(line, f"{count} values, as in the header")
    if table.delimiter:
        cells = cells_of(line.text.strip(), table.delimiter)
        if len(cells) < count or (len(cells) > count and number(cells[count - 1])):
            raise misfit
        return [*cells[: count - 1], ", ".join(filter(None, cells[count - 1 :]))]
    widths = [3 if label in _LAUNCH_SHAPES else 1 for label in table.labels]
    words = line.text.split(None, sum(widths) - 1)
    if len(words) < sum(widths):
        raise misfit
    remaining = iter(words)
    return [" ".join(next(remaining) for _ in range(width)) for width in widths]


class _Row:
    """A row of the table of kernels."""

    def __init__(self, table: _Table, line: Line, hints: Hints) -> None:
        self.line = line
        self.cells = dict(zip(table.labels, _cells(table, line), strict=True))
        self._table = table
        # The percentage always has a decimal, so that it shows the locale.
        numbers = filter(None, (number(self.cells.get(label, "")) for label in ("Time", "Avg", "Average")))
        proven = (found.mark for found in numbers if found.mark and not found.doubtful)
        self._decimal_mark = next(proven, hints.decimal or ".")

    def value(self, label: str) -> Printed:
        found, value = number(self.cells.get(label, "")), None
        if found and not found.suffix:
            groups_thousands = found.doubtful and found.mark != self._decimal_mark
            value = printed(found.digits.replace(".", "") if groups_thousands else found.digits)
        if value is None or value.value < 0:
            raise unexpected(self.line, f"a number from 0 up as {label}")
        return value

    def seconds(self, label: str) -> Printed:
        units = dict(zip(self._table.labels, self._table.units, strict=True))
        # The oldest versions name no unit, and print nanoseconds.
        unit = seconds_in(units.get(label) or units.get("Total Time") or "ns")
        if unit is None:
            raise DataError(
                f"line {self._table.line}: the unit of {label} is not known. Run nsys stats with --timeunit ns."
            )
        return self.value(label).scaled(unit)


def _kernel(row: _Row) -> Timing:
    calls = row.value("Instances").value
    if calls < 1 or not calls.is_integer():
        raise unexpected(row.line, "a whole number of instances")
    mean = row.seconds("Avg" if "Avg" in row.cells else "Average")
    from_total = row.seconds("Total Time").scaled(1 / calls)
    if abs(mean.value - from_total.value) > 2 * (mean.slack + from_total.slack) + 1e-3 * mean.value:
        raise unexpected(row.line, "a total that is the average times the instances")
    time, name = best_of([mean, from_total], []), row.cells["Name"].strip()
    if not name:
        raise unexpected(row.line, "the kernel's name last")
    shapes = {key: "x".join(row.cells[label].split()) for label, key in _LAUNCH_SHAPES.items() if label in row.cells}
    return Timing(
        name=name,
        mean=time.value,
        rounding=time.slack,
        calls=int(calls),
        stddev=row.seconds("StdDev").value if "StdDev" in row.cells and calls > 1 else None,
        arch="cuda0",
        variant=shapes,
        cut=name.endswith(("…", "...")),
    )


def recognises(document: Document) -> bool:
    text = document.text if document.mentions(["total", "time"]) else ""
    return any(_COUNTED.search(text, found.start(), found.end() + 60) for found in _HEADER.finditer(text))


READER = Reader("nsys", recognises, read)
