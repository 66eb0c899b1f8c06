"""A --pattern that is made from a file's own lines, for a file that no reader knows."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from perfmodels.common.units import seconds_in
from perfmodels.importing.reader import Reading
from perfmodels.importing.tables.vocabulary import TIME_WORDS

_HEAD = 200_000  # characters that are looked at
_LONGEST_LINE = 300
_MOST_HEADINGS = 4
_WHOLE = r"\d{1,3}(?:[ ,]\d{3})+\b|\d+"
_PHRASE = r"[^\W\d]\w*(?:[ +-]+[^\W\d]\w*)*"
_TOKEN = re.compile(rf"\d{{1,3}}(?: \d{{3}})+$|\d+(?:[.,]\d+)*(?:[eE][-+]?\d+)?|{_PHRASE}|\s+|.")
_ANY_NUMBER = r"[\d.,eE+-]*\d"
_LINKING = {"of", "for", "with", "at", "on", "in", "is"}  # which name no setting
# How sure it is that a number is a time.
_LAST_FRACTION, _BEHIND_A_WORD, _WITH_UNIT = range(3)


class _Line(NamedTuple):
    number: int
    tokens: list[str]
    """Those before its time, if it has one."""
    unit: str = ""


def suggested_patterns(text: str) -> list[Reading]:
    """One for the commonest kind of line with a time. What differs among those, or their headings, gets a group."""
    timed: dict[tuple[int, tuple[str, ...]], list[_Line]] = {}
    others: dict[tuple[object, ...], list[_Line]] = {}
    for number, written in enumerate(text[:_HEAD].split("\n")):
        tokens = _TOKEN.findall(written[:_LONGEST_LINE].strip())
        if found := _time_in(tokens):
            place, sureness = found
            line = _Line(number, tokens[:place], _word_after(tokens, place))
            timed.setdefault((sureness, _shape(tokens[:place])), []).append(line)
        elif tokens:  # `Ranks: 2` and `Size: 2` are two kinds
            first_words = next((token for token in tokens if token[0].isidentifier()), "")
            others.setdefault((first_words, *_shape(tokens)), []).append(_Line(number, tokens))
    if not timed:
        return []
    (sureness, _), lines = max(timed.items(), key=lambda item: (item[0][0], len(item[1])))
    groups = _Groups()
    unit = f" ?(?:{'|'.join(sorted({line.unit for line in lines}))})" if sureness == _WITH_UNIT else ""
    patterns = [rf"{groups.pattern_of(lines)}(?P<time>{_ANY_NUMBER}{unit})\b"]
    if len({tuple(line.tokens) for line in lines}) < len(lines):
        headings = [kind for kind in others.values() if _are_headings(kind, lines)][:_MOST_HEADINGS]
        patterns[:0] = [groups.pattern_of(kind) + " *$" for kind in headings]
    options = ["--pattern", "|".join(rf"^\s*{pattern}" for pattern in patterns)]
    case = f"For the times in lines such as line {lines[0].number + 1}"
    return [Reading(case, options, unit=None if sureness == _WITH_UNIT else "s")]


def _time_in(tokens: list[str]) -> tuple[int, int] | None:
    """The place of the number that is likeliest to be a time, and how sure that is."""
    numbers = [place for place, token in enumerate(tokens) if token[0].isdigit()]
    for place in numbers:
        if seconds_in(_word_after(tokens, place)):
            return place, _WITH_UNIT
    fractions = [place for place in numbers if not re.fullmatch(_WHOLE, tokens[place])]
    words = [place for place, token in enumerate(tokens) if TIME_WORDS.intersection(re.split("[ _]", token.lower()))]
    if later := [place for place in (*fractions, *numbers) if words and place > words[0]]:
        return later[0], _BEHIND_A_WORD
    return (fractions[-1], _LAST_FRACTION) if fractions and fractions[-1] == len(tokens) - 1 else None


def _word_after(tokens: list[str], place: int) -> str:
    return re.split(r"\W", "".join(tokens[place + 1 : place + 3]).strip())[0]


def _shape(tokens: Sequence[str]) -> tuple[str, ...]:
    return tuple("0" if t[0].isdigit() else "a" if t[0].isidentifier() else t.strip() for t in tokens)


def _are_headings(lines: list[_Line], timed: list[_Line]) -> bool:
    """Whether they differ in whole numbers or words, and one stands before the first time."""
    varying = [set(column) for column in zip(*(line.tokens for line in lines), strict=True) if len(set(column)) > 1]
    is_chosen = all(re.fullmatch(_WHOLE, token) or not token[0].isdigit() for column in varying for token in column)
    return bool(varying) and is_chosen and lines[0].number < timed[0].number and len(lines) <= len(timed)


class _Groups:
    """Gives each group of one pattern its own name."""

    def __init__(self) -> None:
        self._used = {"time", "memory", "unit"}

    def pattern_of(self, lines: list[_Line]) -> str:
        parts, last_word = [], ""
        for column in zip(*(line.tokens for line in lines), strict=True):
            first = column[0]
            if first.isspace():
                parts.append(r"\s+")
            elif len(set(column)) == 1:
                parts.append(re.escape(first).replace("\\ ", " ").replace("\\-", "-"))
                last_word = re.findall(r"\w+", first)[-1] if first[0].isidentifier() else last_word
            elif not first[0].isdigit():
                parts.append(rf"(?P<{self._name('name')}>\w[\w +-]*?)")
            elif all(re.fullmatch(_WHOLE, token) for token in column):
                digits = r"\d+" if all(map(str.isdigit, column)) else _WHOLE
                is_a_word = last_word.isidentifier() and last_word.lower() not in _LINKING
                parts.append(rf"(?P<{self._name(last_word.lower() * is_a_word, 'size')}>{digits})")
            else:
                parts.append(_ANY_NUMBER)
        return "".join(parts)

    def _name(self, *wanted: str) -> str:
        name = next(one for one in (*wanted, f"setting{len(self._used) - 2}") if one and one not in self._used)
        self._used.add(name)
        return name
