"""A symbol's revisions for people."""

from collections.abc import Mapping
from typing import Any

from perfmodels.common.text import short_date
from perfmodels.common.units import format_size, format_time
from perfmodels.views.data.records import revision_records
from perfmodels.views.results import Records, Revisions
from perfmodels.views.text import records
from perfmodels.views.text.page import Page
from perfmodels.views.text.phrases import signed

_HASH_DIGITS = 10
_DIRTY = "-dirty"  # follows the hash if the working tree had changes


def write(page: Page, revisions: Revisions) -> None:
    exact = revision_records(revisions)
    records.write(page, Records([_readable(row) for row in exact.rows], exact.columns))
    if any(row["change"] is not None for row in exact.rows):
        page.paragraph("The change is from the revision before, over all sizes and at one speed of the machine.")


def _readable(exact: Mapping[str, Any]) -> dict[str, Any]:
    row = dict(exact)
    if row["date"]:
        row["date"] = short_date(row["date"])
    for name, write in (("time", format_time), ("size", format_size), ("change", signed)):
        if row[name] is not None:
            row[name] = write(row[name])
    if row["commit"]:
        row["commit"] = _short_commit(row["commit"])
    if row["state"] == "current" and not row["finished"]:
        row["state"] = "current, interrupted"
    return row


def _short_commit(commit: str) -> str:
    digits = commit[:_HASH_DIGITS]
    return digits + _DIRTY if commit.endswith(_DIRTY) else digits
