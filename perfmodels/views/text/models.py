"""A history and its models, for people."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from perfmodels.common.text import counted, listed, short_date
from perfmodels.common.units import LARGEST_SIZE, format_bytes, format_percent, format_size, three_digits
from perfmodels.fitting import LEVEL, OffsetPowerFit, PowerFit, Predictor, Regime, TermModel
from perfmodels.model.arch import Arch
from perfmodels.model.history import History, RunInfo, Series
from perfmodels.model.metrics import MEMORY, TIME, metric_named
from perfmodels.model.peaks import Peaks
from perfmodels.model.stored import StoredModel
from perfmodels.prediction.analysis import Analysis, Invalid
from perfmodels.views.results import Models
from perfmodels.views.text.counters import write_counters
from perfmodels.views.text.entries import entry_columns
from perfmodels.views.text.page import Page
from perfmodels.views.text.phrases import axis_range, gigabytes_per_second, point_terms, size_format

# The shapes that an exponent would describe badly.
_SHAPES = {
    "flat": "does not grow",
    "logarithmic": "grows like the logarithm of the size",
    "exponential": "grows exponentially",
    "factorial": "grows like the factorial of the size",
}
_COMPUTE_BOUND = 2  # flops for each byte moved; above this a kernel's work is counted in flops


class Line(NamedTuple):
    text: str
    depth: int = 1
    """How far it is indented."""


class _Unit(NamedTuple):
    """That in which formulas are written."""

    symbol: str
    scale: float


def write(page: Page, models: Models) -> None:
    for history, analyses in models.analysed:
        page.heading(f"Performance model of {history.symbol} on host {history.host}", 1)
        if history.path:
            page.line(f"Read from {history.path}")
        for analysis in analyses:
            _series(page, history, analysis)
        if models.note_absent:
            _absent_kinds(page, history)
        if models.counters:
            _counters(page, history.runs)


def _series(page: Page, history: History, analysis: Analysis) -> None:
    page.heading(heading(analysis), 2)
    for line in [*model_lines(analysis), *_other_metrics(history, analysis.series)]:
        page.line(line.text, line.depth)
    if analysis.series.entries:
        page.columns(entry_columns(analysis.series))
    for warning in analysis.warnings:
        page.line(f"Warning: {warning}")


def _other_metrics(history: History, series: Series) -> Iterator[Line]:
    """The largest measurement of each. Their models are left to --metric, since fitting them takes time."""
    for name in dict.fromkeys(other.metric for other in history.other_metrics):
        if (other := history.beside(series, name)) and other.entries:
            entry = other.entries[int(other.times.argmax())]
            where = "".join(
                f" at {term}" for term in [", ".join(point_terms(entry.size, entry.params, other.size_unit))] if term
            )
            fewer = f", from {len(other.entries)} of the points" if len(other.entries) < len(series.entries) else ""
            yield Line(
                f"{name.capitalize()}: up to {metric_named(name).format(entry.time)}{where}{fewer}; see --metric {name}"
            )


def _absent_kinds(page: Page, history: History) -> None:
    if any(Arch(name).is_unknown or Arch(name).is_network for name in history.architectures):
        return
    for kind in ("CPU", "CUDA"):
        if not any(kind.lower() in name for name in history.architectures):
            page.paragraph(f"No {kind} samples.")


def _counters(page: Page, runs: Sequence[RunInfo]) -> None:
    for run in runs:
        page.heading(f"Counters of run {run.id}, {short_date(run.date)}", 2)
        write_counters(page, run.counters)
        if not run.counters:
            page.line("This run has no counters.")


def heading(analysis: Analysis) -> str:
    """The series' name, and its device."""
    series = analysis.series
    if not series.device:
        return analysis.name
    words = [str(series.device.get("name") or "unknown device")]
    if series.device.get("is_cpu"):
        words.append("which is a CPU")
    threads = series.device.get("threads")
    if isinstance(threads, int) and "threads" not in series.entries.params:
        words.append(counted(threads, "thread"))
    if series.device.get("same_node") is False:
        words.append(f"to {series.device.get('peer')}")
    if dtype := series.variant.get("dtype"):
        words.append(dtype)
    if "clock" in series.variant:
        words.append("CPU time")
    if Arch(series.arch).is_accelerator:
        words += _accelerator_settings(series)
    return f"{analysis.name}: {', '.join(words)}"


