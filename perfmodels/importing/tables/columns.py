"""Which column of a table is the name, the size, a time, a setting, or none of these."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from perfmodels.common.text import listed, quoted
from perfmodels.common.units import seconds_in
from perfmodels.errors import DataError
from perfmodels.importing.reader import Hints
from perfmodels.importing.tables.grid import Table
from perfmodels.importing.tables.headers import ROLES_OF_TIMES, Heading, heading
from perfmodels.importing.tables.numbers import PLUS_MINUS, is_missing, is_number, number

_SAMPLE = 500  # cells that tell what a column holds
_NO_NAMES = ("size", "setting", "variant", "index")
_OPERATION = re.compile(r"mean|avg|average|median|min|max", re.IGNORECASE)
_CLOCK = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{2,4}(?:[T ].*)?|\d\d?:\d\d:\d\d.*")


@dataclass(eq=False)
class Column:
    position: int
    header: str
    cells: Sequence[str]
    says: Heading
    role: str = ""
    numeric: bool = False
    whole: bool = False

    def __str__(self) -> str:
        return quoted(self.header[:80]) if self.header else f"column {self.position}"

    @property
    def key(self) -> str:
        return re.sub(r"\W+", "_", self.header.lower()).strip("_") or f"column{self.position}"


@dataclass
class Measure:
    """One kind of time in every row. Several columns are its repetitions."""

    name: str
    columns: list[Column]
    stddev: Column | None = None
    summarised: bool = False
    total: bool = False
    """It is the time of all the calls that the count gives."""


@dataclass
class Roles:
    measures: list[Measure] = field(default_factory=list)
    name: Column | None = None
    size: Column | None = None
    count: Column | None = None
    unit: Column | None = None
    status: Column | None = None
    settings: list[Column] = field(default_factory=list)
    sizes_across: bool = False
    """The headers of the times are the sizes."""
    notes: list[str] = field(default_factory=list)


def columns_of(table: Table) -> list[Column]:
    """Without the empty ones, which keep their numbers."""
    columns = []
    for index in range(table.width):
        cells, header = [row[index] for row in table.rows], table.header[index] if table.header else ""
        if not any(cells):
            continue
        column = Column(index + 1, header, cells, heading(header))
        filled = [cell for cell in cells if cell]
        sample = [cell for cell in filled[:: len(filled) // _SAMPLE + 1] if not is_missing(cell)]
        numbers = [found for found in map(number, sample) if found]
        # Words among numbers are failures, such as "timeout"; names have few numbers among them.
        column.numeric = 2 * len(numbers) >= len(sample) or bool(numbers and column.says.role in ("time", "size"))
        column.whole = all(found.doubtful or float(found.digits).is_integer() for found in numbers)
        column.role = _role(column, {found.suffix for found in numbers}, sample, table.header is not None)
        columns.append(column)
    _check_repeats([column for column in columns if column.role == "repeat"])
    if not states_times(columns) and any(column.role == "count" for column in columns):
        for column in columns:
            column.role = "time" if column.numeric and column.key == "total" else column.role
    if not states_times(columns):
        # Threads and runs are counted, so that `block` with decimals is a kernel.
        for column in columns:
            if column.role in ("index", "count", "setting") and column.says.role != "variant" and not column.whole:
                column.role = ""
    return columns


def _check_repeats(columns: list[Column]) -> None:
    """Repetitions are numbered without gaps; `t1 t2 t4 t8` are thread counts."""
    numbers = {int(found[-1]) for column in columns if (found := re.findall(r"\d{1,9}", column.header))}
    if len(numbers) > 1 and (min(numbers) > 1 or max(numbers) - min(numbers) >= len(numbers)):
        for column in columns:
            name = column.says.label if column.says.label[:1].isalpha() else column.header
            column.role, column.says = "time", replace(column.says, role="time", stem=name, label=name)


def _role(column: Column, suffixes: set[str], sample: list[str], headed: bool) -> str:
    role = column.says.role
    if not column.numeric:
        if all(map(_CLOCK.fullmatch, sample)):
            return "remark"
        if role == "time" and any(cell[:1].isdigit() for cell in sample):
            return role  # so that its cells are refused by name
        return role if role in ("name", "arch", "unit", "status", "remark", "derived") else "text"
    if role in ("", "name", "arch") and any(map(seconds_in, suffixes)):
        return "time"
    if suffixes & {"%", "x", "×"}:
        return "derived"
    if role == "variant":
        return "setting"
    if role in ("name", "arch", "unit"):
        return "setting" if column.whole else ""
    if headed and column.header in ("", "#") and list(column.cells[:3]) in (["0", "1", "2"], ["1", "2", "3"]):
        return "index"
    return role


def states_times(columns: list[Column]) -> bool:
    return any(column.role in ROLES_OF_TIMES for column in columns)


def _find(columns: list[Column], wanted: str, option: str) -> Column:
    folded = wanted.strip().casefold()
    for found in (
        [c for c in columns if c.header.casefold() == folded],
        [c for c in columns if str(c.position) == folded],
        [c for c in columns if folded in (c.key, c.says.label.casefold(), c.header.casefold().split(" (")[0])],
    ):
        if len(found) == 1:
            return found[0]
    raise DataError(f"{option} {quoted(wanted)} names no one column. Give a header or a number: {_choices(columns)}.")


def _choices(columns: list[Column]) -> str:
    return listed(f"{column.position} ({(column.header or column.cells[0])[:40]})" for column in columns)


def assign(table: Table, columns: list[Column], hints: Hints) -> Roles:
    roles = Roles()
    roles.size = _find(columns, hints.size_column, "--size-column") if hints.size_column else None
    roles.name = _find(columns, hints.name_column, "--name-column") if hints.name_column else None
    chosen = list(dict.fromkeys(_find(columns, wanted, "--time-column") for wanted in hints.time_columns))
    if (roles.size and roles.size is roles.name) or roles.size in chosen or roles.name in chosen:
        raise DataError("--size-column, --name-column and --time-column must name different columns.")
    free = [column for column in columns if column not in (roles.size, roles.name)]
    across = [column for column in free if is_number(column.header)]
    if len(across) > 1 and not roles.size and not any(c.numeric for c in free if c not in across):
        roles.sizes_across, chosen = True, chosen or across
        free = [column for column in free if column not in across or column in chosen]
        roles.notes.append("The numbers in the header were taken as the sizes.")
    _choose_size(roles, [column for column in free if column not in chosen], table)
    free = [column for column in free if column is not roles.size]
    times = chosen or [column for column in free if column.role in ROLES_OF_TIMES]
    if not chosen and all(column.says.statistic not in ("", "mean", "median", "min") for column in times):
        times += _guess_times(roles, table, free, columns)
    spreads = [c for c in free if c not in times and c.numeric and c.says.statistic and c.role in ("", "time")]
    stems = {column.says.stem.lower() for column in times} | {""}
    spreads = [column for column in spreads if column.says.stem.lower() in stems]
    _make_measures(roles, times, spreads, chosen)
    if not roles.measures:
        raise DataError(f"line {table.line}: no column is a time. Name one with --time-column: {_choices(columns)}.")
    names = Counter(measure.name for measure in roles.measures)
    if len(names) < len(roles.measures):
        raise DataError(
            f"line {table.line}: several columns of times have the same name. Give each a header of its own, or "
            f"choose one by its number with --time-column: {_choices(columns)}."
        )
    _place_others(roles, [column for column in free if column not in {*times, *spreads}], table)
    return roles


def _choose_size(roles: Roles, free: list[Column], table: Table) -> None:
    sizes = [column for column in free if column.role == "size"]
    if any(column.says.statistic == "mean" for column in free) and len(sizes) + bool(roles.size) > 1:
        # Beside a size and a mean, n is what statisticians mean by it.
        for column in [c for c in sizes if c.key == "n" and any(other.says.statistic == "stddev" for other in free)]:
            column.role = "count"
            sizes.remove(column)
    if roles.size or roles.sizes_across:
        return
    sizes = sizes or [
        column
        for column in free
        if column.key == "count"
        and len(set(column.cells)) > 1
        and not any(c.role in ("name", "text") or c.says.statistic or "total" in c.says.words for c in free)
    ]
    roles.size = max(sizes, key=lambda c: (len(set(c.cells)) > 1, c.key in ("n", "size")), default=None)
    unknown = [column for column in free if column.numeric and column.whole and not column.role]
    if not sizes and len(unknown) == 1 and states_times(free) and len(set(unknown[0].cells)) > 1:
        roles.size = unknown[0]
    if roles.size and len(sizes) != 1:
        roles.notes.append(f"The size is {roles.size}; --size-column chooses another.")


def _guess_times(roles: Roles, table: Table, free: list[Column], columns: list[Column]) -> list[Column]:
    """Where no header says "time": the first numbers are the sizes, and the other columns are kernels."""
    unknown = [column for column in free if column.numeric and not column.role]
    if roles.size is None and len(unknown) > 1 and unknown[0].whole:
        first = next(column for column in free if column.numeric and column.role != "index")
        if first is unknown[0]:
            roles.size = unknown.pop(0)
            free.remove(first)
            roles.notes.append(f"The size is {first}; --size-column chooses another.")
    if not table.header and len(unknown) > 1:
        raise DataError(
            f"line {table.line}: the table has no header to say which column is the time. Give --size-column and "
            f"--time-column by number: {_choices(columns)}."
        )
    if unknown:
        roles.notes.append(
            f"No header says which is a time, so {listed(map(str, unknown))} "
            f"{'was' if len(unknown) == 1 else 'were'} taken as such; --time-column chooses."
        )
    return unknown


def _make_measures(roles: Roles, times: list[Column], spreads: list[Column], chosen: list[Column]) -> None:
    if roles.sizes_across:
        roles.measures = [Measure(column.header, [column]) for column in times]
        return
    families: dict[str, list[Column]] = {}
    for column in times + spreads:
        families.setdefault(
            "" if column.says.general and column.says.statistic else column.says.stem.lower(), []
        ).append(column)
    # "wall time" and a bare "stddev" belong together.
    if "" in families and len(families) == 2 and all(c.says.statistic in ("stddev", "error") for c in families[""]):
        bare = families.pop("")
        next(iter(families.values())).extend(bare)
    for stem in _named_like_statistics(families, times) if not chosen else ():
        kernels = families.pop(stem)
        families |= {column.says.label: [column] for column in kernels}
        roles.notes.append(f"Taken as kernels, not as statistics: {listed(map(str, kernels))}; --time-column chooses.")
    unused: list[Column] = []
    for stem, family in families.items():
        by = {s: [c for c in family if c.says.statistic == s and c in times] for s in ("", "mean", "median", "min")}
        repeats = [column for column in by[""] if column.role == "repeat"]
        used = [c for c in family if c in chosen] or repeats or by["mean"] or by[""] or by["median"] or by["min"]
        if stem and len(family) == 1:
            used = family  # max_pool is a kernel
        stddev = next((c for c in family if c.says.statistic == "stddev" and c not in used), None)
        if used and all(column.role == "repeat" for column in used):
            roles.measures.append(Measure(used[0].says.stem, used))
            stddev = None
            if len(used) > 1:
                roles.notes.append(f"The columns from {used[0]} to {used[-1]} were taken as repetitions of one thing.")
        else:
            stddev = stddev if len(used) == 1 else None
            for column in used:
                says = column.says
                suffixed = says.statistic == "mean" and says.label.startswith(says.stem)
                name = says.stem if len(used) == 1 and (len(family) > 1 or suffixed or not stem) else says.label
                name = name or ("" if len(used) == 1 else column.header or f"column{column.position}")
                summarised = stddev or (says.statistic and name == says.stem) or PLUS_MINUS.search(column.cells[0])
                roles.measures.append(Measure(name, [column], stddev, bool(summarised)))
                if says.statistic in ("median", "min") and name == says.stem and not chosen:
                    roles.notes.append(f"The table has no mean, so {column} was taken as the time.")
        unused += [column for column in family if column not in used and column is not stddev]
    # Beside a mean, a total is the same measurement again.
    if not chosen and any(m.summarised and not m.name for m in roles.measures):
        unused += [m.columns[0] for m in roles.measures if m.name.lower() == "total"]
        roles.measures = [m for m in roles.measures if m.name.lower() != "total"]
    if len(roles.measures) == 1 and heading(roles.measures[0].name).general:
        roles.measures[0].name = ""
    for column in [column for column in unused if column.says.statistic == "error"]:
        roles.notes.append(
            f"{column} was left out, as it may be a standard deviation, a standard error or a confidence interval. "
            "If it is the first, call it stddev."
        )
    if others := [column for column in unused if column.says.statistic != "error"]:
        roles.notes.append(
            f"Left out, as further statistics: {listed(map(str, others))}. --time-column makes one a time."
        )


def _named_like_statistics(families: dict[str, list[Column]], times: list[Column]) -> list[str]:
    """Beside a kernel that has no statistics, `max` and `median_filter` are kernels too."""
    alone = [family[0].says for family in families.values() if len(family) == 1]
    if all(says.statistic or says.general or says.role == "repeat" for says in alone):
        return []
    found = []
    for stem, family in families.items():
        kinds = {column.says.statistic for column in family}
        leading = all(c in times and c.says.statistic and _OPERATION.match(c.says.label) for c in family)
        distinct = len({column.says.label for column in family}) == len(family)
        if (
            leading
            and distinct
            and kinds != {"mean"}
            and not kinds >= {"mean", "min"}
            and (len(family) > 1 or not stem)
        ):
            found.append(stem)
    return found


def _place_others(roles: Roles, others: list[Column], table: Table) -> None:
    if roles.name is None:
        named = [c for c in others if c.role == "name"]
        # In a wide table the kernels have their names already.
        unnamed = roles.sizes_across or not any(measure.name for measure in roles.measures)
        texts = [c for c in others if c.role == "text" and unnamed and c.says.role not in _NO_NAMES]
        roles.name = next(iter(named + texts), None)
    unused = []
    for column in others:
        role = column.role
        counts = role == "count" or (column.numeric and column.key in ("iterations", "iters"))
        if column is roles.name:
            continue
        if role in ("unit", "status") and getattr(roles, role) is None:
            setattr(roles, role, column)
        elif counts and roles.count is None and _counts_calls(roles, column):
            roles.count = column
        elif role == "index" or (role == "count" and column.key != "calls" and _counts_up(column)):
            roles.notes.append(f"Rows that differ only in {column} were taken as samples of one thing.")
        elif role in ("derived", "remark", "status", *ROLES_OF_TIMES) or _is_result(column, roles, others):
            unused.append(column)
        else:
            roles.settings.append(column)
            if counts:
                roles.notes.append(f"The times were taken as they stand, and not divided by {column}.")
            if column.says.role == "size" and not column.numeric:
                roles.notes.append(f"{column} holds texts such as {quoted(column.cells[0][:40])}, so it is no size.")
    if unused:
        roles.notes.append(
            f"Left out, as neither settings nor times: {listed(map(str, unused))}. --time-column makes one a time."
        )


def _counts_up(column: Column) -> bool:
    seen = list(dict.fromkeys(column.cells))
    return len(seen) > 2 and any(seen == [str(first + step) for step in range(len(seen))] for first in (0, 1))


def _counts_calls(roles: Roles, column: Column) -> bool:
    if all(measure.summarised for measure in roles.measures):
        return True
    first = roles.measures[0]
    if len(roles.measures) == 1 and "total" in first.columns[0].says.words and column.key.endswith(("calls", "count")):
        first.total = first.summarised = True
        roles.notes.append(f"{first.columns[0]} was divided by {column}.")
    return first.total


def _is_result(column: Column, roles: Roles, others: list[Column]) -> bool:
    """Whether unknown numbers were measured, or follow from the size. As settings they would leave no curve."""
    if not column.numeric or roles.size is None or (column.role not in ("", "size") and column.key not in ("m", "k")):
        return False
    distinct, sizes = len(set(column.cells)), len(set(roles.size.cells))
    if distinct < 3 or sizes < 2:
        return False
    if not column.whole and distinct > 0.8 * len(column.cells):
        return True
    keys = [roles.size.cells, *(c.cells for c in others if not c.numeric or (c.role == "setting" and len(c.key) > 1))]
    points = len(set(zip(*keys, strict=True)))
    return (
        distinct >= sizes
        and len(set(zip(column.cells, *keys, strict=True))) == points
        and (len(set(zip(column.cells, roles.size.cells, strict=True))) < 1.2 * distinct)
    )
