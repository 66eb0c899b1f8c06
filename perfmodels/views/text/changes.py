"""What changed from a baseline, in each format."""

from collections.abc import Callable

from perfmodels.common.text import counted, listed
from perfmodels.comparison.curves import FILLED_IN
from perfmodels.comparison.regression.change import BandChange, Change, Estimate, PointChange, Shift
from perfmodels.comparison.regression.gate import Changes
from perfmodels.views.text.page import Page
from perfmodels.views.text.phrases import amount_format, point_cells, signed, size_format, times
from perfmodels.views.text.table import shortened

_ALWAYS_DETAILED = 4  # series
_MOST_DETAILED = 20
_MOST_ROWS = 40
_WORTH_A_GUESS = 0.1
_RESULTS = {"unchanged": "no clear change", "unknown": "cannot tell", "mixed": "slower in part, faster in part"}


def write(page: Page, result: Changes) -> None:
    page.heading(f"Compared with {result.baseline}", 1)
    if page.is_markdown:  # the reader of a pull request may read no further
        page.paragraph(" ".join(conclusions(result)))
    if result.changes:
        headers = ["symbol", "architecture", "change", "95% interval", "result"]
        rows = [
            [shortened(c.symbol), c.name, signed(c.overall.change), interval(c.overall), outcome(c)]
            for c in result.changes
        ]
        page.table(headers, rows, left=(0, 1, 4))
        page.line("Intervals reach further towards 0, so that many sizes and symbols make no false alarm.")
    few = len(result.changes) <= _ALWAYS_DETAILED
    striking = [c for c in result.changes if few or c.direction != "unchanged" or c.verdict not in (None, "pass")]
    for change in striking[:_MOST_DETAILED]:
        with page.folded(f"{change.symbol} on {change.name}", shut=change.verdict != "regression"):
            _details(page, change)
    if remarks := [*_shared_notes(result, striking[:_MOST_DETAILED]), *left_out(result), *result.notes]:
        page.heading("Remarks", 2)
        for remark in remarks:
            page.line(remark)
    for error in result.errors if page.is_markdown else ():
        page.paragraph(f"Error: {error.splitlines()[0]}")
    if not page.is_markdown:
        page.paragraph(" ".join(conclusions(result)))


def interval(estimate: Estimate) -> str:
    low, high = estimate.low, estimate.high
    if low is None or high is None:
        return "unknown"
    return (
        "too wide to tell"
        if high > 1e3 * (1 + estimate.change)
        else " to ".join(times(1 + end) if high >= 9 else signed(end) for end in (low, high))
    )


def outcome(change: Change) -> str:
    words, worst = _RESULTS.get(change.direction, change.direction), change.worst
    if change.direction == "unchanged" and abs(change.overall.change) > _WORTH_A_GUESS:
        words = f"perhaps {'slower' if change.overall.change > 0 else 'faster'}, but too noisy to be sure"
    if worst is not change.overall:
        words += f"; at {_where(change, worst)} {signed(worst.change)} ({interval(worst)})"
    if change.doubt:
        words += "; but see the remark"
    return f"{change.verdict.upper() if change.verdict != 'pass' else 'pass'}: {words}" if change.verdict else words


def _where(change: Change, part: Estimate) -> str:
    if isinstance(part, BandChange):
        return f"the {part.band} sizes"
    assert isinstance(part, PointChange)
    return ", ".join(f"{k} = {v}" for k, v in point_cells(part.size, part.params, change.size_unit).items())


def _details(page: Page, change: Change) -> None:
    headers, rows = size_table(change)
    page.table(headers, rows, left=[len(headers) - 1])
    for line in findings(change):
        page.line(line)


