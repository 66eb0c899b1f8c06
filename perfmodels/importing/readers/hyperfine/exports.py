"""hyperfine's --export-json and --export-csv."""

import csv
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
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

_MOST_PLACES = 64
_MOST_TRIED = 8  # places whose every combination is tried
_OVERHEAD = 200  # characters that a candidate is counted as, beside its own
_EFFORT = 20_000_000  # characters of all candidates together

_LABELS = {"command", "mean", "stddev", "user", "system"}
_ANCHOR = re.compile(r'(?<![,;\t"])command,mean,stddev,')
_START = re.compile(r'"results"\s*+:\s*+\[\s*+\{\s*+"command"')
_UNCOUNTED = "hyperfine's CSV does not count the runs; --export-json keeps every one."
_SAME_TIME = 1e-3  # the share by which a time may differ from its own recomputation


class _Occurrence(NamedTuple):
    """Where a parameter's value stands in a command."""

    start: int
    end: int
    name: str
    whole: bool
    """The value is not a piece of a longer word or number."""


def templates(runs: Sequence[tuple[str, Mapping[str, str]]]) -> list[str]:
    """For each command and its parameters, the template that explains the most commands.

    A value's digits may also stand where no parameter was, as in `gzip -1 part1`. Only other values can show that.
    """
    # Each further place doubles the candidates.
    affordable = _EFFORT // (sum(len(command) + _OVERHEAD for command, _ in runs) + 1)
    tried = min(_MOST_TRIED, max(affordable.bit_length() - 1, 0))
    candidates = [_candidates(command, parameters, tried) for command, parameters in runs]
    explained: dict[str, set[object]] = defaultdict(set)
    for (_, parameters), found in zip(runs, candidates, strict=True):
        for template in found:
            explained[template].add(frozenset(parameters.items()))

    def best(scores: dict[str, int]) -> str:
        return max(scores, key=lambda template: (len(explained[template]), scores[template], template))

    return [best(scores) for scores in candidates]


def _candidates(command: str, parameters: Mapping[str, str], tried: int) -> dict[str, int]:
    """The templates that give this command, each with how likely it looks on its own."""
    places = sorted(_occurrences(command, parameters), key=lambda place: not place.whole)
    choices = [places, [place for place in places if place.whole]]
    choices += [list(some) for count in range(tried + 1) for some in itertools.combinations(places[:tried], count)]
    candidates: dict[str, int] = {}
    for chosen in choices:
        template, position, score = "", 0, 0
        for place in sorted(chosen):
            if place.start >= position:
                template += f"{command[position : place.start]}{{{place.name}}}"
                position, score = place.end, score + (1 if place.whole else -1)
        candidates[template + command[position:]] = score
    return candidates


def _occurrences(command: str, parameters: Mapping[str, str]) -> Iterator[_Occurrence]:
    """They may overlap, as those of 11 in 111 do."""
    for name, value in itertools.islice(parameters.items(), _MOST_PLACES):
        start = command.find(value) if value else -1
        for _ in range(_MOST_PLACES):
            if start < 0:
                break
            yield _Occurrence(start, start + len(value), name, _whole(command, start, len(value)))
            start = command.find(value, start + 1)


def _whole(command: str, start: int, length: int) -> bool:
    before, after = command[max(start - 1, 0) : start], command[start + length : start + length + 1]
    return not before.isalnum() and not after.isalnum()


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
