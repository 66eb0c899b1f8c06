"""Google Benchmark's JSON."""

import re

from perfmodels.importing.document import Document
from perfmodels.importing.reader import Hints, Reader, Report
from perfmodels.importing.readers.gbench_rows import COMPLEXITY, Row, failure, fill, unit_of
from perfmodels.importing.readers.json_fields import Node, has_keys, roots

_CONTEXT = re.compile(r'"context"\s*+:\s*+\{\s*+"(?:date|host_name|executable|num_cpus|caches)"')


def read(document: Document, hints: Hints) -> list[Report]:
    return [_report(root, hints) for root in roots(document, "benchmarks")]


def _report(root: Node, hints: Hints) -> Report:
    machine = {"hostname": root.remark("context", "host_name"), "mhz": root.remark("context", "mhz_per_cpu")}
    report = Report(layout="Google Benchmark JSON", machine={key: fact for key, fact in machine.items() if fact})
    if version := root.remark("context", "library_version"):
        report.versions["google-benchmark"] = version
    rows = []
    for item in root["benchmarks"].items():
        name = item["name"].name()
        if item["error_occurred"].value:
            report.skipped.append((name, failure(item.remark("error_message"))))
        elif item["skipped"].value:
            report.skipped.append((name, failure(item.remark("skip_message"), skipped=True)))
        elif item["real_time"] or not name.endswith(COMPLEXITY):
            rows += _row(item, name, hints)
    return fill(report, rows)


def _row(item: Node, name: str, hints: Hints) -> list[Row]:
    kind, aggregate = item["run_type"], None
    if kind and kind.value not in ("iteration", "aggregate"):
        raise kind.wrong('"iteration" or "aggregate"')
    if item["aggregate_name"] or kind.value == "aggregate":
        aggregate = item["aggregate_name"].name() if item["aggregate_name"] else name.rpartition("_")[2]
        name = name.removesuffix(f"_{aggregate}")
        if aggregate not in ("mean", "stddev"):
            return [Row(name, 0, 0, aggregate=aggregate or "other")]  # its number may be a ratio, or NaN
    elif kind:
        aggregate = ""
    unit = unit_of(item["time_unit"].text() if item["time_unit"] else "", hints, item.path)
    iterations = item["iterations"].count(0)
    return [
        Row(
            name,
            item["real_time"].time() * unit,
            iterations,
            threads=item["threads"].count() if item["threads"] else None,
            aggregate=aggregate,
            # Before rows named their aggregate, this field held the iterations of one repetition.
            repetitions=iterations if item["aggregate_name"] and iterations else None,
        )
    ]


def recognises(document: Document) -> bool:
    rows = has_keys(document, "benchmarks", "real_time", "cpu_time") and not has_keys(document, "machine_info")
    return rows or bool(_CONTEXT.search(document.text))


READER = Reader("gbench", recognises, read)
