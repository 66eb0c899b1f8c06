"""A file to import, as bytes, as text, as numbered lines and as JSON."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from perfmodels.errors import DataError

_MARKS = {codecs.BOM_UTF32_LE: "utf-32", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
_COLOURS = re.compile(r"\x1b\[[0-9;?]{0,20}[A-Za-z]")
# What launchers, test runners and logs put before every line. `stream` tells apart programs that wrote at once.
_PREFIXES = [
    re.compile(pattern)
    for pattern in (
        r"\[?(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d{1,9})?Z?\]?(?: |$)",
        r"(?P<stream>[\w.-]{1,60}-\d{1,4}) {1,20}\|(?: |$)",
        r">(?: |$)",
        r" {0,5}(?P<stream>\d{1,6}):(?: |$)",
        r"\[(?P<stream>[\w.@-]{1,80},\d{1,6})\](?: ?<std(?:out|err)>:) ?",
        r"\[(?P<stream>\d{1,6})\](?: |$)",
    )
]
_FEWEST_PREFIXED = 2
_NUMBERED = re.compile(r" {0,5}(\d{1,8})(?:[\t:]|$)")
_JSON_START = re.compile(r'^[ \t]*+(?:\{\s*+"|\[\s*+\{)', re.MULTILINE)
_JSON_NEXT = re.compile(_JSON_START.pattern[1:])  # files joined by cat need not end their lines


def _unnumbered(text: str) -> str:
    """Without the line numbers of cat -n or grep -n. A column that counts the rows has no number on the header."""
    if not (first := _NUMBERED.match(text)):
        return text
    rests = []
    for number, line in enumerate(text.rstrip("\n").split("\n"), int(first[1])):
        found = _NUMBERED.match(line)
        if not found or int(found[1]) != number:
            return text
        rests.append(line[found.end() :])
    has_header = any(not re.search(r"(?<![\w.])\d", rest) for rest in rests)
    return "\n".join([*rests, ""]) if has_header and len(rests) > 2 else text


class Line(NamedTuple):
    number: int
    text: str


class Document:
    def __init__(self, name: str, content: bytes) -> None:
        self.name = name
        """The path as it was given, or `-`."""
        self.content = content

    @cached_property
    def text(self) -> str:
        """With plain line ends and blanks, and without a terminal's colours."""
        content = self.content
        encoding = next((name for mark, name in _MARKS.items() if content.startswith(mark)), None)
        if encoding is None and len(content) > 3 and content[:200].count(0) > len(content[:200]) / 3:
            encoding = "utf-16-le" if content[0] else "utf-16-be"
        try:
            text = content.decode(encoding or "utf-8-sig", "replace" if encoding else "strict")
        except UnicodeDecodeError:
            # One stray byte of a program's output must not garble the rest of a UTF-8 file.
            text = content.decode("utf-8-sig", "replace")
            text = content.decode("cp1252", "replace") if text.replace("\ufffd", "").isascii() else text
        text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\ufeff", "")
        # No terminal wrote a CSV, so an escape there is part of a name.
        is_data = self.name.lower().endswith((".csv", ".tsv")) or text.startswith("symbol,")
        return _unnumbered(text if is_data else _COLOURS.sub("", text))

    @cached_property
    def lines(self) -> list[Line]:
        """Without the prefixes of CTest, mpirun, srun and logs. Where those name several writers, each in turn."""
        texts = self.text.replace("\xa0", " ").split("\n")
        streams = [""] * len(texts)
        for prefix in _PREFIXES:
            if len(list(islice(filter(prefix.match, texts), _FEWEST_PREFIXED))) == _FEWEST_PREFIXED:
                for index, found in enumerate(map(prefix.match, texts)):
                    if found:
                        texts[index] = texts[index][found.end() :]
                        streams[index] += f" {found['stream']}" if "stream" in prefix.groupindex else ""
        lines = list(map(Line, range(1, len(texts) + 1), texts))
        if any(streams):
            first = {stream: index for index, stream in reversed(list(enumerate(streams)))}
            lines.sort(key=lambda line: first[streams[line.number - 1]])
        return lines

    def lines_around(self, anchor: re.Pattern[str]) -> list[Line]:
        """`lines`, also without any other prefix: whatever stands before `anchor`, which begins a line of the table."""
        found = next(filter(None, (anchor.search(line.text) for line in self.lines)), None)
        before = found.string[: found.start()].rstrip() if found else ""
        if not 0 < len(before) <= 200:
            return self.lines
        parts = re.findall(r"\d+|\s+|.", before)
        prefix = re.compile(
            "".join(r"\d++" if p.isdigit() else r"\s*+" if p.isspace() else re.escape(p) for p in parts)
        )
        return [Line(n, text[match.end() :] if (match := prefix.match(text)) else text) for n, text in self.lines]

    def mentions(self, words: Iterable[str]) -> bool:
        """In any case. It is far quicker than any look at the lines."""
        return all(word in self._lowered for word in words)

    @cached_property
    def _lowered(self) -> str:
        return self.text.lower()

    def has(self, *words: str) -> bool:
        return all(word in self.text for word in words)

    def json_values(self) -> Iterator[Any]:
        """Each JSON object or list that begins a line, among whatever else the file holds. A broken one is an error."""
        whole = self.text.lstrip().startswith(("{", "[")) and not any(p.match(self.text) for p in _PREFIXES)
        text = self.text if whole else "\n".join(line.text for line in self.lines)
        position, decoder = 0, json.JSONDecoder()
        while start := (position and _JSON_NEXT.match(text, position)) or _JSON_START.search(text, position):
            begin = start.end() - len(start[0].lstrip())
            try:
                value, position = decoder.raw_decode(text, begin)
            except json.JSONDecodeError as error:
                raise DataError(
                    f"line {error.lineno}, column {error.colno}: the JSON is broken ({error.msg}). "
                    "If the tool was interrupted, run it again."
                ) from None
            except (RecursionError, ValueError):
                raise DataError("its JSON is nested too deep, or holds a number too long, to be a result.") from None
            yield value
