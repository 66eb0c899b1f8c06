"""Numbers as people and spreadsheets write them: either decimal mark, thousands separators, a unit behind."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from perfmodels.common.text import quoted
from perfmodels.common.units import SizeSuffix, seconds_in, size_suffix
from perfmodels.errors import DataError
from perfmodels.importing.tables.cells import Cells, Codes

RATIO_SUFFIXES = frozenset({"%", "x", "×"})
PLUS_MINUS = re.compile(r"±|\+/-|\+-")
DATE_OR_CLOCK = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{2,4}(?:[T ].*)?|\d\d?:\d\d:\d\d.*")
CLOCK = re.compile(r"[0-9]{1,3}:[0-5][0-9]:[0-5][0-9](?:\.[0-9]{1,9})?")  # a duration, or a time of day

_GAPS = " '\u2019_\xa0\u202f\u2009"  # what groups thousands, besides the point and the comma
# A leading apostrophe is a spreadsheet's mark for text.
_CELL = re.compile(
    rf"'?(?P<sign>[-+−]?)(?P<body>[.,]?[0-9](?>(?:[0-9.,]|[{_GAPS}](?=[0-9])){{0,60}}))"
    r"(?P<exponent>[eE][-+]?[0-9]{1,3})?\s*+(?P<suffix>[^\W\d_]{1,12}|%|×)?"
)
_PLAIN = re.compile(r"[0-9]{1,30}+(?>(?:\.[0-9]{1,30}+)?)(?>(?:[eE][-+]?[0-9]{1,2}+)?)")  # as programs print numbers
_POWER = re.compile(r"([0-9]{1,2})(?:\^|\*\*)([0-9]{1,2})(?: = [0-9]{1,20})?")  # nvbench adds the value
# Days and a clock, as Slurm and pandas print them, and minutes and seconds as bash does.
_WITH_DAYS = re.compile(r"([0-9]{1,4})(?:-| days?,? )([0-9]{1,3}):([0-5][0-9]):([0-5][0-9])(?:\.([0-9]{1,9}))?")
_AS_BASH = re.compile(r"(?:([0-9]{1,4})h[ :]?)?([0-9]{1,6})m[ :]?([0-5]?[0-9])(?:[.,]([0-9]{1,9}))?s")
_WITH_RATIO = re.compile(r"(.{1,40}?) ?\([-+]?[0-9][0-9.,]{0,12} ?[x×%]\)")  # as 41 ms (1.95×)
# In threes, as 1 234 567, or in the Indian way, as 12,34,567.
_GROUPED = re.compile(
    rf"[1-9][0-9]{{0,2}}([.,{_GAPS}])(?:[0-9]{{3}}\1)*[0-9]{{3}}|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}}"
)
_AMBIGUOUS = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")  # 1,234 may have three decimals, or be over a thousand
_MISSING = re.compile(r"[-–\u2014?.]{0,3}|n/?a|n\.a\.|-?nan|null|none|[-+]?inf|#[\w/!? ]{1,12}", re.IGNORECASE)
# 1:30 may be hours or minutes, and 9:15:02 a time of day, so neither is taken.
_STOPWATCH = re.compile(r"(?:00?:(?=[0-9]{2}:)|(?=.*[.,]))([0-9]{1,3}):([0-5][0-9])(?:[.,]([0-9]{1,9}))?")
_THREE_DIGITS = re.compile(r"[0.]*+(?:[0-9]\.?){3}")
_OTHER_MARK = {".": ",", ",": "."}

_LARGEST_FACTOR = 1024**4  # suffixes stop at tera, so that a cell such as 720p is a text
SMALLEST, LARGEST = 1e-150, 1e150  # the square of a number between these is neither zero nor infinite
_LONGEST_ROUNDED = 30  # characters of a cell whose rounding is worked out


class Number(NamedTuple):
    """A cell that spells a number."""

    digits: str
    """As `float` takes them. Where the mark is in doubt, it is read as a decimal mark."""
    suffix: str = ""
    """A unit of time, the suffix of a size, or one of `RATIO_SUFFIXES`."""
    mark: str = ""
    """The decimal mark that the cell proves or, if `doubtful`, the mark that it holds."""
    doubtful: bool = False
    """Whether the mark may as well group thousands, as in 1,234."""


class MeanAndSpread(NamedTuple):
    """The halves of a cell such as `1.5 ± 0.1 ms`, each with its unit."""

    mean: str
    spread: str


def mean_and_spread(cell: str) -> MeanAndSpread | None:
    """The two times on either side of a ± sign, or None if the cell is anything else."""
    if not PLUS_MINUS.search(cell):
        return None
    halves = PLUS_MINUS.split(cell)
    if len(halves) != 2:
        return None
    mean, spread = (_CELL.fullmatch(half.strip()) for half in halves)
    if mean is None or spread is None:
        return None
    units = [half["suffix"] for half in (mean, spread) if half["suffix"]]
    if not all(map(seconds_in, units)):
        return None
    shared_unit = units[0] if units else ""
    return MeanAndSpread(*(half[0] if half["suffix"] else half[0] + shared_unit for half in (mean, spread)))


def scale_of(suffix: str) -> SizeSuffix | None:
    """What `k`, `MiB` or `bytes` after a size in a table says, or None if it is no such suffix."""
    scale = size_suffix(suffix)
    return scale if scale and scale.factor <= _LARGEST_FACTOR else None


@lru_cache(maxsize=4096)
def number(cell: str) -> Number | None:
    """The number in a cell such as `1.234,5`, `4Ki`, `2^20`, `0:01.5` or `1.5 ± 0.1 ms`, or else None."""
    if cell.endswith(")") and (annotated := _WITH_RATIO.fullmatch(cell)):
        return number(annotated[1])
    if power := _POWER.fullmatch(cell):
        return Number(str(int(power[1]) ** int(power[2])))
    if duration := _STOPWATCH.fullmatch(cell) or _AS_BASH.fullmatch(cell) or _WITH_DAYS.fullmatch(cell):
        *fields, decimals = duration.groups("")
        seconds = sum(
            int(field or 0) * unit for field, unit in zip(reversed(fields), (1, 60, 3600, 86400), strict=False)
        )
        return Number(f"{seconds}.{decimals}", "s")
    parts = _CELL.fullmatch(cell)
    if parts is None:
        halves = mean_and_spread(cell)
        parts = _CELL.fullmatch(halves.mean) if halves else None
    if parts is None:
        return None
    sign, body, exponent, suffix = parts.groups("")
    if suffix and suffix not in RATIO_SUFFIXES and not seconds_in(suffix) and not scale_of(suffix):
        return None
    return _from_parts("-" if sign in ("-", "−") else "", body, exponent, suffix)


def _from_parts(sign: str, body: str, exponent: str, suffix: str) -> Number | None:
    """Work out which of the marks among the digits of `body` is the decimal mark."""
    if not exponent and _AMBIGUOUS.fullmatch(body):
        return Number(sign + body.replace(",", "."), suffix, mark=body[-4], doubtful=True)
    if body.isdigit():
        return Number(sign + body + exponent, suffix)
    if not exponent and (grouped := _GROUPED.fullmatch(body)):
        separator = grouped[1] or ","
        return Number(sign + _only_digits(body), suffix, mark=_OTHER_MARK.get(separator, ""))
    last_mark = max(".,", key=body.rfind)
    whole, has_mark, decimals = body.rpartition(last_mark)
    if not has_mark or last_mark in whole or (decimals and not decimals.isdigit()):
        return None
    if whole and not whole.isdigit() and not _GROUPED.fullmatch(whole):
        return None
    return Number(f"{sign}{_only_digits(whole)}.{decimals}{exponent}", suffix, mark=last_mark)


def _only_digits(text: str) -> str:
    return re.sub(r"\D", "", text)


def is_number(cell: str) -> bool:
    return bool(_PLAIN.fullmatch(cell) or number(cell))


def is_missing(cell: str) -> bool:
    """Whether a cell is empty or says that it has no value, as `-`, `n/a` and `#DIV/0!` do."""
    return bool(_MISSING.fullmatch(cell))


def rounding_of(cell: str, value: float) -> float | None:
    """Half a step of the last digit, in the unit of `value`, if the cell has decimals and at most two digits."""
    if _THREE_DIGITS.match(cell) or len(cell) > _LONGEST_ROUNDED or not value:
        return None
    found = number(cell)
    if found is None or found.doubtful or "." not in found.digits:
        return None
    mantissa = found.digits.lower().partition("e")[0]
    significant = mantissa.replace(".", "").lstrip("-0")
    return 0.5 * value / int(significant) if 0 < len(significant) <= 2 else None


def proven_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks that some cell proves."""
    distinct = set(cells)
    plain = set(filter(_PLAIN.fullmatch, distinct))
    marks = {found.mark for found in map(number, distinct - plain) if found and found.mark and not found.doubtful}
    if any("." in cell and not _AMBIGUOUS.fullmatch(cell) for cell in plain):
        marks.add(".")
    return marks


