"""The table of a series' entries."""

import dataclasses
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from perfmodels.common.units import format_percent, format_size, three_digits
from perfmodels.measurements.entries import Floats, evenly
from perfmodels.measurements.metrics import MEMORY, TIME
from perfmodels.measurements.series import Series
from perfmodels.views.text.phrases import size_format
from perfmodels.views.text.table import ABSENT


class _Column(NamedTuple):
    header: str
    values: Floats
    write: Callable[[float], str]


def entry_columns(series: Series, most: int) -> dict[str, list[str]]:
    """The cells of each column that has a value, by its header. More than `most` entries are thinned evenly."""
    series = dataclasses.replace(series, entries=series.entries.take(evenly(len(series.entries), most)))
    extra = series.entries.extra
    is_starpus = "footprint" in extra and not series.runs
    if not is_starpus:
        return _cells([*_axes(series), *_figures(series)])
    # Exact sizes, since those a few bytes apart are different entries to StarPU.
    sizes = list(map("{:,}".format, series.sizes.astype(np.uint64).tolist()))
    cells = {"footprint": list(extra["footprint"]), "bytes": sizes, **_cells(_figures(series))}
    if any(extra["samples_short"]):
        missing = np.array(extra["samples_short"], dtype=float)
        cells["short by"] = _written(missing, lambda count: f"{count:.0f}" if count else "")
    return cells


def _axes(series: Series) -> list[_Column]:
    return [
        _Column(series.axis_name(axis), values, size_format(series.size_unit, axis))
        for axis, values in series.axes.items()
    ]


def _figures(series: Series) -> list[_Column]:
    metric, column = series.quantity, series.entries.column
    amounts = np.where(series.times > 0, series.times, np.nan)
    is_single = (column("samples") == 1).all()
    # Otherwise the amount is the mean already.
    has_median = bool(series.entries.packed) and not (is_single and metric.assume.is_exact)
    inputs = column("data_bytes") if metric is MEMORY else np.full(len(amounts), np.nan)
    return [
        _Column(metric.name, series.times, metric.format),
        _Column("inputs", inputs, metric.format),
        _Column("call", series.times - inputs, metric.format),
        _Column("±95%", 2 * column("uncertainty") / amounts, format_percent),
        _Column("rounding", column("rounding") / amounts, lambda share: f"±{format_percent(share)}"),
        _Column("mean", column("mean") if has_median else np.empty(0), metric.format),
        _Column("stddev", column("stddev"), metric.format),
        _Column("samples", column("samples"), format_size),
        _Column("launch", column("launch"), TIME.format),
        _Column(f"GFLOP/{metric.unit}", column("flops") / amounts / 1e9, three_digits),
        _Column(f"GB/{metric.unit}", column("moved_bytes") / amounts / 1e9, three_digits),
        _Column("of peak", series.peaks.shares(series.entries) if series.peaks else np.empty(0), format_percent),
    ]


def _cells(columns: list[_Column]) -> dict[str, list[str]]:
    return {header: _written(values, write) for header, values, write in columns if not np.isnan(values).all()}


def _written(values: Floats, write: Callable[[float], str]) -> list[str]:
    return [write(value) if math.isfinite(value) else ABSENT for value in values.tolist()]
