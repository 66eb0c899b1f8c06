"""Numbers as tools print them, and what their digits leave open."""

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

from perfmodels.common.text import quoted
from perfmodels.errors import DataError
from perfmodels.importing.document import Line
from perfmodels.importing.tables.numbers import number

NUMBER = r"[-+]?+(?:\d{1,30}+(?>(?:[.,]\d{0,30}+)?)|\.\d{1,30}+)(?>(?:[eE][-+]?\d{1,3}+)?)"
IMPRECISE = 0.05  # rounding beyond this share of a time is worth a warning, and a look at the other columns

TOTAL = re.compile(
    r"(?:grand |sub)?(?:totals?|sum|summe|gesamt|average|avg|mean|median|min|max|std ?dev|overall):?", re.IGNORECASE
)
SUMS_UP = "it sums up other rows"

_LARGEST_EXPONENT = 100  # so that products and quotients stay finite
_PARTS = re.compile(r"[-+]?\d*(?:[.,](\d*))?(?:[eE]([-+]?\d+))?", re.ASCII)
_NUMBER = re.compile(NUMBER, re.ASCII)


class Printed(NamedTuple):
    """The true value lies within `slack` of `value`."""

    value: float
    slack: float

    def scaled(self, factor: float) -> "Printed":
        return Printed(self.value * factor, self.slack * factor)

    def times(self, other: "Printed") -> "Printed":
        return Printed(self.value * other.value, self.slack * other.value + other.slack * self.value)

    def over(self, other: "Printed") -> "Printed":
        return self.times(Printed(1 / other.value, other.slack / other.value / other.value))

    @property
    def doubt(self) -> float:
        """The slack as a share of the value."""
        return self.slack / self.value if self.value > 0 else math.inf

    def agrees(self, other: "Printed") -> bool:
        """Whether both may be printings of one number. A tool that computes in single precision is a little off."""
        return abs(self.value - other.value) <= 1.01 * (self.slack + other.slack) + 1e-5 * self.value


def printed(word: str) -> Printed | None:
    """A number with no thousands separators, so that a comma can only be a locale's decimal mark. Else None."""
    parts = _PARTS.fullmatch(word) if _NUMBER.fullmatch(word) else None
    if parts is None:
        return None
    value = float(word.replace(",", "."))
    if value != 0 and not 10.0**-_LARGEST_EXPONENT <= abs(value) < 10.0**_LARGEST_EXPONENT:
        return None
    decimals, exponent = parts.groups("")
    last_digit = min(int(exponent or 0) - len(decimals), _LARGEST_EXPONENT)
    return Printed(value, 0.5 * 10.0**last_digit)


def integer(word: str) -> Printed | None:
    """Where a tool prints whole numbers, so that the mark in `12,345` or `12.345` can only group thousands."""
    found = number(word)
    if found is None or found.suffix:
        return None
    return printed(found.digits.replace(".", "") if found.doubtful else found.digits)


def stray(line: Line) -> tuple[str, str]:
    """For `Report.skipped`: it may be a program's own output, or a row that such output has damaged."""
    return f"line {line.number} ({quoted(' '.join(line.text.split())[:60])})", "it is no whole row of the table"


def most_exact(printings: Iterable[Printed]) -> Printed:
    return min(printings, key=lambda one: one.doubt)


def best_of(direct: list[Printed], indirect: list[Printed]) -> Printed:
    """The most exact of a time's own columns; where that is imprecise, also of those that it can be worked out from."""
    best = min(direct, key=lambda one: (one.doubt, one.slack))
    if best.doubt <= IMPRECISE:
        return best
    return most_exact([best, *(one for one in indirect if one.agrees(best))])


def unexpected(line: Line, expected: str, advice: str = "Correct that line, or run the tool again.") -> DataError:
    found = " ".join(line.text.split())
    return DataError(f"line {line.number}: expected {expected}, found {quoted(found[:100])}. {advice}")
