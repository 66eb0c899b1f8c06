"""The readers of other tools' outputs, one small module for each layout. `base` has the interface."""

import bisect
import importlib
from collections.abc import Iterator

from perfmodels.errors import DataError
from perfmodels.importing.document import Document
from perfmodels.importing.reader import Hints, Reader, Report

MOST_LINES = 10_000_000

# In the order in which they are asked, so the most general comes last.
_MODULES = (
    "kokkos_dat",
    "own_csv",
    "kokkos_json",
    "gbench_json",
    "nvbench",
    "pytest_benchmark",
    "hyperfine",
    "extrap_json",
    "apex",
    "apex_csv",
    "kokkos",
    "armci",
    "osu",
    "nsys",
    "gbench_text",
    "extrap_text",
    "table",
)


class UnknownFormat(DataError):
    """The file is no tool's output, as opposed to a damaged one."""


def format_of(document: Document) -> str | None:
    return next((reader.name for reader in all_readers() if reader.recognises(document)), None)


def all_readers() -> Iterator[Reader]:
    for module in _MODULES:
        yield importlib.import_module(
            "perfmodels.importing.tables.reader" if module == "table" else f"{__name__}.{module}"
        ).READER


def read(document: Document, hints: Hints, format: str | None = None) -> list[Report]:
    """Read a file with every reader that recognises it, among all or among those of `format`."""
    if not document.content.strip():
        raise DataError("it is empty. If the program was interrupted, run it again.")
    if max(document.content.count(b"\n"), document.content.count(b"\r")) > MOST_LINES:
        raise DataError(f"it has more than the limit of {MOST_LINES:,} lines. Split it, and import the parts.")
    readers = list(all_readers())
    binary, general = readers[0], readers[-1]
    readers = [reader for reader in readers if format in (None, reader.name)]
    chosen = [reader for reader in readers if reader is not general and reader.recognises(document)]
    if binary in chosen:
        chosen = [binary]
    elif not chosen and (format or general.recognises(document)):
        chosen = readers[-1:]
    if not chosen:
        raise UnknownFormat(
            "it holds no table of timings that is known here. 'perfmodel-import --help' lists the formats; "
            "StarPU's models and our own run files need no import, as every command takes their paths."
        )
    if len(chosen) > 1:
        chosen.sort(key=lambda reader: _start(reader, document))
    reports: list[Report] = []
    for reader in chosen:
        taken = [_times(report) for report in reports if report.timings]
        reports += [report for report in reader.read(document, hints) if _times(report) not in taken]
    if not reports:
        raise DataError(f"it holds no {chosen[0].name} results. Check the file{', or drop --from' * bool(format)}.")
    if len(chosen) > 1 and len(layouts := dict.fromkeys(report.layout for report in reports)) > 1:
        reports[0].notes.append(f"The file's reports are counted format by format: {'; then '.join(layouts)}.")
    return reports


def _start(reader: Reader, document: Document) -> int:
    """The line from which it recognises the file, as --size N,N follows the file's order."""
    lines = document.text.split("\n")

    def known(count: int) -> bool:
        return reader.recognises(Document(document.name, "\n".join(lines[:count]).encode(errors="replace")))

    return bisect.bisect_left(range(len(lines)), True, key=known)


def _times(report: Report) -> list[tuple[str, float]]:
    return [(timing.name, timing.mean) for timing in report.timings]
