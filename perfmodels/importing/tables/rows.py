"""The rows of a table whose columns are known, as timings."""

import math
import statistics
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from perfmodels.common.text import quoted, unguarded
from perfmodels.errors import DataError
from perfmodels.importing.rates import Rate
from perfmodels.importing.reader import LONGEST_TIME, SHORTEST_TIME, Curve, Hints, Reading, Report, Timing
from perfmodels.importing.tables.amounts import Amount, values_of
from perfmodels.importing.tables.cells import Cells, Coded, Codes, combined
from perfmodels.importing.tables.choices import reference, undecided
from perfmodels.importing.tables.columns import Column, headers_of
from perfmodels.importing.tables.measures import Measure
from perfmodels.importing.tables.numbers import Notation, is_missing, is_number, mean_and_spread, rounding_of
from perfmodels.importing.tables.roles import Roles
from perfmodels.importing.tables.status import spoiling_cells
from perfmodels.importing.tables.table import Table
from perfmodels.importing.tables.values import Values
from perfmodels.importing.tables.vocabulary import Role
from perfmodels.measurements.arch import Arch
from perfmodels.measurements.entries import Floats
from perfmodels.store.pooling import FAR_APART

_NO_POINT = -1  # the key of the rows that are left out
_MANY_SIZES = 10_000
_MOST_FAILURES = 1000
_ACCELERATORS = ("cuda", "opencl", "hip")  # any other text in a `device` column is a variant, such as a100

# Consecutive sizes may be exponents of two, if there are at least so many and none is larger.
_FEWEST_EXPONENTS = 5
_LARGEST_EXPONENT = 40


class _Point(NamedTuple):
    """Rows that are repetitions, and what they share."""

    rows: Codes
    block: int
    name: str
    size: float | None
    settings: list[float | str]


class _Axes(NamedTuple):
    """What each row is a timing of."""

    blocks: Coded[int]
    names: Coded[str]
    sizes: Coded[float | None]
    settings: list[Coded[float | str]]
    unusable: NDArray[np.bool_]

    def groups(self, with_size: bool) -> list[Codes]:
        """The usable rows that agree in all of them, in the order in which they first come."""
        keys = combined([self.blocks, self.names, *[self.sizes] * with_size, *self.settings])
        keys[self.unusable] = _NO_POINT
        order = np.argsort(keys, kind="stable")
        groups = np.split(order, 1 + np.flatnonzero(np.diff(keys[order])))
        return sorted((rows for rows in groups if keys[rows[0]] != _NO_POINT), key=lambda rows: rows[0])

    def point_of(self, rows: Codes) -> _Point:
        row = int(rows[0])
        return _Point(rows, self.blocks[row], self.names[row], self.sizes[row], [one[row] for one in self.settings])


