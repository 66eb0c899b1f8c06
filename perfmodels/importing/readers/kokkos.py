"""The text of Kokkos's simple-kernel-timer, in its one-line and its two-line layouts."""

import itertools
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from perfmodels.importing.cells import Printed, best_of, printed, unexpected
from perfmodels.importing.document import Document, Line
from perfmodels.importing.reader import Hints, Program, Reader, Report, Timing

_TAGS = r"\((?i:(ParFor|ParRed|ParScan|Region|Single))\)"
_TAG = re.compile(rf'(?:^|[\s"]){_TAGS}[\s"]*+')
_ANCHOR = re.compile(r"(?:Regions|Kernels):\s*$|Total\sExecution\sTime\s\(incl")
_FIXED = r"\d{1,20}+[.,]\d{1,20}+(?:e[-+]\d\d)?+"
_SHARE = rf"{_FIXED}|-?nan|-?inf"
_GAP = r"(?:\s*+[^\s\d.]\s*+|\s++)"  # --delimiter may be any character
_FIVE = re.compile(rf"(?<![\d.])({_FIXED}){_GAP}(\d{{1,19}}+){_GAP}({_FIXED}){_GAP}({_SHARE}){_GAP}({_SHARE})[\s,;]*+$")
_SUMMARY = {
    "seconds": re.compile(r"Total Execution Time[^:]*+:\s*+(\S+)"),
    "kernel_seconds": re.compile(r"Total Time in Kokkos kernels:\s*+(\S+)"),
    "kernel_calls": re.compile(r"Total Calls to Kokkos Kernels:\s*+(\S+)"),
}
_TAIL = 200  # characters that hold a row's numbers
_PREAMBLE = 20  # lines
_MOST_REGIONS, _LIKELY_REGIONS = 4, 24


class _Row(NamedTuple):
    name: str
    tag: str | None
    total: Printed
    calls: int
    mean: Printed
    shares: list[Printed | None]
    """Percent of the time in kernels, and of the program's."""


@dataclass
class _Draft:
    preamble: str = ""
    layout: str = ""
    rows: list[_Row] = field(default_factory=list)
    sections: set[str] = field(default_factory=set)
    summary: dict[str, Printed] = field(default_factory=dict)


def read(document: Document, hints: Hints) -> list[Report]:
    drafts, name, lines = [_Draft()], "", document.lines_around(_ANCHOR)
    begun = 0
    for index, line in enumerate(lines):
        text, draft = line.text.replace("\t", " ").strip(), drafts[-1]
        # Most of a long log is the program's own output. A row ends in a number, and the rest has one of these marks.
        if not (text[-1:] in "0123456789.,;:nf" or text[:1] == "-" or "(" in text or "Total" in text):
            continue
        section = text if text in ("Regions:", "Kernels:") else None
        numbers, tag = _FIVE.search(text[-_TAIL:]), _TAG.search(text)
        if (draft.summary and (numbers or section)) or (section and draft.sections & {section, "Kernels:"}):
            drafts.append(draft := _Draft())
        if (section or numbers) and not (draft.rows or draft.sections):
            draft.preamble = "\n".join(text for _, text in lines[max(index - _PREAMBLE, begun) : index])
        draft.sections |= {section} if section else set()
        if numbers:
            head = text[: len(text) - len(numbers[0])]
            if row := _row(line, name, head, numbers):
                draft.layout = (
                    f"{'two lines' if name and tag else 'one line'} a row, {len(numbers[1].split('.')[-1])} decimals"
                )
                draft.rows.append(row)
            name, begun = "", index + 1
        elif tag and (tag.start() == 0 or re.match(r"\D?\d+\.\d", text[tag.end() :])):
            raise unexpected(line, "five numbers after the kernel's type")
        elif text.startswith("- ") or text == "-":
            name = text[1:].strip() or "(no name)"
        for fact, pattern in _SUMMARY.items():
            if (found := pattern.match(text)) and (value := printed(found[1])) and value.value >= 0:
                draft.summary[fact] = value
    return [_report(draft) for draft in drafts if draft.rows or draft.summary]


