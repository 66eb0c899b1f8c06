"""A column as its different values and a code for each row, so that nothing is worked out twice for a large table."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from perfmodels.measurements.entries import Floats

T = TypeVar("T", bound=Hashable)
Codes = NDArray[Any]

PARSED = -1  # the code of a cell that is held as a number, and not as text

_MOST_KEYS = 2**31  # so that the product of two such counts fits 64 bits


def _codes(values: Iterable[int], count: int) -> Codes:
    return np.fromiter(values, np.min_scalar_type(-count - 1))


@dataclass(frozen=True, eq=False)
class Coded(Generic[T]):
    """Row `i` has the value `values[codes[i]]`."""

    values: list[T]
    codes: Codes

    @classmethod
    def of(cls, rows: Sequence[T]) -> "Coded[T]":
        code_of = {value: code for code, value in enumerate(dict.fromkeys(rows))}
        return cls(list(code_of), _codes(map(code_of.__getitem__, rows), len(code_of)))

    @classmethod
    def constant(cls, value: T, count: int) -> "Coded[T]":
        return cls([value], np.zeros(count, np.int8))

    def __getitem__(self, row: int) -> T:
        return self.values[int(self.codes[row])]

    def take(self, rows: Codes) -> "Coded[T]":
        return Coded(self.values, self.codes[rows])

    def where(self, test: Callable[[T], object]) -> NDArray[np.bool_]:
        """For each row, whether its value passes the test."""
        return np.array([bool(test(value)) for value in self.values], bool)[self.codes]


def combined(columns: Sequence[Coded[Any]]) -> Codes:
    """A number for each row, which rows share if they agree in all these columns."""
    keys: Codes = np.zeros(len(columns[0].codes), np.int8)
    count = 1
    for column in columns:
        count *= len(column.values)
        keys = keys.astype(np.min_scalar_type(-count - 1)) * len(column.values) + column.codes
        if count > _MOST_KEYS:
            distinct, keys = np.unique(keys, return_inverse=True)
            count = len(distinct)
    return keys


@dataclass(frozen=True, eq=False)
class Cells:
    """The cells of one column."""

    texts: list[str]
    """The different ones, in the order in which they first come."""
    codes: Codes
    numbers: Floats | None = None
    """In a large table, measurements are parsed at once. These are the values of the rows whose code is `PARSED`."""

    @classmethod
    def of(cls, cells: Sequence[str]) -> "Cells":
        coded = Coded.of(cells)
        return cls(coded.values, coded.codes)

    @classmethod
    def joined(cls, parts: Sequence["Cells"]) -> "Cells":
        """The parts one below the other."""
        if len(parts) == 1:
            return parts[0]
        texts = list(dict.fromkeys(text for part in parts for text in part.texts))
        code_of = {text: code for code, text in enumerate(texts)}
        # PARSED is the last index, and so stays what it is.
        codes = [_codes([*map(code_of.__getitem__, part.texts), PARSED], len(texts))[part.codes] for part in parts]
        if all(part.numbers is None for part in parts):
            return cls(texts, np.concatenate(codes))
        numbers = [np.full(len(part), np.nan) if part.numbers is None else part.numbers for part in parts]
        return cls(texts, np.concatenate(codes), np.concatenate(numbers))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, row: int) -> str:
        if self.numbers is not None and self.codes[row] == PARSED:
            return _spelled(self.numbers[row])
        return self.texts[int(self.codes[row])]

    def __iter__(self) -> Iterator[str]:
        return map(self.__getitem__, range(len(self)))

    def head(self, rows: int | None) -> "Cells":
        if rows is None or rows >= len(self):
            return self
        first = Cells(self.texts, self.codes[:rows], None if self.numbers is None else self.numbers[:rows])
        return first.without(np.zeros(rows, bool))

    def first_row(self, text: str) -> int:
        return int(np.argmax(self.codes == self.texts.index(text)))

    def where(self, test: Callable[[str], object]) -> NDArray[np.bool_]:
        """For each row, whether it has a text that passes the test."""
        return np.array([*(bool(test(text)) for text in self.texts), False])[self.codes]

    def without(self, dropped: NDArray[np.bool_]) -> "Cells":
        codes = self.codes[~dropped]
        used = np.unique(codes[codes != PARSED])
        renumbered = np.full(len(self.texts) + 1, PARSED, codes.dtype)
        renumbered[used] = np.arange(len(used))
        numbers = None if self.numbers is None else self.numbers[~dropped]
        return Cells([self.texts[code] for code in used], renumbered[codes], numbers)

    def floats(self, of_text: Mapping[str, float | None], factor: float = 1) -> Floats:
        """Each row's value, or NaN. `factor` multiplies the parsed numbers."""
        known = (of_text[text] for text in self.texts)
        values: Floats = np.array([*(math.nan if value is None else value for value in known), math.nan])[self.codes]
        if self.numbers is not None:
            np.multiply(self.numbers, factor, out=values, where=self.codes == PARSED)
        return values

    def coded(self, of_text: Callable[[str], T], of_number: Callable[[float], T] | None = None) -> Coded[T]:
        """Each row's value. By default a parsed number is treated as its text."""
        values, codes = list(map(of_text, self.texts)), self.codes
        if self.numbers is not None:
            is_parsed = codes == PARSED
            distinct, positions = np.unique(self.numbers[is_parsed], return_inverse=True)
            codes = codes.astype(np.int32)
            codes[is_parsed] = positions + len(values)
            values += map(of_number, distinct.tolist()) if of_number else map(of_text, map(_spelled, distinct))
        return Coded.of(values).take(codes)

    @cached_property
    def distinct(self) -> Coded[str | float]:
        """For telling rows apart."""
        return self.coded(str, float)

    @property
    def varies(self) -> bool:
        return len(self.texts) > 1 or len(self.distinct.values) > 1


def _spelled(number: float) -> str:
    return f"{number:.15g}"
