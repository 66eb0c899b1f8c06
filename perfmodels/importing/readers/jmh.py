"""The results of JMH: its CSV, its JSON, and the table that it prints last."""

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
from perfmodels.importing.reader import ALLOCATED, Hints, Reader, Report, Timing
from perfmodels.importing.tables.numbers import is_missing
from perfmodels.measurements.arch import Arch
from perfmodels.measurements.metrics import MEMORY

_HEADER = re.compile(
    r"^(?=.*\bBenchmark\b)(?=.*\bMode\b)(?=.*\bThreads\b)(?=.*\bScore\b)[^,;\t\n]+([,;\t])", re.I | re.M
)
_PRINTED_HEADER = re.compile(r"Benchmark((?:[ \t]++\(\w{1,60}\)){0,30})[ \t]++Mode[ \t]++Cnt[ \t]++Score[ \t]++Error.*")
# A single run has no count and no error, and a tiny score is printed as ≈ 10⁻⁴.
_PRINTED_ROW = re.compile(
    r"(?P<start>.+?) (?P<mode>avgt|thrpt|sample|ss) (?:\d+ )?(?P<score>≈ \S+|\S+) (?:\S{1,2} \S+ )?(?P<unit>\S+)"
)
_THREADS = re.compile(r"# Threads: ([1-9][0-9]{0,5}) thread")
_ALLOCATED = "gc.alloc.rate.norm"  # the bytes for each operation, with -prof gc
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:[,\s]\d{3})+|[1-9]\d{0,2}(?:\.000|(?:\.\d{3}){2,})")  # by a spreadsheet
_UNIT = re.compile(r"(?P<time>\w{1,3})/op|ops/(?P<rate>\w{1,3})")
_LONGEST_LINE = 10_000
_PARAMETER = "Param: "


class _Row(NamedTuple):
    name: str
    mode: str
    threads: float | None
    scores: Sequence[float]
    unit: str
    params: dict[str, str]


def read(document: Document, hints: Hints) -> list[Report]:
    if has_keys(document, "primaryMetric"):
        layout, rows = "JMH JSON", list(_json_rows(document))
    elif _HEADER.search(document.text):
        layout, rows = "JMH CSV", list(_csv_rows(document))
    else:
        layout, rows = "JMH table", list(_printed_rows(document))
    report = Report(layout=layout)
    has_modes = len({row.mode for row in rows}) > 1
    for row, axes in zip(rows, with_numbers([row.params for row in rows], report.notes), strict=True):
        name, _, figure = row.name.partition(":")
        is_memory = figure.endswith(_ALLOCATED) and row.unit == "B/op"
        values = list(row.scores) if is_memory else _seconds(row)
        if not values or (figure and not is_memory):
            report.skipped.append((row.name, "it is a percentile, a profiler's figure, or no time"))
            continue
        timing = Timing(name=name, mean=fmean(values), raw=values if len(values) > 1 else None, axes=axes)
        timing.arch = Arch.cpu(int(row.threads)).name if row.threads else None
        timing.variant = {"mode": row.mode} if has_modes else {}
        if is_memory:
            timing.metric, timing.warning = MEMORY.name, ALLOCATED
        if timing.mean >= 1 or not is_memory:  # less than a byte is the profiler's own noise
            report.timings.append(timing)
    if not all(row.threads for row in rows):
        report.notes.append("The table does not say how many threads ran, so one was assumed; -rf json keeps that.")
    return [report]


def _seconds(row: _Row) -> list[float]:
    """Of one operation. A throughput is that of all threads together."""
    found = _UNIT.fullmatch(row.unit)
    unit = seconds_in(found["time"] or found["rate"]) if found else None
    if not (found and unit):
        return []
    return [score * unit if found["time"] else (row.threads or 1) * unit / score for score in row.scores if score > 0]


def _csv_rows(document: Document) -> Iterator[_Row]:
    labels: list[str] = []
    for line in document.lines:
        if header := _HEADER.match(line.text):
            delimiter = header[1]
            labels = list(map(_label, _cells(line, delimiter)))
        elif labels and any((words := _cells(line, delimiter))[1:]):
            cells = dict(zip(labels, words, strict=False))
            score, threads = printed(cells.get("Score", "")), printed(cells.get("Threads", ""))
            is_whole = len(words) == len(labels) and cells.keys() >= {"Benchmark", "Mode", "Score", "Unit"}
            if not (is_whole and (score or is_missing(cells["Score"])) and threads and threads.value >= 1):
                raise unexpected(line, f"{len(labels)} values as in the header, with a number as the score")
            params = {
                label.removeprefix(_PARAMETER): cell
                for label, cell in cells.items()
                if label.startswith(_PARAMETER) and cell
            }
            if any(map(_GROUPED.fullmatch, params.values())):
                raise unexpected(line, "parameters without thousands separators")
            scores = [score.value] if score else []
            yield _Row(cells["Benchmark"], cells["Mode"].lower(), threads.value, scores, cells["Unit"], params)


def _label(header: str) -> str:
    """In JMH's own case. A parameter's name keeps its case, since N and n are two."""
    first, colon, name = header.partition(":")
    return first.capitalize() + colon + name


def _cells(line: Line, delimiter: str) -> list[str]:
    (cells,) = csv.reader([line.text[:_LONGEST_LINE]], delimiter=delimiter, skipinitialspace=True)
    return [cell.strip() for cell in cells]


def _json_rows(document: Document) -> Iterator[_Row]:
    for item in objects_with(document, "primaryMetric"):
        name, secondary = item.at("benchmark").typed(Name), item.at("secondaryMetrics")
        metrics = {name: item.at("primaryMetric")}
        if isinstance(secondary.value, dict):
            metrics |= {f"{name}:{key}": one for key, one in secondary.members().items() if key.endswith(_ALLOCATED)}
        for title, metric in metrics.items():
            forks = metric.at("rawData").items() if metric.at("rawData").value else []
            scores = [one.value for fork in forks for one in fork.items()] or [metric.at("score").value]
            yield _Row(
                title,
                item.remark("mode"),
                item.at("threads").typed(Count),
                [score for score in map(finite, scores) if score],
                metric.remark("scoreUnit"),
                item.at("params").typed(dict[str, str] | None) or {},
            )


def _printed_rows(document: Document) -> Iterator[_Row]:
    names, threads = None, None
    for line in document.lines:
        text = " ".join(line.text[:_LONGEST_LINE].split())
        if header := _PRINTED_HEADER.fullmatch(text):
            names = re.findall(r"\((\w+)\)", header[1])
        elif stated := _THREADS.match(text):
            if threads not in (None, float(stated[1])):
                raise unexpected(line, "one number of threads for all benchmarks", "Run with -rf json.")
            threads = float(stated[1])
        elif names is not None and (found := _PRINTED_ROW.fullmatch(text)):
            name, *values = found["start"].split()
            if len(values) != len(names):
                raise unexpected(line, f"{len(names)} parameters without blanks", "Run with -rf json.")
            score = printed(found["score"])
            params = {key: value for key, value in zip(names, values, strict=True) if value != "N/A"}
            yield _Row(name, found["mode"], threads, [score.value] if score else [], found["unit"], params)


def recognises(document: Document) -> bool:
    if has_keys(document, "primaryMetric"):
        return True
    has_words = document.mentions(["score", "mode"])
    return has_words and bool(_HEADER.search(document.text) or _PRINTED_HEADER.search(document.text))


READER = Reader("jmh", recognises, read, is_plain_table=True)
