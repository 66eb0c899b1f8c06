"""Predictions, sums of kernels and explanations, as JSON and CSV."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING

from perfmodels.measurements.entries import plain
from perfmodels.views.data.encoding import Asides, Encoder, csv_text, json_text

if TYPE_CHECKING:
    from perfmodels.prediction.explaining import Explanation
    from perfmodels.prediction.results import Prediction, Predictions
    from perfmodels.sums.totals import Totals

_TOTAL_FIELDS = ("name", "time", "low", "high", "extrapolated", "fastest")


def _predictions_json(result: Predictions) -> str:
    history = result.history
    return json_text(
        {
            "symbol": history.symbol,
            "host": history.host,
            "level": result.level,
            "model": result.model,
            "within": result.within,
            "limits": result.limits,
            "quantile": result.quantile,
            "metric": history.series[0].metric,
            "predictions": list(map(_row, result.rows)),
            "scaling": [dataclasses.asdict(limits) for limits in result.scaling],
            "suggestions": [dataclasses.asdict(suggestion) for suggestion in result.suggestions],
            "warnings": [*result.warnings, *result.minor_warnings],
        }
    )


def _row(row: Prediction) -> dict[str, object]:
    fields = {name: value for name, value in vars(row).items() if name != "uncertainty"}
    return fields | {"known": row.known, "memory_known": row.memory_known}


def _predictions_csv(result: Predictions) -> str:
    """Return one row for each architecture at each point."""
    params = list(dict.fromkeys(name for row in result.rows for name in row.params))
    fields = _csv_fields(result)
    rows = []
    for row in result.rows:
        point = [row.size, *map(row.params.get, params)]
        figures = [getattr(row, field) for field in fields]
        rows.append([result.history.symbol, row.arch, row.variant, *point, *figures])
    return csv_text(["symbol", "arch", "variant", "size", *params, *fields], rows)


def _csv_fields(result: Predictions) -> list[str]:
    fields = ["time", "low", "high", "extrapolated", "fastest"]
    if result.limits:
        fields += ["safe", "unlimited"]
    for optional in (
        "smallest",
        "advice",
        "speedup",
        "efficiency",
        "memory",
        "memory_low",
        "memory_high",
        "transfers",
        "typical",
    ):
        if any(getattr(row, optional, None) for row in result.rows):
            fields.append(optional)
    fields += [name for name in ("known", "memory_known") if not all(getattr(row, name) for row in result.rows)]
    return [*fields, "limit"] if len(result.limits) > 1 else fields


def _predictions_asides(result: Predictions) -> Asides:
    """Return the suggested commands. The command prints a prediction's warnings on stderr in every format."""
    return Asides(conclusion="\n".join(one.command for one in result.suggestions if one.command))


def _totals_json(result: Totals) -> str:
    document = {
        name: getattr(result, name) for name in ("expression", "host", "metric", "level", "workers", "warnings")
    }
    predictions = [dataclasses.asdict(total) for total in result.predictions]
    return json_text({**document, "lower_bound": bool(result.workers), "predictions": predictions})


def _totals_csv(result: Totals) -> str:
    rows = [
        [*total.variables.values(), *(getattr(total, name) for name in _TOTAL_FIELDS)] for total in result.predictions
    ]
    return csv_text([*result.best.variables, *_TOTAL_FIELDS], rows)


def _totals_asides(result: Totals) -> Asides:
    return Asides(conclusion="Each time is a lower bound." if result.workers else None)


def _explanation_json(result: Explanation) -> str:
    return json_text(
        {
            "symbol": result.symbol,
            "size": plain(result.size),
            "measured": list(map(plain, result.measured)),
            "parts": list(map(dataclasses.asdict, result.parts)),
            "culprit": result.culprit and dataclasses.asdict(result.culprit),
        }
    )


def _explanation_csv(result: Explanation) -> str:
    """Return one row for each part."""
    from perfmodels.prediction.explaining import Part  # a prediction need not wait for it

    rows = [[result.symbol, plain(result.size), *dataclasses.astuple(part)] for part in result.parts]
    return csv_text(["symbol", "size", *(field.name for field in dataclasses.fields(Part))], rows)


PREDICTIONS = Encoder(_predictions_json, _predictions_csv, _predictions_asides)
TOTALS = Encoder(_totals_json, _totals_csv, _totals_asides)
EXPLANATION = Encoder(_explanation_json, _explanation_csv)
