"""pyperf's JSON. Each value is already that of one loop, and warm-ups are kept apart from them."""

from statistics import fmean

from perfmodels.importing.document import Document
from perfmodels.importing.parsing.json_objects import Time, has_keys, objects_with
from perfmodels.importing.reader import Hints, Reader, Report, Timing

_METRICS = {"second": "time", "byte": "memory"}


def read(document: Document, hints: Hints) -> list[Report]:
    reports = []
    for root in objects_with(document, "benchmarks"):
        report = Report(layout="pyperf JSON")
        if processor := root.remark("metadata", "cpu_model_name"):
            report.machine["processor"] = processor
        for item in root.at("benchmarks").items():
            # What all benchmarks share is written once, at the top.
            name, unit = (item.remark("metadata", key) or root.remark("metadata", key) for key in ("name", "unit"))
            runs = [run.at("values").typed(list[Time] | None) or [] for run in item.at("runs").items()]
            values, metric = [value for run in runs for value in run], _METRICS.get(unit or "second")
            if values and metric and name:
                report.timings.append(Timing(name=name, mean=fmean(values), raw=values, metric=metric))
            else:
                report.skipped.append((name or item.path, "it has no name, or no values in seconds or bytes"))
        reports.append(report)
    return reports


def recognises(document: Document) -> bool:
    return has_keys(document, "benchmarks", "runs", "metadata")


READER = Reader("pyperf", recognises, read)
