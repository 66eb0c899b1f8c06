"""What `go test -bench` prints."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from perfmodels.importing.document import Document, Line
from perfmodels.importing.parsing.axes import settings_in_name, with_numbers
from perfmodels.importing.parsing.cells import NUMBER, Printed, printed, stray
from perfmodels.importing.reader import ALLOCATED, Hints, Reader, Report, Timing
from perfmodels.measurements.metrics import MEMORY

_FIGURES = re.compile(rf"\d{{1,18}}[ \t]+(?P<time>{NUMBER}) ns/op")
_RESULT = re.compile(rf"Benchmark(?P<name>\S{{1,500}})[ \t]+{_FIGURES.pattern}")
_ALLOCATED = re.compile(r"\s([1-9][0-9]{0,17}) B/op")
_END = re.compile(r"PASS$|FAIL\b|ok\s")
_ENDS_IN_A_WORD = re.compile(r"/[^/=]*[^/=\d]$")
_PROCESSORS = re.compile(r"(.+)-(\d{1,4})")


class _Result(NamedTuple):
    package: str
    name: str
    time: Printed
    allocated: float | None


def read(document: Document, hints: Hints) -> list[Report]:
    """A report for each run. One of several packages has a PASS for each, and one with -count repeats itself."""
    runs: list[tuple[Report, list[_Result]]] = [(Report(layout="Go benchmarks"), [])]
    package, processor, finished = "", "", set[tuple[str, str]]()
    for line, text in _whole_lines(document):
        report, results = runs[-1]
        if text.startswith("pkg: "):
            package = text.removeprefix("pkg: ")
        elif text.startswith("cpu: "):
            processor = text.removeprefix("cpu: ")
        elif _END.match(text):
            finished = {(result.package, result.name) for result in results}
        elif (found := _RESULT.match(text)) and (time := printed(found["time"])):
            if (package, found["name"]) in finished:
                report, results, finished = Report(layout=report.layout), [], set()
                runs.append((report, results))
            report.machine = {"processor": processor} if processor else {}
            allocated = _ALLOCATED.search(text)
            results.append(
                _Result(package, found["name"], time.scaled(1e-9), float(allocated[1]) if allocated else None)
            )
        elif "ns/op" in text or text.startswith("--- FAIL"):
            report.skipped.append(stray(line))
    has_packages = len({result.package for _, results in runs for result in results}) > 1
    for report, results in runs:
        report.timings = list(_timings(results, has_packages, report.notes))
    return [report for report, _ in runs]


def _timings(results: list[_Result], has_packages: bool, notes: list[str]) -> Iterator[Timing]:
    split = _names_and_threads({result.name for result in results})
    named = [settings_in_name(split[result.name][0]) for result in results]
    for result, (family, _), axes in zip(results, named, with_numbers([axes for _, axes in named], notes), strict=True):
        threads = split[result.name][1]
        name = f"{result.package}.{family}" if has_packages else family
        timing = Timing(name=name, mean=result.time.value, axes=axes, params={"threads": threads} if threads else {})
        yield replace(timing, rounding=result.time.slack)
        if result.allocated:
            yield replace(timing, mean=result.allocated, metric=MEMORY.name, warning=ALLOCATED)


def _names_and_threads(names: set[str]) -> dict[str, tuple[str, float | None]]:
    """Go adds -GOMAXPROCS to a name unless that is 1, so numbers that not every benchmark has are part of its name."""
    parts = {name: found.groups() if (found := _PROCESSORS.fullmatch(name)) else (name, "1") for name in names}
    counts: dict[str, set[str]] = {}
    for stem, count in parts.values():
        counts.setdefault(stem, set()).add(count)
    common = set.intersection(*counts.values()) if counts else set()
    # A function's name has no hyphen, and a setting is whole, but Sort/len-10 and Sort/len-100 name two sizes.
    is_listed = len(common) == 1 or not any(_ENDS_IN_A_WORD.search(stem) for stem in counts)
    split: dict[str, tuple[str, float | None]] = {}
    for name, (stem, count) in parts.items():
        has_threads = counts[stem] != {"1"} and ("1" in counts[stem] or (is_listed and counts[stem] == common))
        split[name] = (stem, float(count)) if has_threads else (name, None)
    return split


def _whole_lines(document: Document) -> Iterator[tuple[Line, str]]:
    """What a benchmark prints comes between its name and its figures."""
    name = ""
    for line in document.lines:
        text = line.text.strip()
        if name and _FIGURES.match(text):
            text, name = f"{name} {text}", ""
        elif text.startswith("Benchmark"):
            name = "" if _RESULT.match(text) else text.split()[0]
        yield line, text


def recognises(document: Document) -> bool:
    return document.has("ns/op") and any(_RESULT.match(text) for _, text in _whole_lines(document))


READER = Reader("go", recognises, read)
