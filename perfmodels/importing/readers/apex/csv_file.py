"""APEX's CSV files. They are not quite CSV: a header may lack a comma or its line end, and quotes are not escaped."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from perfmodels.importing.document import Document, Line
from perfmodels.importing.parsing.cells import SUMS_UP, TOTAL, Printed, integer, most_exact, unexpected
from perfmodels.importing.parsing.csv_header import delimiter_of, label
from perfmodels.importing.reader import Hints, Program, Reader, Report
from perfmodels.importing.readers.apex import names

_COUNTS = ("num_calls", "num_samples", "num_samples/calls")
_NAMES = ("task", "counter", "name")
_HEADERS = (
    {"task", "num_calls", "total_microseconds"},
    {"counter", "num_samples", *names.STATISTICS},
    *({"name", "type", "num_samples/calls", *names.STATISTICS, total} for total in ("total", "total_microseconds")),
)
_COUNT = r"num[ _]++(?:calls|samples)"
# Where a header begins: at a name's label that no other cell stands before.
_ANCHOR = re.compile(
    rf'(?<![\w",;\t])(?<![,;] )(?="?(?:task|counter|name|rank)"? *+[,;\t])(?=[^\n]{{0,200}}?{_COUNT})', re.IGNORECASE
)
_SWALLOWED = re.compile(r'" *+[,;\t] *+"?(?:\d|timer\b|counter\b)')  # a name that runs on into the next cells
_MOST_COLUMNS = 200
_MICROSECOND, _NANOSECOND = 1e-6, 1e-9


class _Header(NamedTuple):
    labels: list[str]
    delimiter: str
    glued_row: str
    """The first row, where the header lacks its line end."""

    @property
    def name_label(self) -> str:
        """That of the column of names, which also says what kind of table it is."""
        return next(name for name in _NAMES if name in self.labels)


class _Record(NamedTuple):
    """A row's cells by their labels. It has none if they do not fit the header."""

    name: str
    is_quoted: bool
    cells: dict[str, str]

    def number(self, *labels: str) -> Printed | None:
        """The first of these cells that holds one."""
        return next(filter(None, (integer(self.cells.get(name, "")) for name in labels)), None)

    @property
    def total(self) -> Printed | None:
        return self.number("total_microseconds", "total")


@dataclass
class _Run:
    """The tables of one run, as far as they have been read."""

    report: Report = field(default_factory=lambda: Report(layout="APEX CSV"))
    rows: list[names.TimerRow] = field(default_factory=list)
    tables: set[str] = field(default_factory=set)
    sum_of_totals: float = 0
    seconds: float | None = None
    """Those of the whole program, on its slowest rank."""


def read(document: Document, hints: Hints) -> list[Report]:
    runs: list[_Run] = []
    header = None
    for line in document.lines_around(_ANCHOR):
        text = line.text.strip(" ")
        if found := _header(text):
            header, text = found, found.glued_row
            if not runs or header.name_label in runs[-1].tables:
                runs.append(_Run())
            runs[-1].tables.add(header.name_label)
        if header and header.delimiter in text:
            _add_line(runs[-1], Line(line.number, text), header)
    for run in runs:
        run.report.timings = names.timings(run.rows)
        run.report.program = Program(seconds=run.seconds, nested=True)
    return [run.report for run in runs]


def _header(text: str) -> _Header | None:
    first_delimiter = re.search(r"[,;\t]", text)
    if not (first_delimiter and re.search(_COUNT, text, re.IGNORECASE)):
        return None
    repaired = re.sub(r'(?i)mean"*+maximum', f"mean{first_delimiter[0]}maximum", text)
    head, is_glued, row = repaired.partition('""')
    for known_labels in _HEADERS:
        if delimiter := delimiter_of(head, known_labels):
            labels = [label(cell) for cell in head.rstrip(",;\t ").split(delimiter)]
            return _Header(labels, delimiter, f'"{row}' if is_glued else "")
    return None


