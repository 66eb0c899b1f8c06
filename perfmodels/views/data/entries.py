"""The entries of series, for JSON and as CSV."""

from collections.abc import Sequence
from typing import Any

from perfmodels.measurements.columns import COLUMNS
from perfmodels.measurements.entries import Entries, plain_list
from perfmodels.measurements.history import History
from perfmodels.views.data.encoding import csv_text

_STARPU_COLUMNS = ("footprint", "samples_short")


def entry_records(entries: Entries) -> list[dict[str, Any]]:
    """Return one dictionary for each entry, with its parameters in another under "params"."""
    columns = {name: plain_list(entries.column(name)) for name in COLUMNS}
    columns |= {name: list(entries.extra[name]) for name in _STARPU_COLUMNS if name in entries.extra}
    columns["params"] = _param_records(entries)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _param_records(entries: Entries) -> list[Any]:
    if not entries.params:
        return [{}] * len(entries)
    columns = [plain_list(values) for values in entries.params.values()]
    return [dict(zip(entries.params, row, strict=True)) for row in zip(*columns, strict=True)]


def entries_csv(histories: Sequence[History]) -> str:
    """Return one row for each entry. A parameter that any series has gets a column."""
    tables = [series.entries for history in histories for series in history.series]
    params = list(dict.fromkeys(name for entries in tables for name in entries.params))
    extras = {name for entries in tables for name in entries.extra}
    fields = [*COLUMNS, *(name for name in _STARPU_COLUMNS if name in extras)]
    rows = []
    for history in histories:
        for series in history.series:
            owner = [history.symbol, history.host, series.arch, series.variant_name, series.size_unit]
            for entry in entry_records(series.entries):
                rows.append([*owner, *map(entry.get, fields), *map(entry["params"].get, params), series.metric])
    return csv_text(["symbol", "host", "arch", "variant", "size_unit", *fields, *params, "metric"], rows)
