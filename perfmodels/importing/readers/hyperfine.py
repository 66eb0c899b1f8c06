"""hyperfine's --export-json and --export-csv."""

import csv
import re
from dataclasses import replace
from statistics import fmean

from perfmodels.errors import DataError
from perfmodels.importing.cells import SUMS_UP, TOTAL, unexpected
from perfmodels.importing.document import Document, Line
from perfmodels.importing.reader import Hints, Reader, Report, Timing
from perfmodels.importing.readers.hyperfine_names import templates
from perfmodels.importing.readers.json_fields import Node, has_keys, roots
from perfmodels.importing.readers.settings import plain_number, with_numbers
from perfmodels.importing.readers.tool_header import delimiter_of, has_header, label

_LABELS = {"command", "mean", "stddev", "user", "system"}
_ANCHOR = re.compile(r'(?<![,;\t"])command,mean,stddev,')
_START = re.compile(r'"results"\s*+:\s*+\[\s*+\{\s*+"command"')
_UNCOUNTED = "hyperfine's CSV does not count the runs; --export-json keeps every one."

# A timing that is still named by its command, or None for a failure; the command; its parameters.
_Result = tuple[Timing | None, str, dict[str, str]]


def read(document: Document, hints: Hints) -> list[Report]:
    if reports := _tables(document.lines_around(_ANCHOR)):
        return reports
    for root in roots(document, "results"):
        report = Report(layout="hyperfine JSON")
        reports.append(_named(report, [_result(item, report) for item in root["results"].items()]))
    return reports


def _named(report: Report, results: list[_Result]) -> Report:
    names = templates([(command, parameters) for _, command, parameters in results])
    points = with_numbers([parameters for *_, parameters in results], report.notes)
    for (timing, *_), name, axes in zip(results, names, points, strict=True):
        report.timings += [replace(timing, name=name, axes=axes)] if timing else []
    return report


def _result(item: Node, report: Report) -> _Result:
    command = item["command"].name()
    given = item["parameters"].members() if item["parameters"] else {"parameter": item["parameter"]}
    parameters = {name: one.text() if one.finite() is None else str(one.value) for name, one in given.items() if one}
    codes = [code.number() if code else None for code in item["exit_codes"].items()] if item["exit_codes"] else []
    times = [time.time() for time in item["times"].items()] if item["times"] else []
    if failed := sum(code != 0 for code in codes):
        if failed == len(codes) or len(codes) != len(times):
            report.skipped.append((command, "the command failed: its exit code is not 0"))
            return None, command, parameters
        report.skipped.append((f"{failed} of {len(codes)} runs of {command}", "the exit code is not 0"))
        times = [time for time, code in zip(times, codes, strict=True) if code == 0]
    elif times and item["mean"] and abs(fmean(times) - item["mean"].time()) > 1e-3 * fmean(times):
        raise item["mean"].wrong(f"the mean of its times, {fmean(times):.6g}")
    if times:
        return Timing(name=command, mean=fmean(times), calls=len(times), raw=times), command, parameters
    stddev = item["stddev"].time() if item["stddev"] else None
    return Timing(name=command, mean=item["mean"].time(), calls=len(codes) or None, stddev=stddev), command, parameters


def _tables(lines: list[Line]) -> list[Report]:
    starts = {index: mark for index, line in enumerate(lines) if (mark := delimiter_of(line.text, _LABELS))}
    reports = []
    for start, end in zip(starts, [*list(starts)[1:], len(lines)], strict=False):
        report = Report(layout="hyperfine CSV", notes=[_UNCOUNTED])
        reports.append(_named(report, _rows(lines[start:end], starts[start], report)))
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
        # Seconds are never grouped in thousands, so a comma can only be a spreadsheet's decimal mark.
        mean, stddev = (plain_number(row.get(key, "").replace(",", ".")) for key in ("mean", "stddev"))
        whole = len(cells) >= len(labels) and not any(cells[len(labels) :])
        if TOTAL.fullmatch(word := row.get("command") or cells[0]):
            # `sum` is a command too, but hyperfine fills its whole row.
            above = [timing.mean for timing, *_ in results if timing]
            derived = (
                len(above) > 1 and mean and any(abs(mean / of - 1) < 1e-3 for of in (sum(above), fmean(above)) if of)
            )
            if derived or not (whole and all(row.values())) or (word.istitle() and "parameter" not in "".join(labels)):
                report.skipped.append((f"line {line.number} ({word})", SUMS_UP))
                continue
        if not (whole and (command := row.get("command"))) or mean is None or mean < 0 or (stddev or 0) < 0:
            raise unexpected(line, f"{len(labels)} cells, with a command and its mean time")
        parameters = {
            name[len("parameter_") :] or "parameter": cell
            for name, cell in zip(header, cells, strict=False)
            if name.lower().startswith("parameter")
        }
        # A single run has a deviation of 0.
        results.append((Timing(name=command, mean=mean, stddev=stddev or None), command, parameters))
    return results


def recognises(document: Document) -> bool:
    whole = has_keys(document, "results", "command", "mean", "user")
    return whole or bool(_START.search(document.text)) or has_header(document, _ANCHOR, _LABELS)


READER = Reader("hyperfine", recognises, read)
