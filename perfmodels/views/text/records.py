"""A plain list for people."""

from typing import Any

from perfmodels.views.results import Records
from perfmodels.views.text.page import Page
from perfmodels.views.text.table import ABSENT


def write(page: Page, records: Records) -> None:
    rows = [[_cell(row[column]) for column in records.columns] for row in records.rows]
    page.table(records.columns, rows, left=range(len(records.columns)), indented=False)


def _cell(value: Any) -> str:
    if isinstance(value, list):
        value = ", ".join(value)
    if value in (None, ""):
        return ABSENT
    if isinstance(value, bool):
        return "yes" if value else "no"
    return str(value)
