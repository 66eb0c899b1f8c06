"""The tables of the OSU micro-benchmarks: latencies, bandwidths and non-blocking collectives."""

import re
from dataclasses import dataclass, field

from perfmodels.common.notes import Note
from perfmodels.errors import DataError
from perfmodels.importing.document import Document, Line, preamble
from perfmodels.importing.parsing.cells import NUMBER, Printed, best_of, printed, unexpected
from perfmodels.importing.reader import Hints, Reader, Report, Timing

_TITLE = re.compile(r"#[ \t]{0,9}OSU[ \t]([^\n]{1,120}?)\bTest\b(?:[ \t]{1,9}v?(\d[\w.-]{0,20}))?")
_HEADER = re.compile(
    r"#[ \t]{0,9}(?:Size[ \t]++(?:Avg |Overall|Latency|Bandwidth|MB/s|Bi-)|Avg Latency ?\(us|Overall\(us)"
)
_UNTITLED = re.compile(r"#[ \t]{0,9}Size[ \t]++(?:(?:Avg )?Latency ?\(us\)|Bandwidth \(MB/s\))[ \t]*+$", re.MULTILINE)
_LABEL = re.compile(r"Size|Iterations|Validation|Messages/s|MB/s|[^\s(][^(]{0,40}\([^()]{1,10}\)")
_ROW = re.compile(rf"\s*+{NUMBER}(?:\s++(?:{NUMBER}|-?nan|-?inf|Pass|Fail)(?!\S)|\s*+$)")
_DATATYPE = re.compile(r"#\s*+Datatype:\s*+(\w+)")
_BUFFERS = re.compile(r"(?:Send Buffer|Rank 0 Memory) on \w+ \((\w+)\) and [\w ]{1,20} on \w+ \((\w+)\)")
_ONE_SIDED = re.compile(r"# ?(Synchronization|Window creation): (\S{1,60})")
_WINDOWS = re.compile(r"#(?: [0-9]{1,6}){2,50}")
_SETTING = re.compile(r"\[ (pairs|window size): (\d{1,9}) \]")
# Titles whose words are not those of the program's name.
_PROGRAMS = {
    "": "latency",
    "bandwidth": "bw",
    "bi_directional_bandwidth": "bibw",
    "multiple_bandwidth_message_rate": "mbw_mr",
    "multi": "multi_lat",
    "multi_threaded": "latency_mt",
    "multi_process": "latency_mp",
    "broadcast": "bcast",
    "put": "put_latency",
    "get": "get_latency",
    "accumulate": "acc_latency",
    "put_bandwidth": "put_bw",
    "get_bandwidth": "get_bw",
}
# The overall time of a non-blocking collective includes dummy computation, so its pure time is taken.
_LATENCY = re.compile(r"Pure Comm\. ?\(us\)|(?:Avg )?Latency ?\(us\)")
_NO_LATENCY = Note(
    "not-latency",
    "Its times are size/bandwidth with many messages in flight, so they are not the latency of one message.",
)


@dataclass
class _Test:
    """One program's output, as far as it has been read."""

    name: str
    report: Report
    variant: dict[str, str] = field(default_factory=dict)
    params: dict[str, float] = field(default_factory=dict)
    labels: list[str] = field(default_factory=list)
    windows: list[float] = field(default_factory=list)
    """With osu_mbw_mr -V, each column is the bandwidth at one size of window."""
    is_repeating: bool = False


def read(document: Document, hints: Hints) -> list[Report]:
    tests: list[_Test] = []
    lines = document.lines_around(_TITLE if _TITLE.search(document.text) else _HEADER)
    after_last_row = 0
    for index, line in enumerate(lines):
        text = " ".join(line.text.split())
        if title := _TITLE.search(text):
            tests.append(_test(title[1], title[2]))
            tests[-1].report.preamble = preamble(lines, index, after_last_row)
        elif _HEADER.match(text):
            if not tests:
                tests.append(_test("Bandwidth" if "MB/s" in text else "", None))
                tests[-1].report.notes.append("The title is missing, so the test's name is a guess; --as renames it.")
            tests[-1].labels = _LABEL.findall(text[1:1000])
        elif tests and _WINDOWS.fullmatch(text):
            # The second such table holds the message rates of the same runs.
            tests[-1].is_repeating, tests[-1].labels = bool(tests[-1].windows), ["Size", "MB/s"]
            tests[-1].windows = [float(word) for word in text[1:].split()]
        elif tests and tests[-1].windows and _ROW.match(text):
            _add_windows(tests[-1], line)
        elif tests and _ROW.match(text):
            _add_row(tests[-1], line)
            after_last_row = index + 1
        elif tests:
            _take_other_line(tests[-1], line, text)
    return [test.report for test in tests]


