"""Which of an Extra-P file's metrics are times, and in what unit. No layout states either."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Literal, NamedTuple

from perfmodels.common.text import listed, quoted
from perfmodels.common.units import seconds_in
from perfmodels.errors import DataError
from perfmodels.importing.reader import Hints, Report, Timing

ROOT = "root"  # for values that belong to no region

_TIME = re.compile(r"(?:run|wall|cpu|exec)?times?|duration|latency|elapsed|wall|wallclock")
_OTHER = re.compile(
    r"visits?|[kmgt]?flops?|[kmgt]?bytes?|[kmgt]i?b|counts?|calls|cycles|instructions|misses|messages|steps|iterations"
    r"|memory|energy|joules?|power|watts?|bandwidth|throughput|rate|speedup|efficiency|percent|ratio|size|papi"
)
_RATE = re.compile(r"(?:/|\bper\b)\s?(?:[nuµm]?s|secs?|seconds?)\b|%")
_NO_UNITS = ("min", "h")  # `time_min` is as likely a minimum


class Measured(NamedTuple):
    """The values of one metric in one region at one point, in any layout."""

    where: str
    region: str
    metric: str
    """Empty if the file names none."""
    point: Mapping[str, float]
    values: Sequence[float]


def fill(report: Report, found: Sequence[Measured], hints: Hints) -> Report:
    """Add a timing for each region and point of each metric that is a time."""
    metrics = list(dict.fromkeys(one.metric for one in found))
    units = {metric: _unit(metric, hints) for metric in _choose(metrics, hints, report)}
    pooled: dict[tuple[str, str, tuple[tuple[str, float], ...]], list[float]] = defaultdict(list)
    order = {name: index for index, name in enumerate(dict.fromkeys(name for one in found for name in one.point))}
    for one in found:
        if one.metric in units:
            if (least := min(one.values, default=0)) < 0:
                raise DataError(f"{one.where}: expected times from 0 up, found {least:g}. Correct that value.")
            point = tuple(sorted(one.point.items(), key=lambda pair: order[pair[0]]))
            pooled[one.region, one.metric, point] += [value * units[one.metric] for value in one.values]
    for (region, metric, point), raw in pooled.items():
        variant = {"metric": metric or "unnamed"} if len(units) > 1 else {}
        if raw:
            timing = Timing(name=region, mean=fmean(raw), calls=len(raw), raw=raw, axes=dict(point), variant=variant)
            report.timings.append(timing)
        else:
            report.skipped.append((f"{region} at {' '.join(f'{k}={v:g}' for k, v in point)}", "it has no values"))
    return report


def _choose(metrics: list[str], hints: Hints, report: Report) -> list[str]:
    kinds = {metric: _kind(metric) for metric in metrics}
    chosen = _named(metrics, hints.time_columns) if hints.time_columns else _likely_times(kinds, report)
    reasons = {"other": "it is not a time", "unclear": "it may not be a time; if it is, name it with --time-column"}
    for metric in sorted(kinds.keys() - chosen):
        reason = "--time-column does not name it" if hints.time_columns else reasons[kinds[metric]]
        report.skipped.append((f"metric {metric or '(no name)'}", reason))
    if metrics and not chosen:
        report.advice = "If one of the metrics is a time, name it with --time-column."
    return chosen


def _named(metrics: list[str], names: Sequence[str]) -> list[str]:
    wanted = {name.casefold() for name in names}
    missing = wanted - {metric.casefold() for metric in metrics}
    if metrics and missing:
        known = f"Its metrics: {listed(metrics)}." if any(metrics) else "It names none, so drop the option."
        raise DataError(f"it has no metric {quoted(min(missing))} for --time-column. {known}")
    return [metric for metric in metrics if metric.casefold() in wanted]


def _likely_times(kinds: Mapping[str, str], report: Report) -> list[str]:
    """Those that are named like times, or else the only one that may be."""
    if times := [metric for metric, kind in kinds.items() if kind == "time"]:
        return times
    unclear = [metric for metric, kind in kinds.items() if kind == "unclear"]
    if len(unclear) > 1:
        raise DataError(f"it does not say which metric is a time: {listed(unclear)}. Name it with --time-column.")
    report.notes += [f"The metric {quoted(metric)} is taken to be a time." for metric in unclear if metric]
    return unclear


def _words(metric: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", metric).lower())


def _stated_unit(metric: str) -> float | None:
    last = "".join(_words(metric)[-1:])
    return None if last in _NO_UNITS else seconds_in(last)


def _kind(metric: str) -> Literal["time", "other", "unclear"]:
    words = _words(metric)
    timed, other = (any(map(pattern.fullmatch, words)) for pattern in (_TIME, _OTHER))
    if _RATE.search(metric.lower().replace("_", " ")) or (words and _OTHER.fullmatch(words[-1])):
        return "other"
    # `flop_s` is a rate, but `memory (s)` a time.
    if timed or (_stated_unit(metric) and (not other or metric.endswith((")", "]")))):
        return "time"
    return "other" if other else "unclear"


def _unit(metric: str, hints: Hints) -> float:
    if unit := _stated_unit(metric) or hints.unit:
        return unit
    what = f"the metric {quoted(metric[:100])}" if metric else "its values"
    raise DataError(f"Extra-P files state no unit, so that of {what} is unknown. Give it with --unit, as --unit s.")
