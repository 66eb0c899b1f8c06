"""A run as a JSON file. docs/file-format.md describes it."""

import contextlib
import dataclasses
import json
from datetime import datetime
from pathlib import Path
from types import NoneType
from typing import Any, NamedTuple

import numpy as np

from perfmodels.common.files import read_input
from perfmodels.errors import DataError, NewerFormatError
from perfmodels.model.entries import COLUMNS, Entries, Floats, plain_list
from perfmodels.model.history import Run, RunInfo, Series

FORMAT = "perfmodels-run"
VERSION = 1

_REQUIRED: Any = object()


class Head(NamedTuple):
    """What a listing needs. It comes first in a file, so that no samples have to be read for it."""

    symbol: str
    host: str
    architectures: list[str]
    """Of each series that has entries."""
    empty_series: int


def head_of(run: Run) -> Head:
    archs = [series.arch for series in run.series if series.entries]
    return Head(run.info.symbol, run.info.host, archs, len(run.series) - len(archs))


def read_head(path: Path) -> Head:
    with (
        contextlib.suppress(OSError, ValueError, LookupError, TypeError, RecursionError),
        path.open("rb", buffering=256) as file,
    ):
        lines = b"".join(file.readline(1 << 20) for _ in range(3 + len(Head._fields)))
        fields = json.loads(lines.rstrip().removesuffix(b",") + b"}")
        head = Head(*(fields[name] for name in Head._fields))
        texts = all(isinstance(text, str) for text in (head.symbol, head.host, *head.architectures))
        if texts and (fields["format"], fields["format_version"]) == (FORMAT, VERSION):
            return head
    return head_of(read(path))  # it is laid out in another way, or has a fault to be named


def encode(run: Run) -> bytes:
    """One line a field and one a series, so that a person can read the file and git can compare two."""
    head: dict[str, Any] = {"format": FORMAT, "format_version": VERSION, **head_of(run)._asdict()}
    head |= {**dataclasses.asdict(run.info), "finished": run.finished}
    lines = [f'"{key}": {json.dumps(value, allow_nan=False)},' for key, value in head.items()]
    series = ",\n".join(json.dumps(_encode_series(series), allow_nan=False) for series in run.series)
    return "\n".join(["{", *lines, '"series": [', series, "]", "}", ""]).encode("ascii")


def _encode_series(series: Series) -> dict[str, Any]:
    entries = series.entries
    columns: dict[str, Any] = {name: plain_list(values) for name, values in entries.columns.items()}
    columns["params"] = {name: plain_list(values) for name, values in entries.params.items()}
    columns["extra"] = entries.extra
    columns["raw"] = entries.packed
    if entries.packed_conditions:
        columns["conditions"] = entries.packed_conditions
    fields = ("arch", "variant", "metric", "size_unit", "device", "planned", "finished", "warnings", "extra")
    return {**{name: getattr(series, name) for name in fields}, "entries": columns}


def looks_like_one(path: Path) -> bool:
    """Whether a file is meant as JSON, damaged or not."""
    with contextlib.suppress(OSError), path.open("rb") as file:
        return path.suffix == ".json" or file.read(256).lstrip(b" \t\r\n\0\xef\xbb\xbf\xfe\xff").startswith(b"{")
    return True


def read(path: Path) -> Run:
    content = read_input(path)
    try:
        return decode(content)
    except NewerFormatError as error:
        raise NewerFormatError(f"{path} {error}") from None
    except DataError as error:
        raise DataError(f"{path} is damaged or not a run file: {error}. Restore it or remove it.") from None


def decode(content: bytes) -> Run:
    try:
        document = json.loads(content)
    except json.JSONDecodeError as error:
        raise DataError(f"at line {error.lineno}, column {error.colno}, the JSON is broken ({error.msg})") from None
    except (ValueError, RecursionError) as error:
        raise DataError(f"it is not JSON ({error})") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise DataError(f'it lacks "format": "{FORMAT}"')
    version = _field(document, "format_version", int)
    if version > VERSION:
        raise NewerFormatError(
            f"was written by a newer perfmodels: it has format version {version}, and this one reads up to "
            f"{VERSION}. Upgrade perfmodels to read it."
        )
    if version < 1:
        raise DataError(f'"format_version" is {version}, which never existed')
    info = _decode_info(document)
    return Run(info, tuple(_decode_series(item, info) for item in _items(document, "series", list, dict, _REQUIRED)))


