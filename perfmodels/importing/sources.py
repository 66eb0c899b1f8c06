"""The files of an import, and the reports in each."""

import hashlib
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from perfmodels.common.files import read_input
from perfmodels.common.text import counted, listed, quoted
from perfmodels.common.units import parse_number
from perfmodels.errors import DataError
from perfmodels.importing import reading
from perfmodels.importing.document import Document
from perfmodels.importing.parsing.axes import Axes
from perfmodels.importing.reader import Report, Timing, Undecided
from perfmodels.importing.settings import STDIN, Settings
from perfmodels.measurements.arch import CPU
from perfmodels.measurements.metrics import ENERGY

_WHOLE_NUMBER = re.compile(r"\d{1,15}", re.ASCII)

_MOST_REASONS = 3
_CHUNK = 1 << 20  # characters

# Each sample is the joules since the one before. The second pair is Cray's, for the whole node.
_COUNTERS = (("Package-0 Energy", "DRAM Energy"), ("Energy",))
_COVERS = (
    "The energy is that of APEX's samples: it lacks the time after the last one, and RAPL's packages after the first."
)


@dataclass(frozen=True)
class GivenSizes:
    """What the user's options say of one report."""

    size: float | None = None
    axes: Axes = field(default_factory=dict)
    """The further named groups of --size-from."""
    stem: str = ""
    """The file's name without its size, for a table that names no kernel."""


def given_sizes(file: str, reports: Sequence[Report], settings: Settings) -> list[GivenSizes]:
    """One for each report."""
    if settings.size_from is not None:
        pattern = re.compile(settings.size_from, re.MULTILINE)
        return [_from_pattern(pattern, file, report) for report in reports]
    sizes = settings.sizes
    if len(sizes) <= 1:
        return [GivenSizes(sizes[0] if sizes else None)] * len(reports)
    if len(sizes) != len(reports):
        raise DataError(
            f"it holds {counted(len(reports), 'report')}, and --size gives {len(sizes)} sizes, which is one for each. "
            "For a size for each file, use --size-from."
        )
    return [GivenSizes(size) for size in sizes]


def _from_pattern(pattern: re.Pattern[str], file: str, report: Report) -> GivenSizes:
    in_path = _matches_in_path(pattern, file)
    matches = in_path or list(pattern.finditer(report.preamble))
    if not matches:
        if all(timing.size is not None for timing in report.timings):
            return GivenSizes()
        raise DataError(
            f"--size-from {quoted(pattern.pattern)} matches neither its path nor the lines before its table. "
            "Correct the pattern, or leave this file out."
        )
    stem = ""
    if in_path and Path(file).stem:
        stem = pattern.sub("", Path(file).stem).strip("-_. ") or "timings"
    size, others = _size_and_others(matches[-1])
    axes: Axes = {name: float(text) if _WHOLE_NUMBER.fullmatch(text) else text for name, text in others.items()}
    return GivenSizes(None if size is None else parse_number(size), axes, stem)


def _matches_in_path(pattern: re.Pattern[str], file: str) -> list[re.Match[str]]:
    """In the file's own name first, and then with more and more of its folders: in run1/n128.txt, the n is 128."""
    parts = Path(file).absolute().parts if file != STDIN else ()
    longest = min(len(parts) - 1, len(Path(file).parts))
    tails = ["/".join(parts[-count:]) for count in range(1, longest + 1)]
    for tail in [*tails, file]:
        matches = list(pattern.finditer(tail))
        if len({match.groups() for match in matches}) > 1:
            found = listed(quoted(match[0]) for match in matches)
            raise DataError(f"--size-from matches {found} in its path. Make it more exact.")
        if matches:
            return matches
    return []


def _size_and_others(match: re.Match[str]) -> tuple[str | None, dict[str, str]]:
    """The size is the group `size` or `n`, else the first without a name, else the only one."""
    named = {name: text for name, text in match.groupdict().items() if text}
    for name in ("size", "n"):
        if name in named:
            return named.pop(name), named
    for number, text in enumerate(match.groups(), 1):
        if text and number not in match.re.groupindex.values():
            return text, named
    if len(named) == 1:
        return next(iter(named.values())), {}
    return None, named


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
    given: GivenSizes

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


def add_program_energy(report: Report) -> None:
    for names in _COUNTERS:
        counters = [report.counters[name] for name in names if name in report.counters]
        if any((counter.get("minimum") or 0) < 0 for counter in counters):
            report.skipped.append(("program", "an energy counter wrapped around, so its sum is wrong"))
            return
        if joules := sum((counter.get("mean") or 0) * counter["samples"] for counter in counters):
            report.timings.append(Timing(name="program", mean=joules, calls=1, arch=CPU, metric=ENERGY.name))
            report.notes.append(_COVERS)
            return
    report.skipped.append(("program", "the file has no energy counter"))
