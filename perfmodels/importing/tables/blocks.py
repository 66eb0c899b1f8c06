"""Keeps apart what only a title or an empty line tells apart."""

import itertools
import re
from collections import Counter
from dataclasses import replace

from perfmodels.importing.reader import Report
from perfmodels.importing.tables.columns import Column, Roles
from perfmodels.importing.tables.grid import Table
from perfmodels.importing.tables.numbers import number

_REPETITION = re.compile(r"(?:run|trial|rep|repeat|repetition|page)\W*+\d+", re.IGNORECASE)


def blocks_of(table: Table, columns: list[Column], roles: Roles) -> list[range]:
    """The rows of each block, as gnuplot has them. Empty rows are stray unless the sizes restart only after such."""
    count = len(table.rows)
    gaps = {row for row, line in enumerate(table.lines) if row and line in table.gaps}
    if roles.size is None or not 0 < len(gaps) < count - 1:
        return [range(count)]
    telling = [roles.size, *filter(None, [roles.name]), *roles.settings, *(c for c in columns if c.role == "index")]
    keys = list(zip(*(column.cells for column in telling), strict=True))
    restarts = [row for row in range(1, count) if keys[row] == keys[0] != keys[row - 1]]
    sizes = [float(found.digits) if (found := number(cell)) else 0 for cell in roles.size.cells]
    falls = [row for row in range(1, count) if sizes[row] < sizes[row - 1]]
    cuts = next((rows for rows in (falls, restarts) if rows and gaps.issuperset(rows)), [])
    starts, seen = [0], set[tuple[str, ...]]()
    for start, end in itertools.pairwise([0, *cuts, count]):
        if not seen.isdisjoint(keys[start:end]):
            starts.append(start)
            seen.clear()
        seen.update(keys[start:end])
    return list(itertools.starmap(range, itertools.pairwise([*starts, count])))


def apply_titles(reports: list[Report], default: str) -> None:
    """Differing titles name the curves that have no name, and are variants of those that share one."""
    lines = [[line.strip(' \t#/%*=-:,;|"') for line in report.preamble.split("\n")] for report in reports]
    common = set(lines[0]).intersection(*lines) if lines else set()
    titles = [
        next((line for line in reversed(own) if line and line not in common and not _REPETITION.fullmatch(line)), "")
        for own in lines
    ]
    if len(set(titles) - {""}) < 2:
        return
    tables = Counter(name for report in reports for name in {timing.name for timing in report.timings})
    title = ""
    for report, own in zip(reports, titles, strict=True):
        title = own or title
        for index, timing in enumerate(report.timings):
            # Without a size, the title may be where --size-from finds one.
            if title and timing.size is not None and tables[timing.name] > 1:
                titled = replace(timing, variant={**timing.variant, "table": title})
                report.timings[index] = replace(timing, name=title) if timing.name == default else titled
