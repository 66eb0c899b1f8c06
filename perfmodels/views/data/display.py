"""A history and its models for programs: JSON and CSV, in seconds and unrounded."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from perfmodels.fitting import Predictor, TermModel
from perfmodels.model.entries import COLUMNS, Entries, plain_list
from perfmodels.model.history import History, RunInfo, Series
from perfmodels.prediction.analysis import Analysis, Invalid
from perfmodels.views import tables

SHOWN_EXTRAS = ("footprint", "samples_short")
COUNTER_FIELDS = ("unit", "samples", "minimum", "mean", "maximum", "stddev", "absent")


def document(history: History, analyses: Sequence[Analysis]) -> dict[str, Any]:
    return {
        "symbol": history.symbol,
        "host": history.host,
        "architectures": [_architecture(analysis) for analysis in analyses],
        "runs": [_run(run) for run in history.runs],
        "warnings": history.warnings,
        "path": history.path and str(history.path),
    }


def _run(run: RunInfo) -> dict[str, Any]:
    """Without the store's own bookkeeping."""
    names = ("id", "revision", "date", "source", "label", "commit", "versions", "machine", "counters")
    settings = {name: value for name, value in run.settings.items() if name not in ("symbols", "hosts")}
    return {**{name: getattr(run, name) for name in names}, "settings": settings, "file": run.extra.get("file")}


def _architecture(analysis: Analysis) -> dict[str, Any]:
    series, model, transfer = analysis.series, analysis.model, analysis.transfer()
    formulas = {"power": analysis.power, "offset_power": analysis.offset_power}
    reasons = []
    if not (series.is_cost or (transfer and not series.entries)) and not isinstance(model, TermModel):
        failed = [model] if isinstance(model, Invalid) else [f for f in formulas.values() if isinstance(f, Invalid)]
        reasons = [f"INVALID: {invalid.reason}" for invalid in failed]
    return {
        "name": series.arch,
        "variant": series.variant_name,
        "device": series.device,
        "metric": series.metric,
        "size_unit": series.size_unit,
        "parameters": list(series.entries.params),
        "revision": series.runs[-1].revision if series.runs else None,
        "finished": series.finished,
        "samples": series.samples,
        "valid": analysis.valid,
        **{name: None if isinstance(fit, Invalid) else dataclasses.asdict(fit) for name, fit in formulas.items()},
        "cv_error": None if isinstance(model, Invalid) else model.cv_error,
        "growth": dataclasses.asdict(model.growth) if isinstance(model, Predictor) else None,
        "shape": model.shape if isinstance(model, Predictor) else None,
        "kinds": dataclasses.asdict(model.kinds) if isinstance(model, Predictor) and model.kinds else None,
        "regimes": [{"size": r.size, **vars(r)} for r in model.regimes] if isinstance(model, Predictor) else [],
        "terms": [dataclasses.asdict(term) for term in model.terms] if isinstance(model, TermModel) else None,
        "stored": series.stored and dataclasses.asdict(series.stored),
        "transfer": transfer and dataclasses.asdict(transfer),
        "warnings": [*reasons, *analysis.warnings],
        "entries": _entries(series.entries),
    }


def series_alone(history: History, series: Series) -> dict[str, Any]:
    """Without its models."""
    names = {"symbol": history.symbol, "host": history.host, "arch": series.arch, "variant": series.variant_name}
    return {**names, "size_unit": series.size_unit, "warnings": series.warnings, "entries": _entries(series.entries)}


def _entries(entries: Entries) -> list[dict[str, Any]]:
    columns = {name: plain_list(entries.column(name)) for name in COLUMNS}
    columns |= {name: list(entries.extra[name]) for name in SHOWN_EXTRAS if name in entries.extra}
    params = zip(*map(plain_list, entries.params.values()), strict=True)
    columns["params"] = [dict(zip(entries.params, row, strict=True)) for row in params] or [{}] * len(entries)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def entries_csv(histories: Sequence[History]) -> str:
    params = list(dict.fromkeys(n for history in histories for series in history.series for n in series.entries.params))
    extras = {name for history in histories for series in history.series for name in series.entries.extra}
    fields = [*COLUMNS, *(name for name in SHOWN_EXTRAS if name in extras)]
    rows = [
        [history.symbol, history.host, series.arch, series.variant_name, series.size_unit]
        + [entry.get(name) for name in fields]
        + [entry["params"].get(name) for name in params]
        + [series.metric]
        for history in histories
        for series in history.series
        for entry in _entries(series.entries)
    ]
    return tables.as_csv(["symbol", "host", "arch", "variant", "size_unit", *fields, *params, "metric"], rows)


def counters_csv(histories: Sequence[History]) -> str:
    rows = [
        [history.symbol, history.host, run.id, name, *map(counter.get, COUNTER_FIELDS)]
        for history in histories
        for run in history.runs
        for name, counter in run.counters.items()
    ]
    return tables.as_csv(["symbol", "host", "run", "counter", *COUNTER_FIELDS], rows)