def _take_other_line(test: _Test, line: Line, text: str) -> None:
    if datatype := _DATATYPE.match(text):
        test.variant["datatype"], test.windows = datatype[1], []
    elif buffers := _BUFFERS.search(text):
        test.variant["buffers"] = f"{buffers[1]}-{buffers[2]}"
    elif setting := _ONE_SIDED.match(text):
        test.variant[setting[1].split()[0].lower()] = setting[2]
    elif text.startswith("#"):
        test.params |= {name.split()[0]: float(value) for name, value in _SETTING.findall(text)}
    elif test.labels and text[:1].isdigit():
        test.report.skipped.append((f"line {line.number}", "it is no row of the table"))


def _test(title: str, version: str | None) -> _Test:
    """It is named as its program is: "MPI Non-blocking Broadcast Latency" is osu_ibcast."""
    variant = {}
    if device := re.search(r"-(CUDA|ROCM|OPENACC|SYCL)\b", title, re.IGNORECASE):
        variant["mpi"] = f"MPI-{device[1].upper()}"
        title = title.replace(device[0], "")
    title = re.sub(r"all-to-all", "alltoall", title.lower().replace("personalized exchange", ""))
    words = [word for word in re.findall(r"[a-z0-9]+", title) if word not in ("mpi", "mpi3", "latency")]
    prefix = "osu_"
    if words[:2] == ["non", "blocking"]:
        prefix, words = "osu_i", words[2:]
    name = "_".join(words)
    report = Report(layout="OSU table", versions={"osu": version} if version else {})
    report.advice = "The table has no usable rows. If the benchmark failed or was interrupted, run it again."
    return _Test(prefix + _PROGRAMS.get(name, name), report, variant)


class _Row:
    """A row's words by the labels of its header."""

    def __init__(self, line: Line, labels: list[str]) -> None:
        words = line.text.split()
        if not labels:
            raise unexpected(line, "a header such as '# Size  Avg Latency(us)' first")
        if len(words) != len(labels):
            raise unexpected(line, f"{len(labels)} values, as in the header")
        self.line = line
        self.words = dict(zip(labels, words, strict=True))

    def number(self, label: str) -> Printed:
        found = printed(self.words[label])
        if found is None or found.value < 0:
            raise unexpected(self.line, f"a number from 0 up as {label}")
        return found

    def optional(self, label: str) -> float | None:
        return self.number(label).value if label in self.words else None


def _add_windows(test: _Test, line: Line) -> None:
    size, *bandwidths = line.text.split()
    if len(bandwidths) != len(test.windows):
        raise unexpected(line, f"a size and {len(test.windows)} values, as in the header")
    if test.is_repeating:
        return
    for window, bandwidth in zip(test.windows, bandwidths, strict=True):
        test.params["window"] = window
        _add_row(test, Line(line.number, f"{size} {bandwidth}"))


def _add_row(test: _Test, line: Line) -> None:
    row = _Row(line, test.labels)
    size = row.optional("Size")
    what = test.name if size is None else f"{test.name} at {size:.0f} bytes"
    if row.words.get("Validation", "Pass") != "Pass":
        test.report.skipped.append((what, "its validation failed"))
        return
    latency = next(filter(_LATENCY.fullmatch, row.words), None)
    time = row.number(latency).scaled(1e-6) if latency else _time_from_rates(row, size)
    if time is None:
        test.report.skipped.append((what, "its bandwidth is printed as zero"))
        return
    test.report.timings.append(
        Timing(
            name=test.name,
            mean=time.value,
            rounding=time.slack,
            calls=round(row.optional("Iterations") or 0) or None,
            size=size,
            size_unit="n" if size is None else "bytes",
            facts={} if size is None else {"moved_bytes": size},
            variant=dict(test.variant),
            params=dict(test.params),
            warning=None if latency else _NO_LATENCY,
        )
    )


def _time_from_rates(row: _Row, size: float | None) -> Printed | None:
    """The seconds for each message, or None if the rates are printed as zero."""
    bandwidth = next((label for label in row.words if "MB/s" in label), None)
    if bandwidth is None or size is None:
        raise DataError(
            f"line {row.line.number}: the header has no latency or bandwidth. Correct it, or run the test again."
        )
    times = []
    if row.number(bandwidth).value:
        times.append(Printed(size / 1e6, 0).over(row.number(bandwidth)))
    if row.optional("Messages/s"):
        times.append(Printed(1, 0).over(row.number("Messages/s")))
    return best_of(times[:1], times[1:]) if times else None


def recognises(document: Document) -> bool:
    return bool(_TITLE.search(document.text) or _UNTITLED.search(document.text))


READER = Reader("osu", recognises, read)
