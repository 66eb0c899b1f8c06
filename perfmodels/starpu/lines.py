"""The lines of a StarPU file that carry data, and the numbers on them."""

import math
import re
import warnings
from typing import NamedTuple

import numpy as np

from perfmodels.common.text import quoted
from perfmodels.errors import DataError
from perfmodels.starpu.model import ROW, STATISTICS, Rows

_DATA = re.compile(r"^[^\S\n]*([^\s#][^\n]*)", re.MULTILINE)  # a line that is neither blank nor a comment
_LONE_WORD = re.compile(r"\n[ \t]*+[^\s#]++[ \t]*+(?:\n|\Z)")  # a line with only a count, which ends the entries
_REAL = re.compile(r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf(?:inity)?)", re.IGNORECASE | re.ASCII)
_WHOLE = re.compile(r"\d{1,19}", re.ASCII)
_FOOTPRINT = re.compile(r"[0-9a-fA-F]{1,8}")
# How StarPU prints a number. One that looks otherwise at the very end of a file has been cut.
_COMPLETE = re.compile(r"0|-?nan|-?\d\.\d+e[-+]\d\d", re.IGNORECASE)
_MANY = 20_000  # characters of entries from which NumPy's parser is the quicker
_TEXT_ROW = np.dtype([("footprint", "S9"), *ROW.descr[1:]])


class Damaged(DataError):
    """`position` is how far into the text the reading got."""

    position = 0


class Truncated(Damaged):
    """The file ends too soon."""


class ModelLine(NamedTuple):
    """Where a line stands in the text, and its words without any comment."""

    start: int
    end: int
    words: list[str]


