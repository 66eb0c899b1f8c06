"""What the report says about one symbol, as plain words and numbers for the template."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass

from perfmodels.common.text import counted, short_date
from perfmodels.common.units import format_bytes, format_percent
from perfmodels.comparison.ranking.rank import Ranking, rank
from perfmodels.comparison.regression.change import Change
from perfmodels.comparison.regression.trend import Step
from perfmodels.errors import DataError
from perfmodels.fitting import Predictor
from perfmodels.model.entries import evenly
from perfmodels.model.history import History
from perfmodels.prediction.analysis import Analysis, Invalid, analyse
from perfmodels.views.report.chart import Chart
from perfmodels.views.report.drawings import charts_of, trend_chart
from perfmodels.views.text import models as models_text
from perfmodels.views.text import ranking
from perfmodels.views.text.phrases import amount_format, signed
from perfmodels.views.text.table import ABSENT

_MOST_ENTRIES = 60

Table = tuple[list[str], list[list[str]]]


@dataclass(frozen=True)
class Cell:
    """Of the index: what is shown, and the number that it sorts by."""

    text: str = ""
    value: float | None = None


@dataclass(frozen=True)
class Model:
    heading: str
    lines: list[tuple[str, int]]
    """Each with its depth."""
    warnings: tuple[str, ...]
    entries: Table
    entries_title: str


@dataclass(frozen=True, kw_only=True)
class Section:
    symbol: str
    host: str
    architectures: list[str]
    cells: dict[str, Cell]
    charts: list[Chart]
    conclusions: list[str]
    models: list[Model]
    warnings: tuple[str, ...]
    machine: list[tuple[str, str]]
    trend: Chart | None
    revisions: Table
    changes: list[Change]


def section_of(history: History, steps: Sequence[Step], changes: list[Change]) -> Section:
    analyses, race = analyse(history), _race(history)
    names = [analysis.name for analysis in analyses]
    return Section(
        symbol=history.symbol,
        host=history.host,
        architectures=history.architectures,
        cells=_cells(history, analyses, changes),
        charts=charts_of(analyses, race.crossovers if race and race.axis == "size" else ()),
        conclusions=ranking.conclusions(race) if race else [],
        models=[_model(analysis) for analysis in analyses],
        warnings=history.warnings,
        machine=_machine(history),
        trend=trend_chart(steps, names) if len(steps) > 1 else None,
        revisions=(["", "date", "label", "commit", *names], [_revision(*item, names) for item in enumerate(steps, 1)]),
        changes=changes,
    )


def _race(history: History) -> Ranking | None:
    with contextlib.suppress(DataError):  # one series, or ones that cannot be compared
        return rank([history])
    return None


def _model(analysis: Analysis) -> Model:
    series, count = analysis.series, len(analysis.series.entries)
    rows = evenly(count, _MOST_ENTRIES)
    columns = models_text.entry_columns(series, rows) if count else {}
    title = counted(count, "entry", "entries") + (f", of which {len(rows)} are shown" if len(rows) < count else "")
    table = list(columns), [list(row) for row in zip(*columns.values(), strict=True)]
    return Model(models_text.heading(analysis), models_text.model_lines(analysis), analysis.warnings, table, title)


def _cells(history: History, analyses: Sequence[Analysis], changes: Sequence[Change]) -> dict[str, Cell]:
    cells = dict.fromkeys(("change", "longest", "growth", "error", "measured"), Cell())
    if changes:
        worst = changes[0].worst.change
        cells["change"] = Cell(signed(worst), worst)
    if timed := [series for series in history.series if series.entries]:
        longest = max(float(series.times.max()) for series in timed)
        cells["longest"] = Cell(amount_format(timed[0].metric)(longest), longest)
    if growths := [a.model.growth.exponent for a in analyses if isinstance(a.model, Predictor)]:
        cells["growth"] = Cell(f"{round(max(growths), 1) + 0.0:.1f}", max(growths))
    if errors := [
        a.model.cv_error for a in analyses if not isinstance(a.model, Invalid) and a.model.cv_error is not None
    ]:
        cells["error"] = Cell(format_percent(max(errors)), max(errors))
    warnings = len(history.warnings) + sum(len(analysis.warnings) for analysis in analyses)
    cells["warnings"] = Cell(str(warnings or ""), warnings)
    if dates := [short_date(run.date) for run in history.runs]:
        cells["measured"] = Cell(max(dates)[:10], float("".join(filter(str.isdigit, max(dates)))))
    return cells


def _machine(history: History) -> list[tuple[str, str]]:
    facts = [("host", history.host), *([("read from", str(history.path))] if history.path else [])]
    for run in sorted(history.runs, key=lambda run: (run.sequence, run.date))[-1:]:
        for name, value in run.machine.items():
            in_bytes = name.endswith("_bytes") and isinstance(value, int)
            facts += [(name.removesuffix("_bytes"), format_bytes(value) if in_bytes else str(value))] if value else []
        facts += [("versions", ", ".join(f"{name} {version}" for name, version in run.versions.items()))]
        facts += [("commit", run.commit or ""), ("source", run.source)]
    return [(name, value) for name, value in facts if value]


def _revision(number: int, step: Step, names: Sequence[str]) -> list[str]:
    run = step.run
    ratios = [signed(step.ratios[name] - 1) if name in step.ratios else ABSENT for name in names]
    return [str(number), short_date(run.date), run.label or run.revision, (run.commit or "")[:10], *ratios]
