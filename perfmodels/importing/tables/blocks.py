"""Keeps apart what only a title or an empty line tells apart."""

import itertools
import re
from collections import Counter
from dataclasses import replace

import numpy as np

from perfmodels.importing.reader import Report
from perfmodels.importing.tables.cells import combined
from perfmodels.importing.tables.columns import ROWS_CHECKED, Column, roughly
from perfmodels.importing.tables.evidence import Repeats
from perfmodels.importing.tables.roles import Roles
from perfmodels.importing.tables.table import Table
from perfmodels.importing.tables.vocabulary import Role
from perfmodels.store.pooling import FAR_APART

_MOST_RUNS = 5  # more passes through the sizes are a loop of repetitions, of which a slow one is noise
_DECORATION = ' \t#/%*=-:,;|"'
REPETITION = re.compile(r"(?:run|trial|rep|repeat|repetition|page)\W*+\d+", re.IGNORECASE)


def blocks_of(table: Table, columns: list[Column], roles: Roles) -> list[range]:
    """The rows of each block. The sizes start again in each, after an empty row or with times that are far apart."""
    count = len(table.lines)
    gaps = set(np.flatnonzero(np.isin(table.lines, list(table.gaps))).tolist()) - {0}
    gaps = gaps if len(gaps) < count - 1 else set()
    if roles.size is None or not (gaps or count <= ROWS_CHECKED):
        return [range(count)]
    columns_of_point = [roles.size, *roles.settings, *(column for column in columns if column.role is Role.INDEX)]
    if roles.name:
        columns_of_point.append(roles.name)
    points = combined([column.cells.distinct for column in columns_of_point])
    sizes = roughly(roles.size.cells)
    falls = 1 + np.flatnonzero(sizes[1:] < sizes[:-1])
    restarts = 1 + np.flatnonzero((points[1:] == points[0]) & (points[:-1] != points[0]))
    cuts = next((rows.tolist() for rows in (falls, restarts) if len(rows) and gaps.issuperset(rows)), None)
    if cuts is None and len(restarts) and roles.measures and not (roles.doubtful or roles.counters):
        are_apart = Repeats(roles.time.values, roles.axes).spread_between(restarts.tolist()) > FAR_APART
        cuts = restarts.tolist() if are_apart and len(restarts) < _MOST_RUNS else None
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
