"""Reading the files of an import, and what their names say."""

import hashlib
import os
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from perfmodels.common.files import read_input
from perfmodels.common.text import counted, listed, quoted
from perfmodels.common.units import parse_number
from perfmodels.errors import DataError
from perfmodels.importing import readers
from perfmodels.importing.document import Document
from perfmodels.importing.reader import Report, Timing
from perfmodels.importing.settings import Settings

STDIN = "-"


@dataclass
class Source:
    """One report of one file."""

    file: str
    number: int | None
    """Its place in the file from 1, if that holds several."""
    digest: str
    text: str
    """The file's, by which it is recognised once it has grown."""
    report: Report
    size: float | None = None
    """From --size or --size-from."""
    axes: dict[str, float | str] = field(default_factory=dict)
    """The further named groups of --size-from."""
    stem: str = ""
    """The file's name without its size, for a table that names no kernel."""

    @property
    def title(self) -> str:
        return self.file + (f", report {self.number}" if self.number else "")


def expand(paths: Iterable[str | os.PathLike[str]]) -> Iterator[str]:
    """A folder stands for every file below it that is not hidden."""
    for name in dict.fromkeys(os.fspath(path) for path in paths):
        if name == STDIN or not os.path.isdir(name):  # noqa: PTH112 (Path fails on a name that is too long)
            yield name
            continue
        found = [path for path in sorted(Path(name).rglob("*")) if path.is_file()]
        shown = [str(path) for path in found if not any(part[0] == "." for part in path.relative_to(name).parts)]
        yield from shown or [name]


def read(file: str, settings: Settings) -> list[Source]:
    content = read_input("Standard input", sys.stdin.buffer) if file == STDIN else read_input(Path(file))
    document = Document(file, content)
    try:
        reports = readers.read(document, settings.hints, settings.format)
        if not any(usable(timing) for report in reports for timing in report.timings):
            raise DataError(_why_empty(reports))
        # Of the text, so that a copy with other line ends is still the same file.
        text = content.decode("latin-1") if "\0" in document.text else document.text.strip()
        digest = digest_of(text)
        numbers = range(1, len(reports) + 1) if len(reports) > 1 else [None]
        sources = [Source(file, number, digest, text, report) for number, report in zip(numbers, reports, strict=True)]
        _give_sizes(sources, settings)
    except DataError as error:
        raise type(error)(f"{'standard input' if file == STDIN else file}: {error}") from None
    return sources


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def usable(timing: Timing) -> bool:
    return 1e-30 < timing.mean < 1e30


def _why_empty(reports: list[Report]) -> str:
    zeros = sum(len(report.timings) for report in reports)
    reasons = [
        f"{counted(zeros, 'time is', 'times are')} zero as printed, with no other column to recover from"
    ] * bool(zeros)
    reasons += list(dict.fromkeys(reason for report in reports for _, reason in report.skipped))[:3]
    advice = next((report.advice for report in reports if report.advice), "Check that the run came to its end.")
    return f"this {reports[0].layout} has no usable time{': ' * bool(reasons)}{'; '.join(reasons)}. {advice}"


def _give_sizes(sources: list[Source], settings: Settings) -> None:
    sizes = list(settings.sizes)
    if len(sizes) > 1 and len(sizes) != len(sources):
        raise DataError(
            f"it holds {counted(len(sources), 'report')}, and --size gives {len(sizes)} sizes, which is one for each. "
            "For a size for each file, use --size-from."
        )
    for index, source in enumerate(sources):
        source.size = sizes[index % len(sizes)] if sizes else None
        if settings.size_from is not None:
            _size_from(source, re.compile(settings.size_from, re.MULTILINE))


def _size_from(source: Source, pattern: re.Pattern[str]) -> None:
    # The file's own name first, and then more and more of its folders: in run1/n128.txt, n(\d+) means 128.
    parts = Path(source.file).absolute().parts if source.file != STDIN else ()
    given = len(Path(source.file).parts)
    tails = ["/".join(parts[-count:]) for count in range(1, min(len(parts), given + 1))]
    found = next(filter(None, (list(pattern.finditer(tail)) for tail in [*tails, source.file])), [])
    if len(values := {match.groups() for match in found}) > 1:
        raise DataError(
            f"--size-from matches {listed(quoted(match[0]) for match in found)} in its path. Make it more exact."
        )
    if values and (stem := Path(source.file).stem):
        source.stem = pattern.sub("", stem).strip("-_. ") or "timings"
    found = found or list(pattern.finditer(source.report.preamble))
    if not found:
        if all(timing.size is not None for timing in source.report.timings):
            return
        raise DataError(
            f"--size-from {quoted(pattern.pattern)} matches neither its path nor the lines before its table. "
            "Correct the pattern, or leave this file out."
        )
    match = found[-1]
    named = {name: text for name, text in match.groupdict().items() if text}
    unnamed = [match[i] for i in range(1, pattern.groups + 1) if i not in pattern.groupindex.values() and match[i]]
    key = next((name for name in ("size", "n") if name in named), None)
    text = named.pop(key) if key else unnamed[0] if unnamed else named.popitem()[1] if len(named) == 1 else None
    source.size = None if text is None else parse_number(text)
    source.axes = {
        name: float(word) if re.fullmatch(r"\d{1,15}", word, re.ASCII) else word for name, word in named.items()
    }
