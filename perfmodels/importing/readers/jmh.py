"""The CSV and JSON results of JMH."""

import csv
import re
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from perfmodels.common.units import seconds_in
from perfmodels.importing.document import Document, Line
from perfmodels.importing.parsing.axes import with_numbers
from perfmodels.importing.parsing.cells import printed, unexpected
from perfmodels.importing.parsing.json_objects import Count, Name, finite, has_keys, objects_with
from perfmodels.importing.reader import Hints, Reader, Report, Timing

_HEADER = re.compile(
    r"^(?=.*\bBenchmark\b)(?=.*\bMode\b)(?=.*\bThreads\b)(?=.*\bScore\b)[^,;\t\n]+([,;\t])", re.I | re.M
)
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:[,\s]\d{3})+|[1-9]\d{0,2}(?:\.000|(?:\.\d{3}){2,})")  # by a spreadsheet
_UNIT = re.compile(r"(?P<time>\w{1,3})/op|ops/(?P<rate>\w{1,3})")
_LONGEST_LINE = 10_000
_PARAMETER = "Param: "


class _Row(NamedTuple):
    name: str
    mode: str
    threads: float
    scores: Sequence[float]
    unit: str
    params: dict[str, str]


def read(document: Document, hints: Hints) -> list[Report]:
    is_json = has_keys(document, "primaryMetric")
    rows = list(_json_rows(document) if is_json else _csv_rows(document))
    report = Report(layout="JMH JSON" if is_json else "JMH CSV")
    has_modes = len({row.mode for row in rows}) > 1
    for row, axes in zip(rows, with_numbers([row.params for row in rows], report.notes), strict=True):
        times = _seconds(row)
        if ":" in row.name or not times:
            report.skipped.append((row.name, "it is a percentile, a profiler's figure, or no time"))
            continue
        report.timings.append(
            Timing(
                name=row.name,
                mean=fmean(times),
                raw=times if len(times) > 1 else None,
                axes=axes,
                arch="cpu" if row.threads == 1 else f"cpu:{row.threads:.0f}",
                variant={"mode": row.mode} if has_modes else {},
            )
        )
    return [report]


def _seconds(row: _Row) -> list[float]:
    """Of one operation. A throughput is that of all threads together."""
    found = _UNIT.fullmatch(row.unit)
    unit = seconds_in(found["time"] or found["rate"]) if found else None
    if not (found and unit):
        return []
    return [score * unit if found["time"] else row.threads * unit / score for score in row.scores if score > 0]


def _csv_rows(document: Document) -> Iterator[_Row]:
    labels: list[str] = []
    for line in document.lines:
        if header := _HEADER.match(line.text):
            delimiter = header[1]
            labels = [label[:1].upper() + label[1:].lower() for label in _cells(line, delimiter)]
        elif labels and any(words := _cells(line, delimiter)):
            cells = dict(zip(labels, words, strict=False))
            score, threads = printed(cells.get("Score", "")), printed(cells.get("Threads", ""))
            is_whole = len(words) == len(labels) and cells.keys() >= {"Benchmark", "Mode", "Unit"}
            if not (is_whole and score and threads and threads.value >= 1):
                raise unexpected(line, f"{len(labels)} values as in the header, with a number as the score")
            params = {
                label.removeprefix(_PARAMETER): cell
                for label, cell in cells.items()
                if label.startswith(_PARAMETER) and cell
            }
            if any(map(_GROUPED.fullmatch, params.values())):
                raise unexpected(line, "parameters without thousands separators")
            yield _Row(cells["Benchmark"], cells["Mode"].lower(), threads.value, [score.value], cells["Unit"], params)


def _cells(line: Line, delimiter: str) -> list[str]:
    (cells,) = csv.reader([line.text[:_LONGEST_LINE]], delimiter=delimiter, skipinitialspace=True)
    return [cell.strip() for cell in cells]


def _json_rows(document: Document) -> Iterator[_Row]:
    for item in objects_with(document, "primaryMetric"):
        metric = item.at("primaryMetric")
        forks = metric.at("rawData").items() if metric.at("rawData").value else []
        scores = [one.value for fork in forks for one in fork.items()] or [metric.at("score").value]
        yield _Row(
            item.at("benchmark").typed(Name),
            item.remark("mode"),
            item.at("threads").typed(Count),
            [score for score in map(finite, scores) if score],
            metric.remark("scoreUnit"),
            item.at("params").typed(dict[str, str] | None) or {},
        )


def recognises(document: Document) -> bool:
    return has_keys(document, "primaryMetric") or (
        document.mentions(["score", "mode"]) and bool(_HEADER.search(document.text))
    )


READER = Reader("jmh", recognises, read, is_plain_table=True)
