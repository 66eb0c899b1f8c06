"""Lines into cells: which delimiter a file uses, and its quoting."""

import csv
import itertools
import re
import unicodedata
from collections.abc import Iterator, Sequence

from perfmodels.common.units import seconds_in
from perfmodels.errors import DataError
from perfmodels.importing.document import Document
from perfmodels.importing.tables.headers import heading
from perfmodels.importing.tables.numbers import is_number, scale_of

BLANKS = " "
COMMENTS = ("#", "//", "% ")
SAMPLE = 400  # lines that decide the delimiter

_STATED = re.compile(r'\s{0,20}"?sep=([^\w\n"])"?[,;\t]*+\n', re.IGNORECASE)
_WIDE_GAP = re.compile(r"\s{2,}+|\t")
_LONG_LINE = 5000
# East Asian keyboards give full-width digits, letters and brackets.
_NARROW = {0xA0: 0x20, 0x3000: 0x20} | {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_BARS = str.maketrans("│┃║", "|||")


def numbered_lines(document: Document, most: int | None = None) -> tuple[Sequence[int], list[str]]:
    """The lines and their numbers. A prefix is taken off only if a header has it too, as it may be a column."""
    whole = document.text if most is None else document.text[: most * _LONG_LINE]
    whole = whole if whole.isascii() else unicodedata.normalize("NFC", whole).translate(_NARROW)
    texts = whole.split("\n", -1 if most is None else most)[:most]
    head = Document("", "\n".join(texts[:SAMPLE]).encode(errors="replace"))
    if any(
        text != texts[n - 1] and text.strip() and not any(map(is_number, re.split(r"[,;|\s]+", text)))
        for n, text in head.lines
    ):
        lines = document.lines if most is None else head.lines
        return [line.number for line in lines], [line.text for line in lines]
    return range(1, len(texts) + 1), texts


def cells_of(text: str, delimiter: str) -> list[str]:
    """One line alone."""
    if delimiter == BLANKS:
        return _words(text)
    if delimiter == "|":
        text = text.translate(_BARS).strip().removeprefix("|").removesuffix("|")
        return [cell.strip().strip('*`"').replace("\0", "|") for cell in text.replace("\\|", "\0").split("|")]
    try:
        return [cell.strip() for cell in next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])]
    except csv.Error:
        return [text]


def aligned_cells(text: str) -> list[str]:
    """Split where the gaps are wide, so that a cell may hold single blanks."""
    return _WIDE_GAP.split(text.strip())


def _words(text: str) -> list[str]:
    words = text.split()
    if '"' in text:
        try:
            words = next(csv.reader([" ".join(words)], delimiter=" "))
        except csv.Error:
            return words
    cells: list[str] = []
    for word in words:
        belongs = (
            cells
            and not word[:1].isdigit()
            and len(cells[-1]) < 100
            and (
                word.startswith(("(", "["))
                or word == "in"
                or (cells[-1].endswith(" in") and seconds_in(word))
                or ((seconds_in(word) or word == "%" or (word[-1:] == "B" and scale_of(word))) and is_number(cells[-1]))
            )
        )
        if belongs or (cells and len(cells[-1]) < 100 and (word == "±" or cells[-1].endswith("±"))):
            cells[-1] += " " + word
        else:
            cells.append(word)
    return cells


def delimiter_of(texts: list[str]) -> str:
    if stated := _STATED.match("\n".join(texts[:3]) + "\n"):
        return stated[1]
    filled = (text[:_LONG_LINE] for text in texts if text.strip(" \t,;") and not text.lstrip().startswith(COMMENTS))
    sample = list(itertools.islice(filled, SAMPLE))
    split = {delimiter: [cells_of(text, delimiter) for text in sample] for delimiter in ("\t", ";", "|", ",", BLANKS)}
    data = {delimiter: [row for row in rows if _is_data(row)] for delimiter, rows in split.items()}
    most = max(map(len, data.values()))
    # Blanks split prose too, so that they may win by numbers where there is much of it.
    likely = [d for d, rows in data.items() if rows and (2 * len(rows) >= most or _has_header(split[d], known=True))]
    for delimiter in likely:
        rows = data[delimiter]
        if delimiter == "\t":
            if any(row[0].endswith((",", ";", "|")) for row in rows[:1]):
                continue
            # Tabs that only align: as many as it takes.
            ragged = len({len(row) for row in rows}) > 1 and len({len(list(filter(None, row))) for row in rows}) == 1
            return BLANKS if ragged and not _has_header(split["\t"], widest=True) else delimiter
        if delimiter == "," and not _has_header(split[","]):
            # The commas may be in the numbers.
            spaced = data[BLANKS]
            tidy = all(is_number(cell) and cell[-1] != "," for row in spaced for cell in row if "," in cell)
            if (len(spaced) >= len(rows) and tidy) or _is_one_column(sample):
                return BLANKS
        return delimiter
    return BLANKS


def _is_data(cells: list[str]) -> bool:
    return len(cells) - cells.count("") > 1 and any(map(is_number, cells))


def _has_header(rows: list[list[str]], known: bool = False, widest: bool = False) -> bool:
    """Whether some row of words stands right above a row of numbers of its width."""
    return any(
        len(above) == len(row) > 1
        and _is_data(row)
        and not any(map(is_number, above))
        and (not known or any(heading(cell).role for cell in above))
        and (not widest or (all(above) and len(above) == max(map(len, rows))))
        for above, row in itertools.pairwise(rows)
    )


def _is_one_column(sample: list[str]) -> bool:
    first = heading(sample[0])
    return "," not in sample[0] and first.role == "time" and first.general and all(map(is_number, sample[1:]))


def records(numbers: Sequence[int], texts: list[str], delimiter: str) -> Iterator[tuple[int, str, list[str] | None]]:
    """Each record's line number, first line and cells. A comment has no cells."""
    position = 0
    while position < len(texts):
        number, text = numbers[position], texts[position]
        position += 1
        if text.lstrip(' \t"').startswith(COMMENTS):
            yield number, text, None
        elif delimiter in (BLANKS, "|"):
            yield number, text, cells_of(text, delimiter)
        elif '"' not in text:
            yield number, text, list(map(str.strip, text.split(delimiter)))
        else:
            following = (texts[index] + "\n" for index in range(position - 1, len(texts)))
            reader = csv.reader(following, delimiter=delimiter, skipinitialspace=True)
            try:
                cells = next(reader)
            except csv.Error:
                cells = None
            # A cell may hold a line break, but one that holds whole rows comes from a stray quote.
            if cells is None or (reader.line_num > 1 and any(_holds_rows(cell, delimiter) for cell in cells)):
                raise DataError(f'line {number}: a quote (") opens a cell and does not close it. Correct that line.')
            position += reader.line_num - 1
            yield number, text, [cell.replace("\n", " ").strip() for cell in cells]


def _holds_rows(cell: str, delimiter: str) -> bool:
    return any(_is_data([part.strip() for part in line.split(delimiter)]) for line in cell.split("\n")[1:])