def size_table(change: Change) -> tuple[list[str], list[list[str]]]:
    amount, first = amount_format(change.metric), change.sizes[0]
    stride = -(-len(change.sizes) // _MOST_ROWS)
    rows = [
        [
            *point_cells(point.size, point.params, change.size_unit).values(),
            amount(point.old),
            amount(point.new),
            "~" * point.modelled + signed(point.change),
            interval(point),
            ("", "slower", "faster")[point.sign],
        ]
        for index, point in enumerate(change.sizes)
        if index % stride == 0 or point is change.worst or point is change.sizes[-1]
    ]
    return [*point_cells(first.size, first.params, change.size_unit), "then", "now", "change", "95% interval", ""], rows


def findings(change: Change) -> list[str]:
    size, lines = size_format(change.size_unit), []
    for band in change.bands:
        ends = " to ".join(dict.fromkeys(size(end) for end in (band.first, band.last) if end))
        lines.append(
            f"{band.band.capitalize()} sizes{f', {ends}' * bool(ends)}: {signed(band.change)} ({interval(band)})"
        )
    if change.exponent:
        lines.append(_shift("Growth exponent", change.exponent, "{:.2f}".format))
    if change.fixed_cost and (change.fixed_cost.old or change.fixed_cost.new):
        lines.append(_shift("Fixed cost", change.fixed_cost, amount_format(change.metric)))
    if len(change.sizes) > _MOST_ROWS:
        lines.append(f"The table shows some of {counted(len(change.sizes), 'point')}; --format csv has them all.")
    return [*lines, *[f"Evidence: {change.evidence}"] * (change.overall.low is not None), *change.notes]


def _shift(what: str, shift: Shift, words: Callable[[float], str]) -> str:
    if not shift.changed or shift.low is None or shift.high is None:
        return f"{what}: no clear change ({words(shift.old)} then, {words(shift.new)} now)"
    least, most = sorted((abs(shift.low), abs(shift.high)))
    way = "up" if shift.new > shift.old else "down"
    return f"{what}: changed from {words(shift.old)} to {words(shift.new)} ({way} by {words(least)} to {words(most)})"


def _shared_notes(result: Changes, detailed: list[Change]) -> list[str]:
    """Of the series that get no section of their own, each note once."""
    owners: dict[str, dict[str, None]] = {}
    for change in result.changes:
        for note in () if any(change is other for other in detailed) else change.notes:
            if note.kind != FILLED_IN:
                owners.setdefault(note, {})[change.symbol] = None
    return [f"{listed(symbols, 5)}: {note}" for note, symbols in owners.items()]


def left_out(result: Changes) -> list[str]:
    owners: dict[str, list[str]] = {}
    for skipped in result.skipped:
        owners.setdefault(skipped.reason, []).append(skipped.symbol + (f" on {skipped.name}" if skipped.name else ""))
    return [f"Not compared: {listed(names, 30)}. {reason}" for reason, names in owners.items()]


def conclusions(result: Changes) -> list[str]:
    """The verdict in words, and what to do next."""
    changes, total = result.changes, counted(len(result.changes), "series", "series")
    if not changes:
        advice = "Run perfmodel-calibrate on both versions, with the same --arch and --sizes, or use --measure."
        return ["Nothing could be compared.", *[advice] * (not result.errors)]
    limit = f"{100 * (result.fail_above or 0):g}%"
    counts = {verdict: sum(c.verdict == verdict for c in changes) for verdict in ("regression", "undecided")}
    directions = [change.direction for change in changes]
    if result.verdict is None:
        found = [f"{directions.count(d)} {_RESULTS.get(d, d)}" for d in dict.fromkeys(directions)]
        sentences = [f"Of {total}: {'; '.join(found)}."]
    elif result.verdict == "regression":
        sentences = [f"REGRESSION: {counts['regression']} of {total} slower by more than {limit}."]
    elif result.verdict == "pass":
        sentences = [f"PASS: {total} compared, and none is slower by more than {limit}."]
        sentences += [f"Not compared: {len(result.skipped):,}."] * bool(result.skipped)
    elif counts["undecided"]:
        more = (
            "Try three times the --budget (12 s by default), or fewer --sizes."
            if result.interleaved
            else _MORE_EVIDENCE
        )
        sentences = [
            f"UNDECIDED: {counts['undecided']} of {total} may or may not be slower by more than {limit}.",
            *[more] * any(c.verdict == "undecided" and not c.doubt for c in changes),
        ]
    else:
        sentences = ["UNDECIDED: what was compared passes, but not everything could be compared."]
    if doubts := [f"{c.symbol} on {c.name}: {c.doubt}" for c in changes if c.doubt and c.verdict != "regression"]:
        sentences += doubts[:3]
    if not result.interleaved and (counts["regression"] or {"slower", "faster", "mixed"} & set(directions)):
        sentences.append("The two sides were timed at different moments; --measure rules out drift of the machine.")
    return sentences


_MORE_EVIDENCE = (
    "Add runs, with perfmodel-calibrate --append or by importing more, or time both versions in turns with --measure."
)
