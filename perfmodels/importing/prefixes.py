"""Taking off what launchers, test runners, logs and `cat -n` put before every line."""

import itertools
import re
from typing import NamedTuple

# `stream` tells apart programs that wrote at once.
_PREFIXES = [
    re.compile(r"\[?(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d{1,9})?Z?\]?(?: |$)"),  # a time stamp
    re.compile(r"(?P<stream>[\w.-]{1,60}-\d{1,4}) {1,20}\|(?: |$)"),  # docker compose
    re.compile(r">(?: |$)"),  # a quoted mail
    re.compile(r" {0,5}(?P<stream>\d{1,6}):(?: |$)"),  # CTest, and srun --label
    re.compile(r"\[(?P<stream>[\w.@-]{1,80},\d{1,6})\](?: ?<std(?:out|err)>:) ?"),  # mpirun --tag-output
    re.compile(r"\[(?P<stream>\d{1,6})\](?: |$)"),  # mpiexec -prepend-rank
]
_FEWEST_PREFIXED = 2  # lines
_LONGEST_PREFIX = 200  # characters
_LINE_NUMBER = re.compile(r" {0,5}(\d{1,8})(?:[\t:]|$)")
_LINE = re.compile(r"(?!\n*+\Z)(.*)\n?")
_NUMBER = re.compile(r"(?<![\w.])\d")


class Line(NamedTuple):
    """A line of a file, after its number from 1."""

    number: int
    text: str


def begins_with_prefix(text: str) -> bool:
    return any(prefix.match(text) for prefix in _PREFIXES)


def without_line_numbers(text: str) -> str:
    """Without those of cat -n or grep -n. A column that counts the rows stays, as it has no number on its header."""
    first = _LINE_NUMBER.match(text)
    if not first:
        return text
    rests = []
    # Line by line, since a large table that merely begins with a number is told at once.
    for number, (line,) in enumerate(map(re.Match.groups, _LINE.finditer(text)), int(first[1])):
        found = _LINE_NUMBER.match(line)
        if not found or int(found[1]) != number:
            return text
        rests.append(line[found.end() :])
    has_header = not all(map(_NUMBER.search, rests))
    return "\n".join([*rests, ""]) if has_header and len(rests) > 2 else text


def without_known_prefixes(texts: list[str]) -> list[Line]:
    """Number the lines and strip them. Where the prefixes name several writers, each one's lines come together."""
    texts, streams = list(texts), [""] * len(texts)
    for prefix in _PREFIXES:
        first_few = list(itertools.islice(filter(prefix.match, texts), _FEWEST_PREFIXED))
        if len(first_few) < _FEWEST_PREFIXED:
            continue
        for index, found in enumerate(map(prefix.match, texts)):
            if found:
                texts[index] = texts[index][found.end() :]
                if "stream" in prefix.groupindex:
                    streams[index] += f" {found['stream']}"
    lines = list(map(Line, range(1, len(texts) + 1), texts))
    if any(streams):
        turns = {stream: turn for turn, stream in enumerate(dict.fromkeys(streams))}
        lines.sort(key=lambda line: turns[streams[line.number - 1]])
    return lines


def without_prefix_before(anchor: re.Pattern[str], lines: list[Line]) -> list[Line]:
    """Strip from every line whatever stands before the first `anchor`, which is known to begin a line of the tool's."""
    found = next(filter(None, (anchor.search(line.text) for line in lines)), None)
    example = found.string[: found.start()].rstrip() if found else ""
    if not 0 < len(example) <= _LONGEST_PREFIX:
        return lines
    prefix = re.compile("".join(map(_pattern_like, re.findall(r"\d+|\s+|.", example))))
    return [Line(number, text[match.end() :] if (match := prefix.match(text)) else text) for number, text in lines]


def _pattern_like(part: str) -> str:
    """A prefix's numbers and padding change from line to line, and the rest does not."""
    if part.isdigit():
        return r"\d++"
    return r"\s*+" if part.isspace() else re.escape(part)