def _accelerator_settings(series: Series) -> list[str]:
    """What else decides its times, as far as the run recorded it."""
    words = []
    cache = series.runs[-1].settings.get("cache") if series.runs else None
    if cache and not series.is_cost:
        words.append(f"{cache} {'cache' if series.device.get('is_cpu') else 'L2 cache'}")
    libraries = series.extra.get("tf32")
    if libraries and isinstance(libraries, list) and series.variant.get("dtype", "float32") == "float32":
        words.append(f"TF32 allowed in {listed(map(str, libraries))}")
    return words


def model_lines(analysis: Analysis) -> list[Line]:
    """What there is to say about a series' models."""
    series = analysis.series
    if not series.entries and (transfer := analysis.transfer()):
        bandwidth = gigabytes_per_second(transfer.bandwidth or 0)
        return [Line(f"Latency {TIME.format(transfer.latency)}, bandwidth {bandwidth}, as StarPU stored them")]
    metric = metric_named(series.metric)
    unit = _Unit(*metric.formula_unit) if metric.formula_unit else _Unit(metric.unit, 1.0)
    lines = [_revision(series.runs)] if series.runs else []
    lines.append(_samples(analysis))
    lines += _what_it_counts(series)
    lines += _formulas(analysis, unit)
    if series.stored:
        lines += _stored(series.stored, unit)
    if isinstance(analysis.model, Predictor):
        lines += _predictor(analysis, analysis.model)
    if series.peaks:
        lines += _peaks(series, series.peaks)
    return lines


def _what_it_counts(series: Series) -> Iterator[Line]:
    process, idle = series.extra.get("process_bytes"), series.extra.get("idle_power")
    if series.metric == MEMORY.name and "data_bytes" in series.entries.columns:
        beside = f"; Python and its libraries take {format_bytes(process)} more" if isinstance(process, int) else ""
        yield Line(f"It is the inputs plus the peak of one call{beside}")
    elif series.metric == MEMORY.name and series.runs and series.runs[-1].source == "calibration":
        yield Line("It is the program's peak resident size")
    if isinstance(idle, float):
        yield Line(f"It is all that the processor used during a call, including {three_digits(idle)} W when idle")


def _peaks(series: Series, peaks: Peaks) -> Iterator[Line]:
    flops, bandwidth = three_digits(peaks.flops / 1e9), gigabytes_per_second(peaks.bandwidth)
    yield Line(f"Peaks, as measured: {flops} GFLOP/s in {peaks.dtype}, and {bandwidth} from main memory")
    if (peaks.shares(series.entries) > 1).any():
        yield Line("Over 100% of peak, the data comes from a cache or the kernel beats the ones that set the peak", 2)


def _revision(runs: Sequence[RunInfo]) -> Line:
    run = runs[-1]
    label = f" ({run.label})" if run.label else ""
    pooled = f", {len(runs)} runs" if len(runs) > 1 else ""
    return Line(f"Revision {run.revision}{label}, {short_date(run.date)}{pooled}")


def _samples(analysis: Analysis) -> Line:
    series = analysis.series
    text = "An unknown number of samples" if series.samples is None else counted(series.samples, "sample")
    if series.axes:
        points = counted(len(series.entries), "size" if list(series.axes) == ["size"] else "point")
        ranges = ", ".join(f"{series.axis_name(axis)} = {axis_range(series, axis)}" for axis in series.axes)
        text += f" at {points}, {ranges}"
    return Line(f"{text}: {'VALID' if analysis.valid else 'INVALID'}")


def _formulas(analysis: Analysis, unit: _Unit) -> list[Line]:
    series, model = analysis.series, analysis.model
    if series.is_cost:
        amount = metric_named(series.metric).format(float(np.median(series.times)))
        return [Line(f"{series.metric.capitalize()}: {amount}, with no size")]
    if isinstance(model, TermModel):
        given = f"; the terms were given as {series.terms}" if series.terms else ""
        return [
            Line(f"Terms: y = {model.formula(unit.scale)}   (y in {unit.symbol})"),
            Line(f"cross-validated error {format_percent(model.cv_error)}{given}", 2),
        ]
    if series.is_curve:
        return [
            *_formula("Linear: y = alpha size ^ beta", analysis.power, unit),
            *_formula("Non-Linear: y = a size ^ b + c", analysis.offset_power, unit),
        ]
    assert isinstance(model, Invalid)
    return [Line(model.reason)]


