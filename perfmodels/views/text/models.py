"""A history and its models for people: plain text or Markdown."""

import dataclasses
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from perfmodels.common.text import counted, short_date
from perfmodels.common.units import (
    LARGEST_SIZE,
    format_bytes,
    format_energy,
    format_percent,
    format_size,
    format_time,
    three_digits,
)
from perfmodels.fitting import LEVEL, OffsetPowerFit, PowerFit, Predictor, Regime, TermModel
from perfmodels.model.entries import Floats
from perfmodels.model.history import History, RunInfo, Series
from perfmodels.model.stored import StoredModel
from perfmodels.prediction.analysis import Analysis, Invalid
from perfmodels.views.results import Models
from perfmodels.views.text.page import LONG, Page
from perfmodels.views.text.phrases import size_format
from perfmodels.views.text.table import ABSENT

MICROSECONDS = 1e6
# The shapes that an exponent would describe badly.
_SHAPES = {
    "flat": "does not grow",
    "logarithmic": "grows like the logarithm of the size",
    "exponential": "grows exponentially",
    "factorial": "grows like the factorial of the size",
}

Line = tuple[str, int]
"""A line, and how deep it is indented."""


def write(page: Page, models: Models) -> None:
    for history, analyses in models.analysed:
        _history(page, history, analyses, counters=models.counters, note_absent=models.note_absent)


def _history(page: Page, history: History, analyses: Sequence[Analysis], *, counters: bool, note_absent: bool) -> None:
    page.heading(f"Performance model of {history.symbol} on host {history.host}", 1)
    if history.path:
        page.line(f"Read from {history.path}")
    for analysis in analyses:
        _series(page, analysis)
    located = not any(name.startswith(("unknown", "rank")) for name in history.architectures)
    for kind in ("CPU", "CUDA") if note_absent and located else ():
        if not any(kind.lower() in name for name in history.architectures):
            page.paragraph(f"No {kind} samples.")
    for run in history.runs if counters else ():
        _counters(page, run)


def _series(page: Page, analysis: Analysis) -> None:
    page.heading(heading(analysis), 2)
    for line, depth in model_lines(analysis):
        page.line(line, depth)
    if analysis.series.entries:
        page.columns(entry_columns(analysis.series))
    for warning in analysis.warnings:
        page.line(f"Warning: {warning}")


def heading(analysis: Analysis) -> str:
    return analysis.name + (f": {_device(analysis.series)}" if analysis.series.device else "")


def model_lines(analysis: Analysis) -> list[Line]:
    """What there is to say about a series' models."""
    series, model = analysis.series, analysis.model
    if not series.entries and (transfer := analysis.transfer()):
        bandwidth = three_digits((transfer.bandwidth or 0) / 1e9)
        return [(f"Latency {format_time(transfer.latency)}, bandwidth {bandwidth} GB/s, as StarPU stored them", 1)]
    scale, unit = (1.0, "J") if series.metric == "energy" else (MICROSECONDS, "µs")
    lines = []
    if series.runs:
        run = series.runs[-1]
        label = f" ({run.label})" if run.label else ""
        pooled = f", {len(series.runs)} runs" if len(series.runs) > 1 else ""
        lines.append((f"Revision {run.revision}{label}, {short_date(run.date)}{pooled}", 1))
    samples = "An unknown number of samples" if series.samples is None else counted(series.samples, "sample")
    lines.append((f"{samples}{_range(series)}: {'VALID' if analysis.valid else 'INVALID'}", 1))
    if series.is_cost:
        lines.append((f"Time: {format_time(float(np.median(series.times)))}, with no size", 1))
    elif isinstance(model, TermModel):
        lines.append((f"Terms: y = {model.formula(scale)}   (y in {unit})", 1))
        lines.append((f"cross-validated error {format_percent(model.cv_error)}", 2))
    elif series.is_curve:
        lines += _formula("Linear: y = alpha size ^ beta", analysis.power, scale, unit)
        lines += _formula("Non-Linear: y = a size ^ b + c", analysis.offset_power, scale, unit)
    else:
        assert isinstance(model, Invalid)
        lines.append((model.reason, 1))
    if series.stored:
        lines += _stored(series.stored, scale, unit)
    if isinstance(model, Predictor):
        lines += _predictor(analysis, model)
    return lines


