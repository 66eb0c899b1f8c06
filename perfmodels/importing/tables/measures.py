"""From a table's columns of times to its measures: which columns are one kernel's, and which of them is its time."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from perfmodels.importing.tables.columns import Column, headers_of
from perfmodels.importing.tables.headers import heading
from perfmodels.importing.tables.numbers import PLUS_MINUS
from perfmodels.importing.tables.vocabulary import Role, Statistic

_OPERATION = re.compile(r"mean|avg|average|median|min|max", re.IGNORECASE)  # a statistic that a kernel may compute
_PREFERENCE = (Statistic.MEAN, Statistic.NONE, Statistic.MEDIAN, Statistic.MIN)

_Families = dict[str, list[Column]]
"""The columns of each kernel, by its name in lower case. The name is empty for headers such as `mean`."""


@dataclass
class Measure:
    """One kind of time in every row. Several columns are its repetitions."""

    name: str
    columns: list[Column]
    stddev: Column | None = None
    summarised: bool = False
    """Whether each cell stands for several calls."""
    total: bool = False
    """Whether it is the time of all the calls that the count gives."""
    axis: tuple[str, float] | None = None
    """A setting that its header gives, and the value."""


def make_measures(
    times: list[Column], spreads: list[Column], chosen: list[Column], note: Callable[[str], None]
) -> list[Measure]:
    """Give the measures, and note what was assumed and what is left out.

    Args:
        times: The columns that are times.
        spreads: Further statistics of those, such as a standard deviation.
        chosen: The times that the user named, if any. Each of them is used.
    """
    families = _families(times + spreads)
    if not chosen:
        _split_kernels_named_like_statistics(families, times, note)
    measures: list[Measure] = []
    unused: list[Column] = []
    for stem, family in families.items():
        own = _measures_of(stem, family, times, chosen, note)
        used = {column for measure in own for column in (*measure.columns, measure.stddev)}
        measures += own
        unused += [column for column in family if column not in used]
    if not chosen and any(measure.summarised and not measure.name for measure in measures):
        # Beside a mean, a total is the same measurement again.
        unused += [measure.columns[0] for measure in measures if measure.name.lower() == "total"]
        measures = [measure for measure in measures if measure.name.lower() != "total"]
    if len(measures) == 1 and heading(measures[0].name).is_generic:
        measures[0].name = ""
    _note_unused(unused, note)
    return measures


def _families(columns: list[Column]) -> _Families:
    families: _Families = {}
    for column in columns:
        names_no_kernel = column.says.is_generic and column.says.statistic
        families.setdefault("" if names_no_kernel else column.says.stem.lower(), []).append(column)
    # "wall time" and a bare "stddev" belong together.
    bare = families.get("", [])
    only_spreads = all(column.says.statistic in (Statistic.STDDEV, Statistic.ERROR) for column in bare)
    if bare and only_spreads and len(families) == 2:
        del families[""]
        (family,) = families.values()
        family.extend(bare)
    return families


def _split_kernels_named_like_statistics(families: _Families, times: list[Column], note: Callable[[str], None]) -> None:
    """Beside a kernel that has no statistics, `max` and `median_filter` are kernels too."""
    single = [family[0].says for family in families.values() if len(family) == 1]
    if all(says.statistic or says.is_generic or says.role is Role.REPEAT for says in single):
        return
    for stem in [stem for stem, family in families.items() if _are_kernels(stem, family, times)]:
        kernels = families.pop(stem)
        families.update({column.says.label: [column] for column in kernels})
        note(f"Taken as kernels, not as statistics: {headers_of(kernels)}; --time-column chooses.")


def _are_kernels(stem: str, family: list[Column], times: list[Column]) -> bool:
    if stem and len(family) == 1:
        return False  # it is a kernel already
    statistics = {column.says.statistic for column in family}
    if statistics == {Statistic.MEAN} or statistics >= {Statistic.MEAN, Statistic.MIN}:
        return False  # a usual summary
    if len({column.says.label for column in family}) < len(family):
        return False
    return all(column in times and column.says.statistic and _OPERATION.match(column.says.label) for column in family)


def _measures_of(
    stem: str, family: list[Column], times: list[Column], chosen: list[Column], note: Callable[[str], None]
) -> list[Measure]:
    used = family if stem and len(family) == 1 else _best_times(family, times, chosen)  # max_pool is a kernel
    if used and all(column.role is Role.REPEAT for column in used):
        if len(used) > 1:
            note(f"The columns from {used[0]} to {used[-1]} were taken as repetitions of one thing.")
        return [Measure(used[0].says.stem, used)]
    if len(used) == 1:
        name = _name_of_only_time(used[0], has_statistics=len(family) > 1 or not stem)
        others = (column for column in family if column not in used)
        stddev = next((column for column in others if column.says.statistic is Statistic.STDDEV), None)
        measures = [_measure(name, used[0], stddev)]
    else:
        measures = [_measure(one.says.label or one.header or f"column{one.position}", one, None) for one in used]
    for measure in measures:
        says = measure.columns[0].says
        if not chosen and says.statistic in (Statistic.MEDIAN, Statistic.MIN) and measure.name == says.stem:
            note(f"The table has no mean, so {measure.columns[0]} was taken as the time.")
    return measures


def _best_times(family: list[Column], times: list[Column], chosen: list[Column]) -> list[Column]:
    """Those that the user chose, else the raw repetitions, else the best summary."""
    if named := [column for column in family if column in chosen]:
        return named
    by_statistic: dict[Statistic, list[Column]] = {statistic: [] for statistic in Statistic}
    for column in family:
        if column in times:
            by_statistic[column.says.statistic].append(column)
    if repeats := [column for column in by_statistic[Statistic.NONE] if column.role is Role.REPEAT]:
        return repeats
    return next((by_statistic[statistic] for statistic in _PREFERENCE if by_statistic[statistic]), [])


def _name_of_only_time(column: Column, has_statistics: bool) -> str:
    """`gemm mean` is gemm. `mean_filter` keeps its whole name, unless other statistics show that it is one."""
    says = column.says
    ends_in_mean = says.statistic is Statistic.MEAN and says.label.startswith(says.stem)
    return says.stem if has_statistics or ends_in_mean else says.label


def _measure(name: str, column: Column, stddev: Column | None) -> Measure:
    is_statistic = column.says.statistic and name == column.says.stem
    return Measure(
        name, [column], stddev, summarised=bool(stddev or is_statistic or PLUS_MINUS.search(column.cells[0]))
    )


def _note_unused(unused: list[Column], note: Callable[[str], None]) -> None:
    for column in unused:
        if column.says.statistic is Statistic.ERROR:
            note(
                f"{column} was left out, as it may be a standard deviation, a standard error or a confidence interval. "
                "If it is the first, call it stddev."
            )
    if others := [column for column in unused if column.says.statistic is not Statistic.ERROR]:
        note(f"Left out, as further statistics: {headers_of(others)}. --time-column makes one a time.")
