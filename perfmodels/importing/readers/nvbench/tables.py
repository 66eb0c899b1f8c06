"""nvbench's CSV and screen output. In both, a state's axes come first, and its measurements after them."""

import csv
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from perfmodels.common.units import seconds_in
from perfmodels.importing.document import Document, Line
from perfmodels.importing.parsing.axes import Axes, with_numbers
from perfmodels.importing.parsing.cells import Printed, integer, printed, stray, unexpected
from perfmodels.importing.parsing.csv_header import delimiter_of, label
from perfmodels.importing.reader import Hints, Reader, Report, Timing
from perfmodels.importing.readers.nvbench.json_file import AXIS_ROLE
from perfmodels.importing.tables.split import cells_of
from perfmodels.measurements.arch import CPU, Arch

_CSV_LABELS = {"benchmark", "device", "device_name", "skipped"}
# Set with bars, or with whatever a spreadsheet has put in their place.
_SCREEN_HEADER = re.compile(
    r'^(?=.{0,2000}\bSamples\b)(?=.{0,2000}\bNoise\b).{0,2000}?\b(?:[CG]PU Time|Batch GPU)[ "]*+([|,;\t])',
    re.IGNORECASE | re.MULTILINE,
)
_BENCHMARK = re.compile(r"## ([^\[].{0,300})")
_DEVICE = re.compile(r"###? \[(\d{1,4})\] `?(.{1,200}?)`?")
_POWER = re.compile(r"2\^(\d\d?)(?: = \d+)?")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:(?:[,\s]\d{3})+|(?:\.\d{3}){2,})")  # by a spreadsheet
_COUNTS_ELEMENTS = re.compile(r"elem|item|count|size", re.IGNORECASE)
_TIME_LABELS = ("gpu_time", "cpu_time", "batch_gpu")
_RESULT_LABEL = re.compile(
    r"samples|noise|bwutil|.*_\((?:sec|elem/sec|bytes|bytes/sec|%)\)|clock_.*"
    r"|(?:hbwpeak|loadeff|storeeff|l[12]hitrate)(?:_.*)?"  # CUPTI's
)
_AMOUNT = re.compile(r"[\d.]+ (?:[KMGT]i?)?B(?:/s)?|[\d.]+ [mun]?s|[\d.]+%|\d+\.\d+[kKMGT]")  # no axis has these


class _State(NamedTuple):
    line: Line
    name: str
    device: str
    device_name: str
    axes: dict[str, str]
    results: list[tuple[str, str]]
    """Each label and its cell. Several are `samples` or `noise`, and belong to the time beside them."""
    further: dict[str, str]
    """Columns among the results that are axes only if nothing else tells the states apart."""


def read(document: Document, hints: Hints) -> list[Report]:
    is_screen = bool(_SCREEN_HEADER.search(document.text))
    report = Report(layout="nvbench's screen output" if is_screen else "nvbench CSV")
    states = list(_on_screen(document, report) if is_screen else _in_csv(document, report))
    are_distinct = len({(one.name, one.device, *one.axes.items()) for one in states}) == len(states)
    points = [state.axes if are_distinct else state.axes | state.further for state in states]
    for state, axes in zip(states, _without_copies(states, with_numbers(points, report.notes)), strict=True):
        timings = [replace(timing, axes=axes) for timing in _timings(state)]
        report.timings += timings
        if not timings:
            report.skipped.append((f"line {state.line.number}", "it has no mean time"))
    return [report]


def _without_copies(states: Sequence[_State], points: list[Axes]) -> list[Axes]:
    """A benchmark may report an axis again as a count of elements, in a later column."""
    by_name: dict[str, list[Axes]] = {}
    for state, axes in zip(states, points, strict=True):
        by_name.setdefault(state.name, []).append(axes)
    for rows in by_name.values():
        for first, later in itertools.combinations(list(rows[0]), 2):
            is_copy = all(row.get(first) == row.get(later) for row in rows)
            if is_copy and _COUNTS_ELEMENTS.search(later):
                for row in rows:
                    row.pop(later, None)
    return points


def _in_csv(document: Document, report: Report) -> Iterator[_State]:
    header, delimiter = list[str](), ""
    for line in document.lines:
        if mark := delimiter_of(line.text, _CSV_LABELS):
            header, delimiter = cells_of(line.text, mark), mark
        elif header and any((cells := _csv_cells(line, delimiter))[1:]):
            if len(cells) != len(header):
                # nvbench puts no quotes around a type such as pair<int, int>.
                raise unexpected(line, f"{len(header)} cells, as in the header", "Correct it, or run with --json.")
            row = dict(zip(map(label, header), cells, strict=True))
            if row["skipped"].lower() == "yes":
                report.skipped.append((f"line {line.number}", "nvbench skipped it"))
                continue
            # The axes of a later benchmark are further columns, behind the first one's results.
            rest = [
                (name, cell)
                for name, cell in zip(header, cells, strict=True)
                if cell and label(name) not in _CSV_LABELS
            ]
            results = [(label(name), cell) for name, cell in rest if _RESULT_LABEL.fullmatch(label(name))]
            axes = _axes([pair for pair in rest if not _RESULT_LABEL.fullmatch(label(pair[0]))])
            yield _State(line, row["benchmark"], row["device"], row["device_name"], axes, results, {})


