"""A run as a JSON file. docs/file-format.md describes it."""

import contextlib
import dataclasses
import json
from collections.abc import Mapping, Sequence, Sized
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from perfmodels.common.files import read_input
from perfmodels.common.notes import UNCLASSIFIED, Note, as_note
from perfmodels.errors import DataError, NewerFormatError
from perfmodels.measurements.columns import COLUMNS
from perfmodels.measurements.entries import Entries, Floats, plain_list
from perfmodels.measurements.history import Run
from perfmodels.measurements.series import RunInfo, Series
from perfmodels.store import schema

FORMAT = "perfmodels-run"
VERSION = 1

_LONGEST_HEAD_LINE = 1 << 20  # bytes; a file that was saved on one line is not read whole for its head
_BEFORE_JSON = b" \t\r\n\0\xef\xbb\xbf\xfe\xff"  # blanks and byte-order marks, in UTF-8 or UTF-16

# Files that hold only the text: how a warning begins, and its kind, for the kinds that code has to recognise.
_RELEASED_KINDS = {
    "Failed at": "failed",
}


class Head(NamedTuple):
    """What a listing needs. It comes first in a file, so that no samples have to be read for it."""

    symbol: str
    host: str
    architectures: list[str]
    """The architecture of each series that has entries. Names may repeat."""
    empty_series: int


def head_of(run: Run) -> Head:
    archs = [series.arch for series in run.series if series.entries]
    return Head(run.info.symbol, run.info.host, archs, len(run.series) - len(archs))


def read_head(path: Path) -> Head:
    """A run's head, from the first lines of its file if they are as `encode` wrote them."""
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError, RecursionError, msgspec.ValidationError):
        fields = _first_fields(path, count=len(("format", "format_version", *Head._fields)))
        if fields["format"] == FORMAT and fields["format_version"] == VERSION:
            return msgspec.convert([fields[name] for name in Head._fields], Head)
    return head_of(read(path))  # it is laid out in another way, or has a fault to be named


def _first_fields(path: Path, count: int) -> Any:
    with path.open("rb", buffering=256) as file:  # a listing opens thousands, and needs little of each
        lines = [file.readline(_LONGEST_HEAD_LINE) for _ in range(1 + count)]  # the first is the opening brace
    return json.loads(b"".join(lines).rstrip().removesuffix(b",") + b"}")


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
    encoded = {name: getattr(series, name) for name in fields}
    if series.warnings:
        encoded["warning_details"] = details_of(series.warnings)
    return {**encoded, "entries": columns}


def looks_like_json(path: Path) -> bool:
    """Whether a file is meant as JSON, damaged or not."""
    if path.suffix == ".json":
        return True
    try:
        with path.open("rb") as file:
            return file.read(256).lstrip(_BEFORE_JSON).startswith(b"{")
    except OSError:
        return True  # so that `read` says why it cannot be read


def read(path: Path) -> Run:
    """The run in a file. An error names the file, and says what to do."""
    content = read_input(path)
    try:
        return decode(content)
    except NewerFormatError as error:
        raise NewerFormatError(f"{path} {error}") from None
    except DataError as error:
        raise DataError(f"{path} is damaged or not a run file: {error}. Restore it or remove it.") from None


def decode(content: bytes) -> Run:
    document = _parse(content)
    try:
        _check_version(msgspec.convert(document, schema.Version).format_version)
        stored = msgspec.convert(document, schema.StoredRun)
        for series in stored.series:
            msgspec.convert(series.device, schema.StoredDevice)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise DataError(str(error)) from None
    _check_date(stored.date)
    info = RunInfo(**{field.name: getattr(stored, field.name) for field in dataclasses.fields(RunInfo)})
    return Run(info, tuple(_decode_series(series, info) for series in stored.series))


