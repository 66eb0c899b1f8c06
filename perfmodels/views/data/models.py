"""Histories and their models as JSON and CSV."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from perfmodels.common.notes import as_note
from perfmodels.fitting import Predictor
from perfmodels.measurements.entries import plain_list
from perfmodels.measurements.history import History
from perfmodels.measurements.series import RunInfo, Series
from perfmodels.prediction.analysis import Analysis, Invalid
from perfmodels.views.data.encoding import MOST_INDENTED_ENTRIES, Asides, csv_text, json_text
from perfmodels.views.data.entries import entries_csv, entry_records
from perfmodels.views.results import Models

_RUN_FIELDS = ("id", "revision", "date", "source", "label", "commit", "versions", "machine", "counters")
_BOOKKEEPING = ("symbols", "hosts")  # settings that a run keeps only for the store's own use
_COUNTER_FIELDS = ("unit", "samples", "minimum", "mean", "maximum", "stddev", "absent")


def as_json(models: Models) -> str:
    documents = [_history(history, analyses) for history, analyses in models.analysed]
    entries = sum(len(series.entries) for history in models.histories for series in history.series)
    return json_text(documents if models.several else documents[0], compact=entries > MOST_INDENTED_ENTRIES)


def as_csv(models: Models) -> str:
    """Return one row for each entry, or with `counters` one for each counter of each run."""
    if models.counters:
        return _counters_csv(models.histories)
    return entries_csv(models.histories)


def asides(models: Models) -> Asides:
    warnings = [
        as_note(warning).about(f"{history.symbol} on {analysis.name}")
        for history, analyses in models.analysed
        for analysis in analyses
        for warning in analysis.warnings
    ]
    return Asides(warnings)


def _history(history: History, analyses: Sequence[Analysis]) -> dict[str, Any]:
    return {
        "symbol": history.symbol,
        "host": history.host,
        "architectures": [_series(analysis) for analysis in analyses],
        "runs": [_run(run) for run in history.runs],
        "warnings": history.warnings,
        "path": str(history.path) if history.path else None,
    }


def _run(run: RunInfo) -> dict[str, Any]:
    fields = {name: getattr(run, name) for name in _RUN_FIELDS}
    settings = {name: value for name, value in run.settings.items() if name not in _BOOKKEEPING}
    return {**fields, "settings": settings, "file": run.extra.get("file")}


def _series(analysis: Analysis) -> dict[str, Any]:
    series, model = analysis.series, analysis.model
    transfer = analysis.transfer()
    needs_no_model = series.is_cost or (transfer is not None and not series.entries)
    invalid = [] if needs_no_model else _why_invalid(analysis)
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
        "power": _fields(analysis.power),
        "offset_power": _fields(analysis.offset_power),
        "cv_error": None if isinstance(model, Invalid) else model.cv_error,
        **_curve(analysis.curve),
        "terms": [_fields(term) for term in analysis.surface.terms] if analysis.surface else None,
        "stored": _fields(series.stored),
        "transfer": _fields(transfer),
        "warnings": [*invalid, *analysis.warnings],
        **_of_the_device(series),
        "entries": _entries(series),
    }


def _of_the_device(series: Series) -> dict[str, Any]:
    """Return what only some calibrations record."""
    recorded = {key: series.extra[key] for key in ("tf32", "throttled") if key in series.extra}
    return {**recorded, "peaks": series.peaks._asdict()} if series.peaks else recorded


def _entries(series: Series) -> list[dict[str, Any]]:
    records = entry_records(series.entries)
    if series.peaks:
        for record, share in zip(records, plain_list(series.peaks.shares(series.entries)), strict=True):
            record["share_of_peak"] = share
    return records


def _fields(value: Any) -> dict[str, Any] | None:
    """Return a dataclass as a dictionary, or None for one that is absent or could not be fitted."""
    if value is None or isinstance(value, Invalid):
        return None
    return dataclasses.asdict(value)


def _curve(model: Predictor | None) -> dict[str, Any]:
    """Return what only a model of one size knows."""
    if model is None:
        return {"growth": None, "shape": None, "law": None, "kinds": None, "regimes": []}
    return {
        "growth": _fields(model.growth),
        "shape": model.shape,
        "law": model.law,
        "kinds": _fields(model.kinds),
        "regimes": [{"size": regime.size, **vars(regime)} for regime in model.regimes],
    }


def _why_invalid(analysis: Analysis) -> list[str]:
    """Return why the model could not be fitted or, if it could, why either formula could not."""
    if analysis.surface:
        return []
    if isinstance(analysis.model, Invalid):
        return [f"INVALID: {analysis.model.reason}"]
    formulas = (analysis.power, analysis.offset_power)
    return [f"INVALID: {formula.reason}" for formula in formulas if isinstance(formula, Invalid)]


def _counters_csv(histories: Sequence[History]) -> str:
    rows = [
        [history.symbol, history.host, run.id, name, *map(counter.get, _COUNTER_FIELDS)]
        for history in histories
        for run in history.runs
        for name, counter in run.counters.items()
    ]
    return csv_text(["symbol", "host", "run", "counter", *_COUNTER_FIELDS], rows)
