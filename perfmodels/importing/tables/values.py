"""The cells of a table's columns as names, sizes, counts and seconds."""

import re
from collections.abc import Callable

import numpy as np

from perfmodels.common.text import quoted, unguarded
from perfmodels.common.units import LARGEST_SIZE, seconds_in
from perfmodels.errors import DataError
from perfmodels.importing.reader import Hints, Reading
from perfmodels.importing.tables.cells import Coded
from perfmodels.importing.tables.choices import as_rates, as_times, reference, undecided
from perfmodels.importing.tables.columns import Column
from perfmodels.importing.tables.headers import unit_in_title
from perfmodels.importing.tables.numbers import Notation, Numbers, is_missing, scale_of
from perfmodels.importing.tables.table import Table
from perfmodels.importing.tables.vocabulary import Role
from perfmodels.measurements.entries import Floats

_DIGIT = re.compile(r"\d")
_MINUTE = 60  # seconds
_A_SIZE = "a size such as 4096 or 4Ki"
_A_TIME = "a time such as 1.5 or 1.5 ms"


class Values:
    """Reads whole columns. A value is None or NaN where a cell has none.

    Args:
        columns: All those of the table.
        units: The one that gives each row's unit of time, if there is one.
        note: Hears what is assumed.
    """

    def __init__(
        self,
        table: Table,
        columns: list[Column],
        units: Column | None,
        hints: Hints,
        notation: Notation,
        note: Callable[[str], None],
    ) -> None:
        self.size_unit = "n"
        """It becomes "bytes" once sizes have been read that say so."""
        self._lines = table.lines
        self._title_unit = unit_in_title(table.title)
        self._columns = columns
        self._units = units
        self._hints = hints
        self._notation = notation
        self._note = note

    def names(self, column: Column, default: str) -> Coded[str]:
        names = column.cells.coded(unguarded)
        if "" not in names.values:
            return names
        self._note(f"Where {column} is empty, the name above it was taken, as for merged cells.")
        last_named = np.maximum.accumulate(np.where(names.where(bool), np.arange(len(names.codes)), 0))
        return Coded.of([name or default for name in names.values]).take(names.codes[last_named])

    def settings(self, column: Column) -> Coded[float | str]:
        """Plain numbers as numbers, and all else as text."""
        if not column.numeric:
            return column.cells.coded(unguarded)
        values, suffixes = self._notation.read(column.cells, self._lines, column.whole)
        plain = {cell: value for cell, value in values.items() if value is not None and cell not in suffixes}
        return column.cells.coded(lambda cell: plain.get(cell, cell), float)

    def sizes(self, column: Column) -> Coded[float | None]:
        says = column.says
        may_have_fractions = says.factor != 1 or len(says.bracket) > 1  # as 1.5 in millions, or in MiB
        values, suffixes = self._numbers(column, _A_SIZE, whole=not may_have_fractions)
        if says.factor != 1:
            self._note(f"The sizes in {column} were multiplied by {says.factor:,.0f}.")
        if says.counts_bytes:
            self.size_unit = "bytes"
        examples = {says.bracket: column.cells.texts[0]} | {suffix: cell for cell, suffix in reversed(suffixes.items())}
        factors = {suffix: self._factor_of(suffix, column, example) for suffix, example in examples.items()}

        def of_number(value: float) -> float:
            if says.factor != 1:
                value = float(f"{value * says.factor:.15g}")  # without the product's rounding error
            return value * factors[says.bracket]

        def of_text(cell: str) -> float | None:
            if not (value := values[cell]):
                return value
            return value * factors[suffixes[cell]] if cell in suffixes else of_number(value)

        return column.cells.coded(of_text, of_number)

    def _factor_of(self, suffix: str, column: Column, example: str) -> int:
        scale = scale_of(suffix)
        if scale is None:
            raise self._refusal(column, example, _A_SIZE)
        if scale.in_bytes:
            self.size_unit = "bytes"
        if scale.factor % 1000 == 0:
            self._note(f"In sizes, {suffix} was taken as {scale.factor:,}; Ki, Mi and Gi are the powers of 1024.")
        return scale.factor

    def counts(self, column: Column) -> Coded[int | None]:
        values, suffixes = self._numbers(column, "a count", whole=True)

        def count(cell: str) -> int | None:
            if (value := values[cell]) is None:
                return None
            if not value.is_integer() or value > LARGEST_SIZE or cell in suffixes:
                raise self._refusal(column, cell, "a count")
            return int(value)

        return column.cells.coded(count, int)

    def rates(self, column: Column) -> Floats:
        """In the unit that the user gave. A cell may have a prefix of its own, as in 256.0M."""
        values, suffixes = self._numbers(column, "a rate")
        for cell, suffix in suffixes.items():
            values[cell] = (values[cell] or 0) * self._factor_of(suffix, column, cell)
        return column.cells.floats(values)

    def seconds(self, column: Column, unit: float | None, spread_of: Column | None = None) -> Floats:
        """A cell's own unit comes first, then the header's or `unit`, the row's, --unit, and the title's."""
        values, suffixes = self._numbers(column, _A_TIME)
        unit = column.says.unit or unit
        if unit == _MINUTE:
            self._note(f"{column} was taken to be in minutes.")
        if spread_of and not unit:
            suffixes = self._suffixes_beside(column, spread_of) | suffixes
        for cell, suffix in suffixes.items():
            if not (factor := seconds_in(suffix)):
                raise self._refusal(column, cell, _A_TIME)
            values[cell] = (value := values[cell]) and value * factor
        if suffixes and self._hints.unit:
            self._note(f"--unit was not used for the cells of {column} that have a unit of their own.")
        seconds = column.cells.floats(values)
        is_bare = (seconds > 0) & ~column.cells.where(suffixes.__contains__)
        if self._units and column.says.unit:
            self._refuse_two_units(column, self._units)
        if self._units and not unit:
            # A row in another unit, such as GB/s, is no time.
            factors = {cell: seconds_in(cell) for cell in self._units.cells.texts}
            has_unit = is_bare & self._units.cells.where(bool)
            np.multiply(seconds, self._units.cells.floats(factors), out=seconds, where=has_unit)
            is_bare &= ~has_unit
        if is_bare.any():
            np.multiply(seconds, unit or self._assumed_unit(column, int(is_bare.argmax())), out=seconds, where=is_bare)
        return seconds

    def _refuse_two_units(self, times: Column, units: Column) -> None:
        for cell in units.cells.texts:
            if seconds_in(cell) not in (None, times.says.unit):
                finding = f"{times} has one unit, and {units} says {quoted(cell)}. If that is right, mend the header."
                choice = Reading("For the header's unit", ["--ignore-column", reference(units)])
                raise undecided(finding, self._columns, [choice])

    def _suffixes_beside(self, spread: Column, time: Column) -> dict[str, str]:
        """A bare spread is in the unit of the time beside it."""
        suffixes = self._notation.read(time.cells, self._lines).suffixes
        pairs = zip(spread.cells, time.cells, strict=True) if suffixes else ()
        return {own: suffixes[beside] for own, beside in pairs if beside in suffixes}

    def _assumed_unit(self, column: Column, row: int) -> float:
        if self._hints.unit:
            return self._hints.unit
        if self._title_unit and (unit := seconds_in(self._title_unit)):
            self._note(f"The unit, {self._title_unit}, was taken from the title.")
            return unit
        finding = f"line {self._lines[row]}: {quoted(column.cells[row])} in {column} has no unit that is understood."
        choices = [as_times()]
        if column.role is not Role.TIME or column.says.statistic:
            choices.append(as_rates(column, "bytes" in (self.size_unit, self._hints.size_unit)))
        raise undecided(finding, self._columns, choices)

    def _numbers(self, column: Column, expected: str, whole: bool = False) -> Numbers:
        """A word, `>60` or a negative number is a missing value. Other digits that make no number may be a slip."""
        numbers = self._notation.read(column.cells, self._lines, whole)
        for cell, value in numbers.values.items():
            if value is None:
                if _DIGIT.search(cell) and not is_missing(cell) and not (cell[0].isalpha() or cell[0] == ">"):
                    raise self._refusal(column, cell, expected)
            elif value < 0:
                numbers.values[cell] = None
        return numbers

    def _refusal(self, column: Column, cell: str, expected: str) -> DataError:
        return DataError(
            f"line {self._lines[column.cells.first_row(cell)]}: expected {expected} in {column}, found "
            f"{quoted(cell[:60])}. Correct that cell, or choose the columns with --size-column and --time-column."
        )