def _row(line: Line, named: str, head: str, numbers: re.Match[str]) -> _Row | None:
    tag = next(reversed(list(_TAG.finditer(head))), None)
    if tag and len(head) - tag.end() <= 2:
        # Pasting may have joined the two lines of a row.
        name, kind = head[: tag.start()].strip(' "').removeprefix("- ").strip() or named, tag[1].lower()
    else:
        # With a delimiter, one stands between the name and the first number.
        delimiter = numbers.string[numbers.end(1) : numbers.start(2)].strip()
        name, kind = head.strip().removesuffix(delimiter).strip(), None
    total, mean, *shares = (printed(numbers[group]) for group in (1, 3, 4, 5))
    calls = int(numbers[2])
    if total and mean and calls and name and mean.agrees(total.scaled(1 / calls)):
        return _Row(name, kind, total, calls, mean, shares)
    if kind is None:
        return None  # five numbers of the program's own
    raise unexpected(line, "a total that is the mean times the calls" if name else "'- NAME' on the line before")


def _report(draft: _Draft) -> Report:
    tagged = any(row.tag for row in draft.rows)
    rows = [row for row in draft.rows if row.tag or not tagged]
    stated = draft.summary.get("kernel_calls")
    calls = round(stated.value) if stated else None
    regions = {i for i, row in enumerate(rows) if row.tag == "region"} if tagged else _find_regions(rows, calls)
    report = Report(layout=f"Kokkos text, {draft.layout or 'no rows'}", preamble=draft.preamble)
    wholes = [
        _whole(rows, column, draft.summary.get(fact)) for column, fact in enumerate(("kernel_seconds", "seconds"))
    ]
    for index, row in enumerate(rows):
        indirect = [s.times(w).scaled(1 / row.calls) for s, w in zip(row.shares, wholes, strict=True) if s and w]
        time = best_of([row.total.scaled(1 / row.calls), row.mean], indirect)
        report.timings.append(
            Timing(
                name=row.name,
                mean=time.value,
                rounding=time.slack,
                recovered=row.total.value == 0,
                calls=row.calls,
                kind="region" if index in (regions or ()) else "kernel",
            )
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
    kernel_seconds, seconds = (
        _seconds(draft.summary.get(f), w) for f, w in zip(("kernel_seconds", "seconds"), wholes, strict=True)
    )
    report.program = Program(seconds=seconds, kernel_seconds=kernel_seconds, kernel_calls=calls, nested=regions is None)
    return report


def _seconds(stated: Printed | None, percent: Printed | None) -> float | None:
    if stated and stated.doubt < 0.01:
        return stated.value
    return 100 * percent.value if percent else stated.value if stated else None


def _whole(rows: list[_Row], column: int, stated: Printed | None) -> Printed | None:
    """The seconds in one percent of a column."""
    found = [row.total.over(share) for row in rows if (share := row.shares[column]) and share.value > 0]
    found += [stated.scaled(0.01)] if stated else []
    return min((one for one in found if one.value > 0), key=lambda one: one.doubt, default=None)


def _find_regions(rows: list[_Row], calls: int | None) -> set[int] | None:
    """The oldest layout mixes them in. They are the one set without which the calls and the percentages add up."""
    shares = [row.shares[0] or Printed(0, 100) for row in rows]
    surplus, slack = sum(share.value for share in shares) - 100, sum(share.slack for share in shares) + 1e-3
    extra = sum(row.calls for row in rows) - (calls or 0)
    likely = sorted(range(len(rows)), key=lambda index: -shares[index].value)[:_LIKELY_REGIONS]
    fitting = [
        set(chosen)
        for count in range(_MOST_REGIONS + 1)
        for chosen in itertools.combinations(likely, count)
        if sum(rows[i].calls for i in chosen) == extra and abs(sum(shares[i].value for i in chosen) - surplus) <= slack
    ]
    return fitting[0] if calls is not None and len(fitting) == 1 else None


def recognises(document: Document) -> bool:
    tagged = re.search(rf'{_TAGS}[\s"]*+\D?\s*+\d+[.,]\d', document.text)
    return bool(tagged) or bool(re.search(r"Time\sin\sKokkos\skernels", document.text))


READER = Reader("kokkos", recognises, read)