def _csv_cells(line: Line, delimiter: str) -> list[str]:
    """A comma between angle brackets is part of a type's name."""
    cells: list[str] = []
    try:
        (parts,) = csv.reader([line.text], delimiter=delimiter)
    except csv.Error:
        raise unexpected(line, "a row of CSV") from None
    for part in parts:
        if cells and cells[-1].count("<") > cells[-1].count(">"):
            cells[-1] += delimiter + part
        else:
            cells.append(part)
    return [cell.strip() for cell in cells]


def _on_screen(document: Document, report: Report) -> Iterator[_State]:
    name, device, device_name, header = document.stem, "0", "", list[str]()
    delimiter = "|"
    for line in document.lines:
        text = line.text.strip().strip(",;").strip('"') if "#" in line.text[:3] else line.text.strip(" ")
        if found := _DEVICE.fullmatch(text):
            device, device_name, header = found[1], found[2], []
        elif found := _BENCHMARK.fullmatch(text):
            name, header = found[1], []
        elif found := _SCREEN_HEADER.search(text):
            header, delimiter = cells_of(text, found[1]), found[1]
        elif header and delimiter in text and text.strip('|-:,;" \t'):
            cells = cells_of(text, delimiter)
            if len(cells) != len(header):
                report.skipped.append(stray(line))
                continue
            pairs = list(zip(header, cells, strict=True))
            first = next((index for index, key in enumerate(header) if label(key) == "samples"), 0)
            before, behind = ([pair for pair in part if _may_be_axis(*pair)] for part in (pairs[:first], pairs[first:]))
            results = [(label(key), cell) for key, cell in pairs]
            yield _State(line, name, device, device_name, _axes(before), results, _axes(behind))


def _may_be_axis(header: str, cell: str) -> bool:
    return bool(cell) and not (_RESULT_LABEL.fullmatch(label(header)) or _AMOUNT.fullmatch(cell))


def _axes(pairs: Sequence[tuple[str, str]]) -> dict[str, str]:
    """An axis of powers of two has a second column, `Elements (pow2)` or `(Elements)`."""
    axes = {}
    for header, cell in pairs:
        name = AXIS_ROLE.sub("", re.sub(r" \(pow2\)$|^\((?=.*\)$)|(?<=\w)\)$", "", header, flags=re.IGNORECASE))
        power = _POWER.fullmatch(cell)
        if power:
            axes[name] = str(2 ** int(power[1]))
        elif name not in axes:
            axes[name] = re.sub(r"\D", "", cell) if _GROUPED.fullmatch(cell) else cell
    return axes


def _timings(state: _State) -> Iterator[Timing]:
    """The cold time and the batch's. The host's time counts only where nothing ran on a GPU."""
    labels = [name.removesuffix("_(sec)") for name, _ in state.results]
    cells = [cell for _, cell in state.results]
    calls = None
    for position, name in enumerate(labels):
        if name == "samples":
            count = integer(cells[position].removesuffix("x"))
            calls = int(count.value) if count else None
        if name not in _TIME_LABELS or not cells[position] or (name == "cpu_time" and "gpu_time" in labels):
            continue
        time = _seconds(cells[position], state.line, is_bare=state.results[position][0].endswith("(sec)"))
        timing = Timing(name=state.name, mean=time.value, rounding=time.slack, calls=calls, arch=CPU)
        if labels[position + 1 : position + 2] in (["noise"], ["noise_(%)"]):
            is_percent = "%" in labels[position + 1] + cells[position + 1]
            noise = printed(cells[position + 1].removesuffix("%"))
            timing.stddev = noise and noise.value * time.value / (100 if is_percent else 1)
        if name == "batch_gpu":
            timing.variant = {"timing": "batch"}
        if name != "cpu_time":
            if not re.fullmatch(r"[0-9]{1,4}(\.0)?", state.device):
                raise unexpected(state.line, "the number of a device")
            timing.arch = Arch.accelerator("cuda", int(float(state.device))).name
            timing.device = {"name": state.device_name} if state.device_name else {}
        yield timing


def _seconds(cell: str, line: Line, is_bare: bool) -> Printed:
    digits, _, unit = cell.partition(" ")
    time, factor = printed(digits), 1.0 if is_bare and not unit else seconds_in(unit)
    if not (time and factor and time.value >= 0):
        raise unexpected(line, "a time such as 4.096 us")
    return time.scaled(factor)


def recognises(document: Document) -> bool:
    if document.mentions(["samples", "noise"]) and _SCREEN_HEADER.search(document.text):
        return True
    has_words = document.mentions(["benchmark", "device", "skipped"])
    return has_words and any(delimiter_of(line.text, _CSV_LABELS) for line in document.lines)


READER = Reader("nvbench", recognises, read, is_plain_table=True)
