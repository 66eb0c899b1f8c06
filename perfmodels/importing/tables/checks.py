"""Checking the roles that a table's headers propose against its data, in whatever language the headers are."""

import re

import numpy as np

from perfmodels.common.text import quoted
from perfmodels.common.units import seconds_in
from perfmodels.importing.reader import Reading, Undecided
from perfmodels.importing.tables import evidence
from perfmodels.importing.tables.choices import reference, undecided
from perfmodels.importing.tables.columns import Column, headers_of
from perfmodels.importing.tables.evidence import Repeats
from perfmodels.importing.tables.roles import Roles
from perfmodels.importing.tables.vocabulary import Role, Statistic
from perfmodels.store.pooling import FAR_APART

_ENDS_IN_A_FIGURE = re.compile(r"\s\d+[.,]\d+ ?(\w{1,3})$")
_NAMES_LOOKED_AT = 200
_ALIKE = 1.1  # times that are closer than this factor are repeats, whatever their order
_UNLIKE = 1.25  # and those that are further apart are not, if they differ in something that was chosen


def check_roles(roles: Roles, columns: list[Column]) -> None:
    """Correct what the data contradicts. What the user has named stays as it is.

    Raises:
        Undecided: The data allows two readings.
    """
    _check_names(roles)
    _drop_derived_settings(roles)
    if roles.measures:
        _drop_ratios(roles)
        _drop_row_counters(roles)
        _add_settings_that_explain(roles, columns)
        _ask_about_totals(roles, columns)
    for column in roles.left_out:
        if column.role is Role.COUNT or column.key in ("iterations", "iters"):
            roles.notes.append(f"The times were taken as they stand, and not divided by {column}.")
    if roles.left_out:
        roles.notes.append(
            f"Left out, as neither settings nor times: {headers_of(roles.left_out)}. --time-column makes one a time."
        )


def _check_names(roles: Roles) -> None:
    names = roles.name.cells.texts[:_NAMES_LOOKED_AT] if roles.name and roles.name not in roles.named else []
    timed = [name for name in names if (found := _ENDS_IN_A_FIGURE.search(name)) and seconds_in(found[1])]
    if 2 * len(timed) > len(names):
        raise Undecided(
            f"names such as {quoted(timed[0][:60])} end in a time, so its columns are not what they seem. "
            "Read its lines with --pattern, or name the column with --name-column."
        )


def _drop_derived_settings(roles: Roles) -> None:
    """As the items for each worker, or the shape of a grid of ranks. As a further axis it would split every curve."""
    for column in reversed([one for one in roles.settings if one not in roles.named and one.head.varies]):
        others = [one for one in roles.axes if one is not column]
        if column.role is Role.VARIANT:
            is_derived = not evidence.tells_apart(column, others)
        else:
            is_derived = column.numeric and evidence.is_product_of(column, [one for one in others if one.numeric])
        if is_derived:
            roles.settings.remove(column)
            roles.left_out.append(column)


def _drop_ratios(roles: Roles) -> None:
    """A speed-up or an efficiency is no time, although no header may say so."""
    for place, measure in reversed(list(enumerate(roles.measures))):
        column, earlier = measure.columns[0], [one.columns[0] for one in roles.measures[:place]]
        is_guessed = column.role is Role.UNKNOWN and column not in roles.named
        if is_guessed and any(evidence.is_ratio_to(column, time, roles.axes) for time in earlier):
            roles.measures.remove(measure)
            roles.left_out.append(column)


def _drop_row_counters(roles: Roles) -> None:
    for column in roles.axes:
        if column in roles.named or column.role is not Role.UNKNOWN or not evidence.counts_up(column):
            continue
        repeats = Repeats(roles.time.values, [one for one in roles.axes if one is not column])
        is_noise = repeats.spread < FAR_APART and not (repeats.trend_along(column) or repeats.explained_by(column))
        if repeats.spread < _ALIKE or is_noise:
            roles.size = None if roles.size is column else roles.size
            roles.settings = [one for one in roles.settings if one is not column]
            roles.notes = [note for note in roles.notes if not note.startswith(f"The size is {column}")]
            roles.counters.append(column)
    roles.notes += [f"Rows that differ only in {one} were taken as samples of one thing." for one in roles.counters]


def _add_settings_that_explain(roles: Roles, columns: list[Column]) -> None:
    """A column that is no axis would pool its rows, whatever its header calls it."""
    measured = [column for measure in roles.measures for column in (*measure.columns, measure.stddev)]
    measured += [amount.column for amount in roles.amounts]
    for column in columns:
        if column in (*roles.axes, *roles.named, *roles.statuses, roles.unit, *measured):
            continue
        is_statistic = column.says.statistic not in (Statistic.NONE, Statistic.ERROR)
        if (
            is_statistic
            or column.says.unit
            or column.says.words & {"time"}
            or not evidence.tells_apart(column, roles.axes)
        ):
            continue
        repeats = Repeats(roles.time.values, roles.axes)
        power = repeats.power_of_time(column)
        if power == -1 or (power == 1 and column.role is not Role.COUNT):
            continue  # it was computed from the time, as a rate is
        if column in roles.counters or column.role is Role.REMARK:
            if repeats.trend_along(column) or (repeats.explained_by(column) and column not in roles.counters):
                roles.doubtful.append(column)
        elif _looks_like_a_setting(column, repeats, roles):
            roles.settings.append(column)
            roles.count = None if roles.count is column else roles.count
            roles.left_out, roles.doubtful = (
                [c for c in own if c is not column] for own in (roles.left_out, roles.doubtful)
            )
        elif column not in roles.doubtful and column is not roles.count and evidence.looks_chosen(column):
            roles.doubtful.append(column)


def _looks_like_a_setting(column: Column, repeats: Repeats, roles: Roles) -> bool:
    if not evidence.looks_chosen(column):
        return False
    stands_first = column.position < roles.time.position
    if stands_first and (repeats.spread > _UNLIKE or (column is roles.count and column.key == "count")):
        return True
    return repeats.spread > _ALIKE and repeats.explained_by(column)


def _ask_about_totals(roles: Roles, columns: list[Column]) -> None:
    """Round numbers that fall as the size grows may be the calls that a total is of."""
    if roles.count or roles.size is None or "total" not in roles.time.says.words:
        return
    for column in roles.left_out:
        if column.numeric and column.whole and column.varies and evidence.looks_chosen(column):
            along_sizes = column.values[np.argsort(roles.size.values)]
            if (np.diff(along_sizes) <= 0).all():
                choices = [
                    Reading("If each time is that of so many calls", ["--count-column", reference(column)]),
                    Reading("If it is that of one", ["--ignore-column", reference(column)]),
                ]
                raise undecided(f"{roles.time} may be the total of as many calls as {column} says.", columns, choices)
