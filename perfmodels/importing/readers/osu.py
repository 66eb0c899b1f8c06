"""The tables of the OSU micro-benchmarks: latencies, bandwidths and non-blocking collectives."""

import re
from dataclasses import dataclass, field

from perfmodels.errors import DataError
from perfmodels.importing.cells import NUMBER, Printed, best_of, printed, unexpected
from perfmodels.importing.document import Document, Line
from perfmodels.importing.reader import Hints, Reader, Report, Timing

_TITLE = re.compile(r"#[ \t]{0,9}OSU[ \t]([^\n]{1,120}?)\bTest\b(?:[ \t]{1,9}v?(\d[\w.-]{0,20}))?")
_HEADER = re.compile(
    r"#[ \t]{0,9}(?:Size[ \t]++(?:Avg |Overall|Latency|Bandwidth|MB/s|Bi-)|Avg Latency ?\(us|Overall\(us)"
)
_UNTITLED = re.compile(r"#[ \t]{0,9}Size[ \t]++(?:(?:Avg )?Latency ?\(us\)|Bandwidth \(MB/s\))[ \t]*+$", re.MULTILINE)
_LABEL = re.compile(r"Size|Iterations|Validation|Messages/s|MB/s|[^\s(][^(]{0,40}\([^()]{1,10}\)")
_ROW = re.compile(rf"\s*+{NUMBER}(?:\s++(?:{NUMBER}|-?nan|-?inf|Pass|Fail)(?!\S)|\s*+$)")
_DATATYPE = re.compile(r"#\s*+Datatype:\s*+(\w+)")
_BUFFERS = re.compile(r"Send Buffer on \w+ \((\w+)\) and Receive Buffer on \w+ \((\w+)\)")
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
_NO_LATENCY = "Its times are size/bandwidth with many messages in flight, so they are not the latency of one message."


@dataclass
class _Test:
    name: str
    report: Report
    variant: dict[str, str] = field(default_factory=dict)
    params: dict[str, float] = field(default_factory=dict)
    labels: list[str] = field(default_factory=list)


def read(document: Document, hints: Hints) -> list[Report]:
    tests: list[_Test] = []
    lines = document.lines_around(_TITLE if _TITLE.search(document.text) else _HEADER)
    begun = 0
    for index, line in enumerate(lines):
        text = " ".join(line.text.split())
        if title := _TITLE.search(text):
            tests.append(_test(title[1], title[2]))
            tests[-1].report.preamble = "\n".join(above.text for above in lines[max(begun, index - 20) : index])
        elif _HEADER.match(text):
            if not tests:
                tests.append(_test("Bandwidth" if "MB/s" in text else "", None))
                tests[-1].report.notes.append("The title is missing, so the test's name is a guess; --as renames it.")
            tests[-1].labels = _LABEL.findall(text[1:1000])
        elif not tests:
            continue
        elif datatype := _DATATYPE.match(text):
            tests[-1].variant["datatype"] = datatype[1]
        elif buffers := _BUFFERS.search(text):
            tests[-1].variant["buffers"] = f"{buffers[1]}-{buffers[2]}"
        elif text.startswith("#"):
            tests[-1].params |= {name.split()[0]: float(value) for name, value in _SETTING.findall(text)}
        elif _ROW.match(text):
            _add_row(tests[-1], line)
            begun = index + 1
        elif tests[-1].labels and text[:1].isdigit():
            tests[-1].report.skipped.append((f"line {line.number}", "it is no row of the table"))
    return [test.report for test in tests]


def _test(title: str, version: str | None) -> _Test:
    variant = {}
    if device := re.search(r"MPI\w*-(CUDA|ROCM|OPENACC|SYCL)", title, re.IGNORECASE):
        variant["mpi"] = f"MPI-{device[1].upper()}"
        title = title.replace(device[0], "")
    title = re.sub(r"all-to-all", "alltoall", title.lower().replace("personalized exchange", ""))
    words = [word for word in re.findall(r"[a-z0-9]+", title) if word not in ("mpi", "mpi3", "latency")]
    waits = words[:2] != ["non", "blocking"]
    name = "_".join(words if waits else words[2:])
    report = Report(layout="OSU table", versions={"osu": version} if version else {})
    report.advice = "The table has no usable rows. If the benchmark failed or was interrupted, run it again."
    return _Test(f"osu_{'' if waits else 'i'}{_PROGRAMS.get(name, name)}", report, variant)


def _add_row(test: _Test, line: Line) -> None:
    words = line.text.split()
    if not test.labels:
        raise unexpected(line, "a header such as '# Size  Avg Latency(us)' first")
    if len(words) != len(test.labels):
        raise unexpected(line, f"{len(test.labels)} values, as in the header")
    row = dict(zip(test.labels, words, strict=True))

    def value(label: str) -> Printed:
        if (found := printed(row[label])) is None or found.value < 0:
            raise unexpected(line, f"a number from 0 up as {label}")
        return found

    size = value("Size").value if "Size" in row else None
    what = test.name if size is None else f"{test.name} at {size:.0f} bytes"
    if row.get("Validation", "Pass") != "Pass":
        test.report.skipped.append((what, "its validation failed"))
        return
    # The overall time of a non-blocking collective includes dummy computation.
    timed = [label for label in row if re.fullmatch(r"Pure Comm\. ?\(us\)|(?:Avg )?Latency ?\(us\)", label)]
    rates = [label for label in row if "MB/s" in label]
    if timed:
        time = value(timed[0]).scaled(1e-6)
    elif not rates or size is None:
        raise DataError(
            f"line {line.number}: the header has no latency or bandwidth. Correct it, or run the test again."
        )
    else:
        each = [Printed(size / 1e6, 0).over(rate) for rate in [value(rates[0])] if rate.value]
        each += [Printed(1, 0).over(value(label)) for label in row if label == "Messages/s" and value(label).value]
        if not each:
            test.report.skipped.append((what, "its bandwidth is printed as zero"))
            return
        time = best_of(each[:1], each[1:])
    test.report.timings.append(
        Timing(
            name=test.name,
            mean=time.value,
            rounding=time.slack,
            calls=(round(value("Iterations").value) or None) if "Iterations" in row else None,
            size=size,
            size_unit="n" if size is None else "bytes",
            facts={} if size is None else {"moved_bytes": size},
            variant=dict(test.variant),
            params=dict(test.params),
            warning=None if timed else _NO_LATENCY,
        )
    )


def recognises(document: Document) -> bool:
    return bool(_TITLE.search(document.text) or _UNTITLED.search(document.text))


READER = Reader("osu", recognises, read)
