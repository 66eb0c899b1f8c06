"""The rows of a table whose columns are known, as timings."""

import math
from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from perfmodels.common.text import quoted, unguarded
from perfmodels.importing.reader import Hints, Report, Timing
from perfmodels.importing.tables.amounts import Amount, values_of
from perfmodels.importing.tables.columns import Column
from perfmodels.importing.tables.measures import Measure
from perfmodels.importing.tables.numbers import Notation, mean_and_spread, rounding_of
from perfmodels.importing.tables.roles import Roles
from perfmodels.importing.tables.status import spoiling_cells
from perfmodels.importing.tables.table import Table
from perfmodels.importing.tables.values import Values
from perfmodels.importing.tables.vocabulary import Role
from perfmodels.model.arch import Arch

_ACCELERATORS = ("cuda", "opencl", "hip")  # any other text in a `device` column is a variant, such as a100

# Consecutive sizes may be exponents of two, if there are at least so many and none is larger.
_FEWEST_EXPONENTS = 5
_LARGEST_EXPONENT = 40

_Point = tuple[Any, ...]
"""A row's block, name, size and settings. Rows that share them are repetitions."""

_Cell = tuple[int, Column, float]
"""A time's row, its column and its seconds. A plain tuple is the quickest to make."""


class Rows:
    """Makes the timings of one table. `report` gets its notes, and what is left out."""

    def __init__(self, table: Table, roles: Roles, hints: Hints, notation: Notation, report: Report) -> None:
        self._roles = roles
        self._report = report
        self._notation = notation
        self._lines = table.lines
        self._values = Values(table, roles.unit, hints, notation, self._note)
        self._arch_columns: list[Column] = []

    def reports(self, default_name: str, blocks: list[range]) -> list[Report]:
        """A report for each block of rows, of which the first is the one that was given."""
        roles, count = self._roles, len(self._lines)
        reports = [self._report, *(replace(self._report, timings=[], skipped=[], notes=[]) for _ in blocks[1:])]
        names = self._values.names(roles.name, default_name) if roles.name else [default_name] * count
        sizes = self._values.sizes(roles.size) if roles.size else [None] * count
        settings = [self._setting(column) for column in roles.settings]
        block_of_row = [index for index, rows in enumerate(blocks) for _ in rows]
        spoiling = {column: spoiling_cells(column) for column in roles.statuses}
        rows_at: dict[_Point, array[int]] = defaultdict(lambda: array("q"))
        for row, point in enumerate(zip(block_of_row, names, sizes, *settings, strict=True)):
            if roles.size and sizes[row] is None:
                self._skip(row, f"{roles.size} holds no size")
            elif spoiling and (status := next((one for one in spoiling if one.cells[row] in spoiling[one]), None)):
                self._skip(row, f"{status} is {quoted(status.cells[row][:40])}")
            else:
                rows_at[point].append(row)
        counts = self._values.counts(roles.count) if roles.count else None
        for measure in roles.measures:
            for block, timing in self._timings(measure, rows_at, counts):
                reports[block].timings.append(timing)
        for amount in roles.amounts:
            for block, timing in self._amounts(amount, rows_at):
                reports[block].timings.append(timing)
        self._note_exponents({size for size in sizes if size is not None})
        return reports

    def _setting(self, column: Column) -> Sequence[float | str]:
        values = self._values.settings(column)
        if column.role is not Role.ARCH or column.numeric:
            return values
        archs = {cell: Arch.parse(cell) for cell in set(column.cells)}
        if not all(arch.is_cpu or (arch.is_accelerator and arch.kind in _ACCELERATORS) for arch in archs.values()):
            return values
        self._arch_columns.append(column)
        return [archs[cell].name for cell in column.cells]

    def _timings(
        self, measure: Measure, rows_at: Mapping[_Point, Sequence[int]], counts: list[int | None] | None
    ) -> Iterator[tuple[int, Timing]]:
        """Each timing of one measure, after the number of its block."""
        stated_units = {column.says.unit for column in measure.columns} - {None}
        unit = stated_units.pop() if len(stated_units) == 1 else None
        seconds = [(column, _packed(self._values.seconds(column, unit))) for column in measure.columns]
        spreads = self._spreads(measure, unit)
        header_size = self._size_in_header(measure) if self._roles.sizes_across else None
        # Where other rows are repetitions, a lone one is one sample too, and no mean of unknown many.
        has_repetitions = len(seconds) > 1 or any(len(rows) > 1 for rows in rows_at.values())
        calls_if_uncounted = 1 if has_repetitions and not (spreads or measure.total) else None

        for (block, *point), rows in rows_at.items():
            fields = self._fields(measure, point, header_size)
            cells = self._cells(rows, seconds)
            if len(cells) > 1 and not (spreads or counts):
                raw = [value for _, _, value in cells]
                yield block, Timing(mean=fmean(raw), calls=len(raw), raw=raw, **fields)
                continue
            for row, column, value in cells:
                calls = counts[row] if counts else calls_if_uncounted
                if calls == 0 or (measure.total and not calls):
                    self._skip(row, "it counts no calls")
                    continue
                mean = value / calls if measure.total and calls else value
                stddev, rounding = spreads[row] if spreads else None, rounding_of(column.cells[row], mean)
                yield block, Timing(mean=mean, calls=calls, stddev=stddev, rounding=rounding, **fields)

    def _amounts(self, amount: Amount, rows_at: Mapping[_Point, Sequence[int]]) -> Iterator[tuple[int, Timing]]:
        values = values_of(amount, self._notation, self._lines)
        measures = self._roles.measures
        measure = measures[0] if measures else Measure("", [amount.column])
        for (block, *point), rows in rows_at.items():
            if raw := [value for row in rows if (value := values[row])]:
                fields = self._fields(measure, point, None)
                yield block, Timing(mean=fmean(raw), calls=len(raw), raw=raw, metric=amount.metric, **fields)

    def _cells(self, rows: Sequence[int], seconds: list[tuple[Column, Sequence[float]]]) -> list[_Cell]:
        cells = []
        for row in rows:
            for column, values in seconds:
                if math.isnan(values[row]):
                    self._skip(row, f"{column} holds {self._shown(column, row)}, not a time")
                else:
                    cells.append((row, column, values[row]))
        return cells

    def _spreads(self, measure: Measure, unit: float | None) -> list[float | None] | None:
        """Each row's standard deviation: from its own column, or from behind a ± sign."""
        first = measure.columns[0]
        if measure.stddev:
            return self._values.seconds(measure.stddev, unit, spread_of=first)
        if len(measure.columns) > 1:
            return None
        behind = [halves.spread if halves else "" for halves in map(mean_and_spread, first.cells)]
        if not any(behind):
            return None
        spreads = self._values.seconds(replace(first, cells=behind), unit)
        self._note(f"In {first}, what follows ± was taken as the standard deviation.")
        return spreads

    def _size_in_header(self, measure: Measure) -> float | None:
        return self._values.sizes(Column(0, "", [measure.name], measure.columns[0].says))[0]

    def _fields(self, measure: Measure, point: Sequence[Any], header_size: float | None) -> dict[str, Any]:
        """The fields of a `Timing` that say what was timed."""
        roles, (name, size, *settings) = self._roles, point
        variant: dict[str, str] = {}
        if roles.sizes_across:
            size = header_size
        elif measure.name and roles.name is None:
            name = unguarded(measure.name)
        elif measure.name and len(roles.measures) > 1:
            variant["time"] = measure.name
        numbers, arch = {}, None
        for column, value in zip(roles.settings, settings, strict=True):
            if isinstance(value, float):
                numbers[column.key] = value
            elif column in self._arch_columns:
                arch = value
            elif value:
                variant[column.key] = value
        if size is None:  # one of the numbers may yet become the size
            return {"name": name, "variant": variant, "arch": arch, "axes": numbers}
        size_name = roles.size.key if roles.size and roles.size.role is not Role.SIZE else None
        of_size = {"size": size, "size_unit": self._values.size_unit, "size_name": size_name}
        return {"name": name, "variant": variant, "arch": arch, "params": numbers, **of_size}

    def _note_exponents(self, sizes: set[float]) -> None:
        column = self._roles.size
        if column and column.says.words & {"log", "log2", "exponent"}:
            self._note(f"If {column} holds exponents of two, give --size-log2.")
        if len(sizes) < _FEWEST_EXPONENTS:
            return
        least, most = min(sizes), max(sizes)
        if most <= _LARGEST_EXPONENT and most - least == len(sizes) - 1:
            self._note(f"The sizes count from {least:g} to {most:g}. If they are exponents, give --size-log2.")

    def _shown(self, column: Column, row: int) -> str:
        """A cell for a message, with its row's unit."""
        if not column.cells[row]:
            return "nothing"
        unit = self._roles.unit.cells[row][:20] if self._roles.unit else ""
        return quoted(f"{column.cells[row][:40]} {unit}".strip())

    def _skip(self, row: int, reason: str) -> None:
        self._report.skipped.append((f"line {self._lines[row]}", reason))

    def _note(self, note: str) -> None:
        if note not in self._report.notes:
            self._report.notes.append(note)


def _packed(values: list[float | None]) -> Sequence[float]:
    """With NaN for None. A point's rows lie all over a large file, where a list's objects would miss the cache."""
    return array("d", [math.nan if value is None else value for value in values])