def _decode_info(document: dict[str, Any]) -> RunInfo:
    date = _field(document, "date", str)
    try:
        datetime.fromisoformat(date)
    except ValueError:
        raise DataError(f'"date" is {date!r}, not an ISO 8601 date') from None
    return RunInfo(
        **{name: _field(document, name, str) for name in ("symbol", "host", "id", "revision", "source")},
        **{name: _field(document, name, (str, NoneType), None) for name in ("label", "commit")},
        **{name: _field(document, name, dict, {}) for name in ("machine", "settings", "extra")},
        sequence=_field(document, "sequence", int),
        date=date,
        versions=_items(document, "versions", dict, str, {}),
        counters=_items(document, "counters", dict, dict, {}),
    )


def _decode_series(item: dict[str, Any], info: RunInfo) -> Series:
    for fact in ("name", "uuid"):
        _field(_field(item, "device", dict, {}), fact, (str, NoneType), None)
    return Series(
        arch=_field(item, "arch", str),
        variant=_items(item, "variant", dict, str, {}),
        metric=_field(item, "metric", str),
        size_unit=_field(item, "size_unit", (str, NoneType)),
        device=_field(item, "device", dict, {}),
        planned=tuple(_items(item, "planned", list, dict, [])),
        finished=_field(item, "finished", bool),
        warnings=tuple(_items(item, "warnings", list, str, [])),
        extra=_field(item, "extra", dict, {}),
        entries=_decode_entries(_field(item, "entries", dict)),
        runs=(info,),
    )


def _decode_entries(table: dict[str, Any]) -> Entries:
    present = [name for name in COLUMNS if name in table or name in ("time", "mean")]
    columns = {name: _numbers(table, name) for name in present}
    named = _field(table, "params", dict, {})
    params = {name: _numbers(named, name) for name in named}
    extra = _items(table, "extra", dict, list, {})
    raw, conditions = (
        None if table.get(name) is None else _items(table, name, list, (str, NoneType), _REQUIRED)
        for name in ("raw", "conditions")
    )
    count = len(columns["time"])
    for name, values in [*columns.items(), *params.items(), *extra.items(), ("raw", raw), ("conditions", conditions)]:
        if values is not None and len(values) != count:
            raise DataError(f'the column "{name}" has {len(values)} values where "time" has {count}')
    for name in ("time", "mean"):
        if np.isnan(columns[name]).any():
            raise DataError(f'"{name}" has no value at position {np.isnan(columns[name]).argmax()}')
    return Entries(columns, params, raw, extra, conditions)


def _numbers(table: dict[str, Any], name: str) -> Floats:
    try:
        values = np.array(_items(table, name, list, (int, float, NoneType), _REQUIRED), dtype=float)
    except OverflowError:
        raise DataError(f'"{name}" holds a number too large to be a measurement') from None
    bad = np.isinf(values) | (values < 0)
    if bad.any():
        raise DataError(f'"{name}" is {values[bad.argmax()]} at position {bad.argmax()}, not a finite number from 0 up')
    return values


def _field(document: dict[str, Any], name: str, kind: type | tuple[type, ...], default: Any = _REQUIRED) -> Any:
    value = document.get(name, default)
    if value is _REQUIRED:
        raise DataError(f'"{name}" is missing')
    _check_kind([value], kind, f'"{name}" is')
    return value


def _items(document: dict[str, Any], name: str, outer: type, inner: type | tuple[type, ...], default: Any) -> Any:
    """A list or an object, with the kind of each of its values checked."""
    value = _field(document, name, outer, default)
    _check_kind(value.values() if outer is dict else value, inner, f'"{name}" holds')
    return value


def _check_kind(values: Any, kind: type | tuple[type, ...], subject: str) -> None:
    kinds = kind if isinstance(kind, tuple) else (kind,)
    if not set(map(type, values)) <= set(kinds):
        found = next(value for value in values if type(value) not in kinds)
        expected = {str: "text", int: "a number", bool: "true or false", list: "a list", dict: "an object"}[kinds[0]]
        raise DataError(f"{subject} {repr(found)[:40]} where {expected} was expected")