def _formula(title: str, fit: PowerFit | OffsetPowerFit | Invalid, unit: _Unit) -> list[Line]:
    if isinstance(fit, Invalid):
        return [Line(title), Line(f"INVALID: {fit.reason}", 2)]
    if isinstance(fit, PowerFit):
        values = f"alpha = {fit.alpha * unit.scale:.6g}, beta = {fit.beta:.6g}"
    else:
        values = f"a = {fit.a * unit.scale:.6g}, b = {fit.b:.6g}, c = {fit.c * unit.scale:.6g}"
    errors = f"typical error {format_percent(fit.typical_error)}, worst {format_percent(fit.worst_error)}"
    return [Line(f"{title}   (y in {unit.symbol})"), Line(f"{values}; {errors}", 2)]


def _stored(stored: StoredModel, unit: _Unit) -> Iterator[Line]:
    yield Line(f"Stored by StarPU   (y in {unit.symbol})")
    if fit := stored.power:
        yield Line(f"alpha = {fit['alpha'] * unit.scale:.7g}, beta = {fit['beta']:.7g}", 2)
    if fit := stored.offset_power:
        yield Line(f"a = {fit['a'] * unit.scale:.7g}, b = {fit['b']:.7g}, c = {fit['c'] * unit.scale:.7g}", 2)
    if stored.terms:
        terms = [f"{value * unit.scale:.7g}*{name}".removesuffix("*1") for name, value in stored.terms]
        yield Line(f"y = {' + '.join(terms)}", 2)


def _predictor(analysis: Analysis, model: Predictor) -> Iterator[Line]:
    error = "too few sizes to cross-validate"
    if model.cv_error is not None:
        error = f"cross-validated error {format_percent(model.cv_error)}"
    yield Line(f"Predictor: {error}; at the largest sizes it {_SHAPES.get(model.shape) or model.growth}")
    if model.kinds:
        yield Line(f"Kind of size: {model.kinds}", 2)
    yield from _aim(analysis.series, model)
    if Arch(analysis.series.arch).is_network or analysis.symbol.startswith("osu_"):
        regimes = [_protocol_switch(regime) for regime in model.regimes] or ["No protocol switch is seen"]
    else:
        regimes = [_regime(analysis.series, regime) for regime in model.regimes]
    for regime in regimes:
        yield Line(regime, 2)
    yield from _transfer(analysis, model)


def _aim(series: Series, model: Predictor) -> Iterator[Line]:
    aim = series.runs[-1].settings.get("aim") if series.runs else None
    if isinstance(aim, int) and 0 < aim <= LARGEST_SIZE:
        amount = metric_named(series.metric).format
        low, high = map(amount, model.interval(aim, LEVEL))
        how = "which was run" if aim in series.sizes else "which was not run"
        yield Line(f"Aim: {format_size(aim)}, {how}, takes {amount(model.predict(aim))} ({LEVEL:.0%}: {low} to {high})")


def _transfer(analysis: Analysis, model: Predictor) -> Iterator[Line]:
    if transfer := analysis.transfer():
        smallest, largest = map(format_bytes, model.size_range)
        bandwidth = f"{gigabytes_per_second(transfer.bandwidth)} at" if transfer.bandwidth else "not reached by"
        half = f", half bandwidth at {format_bytes(transfer.half_size)}" if transfer.half_size else ""
        yield Line(f"Latency {TIME.format(transfer.latency)} at {smallest}, bandwidth {bandwidth} {largest}{half}")


def _factor(regime: Regime) -> str:
    return f"{max(regime.factor, 1 / regime.factor):.2f}×"


def _protocol_switch(regime: Regime) -> str:
    where = f"between {format_bytes(regime.below)} and {format_bytes(regime.above)}"
    way = "up" if regime.factor > 1 else "down"
    return f"Protocol switch, or a cache's edge: {where} the time steps {way} {_factor(regime)}"


def _regime(series: Series, regime: Regime) -> str:
    size = size_format(series.size_unit)
    where = f"between {size(regime.below)} and {size(regime.above)}"
    way = "rises" if regime.factor > 1 else "falls"
    return f"Regime: {where} the cost per {_unit_of_work(series)} {way} {_factor(regime)}"


def _unit_of_work(series: Series) -> str:
    flops, moved = series.entries.columns.get("flops"), series.entries.columns.get("moved_bytes")
    if flops is not None and (moved is None or np.nanmax(flops / moved.clip(1)) > _COMPUTE_BOUND):
        return "flop"
    if moved is not None or series.size_unit == "bytes":
        return "byte"
    return "unit of work"
