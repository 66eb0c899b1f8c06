"""A program's own prints, such as `n=100 time=0.5 s`. Lines with the same keys are the rows of a table."""

import re
from collections.abc import Iterator

from perfmodels.common.units import seconds_in
from perfmodels.importing.document import Document
from perfmodels.importing.parsing.cells import stray
from perfmodels.importing.reader import IN_ANY_TEXT, Hints, Reader, Report
from perfmodels.importing.tables.blocks import REPETITION
from perfmodels.importing.tables.headers import heading
from perfmodels.importing.tables.numbers import is_number, number
from perfmodels.importing.tables.reader import reports_of
from perfmodels.importing.tables.table import tables_of
from perfmodels.importing.tables.vocabulary import ROLES_OF_TIMES

# A colon is a sign only before a blank or a digit, and not within a clock's time or a::name.
_SIGN = re.compile(r"\s*+(?:(?<![=<>!])=(?!=)|(?<![\d:]):(?=[\s\d]))\s*+")
_SEPARATOR = re.compile(r"[,;](?:\s++|(?=[^\W\d]))|\s*+\|\s*+|\t++")
_LAST_WORD = re.compile(r"[^\W\d][\w./-]{0,60}(?: ?[(\[][^()\[\]]{1,20}[)\]])?$")
_KEY = re.compile(r"[^\W\d][\w ./()\[\]-]{0,80}")
_LOG_LEVEL = re.compile(r"\[?(?:DEBUG|INFO|WARNING|WARN)\]?(?::[\w.]*:)?")
_RATE = re.compile(r"\S+/s(?:ec)?|\w?flops?|%", re.IGNORECASE)
_LONGEST_LINE = 1000


def read(document: Document, hints: Hints) -> list[Report]:
    skipped = []

    def rows() -> Iterator[tuple[int, dict[str, str]]]:
        for line in document.lines:
            if row := _pairs(line.text):
                yield line.number, row
            elif re.search(r"(?i)time\w{0,9} ?[=:] ?\d", line.text):
                skipped.append(stray(line))

    reports = reports_of(tables_of(rows()), document, hints, " ", "key=value lines")
    for report in reports[:1]:
        report.skipped += skipped
    return reports


def _pairs(text: str) -> dict[str, str] | None:
    """The values by key, if there are at least two, and one of them is a time. Leading words are the name."""
    first, *parts = _SIGN.split(text.strip().removesuffix(".")) if len(text) < _LONGEST_LINE else [""]
    if parts and _LAST_WORD.fullmatch(parts[0]):  # as in "gemm: n=100"
        first = f"{first} {parts.pop(0)}"
    key = _LAST_WORD.search(first)
    if len(parts) < 2 or key is None or re.search(r"[({]", first[: key.start()]):
        return None
    name = REPETITION.sub("", _LOG_LEVEL.sub("", first[: key.start()])).strip(" \t:,-#[]")
    keys, values = [key[0]], []
    for part in parts[:-1]:
        value, next_key = _value_and_key(part)
        keys.append(next_key)
        values.append(value)
    values.append(parts[-1].rstrip(","))
    if not all(map(_KEY.fullmatch, keys)) or len(set(keys)) < len(keys):
        return None
    row = dict(map(_with_rate_in_key, keys, values))
    if not any(map(_is_time, row, row.values())):
        return None
    return {"name": name, **row} if name and "name" not in row else row


def _value_and_key(text: str) -> tuple[str, str]:
    """What stands between two signs is one pair's value and the next one's key."""
    if separator := _SEPARATOR.search(text):
        return text[: separator.start()].strip(), text[separator.end() :].strip()
    words = text.split()
    has_unit = len(words) > 2 and (is_number(" ".join(words[:2])) or _RATE.fullmatch(words[1]))
    length = 2 if has_unit else 1
    return " ".join(words[:length]), " ".join(words[length:])


def _with_rate_in_key(key: str, value: str) -> tuple[str, str]:
    digits, _, unit = value.partition(" ")
    return (f"{key} ({unit})", digits) if _RATE.fullmatch(unit) and is_number(digits) else (key, value)


def _is_time(key: str, value: str) -> bool:
    found = number(value)
    return found is not None and (heading(key).role in ROLES_OF_TIMES or bool(seconds_in(found.suffix)))


def recognises(document: Document) -> bool:
    return any(_pairs(line.text) for line in document.lines if "=" in line.text or ":" in line.text)


READER = Reader("pairs", recognises, read, precedence=IN_ANY_TEXT)
