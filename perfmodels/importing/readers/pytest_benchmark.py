"""pytest-benchmark's JSON, as --benchmark-json and --benchmark-save write it."""

import math
import re
from collections import Counter, defaultdict
from dataclasses import replace
from statistics import fmean
from typing import Any

import msgspec

from perfmodels.importing.document import Document
from perfmodels.importing.parsing.axes import Axes, plain_number, with_numbers
from perfmodels.importing.parsing.json_objects import Count, Json, Name, Time, finite, has_keys, objects_with
from perfmodels.importing.reader import Hints, Reader, Report, Timing

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]++")
_OBJECT = re.compile(r"<(?:class '([^']++)'|(?:built-in )?function (\S+))>")
_NAMELESS = re.compile(r"<lambda>| object>")
_LONGEST_SHAPE = 8  # items; a longer list is the input itself, and not its shape
_DEEPEST = 3  # levels of lists and objects
_LONGEST_TEXT = 80  # characters
_FROM_IDS = "The file has no params, so settings are taken from the ids in the tests' names."
_EDITED = "Some lists of rounds do not match their statistics, so the statistics are used."


class _Stats(msgspec.Struct):
    mean: Time
    rounds: Count
    data: list[Any] | None = None
    """Each round's time. A fault in them is no error, since the statistics will do."""


def read(document: Document, hints: Hints) -> list[Report]:
    return [_report(root) for root in objects_with(document, "benchmarks")]


def _report(root: Json) -> Report:
    machine = {
        "hostname": root.remark("machine_info", "node"),
        "processor": root.remark("machine_info", "cpu", "brand_raw") or root.remark("machine_info", "cpu", "brand"),
    }
    versions = {"pytest-benchmark": root.remark("version"), "python": root.remark("machine_info", "python_version")}
    report = Report(
        layout="pytest-benchmark JSON",
        machine={key: fact for key, fact in machine.items() if fact},
        versions={key: fact for key, fact in versions.items() if fact},
    )
    tests: dict[tuple[str, str], list[Json]] = defaultdict(list)
    for item in root.at("benchmarks").items():
        name = _name(item)
        place = (item.at("fullname").typed(str | None) or "").removesuffix(name)
        tests[place, name.partition("[")[0] or name].append(item)
    shared = Counter(function for _, function in tests)
    for (place, function), items in tests.items():
        report.timings += _timings(place + function if shared[function] > 1 else function, items, report.notes)
    report.notes = list(dict.fromkeys(report.notes))
    return report


def _name(item: Json) -> str:
    return item.at("name").typed(Name).strip()


def _timings(name: str, items: list[Json], notes: list[str]) -> list[Timing]:
    ids = [_name(item).partition("[")[2].removesuffix("]") for item in items]
    labels = _Labels()
    points = with_numbers([_axes(item, id_, labels, notes) for item, id_ in zip(items, ids, strict=True)], notes)
    if nameless := {key for point in points for key, value in point.items() if _NAMELESS.search(str(value))}:
        points = [_named_by_id(point, id_, nameless) for point, id_ in zip(points, ids, strict=True)]
    # Two cases that the file describes alike are still two cases.
    alike = len({tuple(point.items()) for point in points}) < len(set(ids))
    return [
        _timed(Timing(name=name, mean=0, axes=axes, variant={"id": id_} if alike else {}), item.at("stats"), notes)
        for item, id_, axes in zip(items, ids, points, strict=True)
    ]


def _named_by_id(point: Axes, id_: str, nameless: set[str]) -> Axes:
    """Lambdas and plain objects could only be told apart by their order, so the rest of the test's id names them."""
    others = {key: value for key, value in point.items() if key not in nameless}
    words = id_.split("-")
    for value in others.values():
        own = next((word for word in reversed(words) if value in (word, plain_number(word))), None)
        if own is not None and len(words) > 1:
            words.remove(own)
    return {**others, min(nameless): "-".join(words)}


class _Labels:
    """Short texts for one test's parameters: the same in every run, so without addresses, yet distinct."""

    def __init__(self) -> None:
        self._texts: dict[str, dict[str, int]] = defaultdict(dict)

    def of(self, text: str) -> str:
        label = text
        if text.startswith("UNSERIALIZABLE["):
            label = _ADDRESS.sub("", text.removeprefix("UNSERIALIZABLE[").removesuffix("]"))
            label = found[1] or found[2] if (found := _OBJECT.fullmatch(label)) else " ".join(label.split())
        label = label[:_LONGEST_TEXT]
        number = self._texts[label].setdefault(text, len(self._texts[label]) + 1)
        return label if number == 1 else f"{label} #{number}"


def _axes(item: Json, id_: str, labels: _Labels, notes: list[str]) -> Axes:
    if isinstance(item.at("params").value, dict):
        params = item.at("params").members().items()
        return {
            name: value for key, parameter in params for name, value in _flat(key, parameter, labels, _DEEPEST).items()
        }
    if not id_:
        return {}
    notes.append(_FROM_IDS)
    parts = id_.split("-") if plain_number(id_) is None else [id_]
    return {"param": id_} if len(parts) == 1 else {f"param{index}": part for index, part in enumerate(parts)}


def _flat(name: str, parameter: Json, labels: _Labels, depth: int) -> Axes:
    """A parameter as axes: shape=[2, 3] gives shape0 and shape1."""
    value = parameter.value
    if isinstance(value, str):
        return {name: labels.of(value)}
    if not isinstance(value, list | dict):
        return {name: str(value)[:_LONGEST_TEXT] if (number := finite(value)) is None else number}
    if not (depth and 0 < len(value) <= _LONGEST_SHAPE):
        return {f"{name}_length": float(len(value))}
    if isinstance(value, list):
        parts = {f"{name}{index}": item for index, item in enumerate(parameter.items())}
    else:
        parts = {f"{name}_{key}": member for key, member in parameter.members().items()}
    return {key: one for part, inner in parts.items() for key, one in _flat(part, inner, labels, depth - 1).items()}


def _timed(named: Timing, fields: Json, notes: list[str]) -> Timing:
    stats = fields.typed(_Stats)
    timing = replace(named, mean=stats.mean, calls=stats.rounds)
    if stats.rounds > 1:
        timing.stddev = fields.at("stddev").typed(Time | None)
    if stats.data is not None:
        raw = [time for time in map(finite, stats.data) if time is not None and time >= 0]
        if len(raw) == len(stats.data) == stats.rounds and math.isclose(fmean(raw), stats.mean, rel_tol=1e-3):
            timing.raw = raw
        else:
            notes.append(_EDITED)
    return timing


def recognises(document: Document) -> bool:
    # Old versions write the benchmarks first.
    return has_keys(document, "machine_info") or (
        has_keys(document, "benchmarks") and any(has_keys(document, "stats", key) for key in ("rounds", "fullname"))
    )


READER = Reader("pytest-benchmark", recognises, read)
