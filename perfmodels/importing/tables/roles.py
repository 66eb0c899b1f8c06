"""Which column of a table is the name, the size, a time, a setting, or none of these."""

import itertools
import math
import re
from dataclasses import dataclass, field

from perfmodels.common.text import quoted
from perfmodels.errors import DataError
from perfmodels.importing.rates import Rate
from perfmodels.importing.reader import Hints, Reading
from perfmodels.importing.tables.amounts import Amount, amount_in
from perfmodels.importing.tables.choices import as_rates, as_times, reference, undecided
from perfmodels.importing.tables.columns import Column, choices, headers_of, states_times
from perfmodels.importing.tables.evidence import ColumnEvidence, counts_up, evidence_for, looks_chosen
from perfmodels.importing.tables.header_rows import count_known
from perfmodels.importing.tables.headers import Heading, axis_in
from perfmodels.importing.tables.measures import Measure, make_measures
from perfmodels.importing.tables.numbers import is_number
from perfmodels.importing.tables.table import Table
from perfmodels.importing.tables.vocabulary import ROLES_OF_TIMES, TIME_WORDS, Role, Statistic

_NEVER_NAMES = (Role.SIZE, Role.SETTING, Role.VARIANT, Role.INDEX)
_NEVER_SETTINGS = (Role.DERIVED, Role.REMARK, Role.STATUS, *ROLES_OF_TIMES)
_COUNTS_CALLS = ("calls", "count", "loops", "reps", "repetitions")  # beside a total
# A matrix's other sides may follow from its size, a tool may choose the iterations, and a rank may be a placing.
_SETTINGS_OR_RESULTS = ("m", "k", "rank", "iterations", "iters")
_USABLE_AS_TIME = (Statistic.NONE, Statistic.MEAN, Statistic.MEDIAN, Statistic.MIN)


@dataclass
class Roles:
    """What the columns of one table are for."""

    measures: list[Measure] = field(default_factory=list)
    amounts: list[Amount] = field(default_factory=list)
    name: Column | None = None
    size: Column | None = None
    count: Column | None = None
    unit: Column | None = None
    statuses: list[Column] = field(default_factory=list)
    settings: list[Column] = field(default_factory=list)
    doubtful: list[Column] = field(default_factory=list)
    """Left out for lack of evidence. If that pools unlike times, the table is refused."""
    sizes_across: bool = False
    """The headers of the times are the sizes."""
    notes: list[str] = field(default_factory=list)
    """What was assumed."""
    named: list[Column] = field(default_factory=list)
    """Those whose role the user gave."""
    left_out: list[Column] = field(default_factory=list)
    counters: list[Column] = field(default_factory=list)
    """Those that number the repeats."""

    @property
    def axes(self) -> list[Column]:
        """The columns that tell what was timed."""
        return [column for column in (self.name, self.size, *self.settings) if column]

    @property
    def time(self) -> Column:
        """The first of the times."""
        return self.measures[0].columns[0]


def assign_roles(table: Table, columns: list[Column], hints: Hints) -> Roles:
    """Follow the user's options first, then the headers, and then the shape of the numbers."""
    roles, chosen = _as_named(columns, hints)
    ignored = [_find(columns, wanted, "--ignore-column") for wanted in hints.ignored_columns]
    roles.named = [*roles.axes, *ignored, *filter(None, [roles.count])]
    free = [column for column in columns if column not in roles.named]
    roles.named += chosen
    if hints.rate and not chosen:
        _expect_rates(free, hints.rate)
    roles.amounts = [amount for amount in map(amount_in, free) if amount and amount.column not in chosen]
    free = [column for column in free if all(column is not amount.column for amount in roles.amounts)]
    if across := _sizes_in_header(roles, free):
        roles.sizes_across = True
        roles.notes.append("The numbers in the header were taken as the sizes.")
        chosen = chosen or across
        free = [column for column in free if column not in across or column in chosen]
    _choose_size(roles, [column for column in free if column not in chosen])

    times = chosen or [column for column in free if column.role in ROLES_OF_TIMES and column is not roles.size]
    if not chosen and not any(column.says.statistic in _USABLE_AS_TIME for column in times):
        times += _guess_times(roles, table, [column for column in free if column is not roles.size], columns)
    free = [column for column in free if column is not roles.size and column not in times]
    spreads = _statistics_of(times, free)
    if roles.sizes_across:
        roles.measures = [Measure(column.header, [column]) for column in times]
    elif axes := _axis_in_headers(times):
        roles.measures = [Measure("", [column], axis=axis) for column, axis in zip(times, axes, strict=True)]
    else:
        roles.measures = make_measures(times, spreads, chosen, roles.notes.append)
    if roles.measures or not roles.amounts:
        _check_measures(roles.measures, table, columns, hints.rate)
    if hints.count_column:
        for measure in roles.measures:
            measure.total = measure.summarised = True
    _keep_clear_amounts(roles)
    _place_others(roles, [column for column in free if column not in spreads])
    return roles


