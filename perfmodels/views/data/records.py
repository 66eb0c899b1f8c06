"""A plain list as JSON and CSV."""

from typing import Any

from perfmodels.views.data.encoding import Asides, csv_text, json_text
from perfmodels.views.results import Records


def as_json(records: Records) -> str:
    return json_text(records.rows)


def as_csv(records: Records) -> str:
    rows = [[_cell(row[column]) for column in records.columns] for row in records.rows]
    return csv_text(records.columns, rows)


def asides(_records: Records) -> Asides:
    return Asides()


def _cell(value: Any) -> Any:
    return ", ".join(value) if isinstance(value, list) else value
