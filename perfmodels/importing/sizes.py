"""The sizes that --size and --size-from give to a file's reports."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from perfmodels.common.text import counted, listed, quoted
from perfmodels.common.units import parse_number
from perfmodels.errors import DataError
from perfmodels.importing.parsing.axes import Axes
from perfmodels.importing.reader import Report
from perfmodels.importing.settings import STDIN, Settings

_WHOLE_NUMBER = re.compile(r"\d{1,15}", re.ASCII)


@dataclass(frozen=True)
class Given:
    """What the user's options say of one report."""

    size: float | None = None
    axes: Axes = field(default_factory=dict)
    """The further named groups of --size-from."""
    stem: str = ""
    """The file's name without its size, for a table that names no kernel."""


def given_sizes(file: str, reports: Sequence[Report], settings: Settings) -> list[Given]:
    """One for each report."""
    if settings.size_from is not None:
        pattern = re.compile(settings.size_from, re.MULTILINE)
        return [_from_pattern(pattern, file, report) for report in reports]
    sizes = settings.sizes
    if len(sizes) <= 1:
        return [Given(sizes[0] if sizes else None)] * len(reports)
    if len(sizes) != len(reports):
        raise DataError(
            f"it holds {counted(len(reports), 'report')}, and --size gives {len(sizes)} sizes, which is one for each. "
            "For a size for each file, use --size-from."
        )
    return [Given(size) for size in sizes]


def _from_pattern(pattern: re.Pattern[str], file: str, report: Report) -> Given:
    in_path = _matches_in_path(pattern, file)
    matches = in_path or list(pattern.finditer(report.preamble))
    if not matches:
        if all(timing.size is not None for timing in report.timings):
            return Given()
        raise DataError(
            f"--size-from {quoted(pattern.pattern)} matches neither its path nor the lines before its table. "
            "Correct the pattern, or leave this file out."
        )
    stem = ""
    if in_path and Path(file).stem:
        stem = pattern.sub("", Path(file).stem).strip("-_. ") or "timings"
    size, others = _size_and_others(matches[-1])
    axes: Axes = {name: float(text) if _WHOLE_NUMBER.fullmatch(text) else text for name, text in others.items()}
    return Given(None if size is None else parse_number(size), axes, stem)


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
