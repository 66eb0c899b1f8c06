"""asv's result files, of which it writes one for each commit and environment."""

import ast
import itertools
import json
import math
from pathlib import Path
from statistics import fmean
from typing import Any

from perfmodels.errors import DataError
from perfmodels.importing.document import Document
from perfmodels.importing.parsing.axes import with_numbers
from perfmodels.importing.parsing.json_objects import Json, Time, finite, has_keys, objects_with
from perfmodels.importing.reader import Hints, Reader, Report, Timing
from perfmodels.measurements.metrics import MEMORY, TIME

# asv tells a benchmark's kind by how its name begins. What a track_ benchmark returns may be anything.
_METRICS = {"time": TIME.name, "timeraw": TIME.name, "peakmem": MEMORY.name, "mem": MEMORY.name}
_SHORT_HASH = 8


def read(document: Document, hints: Hints) -> list[Report]:
    described = _descriptions(document)
    return [_report(root, described) for root in objects_with(document, "commit_hash")]


def _descriptions(document: Document) -> Json:
    """Only `benchmarks.json`, beside the machines' folders, names the parameters."""
    try:
        return Json(json.loads((Path(document.name).absolute().parent.parent / "benchmarks.json").read_bytes()))
    except (OSError, ValueError, RecursionError):
        return Json(None)


def _report(root: Json, described: Json) -> Report:
    commit = root.remark("commit_hash")[:_SHORT_HASH]
    facts = {"hostname": root.remark("params", "machine"), "processor": root.remark("params", "cpu")}
    report = Report(layout="asv results", machine={key: fact for key, fact in facts.items() if fact})
    report.circumstances = {"commit": commit, "machine": facts["hostname"], "environment": root.remark("env_name")}
    columns = root.at("result_columns").typed(list[str] | None)
    for name, result in root.at("results").members().items():
        metric = _metric(name, described.remark(name, "unit"))
        if metric is None:
            report.skipped.append((name, "it is in neither seconds nor bytes"))
        else:
            _add(report, Timing(name=name, mean=0, metric=metric), _fields(result, columns), described)
    return report


def _metric(name: str, unit: str) -> str | None:
    function = name.rpartition(".")[2]
    kind = next((kind for kind in _METRICS if function.startswith((f"{kind}_", kind.title()))), "")
    return {"seconds": TIME.name, "bytes": MEMORY.name}.get(unit) or _METRICS.get(kind)


def _fields(result: Json, columns: list[str] | None) -> dict[str, Json]:
    """Format 2 has a list in the order of the columns, and format 1 an object or the result alone."""
    if columns is not None and result.value is not None:
        return dict(zip(columns, result.items(), strict=False))
    return result.members() if isinstance(result.value, dict) else {"result": result}


def _add(report: Report, named: Timing, fields: dict[str, Json], described: Json) -> None:
    absent = Json(None)
    grid = fields.get("params", absent).typed(list[list[str]] | None) or []
    results = _listed(fields.get("result", absent).value)
    if results == [None]:
        report.skipped.append((named.name, "the benchmark failed"))
        return
    if len(results) != math.prod(map(len, grid)):
        raise DataError(f"{fields['result'].path}: it has no result for each combination. Run asv again.")
    names = described.at(named.name, "param_names").value
    if not (isinstance(names, list) and len(names) == len(grid)):
        names = [f"param{number}" for number in range(1, len(grid) + 1)]
    rows = [dict(zip(map(str, names), map(_unquoted, values), strict=True)) for values in itertools.product(*grid)]
    samples = fields.get("samples", absent).typed(list[list[Time] | None] | None) or []
    for index, axes in enumerate(with_numbers(rows, report.notes)):
        value, raw = finite(results[index]), samples[index] if index < len(samples) else None
        if value is None:
            report.skipped.append((f"{named.name}({', '.join(rows[index].values())})", "it failed, or was skipped"))
        else:
            mean = fmean(raw) if raw else value
            report.timings.append(Timing(name=named.name, metric=named.metric, mean=mean, raw=raw or None, axes=axes))


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _unquoted(text: str) -> str:
    """asv stores each parameter's repr."""
    try:
        return str(ast.literal_eval(text)) if text[:1] in "'\"" and len(text) < 1000 else text
    except (ValueError, SyntaxError):
        return text


def recognises(document: Document) -> bool:
    return has_keys(document, "commit_hash", "results", "params")


READER = Reader("asv", recognises, read)
