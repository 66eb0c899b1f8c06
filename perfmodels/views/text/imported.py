"""What perfmodel-import ends with."""

from collections import Counter

from perfmodels.common.text import counted, listed
from perfmodels.common.units import format_size
from perfmodels.importing.api import Imported
from perfmodels.measurements.history import History
from perfmodels.measurements.metrics import metric_named
from perfmodels.measurements.series import Series
from perfmodels.views.text.page import Page
from perfmodels.views.text.phrases import axis_range, from_to
from perfmodels.views.text.table import ABSENT, shortened

_MOST_ROWS = 200
_MOST_REASONS = 30


def write(page: Page, result: Imported) -> None:
    layouts = Counter(layout.partition(", ")[0] for layout in result.files.values())
    page.heading("Read " + listed(f"{counted(count, 'file')} of {layout}" for layout, count in layouts.items()), 1)
    for reading in result.readings:
        page.line(reading)
    every = [(history, series) for history in result.histories for series in history.series]
    rows = [_row(history, series) for history, series in every[:_MOST_ROWS]]
    page.table(["symbol", "architecture", "sizes", "samples", "time", ""], rows, left=(0, 1, 2, 5))
    if len(every) > _MOST_ROWS:
        page.line(f"And {len(every) - _MOST_ROWS:,} more; --format csv lists them all.")
    for line in remarks(result):
        page.line(line)
    page.paragraph(outcome(result))


def _row(history: History, series: Series) -> list[str]:
    name = history.name_of(series)
    if len(history.series) == 1 and "kind" in series.variant:
        name += " (region)"
    amount = metric_named(series.metric).format
    return [
        shortened(history.symbol),
        shortened(name),
        _sizes(series),
        ABSENT if series.samples is None else format_size(series.samples),
        from_to([amount(series.times.min()), amount(series.times.max())]),
        "imprecise" if "rounding" in series.entries.columns else "",
    ]


def _sizes(series: Series) -> str:
    ranges = [
        axis_range(series, axis) if axis == "size" else f"{axis} {axis_range(series, axis)}" for axis in series.axes
    ]
    text = ", ".join(ranges)
    if len(series.entries) > 1:
        text += f" ({len(series.entries):,})"
    return text or "none"


def remarks(result: Imported) -> list[str]:
    """What was skipped, with one line for each reason, and the notes."""
    names_of: dict[str, list[str]] = {}
    for item in result.skipped:
        name = shortened(item.name) if item.name else item.file
        if item.name and len(result.files) > 1:
            name += f" in {item.file}"
        names_of.setdefault(item.reason, []).append(name)
    lines = [f"Skipped {listed(dict.fromkeys(names), 8)}: {reason}." for reason, names in names_of.items()]
    if len(lines) > _MOST_REASONS:
        lines[_MOST_REASONS:] = [f"Skipped for {len(lines) - _MOST_REASONS:,} more reasons; --format json lists all."]
    return [*lines, *result.notes]


def outcome(result: Imported) -> str:
    """What has become of the store."""
    symbols = counted(len(result.histories), "symbol")
    if not result.new_runs:
        sentences = [f"Nothing was added: {result.store} already has these results."]
    elif result.dry_run:
        sentences = [f"Dry run, so nothing was stored. It would import {symbols} into {result.store}."]
    else:
        sentences = [f"Imported {symbols} into {result.store}."]
    if result.new_runs and result.known_runs:
        sentences.append(f"It already had {counted(result.known_runs, 'run')} of these.")
    if result.skipped:
        sentences.append(f"Skipped: {len(result.skipped):,}.")
    return " ".join(sentences)
