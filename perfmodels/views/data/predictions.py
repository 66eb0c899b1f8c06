"""Predictions as JSON and CSV."""

import dataclasses

from perfmodels.prediction.results import Prediction, Predictions
from perfmodels.views.data.encoding import Asides, csv_text, json_text


def as_json(result: Predictions) -> str:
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


def as_csv(result: Predictions) -> str:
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


def asides(result: Predictions) -> Asides:
    """Return the suggested commands. The command prints a prediction's warnings on stderr in every format."""
    return Asides(conclusion="\n".join(one.command for one in result.suggestions if one.command))