def _as_named(columns: list[Column], hints: Hints) -> tuple[Roles, list[Column]]:
    """The size and the name that the options give, and their times."""
    size = _find(columns, hints.size_column, "--size-column") if hints.size_column else None
    name = _find(columns, hints.name_column, "--name-column") if hints.name_column else None
    times = list(dict.fromkeys(_find(columns, wanted, "--time-column") for wanted in hints.time_columns))
    settings = list(dict.fromkeys(_find(columns, wanted, "--param-column") for wanted in hints.param_columns))
    count = _find(columns, hints.count_column, "--count-column") if hints.count_column else None
    named = list(filter(None, [size, name, count, *times, *settings]))
    if len(set(named)) < len(named):
        raise DataError("--size-column, --name-column, --param-column and --time-column must name different columns.")
    return Roles(size=size, name=name, count=count, settings=settings), times


def _expect_rates(columns: list[Column], rate: Rate) -> None:
    """The columns that are headed by that rate hold the measurements, and no column of times does."""
    unit = _letters(rate.text)
    for column in columns:
        if column.role in ROLES_OF_TIMES and (column.says.unit or column.says.words & TIME_WORDS):
            column.role = Role.DERIVED
        elif column.numeric and unit in _letters(column.header):
            name = re.sub(rf"(?i)[(\[]?{re.escape(rate.text)}[)\]]?", "", column.header).strip(" _")
            column.role, column.says = Role.TIME, Heading(Role.TIME, stem=name, label=name)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))


def _find(columns: list[Column], wanted: str, option: str) -> Column:
    folded = wanted.strip().casefold()
    by_header = [column for column in columns if column.header.casefold() == folded]
    by_number = [column for column in columns if str(column.position) == folded]
    without_unit = [column for column in columns if folded in _short_names(column)]
    for found in (by_header, by_number, without_unit):
        if len(found) == 1:
            return found[0]
    raise DataError(f"{option} {quoted(wanted)} names no one column. Give a header or a number: {choices(columns)}.")


def _short_names(column: Column) -> tuple[str, ...]:
    return column.key, column.says.label.casefold(), column.header.casefold().split(" (")[0]


def _sizes_in_header(roles: Roles, free: list[Column]) -> list[Column]:
    """The columns of a table such as `kernel,64,128,256`, or none."""
    across = [column for column in free if is_number(column.header)]
    has_other_numbers = any(column.numeric for column in free if column not in across)
    return across if len(across) > 1 and not roles.size and not has_other_numbers else []


def _axis_in_headers(times: list[Column]) -> list[tuple[str, float]]:
    """The setting of each, if their headers are like `1 thread`, `2 threads` and `4 threads`."""
    found = list(filter(None, (axis_in(column.header) for column in times)))
    if not 1 < len(found) == len(times) or len({name.removesuffix("s") for name, _ in found}) > 1:
        return []
    return [(found[-1][0], value) for _, value in found]


