"""The columns of a table, each with the role that its header and its cells suggest."""

import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from perfmodels.common.text import listed, quoted
from perfmodels.common.units import seconds_in
from perfmodels.importing.tables.cells import Cells
from perfmodels.importing.tables.headers import Heading, axis_in, heading
from perfmodels.importing.tables.numbers import (
    CLOCK,
    DATE_OR_CLOCK,
    RATIO_SUFFIXES,
    Number,
    is_missing,
    number,
    scale_of,
)
from perfmodels.importing.tables.table import Table
from perfmodels.importing.tables.vocabulary import DURATION, ROLES_OF_TIMES, Role
from perfmodels.measurements.entries import Floats

ROWS_CHECKED = 20_000
_SAMPLE = 500  # cells that tell what a column holds
_EPOCH, _DAYS = (1e9, 2.2e9), 1e6  # the years 2001 to 2039, and eleven days, in seconds
_RATE = re.compile(r"\d[\d.,]* ?(?:[^\W\d]+/[^\W\d]+|[kmgtp]?flops?)", re.IGNORECASE)
_SHAPE = re.compile(r"[(\[]?\d+(?: ?[x×*,] ?\d+)+[)\]]?|\d+:")
_ROLES_OF_WORDS = (Role.NAME, Role.ARCH, Role.UNIT, Role.STATUS, Role.REMARK, Role.DERIVED)


@dataclass(eq=False)
class Column:
    position: int
    """From 1, as users count."""
    header: str
    cells: Cells
    says: Heading
    """What the header alone says."""
    role: Role = Role.UNKNOWN
    numeric: bool = False
    whole: bool = False
    """Whether all its numbers may be whole."""

    def __str__(self) -> str:
        return quoted(self.header[:80]) if self.header else f"column {self.position}"

    @property
    def key(self) -> str:
        """The header as the name of a parameter."""
        return re.sub(r"\W+", "_", self.header.lower()).strip("_") or f"column{self.position}"

    @property
    def varies(self) -> bool:
        return self.cells.varies

    @cached_property
    def head(self) -> Cells:
        """The cells by which its role is checked."""
        return self.cells.head(ROWS_CHECKED)

    @cached_property
    def values(self) -> Floats:
        """The numbers of `head`, or NaN, closely enough to check its role by. `Values` settles marks and units."""
        return roughly(self.head)


def roughly(cells: Cells) -> Floats:
    return cells.floats({cell: _roughly(cell) for cell in cells.texts})


def _roughly(cell: str) -> float | None:
    if not (found := number(cell)):
        return None
    scale = scale_of(found.suffix)
    return float(found.digits) * (seconds_in(found.suffix) or (scale.factor if scale else 1))


def columns_of(table: Table, time_columns: Sequence[str] = ()) -> list[Column]:
    """Without the empty ones, which keep their numbers. `time_columns` are those that the user named."""
    columns = []
    named = {name.casefold() for name in time_columns}
    for position, cells in enumerate(table.cells, 1):
        if cells.texts == [""] and cells.numbers is None:
            continue
        header = table.header[position - 1] if table.header else None
        is_duration = DURATION.search(header or "") or named & {str(position), (header or "").casefold()}
        columns.append(_column(position, header, _clocks_as_durations(cells) if is_duration else cells))
    _check_repeats([column for column in columns if column.role is Role.REPEAT])
    if not states_times(columns) and any(column.role is Role.COUNT for column in columns):
        for column in columns:
            if column.numeric and column.key == "total":  # as in a profiler's `calls, total`
                column.role = Role.TIME
    if not states_times(columns):
        for column in columns:
            # Threads and runs are whole, so `block` with decimals is a kernel.
            is_counted = column.role in (Role.INDEX, Role.COUNT, Role.SETTING) and column.says.role is not Role.VARIANT
            if is_counted and not column.whole:
                column.role = Role.UNKNOWN
    return columns


def states_times(columns: Iterable[Column]) -> bool:
    return any(column.role in ROLES_OF_TIMES for column in columns)


def headers_of(columns: Iterable[Column]) -> str:
    """For a note."""
    return listed(map(str, columns))


