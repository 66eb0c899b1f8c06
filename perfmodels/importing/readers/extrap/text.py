"""Extra-P's text format: PARAMETER, POINTS, REGION, METRIC and DATA lines."""

import re
from collections import Counter
from dataclasses import dataclass, field

from perfmodels.common.text import counted, quoted
from perfmodels.errors import DataError
from perfmodels.importing.document import Document, Line
from perfmodels.importing.parsing.axes import plain_number
from perfmodels.importing.parsing.cells import unexpected
from perfmodels.importing.reader import Hints, Reader, Report
from perfmodels.importing.readers.extrap.metrics import ROOT, Measured, fill

_ANCHOR = re.compile(r"(?<![\w#])(?<!# )PARAMETER[ \t]")
_POINTS = re.compile(r"\bPOINTS[ \t]++[(\d]")
_MOST_PARAMETERS = 64
_GROUP = re.compile(r"\(([^()]*+)\)")
_ONLY_START = re.compile(r"(?>(?:\s*+(?:#|PARAMETER[ \t])[^\n]*+)+)\s*+[A-Z]{0,6}\s*+")


@dataclass
class _Experiment:
    """One experiment, as far as it has been read."""

    report: Report = field(default_factory=lambda: Report(layout="Extra-P text"))
    parameters: list[str] = field(default_factory=list)
    points: list[dict[str, float]] = field(default_factory=list)
    region: str = ROOT
    metric: str = ""
    block: list[Line] = field(default_factory=list)
    """The DATA lines since the last REGION or METRIC."""
    blocks: Counter[tuple[str, str]] = field(default_factory=Counter)
    found: list[Measured] = field(default_factory=list)


def read(document: Document, hints: Hints) -> list[Report]:
    experiments: list[_Experiment] = []
    for line in document.lines_around(_ANCHOR):
        keyword, rest = _split(line)
        if keyword == "PARAMETER" and (not experiments or experiments[-1].points):
            experiments.append(_Experiment())
        if experiments:
            _take(experiments[-1], line, keyword, rest)
    for experiment in experiments:
        _close_block(experiment)
        if not experiment.found:
            raise DataError("its PARAMETER lines are followed by no DATA. If the file is cut short, write it again.")
    return [fill(experiment.report, experiment.found, hints) for experiment in experiments]


def _split(line: Line) -> tuple[str, str]:
    keyword, _, rest = " ".join(line.text.split()).partition(" ")
    return keyword, rest


def _take(experiment: _Experiment, line: Line, keyword: str, rest: str) -> None:
    if keyword == "PARAMETER":
        experiment.parameters += rest.split()
        if (
            not rest
            or len(set(experiment.parameters)) < len(experiment.parameters)
            or len(experiment.parameters) > _MOST_PARAMETERS
        ):
            raise unexpected(line, "a few parameter names, each given once")
    elif keyword == "POINTS":
        experiment.points += _points(line, rest, experiment.parameters)
    elif keyword == "DATA":
        experiment.block.append(line)
    elif keyword == "REGION":
        _close_block(experiment)
        experiment.region = rest or ROOT
    elif keyword == "METRIC":
        _close_block(experiment)
        experiment.metric = rest
    elif plain_number(keyword) is not None and all(plain_number(word) is not None for word in rest.split()):
        raise unexpected(line, "DATA or POINTS before the numbers", "If a long line was wrapped, join it again.")


def _numbers(line: Line, text: str) -> list[float]:
    numbers = [plain_number(word) for word in text.split()]
    if None in numbers:
        raise unexpected(line, "finite numbers with decimal points, separated by blanks")
    return [number for number in numbers if number is not None]


def _points(line: Line, text: str, names: list[str]) -> list[dict[str, float]]:
    points = [_numbers(line, group) for group in _GROUP.findall(text) or text.split()]
    if ("(" in text and _GROUP.sub("", text).strip()) or any(len(point) != len(names) for point in points):
        raise unexpected(line, f"points of {counted(len(names), 'number')} each, in parentheses")
    return [dict(zip(names, point, strict=True)) for point in points]


def _close_block(experiment: _Experiment) -> None:
    block, experiment.block, name = experiment.block, [], experiment.region
    if not block:
        return
    # With a line missing, nothing says to which points the others belong.
    if len(block) != len(experiment.points):
        raise DataError(
            f"line {block[0].number}: {quoted(name[:100])} has {counted(len(block), 'DATA line')} for "
            f"{counted(len(experiment.points), 'point')}. Give each point one DATA line."
        )
    experiment.blocks[name, experiment.metric] += 1
    # One function under two callers has one name and two curves.
    if (count := experiment.blocks[name, experiment.metric]) > 1:
        name = f"{name} #{count}"
        experiment.report.notes.append(
            f"The region {quoted(experiment.region)} comes again, and is kept as {quoted(name)}."
        )
    for line, point in zip(block, experiment.points, strict=True):
        experiment.found.append(
            Measured(f"line {line.number}", name, experiment.metric, point, _numbers(line, _split(line)[1]))
        )


def recognises(document: Document) -> bool:
    text = document.text
    return "PARAMETER" in text and bool(_ANCHOR.search(text) and (_POINTS.search(text) or _ONLY_START.fullmatch(text)))


READER = Reader("extrap", recognises, read)