def _choose_size(roles: Roles, free: list[Column]) -> None:
    sizes = [column for column in free if column.role is Role.SIZE]
    statistics = {column.says.statistic for column in free}
    has_another_size = len(sizes) > 1 or roles.size is not None
    if has_another_size and statistics >= {Statistic.MEAN, Statistic.STDDEV}:
        # Beside a size and a mean, n is what statisticians mean by it.
        for column in [column for column in sizes if column.key == "n"]:
            column.role = Role.COUNT
            sizes.remove(column)
    if roles.size or roles.sizes_across:
        return
    if not sizes and not any(map(_belongs_to_profile, free)):
        sizes = [column for column in free if column.key == "count" and column.varies]
    unknown = [column for column in free if column.numeric and column.whole and column.role is Role.UNKNOWN]
    # What stands behind the times under an unknown name is more often a result, such as a rank.
    first_time = min((column.position for column in free if column.role in ROLES_OF_TIMES), default=math.inf)
    if len(free) > 2:
        unknown = [column for column in unknown if column.position < first_time]
    if sizes:
        roles.size = max(sizes, key=lambda column: (column.varies, column.key in ("n", "size")))
    elif len(unknown) == 1 and (states_times(free) or roles.amounts) and unknown[0].varies:
        roles.size = unknown[0]
    if roles.size and len(sizes) != 1:
        roles.notes.append(f"The size is {roles.size}; --size-column chooses another.")


def _belongs_to_profile(column: Column) -> bool:
    """Beside such a column, `count` counts calls and is no size."""
    return column.role in (Role.NAME, Role.TEXT) or bool(column.says.statistic) or "total" in column.says.words


def _guess_times(roles: Roles, table: Table, free: list[Column], columns: list[Column]) -> list[Column]:
    """Where no header says "time": the first numbers are the sizes, and the other columns are kernels."""
    unknown = [column for column in free if column.numeric and column.role is Role.UNKNOWN]
    # Round counts that stand before fractions were chosen, and are no times.
    if table.header and any(not column.whole for column in unknown):
        chosen = list(itertools.takewhile(lambda column: column.whole and looks_chosen(column), unknown))
        has_other_numbers = any(column.numeric and column.role is Role.SETTING for column in free)
        if len(chosen) > 1 or (chosen and has_other_numbers):
            unknown = unknown[len(chosen) :]
    if roles.size is None and len(unknown) > 1 and unknown[0].whole:
        first = next(column for column in free if column.numeric and column.role is not Role.INDEX)
        if first is unknown[0]:
            roles.size = unknown.pop(0)
            roles.notes.append(f"The size is {first}; --size-column chooses another.")
    if not table.header and len(unknown) > 1:
        numbers = [column for column in columns if column.numeric]
        size = roles.size or numbers[0]
        options = ["--size-column", reference(size), "--time-column", reference(numbers[-1])]
        choice = Reading("For these columns", options, unit="ms")
        raise undecided(_why_no_header(table), columns, [choice])
    if unknown:
        verb = "was" if len(unknown) == 1 else "were"
        roles.notes.append(
            f"No header says which is a time, so {headers_of(unknown)} {verb} taken as such; --time-column chooses."
        )
    return unknown


def _why_no_header(table: Table) -> str:
    above = table.title.rpartition("\n")[2].lstrip("#% ")
    words = above.split()
    if len(words) > table.width and count_known(words):
        return (
            f"line {table.line}: the header {quoted(above[:80])} has {len(words)} words for {table.width} columns. "
            "Put quotes around a name of several words, or name the columns by number."
        )
    return f"line {table.line}: the table has no header to say which column is the time."


def _statistics_of(times: list[Column], others: list[Column]) -> list[Column]:
    """The columns such as `gemm stddev` that go with one of the times."""
    stems = {"", *(column.says.stem.lower() for column in times)}
    statistics = [column for column in others if column.numeric and column.says.statistic]
    return [one for one in statistics if one.role in (Role.UNKNOWN, Role.TIME) and one.says.stem.lower() in stems]


def _check_measures(measures: list[Measure], table: Table, columns: list[Column], rate: Rate | None) -> None:
    if not measures:
        raise undecided(f"line {table.line}: no column is a time.", columns, _ways_to_find_times(columns, rate))
    if len({(measure.name, measure.axis) for measure in measures}) < len(measures):
        finding = f"line {table.line}: several columns of times have the same name."
        each = [str(measure.columns[0].position) for measure in measures]
        raise undecided(finding, columns, [Reading(f"For column {one}", ["--time-column", one]) for one in each])


