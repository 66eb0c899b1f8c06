"""A history and its models, for people."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from perfmodels.common.notes import Note
from perfmodels.common.text import counted, listed, short_date
from perfmodels.common.units import format_bytes, format_percent, three_digits
from perfmodels.fitting import OffsetPowerFit, PowerFit, Predictor, Regime
from perfmodels.measurements.arch import Arch
from perfmodels.measurements.history import History
from perfmodels.measurements.metrics import MEMORY, TIME, metric_named
from perfmodels.measurements.origin import origin
from perfmodels.measurements.peaks import Peaks
from perfmodels.measurements.series import RunInfo, Series
from perfmodels.measurements.stored import StoredModel
from perfmodels.prediction.analysis import Analysis, Invalid
from perfmodels.prediction.summary import summarise
from perfmodels.views.results import Models
from perfmodels.views.text import summary
from perfmodels.views.text.counters import write_counters
from perfmodels.views.text.entries import entry_columns
from perfmodels.views.text.page import Page
from perfmodels.views.text.phrases import gigabytes_per_second, point_terms, size_format

_POOR_FIT = 0.2  # a formula's typical error from which it misleads
_COMPUTE_BOUND = 2  # flops for each byte moved; above this a kernel's work is counted in flops


class IndentedLine(NamedTuple):
    text: str
    depth: int = 1
    """How far it is indented."""


class _Unit(NamedTuple):
    """That in which formulas are written."""

    symbol: str
    scale: float


_MOST_ENTRIES = 1000  # rows; nobody reads more


def write(page: Page, models: Models) -> None:
    for history, analyses in models.analysed:
        page.heading(f"Performance model of {history.symbol} {origin(history)}", 1)
        if history.path:
            page.line(f"Read from {history.path}")
        summaries = [summarise(history, analysis) for analysis in analyses]
        advised: set[str] = set()
        for analysis, own in zip(analyses, summaries, strict=True):
            page.heading(heading(analysis), 2)
            summary.write(page, analysis, own)
            _warnings(page, analysis.warnings if models.verbose else own.warnings, advised)
            if not models.brief:
                _details(page, history, analysis)
        if models.note_absent:
            _absent_kinds(page, history)
        if models.counters:
            _counters(page, history.runs)
        hidden = sum(len(one.warnings) - len(own.warnings) for one, own in zip(analyses, summaries, strict=True))
        if models.brief:
            page.paragraph(f"Next: {summary.next_command(history, summaries, models.where)}", close=True)
        if hidden and not models.verbose:
            page.paragraph(
                f"With --verbose, perfmodel-display also shows {counted(hidden, 'minor warning')}.", close=True
            )


def _warnings(page: Page, warnings: Sequence[Note], advised: set[str]) -> None:
    """Advice that an earlier series has drawn is not repeated."""
    for note in warnings:
        page.line(f"Warning: {note.finding if note.advice in advised else note}")
        advised.add(note.advice)


def _details(page: Page, history: History, analysis: Analysis) -> None:
    page.gap()
    for line in [*model_lines(analysis), *_other_metrics(history, analysis.series)]:
        page.line(line.text, line.depth)
    if analysis.series.entries:
        columns = entry_columns(analysis.series, _MOST_ENTRIES)
        page.table(list(columns), zip(*columns.values(), strict=True))
    if (count := len(analysis.series.entries)) > _MOST_ENTRIES:
        page.line(f"{_MOST_ENTRIES:,} of {count:,} entries are shown. --format csv has them all.")


def _other_metrics(history: History, series: Series) -> Iterator[IndentedLine]:
    """The largest measurement of each. Their models are left to --metric, since fitting them takes time."""
    for name in dict.fromkeys(other.metric for other in history.other_metrics):
        if (other := history.beside(series, name)) and other.entries:
            entry = other.entries[int(other.times.argmax())]
            where = "".join(
                f" at {term}" for term in [", ".join(point_terms(entry.size, entry.params, other.size_unit))] if term
            )
            fewer = f", from {len(other.entries)} of the points" if len(other.entries) < len(series.entries) else ""
            yield IndentedLine(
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


def model_lines(analysis: Analysis) -> list[IndentedLine]:
    """What there is to say about a series' models."""
    series = analysis.series
    if not series.entries and (transfer := analysis.transfer()):
        bandwidth = gigabytes_per_second(transfer.bandwidth or 0)
        return [IndentedLine(f"Latency {TIME.format(transfer.latency)}, bandwidth {bandwidth}, as StarPU stored them")]
    metric = series.quantity
    unit = _Unit(*metric.formula_unit) if metric.formula_unit else _Unit(metric.unit, 1.0)
    lines = [_revision(series.runs)] if series.runs else []
    lines += _what_it_counts(series)
    lines += _formulas(analysis, unit)
    if series.stored:
        lines += _stored(series.stored, unit)
    if analysis.curve:
        lines += _predictor(analysis, analysis.curve)
    if series.peaks:
        lines += _peaks(series, series.peaks)
    return lines


