"""Trends as JSON and CSV."""

import dataclasses

from perfmodels.comparison.regression.trend import Trends
from perfmodels.views.data.encoding import Asides, csv_text, json_text

_FIELDS = ("revision", "commit", "label", "date", "ratio", "low", "high")


def as_json(result: Trends) -> str:
    return json_text([dataclasses.asdict(trend) for trend in result.trends])


def as_csv(result: Trends) -> str:
    """Return one row for each revision. `change` is filled where a new level begins."""
    rows = []
    for trend in result.trends:
        changes = {change.revision: change.change for change in trend.changes}
        for point in trend.points:
            fields = [getattr(point, name) for name in _FIELDS]
            rows.append([trend.symbol, trend.host, trend.name, *fields, changes.get(point.revision)])
    return csv_text(["symbol", "host", "name", *_FIELDS, "change"], rows)


def asides(_result: Trends) -> Asides:
    return Asides()
