"""What a ranking comes to, in sentences: which rival is fastest where, and where one overtakes another."""

from collections.abc import Sequence

from perfmodels.common.text import counted
from perfmodels.comparison.ranking.rank import Crossover, Ranking, Row, Span
from perfmodels.measurements.metrics import metric_named
from perfmodels.views.text.phrases import axis_title, joined, point_terms, size_format, times

_LEAST_WHOLE_SIZE = 20  # a smaller size keeps its fraction


def conclusions(ranking: Ranking) -> list[str]:
    if ranking.axis is None:
        sentences = _by_points(ranking)
    else:
        sentences = [_span(ranking, span) for span in ranking.spans]
        sentences += [_crossover(ranking, crossover) for crossover in ranking.crossovers] or [_no_crossover(ranking)]
    return sentences + [_repaying(ranking, name) for name in ranking.startup]


def at_largest_sizes(ranking: Ranking) -> str:
    """The one sentence about the last stretch of sizes or, without an axis, about the most points."""
    return _by_points(ranking)[0] if ranking.axis is None else _span(ranking, ranking.spans[-1])


def _best(ranking: Ranking) -> str:
    return metric_named(ranking.metric).best


def _winners(ranking: Ranking, outcome: Row | Span) -> tuple[str, ...]:
    """The fastest and those that tie with it, in the order of the table."""
    return tuple(name for name in ranking.names if name in (outcome.fastest, *outcome.tied))


def _size(ranking: Ranking, size: float) -> str:
    """As it was measured, or else to the three digits that a model can give."""
    measured = any(size in (row.size, *row.params.values()) for row in ranking.rows)
    rounded = size if measured or ranking.size_unit == "bytes" else float(f"{size:.3g}")
    if size >= _LEAST_WHOLE_SIZE:
        rounded = round(rounded)
    return size_format(ranking.size_unit, ranking.axis)(rounded)


def _named_size(ranking: Ranking, size: float) -> str:
    """As in "n = 512", or "4 KiB" where the axis has no name of its own."""
    axis = axis_title(ranking.size_unit, ranking.axis or "size")
    return _size(ranking, size) if axis == "size" else f"{axis} = {_size(ranking, size)}"


def _span(ranking: Ranking, span: Span) -> str:
    start, end = _named_size(ranking, span.start), _size(ranking, span.end)
    is_range = _size(ranking, span.start) != end
    where = f"From {start} to {end}" if is_range else f"At {start}"
    if span.tied and is_range and len(ranking.spans) > 1:
        where = f"Between {start} and {end}"  # at its ends there may be a clear winner
    winners = _winners(ranking, span)
    if len(winners) == len(ranking.names):
        return f"{where}, the data cannot tell {joined(winners)} apart."
    caveat = " It was not measured over all of that range." if span.extrapolated else ""
    if span.tied:
        return f"{where}, {joined(winners)} are {_best(ranking)}; the data cannot tell them apart.{caveat}"
    rows = [row for row in ranking.rows if span.start <= _position(ranking, row) <= span.end]
    lead = _lead(ranking, span.fastest, rows, varies=is_range)
    return f"{where}, {span.fastest} is {_best(ranking)}{lead}.{caveat or _unmeasured_rivals(ranking, rows)}"


def _position(ranking: Ranking, row: Row) -> float:
    """Where a row lies on the ranking's axis."""
    return row.params.get(ranking.axis or "size") or row.size or 0


def _unmeasured_rivals(ranking: Ranking, rows: Sequence[Row]) -> str:
    extrapolated = {timing.name for row in rows for timing in row.timings if timing.origin == "extrapolated"}
    if not extrapolated:
        return ""
    return f" Not measured over all of that range: {joined([name for name in ranking.names if name in extrapolated])}."


