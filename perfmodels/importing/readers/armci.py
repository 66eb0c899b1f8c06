"""The table of ARMCI's one-sided benchmarks: a row holds get, put and accumulate to one target rank."""

import re
from dataclasses import dataclass, field

from perfmodels.importing.document import Document, Line
from perfmodels.importing.parsing.cells import NUMBER, Printed, best_of, integer, printed, stray, unexpected
from perfmodels.importing.reader import Hints, Reader, Report, Timing
from perfmodels.measurements.arch import Arch

_SYMBOLS = ("rma_get", "rma_put", "rma_acc")
_FIGURES = 2 * len(_SYMBOLS)  # that end a row: the microseconds of each, and then its MiB/s

_HEADER = re.compile(r"Trg\.\s+Rank\s+(Xfer\s+Size|Xdim\s+Ydim)\s+Get\s+\(usec\)")
_START_OF_ROW = re.compile(rf"\s*+\d++\s++\d++\s++{NUMBER}(?:\s|$)")
_ABSENT = re.compile(r"[-+]?(?:nan|inf)", re.IGNORECASE)
_DOUBLE_BYTES = 8
_ONE_RANK = "The table has no rows, as when the benchmark runs on one process. Start it with mpirun -n 2 or more."
_UNCOUNTED = "ARMCI does not print its repetitions, so the number of samples is unknown."

_Point = tuple[int, ...]
"""The target rank, and then the bytes or the two dimensions."""


@dataclass
class _Table:
    strided: bool
    points: set[_Point] = field(default_factory=set)
    is_open: bool = True
    """Whether no other output has come since its header or its last row."""

    def __post_init__(self) -> None:
        kind = "strided" if self.strided else "contiguous"
        self.report = Report(layout=f"ARMCI {kind} table", advice=_ONE_RANK, notes=[_UNCOUNTED])
        self.width = _FIGURES + (3 if self.strided else 2)


def read(document: Document, hints: Hints) -> list[Report]:
    tables: list[_Table] = []
    for line in document.lines_around(_HEADER):
        words = line.text.split()
        if header := _HEADER.search(line.text):
            tables.append(_Table(strided=header[1].startswith("Xdim")))
        elif not (tables and words):
            continue
        elif point := _point_of_row(words, tables[-1].width):
            if point in tables[-1].points:  # another run, whose header is missing
                tables.append(_Table(tables[-1].strided))
            _add_row(tables[-1], line, point, words[-_FIGURES:])
        else:
            _judge_other_line(tables[-1], line, words)
    return [table.report for table in tables]


def _is_figure(word: str) -> bool:
    number = printed(word)
    return number.value >= 0 if number else bool(_ABSENT.fullmatch(word))


def _point_of_row(words: list[str], width: int) -> _Point | None:
    """None unless the words are a whole row."""
    if len(words) != width or not all(map(_is_figure, words[-_FIGURES:])):
        return None
    point = []
    for number in map(integer, words[:-_FIGURES]):
        if number is None or number.value < 0 or not number.value.is_integer():
            return None
        point.append(int(number.value))
    return tuple(point)


def _judge_other_line(table: _Table, line: Line, words: list[str]) -> None:
    """The more it is like a row, the more is made of it: an error, a remark, or nothing."""
    begins_like_row = _START_OF_ROW.match(line.text)
    if table.is_open and begins_like_row and len(words) > table.width - _FIGURES + 2:
        raise unexpected(line, f"{table.width} numbers from 0 up")
    # Other tools' rows have many numbers too, but not six with decimals at the end.
    ends_like_row = sum(_is_figure(word) and not word.isdigit() for word in words[-_FIGURES:]) == _FIGURES
    if begins_like_row or ends_like_row or (table.is_open and sum(map(_is_figure, words)) > _FIGURES // 2):
        table.report.skipped.append(stray(line))
    else:
        table.is_open = False


def _add_row(table: _Table, line: Line, point: _Point, figures: list[str]) -> None:
    table.points.add(point)
    table.is_open = True
    target, *shape = point
    size = shape[0] * shape[1] * _DOUBLE_BYTES if table.strided else shape[0]
    times, rates = figures[: len(_SYMBOLS)], figures[len(_SYMBOLS) :]
    for symbol, micros, rate in zip(_SYMBOLS, map(printed, times), map(printed, rates), strict=True):
        if micros is None:
            table.report.skipped.append((f"{symbol} on line {line.number}", "its time is no finite number"))
            continue
        # A time of zero makes the bandwidth infinite.
        from_rate = [Printed(size / 2**20, 0).over(rate)] if rate and rate.value > 0 else []
        time = best_of([micros.scaled(1e-6)], from_rate)
        timing = Timing(
            name=f"{symbol}_strided" if table.strided else symbol,
            arch=Arch.rank_link(0, target).name,
            mean=time.value,
            rounding=time.slack,
            recovered=micros.value == 0,
            size_unit="bytes",
            facts={"moved_bytes": size},
        )
        if table.strided:  # several shapes share a number of bytes, and differ in time
            timing.params = {"xdim": shape[0], "ydim": shape[1]}
        else:
            timing.size = size
        table.report.timings.append(timing)


def recognises(document: Document) -> bool:
    return document.has("Trg.") and bool(_HEADER.search(document.text))


READER = Reader("armci", recognises, read)
