"""The text of Kokkos's simple-kernel-timer, in its one-line and its two-line layouts."""

import itertools
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from perfmodels.importing.document import Document, Line, preamble
from perfmodels.importing.parsing.cells import Printed, best_of, most_exact, printed, unexpected
from perfmodels.importing.reader import Hints, Program, Reader, Report, Timing

# In the layout that does not mark regions, up to so many are sought among so many of the longest rows.
_MOST_REGIONS = 4
_LIKELY_REGIONS = 24
_PRECISE_TOTAL = 0.01  # a total whose digits leave less open is taken as it stands

_TAGS = r"\((?i:(ParFor|ParRed|ParScan|Region|Single))\)"
_TAG = re.compile(rf'(?:^|[\s"]){_TAGS}[\s"]*+')
_ANCHOR = re.compile(r"(?:Regions|Kernels):\s*$|Total\sExecution\sTime\s\(incl")
_FIXED = r"\d{1,20}+[.,]\d{1,20}+(?>(?:e[-+]\d\d)?)"
_SHARE = rf"{_FIXED}|-?nan|-?inf"
_GAP = r"(?:\s*+[^\s\d.]\s*+|\s++)"  # --delimiter may be any character
# A row ends in its total, its calls, its mean, and its percent of the kernels' time and of the program's.
_FIVE = re.compile(rf"(?<![\d.])({_FIXED}){_GAP}(\d{{1,19}}+){_GAP}({_FIXED}){_GAP}({_SHARE}){_GAP}({_SHARE})[\s,;]*+$")
_SUMMARY = {
    "seconds": re.compile(r"Total Execution Time[^:]*+:\s*+(\S+)"),
    "kernel_seconds": re.compile(r"Total Time in Kokkos kernels:\s*+(\S+)"),
    "kernel_calls": re.compile(r"Total Calls to Kokkos Kernels:\s*+(\S+)"),
}
_TAIL = 200  # characters that hold a row's numbers


class KernelRow(NamedTuple):
    name: str
    tag: str | None
    """Its type in lower case, such as "parfor" or "region", in the layouts that print one."""
    total: Printed
    calls: int
    mean: Printed
    percent_of_kernels: Printed | None
    percent_of_program: Printed | None


@dataclass
class PrintedRun:
    """What one run has printed."""

    preamble: str = ""
    layout: str = "no rows"
    rows: list[KernelRow] = field(default_factory=list)
    sections: set[str] = field(default_factory=set)
    summary: dict[str, Printed] = field(default_factory=dict)
    """The totals below the rows, by their names in `Program`."""


def report_of(output: PrintedRun) -> Report:
    tagged = [row for row in output.rows if row.tag]
    rows = tagged or output.rows  # beside tagged rows, the others are the program's own
    summary = output.summary
    calls = round(summary["kernel_calls"].value) if "kernel_calls" in summary else None
    regions = {index for index, row in enumerate(rows) if row.tag == "region"} if tagged else _find_regions(rows, calls)
    of_kernels = _one_percent([(row.total, row.percent_of_kernels) for row in rows], summary.get("kernel_seconds"))
    of_program = _one_percent([(row.total, row.percent_of_program) for row in rows], summary.get("seconds"))

    report = Report(layout=f"Kokkos text, {output.layout}", preamble=output.preamble)
    for index, row in enumerate(rows):
        report.timings.append(_timing(row, of_kernels, of_program, is_region=index in (regions or ())))
    report.program = Program(
        seconds=_seconds(summary.get("seconds"), of_program),
        kernel_seconds=_seconds(summary.get("kernel_seconds"), of_kernels),
        kernel_calls=calls,
        nested=regions is None,
    )
    listed = sum(timing.calls or 0 for timing in report.timings if timing.kind == "kernel")
    if regions is None:
        report.notes.append("This layout does not mark regions, so some of these kernels may be regions.")
    elif calls is None:
        report.notes.append("The report has no summary, so it may be cut short and lack kernels.")
    elif listed != calls:
        report.notes.append(
            f"The summary counts {calls:,} calls and the rows have {listed:,}, so some rows are missing."
        )
    return report


def _timing(row: KernelRow, of_kernels: Printed | None, of_program: Printed | None, is_region: bool) -> Timing:
    from_shares = []
    for percent, seconds in ((row.percent_of_kernels, of_kernels), (row.percent_of_program, of_program)):
        if percent and seconds:
            from_shares.append(percent.times(seconds).scaled(1 / row.calls))
    time = best_of([row.total.scaled(1 / row.calls), row.mean], from_shares)
    return Timing(
        name=row.name,
        mean=time.value,
        rounding=time.slack,
        recovered=row.total.value == 0,
        calls=row.calls,
        kind="region" if is_region else "kernel",
    )


def _one_percent(totals_and_shares: list[tuple[Printed, Printed | None]], stated: Printed | None) -> Printed | None:
    """The seconds in 1% of a column: as its rows imply, or from the whole that the summary states."""
    candidates = [total.over(share) for total, share in totals_and_shares if share and share.value > 0]
    if stated:
        candidates.append(stated.scaled(0.01))
    positive = [seconds for seconds in candidates if seconds.value > 0]
    return most_exact(positive) if positive else None


