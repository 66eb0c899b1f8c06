"""What perfmodel-predict shows."""

from perfmodels.common.units import format_size
from perfmodels.measurements.arch import Arch
from perfmodels.measurements.metrics import MEMORY, Metric, metric_named
from perfmodels.measurements.origin import origin
from perfmodels.prediction.results import Prediction, Predictions, Reach, Suggestion
from perfmodels.views.text import scaling
from perfmodels.views.text.page import Page
from perfmodels.views.text.phrases import joined, point_terms, times, with_interval
from perfmodels.views.text.table import ABSENT

_MOST_ADVICE = 6  # lines; JSON and CSV have it for every size


def write(page: Page, result: Predictions) -> None:
    history = result.history
    title = f"{history.symbol} {origin(history)}"
    if history.path:
        title += f", from {history.path}"
    if not result.limits:
        _at_points(page, result, title)
    else:
        amounts = [metric_named(metric).format(amount) for metric, amount in result.limits.items()]
        _within(page, result, f"{title}, within {joined(amounts)}")
    for line in _advice(result)[:_MOST_ADVICE]:
        page.paragraph(line)
    for limits in result.scaling[:_MOST_ADVICE]:
        subject = [limits.name] if _has_rivals(result) else []
        subject += point_terms(None, limits.params, None)
        page.paragraph(": ".join(filter(None, [", ".join(subject), scaling.sentences(limits)])))
    for suggestion in result.suggestions:
        _suggestion(page, result, suggestion)
    if any(row.transfers is not None for row in result.rows):
        page.paragraph("A GPU's time includes moving its data there and back.")
    elif history.series[0].quantity.is_duration and len({Arch(row.arch).is_accelerator for row in result.rows}) > 1:
        page.paragraph("A GPU's time is without moving its data; --with-transfers adds that.")


def _suggestion(page: Page, result: Predictions, suggestion: Suggestion) -> None:
    points = [{_axis_name(result, axis): value for axis, value in point.items()} for point in suggestion.points]
    where = "; ".join(", ".join(point_terms(None, point, None)) for point in points)
    amount = result.history.series[0].quantity.format(suggestion.time)
    page.paragraph(f"To narrow the answer on {suggestion.name}, measure {where}. One call at each adds up to {amount}.")
    if suggestion.command:
        page.command(suggestion.command)


def _axis_name(result: Predictions, axis: str) -> str:
    return (result.history.series[0].size_name or axis) if axis == "size" else axis


def _at_points(page: Page, result: Predictions, title: str) -> None:
    params = list(dict.fromkeys(name for row in result.rows for name in row.params))
    has_size = any(row.size is not None for row in result.rows)
    axes = ["size", *params] if has_size else params
    unit = next((series.size_unit for series in result.history.series if series.size_unit), None)
    headers = ["size in bytes" if (axis, unit) == ("size", "bytes") else _axis_name(result, axis) for axis in axes]
    headers += ["architecture", *_amount_headers(result)]
    rows = [
        [*(_value(row, axis) for axis in axes), row.name, *amounts]
        for row, amounts in zip(result.rows, _amount_cells(result), strict=True)
    ]
    page.paragraph(title)
    page.table(headers, rows, left=[len(axes), len(headers) - 1], indented=False)


def _within(page: Page, result: Predictions, title: str) -> None:
    reaches = [row for row in result.rows if isinstance(row, Reach)]
    axis = reaches[0].axis
    others = ["size"] if axis != "size" and reaches[0].size is not None else []
    others += [name for name in reaches[0].params if name != axis]
    varied = [name for name in others if len({_value(row, name) for row in reaches}) > 1]
    held = [f"{name} = {_value(reaches[0], name)}" for name in others if name not in varied]
    name = _axis_name(result, axis)
    seeks_fewest = any(row.smallest for row in reaches) or any(
        one.axis == name and not one.weak for one in result.scaling
    )
    sought = name if seeks_fewest else f"largest {name}"
    headers = [*varied, "architecture", sought, "to be safe", *_amount_headers(result)]
    rows = [
        [*(_value(row, name) for name in varied), row.name, *_limits(row), *amounts]
        for row, amounts in zip(reaches, _amount_cells(result), strict=True)
    ]
    page.paragraph(", ".join([title, *held]))
    page.table(headers, rows, left=[len(varied), len(headers) - 1], indented=False)


def _has_rivals(result: Predictions) -> bool:
    return len({row.name for row in result.rows}) > 1


def _advice(result: Predictions) -> list[str]:
    named = _has_rivals(result)
    lines = [f"{row.name}: {row.advice}" if named else row.advice for row in result.rows if row.advice]
    return list(dict.fromkeys(lines))


def _value(row: Prediction, axis: str) -> str:
    value = row.size if axis == "size" else row.params.get(axis)
    return ABSENT if value is None else format_size(value)


def _limits(row: Reach) -> list[str]:
    """The size that fits, and the one that fits even at the interval's upper end."""
    if row.smallest:
        fewest, safe = (f"at least {format_size(size)}" if size else ABSENT for size in (row.smallest, row.safe))
        return [f"{fewest}, at most {format_size(row.largest)}" if row.largest else fewest, safe]
    if row.unlimited:
        largest = "no limit seen"
    elif row.largest:
        largest = format_size(row.largest)
    else:
        largest = "none fits"
    return [largest, format_size(row.safe) if row.safe else ABSENT]


def _amount_headers(result: Predictions) -> list[str]:
    every_series = result.history.series
    on_cpu_clock = all("clock" in series.variant for series in every_series)
    headers = ["CPU time" if on_cpu_clock else every_series[0].metric, f"{100 * result.level:g}% interval"]
    if result.quantile:
        headers[0] = f"{100 * result.quantile:g}% of calls within"
    if _shows_memory(result):
        headers += ["memory", headers[1]]
    if result.scaling:
        headers += ["speed-up", "efficiency"]
    return [*headers, ""]


def _amount_cells(result: Predictions) -> list[list[str]]:
    """For each row its amount, its interval and its remarks, in the metric of its own series."""
    history, has_rivals = result.history, _has_rivals(result)
    metrics = {history.name_of(series): series.quantity for series in history.series}
    table, shows_memory = [], _shows_memory(result)
    for row in result.rows:
        *cells, remarks = _amount(row, metrics[row.name], has_rivals)
        if shows_memory:
            cells += with_interval(MEMORY, row.memory, row.memory_low, row.memory_high)
        if isinstance(row, Reach) and len(result.limits) > 1 and not (row.unlimited and not row.smallest):
            remarks = ", ".join(filter(None, [f"limited by {row.limit}", remarks]))
        if result.scaling:
            cells += [times(row.speedup), f"{row.efficiency:.0%}"] if row.speedup else [ABSENT, ABSENT]
        table.append([*cells, remarks])
    return table


def _shows_memory(result: Predictions) -> bool:
    return result.history.series[0].metric != MEMORY.name and any(row.memory for row in result.rows)


def _amount(row: Prediction, metric: Metric, has_rivals: bool) -> list[str]:
    if row.time is None:
        return [ABSENT, ABSENT, ""]
    remarks = []
    if row.fastest and has_rivals:
        best = metric.best if metric.is_duration else "least"
        is_tied = row.low and not row.clear and not isinstance(row, Reach)
        remarks.append(f"{best} (too close to tell)" if is_tied else best)
    if row.extrapolated:
        remarks.append("extrapolated")
    elif row.memory_extrapolated and metric is not MEMORY:
        remarks.append("memory extrapolated")
    return [*with_interval(metric, row.time, row.low, row.high), ", ".join(remarks)]