def _cells(text: str, header: _Header) -> dict[str, str]:
    """Only the name can hold a quote, so it ends where the rest has the right number of cells."""
    labels, delimiter = header.labels, header.delimiter
    if len(labels) >= _MOST_COLUMNS:
        return {}
    cell = rf' *+("[^"]*+"|[^"{delimiter}]*+) *+'
    name = rf' *+(".*"|[^"{delimiter}][^{delimiter}]*+) *+'
    pattern = delimiter.join(name if one == header.name_label else cell for one in labels)
    found = re.fullmatch(rf"{pattern}[{delimiter} ]*+", text)
    cells = dict(zip(labels, found.groups(), strict=True)) if found else {}
    return {} if _SWALLOWED.search(cells.get(header.name_label, "")) else cells


def _record(text: str, header: _Header, first_word: str) -> _Record:
    cells = _cells(text, header)
    name = cells.get(header.name_label, first_word).strip()
    is_quoted = len(name) > 1 and name[0] == name[-1] == '"'
    if is_quoted:
        name = name[1:-1]
    if name.count('"') == 2 * name.count('""') > 2:
        name = name.replace('""', '"')  # a spreadsheet has escaped them
    return _Record(name, is_quoted, {key: cell.strip('" ') for key, cell in cells.items()})


def _add_line(run: _Run, line: Line, header: _Header) -> None:
    words = [word.strip('" ') for word in line.text.split(header.delimiter)]
    if not any(words) or not (line.text.startswith('"') or any(map(integer, words))):
        return  # the program's own output
    record = _record(line.text, header, words[0])
    is_total_of_ranks = header.labels[0] == "rank" and TOTAL.fullmatch(words[0])
    if is_total_of_ranks or _was_added_by_hand(record, run.sum_of_totals):
        run.report.skipped.append((f"line {line.number} ({words[0] if is_total_of_ranks else record.name})", SUMS_UP))
        return
    count = record.number(*_COUNTS)
    if count is None or count.value < 0:
        first_labels = ", ".join(header.labels[:5]).replace("_", " ")
        raise unexpected(line, f"the {len(header.labels)} columns {first_labels}")
    if header.name_label == "counter" or record.cells.get("type", "").lower() == "counter":
        rank = record.cells.get("rank", "0")
        name = record.name if rank == "0" else f"{record.name} (rank {rank})"
        statistics = {statistic: record.number(statistic) for statistic in names.STATISTICS}
        names.add_counter(run.report, name, round(count.value), statistics)
    else:
        _add_timer(run, line, record, round(count.value))


def _was_added_by_hand(record: _Record, sum_of_totals: float) -> bool:
    """A timer may be called "total" too, but APEX quotes it, and it is not the exact sum of the others."""
    if not TOTAL.fullmatch(record.name):
        return False
    if record.number(*_COUNTS) is None or (not record.is_quoted and "total" in record.name.lower()):
        return True
    return record.total is not None and record.total.value == sum_of_totals > 0


def _add_timer(run: _Run, line: Line, record: _Record, calls: int) -> None:
    total, mean, deviation = record.total, record.number("mean"), record.number("stddev")
    if total is None or total.value < 0:
        raise unexpected(line, "a total time from 0 up")
    run.sum_of_totals += total.value
    # Only that one column is in microseconds.
    unit = _MICROSECOND if "total_microseconds" in record.cells else _NANOSECOND
    if record.name.startswith(names.MAIN):
        run.seconds = max(total.value * unit / max(calls, 1), run.seconds or 0)
    elif calls == 0:
        run.report.skipped.append((record.name, "it was never called"))
    elif record.name != names.IDLE:
        time = total.scaled(unit / calls)
        if mean:
            time = most_exact([time, mean.scaled(_NANOSECOND)])
        stddev = None
        if deviation and calls > 1:
            stddev = deviation.value * _NANOSECOND * (calls / (calls - 1)) ** 0.5  # APEX divides by n
        rank = record.cells.get("rank")
        run.rows.append(
            names.TimerRow(record.name, False, calls, time, recovered=total.value == 0, stddev=stddev, rank=rank)
        )


def recognises(document: Document) -> bool:
    counts = re.search(_COUNT, document.text, re.IGNORECASE)
    return bool(counts) and any(_header(line.text) for line in document.lines_around(_ANCHOR))


READER = Reader("apex", recognises, read)