def _seconds(stated: Printed | None, one_percent: Printed | None) -> float | None:
    if stated and (stated.doubt < _PRECISE_TOTAL or not one_percent):
        return stated.value
    return 100 * one_percent.value if one_percent else None


def _find_regions(rows: list[KernelRow], calls: int | None) -> set[int] | None:
    """The oldest layout mixes them in. They are the one set without which the calls and the percentages add up."""
    if calls is None:
        return None
    shares = [row.percent_of_kernels or Printed(0, 100) for row in rows]
    surplus_calls = sum(row.calls for row in rows) - calls
    surplus_percent = sum(share.value for share in shares) - 100
    slack = sum(share.slack for share in shares) + 1e-3

    def explains_surplus(chosen: tuple[int, ...]) -> bool:
        if sum(rows[index].calls for index in chosen) != surplus_calls:
            return False
        return abs(sum(shares[index].value for index in chosen) - surplus_percent) <= slack

    likely = sorted(range(len(rows)), key=lambda index: -shares[index].value)[:_LIKELY_REGIONS]
    subsets = (chosen for count in range(_MOST_REGIONS + 1) for chosen in itertools.combinations(likely, count))
    fitting = list(filter(explains_surplus, subsets))
    return set(fitting[0]) if len(fitting) == 1 else None


def read(document: Document, hints: Hints) -> list[Report]:
    lines = document.lines_around(_ANCHOR)
    outputs = [PrintedRun()]
    name_above, after_last_row = "", 0
    for index, line in enumerate(lines):
        text = line.text.replace("\t", " ").strip()
        if not _may_be_the_timers(text):
            continue
        section = text if text in ("Regions:", "Kernels:") else None
        numbers, tag = _FIVE.search(text[-_TAIL:]), _TAG.search(text)
        if section or numbers:
            _continue_or_begin(outputs, section, preamble(lines, index, after_last_row))
        if numbers:
            _add_row(outputs[-1], line, name_above, text.removesuffix(numbers[0]), numbers)
            name_above, after_last_row = "", index + 1
        elif tag and (tag.start() == 0 or re.match(r"\D?\d+\.\d", text[tag.end() :])):
            raise unexpected(line, "five numbers after the kernel's type")
        elif text.startswith("- ") or text == "-":
            name_above = text[1:].strip() or "(no name)"
        _take_summary(outputs[-1], text)
    return [report_of(output) for output in outputs if output.rows or output.summary]


def _may_be_the_timers(text: str) -> bool:
    """A quick test, since most of a long log is the program's own output. A row ends in a number, nan or inf."""
    return text[-1:] in "0123456789.,;:nf" or text[:1] == "-" or "(" in text or "Total" in text


def _continue_or_begin(outputs: list[PrintedRun], section: str | None, lines_above: str) -> None:
    """Before a row or a section's title. Regions come before kernels, and the summary last, or it is another run."""
    if outputs[-1].summary or (section and outputs[-1].sections & {section, "Kernels:"}):
        outputs.append(PrintedRun())
    output = outputs[-1]
    if not (output.rows or output.sections):
        output.preamble = lines_above
    if section:
        output.sections.add(section)


def _take_summary(output: PrintedRun, text: str) -> None:
    for fact, pattern in _SUMMARY.items():
        found = pattern.match(text)
        number = printed(found[1]) if found else None
        if number and number.value >= 0:
            output.summary[fact] = number


def _add_row(output: PrintedRun, line: Line, name_above: str, head: str, numbers: re.Match[str]) -> None:
    """`head` is the line before its five numbers."""
    name, tag = _name_and_tag(name_above, head, numbers)
    total, mean, of_kernels, of_program = (printed(numbers[group]) for group in (1, 3, 4, 5))
    calls = int(numbers[2])
    if total and mean and calls and name and mean.agrees(total.scaled(1 / calls)):
        output.rows.append(KernelRow(name, tag, total, calls, mean, of_kernels, of_program))
        lines = "two lines" if name_above and _TAG.search(head) else "one line"
        output.layout = f"{lines} a row, {len(numbers[1].split('.')[-1])} decimals"
    elif tag:  # without one, they are five numbers of the program's own
        raise unexpected(line, "a total that is the mean times the calls" if name else "'- NAME' on the line before")


def _name_and_tag(name_above: str, head: str, numbers: re.Match[str]) -> tuple[str, str | None]:
    tags = list(_TAG.finditer(head))
    if tags and len(head) - tags[-1].end() <= 2:  # nothing but a delimiter follows it
        # Pasting may have joined the two lines of a row.
        on_this_line = head[: tags[-1].start()].strip(' "').removeprefix("- ").strip()
        return on_this_line or name_above, tags[-1][1].lower()
    # With a delimiter, one stands between the name and the first number too.
    delimiter = numbers.string[numbers.end(1) : numbers.start(2)].strip()
    return head.strip().removesuffix(delimiter).strip(), None


def recognises(document: Document) -> bool:
    tagged = re.search(rf'{_TAGS}[\s"]*+\D?\s*+\d+[.,]\d', document.text)
    return bool(tagged) or bool(re.search(r"Time\sin\sKokkos\skernels", document.text))


READER = Reader("kokkos", recognises, read)
