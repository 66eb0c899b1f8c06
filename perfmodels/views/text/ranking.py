"""Rivals side by side, in each format."""

import math
from collections.abc import Sequence

from perfmodels.common.text import counted, listed
from perfmodels.common.units import format_size
from perfmodels.comparison.ranking.rank import Crossover, Ranking, Row, Span, Timing
from perfmodels.views.text.page import Page
from perfmodels.views.text.phrases import amount_format, axis_title, joined, point_cells, size_format, times
from perfmodels.views.text.table import ABSENT

_MARKS = {"interpolated": "~", "extrapolated": "?"}
_WIDEST = 4  # rivals; with more, a row for each is easier to read than a column for each


def write(page: Page, ranking: Ranking) -> None:
    page.heading(title(ranking), 1)
    (_wide if len(ranking.names) <= _WIDEST and not ranking.with_transfers else _long)(page, ranking)
    page.line(f"Speed-ups are over {ranking.names[0]}.")
    for note in ranking.notes:
        page.line(note)
    for sentence in conclusions(ranking):
        page.paragraph(sentence, close=True)


def title(ranking: Ranking) -> str:
    held = "".join(f", {axis_title(ranking.size_unit, a)} = {format_size(v)}" for a, v in ranking.held.items())
    moving = ", with transfers" * ranking.with_transfers
    return f"{joined(ranking.symbols)} on host{'s' * (len(ranking.hosts) > 1)} {listed(ranking.hosts)}{held}{moving}"


def _time(ranking: Ranking, timing: Timing) -> str:
    return _MARKS.get(timing.origin, "") + amount_format(ranking.metric)(timing.time)


def _speedup(timing: Timing | None) -> str:
    return times(timing.speedup) if timing and timing.speedup else ABSENT


def _wide(page: Page, ranking: Ranking) -> None:
    rows = []
    for row in ranking.rows:
        found = {timing.name: timing for timing in row.timings}
        cells = list(point_cells(row.size, row.params, ranking.size_unit).values())
        for index, name in enumerate(ranking.names):
            cells.append(_time(ranking, found[name]) if name in found else ABSENT)
            cells += [_speedup(found.get(name))] * bool(index)
        rows.append([*cells, " or ".join([row.fastest, *row.tied])])
    first = ranking.rows[0]
    headers = [*point_cells(first.size, first.params, ranking.size_unit), ranking.names[0]]
    headers += [word for name in ranking.names[1:] for word in (name, "speed-up")]
    page.table([*headers, _best(ranking)], rows, left=[len(headers)])


def _long(page: Page, ranking: Ranking) -> None:
    amount, rows = amount_format(ranking.metric), []
    extras = ["of which transfers"] * ranking.with_transfers + ["calls to repay"] * bool(ranking.startup)
    for row in ranking.rows:
        point = point_cells(row.size, row.params, ranking.size_unit)
        for index, timing in enumerate(row.timings):
            repay = format_size(timing.calls_to_repay) if timing.calls_to_repay else "never"
            more = [amount(timing.transfers) if timing.transfers else "", repay * (timing.name in ranking.startup)]
            rows.append(
                [
                    *(cell * (not index) for cell in point.values()),
                    timing.name,
                    _time(ranking, timing),
                    _speedup(timing),
                    *more[: len(extras)],
                    _standing(ranking, row, timing.name),
                ]
            )
    headers = [*point, "rival", ranking.metric, "speed-up", *extras, ""]
    page.table(headers, rows, left=[len(point), len(headers) - 1])


def _best(ranking: Ranking) -> str:
    return "fastest" if ranking.metric == "time" else "most frugal"


def _standing(ranking: Ranking, row: Row, name: str) -> str:
    return _best(ranking) if name == row.fastest else "too close to tell" * (name in row.tied)


def conclusions(ranking: Ranking) -> list[str]:
    if ranking.axis is None:
        return [*_by_points(ranking), *_repaying(ranking)]
    sentences = [_span(ranking, span) for span in ranking.spans]
    sentences += [_crossover(ranking, crossover) for crossover in ranking.crossovers]
    if not ranking.crossovers:
        spans, settled = ranking.spans, set(ranking.spans[0].tied).intersection(*(s.tied for s in ranking.spans))
        doubtful = any(set(span.tied) - settled for span in spans) or len(settled) + 1 == len(ranking.names)
        sentences.append(
            f"The data cannot tell whether there is a crossover: {spans[0].fastest} is nowhere clearly beaten."
            if doubtful
            else "There is no crossover in the measured range."
        )
    return [*sentences, *_repaying(ranking)]


