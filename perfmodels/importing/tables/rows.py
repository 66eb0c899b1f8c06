"""The rows of a table whose columns are known, as timings."""

import math
import re
from array import array
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from perfmodels.common.text import quoted, unguarded
from perfmodels.common.units import seconds_in
from perfmodels.errors import DataError
from perfmodels.importing.reader import Hints, Report, Timing
from perfmodels.importing.tables.columns import Column, Measure, Roles
from perfmodels.importing.tables.grid import Table
from perfmodels.importing.tables.headers import unit_in_title
from perfmodels.importing.tables.numbers import Notation, is_missing, mean_and_spread, rounding_of, scale_of
from perfmodels.model.architectures import canonical

_ARCH = re.compile(r"cpu(?::\d{1,4})?(?:@\d{1,4})?|(?:cuda|opencl|hip)\d{1,3}")
_FAILED = re.compile(r"fail.*|err.*|time[ d_-]*out|false|no|oom|crash.*|wrong.*|invalid|skip.*|abort.*|killed", re.I)
_DIGIT = re.compile(r"\d")
_EXPONENTS = (5, 40)  # the fewest sizes that suggest exponents, and the largest of those


def _packed(values: list[float | None]) -> Sequence[float]:
    """With NaN for None. A group's rows lie all over a large file, where a list's objects would miss the cache."""
    return array("d", [math.nan if value is None else value for value in values])


