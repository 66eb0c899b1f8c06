"""What `go test -bench` prints."""

import re
from collections import Counter

from perfmodels.importing.document import Document
from perfmodels.importing.parsing.axes import settings_in_name
from perfmodels.importing.parsing.cells import NUMBER, printed, stray
from perfmodels.importing.reader import Hints, Reader, Report, Timing

_RESULT = re.compile(rf"Benchmark(?P<name>\S{{1,500}})[ \t]+\d{{1,18}}[ \t]+(?P<time>{NUMBER}) ns/op")
_PROCESSORS = re.compile(r"(.+)-(\d{1,4})")


def read(document: Document, hints: Hints) -> list[Report]:
    report, package, results = Report(layout="Go benchmarks"), "", []
    for line in document.lines:
        text = line.text.strip()
        if text.startswith("pkg: "):
            package = text.removeprefix("pkg: ")
        elif text.startswith("cpu: "):
            report.machine["processor"] = text.removeprefix("cpu: ")
        elif (result := _RESULT.match(text)) and (time := printed(result["time"])):
            results.append((package, result["name"], time.scaled(1e-9)))
        elif "ns/op" in text or text.startswith("--- FAIL"):
            report.skipped.append(stray(line))
    # Go adds -GOMAXPROCS to a name unless that is 1, so a number that is not behind every name is part of it.
    suffixes = Counter(found[2] for _, name, _ in results if (found := _PROCESSORS.fullmatch(name)))
    names = {name for _, name, _ in results}
    has_packages = len({package for package, _, _ in results}) > 1
    for package, name, time in results:
        params = {}
        if (found := _PROCESSORS.fullmatch(name)) and (suffixes[found[2]] == len(results) or found[1] in names):
            name, params = found[1], {"threads": float(found[2])}
        elif any(f"{name}-{suffix}" in names for suffix in suffixes):
            params = {"threads": 1.0}
        family, axes = settings_in_name(name)
        family = f"{package}.{family}" if has_packages else family
        report.timings.append(Timing(name=family, mean=time.value, rounding=time.slack, axes=axes, params=params))
    return [report]


def recognises(document: Document) -> bool:
    return document.has("ns/op") and any(_RESULT.match(line.text.strip()) for line in document.lines)


READER = Reader("go", recognises, read)