class Rows:
    """Makes the timings of one table. `report` gets its notes, and what is left out."""

    def __init__(
        self, table: Table, columns: list[Column], roles: Roles, hints: Hints, notation: Notation, report: Report
    ) -> None:
        self._columns = columns
        self._roles = roles
        self._hints = hints
        self._report = report
        self._notation = notation
        self._lines = table.lines
        self._values = Values(table, columns, roles.unit, hints, notation, self._note)
        self._arch_columns: list[Column] = []

    def reports(self, default_name: str, blocks: list[range]) -> list[Report]:
        """A report for each block of rows, of which the first is the one that was given."""
        roles = self._roles
        reports = [self._report, *(replace(self._report, timings=[], skipped=[], notes=[]) for _ in blocks[1:])]
        axes = self._axes(default_name, blocks)
        if curves := self._curves(axes):
            for block, timing in curves:
                reports[block].timings.append(timing)
            return reports
        points = self._points(axes)
        counts = self._values.counts(roles.count) if roles.count else None
        for measure in roles.measures:
            for block, timing in self._timings(measure, points, counts):
                reports[block].timings.append(timing)
        for amount in roles.amounts:
            for block, timing in self._amounts(amount, points):
                reports[block].timings.append(timing)
        if roles.measures and (roles.size or roles.settings):
            for block, timing in self._failures(axes):
                reports[block].timings.append(timing)
        self._note_exponents({point.size for point in points if point.size is not None})
        return reports

    def _axes(self, default_name: str, blocks: list[range]) -> _Axes:
        roles, count = self._roles, len(self._lines)
        names = self._values.names(roles.name, default_name) if roles.name else Coded.constant(default_name, count)
        sizes = self._values.sizes(roles.size) if roles.size else Coded[float | None].constant(None, count)
        settings = [self._setting(column) for column in roles.settings]
        numbered = Coded.of(range(len(blocks)))
        block_of_row = Coded(numbered.values, np.repeat(numbered.codes, list(map(len, blocks))))
        return _Axes(block_of_row, names, sizes, settings, self._unusable(sizes))

    def _points(self, axes: _Axes) -> list[_Point]:
        """In the order in which they first come."""
        return [axes.point_of(rows) for rows in self._without_restated(axes.groups(with_size=True))]

    def _failures(self, axes: _Axes) -> Iterator[tuple[int, Timing]]:
        """The points that have a failed status, or a word such as `timeout` for a time, so that they cannot win."""
        has_size = ~axes.sizes.where(lambda size: self._roles.size and size is None)
        for measure in self._roles.measures if not self._roles.sizes_across else ():
            has_word = measure.columns[0].cells.where(lambda cell: not (is_missing(cell) or is_number(cell)))
            for row in np.flatnonzero((axes.unusable | has_word) & has_size)[:_MOST_FAILURES]:
                point = axes.point_of(np.array([row]))
                yield point.block, Timing(mean=0, failed=True, **self._fields(measure, point, None))

    def _curves(self, axes: _Axes) -> list[tuple[int, Timing]]:
        """Where there are many sizes with one plain time each: a timing for each curve, after its block."""
        roles = self._roles
        is_plain = not (roles.count or roles.amounts or self._hints.rate) and roles.size
        if not is_plain or len(axes.sizes.values) < _MANY_SIZES:
            return []
        curves, timings = axes.groups(with_size=False), []
        if any(len(np.unique(axes.sizes.codes[rows])) < len(rows) for rows in curves):
            return []
        sizes = np.array(axes.sizes.values, dtype=float)[axes.sizes.codes]
        for measure in roles.measures:
            column = measure.columns[0]
            if len(measure.columns) > 1 or self._spreads(measure, column.says.unit) is not None:
                return []
            seconds = self._values.seconds(column, None)
            if not ((seconds > SHORTEST_TIME) & (seconds < LONGEST_TIME))[~axes.unusable].all():
                return []  # each of the others has to be reported
            roundings = seconds * column.cells.floats(
                {cell: rounding_of(cell, 1) for cell in column.cells.texts}, np.nan
            )
            for rows in curves:
                point, curve = axes.point_of(rows), Curve(sizes[rows], seconds[rows], roundings[rows])
                fields = self._fields(measure, point, None)
                timings.append((point.block, Timing(mean=float(curve.means[0]), curve=curve, **fields)))
        return timings

    def _without_restated(self, points: list[Codes]) -> list[Codes]:
        """A tuner ends with its best row once more, which is no second sample."""
        repeated, last = [rows for rows in points if len(rows) > 1], len(self._lines) - 1
        if len(points) < 2 or len(repeated) != 1 or repeated[0][1:].tolist() != [last]:
            return points
        if any(column.cells[repeated[0][0]] != column.cells[last] for column in self._columns):
            return points
        self._skip(last, "it only says an earlier row again")
        return [rows[:1] for rows in points]

    def _unusable(self, sizes: Coded[float | None]) -> NDArray[np.bool_]:
        """The rows without a size, and those of failed runs and warm-ups. They are reported."""
        unusable = sizes.where(lambda size: self._roles.size and size is None)
        for row in np.flatnonzero(unusable).tolist():
            self._skip(row, f"{self._roles.size} holds no size")
        for status in self._roles.statuses:
            spoiled = status.cells.where(spoiling_cells(status, self._hints.keep_failed).__contains__) & ~unusable
            for row in np.flatnonzero(spoiled).tolist():
                self._skip(row, f"{status} is {quoted(status.cells[row][:40])}")
            unusable |= spoiled
        return unusable

    def _setting(self, column: Column) -> Coded[float | str]:
        values = self._values.settings(column)
        if column.role is not Role.ARCH or column.numeric:
            return values
        archs = {cell: Arch.parse(cell) for cell in column.cells.texts}
        if not all(arch.is_cpu or (arch.is_accelerator and arch.kind in _ACCELERATORS) for arch in archs.values()):
            return values
        self._arch_columns.append(column)
        return column.cells.coded(lambda cell: archs[cell].name)

    def _timings(
        self, measure: Measure, points: Sequence[_Point], counts: Coded[int | None] | None
    ) -> Iterator[tuple[int, Timing]]:
        """Each timing of one measure, after the number of its block."""
        stated_units = {column.says.unit for column in measure.columns} - {None}
        unit = stated_units.pop() if len(stated_units) == 1 else None
        rate = self._hints.rate
        values = [self._values.rates(one) if rate else self._values.seconds(one, unit) for one in measure.columns]
        spreads = None if rate else self._spreads(measure, unit)
        header_size = self._size_in_header(measure) if self._roles.sizes_across else None
        # Where other rows are repetitions, a lone one is one sample too, and no mean of unknown many.
        has_repetitions = len(values) > 1 or any(len(point.rows) > 1 for point in points)
        calls_if_uncounted = 1 if has_repetitions and spreads is None and not measure.total else None

        scatter = []
        for point in points:
            fields = self._fields(measure, point, header_size)
            seconds = np.stack([column[point.rows] for column in values], axis=1)
            if rate:
                seconds = self._from_rates(seconds, rate, fields)
            is_time = self._are_times(seconds, point.rows, measure.columns)
            raw = seconds[is_time]
            if self._roles.doubtful and len(point.rows) > 1 and raw.any():
                scatter.append(raw.max() / raw[raw > 0].min())
            if len(raw) > 1 and spreads is None and counts is None:
                yield point.block, _of_samples(raw, fields)
                continue
            for (place, index), value in zip(np.argwhere(is_time).tolist(), raw.tolist(), strict=True):
                row = point.rows[place]
                calls = counts[row] if counts else calls_if_uncounted
                if calls == 0 or (measure.total and not calls):
                    self._skip(row, "it counts no calls")
                    continue
                mean = value / calls if measure.total and calls else value
                stddev = None if spreads is None or math.isnan(spreads[row]) else float(spreads[row])
                rounding = rounding_of(measure.columns[index].cells[row], mean)
                yield point.block, Timing(mean=mean, calls=calls, stddev=stddev, rounding=rounding, **fields)
        if scatter and statistics.median(scatter) > FAR_APART:
            raise self._unlike_rows()

    def _unlike_rows(self) -> DataError:
        doubtful = self._roles.doubtful
        finding = (
            f"Rows that differ only in {headers_of(doubtful)} have times that are over {FAR_APART:g}× apart, "
            "so they may be no repetitions."
        )
        choices = [
            Reading(case, [word for column in doubtful for word in (option, reference(column))])
            for case, option in (("If you chose those values", "--param-column"), ("If not", "--ignore-column"))
        ]
        return undecided(finding, self._columns, choices)

    def _from_rates(self, rates: Floats, rate: Rate, fields: dict[str, Any]) -> Floats:
        """The seconds. The work is added to `fields`, so that the rate can be shown again."""
        work = self._hints.work or rate.usual_work(self._hints.size_unit or self._values.size_unit)
        if work is None or (work.power and "size" not in fields):
            raise DataError(
                f"a rate in {rate.text} gives a time only with the {rate.counts} of one call. Give those with --work, "
                "as a number or as '12*n' for a size n, or give --size-unit bytes if the size counts them."
            )
        amount = work.at(fields.get("size", 1))
        if fact := {"bytes": "moved_bytes", "flops": "flops"}.get(rate.counts):
            fields["facts"] = {fact: amount}
        return amount / (np.where(rates > 0, rates, np.nan) * rate.per_second)

    def _amounts(self, amount: Amount, points: Sequence[_Point]) -> Iterator[tuple[int, Timing]]:
        values = values_of(amount, self._notation, self._lines)
        measures = self._roles.measures
        measure = measures[0] if measures else Measure("", [amount.column])
        for point in points:
            own = values[point.rows]
            if len(raw := own[own > 0]):
                yield point.block, _of_samples(raw, {**self._fields(measure, point, None), "metric": amount.metric})

    def _are_times(self, seconds: Floats, rows: Codes, columns: list[Column]) -> NDArray[np.bool_]:
        """For each of these rows and columns. The other cells are reported."""
        missing = np.isnan(seconds)
        for place, index in np.argwhere(missing).tolist() if missing.any() else ():
            self._skip(rows[place], f"{columns[index]} holds {self._shown(columns[index], rows[place])}, not a time")
        return ~missing

    def _spreads(self, measure: Measure, unit: float | None) -> Floats | None:
        """Each row's standard deviation: from its own column, or from behind a ± sign."""
        first = measure.columns[0]
        if measure.stddev:
            return self._values.seconds(measure.stddev, unit, spread_of=first)
        if len(measure.columns) > 1 or not any(map(mean_and_spread, first.cells.texts)):
            return None
        behind = first.cells.coded(lambda cell: halves.spread if (halves := mean_and_spread(cell)) else "")
        spreads = self._values.seconds(replace(first, cells=Cells(behind.values, behind.codes)), unit)
        self._note(f"In {first}, what follows ± was taken as the standard deviation.")
        return spreads

    def _size_in_header(self, measure: Measure) -> float | None:
        return self._values.sizes(Column(0, "", Cells.of([measure.name]), measure.columns[0].says))[0]

    def _fields(self, measure: Measure, point: _Point, header_size: float | None) -> dict[str, Any]:
        """The fields of a `Timing` that say what was timed."""
        roles, name, size = self._roles, point.name, point.size
        variant: dict[str, str] = {}
        if roles.sizes_across:
            size = header_size
        elif measure.name and roles.name is None:
            name = unguarded(measure.name)
        elif measure.name and len(roles.measures) > 1:
            variant["time"] = measure.name
        numbers, arch = dict([measure.axis] if measure.axis else []), None
        for column, value in zip(roles.settings, point.settings, strict=True):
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


def _of_samples(raw: Floats, fields: dict[str, Any]) -> Timing:
    return Timing(mean=float(raw.mean()), calls=len(raw), raw=array("d", raw.tobytes()), **fields)
