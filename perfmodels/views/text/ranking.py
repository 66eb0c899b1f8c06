"""Rivals side by side, for people: the table. Its conclusions are in `ranking_conclusions`."""

from perfmodels.common.units import format_size
from perfmodels.comparison.ranking.rank import Ranking, Row, Timing
from perfmodels.measurements.metrics import metric_named
from perfmodels.views import winners
from perfmodels.views.text.page import Page
from perfmodels.views.text.phrases import axis_title, joined, point_cells, times
from perfmodels.views.text.ranking_conclusions import conclusions
from perfmodels.views.text.table import ABSENT

_MARKS = {"interpolated": "~", "extrapolated": "?"}
_WIDEST = 4  # rivals; with more, a row for each is easier to read than a column for each


def write(page: Page, ranking: Ranking) -> None:
    page.heading(title(ranking), 1)
    for place, sentence in enumerate(conclusions(ranking)):
        page.paragraph(sentence, close=place > 0)
    if len(ranking.names) <= _WIDEST and not ranking.with_transfers:
        _column_for_each_rival(page, ranking)
    else:
        _row_for_each_rival(page, ranking)
    page.line(f"Speed-ups are over {ranking.names[0]}.")
    for note in ranking.notes:
        page.line(note)
    if found := winners.winner_map(ranking.rows, ranking.size_unit):
        winners.write(page, found)


def title(ranking: Ranking) -> str:
    parts = [f"{joined(ranking.symbols)} {ranking.origin}"]
    parts += [f"{axis_title(ranking.size_unit, axis)} = {format_size(value)}" for axis, value in ranking.held.items()]
    if ranking.with_transfers:
        parts.append("with transfers")
    return ", ".join(parts)


def _amount(ranking: Ranking, timing: Timing | None) -> str:
    if timing is None:
        return ABSENT
    return _MARKS.get(timing.origin, "") + metric_named(ranking.metric).format(timing.time)


def _speedup(row: Row, timing: Timing | None) -> str:
    """One that rests on an extrapolation is marked, and the conclusions leave it out."""
    if not (timing and timing.speedup):
        return ABSENT
    is_extrapolated = "extrapolated" in (row.timings[0].origin, timing.origin)
    return _MARKS["extrapolated"] * is_extrapolated + times(timing.speedup)


def _axis_headers(ranking: Ranking) -> list[str]:
    first = ranking.rows[0]
    return list(point_cells(first.size, first.params, ranking.size_unit))


def _column_for_each_rival(page: Page, ranking: Ranking) -> None:
    reference, *others = ranking.names
    headers = [*_axis_headers(ranking), reference]
    for name in others:
        headers += [name, "speed-up"]
    headers.append(metric_named(ranking.metric).best)
    rows = []
    for row in ranking.rows:
        timings = {timing.name: timing for timing in row.timings}
        cells = list(point_cells(row.size, row.params, ranking.size_unit).values())
        cells.append(_amount(ranking, timings.get(reference)))
        for name in others:
            cells += [_amount(ranking, timings.get(name)), _speedup(row, timings.get(name))]
        cells.append(" or ".join([row.fastest, *row.tied]))
        rows.append(cells)
    page.table(headers, rows, left=[len(headers) - 1])


def _row_for_each_rival(page: Page, ranking: Ranking) -> None:
    axes = _axis_headers(ranking)
    headers = [*axes, "rival", ranking.metric, "speed-up"]
    if ranking.with_transfers:
        headers.append("of which transfers")
    if ranking.startup:
        headers.append("calls to repay")
    headers.append("")
    rows = []
    for row in ranking.rows:
        point = list(point_cells(row.size, row.params, ranking.size_unit).values())
        for timing in row.timings:
            rows.append([*point, *_rival_cells(ranking, row, timing)])
            point = [""] * len(point)  # it stands only in its first row
    page.table(headers, rows, left=[len(axes), len(headers) - 1])


def _rival_cells(ranking: Ranking, row: Row, timing: Timing) -> list[str]:
    cells = [timing.name, _amount(ranking, timing), _speedup(row, timing)]
    if ranking.with_transfers:
        cells.append(metric_named(ranking.metric).format(timing.transfers) if timing.transfers else "")
    if ranking.startup:
        cells.append(_calls_to_repay(timing) if timing.name in ranking.startup else "")
    return [*cells, _standing(ranking, row, timing.name)]


def _calls_to_repay(timing: Timing) -> str:
    return format_size(timing.calls_to_repay) if timing.calls_to_repay else "never"


def _standing(ranking: Ranking, row: Row, name: str) -> str:
    if name == row.fastest:
        return metric_named(ranking.metric).best
    if name in row.tied:
        return "too close to tell"
    return ""
