"""Histories as CSV and as Extra-P's JSON Lines. `readers.own_csv` reads each entry back."""

import csv
import dataclasses
import io
import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from perfmodels.common.text import guarded, listed, quoted
from perfmodels.errors import DataError
from perfmodels.importing.readers.own_csv import NAMES, PARAMETER
from perfmodels.measurements.columns import COLUMNS
from perfmodels.measurements.entries import plain, plain_list
from perfmodels.measurements.history import History
from perfmodels.measurements.series import Series


def _rows(history: History, series: Series) -> Iterator[dict[str, Any]]:
    names = {"symbol": history.symbol, "host": history.host, "arch": series.arch, "variant": dict(series.variant)}
    names |= {"size_unit": series.size_unit or "", "metric": series.metric, "device": dict(series.device)}
    columns = {name: plain_list(values) for name, values in series.entries.columns.items()}
    columns |= {PARAMETER + name: plain_list(values) for name, values in series.entries.params.items()}
    for values in zip(*columns.values(), strict=True):
        cells = {name: value for name, value in zip(columns, values, strict=True) if value is not None}
        yield {**{name: value for name, value in names.items() if value}, **cells}


def as_csv(histories: Sequence[History]) -> bytes:
    rows = [row for history in histories for series in history.series for row in _rows(history, series)]
    if not rows:
        raise DataError(f"{quoted(histories[0].symbol)} has only a stored formula, and no timings to export.")
    present = dict.fromkeys(name for row in rows for name in row)
    columns = [name for name in COLUMNS if name in present or name in ("size", "stddev", "samples")]
    labels = [*NAMES, *columns, *(name for name in present if name.startswith(PARAMETER)), "metric", "device"]
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(labels)
    writer.writerows([_cell(row.get(label)) for label in labels] for row in rows)
    text = out.getvalue()
    # Without the mark, a spreadsheet takes UTF-8 for the system's old code page.
    return text.encode("ascii" if text.isascii() else "utf-8-sig", "backslashreplace")


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return guarded(value)
    if isinstance(value, dict):
        return json.dumps(value)
    return value


def by_points(histories: Sequence[History]) -> list[list[History]]:
    """Extra-P refuses a file whose series were not all measured at the same points. These groups were."""
    groups: dict[object, list[History]] = {}
    for history in histories:
        own: dict[object, list[Series]] = {}
        for series in history.series:
            if series.entries:
                own.setdefault(_points(series), []).append(series)
        for points, members in own.items():
            groups.setdefault(points, []).append(dataclasses.replace(history, series=tuple(members)))
    return list(groups.values())


def _points(series: Series) -> tuple[tuple[str, bytes], ...]:
    return tuple((axis, values.tobytes()) for axis, values in series.axes.items())


def as_extrap(histories: Sequence[History]) -> bytes:
    """Extra-P wants one set of parameters in a file, and ignores the key that lets us read an entry back whole."""
    every = [(history, series) for history in histories for series in history.series if series.entries]
    kinds = {tuple(sorted(series.axes)): history.symbol for history, series in every}
    if len(kinds) != 1 or () in kinds:
        found = (
            listed(f"{symbol} has {' '.join(axes) or 'none'}" for axes, symbol in kinds.items())
            or "there are no timings"
        )
        raise DataError(
            f"Extra-P needs the same size or parameters throughout a file, but {found}. Name other symbols."
        )
    lines = []
    for history, series in every:
        callpath = f"{history.symbol} [{history.name_of(series)}]"
        points = np.transpose(list(series.axes.values())).tolist()
        for point, row in zip(points, _rows(history, series), strict=True):
            record = {
                "params": dict(zip(series.axes, map(plain, point), strict=True)),
                "callpath": callpath.replace("->", "- >"),  # to Extra-P an arrow leads from a caller to a callee
                "metric": f"{series.metric} [{series.quantity.unit}]",
                "value": row["time"],
                "perfmodels": row,
            }
            lines.append(json.dumps(record, allow_nan=False) + "\n")
    return "".join(lines).encode("ascii")
