"""A sum of kernels as JSON and CSV."""

import dataclasses

from perfmodels.applications.totals import Totals
from perfmodels.views.data.encoding import Asides, csv_text, json_text

_FIELDS = ("name", "time", "low", "high", "extrapolated", "fastest")


def as_json(result: Totals) -> str:
    document = {
        name: getattr(result, name) for name in ("expression", "host", "metric", "level", "workers", "warnings")
    }
    predictions = [dataclasses.asdict(total) for total in result.predictions]
    return json_text({**document, "lower_bound": bool(result.workers), "predictions": predictions})


def as_csv(result: Totals) -> str:
    rows = [[*total.variables.values(), *(getattr(total, name) for name in _FIELDS)] for total in result.predictions]
    return csv_text([*result.best.variables, *_FIELDS], rows)


def asides(result: Totals) -> Asides:
    return Asides(conclusion="Each time is a lower bound." if result.workers else None)
