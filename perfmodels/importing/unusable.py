"""Formats that are known and have no reader, each with what to do instead."""

import re
from typing import NamedTuple

from perfmodels.importing.document import Document

_HEAD = 20_000  # characters that are searched


class Unusable(NamedTuple):
    name: str
    advice: str
    pattern: str = ""
    """For --pattern, where one reads it."""
    options: tuple[str, ...] = ()


_BY_FIRST_BYTES = {
    (b"PK\x03\x04",): Unusable(
        "a zip archive, or a workbook that is no .xlsx", "Unpack it, or save the sheet as .xlsx."
    ),
    (b"\xd0\xcf\x11\xe0",): Unusable("an old Excel workbook", "Save it as .xlsx or CSV."),
    (b"\x1f\x8b", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"BZh9"): Unusable("compressed", "Unpack it."),
    (b"PAR1", b"ARROW1", b"\x89HDF", b"\x93NUMPY"): Unusable(
        "a Parquet, Arrow, HDF5 or NumPy file", "Save the table as CSV."
    ),
    (b"SQLite format 3",): Unusable(
        "an SQLite database", "If nsys wrote it, import the output of 'nsys stats'; else export a table as CSV."
    ),
    (b"NVIDIA Tegra Profiler",): Unusable("a report of Nsight Systems", "Import the output of 'nsys stats' for it."),
    (b"PERFILE2",): Unusable("a recording of perf", "It holds samples of the stack, and no time for a call."),
}
_BY_TEXT = {
    r'"traceEvents"\s*+:': Unusable(
        "a Chrome trace", "From PyTorch, import the output of key_averages().table() instead."
    ),
    r'"confidence_interval"\s*+:[\s\S]{0,300}"point_estimate"': Unusable(
        "one of criterion's estimates, which names no benchmark", "Import the output of 'cargo bench' instead."
    ),
    r'"param_names"\s*+:[\s\S]{0,9999}"unit"\s*+:': Unusable(
        "asv's list of benchmarks", "Import the result files in the folders beside it."
    ),
    r"\| *+Ref Time *+\|[^\n]{0,80}Cmp Time": Unusable(
        "the output of nvbench_compare", "Import the two JSON files, each with a --label."
    ),
    r"sec/op[^\n]{0,200}vs base|old time/op +new time/op": Unusable(
        "a comparison by benchstat", "Import the outputs of 'go test -bench', each with a --label."
    ),
    r"ncalls +tottime +percall +cumtime": Unusable(
        "a report of cProfile, whose times include the profiler's own", "Time the function with perfmodel-calibrate."
    ),
    r"Each sample counts as [\d.]+ seconds": Unusable(
        "a profile of gprof, whose times are estimated from samples", "Time the program with perfmodel-calibrate."
    ),
    r"Performance counter stats for": Unusable(
        "the output of perf stat",
        "",
        r"stats for '(?P<name>.*)'|(?P<time>[\d.,]+)(?: \+- \S+)? seconds time elapsed",
        ("--unit", "s"),
    ),
    r"Time \((?:mean|abs) .{1,5}\):": Unusable(
        "hyperfine's screen output",
        "Its --export-json keeps the samples and the parameters.",
        r"^Benchmark #?\d+: (?P<name>.+)|Time \(.+\): +(?P<time>[\d.]+ \w+)",
    ),
    r"(?m)^Name \(time in \w+\) +Min ": Unusable(
        "pytest-benchmark's screen output",
        "Its --benchmark-json keeps the samples and the parameters.",
        r"time in (?P<unit>\w+)|^(?P<name>\w\S*?)(?:\[(?P<size>\d+)\])?(?: \(\S+\))?"
        r"(?: +[\d.,]+(?: \(\S+\))?){2} +(?P<time>[\d.,]+) ",
        ("--decimal", "."),
    ),
    r"benchmark name +samples +iterations": Unusable(
        "the output of Catch2", "", r"^(?P<name>\S.*?) +\d+ +\d+ +[\d.]+ \w?s *\n +(?P<time>[\d.]+ \w?s)"
    ),
    r"\.\.\. bench: +[\d,.]+ ns/iter": Unusable(
        "the output of cargo bench",
        "",
        r"^test (?P<name>.+?)(?:/(?P<size>\d+))? +\.\.\. bench: +(?P<time>[\d,.]+) ns/iter",
        ("--decimal", "."),
    ),
    r"(?m)^# callgrind format|^events: Ir\b": Unusable("a profile of callgrind", "It counts instructions, not time."),
    r'"Section Name","Metric Name"': Unusable(
        "a CSV of Nsight Compute, which times kernels at a lowered clock", "Import the output of 'nsys stats' instead."
    ),
}


def by_first_bytes(document: Document) -> Unusable | None:
    return next((kind for marks, kind in _BY_FIRST_BYTES.items() if document.content.startswith(marks)), None)


def by_text(document: Document) -> Unusable | None:
    head = document.text[:_HEAD]
    return next((kind for pattern, kind in _BY_TEXT.items() if re.search(pattern, head)), None)
