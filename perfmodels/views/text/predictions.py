"""What perfmodel-predict shows."""

from collections.abc import Callable

from perfmodels.common.units import format_size, format_time
from perfmodels.model import architectures
from perfmodels.prediction.results import Prediction, Predictions, Reach
from perfmodels.views.text.page import Page
from perfmodels.views.text.phrases import amount_format
from perfmodels.views.text.table import ABSENT

_MOST_ADVICE = 6  # lines; JSON and CSV have it for every size


def write(page: Page, result: Predictions) -> None:
    history, rows, level, within = result.history, result.rows, result.level, result.within
    params = list(dict.fromkeys(name for row in rows for name in row.params))
    rivals = len({row.name for row in rows}) > 1
    title = f"{history.symbol} on host {history.host}" + (f", from {history.path}" if history.path else "")
    metric = history.series[0].metric
    amount = amount_format(metric)
    on_cpu_clock = all("clock" in series.variant for series in history.series)
    timing = ["CPU time" if on_cpu_clock else metric, f"{100 * level:g}% interval", ""]
    if within is None:
        axes = ["size"] * any(row.size is not None for row in rows) + params
        unit = next((series.size_unit for series in history.series if series.size_unit), None)
        titles = ["size in bytes" if (axis, unit) == ("size", "bytes") else axis for axis in axes]
        headers, left = [*titles, "architecture", *timing], [len(axes), len(axes) + 3]
        words = [[*(_value(row, axis) for axis in axes), row.name, *_timing(row, rivals, amount)] for row in rows]
    else:
        reaches = [row for row in rows if isinstance(row, Reach)]
        title += f", within {format_time(within)}"
        title += "".join(
            f", {name} = {format_size(v)}" for name, v in rows[0].params.items() if name != reaches[0].axis
        )
        sought = reaches[0].axis if any(row.smallest for row in reaches) else f"largest {reaches[0].axis}"
        headers, left = ["architecture", sought, "to be safe", *timing], [0, 5]
        words = [[row.name, *_limits(row), *_timing(row, rivals, amount)] for row in reaches]
    page.paragraph(title)
    page.table(headers, words, left, indented=False)
    advice = dict.fromkeys(f"{row.name}: {row.advice}" if rivals else row.advice for row in rows if row.advice)
    for line in list(advice)[:_MOST_ADVICE]:
        page.paragraph(line)
    if len({architectures.is_device(row.arch) for row in rows}) > 1:
        page.paragraph("A GPU's time is without moving its data; perfmodel-compare --with-transfers adds that.")


def _value(row: Prediction, axis: str) -> str:
    value = row.size if axis == "size" else row.params.get(axis)
    return ABSENT if value is None else format_size(value)


def _limits(row: Reach) -> list[str]:
    if row.smallest:
        return [f"at least {format_size(size)}" if size else ABSENT for size in (row.smallest, row.safe)]
    largest = "no limit seen" if row.unlimited else format_size(row.largest) if row.largest else "none fits"
    return [largest, format_size(row.safe) if row.safe else ABSENT]


def _timing(row: Prediction, rivals: bool, amount: Callable[[float], str]) -> list[str]:
    if row.time is None:
        return [ABSENT, ABSENT, ""]
    interval = f"{amount(row.low)} to {amount(row.high)}" if row.low and row.high else ABSENT
    best = "fastest" if amount is format_time else "least"
    best += "" if row.clear or isinstance(row, Reach) or not row.low else " (intervals overlap)"
    return [
        amount(row.time),
        interval,
        ", ".join([best] * (row.fastest and rivals) + ["extrapolated"] * row.extrapolated),
    ]
