"""Cutting a file into lines, and its lines into cells, with regard to quotes."""

import csv
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from perfmodels.common.units import seconds_in
from perfmodels.errors import DataError
from perfmodels.importing.document import Document
from perfmodels.importing.tables.numbers import is_number, scale_of

BLANKS = " "  # the delimiter that stands for any run of blanks and tabs
COMMENTS = ("#", "//", "% ")
SAMPLE = 400  # lines that decide what kind of table a file holds
LONGEST_LINE = 5000  # characters of each of those that are looked at
LARGE_TABLE = 1 << 20  # characters; below it, loading pandas takes longer than reading line by line

_FIRST_PIECE = 1 << 17  # characters
_PIECE = 2 << 20
_MOST_LINES_IN_CELL = 50
_LONGEST_JOINED = 100  # characters, beyond which no further word is joined to a cell
_WIDE_GAP = re.compile(r"\s{2,}+|\t")
_ANY_DELIMITER = re.compile(r"[,;|\s]+")
# East Asian keyboards give full-width digits, letters and brackets.
_NARROW = {0xA0: 0x20, 0x3000: 0x20} | {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_WIDE_CHARACTER = re.compile("[\xa0\u3000\uff01-\uff5e]")
_BARS = str.maketrans("│┃║", "|||")

Record = tuple[int, str, list[str] | None]
"""A row's line number, first line and cells. A comment has no cells. A plain tuple is the quickest to make."""


class NumberedLines(NamedTuple):
    numbers: Sequence[int]
    texts: list[str]


class Piece(NamedTuple):
    """Some whole lines of a file."""

    text: str
    numbers: Sequence[int]

    @property
    def lines(self) -> NumberedLines:
        return NumberedLines(self.numbers, self.text.split("\n"))


def first_lines(document: Document) -> Piece:
    """The `SAMPLE` lines that tell what a file holds."""
    texts = _first_texts(document)
    head = Document.of_text("", "\n".join(texts))
    return _unprefixed(head) if _has_prefixes(texts) else Piece(head.text, range(1, len(texts) + 1))


def pieces(document: Document) -> Iterator[Piece]:
    """All the lines. A small file is one piece."""
    if _has_prefixes(_first_texts(document)):
        yield _unprefixed(document)
        return
    text, start, line = document.text, 0, 1
    # The first piece is read line by line, and shows what the columns hold.
    length = _FIRST_PIECE if len(text) > LARGE_TABLE else LARGE_TABLE
    while start < len(text):
        end = _end_of_record(text, start, start + length)
        piece = _normalised(text[start:end])
        next_line = line + piece.count("\n") + 1
        yield Piece(piece, range(line, next_line))
        start, line, length = end + 1, next_line, _PIECE


def _end_of_record(text: str, start: int, earliest: int) -> int:
    """The end of a line from `earliest` on that lies in no quoted cell."""
    end = min(earliest, len(text)) - 1
    for _ in range(_MOST_LINES_IN_CELL):
        end = text.find("\n", end)
        if end < 0:
            return len(text)
        if text.find('"', start, end) < 0 or text.count('"', start, end) % 2 == 0:
            return end
        end += 1
    return end - 1


def _first_texts(document: Document) -> list[str]:
    return _normalised(document.text[: SAMPLE * LONGEST_LINE]).split("\n", SAMPLE)[:SAMPLE]


def _normalised(text: str) -> str:
    if text.isascii():
        return text
    return _WIDE_CHARACTER.sub(lambda found: found[0].translate(_NARROW), unicodedata.normalize("NFC", text))


def _has_prefixes(texts: list[str]) -> bool:
    """What looks like a log's prefix may be a column, so it counts only if a line without numbers has it too."""
    lines = Document.of_text("", "\n".join(texts)).lines
    return any(_has_only_words(line.text) for line in lines if line.text != texts[line.number - 1])


def _unprefixed(document: Document) -> Piece:
    numbers, texts = zip(*document.lines, strict=True)
    return Piece("\n".join(texts), numbers)


def _has_only_words(text: str) -> bool:
    return bool(text.strip()) and not any(map(is_number, _ANY_DELIMITER.split(text)))


def is_filled(text: str) -> bool:
    """Whether a line has more than blanks and delimiters."""
    return bool(text.strip(" \t,;"))


def is_data(cells: list[str]) -> bool:
    """Whether at least two cells are filled, and one of them is a number."""
    return count_filled(cells) > 1 and any(map(is_number, cells))


def count_filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def cells_of(text: str, delimiter: str) -> list[str]:
    """The cells of one line, without their quotes and padding."""
    if delimiter == BLANKS:
        return _cells_between_blanks(text)
    if delimiter == "|":
        return _cells_between_bars(text)
    try:
        return [cell.strip() for cell in next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])]
    except csv.Error:
        return [text]


