"""The table of ARMCI's one-sided benchmarks: a row holds get, put and accumulate to one target rank."""

import re
from typing import Any

from perfmodels.importing.cells import NUMBER, Printed, best_of, integer, printed, stray, unexpected
from perfmodels.importing.document import Document, Line
from perfmodels.importing.reader import Hints, Reader, Report, Timing

SYMBOLS = ("rma_get", "rma_put", "rma_acc")

_HEADER = re.compile(r"Trg\.\s+Rank\s+(Xfer\s+Size|Xdim\s+Ydim)\s+Get\s+\(usec\)")
_ROW = re.compile(rf"\s*+\d++\s++\d++\s++{NUMBER}(?:\s|$)")
_ABSENT = re.compile(r"[-+]?(?:nan|inf)", re.IGNORECASE)
_DOUBLE = 8
_ONE_RANK = "The table has no rows, as when the benchmark runs on one process. Start it with mpirun -n 2 or more."
_UNCOUNTED = "ARMCI does not print its repetitions, so the number of samples is unknown."


def read(document: Document, hints: Hints) -> list[Report]:
    reports: list[Report] = []
    strided, inside, seen = False, False, set[tuple[int, ...]]()
    for line in document.lines_around(_HEADER):
        if header := _HEADER.search(line.text):
            strided, inside, seen = header[1].startswith("Xdim"), True, set()
            reports.append(_report(strided))
        elif reports and (words := line.text.split()):
            lead = 2 + strided
            place = tuple(int(n.value) for n in map(integer, words[:lead]) if n and n.value >= 0 and n.value % 1 == 0)
            cells = [word for word in words if _ABSENT.fullmatch(word) or ((n := printed(word)) and n.value >= 0)]
            if len(place) == lead and len(words) == lead + 6 and cells[-6:] == words[lead:]:
                if place in seen:
                    reports.append(_report(strided))
                    seen.clear()
                seen.add(place)
                _row(reports[-1], line, place, words[lead:], strided)
                inside = True
            elif inside and _ROW.match(line.text) and len(words) > lead + 2:
                raise unexpected(line, f"{lead + 6} numbers from 0 up")
            else:
                # Other tools' rows have many numbers too, but not six with decimals at the end.
                decimals = sum(not word.isdigit() and word in cells for word in words[-6:])
                if _ROW.match(line.text) or decimals == 6 or (inside and len(cells) > 3):
                    reports[-1].skipped.append(stray(line))
                else:
                    inside = False
    return reports


def _report(strided: bool) -> Report:
    return Report(layout=f"ARMCI {'strided' if strided else 'contiguous'} table", advice=_ONE_RANK, notes=[_UNCOUNTED])


def _row(report: Report, line: Line, place: tuple[int, ...], words: list[str], strided: bool) -> None:
    target, *shape = place
    cells = [printed(word) for word in words]
    size = shape[0] * shape[1] * _DOUBLE if strided else shape[0]
    # Several shapes share a number of bytes, and differ in time.
    point: dict[str, Any] = {"params": {"xdim": shape[0], "ydim": shape[1]}} if strided else {"size": size}
    for symbol, micros, rate in zip(SYMBOLS, cells, cells[3:], strict=False):
        if micros is None:
            report.skipped.append((f"{symbol} on line {line.number}", "its time is no finite number"))
            continue
        # A time of zero makes the bandwidth infinite.
        again = [Printed(size / 2**20, 0).over(rate)] if rate and rate.value > 0 else []
        time = best_of([micros.scaled(1e-6)], again)
        report.timings.append(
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


READER = Reader("armci", lambda document: document.has("Trg.") and bool(_HEADER.search(document.text)), read)
