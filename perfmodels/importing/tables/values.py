"""The cells of a table's columns as names, sizes, counts and seconds."""

import re
from collections.abc import Callable, Sequence

from perfmodels.common.text import quoted, unguarded
from perfmodels.common.units import LARGEST_SIZE, seconds_in
from perfmodels.errors import DataError
from perfmodels.importing.reader import Hints
from perfmodels.importing.tables.columns import Column
from perfmodels.importing.tables.headers import unit_in_title
from perfmodels.importing.tables.numbers import Notation, Numbers, is_missing, scale_of
from perfmodels.importing.tables.table import Table

_DIGIT = re.compile(r"\d")
_MINUTE = 60  # seconds
_A_SIZE = "a size such as 4096 or 4Ki"
_A_TIME = "a time such as 1.5 or 1.5 ms"


class Values:
    """Reads whole columns. A value is None where a cell has none.

    Args:
        units: The column that gives each row's unit of time, if there is one.
        note: Hears what is assumed.
    """

    def __init__(
        self, table: Table, units: Column | None, hints: Hints, notation: Notation, note: Callable[[str], None]
    ) -> None:
        self.size_unit = "n"
        """It becomes "bytes" once sizes have been read that say so."""
        self._lines = table.lines
        self._title_unit = unit_in_title(table.title)
        self._units = units
        self._hints = hints
        self._notation = notation
        self._note = note

    def names(self, column: Column, default: str) -> list[str]:
        clean = {cell: unguarded(cell) for cell in set(column.cells)}
        if "" in clean:
            self._note(f"Where {column} is empty, the name above it was taken, as for merged cells.")
        names, last = [], default
        for cell in column.cells:
            last = clean[cell] or last
            names.append(last)
        return names

    def settings(self, column: Column) -> Sequence[float | str]:
        """Plain numbers as numbers, and all else as text."""
        if not column.numeric:
            clean = {cell: unguarded(cell) for cell in set(column.cells)}
            return [clean[cell] for cell in column.cells]
        values, suffixes = self._notation.read(column.cells, self._lines, column.whole)
        pairs = zip(column.cells, values, strict=True)
        return [cell if value is None or cell in suffixes else value for cell, value in pairs]

    def sizes(self, column: Column) -> list[float | None]:
        says = column.says
        may_have_fractions = says.factor != 1 or len(says.bracket) > 1  # as 1.5 in millions, or in MiB
        values, suffixes = self._numbers(column, _A_SIZE, whole=not may_have_fractions)
        if says.factor != 1:
            self._note(f"The sizes in {column} were multiplied by {says.factor:,.0f}.")
            for row, (cell, value) in enumerate(zip(column.cells, values, strict=True)):
                if value and cell not in suffixes:
                    values[row] = float(f"{value * says.factor:.15g}")  # without the product's rounding error
        if says.words & {"bytes", "nbytes"}:
            self.size_unit = "bytes"
        factors = {}
        for suffix in dict.fromkeys([says.bracket, *suffixes.values()]):
            example = next((cell for cell, own in suffixes.items() if own == suffix), column.cells[0])
            factors[suffix] = self._factor_of(suffix, column, example)
        pairs = zip(column.cells, values, strict=True)
        return [value and value * factors[suffixes.get(cell, says.bracket)] for cell, value in pairs]

    def _factor_of(self, suffix: str, column: Column, example: str) -> int:
        scale = scale_of(suffix)
        if scale is None:
            raise self._refusal(column, column.cells.index(example), _A_SIZE)
        if scale.in_bytes:
            self.size_unit = "bytes"
        if scale.factor % 1000 == 0:
            self._note(f"In sizes, {suffix} was taken as {scale.factor:,}; Ki, Mi and Gi are the powers of 1024.")
        return scale.factor

    def counts(self, column: Column) -> list[int | None]:
        values, suffixes = self._numbers(column, "a count", whole=True)
        for row, value in enumerate(values):
            if value is not None and (not value.is_integer() or value > LARGEST_SIZE or column.cells[row] in suffixes):
                raise self._refusal(column, row, "a count")
        return [None if value is None else int(value) for value in values]

    def seconds(self, column: Column, unit: float | None, spread_of: Column | None = None) -> list[float | None]:
        """A cell's own unit comes first, then the header's or `unit`, the row's, --unit, and the title's."""
        values, suffixes = self._numbers(column, _A_TIME)
        unit = column.says.unit or unit
        if unit and self._hints.unit not in (None, unit):
            self._note(f"{column} states its own unit, so --unit was not used for it.")
        if unit == _MINUTE:
            self._note(f"{column} was taken to be in minutes.")
        if spread_of and not unit:
            suffixes = self._suffixes_beside(column, spread_of) | suffixes
        if suffixes or self._units:
            return [value and self._in_seconds(value, column, row, suffixes, unit) for row, value in enumerate(values)]
        first_row = next((row for row, value in enumerate(values) if value), None)
        if first_row is None:
            return values
        factor = unit or self._assumed_unit(column, first_row)
        return [value and value * factor for value in values]

    def _suffixes_beside(self, spread: Column, time: Column) -> dict[str, str]:
        """A bare spread is in the unit of the time beside it."""
        suffixes = self._notation.read(time.cells, self._lines).suffixes
        return {
            own: suffixes[beside] for own, beside in zip(spread.cells, time.cells, strict=True) if beside in suffixes
        }

    def _in_seconds(
        self, value: float, column: Column, row: int, suffixes: dict[str, str], unit: float | None
    ) -> float | None:
        if suffix := suffixes.get(column.cells[row]):
            factor = seconds_in(suffix)
            if factor is None:
                raise self._refusal(column, row, _A_TIME)
        elif not unit and self._units and self._units.cells[row]:
            factor = seconds_in(self._units.cells[row])  # a row in another unit, such as GB/s, is no time
        else:
            factor = unit or self._assumed_unit(column, row)
        return value * factor if factor else None

    def _assumed_unit(self, column: Column, row: int) -> float:
        if self._hints.unit:
            return self._hints.unit
        if self._title_unit and (unit := seconds_in(self._title_unit)):
            self._note(f"The unit, {self._title_unit}, was taken from the title.")
            return unit
        raise DataError(
            f"line {self._lines[row]}: {quoted(column.cells[row])} in {column} has no unit, nor has the header. "
            "Give --unit s, ms, us or ns, but only if these are times and not rates such as GB/s."
        )

    def _numbers(self, column: Column, expected: str, whole: bool = False) -> Numbers:
        """A word, `>60` or a negative number is a missing value. Other digits that make no number may be a slip."""
        numbers = self._notation.read(column.cells, self._lines, whole)
        for row, value in enumerate(numbers.values):
            if value is None:
                cell = column.cells[row]
                if _DIGIT.search(cell) and not is_missing(cell) and not (cell[0].isalpha() or cell[0] == ">"):
                    raise self._refusal(column, row, expected)
            elif value < 0:
                numbers.values[row] = None
        return numbers

    def _refusal(self, column: Column, row: int, expected: str) -> DataError:
        return DataError(
            f"line {self._lines[row]}: expected {expected} in {column}, found {quoted(column.cells[row][:60])}. "
            "Correct that cell, or choose the columns with --size-column and --time-column."
        )
