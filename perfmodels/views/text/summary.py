"""The first thing that is said of a series: how it grows, a few answers, and how far to trust them."""

import math
import re
import shlex
from collections.abc import Iterator, Sequence

from perfmodels.common.text import counted
from perfmodels.common.units import format_bytes, format_percent, format_size
from perfmodels.fitting import LEVEL, Predictor
from perfmodels.fitting.kinds import JUST_OFF
from perfmodels.fitting.laws import power_name
from perfmodels.fitting.numerics import unique
from perfmodels.measurements.history import History
from perfmodels.measurements.metrics import MEMORY, TIME
from perfmodels.measurements.series import Series
from perfmodels.prediction.analysis import Analysis, Invalid
from perfmodels.prediction.results import Prediction, is_known
from perfmodels.prediction.summary import Memory, Summary, aim_of, exponents
from perfmodels.views.text.page import Page
from perfmodels.views.text.phrases import (
    axis_range,
    gigabytes_per_second,
    rough_size,
    size_format,
    with_interval,
)

_SHAPES = {
    "flat": "does not grow",
    "logarithmic": "grows like the logarithm of the size",
    "falling": "falls like {}",
    "exponential": "grows exponentially, like {}",
    "factorial": "grows like the factorial of the size",
}
_SIZES_FOR_A_LAW = 5  # with fewer, the law is more a guess than a finding
_WORTH_TELLING = 0.25  # between two exponents
_WIDE_MEMORY = 2.5  # the upper end of an interval over the lower
_WORTH_A_REMARK = 1.2  # how much a round size may differ from its ordinary neighbours


def write(page: Page, analysis: Analysis, summary: Summary) -> None:
    for sentence in growth(analysis):
        page.line(sentence)
    if summary.rows:
        headers, rows = table(analysis, summary)
        page.table(headers, rows, left=[len(headers) - 1])
    if analysis.series.entries:
        page.line(trust(analysis))


def growth(analysis: Analysis) -> Iterator[str]:
    series = analysis.series
    if surface := analysis.surface:
        powers = [f"{series.axis_name(axis)}^{power:z.1f}" for axis, power in exponents(series, surface).items()]
        if powers:
            yield f"Where it is largest, the {series.metric} goes like {' * '.join(powers)}."
    elif curve := analysis.curve:
        yield _growth_of_curve(series, curve)
        yield from _steep_part(series)
        if curve.kinds:
            yield f"The kind of size matters: {curve.kinds}."
        yield from _transfer(analysis, curve)
    elif isinstance(analysis.model, Invalid) and series.entries and not analysis.valid:
        yield f"There is no model. {analysis.model.reason}"


def _growth_of_curve(series: Series, model: Predictor) -> str:
    """That of the work, apart from what caches add."""
    name, slope = series.axis_name("size"), model.growth.exponent
    work, law = (re.sub(r"\bn\b", lambda _: name, one) for one in (model.work_law, model.law))
    if len(unique(model.measured[0])) < _SIZES_FOR_A_LAW:
        return f"Over its few sizes the {series.metric} goes like {name}^{slope:z.1f}. Predictions follow {law}."
    sentences = [f"The {series.metric} {_SHAPES.get(model.shape, 'grows like {}').format(work)}."]
    beyond = model.size_range[1] * JUST_OFF
    followed = math.log2(model.predict(4 * beyond) / model.predict(2 * beyond))
    if model.shape == "power" and slope - followed > _WORTH_TELLING:
        sentences.append(f"At the largest sizes a cache or the like makes that {name}^{slope:.1f} for a while.")
    if law != work:
        sentences.append(f"Predictions follow {law}, since each item costs more at larger sizes.")
    return " ".join(sentences)


def _steep_part(series: Series) -> Iterator[str]:
    if series.part_growth and (blame := series.part_growth.blame):
        text = f"{blame.function.located} grows like {power_name(blame.exponent)}"
        if blame.overtakes_at:
            text += f", and overtakes the rest at about n = {rough_size(blame.overtakes_at)}"
        yield f"{text}. perfmodel-explain shows the parts."


