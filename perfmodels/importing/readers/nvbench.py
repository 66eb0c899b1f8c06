"""nvbench's JSON. What format 1.0 holds in lists, the files of 2021 hold in objects keyed by name."""

import re
from dataclasses import replace

from perfmodels.common.text import quoted
from perfmodels.importing.document import Document
from perfmodels.importing.reader import Hints, Reader, Report, Timing
from perfmodels.importing.readers.json_fields import Node, has_keys, roots
from perfmodels.importing.readers.settings import Axes, with_numbers

_TAGS_OF_2021 = {
    "Average GPU Time (Cold)": "nv/cold/time/gpu/mean",
    "Number of Samples (Cold)": "nv/cold/sample_size",
    "GPU Relative Standard Deviation (Cold)": "nv/cold/time/gpu/stdev/relative",
    "Average GPU Time (Batch)": "nv/batch/time/gpu/mean",
    "Number of Samples (Batch)": "nv/batch/sample_size",
}
_MEASURES = {"cold": "gpu", "batch": "gpu", "cpu_only": "cpu"}
_ROLE = re.compile(r"(?<=.)\{(?:io|ct)\}$")  # CCCL's benchmarks mark their axes, as in Elements{io}
_START = re.compile(r'"meta"\s*+:\s*+\{\s*+"argv"|"devices"\s*+:\s*+\[\s*+\{\s*+"id"\s*+:\s*+\d++\s*+,\s*+"name"')


def read(document: Document, hints: Hints) -> list[Report]:
    return [_report(root, hints) for root in roots(document, "benchmarks")]


def _report(root: Node, hints: Hints) -> Report:
    if root.remark("meta", "version", "json", "major") not in ("", "1"):
        raise root["meta"]["version"]["json"]["major"].wrong("1, the only format known here")
    report = Report(layout="nvbench JSON" if root["meta"] else "nvbench JSON (2021)")
    if version := root.remark("meta", "version", "nvbench", "string"):
        report.versions["nvbench"] = version
    devices = {one["id"].count(0): one.remark("name") for one in (root["devices"].items() if root["devices"] else [])}
    for benchmark in root["benchmarks"].items():
        name, states = benchmark["name"].name(), _named(benchmark["states"], "name")
        points = with_numbers([_axes(state) for _, state in states], report.notes)
        for (label, state), axes in zip(states, points, strict=True):
            if state["is_skipped"].value:
                why = state.remark("skip_reason")
                report.skipped.append((f"{name} {label}", "nvbench skipped it" + f": {quoted(why)}" * bool(why)))
            elif timings := _timings(Timing(name=name, mean=0, axes=axes), state, devices, hints):
                report.timings += timings
            else:
                report.skipped.append((f"{name} {label}", "it has no mean time"))
    return report


def _named(node: Node, key: str) -> list[tuple[str, Node]]:
    if isinstance(node.value, dict):
        return list(node.members().items())
    return [(item[key].text(), item) for item in node.items()] if node else []


def _axes(state: Node) -> Axes:
    axes: Axes = {}
    for label, axis in _named(state["axis_values"], "name"):
        name, numeric = _ROLE.sub("", label), axis["type"].value in ("int64", "float64")
        axes[label if name in axes else name] = axis["value"].number() if numeric else axis["value"].text()
    return axes


def _timings(named: Timing, state: Node, devices: dict[int, str], hints: Hints) -> list[Timing]:
    values = {
        _TAGS_OF_2021.get(tag, tag): dict(_named(one["data"], "name")).get("value", one["value"])["value"]
        for tag, one in _named(state["summaries"], "tag")
    }
    if hints.size_column and (elements := values.get(f"nv/element_count/{hints.size_column}")):
        named = replace(named, axes={hints.size_column: elements.number(), **named.axes})
    if moved := sum(
        v.finite() or 0 for tag, v in values.items() if tag.startswith(("nv/gmem/reads/", "nv/gmem/writes/"))
    ):
        named = replace(named, facts={"moved_bytes": moved} if moved > 0 else {})
    timings = []
    for measure, clock in _MEASURES.items():
        tag = f"nv/{measure}/time/{clock}"
        if f"{tag}/mean" not in values:
            continue
        mean, samples = values[f"{tag}/mean"].time(), values.get(f"nv/{measure}/sample_size")
        # With too few samples the noise is not finite.
        absolute, relative = (values.get(f"{tag}/stdev/{how}", Node(None)).finite() for how in ("absolute", "relative"))
        stddev = absolute if relative is None else relative * mean
        device = state["device"].count(0) if clock == "gpu" else None
        timings.append(
            replace(
                named,
                mean=mean,
                calls=samples.count() if samples else None,
                stddev=stddev if stddev is not None and stddev >= 0 else None,
                variant={"timing": "batch"} if measure == "batch" else {},
                arch="cpu" if device is None else f"cuda{device}",
                device={"name": devices[device]} if device is not None and devices.get(device) else {},
            )
        )
    return timings


def recognises(document: Document) -> bool:
    whole = has_keys(document, "benchmarks", "states") or has_keys(document, "devices", "sm_version", "ptx_version")
    return whole or bool(_START.search(document.text))


READER = Reader("nvbench", recognises, read)
