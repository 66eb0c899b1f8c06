"""Extra-P's JSON layouts: nested, joined by ids, JSON Lines, and TaLPas."""

import re
from collections.abc import Iterator
from typing import TypeVar

from perfmodels.errors import DataError
from perfmodels.importing.document import Document
from perfmodels.importing.reader import Hints, Reader, Report
from perfmodels.importing.readers import own_csv
from perfmodels.importing.readers.extrap_metrics import ROOT, Measured, fill
from perfmodels.importing.readers.json_fields import Node, has_keys, roots

_T = TypeVar("_T")

_RECORD = re.compile(r'\{\s*+"(?:params|parameters)"\s*+:\s*+\{')
_START = re.compile(r'\s*+\{\s*+"(?:callpaths|parameters)"\s*+:\s*+\[')
_TALPAS = re.compile(r'[}"\d]\s?;\s?"(?:parameters|metric|callpath|value)"\s?:')
_STRING_OR_SEMICOLON = re.compile(r'("(?:[^"\\\n]++|\\.)*+"?)|;')


def read(document: Document, hints: Hints) -> list[Report]:
    if has_keys(document, "measurements") or _START.match(document.text):
        reports = [_whole(root, hints) for root in roots(document, "measurements")]
        if reports:
            return reports
    layout = "Extra-P JSON Lines"
    if _TALPAS.search(document.text):
        text = _STRING_OR_SEMICOLON.sub(lambda found: found[1] or ",", document.text)
        layout, document = "Extra-P TaLPas", Document(document.name, text.encode("utf-8", "replace"))
    found, own = list[Measured](), dict[str, Report]()
    for record in roots(document, "value", "params", "parameters"):
        if record["perfmodels"]:
            _add_own(record["perfmodels"], own)
        else:
            found.append(_record(record))
    return [*own.values(), *([fill(Report(layout=layout), found, hints)] if found else [])]


def _add_own(node: Node, reports: dict[str, Report]) -> None:
    """Our exports carry the whole entry, so that nothing is lost on the way back."""
    host = node["host"].text() if node["host"] else ""
    report = reports.setdefault(host, Report(layout="Extra-P JSON Lines from perfmodel-export", host=host or None))
    try:
        report.timings.append(own_csv.timing_from(node.value))
    except DataError as error:
        raise DataError(f"{node.path}: {error}") from None


def _values(node: Node) -> list[float]:
    return [one.number() for one in (node.items() if isinstance(node.value, list) else [node])]


def _record(record: Node) -> Measured:
    params = record["parameters"] if record["parameters"] else record["params"]
    region, metric = (record[key].text().strip() if record[key] else "" for key in ("callpath", "metric"))
    point = {name: one.number() for name, one in params.members().items()}
    return Measured(record["value"].path, region or ROOT, metric, point, _values(record["value"]))


def _whole(root: Node, hints: Hints) -> Report:
    if isinstance(root["measurements"].value, list):
        return fill(Report(layout="Extra-P JSON with ids"), list(_joined(root)), hints)
    return fill(Report(layout="Extra-P JSON"), list(_nested(root)), hints)


def _nested(root: Node) -> Iterator[Measured]:
    names = [one.name() for one in root["parameters"].items()]
    if len(set(names)) < len(names):
        raise root["parameters"].wrong("names that differ")
    for region, metrics in root["measurements"].members().items():
        for metric, rows in metrics.members().items():
            for row in rows.items():
                if len(numbers := _values(row["point"])) != len(names):
                    raise row["point"].wrong(f"one number for each of the {len(names)} parameters")
                point = dict(zip(names, numbers, strict=True))
                yield Measured(row.path, region.strip() or ROOT, metric, point, _values(row["values"]))


def _joined(root: Node) -> Iterator[Measured]:
    parameters, regions, metrics = (
        {id_: one["name"].text().strip() for id_, one in _by_id(root[key]).items()}
        for key in ("parameters", "callpaths", "metrics")
    )
    points = {
        id_: {
            _look_up(pair["parameter_id"], parameters): pair["parameter_value"].number()
            for pair in one["parameter_value_pairs"].items()
        }
        for id_, one in _by_id(root["coordinates"]).items()
    }
    for row in root["measurements"].items():
        region, metric = _look_up(row["callpath_id"], regions), _look_up(row["metric_id"], metrics)
        yield Measured(row.path, region or ROOT, metric, _look_up(row["coordinate_id"], points), _values(row["value"]))


def _by_id(node: Node) -> dict[int, Node]:
    found: dict[int, Node] = {}
    for item in node.items():
        if found.setdefault(item["id"].count(0), item) is not item:
            raise item["id"].wrong("an id that is not yet taken")
    return found


def _look_up(id_: Node, known: dict[int, _T]) -> _T:
    if id_.count(0) not in known:
        raise id_.wrong("an id that the file defines")
    return known[id_.count(0)]


def recognises(document: Document) -> bool:
    text = document.text
    whole = has_keys(document, "measurements") and any(has_keys(document, key) for key in ("point", "coordinate_id"))
    lines = has_keys(document, "value") and any(has_keys(document, key) for key in ("params", "parameters"))
    return whole or lines or bool(_START.match(text) or _RECORD.match(text.lstrip()))


READER = Reader("extrap", recognises, read)