def _what_it_counts(series: Series) -> Iterator[IndentedLine]:
    process, idle = series.extra.get("process_bytes"), series.extra.get("idle_power")
    if series.metric == MEMORY.name and "data_bytes" in series.entries.columns:
        beside = f"; Python and its libraries take {format_bytes(process)} more" if isinstance(process, int) else ""
        if isinstance(held := series.extra.get("held_bytes"), int):
            beside = f", and {format_bytes(held)} that were in use before the setup, such as a model's weights"
        yield IndentedLine(f"It is the inputs plus the peak of one call{beside}")
    elif series.metric == MEMORY.name and series.runs and series.runs[-1].source == "calibration":
        yield IndentedLine("It is the program's peak resident size")
    if isinstance(idle, float):
        yield IndentedLine(
            f"It is all that the processor used during a call, including {three_digits(idle)} W when idle"
        )


def _peaks(series: Series, peaks: Peaks) -> Iterator[IndentedLine]:
    flops, bandwidth = three_digits(peaks.flops / 1e9), gigabytes_per_second(peaks.bandwidth)
    yield IndentedLine(f"Peaks, as measured: {flops} GFLOP/s in {peaks.dtype}, and {bandwidth} from main memory")
    if (peaks.shares(series.entries) > 1).any():
        yield IndentedLine(
            "Over 100% of peak, the data comes from a cache or the kernel beats the ones that set the peak", 2
        )


def _revision(runs: Sequence[RunInfo]) -> IndentedLine:
    run = runs[-1]
    label = f" ({run.label})" if run.label else ""
    pooled = f", {len(runs)} runs" if len(runs) > 1 else ""
    return IndentedLine(f"Revision {run.revision}{label}, {short_date(run.date)}{pooled}")


def _formulas(analysis: Analysis, unit: _Unit) -> list[IndentedLine]:
    series = analysis.series
    if series.is_cost:
        amount = series.quantity.format(float(np.median(series.times)))
        return [IndentedLine(f"{series.metric.capitalize()}: {amount}, with no size")]
    if model := analysis.surface:
        given = f"; the terms were given as {series.terms}" if series.terms else ""
        return [IndentedLine(f"Terms: y = {model.formula(unit.scale)}   (y in {unit.symbol}){given}")]
    if series.is_curve:
        return [
            *_formula("Linear: y = alpha size ^ beta", analysis.power, unit),
            *_formula("Non-Linear: y = a size ^ b + c", analysis.offset_power, unit),
        ]
    return []


def _formula(title: str, fit: PowerFit | OffsetPowerFit | Invalid, unit: _Unit) -> list[IndentedLine]:
    if isinstance(fit, Invalid):
        return [IndentedLine(title), IndentedLine(f"INVALID: {fit.reason}", 2)]
    if isinstance(fit, PowerFit):
        values = f"alpha = {fit.alpha * unit.scale:.6g}, beta = {fit.beta:.6g}"
    else:
        values = f"a = {fit.a * unit.scale:.6g}, b = {fit.b:.6g}, c = {fit.c * unit.scale:.6g}"
    errors = f"typical error {format_percent(fit.typical_error)}, worst {format_percent(fit.worst_error)}"
    lines = [IndentedLine(f"{title}   (y in {unit.symbol})"), IndentedLine(f"{values}; {errors}", 2)]
    if fit.typical_error > _POOR_FIT:
        lines.append(IndentedLine("This formula fits badly. Predictions do not use it.", 2))
    return lines


def _stored(stored: StoredModel, unit: _Unit) -> Iterator[IndentedLine]:
    yield IndentedLine(f"Stored by StarPU   (y in {unit.symbol})")
    if fit := stored.power:
        yield IndentedLine(f"alpha = {fit['alpha'] * unit.scale:.7g}, beta = {fit['beta']:.7g}", 2)
    if fit := stored.offset_power:
        yield IndentedLine(f"a = {fit['a'] * unit.scale:.7g}, b = {fit['b']:.7g}, c = {fit['c'] * unit.scale:.7g}", 2)
    if stored.terms:
        terms = [f"{value * unit.scale:.7g}*{name}".removesuffix("*1") for name, value in stored.terms]
        yield IndentedLine(f"y = {' + '.join(terms)}", 2)


def _predictor(analysis: Analysis, model: Predictor) -> Iterator[IndentedLine]:
    if Arch(analysis.series.arch).is_network or analysis.symbol.startswith("osu_"):
        regimes = [_protocol_switch(regime) for regime in model.regimes] or ["No protocol switch is seen"]
    else:
        regimes = [_regime(analysis.series, regime) for regime in model.regimes]
    for regime in regimes:
        yield IndentedLine(regime)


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
