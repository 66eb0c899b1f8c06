"""An explanation as JSON and CSV."""

import dataclasses

from perfmodels.model.entries import plain
from perfmodels.prediction.explaining import Explanation, Part
from perfmodels.views.data.encoding import Asides, csv_text, json_text


def as_json(result: Explanation) -> str:
    return json_text(
        {
            "symbol": result.symbol,
            "size": plain(result.size),
            "measured": list(map(plain, result.measured)),
            "parts": list(map(dataclasses.asdict, result.parts)),
            "culprit": result.culprit and dataclasses.asdict(result.culprit),
        }
    )


def as_csv(result: Explanation) -> str:
    """Return one row for each part."""
    rows = [[result.symbol, plain(result.size), *dataclasses.astuple(part)] for part in result.parts]
    return csv_text(["symbol", "size", *(field.name for field in dataclasses.fields(Part))], rows)


def asides(_result: Explanation) -> Asides:
    return Asides()
