"""The kernel summary of Nsight Systems (`nsys stats`), as text, CSV or TSV, among its other tables."""

import re
from dataclasses import dataclass

from perfmodels.common.text import counted
from perfmodels.common.units import seconds_in
from perfmodels.errors import DataError
from perfmodels.importing.cells import Printed, best_of, printed, unexpected
from perfmodels.importing.document import Document, Line
from perfmodels.importing.reader import Hints, Program, Reader, Report, Timing
from perfmodels.importing.tables.numbers import number
from perfmodels.importing.tables.split import cells_of

_HEADER = re.compile(
    r'(?:\| ?)?"?(?:Time ?\(%\)[" \t,;|]++Total Time|Total \([KMG]?i?B\)[" \t,;|]++(?:Count|Operations))'
)
_COUNTED = re.compile(r"Instances|Calls|Count|Operations")
_LABEL = re.compile(r"(Total Time|Num Calls|Std Dev|[A-Za-z]+)(?: ?\(([^()]{1,10})\))?")
_ROW = re.compile(r'[\s|"]*+\d[\d.,]*+(?:[eE][-+]\d++)?+%?(?:[\s,;|"]++\d|(?<=,)"\d)|\s*+\d[\d.]*+,\d')
_PREAMBLE = 20  # lines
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


def read(document: Document, hints: Hints) -> list[Report]:
    runs: list[tuple[Report, list[_Table]]] = []
    table, begun, lines = None, 0, document.lines_around(_HEADER)
    for index, line in enumerate(lines):
        if _HEADER.search(line.text) and _COUNTED.search(line.text):
            table = _table(line)
            # A run has one table of kernels; API and system calls have the same labels, so may come twice.
            alike = sum((seen.labels, seen.units) == (table.labels, table.units) for seen in runs[-1][1]) if runs else 0
            if not runs or alike >= (1 if table.other is None or "Range" in table.labels else 2):
                report = Report(layout="nsys summary", program=Program(), advice=_NO_KERNELS)
                report.preamble = "\n".join(text for _, text in lines[max(begun, index - _PREAMBLE) : index])
                runs.append((report, []))
            runs[-1][1].append(table)
        elif table and _ROW.match(line.text):
            table.rows, begun = table.rows + 1, index + 1
            if table.other is None:
                runs[-1][0].timings.append(_kernel(table, line, hints))
        elif table and table.other is None and len(re.findall(r'\d[\s,;|"]++\d', line.text[:300])) > 2:
            runs[-1][0].skipped.append((f"line {line.number}", "it is no row of the table of kernels"))
        elif re.search(r"Executing '|Processing \[|^\s*\*\* ", line.text[:200]):
            table = None
    for report, tables in runs:
        for table in tables:
            if table.other:
                what = f"the {table.other} at line {table.line} ({counted(table.rows, 'row')})"
                report.skipped.append((what, "only the table of kernels is imported"))
    return [report for report, _ in runs]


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
    elif "Instances" not in labels:
        other = "API or system calls"
    delimiter = next((mark for mark in "|;,\t" if mark in line.text.strip()), None)
    return _Table(labels, [unit for _, unit in found], delimiter, other, line.number)


def _kernel(table: _Table, line: Line, hints: Hints) -> Timing:
    # A launch's grid and block are three numbers each.
    spans = [3 if label in ("GridXYZ", "BlockXYZ") and not table.delimiter else 1 for label in table.labels]
    words = cells_of(line.text.strip(), table.delimiter) if table.delimiter else line.text.split(None, sum(spans) - 1)
    if "Name" not in table.labels or (table.labels[-1] != "Name" and not table.delimiter):
        raise DataError(f"line {table.line}: the header does not end in Name. Correct it, or run nsys stats again.")
    if len(words) < sum(spans):
        raise unexpected(line, f"{len(table.labels)} values, as in the header")
    if table.delimiter and len(words) > len(spans):
        if number(words[len(spans) - 1]):
            raise unexpected(line, f"{len(spans)} values, as in the header")
        words[len(spans) - 1 :] = [", ".join(filter(None, words[len(spans) - 1 :]))]
    rest = iter(words)
    row = {label: " ".join(next(rest) for _ in range(span)) for label, span in zip(table.labels, spans, strict=True)}
    # The percentage always has a decimal, so that it shows the locale.
    proof = (found for label in ("Time", "Avg", "Average") if (found := number(row.get(label, ""))))
    mark = next((found.mark for found in proof if found.mark and not found.doubtful), hints.decimal or ".")
    units = dict(zip(table.labels, table.units, strict=True))

    def value(label: str) -> Printed:
        found = number(row.get(label, ""))
        digits = (
            found.digits.replace(".", "") if found and found.doubtful and found.mark != mark else found and found.digits
        )
        if not found or found.suffix or not digits or (result := printed(digits)) is None or result.value < 0:
            raise unexpected(line, f"a number from 0 up as {label}")
        return result

    def seconds(label: str) -> Printed:
        # The oldest versions name no unit, and print nanoseconds.
        if (unit := seconds_in(units.get(label) or units.get("Total Time") or "ns")) is None:
            raise DataError(f"line {table.line}: the unit of {label} is not known. Run nsys stats with --timeunit ns.")
        return value(label).scaled(unit)

    calls = value("Instances").value
    if calls < 1 or not calls.is_integer():
        raise unexpected(line, "a whole number of instances")
    mean, each = seconds("Avg" if "Avg" in row else "Average"), seconds("Total Time").scaled(1 / calls)
    if abs(mean.value - each.value) > 2 * (mean.slack + each.slack) + 1e-3 * mean.value:
        raise unexpected(line, "a total that is the average times the instances")
    time, name = best_of([mean, each], []), row["Name"].strip()
    if not name:
        raise unexpected(line, "the kernel's name last")
    return Timing(
        name=name,
        mean=time.value,
        rounding=time.slack,
        calls=int(calls),
        stddev=seconds("StdDev").value if "StdDev" in row and calls > 1 else None,
        arch="cuda0",
        variant={label[:-3].lower(): "x".join(row[label].split()) for label in ("GridXYZ", "BlockXYZ") if label in row},
        cut=name.endswith(("…", "...")),
    )


def recognises(document: Document) -> bool:
    text = document.text if document.mentions(["total", "time"]) else ""
    return any(_COUNTED.search(text, found.start(), found.end() + 60) for found in _HEADER.finditer(text))


READER = Reader("nsys", recognises, read)
