"""The settings of a benchmark, which tools write as text whether or not they are numbers."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from perfmodels.common.text import quoted
from perfmodels.common.units import format_size, scaled_size

LARGEST = 1e100  # sums and squares of anything smaller stay finite

Axes = dict[str, float | str]

_PLAIN = re.compile(r"[-+]?+(?:\d{1,99}+\.?+\d{0,99}+|\.\d{1,99}+)(?>(?:[eE][-+]?+\d{1,3}+)?)", re.ASCII)
# No small m, g or t: those are as often minutes, grams or threads.
_SUFFIXED = re.compile(r"(\d{1,15}+(?>(?:\.\d{1,15}+)?))([kKMGT]i?B?)", re.ASCII)


def plain_number(text: str) -> float | None:
    """A finite number as a program prints it, with a decimal point and no separators. Else None."""
    word = text.strip()
    return float(word) if _PLAIN.fullmatch(word) and abs(float(word)) < LARGEST else None


def _number(text: str) -> float | None:
    if found := _SUFFIXED.fullmatch(text):
        return scaled_size(found[1], found[2], bare_base=1024)
    return plain_number(text)


def with_numbers(rows: Sequence[Mapping[str, float | str]], notes: list[str]) -> list[Axes]:
    """The rows, with numbers for the texts that spell one. A note says how a suffix was read."""
    spelled: dict[str, dict[str, float]] = defaultdict(dict)
    for row in rows:
        for name, value in row.items():
            if isinstance(value, str) and (number := _number(value)) is not None:
                spelled[name][value] = number
    # Versions 3.1 and 3.10 are two settings, and must not become one.
    numbers = {name: found for name, found in spelled.items() if len(set(found.values())) == len(found)}
    for name, found in numbers.items():
        if text := next(filter(_SUFFIXED.fullmatch, found), None):
            note = f"The suffixes of {quoted(name)} are read as head and dd do: {text} is {format_size(found[text])}."
            if note not in notes:
                notes.append(note)
    return [{name: _spelled(value, numbers.get(name, {})) for name, value in row.items()} for row in rows]


def _spelled(value: float | str, numbers: Mapping[str, float]) -> float | str:
    return numbers.get(value, value) if isinstance(value, str) else value


def settings_in_name(name: str) -> tuple[str, Axes]:
    """A name such as `walk/fast/n=100` or `walk/100` without its settings, and those."""
    first, *parts = name.split("/")
    words, axes = [first], Axes()
    for part in parts:
        key, has_key, text = part.rpartition("=")
        number = plain_number(text)
        if not has_key and number is None:
            words.append(part)
            continue
        key = key or "n"
        axes[f"{key}{len(axes)}" if key in axes else key] = text if number is None else number
    return "/".join(words), axes
