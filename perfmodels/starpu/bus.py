"""StarPU's bus files as transfer models: a latency and a bandwidth for each pair of memories, and no samples."""

import itertools
import math
import re
from pathlib import Path

from perfmodels.common.notes import Note, Warn
from perfmodels.common.text import listed
from perfmodels.errors import DataError, NotFoundError
from perfmodels.measurements.arch import Arch
from perfmodels.measurements.entries import Entries
from perfmodels.measurements.history import History
from perfmodels.measurements.series import Series, series_order
from perfmodels.starpu.folders import BUS_SUFFIXES, BUS_SYMBOLS, Found
from perfmodels.starpu.lines import Damaged, Lines
from perfmodels.starpu.model import MICROSECOND, file_fault
from perfmodels.starpu.text_file import read_numbers, read_text

_HOST = "host"
_COUNT = re.compile(r"^\s*(\d{1,9})\s*#\s*Number of (\w+)", re.MULTILINE)
_MEASURE_AGAIN = "Delete it, and StarPU measures the bus again."


def read(found: Found) -> History:
    """The symbol `h2d`, `d2h` or `d2d` selects those copies; any other gives all."""
    notes: list[Note] = []
    bandwidths, latencies = (_matrix(found.path.with_suffix(suffix), notes.append) for suffix in BUS_SUFFIXES)
    if len(bandwidths) != len(latencies):
        raise DataError(
            f"{found.path}: the bandwidths have {len(bandwidths)} rows and the latencies {len(latencies)}. "
            "Measure the bus again."
        )
    memories = _memories(found.path.with_suffix(".config"), len(bandwidths), notes.append)
    series = []
    for (row, source), (column, target) in itertools.permutations(enumerate(memories), 2):
        bandwidth, latency = bandwidths[row][column], latencies[row][column]
        is_measured = 0 < bandwidth < math.inf and 0 <= latency < math.inf
        is_wanted = found.symbol not in BUS_SYMBOLS or found.symbol == _direction(source, target)
        if is_measured and is_wanted:
            series.append(_series(found.symbol, source, target, bandwidth, latency))
    if not series:
        raise NotFoundError(f"{found.path} has no such transfer: its memories are {listed(memories, 8)}.")
    return History(found.symbol, found.host, tuple(sorted(series, key=series_order)), tuple(notes), found.path)


def _direction(source: str, target: str) -> str:
    """As in "h2d", from the host to a device."""
    return "2".join("h" if memory.startswith((_HOST, "numa")) else "d" for memory in (source, target))


def _series(symbol: str, source: str, target: str, bandwidth: float, latency: float) -> Series:
    """The files have the bandwidth in bytes per microsecond, and the latency in microseconds."""
    if symbol == "h2d":
        arch, host_memory = target, source
    elif symbol == "d2h":
        arch, host_memory = source, target
    else:
        arch, host_memory = Arch.link(Arch(source), Arch(target)).name, _HOST
    # size / bandwidth + latency, as the a * size^b + c of a `StoredModel`.
    formula = {"a": MICROSECOND / bandwidth, "b": 1.0, "c": MICROSECOND * latency}
    return Series(
        arch=arch,
        variant={} if host_memory == _HOST else {"memory": host_memory},
        size_unit="bytes",
        entries=Entries.none(),
        extra={"stored": {"offset_power": formula, "transfer": True}},
    )


def _matrix(path: Path, warn: Warn) -> list[list[float]]:
    lines = Lines(read_numbers(path, lambda fault: warn(file_fault(path, fault))))
    first = lines.peek()
    width = len(first.words) if first else 1
    try:
        return [lines.take("f" * width, f"a row of {width} numbers") for _ in range(width)]
    except Damaged as error:
        raise DataError(f"{path}, {error}. {_MEASURE_AGAIN}") from None


def _memories(path: Path, count: int, warn: Warn) -> list[str]:
    """The names of the matrices' `count` memories. Any that the file does not account for go by their numbers."""
    if path.is_file():
        names = _named_memories(path, count)
    else:
        warn(Note("no-bus-config", f"{path} does not exist, so the memories are known only by their numbers."))
        names = [_HOST]
    return [*names, *(f"node{number}" for number in range(len(names), count))][:count]


def _named_memories(path: Path, most: int) -> list[str]:
    """In the matrices' order: the host or its NUMA nodes, CUDA, OpenCL, and then the rest.

    The counts are found by their labels, since the lines' positions differ between versions.
    """
    counts = {label.lower(): min(int(count), most) for count, label in _COUNT.findall(read_text(path))}
    if counts.pop("cpus", None) is None:
        raise DataError(f"{path} has no line such as '2 # Number of CPUs'. {_MEASURE_AGAIN}")
    numa_nodes = counts.pop("numa", 1)
    names = [f"numa{number}" for number in range(numa_nodes)] if numa_nodes > 1 else [_HOST]
    for kind in dict.fromkeys(["cuda", "opencl", *counts]):
        names += [Arch.accelerator(kind, number).name for number in range(counts.get(kind, 0))]
    return names
