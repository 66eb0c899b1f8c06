"""What perfmodel-predict shows of a sum."""

from perfmodels.common.units import format_percent, format_size
from perfmodels.measurements.metrics import metric_named
from perfmodels.sums.totals import Part, Total, Totals
from perfmodels.views.text.page import Page


def write(page: Page, result: Totals) -> None:
    amount, best = metric_named(result.metric).format, result.best
    names = list(best.variables)
    headers = [*names, "workers" if result.workers else "architecture"]
    headers += ["at least" if result.workers else result.metric, f"{100 * result.level:g}% interval", ""]
    rows = [
        [
            *map(format_size, total.variables.values()),
            total.name,
            amount(total.time),
            f"{amount(total.low)} to {amount(total.high)}",
            _remarks(total, result),
        ]
        for total in result.predictions
    ]
    page.paragraph(f"{' '.join(result.expression.split())} on host {result.host}")
    page.table(headers, rows, left=[len(names), len(headers) - 1], indented=False)
    if len(result.predictions) > 1:
        varied = [name for name in names if len({total.variables[name] for total in result.predictions}) > 1]
        where = ", ".join(f"{name} = {format_size(best.variables[name])}" for name in varied)
        page.paragraph(f"The best is {f'{where} on ' if where else ''}{best.name}:")
    parts = [
        [_call(part), _count(part.count), amount(part.time), format_percent(part.share), _split(part, result)]
        for part in best.parts
    ]
    page.table(["kernel", "calls", "work" if result.workers else result.metric, "share", ""], parts, left=[0, 4])
    if result.workers:
        page.paragraph("This is a lower bound: it takes no call to wait for another, and no worker to slow another.")


def _remarks(total: Total, result: Totals) -> str:
    remarks = {
        "best": total.fastest and len(result.predictions) > 1,
        "too close to tell": total.tied,
        "extrapolated": total.extrapolated,
    }
    return ", ".join(remark for remark, applies in remarks.items() if applies)


def _call(part: Part) -> str:
    values = {name: value if isinstance(value, str) else format_size(value) for name, value in part.arguments.items()}
    return f"{part.symbol}({', '.join(text if name == 'size' else f'{name}={text}' for name, text in values.items())})"


def _count(calls: float) -> str:
    return f"{calls:,.1f}".removesuffix(".0")


def _split(part: Part, result: Totals) -> str:
    """Where the calls go, unless the table above has said it."""
    is_plain = not result.workers and list(part.split) == [result.best.name]
    places = [] if is_plain else [f"{_count(calls)} on {name}" for name, calls in part.split.items()]
    return ", ".join(places + ["extrapolated"] * part.extrapolated)
