"""Google Benchmark's console table and its CSV."""

import csv
import re

from perfmodels.importing.document import Document, Line
from perfmodels.importing.parsing.cells import NUMBER, printed, unexpected
from perfmodels.importing.parsing.csv_header import delimiter_of, has_header, label
from perfmodels.importing.reader import Hints, Reader, Report
from perfmodels.importing.readers.gbench.rows import COMPLEXITY, BenchmarkRow, failure, fill, unit_of

_HEADER = re.compile(r"Benchmark\s++Time(?:\((\w{1,2})\))?\s++CPU(?:\(\w{1,2}\))?\s++Iterations")
_LABELS = {"name", "iterations", "real_time", "cpu_time"}
_ANCHOR = re.compile(f'{_HEADER.pattern}|name(?<![,;\t"]name),iterations,real_time')
_UNIT = r"(?:[nuµm]?s|%)"
_CELLS = re.compile(rf" (?P<time>{NUMBER}) (?P<unit>{_UNIT}) {NUMBER} {_UNIT} (?P<count>\d{{1,18}}+)(?: |$)")
_OLD_CELLS = re.compile(r" (?P<time>\d{1,18}+)(?P<unit>) \d{1,18}+ (?P<count>\d{1,18}+)(?: |$)")
_FAILED = re.compile(r" (ERROR OCCURRED|SKIPPED): ")
_HEADLESS = re.compile(rf"^BM_\S++ ++{NUMBER} [num]?s ++{NUMBER} [num]?s ++\d", re.MULTILINE)
_GROUPED = re.compile(r"[1-9]\d{0,2},\d{3}")
_SURE_COMMA = re.compile(r"(?<![\d.,])(?:0,\d|\d{4,20}+,\d|\d{1,3}+,(?:\d{1,2}+|\d{4,20}+)(?![\d,.]))")


def read(document: Document, hints: Hints) -> list[Report]:
    tables: list[list[Line]] = [[]]
    for line in document.lines_around(_ANCHOR):
        if delimiter_of(line.text, _LABELS) or _HEADER.search(line.text):
            tables.append([])
        tables[-1].append(line)
    above_first_header, *under_headers = tables
    reports = []
    for lines in under_headers or [above_first_header]:  # rows that were picked out with grep have none
        delimiter = delimiter_of(lines[0].text, _LABELS)
        reports.append(_csv(lines, delimiter, hints) if delimiter else _console(lines, hints))
    return reports


def _console(lines: list[Line], hints: Hints) -> Report:
    report, rows = Report(layout="Google Benchmark console"), list[BenchmarkRow]()
    header = _HEADER.search(lines[0].text)
    old_unit = header[1] if header else None
    families: set[str] = set()
    for line in lines:
        text = " ".join(line.text.split())
        first = text.partition(" ")[0]
        if failed := _FAILED.search(text):
            reason = failure(text[failed.end() :].strip("'"), skipped=failed[1] == "SKIPPED")
            report.skipped.append((text[: failed.start()], reason))
        elif cells := (_OLD_CELLS if old_unit else _CELLS).search(text):
            name, unit = text[: cells.start()], cells["unit"] or old_unit or ""
            families.add(first.partition("/")[0])
            if unit == "%":
                if name.endswith("_cv"):  # it shows that the count of its aggregates is that of the repetitions
                    rows.append(BenchmarkRow(name, 0, int(cells["count"])))
            elif not name.endswith(COMPLEXITY):
                rows.append(_row(line, name, cells["time"], unit, cells["count"], hints, hints.decimal))
        elif any(f"{suffix} " in text for suffix in COMPLEXITY):
            continue
        elif first.startswith("BM_") or first.partition("/")[0] in families:
            report.skipped.append((f"{first[:100]} (line {line.number})", "the line is not a whole row"))
    return fill(report, rows)


def _csv(lines: list[Line], delimiter: str, hints: Hints) -> Report:
    report, rows = Report(layout="Google Benchmark CSV"), list[BenchmarkRow]()
    records = _records(lines, delimiter)
    commas = any(_SURE_COMMA.match(row.get(key, "")) for _, row in records for key in ("real_time", "cpu_time"))
    for line, row in records:
        name, time, count = (row.get(key, "") for key in ("name", "real_time", "iterations"))
        if row.get("error_occurred", "").lower() == "true":
            report.skipped.append((name, failure(row.get("error_message", ""))))
        elif not time and not count and row.get("error_message"):
            report.skipped.append((name, failure(row["error_message"], skipped=True)))
        elif not name.endswith(COMPLEXITY):
            time = "0" if name.endswith("_cv") and "nan" in time else time
            decimal = hints.decimal or ("," if commas else None)
            count = count.removesuffix(".0")  # as pandas writes a column that has gaps
            # A coefficient of variation has no unit, and its figure is never used.
            unit = row.get("time_unit") or ("ns" if name.endswith("_cv") else "")
            rows.append(_row(line, name, time, unit, count, hints, decimal))
    return fill(report, rows)


def _records(lines: list[Line], delimiter: str) -> list[tuple[Line, dict[str, str]]]:
    """The lines below the header that are rows, each with its cells by their labels."""
    labels = [label(cell) for cell in _split(lines[0], delimiter)]
    records: list[tuple[Line, dict[str, str]]] = []
    for line in lines[1:]:
        cells = _split(line, delimiter) if delimiter in line.text or line.text.startswith('"') else []
        row = dict(zip(labels, cells, strict=False))
        # The tool quotes every name, but a spreadsheet does not.
        if line.text.startswith('"') or (row.get("name") and row.keys() >= _LABELS and _has_result(row)):
            if len(cells) < min(len(labels), 5) or any(cells[len(labels) :]):
                raise unexpected(line, f"{len(labels)} cells")
            records.append((line, row))
    return records


def _has_result(row: dict[str, str]) -> bool:
    """A remark that a spreadsheet padded with empty cells has none."""
    return any(row.get(key) for key in ("real_time", "iterations", "error_occurred", "error_message"))


def _split(line: Line, delimiter: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([line.text], delimiter=delimiter, skipinitialspace=True))]
    except csv.Error:
        raise unexpected(line, "a row of CSV") from None


def _row(line: Line, name: str, word: str, unit: str, count: str, hints: Hints, decimal: str | None) -> BenchmarkRow:
    if decimal is None and _GROUPED.fullmatch(word):
        raise unexpected(line, f"a time that is clearer than {word}", "Say with --decimal what the comma means.")
    if decimal == "," and "." in word:
        raise unexpected(line, "a time with a decimal comma", "Use one decimal mark throughout.")
    time = printed(word.replace(",", "") if decimal == "." and _GROUPED.fullmatch(word) else word)
    if not (name and time and time.value >= 0 and re.fullmatch(r"[0-9]{1,15}", count)):
        raise unexpected(line, "a name, its iterations and a time from 0 up")
    time = time.scaled(unit_of(unit, hints, f"line {line.number}"))
    return BenchmarkRow(name, time.value, int(count), rounding=time.slack)


def recognises(document: Document) -> bool:
    console = _HEADER.search(document.text) or _HEADLESS.search(document.text)
    return bool(console) or has_header(document, _ANCHOR, _LABELS)


READER = Reader("gbench", recognises, read)
