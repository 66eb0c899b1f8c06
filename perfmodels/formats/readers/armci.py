"""The table of ARMCI's one-sided benchmarks: a row holds get, put and accumulate to one target rank."""

import re
from typing import Any

from perfmodels.formats.readers.base import Hints, Reader, Report, Timing
from perfmodels.formats.readers.cells import NUMBER, Printed, best_of, printed, unexpected
from perfmodels.formats.readers.document import Document, Line

SYMBOLS = ("rma_get", "rma_put", "rma_acc")

_HEADER = re.compile(r"Trg\.\s+Rank\s+(Xfer\s+Size|Xdim\s+Ydim)\s+Get\s+\(usec\)")
_ROW = re.compile(rf"\s*+\d++\s++\d++\s++{NUMBER}(?:\s|$)")
_DOUBLE = 8
_ONE_RANK = "The table has no rows, as when the benchmark runs on one process. Start it with mpirun -n 2 or more."
_UNCOUNTED = "ARMCI does not print its repetitions, so the number of samples is unknown."


def read(document: Document, hints: Hints) -> list[Report]:
    reports: list[Report] = []
    strided = False
    for line in document.lines_around(_HEADER):
        if header := _HEADER.search(line.text):
            strided = header[1].startswith("Xdim")
            layout = f"ARMCI {'strided' if strided else 'contiguous'} table"
            reports.append(Report(layout=layout, advice=_ONE_RANK, notes=[_UNCOUNTED]))
        elif reports and _ROW.match(line.text):
            reports[-1].timings += _row(line, strided)
    return reports


def _row(line: Line, strided: bool) -> list[Timing]:
    words, lead = line.text.split(), 2 + strided
    # A time of zero makes the bandwidth infinite.
    numbers = [Printed(0, 0) if word == "inf" else printed(word) for word in words]
    cells = [number for number in numbers if number and number.value >= 0]
    if not len(cells) == len(words) == lead + 6:
        raise unexpected(line, f"{lead + 6} numbers from 0 up")
    target, *shape = (round(cell.value) for cell in cells[:lead])
    size = shape[0] * shape[1] * _DOUBLE if strided else shape[0]
    # Several shapes share a number of bytes, and differ in time.
    point: dict[str, Any] = {"params": {"xdim": shape[0], "ydim": shape[1]}} if strided else {"size": size}
    timings = []
    for symbol, micros, rate in zip(SYMBOLS, cells[lead:], cells[lead + 3 :], strict=False):
        again = [Printed(size / 2**20, 0).over(rate)] if rate.value > 0 else []
        time = best_of([micros.scaled(1e-6)], again)
        timings.append(
            Timing(
                name=symbol + "_strided" * strided,
                arch=f"rank0-rank{target}",
                mean=time.value,
                rounding=time.slack,
                recovered=micros.value == 0,
                size_unit="bytes",
                facts={"moved_bytes": size},
                **point,
            )
        )
    return timings


READER = Reader("armci", lambda document: document.has("Trg.") and bool(_HEADER.search(document.text)), read)