class Numbers(NamedTuple):
    """A column as numbers."""

    values: dict[str, float | None]
    """By cell; None for one that is no number."""
    suffixes: dict[str, str]
    """By cell, for those that have one."""


class Notation:
    """How one file writes its numbers. `1,234` is settled by --decimal, by its column, or by the other columns.

    Args:
        stated: The decimal mark that the user gave, if any.
        delimiter: The file's. Spreadsheets save with semicolons where the comma is the decimal mark.
        columns: The cells of each column of measured numbers in the file.
    """

    def __init__(self, stated: str | None, delimiter: str, columns: Sequence[Sequence[str]]) -> None:
        self._stated = stated
        self._delimiter = delimiter
        self._columns = columns

    def read(self, column: Cells, lines: Codes, whole: bool = False) -> Numbers:
        """Read a column, whose cells are on these lines. `whole` says that it counts things.

        Raises:
            DataError: If nothing settles a cell's decimal mark, or a cell contradicts the stated one.
        """
        values: dict[str, float | None] = {}
        suffixes: dict[str, str] = {}
        decimal, is_plain = self._stated, _PLAIN.fullmatch
        for cell in column.texts:
            # Most cells need no more than float(). A point before the last three digits may group thousands.
            if is_plain(cell) and (decimal == "." or "." not in cell or (cell[-4:-3] != "." and self._stated is None)):
                values[cell] = float(cell)
                continue
            found = number(cell)
            if found is None:
                values[cell] = None
                continue
            digits = found.digits
            if found.doubtful:
                decimal = decimal or self._decimal_mark(column.texts, found.mark, whole and not found.suffix)
                if decimal is None:
                    raise _ambiguous(lines[column.first_row(cell)], cell, digits)
                if decimal != found.mark:
                    digits = digits.replace(".", "")
            elif self._stated and found.mark not in ("", self._stated):
                raise _contradicts(lines[column.first_row(cell)], cell, self._stated)
            value = float(digits)
            values[cell] = value if value == 0 or SMALLEST < abs(value) < LARGEST else None
            if found.suffix:
                suffixes[cell] = found.suffix
        return Numbers(values, suffixes)

    @cached_property
    def _marks_of_file(self) -> set[str]:
        return set().union(*map(proven_marks, self._columns))

    def _decimal_mark(self, cells: Sequence[str], mark: str, whole: bool) -> str | None:
        """The decimal mark of a column in which an ambiguous cell holds `mark`, or None if nothing shows it."""
        point_is_usual = mark == "." and self._delimiter != ";"
        proven = proven_marks(cells)
        if not proven:
            proven = self._marks_of_file
            if whole and any(map(str.isdigit, cells)):
                # Counts of 500 and 1,000 have no decimals, unless the other columns say that this is a decimal mark.
                may_be_decimal = mark in proven or (point_is_usual and not proven)
                return None if may_be_decimal else _OTHER_MARK[mark]
        if proven:
            return next(iter(proven)) if len(proven) == 1 else None
        return "." if point_is_usual and not any("," in cell for cell in cells) else None


def _ambiguous(line: int, cell: str, digits: str) -> DataError:
    return DataError(
        f"line {line}: {quoted(cell)} may be {digits.replace('.', '')} or {digits}, and the file does not show which. "
        "Give its decimal mark: --decimal . or --decimal ,"
    )


def _contradicts(line: int, cell: str, stated: str) -> DataError:
    return DataError(
        f"line {line}: {quoted(cell)} does not fit --decimal {stated} as the decimal mark. "
        "Drop the option, or correct that line."
    )