def _parse(content: bytes) -> dict[str, Any]:
    # Unlike msgspec's parser, this one gives the line of a fault, and takes names that are not valid Unicode.
    try:
        document = json.loads(content)
    except json.JSONDecodeError as error:
        raise DataError(f"at line {error.lineno}, column {error.colno}, the JSON is broken ({error.msg})") from None
    except (ValueError, RecursionError) as error:
        raise DataError(f"it is not JSON ({error})") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise DataError(f'it lacks "format": "{FORMAT}"')
    return document


def _check_version(version: int) -> None:
    if version > VERSION:
        raise NewerFormatError(  # `read` puts the file's name first
            f"was written by a newer perfmodels: it has format version {version}, and this one reads up to "
            f"{VERSION}. Upgrade perfmodels to read it."
        )
    if version < 1:
        raise DataError(f'"format_version" is {version}, which never existed')


def _check_date(date: str) -> None:
    try:
        datetime.fromisoformat(date)
    except ValueError:
        raise DataError(f'"date" is {date!r}, not an ISO 8601 date') from None


def _decode_series(stored: schema.StoredSeries, info: RunInfo) -> Series:
    return Series(
        arch=stored.arch,
        variant=stored.variant,
        metric=stored.metric,
        size_unit=stored.size_unit,
        device=stored.device,
        planned=tuple(stored.planned),
        finished=stored.finished,
        warnings=notes_from(stored.warnings, stored.warning_details),
        extra=stored.extra,
        entries=_decode_entries(stored.entries),
        runs=(info,),
    )


def _decode_entries(stored: schema.StoredEntries) -> Entries:
    present = [name for name in COLUMNS if getattr(stored, name) is not None]
    columns = {name: _numbers(name, getattr(stored, name)) for name in present}
    params = {name: _numbers(name, values) for name, values in stored.params.items()}
    count = len(stored.time)
    every_column: list[tuple[str, Sized | None]] = [*columns.items(), *params.items(), *stored.extra.items()]
    every_column += [("raw", stored.raw), ("conditions", stored.conditions)]
    for name, values in every_column:
        if values is not None and len(values) != count:
            raise DataError(f'the column "{name}" has {len(values)} values where "time" has {count}')
    for name in ("time", "mean"):
        if np.isnan(columns[name]).any():
            raise DataError(f'"{name}" has no value at position {np.isnan(columns[name]).argmax()}')
    return Entries(columns, params, stored.raw, stored.extra, stored.conditions)


def _numbers(name: str, column: schema.Column) -> Floats:
    values = np.array(column, dtype=float)
    bad = np.isinf(values) | (values < 0)
    if bad.any():
        raise DataError(f'"{name}" is {values[bad.argmax()]} at position {bad.argmax()}, not a finite number from 0 up')
    return values


def details_of(warnings: Sequence[str]) -> list[dict[str, Any]]:
    """What a file holds under `warning_details`: an object for each warning."""
    return [_details(as_note(warning)) for warning in warnings]


def _details(note: Note) -> dict[str, Any]:
    # A figure that JSON cannot hold must not cost the timings that it is about.
    text = json.dumps(note.figures, default=lambda value: value.item() if isinstance(value, np.generic) else str(value))
    figures = json.loads(text, parse_constant=lambda _: None)
    return {"kind": note.kind, "advice": note.advice, "python_advice": note.python_advice, "figures": figures}


def notes_from(texts: Sequence[str], details: Sequence[Mapping[str, Any]]) -> tuple[Note, ...]:
    """The warnings of a file. The text counts, so details that do not go with it are passed over."""
    if len(details) != len(texts):
        return tuple(map(_from_text, texts))
    return tuple(map(_from_details, texts, details))


def _from_details(text: str, details: Mapping[str, Any]) -> Note:
    advice = details["advice"]
    if advice and not text.endswith(f" {advice}"):
        return _from_text(text)
    finding = text.removesuffix(f" {advice}") if advice else text
    note = Note(details["kind"], finding, advice, python_advice=details["python_advice"])
    note.figures = details["figures"]
    return note


def _from_text(text: str) -> Note:
    for beginning, kind in _RELEASED_KINDS.items():
        if text.startswith(beginning):
            return Note(kind, text)
    return Note(UNCLASSIFIED, text)
