"""hyperfine's --export-json and --export-csv."""

import csv
import re
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

import msgspec

from perfmodels.errors import DataError
from perfmodels.importing.document import Document, Line
from perfmodels.importing.parsing.axes import plain_number, with_numbers
from perfmodels.importing.parsing.cells import SUMS_UP, TOTAL, unexpected
from perfmodels.importing.parsing.csv_header import delimiter_of, has_header, label
from perfmodels.importing.parsing.json_objects import Finite, Json, Name, Time, finite, has_keys, objects_with
from perfmodels.importing.reader import Hints, Reader, Report, Timing
from perfmodels.importing.readers.hyperfine.templates import templates

_LABELS = {"command", "mean", "stddev", "user", "system"}
_ANCHOR = re.compile(r'(?<![,;\t"])command,mean,stddev,')
_START = re.compile(r'"results"\s*+:\s*+\[\s*+\{\s*+"command"')
_UNCOUNTED = "hyperfine's CSV does not count the runs; --export-json keeps every one."
_SAME_TIME = 1e-3  # the share by which a time may differ from its own recomputation


class _Result(NamedTuple):
    command: str
    parameters: dict[str, str]
    timing: Timing | None
    """It is still named by its command. None stands for a command that failed."""


class _JsonResult(msgspec.Struct):
    command: Name
    mean: Time | None = None
    stddev: Time | None = None
    times: list[Time] | None = None
    exit_codes: list[Finite | None] | None = None
    """None for a run that a signal ended."""


def read(document: Document, hints: Hints) -> list[Report]:
    if reports := _tables(document.lines_around(_ANCHOR)):
        return reports
    for root in objects_with(document, "results"):
        report = Report(layout="hyperfine JSON")
        reports.append(_filled(report, [_result(item, report, hints) for item in root.at("results").items()]))
    return reports


def _filled(report: Report, results: list[_Result]) -> Report:
    """Add the timings, each named by its command's template."""
    names = templates([(result.command, result.parameters) for result in results])
    points = with_numbers([result.parameters for result in results], report.notes)
    for result, name, axes in zip(results, names, points, strict=True):
        if result.timing:
            report.timings.append(replace(result.timing, name=name, axes=axes))
    return report


def _result(item: Json, report: Report, hints: Hints) -> _Result:
    result = item.typed(_JsonResult)
    command = result.command.strip()
    # Old versions have one parameter, without a name.
    given = {"parameter": item.at("parameter")}
    if item.at("parameters").value is not None:
        given = item.at("parameters").members()
    parameters = {name: _as_text(value) for name, value in given.items() if value.value is not None}
    if hints.keep_failed:
        result.exit_codes = None
    return _Result(command, parameters, _timing(item, result, command, report))


def _as_text(parameter: Json) -> str:
    return parameter.typed(str) if finite(parameter.value) is None else str(parameter.value)


def _timing(item: Json, result: _JsonResult, command: str, report: Report) -> Timing | None:
    times, codes = result.times or [], result.exit_codes or []
    if failed := sum(code != 0 for code in codes):
        if failed == len(codes) or len(codes) != len(times):
            report.skipped.append((command, "its exit code is not 0; --keep-failed keeps such runs"))
            return None
        report.skipped.append(
            (f"{failed} of {len(codes)} runs of {command}", "the exit code is not 0; --keep-failed keeps such runs")
        )
        times = [time for time, code in zip(times, codes, strict=True) if code == 0]
    elif times and result.mean is not None and abs(fmean(times) - result.mean) > _SAME_TIME * fmean(times):
        raise item.at("mean").wrong(f"the mean of its times, {fmean(times):.6g}")
    if times:
        return Timing(name=command, mean=fmean(times), calls=len(times), raw=times)
    return Timing(name=command, mean=item.at("mean").typed(Time), calls=len(codes) or None, stddev=result.stddev)


def _tables(lines: list[Line]) -> list[Report]:
    starts = {index: mark for index, line in enumerate(lines) if (mark := delimiter_of(line.text, _LABELS))}
    reports = []
    for start, end in zip(starts, [*list(starts)[1:], len(lines)], strict=False):
        report = Report(layout="hyperfine CSV", notes=[_UNCOUNTED])
        reports.append(_filled(report, _rows(lines[start:end], starts[start], report)))
    return reports


def _rows(lines: list[Line], delimiter: str, report: Report) -> list[_Result]:
    reader = csv.reader((line.text + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True)
    try:
        records = [(lines[reader.line_num - 1], [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise DataError(f"line {lines[reader.line_num - 1].number}: the CSV is broken ({error}). Correct it.") from None
    header, results = records[0][1], list[_Result]()
    while header and not header[-1]:
        header.pop()
    labels = [label(cell) for cell in header]
    for line, cells in records[1:]:
        if not any(cells[1:]):
            continue
        row = dict(zip(labels, cells, strict=False))
        mean, stddev = _seconds(row.get("mean", "")), _seconds(row.get("stddev", ""))
        command = row.get("command")
        is_whole = len(cells) >= len(labels) and not any(cells[len(labels) :])
        if _sums_up(command or cells[0], is_whole and all(row.values()), mean, results, labels):
            report.skipped.append((f"line {line.number} ({command or cells[0]})", SUMS_UP))
            continue
        if not (is_whole and command) or mean is None or mean < 0 or (stddev or 0) < 0:
            raise unexpected(line, f"{len(labels)} cells, with a command and its mean time")
        parameters = {
            name[len("parameter_") :] or "parameter": cell
            for name, cell in zip(header, cells, strict=False)
            if name.lower().startswith("parameter")
        }
        # A single run has a deviation of 0.
        results.append(_Result(command, parameters, Timing(name=command, mean=mean, stddev=stddev or None)))
    return results


def _seconds(cell: str) -> float | None:
    """Seconds are never grouped in thousands, so a comma can only be a spreadsheet's decimal mark."""
    return plain_number(cell.replace(",", "."))


def _sums_up(word: str, is_full: bool, mean: float | None, above: list[_Result], labels: list[str]) -> bool:
    """Whether a row was added by hand. `sum` is a command too, but hyperfine fills its whole row."""
    if not TOTAL.fullmatch(word):
        return False
    if not is_full or (word.istitle() and "parameter" not in "".join(labels)):
        return True
    means = [result.timing.mean for result in above if result.timing]
    if len(means) < 2 or not mean:
        return False
    return any(abs(mean / summary - 1) < _SAME_TIME for summary in (sum(means), fmean(means)) if summary)


def recognises(document: Document) -> bool:
    whole = has_keys(document, "results", "command", "mean", "user")
    return whole or bool(_START.search(document.text)) or has_header(document, _ANCHOR, _LABELS)


READER = Reader("hyperfine", recognises, read)
