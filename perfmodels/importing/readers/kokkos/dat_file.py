"""The binary file of Kokkos's simple-kernel-timer. It has no magic number, so its first record must add up."""

import math
import struct

from perfmodels.errors import DataError
from perfmodels.importing.document import Document
from perfmodels.importing.reader import BINARY, Hints, Program, Reader, Report, Timing
from perfmodels.importing.readers.kokkos.names import demangled
from perfmodels.measurements.profile import Kind

# The file is the program's seconds as a double, and then a record for each timer: a head, the name, and a tail.
_HEAD = "II"  # the bytes of the record after this field, and those of the name
_TAIL = "QddI"  # the calls, their seconds, their squared seconds, and the type
_FIXED = 32  # bytes of a record after its length, without the name
_REGION = 3  # as a type
_LONGEST_NAME = 1 << 20


def _order(content: bytes) -> str | None:
    """The byte order in which the file's beginning makes sense, as `struct` writes it."""
    if len(content) < struct.calcsize(f"<d{_HEAD}"):
        return None
    for order in "<>":
        seconds, length, name = struct.unpack_from(f"{order}d{_HEAD}", content)
        if length == name + _FIXED and name < _LONGEST_NAME and 0 <= seconds < 1e9:
            return order
    return None


def read(document: Document, hints: Hints) -> list[Report]:
    content, order = document.content, _order(document.content)
    if order is None:
        raise DataError("it does not begin as the kernel timer's .dat file does. Check that it is one.")
    report, position = Report(layout="Kokkos .dat"), 8
    while position < len(content):
        whole = position + 8 <= len(content)
        length, size = struct.unpack_from(order + _HEAD, content, position) if whole else (0, 0)
        end = position + 4 + length
        if length != size + _FIXED or end > len(content):
            raise _damaged(position, "is cut short or has a wrong length")
        calls, total, squares, kind = struct.unpack_from(order + _TAIL, content, position + 8 + size)
        if not 0 <= total < 1e12 or kind > 255:
            raise _damaged(position, f"has the time {total:g} and the type {kind}")
        name = content[position + 8 : position + 8 + size].decode(errors="replace")
        if calls:
            role: Kind = "region" if kind == _REGION else "kernel"
            spread = _deviation(calls, total, squares)
            report.timings.append(
                Timing(name=demangled(name), mean=total / calls, calls=calls, stddev=spread, kind=role)
            )
        else:
            report.skipped.append((name, "it was never called"))
        position = end
    report.program = Program(seconds=struct.unpack_from(f"{order}d", content)[0])
    return [report]


def _deviation(calls: int, total: float, squares: float) -> float | None:
    """Older builds never set the sum of squares to zero first, so one that no times could give is dropped."""
    if calls < 2 or not total * total / calls * (1 - 1e-9) <= squares <= total * total * (1 + 1e-9):
        return None
    return math.sqrt(max(squares - total * total / calls, 0) / (calls - 1))


def _damaged(position: int, fault: str) -> DataError:
    return DataError(
        f"the record at byte {position:,} {fault}. Copy the file again in binary mode, or rerun the program."
    )


READER = Reader("kokkos", lambda document: _order(document.content) is not None, read, precedence=BINARY)
