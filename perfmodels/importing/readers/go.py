"""What `go test -bench` prints."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from perfmodels.importing.document import Document, Line
from perfmodels.importing.parsing.axes import settings_in_name
from perfmodels.importing.parsing.cells import NUMBER, printed, stray
from perfmodels.importing.reader import ALLOCATED, Hints, Reader, Report, Timing
from perfmodels.model.metrics import MEMORY

_FIGURES = re.compile(rf"\d{{1,18}}[ \t]+(?P<time>{NUMBER}) ns/op")
_RESULT = re.compile(rf"Benchmark(?P<name>\S{{1,500}})[ \t]+{_FIGURES.pattern}")
_ALLOCATED = re.compile(r"\s([1-9][0-9]{0,17}) B/op")
_PROCESSORS = re.compile(r"(.+)-(\d{1,4})")


def read(document: Document, hints: Hints) -> list[Report]:
    report, package, results = Report(layout="Go benchmarks"), "", []
    for line, text in _whole_lines(document):
        if text.startswith("pkg: "):
            package = text.removeprefix("pkg: ")
        elif text.startswith("cpu: "):
            report.machine["processor"] = text.removeprefix("cpu: ")
        elif (result := _RESULT.match(text)) and (time := printed(result["time"])):
            results.append((package, result["name"], time.scaled(1e-9), _ALLOCATED.search(text)))
        elif "ns/op" in text or text.startswith("--- FAIL"):
            report.skipped.append(stray(line))
    # Go adds -GOMAXPROCS to a name unless that is 1, so a number that is not behind every name is part of it.
    suffixes = Counter(found[2] for _, name, *_ in results if (found := _PROCESSORS.fullmatch(name)))
    names = {name for _, name, *_ in results}
    has_packages = len({package for package, *_ in results}) > 1
    for package, name, time, allocated in results:
        params = {}
        if (found := _PROCESSORS.fullmatch(name)) and (suffixes[found[2]] == len(results) or found[1] in names):
            name, params = found[1], {"threads": float(found[2])}
        elif any(f"{name}-{suffix}" in names for suffix in suffixes):
            params = {"threads": 1.0}
        family, axes = settings_in_name(name)
        family = f"{package}.{family}" if has_packages else family
        timing = Timing(name=family, mean=time.value, axes=axes, params=params)
        report.timings.append(replace(timing, rounding=time.slack))
        if allocated:
            report.timings.append(replace(timing, mean=float(allocated[1]), metric=MEMORY.name, warning=ALLOCATED))
    return [report]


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
