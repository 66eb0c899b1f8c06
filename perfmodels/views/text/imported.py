"""What perfmodel-import ends with."""

from collections import Counter

import numpy as np

from perfmodels.common.text import counted, listed
from perfmodels.common.units import format_size
from perfmodels.importing.api import Imported
from perfmodels.model.history import History, Series
from perfmodels.views.text.page import Page
from perfmodels.views.text.phrases import amount_format, size_format
from perfmodels.views.text.table import ABSENT, shortened

_MOST_ROWS = 200
_MOST_REASONS = 30


def write(page: Page, result: Imported) -> None:
    layouts = Counter(layout.partition(", ")[0] for layout in result.files.values())
    page.heading("Read " + listed(f"{counted(count, 'file')} of {layout}" for layout, count in layouts.items()), 1)
    every = [(history, series) for history in result.histories for series in history.series]
    rows = [_row(history, series) for history, series in every[:_MOST_ROWS]]
    page.table(["symbol", "architecture", "sizes", "samples", "time", ""], rows, left=(0, 1, 2, 5))
    if len(every) > _MOST_ROWS:
        page.line(f"And {len(every) - _MOST_ROWS:,} more; --format csv lists them all.")
    for line in remarks(result):
        page.line(line)
    page.paragraph(outcome(result))


def _row(history: History, series: Series) -> list[str]:
    amount, spans = amount_format(series.metric), []
    for axis, values in series.axes.items():
        ends = dict.fromkeys(map(size_format(series.size_unit, axis), (np.nanmin(values), np.nanmax(values))))
        spans.append(f"{axis} " * (axis != "size") + " to ".join(ends))
    return [
        shortened(history.symbol),
        shortened(history.name_of(series) + " (region)" * (len(history.series) == 1 and "kind" in series.variant)),
        ", ".join(spans) + f" ({len(series.entries):,})" * (len(series.entries) > 1) or "none",
        ABSENT if series.samples is None else format_size(series.samples),
        " to ".join(dict.fromkeys(map(amount, (series.times.min(), series.times.max())))),
        "imprecise" * ("rounding" in series.entries.columns),
    ]


def remarks(result: Imported) -> list[str]:
    groups: dict[str, list[str]] = {}
    for item in result.skipped:
        where = f" in {item.file}" if item.name and len(result.files) > 1 else ""
        groups.setdefault(item.reason, []).append(shortened(item.name) + where if item.name else item.file)
    lines = [f"Skipped {listed(dict.fromkeys(names), 8)}: {reason}." for reason, names in groups.items()]
    rest = [f"Skipped for {len(lines) - _MOST_REASONS:,} more reasons; --format json lists all."] * (
        len(lines) > _MOST_REASONS
    )
    return [*lines[:_MOST_REASONS], *rest, *result.notes]


def outcome(result: Imported) -> str:
    symbols = counted(len(result.histories), "symbol")
    skipped = f" Skipped: {len(result.skipped):,}." * bool(result.skipped)
    if not result.new_runs:
        return f"Nothing was added: {result.store} already has these results.{skipped}"
    known = f" It already had {counted(result.known_runs, 'run')} of these." * bool(result.known_runs)
    if result.dry_run:
        return f"Dry run, so nothing was stored. It would import {symbols} into {result.store}.{known}{skipped}"
    return f"Imported {symbols} into {result.store}.{known}{skipped}"
