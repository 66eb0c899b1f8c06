"""The text of Kokkos's simple-kernel-timer, in its one-line and its two-line layouts."""

import re

from perfmodels.importing.document import Document, Line, preamble
from perfmodels.importing.parsing.cells import printed, unexpected
from perfmodels.importing.reader import Hints, Reader, Report
from perfmodels.importing.readers.kokkos.rows import Output, Row, report_of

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


def read(document: Document, hints: Hints) -> list[Report]:
    lines = document.lines_around(_ANCHOR)
    outputs = [Output()]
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


def _continue_or_begin(outputs: list[Output], section: str | None, lines_above: str) -> None:
    """Before a row or a section's title. Regions come before kernels, and the summary last, or it is another run."""
    if outputs[-1].summary or (section and outputs[-1].sections & {section, "Kernels:"}):
        outputs.append(Output())
    output = outputs[-1]
    if not (output.rows or output.sections):
        output.preamble = lines_above
    if section:
        output.sections.add(section)


def _take_summary(output: Output, text: str) -> None:
    for fact, pattern in _SUMMARY.items():
        found = pattern.match(text)
        number = printed(found[1]) if found else None
        if number and number.value >= 0:
            output.summary[fact] = number


def _add_row(output: Output, line: Line, name_above: str, head: str, numbers: re.Match[str]) -> None:
    """`head` is the line before its five numbers."""
    name, tag = _name_and_tag(name_above, head, numbers)
    total, mean, of_kernels, of_program = (printed(numbers[group]) for group in (1, 3, 4, 5))
    calls = int(numbers[2])
    if total and mean and calls and name and mean.agrees(total.scaled(1 / calls)):
        output.rows.append(Row(name, tag, total, calls, mean, of_kernels, of_program))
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
