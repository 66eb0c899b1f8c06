"""What bash's `time` and GNU time print after a program's own output. Each run is a report."""

import re

from perfmodels.importing.document import Document, preamble
from perfmodels.importing.reader import IN_ANY_TEXT, Hints, Reader, Report, Timing
from perfmodels.measurements.metrics import MEMORY

_SECONDS = r"(?P<seconds>\d{1,2}(?:[.,]\d{1,6})?)"
_CLOCK = rf"(?:(?P<hours>\d{{1,6}}):)?(?P<minutes>\d{{1,2}}):{_SECONDS}"
_ELAPSED = [
    re.compile(rf"\breal[ \t]+(?P<minutes>\d{{1,9}})m{_SECONDS}s[ \t]*$", re.MULTILINE),
    re.compile(rf"\dsystem {_CLOCK}elapsed "),
    re.compile(rf"Elapsed \(wall clock\) time \(h:mm:ss or m:ss\): {_CLOCK}"),
]
_RESIDENT = re.compile(r"(?<=\s)(\d{1,15})maxresident\)k|Maximum resident set size \(kbytes\): (\d{1,15})")
# GNU time states the exit status. Under bash's, only the last words of the shell or of Python tell.
_FAILED = re.compile(
    r"Command (?:exited with non-zero status|terminated by signal) \d+|Segmentation fault|Bus error|Illegal instruction"
    r"|Floating point exception|\(core dumped\)|command not found|Traceback \(most recent call last\)"
    r"|(?:^|: +\d+ )(?:Killed|Aborted|Terminated)\b"
)


def read(document: Document, hints: Hints) -> list[Report]:
    reports: list[Report] = []
    after_last_run, failure = 0, None
    for index, line in enumerate(document.lines):
        failure = failure or _FAILED.search(line.text)
        if found := _elapsed(line.text):
            above = preamble(document.lines, index, after_last_run)
            reports.append(Report(layout="time command output", preamble=above))
            if failure and not hints.keep_failed:
                reports[-1].skipped.append((f"line {line.number}", f"it says '{failure[0]}'; --keep-failed keeps it"))
            else:
                reports[-1].timings.append(_timing(document.stem, found))
            after_last_run, failure = index + 1, None
        if (resident := _RESIDENT.search(line.text)) and reports and reports[-1].timings:
            peak = 1024 * int(resident[1] or resident[2])
            reports[-1].timings.append(Timing(name=document.stem, mean=peak, calls=1, metric=MEMORY.name))
    return reports


def _elapsed(text: str) -> re.Match[str] | None:
    return next(filter(None, (pattern.search(text) for pattern in _ELAPSED)), None)


def _timing(name: str, found: re.Match[str]) -> Timing:
    seconds = found["seconds"].replace(",", ".")
    minutes = 60 * int(found.groupdict().get("hours") or 0) + int(found["minutes"])
    last_digit = 10.0 ** -len(seconds.partition(".")[2])  # the digits are cut off, and not rounded
    return Timing(name=name, mean=60 * minutes + float(seconds), calls=1, rounding=last_digit)


def recognises(document: Document) -> bool:
    return _elapsed(document.text) is not None


# Any benchmark may have been run under `time`, and its own timings are then the ones that are wanted.
READER = Reader("time", recognises, read, precedence=IN_ANY_TEXT + 1)