def _device(series: Series) -> str:
    threads = series.device.get("threads")
    words = [str(series.device.get("name") or "unknown device")]
    if isinstance(threads, int) and "threads" not in series.entries.params:
        words.append(counted(threads, "thread"))
    if series.device.get("same_node") is False:
        words.append(f"to {series.device.get('peer')}")
    if dtype := series.variant.get("dtype"):
        words.append(dtype)
    if "clock" in series.variant:
        words.append("CPU time")
    return ", ".join(words)


def _range(series: Series) -> str:
    spans = []
    for axis, values in series.axes.items():
        ends = dict.fromkeys(map(size_format(series.size_unit, axis), (np.nanmin(values), np.nanmax(values))))
        spans.append(f"{series.axis_name(axis)} = {' to '.join(ends)}")
    points = counted(len(series.entries), "size" if list(series.axes) == ["size"] else "point")
    return f" at {points}, {', '.join(spans)}" if spans else ""


def _formula(title: str, fit: PowerFit | OffsetPowerFit | Invalid, scale: float, unit: str) -> list[Line]:
    if isinstance(fit, Invalid):
        return [(title, 1), (f"INVALID: {fit.reason}", 2)]
    if isinstance(fit, PowerFit):
        values = f"alpha = {fit.alpha * scale:.6g}, beta = {fit.beta:.6g}"
    else:
        values = f"a = {fit.a * scale:.6g}, b = {fit.b:.6g}, c = {fit.c * scale:.6g}"
    errors = f"typical error {format_percent(fit.typical_error)}, worst {format_percent(fit.worst_error)}"
    return [(f"{title}   (y in {unit})", 1), (f"{values}; {errors}", 2)]


def _stored(stored: StoredModel, scale: float, unit: str) -> Iterator[Line]:
    yield f"Stored by StarPU   (y in {unit})", 1
    if fit := stored.power:
        yield f"alpha = {fit['alpha'] * scale:.7g}, beta = {fit['beta']:.7g}", 2
    if fit := stored.offset_power:
        yield f"a = {fit['a'] * scale:.7g}, b = {fit['b']:.7g}, c = {fit['c'] * scale:.7g}", 2
    if stored.terms:
        yield "y = " + " + ".join(f"{value * scale:.7g}*{name}".removesuffix("*1") for name, value in stored.terms), 2


def _predictor(analysis: Analysis, model: Predictor) -> Iterator[Line]:
    error = "too few sizes to cross-validate"
    if model.cv_error is not None:
        error = f"cross-validated error {format_percent(model.cv_error)}"
    yield f"Predictor: {error}; at the largest sizes it {_SHAPES.get(model.shape) or model.growth}", 1
    if model.kinds:
        yield f"Kind of size: {model.kinds}", 2
    yield from _aim(analysis.series, model)
    network = analysis.series.arch.startswith("rank") or analysis.symbol.startswith("osu_")
    for regime in model.regimes:
        yield _switch(regime) if network else _regime(analysis.series, regime), 2
    if network and not model.regimes:
        yield "No protocol switch is seen", 2
    if transfer := analysis.transfer():
        smallest, largest = map(format_bytes, model.size_range)
        bandwidth = f"{three_digits(transfer.bandwidth / 1e9)} GB/s at" if transfer.bandwidth else "not reached by"
        half = f", half bandwidth at {format_bytes(transfer.half_size)}" if transfer.half_size else ""
        yield f"Latency {format_time(transfer.latency)} at {smallest}, bandwidth {bandwidth} {largest}{half}", 1


def _aim(series: Series, model: Predictor) -> Iterator[Line]:
    aim = series.runs[-1].settings.get("aim") if series.runs else None
    if isinstance(aim, int) and 0 < aim <= LARGEST_SIZE:
        low, high = map(format_time, model.interval(aim, LEVEL))
        how = "which was run" if aim in series.sizes else "which was not run"
        yield (
            f"Aim: {format_size(aim)}, {how}, takes {format_time(model.predict(aim))} ({LEVEL:.0%}: {low} to {high})",
            1,
        )


def _switch(regime: Regime) -> str:
    change = f"steps {'up' if regime.factor > 1 else 'down'} {max(regime.factor, 1 / regime.factor):.2f}×"
    where = f"between {format_bytes(regime.below)} and {format_bytes(regime.above)}"
    return f"Protocol switch, or a cache's edge: {where} the time {change}"


