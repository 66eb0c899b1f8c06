"""The files of an import, and the reports in each."""

import hashlib
import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from perfmodels.common.files import read_input
from perfmodels.common.text import counted
from perfmodels.errors import DataError
from perfmodels.importing import reading
from perfmodels.importing.document import Document
from perfmodels.importing.program_energy import add_program_energy
from perfmodels.importing.reader import Report, Undecided
from perfmodels.importing.settings import STDIN, Settings
from perfmodels.importing.sizes import Given, given_sizes

_MOST_REASONS = 3
_CHUNK = 1 << 20  # characters


@dataclass
class Source:
    """One report of one file."""

    file: str
    number: int | None
    """Its place in the file from 1, if that holds several."""
    digest: str
    text: str
    """The file's, by which it is recognised once it has grown."""
    characters: int
    """Its length without the blanks at its end."""
    report: Report
    given: Given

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
    """The file's reports. An error begins with its name."""
    content = read_input("Standard input", sys.stdin.buffer) if file == STDIN else read_input(Path(file))
    document = Document(file, content, settings.encoding)
    del content  # the document frees it for a large table
    try:
        reports = reading.read(document, settings.hints, settings.format, settings.pattern)
        if not any(timing.is_usable for report in reports for timing in report.timings):
            raise DataError(_why_empty(reports))
        if settings.hints.program_energy:
            for report in reports:
                add_program_energy(report)
        given = given_sizes(file, reports, settings)
    except DataError as error:
        command = ["perfmodel-import", f"./{file}" if file.startswith("-") and file != STDIN else file]
        message = error.with_command([*command, *settings.options]) if isinstance(error, Undecided) else str(error)
        # A log or a script may have lines such as n=1 time=2 by chance, and then is no damaged result.
        is_unknown = isinstance(error, reading.UnknownFormat) or _has_only_pairs(document, settings)
        kind = reading.UnknownFormat if is_unknown else DataError
        raise kind(f"{'standard input' if file == STDIN else file}: {message}") from None
    # The digest is of the text, so that a copy with other line ends is still the same file.
    is_binary = document.content and "\0" in document.text
    text = document.content.decode("latin-1") if is_binary else document.text.lstrip()
    end = text[-_CHUNK:]  # since stripping all of a large text would copy it
    characters = len(text) if is_binary else len(text) - len(end) + len(end.rstrip())
    digest = digest_of(text, characters)
    numbers = range(1, len(reports) + 1) if len(reports) > 1 else [None]
    return [
        Source(file, number, digest, text, characters, report, own)
        for number, report, own in zip(numbers, reports, given, strict=True)
    ]


def _has_only_pairs(document: Document, settings: Settings) -> bool:
    is_small_text = 0 < len(document.content) < _CHUNK and not document.content.isspace()
    return is_small_text and not settings.format and reading.format_of(document) is None


def digest_of(text: str, characters: int) -> str:
    """That of a text's beginning."""
    digest = hashlib.sha256()
    for start in range(0, characters, _CHUNK):
        digest.update(text[start : min(start + _CHUNK, characters)].encode())
    return digest.hexdigest()[:16]


def _why_empty(reports: list[Report]) -> str:
    reasons = list(dict.fromkeys(reason for report in reports for _, reason in report.skipped))[:_MOST_REASONS]
    if zeros := sum(not timing.failed for report in reports for timing in report.timings):
        times = counted(zeros, "time is", "times are")
        reasons.insert(0, f"{times} zero as printed, with no other column to recover from")
    finding = f"this {reports[0].layout} has no usable time"
    if reasons:
        finding += f": {'; '.join(reasons)}"
    advice = next((report.advice for report in reports if report.advice), "Check that the run came to its end.")
    return f"{finding}. {advice}"