def choices(columns: Iterable[Column]) -> str:
    """For an error: what the options that name a column take."""
    return listed(f"{column.position} ({(column.header or column.cells[0])[:40]})" for column in columns)


def _clocks_as_durations(cells: Cells) -> Cells:
    """02:10:00 could be a time of day. With Slurm's count of days before it, it cannot."""
    texts = [f"0-{text}" if CLOCK.fullmatch(text) else text for text in cells.texts]
    return Cells(texts, cells.codes, cells.numbers)


def _column(position: int, header: str | None, cells: Cells) -> Column:
    column = Column(position, header or "", cells, heading(header or ""))
    filled = np.flatnonzero(~cells.where(lambda cell: not cell))
    sample = [cells[row] for row in filled[:: len(filled) // _SAMPLE + 1].tolist()]
    sample = [cell for cell in sample if not is_missing(cell)]
    numbers = [found for found in map(number, sample) if found]
    # Words among numbers are failures, such as "timeout"; names have few numbers among them.
    column.numeric = 2 * len(numbers) >= len(sample) or bool(numbers and column.says.role in (Role.TIME, Role.SIZE))
    column.whole = all(found.doubtful or float(found.digits).is_integer() for found in numbers)
    if column.numeric and _are_timestamps(column, numbers):
        column.role = Role.REMARK
    elif column.numeric:
        column.role = _role_of_numbers(column, {found.suffix for found in numbers}, has_header=header is not None)
    else:
        column.role = _role_of_words(column.says.role, sample)
    return column


def _are_timestamps(column: Column, numbers: Sequence[Number]) -> bool:
    """Seconds since 1970 with decimals, all within days of each other. As durations they would be decades."""
    values = [float(found.digits) for found in numbers if not found.suffix]
    if column.whole or not values or column.says.unit not in (None, 1):
        return False
    return _EPOCH[0] < min(values) and max(values) < min(_EPOCH[1], min(values) + _DAYS)


def _role_of_words(stated: Role, sample: list[str]) -> Role:
    if all(map(DATE_OR_CLOCK.fullmatch, sample)):
        return Role.REMARK
    if stated is Role.UNKNOWN and all(map(_RATE.fullmatch, sample)):
        return Role.DERIVED
    if stated is not Role.NAME and all(map(_SHAPE.fullmatch, sample)):
        return Role.VARIANT  # a quantity is no name
    if stated is Role.TIME and any(cell[:1].isdigit() for cell in sample):
        return stated  # so that its cells are refused by name
    return stated if stated in _ROLES_OF_WORDS else Role.TEXT


def _role_of_numbers(column: Column, suffixes: set[str], has_header: bool) -> Role:
    stated = column.says.role
    may_be_time = stated in (Role.UNKNOWN, Role.NAME, Role.ARCH) or axis_in(column.header)
    if may_be_time and any(map(seconds_in, suffixes)):
        return Role.TIME
    if suffixes & RATIO_SUFFIXES:
        return Role.DERIVED
    if stated is Role.VARIANT:
        return Role.SETTING
    if stated in (Role.NAME, Role.ARCH, Role.UNIT):
        return Role.SETTING if column.whole else Role.UNKNOWN
    counts_rows = list(itertools.islice(column.cells, 3)) in (["0", "1", "2"], ["1", "2", "3"])
    if has_header and column.header in ("", "#") and counts_rows:
        return Role.INDEX
    return stated


def _check_repeats(columns: list[Column]) -> None:
    """Repetitions are numbered from 0 or 1 without gaps. `t1 t2 t4 t8` are thread counts, and each is a kernel."""
    numbers = {int(found[-1]) for column in columns if (found := re.findall(r"\d{1,9}", column.header))}
    if len(numbers) < 2 or (min(numbers) <= 1 and max(numbers) - min(numbers) < len(numbers)):
        return
    for column in columns:
        name = column.says.label if column.says.label[:1].isalpha() else column.header
        column.role = Role.TIME
        column.says = replace(column.says, role=Role.TIME, stem=name, label=name)