def aligned_cells(text: str) -> list[str]:
    """Split where the gaps are wide, so that a cell may hold single blanks."""
    return _WIDE_GAP.split(text.strip())


def _cells_between_bars(text: str) -> list[str]:
    """As in Markdown, where a cell may be bold or code, and a backslash escapes a bar."""
    inner = text.translate(_BARS).strip().removeprefix("|").removesuffix("|")
    cells = inner.replace("\\|", "\0").split("|")
    return [cell.strip().strip('*`"').replace("\0", "|") for cell in cells]


def _cells_between_blanks(text: str) -> list[str]:
    words = text.split()
    if '"' in text:
        try:
            words = next(csv.reader([" ".join(words)], delimiter=" "))
        except csv.Error:
            return words
    cells = words[:1]
    for word in words[1:]:
        # A word that starts with a digit is a cell of its own, unless it is a spread.
        may_continue = not word[:1].isdigit() or cells[-1].endswith("±")
        if may_continue and _continues(cells[-1], word):
            cells[-1] += " " + word
        else:
            cells.append(word)
    return cells


def _continues(cell: str, word: str) -> bool:
    """Whether a word is the rest of a cell, as in `time (ms)`, `time in ms`, `5 ms`, `4 KiB` and `1.5 ± 0.1`."""
    if len(cell) >= _LONGEST_JOINED:
        return False
    if word.startswith(("(", "[")) or word in ("in", "±") or cell.endswith("±"):
        return True
    if seconds_in(word):
        return cell.endswith(" in") or is_number(cell)
    is_unit = word == "%" or (word.endswith("B") and scale_of(word) is not None)
    return is_unit and is_number(cell)


def records(lines: NumberedLines, delimiter: str) -> Iterator[Record]:
    """The rows of a file. One may span several lines, where a quoted cell holds a line break."""
    numbers, texts = lines
    position = 0
    while position < len(texts):
        number, text = numbers[position], texts[position]
        length = 1
        if text.lstrip(' \t"').startswith(COMMENTS):
            cells = None
        elif delimiter in (BLANKS, "|"):
            cells = cells_of(text, delimiter)
        elif '"' not in text:
            cells = list(map(str.strip, text.split(delimiter)))
        else:
            cells, length = _quoted_record(lines, position, delimiter)
        yield number, text, cells
        position += length


def _quoted_record(lines: NumberedLines, start: int, delimiter: str) -> tuple[list[str], int]:
    """The cells of the row that begins at the index `start`, and how many lines it takes."""
    texts = lines.texts
    following = (texts[index] + "\n" for index in range(start, len(texts)))
    reader = csv.reader(following, delimiter=delimiter, skipinitialspace=True)
    try:
        cells = next(reader)
    except csv.Error:
        cells = None
    # A cell may hold a line break, but one that holds whole rows comes from a stray quote.
    if cells is None or (reader.line_num > 1 and any(_holds_rows(cell, delimiter) for cell in cells)):
        raise DataError(
            f'line {lines.numbers[start]}: a quote (") opens a cell and does not close it. Correct that line.'
        )
    return [cell.replace("\n", " ").strip() for cell in cells], reader.line_num


def _holds_rows(cell: str, delimiter: str) -> bool:
    later_lines = cell.split("\n")[1:]
    return any(is_data([part.strip() for part in line.split(delimiter)]) for line in later_lines)
