"""Google Benchmark's JSON."""

import re

import msgspec

from perfmodels.common.units import LARGEST_SIZE
from perfmodels.importing.parsing.json_objects import Count, Index, Json, Name, Time, has_keys, objects_with
from perfmodels.importing.reader import Document, Hints, Reader, Report
from perfmodels.importing.readers.gbench.rows import COMPLEXITY, REPETITION, BenchmarkRow, failure, fill, unit_of

_CONTEXT = re.compile(r'"context"\s*+:\s*+\{\s*+"(?:date|host_name|executable|num_cpus|caches)"')
_PEAK_MEMORY = re.compile(r"max_bytes_used|(peak|max)_?(memory|mem|rss|heap)?_?bytes", re.IGNORECASE)


class _Benchmark(msgspec.Struct):
    name: Name
    run_type: str | None = None
    aggregate_name: Name | None = None


class _Timed(msgspec.Struct):
    """The further fields of a row whose time is used. Those of other rows may be ratios, or NaN."""

    iterations: Index
    real_time: Time
    time_unit: str | None = None
    threads: Count | None = None


def read(document: Document, hints: Hints) -> list[Report]:
    return [_report(root, hints) for root in objects_with(document, "benchmarks")]


def _report(root: Json, hints: Hints) -> Report:
    machine = {"hostname": root.remark("context", "host_name"), "mhz": root.remark("context", "mhz_per_cpu")}
    report = Report(layout="Google Benchmark JSON", machine={key: fact for key, fact in machine.items() if fact})
    if version := root.remark("context", "library_version"):
        report.versions["google-benchmark"] = version
    rows = []
    for item in root.at("benchmarks").items():
        benchmark = item.typed(_Benchmark)
        name = benchmark.name.strip()
        if item.at("error_occurred").value:
            report.skipped.append((name, failure(item.remark("error_message"))))
        elif item.at("skipped").value:
            report.skipped.append((name, failure(item.remark("skip_message"), skipped=True)))
        elif item.at("real_time").value is None and name.endswith(COMPLEXITY):
            continue  # a fit of Google Benchmark's own, which has no time
        else:
            rows.append(_row(item, benchmark, hints))
    return fill(report, rows)


def _row(item: Json, benchmark: _Benchmark, hints: Hints) -> BenchmarkRow:
    if benchmark.run_type not in (None, "iteration", "aggregate"):
        raise item.at("run_type").wrong('"iteration" or "aggregate"')
    name, aggregate = benchmark.name.strip(), None
    if benchmark.aggregate_name or benchmark.run_type == "aggregate":
        aggregate = (benchmark.aggregate_name or name.rpartition("_")[2]).strip()
        name = name.removesuffix(f"_{aggregate}")
        if aggregate not in ("mean", "stddev"):
            return BenchmarkRow(name, 0, 0, aggregate=aggregate or "other")  # its figures are not used
    elif benchmark.run_type:
        aggregate = REPETITION
    timed = item.typed(_Timed)
    return BenchmarkRow(
        name,
        timed.real_time * unit_of(timed.time_unit or "", hints, item.path),
        timed.iterations,
        threads=timed.threads,
        aggregate=aggregate,
        # An aggregate's `iterations` counts its repetitions, but only in versions that write `aggregate_name`.
        repetitions=timed.iterations if benchmark.aggregate_name and timed.iterations else None,
        memory=_peak_memory(item),
    )


def _peak_memory(item: Json) -> float | None:
    """From the memory manager's counter, or from one of the user's whose name leaves no doubt."""
    for name, value in item.value.items():
        if _PEAK_MEMORY.fullmatch(name) and isinstance(value, int | float) and 0 < value < LARGEST_SIZE:
            return float(value)
    return None


def recognises(document: Document) -> bool:
    # Only pytest-benchmark's JSON, which also has "benchmarks", has "machine_info".
    has_rows = has_keys(document, "benchmarks", "real_time", "cpu_time") and not has_keys(document, "machine_info")
    return has_rows or bool(_CONTEXT.search(document.text))


READER = Reader("gbench", recognises, read)
