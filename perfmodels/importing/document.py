"""A file to import, as bytes, as text and as numbered lines."""

import io
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import PurePath
from typing import Self

from perfmodels.common.decoding import decode
from perfmodels.importing import prefixes
from perfmodels.importing.prefixes import Line

__all__ = ["Document", "Line", "preamble"]

_COLOURS = re.compile(r"\x1b\[[0-9;?]{0,20}[A-Za-z]")
_PREAMBLE = 20  # lines


def preamble(lines: Sequence[Line], index: int, earliest: int = 0) -> str:
    """For `Report.preamble`: the text of a few lines before that index, and of none before `earliest`."""
    return "\n".join(line.text for line in lines[max(index - _PREAMBLE, earliest) : index])


class Document:
    """What a reader is given. Each form is worked out when it is first asked for."""

    def __init__(self, name: str, content: bytes, encoding: str | None = None) -> None:
        self.name = name
        """The path as it was given, or `-`."""
        self.content = content
        self._encoding = encoding
        self._line_numbers: list[int] | None = None

    @classmethod
    def of_text(cls, name: str, text: str) -> Self:
        """A part of a document, or a repaired copy."""
        document = cls(name, text.encode())
        document._decoded = text
        return document

    def in_part(self, pieces: Sequence[tuple[int, str]]) -> "Document":
        """Some stretches of whole lines, each after the number of its first. `lines` keeps their numbers."""
        part = Document.of_text(self.name, "".join(text for _, text in pieces))
        part._line_numbers = [first + place for first, text in pieces for place in range(text.count("\n"))]
        part._line_numbers.append(pieces[-1][0] + pieces[-1][1].count("\n"))
        return part

    @property
    def stem(self) -> str:
        """The name for timings that have none."""
        return "stdin" if self.name == "-" else PurePath(self.name).stem

    def excerpt(self, length: int) -> "Document":
        """The lines among so many characters at either end."""
        return Document.of_text(self.name, self.text[:length].rpartition("\n")[0] + "\n" + self.text[-length:])

    def keep_only_text(self) -> None:
        """Free the memory of the other forms. `content` is empty afterwards."""
        self.content, self._decoded = b"", self.text

    @cached_property
    def _decoded(self) -> str:
        return decode(self.content, self._encoding)

    @cached_property
    def text(self) -> str:
        """With plain line ends, and without a terminal's colours."""
        text = io.IncrementalNewlineDecoder(None, translate=True).decode(self._decoded, final=True)
        text = text.replace("\ufeff", "")  # files that were joined have a byte-order mark in the middle
        # No terminal wrote a CSV, so an escape there is part of a name.
        is_csv = self.name.lower().endswith((".csv", ".tsv")) or text.startswith("symbol,")
        return prefixes.without_line_numbers(text if is_csv else _COLOURS.sub("", text))

    @cached_property
    def lines(self) -> list[Line]:
        """Without the prefixes of CTest, mpirun, srun and timestamps, where several lines have them.

        Where the prefixes name several writers, each one's lines come in turn. `lines_around` removes other prefixes.
        """
        lines = prefixes.without_known_prefixes(self.text.replace("\xa0", " ").split("\n"))
        return [Line(self._line_numbers[number - 1], text) for number, text in lines] if self._line_numbers else lines

    def lines_around(self, anchor: re.Pattern[str]) -> list[Line]:
        """`lines`, also without any other prefix: whatever stands before `anchor`, which begins a line of the table."""
        return prefixes.without_prefix_before(anchor, self.lines)

    def has(self, *words: str) -> bool:
        """Whether the text has all these words. It is far quicker than any look at the lines."""
        return all(word in self.text for word in words)

    def mentions(self, words: Iterable[str]) -> bool:
        """As `has`, for words in lower case that the text may have in any case."""
        return all(word in self._lowered for word in words)

    @cached_property
    def _lowered(self) -> str:
        return self.text.lower()
