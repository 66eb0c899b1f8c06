"""The readers of other tools' outputs, one small module for each layout. `base` has the interface."""

import importlib
from collections.abc import Iterator

from perfmodels.errors import DataError
from perfmodels.formats.readers.base import Hints, Reader, Report
from perfmodels.formats.readers.document import Document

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


def all_readers() -> Iterator[Reader]:
    for module in _MODULES:
        yield importlib.import_module(f"{__name__}.{module}").READER


def read(document: Document, hints: Hints, format: str | None = None) -> list[Report]:
    """Read a file with the first reader that recognises it, among all or among those of `format`."""
    if not document.content.strip():
        raise DataError("it is empty. If the program was interrupted, run it again.")
    chosen = None
    for reader in all_readers():
        if format in (None, reader.name):
            chosen = reader if format else None
            if reader.recognises(document):
                chosen = reader
                break
    if chosen is None:
        raise DataError(
            "it holds no table of timings that is known here. 'perfmodel-import --help' lists the formats; "
            "StarPU's models and our own run files need no import, as every command takes their paths."
        )
    if not (reports := chosen.read(document, hints)):
        raise DataError(f"it holds no {chosen.name} results. Check the file{', or drop --from' * bool(format)}.")
    return reports