def _lead(ranking: Ranking, leader: str, rows: Sequence[Row], varies: bool) -> str:
    """The leader's advantage over the first rival, which is the reference, and over the nearest one."""
    leads = _largest_leads(leader, rows)
    rivals = [name for name in ranking.names if name in leads]
    if not rivals:
        return ""
    nearest = min(rivals, key=lambda name: leads[name])
    named = [name for name in rivals if name in (ranking.names[0], nearest)]
    amounts = " and ".join(f"{times(leads[name])} over {name}" for name in named)
    return f", by up to {amounts}" if varies else f", by {amounts}"


def _largest_leads(leader: str, rows: Sequence[Row]) -> dict[str, float]:
    """The most that each rival takes over the leader's time, where that wins. No figure is from an extrapolation."""
    leads: dict[str, float] = {}
    for row in rows:
        known = {timing.name: timing.time for timing in row.timings if timing.origin != "extrapolated"}
        if row.fastest != leader or row.tied or leader not in known:
            continue
        own = known.pop(leader)
        for name, time in known.items():
            leads[name] = max(leads.get(name, 0), time / own)
    return leads


def _crossover(ranking: Ranking, crossover: Crossover) -> str:
    low, high = _size(ranking, crossover.low), _size(ranking, crossover.high)
    where = f"{_named_size(ranking, crossover.size)} (between {low} and {high})"
    sentence = f"Crossover at {where}: {crossover.after} overtakes {crossover.before}."
    if crossover.extrapolated:
        sentence += " This rests on an extrapolation; measure both there."
    return sentence


def _no_crossover(ranking: Ranking) -> str:
    ties = [set(span.tied) for span in ranking.spans]
    always_tied = set.intersection(*ties)
    some_tie_in_part = any(tied != always_tied for tied in ties)
    all_tie = len(always_tied) + 1 == len(ranking.names)
    if all_tie:
        return "The data cannot tell whether there is a crossover."
    if some_tie_in_part:
        return f"Nothing is clearly faster than {ranking.spans[0].fastest} at any size."
    return "There is no crossover in the measured range."


def _by_points(ranking: Ranking) -> list[str]:
    """Where there is no one axis to go along: at how many points each rival wins."""
    rows_won: dict[tuple[str, ...], list[Row]] = {}
    for row in ranking.rows:
        rows_won.setdefault(_winners(ranking, row), []).append(row)
    sentences = []
    for winners, rows in sorted(rows_won.items(), key=lambda item: -len(item[1])):
        where = f" at {len(rows)} of {counted(len(ranking.rows), 'point')}" if len(ranking.rows) > 1 else ""
        if len(winners) == 1:
            lead = _lead(ranking, winners[0], rows, varies=len(rows) > 1)
            sentences.append(f"{winners[0]} is {_best(ranking)}{where}{lead}.")
        elif len(winners) == len(ranking.names):
            sentences.append(f"The data cannot tell {joined(winners)} apart{where}.")
        else:
            sentences.append(f"{joined(winners)} are {_best(ranking)}{where}; the data cannot tell them apart.")
    if ranking.size_unit and not ranking.rows[0].params and "size" not in ranking.held:
        sentences.append("With so few sizes, the data cannot tell whether there is a crossover.")
    return sentences


def _repaying(ranking: Ranking, name: str) -> str:
    """After how many calls a GPU has made up for its start-up: at the worst size, and at the best."""
    wins = []
    for row in ranking.rows:
        wins += [
            (timing.calls_to_repay, row) for timing in row.timings if timing.name == name and timing.calls_to_repay
        ]
    if not wins:
        return f"{name} never repays its start-up: it beats no CPU at these sizes."
    phrases = []
    for calls, row in (max(wins, key=lambda win: win[0]), min(wins, key=lambda win: win[0])):
        phrases.append(" at ".join([counted(calls, "call"), *point_terms(row.size, row.params, ranking.size_unit)]))
    return f"{name} repays its start-up after {', and after '.join(dict.fromkeys(phrases))}."