def _regime(series: Series, regime: Regime) -> str:
    columns, size = series.entries.columns, size_format(series.size_unit)
    work = "unit of work"
    if "flops" in columns and (
        "moved_bytes" not in columns or np.nanmax(columns["flops"] / columns["moved_bytes"].clip(1)) > 2
    ):
        work = "flop"
    elif "moved_bytes" in columns or series.size_unit == "bytes":
        work = "byte"
    change = f"{'rises' if regime.factor > 1 else 'falls'} {max(regime.factor, 1 / regime.factor):.2f}×"
    return f"Regime: between {size(regime.below)} and {size(regime.above)} the cost per {work} {change}"


def entry_columns(series: Series, rows: NDArray[np.intp] | None = None) -> dict[str, list[str]]:
    """The table of all entries, or of some."""
    series = series if rows is None else dataclasses.replace(series, entries=series.entries.take(rows))
    column, times = series.entries.column, np.where(series.times > 0, series.times, np.nan)
    amount, per = (format_energy, "J") if series.metric == "energy" else (format_time, "s")
    extra = series.entries.extra
    starpus = "footprint" in extra and not series.runs
    # Rounded to the digits that are shown, a long column has few different values to put into words.
    fields: list[tuple[str, Floats, Callable[[float], str]]] = [
        *(
            (series.axis_name(a), values, size_format(series.size_unit, a))
            for a, values in series.axes.items()
            if not starpus
        ),
        (series.metric, _rounded(series.times), amount),
        ("±95%", 2 * column("uncertainty") / times, format_percent),
        ("rounding", column("rounding") / times, lambda share: f"±{format_percent(share)}"),
        ("mean", _rounded(column("mean")) if series.entries.packed else np.empty(0), amount),
        ("stddev", _rounded(column("stddev")), amount),
        ("samples", column("samples"), format_size),
        ("launch", column("launch"), format_time),
        (f"GFLOP/{per}", _rounded(column("flops") / times / 1e9), three_digits),
        (f"GB/{per}", _rounded(column("moved_bytes") / times / 1e9), three_digits),
    ]
    shown = {name: _in_words(values, words) for name, values, words in fields if not np.isnan(values).all()}
    if starpus:
        # Exact, since sizes a few bytes apart are different entries to StarPU.
        sizes = list(map("{:,}".format, series.sizes.astype(np.uint64).tolist()))
        shown = {"footprint": list(extra["footprint"]), "bytes": sizes, **shown}
        if any(extra["samples_short"]):
            shown["short by"] = _in_words(np.array(extra["samples_short"], dtype=float), lambda n: f"{n:.0f}" * (n > 0))
    return shown


def _rounded(values: Floats) -> Floats:
    if len(values) <= LONG:
        return values
    with np.errstate(all="ignore"):
        step = 10 ** (np.floor(np.log10(values)) - 2)
        return np.where(values > 0, np.round(values / step) * step, values)


def _in_words(values: Floats, words: Callable[[float], str]) -> list[str]:
    distinct, which = np.unique(values, return_inverse=True)
    texts = np.array([words(value) if math.isfinite(value) else ABSENT for value in distinct.tolist()], dtype=object)
    cells: list[str] = texts[which].tolist()
    return cells


def _counters(page: Page, run: RunInfo) -> None:
    page.heading(f"Counters of run {run.id}, {short_date(run.date)}", 2)
    counter_table(page, run.counters)
    if not run.counters:
        page.line("This run has no counters.")


def counter_table(page: Page, counters: Mapping[str, Mapping[str, Any]]) -> None:
    rows = [
        [name, str(counter.get("unit") or ""), str(counter.get("samples"))]
        + [_number(counter.get(field)) for field in ("minimum", "mean", "maximum", "stddev")]
        for name, counter in counters.items()
        if "absent" not in counter
    ]
    if rows:
        page.table(["counter", "unit", "#samples", "minimum", "mean", "maximum", "stddev"], rows, left=(0, 1))
    for name, counter in counters.items():
        if "absent" in counter:
            page.line(f"{name}: absent ({counter['absent']})")


def _number(value: Any) -> str:
    return three_digits(value) if isinstance(value, int | float) and math.isfinite(value) else ABSENT
