"""The tables of nccl-tests and rccl-tests. It takes the out-of-place time, which has a separate output buffer."""

import re
from pathlib import PurePath

from perfmodels.importing.document import Document, Line
from perfmodels.importing.parsing.cells import printed, stray, unexpected
from perfmodels.importing.reader import Hints, Reader, Report, Timing

_HEADER = re.compile(r"#[ \t]{0,40}size[ \t]+count[ \t]+(?:type[ \t]+)?[a-z \t]{0,60}time[ \t]+algbw")
_TEST = re.compile(r"# ?Collective test starting: (\w{1,60}?)(?:_perf)?$")
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d")
_RANK = re.compile(r"# Rank (\d{1,9}) (?:Group (\d+) )?Pid ")


def read(document: Document, hints: Hints) -> list[Report]:
    reports: list[Report] = []
    unnamed = "nccl" if document.name == "-" else PurePath(document.name).stem
    name, labels, ranks = unnamed, [""], dict[str, str]()
    for line in document.lines:
        text = " ".join(line.text.split())
        if test := _TEST.match(text):
            name = f"nccl_{test[1]}"
        elif rank := _RANK.match(text):
            ranks[rank[1]] = rank[2]
        elif _HEADER.match(text):
            labels = text[1:].split()
            shared = Timing(name=name, mean=0, size_unit="bytes", params={"gpus": _gpus(ranks)} if ranks else {})
            reports.append(Report(layout="nccl-tests table", notes=["The times are those out of place."]))
            name, ranks = unnamed, {}
        elif reports and re.match(r"# ?\(B\)", text) and "(us)" not in text:
            raise unexpected(line, "times in (us)")
        elif reports and re.match(r"\d+ \d", text):
            _add_row(reports[-1], shared, labels, line)
    return reports


def _gpus(groups: dict[str, str]) -> int:
    """From each rank's group, which is a collective of its own. The table is that of rank 0."""
    if len(set(groups.values())) == 1:
        return max(map(int, groups)) + 1
    return list(groups.values()).count(groups[min(groups, key=int)])


def _add_row(report: Report, shared: Timing, labels: list[str], line: Line) -> None:
    words = _TIMESTAMP.sub("timestamp", line.text).split()
    if "redop" in labels and len(words) == len(labels) - 1 and not words[labels.index("redop")].isalpha():
        words.insert(labels.index("redop"), "none")  # some tests leave it empty
    # Several labels come twice, and the first is the one out of place.
    cells = dict(reversed(list(zip(labels, words, strict=False))))
    size, time = printed(cells["size"]), printed(cells.get("time", cells.get("cputime", "")))
    if len(words) != len(labels) or not (size and time):
        report.skipped.append(stray(line))
    elif cells.get("#wrong", "0") not in ("0", "N/A"):
        report.skipped.append((f"line {line.number}", "its results were wrong"))
    else:
        variant = {label: cells[label] for label in ("type", "redop") if cells.get(label, "none") != "none"}
        if "cputime" in cells:
            variant["timing"] = "host"  # with -C 1 it is the time to launch the collective
        if cells.get("root", "-1") not in ("-1", "0"):
            variant["root"] = f"root {cells['root']}"
        report.timings.append(
            Timing(
                name=shared.name,
                mean=time.value * 1e-6,
                rounding=time.slack * 1e-6,
                size=size.value,
                size_unit=shared.size_unit,
                params=shared.params,
                variant=variant,
            )
        )


def recognises(document: Document) -> bool:
    return document.has("algbw") and any(_HEADER.search(line.text) for line in document.lines)


READER = Reader("nccl", recognises, read, is_plain_table=True)
