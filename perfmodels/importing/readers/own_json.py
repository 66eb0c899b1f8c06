"""People's own JSON and JSON Lines, flattened into tables."""

import itertools
from collections.abc import Collection, Iterable
from typing import Any

from perfmodels.errors import DataError
from perfmodels.importing.document import Document
from perfmodels.importing.parsing.json_objects import values_in
from perfmodels.importing.reader import IN_ANY_TEXT, Hints, Reader, Report
from perfmodels.importing.tables.columns import columns_of, states_times
from perfmodels.importing.tables.headers import heading
from perfmodels.importing.tables.numbers import is_number
from perfmodels.importing.tables.reader import reports_of
from perfmodels.importing.tables.table import Table, tables_of
from perfmodels.importing.tables.vocabulary import ROLES_OF_TIMES, Role

Row = dict[str, str]

_DEEPEST = 30
_BARE = "time"  # the header of numbers that only keys describe


def read(document: Document, hints: Hints) -> list[Report]:
    tables = _tables(document)
    if not tables:
        raise DataError("its JSON holds no numbers.")
    return reports_of(tables, document, hints, ",", "JSON")


def _tables(document: Document) -> list[Table]:
    """A row's place among them stands for its line."""
    values = list(values_in(document))
    rows = _rows(values[0] if len(values) == 1 else values, _BARE, depth=0)
    return tables_of(enumerate((row for row in rows if any(map(is_number, row.values()))), 1))


def _rows(value: Any, header: str, depth: int) -> list[Row]:
    """`header` is that of a bare value here."""
    if depth > _DEEPEST:
        raise DataError("its JSON is nested too deep to be a result.")
    value = _as_list_if_numbered(value)
    if isinstance(value, list):
        if _is_row(value) and depth and not all(isinstance(item, int | float | None) for item in value):
            return [{f"column {place}": _text(item) for place, item in enumerate(value, 1)}]
        items = [item for item in value if isinstance(item, list | dict)] or value
        if len(items) > 1 and all(isinstance(item, list) and len(item) == 2 and _is_row(item) for item in items):
            return [{"size": _text(size), header: _text(amount)} for size, amount in items]
        return [row for item in items for row in _rows(item, header, depth + 1)]
    if not isinstance(value, dict):
        return [{header: _text(value)}]
    value = {key: _as_list_if_numbered(member) for key, member in value.items()}
    return _of_keys(value, header, depth) if _keys_are_values(value) else _of_fields(value, depth)


def _as_list_if_numbered(value: Any) -> Any:
    """As pandas writes a column."""
    is_numbered = isinstance(value, dict) and len(value) > 1 and list(value) == list(map(str, range(len(value))))
    return list(value.values()) if is_numbered else value


def _is_row(values: list[Any]) -> bool:
    return not any(isinstance(value, list | dict) for value in values)


def _keys_are_values(members: dict[str, Any]) -> bool:
    """Whether they are sizes or kernels, and not the names of fields."""
    if all(map(is_number, members)):
        return True
    are_alike = len(set(map(type, members.values()))) == 1 and all(members.values())
    are_objects = all(isinstance(member, dict) for member in members.values())
    if are_objects and not set.intersection(*map(set, members.values())):
        return all(is_number(key) for member in members.values() for key in member)
    return are_alike and not _is_row(list(members.values())) and not any(heading(key).role for key in members)


def _of_keys(members: dict[str, Any], header: str, depth: int) -> list[Row]:
    rows = [(key, row) for key, member in members.items() for row in _rows(member, header, depth + 1)]
    fields = {field for _, row in rows for field in row}
    roles = {heading(field).role for field in fields}
    only_repeats_fields = all(set(key.split(",")) <= set(row.values()) for key, row in rows)
    is_wrapper = len(members) == 1 and not is_number(*members) and (Role.NAME in roles or _is_listed(members))
    if only_repeats_fields or is_wrapper:
        return [row for _, row in rows]
    kind, role = ("size", Role.SIZE) if all(map(is_number, members)) else ("name", Role.NAME)
    key_header = kind if role not in roles else next(f"key {n}" for n in itertools.count(1) if f"key {n}" not in fields)
    return [{key_header: key, **row} for key, row in rows]


def _is_listed(members: dict[str, Any]) -> bool:
    """As in {"results": [{...}]}, whose key names nothing."""
    return all(isinstance(member, list) and isinstance(member[0], dict) for member in members.values())


def _of_fields(members: dict[str, Any], depth: int) -> list[Row]:
    """Lists of one length are columns. Of other members that hold rows, those with times count, or else the largest."""
    own: Row = {}
    columns: dict[int, dict[str, list[Any]]] = {}
    nested: dict[str, list[Row]] = {}
    for key, member in members.items():
        if isinstance(member, list) and member and _is_row(member):
            columns.setdefault(len(member), {})[key] = member
        elif not isinstance(member, list | dict):
            own[key] = _text(member)
        elif len(rows := _rows(member, key if _is_time(key) else _BARE, depth + 1)) == 1:
            own |= {_field(key, field, own): text for field, text in rows[0].items()}
        elif rows:
            nested[key] = [{_field(key, field, ()): text for field, text in row.items()} for row in rows]
    parts = _told_apart(nested)
    for alike in columns.values():
        parts.append([dict(zip(alike, map(_text, row), strict=True)) for row in zip(*alike.values(), strict=True)])
    timed = [part for part in parts if _has_time(part[0])]
    lacks_unit = not any(heading(field).unit for part in timed for field in part[0])
    if _has_time(own) and (not timed or (lacks_unit and any(heading(field).unit for field in own))):
        return [own]
    rows = [row for part in timed for row in part] or max(parts, key=len, default=[])
    if not rows:
        return [own]
    # Times beside the samples sum them up, and what only a whole file has says where and when it was made.
    kept = {field: text for field, text in own.items() if not _is_time(field) and (depth or _describes_rows(field))}
    return [kept | row for row in rows]


def _told_apart(parts: dict[str, list[Row]]) -> list[list[Row]]:
    """A key is kept where several members have times, or where nothing else says what bare numbers are of."""
    several = sum(_has_time(rows[0]) for key, rows in parts.items() if not _is_time(key)) > 1
    told = []
    for key, rows in parts.items():
        is_needed = not _is_time(key) and (several or rows[0].keys() == {"size", _BARE})
        header = "part" if any(heading(field).role is Role.NAME for field in rows[0]) else "name"
        told.append([{header: key, **row} for row in rows] if is_needed else rows)
    return told


def _field(outer: str, inner: str, taken: Collection[str]) -> str:
    """The mean in {"time_ms": {"mean": 1}} needs its outer key, and the n in {"params": {"n": 1}} does not."""
    needs_outer = _is_time(outer) and not inner.startswith(outer) and heading(inner).role in (Role.TIME, Role.UNKNOWN)
    return f"{outer} {inner}" if needs_outer or inner in taken else inner


def _is_time(field: str) -> bool:
    return heading(field).role in ROLES_OF_TIMES


def _has_time(fields: Iterable[str]) -> bool:
    return any(map(_is_time, fields))


def _describes_rows(field: str) -> bool:
    return heading(field).role in (Role.NAME, Role.SIZE, Role.SETTING, Role.UNIT)


def _text(value: Any) -> str:
    return "" if value is None else str(value).strip()


def recognises(document: Document) -> bool:
    if not document.has('":') or document.has('"perfmodels-'):
        return False
    try:
        return any(states_times(columns_of(table)) for table in _tables(document))
    except DataError:
        return document.text.lstrip().startswith(("{", "["))


READER = Reader("json", recognises, read, precedence=IN_ANY_TEXT)
