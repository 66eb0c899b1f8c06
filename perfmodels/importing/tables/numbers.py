"""Numbers as people and spreadsheets write them: either decimal mark, thousands separators, a unit behind."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from perfmodels.common.text import quoted
from perfmodels.common.units import seconds_in
from perfmodels.errors import DataError

_GAPS = " '\u2019_\xa0\u202f\u2009"
_CELL = re.compile(
    rf"'?([-+−]?)([.,]?[0-9](?:[0-9.,]|[{_GAPS}](?=[0-9])){{0,60}}+)([eE][-+]?[0-9]{{1,3}})?\s*+([^\W\d_]{{1,12}}|%|×)?"
)
_PLAIN = re.compile(r"[0-9]{1,30}+(?:\.[0-9]{1,30}+)?+(?:[eE][-+]?[0-9]{1,2}+)?+")
_POWER = re.compile(r"([0-9]{1,2})(?:\^|\*\*)([0-9]{1,2})")
_GROUPED = re.compile(
    rf"[1-9][0-9]{{0,2}}([.,{_GAPS}])(?:[0-9]{{3}}\1)*[0-9]{{3}}|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}}"
)
_EITHER = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")
_SCALE = re.compile(r"(?:([kmgt])(i?))?(b|bytes?)?", re.IGNORECASE | re.ASCII)
_MISSING = re.compile(r"[-–\u2014?.]{0,3}|n/?a|n\.a\.|-?nan|null|none|[-+]?inf|#[\w/!? ]{1,12}", re.IGNORECASE)
PLUS_MINUS = re.compile(r"±|\+/-|\+-")
# 1:30 may be hours or minutes, and 9:15:02 a time of day, so neither is taken.
_STOPWATCH = re.compile(r"(?:00?:(?=[0-9]{2}:)|(?=.*[.,]))([0-9]{1,3}):([0-5][0-9])(?:[.,]([0-9]{1,9}))?")
_THREE_DIGITS = re.compile(r"[0.]*+(?:[0-9]\.?){3}")
_OTHER = {".": ",", ",": "."}


class Number(NamedTuple):
    digits: str
    """As `float` takes them. Where the mark is in doubt, it is read as a decimal mark."""
    suffix: str = ""
    mark: str = ""
    """The decimal mark that the cell proves or, if `doubtful`, the mark that it holds."""
    doubtful: bool = False


def mean_and_spread(cell: str) -> tuple[str, str]:
    """The halves of `1.5 ± 0.1 ms`, each with its unit. Any other cell has no spread."""
    if not PLUS_MINUS.search(cell):
        return cell, ""
    halves = [half.strip() for half in PLUS_MINUS.split(cell)]
    found = [one for half in halves if (one := _CELL.fullmatch(half))] if len(halves) == 2 else []
    if len(found) != 2 or not all(seconds_in(one[4] or "s") for one in found):
        return cell, ""
    unit = found[0][4] or found[1][4] or ""
    mean, spread = (one[0] if one[4] else one[0] + unit for one in found)
    return mean, spread


def scale_of(suffix: str) -> tuple[int, bool] | None:
    """What `k`, `MiB` or `bytes` after a size multiplies it by, and whether it says bytes."""
    if not (found := _SCALE.fullmatch(suffix)):
        return None
    power = "kmgt".index(found[1].lower()) + 1 if found[1] else 0
    return (1024 if found[2] else 1000) ** power, bool(found[3])


@lru_cache(maxsize=4096)
def number(cell: str) -> Number | None:
    if power := _POWER.fullmatch(cell):
        return Number(str(int(power[1]) ** int(power[2])))
    if watch := _STOPWATCH.fullmatch(cell):
        return Number(f"{60 * int(watch[1]) + int(watch[2])}.{watch[3] or ''}", "s")
    if not (found := _CELL.fullmatch(cell) or _CELL.fullmatch(mean_and_spread(cell)[0])):
        return None
    sign, body, exponent, suffix = found.groups("")
    if suffix not in ("%", "x", "×") and not seconds_in(suffix) and not scale_of(suffix):
        return None
    sign = "-" if sign in ("-", "−") else ""
    if not exponent and _EITHER.fullmatch(body):
        return Number(sign + body.replace(",", "."), suffix, body[-4], True)
    if body.isdigit():
        return Number(sign + body + exponent, suffix)
    if not exponent and (grouped := _GROUPED.fullmatch(body)):
        return Number(sign + re.sub(r"\D", "", body), suffix, _OTHER.get(grouped[1] or ",", ""))
    mark = max(".,", key=body.rfind)
    whole, marked, fraction = body.rpartition(mark)
    if not marked or mark in whole or (fraction and not fraction.isdigit()):
        return None
    if whole and not whole.isdigit() and not _GROUPED.fullmatch(whole):
        return None
    return Number(sign + re.sub(r"\D", "", whole) + "." + fraction + exponent, suffix, mark)


def is_number(cell: str) -> bool:
    return bool(_PLAIN.fullmatch(cell) or number(cell))


def is_missing(cell: str) -> bool:
    return bool(_MISSING.fullmatch(cell))


def marks_in(cells: Iterable[str]) -> set[str]:
    """The decimal marks that some cell proves."""
    distinct = set(cells)
    plain = set(filter(_PLAIN.fullmatch, distinct))
    marks = {found.mark for found in map(number, distinct - plain) if found and found.mark and not found.doubtful}
    return marks | {"."} if any("." in cell and not _EITHER.fullmatch(cell) for cell in plain) else marks


class Numbers(NamedTuple):
    values: list[float | None]
    """None for a cell that is no number."""
    suffixes: dict[str, str]
    """By cell, for those that have one."""


class Notation:
    """How one file writes its numbers. `1,234` is settled by --decimal, by its column, or by the other columns."""

    def __init__(self, stated: str | None, delimiter: str, witnesses: Sequence[Sequence[str]]) -> None:
        self._stated, self._delimiter, self._witnesses = stated, delimiter, witnesses
        self._marks: set[str] | None = None

    def read(self, cells: Sequence[str], lines: Sequence[int], whole: bool = False) -> Numbers:
        """Read a column. `whole` says that it counts things."""
        values: dict[str, float | None] = {}
        suffixes: dict[str, str] = {}
        decimal, plain = self._stated, _PLAIN.fullmatch
        for cell in dict.fromkeys(cells):
            if plain(cell) and (decimal == "." or "." not in cell or (cell[-4:-3] != "." and self._stated is None)):
                values[cell] = float(cell)
                continue
            if (found := number(cell)) is None:
                values[cell] = None
                continue
            digits = found.digits
            if found.doubtful:
                if (decimal := decimal or self._decide(cells, found.mark, whole and not found.suffix)) is None:
                    raise DataError(
                        f"line {lines[cells.index(cell)]}: {quoted(cell)} may be {digits.replace('.', '')} or "
                        f"{digits}, and the file does not show which. Give its decimal mark: --decimal . or --decimal ,"
                    )
                digits = digits if decimal == found.mark else digits.replace(".", "")
            elif self._stated and found.mark not in ("", self._stated):
                raise DataError(
                    f"line {lines[cells.index(cell)]}: {quoted(cell)} does not fit --decimal {self._stated} "
                    "as the decimal mark. Drop the option, or correct that line."
                )
            value = float(digits)
            values[cell] = value if value == 0 or 1e-150 < abs(value) < 1e150 else None
            if found.suffix:
                suffixes[cell] = found.suffix
        return Numbers([values[cell] for cell in cells], suffixes)

    def _decide(self, cells: Sequence[str], mark: str, whole: bool) -> str | None:
        marks = marks_in(cells)
        if not marks:
            if self._marks is None:
                self._marks = set().union(*map(marks_in, self._witnesses))
            marks = self._marks
            if whole and any(map(str.isdigit, cells)):
                # Counts of 500 and 1,000 have no decimals, unless the other columns say that this is a decimal mark.
                return None if mark in marks or (mark == "." and not marks and self._delimiter != ";") else _OTHER[mark]
        if marks:
            return next(iter(marks)) if len(marks) == 1 else None
        commas = any("," in cell for cell in cells)
        return "." if mark == "." and self._delimiter != ";" and not commas else None


def rounding_of(cell: str, value: float) -> float | None:
    """Half a step of the last digit, where the cell has decimals and at most two significant digits."""
    if (
        _THREE_DIGITS.match(cell)
        or len(cell) > 30
        or not value
        or not (found := number(cell))
        or "." not in found.digits
        or found.doubtful
    ):
        return None
    digits = found.digits.lower().partition("e")[0].replace(".", "").lstrip("-0")
    return 0.5 * value / int(digits) if 0 < len(digits) <= 2 else None
