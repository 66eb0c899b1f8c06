"""APEX's CSV files. They are not quite CSV: a header may lack a comma or its line end, and quotes are not escaped."""

import re
from dataclasses import dataclass, field

from perfmodels.importing.cells import SUMS_UP, TOTAL, Printed, integer, unexpected
from perfmodels.importing.document import Document, Line
from perfmodels.importing.reader import Hints, Program, Reader, Report
from perfmodels.importing.readers import apex_names
from perfmodels.importing.readers.tool_header import delimiter_of, label

_COUNTS = ("num_calls", "num_samples", "num_samples/calls")
_NAMES = ("task", "counter", "name")
_STATISTICS = ("minimum", "mean", "maximum", "stddev")
_HEADERS = (
    {"task", "num_calls", "total_microseconds"},
    {"counter", "num_samples", *_STATISTICS},
    *({"name", "type", "num_samples/calls", *_STATISTICS, total} for total in ("total", "total_microseconds")),
)
_COUNT = r"num[ _]++(?:calls|samples)"
_ANCHOR = re.compile(
    rf'(?<![\w",;\t])(?<![,;] )(?="?(?:task|counter|name|rank)"? *+[,;\t])(?=[^\n]{{0,200}}?{_COUNT})', re.IGNORECASE
)
_SWALLOWED = re.compile(r'" *+[,;\t] *+"?(?:\d|timer\b|counter\b)')  # a name that runs on into the next cells


@dataclass
class _Draft:
    report: Report = field(default_factory=lambda: Report(layout="APEX CSV", program=Program(nested=True)))
    rows: list[apex_names.Row] = field(default_factory=list)
    tables: set[str] = field(default_factory=set)
    total: float = 0


def read(document: Document, hints: Hints) -> list[Report]:
    drafts: list[_Draft] = []
    labels, separator = list[str](), ","
    for line in document.lines_around(_ANCHOR):
        text = line.text.strip(" ")
        if header := _header(text):
            labels, separator, text = header
            table = next(name for name in _NAMES if name in labels)
            if not drafts or table in drafts[-1].tables:
                drafts.append(_Draft())
            drafts[-1].tables.add(table)
        if labels and separator in text:
            _row(Line(line.number, text), labels, separator, drafts[-1])
    for draft in drafts:
        draft.report.timings = apex_names.timings(draft.rows)
    return [draft.report for draft in drafts]


def _header(text: str) -> tuple[list[str], str, str] | None:
    """The labels, the separator, and any first row that is glued to them."""
    if not re.search(_COUNT, text, re.IGNORECASE) or not (mark := re.search(r"[,;\t]", text)):
        return None
    head, glued, row = re.sub(r'(?i)mean"*+maximum', f"mean{mark[0]}maximum", text).partition('""')
    separator = next(filter(None, (delimiter_of(head, labels) for labels in _HEADERS)), None)
    if separator is None:
        return None
    return [label(cell) for cell in head.rstrip(",;\t ").split(separator)], separator, f'"{row}' if glued else ""


def _cells(text: str, labels: list[str], separator: str, named: str) -> dict[str, str] | None:
    """Only the name can hold a quote, so it ends where the rest has the right number of cells."""
    cell = rf' *+("[^"]*+"|[^"{separator}]*+) *+'
    name = rf' *+(".*"|[^"{separator}][^{separator}]*+) *+'
    pattern = separator.join(name if one == named else cell for one in labels)
    found = re.fullmatch(rf"{pattern}[{separator} ]*+", text) if len(labels) < 200 else None
    cells = dict(zip(labels, found.groups(), strict=True)) if found else None
    return None if cells is None or _SWALLOWED.search(cells[named]) else cells


def _row(line: Line, labels: list[str], separator: str, draft: _Draft) -> None:
    report, rows, named = draft.report, draft.rows, next(name for name in _NAMES if name in labels)
    words = [word.strip('" ') for word in line.text.split(separator)]
    if not any(words) or not (line.text.startswith('"') or any(map(integer, words))):
        return  # the program's own output
    cells = _cells(line.text, labels, separator, named) or {}
    name = cells.get(named, words[0]).strip()
    in_quotes = len(name) > 1 and name[0] == name[-1] == '"'
    name = name[1:-1] if in_quotes else name
    if name.count('"') == 2 * name.count('""') > 2:
        name = name.replace('""', '"')  # a spreadsheet has escaped them
    cells = {key: cell.strip('" ') for key, cell in cells.items()}
    numbers = {key: integer(cell) for key, cell in cells.items()}
    count = next(filter(None, map(numbers.get, _COUNTS)), None)
    total = numbers.get("total_microseconds") or numbers.get("total")
    # A timer may be called "total" too, but APEX quotes it, and it is not the exact sum of the others.
    by_hand = count is None or (not in_quotes and "total" in name.lower())
    if TOTAL.fullmatch(words[0]) and "rank" in labels[:1]:
        name, by_hand = words[0], True
    if TOTAL.fullmatch(name) and (by_hand or (total and total.value == draft.total > 0)):
        report.skipped.append((f"line {line.number} ({name})", SUMS_UP))
        return
    if count is None or count.value < 0:
        raise unexpected(line, f"the {len(labels)} columns {', '.join(labels[:5]).replace('_', ' ')}")
    calls, rank = round(count.value), cells.get("rank")
    if named == "counter" or cells.get("type", "").lower() == "counter":
        values = {key: cell.value if (cell := numbers.get(key)) else None for key in _STATISTICS}
        apex_names.add_counter(report, name if rank in (None, "0") else f"{name} (rank {rank})", calls, values)
        return
    # Only the one column is in microseconds; the others are in nanoseconds.
    unit = 1e-6 if "total_microseconds" in labels else 1e-9
    mean, deviation = map(numbers.get, _STATISTICS[1::2])
    if total is None or total.value < 0:
        raise unexpected(line, "a total time from 0 up")
    draft.total += total.value
    if name.startswith("APEX MAIN"):
        longest = max(total.value * unit / max(calls, 1), (report.program or Program()).seconds or 0)
        report.program = Program(seconds=longest, nested=True)
    elif calls == 0:
        report.skipped.append((name, "it was never called"))
    elif name != "APEX Idle":
        times: list[Printed] = [total.scaled(unit / calls), *([mean.scaled(1e-9)] if mean else [])]
        time = min(times, key=lambda one: one.doubt)
        # APEX divides by n.
        spread = deviation.value * 1e-9 * (calls / (calls - 1)) ** 0.5 if deviation and calls > 1 else None
        rows.append(apex_names.Row(name, False, calls, time, total.value == 0, spread, rank))


def recognises(document: Document) -> bool:
    counts = re.search(_COUNT, document.text, re.IGNORECASE)
    return bool(counts) and any(_header(line.text) for line in document.lines_around(_ANCHOR))


READER = Reader("apex", recognises, read)