def _transfer(analysis: Analysis, model: Predictor) -> Iterator[str]:
    if transfer := analysis.transfer():
        smallest, largest = map(format_bytes, model.size_range)
        bandwidth = f"{gigabytes_per_second(transfer.bandwidth)} at" if transfer.bandwidth else "not reached by"
        half = f", half bandwidth at {format_bytes(transfer.half_size)}" if transfer.half_size else ""
        yield (f"Latency {TIME.format(transfer.latency)} at {smallest}, bandwidth {bandwidth} {largest}{half}")


def table(analysis: Analysis, summary: Summary) -> tuple[list[str], list[list[str]]]:
    series, metric = analysis.series, analysis.series.quantity
    cells = [
        (series.axis_name(axis), [size_format(series.size_unit, axis)(row.point[axis]) for row in summary.rows])
        for axis in summary.rows[0].point
    ]
    amounts = [with_interval(metric, row.time or 0, row.low, row.high) for row in summary.rows]
    cells.append((series.metric, [amount for amount, _ in amounts]))
    if summary.rows[0].low:
        cells.append((f"{LEVEL:.0%} interval", [interval for _, interval in amounts]))
    if any(one.amount for one in summary.memory):
        cells.append(("memory", list(map(_memory, summary.memory))))
    cells.append(("", [_remark(analysis, row) for row in summary.rows]))
    headers, values = zip(*cells, strict=True)
    return list(headers), list(map(list, zip(*values, strict=True)))


def _memory(memory: Memory) -> str:
    """One number only where the interval is narrow."""
    amount, interval = with_interval(MEMORY, *memory)
    if not is_known(memory.low, memory.high):
        return f"{amount}, {interval}"
    return interval if memory.low and memory.high and memory.high > _WIDE_MEMORY * memory.low else amount


def _remark(analysis: Analysis, row: Prediction) -> str:
    remarks = []
    if row.size and row.size == aim_of(analysis.series):
        remarks.append("the aim, which was run" if row.size in analysis.series.sizes else "the aim, which was not run")
    if row.extrapolated:
        remarks.append("extrapolated")
    model = analysis.curve
    if row.size and row.time and model and model.kinds and model.kinds.factor:
        ordinary = model.predict(row.size * JUST_OFF)
        if max(ordinary / row.time, row.time / ordinary) > _WORTH_A_REMARK:
            remarks.append(f"{analysis.series.quantity.format(ordinary)} at an ordinary size")
    return ", ".join(remarks)


def trust(analysis: Analysis) -> str:
    """What was measured, and how well that predicts."""
    series, model = analysis.series, analysis.model
    measured = "an unknown number of samples" if series.samples is None else counted(series.samples, "sample")
    if series.axes:
        points = counted(len(series.entries), "size" if list(series.axes) == ["size"] else "point")
        ranges = ", ".join(f"{series.axis_name(axis)} = {axis_range(series, axis)}" for axis in series.axes)
        measured += f" at {points}, {ranges}"
    text = f"{'VALID' if analysis.valid else 'INVALID'}, from {measured}."
    if isinstance(model, Invalid):
        return text
    if model.cv_error is None:
        return f"{text} These are too few to test the model."
    text += f" Points that the fit has not seen are missed by about {format_percent(model.cv_error)}."
    if isinstance(miss := series.extra.get("last_steps_miss"), float) and aim_of(series):
        text += f" The last three steps were predicted within {format_percent(miss)}."
    return text


def next_command(history: History, summaries: Sequence[Summary], options: Sequence[str]) -> str:
    """What someone who has just calibrated is likely to want. `options` name the store."""
    rows = [summary.rows[-1] for summary in summaries if summary.rows and summary.rows[-1].low]
    symbol = ["--", history.symbol] if history.symbol.startswith("-") else [history.symbol]
    if not rows:
        words = ["perfmodel-display", *symbol]
    else:
        values = {axis: format_size(value).replace(",", "") for axis, value in rows[0].point.items()}
        point = [value if axis == "size" else f"{axis}={value}" for axis, value in values.items()]
        words = ["perfmodel-predict", *symbol, *point]
    return shlex.join([words[0], *options, *words[1:]] if "--" in words else [*words, *options])
