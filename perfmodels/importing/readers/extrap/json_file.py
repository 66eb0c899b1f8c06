"""Extra-P's JSON layouts: nested, joined by ids, JSON Lines, and TaLPas."""

import re
from collections.abc import Iterator
from typing import TypeVar

import msgspec

from perfmodels.errors import DataError
from perfmodels.importing.document import Document
from perfmodels.importing.parsing.json_objects import Finite, Index, Json, Name, has_keys, objects_with
from perfmodels.importing.reader import Hints, Reader, Report
from perfmodels.importing.readers import own_csv
from perfmodels.importing.readers.extrap.metrics import ROOT, Measured, fill

_T = TypeVar("_T")

_RECORD = re.compile(r'\{\s*+"(?:params|parameters)"\s*+:\s*+\{')
_START = re.compile(r'\s*+\{\s*+"(?:callpaths|parameters)"\s*+:\s*+\[')
_TALPAS = re.compile(r'[}"\d]\s?;\s?"(?:parameters|metric|callpath|value)"\s?:')
_STRING_OR_SEMICOLON = re.compile(r'("(?>(?:[^"\\\n]++|\\.)*)"?)|;')


class _Record(msgspec.Struct):
    """A line of JSON Lines or of TaLPas."""

    value: Finite | list[Finite]
    callpath: str | None = None
    metric: str | None = None


class _AtPoint(msgspec.Struct):
    """A row of the nested layout."""

    point: Finite | list[Finite]
    values: Finite | list[Finite]


def read(document: Document, hints: Hints) -> list[Report]:
    if has_keys(document, "measurements") or _START.match(document.text):
        reports = [_whole(root, hints) for root in objects_with(document, "measurements")]
        if reports:
            return reports
    layout = "Extra-P JSON Lines"
    if _TALPAS.search(document.text):  # which is JSON Lines with semicolons for commas
        text = _STRING_OR_SEMICOLON.sub(lambda found: found[1] or ",", document.text)
        layout, document = "Extra-P TaLPas", Document.of_text(document.name, text)
    measured = []
    ours_by_host: dict[str, Report] = {}
    for record in objects_with(document, "value", "params", "parameters"):
        if record.at("perfmodels").value is None:
            measured.append(_record(record))
        else:
            _add_own(record.at("perfmodels"), ours_by_host)
    reports = list(ours_by_host.values())
    if measured:
        reports.append(fill(Report(layout=layout), measured, hints))
    return reports


def _add_own(entry: Json, reports: dict[str, Report]) -> None:
    """Our exports carry the whole entry, so that nothing is lost on the way back."""
    host = entry.at("host").typed(str | None) or ""
    report = reports.setdefault(host, Report(layout="Extra-P JSON Lines from perfmodel-export", host=host or None))
    try:
        report.timings.append(own_csv.timing_from(entry.value))
    except DataError as error:
        raise DataError(f"{entry.path}: {error}") from None


def _as_list(numbers: float | list[float]) -> list[float]:
    return numbers if isinstance(numbers, list) else [numbers]


def _record(line: Json) -> Measured:
    params = line.at("params") if line.at("parameters").value is None else line.at("parameters")
    point = {name: value.typed(Finite) for name, value in params.members().items()}
    record = line.typed(_Record)
    region, metric = (record.callpath or "").strip(), (record.metric or "").strip()
    return Measured(line.at("value").path, region or ROOT, metric, point, _as_list(record.value))


def _whole(root: Json, hints: Hints) -> Report:
    if isinstance(root.at("measurements").value, list):
        return fill(Report(layout="Extra-P JSON with ids"), list(_joined(root)), hints)
    return fill(Report(layout="Extra-P JSON"), list(_nested(root)), hints)


def _nested(root: Json) -> Iterator[Measured]:
    names = [name.strip() for name in root.at("parameters").typed(list[Name])]
    if len(set(names)) < len(names):
        raise root.at("parameters").wrong("names that differ")
    for region, metrics in root.at("measurements").members().items():
        for metric, rows in metrics.members().items():
            for row in rows.items():
                at_point = row.typed(_AtPoint)
                coordinates = _as_list(at_point.point)
                if len(coordinates) != len(names):
                    raise row.at("point").wrong(f"one number for each of the {len(names)} parameters")
                point = dict(zip(names, coordinates, strict=True))
                yield Measured(row.path, region.strip() or ROOT, metric, point, _as_list(at_point.values))


def _joined(root: Json) -> Iterator[Measured]:
    parameters, regions, metrics = (_names_by_id(root.at(key)) for key in ("parameters", "callpaths", "metrics"))
    points = {id_: _point(coordinate, parameters) for id_, coordinate in _by_id(root.at("coordinates")).items()}
    for row in root.at("measurements").items():
        region, metric = _look_up(row.at("callpath_id"), regions), _look_up(row.at("metric_id"), metrics)
        point = _look_up(row.at("coordinate_id"), points)
        yield Measured(row.path, region or ROOT, metric, point, _as_list(row.at("value").typed(Finite | list[Finite])))


def _point(coordinate: Json, parameters: dict[int, str]) -> dict[str, float]:
    pairs = coordinate.at("parameter_value_pairs").items()
    return {_look_up(pair.at("parameter_id"), parameters): pair.at("parameter_value").typed(Finite) for pair in pairs}


def _by_id(table: Json) -> dict[int, Json]:
    found: dict[int, Json] = {}
    for item in table.items():
        if found.setdefault(item.at("id").typed(Index), item) is not item:
            raise item.at("id").wrong("an id that is not yet taken")
    return found


def _names_by_id(table: Json) -> dict[int, str]:
    return {id_: item.at("name").typed(str).strip() for id_, item in _by_id(table).items()}


def _look_up(reference: Json, known: dict[int, _T]) -> _T:
    id_ = reference.typed(Index)
    if id_ not in known:
        raise reference.wrong("an id that the file defines")
    return known[id_]


def recognises(document: Document) -> bool:
    text = document.text
    whole = has_keys(document, "measurements") and any(has_keys(document, key) for key in ("point", "coordinate_id"))
    lines = has_keys(document, "value") and any(has_keys(document, key) for key in ("params", "parameters"))
    return whole or lines or bool(_START.match(text) or _RECORD.match(text.lstrip()))


READER = Reader("extrap", recognises, read)
