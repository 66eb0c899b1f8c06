"""What Rust's criterion prints. Of the three times in its brackets, the middle one is the estimate."""

import re

from perfmodels.common.units import seconds_in
from perfmodels.importing.document import Document
from perfmodels.importing.parsing.axes import settings_in_name
from perfmodels.importing.parsing.cells import NUMBER, printed, unexpected
from perfmodels.importing.reader import Hints, Reader, Report, Timing

_TIME = re.compile(rf"time:[ \t]+\[{NUMBER} \w?s (?P<time>{NUMBER}) (?P<unit>\w?s) {NUMBER} \w?s\]")


def read(document: Document, hints: Hints) -> list[Report]:
    reports: list[Report] = []
    above, seen = "", set[str]()
    for line in document.lines:
        if found := _TIME.search(line.text):
            # A long name has a line of its own.
            name = line.text[: found.start()].strip() or above
            time, unit = printed(found["time"]), 1e-12 if found["unit"] == "ps" else seconds_in(found["unit"])
            if not (name and time and unit):
                raise unexpected(line, "a benchmark's name and its time")
            if not reports or name in seen:  # one run has each name once
                reports.append(Report(layout="criterion's output"))
                seen.clear()
            seen.add(name)
            family, axes = settings_in_name(name)
            reports[-1].timings.append(
                Timing(name=family, mean=time.value * unit, rounding=time.slack * unit, axes=axes)
            )
            above = ""
        elif line.text.strip():
            above = line.text.strip()
    return reports


def recognises(document: Document) -> bool:
    return document.has("time:") and bool(_TIME.search(document.text))


READER = Reader("criterion", recognises, read)
