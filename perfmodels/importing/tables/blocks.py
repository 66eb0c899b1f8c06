"""Keeps apart what only a title or an empty line tells apart."""

import itertools
import re
from collections import Counter
from dataclasses import replace

import numpy as np

from perfmodels.importing.reader import Report
from perfmodels.importing.tables.cells import combined
from perfmodels.importing.tables.columns import Column
from perfmodels.importing.tables.numbers import number
from perfmodels.importing.tables.roles import Roles
from perfmodels.importing.tables.table import Table
from perfmodels.importing.tables.vocabulary import Role

_DECORATION = ' \t#/%*=-:,;|"'
REPETITION = re.compile(r"(?:run|trial|rep|repeat|repetition|page)\W*+\d+", re.IGNORECASE)


def blocks_of(table: Table, columns: list[Column], roles: Roles) -> list[range]:
    """The rows of each block, as gnuplot has them. Empty rows are stray unless the sizes restart only after such."""
    count = len(table.lines)
    gaps = set(np.flatnonzero(np.isin(table.lines, list(table.gaps))).tolist()) - {0}
    if roles.size is None or not 0 < len(gaps) < count - 1:
        return [range(count)]
    columns_of_point = [roles.size, *roles.settings, *(column for column in columns if column.role is Role.INDEX)]
    if roles.name:
        columns_of_point.append(roles.name)
    points = combined([column.cells.distinct for column in columns_of_point])
    cells = roles.size.cells
    sizes = cells.floats({cell: float(found.digits) if (found := number(cell)) else 0 for cell in cells.texts})
    falls = 1 + np.flatnonzero(sizes[1:] < sizes[:-1])
    restarts = 1 + np.flatnonzero((points[1:] == points[0]) & (points[:-1] != points[0]))
    cuts = next((rows.tolist() for rows in (falls, restarts) if len(rows) and gaps.issuperset(rows)), None)
    if cuts is None:
        return [range(count)]
    # Only a part that repeats a point needs a block of its own.
    starts, seen = [0], set[int]()
    for start, end in itertools.pairwise([0, *cuts, count]):
        if not seen.isdisjoint(points[start:end]):
            starts.append(start)
            seen.clear()
        seen.update(points[start:end])
    return list(itertools.starmap(range, itertools.pairwise([*starts, count])))


def apply_titles(reports: list[Report], default: str) -> None:
    """Differing titles name the curves that have no name, and are variants of those that share one."""
    titles = _own_titles(reports)
    if len(set(titles) - {""}) < 2:
        return
    tables = Counter(name for report in reports for name in {timing.name for timing in report.timings})
    title = ""
    for report, own in zip(reports, titles, strict=True):
        title = own or title
        for index, timing in enumerate(report.timings):
            # Without a size, the title may be where --size-from finds one.
            if not title or timing.size is None or tables[timing.name] == 1:
                continue
            if timing.name == default:
                report.timings[index] = replace(timing, name=title)
            else:
                report.timings[index] = replace(timing, variant={**timing.variant, "table": title})


def _own_titles(reports: list[Report]) -> list[str]:
    """For each report the last line above it that not all have, and that does more than number a repetition."""
    above = [[line.strip(_DECORATION) for line in report.preamble.split("\n")] for report in reports]
    common = set(above[0]).intersection(*above) if above else set()
    titles = []
    for lines in above:
        own = [line for line in lines if line and line not in common and not REPETITION.fullmatch(line)]
        titles.append(own[-1] if own else "")
    return titles