def _size(ranking: Ranking, size: float) -> str:
    """As it was measured, or else to the three digits that a model can give."""
    measured = any(size in (row.size, *row.params.values()) for row in ranking.rows)
    rounded = size if measured or ranking.size_unit == "bytes" else float(f"{size:.3g}")
    return size_format(ranking.size_unit, ranking.axis)(round(rounded) if size >= 20 else rounded)


def _span(ranking: Ranking, span: Span) -> str:
    axis = axis_title(ranking.size_unit, ranking.axis or "size")
    ends = dict.fromkeys(_size(ranking, end) for end in (span.start, span.end))
    where = f"{'From' if len(ends) > 1 else 'At'} {f'{axis} = ' * (axis != 'size')}{' to '.join(ends)}"
    partly = " It was not measured over all of that range." * span.extrapolated
    group = [name for name in ranking.names if name in (span.fastest, *span.tied)]
    if len(group) == len(ranking.names):
        return f"{where}, the data cannot tell {joined(group)} apart."
    if span.tied:
        return f"{where}, {joined(group)} are {_best(ranking)}; the data cannot tell them apart.{partly}"
    axis = ranking.axis or ""
    rows = [row for row in ranking.rows if span.start <= (row.params.get(axis) or row.size or 0) <= span.end]
    guessed = {timing.name for row in rows for timing in row.timings if timing.origin == "extrapolated"}
    if guessed and not partly:
        partly = f" Not measured over all of that range: {joined([n for n in ranking.names if n in guessed])}."
    return f"{where}, {span.fastest} is {_best(ranking)}{_lead(ranking, span.fastest, rows, len(ends) > 1)}.{partly}"


def _lead(ranking: Ranking, leader: str, rows: Sequence[Row], varies: bool) -> str:
    """Over the nearest rival, and over the first one, which is the reference. No figure is from an extrapolation."""
    known = [
        {t.name: t.time for t in row.timings if t.origin != "extrapolated"} for row in rows if row.fastest == leader
    ]
    won = [found for found in known if leader in found]
    leads = {name: [found[name] / found[leader] for found in won if name in found] for name in ranking.names}
    best = {name: max(found) for name, found in leads.items() if found and name != leader}
    if not best:
        return ""
    rivals = dict.fromkeys(name for name in (ranking.names[0], min(best, key=lambda name: best[name])) if name in best)
    return f", by {'up to ' * varies}{' and '.join(f'{times(best[name])} over {name}' for name in rivals)}"


def _crossover(ranking: Ranking, crossover: Crossover) -> str:
    axis = axis_title(ranking.size_unit, ranking.axis or "size")
    at, low, high = (_size(ranking, size) for size in (crossover.size, crossover.low, crossover.high))
    return (
        f"Crossover at {f'{axis} = ' * (axis != 'size')}{at} (between {low} and {high}): {crossover.after} overtakes "
        f"{crossover.before}.{' This rests on an extrapolation; measure both there.' * crossover.extrapolated}"
    )


def _by_points(ranking: Ranking) -> list[str]:
    outcomes: dict[tuple[str, ...], list[Row]] = {}
    for row in ranking.rows:
        outcomes.setdefault(tuple(name for name in ranking.names if name in (row.fastest, *row.tied)), []).append(row)
    sentences = []
    for group, rows in sorted(outcomes.items(), key=lambda item: -len(item[1])):
        where = f" at {len(rows)} of {counted(len(ranking.rows), 'point')}" if len(ranking.rows) > 1 else ""
        if len(group) == 1:
            sentences.append(f"{group[0]} is {_best(ranking)}{where}{_lead(ranking, group[0], rows, len(rows) > 1)}.")
        elif len(group) == len(ranking.names):
            sentences.append(f"The data cannot tell {joined(group)} apart{where}.")
        else:
            sentences.append(f"{joined(group)} are {_best(ranking)}{where}; the data cannot tell them apart.")
    if ranking.size_unit and not ranking.rows[0].params and "size" not in ranking.held:
        sentences.append("With so few sizes, the data cannot tell whether there is a crossover.")
    return sentences


def _repaying(ranking: Ranking) -> list[str]:
    sentences = []
    for name in ranking.startup:
        wins = [
            (row, t.calls_to_repay) for row in ranking.rows for t in row.timings if t.name == name and t.calls_to_repay
        ]
        if not wins:
            sentences.append(f"{name} never repays its start-up: it beats no CPU at these sizes.")
            continue
        ends = [max(wins, key=lambda win: win[1] or math.inf), min(wins, key=lambda win: win[1] or math.inf)]
        phrases = dict.fromkeys(
            counted(calls or 0, "call")
            + "".join(f" at {k} = {v}" for k, v in point_cells(row.size, row.params, ranking.size_unit).items())
            for row, calls in ends
        )
        sentences.append(f"{name} repays its start-up after {', and after '.join(phrases)}.")
    return sentences