class Lines:
    """Reads on from `position`. Each method names what it expects, for the error."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.position = 0
        self.columns = 8
        """Of the last entry read; old files have no flops, and so 7."""
        self.unterminated = False
        self._counted = 0, 1

    def peek(self, after: ModelLine | None = None) -> ModelLine | None:
        """The next line with data, or the one after that line. It is not used up."""
        match = _DATA.search(self.text, self.position if after is None else after.end)
        return ModelLine(match.start(), match.end(), match[1].partition("#")[0].split()) if match else None

    def number_of(self, position: int) -> int:
        """The line's number. Counting goes on from the last one asked for, so that many warnings stay cheap."""
        start, number = self._counted if self._counted[0] <= position else (0, 1)
        self._counted = position, number + self.text.count("\n", start, position)
        return self._counted[1]

    def comments_before(self, line: ModelLine) -> list[str]:
        return [text.strip() for text in self.text[self.position : line.start].split("\n") if text.strip()]

    def damaged(self, line: ModelLine | None, expected: str, short: bool = False) -> Damaged:
        """`short` says that the line lacks words. If it is the last, it was cut, even if a newline was added since."""
        error: Damaged
        if line is None or line.end == len(self.text) or (short and self.peek(line) is None):
            last = self.number_of(len(self.text.rstrip()))
            error = Truncated(f"line {last}: the file is truncated: it ends where {expected} should be")
        else:
            found = quoted(" ".join(line.words)[:70])
            error = Damaged(f"line {self.number_of(line.start)}: expected {expected}, found {found}")
        error.position = len(self.text) if line is None else line.start
        return error

    def take(self, kinds: str, expected: str) -> list[float]:
        """One line with a whole number for each `i` of `kinds`, and a real one for each `f`."""
        line = self.peek()
        if line is None or len(line.words) != len(kinds):
            raise self.damaged(line, expected, short=line is not None and len(line.words) < len(kinds))
        if not all((_WHOLE if k == "i" else _REAL).fullmatch(w) for k, w in zip(kinds, line.words, strict=True)):
            raise self.damaged(line, expected)
        if line.end == len(self.text):
            if not _COMPLETE.fullmatch(line.words[-1]):
                raise self.damaged(line, f"the end of {expected}")
            self.unterminated = True
        self.position = line.end
        return [int(word) if kind == "i" else float(word) for kind, word in zip(kinds, line.words, strict=True)]

    def count(self, expected: str) -> int:
        return int(self.take("i", expected)[0])

    def entries(self, announced: int) -> tuple[Rows, Damaged | None]:
        """The entries that follow, however many; and the fault of the next line, if it should be one too."""
        lone = _LONE_WORD.search(self.text, self.position)
        end = lone.start() if lone else self.text.rfind("\n")
        bulk = self._in_bulk(end) if end - self.position > _MANY else np.empty(0, ROW)
        rows: list[tuple[float, ...]] = []
        problem = None
        while (line := self.peek()) and not (len(line.words) == 1 and _WHOLE.fullmatch(line.words[0])):
            looks_like_one = _FOOTPRINT.fullmatch(line.words[0]) and any(map(_REAL.fullmatch, line.words[1:]))
            if len(bulk) + len(rows) >= announced and not looks_like_one:
                break
            try:
                rows.append(self._entry(line, first=not rows and not len(bulk)))
            except Damaged as error:
                problem = error
                break
            self.position = line.end
        return np.concatenate([bulk, np.array(rows, ROW)]), problem

    def _entry(self, line: ModelLine, first: bool) -> tuple[float, ...]:
        words = line.words
        # Among entries of eight columns, one of seven has lost a column and not its flops.
        lacks_flops = len(words) == 7 and (first or self.columns == 7)
        if lacks_flops:
            words = [*words[:2], "0", *words[2:]]
        if len(words) < 8:
            expected = "an entry: footprint, size, flops, mean, deviation, sum, sum of squares, count"
            raise self.damaged(line, expected, short=True)
        footprint, size, *reals, n = words[:8]
        if not (_FOOTPRINT.fullmatch(footprint) and _WHOLE.fullmatch(size) and _WHOLE.fullmatch(n)):
            raise self.damaged(
                line, "an entry with a hexadecimal footprint, and a whole size and count", short=lacks_flops
            )
        if not all(map(_REAL.fullmatch, reals)) or not all(float(real) >= 0 for real in reals[1:]):
            raise self.damaged(line, "an entry whose mean, deviation and sums are numbers from 0 up")
        flops, mean, dev, total, squares = map(float, reals)
        if line.end == len(self.text):
            # A count that lost its last digits would be believable, but for the sum.
            if not math.isclose(total, mean * int(n), rel_tol=1e-5) or (int(n) and not mean):
                raise self.damaged(line, "the end of an entry, whose count does not agree with its sum and mean,")
            self.unterminated = True
        self.columns = 7 if lacks_flops else 8
        return int(footprint, 16), int(size), flops, mean, dev, total, squares, int(n)

    def _in_bulk(self, end: int) -> Rows:
        """Ordinary entries up to `end`. At anything else it reads none, and `_entry` finds the line."""
        first = self.peek()
        if first is None or first.start > end:
            return np.empty(0, ROW)
        try:
            # Older NumPy only warns when it rounds 8.5 or -8 into an unsigned whole number.
            with warnings.catch_warnings(action="error", category=DeprecationWarning):
                table = np.loadtxt(self.text[self.position : end].split("\n"), _TEXT_ROW, usecols=range(8), ndmin=1)
            footprints = table["footprint"]
            digits = np.strings.zfill(footprints, 8).astype("S8").tobytes().decode("ascii")
            values = np.frombuffer(bytes.fromhex(digits), ">u4")
        except (ValueError, OverflowError):
            return np.empty(0, ROW)
        if np.strings.str_len(footprints).max() > 8 or not all((table[name] >= 0).all() for name in STATISTICS):
            return np.empty(0, ROW)
        rows = np.empty(len(table), ROW)
        for name in _TEXT_ROW.names or ():
            rows[name] = values if name == "footprint" else table[name]
        self.position, self.columns = end, 8
        return rows