class Rows:
    def __init__(self, table: Table, roles: Roles, hints: Hints, notation: Notation, report: Report) -> None:
        self._roles, self._hints, self._notation, self._report = roles, hints, notation, report
        self._lines, self._title_unit = table.lines, unit_in_title(table.title)
        self._size_unit = "n"

    def add(self, default_name: str, blocks: list[range]) -> list[Report]:
        """A report for each block of rows. The first has the notes, and what is left out."""
        reports = [self._report, *(replace(self._report, timings=[], skipped=[], notes=[]) for _ in blocks[1:])]
        block_of = [index for index, rows in enumerate(blocks) for _ in rows]
        roles = self._roles
        names = self._names(default_name)
        sizes = self._sizes(roles.size) if roles.size else [None] * len(names)
        settings = [self._setting(column) for column in roles.settings]
        groups: dict[tuple[Any, ...], array[int]] = defaultdict(lambda: array("q"))
        for row, key in enumerate(zip(names, sizes, *settings, strict=True)):
            if roles.size and key[1] is None:
                self._skip(row, f"{roles.size} holds no size")
            elif roles.status and _FAILED.fullmatch(roles.status.cells[row]):
                self._skip(row, f"{roles.status} is {quoted(roles.status.cells[row][:40])}")
            else:
                groups[block_of[row], *key].append(row)
        counts = self._counts(roles.count) if roles.count else None
        for measure in roles.measures:
            self._add(measure, groups, counts, reports)
        if roles.size and roles.size.says.words & {"log", "log2", "exponent"}:
            self._note(f"If {roles.size} holds exponents of two, give --size-log2.")
        known = {size for size in sizes if size is not None}
        fewest, largest = _EXPONENTS
        if len(known) >= fewest and max(known) <= largest and max(known) - min(known) == len(known) - 1:
            self._note(
                f"The sizes count from {min(known):g} to {max(known):g}. If they are exponents, give --size-log2."
            )
        return reports

    def _add(
        self,
        measure: Measure,
        groups: Mapping[tuple[Any, ...], Sequence[int]],
        counts: list[int | None] | None,
        reports: list[Report],
    ) -> None:
        first = measure.columns[0]
        shared = {column.says.unit for column in measure.columns} - {None}
        unit = shared.pop() if len(shared) == 1 else None
        series = [(column, _packed(self._seconds(column, unit))) for column in measure.columns]
        spreads = self._seconds(measure.stddev, unit, first) if measure.stddev else None
        halves = [mean_and_spread(cell)[1] for cell in first.cells] if len(series) == 1 and not spreads else []
        if any(halves):
            spreads = self._seconds(replace(first, cells=halves), unit)
            self._note(f"In {first}, what follows ± was taken as the standard deviation.")
        across = self._sizes(Column(0, "", [measure.name], first.says))[0] if self._roles.sizes_across else None
        # Where other rows are repetitions, a lone one is one sample too, and no mean of unknown many.
        lone = 1 if len(series) > 1 or len(groups) < sum(map(len, groups.values())) else None
        for key, rows in groups.items():
            timings, fields = reports[key[0]].timings, self._fields(measure, key[1:], across)
            found = []
            for row in rows:
                for column, values in series:
                    if math.isnan(value := values[row]):
                        self._skip(row, f"{column} holds {self._shown(column, row)}, not a time")
                    else:
                        found.append((row, column, value))
            if len(found) > 1 and not (spreads or counts):
                raw = [value for _, _, value in found]
                timings.append(Timing(mean=fmean(raw), calls=len(raw), raw=raw, **fields))
                continue
            for row, column, value in found:
                calls = counts[row] if counts else None if spreads or measure.total else lone
                if calls == 0 or (measure.total and not calls):
                    self._skip(row, "it counts no calls")
                    continue
                mean = value / calls if measure.total and calls else value
                stddev, rounding = spreads[row] if spreads else None, rounding_of(column.cells[row], mean)
                timings.append(Timing(mean=mean, calls=calls, stddev=stddev, rounding=rounding, **fields))

    def _fields(self, measure: Measure, key: tuple[Any, ...], across: float | None) -> dict[str, Any]:
        roles, (name, size, *values) = self._roles, key
        size = across if roles.sizes_across else size
        variant: dict[str, str] = {}
        numbers: dict[str, float] = {}
        arch = None
        if measure.name and not roles.sizes_across:
            if roles.name is None:
                name = unguarded(measure.name)
            elif len(roles.measures) > 1:
                variant["time"] = measure.name
        for column, value in zip(roles.settings, values, strict=True):
            if isinstance(value, float):
                numbers[column.key] = value
            elif column.role == "architecture":
                arch = value
            elif value:
                variant[column.key] = value
        place = {"axes": numbers} if size is None else {"size": size, "size_unit": self._size_unit, "params": numbers}
        return {"name": name, "variant": variant, "arch": arch, **place}

    def _names(self, default: str) -> list[str]:
        column = self._roles.name
        if column is None:
            return [default] * len(self._lines)
        clean = {cell: unguarded(cell) for cell in set(column.cells)}
        if "" in clean:
            self._note(f"Where {column} is empty, the name above it was taken, as for merged cells.")
        last = default
        return [last := clean[cell] or last for cell in column.cells]

    def _setting(self, column: Column) -> Sequence[float | str]:
        if column.numeric:
            values, suffixes = self._notation.read(column.cells, self._lines, column.whole)
            pairs = zip(column.cells, values, strict=True)
            return [cell if value is None or cell in suffixes else value for cell, value in pairs]
        clean = {cell: unguarded(cell) for cell in set(column.cells)}
        if column.role == "arch" and all(_ARCH.fullmatch(canonical(cell)) for cell in clean):
            column.role, clean = "architecture", {cell: canonical(cell) for cell in clean}
        return [clean[cell] for cell in column.cells]

    def _numbers(self, column: Column, what: str, whole: bool = False) -> tuple[list[float | None], dict[str, str]]:
        """A word is a missing value, but digits that make no number may be a slip that matters."""
        values, suffixes = self._notation.read(column.cells, self._lines, whole)
        for row, value in enumerate(values):
            if value is None:
                if _DIGIT.search(cell := column.cells[row]) and not is_missing(cell) and not cell[0].isalpha():
                    raise self._refusal(column, row, what)
            elif value < 0:
                values[row] = None
        return values, suffixes

    def _sizes(self, column: Column) -> list[float | None]:
        factor = column.says.factor
        whole = factor == 1 and not column.says.bracket[1:2]
        values, suffixes = self._numbers(column, "a size such as 4096 or 4Ki", whole)
        if factor != 1:
            self._note(f"The sizes in {column} were multiplied by {factor:,.0f}.")
            pairs = zip(column.cells, values, strict=True)
            values = [value if cell in suffixes else value and float(f"{value * factor:.15g}") for cell, value in pairs]
        in_bytes = bool(column.says.words & {"bytes", "nbytes"})
        scales = {}
        for suffix in dict.fromkeys([column.says.bracket, *suffixes.values()]):
            if (scale := scale_of(suffix)) is None:
                cell = next((cell for cell, its in suffixes.items() if its == suffix), column.cells[0])
                raise self._refusal(column, column.cells.index(cell), "a size such as 4096 or 4Ki")
            scales[suffix], in_bytes = scale[0], in_bytes or scale[1]
            if scale[0] % 1000 == 0:
                self._note(f"In sizes, {suffix} was taken as {scale[0]:,}; Ki, Mi and Gi are the powers of 1024.")
        self._size_unit = "bytes" if in_bytes else self._size_unit
        pairs = zip(column.cells, values, strict=True)
        return [value and value * scales[suffixes.get(cell, column.says.bracket)] for cell, value in pairs]

    def _counts(self, column: Column) -> list[int | None]:
        values, suffixes = self._numbers(column, "a count", whole=True)
        for row, value in enumerate(values):
            if value is not None and (not value.is_integer() or value > 2**53 or column.cells[row] in suffixes):
                raise self._refusal(column, row, "a count")
        return [None if value is None else int(value) for value in values]

    def _seconds(self, column: Column, unit: float | None, mean: Column | None = None) -> list[float | None]:
        values, suffixes = self._numbers(column, "a time such as 1.5 or 1.5 ms")
        unit, units = column.says.unit or unit, self._roles.unit
        if unit == 60:
            self._note(f"{column} was taken to be in minutes.")
        if mean and not unit:
            # A bare spread is in the unit of the time beside it.
            beside = self._notation.read(mean.cells, self._lines).suffixes
            suffixes = {c: beside[m] for c, m in zip(column.cells, mean.cells, strict=True) if m in beside} | suffixes
        if not (suffixes or units):
            factor = unit or (
                self._assumed_unit(column, next(r for r, v in enumerate(values) if v)) if any(values) else 1
            )
            return [value and value * factor for value in values]
        for row, (cell, value) in enumerate(zip(column.cells, values, strict=True)):
            if not value:
                continue
            stated = suffixes.get(cell) or (units.cells[row] if units and not unit else "")
            if stated and not seconds_in(stated) and cell in suffixes:
                raise self._refusal(column, row, "a time such as 1.5 or 1.5 ms")
            scale = seconds_in(stated) if stated else unit or self._assumed_unit(column, row)
            values[row] = value * scale if scale else None
        return values

    def _assumed_unit(self, column: Column, row: int) -> float:
        if self._hints.unit:
            return self._hints.unit
        if (word := self._title_unit) and (unit := seconds_in(word)):
            self._note(f"The unit, {word}, was taken from the title.")
            return unit
        raise DataError(
            f"line {self._lines[row]}: {quoted(column.cells[row])} in {column} has no unit, nor has the header. "
            "Give --unit s, ms, us or ns."
        )

    def _refusal(self, column: Column, row: int, expected: str) -> DataError:
        return DataError(
            f"line {self._lines[row]}: expected {expected} in {column}, found {quoted(column.cells[row][:60])}. "
            "Correct that cell, or choose the columns with --size-column and --time-column."
        )

    def _shown(self, column: Column, row: int) -> str:
        cell, units = column.cells[row][:40], self._roles.unit
        return quoted(f"{cell} {units.cells[row][:20] if units else ''}".strip()) if cell else "nothing"

    def _skip(self, row: int, reason: str) -> None:
        self._report.skipped.append((f"line {self._lines[row]}", reason))

    def _note(self, note: str) -> None:
        if note not in self._report.notes:
            self._report.notes.append(note)
