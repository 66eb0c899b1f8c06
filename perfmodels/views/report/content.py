"""What the report says about one symbol, as plain words and numbers for the template."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass

from perfmodels.common.text import counted, short_date
from perfmodels.common.units import format_bytes, format_percent
from perfmodels.comparison.ranking.rank import Ranking, rank
from perfmodels.comparison.regression.change import Change
from perfmodels.comparison.regression.trend import Trend
from perfmodels.errors import DataError
from perfmodels.measurements.history import History
from perfmodels.measurements.metrics import metric_named
from perfmodels.measurements.origin import origin
from perfmodels.measurements.series import RunInfo
from perfmodels.prediction.analysis import Analysis, Invalid, analyse, analyse_beside
from perfmodels.prediction.explaining import explain
from perfmodels.prediction.summary import summarise
from perfmodels.views.report.chart import Chart
from perfmodels.views.report.drawings import change_chart, charts_of, shares_chart, trend_chart
from perfmodels.views.text import explanation as explanation_text
from perfmodels.views.text import models as models_text
from perfmodels.views.text import summary as summary_text
from perfmodels.views.text import trend as trend_text
from perfmodels.views.text.entries import entry_columns
from perfmodels.views.text.phrases import signed
from perfmodels.views.text.ranking_conclusions import at_largest_sizes, conclusions

_MOST_ENTRIES = 60

Table = tuple[list[str], list[list[str]]]
"""The headers and the rows."""
Facts = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class IndexCell:
    """Of the index: what is shown, and the number that it sorts by."""

    text: str = ""
    value: float | None = None


@dataclass(frozen=True)
class PartsText:
    """What explain prints and draws."""

    chart: Chart
    table: Table
    text_columns: list[int]


@dataclass(frozen=True)
class SeriesText:
    """What display prints of one series."""

    heading: str
    growth: list[str]
    answers: Table
    trust: str
    lines: list[models_text.IndentedLine]
    warnings: Sequence[str]
    """Those that change its answers."""
    minor_warnings: Sequence[str]
    entries: Table
    entries_title: str
    parts: PartsText | None


@dataclass(frozen=True)
class TrendText:
    chart: Chart
    conclusions: list[str]
    revisions: Table
    last_change: str | None
    """In words, with the name of its series."""


@dataclass(frozen=True, kw_only=True)
class Section:
    """All that the page has of one symbol on one host."""

    symbol: str
    host: str
    architectures: list[str]
    cells: dict[str, IndexCell]
    charts: list[Chart]
    conclusions: list[str]
    models: list[SeriesText]
    warnings: tuple[str, ...]
    machine: Facts
    provenance: str
    """What only this symbol has of its origin, such as the commit."""
    fastest: str | None
    """The conclusion about its largest sizes, if it has rivals."""
    trends: list[TrendText]
    changes: list[Change]


def section_of(history: History, trends: Sequence[Trend], changes: list[Change]) -> Section:
    analyses, ranking = analyse(history), _ranking(history)
    names = [analysis.name for analysis in analyses]
    others = _of_other_metrics(history, analyses)
    has_region = any(series.variant.get("kind") == "region" for series in history.series)  # which is no rival
    return Section(
        symbol=history.symbol,
        host=history.host,
        architectures=history.architectures,
        cells=_cells(history, analyses, changes),
        charts=[change_chart(change) for change in changes if _is_worth_drawing(change)]
        + charts_of(analyses, ranking.crossovers if ranking and ranking.axis == "size" else ())
        + charts_of(others, ()),
        conclusions=conclusions(ranking) if ranking else [],
        models=[_series_text(history, analysis) for analysis in analyses]
        + [_series_text(history, other, with_metric=True) for other in others],
        warnings=history.warnings,
        machine=_machine(history),
        provenance=_provenance(history),
        fastest=at_largest_sizes(ranking) if ranking and not has_region else None,
        trends=[_trend_text(trend, names.index(trend.name), changes) for trend in trends if len(trend.points) > 1],
        changes=changes,
    )


def _trend_text(trend: Trend, colour: int, changes: Sequence[Change]) -> TrendText:
    """Beside a baseline it draws no conclusion, which would be a second figure for the same change."""
    is_compared = any(change.name == trend.name for change in changes)
    sentences = [] if is_compared else trend_text.conclusions(trend)
    last_change = (
        f"{trend.name}: {sentences[-1]}"
        if sentences and (trend.changes or trend.gradual) and len(trend.points) > 2
        else None
    )
    return TrendText(trend_chart(trend, colour), sentences, trend_text.table(trend), last_change)


def _of_other_metrics(history: History, analyses: Sequence[Analysis]) -> list[Analysis]:
    metrics = dict.fromkeys(series.metric for series in history.other_metrics)
    found = [analyse_beside(history, analysis, metric) for metric in metrics for analysis in analyses]
    return [analysis for analysis in found if analysis]


def _is_worth_drawing(change: Change) -> bool:
    is_curve = len(change.sizes) > 1 and change.sizes[0].size is not None and not change.sizes[0].params
    return is_curve and change.direction in ("slower", "faster", "mixed")


def _ranking(history: History) -> Ranking | None:
    with contextlib.suppress(DataError):  # one series, or ones that cannot be compared
        return rank([history])
    return None


def _series_text(history: History, analysis: Analysis, with_metric: bool = False) -> SeriesText:
    count = len(analysis.series.entries)
    columns = entry_columns(analysis.series, _MOST_ENTRIES) if count else {}
    title = counted(count, "entry", "entries")
    if count > _MOST_ENTRIES:
        title += f", of which {_MOST_ENTRIES} are shown"
    summary = summarise(history, analysis)
    return SeriesText(
        heading=f"{analysis.name}: {analysis.series.metric}" if with_metric else models_text.heading(analysis),
        lines=models_text.model_lines(analysis),
        growth=list(summary_text.growth(analysis)),
        answers=summary_text.table(analysis, summary) if summary.rows else ([], []),
        trust=summary_text.trust(analysis) if count else "",
        warnings=summary.warnings,
        minor_warnings=[note for note in analysis.warnings if note not in summary.warnings],
        entries=(list(columns), [list(row) for row in zip(*columns.values(), strict=True)]),
        entries_title=title,
        parts=_parts_text(analysis, summary.rows[-1].size if summary.rows else None),
    )


def _parts_text(analysis: Analysis, size: float | None) -> PartsText | None:
    if not analysis.series.part_growth:
        return None
    found = explain(analysis.symbol, analysis.series.part_growth, size)
    table = explanation_text.table(found)
    return PartsText(shares_chart(found), table, explanation_text.text_columns(table[0]))


def _cells(history: History, analyses: Sequence[Analysis], changes: Sequence[Change]) -> dict[str, IndexCell]:
    warnings = len(history.warnings) + sum(len(analysis.warnings) for analysis in analyses)
    return {
        "change": IndexCell(signed(changes[0].overall.change), changes[0].overall.change) if changes else IndexCell(),
        "longest": _longest(history),
        "growth": _steepest_growth(analyses),
        "error": _largest_error(analyses),
        "warnings": IndexCell(str(warnings or ""), warnings),
        "measured": _last_measured(history),
    }


def _longest(history: History) -> IndexCell:
    measured = [series for series in history.series if series.entries]
    if not measured:
        return IndexCell()
    metric = measured[0].metric
    longest = max(float(series.times.max()) for series in measured if series.metric == metric)
    return IndexCell(metric_named(metric).format(longest), longest)


def _steepest_growth(analyses: Sequence[Analysis]) -> IndexCell:
    exponents = [analysis.curve.growth.exponent for analysis in analyses if analysis.curve]
    if not exponents:
        return IndexCell()
    return IndexCell(f"{max(exponents):z.1f}", max(exponents))


def _largest_error(analyses: Sequence[Analysis]) -> IndexCell:
    models = [analysis.model for analysis in analyses if not isinstance(analysis.model, Invalid)]
    errors = [model.cv_error for model in models if model.cv_error is not None]
    return IndexCell(format_percent(max(errors)), max(errors)) if errors else IndexCell()


def _last_measured(history: History) -> IndexCell:
    if not history.runs:
        return IndexCell()
    latest = max(short_date(run.date) for run in history.runs)
    day, *_ = latest.split()
    return IndexCell(day, float("".join(filter(str.isdigit, latest))))


def _newest_run(history: History) -> RunInfo | None:
    return max(history.runs, key=lambda run: (run.sequence, run.date), default=None)


def _machine(history: History) -> Facts:
    """Where its newest run was measured. An import that names no host has only what its file says."""
    run = _newest_run(history)
    facts = [("host", history.host)] if origin(history).startswith("on ") else []
    if run:
        facts += [_machine_fact(name, value) for name, value in run.machine.items() if value]
    return tuple(facts)


def _provenance(history: History) -> str:
    parts = [f"Read from {history.path}"] if history.path else []
    if run := _newest_run(history):
        parts.append(f"{run.source.capitalize()} {origin(history)}")
        parts += [f"commit {run.commit}"] if run.commit else []
        parts += [f"{name} {version}" for name, version in run.versions.items()]
    return ", ".join(parts)


def _machine_fact(name: str, value: object) -> tuple[str, str]:
    if name.endswith("_bytes") and isinstance(value, int):
        return name.removesuffix("_bytes"), format_bytes(value)
    return name.removesuffix("_bytes"), str(value)
