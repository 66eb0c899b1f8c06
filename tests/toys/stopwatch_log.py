"""A reader for lines such as `LAP sort n=1000 took 12.5 ms`, under a line `STOPWATCH`."""

import re

from perfmodels.errors import DataError
from perfmodels.importing.reader import Document, Hints, Reader, Report, Timing

_LAP = re.compile(r"LAP (?P<name>\S+) n=(?P<size>\d+) took (?P<milliseconds>\d+(\.\d+)?) ms\b")


def recognises(document: Document) -> bool:
    return document.has("STOPWATCH")


def read(document: Document, hints: Hints) -> list[Report]:
    report = Report(layout="stopwatch log")
    for line in document.lines:
        # Searched for, since a logger may have put anything before it.
        if lap := _LAP.search(line.text):
            seconds = float(lap["milliseconds"]) / 1000
            report.timings.append(Timing(name=lap["name"], size=float(lap["size"]), mean=seconds, calls=1))
        elif "LAP " in line.text:  # a row that is not understood must never vanish silently
            raise DataError(f"line {line.number}: expected 'LAP NAME n=SIZE took TIME ms'. Correct that line.")
    return [report]


READER = Reader("stopwatch", recognises, read)
