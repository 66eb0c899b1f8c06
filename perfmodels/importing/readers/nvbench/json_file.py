"""nvbench's JSON. What format 1.0 holds in lists, the files of 2021 hold in objects keyed by name."""

import re
from collections.abc import Iterator
from dataclasses import replace

from perfmodels.common.text import quoted
from perfmodels.importing.parsing.axes import Axes, with_numbers
from perfmodels.importing.parsing.json_objects import (
    Count,
    Finite,
    Index,
    Json,
    Name,
    Time,
    finite,
    has_keys,
    objects_with,
)
from perfmodels.importing.reader import Document, Hints, Reader, Report, Timing
from perfmodels.measurements.arch import CPU, Arch

_TAGS_OF_2021 = {
    "Average GPU Time (Cold)": "nv/cold/time/gpu/mean",
    "Number of Samples (Cold)": "nv/cold/sample_size",
    "GPU Relative Standard Deviation (Cold)": "nv/cold/time/gpu/stdev/relative",
    "Average GPU Time (Batch)": "nv/batch/time/gpu/mean",
    "Number of Samples (Batch)": "nv/batch/sample_size",
}
_CLOCK_OF_MEASURE = {"cold": "gpu", "batch": "gpu", "cpu_only": "cpu"}
AXIS_ROLE = re.compile(r"(?<=.)\{(?:io|ct)\}$")  # CCCL's benchmarks mark their axes, as in Elements{io}
_START = re.compile(r'"meta"\s*+:\s*+\{\s*+"argv"|"devices"\s*+:\s*+\[\s*+\{\s*+"id"\s*+:\s*+\d++\s*+,\s*+"name"')
_ABSENT = Json(None)


def read(document: Document, hints: Hints) -> list[Report]:
    return [_report(root, hints) for root in objects_with(document, "benchmarks")]


def _report(root: Json, hints: Hints) -> Report:
    if root.remark("meta", "version", "json", "major") not in ("", "1"):
        raise root.at("meta", "version", "json", "major").wrong("1, the only format known here")
    report = Report(layout="nvbench JSON (2021)" if root.at("meta").value is None else "nvbench JSON")
    if version := root.remark("meta", "version", "nvbench", "string"):
        report.versions["nvbench"] = version
    devices = {}
    if root.at("devices").value is not None:
        devices = {device.at("id").typed(Index): device.remark("name") for device in root.at("devices").items()}
    for benchmark in root.at("benchmarks").items():
        _add_benchmark(report, benchmark, devices, hints)
    return report


def _add_benchmark(report: Report, benchmark: Json, devices: dict[int, str], hints: Hints) -> None:
    name, states = benchmark.at("name").typed(Name).strip(), _named(benchmark.at("states"), "name")
    points = with_numbers([_axes(state) for _, state in states], report.notes)
    for (label, state), axes in zip(states, points, strict=True):
        if state.at("is_skipped").value:
            why = state.remark("skip_reason")
            reason = f"nvbench skipped it: {quoted(why)}" if why else "nvbench skipped it"
            report.skipped.append((f"{name} {label}", reason))
        elif timings := list(_timings(Timing(name=name, mean=0, axes=axes), state, devices, hints)):
            report.timings += timings
        else:
            report.skipped.append((f"{name} {label}", "it has no mean time"))


def _named(collection: Json, key: str) -> list[tuple[str, Json]]:
    """The members of an object, or the items of a list after their field `key`."""
    if collection.value is None:
        return []
    if isinstance(collection.value, dict):
        return list(collection.members().items())
    return [(item.at(key).typed(str), item) for item in collection.items()]


def _axes(state: Json) -> Axes:
    axes: Axes = {}
    for label, axis in _named(state.at("axis_values"), "name"):
        name = AXIS_ROLE.sub("", label)
        value = axis.at("value")
        is_number = axis.at("type").value in ("int64", "float64")
        axes[label if name in axes else name] = value.typed(Finite) if is_number else value.typed(str)
    return axes


def _summaries(state: Json) -> dict[str, Json]:
    """The value of each, by its tag in format 1.0."""
    values = {}
    for tag, summary in _named(state.at("summaries"), "tag"):
        field = dict(_named(summary.at("data"), "name")).get("value", summary.at("value"))
        values[_TAGS_OF_2021.get(tag, tag)] = field.at("value")
    return values


def _timings(named: Timing, state: Json, devices: dict[int, str], hints: Hints) -> Iterator[Timing]:
    """One for each way in which the state was measured."""
    values = _summaries(state)
    elements = values.get(f"nv/element_count/{hints.size_column}", _ABSENT)
    if hints.size_column and elements.value is not None:
        named = replace(named, axes={hints.size_column: elements.typed(Finite), **named.axes})
    traffic = [value for tag, value in values.items() if tag.startswith(("nv/gmem/reads/", "nv/gmem/writes/"))]
    moved_bytes = sum(finite(value.value) or 0 for value in traffic)
    if moved_bytes > 0:
        named = replace(named, facts={"moved_bytes": moved_bytes})

    for measure, clock in _CLOCK_OF_MEASURE.items():
        tag = f"nv/{measure}/time/{clock}"
        if f"{tag}/mean" not in values:
            continue
        mean = values[f"{tag}/mean"].typed(Time)
        timing = replace(named, mean=mean, stddev=_stddev(values, tag, mean), arch=CPU)
        timing.calls = values.get(f"nv/{measure}/sample_size", _ABSENT).typed(Count | None)
        if measure == "batch":
            timing.variant = {"timing": "batch"}
        if clock == "gpu":
            device = state.at("device").typed(Index)
            timing.arch = Arch.accelerator("cuda", device).name
            timing.device = {"name": devices[device]} if devices.get(device) else {}
        yield timing


def _stddev(values: dict[str, Json], tag: str, mean: float) -> float | None:
    """With too few samples it is not finite."""
    relative = finite(values.get(f"{tag}/stdev/relative", _ABSENT).value)
    absolute = finite(values.get(f"{tag}/stdev/absolute", _ABSENT).value)
    stddev = absolute if relative is None else relative * mean
    return stddev if stddev is not None and stddev >= 0 else None


def recognises(document: Document) -> bool:
    whole = has_keys(document, "benchmarks", "states") or has_keys(document, "devices", "sm_version", "ptx_version")
    return whole or bool(_START.search(document.text))


READER = Reader("nvbench", recognises, read)