def _ways_to_find_times(columns: list[Column], rate: Rate | None) -> list[Reading]:
    numbers = [column for column in columns if column.numeric] or columns
    likeliest = next((column for column in numbers if column.role is Role.DERIVED), numbers[-1])
    options = ("--time-column", reference(likeliest))
    if rate:
        return [Reading(f"For rates in {rate.text}", options)]
    sizes_are_bytes = any(column.role is Role.SIZE and column.says.counts_bytes for column in columns)
    return [as_rates(likeliest, sizes_are_bytes, *options), as_times(*options)]


def _keep_clear_amounts(roles: Roles) -> None:
    """One of each metric, and none beside the times of several kernels, since it could be any one's."""
    are_one_kernels = roles.name or len(roles.measures) < 2
    first_of_each = {amount.metric: amount for amount in reversed(roles.amounts)} if are_one_kernels else {}
    if unused := [amount.column for amount in roles.amounts if amount not in first_of_each.values()]:
        roles.notes.append(f"Left out, as it is not clear whose they are: {headers_of(unused)}.")
    roles.amounts = list(first_of_each.values())


def _place_others(roles: Roles, others: list[Column]) -> None:
    roles.name = roles.name or _choose_name(roles, others)
    chosen = [*roles.settings, *(column for column in others if _is_surely_chosen(column))]
    times_at = min((column.position for measure in roles.measures for column in measure.columns), default=math.inf)
    for column in others:
        if column is roles.name or _takes_special_role(roles, column):
            continue
        evidence = ColumnEvidence.RESULT if column.role in _NEVER_SETTINGS else ColumnEvidence.PARAMETER
        if evidence is ColumnEvidence.PARAMETER and column not in chosen:
            evidence = evidence_for(column, roles.size, [*chosen, *filter(None, [roles.name])], times_at)
        if evidence is ColumnEvidence.PARAMETER:
            _add_setting(roles, column)
        else:
            roles.left_out.append(column)
        if evidence is ColumnEvidence.NONE:
            roles.doubtful.append(column)


def _is_surely_chosen(column: Column) -> bool:
    if column.role in (*_NEVER_SETTINGS, Role.UNIT):
        return False
    return not column.numeric or (column.role is Role.SETTING and column.key not in _SETTINGS_OR_RESULTS)


def _choose_name(roles: Roles, others: list[Column]) -> Column | None:
    candidates = [column for column in others if column.role is Role.NAME]
    # In a wide table the kernels have their names already.
    if roles.sizes_across or not any(measure.name for measure in roles.measures):
        candidates += [one for one in others if one.role is Role.TEXT and one.says.role not in _NEVER_NAMES]
    return candidates[0] if candidates else None


def _takes_special_role(roles: Roles, column: Column) -> bool:
    """Make it the unit, the status or the count, or pass over a number of the trial. Tell whether it is any of them."""
    if column.role is Role.UNIT and roles.unit is None:
        roles.unit = column
    elif column.role is Role.STATUS:
        roles.statuses.append(column)
    elif _may_count(column) and roles.count is None and _counts_calls(roles, column):
        roles.count = column
    elif column.role is Role.INDEX or (column.role is Role.COUNT and column.key != "calls" and counts_up(column)):
        roles.counters.append(column)
    else:
        return False
    return True


def _add_setting(roles: Roles, column: Column) -> None:
    roles.settings.append(column)
    if column.says.role is Role.SIZE and not column.numeric:
        roles.notes.append(f"{column} holds texts such as {quoted(column.cells[0][:40])}, so it is no size.")


def _may_count(column: Column) -> bool:
    return column.role is Role.COUNT or (column.numeric and column.key in ("iterations", "iters"))


def _counts_calls(roles: Roles, column: Column) -> bool:
    """Whether it counts the calls behind each time. If the only time is their total, that is marked."""
    if all(measure.summarised for measure in roles.measures):
        return True
    first = roles.measures[0]
    if len(roles.measures) == 1 and "total" in first.columns[0].says.words and column.key.endswith(_COUNTS_CALLS):
        first.total = first.summarised = True
        roles.notes.append(f"{first.columns[0]} was divided by {column}.")
    return first.total
