"""From Google Benchmark's rows, in any layout, to timings: repetitions are samples, and aggregates never are."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from statistics import fmean

from perfmodels.common.text import quoted
from perfmodels.common.units import seconds_in
from perfmodels.errors import DataError
from perfmodels.importing.reader import Hints, Report, Timing
from perfmodels.importing.readers.gbench import names as gbench_names
from perfmodels.measurements.arch import Arch
from perfmodels.measurements.metrics import MEMORY

COMPLEXITY = ("_BigO", "_RMS")  # the endings of the rows that hold a fit, and no time
REPETITION = ""  # in place of an aggregate's name

_AGGREGATES = ("mean", "median", "stddev", "cv")
_THREADS = "Google Benchmark 1.9.0 stopped scaling times by the thread count: threaded rows do not compare across it."
_MANUAL = "Rows marked manual_time were timed by the benchmark itself, often on a GPU; the file does not say where."
_ABBREVIATED = "Abbreviated arguments are read as old versions wrote them: 8k is 8,192."


@dataclass(frozen=True)
class BenchmarkRow:
    name: str
    seconds: float
    """The real time of one iteration."""
    iterations: int
    rounding: float | None = None
    threads: int | None = None
    aggregate: str | None = None
    """The aggregate's name; `REPETITION` for a plain measurement; None if the file does not say."""
    repetitions: int | None = None
    """Of an aggregate."""
    memory: float | None = None
    """The peak bytes, if a memory manager or a counter gave them."""


def unit_of(word: str, hints: Hints, where: str) -> float:
    if unit := seconds_in(word) if word else hints.unit:
        return unit
    if word:
        raise DataError(f"{where}: expected the unit ns, us, ms or s, found {quoted(word[:40])}. Correct it.")
    raise DataError(f"{where}: the row has no time_unit. Give --unit; the versions that wrote none used ns.")


def failure(message: str, skipped: bool = False) -> str:
    what = "the benchmark skipped itself" if skipped else "the benchmark failed"
    return f"{what}: {quoted(message[:200])}" if message else what


def fill(report: Report, rows: list[BenchmarkRow]) -> Report:
    runs: dict[str, list[BenchmarkRow]] = defaultdict(list)
    for row in _told_apart(rows):
        runs[row.name].append(row)
    names = {run: gbench_names.parse(run, some[0].threads) for run, some in runs.items()}
    telling = _telling_options(list(names.values()))
    for run, name in names.items():
        named = Timing(
            name=name.family,
            mean=0,
            axes=name.axes,
            arch=Arch.cpu(name.threads).name if name.threads else None,
            variant={key: name.options.get(key, "no") for key in sorted(telling[name.family])},
        )
        if timings := _timed(named, runs[run]):
            report.timings += timings
            if peaks := [row.memory for row in runs[run] if row.memory and row.aggregate != "stddev"]:
                report.timings.append(replace(named, mean=max(peaks), calls=1, metric=MEMORY.name))
        else:
            report.skipped.append((run, "the file has neither its repetitions nor their mean"))
    if any((name.threads or 1) > 1 for name in names.values()):
        report.notes.append(_THREADS)
    if any("manual_time" in name.options for name in names.values()):
        report.notes.append(_MANUAL)
    if any(name.abbreviated for name in names.values()):
        report.notes.append(_ABBREVIATED)
    return report


def _timed(named: Timing, rows: list[BenchmarkRow]) -> list[Timing]:
    if samples := [row for row in rows if not row.aggregate]:
        raw, slack = [row.seconds for row in samples], fmean(row.rounding or 0 for row in samples)
        return [replace(named, mean=fmean(raw), calls=len(raw), raw=raw, rounding=slack or None)]
    timings: list[Timing] = []
    for row in rows:
        if row.aggregate == "mean":
            timings.append(replace(named, mean=row.seconds, calls=row.repetitions, rounding=row.rounding))
        elif row.aggregate == "stddev" and timings:
            timings[-1] = replace(timings[-1], stddev=row.seconds)
    return timings


def _told_apart(rows: list[BenchmarkRow]) -> list[BenchmarkRow]:
    """Mark the aggregates among rows that do not say. A suffix is not enough: `BM_mean` may time a mean."""
    seen, pairs = Counter(row.name for row in rows), {(row.name, row.iterations) for row in rows}
    marked: list[BenchmarkRow] = []
    for row in rows:
        base, _, suffix = row.name.rpartition("_")
        last = marked[-1] if marked else None
        has_mean_and_stddev = all((f"{base}_{one}", row.iterations) in pairs for one in ("mean", "stddev"))
        has_repetitions = seen[base] > max(seen[row.name], 1)
        if row.aggregate is not None:
            marked.append(row)
        elif suffix in _AGGREGATES and (has_mean_and_stddev or has_repetitions or gbench_names.ends_in_setting(base)):
            # Versions that print a cv count repetitions in this column; some older ones count iterations.
            repetitions = row.iterations if seen[f"{base}_cv"] and row.iterations else None
            marked.append(replace(row, name=base, aggregate=suffix, repetitions=repetitions))
        elif last and last.aggregate and row.name.startswith(f"{last.name}_") and row.iterations == last.iterations:
            marked.append(replace(row, name=last.name, aggregate="the user's own"))
        else:
            marked.append(row)
    return marked


def _telling_options(names: list[gbench_names.Name]) -> dict[str, set[str]]:
    """For each family, the options without which two of its benchmarks would be pooled."""
    first: dict[object, dict[str, str]] = {}
    telling: dict[str, set[str]] = defaultdict(set)
    for name in names:
        options = first.setdefault((name.family, name.threads or 1, *name.axes.items()), name.options)
        telling[name.family] |= {key for key, _ in options.items() ^ name.options.items()}
    return telling
