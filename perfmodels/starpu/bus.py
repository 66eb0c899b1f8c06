"""StarPU's bus files as transfer models: a latency and a bandwidth for each pair of memories, and no samples."""

import itertools
import math
import re
from pathlib import Path

from perfmodels.errors import DataError, NotFoundError
from perfmodels.model.entries import Entries
from perfmodels.model.history import History, Series, series_order
from perfmodels.starpu.folders import BUS_SUFFIXES, BUS_SYMBOLS, Found
from perfmodels.starpu.lines import Damaged, Lines, read_text, with_decimal_points


def read(found: Found) -> History:
    """The symbol `h2d`, `d2h` or `d2d` selects those copies; any other gives all."""
    warnings: list[str] = []
    bandwidths, latencies = (_matrix(found.path.with_suffix(suffix), warnings) for suffix in BUS_SUFFIXES)
    if len(bandwidths) != len(latencies):
        raise DataError(
            f"{found.path} and its twin have {len(bandwidths)} and {len(latencies)} rows. Measure the bus again."
        )
    nodes = _nodes(found.path.with_suffix(".config"), len(bandwidths), warnings)
    series = []
    for (i, source), (j, target) in itertools.permutations(enumerate(nodes), 2):
        if not (0 < bandwidths[i][j] < math.inf and 0 <= latencies[i][j] < math.inf):
            continue
        on_host = [name.startswith(("host", "numa")) for name in (source, target)]
        kind = {(True, False): "h2d", (False, True): "d2h", (False, False): "d2d"}.get((on_host[0], on_host[1]))
        arch, variant = f"{source}-{target}", {}
        if found.symbol in BUS_SYMBOLS and kind != found.symbol:
            continue
        if found.symbol in ("h2d", "d2h"):
            memory, arch = (source, target) if kind == "h2d" else (target, source)
            variant = {} if memory == "host" else {"memory": memory}
        # The files have bytes per microsecond, and microseconds.
        formula = {"a": 1e-6 / bandwidths[i][j], "b": 1.0, "c": 1e-6 * latencies[i][j]}
        extra = {"stored": {"offset_power": formula, "transfer": True}}
        series.append(Series(arch=arch, variant=variant, size_unit="bytes", entries=Entries.none(), extra=extra))
    if not series:
        raise NotFoundError(f"{found.path} has no such transfer: its memories are {', '.join(nodes[:8])}.")
    return History(found.symbol, found.host, tuple(sorted(series, key=series_order)), tuple(warnings), found.path)


def _matrix(path: Path, warnings: list[str]) -> list[list[float]]:
    def warn(message: str) -> None:
        warnings.append(f"{path}: {message}.")

    lines = Lines(with_decimal_points(read_text(path, warn), warn))
    first = lines.peek()
    width = len(first.words) if first else 1
    try:
        return [lines.take("f" * width, f"a row of {width} numbers") for _ in range(width)]
    except Damaged as error:
        raise DataError(f"{path}, {error}. Delete it, and StarPU measures the bus again.") from None


def _nodes(path: Path, most: int, warnings: list[str]) -> list[str]:
    """The memories in the matrices' order. The labels decide, since the lines differ between versions."""
    if not path.is_file():
        warnings.append(f"{path} does not exist, so the memories are known only by their numbers.")
        return ["host", *(f"node{number}" for number in range(1, most))]
    labelled = re.findall(r"^\s*(\d{1,9})\s*#\s*Number of (\w+)", read_text(path, lambda _: None), re.MULTILINE)
    counts = {label.lower(): min(int(count), most) for count, label in labelled}
    if "cpus" not in counts:
        raise DataError(
            f"{path} has no line such as '2 # Number of CPUs'. Delete it, and StarPU measures the bus again."
        )
    numa = counts.get("numa", 1)
    nodes = [f"numa{number}" for number in range(numa)] if numa > 1 else ["host"]
    kinds = ["cuda", "opencl", *(kind for kind in counts if kind not in ("cpus", "numa", "cuda", "opencl"))]
    nodes += [f"{kind}{number}" for kind in kinds for number in range(counts.get(kind, 0))]
    # Any that the file does not account for are kept, by their numbers.
    return [*nodes, *(f"node{number}" for number in range(len(nodes), most))][:most]
